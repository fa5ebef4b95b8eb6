"""Threads, executors, interruption and memory."""

import multiprocessing
import os
import threading
import time
import tracemalloc
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import distributed
import numpy as np
import pytest

import congruo as cg
from tests.partitions.support import unpickled_unaligned
from tests.support import assert_stops_on_ctrl_c, needs_fork

BLOCKS = [0, 1], [2, 3]


def simulate(model, n=200, **options):
    null = cg.simulate_concordance(model, n, BLOCKS, **{"n_replicates": 300, "rng": 0} | options)
    return np.array(list(null.samples.values()))


def whole_test(blocks, **options):
    test = cg.concordance_test(*blocks, 3, n_replicates=200, rng=0, **options)
    return np.concatenate([*test.partitions, test.model.covariances.ravel(), *test.null.samples.values()])


@pytest.mark.parametrize("clusterer", [None, lambda X: X[:, 0] > 1])
@pytest.mark.parametrize("workers", [2, 7])
def test_any_number_of_workers_gives_the_same_bits(model, blocks, workers, clusterer):
    for function, data in ((simulate, model), (whole_test, blocks)):
        assert np.array_equal(*(function(data, workers=count, clusterer=clusterer) for count in (1, workers)))


@pytest.mark.parametrize(
    "make", [ThreadPoolExecutor, lambda size: ProcessPoolExecutor(size, multiprocessing.get_context("spawn"))]
)
def test_an_executor_gives_the_same_bits(model, blocks, make):
    with make(2) as executor:
        assert np.array_equal(simulate(model, executor=executor), simulate(model))
        assert np.array_equal(whole_test(blocks, executor=executor), whole_test(blocks))


def test_a_model_and_its_tasks_may_arrive_in_unaligned_buffers(model, blocks):
    class Remote(ThreadPoolExecutor):
        def submit(self, *call):
            return super().submit(*unpickled_unaligned(call))

    with Remote(1) as executor:
        assert np.array_equal(simulate(unpickled_unaligned(model), executor=executor), simulate(model))
        skewed = [np.exp(X / 3) for X in blocks]
        assert np.array_equal(whole_test(skewed, executor=executor, workers=3), whole_test(skewed, workers=1))


def test_tasks_wait_their_turn_when_there_are_many(model, monkeypatch):
    monkeypatch.setattr("congruo.concordance.replicates.TASKS_IN_FLIGHT", 3)
    with ThreadPoolExecutor(2) as executor:
        assert np.array_equal(simulate(model, executor=executor), simulate(model))


def test_a_dask_cluster_of_processes_gives_the_same_bits(model, blocks):
    here = os.getpid()

    def elsewhere(block):
        if os.getpid() == here:
            raise RuntimeError("ran in the client")
        return block[:, 0] > 1

    options = {"n_workers": 2, "threads_per_worker": 1, "processes": True, "host": "127.0.0.1"}
    with (
        distributed.LocalCluster(dashboard_address="127.0.0.1:0", **options) as cluster,
        cluster.get_client() as client,
    ):
        executor = client.get_executor()
        assert np.array_equal(simulate(model, executor=executor), simulate(model))
        assert np.array_equal(whole_test(blocks, executor=executor), whole_test(blocks))
        assert np.array_equal(
            simulate(model, executor=executor, clusterer=elsewhere), simulate(model, clusterer=lambda X: X[:, 0] > 1)
        )
        with pytest.raises(ZeroDivisionError):
            simulate(model, executor=executor, clusterer=lambda X: 1 / 0)


def test_calls_from_eight_threads_agree(blocks):
    expected = whole_test(blocks)
    with ThreadPoolExecutor(8) as pool:
        assert all(np.array_equal(result, expected) for result in pool.map(whole_test, [blocks] * 8))


@needs_fork
def test_a_forked_child_agrees_with_its_parent(blocks):
    expected = whole_test(blocks)
    receiver, sender = multiprocessing.Pipe()
    child = multiprocessing.get_context("fork").Process(target=lambda: sender.send(whole_test(blocks)), daemon=True)
    child.start()
    assert receiver.poll(60)
    assert np.array_equal(receiver.recv(), expected)
    child.join()


def test_a_clusterer_stays_on_the_calling_thread_unless_workers_is_given(model):
    threads = set()

    def noting(block):
        threads.add(threading.get_ident())
        time.sleep(0.001)
        return block[:, 0] > 1

    simulate(model, n_replicates=20, clusterer=noting)
    assert threads == {threading.get_ident()}
    simulate(model, n_replicates=20, clusterer=noting, workers=2)
    assert len(threads) == 2


@pytest.mark.parametrize("kind", [KeyError, StopIteration, InterruptedError])
@pytest.mark.parametrize("where", ["serial", "threads", "executor"])
def test_a_clusterers_exception_comes_out_unchanged_and_ends_the_work(model, where, kind):
    error, calls = kind("mine"), []

    def failing(block):
        calls.append(time.sleep(0.001))
        raise error

    with ThreadPoolExecutor(1) as executor:
        options = {"serial": {}, "threads": {"workers": 3}, "executor": {"executor": executor}}[where]
        with pytest.raises(kind) as caught:
            simulate(model, n_replicates=10**6, clusterer=failing, **options)
    assert caught.value is error
    assert len(calls) < 100


def test_progress_shows_a_bar_that_reaches_the_end(model, capsys):
    assert np.array_equal(simulate(model, progress=True), simulate(model))
    assert "300/300" in capsys.readouterr().err


LONG_CALLS = {
    "many replicates": lambda model, X: simulate(model, n_replicates=10**6, workers=3),
    "large replicates": lambda model, X: simulate(model, 10**6, n_init=10**4, workers=3),
    "fit": lambda model, X: cg.LatentClassModel.fit(X, 30, workers=3),
    "fit of answers": lambda model, X: cg.CategoricalModel.fit(X > 0, 30, n_init=1000, workers=3),
    "test": lambda model, X: cg.concordance_test(X, X, 30, n_init=1, workers=3),
}


@pytest.mark.resources
@pytest.mark.parametrize("name", LONG_CALLS)
def test_ctrl_c_stops_a_long_call_within_a_second_and_leaves_no_thread(model, name):
    X = np.random.default_rng(0).normal(size=(20_000, 60))
    assert_stops_on_ctrl_c(lambda: LONG_CALLS[name](model, X), after=0.5)


@pytest.mark.resources
def test_memory_grows_only_by_the_recorded_indices(model):
    def peak(n_replicates):
        tracemalloc.start()
        cg.simulate_concordance(model, 100, BLOCKS, n_replicates=n_replicates, n_init=1, workers=1)
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    peak(1)
    assert peak(9000) - peak(1000) < 1.25 * 8000 * 4 * 8
