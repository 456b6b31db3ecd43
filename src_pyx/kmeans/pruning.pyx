"""Assignment that skips work and still gives the plain answer.

Distances are screened in float32, and the few that are too close to call are redone in float64.
By the triangle inequality, a row keeps its centre until the centres have moved far enough to use
up its bounds. A bound is stored together with the total drift so far, so that rows that are
skipped need no update. Every step rounds to the safe side.
"""

from libc.math cimport INFINITY, sqrt
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memmove, memset

from fastclust._ext.assign cimport Assigner
from fastclust._ext.dispatch cimport simd
from fastclust._ext.kernels cimport (
    PAD, PANEL, SCREEN_PRODUCTS, Batch, BestTwo, Frame, Rows, prefetch_rows, root_above,
    root_below, rows_at, screen_error, screen_floor, select_rows,
)
from fastclust._ext.points cimport Points, frame_near, squared_gap
from fastclust._ext.runtime cimport ceil_div, round_up
from fastclust._ext.totals cimport MoveList, relabel
from fastclust._ext.tuning cimport SINGLE_PRODUCT


cdef struct Work:
    # One thread's scratch.
    float* panel
    float* scores  # k x 32: with the row's own term, lower bounds on squared distances
    float* by_row  # the same, transposed
    float* row
    float* limits  # by row of the block
    float* listed  # the scores of the centres in `which`
    int32_t* which
    int32_t* groups
    double* exact
    int64_t* survivors
    MoveList moves
    float norms[32]
    BestTwo best


cdef inline float advanced(float total, double step) noexcept nogil:
    return <float>((total + step) * 1.000001) if step else total


cdef class Screened(Assigner):
    """Screens every row every time. `origin` and `scale` bring the data near the unit ball."""

    cdef Frame frame
    cdef Py_ssize_t stride
    cdef float error
    cdef float* narrowed  # the centres in the frame
    cdef const char** center_rows
    cdef float* terms
    cdef double* steps  # how far each centre has just moved, in the frame
    cdef bint first_pass

    def __init__(self, Points points, Py_ssize_t k, const double[::1] origin, double scale):
        cdef Py_ssize_t c
        super().__init__(points, k)
        if points.sparse or origin.shape[0] != points.d:
            raise ValueError("Screening needs dense rows, and an origin as wide as they are.")
        self.frame = frame_near(origin, scale, self.arena)
        self.stride, self.error = round_up(points.d, PAD), <float>screen_error(points.d)
        self.narrowed = <float*>self.arena.take(k * self.stride, 4)
        self.center_rows = <const char**>self.arena.take(k, sizeof(char*))
        self.terms, self.steps = <float*>self.arena.take(k, 4), <double*>self.arena.zeros(k, 8)
        for c in range(k):
            self.center_rows[c] = <const char*>(self.narrowed + c * self.stride)
        self.reserve(4 * (PANEL + 3) * (self.stride + 2 * (k + PAD)) + 12 * self.totals.block_rows)

    cdef void carve(self, Work* work, char* scratch) noexcept nogil:
        work.panel = <float*>scratch
        work.scores = work.panel + PANEL * self.stride
        work.by_row = work.scores + PANEL * round_up(self.k, PAD)
        work.row = work.by_row + PANEL * round_up(self.k, PAD)
        work.exact = <double*>(work.row + self.stride)
        work.survivors = <int64_t*>(work.exact + self.stride)
        work.limits = <float*>(work.survivors + self.totals.block_rows)
        work.listed = work.limits + self.totals.block_rows
        work.which = <int32_t*>(work.listed + self.k + 1)
        work.groups = work.which + self.k + 1

    cdef void follow_centers(self) noexcept nogil:
        cdef Py_ssize_t c, d = self.points.d
        cdef Rows rows = rows_at(self.centers.values, self.k, d)
        cdef Batch batch
        self.first_pass = self.previous is None
        for c in range(self.k):
            if not self.first_pass:
                self.steps[c] = self.frame.scale * sqrt(
                    squared_gap(self.centers.values + c * d, &self.previous[c, 0], d))
                if self.steps[c] == 0:
                    continue
            select_rows(&batch, &rows, NULL, c, 1)
            simd.narrow(&batch, &self.frame, <float*>self.center_rows[c], self.stride,
                        self.terms + c)
            if self.terms[c] < 1e34:
                self.terms[c] *= 1 - self.error
            else:
                # Out of float32's range. Only rows that far out, which are redone, can be near.
                memset(<float*>self.center_rows[c], 0, 4 * self.stride)
                self.terms[c] = 1e33

    cdef inline float own_term(self, float norm) noexcept nogil:
        return norm * (1 - self.error) - screen_floor()

    cdef int32_t decide(self, Work* work, Py_ssize_t row, const float* scores, Py_ssize_t step,
                        const int32_t* which, Py_ssize_t count, float norm,
                        float upper) noexcept nogil:
        """The exact nearest among the centres that the screen left within `upper`."""
        cdef Py_ssize_t i, j, d = self.points.d
        cdef int32_t c, best = 0
        cdef double gap, square, least = INFINITY
        cdef float limit = upper * upper * <float>1.00001, own = self.own_term(norm)
        cdef Batch batch
        select_rows(&batch, &self.points.rows, NULL, row, 1)
        simd.widen(&batch, 0, d, work.exact, d)
        for i in range(count):
            if scores[i * step] + own > limit:
                continue
            c, square = <int32_t>i if which == NULL else which[i], 0
            for j in range(d):
                gap = work.exact[j] - self.centers.values[c * d + j]
                square += gap * gap
            if square < least or (square == least and c < best):
                least, best = square, c
        if not least < INFINITY:
            self.not_finite = True
        return best

    cdef void compare_all(self, Work* work, const int64_t* rows, Py_ssize_t count) noexcept nogil:
        """Label up to a panel of rows. Those that were too close to call get no bounds."""
        cdef Batch batch
        cdef Py_ssize_t r
        cdef BestTwo* best = &work.best
        select_rows(&batch, &self.points.rows, rows, 0, count)
        simd.pack_narrow(&batch, &self.frame, work.panel, work.norms)
        simd.multiply(SCREEN_PRODUCTS, self.center_rows, self.k, work.panel, self.points.d,
                      work.scores, PANEL, False)
        simd.best_two(work.scores, self.terms, self.k, work.norms, self.error, best)
        for r in range(count):
            if not best.lower[r] > best.upper[r]:
                best.index[r] = self.decide(work, rows[r], work.scores + r, PANEL, NULL, self.k,
                                            work.norms[r], best.upper[r])
                best.lower[r] = 0
        cdef MoveList moves = work.moves
        for r in range(count):
            relabel(&moves, rows[r], best.index[r])
        work.moves = moves

    cdef void compare_listed(self, Work* work, Py_ssize_t count) noexcept nogil:
        """Compare the first `count` survivors with every centre."""
        cdef Py_ssize_t size, done = 0
        cdef Batch batch
        while done < count:
            size = min(<Py_ssize_t>PANEL, count - done)
            if not self.first_pass:
                select_rows(&batch, &self.points.rows, work.survivors, done + size,
                            min(<Py_ssize_t>PANEL, count - done - size))
                prefetch_rows(&batch, 0, 64)
            self.compare_all(work, work.survivors + done, size)
            self.keep_bounds(work, work.survivors + done, size)
            done += size

    cdef void keep_bounds(self, Work* work, const int64_t* rows, Py_ssize_t count) noexcept nogil:
        """Store what `compare_all` has just learnt."""

    cdef Py_ssize_t prune(self, Work* work, Py_ssize_t first, Py_ssize_t end) noexcept nogil:
        """List the rows that must be compared with every centre."""
        cdef Py_ssize_t row
        for row in range(first, end):
            work.survivors[row - first] = row
        return end - first

    cdef void assign_block(self, MoveList* moves, Py_ssize_t end, char* scratch) noexcept nogil:
        cdef Work work
        self.carve(&work, scratch)
        work.moves = moves[0]
        self.compare_listed(&work, Screened.prune(self, &work, moves.first, end)
                            if self.first_pass else self.prune(&work, moves.first, end))
        moves[0] = work.moves


cdef class OneBound(Screened):
    """After Hamerly (2010): one number per row, by how much its centre beats the runner-up."""

    cdef float* margins
    cdef float* drift  # by cluster: its centre's steps plus the longest steps of the others

    def __init__(self, Points points, Py_ssize_t k, origin, double scale):
        super().__init__(points, k, origin, scale)
        self.margins = <float*>self.arena.take(points.n, 4)
        self.drift = <float*>self.arena.zeros(k, 4)

    cdef void follow_centers(self) noexcept nogil:
        cdef Py_ssize_t c
        cdef double longest = 0, second = 0
        Screened.follow_centers(self)
        for c in range(self.k):
            second = max(second, min(longest, self.steps[c]))
            longest = max(longest, self.steps[c])
        for c in range(self.k):
            self.drift[c] = advanced(
                self.drift[c], self.steps[c] + (second if self.steps[c] == longest else longest))

    cdef Py_ssize_t prune(self, Work* work, Py_ssize_t first, Py_ssize_t end) noexcept nogil:
        cdef const int32_t* labels = self.totals.label
        cdef const float* margins = self.margins
        cdef const float* drift = self.drift
        cdef int64_t* survivors = work.survivors
        cdef Py_ssize_t row, count = 0
        for row in range(first, end):
            survivors[count] = row
            count += not margins[row] > drift[labels[row]]
        return count

    cdef void keep_bounds(self, Work* work, const int64_t* rows, Py_ssize_t count) noexcept nogil:
        cdef Py_ssize_t r
        for r in range(count):
            self.margins[rows[r]] = <float>0.999999 * (
                (work.best.lower[r] - work.best.upper[r]) + self.drift[work.best.index[r]])


cdef class GroupBounds(Screened):
    """After Elkan (2003) and Ding et al. (2015): a lower bound per row and group of centres.

    A group is `size` consecutive centres. Its bound leaves out the row's own centre.
    """

    cdef Py_ssize_t size, n_groups
    cdef Py_ssize_t most_open  # with more open groups than this, a panel is faster
    cdef float* uppers  # by row, less its centre's drift
    cdef float* lowers  # by row and group, plus the group's drift
    cdef float* drift
    cdef float* group_drift

    def __init__(self, Points points, Py_ssize_t k, origin, double scale, Py_ssize_t size):
        super().__init__(points, k, origin, scale)
        self.size, self.n_groups = size, ceil_div(k, size)
        self.most_open = <Py_ssize_t>(
            (k * (points.d / 32.0 + 2) + points.d) / (SINGLE_PRODUCT + points.d / 10.0) / size) + 1
        self.uppers = <float*>self.arena.take(points.n, 4)
        self.lowers = <float*>self.arena.take(points.n * self.n_groups + PAD, 4)
        self.drift = <float*>self.arena.zeros(k, 4)
        self.group_drift = <float*>self.arena.zeros(self.n_groups + PAD, 4)

    cdef void follow_centers(self) noexcept nogil:
        cdef Py_ssize_t c, g
        cdef double longest
        Screened.follow_centers(self)
        for g in range(self.n_groups):
            longest = 0
            for c in range(g * self.size, min(self.k, (g + 1) * self.size)):
                longest = max(longest, self.steps[c])
                self.drift[c] = advanced(self.drift[c], self.steps[c])
            self.group_drift[g] = advanced(self.group_drift[g], longest)

    cdef inline void keep_upper(self, Py_ssize_t row, float upper) noexcept nogil:
        self.uppers[row] = (upper * <float>1.000001
                            - self.drift[self.totals.label[row]] * <float>0.999999)

    cdef void keep_bounds(self, Work* work, const int64_t* rows, Py_ssize_t count) noexcept nogil:
        cdef Py_ssize_t r, c, g, room = round_up(self.k, PAD)
        cdef float* least
        for r in range(count):
            work.scores[work.best.index[r] * PANEL + r] = INFINITY
        if self.size > 1:
            for g in range(self.n_groups):
                least = work.scores + g * PANEL
                memmove(least, work.scores + g * self.size * PANEL, 4 * PANEL)
                for c in range(g * self.size + 1, min(self.k, (g + 1) * self.size)):
                    for r in range(PANEL):
                        least[r] = min(least[r], work.scores[c * PANEL + r])
        simd.scores_by_row(work.scores, self.n_groups, work.by_row, room)
        for r in range(count):
            least = work.by_row + r * room
            # A row that float32 cannot hold gets bounds of zero.
            simd.lower_bounds(
                least, self.own_term(work.norms[r]) if work.best.upper[r] < INFINITY else -INFINITY,
                self.group_drift, self.n_groups, self.lowers + rows[r] * self.n_groups)
            self.keep_upper(rows[r], work.best.upper[r])

    cdef bint compare_some(self, Work* work, Py_ssize_t row) noexcept nogil:
        """Label a row from the centres that its bounds leave. False if a panel would be faster."""
        cdef int32_t c, best, own = self.totals.label[row]
        cdef float* lowers = self.lowers + row * self.n_groups
        cdef float* scores = work.listed
        cdef Py_ssize_t i, g, n_open, at = 0, count = 1
        cdef float norm, upper, bound, second = INFINITY
        cdef Batch batch
        # Tightening the upper bound seldom closes more than half the groups.
        upper = work.limits[row - work.moves.first]
        if simd.open_groups(lowers, self.group_drift, self.n_groups, upper, NULL) > (
                2 * self.most_open):
            return False
        select_rows(&batch, &self.points.rows, NULL, row, 1)
        simd.narrow(&batch, &self.frame, work.row, self.stride, &norm)
        cdef float term = self.own_term(norm)
        work.which[0] = own
        simd.screen_products(work.row, self.narrowed, self.stride, work.which, 1, scores)
        scores[0] = self.terms[own] - 2 * scores[0]
        upper = root_above(scores[0] + term, norm + self.terms[own], self.error)
        n_open = simd.open_groups(lowers, self.group_drift, self.n_groups, upper, work.groups)
        if upper == INFINITY or n_open > self.most_open:
            return False
        for i in range(n_open):
            g = work.groups[i]
            lowers[g] = INFINITY
            for c in range(g * self.size, min(self.k, (g + 1) * self.size)):
                work.which[count] = c
                count += c != own
        simd.screen_products(work.row, self.narrowed, self.stride, work.which + 1, count - 1,
                             scores + 1)
        for i in range(1, count):
            scores[i] = self.terms[work.which[i]] - 2 * scores[i]
            second = min(second, max(scores[i], scores[at]))
            at = i if scores[i] < scores[at] else at
        best = work.which[at]
        upper = root_above(scores[at] + term, norm + self.terms[best], self.error)
        if not root_below(second + term) > upper:
            best = self.decide(work, row, scores, 1, work.which, count, norm, upper)
        for i in range(count):
            if work.which[i] != best:
                g = work.which[i] if self.size == 1 else work.which[i] // <int32_t>self.size
                bound = (root_below(scores[i] + term) + self.group_drift[g]) * <float>0.999999
                lowers[g] = min(lowers[g], bound)
        relabel(&work.moves, row, best)
        self.keep_upper(row, upper)
        return True

    cdef Py_ssize_t prune(self, Work* work, Py_ssize_t first, Py_ssize_t end) noexcept nogil:
        cdef int64_t* rows = work.survivors
        cdef Py_ssize_t i, row, count, left = 0
        cdef Batch batch
        for row in range(first, end):
            work.limits[row - first] = self.uppers[row] + self.drift[self.totals.label[row]]
        count = simd.open_rows(self.lowers, self.group_drift, self.n_groups, work.limits, first,
                               end, rows)
        for i in range(count):
            select_rows(&batch, &self.points.rows, rows, min(i + 1, count - 1), 1)
            prefetch_rows(&batch, 0, 1024)
            rows[left] = rows[i]
            left += not self.compare_some(work, rows[i])
        return left
