# The tile engine: computes every distance between two sets of rows, and hands them to a consumer.

from libc.stdint cimport int64_t

from fastclust._ext.kernels cimport Finish, Op, Rows
from fastclust._ext.runtime cimport Arena


cdef struct Tile:
    # values[r * stride + c] is the distance from X[row + r] to Y[column + c].
    const double* values
    Py_ssize_t stride, row, column, n_rows, n_columns

ctypedef void (*Consumer)(void* context, const Tile* tile, int thread) noexcept nogil

# The distance from X[row] to Y[column] belongs at this address plus `column`.
ctypedef double* (*Locator)(void* context, Py_ssize_t row) noexcept nogil

cdef struct Side:
    Rows rows
    const int64_t* index  # which rows, or NULL for all
    Py_ssize_t n
    # By position in the side; NULL where the metric has no use for them.
    const double* row_terms
    const double* column_terms
    const double* means


cdef class Operand:
    cdef Side side
    cdef Op op
    cdef Finish finish
    cdef double width
    cdef Arena arena
    cdef readonly object array, index
    cdef readonly Py_ssize_t n


cdef int threads_for_pairs(Operand x, Operand y) except -1

# With y None, covers the pairs row < column of x; `first_column` says where they start.
# With `exclusive`, no two threads hold the same row at once (with y None: nor as a column), and
# each row meets its tiles in an order that the number of threads does not change.
# With `locate`, distances may go straight to their places, and the consumer gets only the rest.
cdef int for_each_tile(Operand x, Operand y, Consumer consume, void* context, int threads,
                       bint exclusive, const char* label, Locator locate=*) except -1


cdef inline Py_ssize_t first_column(const Tile* tile, Py_ssize_t r, bint triangle) noexcept nogil:
    """Where row r of a tile starts: past the diagonal, if X is compared with itself."""
    return min(max(tile.row + r + 1 - tile.column, 0), tile.n_columns) if triangle else 0


cdef inline Py_ssize_t row_offset(Py_ssize_t n, Py_ssize_t i) noexcept nogil:
    """The pair i < j is at row_offset(n, i) + j of a condensed matrix."""
    return i * (2 * n - i - 3) // 2 - 1
