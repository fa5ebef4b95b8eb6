"""Time every runner of every race in bench/races/."""

import functools
import importlib
import pkgutil
import time

import pytest

from bench import races
from bench.race import Timed

SECONDS_PER_RUNNER = 1.0
RACES = {
    race.title: race
    for module in pkgutil.iter_modules(races.__path__)
    for race in importlib.import_module(f"bench.races.{module.name}").RACES
}


@functools.lru_cache(maxsize=1)
def inputs_of(title):
    return RACES[title].inputs()


@pytest.mark.parametrize(("title", "runner"), [(title, runner) for title in RACES for runner in RACES[title].runners])
def test_runner(benchmark, results, title, runner):
    race, inputs = RACES[title], inputs_of(title)
    run = functools.partial(race.runners[runner], *inputs)
    time.sleep(0.3)  # the last runner's BLAS threads spin for a while
    start = time.perf_counter()
    result = run()
    seconds = time.perf_counter() - start
    if isinstance(result, Timed):
        repeats = [run() for _ in range(min(int(SECONDS_PER_RUNNER / seconds), 5))]
        seconds, result = min([result, *repeats], key=lambda timed: timed.seconds)
    elif seconds < 3 * SECONDS_PER_RUNNER:
        benchmark.group = title
        benchmark.pedantic(run, rounds=min(max(int(SECONDS_PER_RUNNER / seconds), 3), 5000))
        seconds = benchmark.stats.stats.median
    assert seconds > 0
    results.setdefault(title, []).append(
        (runner, seconds, race.targets.get(runner), race.score and race.score(result, *inputs))
    )
