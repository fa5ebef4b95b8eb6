import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import congruo as cg
from congruo import plot

PAPER = np.array([[248, 0, 0, 2], [1, 198, 27, 9], [2, 6, 43, 202], [0, 58, 192, 12]])


def texts(artists):
    return [artist.get_text() for artist in artists]


def test_a_table_is_drawn_with_its_counts_on_the_given_axes():
    ax = plt.subplots()[1]
    assert plot.contingency(cg.Contingency.from_counts(PAPER), ax=ax) is ax
    assert_array_equal(ax.images[0].get_array(), PAPER)
    assert texts(ax.texts) == [str(count) for count in PAPER.ravel() if count]


def test_matching_reorders_the_columns_and_keeps_their_labels():
    table = cg.Contingency.from_counts(PAPER, col_labels=list("wxyz"))
    for ax in (plot.contingency(table, matched=True), plot.contingency(cg.match_classes(table))):
        assert_array_equal(ax.images[0].get_array(), PAPER[:, [0, 1, 3, 2]])
        assert texts(ax.get_xticklabels()) == list("wxzy")
        assert "kappa 0.787" in ax.get_title()


@pytest.mark.parametrize("counts", [[[0, 9], [1, 1], [8, 0]], [[0, 1, 8], [9, 1, 0]]])
def test_only_paired_cells_are_outlined(counts):
    ax = plot.contingency(cg.Contingency.from_counts(counts), matched=True)
    shown = ax.images[0].get_array()
    assert sorted(shown[int(box.get_y() + 0.5), int(box.get_x() + 0.5)] for box in ax.patches) == [8, 9]


def test_labels_are_drawn_as_written():
    ax = plot.contingency(["$a^$", "b", None], ["_x", "y", "y"], missing="drop")
    ax.figure.canvas.draw()
    assert texts(ax.get_yticklabels()) == ["$a^$", "b"]


def test_axes_take_the_names_of_series_and_the_order_of_categories():
    rating = pd.Series(pd.Categorical(["high", "low", "mid"], ["low", "mid", "high"], ordered=True), name="$rating^$")
    for matched in (False, True):
        ax = plot.contingency(rating, pd.Series([0, 1, 1], name="run"), matched=matched)
        ax.figure.canvas.draw()
        assert (ax.get_ylabel(), ax.get_xlabel()) == ("$rating^$", "run")
        assert texts(ax.get_yticklabels()) == ["low", "mid", "high"]


def test_a_huge_table_is_binned_and_loses_nobody():
    labels = np.arange(200_000)
    image = plot.contingency(cg.compare(labels, labels // 2)).images[0].get_array()
    assert image.shape == (200, 200)
    assert np.trace(image) == 200_000


def test_bad_input_is_refused_before_a_figure_opens():
    with pytest.raises(TypeError, match="one matplotlib Axes"):
        plot.contingency([0, 1], [0, 1], ax=[1, 2])
    assert not plt.get_fignums()
