"""The latent class model of answers."""

import importlib
import math
import threading
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from congruo._answers import Column, read_columns, read_new_rows
from congruo._checks import check_count
from congruo._display import MOST_COLUMNS, MOST_ROWS, Displayed, Summary
from congruo._frames import Names, make_frame
from congruo._kernels.categorical import Answers, CategoricalMixture
from congruo._kernels.sampling import seeds_from
from congruo._memory import require_memory
from congruo._threads import NEVER, Team
from congruo._types import Array, Floats, Seed
from congruo.concordance.answers import codes_of, level_points, refuse_numbers
from congruo.concordance.em import MOST_CLASSES, MOST_STARTS, improve_with_momentum
from congruo.concordance.sampling import Pool, Sampler, root_seed

# The least gain per individual, and the most steps: of each start, and then of the best.
SHORT_EM, LONG_EM = (1e-6, 300), (1e-12, 5000)
SMOOTHING = 1e-8  # answers that each class is credited with, so that no new row is impossible


def _set_parameters(mixture: CategoricalMixture, proportions: Floats, probabilities: list[Floats]) -> None:
    slots = [np.vstack([np.zeros(mixture.k), table.T]) for table in probabilities]  # each item's gap comes first
    mixture.adopt(np.concatenate([proportions, np.sqrt(np.vstack(slots)).ravel()]))


@dataclass(frozen=True, eq=False, repr=False)
class CategoricalModel(Displayed):
    """A population of k classes, within each of which the answers to the items are independent. `fit` makes one.

    Attributes:
        proportions: The share of each class, from the largest down.
        probabilities: For each item by name, the k x levels chances of its answers.
        converged: Whether EM ended because it gained no more.
    """

    proportions: Floats
    probabilities: dict[Any, Floats]
    converged: bool
    _items: tuple[Column, ...]
    _names: Names

    @property
    def levels(self) -> dict[Any, tuple[Any, ...]]:
        """For each item by name, its answers in the order of the columns of `probabilities`."""
        return {item.name: item.levels for item in self._items}

    @property
    def n_parameters(self) -> int:
        """How many are free. A level that nobody chose has none."""
        k = len(self.proportions)
        return k - 1 + k * sum(count - 1 for count in self._n_chosen())

    def _n_chosen(self) -> list[int]:
        return [int(table.any(axis=0).sum()) for table in self.probabilities.values()]

    @classmethod
    def fit(
        cls,
        answers: Any,
        n_classes: int,
        *,
        n_init: int = 10,
        rng: Seed = None,
        workers: int | None = None,
        progress: bool = False,
    ) -> CategoricalModel:
        """Fit by maximum likelihood, with EM from random starts.

        Args:
            answers: A dataframe, array or list of rows whose columns are text, booleans or categoricals. Gaps are
                taken to be missing at random.
            n_classes: The number of classes.
            n_init: The number of starts, of which the likeliest wins.
            rng: The seed or generator of the starts.
            workers: The number of threads; by default, the CPUs this process may use.
            progress: Whether to show a bar.

        >>> answers = [["yes", "tea", "hot"]] * 30 + [["no", "milk", "cold"]] * 10
        >>> model = CategoricalModel.fit(answers, 2, rng=0)
        >>> model.proportions.round(2).tolist(), model.levels[1], model.probabilities[1].round(2).tolist()
        ([0.75, 0.25], ('milk', 'tea'), [[0.0, 1.0], [1.0, 0.0]])
        """
        k = check_count("n_classes", n_classes, maximum=MOST_CLASSES)
        seeds = seeds_from(root_seed(rng), 0, check_count("n_init", n_init, maximum=MOST_STARTS))
        names, columns = read_columns(answers, "answers")
        refuse_numbers(columns, "answers", "; for numbers there is LatentClassModel")
        repeated, times = Counter(column.name for column in columns).most_common(1)[0]
        if times > 1:
            raise ValueError(f"answers has {times} columns named {repeated!r}; rename them")
        codes, n_levels = codes_of(columns)
        if k > codes.shape[1]:
            raise ValueError(f"n_classes is {k}, but answers has only {codes.shape[1]} rows; ask for fewer classes")

        with Team(workers, progress) as team:
            each = 8 * (k + 8) * int(10 * n_levels.sum() + 512 * len(n_levels))  # a start's tables
            require_memory(codes.nbytes + min(team.size, n_init) * each, "the fit", "use fewer levels or classes")
            mixture = _best_start(codes, n_levels, k, seeds, team)
            converged = improve_with_momentum(mixture, *LONG_EM)

        order = np.argsort(-mixture.sizes, kind="stable")
        tables = np.split(mixture.roots[:, order] ** 2, np.cumsum(n_levels + 1)[:-1])
        probabilities = {}
        for column, table in zip(columns, tables, strict=True):
            chosen = table[1:].T * (np.bincount(column.values + 1, minlength=len(table))[1:] > 0)
            probabilities[column.name] = chosen / chosen.sum(axis=1, keepdims=True)
        items = tuple(column.without_rows() for column in columns)
        proportions = mixture.sizes[order] / mixture.sizes.sum()
        return cls(proportions, probabilities, converged, items, replace(names, rows=None))

    def _evaluate(self, answers: Any) -> tuple[float, Floats]:
        columns = read_new_rows(answers, self._items, "answers", by_name=self._names.columns is not None)[1]
        mixture = CategoricalMixture(Answers(*codes_of(columns)), len(self.proportions), 0, NEVER)
        _set_parameters(mixture, self.proportions, list(self.probabilities.values()))
        return mixture.evaluate()

    def posteriors(self, answers: Any) -> Floats:
        """The n x k chances that each row belongs to each class. `.argmax(axis=1)` makes labels of them."""
        return self._evaluate(answers)[1].T

    def log_likelihood(self, answers: Any) -> float:
        """The mean over the rows."""
        return self._evaluate(answers)[0]

    def bic(self, answers: Any) -> float:
        """Schwarz's criterion, on the rows that the model was fitted to. The number of classes with the lowest wins."""
        likelihood, posteriors = self._evaluate(answers)
        n = posteriors.shape[1]
        return self.n_parameters * math.log(n) - 2 * n * likelihood

    def sample(self, n: int, *, rng: Seed = None) -> tuple[Any, Array]:
        """Draw `n` individuals: a dataframe of their answers, without gaps, and their classes from 0 to k - 1.

        The frame is polars' if the model was fitted to one, and otherwise pandas'.
        """
        n, generator = check_count("n", n, minimum=0, maximum=2**48), np.random.default_rng(rng)
        require_memory(8 * n * (len(self._items) + 3), f"a sample of {n:,}", "draw it in parts")
        classes = generator.choice(len(self.proportions), n, p=self.proportions)
        members = [np.flatnonzero(classes == c) for c in range(len(self.proportions))]
        columns = []
        for item in self._items:
            codes = np.empty(n, np.int32)
            for rows, chances in zip(members, self.probabilities[item.name], strict=True):
                codes[rows] = generator.choice(len(chances), len(rows), p=chances)
            columns.append(replace(item, values=codes))
        return _frame_of(columns, self._names.library), classes

    def to_frame(self) -> Any:
        """The probabilities, with a row for each "item=answer" and a column for each class."""
        values = np.hstack(list(self.probabilities.values())).T
        return make_frame(values, self._answer_names(), range(len(self.proportions)), self._names.library)

    def _answer_names(self) -> list[str]:
        return [f"{item.name}={level}" for item in self._items for level in item.levels]

    def _sampler(self, positions: list[int]) -> Sampler:
        """The points of these items, as they are clustered."""
        pools, width = [], 0
        for item in (self._items[position] for position in positions):
            points = level_points(item)
            pools.append(Pool.weighted(points, range(width, width + points.shape[1]), self.probabilities[item.name]))
            width += points.shape[1]
        return Sampler(self.proportions, width, pools)

    def _summary(self) -> Summary:
        k, n_items, names = len(self.proportions), len(self._items), ["proportion", *self._answer_names()]
        table = np.column_stack([self.proportions, *self.probabilities.values()]).T
        shown = table[:MOST_ROWS, :MOST_COLUMNS]
        notes = [] if self.converged else ["EM had not converged."]
        if self.n_parameters >= math.prod(self._n_chosen()):
            notes.append("The classes are not identified: there are too few patterns of answers for so many.")
        if shown.shape != table.shape:
            notes.append("to_frame() has all the probabilities.")
        return Summary(
            f"Latent class model of {k:,} class{'es' * (k > 1)} and {n_items:,} item{'s' * (n_items > 1)}",
            [(name, *(f"{value:.3f}" for value in row)) for name, row in zip(names, shown, strict=False)],
            ["class", *range(shown.shape[1])],
            " ".join(notes),
        )


def _best_start(codes: Array, n_levels: Array, k: int, seeds: Array, team: Team) -> CategoricalMixture:
    answers = Answers(codes, n_levels)
    with team.bar("starts", len(seeds)) as advance:
        lock = threading.Lock()

        def run(seed: int) -> tuple[float, Floats]:
            generator = np.random.default_rng(seed)
            mixture = CategoricalMixture(answers, k, SMOOTHING, team.stop)
            _set_parameters(mixture, np.ones(k), [generator.uniform(0.1, 1, (k, count)) for count in n_levels])
            improve_with_momentum(mixture, *SHORT_EM)
            with lock:
                advance(1)
            return mixture.likelihood, mixture.parameters

        _, parameters = max(team.stream(run, seeds.tolist()), key=lambda start: start[0])
    best = CategoricalMixture(answers, k, SMOOTHING, team.stop)
    best.adopt(parameters)
    return best


def _frame_of(columns: list[Column], library: str) -> Any:
    if library != "polars":
        pandas = importlib.import_module("pandas")
        return pandas.DataFrame(
            {
                column.name: pandas.Categorical.from_codes(column.values, list(column.levels), column.kind == "ordered")
                for column in columns
            }
        )
    polars, series = importlib.import_module("polars"), []
    for column in columns:
        dtype = polars.Enum(column.levels) if column.kind == "ordered" else polars.Categorical
        if column.levels == (False, True):
            dtype = polars.Boolean
        series.append(polars.Series(column.name, column.levels, dtype).gather(column.values))
    return polars.DataFrame(series)
