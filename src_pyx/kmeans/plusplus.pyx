"""Greedy k-means++ (Arthur and Vassilvitskii 2007), with all of a step's candidates in one pass."""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint32_t
from libc.string cimport memset

from fastclust._ext.dispatch cimport simd
from fastclust._ext.kernels cimport PANEL, Batch, prefetch_rows, select_rows
from fastclust._ext.points cimport Points, Targets, squared_gap, weight_of
from fastclust._ext.runtime cimport Arena, Task, ceil_div, parallel_for, threads_for

import numpy as np

from fastclust._ext.runtime import max_threads

cdef enum:
    BLOCK = 2048  # rows whose share of the potential is summed together

MOST_CANDIDATES = 32


cdef struct Gain:
    int32_t offset  # of the row in its block
    uint32_t candidates  # a bit for each that is nearer than the row's centre


cdef void try_block(void* context, Py_ssize_t block, int thread) noexcept nogil:
    (<Seeder>context).try_block(block, thread)


cdef void adopt_block(void* context, Py_ssize_t block, int thread) noexcept nogil:
    (<Seeder>context).adopt_block(block, thread)


cdef void sum_block(void* context, Py_ssize_t block, int _thread) noexcept nogil:
    (<Seeder>context).sum_block(block)


cdef class Seeder:
    """Tracks each row's squared distance to the centres so far.

    With `groups`, `points` are the distinct rows of n original ones, which have `weights`. Draws
    go by the original rows.
    """

    cdef Points points
    cdef const int64_t[::1] groups
    cdef const double[::1] weights
    cdef Py_ssize_t n, step, n_blocks, n_chosen, spare_size
    cdef double* squares
    cdef int32_t* owners
    cdef double* reach  # by centre: its rows this close are safe from every candidate
    cdef Gain* gains  # a block's start at its first row
    cdef Py_ssize_t* n_gains
    cdef double* block_gains
    cdef double* potentials  # by block of original rows
    cdef double* spare
    cdef Targets candidates
    cdef int winner, threads
    cdef Arena arena, candidate_memory
    cdef object held

    def __init__(self, Points points, Py_ssize_t k, const int64_t[::1] groups,
                 const double[::1] weights):
        cdef Arena arena = Arena()
        self.points, self.groups, self.weights, self.arena = points, groups, weights, arena
        self.n, self.threads = points.n if groups is None else groups.shape[0], max_threads()
        self.step = PANEL * max(1, min(<Py_ssize_t>(BLOCK // PANEL),
                                       <Py_ssize_t>(16384 / (points.width + 1))))
        self.n_blocks, self.spare_size = ceil_div(points.n, self.step), (
            points.spare_size + 2 * PANEL * PANEL)
        self.squares = <double*>arena.take(points.n, 8)
        self.owners, self.reach = <int32_t*>arena.take(points.n, 4), <double*>arena.zeros(k, 8)
        self.gains = <Gain*>arena.take(points.n + 1, sizeof(Gain))
        self.n_gains = <Py_ssize_t*>arena.take(self.n_blocks, sizeof(Py_ssize_t))
        self.block_gains = <double*>arena.take(self.n_blocks * PANEL, 8)
        self.potentials = <double*>arena.take(ceil_div(self.n, BLOCK), 8)
        self.spare = <double*>arena.take(self.threads * self.spare_size, 8)

    cdef int run(self, Task task, Py_ssize_t n_tasks, double work) except -1:
        with nogil:
            parallel_for(task, <void*>self, n_tasks, min(self.threads, threads_for(work)), NULL)
        return 0

    cdef int aim_at(self, candidates) except -1:
        self.candidate_memory, self.held = Arena(), candidates
        self.candidates = self.points.targets(candidates, self.candidate_memory)
        return 0

    def start(self, center):
        """Take the first centre, of shape (1, d). Returns the potential."""
        self.aim_at(center)
        return self.adopt(0)

    def try_candidates(self, candidates, const double[:, ::1] chosen):
        """By how much each of up to 32 candidates would lower the potential."""
        cdef Py_ssize_t c, t, block, d = self.points.d
        cdef double least
        self.aim_at(candidates)
        # A candidate can win a row only if it is within twice the row's distance of its centre.
        with nogil:
            for c in range(0 if self.points.sparse else self.n_chosen):
                least = INFINITY
                for t in range(self.candidates.k):
                    least = min(least,
                                squared_gap(&chosen[c, 0], self.candidates.values + t * d, d))
                self.reach[c] = 0.2499999 * least
        self.run(try_block, self.n_blocks, self.points.n * (3 + 0.3 * self.points.width))
        cdef double[::1] totals = np.zeros(self.candidates.k)
        for block in range(self.n_blocks):
            for t in range(self.candidates.k):
                totals[t] += self.block_gains[block * PANEL + t]
        return totals.base

    def adopt(self, int winner):
        """Make one of the last candidates a centre. Returns the potential."""
        cdef Py_ssize_t block
        cdef double total = 0
        self.winner = winner
        self.run(adopt_block, self.n_blocks,
                 self.points.n * (1 + (3 + 0.3 * self.points.width) / (self.n_chosen + 1)))
        self.n_chosen += 1
        self.run(sum_block, ceil_div(self.n, BLOCK), 0.3 * self.n)
        for block in range(ceil_div(self.n, BLOCK)):
            total += self.potentials[block]
        return total

    def draw(self, const double[::1] levels):
        """The original rows at which the running potential first reaches each level."""
        cdef int64_t[::1] rows = np.empty(levels.shape[0], np.int64)
        cdef Py_ssize_t t, block, row = 0, last = (self.n - 1) // BLOCK
        cdef double total
        for t in range(levels.shape[0]):
            block, total = 0, 0
            while block < last and total + self.potentials[block] < levels[t]:
                total += self.potentials[block]
                block += 1
            for row in range(block * BLOCK, min(self.n, (block + 1) * BLOCK)):
                total += self.share(row)
                if total >= levels[t]:
                    break
            rows[t] = row
        return rows.base

    cdef inline double share(self, Py_ssize_t row) noexcept nogil:
        cdef double square = self.squares[row if self.groups is None else self.groups[row]]
        return square if self.weights is None else square * self.weights[row]

    cdef void sum_block(self, Py_ssize_t block) noexcept nogil:
        cdef Py_ssize_t i, row = block * BLOCK, end = min(self.n, row + BLOCK)
        cdef double sums[4]
        memset(sums, 0, sizeof(sums))
        while row + 4 <= end:
            for i in range(4):
                sums[i] += self.share(row + i)
            row += 4
        for row in range(row, end):
            sums[0] += self.share(row)
        self.potentials[block] = (sums[0] + sums[1]) + (sums[2] + sums[3])

    cdef void try_block(self, Py_ssize_t block, int thread) noexcept nogil:
        cdef Py_ssize_t first = block * self.step, end = min(self.points.n, first + self.step)
        cdef Py_ssize_t row, r, t, size, count = 0, done = 0, n_gains = 0, k = self.candidates.k
        cdef double* spare = self.spare + thread * self.spare_size
        cdef double* tile = spare + self.points.spare_size
        cdef double* gained = tile + PANEL * PANEL
        cdef int64_t rows[BLOCK]
        cdef double before[PANEL]
        cdef double weights[PANEL]
        cdef uint32_t nearer[PANEL]
        cdef Batch batch
        for row in range(first, end):
            rows[count] = row
            count += self.squares[row] > self.reach[self.owners[row]]
        memset(gained, 0, 8 * k * PANEL)
        while done < count:
            size = min(<Py_ssize_t>PANEL, count - done)
            if self.points.d >= 8 and not self.points.sparse:
                select_rows(&batch, &self.points.rows, rows, done + size,
                            min(<Py_ssize_t>PANEL, count - done - size))
                prefetch_rows(&batch, 0, 32)
            self.points.squares(&rows[done], size, &self.candidates, tile, spare)
            for r in range(size):
                before[r] = self.squares[rows[done + r]]
                weights[r] = weight_of(self.points, rows[done + r])
            for r in range(size, PANEL):
                before[r], weights[r] = -INFINITY, 0
            simd.add_gains(tile, k, before, weights, gained, nearer)
            for r in range(size):
                self.gains[first + n_gains] = Gain(<int32_t>(rows[done + r] - first), nearer[r])
                n_gains += nearer[r] != 0
            done += size
        self.n_gains[block] = n_gains
        for t in range(k):
            self.block_gains[block * PANEL + t] = 0
            for r in range(PANEL):
                self.block_gains[block * PANEL + t] += gained[t * PANEL + r]

    cdef void adopt_block(self, Py_ssize_t block, int thread) noexcept nogil:
        cdef Py_ssize_t i, size, first = block * self.step, count = 0, done = 0
        cdef int64_t rows[BLOCK]
        cdef int which[PANEL]
        cdef double squares[PANEL]
        if self.n_chosen == 0:
            count = min(self.step, self.points.n - first)
            for i in range(count):
                rows[i] = first + i
        else:
            for i in range(first, first + self.n_gains[block]):
                rows[count] = first + self.gains[i].offset
                count += (self.gains[i].candidates >> self.winner) & 1
        for i in range(PANEL):
            which[i] = self.winner
        while done < count:
            size = min(<Py_ssize_t>PANEL, count - done)
            self.points.squares_to(&rows[done], size, &self.candidates, which, squares,
                                   self.spare + thread * self.spare_size)
            for i in range(size):
                self.squares[rows[done + i]] = squares[i]
                self.owners[rows[done + i]] = <int32_t>self.n_chosen
            done += size
