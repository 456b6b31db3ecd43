# A balanced k-d tree (Bentley 1975) for Euclidean searches in few dimensions.

from libc.stdint cimport int64_t

from fastclust._ext.runtime cimport Arena


cdef struct Query:
    # The search offers every point outside `group` whose squared distance is at most
    # limit * (the query's lightness + the point's). `take` may lower the limit as it goes.
    const double* point
    double limit, lightness
    int64_t group
    void (*take)(Query* query, Py_ssize_t position, double squared) noexcept nogil

cdef struct Tag:
    # Of a point; of a node, its points' greatest lightness and their group, or MIXED.
    double lightness
    int64_t group

cdef enum:
    MIXED = -1
    NO_GROUP = -2


cdef class KDTree:
    # Node i has children 2i and 2i + 1; the root is 1 and the leaves start at n_leaves.
    cdef Arena arena
    cdef Py_ssize_t n, d, n_leaves
    cdef double* coordinates
    cdef int64_t* rows
    cdef readonly object points, order  # those two as arrays: points == X[order]
    cdef double* boxes  # per node, d minima and then d maxima
    cdef bint moved  # boxes may overlap
    cdef Tag* tags
    cdef Tag* node_tags

    cdef void tag_nodes(self) noexcept nogil
    cdef void move(self, Py_ssize_t position, const double* point) noexcept nogil
    cdef void search(self, Query* query, Py_ssize_t near) noexcept nogil
