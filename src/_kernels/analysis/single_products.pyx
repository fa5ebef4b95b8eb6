"""The lower triangle of A'A for a float32 table A: runs of DEPTH products in float32, added up in float64.

A is first packed as [panel][row][PANEL columns], shifted towards its means and padded with zeros. A strip of three
panels then stays in the second cache while the others pass, LANES columns by three vectors at a time in registers.
"""

from congruo._kernels.common cimport prefetch_far
from congruo._kernels.lanes cimport LANES

cdef extern from * nogil:
    """
    typedef float singles __attribute__((vector_size(8 * LANES), aligned(4), may_alias));
    #define NO_SINGLES ((singles){0})
    """
    ctypedef float singles
    const singles NO_SINGLES

cdef enum:
    PANEL = 2 * LANES
    STRIP = 3 * PANEL
    DEPTH = 256  # short enough for a float32 sum to keep six digits

PANEL_WIDTH, STRIP_WIDTH = PANEL, STRIP


def pack(const float[:, :] table not None, const float[:, :] shifts not None, float[:, :, ::1] panels not None,
         Py_ssize_t first, Py_ssize_t last):
    """Write rows `first` to `last` of table - shifts."""
    cdef Py_ssize_t i, j, panel, left, bottom, top = first, width = table.shape[1]
    cdef Py_ssize_t n_panels = (width + PANEL - 1) // PANEL
    if shifts.shape[0] != table.shape[0] or shifts.shape[1] != width or panels.shape[2] != PANEL:
        raise ValueError("the shifts or the panels do not fit the table")
    if panels.shape[0] < n_panels or not 0 <= first <= last <= min(table.shape[0], panels.shape[1]):
        raise ValueError("the rows do not fit the table or the panels")
    cdef bint by_row = table.strides[1] == shifts.strides[1] == sizeof(float)
    cdef Py_ssize_t run = 16 if by_row else 256  # rows at a time, so that both the reads and the writes come in runs
    with nogil:
        while top < last:
            bottom = min(top + run, last)
            for panel in range(n_panels):
                left = panel * PANEL
                if by_row and left + PANEL <= width:
                    for i in range(top, bottom):
                        prefetch_far(&table[min(i + run, last - 1), left])
                        (<singles*>&panels[panel, i, 0])[0] = (
                            (<const singles*>&table[i, left])[0] - (<const singles*>&shifts[i, left])[0]
                        )
                else:
                    for j in range(left, min(left + PANEL, width)):
                        for i in range(top, bottom):
                            panels[panel, i, j - left] = table[i, j] - shifts[i, j]
            top = bottom


cdef inline void add_block(
    const float* left, const singles* right, Py_ssize_t panel_rows, Py_ssize_t depth, double* out, Py_ssize_t out_step
) noexcept nogil:
    cdef singles sums[LANES][3]
    cdef singles finished[LANES][3]
    cdef Py_ssize_t a, b, k
    for a in range(LANES):
        for b in range(3):
            sums[a][b] = NO_SINGLES
    for k in range(depth):
        for a in range(LANES):
            for b in range(3):
                sums[a][b] += left[k * PANEL + a] * right[b * panel_rows + k]
    for a in range(LANES):  # a copy, since `sums` stays in registers only if its address is never taken
        for b in range(3):
            finished[a][b] = sums[a][b]
    for a in range(LANES):
        for k in range(STRIP):
            out[a * out_step + k] += (<float*>finished[a])[k]


def add_strip(const float[:, :, ::1] panels not None, Py_ssize_t height, Py_ssize_t strip,
              double[:, ::1] products not None):
    """Add the products of the first `height` rows to one strip of columns, from the diagonal block down."""
    cdef Py_ssize_t top, column = strip * STRIP, width = panels.shape[0] * PANEL
    if panels.shape[2] != PANEL or not products.shape[0] == products.shape[1] == width:
        raise ValueError("the products do not fit the panels")
    if not (0 <= height <= panels.shape[1] and 0 <= column <= width - STRIP):
        raise ValueError("the rows or the strip lie outside the panels")
    with nogil:
        while column < width:
            top = 0
            while top < height:
                add_block(
                    &panels[column // PANEL, top, column % PANEL], <const singles*>&panels[3 * strip, top, 0],
                    panels.shape[1], min(DEPTH, height - top), &products[column, strip * STRIP], width,
                )
                top += DEPTH
            column += LANES
