"""Entropies and mutual information of a table, in nats, and the mutual information expected by chance.

Every logarithm near 0 is a log1p of a difference formed without cancellation, so one stray individual among 10^12
keeps its digits.
"""

from libc.math cimport log, log1p
from libc.stdlib cimport free, malloc

from congruo._kernels.cells cimport Cells, Margin

cdef enum:
    LARGE_MEAN = 20000  # from here three moments give a cell's expectation to ten digits
    TABULATED = 22000  # ten standard deviations further

cdef double LOGARITHMS[TABULATED]
cdef Py_ssize_t count
for count in range(1, TABULATED):
    LOGARITHMS[count] = log1p(count - 1)


cdef struct Sum:  # a long double would do, but on Windows and Apple's processors it has no more digits than a double
    double rounded, lost


cdef inline void add(Sum* total, double term) noexcept nogil:
    """Knuth's two-sum."""
    cdef double rounded = total.rounded + term, taken = rounded - total.rounded
    total.lost += (total.rounded - (rounded - taken)) + (term - taken)
    total.rounded = rounded


cdef inline double value(Sum total) noexcept nogil:
    return total.rounded + total.lost


cdef inline double log_ratio(double larger, double smaller) noexcept nogil:
    cdef double excess = (larger - smaller) / smaller
    return log1p(excess) if excess < 1 else log(1 + min(excess, 1e300))  # as exact there, and quicker


cdef double entropy(const Margin* margin, double n) noexcept nogil:
    cdef Sum total = Sum(0, 0)
    cdef Py_ssize_t i
    for i in range(margin.size):
        add(&total, margin.totals[i] / n * log_ratio(n, margin.totals[i]))
    return value(total)


def entropies(Cells cells not None):
    """H(a), H(b) and their mutual information."""
    cdef double n = cells.total, row_entropy, col_entropy, count, row, col, excess
    cdef Sum shared = Sum(0, 0)
    cdef Py_ssize_t i, cell
    with nogil:
        row_entropy, col_entropy = entropy(&cells.row, n), entropy(&cells.col, n)
        for i in range(cells.n_rows):
            row = cells.row.totals[i]
            for cell in range(cells.starts[i], cells.starts[i + 1]):
                count, col = cells.values[cell], cells.col.totals[cells.columns[cell]]
                # n n_ij / (r c) - 1, by the determinant of the 2 x 2 table around the cell.
                excess = count / row * ((n - row - (col - count)) / col) - (row - count) / row * ((col - count) / col)
                add(&shared, count / n * log1p(min(max(excess, -1 + 1e-16), 1e300)))
    return row_entropy, col_entropy, max(0.0, min(value(shared), row_entropy, col_entropy))


def conditional_entropy(Cells cells not None, bint given_rows):
    """H(b | a), or else H(a | b), summed directly: it is tiny beside the entropies of nearly equal partitions."""
    cdef Sum total = Sum(0, 0)
    cdef const Margin* margin = &cells.row if given_rows else &cells.col
    cdef bint tabulate = cells.whole and cells.n_cells > 4 * margin.size
    cdef double count
    cdef Py_ssize_t i, cell, given
    cdef double* logarithms = <double*>malloc((margin.size + 1) * sizeof(double))
    if logarithms == NULL:
        raise MemoryError
    with nogil:
        for given in range(margin.size if tabulate else 0):
            logarithms[given] = log(margin.totals[given])
        for i in range(cells.n_rows):
            for cell in range(cells.starts[i], cells.starts[i + 1]):
                count, given = cells.values[cell], i if given_rows else cells.columns[cell]
                if tabulate and count < TABULATED and 2 * count < margin.totals[given]:  # far enough apart to subtract
                    add(&total, count / cells.total * (logarithms[given] - LOGARITHMS[<Py_ssize_t>count]))
                else:
                    add(&total, count / cells.total * log_ratio(margin.totals[given], count))
    free(logarithms)
    return value(total)


cdef double expected_term(double r, double c, double n) noexcept nogil:
    """E[k log(k / mean)] for the hypergeometric count k of a cell with totals r and c."""
    cdef double mean = r * c / n, rest = n - r - c, variance, third
    if mean >= LARGE_MEAN:
        variance = mean * ((n - r) / n) * ((n - c) / (n - 1))
        third = variance * ((n - 2 * r) / n) * ((n - 2 * c) / (n - 2))
        return (variance / 2 - third / (6 * mean) + variance * variance / (4 * mean * mean)) / mean
    # Probabilities relative to the mode's, walking outward until they vanish.
    cdef double lowest = max(0.0, -rest), highest = min(r, c, TABULATED - 1.0)
    cdef double mode = min(max(<double><Py_ssize_t>((r + 1) * (c + 1) / (n + 2)), lowest), highest)
    cdef double pivot = max(mode, 1.0), log_pivot = LOGARITHMS[<Py_ssize_t>pivot]
    cdef double k = mode, chance = 1, mass = 1, total = 0
    while k < highest and chance > 1e-18:
        chance *= (r - k) * (c - k) / ((k + 1) * (rest + k + 1))
        k += 1
        mass += chance
        total += chance * k * (LOGARITHMS[<Py_ssize_t>k] - log_pivot)
    k, chance = mode, 1
    while k > lowest and chance > 1e-18:
        chance *= k * (rest + k) / ((r - k + 1) * (c - k + 1))
        k -= 1
        mass += chance
        total += chance * k * (LOGARITHMS[<Py_ssize_t>k] - log_pivot)
    return total / mass + mean * log_ratio(pivot, mean)


def expected_information(const double[::1] row_sizes, const double[::1] row_repeats,
                         const double[::1] col_sizes, const double[::1] col_repeats, double n):
    """The expected mutual information of all cells, given each side's class sizes and how often each occurs."""
    if row_sizes.shape[0] != row_repeats.shape[0] or col_sizes.shape[0] != col_repeats.shape[0]:
        raise ValueError("one number of repeats per size is needed")
    cdef Sum total = Sum(0, 0)
    cdef Py_ssize_t i, j
    with nogil:
        for i in range(row_sizes.shape[0]):
            for j in range(col_sizes.shape[0]):
                add(&total, row_repeats[i] * col_repeats[j] * expected_term(row_sizes[i], col_sizes[j], n))
    return value(total) / n
