"""The simulation and the test of concordance, and the fit behind them."""

import functools
import time

import numpy as np
from sklearn.cluster import KMeans
from sklearn.mixture import GaussianMixture
from stepmix.stepmix import StepMix

import congruo as cg
from bench.race import Race, Timed
from examples.paper_experiment import MODEL as PAPER
from studies.concordance_scenarios import as_answers
from tests.oracles import latent as oracle


def wide_model(n_variables, n_classes=4, spread=1):
    means = spread * np.random.default_rng(0).normal(size=(n_classes, n_variables))
    return cg.LatentClassModel(np.full(n_classes, 1 / n_classes), means, np.ones_like(means))


def halves(model):
    return np.split(np.arange(model.means.shape[1]), 2)


def ours(model, n, n_replicates, n_init, workers=None):
    options = {"n_replicates": n_replicates, "n_init": n_init, "workers": workers}
    return cg.simulate_concordance(model, n, halves(model), rng=0, **options).samples["j_index"]


def kmeans_loop(model, n, n_replicates, n_init):
    """The loop has congruo's indices, so that only sampling and k-means differ."""
    rng, k, values = np.random.default_rng(0), len(model.proportions), []
    for replicate in range(n_replicates):
        classes = rng.choice(k, n, p=model.proportions)
        X = model.means[classes] + rng.standard_normal((n, model.means.shape[1]))
        kmeans = KMeans(k, n_init=n_init, random_state=replicate)
        both = cg.compare(*(kmeans.fit_predict(X[:, block]) for block in halves(model)))
        values.append([both.j_index, both.rv, both.max_kappa, both.adjusted_rand])
    return np.array(values)[:, 0]


def pure_python(model, n, n_replicates, n_init):
    """Timed on a fiftieth of the replicates."""
    start = time.perf_counter()
    samples = oracle.simulate(model, n, halves(model), n_replicates // 50, 0)
    return Timed(50 * (time.perf_counter() - start), samples["j_index"])


def simulation(model, n, n_replicates, n_init, target, **others):
    half = model.means.shape[1] // 2
    return Race(
        f"simulate_concordance, {n_replicates:,} x {n:,} rows, {half} + {half} variables, n_init={n_init} (mean J)",
        lambda: (model, n, n_replicates, n_init),
        {"congruo": ours, "congruo, one thread": functools.partial(ours, workers=1), "KMeans loop": kmeans_loop}
        | {name.replace("_", " "): runner for name, runner in others.items()},
        {"KMeans loop": target},
        lambda values, *_: values.mean(),
    )


def whole_test(model):
    """The classes are clear, so that the verdict costs the most."""

    def inputs():
        X1, X2 = np.hsplit(model.sample(1000, rng=1)[0], 2)
        return X1, X2, cg.concordance_test(X1, X2, 4, n_replicates=1, rng=0).model

    return Race(
        f"concordance_test, 1,000 x {model.means.shape[1]}",
        inputs,
        {
            "congruo": lambda X1, X2, _: cg.concordance_test(X1, X2, 4, rng=0),
            "its simulation": lambda X1, X2, model: ours(model, 1000, 1000, 10),
        },
        {"its simulation": 1 / 2},
    )


def fit(n, n_variables, covariance):
    def likelihood(result, X):
        return result.score(X) if isinstance(result, GaussianMixture) else oracle.log_likelihood(result, X)

    kind = covariance.removesuffix("onal")
    return Race(
        f"LatentClassModel.fit, {n:,} x {n_variables}, {covariance} (log-likelihood)",
        lambda: wide_model(n_variables).sample(n, rng=0)[:1],
        {
            "congruo": lambda X: cg.LatentClassModel.fit(X, 4, covariance=covariance, rng=0),
            "GaussianMixture": lambda X: GaussianMixture(4, covariance_type=kind, random_state=0).fit(X),
        },
        {"GaussianMixture": 2},
        likelihood,
    )


def fit_answers(n, n_items, k):
    def inputs():
        rng = np.random.default_rng(0)
        chances = rng.dirichlet([2] * 4, size=(n_items, k))[:, rng.integers(k, size=n)].cumsum(axis=2)
        codes = (rng.random((n_items, n, 1)) > chances).sum(axis=2).T
        return codes, as_answers(codes, 4, ordered=False)

    def stepmix(codes, _):
        return StepMix(k, measurement="categorical", n_init=5, random_state=0, progress_bar=0).fit(codes)

    def likelihood(result, codes, answers):
        return result.score(codes) if isinstance(result, StepMix) else result.log_likelihood(answers)

    return Race(
        f"CategoricalModel.fit, {n:,} x {n_items} items, {k} classes, five starts (log-likelihood)",
        inputs,
        {"congruo": lambda _, answers: cg.CategoricalModel.fit(answers, k, n_init=5, rng=0), "StepMix": stepmix},
        {"StepMix": 50},
        likelihood,
    )


RACES = [
    simulation(PAPER, 1000, 1000, 1, 30, pure_Python=pure_python),
    simulation(PAPER, 1000, 1000, 10, 30),
    simulation(wide_model(20), 10**5, 20, 1, 2),
    simulation(wide_model(20), 10**5, 4, 10, 2),
    whole_test(PAPER),
    whole_test(wide_model(10, spread=2)),
    fit(1000, 6, "full"),
    fit(10**5, 10, "full"),
    fit(10**5, 10, "diagonal"),
    fit_answers(20_000, 20, 5),
    fit_answers(500, 10, 3),
]
