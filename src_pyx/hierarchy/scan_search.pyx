"""Finds the cheapest merge by screening every centroid in float32, for many dimensions.

A scan keeps a shortlist. Under Ward, whatever forms from clusters that were left off it costs at
least as much as the last on it, so the list often answers the next search too.
"""

from libc.math cimport INFINITY, isnan
from libc.stdint cimport int64_t, uint32_t

from fastclust._ext.centroid_search cimport Search, locate, weigh
from fastclust._ext.centroids cimport Centroids, nearly_tied, tie_margin
from fastclust._ext.dispatch cimport simd
from fastclust._ext.kernels cimport (
    PAD, PANEL, SCREEN_PRODUCTS, Batch, Frame, Probe, Rows, lowest_bit, rows_at, screen_error,
    screen_floor, select_rows,
)
from fastclust._ext.runtime cimport ceil_div, checkpoint, parallel_for, round_up, threads_for
from fastclust._ext.shortlist cimport Shortlist, clear, offer, shortlist_at
from fastclust._ext.tuning cimport SCAN_QUERIES, TASK_WORK


cdef struct Job:
    void* search
    const int64_t* slots
    Py_ssize_t count, step, first_panel, end_panel


cdef void recall_some(void* context, Py_ssize_t task, int thread) noexcept nogil:
    cdef Job* job = <Job*>context
    cdef Py_ssize_t i
    for i in range(task * job.step, min(job.count, (task + 1) * job.step)):
        (<ScanSearch>job.search).recall(job.slots[i], thread)


cdef void scan_panels(void* context, Py_ssize_t task, int thread) noexcept nogil:
    cdef Job* job = <Job*>context
    (<ScanSearch>job.search).scan(job.slots + task * job.step,
                                  min(job.step, job.count - task * job.step), job.first_panel,
                                  job.end_panel, thread)


cdef class ScanSearch(Search):
    """`scale` brings the data's extent near 1, and `unit` its weights. Lists hold k clusters."""

    cdef Frame frame
    cdef double unit
    cdef Py_ssize_t stride  # of a float32 row
    cdef float* panels
    # By position. Norms are shrunk by the screening error; a dead position's is infinite.
    cdef float* norms
    cdef float* lightness
    cdef int64_t* slots
    cdef double* runners_up  # by slot
    cdef Shortlist lists  # by slot, with costs for distances
    cdef int64_t* listed  # by slot: the version of the cluster that its list is for
    cdef int64_t* heirs  # by dead slot: where its cluster went
    cdef int64_t* unanswered
    cdef double* spare  # per thread
    cdef float* queries  # per thread

    def __init__(self, Centroids centroids, origin, double scale, double unit, Py_ssize_t k):
        super().__init__(centroids, origin)
        cdef Py_ssize_t slot, room = round_up(centroids.n, PANEL)
        self.frame, self.unit = Frame(centroids.no_shift, scale, NULL), unit
        self.stride = round_up(centroids.d, PAD)
        self.panels = <float*>self.arena.take(room * centroids.d, 4)
        self.norms = <float*>self.arena.take(room, 4)
        self.lightness = <float*>self.arena.take(room, 4)
        self.slots = <int64_t*>self.arena.take(room, 8)
        self.runners_up = <double*>self.arena.take(centroids.n, 8)
        self.spare = <double*>self.arena.take(self.threads * 2 * self.stride, 8)
        self.queries = <float*>self.arena.take(self.threads * SCAN_QUERIES * self.stride, 4)
        self.lists = Shortlist(<double*>self.arena.take(centroids.n * k, 8),
                               <int64_t*>self.arena.take(centroids.n * k, 8), k)
        self.listed = <int64_t*>self.arena.take(centroids.n, 8)
        self.heirs = <int64_t*>self.arena.take(centroids.n, 8)
        self.unanswered = <int64_t*>self.arena.take(centroids.n, 8)
        for slot in range(centroids.n):
            self.listed[slot] = -1
            clear(shortlist_at(self.lists, slot))
        self.rebuild()

    def start_from(self, const int64_t[:, ::1] lists, const double[::1] bounds):
        """Take each slot's first list, and a lower bound on its cost to any slot not listed."""
        cdef Py_ssize_t slot, i
        cdef Shortlist own
        for slot in range(self.centroids.n):
            own, self.listed[slot] = shortlist_at(self.lists, slot), 0
            own.distances[0] = bounds[slot]
            for i in range(own.k):
                own.indices[i] = lists[slot, i]

    cdef void recall(self, Py_ssize_t slot, int thread) noexcept nogil:
        """Answer from the slot's list, or else clear it and leave the cost infinite."""
        cdef Shortlist own = shortlist_at(self.lists, slot)
        cdef Py_ssize_t i, other
        self.nearest[slot].cost = self.runners_up[slot] = INFINITY
        if self.centroids.ward and self.listed[slot] == self.centroids.clusters[slot].version:
            for i in range(own.k):
                other = own.indices[i]
                if other >= self.centroids.n:
                    continue
                while not self.centroids.clusters[other].weight:
                    other = self.heirs[other]
                own.indices[i] = other
                if self.nearest[slot].cost == INFINITY or other != self.nearest[slot].slot:
                    weigh(self, slot, other, self.runners_up + slot,
                          self.spare + thread * 2 * self.stride)
            if not self.nearest[slot].cost * tie_margin() >= own.distances[0]:
                return
        self.nearest[slot].cost = self.runners_up[slot] = INFINITY
        self.listed[slot] = self.centroids.clusters[slot].version
        clear(own)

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
        cdef double cost = shortlist_at(self.lists, slot).distances[0]
        if isnan(cost):
            return INFINITY
        return <float>(cost * self.frame.scale * self.frame.scale / self.unit * 1.000001)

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
        cdef Job job = Job(<void*>self, slots, count, 16, 0, 0)
        parallel_for(recall_some, &job, ceil_div(count, job.step),
                     min(self.threads, threads_for(work * count * 16)), NULL)
        job.slots, job.count = self.unanswered, 0
        for i in range(count):
            self.unanswered[job.count] = slots[i]
            job.count += self.nearest[slots[i]].cost == INFINITY
        cdef int threads = min(self.threads, threads_for(work * job.count * n_panels))
        # Equal batches, as many for each thread.
        job.step = threads * ceil_div(job.count + 1, threads * SCAN_QUERIES)
        job.step = round_up(ceil_div(job.count + 1, job.step), 8)
        while job.count and job.end_panel < n_panels:
            job.first_panel = job.end_panel
            job.end_panel = min(n_panels,
                                job.first_panel + 1 + <int>(TASK_WORK / (work * job.step)))
            parallel_for(scan_panels, &job, ceil_div(job.count, job.step), threads, NULL)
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
                    offer(shortlist_at(self.lists, slots[q]),
                          weigh(self, slots[q], other, self.runners_up + slots[q], spare), other)
                    if self.limit(slots[q]) < probes[q].limit:
                        # A tighter limit may rule out the rest of the panel.
                        probes[q].limit = self.limit(slots[q])
                        simd.screen_costs(&products[q * PANEL], probes + q, 1,
                                          self.norms + panel * PANEL,
                                          self.lightness + panel * PANEL, masks + q)
                        masks[q] &= <uint32_t>0xFFFFFFFEu << lane

    cdef void reindex(self, Py_ssize_t kept, Py_ssize_t gone) noexcept nogil:
        self.heirs[gone] = kept
        self.place(kept, self.positions[kept])
        self.slots[self.positions[gone]], self.norms[self.positions[gone]] = -1, INFINITY
