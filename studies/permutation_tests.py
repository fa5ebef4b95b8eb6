"""How often each permutation test rejects a true null at 5%, and where its assumptions matter.

Run `python studies/permutation_tests.py [level] [limits]`. The tables of docs/analysis.md come from it.
"""

import sys
from collections.abc import Callable

import numpy as np

import congruo as cg

TRIALS, N = 2000, 24
Rng = np.random.Generator
Trial = Callable[[Rng], float]
BLOCKS = np.arange(N) // 6


def options(rng: Rng, strata: np.ndarray | None = None) -> dict:
    return {"n_permutations": 199, "strata": strata, "rng": rng, "workers": 1}


def normal(rng: Rng, width: int = 4) -> np.ndarray:
    return rng.normal(size=(N, width))


def skewed(rng: Rng, width: int = 4) -> np.ndarray:
    return rng.lognormal(0, 1.5, size=(N, width))


def counts(rng: Rng, width: int = 12) -> np.ndarray:
    """Mostly zeros, with no empty row."""
    table = rng.negative_binomial(0.4, 0.25, size=(N, width))
    table[np.arange(N), rng.integers(width, size=N)] += 1
    return table


def blocked(rng: Rng, width: int = 4) -> np.ndarray:
    """Objects of one block resemble each other."""
    return normal(rng, width) + 2 * rng.normal(size=(4, width))[BLOCKS]


def groups(rng: Rng, sizes: tuple[int, ...] = (4, 8, 12)) -> np.ndarray:
    return rng.permutation(np.repeat(np.array(list("abc"))[: len(sizes)], sizes))


def idle_term(draw: Callable, metric: str, by: str, strata: np.ndarray | None, permute: str = "residuals") -> Trial:
    """The p-value of a term without effect, after a correlated one that has a strong effect."""

    def trial(rng: Rng) -> float:
        treatment, data = groups(rng), draw(rng).astype(float)
        data[treatment == "c", :2] += 3
        design = {"treatment": treatment, "idle": rng.normal(size=N) + (treatment == "c")}
        return cg.permanova(data, design, metric=metric, by=by, permute=permute, **options(rng, strata)).pvalue[1]

    return trial


def idle_first(draw: Callable, metric: str, by: str, strata: np.ndarray | None) -> Trial:
    """The same before the strong term: balanced against it, unless the test is marginal."""

    def trial(rng: Rng) -> float:
        treated, data = np.arange(N) % 2 == 0, draw(rng).astype(float)
        data[treated, :2] += 3
        idle = np.array(list("abc"))[np.arange(N) % 3] if by == "terms" else rng.normal(size=N) + treated
        return cg.permanova(
            data, {"idle": idle, "treated": treated}, metric=metric, by=by, **options(rng, strata)
        ).pvalue[0]

    return trial


def one_noisy_column(permute: str) -> Trial:
    """Six groups differ in ten columns, and most of the noise is in one."""

    def trial(rng: Rng) -> float:
        treatment = np.arange(N) % 6
        data = normal(rng, 10) * np.append(1, np.full(9, 0.1)) + rng.normal(size=(6, 10))[treatment]
        design = {"treatment": np.array(list("abcdef"))[treatment], "idle": rng.normal(size=N)}
        return cg.permanova(data, design, permute=permute, **options(rng)).pvalue[1]

    return trial


def tests_of(draw: Callable, metric: str, strata: np.ndarray | None) -> dict[str, Trial]:
    def variable(rng: Rng, values: np.ndarray) -> float:
        return cg.fit_variables(draw(rng)[:, :2], values, **options(rng, strata)).pvalue[0]

    def mantel(rng: Rng, method: str) -> float:
        return cg.mantel(draw(rng), draw(rng), metric=metric, method=method, **options(rng, strata)).pvalue

    return {
        "fit_variables, number": lambda rng: variable(rng, draw(rng).sum(axis=1)),
        "fit_variables, category": lambda rng: variable(rng, groups(rng)),
        "procrustes": lambda rng: cg.procrustes(draw(rng)[:, :2], draw(rng)[:, :2], **options(rng, strata)).pvalue,
        "rv_test": lambda rng: cg.rv_test(draw(rng), draw(rng), **options(rng, strata)).pvalue,
        "rv_test, 100 columns": lambda rng: cg.rv_test(draw(rng, 100), draw(rng, 100), **options(rng, strata)).pvalue,
        "mantel, pearson": lambda rng: mantel(rng, "pearson"),
        "mantel, spearman": lambda rng: mantel(rng, "spearman"),
        "permanova, one factor": lambda rng: cg.permanova(
            draw(rng), groups(rng), metric=metric, **options(rng, strata)
        ).pvalue[0],
        "permanova, later term": idle_term(draw, metric, "terms", strata),
        "permanova, earlier term": idle_first(draw, metric, "terms", strata),
        "permanova, margin": idle_first(draw, metric, "margin", strata),
    }


def rejection_rate(trial: Trial, seed: int) -> float:
    rng = np.random.default_rng(seed)
    return sum(trial(rng) <= 0.05 for _ in range(TRIALS)) / TRIALS


def level() -> None:
    kinds = {
        "normal": tests_of(normal, "euclidean", None),
        "skewed": tests_of(skewed, "euclidean", None),
        "counts": tests_of(counts, "braycurtis", None),
        "blocks": tests_of(blocked, "euclidean", BLOCKS),
    }
    print(f"{'':26}", *(f"{kind:>7}" for kind in kinds))
    for seed, name in enumerate(kinds["normal"]):
        print(f"{name:26}", *(f"{rejection_rate(tests[name], seed):7.1%}" for tests in kinds.values()), flush=True)


def limits() -> None:
    def dispersed(sizes: tuple[int, int]) -> Trial:
        def trial(rng: Rng) -> float:
            labels = groups(rng, sizes)
            return cg.permanova(normal(rng) * np.where(labels == "a", 3, 1)[:, None], labels, **options(rng)).pvalue[0]

        return trial

    cases = {
        "permanova, equal centres, 12 objects 3 times as spread as 12 others": dispersed((12, 12)),
        "permanova, equal centres, 6 objects 3 times as spread as 18 others": dispersed((6, 18)),
        "permanova, later term, objects permuted": idle_term(normal, "euclidean", "terms", None, "objects"),
        "permanova, one noisy column, objects permuted": one_noisy_column("objects"),
        "permanova, one noisy column, residuals permuted": one_noisy_column("residuals"),
        "mantel, blocks without strata": lambda rng: cg.mantel(blocked(rng), blocked(rng), **options(rng)).pvalue,
    }
    for name, trial in cases.items():
        print(f"{name:70}{rejection_rate(trial, 0):7.1%}", flush=True)


if __name__ == "__main__":
    for study in sys.argv[1:] or ["level", "limits"]:
        {"level": level, "limits": limits}[study]()
