"""Pairs of blocks that are concordant by construction: each is drawn on its own, given the individuals' classes.

They are drawn by NumPy alone, so that the study does not lean on the sampler that it checks. Unless a scenario says
otherwise it has 3 classes, whose means in a block of 2 variables are the corners of an equilateral triangle. Its side
is the separation, in standard deviations.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special, stats

TRIANGLE = np.array([[0, 0], [1, 0], [0.5, 0.75**0.5]])
LINE = np.array([[0, 0], [1, 0], [2, 0]])
PROPORTIONS = {
    "equal": [1 / 3] * 3,
    "unequal": [0.6, 0.25, 0.15],
    "two": [0.65, 0.35],
    "six": [0.25, 0.2, 0.2, 0.15, 0.1, 0.1],
    "rare": [0.49, 0.49, 0.02],
}

Generator = np.random.Generator
Scatter = Callable[[Generator, int], np.ndarray]


def normal(rng: Generator, n: int, correlation: float = 0.0) -> np.ndarray:
    return rng.multivariate_normal([0, 0], [[1, correlation], [correlation, 1]], n)


def student(degrees: int) -> Scatter:
    return lambda rng, n: normal(rng, n) * np.sqrt((degrees - 2) / rng.chisquare(degrees, (n, 1)))


def independent(law: Any) -> Scatter:
    mean, deviation = law.mean(), law.std()
    return lambda rng, n: (law.rvs((n, 2), rng) - mean) / deviation


def banana(rng: Generator, n: int) -> np.ndarray:
    along, across = rng.normal(size=(2, n))
    return np.c_[along, 0.6 * (along**2 - 1) + 0.53 * across]


def ring(rng: Generator, n: int) -> np.ndarray:
    points = rng.normal(size=(n, 2))
    return 1.35 * points / np.linalg.norm(points, axis=1, keepdims=True) + 0.3 * rng.normal(size=(n, 2))


class Planar(NamedTuple):
    """Classes that differ in two variables."""

    scatters: Sequence[Scatter] = (normal,)  # of mean 0 and variance 1: one for all the classes, or one for each
    deviations: tuple[float, ...] = (1, 1, 1)
    n_noise: int = 0  # further variables, which are alike in all classes
    measure: Callable[[np.ndarray], np.ndarray] = np.asarray
    corners: Sequence[np.ndarray] = (TRIANGLE, TRIANGLE[[1, 2, 0]])  # the class means in each block

    def __call__(self, classes: np.ndarray, separation: float, side: int, rng: Generator) -> np.ndarray:
        n = len(classes)
        scatter = np.choose(classes[:, None], [draw(rng, n) for draw in self.scatters], mode="wrap")
        signal = separation * self.corners[side][classes] + np.array(self.deviations)[classes, None] * scatter
        return np.hstack([self.measure(signal), rng.normal(size=(n, self.n_noise))])


class Wide(NamedTuple):
    """Normal classes at equal distances, in a random position among many variables."""

    width: int
    measure: Callable[[np.ndarray, Generator], np.ndarray] = lambda values, rng: values

    def __call__(self, classes: np.ndarray, separation: float, side: int, rng: Generator) -> np.ndarray:
        means = np.linalg.qr(rng.normal(size=(self.width, classes.max() + 1))).Q.T * separation / 2**0.5
        return self.measure(means[classes] + rng.normal(size=(len(classes), self.width)), rng)


class Spoiled(NamedTuple):
    """Some rows of the first block are multiplied, whole or in one column."""

    factor: float
    n_rows: int = 1
    columns: Any = slice(None)

    def __call__(self, classes: np.ndarray, separation: float, side: int, rng: Generator) -> np.ndarray:
        values = Wide(3)(classes, separation, side, rng)
        if side == 0:
            values[: self.n_rows, self.columns] *= self.factor
        return values


class Nominal(NamedTuple):
    """Each class has a favourite answer to each item. It gives it as often as the separation asks, or else any."""

    n_items: int = 10
    n_levels: int = 4
    gaps: float = 0.0
    repeats: int = 1  # of each item, which makes items depend on each other within a class
    as_numbers: bool = False

    def __call__(self, classes: np.ndarray, separation: float, side: int, rng: Generator) -> Any:
        shape, k = (len(classes), self.n_items), classes.max() + 1
        favourites = (np.arange(k)[:, None] + rng.integers(self.n_levels, size=self.n_items)) % self.n_levels
        # Two classes' mean indicators are then `separation` deviations apart, along the line between them.
        loyalties = np.linspace(0, 0.999, 1000)
        variances = loyalties * (1 - loyalties) + 2 * (1 - loyalties) / self.n_levels
        distances = 2 * loyalties * np.sqrt(self.n_items * (1 - self.gaps) / (variances + self.gaps * loyalties**2))
        loyal = rng.random(shape) < np.interp(separation, distances, loyalties)
        codes = np.where(loyal, favourites[classes], rng.integers(self.n_levels, size=shape)).repeat(self.repeats, 1)
        if self.as_numbers:
            return np.eye(self.n_levels)[codes].reshape(len(classes), -1)
        return as_answers(np.where(rng.random(codes.shape) < self.gaps, -1, codes), self.n_levels, ordered=False)


def as_answers(codes: np.ndarray, n_levels: int, ordered: bool) -> pd.DataFrame:
    kind = pd.CategoricalDtype(range(n_levels), ordered)
    return pd.DataFrame({item: pd.Categorical.from_codes(column, dtype=kind) for item, column in enumerate(codes.T)})


def on_a_scale(values: np.ndarray, rng: Generator, gaps: float = 0.0) -> pd.DataFrame:
    codes = np.clip(np.rint(2 + values), 0, 4).astype(int)
    return as_answers(np.where(rng.random(codes.shape) < gaps, -1, codes), 5, ordered=True)


def with_a_style(values: np.ndarray, rng: Generator) -> np.ndarray:
    """Some individuals answer every item of the block high, and some low: a correlation of 0.26 within a class."""
    return values + 0.6 * rng.normal(size=(len(values), 1))


def with_zeros(values: np.ndarray, rng: Generator) -> np.ndarray:
    return values * (rng.random(values.shape) >= 0.2)


def numbers_and_answers(classes: np.ndarray, separation: float, side: int, rng: Generator) -> Any:
    return (Wide(4), Nominal())[side](classes, separation, side, rng)


exponential, uniform = independent(stats.expon()), independent(stats.uniform())
ON_A_LINE = {
    f"one {name} variable": Planar([scatter], measure=lambda values: values[:, :1], corners=(LINE, LINE))
    for name, scatter in {"normal": normal, "exponential": exponential, "uniform": uniform}.items()
}
# The test's constants were chosen on these.
TUNED = {
    "independent": Planar(),
    "correlated": Planar([lambda rng, n: normal(rng, n, 0.6)]),
    "uneven": Planar(deviations=(1.3, 0.8, 0.5)),
    "very uneven": Planar(deviations=(0.25, 1, 1)),
    "crossed": Planar([lambda rng, n, r=r: normal(rng, n, r) for r in (0.9, -0.9, 0)]),
    "8 noise variables": Planar(n_noise=8),
    "Student 5": Planar([student(5)]),
    "Student 3": Planar([student(3)]),
    "gamma": Planar([independent(stats.gamma(10))]),
    "exponential": Planar([exponential]),
    "lognormal": Planar([independent(stats.lognorm(1))]),
    "uniform": Planar([uniform]),
    "counts": Planar(measure=lambda values: np.floor(np.maximum(1 + values / 2, 0) ** 2)),
    "five points": Planar(measure=lambda values: np.clip(np.rint(1.5 + 0.7 * values), 1, 5)),
    **ON_A_LINE,
    "16 variables": Wide(16),
    "400 variables": Wide(400),
    "sparse bits": Wide(60, lambda values, rng: (values > 1.3).astype(float)),
    "3 bits": Wide(3, lambda values, rng: (values > 0).astype(float)),
    "one row times 30": Spoiled(30),
    "nominal answers": Nominal(),
    "3 nominal answers": Nominal(3),
    "60 nominal answers": Nominal(60),
    "repeated answers": Nominal(5, repeats=2),
    "ordered answers": Wide(8, on_a_scale),
    "ordered answers with a style": Wide(8, lambda values, rng: on_a_scale(with_a_style(values, rng), rng)),
    "one-hot numbers": Nominal(as_numbers=True),
    "Student 10": Planar([student(10)]),
    "independent Student 5": Planar([independent(stats.t(5))]),
    "turned exponential": Planar([lambda rng, n: exponential(rng, n) @ [[0.8, 0.6], [-0.6, 0.8]]]),
    "mixed": Planar([exponential, uniform, independent(stats.gumbel_l())]),
    "banana": Planar([banana]),
    "ring": Planar([ring]),
    "50 variables": Wide(50),
    "unit-length embeddings": Wide(128, lambda values, rng: values / np.linalg.norm(values, axis=1, keepdims=True)),
    "mostly zero": Wide(20, lambda values, rng: np.maximum(values - 0.5, 0)),
    "Poisson counts": Wide(12, lambda values, rng: rng.poisson(np.exp(1 + values / 2))),
    "one value times 100": Spoiled(100, columns=0),
    "one value times 10,000": Spoiled(10_000, columns=0),
    "one value times 10⁷": Spoiled(1e7, columns=0),
    "eight rows times 5": Spoiled(5, n_rows=8),
    "answers with 20% gaps": Nominal(12, 3, gaps=0.2),
    "ordered answers with 10% gaps": Wide(12, lambda values, rng: on_a_scale(values, rng, 0.1)),
    "numbers against answers": numbers_and_answers,
    "Laplace": Planar([independent(stats.laplace())]),
    "half zero": Wide(6, lambda values, rng: np.maximum(values, 0)),
    "answers given three times": Nominal(4, 5, gaps=0.1, repeats=3),
    "soft floor": Wide(6, lambda values, rng: np.logaddexp(4 * values, 0)),
    "floor and ceiling": Wide(5, lambda values, rng: np.clip(values, -1, 1)),
    "shares of a whole": Wide(8, lambda values, rng: special.softmax(values / 2, axis=1)),
}
# These were not run until the constants were fixed.
HELD_OUT = {
    "top-coded": Wide(4, lambda values, rng: np.minimum(np.exp(values / 2), 1.5)),
    "percentages": Wide(6, lambda values, rng: 100 * special.expit(1.5 * values)),
    "counts with extra zeros": Wide(10, lambda values, rng: with_zeros(rng.poisson(np.exp(3 + values / 4)), rng)),
    "answers of seven levels": Nominal(6, 7),
}
SCENARIOS = TUNED | HELD_OUT


class Cell(NamedTuple):
    scenario: str
    separation: float
    n: int = 400
    sizes: str = "unequal"

    @property
    def n_classes(self) -> int:
        return len(PROPORTIONS[self.sizes])

    def draw(self, rng: Generator) -> list[Any]:
        return self.blocks(self.classes(rng), rng)

    def classes(self, rng: Generator) -> np.ndarray:
        return rng.choice(self.n_classes, self.n, p=PROPORTIONS[self.sizes])

    def blocks(self, classes: np.ndarray, rng: Generator) -> list[Any]:
        return [SCENARIOS[self.scenario](classes, self.separation, side, rng) for side in (0, 1)]


def shuffled(block: Any, share: float, rng: Generator) -> Any:
    """The block, with that share of its rows shuffled among themselves."""
    order = np.arange(len(block))
    rows = rng.choice(len(block), round(share * len(block)), replace=False)
    order[rows] = rng.permutation(rows)
    return block.iloc[order].set_axis(block.index) if isinstance(block, pd.DataFrame) else block[order]
