"""The level and power of `concordance_test`, as tabulated in docs/concordance.md.

    python studies/concordance.py            # every cell
    python studies/concordance.py --cell 7   # one of them

A data set has 3 classes and two blocks of 2 variables. In each block the class means are the corners of an equilateral
triangle, whose side is the separation in standard deviations.
"""

import argparse
import itertools
from typing import NamedTuple

import numpy as np

import congruo as cg

ALPHA = 0.05
SHUFFLED = 0.3
REPLICATES = {400: 99, 2000: 39}
TRIANGLE = np.array([[0, 0], [1, 0], [0.5, 0.75**0.5]])
PROPORTIONS = {"equal": [1 / 3] * 3, "unequal": [0.6, 0.25, 0.15]}


class Shape(NamedTuple):
    """The distribution of a block within each class."""

    correlation: float = 0.0
    deviations: tuple[float, ...] = (1, 1, 1)
    n_noise: int = 0  # further variables, which are alike in all classes
    degrees: int | None = None  # of Student's distribution, which then replaces the normal one at equal variance
    skewed: bool = False  # exponential variables in place of normal ones


SHAPES = {
    "independent": Shape(),
    "correlated": Shape(correlation=0.6),
    "uneven": Shape(deviations=(1.3, 0.8, 0.5)),
    "noisy": Shape(n_noise=8),
    "heavy-tailed": Shape(degrees=5),
    "heavier-tailed": Shape(degrees=3),
    "lighter-tailed": Shape(degrees=10),
    "skewed": Shape(skewed=True),
}


class Cell(NamedTuple):
    shape: str
    separation: float
    n: int
    sizes: str


CELLS = [
    *map(Cell._make, itertools.product(("independent", "correlated"), (3, 4, 6), (400, 2000), PROPORTIONS)),
    *map(Cell._make, itertools.product(list(SHAPES)[2:], (3, 5), [400], ["unequal"])),
]


def draw_blocks(cell: Cell, shuffled: float, rng: np.random.Generator) -> list[np.ndarray]:
    """Drawn by NumPy alone, so that the study does not lean on the sampler that it checks."""
    shape, blocks = SHAPES[cell.shape], []
    classes = rng.choice(3, cell.n, p=PROPORTIONS[cell.sizes])
    for corners in (TRIANGLE, TRIANGLE[[1, 2, 0]]):
        scatter = rng.multivariate_normal([0, 0], [[1, shape.correlation], [shape.correlation, 1]], cell.n)
        if shape.skewed:
            scatter = rng.exponential(size=scatter.shape) - 1
        if shape.degrees:
            scatter *= np.sqrt((shape.degrees - 2) / rng.chisquare(shape.degrees, (cell.n, 1)))
        signal = cell.separation * corners[classes] + np.array(shape.deviations)[classes, None] * scatter
        blocks.append(np.hstack([signal, rng.normal(size=(cell.n, shape.n_noise))]))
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
    parser.add_argument("--data-sets", type=int, default=1000)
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
