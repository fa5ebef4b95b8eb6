import itertools

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import congruo as cg
from congruo import plot


def ends_of_bands(collection):
    """The top and width of each band at its left end, and its top at its right end."""
    outlines = (path.vertices[:-1] for path in collection.get_paths())
    return [(ys[0], ys[-1] - ys[0], ys[len(ys) // 2 - 1]) for _, ys in map(np.transpose, outlines)]


def nested(n_classes):
    """Partitions that each cut some classes of the last in two, under shuffled labels."""
    rng = np.random.default_rng(0)
    cuts = rng.permutation(np.arange(50, 2000, 50))
    return {
        f"k={k}": rng.permutation(k)[np.searchsorted(np.sort(cuts[: k - 1]), range(2000), "right")] for k in n_classes
    }


def test_bars_are_the_classes_and_bands_the_cells():
    a, b = np.random.default_rng(0).integers([[3], [4]], size=(2, 200))
    ax = plt.subplots()[1]
    assert plot.flow([a, b], ax=ax) is ax
    assert [sorted(bars.datavalues) for bars in ax.containers] == [sorted(np.bincount(side)) for side in (a, b)]
    widths = sorted(width for _, width, _ in ends_of_bands(ax.collections[0]))
    assert widths == pytest.approx(sorted(cg.contingency(a, b).to_dense().ravel()))


def test_ten_nested_resolutions_have_no_crossing_bands_and_every_class_is_named_apart():
    n_classes = [5, 7, 10, 13, 16, 20, 25, 30, 35, 40]
    ax = plot.flow(nested(n_classes))
    for collection in ax.collections:
        assert (np.diff([right for _, _, right in sorted(ends_of_bands(collection))]) > 0).all()
    ax.figure.canvas.draw()
    boxes = [text.get_window_extent() for text in ax.texts]
    assert len(boxes) == sum(n_classes)
    assert not any(one.overlaps(other) for one, other in itertools.combinations(boxes, 2))


def test_the_largest_part_of_a_class_keeps_its_colour():
    (whole,), parts = plot.flow([[0, 0, 0], ["x", "y", "y"]]).containers
    assert {bar.get_height(): bar.get_facecolor() == whole.get_facecolor() for bar in parts} == {1: False, 2: True}


def test_names_are_drawn_as_written_and_left_out_individuals_are_not():
    first, second = pd.Series(["$a^$", "b", "b", None], name="$x^$"), pd.Series([0, 0, -1, 0], name="fine")
    ax = plot.flow([first, second], missing="drop", ignore=-1)
    ax.figure.canvas.draw()
    assert [label.get_text() for label in ax.get_xticklabels()] == ["$x^$", "fine"]
    assert {text.get_text() for text in ax.texts} == {"$a^$", "b", "0"}
    assert [width for _, width, _ in ends_of_bands(ax.collections[0])] == pytest.approx([1, 1])


@pytest.mark.parametrize(
    ("partitions", "message"),
    [([[0, 1]], "from 2 to 50"), ([range(201)] * 2, "201 classes"), ([[0, 1], [0, None]], "missing")],
)
def test_bad_input_is_refused_before_a_figure_opens(partitions, message):
    with pytest.raises(ValueError, match=message):
        plot.flow(partitions)
    assert not plt.get_fignums()
