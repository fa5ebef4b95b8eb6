"""Plain Python versions of the statistics that read and compare maps, each straight from its definition."""

import itertools
import math


def dot(one, other):
    return math.fsum(a * b for a, b in zip(one, other, strict=True))


def centred(values):
    mean = math.fsum(values) / len(values)
    return [value - mean for value in values]


def pearson(one, other):
    one, other = centred(one), centred(other)
    return dot(one, other) / math.sqrt(dot(one, one) * dot(other, other))


def ranks(values):
    rank, below = {}, 0
    for value, equal in itertools.groupby(sorted(values)):
        count = len(list(equal))
        rank[value], below = below + (count + 1) / 2, below + count
    return [rank[value] for value in values]


def pvalue(statistic, n, orders):
    """`statistic(order)` is that with one input's rows taken in that order."""
    observed = statistic(list(range(n)))
    return (1 + sum(statistic(order) >= observed - 1e-10 * abs(observed) for order in orders)) / (1 + len(orders))


def mantel(one, other, order, method="pearson"):
    pairs = list(itertools.combinations(range(len(one)), 2))
    x, y = [one[i][j] for i, j in pairs], [other[order[i]][order[j]] for i, j in pairs]
    return pearson(x, y) if method == "pearson" else pearson(ranks(x), ranks(y))


def model_columns(term):
    if isinstance(term[0], float):
        return [term]
    return [[float(value == level) for value in term] for level in dict.fromkeys(term)]


def orthonormal(columns):
    """By Gram and Schmidt, after centring. Dependent columns are left out."""
    basis = []
    for column in map(centred, columns):
        size = math.sqrt(dot(column, column))
        for unit in basis * 2:
            along = dot(column, unit)
            column = [a - along * b for a, b in zip(column, unit, strict=True)]
        if (length := math.sqrt(dot(column, column))) > 1e-7 * size:
            basis.append([value / length for value in column])
    return basis


def squared(deltas):
    return [[delta**2 for delta in row] for row in deltas]


def basis_of(terms):
    return orthonormal([column for term in terms for column in model_columns(term)])


def explained(squares, terms):
    """The sum of squares that a model explains, and its degrees of freedom."""
    basis = basis_of(terms)
    return -sum(dot(unit, [dot(row, unit) for row in squares]) for unit in basis) / 2, len(basis)


def permanova(squares, terms, by="terms"):
    """The degrees of freedom, R-squared and pseudo-F of each term. Lists of floats are numbers, and others groups."""
    n = len(squares)
    total = math.fsum(map(math.fsum, squares)) / (2 * n)
    full, full_df = explained(squares, terms)
    table = []
    for k, term in enumerate(terms):
        others = terms[:k] if by == "terms" else terms[:k] + terms[k + 1 :]
        (without, without_df), (with_it, with_df) = explained(squares, others), explained(squares, [*others, term])
        gain, df = with_it - without, with_df - without_df
        table.append((df, gain / total, (gain / df) / ((total - full) / (n - 1 - full_df))))
    return table


def reduced_squares(deltas, terms, k, by, strata):
    """The squared dissimilarities less the effects, estimated within strata, of the model but for what term k adds."""
    n, before = len(deltas), terms[:k] if by == "terms" else terms[:k] + terms[k + 1 :]
    size, end = len(basis_of(before)), len(basis_of([*before, terms[k]]))
    whole = basis_of([*before, terms[k], *terms])
    fixed = [(unit, [0.0] * n) for unit in basis_of([strata])]  # each direction within strata, and its whole effect
    for effect in whole[:size] + whole[end:]:
        within = effect
        for unit, its_effect in fixed:
            along = dot(within, unit)
            within = [a - along * b for a, b in zip(within, unit, strict=True)]
            effect = [a - along * b for a, b in zip(effect, its_effect, strict=True)]
        length = math.sqrt(dot(within, within))
        fixed.append(([a / length for a in within], [a / length for a in effect]))
    keep = [[(i == j) - 1 / n - sum(effect[i] * unit[j] for unit, effect in fixed) for j in range(n)] for i in range(n)]
    half = [[dot(row, column) for column in squared(deltas)] for row in keep]
    gower = [[-dot(row, column) / 2 for column in keep] for row in half]
    return [[gower[i][i] + gower[j][j] - 2 * gower[i][j] for j in range(n)] for i in range(n)]


def variable_r2(points, variable):
    axes = [centred(axis) for axis in zip(*points, strict=True)]
    if isinstance(variable[0], float):
        return sum(pearson(unit, variable) ** 2 for unit in orthonormal(axes))
    basis = orthonormal(model_columns(variable))
    return sum(dot(unit, axis) ** 2 for unit in basis for axis in axes) / sum(dot(axis, axis) for axis in axes)


def weighted_scores(points, abundances):
    axes = list(zip(*points, strict=True))
    return [[dot(species, axis) / sum(species) for axis in axes] for species in zip(*abundances, strict=True)]


def procrustes_correlation(one, other):
    """For plane maps, read as complex numbers: the better of a rotation and a reflection."""
    z, w = ([complex(x, y) for x, y in zip(*map(centred, zip(*m, strict=True)), strict=True)] for m in (one, other))
    turned = abs(sum(a * b.conjugate() for a, b in zip(z, w, strict=True)))
    reflected = abs(sum(a * b for a, b in zip(z, w, strict=True)))
    return max(turned, reflected) / math.sqrt(sum(abs(a) ** 2 for a in z) * sum(abs(b) ** 2 for b in w))


def _row_products(table, debiased):
    """Double-centred, or U-centred as by Szekely and Rizzo."""
    n = len(table)
    products = [[0.0 if debiased and i == j else dot(table[i], table[j]) for j in range(n)] for i in range(n)]
    sums = [math.fsum(row) for row in products]
    per_row, overall = (n - 2, math.fsum(sums) / (n - 1) / (n - 2)) if debiased else (n, math.fsum(sums) / n**2)
    cells = [(i, j) for i in range(n) for j in range(n) if not (debiased and i == j)]
    return [products[i][j] - (sums[i] + sums[j]) / per_row + overall for i, j in cells]


def rv(x, y, debiased=False):
    of_x, of_y = _row_products(x, debiased), _row_products(y, debiased)
    return dot(of_x, of_y) / math.sqrt(dot(of_x, of_x) * dot(of_y, of_y))
