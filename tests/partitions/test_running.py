"""Threads, forks, interruption and leaks."""

import gc
import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest

import congruo as cg
from tests.partitions.support import CALLS, every_index, related
from tests.support import assert_stops_on_ctrl_c, needs_fork


def every_call(a, b):
    return [call(a, b) for call in CALLS.values()]


@pytest.mark.parametrize("dtype", [int, "S2"])
def test_eight_threads_can_call_at_once(dtype):
    a, b = (np.arange(12).astype(dtype)[side] for side in related(530_000, 12, 10))
    expected = every_call(a, b)
    with ThreadPoolExecutor(8) as pool:
        np.testing.assert_equal(list(pool.map(every_call, [a] * 8, [b] * 8)), [expected] * 8)


def test_eight_threads_can_share_a_table():
    a, b = related(100_000, 60, 50)
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(every_index, [cg.contingency(a, b)] * 8)) == [every_index(a, b)] * 8


@needs_fork
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_counts_after_its_parent_has():
    a, b = related(600_000, 10, 10)
    expected = every_call(a, b)
    receiver, sender = multiprocessing.Pipe()
    child = multiprocessing.get_context("fork").Process(target=lambda: sender.send(every_call(a, b)), daemon=True)
    child.start()
    assert receiver.poll(30)
    np.testing.assert_equal(receiver.recv(), expected)
    child.join()


@pytest.mark.resources
def test_a_hundred_thousand_calls_leak_nothing():
    """The kernels' own allocations escape tracemalloc, so this watches the process."""
    a, b = related(50, 4, 3)
    inputs = [(a, b), (a.tolist(), b * 1.0)] * 25

    kept = []

    def memory_after(rounds, leak=0):
        for _ in range(rounds):
            every_call(a.astype(str), b.astype(str).astype(object))
            for pair in inputs:
                every_index(*pair)
            kept.append(b"x" * leak)
        gc.collect()
        return psutil.Process().memory_info().rss

    before, after = memory_after(10), memory_after(70)
    assert after - before < 2**19
    assert memory_after(1, leak=2**26) - after > 2**25, "the measure does not see a leak"


def long_matching():
    counted = cg.contingency(*related(10**6, 25_000, 18_000, copied=0))
    return lambda: cg.max_kappa(counted)


def long_count():
    labels = np.broadcast_to(1, 10**11)
    return lambda: cg.adjusted_rand(labels, labels)


def long_test():
    return lambda: cg.independence_test(*related(10**5, 30, 30), n_resamples=10**7)


def long_interval():
    counted = cg.contingency(*related(10**6, 1000, 1000, copied=0))
    return lambda: cg.confidence_interval(counted, index="max_kappa")


def long_pairwise():
    return lambda: cg.pairwise(list(related(20_000, 1400, 1400, copied=0)) * 100, index="max_kappa")


@pytest.mark.resources
@pytest.mark.parametrize("prepare", [long_count, long_matching, long_test, long_interval, long_pairwise])
def test_ctrl_c_stops_long_work_within_a_second(prepare):
    assert_stops_on_ctrl_c(prepare())
