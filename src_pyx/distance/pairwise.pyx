"""Distance matrices, condensed or full."""

from libc.string cimport memcpy

from fastclust._ext.engine cimport (
    Operand, Tile, first_column, for_each_tile, row_offset, threads_for_pairs,
)
from fastclust._ext.kernels cimport PANEL, prefetch


cdef struct Matrix:
    double* values
    Py_ssize_t n_columns
    bint condensed


cdef inline Py_ssize_t start_of(const Matrix* out, Py_ssize_t row) noexcept nogil:
    return row_offset(out.n_columns, row) if out.condensed else row * out.n_columns


cdef void fetch_output(void* context, const Tile* tile, int _thread) noexcept nogil:
    """Let the output's cache misses overlap the arithmetic."""
    cdef Matrix* out = <Matrix*>context
    cdef Py_ssize_t r, line
    for r in range(tile.n_rows):
        for line in range(PANEL // 8):
            prefetch(out.values + (start_of(out, tile.row + r) + tile.column + 8 * line))


cdef void store(void* context, const Tile* tile, int _thread) noexcept nogil:
    cdef Matrix* out = <Matrix*>context
    cdef Py_ssize_t r, c, start
    if not out.condensed and tile.n_columns == tile.stride == out.n_columns:
        memcpy(out.values + tile.row * tile.stride, tile.values, 8 * tile.n_rows * tile.stride)
        return
    for r in range(tile.n_rows):
        c = first_column(tile, r, out.condensed)
        start = start_of(out, tile.row + r)
        if c < tile.n_columns:
            memcpy(out.values + (start + tile.column + c), tile.values + r * tile.stride + c,
                   8 * (tile.n_columns - c))


def fill(Operand x not None, Operand y, double[::1] out):
    """Write the distances from x to y, or with y None the condensed matrix of x."""
    if out.shape[0] == 0:
        return
    cdef Matrix matrix = Matrix(&out[0], x.n if y is None else y.n, y is None)
    for_each_tile(x, y, store, &matrix, threads_for_pairs(x, y), False, "distances",
                  fetch_output)
