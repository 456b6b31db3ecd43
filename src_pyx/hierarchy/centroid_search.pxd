# Finds the cluster that is cheapest to merge with.

from libc.stdint cimport int64_t

from fastclust._ext.centroids cimport Centroids, Nearest, anchor, cost_of
from fastclust._ext.runtime cimport Arena


cdef class Search:
    cdef Centroids centroids
    cdef const double[::1] origin  # a point among the data; indexed centroids are relative to it
    cdef Nearest* nearest  # by slot
    cdef int64_t* positions  # by slot: where the index holds it
    cdef Py_ssize_t n_indexed
    cdef int threads
    cdef bint near_tie  # some search had a runner-up within the margin
    cdef Arena arena

    cdef int rebuild(self) except -1
    cdef int find(self, const int64_t* slots, Py_ssize_t count) except -1 nogil
    cdef void reindex(self, Py_ssize_t kept, Py_ssize_t gone) noexcept nogil


cdef inline void locate(Search search, Py_ssize_t slot, double* out) noexcept nogil:
    cdef const double* row = anchor(search.centroids, slot, out)
    cdef const double* shift = search.centroids.clusters[slot].shift
    cdef Py_ssize_t j
    for j in range(search.centroids.d):
        out[j] = (row[j] - search.origin[j]) + shift[j]


cdef inline double weigh(Search search, Py_ssize_t slot, Py_ssize_t other, double* runner_up,
                         double* spare) noexcept nogil:
    """A candidate's exact cost. It becomes the nearest if it is the best so far."""
    cdef Nearest* best = search.nearest + slot
    cdef double cost = cost_of(search.centroids, slot, other, spare)
    runner_up[0] = min(runner_up[0], max(cost, best.cost))
    if cost < best.cost or (cost == best.cost and other < best.slot):
        best[0] = Nearest(cost, other, search.centroids.clusters[other].version)
    return cost
