"""The jobs of the placement kernels in plain Python. Dissimilarities and weights are condensed lists."""

import math
import random
from itertools import combinations, groupby


def distances(rows):
    return [math.dist(a, b) for a, b in combinations(rows, 2)]


def terms(deltas, n, weights=None, sammon=False):
    """(i, j, delta, w) for each pair that counts."""
    weights = [1.0] * len(deltas) if weights is None else weights
    return [
        (i, j, delta, weight / delta if sammon else weight)
        for (i, j), delta, weight in zip(combinations(range(n), 2), deltas, weights, strict=True)
        if not math.isnan(delta) and weight > 0 and not (sammon and delta == 0)
    ]


def stress(deltas, points, weights=None, sammon=False):
    """Raw, normalized and per point."""
    per_point, normaliser = [0.0] * len(points), 0.0
    for i, j, delta, weight in terms(deltas, len(points), weights, sammon):
        half = weight * (delta - math.dist(points[i], points[j])) ** 2 / 2
        per_point[i] += half
        per_point[j] += half
        normaliser += weight * delta**2
    raw = math.fsum(per_point)
    return raw, raw / normaliser if normaliser else math.inf if raw else 0.0, per_point


def guttman_transform(deltas, points):
    n = len(points)
    moved = [[0.0] * len(point) for point in points]
    for (i, j), delta in zip(combinations(range(n), 2), deltas, strict=True):
        distance = math.dist(points[i], points[j])
        ratio = delta / distance / n if distance else 0.0
        for axis, (a, b) in enumerate(zip(points[i], points[j], strict=True)):
            moved[i][axis] += ratio * (a - b)
            moved[j][axis] -= ratio * (a - b)
    return moved


def anneal(deltas, n, sammon=False, epochs=30, seed=0):
    """A plane map by stochastic descent, one pair at a time, from a random start."""
    rng, pairs = random.Random(seed), terms(deltas, n, None, sammon)
    size = sum(pair[2] for pair in pairs) / len(pairs)
    points = [complex(rng.gauss(0, size), rng.gauss(0, size)) for _ in range(n)]
    for epoch in range(epochs):
        step = 0.5 * 0.01 ** (epoch / (epochs - 1)) * (size if sammon else 1)
        rng.shuffle(pairs)
        for i, j, delta, weight in pairs:
            gap = points[i] - points[j]
            move = gap * min(step * weight, 0.5) * (1 - delta / (abs(gap) or 1))
            points[i] -= move
            points[j] += move
    return [(point.real, point.imag) for point in points]


def nonmetric_stress(deltas, points, ties, weights=None):
    """Sum w (dhat - d)^2 / sum w d^2, by sorting and pooling adjacent violators."""
    pairs = sorted(
        (delta, math.dist(points[i], points[j]), w) for i, j, delta, w in terms(deltas, len(points), weights)
    )
    levels = [[pair] for pair in pairs] if ties == "primary" else [list(g) for _, g in groupby(pairs, lambda p: p[0])]
    blocks = []
    for level in levels:
        total, weight, count = sum(d * w for _, d, w in level), sum(w for _, _, w in level), len(level)
        while blocks and blocks[-1][0] / blocks[-1][1] > total / weight:
            total, weight, count = (a + b for a, b in zip(blocks.pop(), (total, weight, count), strict=True))
        blocks.append((total, weight, count))
    fitted = [total / weight for total, weight, count in blocks for _ in range(count)]
    raw = math.fsum(w * (dhat - d) ** 2 for dhat, (_, d, w) in zip(fitted, pairs, strict=True))
    return raw / math.fsum(w * d * d for _, d, w in pairs) if raw else 0.0


def trustworthiness(rows, points, n_neighbors):
    """For data without ties."""
    n, excess = len(rows), 0

    def by_nearness(table, i):
        return sorted((j for j in range(n) if j != i), key=lambda j: math.dist(table[i], table[j]))

    for i in range(n):
        ranks = {j: rank for rank, j in enumerate(by_nearness(rows, i), 1)}
        excess += sum(max(ranks[j] - n_neighbors, 0) for j in by_nearness(points, i)[:n_neighbors])
    return 1 - 2 * excess / (n * n_neighbors * (2 * n - 3 * n_neighbors - 1))
