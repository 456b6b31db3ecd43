"""Clusters as centroids and weights."""

from libc.string cimport memcpy

from fastclust._ext.kernels cimport rows_of


cdef class Centroids:
    """Slot i starts as row index[i] of X, with weight weights[i]. X is read where it lies."""

    def __init__(self, X, const int64_t[::1] index, const double[::1] weights, str method):
        cdef Py_ssize_t slot
        cdef double weight
        self.rows, self.held = rows_of(X), (X, index)
        if index is not None:
            self.index = &index[0]
        self.n = self.live = self.rows.n if index is None else index.shape[0]
        self.d, self.ward, self.median = self.rows.d, method == "ward", method == "median"
        self.arena = Arena()
        self.clusters = <Cluster*>self.arena.take(self.n, sizeof(Cluster))
        self.no_shift = <double*>self.arena.zeros(self.d, 8)
        self.scratch = <double*>self.arena.take(2 * self.d, 8)
        # At most half the slots hold merged clusters at once. Pages never reached cost nothing.
        self.unused_shifts = <double*>self.arena.take((self.n // 2) * self.d, 8)
        for slot in range(self.n):
            weight = 1 if weights is None else weights[slot]
            self.clusters[slot] = Cluster(self.no_shift, weight, 1 / weight if self.ward else 0.5,
                                          0)

    cdef void merge(self, Py_ssize_t a, Py_ssize_t b) noexcept nogil:
        """Move cluster b into slot a."""
        cdef Cluster* kept = self.clusters + a
        cdef Cluster* gone = self.clusters + b
        cdef const double* x = anchor(self, a, self.scratch)
        cdef const double* y = anchor(self, b, self.scratch + self.d)
        cdef double share = 0.5 if self.median else gone.weight / (kept.weight + gone.weight)
        cdef double* shift = kept.shift if kept.shift != self.no_shift else gone.shift
        cdef Py_ssize_t j
        if shift == self.no_shift and self.freed_shifts != NULL:
            shift = self.freed_shifts
            memcpy(&self.freed_shifts, shift, sizeof(double*))
        elif shift == self.no_shift:
            shift = self.unused_shifts
            self.unused_shifts += self.d
        for j in range(self.d):
            shift[j] = kept.shift[j] + share * ((y[j] - x[j]) + (gone.shift[j] - kept.shift[j]))
        if gone.shift != self.no_shift and gone.shift != shift:
            memcpy(gone.shift, &self.freed_shifts, sizeof(double*))
            self.freed_shifts = gone.shift
        kept.shift, kept.weight, gone.weight = shift, kept.weight + gone.weight, 0
        if self.ward:
            kept.lightness = 1 / kept.weight
        kept.version += 1
        gone.version += 1
        self.live -= 1
