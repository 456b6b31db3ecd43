# Clusters as centroids and weights: all that Ward, centroid and median linkage need.

from libc.stdint cimport int64_t

from fastclust._ext.dispatch cimport simd
from fastclust._ext.kernels cimport F64, Batch, Rows, select_rows
from fastclust._ext.runtime cimport Arena


cdef struct Cluster:
    # The centroid is the slot's own row plus `shift`. Keeping the two apart makes the gap between
    # nearby clusters accurate however far from the origin they are.
    double* shift
    double weight  # 0 once the slot is dead
    double lightness  # the cost of a merge is the squared gap over the sum of these
    int64_t version  # changes when the cluster merges

cdef struct Nearest:
    double cost
    int64_t slot, version  # stale once the slot's version has changed


cdef class Centroids:
    cdef Rows rows
    cdef const int64_t* index  # the row of each slot, or NULL
    cdef Py_ssize_t n, d, live
    cdef bint ward, median
    cdef Cluster* clusters
    cdef double* no_shift
    cdef double* unused_shifts
    cdef double* freed_shifts  # a list linked through its first entries
    cdef double* scratch  # two rows, for serial code
    cdef Arena arena
    cdef object held

    cdef void merge(self, Py_ssize_t a, Py_ssize_t b) noexcept nogil


cdef inline const double* anchor(Centroids c, Py_ssize_t slot, double* spare) noexcept nogil:
    """The slot's own row as float64, converted into `spare` if need be."""
    cdef Batch batch
    select_rows(&batch, &c.rows, c.index, slot, 1)
    if c.rows.kind == F64 and c.rows.column_stride == 8:
        return <const double*>batch.start[0]
    simd.widen(&batch, 0, c.d, spare, c.d)
    return spare


cdef inline double cost_of(Centroids c, Py_ssize_t a, Py_ssize_t b, double* spare) noexcept nogil:
    """`spare` has room for two rows."""
    cdef const double* x = anchor(c, a, spare)
    cdef const double* y = anchor(c, b, spare + c.d)
    cdef const Cluster* first = c.clusters + a
    cdef const Cluster* second = c.clusters + b
    cdef double gap, total = 0
    cdef Py_ssize_t j
    for j in range(c.d):
        gap = (x[j] - y[j]) + (first.shift[j] - second.shift[j])
        total += gap * gap
    return total / (first.lightness + second.lightness)


cdef inline bint is_stale(Centroids c, Nearest nearest) noexcept nogil:
    return c.clusters[nearest.slot].version != nearest.version


cdef inline double tie_margin() noexcept nogil:
    """Costs within this factor are heights within 1e-9, where rounding could decide."""
    return 1 + 2.1e-9


cdef inline bint nearly_tied(double a, double b) noexcept nogil:
    return max(a, b) <= min(a, b) * tie_margin()
