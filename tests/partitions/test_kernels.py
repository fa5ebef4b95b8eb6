"""Kernels refuse arrays of the wrong shape or type, since they read them without bounds checks."""

import numpy as np
import pytest

from congruo._kernels import cells, counting, factorize, information, random_tables, runs

LABELS, WINDOW, KEYS = np.array([0, 1, 1]), (0, 2, 0, 2), np.array([0, 1, 3], np.uint64)
TABLE = np.zeros((2, 2), np.uint32)


@pytest.mark.kernel
@pytest.mark.parametrize(
    ("kernel", "arguments"),
    [
        (counting.bounds, [LABELS[:0]]),
        (counting.bounds, [LABELS * 1.0]),
        (counting.total_of, [LABELS]),
        (counting.total_of, [np.ones(6)[::2]]),
        (counting.count_into, [LABELS, LABELS[:2], None, WINDOW, TABLE]),
        (counting.count_into, [LABELS, LABELS, np.ones(2), WINDOW, np.zeros((2, 2))]),
        (counting.count_into, [LABELS, LABELS, np.ones(3), WINDOW, TABLE]),
        (counting.count_into, [LABELS, LABELS, None, WINDOW, TABLE[:1]]),
        (counting.pack_keys, [LABELS, LABELS[:2], WINDOW, 1, KEYS.copy()]),
        (runs.count_runs, [LABELS, LABELS[:2], 8]),
        (cells.from_sorted_keys, [KEYS, np.ones(2), 1, WINDOW]),
        (cells.from_sorted_keys, [KEYS[::-1].copy(), None, 1, WINDOW]),
        (cells.from_sorted_keys, [KEYS + 4, None, 1, WINDOW]),
        (cells.from_sorted_keys, [KEYS, None, 2, WINDOW]),
        (factorize.factorize_bytes, [TABLE]),
        (factorize.factorize_bytes, [LABELS.astype(object)]),
        (factorize.factorize_strings, [LABELS]),
        (factorize.factorize_objects, [LABELS]),
        (information.expected_information, [np.ones(2), np.ones(1), np.ones(2), np.ones(2), 2]),
        (random_tables.draw_by_cells, [LABELS, LABELS + 1, 0, 1]),
        (random_tables.draw_by_individuals, [LABELS + 1, LABELS, 0, 1]),
    ],
)
def test_a_kernel_refuses_what_it_cannot_read(kernel, arguments):
    with pytest.raises((TypeError, ValueError), match=r"must|needed|no labels"):
        kernel(*arguments)
