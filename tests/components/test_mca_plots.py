"""The plots of `pca`, given what `mca` returns."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

from congruo import fit_variables, mca, plot
from tests.components.test_mca import questionnaire


@pytest.fixture(scope="module")
def result():
    return mca(questionnaire(200, 4, 3).set_axis(list("abcd"), axis=1), 3)


@pytest.fixture
def ax():
    return Figure().subplots()


def texts(ax):
    ax.figure.draw_without_rendering()
    return {text.get_text() for text in ax.texts}


def test_the_scree_plot_shows_the_shares(result, ax):
    assert_allclose([bar.get_height() for bar in plot.scree(result, ax=ax).patches], result.explained_ratio)


def test_the_biplot_shows_the_categories_that_contribute_most(result, ax):
    plot.biplot(result, components=(0, 2), max_variables=3, ax=ax)
    variances = (result.variable_contributions * result.eigenvalues)[:, [0, 2]].sum(axis=1)
    chosen = np.argsort(-variances)[:3]
    assert_allclose(ax.collections[-1].get_offsets(), result.categories[chosen][:, [0, 2]])
    assert texts(ax) >= {result.category_labels[k] for k in chosen}


def test_questions_are_drawn_at_their_correlation_ratios(result, ax):
    plot.correlation_circle(result, components=(1, 2), ax=ax)
    assert_allclose(np.sort(ax.collections[0].get_offsets(), axis=0), np.sort(result.correlation_ratios[:, 1:], axis=0))
    assert texts(ax) == set("abcd")


@pytest.mark.parametrize("draw", [plot.biplot, plot.correlation_circle])
def test_supplementary_numbers_are_drawn_as_arrows(result, draw, ax):
    draw(result, variables=fit_variables(result, result.to_frame()[["MC1"]], n_permutations=0), ax=ax)
    assert "MC1" in texts(ax)
