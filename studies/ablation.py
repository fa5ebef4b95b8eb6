"""What each heuristic of the solver is worth: each is taken out in turn, on the kinds of data and on hard geometry.

Run `python -m studies.ablation`, with words of some titles to choose those. A row gives the input on which the removal
costs the most stress, and that on which it costs the most time. A heuristic stays if either passes 0.1% or 10%.
"""

import math
import sys
import time
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple
from unittest import mock

import numpy as np

import congruo as cg
from bench.data import dataset
from tests.kinds import KINDS, WITH_GAPS, Sample

SEEDS = range(5)
USUAL = ("noise_3", "noise_50", "clusters_16", "lognormal", "student", "mostly_zero", "separated", "duplicates")
RANKED = ("noise_16", "clusters_16", "five_point", "counts", "graph_paths")


@cache
def sample(name: str, n: int, seed: int) -> Sample:
    rng = np.random.default_rng(seed)
    rows = rng.normal(size=(n, 5))
    special = {
        "near duplicates": lambda: np.r_[rows[n // 5 :], rows[-(n // 5) :] + 1e-9 * rows[: n // 5]],
        "tight clusters": lambda: 1e-3 * rows + 1e3 * (np.arange(n) % 2)[:, None],
        "thin": lambda: rows * [1, 1, 0.1, 0.1, 0.1],
        "Shuttle": lambda: rng.permutation(dataset("Shuttle"))[:n],
    }
    if name not in special:
        return KINDS[name](n, seed)
    return Sample(special[name]())


class Ablation(NamedTuple):
    title: str
    name: str  # within congruo.scaling
    without: Any
    method: Callable[..., Any]
    n: int
    inputs: tuple[str, ...] = USUAL


def all_pairs(data: Any, **options: Any) -> Any:
    """A result whose stress is exact."""
    placed = cg.mds(data, landmarks=1000, **options)
    return mock.Mock(stress=cg.stress(data, placed, metric=options["metric"]))


def none_misplaced(_search: Any, points: np.ndarray) -> np.ndarray:
    return np.zeros(points.shape[1], bool)


HARD = ("near duplicates", "tight clusters")
ABLATIONS = [
    Ablation("a gentle first start", "solve.starts.GENTLEST", 1.0, cg.mds, 2000),
    Ablation("hard and random starts", "solve.starts.LADDER", (1,), cg.mds, 200),
    Ablation("further steps of the ladder", "solve.starts.LADDER", (1, 0), cg.mds, 100),
    Ablation("more than two starts", "solve.multistart.WORK_FOR_STARTS", 0, cg.mds, 100),
    Ablation("more starts for outliers", "solve.multistart.RUGGED", 1, cg.mds, 600),
    Ablation("more starts for weights", "solve.multistart.WEIGHTED", 1, cg.sammon, 300),
    Ablation("stopping when starts agree", "solve.multistart.AGREEING_SHARE", 99, cg.mds, 100),
    Ablation("reheating the best start", "solve.multistart.REHEATED", 0, cg.mds, 100),
    Ablation("relocation", "solve.relocation.MOST_AXES", 0, cg.mds, 600),
    Ablation("rounds of relocation", "solve.relocation.MOST_ROUNDS", 1, cg.mds, 2000),
    Ablation("relocation by regions", "solve.tiles.TileSearch.find_misplaced", none_misplaced, cg.mds, 2000),
    Ablation("a second annealing for heavy pairs", "solve.sgd.HEAVY", math.inf, cg.sammon, 300, HARD),
    Ablation("a limit on the visits", "solve.sgd.MOST_VISITS", 10**9, cg.mds, 4000, USUAL[:3]),
    Ablation("a sample of the shifts", "solve.sgd.MOST_SHIFTS", 10**9, cg.mds, 6000, USUAL[:3]),
    Ablation("an exact start for few objects", "solve.init.FEW_OBJECTS", 0, cg.mds, 60, ("noise_400", "mostly_zero")),
    Ablation("extra axes for few pairs", "solve.paths.EXTRA_AXES", 0, cg.mds, 600, WITH_GAPS),
    Ablation("tiles", "routes.large.FEWEST_OBJECTS", math.inf, cg.mds, 1000),
    Ablation("a sample's start for outliers", "routes.coreset.OUTLYING", math.inf, cg.mds, 3000, ("Shuttle",)),
    Ablation("three such starts for landmarks", "routes.sampled.SMALL_SAMPLES", 1, all_pairs, 10_000, ("Shuttle",)),
    Ablation("chances without the farthest", "transform.landmarks.MOST_SET_ASIDE", 0, all_pairs, 10_000, ("Shuttle",)),
    Ablation("calibrated landmarks", "transform.landmarks.MOST_CALIBRATED", 0, all_pairs, 6000, USUAL[:3]),
    Ablation("polishing", "routes.polish.FIRST_STEP", 0.0, all_pairs, 6000, USUAL[:3]),
    Ablation("a polish from the principal plane", "routes.polish.NEARLY_AS_WIDE", 2, all_pairs, 10_000, USUAL[:1]),
    Ablation("coarse ranks", "criteria.nonmetric.count_coarse_levels", int, cg.nonmetric_mds, 1200, RANKED[:2]),
    Ablation("exact ranks last", "criteria.nonmetric.NEGLIGIBLE_GAP", 1, cg.nonmetric_mds, 60, ("thin", *RANKED)),
]


def measure(ablation: Ablation, name: str) -> tuple[float, float]:
    """The geometric mean of the stress over several data sets, and the processor's time."""
    samples, before = [sample(name, ablation.n, seed) for seed in SEEDS], time.process_time()
    maps = [ablation.method(data, metric=metric, workers=1) for data, metric, _ in samples]
    stresses = [max(placed.stress.normalized, 1e-20) for placed in maps]
    return float(np.exp(np.log(stresses).mean())), time.process_time() - before


def main(words: list[str]) -> None:
    cg.mds(sample("noise_16", 200, 0).data)  # the first call imports LAPACK
    for ablation in ABLATIONS:
        if words and not any(word in ablation.title for word in words):
            continue
        costs = {}
        for name in ablation.inputs:
            usual = measure(ablation, name)
            with mock.patch(f"congruo.scaling.{ablation.name}", ablation.without):
                costs[name] = np.divide(measure(ablation, name), usual) - 1
        worst = [max(costs, key=lambda name: costs[name][side]) for side in (0, 1)]
        figures = f"stress {costs[worst[0]][0]:+9.2%} {worst[0]:<25} time {costs[worst[1]][1]:+5.0%} {worst[1]}"
        print(f"{ablation.title:<36}{figures}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
