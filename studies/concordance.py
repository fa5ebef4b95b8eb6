"""How often `concordance_test` gives each verdict, as tabulated in docs/concordance.md.

    python studies/concordance.py                          # every table; about half an hour
    python studies/concordance.py real --data-sets 100     # one of them, on more data

The real tables need scikit-learn, and R with mlbench, MASS and FactoMineR.
"""

import argparse
import io
import itertools
import subprocess
import sys
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd

import congruo as cg

sys.path.insert(0, str(Path(__file__).parents[1]))

from congruo.concordance.replicates import Experiment, Procedure
from congruo.concordance.sampling import Pool, Sampler
from studies.concordance_scenarios import HELD_OUT, SCENARIOS, Cell, shuffled
from tests.kinds import KINDS

SHUFFLED = 0.3
REPLICATES = 39
FIRST_SEED = 6000  # the constants were chosen on lower ones
# So many columns hide classes 4 deviations apart from k-means itself, and take most of the time.
WIDE = ("400 variables", "unit-length embeddings", "60 nominal answers", "sparse bits")
# These are measured in a way that loses much of the separation.
BLURRED = ("mostly zero", "Poisson counts", "counts with extra zeros", "counts", "half zero", "3 bits")

Draw = Callable[[np.random.Generator], list[Any]]


def verdicts(draw: Draw, k: int, share: float, count: int, key: Any = "", **options: Any) -> Counter[str]:
    """Of `count` data sets, each with that share of its second block's rows shuffled."""
    found: Counter[str] = Counter()
    for seed in range(FIRST_SEED, FIRST_SEED + count):
        rng = np.random.default_rng([zlib.crc32(str(key).encode()), seed])
        X1, X2 = draw(rng)
        test = cg.concordance_test(
            X1, shuffled(X2, share, rng), k, n_replicates=REPLICATES, rng=rng, workers=1, **options
        )
        found[test.verdict] += 1
    return found


def of_cell(cell: Cell, share: float, count: int) -> Counter[str]:
    return verdicts(cell.draw, cell.n_classes, share, count, tuple(cell))


def percent(found: Counter[str], verdict: str) -> str:
    return f"{100 * found[verdict] / found.total():.0f}"


def both(found: Counter[str]) -> str:
    return f"{percent(found, 'concordant')} / {percent(found, 'discordant')}"


def shapes(count: int) -> Iterator[list[Any]]:
    yield [
        "Scenario",
        "Data sets",
        "Separation 0.5",
        "1",
        "2",
        "3",
        "Clear",
        "Clear, 30% shuffled",
        "Clear, all shuffled",
    ]
    for name in SCENARIOS:
        size, clear = (count // 2, Cell(name, 8)) if name in WIDE else (count, Cell(name, 4))
        faint = size // 2 if name in WIDE else size
        found = [of_cell(Cell(name, separation), 0, faint) for separation in (0.5, 1, 2, 3)]
        found += [of_cell(clear, 0, size), of_cell(clear, SHUFFLED, size), of_cell(clear, 1, size // 2)]
        yield [name + " *" * (name in HELD_OUT), size, *map(both, found)]


def least_separation(block: np.ndarray, classes: np.ndarray) -> float:
    """Of two classes, along the line between their means, in deviations."""
    separations = []
    for pair in itertools.combinations([block[classes == c] for c in np.unique(classes)], 2):
        a, b = (rows @ (pair[0].mean(axis=0) - pair[1].mean(axis=0)) for rows in pair)
        separations.append((a.mean() - b.mean()) / np.sqrt((a.var() + b.var()) / 2))
    return min(separations)


def with_true_classes(cell: Cell, rng: np.random.Generator) -> tuple[float, bool, bool]:
    """The separation, whether the partitions agree beyond chance, and whether the true null finds shuffled rows."""
    classes, k = cell.classes(rng), cell.n_classes
    X1, X2 = (block.astype(float) for block in cell.blocks(classes, rng))
    a, b = cg.concordance_test(X1, X2, k, n_replicates=1, rng=rng, workers=1).partitions
    chance = cg.independence_test(a, b, index="adjusted_rand", n_resamples=999, rng=rng, workers=1).pvalue
    weights, p = np.eye(k)[:, classes], X1.shape[1]
    pools = [Pool.weighted(X1, range(p), weights), Pool.weighted(X2, range(p, 2 * p), weights)]
    sampler = Sampler(weights.mean(axis=1), 2 * p, pools, systematic=True)
    procedure = Procedure(k, 10, "k-means++", None)
    null = Experiment(sampler, p, cell.n, procedure, ("j_index",), int(rng.integers(2**63))).run(range(REPLICATES))
    pvalue = (1 + np.sum(null <= cg.j_index(a, shuffled(b, SHUFFLED, rng)))) / (1 + REPLICATES)
    return least_separation(X1, classes), chance <= 0.01, pvalue <= 0.05


def blurred(count: int) -> Iterator[list[Any]]:
    yield ["Scenario", "Left of 4", "Beyond chance", "True null rejects", "Left of 8", "As drawn", "30% shuffled"]
    for name in BLURRED:
        rng, far = np.random.default_rng(FIRST_SEED), Cell(name, 8)
        left, agree, rejects = np.mean([with_true_classes(Cell(name, 4), rng) for _ in range(count)], axis=0)
        samples = (far.classes(rng) for _ in range(count))
        left_of_far = np.mean([least_separation(far.blocks(classes, rng)[0], classes) for classes in samples])
        found = (both(of_cell(far, share, count)) for share in (0, SHUFFLED))
        yield [name, f"{left:.1f}", f"{100 * agree:.0f}", f"{100 * rejects:.0f}", f"{left_of_far:.1f}", *found]


def sizes(count: int) -> Iterator[list[Any]]:
    yield ["Scenario", "Separation", "n", "Sizes", "Data sets", "Concordant", "30% shuffled"]
    cells = [
        *map(Cell._make, itertools.product(["independent"], (3, 6), [400], ("equal", "unequal"))),
        *(Cell("independent", 4, n) for n in (50, 100, 200)),
        *(Cell("16 variables", 4, 400, sizes) for sizes in ("two", "six", "rare")),
        *map(Cell._make, itertools.product(("independent", "correlated"), (1, 2, 3), [2000], ["unequal"])),
        *map(Cell._make, itertools.product(("mixed", "lognormal"), (2, 4), [2000], ["unequal"])),
    ]
    for cell in cells:
        size = count if cell.n <= 400 else count // 4
        yield [*cell, size, *(both(of_cell(cell, share, size)) for share in (0, SHUFFLED))]


def kinds(count: int) -> Iterator[list[Any]]:
    yield ["Kind of data, drawn twice independently", "Data sets", "Verdicts"]
    for name, kind in KINDS.items():
        sample = kind(400)
        if sample.metric != "precomputed":
            size = count if sample.data.shape[1] < 100 else count // 5

            def draw(rng: np.random.Generator, kind: Any = kind) -> list[Any]:
                return [kind(400, seed).data for seed in rng.integers(2**32, size=2)]

            yield [name, size, both(verdicts(draw, 3, 0, size, name))]


def from_r(name: str, package: str, columns: str) -> pd.DataFrame:
    code = f"data({name}, package = '{package}'); write.csv({name}[{columns}], row.names = FALSE)"
    text = subprocess.run(["Rscript", "-e", code], check=True, capture_output=True, text=True).stdout
    return pd.read_csv(io.StringIO(text))


def real_tables() -> dict[str, tuple[pd.DataFrame, int]]:
    from sklearn import datasets

    return {
        "iris": (datasets.load_iris(as_frame=True).data, 3),
        "wine": (datasets.load_wine(as_frame=True).data, 3),
        "wdbc": (datasets.load_breast_cancer(as_frame=True).data, 2),
        "biopsy": (from_r("biopsy", "MASS", "2:10").dropna(), 2),
        "votes": (from_r("HouseVotes84", "mlbench", "-1"), 2),
        "vehicle": (from_r("Vehicle", "mlbench", "1:18"), 3),
        "ionosphere": (from_r("Ionosphere", "mlbench", "3:34"), 2),
        "crabs": (from_r("crabs", "MASS", "4:8"), 2),
        "tea": (from_r("tea", "FactoMineR", "1:18"), 2),
    }


def split_at_random(table: pd.DataFrame) -> Draw:
    return lambda rng: [table[half] for half in np.array_split(rng.permutation(table.columns), 2)]


def real(count: int) -> Iterator[list[Any]]:
    yield ["Table", "Classes", "`scale`", "As it is", "Half shuffled", "All shuffled"]
    for name, (table, k) in real_tables().items():
        for scale in (False, True) if name in ("wine", "wdbc") else (False,):
            draw, splits = split_at_random(table), {0: 2 * count, 0.5: count, 1: count}
            found = (verdicts(draw, k, share, size, name, scale=scale) for share, size in splits.items())
            yield [name, k, scale, *map(both, found)]


def seeds(count: int) -> Iterator[list[Any]]:
    yield ["Data", "Data sets", "Whose verdict differs between two seeds, at the default 1,000 replicates"]
    tables = real_tables()
    groups = {
        "normal classes, separation 4": [(Cell("independent", 4).draw, 3, 0)],
        "the same, 30% shuffled": [(Cell("independent", 4).draw, 3, SHUFFLED)],
        "normal classes, separation 3": [(Cell("independent", 3).draw, 3, 0)],
        "splits of the real tables": [(split_at_random(table), k, 0) for table, k in tables.values()],
    }
    for name, group in groups.items():
        changes, rng = 0, np.random.default_rng(FIRST_SEED)
        for draw, k, share in itertools.islice(itertools.cycle(group), count // 2):
            X1, X2 = draw(rng)
            X2 = shuffled(X2, share, rng)
            changes += len({cg.concordance_test(X1, X2, k, rng=rng, workers=1).verdict for _ in range(2)}) - 1
        yield [name, count // 2, changes]


def unclipped(data: Any, _scale: bool) -> tuple[np.ndarray, np.ndarray]:
    return data.points, data.steps


def special_cases(count: int) -> Iterator[list[Any]]:
    """Each is taken out in turn, by a stand-in, on a cell that needs it."""
    yield ["Special case", "Scenario", "Separation", "Shuffled", "With it", "Without"]
    cases = [
        ("a diagonal fit", "membership._rows_change_class", lambda *_: True, "exponential", 1, 0),
        ("a free fit", "membership._rows_change_class", lambda *_: False, "independent", 4, SHUFFLED),
        ("classes confirmed", "membership.LEAST_CONFIRMATION", 0, "banana", 0.5, 0),
        ("a least share misplaced", "membership.FEWEST_MISPLACED", 0.01, "one exponential variable", 4, 0),
        ("fitted tails", "membership.likeliest_degrees", lambda *_: 8, "uniform", 4, SHUFFLED),
        (
            "a start from both blocks",
            "membership._canonical_variates",
            lambda blocks: blocks[0].scores,
            "ordered answers with a style",
            4,
            SHUFFLED,
        ),
        ("far rows drawn in", "blocks._drawn_in", unclipped, "one value times 10⁷", 4, 0),
        ("grids spread", "blocks._steps", lambda points: np.zeros(len(points)), "3 bits", 2, 0),
        ("piles spread", "blocks._without_piles", lambda points, _: points, "half zero", 4, 0),
        ("spread only as seen", "blocks._communalities", lambda x, _: np.ones(len(x)), "sparse bits", 8, SHUFFLED),
        ("repeats left out", "blocks._without_repeats", lambda data, _: data, "answers given three times", 2, 0),
    ]
    for title, name, stand_in, scenario, separation, share in cases:
        usual = of_cell(Cell(scenario, separation), share, count)
        with mock.patch(f"congruo.concordance.{name}", stand_in):
            without = of_cell(Cell(scenario, separation), share, count)
        yield [title, scenario, separation, f"{share:.0%}", both(usual), both(without)]


TABLES = {table.__name__: table for table in (shapes, blurred, real, kinds, sizes, seeds, special_cases)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("table", nargs="?", choices=TABLES)
    parser.add_argument("--data-sets", type=int, default=30)
    options = parser.parse_args()
    print('Each entry is the percentage of "concordant" / of "discordant".')
    for name in [options.table] if options.table else TABLES:
        print()
        for row in TABLES[name](options.data_sets):
            print("|", " | ".join(map(str, row)), "|", flush=True)


if __name__ == "__main__":
    main()
