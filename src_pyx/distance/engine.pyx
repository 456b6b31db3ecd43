"""The tile engine.

A task takes a block of rows and a block of columns. It packs a few panels of columns, small
enough to stay in cache, and passes the rows over them. Rows too wide for that are taken a slice
of features at a time.
"""

from libc.math cimport sqrt
from libc.stdint cimport uint32_t

from fastclust._ext cimport kernels as K
from fastclust._ext.dispatch cimport simd
from fastclust._ext.kernels cimport (
    PAD, PANEL, Batch, Strip, prefetch, prefetch_rows, rows_of, select_rows,
)
from fastclust._ext.runtime cimport (
    ceil_div, checkpoint, in_team, parallel_for, round_up, threads_for,
)
from fastclust._ext.tuning cimport (
    BLOCK_ROWS, LIGHT_BLOCK_ROWS, LIGHT_PAIR_WORK, LIGHT_TILE_COLUMNS, LONE_PANEL_BYTES,
    PANEL_BYTES, TASK_WORK, TILE_COLUMNS, TILE_ROWS,
)

import numpy as np

# For each way of holding rows, the metrics that have a kernel: what to sum, and how to finish.
RECIPES = {
    "bits": {
        "jaccard": (K.COMMON_BITS, K.JACCARD),
        "hamming": (K.COMMON_BITS, K.GAP_MEAN),
        "dice": (K.COMMON_BITS, K.DICE),
        "rogerstanimoto": (K.COMMON_BITS, K.ROGERSTANIMOTO),
        "russellrao": (K.COMMON_BITS, K.RUSSELLRAO),
        "sokalsneath": (K.COMMON_BITS, K.SOKALSNEATH),
        "yule": (K.COMMON_BITS, K.YULE),
        "euclidean": (K.COMMON_BITS, K.GAP_ROOT),
        "sqeuclidean": (K.COMMON_BITS, K.GAP),
        "cityblock": (K.COMMON_BITS, K.GAP),
        "cosine": (K.COMMON_BITS, K.COSINE),
    },
    "bytes": {
        "euclidean": (K.BYTE_PRODUCTS, K.GAP_ROOT),
        "sqeuclidean": (K.BYTE_PRODUCTS, K.GAP),
    },
    # Quicker than differences, but the consumer must recompute the pairs that cancel.
    "products": {"euclidean": (K.PRODUCTS, K.GAP_ROOT)},
    "numbers": {
        "euclidean": (K.SQUARES, K.ROOT),
        "sqeuclidean": (K.SQUARES, K.AS_IS),
        "cityblock": (K.ABSOLUTES, K.AS_IS),
        "hamming": (K.MISMATCHES, K.MEAN),
        "cosine": (K.PRODUCTS, K.COSINE),
        "correlation": (K.PRODUCTS, K.COSINE),
    },
}


cdef inline bint by_words(Op op) noexcept nogil:
    return op == K.COMMON_BITS or op == K.BYTE_PRODUCTS


cdef inline void select(Batch* batch, const Side* side, Py_ssize_t first,
                        Py_ssize_t end) noexcept nogil:
    select_rows(batch, &side.rows, side.index, first, min(<Py_ssize_t>PANEL, end - first))
    if side.means != NULL:
        batch.means = side.means + first


cdef struct Summary:
    const Side* side
    Op op
    Finish finish
    Py_ssize_t step


cdef void summarize(void* context, Py_ssize_t task, int _thread) noexcept nogil:
    cdef Summary* job = <Summary*>context
    cdef const Side* side = job.side
    cdef Py_ssize_t r, first = task * job.step, end = min(side.n, first + job.step)
    cdef double* terms
    cdef double* others
    cdef Batch batch
    while first < end:
        select(&batch, side, first, end)
        terms, others = <double*>side.row_terms + first, <double*>side.column_terms + first
        if job.op == K.COMMON_BITS:
            simd.count_bits(&batch, terms)
        elif job.op == K.BYTE_PRODUCTS:
            # A tile holds (a - 128).b, so |a - b|^2 = |a|^2 + (|b|^2 - 256 sum(b)) - 2 tile.
            simd.sum_bytes(&batch, terms, others)
            for r in range(batch.count):
                others[r] = terms[r] - 256 * others[r]
        else:
            if side.means != NULL:
                others, batch.means = <double*>batch.means, NULL
                simd.sum_floats(&batch, False, others)
                for r in range(batch.count):
                    others[r] /= side.rows.d
                batch.means = others
            simd.sum_floats(&batch, True, terms)
        if job.finish == K.COSINE:
            for r in range(batch.count):
                terms[r] = sqrt(terms[r])
        first += PANEL


cdef class Operand:
    """Rows made ready for one metric. `index` selects and orders them, without a copy."""

    def __init__(self, array, str form, str metric, double width, index=None):
        cdef const int64_t[::1] chosen
        cdef Side* side = &self.side
        self.array, self.index, self.width = array, index, width
        self.op, self.finish = RECIPES[form][metric]
        side.rows = rows_of(array)
        side.n = side.rows.n
        if index is not None:
            chosen = index
            side.n = chosen.shape[0]
            side.index = &chosen[0] if side.n else NULL
        self.n = side.n
        if not by_words(self.op) and self.op != K.PRODUCTS:
            return
        self.arena = Arena()
        side.row_terms = side.column_terms = <double*>self.arena.take(side.n, 8)
        if self.op == K.BYTE_PRODUCTS:
            side.column_terms = <double*>self.arena.take(side.n, 8)
        if metric == "correlation":
            side.means = <double*>self.arena.take(side.n, 8)
        cdef double work = 2 + side.rows.d * (0.03 if by_words(self.op) else 0.4)
        cdef Summary job = Summary(side, self.op, self.finish, PANEL * (1 + <int>(2000 / work)))
        with nogil:
            parallel_for(summarize, &job, ceil_div(side.n, job.step), threads_for(side.n * work),
                         NULL)

    def norms(self):
        """Each row's length or count of bits, under the metrics that divide by it."""
        return np.array(<double[:self.n]><double*>self.side.row_terms)


cdef struct Plan:
    const Side* rows
    const Side* columns
    Op op
    Finish finish
    double width
    bint triangle
    bint swapped  # Y has too few rows to fill a panel, so X is packed instead
    bint exclusive
    Py_ssize_t word, depth, slice  # bytes per word; words per row, and per pass
    Py_ssize_t tile_rows, tile_columns, block_rows, block_columns, row_blocks, column_blocks
    Py_ssize_t wave, n_waves
    int threads
    const char* label
    char* scratch
    Py_ssize_t panel_bytes, values_bytes, stage_bytes, scratch_bytes
    Consumer consume
    Locator locate
    void* context


cdef void pack_columns(const Plan* plan, Py_ssize_t first, Py_ssize_t end, Py_ssize_t feature,
                       Py_ssize_t depth, char* panels) noexcept nogil:
    cdef Batch batch
    while first < end:
        if plan.rows.n <= PANEL and plan.word == 8:
            # With so few rows to pass over them, fetching the columns is most of the work.
            select(&batch, plan.columns, min(first + PANEL, plan.columns.n), plan.columns.n)
            prefetch_rows(&batch, feature, 64)
        select(&batch, plan.columns, first, end)
        if plan.word == 4:
            simd.pack_words(&batch, feature, depth, <uint32_t*>panels)
        else:
            simd.pack(&batch, feature, depth, <double*>panels)
        panels += plan.panel_bytes
        first += PANEL


cdef void load_rows(const Plan* plan, Batch* batch, Py_ssize_t feature, Py_ssize_t depth,
                    char* stage) noexcept nogil:
    """Point the batch at its rows' words: where they lie if possible, else converted."""
    cdef const Rows* rows = batch.rows
    cdef Py_ssize_t r
    if plan.op == K.COMMON_BITS or (
        rows.kind == K.F64 and rows.column_stride == 8 and batch.means == NULL
    ):
        for r in range(batch.count):
            batch.start[r] += feature * plan.word
        return
    if plan.word == 4:
        simd.signed_words(batch, feature, depth, <uint32_t*>stage)
    else:
        simd.widen(batch, feature, depth, <double*>stage, depth)
    for r in range(batch.count):
        batch.start[r] = stage + r * depth * plan.word


cdef void deliver(const Plan* plan, Tile tile, double* spare, int thread) noexcept nogil:
    cdef Py_ssize_t r, c
    cdef bint has_terms = plan.rows.row_terms != NULL
    cdef const double* values
    for r in range(tile.n_rows if plan.locate != NULL or plan.finish != K.AS_IS else 0):
        c = 0 if plan.locate == NULL else first_column(&tile, r, plan.triangle)
        values = tile.values + r * tile.stride + c
        if c < tile.n_columns:
            simd.finish(plan.finish, values, tile.n_columns - c,
                        plan.rows.row_terms[tile.row + r] if has_terms else 0,
                        plan.columns.column_terms + tile.column + c if has_terms else NULL,
                        plan.width, <double*>values if plan.locate == NULL
                        else plan.locate(plan.context, tile.row + r) + tile.column + c)
    if plan.locate != NULL:
        return
    if plan.swapped:
        for r in range(tile.n_rows):
            for c in range(tile.n_columns):
                spare[c * tile.n_rows + r] = tile.values[r * tile.stride + c]
        tile = Tile(spare, tile.n_rows, tile.column, tile.row, tile.n_columns, tile.n_rows)
    plan.consume(plan.context, &tile, thread)


cdef inline void fetch_output(double** places, Py_ssize_t count, Py_ssize_t column) noexcept nogil:
    """Let the output's cache misses overlap the arithmetic."""
    cdef Py_ssize_t r, line
    for r in range(count):
        for line in range(PANEL // 8):
            prefetch(places[r] + column + 8 * line)


cdef void run_tiles(const Plan* plan, Py_ssize_t first_row, Py_ssize_t end_row, Py_ssize_t column,
                    Py_ssize_t end_column, int thread) noexcept nogil:
    """All the tiles over one set of panels."""
    cdef char* scratch = plan.scratch + thread * plan.scratch_bytes
    cdef double* values = <double*>scratch
    cdef char* stage = scratch + 2 * plan.values_bytes
    cdef char* panels = stage + plan.stage_bytes
    cdef Py_ssize_t row = first_row, stride = plan.tile_columns, end, feature, depth, r, p
    cdef double* places[TILE_ROWS]
    cdef bint fetching = plan.locate != NULL and plan.slice == plan.depth
    cdef Strip at
    cdef Batch batch
    while row < end_row:
        end = min(end_row, row + plan.tile_rows)
        feature = 0
        while True:
            depth = min(plan.slice, plan.depth - feature)
            if row == first_row or plan.slice < plan.depth:
                pack_columns(plan, column, end_column, feature, depth, panels)
            r = row
            while r < end:
                select(&batch, plan.rows, r, min(end, r + TILE_ROWS))
                load_rows(plan, &batch, feature, depth, stage)
                for p in range(batch.count if fetching else 0):
                    places[p] = plan.locate(plan.context, r + p)
                for p in range(ceil_div(end_column - column, PANEL)):
                    if not plan.triangle or column + (p + 1) * PANEL > r:
                        if fetching:
                            fetch_output(places, batch.count, column + p * PANEL)
                        at = Strip(&batch.start[0], batch.count, panels + p * plan.panel_bytes,
                                   depth, max(r - column - p * PANEL, 0) if plan.triangle else 0,
                                   min(end_column - column - p * PANEL, <Py_ssize_t>PANEL),
                                   <char*>(values + (r - row) * stride + p * PANEL), 8 * stride,
                                   feature > 0)
                        simd.multiply_lanes(plan.op, &at)
                r += TILE_ROWS
            feature += depth
            if feature == plan.depth:
                break
        # Panels wholly left of the diagonal were skipped.
        p = max(row - column, 0) // PANEL * PANEL if plan.triangle else 0
        deliver(plan, Tile(values + p, stride, row, column + p, end - row, end_column - column - p),
                <double*>(scratch + plan.values_bytes), thread)
        row = end


cdef void run_block(void* context, Py_ssize_t task, int thread) noexcept nogil:
    cdef const Plan* plan = <const Plan*>context
    cdef Py_ssize_t i, j
    if plan.n_waves == 1:
        # Consecutive tasks take different rows, so threads fault in different pages of output.
        i, j = task % plan.row_blocks, task // plan.row_blocks
    elif plan.triangle:
        # As in a round-robin tournament, blocks i and j meet in wave i + j (mod the count).
        i, j = task, (plan.wave + plan.row_blocks - task) % plan.row_blocks
    else:
        i, j = task, plan.wave
    cdef Py_ssize_t row = i * plan.block_rows, end_row = min(plan.rows.n, row + plan.block_rows)
    cdef Py_ssize_t column = j * plan.block_columns, stop
    cdef Py_ssize_t end_column = min(plan.columns.n, column + plan.block_columns)
    if plan.triangle:
        column = max(column, row)
    while column < end_column:
        stop = min(end_column, column + plan.tile_columns)
        run_tiles(plan, row, min(end_row, stop) if plan.triangle else end_row, column, stop, thread)
        column = stop


cdef double pair_work(Operand x) noexcept:
    return 0.5 + x.side.rows.d * (0.003 if by_words(x.op) else 0.035)


cdef int threads_for_pairs(Operand x, Operand y) except -1:
    # Packing a row costs about as much as eight of its pairs.
    cdef double pairs = (x.n + 8.0) * ((x.n / 2 if y is None else y.n) + 8.0)
    return threads_for(pairs * pair_work(x))


cdef void choose_sizes(Plan* plan, double work) noexcept nogil:
    """Tile and block sizes, from the shapes alone."""
    cdef Py_ssize_t n_rows = plan.rows.n, n_columns = plan.columns.n
    cdef double pairs = TASK_WORK / work
    cdef Py_ssize_t most_rows = BLOCK_ROWS, most_columns = TILE_COLUMNS
    if plan.locate != NULL and work < LIGHT_PAIR_WORK:
        most_rows, most_columns = LIGHT_BLOCK_ROWS, LIGHT_TILE_COLUMNS
    plan.word = 4 if by_words(plan.op) else 8
    plan.depth = ceil_div(plan.rows.rows.d, 4) if by_words(plan.op) else plan.rows.rows.d
    cdef Py_ssize_t room = LONE_PANEL_BYTES if max(n_rows, n_columns) <= PANEL else PANEL_BYTES
    plan.slice = min(plan.depth, room // (PANEL * plan.word))
    plan.panel_bytes = round_up(max(plan.slice, 1), PAD) * PANEL * plan.word
    plan.tile_columns = min(PANEL_BYTES // plan.panel_bytes * PANEL, most_columns,
                            round_up(n_columns, PANEL))

    plan.block_rows = min(most_rows, ceil_div(n_rows, 4), 1 + <Py_ssize_t>(8 * pairs / PANEL))
    if plan.exclusive and plan.triangle:
        plan.block_rows = min(plan.block_rows, ceil_div(n_rows, 8),
                              1 + <Py_ssize_t>sqrt(8 * pairs))
    plan.block_rows = round_up(plan.block_rows, PANEL)
    if plan.exclusive and plan.triangle:
        plan.block_columns = plan.block_rows
    else:
        pairs /= min(plan.block_rows, n_rows) + 8
        if n_rows <= plan.block_rows:
            pairs = min(pairs, n_columns / 8.0)
        plan.block_columns = round_up(1 + <Py_ssize_t>pairs, plan.tile_columns)
    plan.row_blocks = ceil_div(n_rows, plan.block_rows)
    plan.column_blocks = ceil_div(n_columns, plan.block_columns)
    plan.n_waves = plan.column_blocks if plan.exclusive and not plan.swapped else 1

    # Sliced rows must all pass over a slice before the next one is packed.
    plan.tile_rows = plan.block_rows if plan.slice < plan.depth or plan.swapped else TILE_ROWS
    plan.values_bytes = min(plan.tile_rows, n_rows) * plan.tile_columns * 8
    plan.stage_bytes = round_up(TILE_ROWS * plan.slice * plan.word, 64)
    plan.scratch_bytes = (2 * plan.values_bytes + plan.stage_bytes
                          + plan.tile_columns // PANEL * plan.panel_bytes)


cdef int run_waves(void* context) except -1 nogil:
    cdef Plan* plan = <Plan*>context
    cdef Py_ssize_t wave
    for wave in range(plan.n_waves):
        plan.wave = wave
        checkpoint(plan.label, wave, plan.n_waves)
        parallel_for(run_block, plan, plan.row_blocks, plan.threads, NULL)
    return 0


cdef int for_each_tile(Operand x, Operand y, Consumer consume, void* context, int threads,
                       bint exclusive, const char* label, Locator locate=NULL) except -1:
    cdef Plan plan
    cdef Arena arena = Arena()
    plan.triangle = y is None
    if plan.triangle:
        y = x
    if x.n == 0 or y.n == 0:
        return 0
    plan.swapped = y.n <= PANEL // 2 and x.n > y.n
    plan.rows, plan.columns = (&y.side if plan.swapped else &x.side), (
        &x.side if plan.swapped else &y.side)
    plan.op, plan.finish, plan.width, plan.exclusive = x.op, x.finish, x.width, exclusive
    plan.consume, plan.context = consume, context
    plan.locate = NULL if plan.swapped else locate
    choose_sizes(&plan, pair_work(x))
    plan.scratch = <char*>arena.take(threads, plan.scratch_bytes)
    with nogil:
        if plan.n_waves == 1:
            parallel_for(run_block, &plan, plan.row_blocks * plan.column_blocks, threads, label)
        else:
            plan.threads, plan.label = threads, label
            in_team(threads, run_waves, &plan)
    return 0
