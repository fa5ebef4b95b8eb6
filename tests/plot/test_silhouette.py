import numpy as np
import pandas as pd
import pytest

import congruo as cg
from congruo import plot


def test_each_class_is_drawn_with_its_widths_in_order():
    labels = pd.Series(["$b$", "$b$", "$b$", "a", "a", None], name="kind")
    found = cg.silhouette([[0], [1], [5], [6], [7], [3]], labels, missing="drop")
    ax = plot.silhouette(found)
    assert [text.get_text() for text in ax.get_yticklabels()] == ["$b$ (3)", "a (2)"]
    assert ax.get_ylabel() == "kind"
    for path, widths in zip(ax.collections[0].get_paths(), np.split(found.per_point[:5], [3]), strict=True):
        assert path.vertices[1:-2:2, 0].tolist() == sorted(widths, reverse=True)
    assert ax.lines[-1].get_xdata()[0] == found.mean
    assert ax.get_xlim()[0] < np.nanmin(found.per_point) < 0


@pytest.mark.parametrize("n_classes", [3, 25, 300])
def test_names_do_not_collide_beside_a_giant_class(n_classes):
    labels = np.minimum(np.arange(3000) // 2, n_classes - 1)
    ax = plot.silhouette(cg.silhouette(np.random.default_rng(0).random((3000, 2)), labels))
    ax.figure.canvas.draw()
    boxes = [text.get_window_extent() for text in ax.get_yticklabels()]
    assert len(boxes) > 2
    assert ax.get_yticklabels()[-1].get_text().startswith(f"{n_classes - 1} (")
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)


def test_several_results_are_refused():
    with pytest.raises(TypeError, match="one Silhouette"):
        plot.silhouette(cg.silhouette([[0], [1], [5]], {"a": [0, 0, 1]}))
