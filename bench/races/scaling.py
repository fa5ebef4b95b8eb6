"""Scaling, against scikit-learn, s_gd2, scikit-bio and R. Every map is scored by one formula, `congruo.stress`."""

from functools import partial

import numpy as np
import s_gd2
from scipy.spatial.distance import pdist, squareform
from skbio import DistanceMatrix
from skbio.stats.ordination import pcoa
from sklearn import manifold
from sklearn.datasets import load_iris, make_swiss_roll

import congruo
from bench.data import dataset, run_r
from bench.race import Race, per_iteration
from tests.kinds import standardised
from tests.oracles import placement as oracle


def table(name, n=None):
    return (dataset(name)[:n],)


def standardised_spam():
    return (standardised(np.random.default_rng(0).permutation(dataset("spam", "kernlab"))[:2000]),)


def metric_stress(points, X, *others, **options):
    return congruo.stress(X, points, **options).normalized


def sklearn_mds(X, n_components=2, **options):
    return manifold.MDS(n_components, init="classical_mds", n_init=1, random_state=0, **options).fit_transform(X)


def plain_python(X, sammon=False):
    return oracle.anneal(oracle.distances(X.tolist()), len(X), sammon)


def mds_race(title, inputs, targets, python=False):
    runners = {
        "congruo": lambda X: congruo.mds(X).embedding,
        "scikit-learn": sklearn_mds,
        "s_gd2": lambda X: s_gd2.mds_direct(len(X), pdist(X), random_seed=0),
        **({"pure Python": plain_python} if python else {}),
    }
    return Race(
        f"mds, {title}", inputs, runners, dict(zip(("scikit-learn", "s_gd2"), targets, strict=True)), metric_stress
    )


def higher_race(n_components):
    runners = {
        "congruo": lambda X: congruo.mds(X, n_components).embedding,
        "scikit-learn": partial(sklearn_mds, n_components=n_components),
    }
    title = f"mds in {n_components} dimensions, digits"
    return Race(title, partial(table, "digits"), runners, {"scikit-learn": 25}, metric_stress)


def smacof_inputs():
    X = dataset("Satellite")[:3000]
    return squareform(pdist(X)), np.random.default_rng(0).standard_normal((len(X), 2))


def our_smacof(matrix, start, steps):
    congruo.mds(matrix, metric="precomputed", solver="smacof", init=start, max_iter=steps, tol=0)


def python_smacof(matrix, start, steps):
    deltas, points = squareform(matrix).tolist(), start.tolist()
    for _ in range(steps):
        points = oracle.guttman_transform(deltas, points)


def variant_inputs():
    deltas, rng = pdist(dataset("LetterRecognition")[:2000]), np.random.default_rng(0)
    return deltas, rng.random(len(deltas)), np.where(rng.random(len(deltas)) < 0.3, np.nan, deltas)


def variant_race(title, variant, at_most):
    runners = {"congruo": variant, "plain mds": lambda deltas, *_: congruo.mds(deltas, metric="precomputed")}
    return Race(f"{title}, 2,000 letters", variant_inputs, runners, {"plain mds": 1 / at_most})


def ranked_inputs(name, n, digits):
    return (pdist(dataset(name)[:n]).round(digits),)


def sklearn_nonmetric(deltas):
    return sklearn_mds(squareform(deltas), metric_mds=False, metric="precomputed")


def nonmetric_race(title, inputs):
    runners = {
        "congruo": lambda deltas: congruo.nonmetric_mds(deltas, metric="precomputed").embedding,
        "vegan monoMDS": partial(run_r, "vegan::monoMDS(d, start, k = 2)$points"),
        "scikit-learn": sklearn_nonmetric,
    }
    score = partial(metric_stress, metric="precomputed", ties="primary")
    return Race(f"nonmetric_mds, {title}", inputs, runners, {"vegan monoMDS": 10, "scikit-learn": 100}, score)


def classical_inputs():
    matrix = squareform(pdist(dataset("Satellite")[:3000], "braycurtis"))
    return matrix, DistanceMatrix(matrix)


def neighbour_inputs(n):
    X = make_swiss_roll(n, random_state=0)[0]
    return X, X[:, :2]


def trustworthiness_race(n, target):
    runners = {"congruo": congruo.trustworthiness, "scikit-learn": manifold.trustworthiness}
    if n <= 300:
        runners["pure Python"] = lambda X, points: oracle.trustworthiness(X.tolist(), points.tolist(), 5)
    title = f"trustworthiness, {n:,} rows"
    return Race(title, partial(neighbour_inputs, n), runners, {"scikit-learn": target}, lambda value, *_: value)


def jittered_letters(n):
    """Letters drawn again with noise, since no bundled table has a million rows."""
    rng = np.random.default_rng(0)
    return (rng.choice(dataset("LetterRecognition"), n) + rng.random((n, 16)),)


RACES = [
    Race(
        "mds from one start, 70 vowels",
        partial(table, "Vowel", 70),
        {
            "congruo": lambda X: congruo.mds(X, n_init=1).embedding,
            "congruo, default starts": lambda X: congruo.mds(X).embedding,
            "s_gd2": lambda X: s_gd2.mds_direct(len(X), pdist(X), random_seed=0),
        },
        {"s_gd2": 1},
        metric_stress,
    ),
    mds_race("iris, 150 rows", lambda: (load_iris().data,), (2, 2), python=True),
    mds_race("sonar, 208 rows", partial(table, "Sonar"), (2, 2), python=True),
    mds_race("vowels, 300 rows", partial(table, "Vowel", 300), (2, 2), python=True),
    mds_race("letters, 1,500 rows", partial(table, "LetterRecognition", 1500), (100, 50)),
    mds_race("digits, 1,797 rows", partial(table, "digits"), (100, 50), python=True),
    mds_race("DNA, 1,500 rows with no dominant directions", partial(table, "DNA", 1500), (100, 50)),
    mds_race("satellite, 3,000 rows", partial(table, "Satellite", 3000), (100, 50)),
    mds_race("shuttle, 3,000 rows with far outliers", partial(table, "Shuttle", 3000), (100, 50)),
    mds_race("letters, 5,000 rows", partial(table, "LetterRecognition", 5000), (100, 50)),
    mds_race("spam, 2,000 standardised rows", standardised_spam, (100, 50)),
    higher_race(3),
    higher_race(10),
    Race(
        "one smacof iteration, 3,000 rows",
        smacof_inputs,
        {
            "congruo": per_iteration(our_smacof, 100),
            "scikit-learn": per_iteration(
                lambda d, start, k: manifold.smacof(d, init=start, n_init=1, max_iter=k, eps=0), 10
            ),
            "pure Python": per_iteration(python_smacof, 1),
        },
        {"scikit-learn": 60},
    ),
    Race(
        "sammon, digits",
        partial(table, "digits"),
        {
            "congruo": lambda X: congruo.sammon(X).embedding,
            "MASS sammon": lambda X: run_r("MASS::sammon(d, start, trace = FALSE)$points", pdist(X)),
        },
        {"MASS sammon": 8},
        partial(metric_stress, weighting="sammon"),
    ),
    variant_race(
        "mds with weights", lambda d, weights, _: congruo.mds(d, metric="precomputed", pair_weights=weights), 2
    ),
    variant_race("mds with 30% missing", lambda d, _, gaps: congruo.mds(gaps, metric="precomputed"), 2),
    variant_race("curvilinear", lambda deltas, *_: congruo.curvilinear(deltas, metric="precomputed"), 3),
    nonmetric_race("vehicles, 846 rows", partial(ranked_inputs, "Vehicle", None, 12)),
    nonmetric_race("vowels, 990 rows, no ties", partial(ranked_inputs, "Vowel", None, 12)),
    nonmetric_race("letters, 1,500 rows, many ties", partial(ranked_inputs, "LetterRecognition", 1500, 0)),
    nonmetric_race("satellite, 3,000 rows", partial(ranked_inputs, "Satellite", 3000, 12)),
    Race(
        "classical_mds, 3,000 objects, Bray-Curtis",
        classical_inputs,
        {
            "congruo": lambda matrix, _: congruo.classical_mds(matrix, metric="precomputed").embedding,
            "scikit-bio fsvd": lambda _, matrix: pcoa(matrix, "fsvd", dimensions=2, seed=0).samples.to_numpy(),
            "scikit-learn": lambda matrix, _: manifold.ClassicalMDS(metric="precomputed").fit_transform(matrix),
        },
        {"scikit-bio fsvd": 2, "scikit-learn": 40},
        lambda points, *_: np.square(points).sum(),
    ),
    Race(
        "classical_mds, 3,000 rows of features, Bray-Curtis",
        partial(table, "Satellite", 3000),
        {
            "congruo": lambda X: congruo.classical_mds(X, metric="braycurtis").embedding,
            "scikit-bio fsvd": lambda X: pcoa(
                DistanceMatrix(pdist(X, "braycurtis"), validate=False), "fsvd", dimensions=2, seed=0
            ).samples.to_numpy(),
        },
        {"scikit-bio fsvd": 2},
        lambda points, *_: np.square(points).sum(),
    ),
    trustworthiness_race(200, 1),
    trustworthiness_race(3000, 4),
    Race(
        "mds, 1,000,000 x 16 through 1,000 landmarks",
        partial(jittered_letters, 10**6),
        {
            "congruo": lambda X: congruo.mds(X, landmarks=1000),
            "scikit-learn, 2,000 rows": lambda X: sklearn_mds(X[:2000]),
        },
        {"scikit-learn, 2,000 rows": 1},
    ),
]
