"""The kernels of EM and of sampling, against plain versions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from congruo._kernels.categorical import Answers, CategoricalMixture
from congruo._kernels.elliptical import EllipticalMixture
from congruo._kernels.em import step_together
from congruo._kernels.kmeans import kmeans
from congruo._kernels.sampling import draw_elliptical, draw_members
from congruo._threads import NEVER
from congruo.concordance.sampling import Pool, Sampler
from congruo.concordance.tails import likeliest_degrees
from studies.concordance_scenarios import Cell
from tests.oracles import latent as oracle

pytestmark = pytest.mark.kernel


def started(X, labels, k, full=True, tied=False):
    return EllipticalMixture(X.T.copy(), labels.astype(np.int32), k, full, tied, np.zeros(X.shape[1]), NEVER)


@pytest.mark.parametrize("n", [127, 128, 129, 1000])
@pytest.mark.parametrize(("full", "tied"), [(True, False), (False, False), (True, True), (False, True)])
@pytest.mark.parametrize("degrees", [0, 4.5])
def test_steps_on_two_blocks_together_are_those_of_plain_em(n, full, tied, degrees):
    blocks = Cell("correlated", 3, n).draw(np.random.default_rng(0))
    starts = [np.digitize(X[:, 0], [0.7, 2.2]) for X in blocks]
    mixtures = [started(X, start, 3, full, tied) for X, start in zip(blocks, starts, strict=True)]
    for mixture in mixtures:
        mixture.set_degrees(degrees)
    table, means = oracle.em_together(blocks, starts, full, 5, degrees, tied)
    ours, posteriors = np.outer(mixtures[0].sizes, mixtures[1].sizes) / n, np.empty((2, 3, n))
    for _ in range(5):
        _, ours = step_together(*mixtures, ours, posteriors)
    assert_allclose(ours, table, rtol=1e-8)
    assert_allclose([mixture.means for mixture in mixtures], means, atol=1e-8)
    assert_allclose(posteriors.sum(axis=2), [table.sum(axis=1), table.sum(axis=0)], rtol=1e-8)


@pytest.mark.parametrize("degrees", [3, 8])
def test_student_classes_have_scipys_density_and_find_their_degrees(degrees):
    X = stats.multivariate_t([0, 0], [[2, 1], [1, 1]], degrees).rvs(20_000, np.random.default_rng(0))
    mixture = started(X, np.zeros(len(X)), 1)
    mixture.set_degrees(5)
    mixture.improve(0, 10)
    likelihood, posteriors = mixture.evaluate()
    law = stats.multivariate_t(mixture.means[0], mixture.roots[0] @ mixture.roots[0].T, 5)
    assert likelihood - np.log(2 * np.pi) == pytest.approx(law.logpdf(X).mean(), rel=1e-10)
    assert likeliest_degrees(mixture, posteriors) == pytest.approx(degrees, rel=0.15)


@pytest.mark.parametrize(("n", "k"), [(3, 1), (127, 2), (128, 5), (129, 8), (261, 9), (3100, 2)])
def test_a_step_on_answers_is_that_of_plain_em(n, k):
    rng, n_levels = np.random.default_rng(n), np.array([1, 2, 3, 7])
    codes = np.where(rng.random((n, 4)) < 0.1, -1, rng.integers(n_levels, size=(n, 4))).astype(np.int32)
    labels = np.arange(n, dtype=np.int32) % k
    mixture = CategoricalMixture(Answers(codes.T, n_levels), k, 0, NEVER)
    mixture.start_from(labels)
    posteriors = np.eye(k)[labels].tolist()
    for _ in range(3):
        parameters = oracle.answer_parameters(posteriors, codes.tolist(), n_levels)
        likelihood, posteriors = oracle.answer_posteriors(*parameters, codes.tolist())
        ours = mixture.evaluate()
        assert ours[0] == pytest.approx(likelihood, rel=1e-10)
        assert_allclose(ours[1].T, posteriors, atol=1e-10)
        mixture.improve(0, 1)


def test_systematic_draws_give_each_row_its_share_and_pair_the_blocks_at_random():
    rows, weights = np.arange(4.0)[:, None], np.array([[3, 1, 0, 0], [0, 1, 1, 2.0]])
    pools = [Pool.weighted(rows, [column], weights) for column in (0, 1)]
    seeds = np.arange(4000, dtype=np.uint64)
    points = Sampler(np.array([0.4, 0.6]), 2, pools, systematic=True).draw(seeds, 20, NEVER)[0].astype(int)
    assert (np.sort(points, axis=2) == np.repeat(range(4), [6, 2 + 3, 3, 6])).all()
    for individual, shares in {0: weights[0] / 4, 7: weights[0] / 4, 8: weights[1] / 4, 19: weights[1] / 4}.items():
        pairs = np.bincount(points[:, :, individual] @ [4, 1], minlength=16) / len(seeds)
        assert_allclose(pairs, np.outer(shares, shares).ravel(), atol=0.025)


X, SEEDS, ENDS = np.arange(8.0).reshape(4, 2), np.zeros(1, np.uint64), np.array([[4]])
ONE, FIRST = np.ones(1, np.int64), np.zeros(1, np.int64)


def members(columns=FIRST, pool=FIRST, ends=ENDS):
    draw_members(np.ones((1, 1)), columns, pool, np.array([0, 1]), False, SEEDS, 0, ends, np.empty((1, 1, 4)), NEVER)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: started(X, np.array([0, 0, 0, -1]), 2), "labels must"),
        (lambda: EllipticalMixture(X, np.zeros(2, np.int32), 1, True, False, np.zeros(3), NEVER), "ridge"),
        (lambda: Answers(np.ones((1, 3), np.int32), ONE), "number of levels"),
        (lambda: step_together(*(started(X[:n], np.zeros(n), 1) for n in (3, 4)), np.ones((1, 1))), "same individuals"),
        (lambda: kmeans(np.ones((2, 1, 4)), 2, SEEDS, 1, True, False, NEVER), "a seed for each"),
        (lambda: kmeans(X.T[None], 2, SEEDS, 1, True, False, NEVER), "contiguous"),
        (lambda: members(columns=ONE), "column lies outside"),
        (lambda: members(pool=ONE), "row that is not there"),
        (lambda: members(ends=ENDS + 1), "ends outside"),
        (
            lambda: draw_elliptical(X[:1], np.ones((1, 1, 1)), -ONE, X[0], SEEDS, ENDS, np.empty((1, 1, 4)), NEVER),
            "same classes and axes",
        ),
    ],
)
def test_kernels_refuse_arrays_that_do_not_fit(call, message):
    with pytest.raises(ValueError, match=message):
        call()
