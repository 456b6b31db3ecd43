# Finds the cluster that is cheapest to merge with.

from libc.stdint cimport int64_t

from fastclust._ext.centroids cimport Centroids, Nearest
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
