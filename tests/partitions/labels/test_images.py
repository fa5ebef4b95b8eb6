import numpy as np
import pytest

import congruo as cg
from tests.partitions.support import by_label, related
from tests.partitions.test_counting import peak_memory

A, B = (side.reshape(4, 5, 6) for side in related(120, 4, 3))
LAYOUTS = {
    "C": np.ascontiguousarray,
    "Fortran": np.asfortranarray,
    "permuted": lambda x: x.transpose(1, 2, 0).copy().transpose(2, 0, 1),
    "cropped": lambda x: np.pad(x, 1)[1:-1, 1:-1, 1:-1],
    "flipped": lambda x: x[:, ::-1].copy()[:, ::-1],
    "floats": lambda x: np.asfortranarray(x, np.float32),
    "masked": lambda x: np.ma.array(x, mask=False),
}


@pytest.mark.parametrize("first", LAYOUTS)
@pytest.mark.parametrize("second", ["C", "Fortran", "cropped"])
def test_volumes_pair_element_by_element_in_any_layout(first, second):
    a, b, weights = LAYOUTS[first](A), LAYOUTS[second](B), np.arange(120).reshape(A.shape)
    assert cg.contingency(a, b, weights=weights) == cg.contingency(A.ravel(), B.ravel(), weights=weights.ravel())
    assert cg.pairwise([a, b])[0, 1] == cg.adjusted_rand(A.ravel(), B.ravel())
    matching = cg.match_classes(b, a)
    assert np.array_equal(matching.relabel(a), matching.relabel(A.ravel()).reshape(A.shape))


@pytest.mark.resources
@pytest.mark.parametrize("order", ["C", "F"])
def test_volumes_are_read_in_place(order):
    a, b = (side.astype(np.uint16).reshape((100, 200, 200), order=order) for side in related(4 * 10**6, 9, 9))
    assert peak_memory(lambda: cg.adjusted_rand(a, b)) < a.nbytes / 10


def test_a_dict_ignores_the_background_of_the_truth_alone():
    truth = np.array([[0, 1, 1, 1, 1], [0, 2, 2, 2, 2]])
    half_empty = np.array([[3, 5, 5, 0, 0], [0, 6, 6, 0, 0]])
    assert cg.adjusted_rand(truth, half_empty, ignore=0) == 1
    counted = cg.contingency(truth, half_empty, ignore={"a": 0})
    assert (by_label(counted), counted.n_dropped) == ({(1, 5): 2, (1, 0): 2, (2, 6): 2, (2, 0): 2}, 2)
    assert cg.contingency(truth, half_empty, ignore={"a": [0, 1], "b": 6}).n == 2
    assert 0 not in cg.match_classes(truth, half_empty, ignore={"a": 0}).relabel(half_empty)
    with pytest.raises(ValueError, match="'a' and 'b', not 'truth'"):
        cg.rand(truth, half_empty, ignore={"truth": 0})


def test_splits_and_merges_are_those_of_scikit_image():
    metrics = pytest.importorskip("skimage.metrics")
    counted = cg.contingency(A, B, ignore={"a": 0})
    ours = np.array([cg.conditional_entropy(counted), cg.conditional_entropy(counted.T)])
    assert ours / np.log(2) == pytest.approx(metrics.variation_of_information(A, B, ignore_labels=[0]), abs=1e-10)
    assert 1 - cg.pair_f1(counted) == pytest.approx(metrics.adapted_rand_error(A, B)[0], abs=1e-10)


def test_a_missing_element_is_reported_by_its_coordinates():
    holed = np.asfortranarray(A, float)
    holed[1, 2, 3] = np.nan
    with pytest.raises(ValueError, match=r"a has 1 missing label, the first at position \(1, 2, 3\)"):
        cg.rand(holed, B)


@pytest.mark.parametrize("b", [B.T, B.ravel(), B.ravel().tolist()])
def test_shapes_must_be_equal(b):
    with pytest.raises(ValueError, match=r"one shape; but a has shape \(4, 5, 6\)"):
        cg.rand(A, b)


@pytest.mark.parametrize(
    ("memberships", "axis"),
    [
        (np.eye(4, dtype=bool)[A.ravel()], 1),
        (np.eye(4, dtype=np.uint8)[A], 3),
        (np.moveaxis(np.eye(4)[A], 3, 0), 0),
        (np.random.default_rng(0).dirichlet([1, 1, 1], 50).round(2), 1),
    ],
)
def test_one_hot_and_probability_arrays_are_refused(memberships, axis):
    for other in (memberships, memberships.argmax(axis)):
        with pytest.raises(ValueError, match=rf"^[ab], .*argmax\(axis={axis}\)"):
            cg.adjusted_rand(other, memberships)


@pytest.mark.parametrize("channels", [3, 4])
def test_colour_pictures_are_refused_with_a_way_to_labels(channels):
    segments = related(400, 4, 3)[0].reshape(20, 20)
    picture = np.array([[255, 0, 0, 255], [0, 255, 0, 255], [0, 0, 255, 255], [0, 0, 0, 255]], np.uint8)[segments]
    picture = picture[..., :channels]
    with pytest.raises(ValueError, match=r"colour picture.*picture\[\.\.\., :3\] @ \[65536, 256, 1\].*uint16"):
        cg.adjusted_rand(picture, picture)
    assert cg.adjusted_rand(picture[..., :3] @ [65536, 256, 1], segments) == 1
    assert cg.contingency(picture.astype("uint16"), picture.astype("uint16")).n == picture.size


@pytest.mark.filterwarnings("error")
def test_an_unsigned_image_with_a_border_of_background_gives_no_warning():
    a, b = (np.pad(side, 1).astype(np.uint16) for side in (A, B))
    assert cg.rand(a, b) == cg.rand(a.ravel(), b.ravel())


def test_binary_masks_are_labels():
    assert cg.kappa(A > 1, B > 1) == cg.kappa(A.ravel() > 1, B.ravel() > 1)


@pytest.mark.kernel
@pytest.mark.parametrize("names", [np.arange(3000, dtype=np.uint16), 2**63 + np.arange(3000, dtype=np.uint64) * 10**15])
@pytest.mark.parametrize("longest", [1, 40, 700])
def test_runs_of_many_classes_count_as_their_weighted_labels(names, longest):
    lengths = np.random.default_rng(0).integers(1, longest + 1, 1_100_000 // longest + 500)
    a, b = (names[side] for side in related(len(lengths), 3000, 2000))
    expected = cg.contingency(a, b, weights=lengths, ignore={"a": names[5]})
    assert cg.contingency(a.repeat(lengths), b.repeat(lengths), ignore={"a": names[5]}) == expected


def test_a_missing_label_among_runs_is_reported_where_it_is():
    labels = np.arange(2000.0).repeat(300)
    labels[500_000:500_002] = np.nan
    with pytest.raises(ValueError, match="a has 2 missing labels, the first at position 500000"):
        cg.rand(labels, np.arange(600_000) // 200)
