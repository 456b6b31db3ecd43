"""Distance matrices, condensed or full."""

from libc.string cimport memcpy

from fastclust._ext.engine cimport (
    Operand, Tile, first_column, for_each_tile, row_offset, threads_for_pairs,
)


cdef struct Matrix:
    double* values
    Py_ssize_t n_columns
    bint condensed


cdef void store(void* context, const Tile* tile, int _thread) noexcept nogil:
    cdef Matrix* out = <Matrix*>context
    cdef Py_ssize_t r, c, start
    if not out.condensed and tile.n_columns == tile.stride == out.n_columns:
        memcpy(out.values + tile.row * tile.stride, tile.values, 8 * tile.n_rows * tile.stride)
        return
    for r in range(tile.n_rows):
        c = first_column(tile, r, out.condensed)
        start = tile.row + r
        start = row_offset(out.n_columns, start) if out.condensed else start * out.n_columns
        if c < tile.n_columns:
            memcpy(out.values + (start + tile.column + c), tile.values + r * tile.stride + c,
                   8 * (tile.n_columns - c))


def fill(Operand x not None, Operand y, double[::1] out):
    """Write the distances from x to y, or with y None the condensed matrix of x."""
    if out.shape[0] == 0:
        return
    cdef Matrix matrix = Matrix(&out[0], x.n if y is None else y.n, y is None)
    for_each_tile(x, y, store, &matrix, threads_for_pairs(x, y), False, "distances")
