"""`mca`, against its definition and FactoMineR's figures."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from congruo import mca
from tests.kinds import KINDS
from tests.optional import pl
from tests.oracles.pca import svd_mca


@pytest.fixture
def drinks():
    return pd.DataFrame(
        {
            "drink": ["tea", "tea", "coffee", "coffee", "milk", "tea", None, "milk", "coffee", "tea"],
            "sugar": [True, False, True, True, False, False, True, None, False, True],
            "time": ["am", "pm", "am", "am", "pm", "pm", "am", "pm", "am", "am"],
        },
        index=list("abcdefghij"),
    )


def test_the_figures_are_factominers(drinks):
    """From MCA in FactoMineR 2.7."""
    result = mca(drinks)
    eigenvalues = [0.8319977772, 0.4544161651, 0.3457216819, 0.2470330659, 0.0868702462, 0.0339610636]
    assert_allclose(result.eigenvalues, eigenvalues, atol=1e-10)
    first = result.to_frame("categories")["MC1"]
    assert_allclose(first[["drink=milk", "drink=(missing)", "sugar=True"]], [1.576849376, -1.076241408, -0.844739464])
    assert_allclose(result.to_frame().loc[["a", "h"], "MC1"], [-0.57146388, 1.66137805])
    assert_allclose(result.to_frame("correlation_ratios").loc[["drink", "time"], "MC1"], [0.78462299, 0.87855025])


def questionnaire(n, n_questions, n_levels):
    """With gaps, a rare answer, and a question that nearly everyone answers alike."""
    rng = np.random.default_rng(0)
    favourites = rng.integers(n_levels, size=(5, n_questions))[rng.integers(5, size=n)]
    codes = np.where(rng.random(favourites.shape) < 0.5, favourites, rng.integers(n_levels, size=favourites.shape))
    codes[0, 0], codes[3:, 1] = n_levels, 0
    answers = np.char.add("level ", codes.astype(str)).astype(object)
    answers[rng.random(codes.shape) < 0.03] = None
    return pd.DataFrame(answers).astype("category")


TABLES = {
    "tall": lambda: questionnaire(300, 6, 4),
    "more categories than rows": lambda: questionnaire(25, 30, 3),
    "many categories": lambda: questionnaire(700, 20, 25),
    "five-point scales": lambda: pd.DataFrame(KINDS["five_point"](200).data).astype("category"),
    "bits": lambda: pd.DataFrame(KINDS["one_hot"](200).data > 0),
}


@pytest.mark.parametrize("table", TABLES)
def test_every_figure_matches_its_definition(table):
    answers = TABLES[table]()
    result, expected = mca(answers, 4), vars(svd_mca(answers.astype(object).where(answers.notna(), None).values, 4))
    order = [result.category_names.index(name) for name in expected.pop("category_names")]
    assert len(order) == len(result.categories)
    signs = np.sign((result.scores * expected["scores"]).sum(axis=0))
    for name, figure in expected.items():
        found = getattr(result, name)
        found = found[order] if name.startswith(("categories", "variable")) else found
        assert_allclose(found * signs if name in ("scores", "categories") else found, figure, atol=1e-8, err_msg=name)


def test_answers_in_any_container_give_the_same_axes(drinks):
    expected = mca(drinks)
    unused = drinks.assign(time=pd.Categorical(drinks["time"], ["night", "pm", "am"], ordered=True))
    for answers in (pl.from_pandas(drinks), drinks.to_numpy(), drinks.to_numpy().tolist(), unused):
        result = mca(answers)
        assert_allclose(abs(result.scores), abs(expected.scores), atol=1e-12)
        assert len(result.to_frame("categories")) == 9
        assert_allclose(result.transform(answers), result.scores, atol=1e-12)


def test_a_repeated_question_leaves_axes_of_exactly_zero(drinks):
    result = mca(drinks[["drink"]].assign(again=drinks["drink"], same="yes"))
    assert_allclose(result.eigenvalues, [2 / 3] * 3 + [0] * 3)
    assert not result.categories[:, 3:].any()
    assert_allclose(result.correlation_ratios[:, 0], [1, 1, 0])


def test_new_rows_are_matched_by_name_and_by_answer(drinks):
    result = pickle.loads(pickle.dumps(mca(drinks, 2)))
    assert_allclose(result.transform(drinks.iloc[[4, 6], ::-1]), result.scores[[4, 6]])
    coordinates = result.to_frame("categories").loc[["drink=milk", "sugar=True", "time=am"]]
    assert_allclose(result.transform([["milk", True, "am"]])[0], coordinates.mean() / np.sqrt(result.eigenvalues))


def test_an_answer_that_no_fitted_row_gave_is_refused(drinks):
    result = mca(drinks.assign(time=pd.Categorical(drinks["time"], ["am", "pm", "night"])))
    for time, message in [("noon", "'time' of answers holds 'noon'"), ("night", "'night' in row 1"), (None, "a gap")]:
        with pytest.raises(ValueError, match=message):
            result.transform([["tea", True, "am"], ["tea", True, time]])


@pytest.mark.parametrize(
    ("column", "error", "message"),
    [
        (range(10), TypeError, "'extra' of answers holds numbers"),
        ([f"1,{k}" for k in range(10)], ValueError, "'extra' of answers holds numbers as text"),
        ([f"person {k}" for k in range(10)], ValueError, "'extra' of answers looks like ids"),
        (["Yes", "yes "] * 5, ValueError, "'Yes' beside 'yes '"),
        ([None] * 10, ValueError, "'extra' of answers has no values"),
    ],
)
def test_a_column_that_holds_no_answers_is_named(drinks, column, error, message):
    with pytest.raises(error, match=message):
        mca(drinks.assign(extra=column))


def test_more_axes_than_exist_are_refused(drinks):
    with pytest.raises(ValueError, match="at most 6"):
        mca(drinks, 7)
    with pytest.raises(ValueError, match="every row of answers is the same"):
        mca([["a", "b"]] * 3)


def test_results_do_not_depend_on_the_workers():
    answers = pd.DataFrame(np.random.default_rng(0).integers(4, size=(60_000, 20))).astype("category")
    assert_array_equal(mca(answers, 3, workers=1).scores, mca(answers, 3, workers=3).scores)
