# A float32 copy of the rows, which bounds what each k-means++ candidate would gain.

from libc.stdint cimport int64_t, uint32_t

from fastclust._ext.kernels cimport Frame
from fastclust._ext.points cimport Points
from fastclust._ext.runtime cimport Arena


cdef class SeedScreen:
    cdef Points points
    cdef Frame frame
    cdef Py_ssize_t n_panels, step, n_tasks, stride, k  # step: panels per task; k: candidates
    cdef double heaviest
    # In the frame, and padded to whole panels with rows of no weight.
    cdef float* panels
    cdef float* norms
    cdef float* squares  # to the nearest centre so far
    cdef float* weights
    cdef float* candidates
    cdef float terms[32]
    cdef uint32_t* nearer  # by panel and candidate, a bit for each row that it might win
    cdef double* gains  # by task and candidate, a lower and an upper bound
    cdef Arena arena

    cdef void pack_some(self, Py_ssize_t task) noexcept nogil
    cdef void try_some(self, Py_ssize_t task) noexcept nogil
    cdef Py_ssize_t might_win(self, int candidate, Py_ssize_t first, Py_ssize_t end,
                              int64_t* rows) noexcept nogil


cdef inline void set_square(SeedScreen screen, Py_ssize_t row, double square) noexcept nogil:
    screen.squares[row] = <float>(square * screen.frame.scale * screen.frame.scale)
