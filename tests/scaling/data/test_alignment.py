import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist, squareform

import congruo as cg
from tests.optional import pl
from tests.scaling.support import cloud

PLAIN = pd.DataFrame(cloud(30, 4), columns=list("wxyz"))
NAMED = PLAIN.set_axis([f"site {k}" for k in range(30)])
WEIGHTS = squareform(np.random.default_rng(0).random(435))

USES = {
    "stress": lambda data, map: cg.stress(data, map).raw,
    "trustworthiness": cg.trustworthiness,
    "continuity": cg.continuity,
    "init": lambda data, map: cg.mds(data, init=map, solver="smacof", max_iter=1).stress.raw,
}


@pytest.mark.parametrize("use", USES.values(), ids=USES)
@pytest.mark.parametrize("method", [cg.mds, cg.classical_mds, cg.pca])
def test_a_map_is_aligned_by_label_whether_a_result_or_a_frame(use, method):
    found = method(NAMED, 2)
    expected = pytest.approx(use(NAMED.to_numpy(), found.to_frame().to_numpy()))
    assert use(NAMED.sort_values("x"), found) == expected
    assert use(NAMED.sort_values("x"), found.to_frame()) == expected
    assert use(NAMED.to_numpy(), found) == expected


@pytest.mark.parametrize("use", USES.values(), ids=USES)
@pytest.mark.parametrize(
    ("data", "index", "cause"),
    [
        (PLAIN.sort_values("x"), PLAIN.index, "0, 1, 2"),
        (PLAIN, PLAIN.index[::-1], "0, 1, 2"),
        (PLAIN[::2], range(15), "0, 1, 2"),
        (NAMED, PLAIN.index, "0, 1, 2"),
        (NAMED[1:], NAMED.index[:-1], "lacks 'site 29'"),
        (NAMED.set_axis(["a", "b"] * 15), ["b", "a"] * 15, "repeated"),
    ],
)
def test_labels_that_leave_the_pairing_in_doubt_are_refused(use, data, index, cause):
    with pytest.raises(ValueError, match=f"different indexes.*{cause}"):
        use(data, pd.DataFrame(cloud(len(data), 2), index))


def test_pair_weights_are_aligned_on_both_axes():
    points = PLAIN[["w", "x"]].to_numpy()
    weights = pd.DataFrame(WEIGHTS, NAMED.index, NAMED.index).sample(frac=1, random_state=0).iloc[:, ::-1]
    assert cg.stress(NAMED, points, pair_weights=weights).raw == cg.stress(NAMED, points, pair_weights=WEIGHTS).raw
    with pytest.raises(ValueError, match="different indexes"):
        cg.stress(PLAIN.sort_values("x"), points, pair_weights=pd.DataFrame(WEIGHTS))


def test_coordinates_are_not_taken_for_labels():
    points = pl.DataFrame(PLAIN[["w", "x"]].to_numpy(), schema=["name", "other"])
    assert cg.stress(PLAIN, points).raw == cg.stress(PLAIN, points.to_numpy()).raw


def test_a_polars_map_carries_its_labels_in_a_column():
    matrix = pl.DataFrame(squareform(pdist(PLAIN)), schema=list(NAMED.index))
    found = cg.mds(matrix, metric="precomputed")
    assert cg.stress(matrix, found.to_frame().reverse(), metric="precomputed").raw == pytest.approx(found.stress.raw)
