"""Greedy k-means++ (Arthur and Vassilvitskii 2007), with all of a step's candidates in one pass."""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint32_t
from libc.string cimport memset

from fastclust._ext.dispatch cimport simd
from fastclust._ext.engine cimport Operand
from fastclust._ext.kernels cimport (
    BYTE_PRODUCTS, GAP, PANEL, U8, Batch, Rows, lowest_bit, prefetch_rows, rows_of, select_rows,
)
from fastclust._ext.points cimport Points, Targets, squared_gap
from fastclust._ext.runtime cimport Arena, Task, ceil_div, parallel_for, threads_for
from fastclust._ext.seed_screen cimport SeedScreen, set_square
from fastclust._ext.tuning cimport SEED_BYTE_COLUMNS, SEED_PRUNED_ROWS

import numpy as np

from fastclust._ext.runtime import max_threads

cdef enum:
    BLOCK = 2048  # rows whose share of the potential is summed together
    WORDS = 128  # of a panel of bytes: what a `spare` holds

MOST_CANDIDATES = 32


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
    # A block's start at its first row: the rows last tried and, for each panel of them and each
    # candidate, a bit for those that it would win.
    cdef int64_t* tried
    cdef uint32_t* nearer
    cdef Py_ssize_t* n_tried
    # For rows of bytes: the candidates as the integer tile takes them, and their squared norms.
    cdef uint32_t* byte_candidates
    cdef double byte_norms[PANEL]
    cdef Operand bytes
    cdef double* block_gains
    cdef double* potentials  # by block of original rows
    cdef double* spare
    cdef Targets candidates
    cdef SeedScreen screen
    cdef int winner, threads
    cdef Arena arena, candidate_memory
    cdef object held

    def __init__(self, Points points, Py_ssize_t k, const int64_t[::1] groups,
                 const double[::1] weights):
        cdef Arena arena = Arena()
        self.points, self.groups, self.weights, self.arena = points, groups, weights, arena
        self.n, self.threads = points.n if groups is None else groups.shape[0], max_threads()
        self.step = PANEL * max(1, min(<Py_ssize_t>(BLOCK // PANEL), points.n // (8 * PANEL),
                                       <Py_ssize_t>(16384 / (points.width + 1))))
        self.n_blocks, self.spare_size = ceil_div(points.n, self.step), (
            points.spare_size + 2 * PANEL * PANEL)
        self.squares = <double*>arena.take(points.n, 8)
        self.owners, self.reach = <int32_t*>arena.take(points.n, 4), <double*>arena.zeros(k, 8)
        self.tried = <int64_t*>arena.take(points.n, 8)
        self.nearer = <uint32_t*>arena.take(points.n + PANEL, 4)
        self.n_tried = <Py_ssize_t*>arena.take(self.n_blocks, sizeof(Py_ssize_t))
        self.block_gains = <double*>arena.take(self.n_blocks * PANEL, 8)
        self.potentials = <double*>arena.take(ceil_div(self.n, BLOCK), 8)
        self.spare = <double*>arena.take(self.threads * self.spare_size, 8)
        if not points.sparse and points.rows.kind == U8 and points.d >= SEED_BYTE_COLUMNS:
            self.bytes = Operand(points.held[0], "bytes", "sqeuclidean", points.d)
            self.byte_candidates = <uint32_t*>arena.take(PANEL * ceil_div(points.d, 4), 4)

    cdef int run(self, Task task, Py_ssize_t n_tasks, double work) except -1:
        with nogil:
            parallel_for(task, <void*>self, n_tasks, min(self.threads, threads_for(work)), NULL)
        return 0

    cdef int aim_at(self, candidates) except -1:
        self.candidate_memory, self.held = Arena(), candidates
        self.candidates = self.points.targets(candidates, self.candidate_memory)
        return 0

    cdef int aim_bytes(self, candidates) except -1:
        cdef Rows rows = rows_of(candidates)
        cdef Batch batch
        cdef double sums[PANEL]
        select_rows(&batch, &rows, NULL, 0, rows.n)
        simd.signed_words(&batch, 0, ceil_div(rows.d, 4), self.byte_candidates)
        simd.sum_bytes(&batch, self.byte_norms, sums)
        return 0

    cdef void byte_squares(self, const int64_t* rows, Py_ssize_t count, double* out,
                           double* spare) noexcept nogil:
        """`Points.squares` in integers: candidates are rows, so they are bytes too."""
        cdef Py_ssize_t t, depth, first = 0, words = ceil_div(self.points.d, 4)
        cdef const char* candidates[PANEL]
        cdef double terms[PANEL]
        cdef Batch batch
        select_rows(&batch, &self.points.rows, rows, 0, count)
        while first < words:
            depth = min(words - first, <Py_ssize_t>WORDS)
            for t in range(self.candidates.k):
                candidates[t] = <const char*>(self.byte_candidates + t * words + first)
            simd.pack_words(&batch, first, depth, <uint32_t*>spare)
            simd.multiply(BYTE_PRODUCTS, candidates, self.candidates.k, spare, depth, out, PANEL,
                          first > 0)
            first += depth
        for t in range(PANEL):
            terms[t] = self.bytes.side.column_terms[rows[min(t, count - 1)]]
        for t in range(self.candidates.k):
            simd.finish(GAP, out + t * PANEL, PANEL, self.byte_norms[t], terms, 0, out + t * PANEL)

    def start(self, center):
        """Take the first centre, of shape (1, d). Returns the potential."""
        self.aim_at(center)
        return self.adopt(0)

    def use_screen(self, center, Py_ssize_t trials):
        """Call after `start`. From then on, `adopt` takes one of the candidates last screened."""
        self.screen = SeedScreen(self.points, center, <double[:self.points.n]>self.squares, trials)

    def screen_candidates(self, candidates):
        """The best of them, or None if it takes `try_candidates` to tell."""
        self.aim_at(candidates)
        return self.screen.best(candidates)

    def try_candidates(self, candidates, const double[:, ::1] chosen):
        """By how much each of up to 32 candidates would lower the potential."""
        cdef Py_ssize_t c, t, block, d = self.points.d
        cdef double least
        cdef bint pruning = self.points.n > SEED_PRUNED_ROWS * self.n_chosen
        self.aim_at(candidates)
        if self.byte_candidates != NULL:
            self.aim_bytes(candidates.astype(np.uint8))
        # A candidate can win a row only if it is within twice the row's distance of its centre.
        with nogil:
            for c in range(0 if self.points.sparse else self.n_chosen):
                least = INFINITY if pruning else 0
                for t in range(self.candidates.k if pruning else 0):
                    least = min(least,
                                squared_gap(&chosen[c, 0], self.candidates.values + t * d, d))
                self.reach[c] = 0.2499999 * least if least > 1e-290 else 0  # or it may underflow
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

    cdef inline void prefetch(self, const int64_t* rows, Py_ssize_t first,
                              Py_ssize_t end) noexcept nogil:
        cdef Batch batch
        if self.points.d >= 8 and not self.points.sparse:
            select_rows(&batch, &self.points.rows, rows, first, min(<Py_ssize_t>PANEL, end - first))
            prefetch_rows(&batch, 0, 32 if self.byte_candidates == NULL else 1024)

    cdef void try_block(self, Py_ssize_t block, int thread) noexcept nogil:
        cdef Py_ssize_t first = block * self.step, end = min(self.points.n, first + self.step)
        cdef Py_ssize_t row, r, t, size, count = 0, done = 0, k = self.candidates.k
        cdef double* spare = self.spare + thread * self.spare_size
        cdef double* tile = spare + self.points.spare_size
        cdef double* gained = tile + PANEL * PANEL
        cdef int64_t* rows = self.tried + first
        cdef double before[PANEL]
        cdef double weights[PANEL]
        for r in range(PANEL):
            weights[r] = 1
        for row in range(first, end):
            rows[count] = row
            count += self.squares[row] > self.reach[self.owners[row]]
        memset(gained, 0, 8 * k * PANEL)
        while done < count:
            size = min(<Py_ssize_t>PANEL, count - done)
            self.prefetch(rows, done + (2 * PANEL if self.points.d <= 32 else PANEL), count)
            if self.byte_candidates == NULL:
                self.points.squares(rows + done, size, &self.candidates, tile, spare)
            else:
                self.byte_squares(rows + done, size, tile, spare)
            for r in range(size):
                before[r] = self.squares[rows[done + r]]
            if self.points.weights != NULL:
                for r in range(size):
                    weights[r] = self.points.weights[rows[done + r]]
            for r in range(size, PANEL):
                before[r] = 0
                for t in range(k):
                    tile[t * PANEL + r] = 0
            simd.add_gains(tile, k, before, weights, gained, self.nearer + first + done)
            done += size
        self.n_tried[block] = count
        for t in range(k):
            self.block_gains[block * PANEL + t] = 0
            for r in range(PANEL):
                self.block_gains[block * PANEL + t] += gained[t * PANEL + r]

    cdef void adopt_block(self, Py_ssize_t block, int thread) noexcept nogil:
        cdef Py_ssize_t i, row, size, first = block * self.step, count = 0, done = 0
        cdef int64_t rows[BLOCK]
        cdef uint32_t won
        cdef int which[PANEL]
        cdef double squares[PANEL]
        if self.n_chosen == 0:
            count = min(self.step, self.points.n - first)
            for i in range(count):
                rows[i] = first + i
        elif self.screen is not None:
            count = self.screen.might_win(self.winner, first, min(self.points.n, first + self.step),
                                          rows)
        else:
            for i in range(ceil_div(self.n_tried[block], PANEL)):
                won = self.nearer[first + i * PANEL + self.winner]
                while won:
                    rows[count] = self.tried[first + i * PANEL + lowest_bit(won)]
                    count += 1
                    won &= won - 1
        for i in range(PANEL):
            which[i] = self.winner
        while done < count:
            size = min(<Py_ssize_t>PANEL, count - done)
            if self.n_chosen:
                self.prefetch(rows, done + (PANEL if done else 0), count)
            self.points.squares_to(&rows[done], size, &self.candidates, which, squares,
                                   self.spare + thread * self.spare_size)
            for i in range(size):
                row = rows[done + i]
                if self.n_chosen == 0 or squares[i] < self.squares[row]:
                    self.squares[row], self.owners[row] = squares[i], <int32_t>self.n_chosen
                    if self.screen is not None:
                        set_square(self.screen, row, squares[i])
            done += size
