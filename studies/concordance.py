"""The level and power of `concordance_test`, as tabulated in docs/concordance.md.

    python studies/concordance.py            # every cell
    python studies/concordance.py --cell 7   # one of them

A data set has 3 classes and two blocks of 2 variables. In each block the class means are the corners of an equilateral
triangle, whose side is the separation in standard deviations.
"""

import argparse
import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

import congruo as cg

ALPHA = 0.05
SHUFFLED = 0.3
REPLICATES = {400: 99, 2000: 39}
TRIANGLE = np.array([[0, 0], [1, 0], [0.5, 0.75**0.5]])
LINE = np.array([[0, 0], [1, 0], [2, 0]])
PROPORTIONS = {"equal": [1 / 3] * 3, "unequal": [0.6, 0.25, 0.15]}

Scatter = Callable[[np.random.Generator, int], np.ndarray]


def normal(rng: np.random.Generator, n: int, correlation: float = 0.0) -> np.ndarray:
    return rng.multivariate_normal([0, 0], [[1, correlation], [correlation, 1]], n)


def student(degrees: int) -> Scatter:
    return lambda rng, n: normal(rng, n) * np.sqrt((degrees - 2) / rng.chisquare(degrees, (n, 1)))


def independent(law: Any) -> Scatter:
    return lambda rng, n: (law.rvs((n, 2), rng) - law.mean()) / law.std()


class Shape(NamedTuple):
    """The distribution of a block within each class."""

    scatters: Sequence[Scatter] = (normal,)  # of mean 0 and variance 1: one for all the classes, or one for each
    deviations: tuple[float, ...] = (1, 1, 1)
    n_noise: int = 0  # further variables, which are alike in all classes
    measure: Callable[[np.ndarray], np.ndarray] = np.asarray
    corners: Sequence[np.ndarray] = (TRIANGLE, TRIANGLE[[1, 2, 0]])  # the class means in each block


exponential, uniform = independent(stats.expon()), independent(stats.uniform())
SHAPES = {
    "independent": Shape(),
    "correlated": Shape([lambda rng, n: normal(rng, n, 0.6)]),
    "uneven": Shape(deviations=(1.3, 0.8, 0.5)),
    "noisy": Shape(n_noise=8),
    "Student 10": Shape([student(10)]),
    "Student 5": Shape([student(5)]),
    "Student 3": Shape([student(3)]),
    "independent Student 5": Shape([independent(stats.t(5))]),
    "gamma": Shape([independent(stats.gamma(10))]),
    "exponential": Shape([exponential]),
    "turned exponential": Shape([lambda rng, n: exponential(rng, n) @ [[0.8, 0.6], [-0.6, 0.8]]]),
    "lognormal": Shape([independent(stats.lognorm(1))]),
    "uniform": Shape([uniform]),
    "mixed": Shape([exponential, uniform, independent(stats.gumbel_l())]),
    "counts": Shape(measure=lambda values: np.floor(np.maximum(1 + values / 2, 0) ** 2)),
    "five points": Shape(measure=lambda values: np.clip(np.rint(1.5 + 0.7 * values), 1, 5)),
}
ON_A_LINE = {
    f"one {name} variable": Shape([scatter], measure=lambda values: values[:, :1], corners=(LINE, LINE))
    for name, scatter in {"normal": normal, "exponential": exponential, "uniform": uniform}.items()
}


class Cell(NamedTuple):
    shape: str
    separation: float
    n: int
    sizes: str


CELLS = [
    *map(Cell._make, itertools.product(("independent", "correlated"), (3, 4, 6), (400, 2000), PROPORTIONS)),
    *map(Cell._make, itertools.product(list(SHAPES)[2:], (3, 5), [400], ["unequal"])),
    *map(Cell._make, itertools.product(["independent"], (2, 1.5, 1), (400, 2000), ["unequal"])),
    *map(Cell._make, itertools.product(ON_A_LINE, (1.5, 2, 3), [400], ["unequal"])),
]


def draw_blocks(cell: Cell, shuffled: float, rng: np.random.Generator) -> list[np.ndarray]:
    """Drawn by NumPy alone, so that the study does not lean on the sampler that it checks."""
    shape, blocks = (SHAPES | ON_A_LINE)[cell.shape], []
    classes = rng.choice(3, cell.n, p=PROPORTIONS[cell.sizes])
    for corners in shape.corners:
        scatter = np.choose(classes[:, None], [draw(rng, cell.n) for draw in shape.scatters], mode="wrap")
        signal = cell.separation * corners[classes] + np.array(shape.deviations)[classes, None] * scatter
        blocks.append(np.hstack([shape.measure(signal), rng.normal(size=(cell.n, shape.n_noise))]))
    rows = rng.choice(cell.n, round(shuffled * cell.n), replace=False)
    blocks[1][rows] = blocks[1][rng.permutation(rows)]
    return blocks


def trials(cell: Cell) -> list[tuple[float, str]]:
    """The shuffled share and the covariance of each figure in the cell's row."""
    return [(0, "full"), (SHUFFLED, "full")] + [(0, "diagonal")] * (cell.shape == "correlated" and cell.n == 400)


def rejections(cell: Cell, shuffled: float, covariance: str, seeds: range, n_replicates: int) -> int:
    """How many of the data sets with these seeds the 5% test rejects."""
    count = 0
    for seed in seeds:
        rng = np.random.default_rng([CELLS.index(cell), seed])
        blocks = draw_blocks(cell, shuffled, rng)
        test = cg.concordance_test(*blocks, 3, covariance=covariance, n_replicates=n_replicates, rng=rng, workers=1)
        count += test.pvalue <= ALPHA
    return count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cell", type=int, choices=range(len(CELLS)))
    parser.add_argument("--data-sets", type=int, default=500)
    parser.add_argument("--replicates", type=int, help=f"in each test; by default, for each n: {REPLICATES}")
    options = parser.parse_args()
    seeds = range(options.data_sets)
    print(*Cell._fields, "level (full)", "power (full)", "level (diagonal)", sep=" | ")
    for cell in CELLS if options.cell is None else [CELLS[options.cell]]:
        n_replicates = options.replicates or REPLICATES[cell.n]
        rates = (f"{rejections(cell, *trial, seeds, n_replicates) / len(seeds):.1%}" for trial in trials(cell))
        print(*cell, *rates, sep=" | ", flush=True)


if __name__ == "__main__":
    main()
