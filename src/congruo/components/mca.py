"""Multiple correspondence analysis: the principal components of the indicators of the answers."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from congruo._answers import Column, read_columns, read_new_rows
from congruo._checks import check_choice, check_count
from congruo._display import Displayed, Summary
from congruo._frames import NO_NAMES, Names, make_frame
from congruo._linalg.centred import standardise
from congruo._threads import Team
from congruo._types import Array, Floats
from congruo.components.pca import BY_ROW, PrincipalComponents, fit_components, require_room, summarise_spectrum

BY_CATEGORY = ("categories", "correlations", "variable_cos2", "variable_contributions")


@dataclass(frozen=True, eq=False, repr=False)
class MultipleCorrespondences(Displayed):
    """The first Q axes of N rows of answers to J questions, which have K categories in all.

    Attributes:
        scores: The coordinates of the rows, N x Q.
        categories: The coordinates of the categories, K x Q: the mean score of a category's rows, over the axis's
            standard deviation.
        category_names: The question and the answer of each category. A gap is the answer None.
        eigenvalues: The variance of each axis's scores, descending, from 1 to 0.
        explained_ratio: Each eigenvalue's share of the total, which is K / J - 1.
        correlation_ratios: The share of each axis's variance that lies between the categories of each question, J x Q.
    """

    scores: Floats
    categories: Floats
    category_names: tuple[tuple[Any, Any], ...]
    eigenvalues: Floats
    explained_ratio: Floats
    correlation_ratios: Floats
    _components: PrincipalComponents  # of the indicators
    _questions: tuple[Column, ...]
    _positions: tuple[Array, ...]  # see `_number_categories`
    _names: Names

    @property
    def row_names(self) -> Any:
        """The index of the fitted dataframe, or None."""
        return self._names.rows

    @property
    def column_names(self) -> tuple[Any, ...] | None:
        """The columns of the fitted dataframe, or None."""
        return self._names.columns

    @property
    def category_labels(self) -> list[str]:
        """Each category as text, such as "smokes=yes", as frames and plots name it."""
        return [f"{question}={'(missing)' if answer is None else answer}" for question, answer in self.category_names]

    @property
    def cos2(self) -> Floats:
        """The share of each row's squared distance to the centre that each axis shows, N x Q."""
        return self._components.cos2

    @property
    def contributions(self) -> Floats:
        """The percentage of each axis's variance that each row brings, N x Q."""
        return self._components.contributions

    @property
    def correlations(self) -> Floats:
        """The correlation of each category's indicator with each axis, K x Q."""
        return self._components.correlations

    @property
    def variable_cos2(self) -> Floats:
        """The share of each category's squared distance to the centre that each axis shows, K x Q."""
        return self._components.variable_cos2

    @property
    def variable_contributions(self) -> Floats:
        """The percentage of each axis's variance that each category brings, K x Q."""
        return self._components.variable_contributions

    def transform(self, answers: Any, *, workers: int | None = None) -> Floats:
        """The scores of new rows. Columns are matched by name, and an answer that no fitted row gave is refused."""
        names, columns = read_new_rows(answers, self._questions, "answers", by_name=self.column_names is not None)
        for column, positions in zip(columns, self._positions, strict=True):
            if (unseen := positions[column.values] < 0).any():
                row = int(unseen.argmax())
                answer = "a gap" if column.gaps[row] else repr(column.levels[column.values[row]])
                raise ValueError(
                    f"column {column.name!r} of answers holds {answer} in row {names.row(row)}, which no fitted row "
                    "has, so it has no place on the axes; leave such rows out, or fit them with the others"
                )
        return self._components.transform(_indicators(columns, self._positions, len(self.categories)), workers=workers)

    def to_frame(self, what: str = "scores") -> Any:
        """One of the N x Q, K x Q or J x Q attributes as a dataframe, with the names of its rows."""
        check_choice("what", what, (*BY_ROW, *BY_CATEGORY, "correlation_ratios"))
        if what in BY_ROW:
            rows = self.row_names
        else:
            rows = self.category_labels if what in BY_CATEGORY else [question.name for question in self._questions]
        return make_frame(getattr(self, what), rows, self._titles(), self._names.library)

    def _titles(self) -> list[str]:
        return [f"MC{k + 1}" for k in range(len(self.eigenvalues))]

    def _summary(self) -> Summary:
        title = (
            f"Multiple correspondences of {len(self.scores):,} rows, {len(self._questions):,} questions and "
            f"{len(self.categories):,} categories"
        )
        return summarise_spectrum(title, self._titles(), self.eigenvalues, self.explained_ratio)


def _number_categories(columns: list[Column]) -> tuple[tuple[tuple[Any, Any], ...], tuple[Array, ...]]:
    """Name the answers that occur, and give each column's codes their positions among them, or -1.

    A column's last position is that of its gaps, whose code is -1.
    """
    category_names: list[tuple[Any, Any]] = []
    by_column = []
    for column in columns:
        answers = (*column.levels, None)
        occurs = np.zeros(len(answers), bool)
        occurs[column.values] = True
        by_column.append(np.where(occurs, len(category_names) + occurs.cumsum() - 1, -1).astype(np.int32))
        category_names += [(column.name, answers[code]) for code in np.flatnonzero(occurs)]
    return tuple(category_names), tuple(by_column)


def _indicators(columns: list[Column], positions: tuple[Array, ...], n_categories: int) -> Any:
    from scipy.sparse import csr_array

    chosen = np.array([of_codes[column.values] for column, of_codes in zip(columns, positions, strict=True)]).T
    starts = np.arange(0, chosen.size + 1, len(columns))
    return csr_array((np.ones(chosen.size), chosen.ravel(), starts), (len(chosen), n_categories))


def mca(
    answers: Any, n_components: int | None = None, *, workers: int | None = None, progress: bool = False
) -> MultipleCorrespondences:
    """Place the rows of a questionnaire, and its categories, on the axes that best separate the categories.

    The figures are those of FactoMineR's `MCA`. A gap is a category of its own, and the order of levels is not used.

    Args:
        answers: N rows of J columns of text, booleans or categoricals: a dataframe, an array or a list of rows.
        n_components: How many axes to keep; by default all, which is min(N - 1, K - J) for K categories.
        workers: The number of threads; by default the CPUs this process may use.
        progress: Whether to show a progress bar.

    >>> mca([["tea", "sugar"], ["tea", "sugar"], ["tea", "none"], ["coffee", "none"]])
    Multiple correspondences of 4 rows, 2 questions and 4 categories
           eigenvalue  explained  cumulative
      MC1    0.788675     78.87%      78.87%
      MC2    0.211325     21.13%     100.00%
    """
    names, columns = read_columns(answers, "answers")
    for column in columns:
        if column.kind == "number":
            raise TypeError(
                f"column {column.name!r} of answers holds numbers; if they are codes, make it a categorical; if they "
                "are measurements, cut it into classes, or map the table with mds and metric='gower'"
            )
    category_names, positions = _number_categories(columns)
    n, n_questions, n_categories = len(columns[0].values), len(columns), len(category_names)
    most = min(n - 1, n_categories - n_questions)
    if most == 0:
        raise ValueError("every row of answers is the same, so there is no axis to find")
    count = most if n_components is None else check_count("n_components", n_components, 1, most)
    require_room(count, n, n_categories)

    with Team(workers, progress).counting_blocks() as team:
        data = standardise(_indicators(columns, positions, n_categories), NO_NAMES, team)
        components = fit_components(data, np.sqrt(n_questions * data.mean), count, NO_NAMES)

    shares = data.mean[:, None]
    categories = components.correlations * np.sqrt(np.maximum(1 / shares - 1, 0))
    firsts = [of_codes[of_codes >= 0][0] for of_codes in positions]
    return MultipleCorrespondences(
        scores=components.scores,
        categories=categories,
        category_names=category_names,
        eigenvalues=components.eigenvalues,
        explained_ratio=components.explained_ratio,
        correlation_ratios=np.minimum(np.add.reduceat(shares * categories**2, firsts), 1),
        _components=components,
        _questions=tuple(column.without_rows() for column in columns),
        _positions=positions,
        _names=names,
    )
