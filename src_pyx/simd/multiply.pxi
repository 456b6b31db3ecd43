# The tile: some rows against one panel. Each pair adds its features in order in a lane of its
# own, so the result has the same bits at any vector width, and SciPy's.

cdef enum:
    BYTE_RUN = 16384  # words whose byte products fit 31 bits


cdef inline vec step(Op op, vec total, vec row, vec column, bint odd) noexcept nogil:
    cdef vec gap
    if op == COMMON_BITS:
        return count_common(total, column, row)
    if op == BYTE_PRODUCTS:
        return dot_bytes(total, column, row)
    if op == SCREEN_PRODUCTS:
        return f32_fma(row, column, total)
    if op == PRODUCTS:
        return f64_add(total, f64_mul(row, column))
    if op == MISMATCHES:
        return f64_add(total, f64_differ(row, column))
    # A difference takes two additions, so the multipliers do some of them.
    gap = f64_sub_by_mul(row, column) if odd or op == ABSOLUTES else f64_sub(row, column)
    return f64_add(total, f64_mul(gap, gap) if op == SQUARES else f64_abs(gap))


cdef inline bint is_integer(Op op) noexcept nogil:
    return op == COMMON_BITS or op == BYTE_PRODUCTS


cdef inline int word_size(Op op) noexcept nogil:
    return 4 if is_integer(op) or op == SCREEN_PRODUCTS else 8


cdef inline void store_integers(vec totals, char* out, bint resume) noexcept nogil:
    cdef vec low = i32_low_to_f64(totals), high = i32_high_to_f64(totals)
    if resume:
        low, high = f64_add(low, v_load(out)), f64_add(high, v_load(out + VEC_BYTES))
    v_store(out, low)
    v_store(out + VEC_BYTES, high)


cdef inline void register_tile(Op op, int height, int width, const char** rows,
                               const char* panel, Py_ssize_t first, Py_ssize_t last, char* out,
                               Py_ssize_t stride, bint resume) noexcept nogil:
    """`height` rows by `width` vectors, both constants, so that the sums stay in registers."""
    cdef vec totals[8][4]
    cdef vec columns[4]
    cdef vec row
    cdef int r, v, size = word_size(op)
    cdef Py_ssize_t j
    for r in range(height):
        for v in range(width):
            totals[r][v] = v_zero()
    if resume and not is_integer(op):
        for r in range(height):
            for v in range(width):
                totals[r][v] = v_load(out + r * stride + v * VEC_BYTES)
    for j in range(first, last):
        for v in range(width):
            columns[v] = v_load(panel + j * PANEL * size + v * VEC_BYTES)
        for r in range(height):
            if size == 4:
                row = v_broadcast32(rows[r] + 4 * j)
            else:
                row = v_splat_f64((<const double*>rows[r])[j])
            for v in range(width):
                totals[r][v] = step(op, totals[r][v], row, columns[v], v & 1)
    for r in range(height):
        for v in range(width):
            if op == COMMON_BITS:
                totals[r][v] = counts_to_i32(totals[r][v])
            if is_integer(op):
                store_integers(totals[r][v], out + r * stride + 2 * v * VEC_BYTES, resume)
            else:
                v_store(out + r * stride + v * VEC_BYTES, totals[r][v])


cdef inline void strip(Op op, int height, int width, const Strip* at) noexcept nogil:
    """`height` rows across the wanted lanes, emptying integer sums before they can overflow."""
    cdef Py_ssize_t part, first, last, lanes = width * VEC_BYTES // word_size(op)
    cdef Py_ssize_t run = at.depth
    if is_integer(op):
        run = <Py_ssize_t>COUNT_RUN if op == COMMON_BITS else <Py_ssize_t>BYTE_RUN
    for part in range(at.first_lane // lanes, (at.end_lane + lanes - 1) // lanes):
        first = 0
        while True:
            last = min(at.depth, first + run)
            register_tile(op, height, width, at.rows, at.panel + part * width * VEC_BYTES, first,
                          last, at.out + part * width * VEC_BYTES * (1 + is_integer(op)),
                          at.stride, at.resume or first > 0)
            if last == at.depth:
                break
            first = last


cdef inline int tallest_strip(Op op, const Strip* at) noexcept nogil:
    cdef int width = min(<int>TILE_VECS, PANEL * word_size(op) // VEC_BYTES)
    cdef int height = ACCUMULATORS // width
    if width == 4 and at.n_rows >= 4 and (at.end_lane <= PANEL // 2 or at.first_lane >= PANEL // 2):
        strip(op, 4, 2, at)
        return 4
    if at.n_rows >= height:
        strip(op, height, width, at)
        return height
    if height > 4 and at.n_rows >= 4:
        strip(op, 4, width, at)
        return 4
    if height > 2 and at.n_rows >= 2:
        strip(op, 2, width, at)
        return 2
    # A lone row needs more sums in flight, or each addition would wait for the last.
    strip(op, 1, min(4, PANEL * word_size(op) // VEC_BYTES), at)
    return 1


cdef int next_strip(Op op, const Strip* at) noexcept nogil:
    if op == COMMON_BITS:
        return tallest_strip(COMMON_BITS, at)
    if op == BYTE_PRODUCTS:
        return tallest_strip(BYTE_PRODUCTS, at)
    if op == SQUARES:
        return tallest_strip(SQUARES, at)
    if op == ABSOLUTES:
        return tallest_strip(ABSOLUTES, at)
    if op == PRODUCTS:
        return tallest_strip(PRODUCTS, at)
    if op == MISMATCHES:
        return tallest_strip(MISMATCHES, at)
    return tallest_strip(SCREEN_PRODUCTS, at)


cdef void multiply_lanes(Op op, Strip* at) noexcept nogil:
    """`multiply`, for some of the panel's lanes. Others may be written too. Uses `at` up."""
    cdef int height
    while at.n_rows:
        # Through the table: inlined here, a strip would run out of registers for its rows.
        height = kernels.next_strip(op, at)
        at.rows += height
        at.n_rows -= height
        at.out += height * at.stride


cdef void multiply(Op op, const char** rows, Py_ssize_t n_rows, const void* panel,
                   Py_ssize_t depth, void* out, Py_ssize_t stride, bint resume) noexcept nogil:
    """out[r * stride + c] = the sum over `depth` words of rows[r] with column c of the panel.

    `out` is float32 for SCREEN_PRODUCTS, else float64. With `resume` the sums go on from it.
    """
    cdef Strip at = Strip(rows, n_rows, <const char*>panel, depth, 0, PANEL, <char*>out,
                          stride * (4 if op == SCREEN_PRODUCTS else 8), resume)
    multiply_lanes(op, &at)


cdef inline double distance(Finish how, double total, double a, double b,
                            double width) noexcept nogil:
    """One distance from a tile's sum and the two rows' terms.

    For bits, `total` counts the common bits and the terms count each row's. Every formula ends
    in one division of exact integers, which is what gives SciPy's last bit.
    """
    cdef double ratio, cross, differing = a + b - 2 * total
    if how == ROOT:
        return sqrt(total)
    if how == MEAN:
        return total / width
    if how == COSINE:
        ratio = total / (a * b)
        return 0 if ratio > 1 else 2 if ratio < -1 else 1 - ratio
    if how == GAP:
        return differing
    if how == GAP_ROOT:
        return sqrt(differing)
    if how == GAP_MEAN:
        return differing / width
    if how == JACCARD:
        return differing / max(differing + total, 1.0)
    if how == DICE:
        return differing / (a + b)
    if how == ROGERSTANIMOTO:
        return 2 * differing / (width + differing)
    if how == RUSSELLRAO:
        return (width - total) / width
    if how == SOKALSNEATH:
        return 2 * differing / (2 * differing + total)
    cross = (a - total) * (b - total)
    return 2 * cross / max(total * (width - differing - total) + cross, 1.0)


cdef inline void finish_by(Finish how, const double* values, Py_ssize_t count, double row_term,
                           const double* terms, double width, double* out) noexcept nogil:
    cdef Py_ssize_t c
    for c in range(count):
        out[c] = distance(how, values[c], row_term,
                          0 if how == ROOT or how == MEAN else terms[c], width)


cdef void finish(Finish how, const double* values, Py_ssize_t count, double row_term,
                 const double* terms, double width, double* out) noexcept nogil:
    """Turn one row of a tile into distances. `out` may be the row itself."""
    if how == AS_IS:
        if out != values:
            memcpy(out, values, 8 * count)
    elif how == ROOT:
        finish_by(ROOT, values, count, row_term, terms, width, out)
    elif how == MEAN:
        finish_by(MEAN, values, count, row_term, terms, width, out)
    elif how == COSINE:
        finish_by(COSINE, values, count, row_term, terms, width, out)
    elif how == GAP:
        finish_by(GAP, values, count, row_term, terms, width, out)
    elif how == GAP_ROOT:
        finish_by(GAP_ROOT, values, count, row_term, terms, width, out)
    elif how == GAP_MEAN:
        finish_by(GAP_MEAN, values, count, row_term, terms, width, out)
    elif how == JACCARD:
        finish_by(JACCARD, values, count, row_term, terms, width, out)
    elif how == DICE:
        finish_by(DICE, values, count, row_term, terms, width, out)
    elif how == ROGERSTANIMOTO:
        finish_by(ROGERSTANIMOTO, values, count, row_term, terms, width, out)
    elif how == RUSSELLRAO:
        finish_by(RUSSELLRAO, values, count, row_term, terms, width, out)
    elif how == SOKALSNEATH:
        finish_by(SOKALSNEATH, values, count, row_term, terms, width, out)
    elif how == YULE:
        finish_by(YULE, values, count, row_term, terms, width, out)


kernels.next_strip = next_strip
kernels.multiply_lanes = multiply_lanes
kernels.multiply = multiply
kernels.finish = finish
