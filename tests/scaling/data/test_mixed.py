import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import pdist, squareform

import congruo as cg
from congruo._threads import SERIAL
from congruo.scaling.data.reading import read_objects
from tests.optional import pl

SIZES = ["XS", "S", "M", "L", "XL"]
COLUMNS = {
    "age": [23, 41, None, 35, 62],
    "colour": ["red", "blue", "red", None, "green"],
    "smokes": [True, False, False, True, None],
    "size": ["S", "L", "M", None, "S"],
    "same": [7] * 5,
}
PEOPLE = pd.DataFrame(COLUMNS).astype({"size": pd.CategoricalDtype(SIZES, ordered=True)})
# From R's cluster::daisy.
DAISY = [0.6923076923, 0.375, 0.1025641026, 0.5, 0.5, 0.3846153846, 0.6346153846, 0.5, 0.5, 0.3461538462]
WEIGHTED = [0.8343195, 0.7222222, 0.1230769, 0.8571429, 0.8333333, 0.6615385, 0.7362637, 1, 0.8333333, 0.6923077]


def to_fitted(new, data=PEOPLE, metric="gower"):
    fitted = read_objects(data, metric, SERIAL)
    rows = fitted.read_new(new, "new")
    return rows.towards(slice(None), fitted.values, np.arange(fitted.n)).rows(np.arange(rows.n))


@pytest.mark.parametrize("frame", [PEOPLE, pl.DataFrame(COLUMNS).cast({"size": pl.Enum(SIZES)})])
def test_gower_is_daisys(frame):
    assert cg.dissimilarities(frame, "gower") == pytest.approx(DAISY)
    weights = {"same": 0, "age": 2, "colour": 1, "smokes": 3, "size": 0.5}
    assert cg.dissimilarities(frame, "gower", metric_params={"w": weights}) == pytest.approx(WEIGHTED)


def test_two_falses_agree_in_a_categorical():
    assert cg.dissimilarities(PEOPLE.astype({"smokes": "category"}), "gower")[4] == pytest.approx(0.375)


@pytest.mark.kernel
def test_runs_tiles_and_listed_pairs_follow_the_definition():
    rng = np.random.default_rng(0)
    numbers, codes = rng.normal(size=(70, 3)), rng.integers(4, size=(70, 2))
    numbers[rng.random((70, 3)) < 0.2] = np.nan
    frame = pd.DataFrame(numbers).join(pd.DataFrame(codes, columns=["a", "b"]).astype("category"))
    gaps = np.abs(numbers[:, None] - numbers) / (np.nanmax(numbers, 0) - np.nanmin(numbers, 0))
    expected = np.nanmean(np.dstack([gaps, codes[:, None] != codes]), axis=2)
    objects = read_objects(frame, "gower", SERIAL)
    assert squareform(objects.condensed(SERIAL)) == pytest.approx(expected, 1e-12)
    assert objects.tiles(np.arange(70), 1, SERIAL).tile(0, 1) == pytest.approx(expected[:32, 32:64], abs=1e-6)
    rows, cols = rng.integers(70, size=(2, 99), dtype=np.int32)
    assert objects.pairs(SERIAL).source.pairs(rows, cols) == pytest.approx(expected[rows, cols], 1e-12)


def test_new_rows_keep_the_fitted_ranges_and_categories():
    assert to_fitted(PEOPLE.iloc[[1], ::-1])[0] == pytest.approx(squareform(DAISY)[1])
    stranger = pd.DataFrame({"age": [101], "colour": ["pink"], "smokes": [None], "size": ["XL"], "same": [None]})
    assert to_fitted(stranger)[0, 0] == pytest.approx((78 / 39 + 1 + 3 / 2) / 3)
    with pytest.raises(ValueError, match="'size' of new holds 'XXL'"):
        to_fitted(stranger.assign(size="XXL"))
    with pytest.raises(ValueError, match="row 0 of new and the fitted row at position 2 have no column"):
        to_fitted(stranger.assign(colour=None, size=None))


def test_hamming_is_the_share_of_answers_that_differ():
    answers = [["a", True, 0.5], ["b", True, 0.75], [None, False, 0.5]]
    assert cg.dissimilarities(answers, "hamming") == pytest.approx([2 / 3, 1 / 2, 1])
    assert to_fitted([["c", False, 0.6]], answers, "hamming")[0] == pytest.approx([1, 1, 1 / 2])
    codes = np.random.default_rng(0).integers(3, size=(40, 6))
    assert np.array_equal(cg.dissimilarities(np.array(list("xyz"))[codes], "hamming"), pdist(codes, "hamming"))


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"a": [1, None, 3], "b": [None, "x", "y"]}, "row 'p' and row 'q' have no column"),
        ({"a": [1, None, 3], "b": ["x", None, "y"]}, "row 'q' has no values"),
        ({"a": [1, 2, 3], "b": [None] * 3}, "column 'b' of data has no values"),
        ({"a": ["1,5", "2,5", "3"]}, "column 'a'.*'1,5'"),
        ({"a": ["Yes", "yes ", "No"]}, "'Yes' beside 'yes '"),
    ],
)
@pytest.mark.parametrize("metric", ["gower", "hamming"])
def test_rows_and_columns_that_cannot_be_compared_are_named(columns, message, metric):
    with pytest.raises(ValueError, match=message):
        cg.dissimilarities(pd.DataFrame(columns, list("pqr")), metric)


def test_text_under_another_metric_points_to_gower():
    with pytest.raises(TypeError, match=r"column 'colour'.*metric='gower'"):
        cg.dissimilarities(PEOPLE)


def test_a_column_that_varies_by_rounding_adds_no_gap():
    assert cg.dissimilarities([[0, 0.3], [1, 0.1 + 0.2]], "gower") == [0.5]


@pytest.mark.parametrize("metric", ["gower", "hamming"])
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"colour": "Red "}, "'Red ', which differs from the fitted 'red' only in case"),
        ({"colour": 1}, "'colour' of new holds 1.0, but it was fitted to values like 'blue'"),
        ({"smokes": "True"}, "'smokes' of new holds 'True', but it was fitted to values like False"),
        ({"smokes": 2}, "'smokes' of new holds 2.0"),
        ({"floor": "1"}, "'floor' of new holds '1', but it was fitted to values like 1"),
    ],
)
def test_a_fitted_answer_in_another_type_or_spelling_is_not_a_new_category(change, message, metric):
    people = PEOPLE.assign(floor=pd.Categorical([1, 2, 1, 3, 2]))
    with pytest.raises((TypeError, ValueError), match=message):
        to_fitted(people[:1].assign(**change), people, metric)


@pytest.mark.parametrize("table", [np.eye(4, 3, dtype=bool), np.array([[0, 1, np.nan], [2, 0, 1], [0, 0, 4]])])
def test_sparse_booleans_and_gaps_are_read_as_dense_ones(table):
    expected = cg.dissimilarities(table, "gower")
    assert np.array_equal(cg.dissimilarities(sparse.coo_array(table), "gower"), expected)
    assert np.array_equal(to_fitted(sparse.coo_array(table), table), squareform(expected))
