"""One partition against many at once: its tables with all of them, and each individual's nearest class.

`codes` has a row for each individual and an entry for each of the many partitions. Their classes are numbered in one
sequence, the columns; an entry that is no column, such as -1, says that the individual has no class there.
The one partition comes as its members, class by class: class j has members[starts[j]:starts[j + 1]].
Tables are compressed rows: class j has the cells from cell_starts[j] to cell_starts[j + 1].
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint32_t

import numpy as np

from congruo._kernels.common cimport prefetch

cdef enum:
    WIDTH = 16  # classes scored side by side
    AHEAD = 8

SIDE_BY_SIDE = WIDTH


cdef check_positions(positions, Py_ssize_t limit):
    values = np.asarray(positions)
    if values.size and not 0 <= values.min() <= values.max() < limit:
        raise ValueError("a position must lie within what it refers to")


cdef check_starts(const Py_ssize_t[::1] starts, Py_ssize_t count, Py_ssize_t length):
    cdef Py_ssize_t k
    cdef bint valid = starts.shape[0] == count + 1 > 0 and starts[0] >= 0 and starts[count] <= length
    for k in range(count if valid else 0):
        valid &= starts[k] <= starts[k + 1]
    if not valid:
        raise ValueError("the starts must ascend within what they cut, one for each part and one for the end")


cdef inline void prefetch_row(const int32_t* row, Py_ssize_t length) noexcept nogil:
    cdef Py_ssize_t m
    for m in range(0, length, 16):
        prefetch(row + m)


def count_cells(const int32_t[:, ::1] codes, const Py_ssize_t[::1] members, const Py_ssize_t[::1] starts,
                uint32_t n_columns):
    """The cell starts, and each cell's column and count."""
    cdef Py_ssize_t n_classes = starts.shape[0] - 1, n_partitions = codes.shape[1], last = members.shape[0] - 1
    check_positions(members, codes.shape[0])
    check_starts(starts, n_classes, members.shape[0])
    cdef Py_ssize_t room = min(members.shape[0] * n_partitions, n_classes * n_columns) + 1
    cdef Py_ssize_t[::1] cell_starts = np.zeros(n_classes + 1, np.intp)
    cdef int32_t[::1] columns = np.empty(room, np.int32)
    cdef double[::1] counts = np.empty(room)
    cdef uint32_t[::1] tally = np.zeros(n_columns + 1, np.uint32)
    cdef const int32_t* row
    cdef uint32_t column
    cdef Py_ssize_t j, k, m, n_cells = 0
    cdef bint crowded
    with nogil:
        for j in range(n_classes):
            # A large class scans all the columns afterwards; a small one notes those that it meets.
            crowded = (starts[j + 1] - starts[j]) * n_partitions > n_columns
            for k in range(starts[j], starts[j + 1]):
                row = &codes[members[k], 0]
                prefetch_row(&codes[members[min(k + AHEAD, last)], 0], n_partitions)
                for m in range(n_partitions):
                    column = min(<uint32_t>row[m], n_columns)
                    if not crowded:
                        columns[n_cells] = column
                        n_cells += (tally[column] == 0) & (column < n_columns)
                    tally[column] += 1
            if crowded:
                for column in range(n_columns):
                    columns[n_cells] = column
                    n_cells += tally[column] > 0
            for k in range(cell_starts[j], n_cells):
                counts[k], tally[columns[k]] = tally[columns[k]], 0
            cell_starts[j + 1] = n_cells
    return np.asarray(cell_starts), np.asarray(columns)[:n_cells], np.asarray(counts)[:n_cells]


def sum_own_cells(const int32_t[:, ::1] codes, const Py_ssize_t[::1] members, const Py_ssize_t[::1] starts,
                  uint32_t n_columns, const Py_ssize_t[::1] cell_starts, const int32_t[::1] columns,
                  const double[::1] values):
    """For each individual, the sum of the values of the cells that it falls in; 0 for one that is no member."""
    cdef Py_ssize_t n_classes = starts.shape[0] - 1, n_partitions = codes.shape[1], last = members.shape[0] - 1
    check_positions(members, codes.shape[0])
    check_positions(columns, n_columns)
    check_starts(starts, n_classes, members.shape[0])
    check_starts(cell_starts, n_classes, min(columns.shape[0], values.shape[0]))
    cdef double[::1] sums = np.zeros(codes.shape[0]), by_column = np.zeros(n_columns + 1)
    cdef const int32_t* row
    cdef double total
    cdef Py_ssize_t j, k, m
    with nogil:
        for j in range(n_classes):
            for k in range(cell_starts[j], cell_starts[j + 1]):
                by_column[columns[k]] = values[k]
            for k in range(starts[j], starts[j + 1]):
                row, total = &codes[members[k], 0], 0
                prefetch_row(&codes[members[min(k + AHEAD, last)], 0], n_partitions)
                for m in range(n_partitions):
                    total += by_column[min(<uint32_t>row[m], n_columns)]
                sums[members[k]] = total
            for k in range(cell_starts[j], cell_starts[j + 1]):
                by_column[columns[k]] = 0
    return np.asarray(sums)


def best_of_all(const int32_t[:, ::1] codes, const float[:, ::1] gains, const double[::1] costs, int32_t[::1] best):
    """Give each individual that has any column the class j with the largest sum of gains[column, j] - costs[j].

    The rows of `gains` are padded to a multiple of SIDE_BY_SIDE. Ties go to the first class.
    """
    cdef Py_ssize_t n_classes = costs.shape[0], padded = gains.shape[1]
    if best.shape[0] != codes.shape[0] or padded % WIDTH or padded < n_classes:
        raise ValueError("there must be a place for each individual, and padded gains for each class")
    cdef uint32_t n_columns = gains.shape[0]
    cdef float sums[WIDTH]
    cdef const float* gain
    cdef double score, highest
    cdef Py_ssize_t i, m, k, group, first, n_votes
    cdef int32_t winner
    with nogil:
        for i in range(codes.shape[0]):
            highest, winner, n_votes = -INFINITY, -1, 0
            for group in range(padded // WIDTH):
                first, n_votes = group * WIDTH, 0
                for k in range(WIDTH):
                    sums[k] = 0
                for m in range(codes.shape[1]):
                    if <uint32_t>codes[i, m] < n_columns:
                        gain = &gains[codes[i, m], first]
                        n_votes += 1
                        for k in range(WIDTH):
                            sums[k] += gain[k]
                for k in range(min(n_classes - first, <Py_ssize_t>WIDTH)):
                    score = sums[k] - n_votes * costs[first + k]
                    winner, highest = <int32_t>(first + k) if score > highest else winner, max(score, highest)
            best[i] = winner if n_votes else -1


def best_of_listed(const int32_t[:, ::1] codes, const Py_ssize_t[::1] column_starts, const int32_t[::1] classes,
                   const double[::1] gains, const double[::1] costs, const double[::1] ranks, int32_t[::1] best):
    """Likewise among the classes that an individual's columns list with a positive gain, or else the cheapest class.

    Classes whose mean gain is above 1 come first, by their `ranks`. A rank of 0 gives no such precedence.
    """
    cdef uint32_t n_columns = column_starts.shape[0] - 1
    check_starts(column_starts, column_starts.shape[0] - 1, min(classes.shape[0], gains.shape[0]))
    check_positions(classes, costs.shape[0])
    if best.shape[0] != codes.shape[0] or ranks.shape[0] != costs.shape[0]:
        raise ValueError("there must be a place for each individual, and a rank for each class")
    cdef double[::1] sums = np.zeros(costs.shape[0])
    cdef int32_t j, winner, cheapest = np.argmin(costs)
    cdef double score, highest, rank, top_rank
    cdef Py_ssize_t i, m, k, n_votes
    with nogil:
        for i in range(codes.shape[0]):
            top_rank, highest, winner, n_votes = 0, -INFINITY, cheapest, 0
            for m in range(codes.shape[1]):
                if <uint32_t>codes[i, m] < n_columns:
                    n_votes += 1
                    for k in range(column_starts[codes[i, m]], column_starts[codes[i, m] + 1]):
                        sums[classes[k]] += gains[k]
            for m in range(codes.shape[1]):
                if <uint32_t>codes[i, m] < n_columns:
                    for k in range(column_starts[codes[i, m]], column_starts[codes[i, m] + 1]):
                        j = classes[k]
                        if sums[j] == 0:
                            continue
                        rank = ranks[j] if sums[j] > n_votes else 0
                        score, sums[j] = sums[j] - n_votes * costs[j], 0
                        if rank > top_rank or (rank == top_rank and score > highest):
                            winner, top_rank, highest = j, rank, score
            best[i] = winner if n_votes else -1
