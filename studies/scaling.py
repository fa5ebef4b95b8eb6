"""Every scaling method on every kind of data and on real tables, against checks that need no stored answer.

Run `python -m studies.scaling [stress] [peer] [landmarks] [chance] [groups]`. Each prints a row for each data set, with
a star on a figure that is out of bounds. `groups` also draws the maps, into figures/.
"""

import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from bench.data import dataset
from tests.kinds import COMPLETE, KINDS, Sample, standardised
from tests.scaling import sweep

SEED = 7  # the solver was tuned on 0
REAL = {"LetterRecognition": "mlbench", "Satellite": "mlbench", "Shuttle": "mlbench", "DNA": "mlbench"}
STANDARDISED = {"spam": "kernlab", "musk": "kernlab", "BostonHousing": "mlbench"}


def samples(n: int, kinds: tuple[str, ...] = COMPLETE) -> Iterator[tuple[str, Sample]]:
    for kind in kinds:
        yield kind, KINDS[kind](n, SEED)
    for name, package in (REAL | STANDARDISED).items():
        rows = np.random.default_rng(SEED).permutation(dataset(name, package))[:n]
        yield name, Sample(standardised(rows) if name in STANDARDISED else rows)


def report(name: str, figures: dict[str, float]) -> None:
    wrong = sweep.out_of_bounds(figures)
    print(f"{name:<26}" + "; ".join(f"{key} {value:+.4f}{'*' * (key in wrong)}" for key, value in figures.items()))


def run(check: Callable[[Sample], dict[str, float]], n: int, kinds: tuple[str, ...] = COMPLETE) -> None:
    print(f"\n{n:,} objects")
    for name, sample in samples(n, kinds):
        report(name, check(sample))


def stress() -> None:
    run(sweep.against_majorisation, 600, tuple(KINDS))
    run(sweep.against_majorisation, 2000)


def peer() -> None:
    run(sweep.against_scikit_learn, 1000)


def landmarks() -> None:
    run(lambda sample: sweep.through_landmarks(sample) | sweep.through_landmarks(sample, "sammon"), 10_000)


def chance() -> None:
    run(sweep.worthless_maps, 1000)


def groups() -> None:
    Path("figures").mkdir(exist_ok=True)
    every = list(samples(800))
    for page, first in enumerate(range(0, len(every), 16)):
        figure = Figure(figsize=(20, 16), layout="constrained")
        for (name, sample), row in zip(every[first : first + 16], figure.subplots(8, 10).reshape(16, 5), strict=False):
            maps = sweep.maps_of(sample, 200)
            report(name, sweep.groups_on(sample, maps))
            for (method, placed), ax in zip(maps.items(), row, strict=True):
                ax.scatter(*placed.embedding.T, s=3, c=sample.groups)
                ax.set(aspect="equal", adjustable="datalim", xticks=[], yticks=[])
                ax.set_title(f"{name}\n{method}{', degenerate' * placed.degenerate}", fontsize=10)
        figure.savefig(f"figures/kinds-{page + 1}.png", dpi=90)


if __name__ == "__main__":
    for study in (stress, peer, landmarks, chance, groups):
        if study.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            study()
