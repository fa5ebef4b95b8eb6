import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import congruo as cg
from studies.concordance_scenarios import as_answers
from tests.optional import pl
from tests.oracles import latent as oracle

PROPORTIONS = [0.5, 0.3, 0.2]
PROBABILITIES = np.random.default_rng(0).dirichlet([0.7] * 3, size=(8, 3))
# Stouffer and Toby's (1951) 216 answers to four questions, by pattern from ++++ to ----, as in Goodman (1974).
ROLE_CONFLICT = [42, 23, 6, 25, 6, 24, 7, 38, 1, 4, 1, 6, 2, 9, 2, 20]


def drawn(n, gaps=0.0):
    rng = np.random.default_rng(n)
    chances = PROBABILITIES[:, rng.choice(3, n, p=PROPORTIONS)].cumsum(axis=2)
    codes = (rng.random((8, n, 1)) > chances).sum(axis=2).T
    return np.where(rng.random(codes.shape) < gaps, -1, codes)


@pytest.fixture(scope="module")
def answers():
    return as_answers(drawn(500, gaps=0.1), 3, ordered=False)


@pytest.fixture(scope="module")
def fitted(answers):
    return cg.CategoricalModel.fit(answers, 3, rng=0)


def test_the_fit_of_role_conflict_is_goodmans():
    patterns = (np.arange(16)[:, None] >> np.arange(3, -1, -1)) % 2 == 0
    rows = patterns.repeat(ROLE_CONFLICT, axis=0)
    model = cg.CategoricalModel.fit(rows, 2, rng=0)
    saturated = -stats.entropy(ROLE_CONFLICT)
    assert 2 * 216 * (saturated - model.log_likelihood(rows)) == pytest.approx(2.72, abs=0.005)
    assert_allclose(model.proportions, [0.721, 0.279], atol=0.001)
    assert model.n_parameters == 9
    assert "not identified" not in repr(model)
    assert "not identified" in repr(cg.CategoricalModel.fit(rows, 4, rng=0))


def test_the_fit_is_a_fixed_point_of_plain_em(answers, fitted):
    codes = drawn(500, gaps=0.1).tolist()
    likelihood, posteriors = oracle.answer_posteriors(fitted.proportions, list(fitted.probabilities.values()), codes)
    proportions, probabilities = oracle.answer_parameters(posteriors, codes, [3] * 8)
    assert fitted.converged
    assert_allclose(fitted.proportions, proportions, atol=1e-5)
    assert_allclose(list(fitted.probabilities.values()), probabilities, atol=1e-5)
    assert_allclose(fitted.posteriors(answers), posteriors, atol=1e-10)
    assert fitted.log_likelihood(answers) == pytest.approx(likelihood, rel=1e-10)
    assert fitted.bic(answers) == pytest.approx((2 + 3 * 8 * 2) * np.log(500) - 1000 * likelihood)


def test_the_fit_recovers_the_model_and_bic_its_number_of_classes():
    answers = as_answers(drawn(10_000, gaps=0.2), 3, ordered=False)
    models = [cg.CategoricalModel.fit(answers, k, n_init=3, rng=0) for k in (1, 2, 3, 4)]
    best = min(models, key=lambda model: model.bic(answers))
    assert_allclose(best.proportions, PROPORTIONS, atol=0.02)
    assert_allclose(list(best.probabilities.values()), PROBABILITIES, atol=0.04)


def test_any_number_of_workers_gives_the_same_bits(answers, fitted):
    for workers in (1, 3):
        assert cg.CategoricalModel.fit(answers, 3, rng=0, workers=workers).to_frame().equals(fitted.to_frame())


def test_new_rows_are_read_by_name_and_a_blank_row_gets_the_proportions(answers, fitted):
    copy = pickle.loads(pickle.dumps(fitted))
    assert np.array_equal(copy.posteriors(answers.iloc[:, ::-1]), fitted.posteriors(answers))
    assert_allclose(fitted.posteriors([[None] * 8]), [fitted.proportions])
    with pytest.raises(ValueError, match="column 0 of answers holds 'maybe'"):
        fitted.posteriors([["maybe"] * 8])


def test_a_level_that_nobody_chose_has_no_chance_and_no_parameter(answers, fitted):
    padded = answers.apply(lambda item: item.cat.add_categories(9))
    model = cg.CategoricalModel.fit(padded, 3, rng=0)
    assert (model.levels[0], model.probabilities[0][:, 3].tolist()) == ((0, 1, 2, 9), [0, 0, 0])
    assert model.bic(padded) == pytest.approx(fitted.bic(answers))


def test_samples_follow_the_probabilities(fitted):
    sample, classes = fitted.sample(50_000, rng=0)
    assert_allclose(np.bincount(classes) / len(classes), fitted.proportions, atol=0.01)
    for item, expected in fitted.probabilities.items():
        assert_allclose(pd.crosstab(classes, sample[item], normalize="index", dropna=False), expected, atol=0.02)


def test_a_polars_frame_gives_polars_frames():
    grade = pl.Series(["high", "low", "low"] * 9, dtype=pl.Enum(["low", "high"]))
    answers = pl.DataFrame({"tea": ["green", "black", None] * 9, "milk": [True, False, False] * 9, "grade": grade})
    model = cg.CategoricalModel.fit(answers, 2, rng=0)
    sample, classes = model.sample(50, rng=0)
    assert sample.dtypes[1:] == answers.dtypes[1:]
    assert np.array_equal(model.posteriors(sample).argmax(axis=1), classes)
    assert model.to_frame()["name"].to_list()[:3] == ["tea=black", "tea=green", "milk=False"]


def test_a_simulation_clusters_the_indicators_of_the_chosen_items(fitted):
    seen = []
    cg.simulate_concordance(
        fitted, 20_000, ([5, 0], [2]), n_replicates=1, clusterer=lambda X: seen.append(X) or X[:, 0]
    )
    first, second = (np.hstack([fitted.probabilities[item] for item in items]) for items in ([5, 0], [2]))
    assert_allclose(seen[0].T @ seen[1] / 20_000, first.T * fitted.proportions @ second, atol=0.01)


def test_answers_stay_text_in_html():
    assert "0=&lt;b&gt;" in cg.CategoricalModel.fit([["<b>"], ["i"]], 1)._repr_html_()


@pytest.mark.parametrize(
    ("data", "options", "error", "message"),
    [
        (np.eye(3), {}, TypeError, "numbers, not answers, in columns 0, 1, 2.*category"),
        ([["a"], ["b"]], {"n_classes": 3}, ValueError, "only 2 rows"),
        ([["a"], ["b"]], {"n_init": 0}, ValueError, "n_init"),
        (pd.DataFrame([["a", "b"]] * 2, columns=["q", "q"]), {}, ValueError, "2 columns named 'q'"),
    ],
)
def test_fit_names_what_is_wrong(data, options, error, message):
    with pytest.raises(error, match=message):
        cg.CategoricalModel.fit(data, **{"n_classes": 2} | options)
