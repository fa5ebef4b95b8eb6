import numpy as np
import pandas as pd
import pytest

import congruo as cg
from congruo.partitions.indices.registry import INDICES
from tests.optional import pl
from tests.partitions.support import LABEL_FREE, PAPER, related, table

PARTITIONS = [*related(200, 4, 3), *related(200, 5, 5, seed=1)]


def test_every_index_is_an_attribute():
    a, b = related(200, 4, 3)
    both = cg.compare(a, b)
    for name in INDICES:
        assert getattr(both, name) == getattr(cg, name)(a, b)
        assert name in dir(both)
    assert not hasattr(both, "silhouette")


def test_the_frame_lists_every_index_but_kappa_and_the_summary_stays_short():
    both = cg.compare(table(PAPER))
    assert list(both.to_frame().index) == LABEL_FREE
    _, *rows, note = repr(both).splitlines()
    assert {"adjusted_rand", "j_index", "max_kappa"} < {row.split()[0] for row in rows}
    assert len(rows) <= 20
    assert note == f"to_frame() has {len(LABEL_FREE) - len(rows)} more."


def test_the_summary_holds_back_costly_indices_until_they_are_read():
    both = cg.compare(*related(5000, 400, 400))
    assert "max_kappa" in repr(both).partition("Computed when read")[2]
    assert f"{both.max_kappa:.6f}" in repr(both)


def test_the_summary_of_fractional_weights_leaves_out_what_is_undefined():
    text = repr(cg.compare([0, 0, 1], [0, 1, 1], weights=[0.5, 1, 1]))
    assert "j_index" in text
    assert "adjusted_rand" not in text


@pytest.mark.parametrize("name", INDICES)
@pytest.mark.parametrize("options", [{}, {"ignore": 0}, {"ignore": {"a": 0}}, {"weights": np.arange(200) % 3}])
def test_pairwise_equals_a_loop(name, options):
    expected = [[getattr(cg, name)(a, b, **options) for b in PARTITIONS] for a in PARTITIONS]
    np.testing.assert_allclose(cg.pairwise(PARTITIONS, index=name, **options), expected, atol=1e-13)


@pytest.mark.parametrize("convert", [dict, pd.DataFrame, pl.DataFrame])
def test_pairwise_takes_named_partitions_of_any_type(convert):
    named = convert({name: labels.astype(str) for name, labels in zip("wxyz", PARTITIONS, strict=True)})
    assert np.array_equal(cg.pairwise(named, index=cg.rand), cg.pairwise(PARTITIONS, index="rand"))


def test_pairwise_is_bit_identical_for_any_number_of_workers():
    partitions = [side for k in (3, 11, 100, 300) for side in related(40_000, k, k)]
    expected = [[cg.homogeneity(a, b) for b in partitions] for a in partitions]
    for workers in (1, 2, 7):
        assert cg.pairwise(partitions, index="homogeneity", workers=workers).tolist() == expected


def test_pairwise_drops_missing_labels_pair_by_pair():
    partitions = [[0, 0, 1, 1, None], [None, 0, 1, 0, 0], [0, 1, 1, 0, 1]]
    expected = [[cg.rand(a, b, missing="drop") for b in partitions] for a in partitions]
    assert cg.pairwise(partitions, index="rand", missing="drop").tolist() == expected


def test_pairwise_shows_progress(capsys):
    cg.pairwise(PARTITIONS, progress=True)
    assert "10/10" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("partitions", "options", "error", "message"),
    [
        ([], {}, ValueError, "empty"),
        ([[], []], {}, ValueError, "empty"),
        ([[0, 1], [0]], {}, ValueError, "lengths differ"),
        ({"x": [0, 1], "y": [0, None]}, {}, ValueError, "partition 'y' has 1 missing"),
        (np.eye(3), {}, TypeError, r"list\(array.T\)"),
        (pl.LazyFrame({"a": [0]}), {}, TypeError, "collect"),
        ([0, 1], {}, TypeError, "partition 0"),
        ([[0, 1]], {"index": "silhouette"}, ValueError, "index must be one of"),
        ([[0, 1]], {"index": len}, ValueError, "index must be one of"),
        ([pd.Series([0, 1]), pd.Series([0, 1], [1, 0])], {}, ValueError, "indexes"),
        ([[0]] * 400_000, {}, ValueError, "memory"),
    ],
)
def test_bad_partitions_are_refused(partitions, options, error, message):
    with pytest.raises(error, match=message):
        cg.pairwise(partitions, **options)
