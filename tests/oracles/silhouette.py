"""The silhouette in plain Python."""

import math
from collections import Counter, defaultdict


def mean_silhouette(rows, labels):
    sizes, total = Counter(labels), 0.0
    for row, own in zip(rows, labels, strict=True):
        sums = defaultdict(float)
        for other, label in zip(rows, labels, strict=True):
            sums[label] += math.dist(row, other)
        if sizes[own] > 1:
            inside = sums.pop(own) / (sizes[own] - 1)
            outside = min(amount / sizes[label] for label, amount in sums.items())
            total += (outside - inside) / max(inside, outside)
    return total / len(rows)
