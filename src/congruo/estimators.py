"""The placement methods as scikit-learn transformers."""

import inspect
import numbers
from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np

import congruo
from congruo._checks import check_probability, import_extra, library_of
from congruo._frames import Names, align_columns, in_memory, is_frame, is_sparse, read_features, read_numbers
from congruo._linalg.centred import reciprocal
from congruo._types import Floats

import_extra("sklearn", "sklearn")

from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin  # noqa: E402
from sklearn.utils.validation import check_is_fitted, check_random_state, validate_data  # noqa: E402

__all__ = ["MDS", "PCA", "ClassicalMDS", "Curvilinear", "NonMetricMDS", "Sammon"]


class _Transformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    def _read(self, X: Any, *, reset: bool, **checks: Any) -> Any:
        """Record or check the features. congruo reads frames, sparse rows and masks itself, and finds NaN."""
        if not reset:
            check_is_fitted(self)
        X = in_memory(X)
        if library_of(X) in ("skbio", "anndata", "networkx"):
            X = read_numbers(X, "X")[0]
        plain = (
            type(X) is np.ndarray and X.dtype.kind == "f" and X.ndim == 2 and X.size > 0 and (len(X) > 1 or not reset)
        )
        rows = X if isinstance(X, (list, tuple)) else [X]
        answers = getattr(self, "metric", None) in ("gower", "hamming")
        as_it_is = plain or answers or is_frame(X) or is_sparse(X) or any(map(np.ma.isMaskedArray, rows))
        return validate_data(self, X, reset=reset, skip_check_array=as_it_is, ensure_all_finite=False, **checks)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit to the rows of `X`; `y` is ignored."""
        self._fit(X)
        return self


class PCA(_Transformer):
    """`congruo.pca`, with variances over n - 1. The fitted estimator keeps nothing of single rows.

    Args:
        n_components: A number of axes; a share of the variance to exceed, between 0 and 1; or None for all.
        scale: Whether to divide each column by its standard deviation first.
        whiten: Whether to give each score the variance 1.
        workers: The number of threads; by default the CPUs this process may use.

    Attributes:
        components_: The axes, one a row.
        explained_variance_: The variance along each axis.
        explained_variance_ratio_: Its share of the total.
        singular_values_: Those of the centred table.
        noise_variance_: The mean of the eigenvalues left out.
        mean_: What is subtracted from each column.
        scale_: What each column is then divided by.
        n_components_: The number of axes kept.
        n_samples_: The number of fitted rows.

    >>> PCA(1).fit([[0, 0], [4, 0], [0, 2], [4, 2]]).explained_variance_ratio_.round(6)
    array([0.8])
    """

    def __init__(
        self,
        n_components: float | None = None,
        *,
        scale: bool = False,
        whiten: bool = False,
        workers: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.scale = scale
        self.whiten = whiten
        self.workers = workers

    def _fit(self, X: Any) -> Floats:
        X, wanted = self._read(X, reset=True, ensure_min_samples=2), self.n_components
        by_share = isinstance(wanted, numbers.Real) and not isinstance(wanted, numbers.Integral)
        share = check_probability("n_components, as a share of the variance,", wanted) if by_share else None
        options: dict[str, Any] = {"n_components": None if by_share else wanted, "workers": self.workers}
        result = congruo.pca(X, scale=self.scale, ddof=1, **options)
        count = len(result.eigenvalues)
        if share is not None:
            count = min(count, 1 + int(np.searchsorted(result.explained_ratio.cumsum(), share, side="right")))
        self.n_components_ = self._n_features_out = count
        self.n_samples_, self.mean_, self.scale_ = len(result.scores), result.mean, result.scale
        self.components_ = result.axes[:, :count].T
        self.explained_variance_ = result.eigenvalues[:count]
        self.explained_variance_ratio_ = result.explained_ratio[:count]
        self.singular_values_ = np.sqrt(self.explained_variance_) * np.sqrt(self.n_samples_ - 1)
        left_out = result.reconstruction_error + result.eigenvalues[count:].sum()
        self.noise_variance_ = left_out / max(min(self.n_samples_, self.n_features_in_) - count, 1)
        nothing = np.empty(0)
        self._projection = replace(
            result,
            axes=self.components_.T,
            eigenvalues=self.explained_variance_,
            scores=nothing,
            _squares=nothing,
            _names=Names(),
        )
        return np.ascontiguousarray(result.scores[:, :count])

    def _whitened(self, scores: Floats) -> Floats:
        return scores * reciprocal(np.sqrt(self.explained_variance_)) if self.whiten else scores

    def fit_transform(self, X: Any, y: Any = None) -> Floats:
        """Fit to the rows of `X` and return their scores."""
        return self._whitened(self._fit(X))

    def transform(self, X: Any) -> Floats:
        """The scores of the rows of `X`."""
        X = self._read(X, reset=False)
        return self._whitened(self._projection.transform(X, workers=self.workers))

    def inverse_transform(self, X: Any) -> Floats:
        """The points, in the units of the data, whose scores are the rows of `X`."""
        check_is_fitted(self)
        scores = align_columns(*read_features(X, "X"), None, self.n_components_, "X")
        return self._projection.inverse_transform(scores * np.sqrt(self.explained_variance_) if self.whiten else scores)


def _constructor(method: Callable[..., Any]) -> Callable[..., None]:
    """An `__init__` that stores the method's options, with the signature that scikit-learn reads them from."""
    options = [
        option.replace(name="random_state") if name == "rng" else option
        for name, option in inspect.signature(method).parameters.items()
        if name not in ("data", "pair_weights", "progress")
    ]
    signature = inspect.Signature([inspect.Parameter("self", inspect.Parameter.POSITIONAL_OR_KEYWORD), *options])

    def __init__(self: Any, *args: Any, **kwargs: Any) -> None:
        given = signature.bind(self, *args, **kwargs)
        given.apply_defaults()
        for option in options:
            setattr(self, option.name, given.arguments[option.name])

    __init__.__signature__ = signature  # type: ignore[attr-defined]
    return __init__


class _Scaling(_Transformer):
    _method: ClassVar[Callable[..., Any]]

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "_method" in vars(cls):
            cls.__init__ = _constructor(cls._method)  # type: ignore[method-assign]

    def _options(self) -> dict[str, Any]:
        return self.get_params(deep=False)

    def _fit(self, X: Any, **given: Any) -> None:
        self.result_ = type(self)._method(self._read(X, reset=True), **self._options(), **given)
        self.embedding_ = self.result_.embedding
        self._n_features_out = self.embedding_.shape[1]

    def fit_transform(self, X: Any, y: Any = None) -> Floats:
        """Fit to `X` and return its map."""
        return self.fit(X).embedding_.copy()

    def transform(self, X: Any) -> Floats:
        """Place new rows on the fitted map. If precomputed, they are dissimilarities to the fitted objects."""
        X = self._read(X, reset=False)
        return self.result_.transform(X, workers=self.workers)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        return tags


class ClassicalMDS(_Scaling):
    """`congruo.classical_mds`, whose options it takes.

    Attributes:
        embedding_: The map of the fitted objects.
        eigenvalues_: One for each axis.
        result_: What `classical_mds` returned.
    """

    _method = congruo.classical_mds

    def _fit(self, X: Any, **given: Any) -> None:
        super()._fit(X, **given)
        self.eigenvalues_ = self.result_.eigenvalues


class _Iterative(_Scaling):
    _reported_stress: ClassVar[str]

    def _options(self) -> dict[str, Any]:
        options = super()._options()
        seed = options.pop("random_state")
        drawn = seed is None or isinstance(seed, np.random.RandomState)
        return {**options, "rng": check_random_state(seed).randint(2**31) if drawn else seed}

    def fit(self, X: Any, y: Any = None, pair_weights: Any = None) -> Self:
        """Fit to `X`, with a weight for each pair if `pair_weights` is given; `y` is ignored."""
        self._fit(X, pair_weights=pair_weights)
        self.stress_ = getattr(self.result_.stress, self._reported_stress)
        self.n_iter_ = max(self.result_.n_iter, 1)  # scikit-learn counts the pass that finds the start converged
        return self

    def fit_transform(self, X: Any, y: Any = None, pair_weights: Any = None) -> Floats:
        """Fit to `X` and return its map."""
        return self.fit(X, pair_weights=pair_weights).embedding_.copy()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.pairwise
        return tags


class MDS(_Iterative):
    """`congruo.mds`, whose options it takes, with `random_state` for `rng`.

    Attributes:
        embedding_: The map of the fitted objects.
        stress_: Its raw stress, as in scikit-learn's metric `MDS`.
        n_iter_: The number of iterations of the final descent.
        result_: What `mds` returned.
    """

    _method, _reported_stress = congruo.mds, "raw"


class Sammon(_Iterative):
    """`congruo.sammon`, whose options it takes, with `random_state` for `rng`.

    Attributes:
        embedding_: The map of the fitted objects.
        stress_: Sammon's error, the normalized stress.
        n_iter_: The number of iterations of the final descent.
        result_: What `sammon` returned.
    """

    _method, _reported_stress = congruo.sammon, "normalized"


class NonMetricMDS(_Iterative):
    """`congruo.nonmetric_mds`, whose options it takes, with `random_state` for `rng`.

    Attributes:
        embedding_: The map of the fitted objects.
        stress_: Kruskal's stress-1, as in scikit-learn's non-metric `MDS`.
        n_iter_: The number of iterations of the final descent.
        result_: What `nonmetric_mds` returned.
    """

    _method, _reported_stress = congruo.nonmetric_mds, "stress1"


class Curvilinear(_Iterative):
    """`congruo.curvilinear`, whose options it takes, with `random_state` for `rng`.

    Attributes:
        embedding_: The map of the fitted objects.
        stress_: The normalized stress of the pairs within the final radius.
        n_iter_: The number of epochs.
        result_: What `curvilinear` returned.
    """

    _method, _reported_stress = congruo.curvilinear, "normalized"
