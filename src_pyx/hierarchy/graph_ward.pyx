"""Ward's method where only neighbours in a graph may merge.

Merges go in order of (cost, newer node, older node), with scikit-learn's arithmetic, so ties fall
as they do there. A pair belongs to its newer node, and a node queues only its cheapest pair. Its
pairs never change; they only vanish. So its entry is a lower bound, corrected when it comes up.
"""

from libc.math cimport INFINITY, sqrt
from libc.stdint cimport INT64_MAX, int64_t
from libc.string cimport memcpy, memmove

from fastclust._ext.agenda cimport Agenda, new_agenda, schedule, take
from fastclust._ext.dispatch cimport simd
from fastclust._ext.graph cimport Output, record, spend, unfinished
from fastclust._ext.kernels cimport Batch, Rows, rows_of, select_rows
from fastclust._ext.merges cimport find_root
from fastclust._ext.queue cimport Entry
from fastclust._ext.runtime cimport Arena


cdef struct Cluster:
    # Lives in the slot of one of its rows, and is followed there by the sums of its features.
    int64_t node  # INT64_MAX once the slot is given up
    int64_t seen_by  # the last node that listed it as a neighbour
    int64_t partner  # the slot of its cheapest pair
    int64_t* neighbours  # slots, some of them given up since
    Py_ssize_t degree
    double weight

cdef struct Forest:
    char* slots
    Py_ssize_t d, stride
    int64_t* parent  # by slot
    double* centroid
    int64_t* gathered
    # Neighbour lists of merged clusters, each after its slot and its length.
    int64_t* pool
    Py_ssize_t used, capacity
    Agenda agenda
    Output out


cdef inline Cluster* at(const Forest* forest, int64_t slot) noexcept nogil:
    return <Cluster*>(forest.slots + slot * forest.stride)


cdef inline double* sums_of(Cluster* cluster) noexcept nogil:
    return <double*>(cluster + 1)


cdef bint cheapest_pair(Forest* forest, int64_t slot, Entry* entry) noexcept nogil:
    """Find a cluster's partner among its older neighbours. False if none is left."""
    cdef Cluster* cluster = at(forest, slot)
    cdef Cluster* other
    cdef double* centroid = forest.centroid
    cdef double cost, gap, least = INFINITY
    cdef int64_t oldest = INT64_MAX
    cdef Py_ssize_t i, j
    for j in range(forest.d):
        centroid[j] = sums_of(cluster)[j] / cluster.weight
    for i in range(cluster.degree):
        other = at(forest, cluster.neighbours[i])
        if other.node >= cluster.node:
            continue
        cost = 0
        for j in range(forest.d):
            gap = centroid[j] - sums_of(other)[j] / other.weight
            cost += gap * gap
        cost *= cluster.weight * other.weight / (cluster.weight + other.weight)
        if cost < least or (cost == least and other.node < oldest):
            least, oldest, cluster.partner = cost, other.node, cluster.neighbours[i]
    entry[0] = Entry(least, cluster.node, slot)
    return oldest != INT64_MAX


cdef void compact(Forest* forest) noexcept nogil:
    cdef Py_ssize_t length, start = 0, end = forest.used
    cdef Cluster* owner
    forest.used = 0
    while start < end:
        owner, length = at(forest, forest.pool[start]), forest.pool[start + 1] + 2
        if owner.neighbours == forest.pool + start + 2:
            memmove(forest.pool + forest.used, forest.pool + start, 8 * length)
            owner.neighbours = forest.pool + forest.used + 2
            forest.used += length
        start += length


cdef Py_ssize_t gather(Forest* forest, Cluster* cluster, int64_t node,
                       Py_ssize_t count) noexcept nogil:
    """Move a cluster's present neighbours, each once, onto the end of `gathered`."""
    cdef Py_ssize_t i
    cdef int64_t slot
    for i in range(cluster.degree):
        slot = find_root(forest.parent, cluster.neighbours[i])
        forest.gathered[count] = slot
        count += at(forest, slot).seen_by != node
        at(forest, slot).seen_by = node
    cluster.neighbours = NULL
    return count


cdef int64_t merge(Forest* forest, int64_t slot, double cost) noexcept nogil:
    """Merge a cluster with its partner. Returns the slot of the result."""
    cdef int64_t lost = at(forest, slot).partner
    cdef int64_t node = record(
        &forest.out, at(forest, lost).node, at(forest, slot).node, sqrt(2 * cost))
    if at(forest, lost).degree > at(forest, slot).degree:
        slot, lost = lost, slot
    cdef Cluster* kept = at(forest, slot)
    cdef Cluster* other = at(forest, lost)
    cdef Py_ssize_t j
    for j in range(forest.d):
        sums_of(kept)[j] += sums_of(other)[j]
    kept.weight += other.weight
    kept.node, kept.seen_by, other.node, forest.parent[lost] = node, node, INT64_MAX, slot
    kept.degree = gather(forest, other, node, gather(forest, kept, node, 0))
    if forest.used + kept.degree + 2 > forest.capacity:
        compact(forest)
    forest.pool[forest.used], forest.pool[forest.used + 1] = slot, kept.degree
    kept.neighbours = forest.pool + forest.used + 2
    memcpy(kept.neighbours, forest.gathered, 8 * kept.degree)
    forest.used += kept.degree + 2
    return slot


cdef bint is_current(void* forest, const Entry* entry) noexcept nogil:
    return at(<Forest*>forest, entry.item).node == entry.tie


cdef int enqueue(Forest* forest, int64_t slot) except -1 nogil:
    cdef Entry entry
    if cheapest_pair(forest, slot, &entry):
        schedule(&forest.agenda, entry)
    return spend(&forest.out, at(forest, slot).degree * forest.d)


cdef int grow(Forest* forest) except -1 nogil:
    cdef Entry entry
    cdef int64_t slot
    for slot in range(forest.out.n):
        enqueue(forest, slot)
    while unfinished(&forest.out) and take(&forest.agenda, &entry, is_current, forest):
        if is_current(forest, &entry):
            slot = entry.item
            if at(forest, at(forest, slot).partner).node < entry.tie:
                slot = merge(forest, slot, entry.key)
            enqueue(forest, slot)
    return 0


def ward(X, const double[::1] origin, const double[::1] weights, const int64_t[::1] indptr,
         const int64_t[::1] indices, double[:, ::1] Z):
    """Fill Z for the rows X - origin and a symmetric, connected graph. False after an overflow."""
    cdef Rows rows = rows_of(X)
    cdef Py_ssize_t row, j, n = rows.n, d = rows.d
    cdef Arena arena = Arena()
    cdef Batch batch
    cdef Forest forest
    cdef Entry entry
    cdef double typical = 0
    cdef double* sums
    forest.d, forest.stride = d, sizeof(Cluster) + 8 * d
    forest.slots = <char*>arena.take(n, forest.stride)
    forest.parent = <int64_t*>arena.take(n, 8)
    forest.centroid = <double*>arena.take(d, 8)
    forest.gathered = <int64_t*>arena.take(n + 1, 8)
    # A merge frees two more entries than it takes, so live lists never outgrow the graph.
    forest.used, forest.capacity = 0, indices.shape[0] * 5 // 4
    forest.pool = <int64_t*>arena.take(forest.capacity, 8)
    forest.out = Output(&Z[0, 0], n, 0, 0)
    with nogil:
        for row in range(n):
            forest.parent[row] = row
            at(&forest, row)[0] = Cluster(row, 0, 0, <int64_t*>&indices[indptr[row]],
                                          indptr[row + 1] - indptr[row], weights[row])
            sums = sums_of(at(&forest, row))
            select_rows(&batch, &rows, NULL, row, 1)
            simd.widen(&batch, 0, d, sums, d)
            for j in range(d):
                sums[j] = (sums[j] - origin[j]) * weights[row]
            spend(&forest.out, d)
        for row in range(0, n, 64):
            if cheapest_pair(&forest, row, &entry):
                typical = max(typical, entry.key)
    forest.agenda = new_agenda(arena, n, typical)
    with nogil:
        grow(&forest)
    return not unfinished(&forest.out)
