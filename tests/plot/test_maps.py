import dataclasses
import itertools
import pickle

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgba_array
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import congruo as cg
from congruo import plot
from congruo.plot.style import COLOURS
from tests.analysis.support import survey
from tests.optional import pl

SQUARE = [[0, 0], [1, 0], [0, 1], [1, 1]]


@pytest.fixture
def components(glass):
    return cg.pca(glass.iloc[:, :9], scale=True)


def legend(ax):
    return [text.get_text() for text in ax.get_legend().texts]


def shown_names(ax):
    """The names that a drawing shows, after checking that they lie apart and inside the axes."""
    ax.figure.canvas.draw()
    boxes = {text.get_text(): text.get_window_extent() for text in ax.texts if text.get_visible()}
    assert not any(one.overlaps(other) for one, other in itertools.combinations(boxes.values(), 2))
    assert all(ax.bbox.contains(*corner) for box in boxes.values() for corner in box.corners())
    return set(boxes)


def test_a_map_has_one_scale_and_shows_explained_shares(components):
    ax = plt.subplots()[1]
    assert plot.embedding(components, components=(2, 0), ax=ax) is ax
    assert_array_equal(ax.collections[0].get_offsets(), components.scores[:, [2, 0]])
    assert (ax.get_xlabel(), ax.get_ylabel(), ax.get_aspect()) == ("PC3 (15.6%)", "PC1 (27.9%)", 1)


def test_a_map_of_one_dimension_lies_along_a_line():
    assert_array_equal(plot.embedding([[1], [3]]).collections[0].get_offsets(), [[1, 0], [3, 0]])


@pytest.mark.parametrize("wrap", [list, np.array, pd.Series, pl.Series])
@pytest.mark.parametrize("classes", [["b", "a", "b", "b"], [7, -1, 7, 7], [7.0, 2.0, 7.0, 7.0]])
def test_each_class_gets_its_points_and_a_legend_entry(wrap, classes):
    ax = plot.embedding(SQUARE, color=wrap(classes))
    drawn = dict(zip(legend(ax), (dots.get_offsets().tolist() for dots in ax.collections), strict=True))
    assert drawn == {str(classes[1]): [[1, 0]], str(classes[0]): [[0, 0], [0, 1], [1, 1]]}


def test_labels_stay_text_and_missing_ones_are_grey():
    ax = plot.embedding(SQUARE, color=pd.Series(["$x^$", "_y", None, "_y"], name="$a^$"), names=["$b^$", *"xyz"])
    assert legend(ax) == ["missing", "$x^$", "_y"]
    assert "$b^$" in shown_names(ax)


def test_values_get_a_colour_bar():
    ax = plot.embedding(SQUARE, color=[0.5, np.nan, 2.5, 1.0])
    assert_array_equal(ax.collections[1].get_array(), [0.5, 2.5, 1.0])
    assert len(ax.figure.axes) == 2


def test_hundreds_of_classes_are_all_drawn():
    ax = plot.embedding(np.arange(600).reshape(300, 2), color=[f"class {k}" for k in range(300)])
    assert sum(len(dots.get_offsets()) for dots in ax.collections) == 300


def test_points_grow_with_their_stress(glass):
    placed = cg.mds(glass.iloc[:30, :9])
    for ax in (plot.embedding(placed, stress=True), plot.embedding(placed.embedding, stress=placed.stress)):
        assert_array_equal(ax.collections[0].get_sizes().argsort(), placed.stress.per_point.argsort())


def test_a_crowd_is_thinned_but_keeps_its_outliers():
    points = np.random.default_rng(0).normal(size=(300_000, 2))
    points[5] = 9, 9
    drawn = plot.embedding(points).collections[0].get_offsets()
    assert len(drawn) < 30_000
    assert [9, 9] in drawn.tolist()


def test_names_stay_apart_when_the_figure_shrinks(components):
    ax = plot.embedding(components, names=True)
    roomy = shown_names(ax)
    ax.figure.set_size_inches(3, 3)
    assert 10 < len(shown_names(ax)) < len(roomy)


def test_names_come_from_the_frame_and_survive_a_pickle():
    ax = plot.embedding(cg.classical_mds(pd.DataFrame(SQUARE, index=list("abcd"))), names=True)
    assert shown_names(pickle.loads(pickle.dumps(ax))) == set("abcd")


@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("draw", [plot.correlation_circle, plot.biplot])
def test_every_variable_of_glass_is_named_without_collision(glass, draw, scale):
    assert shown_names(draw(cg.pca(glass.iloc[:, :9], scale=scale))) == set(glass.columns[:9])


def test_the_circle_draws_the_best_shown_correlations(components):
    ax = plot.correlation_circle(components, max_variables=3)
    best = np.argsort(-components.variable_cos2[:, :2].sum(axis=1))[:3]
    assert_array_equal(np.c_[ax.collections[0].U, ax.collections[0].V], components.correlations[best, :2])
    assert [text.get_text() for text in ax.texts] == [components.column_names[k] for k in best]


def test_biplot_arrows_are_the_axes_times_one_factor(components):
    ax = plot.biplot(components)
    tips = np.array([text.xy for text in ax.texts])
    factors = tips / components.to_frame("axes").loc[[text.get_text() for text in ax.texts]].to_numpy()[:, :2]
    assert_allclose(factors, abs(factors[0, 0]))


def test_scree_shows_shares_and_their_running_total(components):
    ax = plot.scree(components)
    assert_allclose([bar.get_height() for bar in ax.patches], components.explained_ratio)
    assert ax.figure.axes[1].lines[0].get_ydata()[-1] == pytest.approx(1)
    assert len(plot.scree(cg.pca(np.eye(60))).patches) == 1


def test_bad_input_is_named_before_a_figure_opens(components, glass):
    for call, error, message in [
        (lambda: plot.embedding(SQUARE, color=[1, 2]), ValueError, "2 entries for 4 points"),
        (lambda: plot.embedding(SQUARE, color="red"), TypeError, "color must be"),
        (lambda: plot.embedding(SQUARE, names="abcd"), TypeError, "one name for each"),
        (lambda: plot.embedding(SQUARE, stress=True), TypeError, "what congruo.stress returns"),
        (lambda: plot.embedding(SQUARE, components=(1, 2)), ValueError, "at most 1"),
        (lambda: plot.embedding([[0, np.nan]]), ValueError, "NaN"),
        (lambda: plot.embedding(components, color=glass["Type"][::-1]), ValueError, "different indexes"),
        (lambda: plot.embedding(SQUARE, outline="hull"), ValueError, "classes of color="),
        (lambda: plot.embedding(SQUARE, size=-1), ValueError, "not negative"),
        (lambda: plot.embedding(SQUARE, marker="blob"), ValueError, "blob"),
        (lambda: plot.embedding(SQUARE, edges=[(0, 4)]), ValueError, "from 0 to 3"),
        (lambda: plot.embedding(SQUARE, edges=np.eye(3)), ValueError, "4 x 4 or pairs"),
        (lambda: plot.biplot(SQUARE, variables=glass), TypeError, "what fit_variables returns"),
        (lambda: plot.procrustes(SQUARE), TypeError, "what congruo.procrustes returns"),
        (lambda: plot.scree(SQUARE), TypeError, "or classical_mds returns"),
        (lambda: plot.biplot(SQUARE), TypeError, "for another map, pass variables="),
        (lambda: plot.biplot(dataclasses.replace(components, axes=np.eye(2))), ValueError, "9 variables"),
    ]:
        with pytest.raises(error, match=message):
            call()
    assert not plt.get_fignums()


@pytest.mark.parametrize("dpi", [72, 80, 100])
def test_every_class_of_a_crowd_leaves_ink(dpi):
    classes = np.arange(70_000) % 7
    points = np.random.default_rng(0).random((70_000, 2)) + 2 * np.c_[classes, 0 * classes]
    ax = plot.embedding(points, color=classes, ax=plt.subplots(dpi=dpi)[1])
    ax.figure.canvas.draw()
    pixels = np.asarray(ax.figure.canvas.buffer_rgba())[::-1, :, :3]
    for x, y in ax.transData.transform([(2 * k + 0.5, 0.5) for k in range(7)]).astype(int):
        assert pixels[y - 5 : y + 5, x - 5 : x + 5].min(axis=2).mean() < 200


def test_the_last_class_of_a_crowd_does_not_cover_the_first_and_a_rare_one_shows():
    points, classes = np.random.default_rng(0).random((50_000, 2)), np.arange(50_000) % 2
    classes[:20] = 2
    ax = plot.embedding(points, color=classes)
    ax.get_legend().remove()
    ax.figure.canvas.draw()
    pixels = np.asarray(ax.figure.canvas.buffer_rgba())[..., :3].reshape(-1, 1, 3) / 255
    blue, orange, green = (np.abs(pixels - to_rgba_array(COLOURS[:3])[:, :3]).max(axis=2) < 0.16).sum(axis=0)
    assert 0.6 < blue / orange < 1.6
    assert green > 100


@pytest.mark.parametrize(
    "levels",
    [
        pd.Series(pd.Categorical(list("hlml"), list("lmh"), True), name="dose"),
        pl.Series("dose", list("hlml"), pl.Enum(list("lmh"))),
    ],
)
def test_a_legend_takes_the_order_of_the_categories_and_the_name_of_the_series(levels):
    ax = plot.embedding(SQUARE, color=levels)
    assert (ax.get_legend().get_title().get_text(), legend(ax)) == ("dose", list("lmh"))
    assert [len(dots.get_offsets()) for dots in ax.collections] == [2, 1, 1]


def test_markers_sizes_and_names_are_aligned_by_index():
    points = pd.DataFrame(SQUARE, index=list("abcd"))
    known = pd.DataFrame({"soil": list("xxyy"), "area": [10, 20, 30, 40], "name": list("ABCD")}, points.index)[::-1]
    ax = plot.embedding(points, color=list("uuuu"), marker=known["soil"], size=known["area"], names=known["name"])
    assert legend(ax) == ["u", "soil: x", "soil: y"]
    assert [dots.get_sizes().tolist() for dots in ax.collections] == [[10, 20], [30, 40]]
    assert len({len(dots.get_paths()[0]) for dots in ax.collections}) == 2
    assert {text.get_text(): list(text.xy) for text in ax.texts} == dict(zip("ABCD", SQUARE, strict=True))


def test_an_ellipse_holds_95_percent_of_a_normal_class():
    points = np.random.default_rng(0).normal(3, size=(4000, 2)) @ [[2, 1], [0, 0.5]]
    (ellipse,) = plot.embedding(points, color=np.zeros(4000, int), outline="ellipse").patches
    assert ellipse.get_path().contains_points(points).mean() == pytest.approx(0.95, abs=0.01)


def test_a_hull_has_the_outer_points_and_small_or_flat_classes_do_no_harm():
    points, classes = [*SQUARE, [0.5, 0.5], [2, 2], [3, 3], [4, 4], [5, 0], [6, 0], [7, 7]], list("aaaaabbbccd")
    square, line, pair = plot.embedding(points, color=classes, outline="hull").patches
    assert sorted(square.get_xy()[:-1].tolist()) == sorted(SQUARE)
    assert (np.ptp(line.get_xy()), np.ptp(pair.get_xy()[:, 0])) == (2, 1)
    assert len(plot.embedding(points, color=classes, outline="ellipse").patches) == 3


def test_edges_are_drawn_once_from_any_form():
    points, adjacency = pd.DataFrame(SQUARE, index=list("abcd")), np.zeros((4, 4))
    adjacency[[0, 1, 3, 2], [1, 0, 1, 2]] = 2.5
    shuffled = pd.DataFrame(adjacency, points.index, points.index).loc[list("cabd"), list("dbca")]
    named = [("b", "a"), ("d", "b"), ("b", "d")]
    by_name = named, set(named), np.array(named), pd.DataFrame(named)
    for edges in (adjacency, sparse.coo_array(adjacency), shuffled, [(1, 0), (3, 1), (1, 3)], *by_name):
        segments = plot.embedding(points, edges=edges).collections[1].get_segments()
        assert_array_equal(segments, [[[0, 0], [1, 0]], [[1, 0], [1, 1]]])


@pytest.mark.parametrize("names", [[30, 10, 20, 0], [(0, 0), (0, 1), (1, 0), (1, 1)]])
def test_nodes_may_be_named_by_numbers_or_tuples(names):
    ax = plot.embedding(pd.DataFrame(SQUARE, index=names), edges=[(names[1], names[3])])
    assert_array_equal(ax.collections[1].get_segments(), [[[1, 0], [1, 1]]])


@pytest.mark.parametrize(
    ("names", "edges", "message"),
    [
        (list("abcd"), [("a", "e")], "'e', which names no point"),
        (list("abca"), [("a", "b")], "names repeat"),
        ([3, 1, 2, 0], [(0, 1)], "could be row numbers or the map's row names"),
    ],
)
def test_edges_that_name_no_single_point_are_refused(names, edges, message):
    with pytest.raises(ValueError, match=message):
        plot.embedding(pd.DataFrame(SQUARE, index=names), edges=edges)


def test_the_stress_is_written_on_the_map(glass):
    def captions(ax):
        return [artist.txt.get_text() for artist in ax.artists if hasattr(artist, "txt")]

    placed, weighted = cg.mds(glass.iloc[:30, :9], 3), cg.sammon(glass.iloc[:30, :9])
    assert captions(plot.embedding(placed)) == [f"stress-1 {placed.stress.stress1:.3f} in 3 dimensions"]
    assert captions(plot.embedding(weighted)) == [f"sammon stress {weighted.stress.normalized:.3g}"]
    assert captions(plot.embedding(placed, caption=False)) == []


def test_the_scale_of_a_scree_plot_fits_its_bars():
    flat = cg.pca(np.random.default_rng(0).normal(size=(100, 80)), 10)
    assert 1 < plot.scree(flat).get_ylim()[1] / flat.explained_ratio[0] < 1.3
    assert len(plot.scree(flat, cumulative=False).figure.axes) == 1


def test_a_biplot_tells_objects_variables_groups_and_species_apart():
    counts, env = survey(12)
    placed = cg.classical_mds(counts, 3)
    fit, species = cg.fit_variables(placed, env.assign(slope=counts["a"]), rng=0), cg.weighted_scores(placed, counts)
    ax = plot.biplot(placed, variables=fit, species=species, names=True, components=(1, 0))
    ax.figure.set_size_inches(12, 10)
    assert shown_names(ax) >= {"site0", "depth", "use: hay", "a"}
    texts = {text.get_text(): text for text in ax.texts}
    assert (
        len(
            {
                (texts[name].get_fontproperties(), texts[name].get_color())
                for name in ("site0", "depth", "use: hay", "a")
            }
        )
        == 4
    )
    assert_allclose(texts["a"].xy, species.scores[0, [1, 0]])
    assert_allclose(texts["use: hay"].xy, fit.centroids[0, [1, 0]])


def test_fitted_arrows_are_those_of_the_plane_shown():
    points, env = np.random.default_rng(0).normal(4, size=(30, 3)) @ np.tri(3), survey(30)[1]
    env["slope"] = points @ [1, 2, 3]
    fit, flat = (cg.fit_variables(points, env, components=axes, rng=0) for axes in (range(3), (2, 0)))
    tips = {text.get_text(): text.xy for text in plot.biplot(points, variables=fit, components=(2, 0)).texts}
    arrows = np.array([tips["depth"], tips["slope"]]) - points[:, [2, 0]].mean(axis=0)
    factors = arrows / (flat.directions * np.sqrt(flat.r2[[1, 3], None]))
    assert_allclose(factors, abs(factors[0, 0]))
    assert [text.get_text() for text in plot.biplot(points, variables=fit, max_pvalue=0.001).texts] == ["slope"]
    with pytest.raises(ValueError, match=r"fitted on the axes \(2, 0\)"):
        plot.biplot(points, variables=flat)


def test_variables_and_species_of_another_map_are_refused():
    counts, env = survey(20)
    points = cg.classical_mds(counts).to_frame()
    fit, species = cg.fit_variables(points, env, n_permutations=0), cg.weighted_scores(points, counts)
    for other in (cg.classical_mds(counts, metric="braycurtis"), points * [1, -1], points.iloc[:, ::-1]):
        for draw, given in [
            (plot.biplot, {"variables": fit}),
            (plot.biplot, {"species": species}),
            (plot.correlation_circle, {"variables": fit}),
        ]:
            with pytest.raises(ValueError, match="computed on another map"):
                draw(other, **given)
    for same in (points[::-1].round(2), points[:8]):
        assert {"depth", "a"} <= {text.get_text() for text in plot.biplot(same, variables=fit, species=species).texts}


def test_names_stand_clear_of_large_marks():
    ax = plot.embedding([[0, 0], [1, 1], [2, 2]], size=[20, 900, 20], names=list("abc"))
    ax.figure.canvas.draw()
    (name,) = (text for text in ax.texts if text.get_text() == "b")
    box, centre = name.get_window_extent(), ax.transData.transform([1, 1])
    assert np.linalg.norm(np.clip(centre, box.min, box.max) - centre) > 15 * ax.figure.dpi / 72


def test_an_outline_makes_classes_of_doses():
    ax = plot.embedding(np.random.default_rng(0).random((9, 2)), color=[0, 0.1, 6] * 3, outline="hull")
    assert (len(ax.patches), len(legend(ax))) == (3, 3)


def test_the_circle_draws_supplementary_variables_for_any_map(components, glass):
    fit = cg.fit_variables(components, {"number": np.arange(len(glass))}, n_permutations=0)
    assert legend(plot.correlation_circle(components, variables=fit)) == ["active", "supplementary"]
    (name,) = plot.correlation_circle(components.scores, variables=fit).texts
    assert_allclose(name.xy, fit.correlations[0, :2])


def test_a_procrustes_plot_joins_each_objects_two_places():
    fit = cg.procrustes(SQUARE, [[0, 0], [2, 0], [0, 1], [1, 3]], rng=0)
    first, lines, second = plot.procrustes(fit).collections
    assert_allclose(np.stack([first.get_offsets(), second.get_offsets()], 1), np.stack([SQUARE, fit.aligned], 1))
    assert_allclose([np.linalg.norm(np.subtract(*ends)) for ends in lines.get_segments()], fit.residuals)


def test_a_graphs_edges_need_a_map_with_names_since_its_nodes_are_in_any_order():
    networkx = pytest.importorskip("networkx", reason="it comes with scikit-image")
    graph = networkx.Graph([(2, 0), (0, 3), (3, 1)])
    placed = cg.mds(networkx.to_scipy_sparse_array(graph), metric="shortest_path")
    with pytest.raises(ValueError, match="pass the adjacency matrix"):
        cg.plot.embedding(placed, edges=graph.edges)
