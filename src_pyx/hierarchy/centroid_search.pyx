"""Finds the cluster that is cheapest to merge with. See tree_search and scan_search.

An index only rules clusters out, with room for its own rounding. `cost_of` decides among the
rest, and the lowest slot wins a tie, so the answer does not depend on the tier or the threads.
"""

from fastclust._ext.runtime import max_threads


cdef class Search:
    def __init__(self, Centroids centroids, origin):
        cdef Py_ssize_t slot
        self.centroids, self.origin, self.threads = centroids, origin, max_threads()
        self.arena = Arena()
        self.nearest = <Nearest*>self.arena.take(centroids.n, sizeof(Nearest))
        self.positions = <int64_t*>self.arena.take(centroids.n, 8)
        for slot in range(centroids.n):
            self.nearest[slot] = Nearest(0, slot, -1)

    cdef int rebuild(self) except -1:
        """Index the live clusters afresh."""
        raise NotImplementedError

    cdef int find(self, const int64_t* slots, Py_ssize_t count) except -1 nogil:
        """Set `nearest` for these slots."""
        with gil:
            raise NotImplementedError

    cdef void reindex(self, Py_ssize_t kept, Py_ssize_t gone) noexcept nogil:
        """Follow a merge."""
