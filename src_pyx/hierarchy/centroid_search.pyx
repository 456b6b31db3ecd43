"""Finds the cluster that is cheapest to merge with: by a k-d tree, or by scanning in float32.

Either index only rules clusters out, with room for its own rounding. `cost_of` decides among the
rest, and the lowest slot wins a tie, so the answer depends on neither the index nor the tier.
"""

from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, NAN, fabs, sqrt
from libc.stdint cimport uint32_t

from fastclust._ext.centroids cimport anchor, cost_of, nearly_tied, tie_margin
from fastclust._ext.dispatch cimport simd
from fastclust._ext.kdtree cimport KDTree, Query, Tag
from fastclust._ext.kernels cimport (
    PAD, PANEL, SCREEN_PRODUCTS, Batch, Frame, Probe, Rows, lowest_bit, rows_at, screen_error,
    screen_floor, select_rows,
)
from fastclust._ext.runtime cimport ceil_div, checkpoint, parallel_for, round_up, threads_for
from fastclust._ext.tuning cimport SCAN_QUERIES, TASK_WORK

import numpy as np

from fastclust._checks import allocate
from fastclust._ext.runtime import max_threads


cdef struct Job:
    void* search
    const int64_t* slots
    Py_ssize_t count, step, first_panel, end_panel


cdef inline void locate(Search search, Py_ssize_t slot, double* out) noexcept nogil:
    cdef const double* row = anchor(search.centroids, slot, out)
    cdef const double* shift = search.centroids.clusters[slot].shift
    cdef Py_ssize_t j
    for j in range(search.centroids.d):
        out[j] = (row[j] - search.origin[j]) + shift[j]


cdef inline bint improves(Search search, Py_ssize_t slot, Py_ssize_t other, double* runner_up,
                          double* spare) noexcept nogil:
    """Weigh up a candidate exactly."""
    cdef Nearest* best = search.nearest + slot
    cdef double cost = cost_of(search.centroids, slot, other, spare)
    runner_up[0] = min(runner_up[0], max(cost, best.cost))
    if cost < best.cost or (cost == best.cost and other < best.slot):
        best[0] = Nearest(cost, other, search.centroids.clusters[other].version)
        return True
    return False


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


cdef enum:
    PENDING = 16

cdef struct TreeQuery:
    Query query
    void* search
    const Tag* tags
    double runner_up
    double slack  # the most by which rounded coordinates change the root of a cost
    double* spare
    # Most candidates are soon beaten, so their exact costs are put off.
    Py_ssize_t n_pending
    int64_t pending[PENDING]
    double rough_costs[PENDING]


cdef void weigh_pending(TreeQuery* own) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(own.n_pending):
        if own.rough_costs[i] <= own.query.limit:
            improves(<Search>own.search, own.query.group, own.pending[i], &own.runner_up, own.spare)
    own.n_pending = 0


cdef void take_cluster(Query* query, Py_ssize_t position, double squared) noexcept nogil:
    cdef TreeQuery* own = <TreeQuery*>query
    cdef double cost = squared / (query.lightness + own.tags[position].lightness)
    cdef double reach = sqrt(cost) + 2 * own.slack
    query.limit = min(query.limit, reach * reach * tie_margin() + 1e-300)
    own.pending[own.n_pending], own.rough_costs[own.n_pending] = own.tags[position].group, cost
    own.n_pending += 1
    if own.n_pending == PENDING:
        weigh_pending(own)


cdef void search_tree(void* context, Py_ssize_t task, int thread) noexcept nogil:
    cdef Job* job = <Job*>context
    cdef Py_ssize_t i
    for i in range(task * job.step, min(job.count, (task + 1) * job.step)):
        (<TreeSearch>job.search).find_one(job.slots[i], thread)


cdef class TreeSearch(Search):
    """For few dimensions. `tree` holds the centroids, less `origin`, in slot order."""

    cdef KDTree tree
    cdef double* spare
    cdef Py_ssize_t spare_stride

    def __init__(self, Centroids centroids, origin, KDTree tree):
        super().__init__(centroids, origin)
        self.spare_stride = 2 * centroids.d + 16
        self.spare = <double*>self.arena.take(self.threads * self.spare_stride, 8)
        self.adopt(tree, np.arange(centroids.n, dtype=np.int64))

    cdef int adopt(self, KDTree tree, const int64_t[::1] slots) except -1:
        cdef Py_ssize_t p
        self.tree, self.n_indexed = tree, tree.n
        for p in range(tree.n):
            self.positions[slots[p]] = p
            tree.tags[p] = Tag(self.centroids.clusters[slots[p]].lightness, slots[p])
        tree.tag_nodes()
        return 0

    cdef int rebuild(self) except -1:
        cdef int64_t[::1] slots = allocate(self.centroids.live, np.int64, "the search tree")
        cdef Py_ssize_t p, count = 0
        cdef double[:, ::1] points = self.tree.points
        for p in range(self.tree.n):
            if self.centroids.clusters[self.tree.tags[p].group].weight:
                slots[count] = self.tree.tags[p].group
                locate(self, slots[count], &points[count, 0])
                count += 1
        self.tree = None
        tree = KDTree(points.base[:count])
        return self.adopt(tree, slots.base[tree.order])

    cdef int find(self, const int64_t* slots, Py_ssize_t count) except -1 nogil:
        if 2 * self.centroids.live < self.n_indexed:
            with gil:
                self.rebuild()
        cdef Job job = Job(<void*>self, slots, count, min(1 + count // 8, 128), 0, 0)
        return parallel_for(search_tree, &job, ceil_div(count, job.step),
                            min(self.threads, threads_for(100.0 * self.tree.d * count)), NULL)

    cdef void find_one(self, Py_ssize_t slot, int thread) noexcept nogil:
        cdef Py_ssize_t j, position = self.positions[slot]
        cdef const double* point = self.tree.coordinates + position * self.tree.d
        cdef double size = 0, lightness = self.centroids.clusters[slot].lightness
        for j in range(self.tree.d):
            size += fabs(point[j])
        cdef TreeQuery own
        own.query = Query(point, INFINITY, lightness, slot, take_cluster)
        own.search, own.tags = <void*>self, self.tree.tags
        own.runner_up, own.n_pending = INFINITY, 0
        own.slack = 4 * DBL_EPSILON * size / sqrt(lightness)
        own.spare = self.spare + thread * self.spare_stride
        self.nearest[slot].cost = INFINITY
        self.tree.search(&own.query, position)
        weigh_pending(&own)
        if nearly_tied(own.runner_up, self.nearest[slot].cost):
            self.near_tie = True

    cdef void reindex(self, Py_ssize_t kept, Py_ssize_t gone) noexcept nogil:
        locate(self, kept, self.spare)
        self.tree.move(self.positions[kept], self.spare)
        self.tree.tags[self.positions[kept]].lightness = self.centroids.clusters[kept].lightness
        self.tree.tags[self.positions[gone]].lightness = NAN  # fails every test of reach


cdef void scan_panels(void* context, Py_ssize_t task, int thread) noexcept nogil:
    cdef Job* job = <Job*>context
    (<ScanSearch>job.search).scan(job.slots + task * job.step,
                                  min(job.step, job.count - task * job.step), job.first_panel,
                                  job.end_panel, thread)


cdef class ScanSearch(Search):
    """For many dimensions. `scale` brings the data's extent near 1, and `unit` its weights."""

    cdef Frame frame
    cdef double unit
    cdef Py_ssize_t stride  # of a float32 row
    cdef float* panels
    # By position. Norms are shrunk by the screening error; a dead position's is infinite.
    cdef float* norms
    cdef float* lightness
    cdef int64_t* slots
    cdef double* runners_up  # by slot
    cdef double* spare  # per thread
    cdef float* queries  # per thread

    def __init__(self, Centroids centroids, origin, double scale, double unit):
        super().__init__(centroids, origin)
        cdef Py_ssize_t room = round_up(centroids.n, PANEL)
        self.frame, self.unit = Frame(centroids.no_shift, scale, NULL), unit
        self.stride = round_up(centroids.d, PAD)
        self.panels = <float*>self.arena.take(room * centroids.d, 4)
        self.norms = <float*>self.arena.take(room, 4)
        self.lightness = <float*>self.arena.take(room, 4)
        self.slots = <int64_t*>self.arena.take(room, 8)
        self.runners_up = <double*>self.arena.take(centroids.n, 8)
        self.spare = <double*>self.arena.take(self.threads * 2 * self.stride, 8)
        self.queries = <float*>self.arena.take(self.threads * SCAN_QUERIES * self.stride, 4)
        self.rebuild()

    cdef Probe probe(self, Py_ssize_t slot, float* row, double* spare) noexcept nogil:
        cdef Rows one = rows_at(spare, 1, self.centroids.d)
        cdef Batch batch
        cdef float norm
        locate(self, slot, spare)
        select_rows(&batch, &one, NULL, 0, 1)
        simd.narrow(&batch, &self.frame, row, self.stride, &norm)
        return Probe(<float>(norm * (1 - screen_error(one.d)) - screen_floor()),
                     <float>max(self.centroids.clusters[slot].lightness * self.unit, 1e-30),
                     self.limit(slot))

    cdef float limit(self, Py_ssize_t slot) noexcept nogil:
        cdef double cost = self.nearest[slot].cost * self.frame.scale * self.frame.scale
        return <float>(cost / self.unit * 1.000001)

    cdef void place(self, Py_ssize_t slot, Py_ssize_t position) noexcept nogil:
        cdef Py_ssize_t j, d = self.centroids.d
        cdef float* lane = self.panels + position // PANEL * PANEL * d + position % PANEL
        cdef Probe probe = self.probe(slot, self.queries, self.spare)
        for j in range(d):
            lane[j * PANEL] = self.queries[j]
        self.positions[slot], self.slots[position] = position, slot
        self.norms[position], self.lightness[position] = probe.norm, probe.lightness

    cdef int rebuild(self) except -1:
        cdef Py_ssize_t slot = 0, position = 0
        with nogil:
            for slot in range(self.centroids.n):
                if self.centroids.clusters[slot].weight:
                    self.place(slot, position)
                    position += 1
                    if position % 256 == 0:
                        checkpoint(NULL, 0, 0)
            self.n_indexed = position
            while position % PANEL:
                self.place(self.slots[0], position)
                self.slots[position], self.norms[position] = -1, INFINITY
                position += 1
            self.positions[self.slots[0]] = 0
        return 0

    cdef int find(self, const int64_t* slots, Py_ssize_t count) except -1 nogil:
        if 8 * self.centroids.live < 7 * self.n_indexed:
            with gil:
                self.rebuild()
        cdef Py_ssize_t i, n_panels = ceil_div(self.n_indexed, PANEL)
        cdef double work = 3 + 0.25 * self.centroids.d  # of one query and one panel
        cdef int threads = min(self.threads, threads_for(work * count * n_panels))
        cdef Job job = Job(<void*>self, slots, count, 0, 0, 0)
        job.step = min(<Py_ssize_t>SCAN_QUERIES, round_up(1 + count // threads, 8))
        for i in range(count):
            self.nearest[slots[i]].cost = self.runners_up[slots[i]] = INFINITY
        while job.end_panel < n_panels:
            job.first_panel = job.end_panel
            job.end_panel = min(n_panels,
                                job.first_panel + 1 + <int>(TASK_WORK / (work * job.step)))
            parallel_for(scan_panels, &job, ceil_div(count, job.step), threads, NULL)
        for i in range(count):
            self.near_tie |= nearly_tied(self.runners_up[slots[i]], self.nearest[slots[i]].cost)
        return 0

    cdef void scan(self, const int64_t* slots, Py_ssize_t count, Py_ssize_t first, Py_ssize_t end,
                   int thread) noexcept nogil:
        cdef Probe probes[SCAN_QUERIES]
        cdef const char* rows[SCAN_QUERIES]
        cdef float products[SCAN_QUERIES * PANEL]
        cdef uint32_t masks[SCAN_QUERIES]
        cdef double* spare = self.spare + thread * 2 * self.stride
        cdef Py_ssize_t q, panel, position, other, d = self.centroids.d
        cdef int lane
        for q in range(count):
            rows[q] = <const char*>(self.queries + (thread * SCAN_QUERIES + q) * self.stride)
            probes[q] = self.probe(slots[q], <float*>rows[q], spare)
        for panel in range(first, end):
            simd.multiply(SCREEN_PRODUCTS, rows, count, self.panels + panel * PANEL * d, d,
                          products, PANEL, False)
            if not simd.screen_costs(products, probes, count, self.norms + panel * PANEL,
                                     self.lightness + panel * PANEL, masks):
                continue
            for q in range(count):
                while masks[q]:
                    lane = lowest_bit(masks[q])
                    masks[q] &= masks[q] - 1
                    position = panel * PANEL + lane
                    other = self.slots[position]
                    if other < 0 or other == slots[q]:
                        continue
                    if improves(self, slots[q], other, self.runners_up + slots[q], spare):
                        # A tighter limit may rule out the rest of the panel.
                        probes[q].limit = self.limit(slots[q])
                        simd.screen_costs(&products[q * PANEL], probes + q, 1,
                                          self.norms + panel * PANEL,
                                          self.lightness + panel * PANEL, masks + q)
                        masks[q] &= <uint32_t>0xFFFFFFFEu << lane

    cdef void reindex(self, Py_ssize_t kept, Py_ssize_t gone) noexcept nogil:
        self.place(kept, self.positions[kept])
        self.slots[self.positions[gone]], self.norms[self.positions[gone]] = -1, INFINITY
