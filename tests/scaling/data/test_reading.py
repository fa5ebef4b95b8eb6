import contextlib

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy.spatial.distance import pdist, squareform

import congruo as cg
from tests.optional import pl
from tests.scaling.support import METHODS, cloud

WHOLE = (cloud(24) * 9).round() + 40
SQUARE = squareform(pdist(WHOLE, "cityblock"))


def read_only(values):
    values = values.copy()
    values.flags.writeable = False
    return values


FORMS = {
    "list": np.ndarray.tolist,
    "read-only": read_only,
    "by column": np.asfortranarray,
    "strided": lambda values: np.repeat(values, 2, axis=-1)[..., ::2],
    "backwards": lambda values: np.flip(np.flip(values).copy()),
    "unaligned": lambda values: np.frombuffer(b"x" + values.tobytes(), offset=1).reshape(values.shape),
    **{
        code: lambda values, code=code: values.astype(code) for code in ["u1", "i2", ">i8", "f2", "f4", ">f8", "g", "O"]
    },
    "pandas": lambda values: pd.DataFrame(values).astype("Int64") if values.ndim == 2 else pd.Series(values),
    "mixed pandas": lambda values: pd.DataFrame(values).astype("int16").astype({0: "float32"}).squeeze(axis=1),
    "polars": lambda values: pl.DataFrame(values, orient="row") if values.ndim == 2 else pl.Series(values),
}


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("form", FORMS)
def test_every_way_to_hold_the_data_gives_the_same_map(method, form):
    for values, metric in [(WHOLE, "cityblock"), (SQUARE, "precomputed"), (squareform(SQUARE), "precomputed")]:
        held = FORMS[form](values)
        assert np.array_equal(method(held, metric=metric).embedding, method(values, metric=metric).embedding)
        assert np.array_equal(np.array(held, float), values)


@pytest.mark.parametrize("method", METHODS[:4])
def test_no_argument_is_modified(method):
    data, weights, start = read_only(SQUARE), read_only(SQUARE + 1), read_only(cloud(24, 2))
    found = method(data, metric="precomputed", pair_weights=weights, init=start)
    assert found.transform(data).shape == (24, 2)
    assert np.array_equal(np.c_[data, weights, start], np.c_[SQUARE, SQUARE + 1, cloud(24, 2)])


@pytest.mark.parametrize("method", METHODS)
def test_a_result_does_not_change_with_the_data_it_came_from(method):
    X = cloud(24)
    found = method(X, metric="cityblock")
    before = found.transform(WHOLE / 40)
    X[:] = 0
    assert np.array_equal(found.transform(WHOLE / 40), before)


def test_names_come_back_and_stay_text():
    names = ["<b>a</b>", "b", "c"]
    matrix = pd.DataFrame(squareform([3.0, 4.0, 5.0]), names, names)
    found = cg.mds(matrix[names[::-1]], metric="precomputed")
    assert list(found.to_frame().index) == list(found.stress.to_frame().index) == names
    assert pdist(found.embedding) == pytest.approx([3, 4, 5])
    assert "<b>a" not in found._repr_html_()


def test_rounding_may_make_a_matrix_slightly_asymmetric():
    assert pdist(cg.mds([[0, 2.2], [2.2000000001, 0]], metric="precomputed").embedding) == pytest.approx([2.2])


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("data", "metric", "message"),
    [
        (SQUARE, None, "metric='precomputed'.*metric='euclidean'"),
        (squareform(SQUARE), None, "metric='precomputed'.*metric='euclidean'"),
        ([[0, 1], [2, 0]], "precomputed", r"\[0, 1\] is 1.0 but \[1, 0\] is 2.0; give each pair one value"),
        ([[0, 1, 1], [np.nan, 0, 1], [1, 1, 0]], "precomputed", "not symmetric"),
        ([1, -2, 1], "precomputed", r"data\[0, 2\] is -2.*similarities"),
        ([1, 1, np.inf], "precomputed", r"data\[1, 2\] is inf.*NaN"),
        ([[1, 0.5], [0.5, 1]], "precomputed", r"data\[0, 0\] is 1.0.*similarities"),
        ([1, 2], "precomputed", "condensed matrix has"),
        (WHOLE, "precomputed", "square or condensed"),
        ([[1, 2], [3, np.nan], [np.inf, 0]], None, "rows 1, 2"),
        ([[1, 2], [0, -1], [0, 0]], "braycurtis", "row 1 has -1 in column 1"),
        ([[1, 2], [0, 0], [3, 1]], "cosine", "row 1"),
        ([[1, 2], [3]], None, "differ in length"),
        (np.empty((0, 3)), None, "empty"),
        (np.ones((2, 2, 2)), None, "shape"),
        (WHOLE, "no such", "no such"),
        (WHOLE + 1j, None, "real numbers"),
        (pd.DataFrame({"x": [1, 2], "y": ["1,5", "2,5"]}), None, "column 'y'"),
    ],
)
def test_bad_data_are_refused_with_the_cause(method, data, metric, message):
    with pytest.raises((ValueError, TypeError), match=message):
        method(data, metric=metric)


@pytest.mark.parametrize(
    "options",
    [
        {"n_components": 0},
        {"n_components": 2.5},
        {"n_init": 0},
        {"max_iter": 10**30},
        {"tol": -1},
        {"tol": np.nan},
        {"init": "pca"},
        {"init": cloud(24, 3)},
        {"init": cloud(5, 2)},
        {"solver": "sgd"},
        {"weighting": "kruskal"},
        {"pair_weights": -SQUARE},
        {"pair_weights": np.ones(3)},
        {"landmarks": 2},
        {"workers": 0},
        {"metric": 3},
    ],
    ids=lambda options: next(iter(options)),
)
def test_a_bad_option_is_named(options):
    with pytest.raises((ValueError, TypeError), match=next(iter(options))):
        cg.mds(WHOLE, **options)


@pytest.mark.parametrize("method", METHODS[:4])
def test_unconnected_groups_are_refused(method):
    apart = np.add.outer(np.arange(24), np.arange(24)) % 2 == 1
    with pytest.raises(ValueError, match="2 unconnected groups"):
        method(np.where(apart, np.nan, SQUARE), metric="precomputed")
    with pytest.raises(ValueError, match="2 unconnected groups"):
        method(WHOLE, pair_weights=~apart)


ANY_VALUES = st.floats() | st.floats(0, 9) | st.sampled_from([0.0, 1.0, 2.0])
ANY_TABLE = arrays(float, array_shapes(min_dims=2, max_dims=2, max_side=9), elements=ANY_VALUES)
ANY_PAIRS = st.integers(1, 9).flatmap(lambda n: arrays(float, n * (n - 1) // 2, elements=ANY_VALUES.map(abs)))
ANY_DATA = st.tuples(ANY_TABLE, st.sampled_from(["euclidean", "cityblock", "cosine", "seuclidean", "braycurtis"]))


@contextlib.contextmanager
def or_a_clear_error():
    """NumPy's and LAPACK's errors do not count: the refusal must be one that congruo wrote."""
    try:
        yield
    except (ValueError, TypeError) as error:
        last = pytest.ExceptionInfo.from_exception(error).traceback[-1]
        if "congruo" not in last.path.parts or "raise" not in str(last.statement):
            raise


@pytest.mark.kernel
@given(st.sampled_from(METHODS), ANY_DATA | st.tuples(ANY_PAIRS, st.just("precomputed")), st.integers(1, 4), st.data())
def test_any_numbers_give_a_finite_map_or_a_clear_error(method, data, n_axes, draws):
    (values, metric), options = data, {}
    if method in (cg.mds, cg.sammon, cg.classical_mds) and draws.draw(st.booleans()):
        options["landmarks"] = 5
    elif method is not cg.classical_mds and metric == "precomputed" and draws.draw(st.booleans()):
        options["pair_weights"] = draws.draw(arrays(float, len(values), elements=ANY_VALUES.map(abs)))
    with or_a_clear_error():
        found = method(values, n_axes, metric=metric, **options)
        assert np.isfinite(found.embedding).all()
        # Every pair within the radius of curvilinear may have the dissimilarity 0, which makes its stress infinite.
        assert method is cg.classical_mds or 0 <= found.stress.normalized <= (np.inf if found.radius else 1e300)
        assert np.isfinite(found.transform(squareform(values) if metric == "precomputed" else values / 2)).all()
