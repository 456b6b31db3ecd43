"""Agglomeration without a matrix. The merges' heights are costs, as `cost_of` gives them.

With `strict`, each function gives up and returns None at a near-tie, where the matrix could
choose otherwise.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int64_t, uint8_t

from fastclust._ext.centroid_search cimport Search
from fastclust._ext.centroids cimport Centroids, Nearest, cost_of, is_stale, nearly_tied
from fastclust._ext.linkage_heap cimport Heap, discard, heapify, set_key
from fastclust._ext.merges cimport Merges, add_merge
from fastclust._ext.runtime cimport Arena, checkpoint
from fastclust._ext.tuning cimport SEARCHES_PER_MERGE


cdef inline void merge_upward(Centroids centroids, Merges merges, double* tops, Py_ssize_t a,
                              Py_ssize_t b, double cost) noexcept nogil:
    # Rounding must not put a merge below its parts, or sorting would undo the tree.
    tops[a] = max(cost, tops[a], tops[b])
    add_merge(merges, a, b, tops[a])
    centroids.merge(a, b)


def ward_on_line(Centroids centroids, bint strict):
    """Ward for one sorted column. The merges still need a stable sort.

    Only neighbours merge, and a merge only raises the costs on either side of it. So any pair
    that costs no more than the pairs beside it can merge at once.
    """
    cdef Py_ssize_t a, b, n = centroids.n
    cdef Merges merges = Merges(n)
    cdef Arena arena = Arena()
    cdef double* tops = <double*>arena.zeros(n, 8)
    cdef int64_t* left = <int64_t*>arena.take(n + 1, 8)
    cdef int64_t* right = <int64_t*>arena.take(n, 8)
    cdef double cost, onward
    cdef bint near_tie = False
    with nogil:
        for a in range(n):
            left[a], right[a] = max(a - 1, 0), a + 1
        a = 0
        while merges.count < n - 1:
            b = right[a]
            cost = cost_of(centroids, a, b, centroids.scratch)
            onward = INFINITY
            if right[b] < n:
                onward = cost_of(centroids, b, right[b], centroids.scratch)
            near_tie |= nearly_tied(cost, onward)
            if onward < cost:
                a = b
                continue
            merge_upward(centroids, merges, tops, a, b, cost)
            right[a], left[right[b]] = right[b], a
            a = left[left[a]]
            if merges.count % 65536 == 0:
                checkpoint("merging", merges.count, n - 1)
    return None if strict and near_tie else merges


cdef class Rounds:
    """Ward by rounds: search for many clusters at once, then merge all the mutual pairs.

    Ward is reducible: a merge brings nothing closer to a third cluster. So a cluster's last cost
    stays a lower bound, and stays right for as long as its neighbour has not merged.
    """

    cdef Centroids centroids
    cdef Search search
    cdef Merges merges
    cdef Arena arena
    cdef double* tops
    cdef int64_t* searched  # this round's slots
    cdef int64_t* queue  # the next round's
    cdef uint8_t* queued
    cdef int64_t* live  # may still list some dead slots
    cdef Py_ssize_t n_searched, n_queued, n_live, cursor

    def __init__(self, Search search):
        cdef Py_ssize_t slot, n = search.centroids.n
        self.search, self.centroids, self.merges = search, search.centroids, Merges(n)
        self.arena, self.n_live = Arena(), n
        self.tops, self.queued = <double*>self.arena.zeros(n, 8), <uint8_t*>self.arena.zeros(n, 1)
        self.searched, self.queue = <int64_t*>self.arena.take(n, 8), <int64_t*>self.arena.take(n, 8)
        self.live = <int64_t*>self.arena.take(n, 8)
        for slot in range(n):
            self.live[slot] = slot

    cdef void enqueue_if_stale(self, Py_ssize_t slot) noexcept nogil:
        if (self.centroids.clusters[slot].weight and not self.queued[slot]
                and is_stale(self.centroids, self.search.nearest[slot])):
            self.queue[self.n_queued], self.queued[slot] = slot, True
            self.n_queued += 1

    cdef void merge_pairs(self, const int64_t* slots, Py_ssize_t count) noexcept nogil:
        cdef Nearest* nearest = self.search.nearest
        cdef Py_ssize_t i, a, b
        cdef double cost
        for i in range(count):
            a, b, cost = slots[i], nearest[slots[i]].slot, nearest[slots[i]].cost
            if (self.centroids.clusters[a].weight and not is_stale(self.centroids, nearest[a])
                    and cost <= nearest[b].cost):
                a, b = min(a, b), max(a, b)
                merge_upward(self.centroids, self.merges, self.tops, a, b, cost)
                self.search.reindex(a, b)
                nearest[a] = Nearest(cost, a, -1)

    cdef void sweep(self, Py_ssize_t wanted, Py_ssize_t steps) noexcept nogil:
        """Look through some more slots for stale ones, and on until there is work to do."""
        cdef Py_ssize_t i, count = 0
        if self.n_live > 2 * self.centroids.live:
            for i in range(self.n_live):
                self.live[count] = self.live[i]
                count += self.centroids.clusters[self.live[i]].weight != 0
            self.n_live, self.cursor = count, 0
        for i in range(self.n_live):
            if self.n_queued and (self.n_queued >= wanted or i >= steps):
                break
            self.enqueue_if_stale(self.live[self.cursor])
            self.cursor = self.cursor + 1 if self.cursor + 1 < self.n_live else 0

    cdef int run(self, bint strict) except -1 nogil:
        cdef Py_ssize_t i, before, n = self.centroids.n
        self.sweep(n, n)
        while self.centroids.live > 1:
            self.searched, self.queue = self.queue, self.searched
            self.n_searched, self.n_queued = self.n_queued, 0
            for i in range(self.n_searched):
                self.queued[self.searched[i]] = False
            self.search.find(self.searched, self.n_searched)
            if strict and self.search.near_tie:
                break
            before = self.merges.count
            if self.n_searched == 0:
                self.merge_pairs(self.live, self.n_live)
            else:
                self.merge_pairs(self.searched, self.n_searched)
            # Follow the chains from this round's clusters; then other stale ones, within reason.
            for i in range(self.n_searched):
                self.enqueue_if_stale(self.search.nearest[self.searched[i]].slot)
                self.enqueue_if_stale(self.searched[i])
            self.sweep(self.n_queued + SEARCHES_PER_MERGE * (self.merges.count - before) + 8,
                       32 * self.n_searched)
            checkpoint("merging", self.merges.count, n - 1)
        return 0


def ward_in_rounds(Search search, bint strict):
    """The merges still need a stable sort."""
    cdef Rounds rounds = Rounds(search)
    with nogil:
        rounds.run(strict)
    return None if strict and search.near_tie else rounds.merges


cdef enum:
    TOP = 31  # heap places whose stale clusters are searched for together


def closest_first(Search search, bint strict):
    """Centroid and median linkage, which are not reducible. The merges are in order.

    The newer of two clusters has looked at the older, so the least key bounds every cost.
    """
    cdef Centroids centroids = search.centroids
    cdef Py_ssize_t i, a, b, count, n = centroids.n
    cdef Merges merges = Merges(n)
    cdef Arena arena = Arena()
    cdef Heap heap = Heap(<double*>arena.zeros(n, 8), <int64_t*>arena.take(n, 8),
                          <int64_t*>arena.take(n, 8), n)
    cdef int64_t stale[TOP]
    with nogil:
        heapify(&heap)
        search.find(heap.slots, n)
        for a in range(n):
            heap.keys[a] = search.nearest[a].cost
        heapify(&heap)
        while heap.size > 1 and not (strict and search.near_tie):
            a = heap.slots[0]
            b = search.nearest[a].slot
            if not is_stale(centroids, search.nearest[a]):
                for i in range(1, min(heap.size, 7)):
                    if heap.slots[i] != b:
                        search.near_tie |= nearly_tied(heap.keys[heap.slots[i]], heap.keys[a])
                add_merge(merges, a, b, heap.keys[a])
                centroids.merge(a, b)
                search.reindex(a, b)
                discard(&heap, b)
                set_key(&heap, a, -1)
                checkpoint("merging", merges.count, n - 1)
                continue
            count = 0
            for i in range(min(heap.size, <Py_ssize_t>TOP)):
                stale[count] = heap.slots[i]
                count += is_stale(centroids, search.nearest[heap.slots[i]])
            search.find(stale, count)
            for i in range(count):
                set_key(&heap, stale[i], search.nearest[stale[i]].cost)
    return None if strict and search.near_tie else merges
