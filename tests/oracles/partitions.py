"""Every index from its definition, in plain Python. Ratios are exact fractions until the last step."""

import itertools
import math
from collections import Counter
from fractions import Fraction


def table(a, b):
    """The counts of a pair of label sequences, as a list of rows."""
    cells = Counter(zip(a, b, strict=True))
    rows, cols = (dict.fromkeys(side) for side in zip(*cells, strict=True))
    return [[cells[row, col] for col in cols] for row in rows]


def margins(counts):
    return sum(map(sum, counts)), list(map(sum, counts)), list(map(sum, zip(*counts, strict=True)))


def transposed(counts):
    return [list(col) for col in zip(*counts, strict=True)]


def without_empty_classes(counts):
    return transposed([col for col in transposed([row for row in counts if any(row)]) if any(col)])


def filled_cells(counts):
    """Each non-zero count with its row total and its column total."""
    _, rows, cols = margins(counts)
    return [(x, r, c) for row, r in zip(counts, rows, strict=True) for x, c in zip(row, cols, strict=True) if x]


def pair_counts(counts):
    """The pairs put together by both partitions, by a alone, by b alone, and by neither."""
    n, rows, cols = margins(counts)
    both, in_a, in_b = (sum(math.comb(x, 2) for x in sizes) for sizes in (itertools.chain(*counts), rows, cols))
    return both, in_a - both, in_b - both, math.comb(n, 2) - in_a - in_b + both


def rand(counts):
    both, only_a, only_b, neither = pair_counts(counts)
    return (both + neither) / (both + only_a + only_b + neither)


def adjusted_rand(counts):
    both, only_a, only_b, neither = pair_counts(counts)
    spread = (both + only_a) * (only_a + neither) + (both + only_b) * (only_b + neither)
    return 2 * (both * neither - only_a * only_b) / spread


def asymmetric_rand(counts):
    both, only_a, only_b, neither = pair_counts(counts)
    return (both + only_b + neither) / (both + only_a + only_b + neither)


def jaccard(counts):
    both, only_a, only_b, _ = pair_counts(counts)
    return both / (both + only_a + only_b)


def fowlkes_mallows(counts):
    both, only_a, only_b, _ = pair_counts(counts)
    return both and both / math.sqrt((both + only_a) * (both + only_b))


def pair_precision(counts):
    both, _, only_b, _ = pair_counts(counts)
    return both / (both + only_b) if only_b else 1.0


def pair_recall(counts):
    return pair_precision(transposed(counts))


def pair_f1(counts):
    both, only_a, only_b, _ = pair_counts(counts)
    return 2 * both / (2 * both + only_a + only_b)


def bcubed_precision(counts):
    return float(sum(x * Fraction(x, c) for x, _, c in filled_cells(counts)) / margins(counts)[0])


def bcubed_recall(counts):
    return bcubed_precision(transposed(counts))


def bcubed_f1(counts):
    return 2 / (1 / bcubed_precision(counts) + 1 / bcubed_recall(counts))


def element_similarity(counts):
    return float(sum(x * Fraction(x, max(r, c)) for x, r, c in filled_cells(counts)) / margins(counts)[0])


def _relational_cosine(counts, a_offset, b_offset):
    """The cosine between the two n x n matrices "same class", each less its offset."""
    n = margins(counts)[0]
    both, only_a, only_b, neither = pair_counts(counts)
    kinds = [(n + 2 * both, 1, 1), (2 * only_a, 1, 0), (2 * only_b, 0, 1), (2 * neither, 0, 0)]
    kinds = [(size, x - a_offset, y - b_offset) for size, x, y in kinds]
    norms = sum(size * x * x for size, x, _ in kinds) * sum(size * y * y for size, _, y in kinds)
    return norms and float(sum(size * x * y for size, x, y in kinds)) / math.sqrt(norms)


def rv(counts):
    return _relational_cosine(counts, 0, 0)


def j_index(counts):
    return _relational_cosine(counts, Fraction(1, len(counts)), Fraction(1, len(counts[0])))


def _log(top, bottom):
    return math.log1p((top - bottom) / bottom) if 2 * top > bottom else math.log(top / bottom)


def entropy(sizes):
    n = sum(sizes)
    return math.fsum(size / n * _log(n, size) for size in sizes)


def mutual_info(counts):
    n = margins(counts)[0]
    return math.fsum(x / n * _log(n * x, r * c) for x, r, c in filled_cells(counts))


def variation_of_information(counts):
    n = margins(counts)[0]
    return math.fsum(x / n * _log(r * c, x * x) for x, r, c in filled_cells(counts))


def conditional_entropy(counts):
    n = margins(counts)[0]
    return math.fsum(x / n * _log(r, x) for x, r, _ in filled_cells(counts))


def normalized_mutual_info(counts):
    _, rows, cols = margins(counts)
    return 2 * mutual_info(counts) / (entropy(rows) + entropy(cols))


def homogeneity(counts):
    return mutual_info(counts) / entropy(margins(counts)[1]) if len(counts) > 1 else 1.0


def completeness(counts):
    return homogeneity(transposed(counts))


def v_measure(counts):
    h, c = homogeneity(counts), completeness(counts)
    return h * c and 2 * h * c / (h + c)


def expected_information(counts):
    n, rows, cols = margins(counts)
    return math.fsum(
        math.comb(r, k) * math.comb(n - r, c - k) / math.comb(n, c) * k / n * _log(n * k, r * c)
        for r, c in itertools.product(rows, cols)
        for k in range(max(1, r + c - n), min(r, c) + 1)
    )


def adjusted_mutual_info(counts):
    _, rows, cols = margins(counts)
    expected = expected_information(counts)
    return (mutual_info(counts) - expected) / ((entropy(rows) + entropy(cols)) / 2 - expected)


def cramers_v(counts):
    degrees = min(len(counts), len(counts[0])) - 1
    return degrees and math.sqrt((sum(Fraction(x * x, r * c) for x, r, c in filled_cells(counts)) - 1) / degrees)


def goodman_kruskal_tau(counts):
    n, _, cols = margins(counts)
    blind = Fraction(sum(c * c for c in cols), n)
    informed = sum(Fraction(x * x, r) for x, r, _ in filled_cells(counts))
    return float((informed - blind) / (n - blind)) if len(cols) > 1 else 1.0


def _padded(counts):
    size = max(len(counts), len(counts[0]))
    return [[*row, *[0] * (size - len(row))] for row in [*counts, *[[]] * (size - len(counts))]]


def all_pairings(counts):
    """The exact kappa and accuracy of every one-to-one pairing."""
    counts = _padded(counts)
    n, rows, cols = margins(counts)
    for partners in itertools.permutations(range(len(counts))):
        agreed = sum(row[j] for row, j in zip(counts, partners, strict=True))
        chance = sum(r * cols[j] for r, j in zip(rows, partners, strict=True))
        yield Fraction(n * agreed - chance, n * n - chance) if agreed < n else 1, Fraction(agreed, n)


def max_kappa(counts):
    return float(max(all_pairings(counts))[0])


def matched_accuracy(counts):
    return float(max(accuracy for _, accuracy in all_pairings(counts)))


def _best_total(gains):
    gains = _padded(gains)
    orders = itertools.permutations(range(len(gains)))
    return max(sum(row[j] for row, j in zip(gains, order, strict=True)) for order in orders)


def normalized_clustering_accuracy(counts):
    best = _best_total([[Fraction(x, sum(row)) for x in row] for row in counts])
    return float(max(best - 1, 0) / (len(counts) - 1)) if len(counts) > 1 else 0.0


def pair_sets_index(counts):
    n, rows, cols = margins(counts)
    best = _best_total([[Fraction(x, max(sum(row), c)) for x, c in zip(row, cols, strict=True)] for row in counts])
    chance = Fraction(sum(map(min, sorted(rows, reverse=True), sorted(cols, reverse=True), strict=False)), n)
    return float(max(best - chance, 0) / (max(len(rows), len(cols)) - chance))


def hungarian(gains):
    """Each row's column in the pairing of largest gain, by shortest augmenting paths. No more rows than columns."""
    gains = [list(row) for row in gains]
    width = len(gains[0])
    prices, owners, partners = [0] * width, [None] * width, [None] * len(gains)
    for root in range(len(gains)):
        distances, sources, unsettled = [math.inf] * width, [None] * width, set(range(width))
        row, offset = root, 0
        while row is not None:
            for j in unsettled:
                if offset + prices[j] - gains[row][j] < distances[j]:
                    distances[j], sources[j] = offset + prices[j] - gains[row][j], row
            col = min(unsettled, key=distances.__getitem__)
            unsettled.remove(col)
            if (row := owners[col]) is not None:
                offset = distances[col] - prices[col] + gains[row][col]
        for j in set(range(width)) - unsettled:
            prices[j] += distances[col] - distances[j]
        while col is not None:
            row = owners[col] = sources[col]
            partners[row], col = col, partners[row]
    return partners


def dinkelbach(counts, solve=hungarian):
    """The largest kappa of a table too large for `max_kappa`."""
    counts = _padded(counts)
    n, rows, cols = margins(counts)
    best = 0.0
    while True:
        gains = [
            [n * x - (1 - best) * r * c for x, c in zip(row, cols, strict=True)]
            for row, r in zip(counts, rows, strict=True)
        ]
        partners = solve(gains)
        agreed = sum(row[j] for row, j in zip(counts, partners, strict=True))
        chance = sum(r * cols[j] for r, j in zip(rows, partners, strict=True))
        kappa = (n * agreed - chance) / (n * n - chance)
        if kappa <= best:
            return best
        best = kappa


def classes_by_label(labels):
    members = {}
    for individual, label in enumerate(labels):
        members.setdefault(label, set()).add(individual)
    return members


def per_class(a, b):
    """For each label of a: its size, best match, Jaccard index, precision, recall and commonest label."""
    theirs, rows = dict(sorted(classes_by_label(b).items())), {}
    for label, own in sorted(classes_by_label(a).items()):
        best = max(theirs, key=lambda other: Fraction(len(own & theirs[other]), len(own | theirs[other])))
        majority = max(theirs, key=lambda other: len(own & theirs[other]))
        shared, match = len(own & theirs[best]), theirs[best]
        rows[label] = len(own), best, shared / len(own | match), shared / len(match), shared / len(own), majority
    return rows


def mean_overlaps(labels, partitions):
    """For each individual, the mean of n_ij / max(r_i, c_j) over the partitions that label it with other than -1."""
    overlaps = [[] for _ in labels]
    for partition in partitions:
        pairs = {k: pair for k, pair in enumerate(zip(labels, partition, strict=True)) if -1 not in pair}
        cells = Counter(pairs.values())
        rows, cols = (Counter(pair[side] for pair in pairs.values()) for side in (0, 1))
        for k, (row, col) in pairs.items():
            overlaps[k].append(cells[row, col] / max(rows[row], cols[col]))
    return [sum(own) / max(len(own), 1) for own in overlaps]
