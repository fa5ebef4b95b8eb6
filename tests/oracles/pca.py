"""Principal components from their definitions: in plain Python, and in decimals with hundreds of digits."""

import math
from decimal import Decimal, localcontext
from itertools import combinations
from operator import mul
from types import SimpleNamespace

import numpy as np


def dot(one, other):
    return sum(map(mul, one, other, strict=True))


def plain_scores(rows, count):
    """Scores from lists of floats, by power iteration on the cross-products. The eigenvalues must lie apart."""
    means = [sum(column) / len(rows) for column in zip(*rows, strict=True)]
    centred = [[value - mean for value, mean in zip(row, means, strict=True)] for row in rows]
    columns, axes = list(zip(*centred, strict=True)), []
    products = [[dot(one, other) for other in columns] for one in columns]
    for _ in range(count):
        previous, axis = [0.0] * len(means), [1.0] * len(means)
        while math.dist(axis, previous) > 1e-12:
            image = [dot(row, axis) for row in products]
            value = math.hypot(*image)
            previous, axis = axis, [entry / value for entry in image]
        axes.append(axis if max(axis, key=abs) > 0 else [-entry for entry in axis])
        products = [
            [entry - value * a * b for entry, b in zip(row, axis, strict=True)]
            for row, a in zip(products, axis, strict=True)
        ]
    return [[dot(row, axis) for axis in axes] for row in centred]


def jacobi(matrix, digits):
    """The eigenvalues and vectors of a symmetric matrix of Decimals, by plane rotations."""
    matrix, vectors = matrix.copy(), np.eye(len(matrix), dtype=int).astype(object)
    negligible = np.trace(matrix) * Decimal(10) ** (10 - digits)
    pairs = list(combinations(range(len(matrix)), 2))
    while any(abs(matrix[pair]) > negligible for pair in pairs):
        for i, j in pairs:
            if abs(matrix[i, j]) > negligible:
                angle = (matrix[j, j] - matrix[i, i]) / (2 * matrix[i, j])
                tangent = 1 / (abs(angle) + (angle**2 + 1).sqrt()).copy_sign(angle)
                rotation = np.array([[1, tangent], [-tangent, 1]]) / (tangent**2 + 1).sqrt()
                for target in (matrix, matrix.T, vectors):
                    target[:, [i, j]] = target[:, [i, j]] @ rotation
    order = np.argsort(matrix.diagonal())[::-1]
    return matrix.diagonal()[order], vectors[:, order]


def exact_pca(X, count, scale=False, digits=80):
    """The first `count` components, which must have positive variance, with FactoMineR's aids."""
    with localcontext(prec=digits):
        X = np.array([[Decimal(value) for value in row] for row in np.asarray(X, float).tolist()])
        n, centred = len(X), X - X.sum(axis=0) / len(X)
        if scale:
            centred = centred / np.sqrt((centred**2).sum(axis=0) / n)
        spectrum, axes = jacobi(centred.T @ centred / n, digits)
        values, axes = spectrum[:count], axes[:, :count]
        axes = axes * np.sign(axes[abs(axes).argmax(axis=0), range(count)])
        scores = centred @ axes
        correlations = centred.T @ scores / np.sqrt(np.outer((centred**2).sum(axis=0), (scores**2).sum(axis=0)))
        figures = {
            "eigenvalues": values,
            "axes": axes,
            "scores": scores,
            "explained_ratio": values / spectrum.sum(),
            "reconstruction_error": ((centred - scores @ axes.T) ** 2).sum() / n,
            "correlations": correlations,
            "cos2": scores**2 / (centred**2).sum(axis=1)[:, None],
            "contributions": 100 * scores**2 / (n * values),
            "variable_cos2": correlations**2,
            "variable_contributions": 100 * axes**2,
        }
        return SimpleNamespace(**{name: np.array(figure, float) for name, figure in figures.items()})


def svd_pca(X, count, scale=False):
    """Eigenvalues, axes and scores by LAPACK's SVD, for tables too large for decimals."""
    centred = np.asarray(X, float) - np.asarray(X[0], float)
    centred -= centred.mean(axis=0)
    if scale:
        centred /= centred.std(axis=0)
    left, values, right = np.linalg.svd(centred, full_matrices=False)
    signs = np.sign(right[range(count), abs(right[:count]).argmax(axis=1)])
    return SimpleNamespace(
        eigenvalues=values[:count] ** 2 / len(X),
        axes=right[:count].T * signs,
        scores=left[:, :count] * values[:count] * signs,
        reconstruction_error=(values[count:] ** 2).sum() / len(X),
    )


def svd_mca(rows, count):
    """Correspondence analysis of the indicator table, from its standardised residuals, with FactoMineR's aids."""
    names = [(j, answer) for j, column in enumerate(zip(*rows, strict=True)) for answer in dict.fromkeys(column)]
    table = np.array([[row[j] == answer for j, answer in names] for row in rows], float)
    shares = table / table.sum()
    row_masses, masses = shares.sum(axis=1)[:, None], shares.sum(axis=0)[:, None]
    left, values, right = np.linalg.svd((shares - row_masses * masses.T) / np.sqrt(row_masses * masses.T), False)
    scores, categories = left * values / np.sqrt(row_masses), right.T * values / np.sqrt(masses)
    between = table.mean(axis=0)[:, None] * (table.T @ scores / table.sum(axis=0)[:, None]) ** 2
    by_question = np.array([[j == question for j, _ in names] for question in range(len(rows[0]))]) @ between
    return SimpleNamespace(
        category_names=names,
        eigenvalues=values[:count] ** 2,
        explained_ratio=values[:count] ** 2 / (values**2).sum(),
        scores=scores[:, :count],
        cos2=(scores**2 / (scores**2).sum(axis=1, keepdims=True))[:, :count],
        contributions=100 * left[:, :count] ** 2,
        categories=categories[:, :count],
        variable_cos2=(categories**2 / (categories**2).sum(axis=1, keepdims=True))[:, :count],
        variable_contributions=100 * right[:count].T ** 2,
        correlation_ratios=by_question[:, :count] / values[:count] ** 2,
    )
