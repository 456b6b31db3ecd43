"""A float32 copy of the rows, which bounds what each k-means++ candidate would gain.

The best candidate is nearly always certain from the bounds alone. Then only the rows that it might
win need exact distances.
"""

from libc.math cimport frexp, ldexp
from libc.string cimport memset

from fastclust._ext.dispatch cimport simd
from fastclust._ext.kernels cimport (
    PAD, PANEL, SCREEN_PRODUCTS, Batch, Gains, Rows, lowest_bit, rows_at, screen_error,
    screen_floor, select_rows,
)
from fastclust._ext.points cimport frame_near, weight_of
from fastclust._ext.runtime cimport ceil_div, parallel_for, round_up, threads_for

cdef enum:
    MOST_PANELS = 64  # that share a float32 sum

cdef double SUM_ERROR = (MOST_PANELS + 8) * 6.5e-8


cdef inline float* panel_at(SeedScreen screen, Py_ssize_t task, Py_ssize_t p) noexcept nogil:
    # Packing may write past a panel's last feature, so each task's panels end in a gap.
    return screen.panels + (p * screen.points.d + task * PAD) * PANEL


cdef void pack_some(void* context, Py_ssize_t task, int _thread) noexcept nogil:
    (<SeedScreen>context).pack_some(task)


cdef void try_some(void* context, Py_ssize_t task, int _thread) noexcept nogil:
    (<SeedScreen>context).try_some(task)


cdef class SeedScreen:
    def __init__(self, Points points, const double[::1] center, const double[::1] squares,
                 Py_ssize_t k):
        """For k candidates at a time, from dense rows' squared distances to the first centre."""
        cdef Arena arena = Arena()
        cdef Py_ssize_t row, room = round_up(points.n, PANEL)
        cdef double farthest = 0
        cdef int exponent
        self.points, self.arena, self.k = points, arena, k
        self.n_panels, self.stride = room // PANEL, round_up(points.d, PAD)
        self.step = min(<Py_ssize_t>MOST_PANELS, 1 + 4096 // points.d)
        self.n_tasks = ceil_div(self.n_panels, self.step)
        for row in range(points.n):
            farthest = max(farthest, squares[row])
            self.heaviest = max(self.heaviest, weight_of(points, row))
        # The screen must not tell apart distances whose squares underflow in float64.
        frexp(farthest, &exponent)
        self.frame = frame_near(center, ldexp(1, min(-exponent // 2, 400)), arena)
        self.panels = <float*>arena.take(room * points.d + self.n_tasks * PAD * PANEL, 4)
        self.norms, self.squares = <float*>arena.take(room, 4), <float*>arena.zeros(room, 4)
        self.weights = <float*>arena.zeros(room, 4)
        self.candidates = <float*>arena.take(k * self.stride, 4)
        self.nearer = <uint32_t*>arena.take(self.n_panels * k, 4)
        self.gains = <double*>arena.take(2 * self.n_tasks * k, 8)
        with nogil:
            for row in range(points.n):
                set_square(self, row, squares[row])
                self.weights[row] = 1 if points.weights == NULL else <float>(
                    points.weights[row] / self.heaviest)
            parallel_for(pack_some, <void*>self, self.n_tasks,
                         threads_for(points.n * (1 + 0.5 * points.d)), NULL)

    cdef void pack_some(self, Py_ssize_t task) noexcept nogil:
        cdef Py_ssize_t p
        cdef Batch batch
        for p in range(task * self.step, min(self.n_panels, (task + 1) * self.step)):
            select_rows(&batch, &self.points.rows, NULL, p * PANEL,
                        min(<Py_ssize_t>PANEL, self.points.n - p * PANEL))
            simd.pack_narrow(&batch, &self.frame, panel_at(self, task, p), self.norms + p * PANEL)

    cdef void try_some(self, Py_ssize_t task) noexcept nogil:
        cdef Py_ssize_t p, c, r, d = self.points.d
        cdef const char* candidates[PANEL]
        cdef float products[PANEL * PANEL]
        cdef Gains gains[PANEL]
        cdef double lower, upper
        memset(gains, 0, self.k * sizeof(Gains))
        for c in range(self.k):
            candidates[c] = <const char*>(self.candidates + c * self.stride)
        for p in range(task * self.step, min(self.n_panels, (task + 1) * self.step)):
            simd.multiply(SCREEN_PRODUCTS, candidates, self.k, panel_at(self, task, p), d,
                          products, PANEL, False)
            simd.bound_gains(products, self.terms, self.k, self.norms + p * PANEL,
                             self.squares + p * PANEL, self.weights + p * PANEL,
                             <float>screen_error(d), gains, self.nearer + p * self.k)
        for c in range(self.k):
            lower = upper = 0
            for r in range(PANEL):
                lower += gains[c].lower[r]
                upper += gains[c].upper[r]
            self.gains[2 * (task * self.k + c)] = lower
            self.gains[2 * (task * self.k + c) + 1] = upper

    def best(self, const double[:, ::1] candidates):
        """The candidate that lowers the potential most, or None if that is too close to call."""
        cdef Py_ssize_t c, task, best = 0, n = self.points.n
        cdef double lower[PANEL]
        cdef double upper[PANEL]
        cdef Rows rows = rows_at(&candidates[0, 0], self.k, self.points.d)
        cdef Batch batch
        if candidates.shape[0] != self.k or candidates.shape[1] != self.points.d:
            raise ValueError(f"Expected {self.k} candidates as wide as the rows.")
        with nogil:
            select_rows(&batch, &rows, NULL, 0, self.k)
            simd.narrow(&batch, &self.frame, self.candidates, self.stride, self.terms)
            parallel_for(try_some, <void*>self, self.n_tasks,
                         threads_for(n * (1 + 0.1 * self.points.d)), NULL)
        for c in range(self.k):
            lower[c] = upper[c] = 0
            for task in range(self.n_tasks):
                lower[c] += self.gains[2 * (task * self.k + c)]
                upper[c] += self.gains[2 * (task * self.k + c) + 1]
            best = c if lower[c] > lower[best] else best
        # What underflow can have lost: here, and in the exact sums that must agree with these.
        cdef double lost = n * (
            screen_floor() + 1e-300 * self.frame.scale / self.heaviest * self.frame.scale)
        for c in range(self.k):
            if c != best and not lower[best] * (1 - SUM_ERROR) > upper[c] * (1 + SUM_ERROR) + lost:
                return None
        return best

    cdef Py_ssize_t might_win(self, int candidate, Py_ssize_t first, Py_ssize_t end,
                              int64_t* rows) noexcept nogil:
        """List the rows that may be nearer to a candidate. `first` starts a panel."""
        cdef Py_ssize_t p, count = 0
        cdef uint32_t lanes
        for p in range(first // PANEL, ceil_div(end, PANEL)):
            lanes = self.nearer[p * self.k + candidate]
            while lanes:
                rows[count] = p * PANEL + lowest_bit(lanes)
                count += rows[count] < end
                lanes &= lanes - 1
        return count
