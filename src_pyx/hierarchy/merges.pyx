"""From a list of merges to SciPy's linkage matrix."""

from fastclust._ext.kernels cimport prefetch
from fastclust._ext.runtime cimport Arena, checkpoint

import numpy as np

from fastclust._checks import allocate


cdef class Merges:
    def __init__(self, Py_ssize_t n):
        cdef int64_t[:, ::1] pairs = allocate((n, 2), np.int64, "the merges")
        cdef double[::1] heights = allocate(n, np.float64, "the merges")
        self.pair, self.height = &pairs[0, 0], &heights[0]
        self.pairs, self.heights = pairs.base[:n - 1], heights.base[:n - 1]


cdef struct Cluster:
    int64_t name, size


cdef inline void join(double* row, Cluster* a, Cluster b, double height,
                      int64_t name) noexcept nogil:
    row[0], row[1] = min(a.name, b.name), max(a.name, b.name)
    row[2], row[3] = height, a.size + b.size
    a[0] = Cluster(name, a.size + b.size)


def to_linkage(const int64_t[:, ::1] pairs, const double[::1] heights,
               const int64_t[::1] groups=None):
    """The linkage matrix of merges that are in their final order.

    With `groups`, the merges are of groups of identical rows, and each group's rows join first.
    """
    cdef Py_ssize_t i, a, b, done = 0, m = heights.shape[0] + 1
    cdef Py_ssize_t n = m if groups is None else groups.shape[0]
    cdef double[:, ::1] Z = allocate((n - 1, 4), np.float64, "the linkage matrix")
    cdef Arena arena = Arena()
    cdef Cluster* clusters = <Cluster*>arena.zeros(m, sizeof(Cluster))
    cdef int64_t* parent = <int64_t*>arena.take(m, 8)
    cdef bint folded = groups is not None
    with nogil:
        for i in range(n):
            a = groups[i] if folded else i
            if clusters[a].size == 0:
                clusters[a], parent[a] = Cluster(i, 1), a
            else:
                join(&Z[done, 0], clusters + a, Cluster(i, 1), 0, n + done)
                done += 1
        for i in range(m - 1):
            if i + 8 < m - 1:
                prefetch(parent + pairs[i + 8, 0])
                prefetch(parent + pairs[i + 8, 1])
            a, b = find_root(parent, pairs[i, 0]), find_root(parent, pairs[i, 1])
            if clusters[a].size < clusters[b].size:
                a, b = b, a
            parent[b] = a
            join(&Z[done, 0], clusters + a, clusters[b], heights[i], n + done)
            done += 1
            if i % 65536 == 65535:
                checkpoint(NULL, 0, 0)
    return Z.base
