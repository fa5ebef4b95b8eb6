"""k-means, the mixture likelihood and the simulation of concordance, written the plain way."""

import itertools
import math
import random
from collections import Counter

import numpy as np
from scipy import special, stats


def inertia(X, labels):
    return sum(((X[labels == label] - X[labels == label].mean(axis=0)) ** 2).sum() for label in np.unique(labels))


def log_joint_densities(model, X):
    """One row per class."""
    return np.array(
        [
            np.log(share) + stats.multivariate_normal(mean, _factored(covariance)).logpdf(X)
            for share, mean, covariance in zip(model.proportions, model.means, model.covariances, strict=True)
        ]
    )


def _factored(covariance):
    return stats.Covariance.from_cholesky(
        np.linalg.cholesky(covariance if covariance.ndim == 2 else np.diag(covariance))
    )


def log_likelihood(model, X):
    """The mean over the rows, as scikit-learn's `score`."""
    return special.logsumexp(log_joint_densities(model, X), axis=0).mean()


def lloyd(rows, k, generator):
    """One run from random rows, in pure Python."""
    centres, labels = generator.sample(rows, k), None
    while True:
        nearest = [min(range(k), key=lambda c, row=row: math.dist(row, centres[c])) for row in rows]
        if nearest == labels:
            return labels
        labels = nearest
        for c in range(k):
            if members := [row for row, label in zip(rows, labels, strict=True) if label == c]:
                centres[c] = [sum(axis) / len(members) for axis in zip(*members, strict=True)]


def four_indices(a, b):
    """J, RV, max kappa and the adjusted Rand index, for two partitions into the same number of classes."""
    cells, rows, cols, n = Counter(zip(a, b, strict=True)), Counter(a), Counter(b), len(a)
    s, u, v = (sum(count**2 for count in counts.values()) for counts in (cells, rows, cols))
    k = len(rows)

    def kappa(order):
        pairs = list(zip(rows, order, strict=True))
        chance = sum(rows[i] * cols[j] for i, j in pairs)
        return (n * sum(cells[pair] for pair in pairs) - chance) / (n * n - chance)

    expected = (u - n) * (v - n) / (n * n - n)
    return {
        "j_index": (k * k * s - k * (u + v) + n * n) / math.sqrt((k * (k - 2) * u + n * n) * (k * (k - 2) * v + n * n)),
        "rv": s / math.sqrt(u * v),
        "max_kappa": max(map(kappa, itertools.permutations(cols))),
        "adjusted_rand": (s - n - expected) / ((u + v) / 2 - n - expected),
    }


def simulate(model, n, blocks, n_replicates, seed):
    """Single random starts on a model with diagonal covariances, in pure Python."""
    generator, k, replicates = random.Random(seed), len(model.proportions), []
    means, deviations = model.means.tolist(), np.sqrt(model.covariances).tolist()
    for _ in range(n_replicates):
        classes = generator.choices(range(k), model.proportions.tolist(), k=n)
        rows = [list(map(generator.gauss, means[c], deviations[c], strict=True)) for c in classes]
        partitions = (lloyd([[row[j] for j in block] for row in rows], k, generator) for block in blocks)
        replicates.append(four_indices(*partitions))
    return {name: np.array([indices[name] for indices in replicates]) for name in replicates[0]}


def em_together(blocks, starts, full, n_steps, degrees=0, tied=False):
    """EM over all pairs of a class of each block, from independent partitions. Returns the table and the means.

    The classes are normal, or Student's if there are `degrees`. If `tied`, those of a block share their shape.
    """

    def densities_and_pulls(X, weights):
        shapes = [np.cov(X.T, aweights=weight, ddof=0) for weight in weights.T]
        pooled = np.average(shapes, axis=0, weights=weights.sum(axis=0))
        for weight, own in zip(weights.T, shapes, strict=True):
            mean, shape = weight @ X / weight.sum(), pooled if tied else own
            shape = shape if full else np.diag(shape.diagonal())
            squares = np.sum((X - mean) @ np.linalg.inv(shape) * (X - mean), axis=1)
            law = stats.multivariate_t(mean, shape, degrees) if degrees else stats.multivariate_normal(mean, shape)
            yield law.pdf(X), 1 / (degrees + squares) if degrees else np.ones(len(X))

    weights = [np.eye(start.max() + 1)[start] for start in starts]
    table = np.outer(*(side.sum(axis=0) for side in weights))
    for _ in range(n_steps):
        densities, pulls = np.moveaxis(list(map(list, map(densities_and_pulls, blocks, weights, strict=True))), 2, 0)
        joint = np.einsum("cd,ci,di->icd", table, *densities)
        joint /= joint.sum(axis=(1, 2), keepdims=True)
        table, weights = joint.sum(axis=0), [joint.sum(axis=2) * pulls[0].T, joint.sum(axis=1) * pulls[1].T]
    return table, [side.T @ X / side.sum(axis=0)[:, None] for X, side in zip(blocks, weights, strict=True)]


def answer_posteriors(proportions, probabilities, codes):
    """The mean log-likelihood of rows of codes, -1 being a gap, and their posterior probabilities. In pure Python."""
    total, posteriors = 0.0, []
    for row in codes:
        answered = [(table, code) for table, code in zip(probabilities, row, strict=True) if code >= 0]
        joint = [share * math.prod(table[c][code] for table, code in answered) for c, share in enumerate(proportions)]
        total += math.log(sum(joint))
        posteriors.append([chance / sum(joint) for chance in joint])
    return total / len(codes), posteriors


def answer_parameters(posteriors, codes, n_levels):
    """The proportions and probabilities that maximise the expected likelihood."""
    by_class = list(zip(*posteriors, strict=True))
    probabilities = [[[0.0] * count for _ in by_class] for count in n_levels]
    for c, weights in enumerate(by_class):
        for row, weight in zip(codes, weights, strict=True):
            for table, code in zip(probabilities, row, strict=True):
                if code >= 0:
                    table[c][code] += weight
    probabilities = [[[count / sum(counts) for count in counts] for counts in table] for table in probabilities]
    return [sum(weights) / len(codes) for weights in by_class], probabilities
