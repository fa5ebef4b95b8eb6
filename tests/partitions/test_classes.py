import pandas as pd
import pytest
from hypothesis import given

import congruo as cg
from tests.kinds import PARTITIONS
from tests.optional import pl
from tests.oracles import partitions as oracle
from tests.partitions.support import label_pairs, table


def rows_of(result):
    return {label: tuple(row) for label, *row in result.to_frame().itertuples()}


@given(label_pairs())
def test_each_class_gets_the_match_that_sets_give(pair):
    a, b = pair[0].tolist(), ["gfedcba"[label] for label in pair[1]]
    assert rows_of(cg.per_class(a, b)) == oracle.per_class(a, b)


@pytest.mark.parametrize("kind", PARTITIONS)
def test_every_kind_of_partition_gets_the_match_that_sets_give(kind):
    a, b = (side.tolist() for side in PARTITIONS[kind](300))
    assert rows_of(cg.per_class(a, b)) == oracle.per_class(a, b)


def test_the_best_match_need_not_be_the_majority():
    result = cg.per_class(table([[0, 0, 0], [6, 0, 4], [90, 0, 0]]))
    assert (result.labels.tolist(), result.best.tolist(), result.majority.tolist()) == ([1, 2], [2, 0], [0, 0])


def test_missing_ignored_and_weighted_individuals_count_as_in_a_table():
    a, b = ["x", "x", None, "y", "y"], [0, -1, 1, 1, 0]
    result = cg.per_class(a, b, missing="class", ignore=-1, weights=[1, 9, 2, 0.5, 3])
    assert (result.labels.tolist(), result.size.tolist()) == (["x", "y", None], [1, 3.5, 2])


def test_frames_and_summaries_take_the_names_of_series():
    result = cg.per_class(pd.Series([0, 0, 1], name="leiden"), pd.Series(["<b>", "<b>", "T"], name="type"))
    assert result.to_frame().index.name == "leiden"
    assert "classes of leiden, each with its best match in type" in repr(result)
    assert "<b>" not in result._repr_html_()
    frame = cg.per_class(pl.Series("leiden", [0, 0, 1]), ["B", "B", "T"]).to_frame()
    assert frame["leiden", "size", "majority"].rows() == [(0, 2, "B"), (1, 1, "T")]
