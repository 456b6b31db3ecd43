# What every linkage algorithm produces: pairs of rows whose clusters join, and the heights.

from libc.stdint cimport int64_t


cdef class Merges:
    cdef int64_t* pair
    cdef double* height
    cdef Py_ssize_t count
    cdef readonly object pairs, heights  # the same memory, as arrays


cdef inline void add_merge(Merges merges, Py_ssize_t a, Py_ssize_t b, double height) noexcept nogil:
    merges.pair[2 * merges.count], merges.pair[2 * merges.count + 1] = a, b
    merges.height[merges.count] = height
    merges.count += 1


cdef inline int64_t find_root(int64_t* parent, int64_t i) noexcept nogil:
    """Union-find with path halving. A root is its own parent."""
    while parent[i] != i:
        parent[i] = parent[parent[i]]
        i = parent[i]
    return i
