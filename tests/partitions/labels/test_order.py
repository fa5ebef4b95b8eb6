"""Categories keep their own order, and Series their names."""

import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import congruo as cg
from congruo.partitions.labels.encoding import encode
from tests.optional import pl

SCALE = ["low", "unused", "mid", "high"]
RATINGS = ["high", "low", None, "mid", "low", "high"]
OTHER = [2, 0, 1, 1, 0, 0]
ORDERED = pd.Series(pd.Categorical(RATINGS, SCALE, ordered=True))
HOLDERS = {
    "pandas": ORDERED,
    "pandas unordered": ORDERED.cat.as_unordered(),
    "polars": pl.Series(RATINGS, dtype=pl.Enum(SCALE)),
    "arrow": pa.array(ORDERED),
    "arrow chunks": pa.chunked_array([pa.array(ORDERED[:2]), pa.array(ORDERED[2:])]),
}


@pytest.mark.parametrize("holder", HOLDERS)
def test_tables_list_categories_in_their_own_order(holder):
    labels = HOLDERS[holder]
    whole = cg.contingency(labels, OTHER, missing="class")
    assert whole.row_labels.tolist() == ["low", "mid", "high", None]
    assert whole.to_dense().tolist() == [[2, 0, 0], [0, 1, 0], [1, 0, 1], [0, 1, 0]]
    assert cg.contingency(OTHER, labels, missing="drop").col_labels.tolist() == ["low", "mid", "high"]
    halves = (cg.contingency(labels[rows], OTHER[rows], missing="class") for rows in (slice(2), slice(2, 6)))
    assert sum(pickle.loads(pickle.dumps(half)) for half in halves) == whole


@pytest.mark.parametrize("holder", HOLDERS)
def test_classes_are_listed_with_each_individuals_position(holder):
    labels, positions = encode(HOLDERS[holder], "labels").classes()
    assert (labels.tolist(), positions.tolist()) == (["low", "mid", "high"], [2, 0, -1, 1, 0, 2])


def test_other_classes_are_listed_sorted():
    for given, listed in ((RATINGS, ["high", "low", "mid"]), (np.array([9, -1, 9, 10**12]), [-1, 9, 10**12])):
        labels, positions = encode(given, "labels").classes()
        assert labels.tolist() == listed
        assert [[*listed, None][position] for position in positions] == list(given)


def test_tables_with_different_categories_merge_sorted():
    first, second = (cg.contingency(pd.Categorical(["y", "x"], order), [0, 0]) for order in (["y", "x"], ["x", "y"]))
    assert (first + second).row_labels.tolist() == ["x", "y"]


def test_a_series_is_relabelled_as_a_series():
    matching = cg.match_classes(["x", "y", "y"], [5, 7, 7], missing="drop")
    given = pd.Series([7, 5, 7], index=list("cab"), name="run")
    pd.testing.assert_series_equal(matching.relabel(given), given.map({5: "x", 7: "y"}))
    renamed = matching.relabel(pl.Series("run", [7, None, 5]))
    assert (renamed.name, renamed.to_list()) == ("run", ["y", None, "x"])


def test_a_frame_of_counts_is_named_as_a_crosstab():
    a, b = pd.Series(["x", "y", "y"], name="species"), pd.Series([0, 0, 1], name="cluster")
    pd.testing.assert_frame_equal(cg.contingency(a, b).to_frame(), pd.crosstab(a, b))
    pd.testing.assert_frame_equal(cg.Contingency.from_counts(pd.crosstab(a, b)).to_frame(), pd.crosstab(a, b))
