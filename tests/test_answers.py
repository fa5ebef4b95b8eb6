import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from congruo._answers import read_columns, read_new_rows
from tests.optional import pl

SIZES = ["low", "mid", "high"]
TABLE = {"age": [31, None, 45, 20], "tea": ["green", "black", None, " "], "milk": [True, None, False, True]}
ROWS = [list(row) for row in zip(*TABLE.values(), strict=True)]
CONTAINERS = {
    "pandas": pd.DataFrame(TABLE),
    "pandas objects": pd.DataFrame(TABLE, dtype=object),
    "pandas nullable": pd.DataFrame(TABLE).convert_dtypes(),
    "pandas on arrow": pd.DataFrame(TABLE).convert_dtypes(dtype_backend="pyarrow"),
    "polars": pl.DataFrame(TABLE),
    "arrow": pa.table(TABLE),
    "rows": ROWS,
    "array": pd.DataFrame(TABLE).convert_dtypes().to_numpy(),
}
FRAMES = pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])


@pytest.mark.parametrize("container", CONTAINERS)
def test_every_container_gives_the_same_columns(container):
    age, tea, milk = read_columns(CONTAINERS[container], "X")[1]
    assert (age.kind, tea.kind, milk.kind) == ("number", "nominal", "nominal")
    assert_array_equal(age.values, np.array([31, np.nan, 45, 20]), strict=True)
    assert_array_equal(tea.values, np.int32([1, 0, -1, -1]), strict=True)
    assert_array_equal(milk.values, np.int32([1, -1, 0, 1]), strict=True)
    assert (tea.levels, milk.levels) == (("black", "green"), (False, True))
    assert_array_equal(age.gaps, milk.gaps)


def test_masked_entries_are_gaps():
    masked = np.ma.array([["b"], ["hidden"], ["a"]], mask=[[0], [1], [0]])
    (column,) = read_columns(masked, "X")[1]
    assert (column.values.tolist(), column.levels) == ([1, -1, 0], ("a", "b"))


def test_a_categorical_keeps_its_own_levels_and_order():
    values = ["high", None, "low"]
    for frame in (
        pd.DataFrame({"size": pd.Categorical(values, SIZES, ordered=True)}),
        pl.DataFrame({"size": pl.Series(values, dtype=pl.Enum(SIZES))}),
    ):
        names, (column,) = read_columns(frame, "X")
        assert (column.name, column.kind, column.levels) == ("size", "ordered", tuple(SIZES))
        assert (column.values.tolist(), names.columns) == ([2, -1, 0], ("size",))


@FRAMES
@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["1,5", "2,25", "1,5"], "numbers as text .*'1,5', '2,25'"),
        (["1.5", "2", "-3", "4e2", "5", "?"], "numbers as text"),
        (["$1,000", "$250", "-$3"], "numbers as text"),
        (["12 kg", "7.5 kg", "12 kg"], "numbers as text .*'12 kg'"),
        (["2024-03-01", "2024-03-02 10:00", "2024-03-01"], "dates as text"),
        ([f"id{k}" for k in range(30)], "looks like ids.*'id0'"),
        (["Yes", "no", "yes "], "'Yes' beside 'yes '"),
    ],
)
def test_suspect_text_is_refused_unless_it_is_a_categorical(frame, values, message):
    table = frame({"q": values})
    with pytest.raises(ValueError, match=f"column 'q' of X .*{message}"):
        read_columns(table, "X")
    categorical = table.astype("category") if frame is pd.DataFrame else table.cast(pl.Categorical)
    (column,) = read_columns(categorical, "X")[1]
    assert [column.levels[code] for code in column.values] == values


def test_short_tables_and_open_ended_counts_are_answers():
    columns = read_columns([["0", "red"], ["1", "green"], ["2", "blue"], ["3 or more", "grey"]], "X")[1]
    assert [len(column.levels) for column in columns] == [4, 4]


@FRAMES
@pytest.mark.parametrize(
    ("values", "error", "message"),
    [
        ([None, None], ValueError, "has no values"),
        ([1.0, np.inf], ValueError, "is infinite in row 1"),
        ([datetime.date(2020, 1, 1)] * 2, TypeError, "holds [Dd]ate"),
        ([[1], [2]], TypeError, "holds"),
    ],
)
def test_an_unusable_column_is_named(frame, values, error, message):
    with pytest.raises(error, match=f"column 'q' of X {message}"):
        read_columns(frame({"fine": ["a", "b"], "q": values}), "X")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([["a"], [1]], "mixes text"),
        ([["a"], ["a", "b"]], "differ in length"),
        (["a", "b"], "table of rows and columns"),
        (pd.DataFrame({"q": []}), "is empty"),
        (pl.LazyFrame({"q": ["a"]}), "collect"),
    ],
)
def test_what_is_no_table_is_refused(data, message):
    with pytest.raises((TypeError, ValueError), match=message):
        read_columns(data, "X")


@FRAMES
def test_new_rows_are_coded_by_column_name(frame):
    fitted = [column.without_rows() for column in read_columns(pd.DataFrame(TABLE), "X")[1]]
    new = frame({"milk": [None, None], "tea": ["white", "green"], "age": [None, None]})
    with pytest.raises(ValueError, match="column 'tea' of new holds 'white', but the fitted answers are 'black'"):
        read_new_rows(new, fitted, "new")
    names, (age, tea, milk) = read_new_rows(new, fitted, "new", allow_unseen=True)
    assert names.columns == tuple(TABLE)
    assert (tea.values.tolist(), tea.levels) == ([2, 1], ("black", "green", "white"))
    assert np.isnan(age.values).all()
    assert milk.values.tolist() == [-1, -1]
    with pytest.raises(ValueError, match=r"missing \['milk'\]"):
        read_new_rows(frame({"tea": ["green"], "age": [1]}), fitted, "new")
    with pytest.raises(TypeError, match="fitted as numbers"):
        read_new_rows([["old", "green", True]], fitted, "new")


def test_numbers_find_their_levels_in_a_fitted_categorical():
    fitted = read_columns(pd.DataFrame({"q": pd.Categorical([5, 1], [5, 3, 1])}), "X")[1]
    assert read_new_rows(np.array([[1], [np.nan], [5]]), fitted, "new")[1][0].values.tolist() == [2, -1, 0]


def test_a_sparse_matrix_is_said_to_hold_numbers():
    with pytest.raises(TypeError, match="answers is a sparse matrix, which holds numbers; pass a dataframe"):
        read_columns(sparse.eye_array(3), "answers")


@pytest.mark.parametrize("answers", [["1 poor", "2 fair"], ["1st", "2nd", "3rd"], ["18-24", "25-34"], ["Q1", "Q2"]])
def test_answers_may_hold_digits(answers):
    assert read_columns(pd.DataFrame({"answer": answers}), "X")[1][0].levels == tuple(answers)
