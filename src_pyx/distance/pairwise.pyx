"""Distance matrices, condensed or full."""

from libc.string cimport memcpy

from fastclust._ext.engine cimport Operand, Tile, for_each_tile, row_offset, threads_for_pairs


cdef struct Matrix:
    double* values
    Py_ssize_t n_columns
    bint condensed


cdef double* locate(void* context, Py_ssize_t row) noexcept nogil:
    cdef Matrix* out = <Matrix*>context
    return out.values + (row_offset(out.n_columns, row) if out.condensed else row * out.n_columns)


cdef void store_whole_rows(void* context, const Tile* tile, int _thread) noexcept nogil:
    """The engine leaves us only the tiles against a few rows of y, which span them all."""
    memcpy(locate(context, tile.row), tile.values, 8 * tile.n_rows * tile.stride)


def fill(Operand x not None, Operand y, double[::1] out):
    """Write the distances from x to y, or with y None the condensed matrix of x."""
    if out.shape[0] == 0:
        return
    cdef Matrix matrix = Matrix(&out[0], x.n if y is None else y.n, y is None)
    for_each_tile(x, y, store_whole_rows, &matrix, threads_for_pairs(x, y), False, "distances",
                  locate)
