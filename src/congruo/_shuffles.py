"""The order of the rows of a Dask collection.

A join or a shuffle delivers a partition's rows in the order in which its parts arrive, which differs from run to run.
"""

from typing import Any

from congruo._checks import library_of


def shuffles_of(data: Any) -> frozenset[str]:
    """The runs, on disk or between workers, that decide the order of the rows."""
    if library_of(data) != "dask":
        return frozenset()
    graph = (data.optimize() if hasattr(data, "divisions") else data).__dask_graph__()
    names = {key: key if isinstance(key, str) else str(key[0]) for key in graph}
    return frozenset(
        name
        for key, name in names.items()
        if name.startswith(("zpartd-", "shuffle-barrier-"))
        and "Rechunk" not in type(getattr(graph[key], "spec", None)).__name__  # an array's rechunking keeps the order
    )


def check_order(lazy: Any, computed: Any, name: str) -> None:
    """Refuse rows that another run would give in another order. A sorted index without repeats fixes theirs."""
    if shuffles_of(lazy) and not (getattr(lazy, "known_divisions", False) and computed.index.is_unique):
        raise ValueError(
            f"the rows of {name} cannot be paired with any others: a Dask join or shuffle leaves rows in a different "
            "order each time that it runs. Call frame = frame.compute() once, and take every input from that"
        )


def compute_in_order(data: Any, name: str = "an input") -> Any:
    """A Dask collection computed, if its rows come in a known order; anything else as it is."""
    if library_of(data) != "dask":
        return data
    computed = data.compute()
    check_order(data, computed, name)
    return computed
