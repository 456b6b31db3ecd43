# Screening in float32. These kernels only rule candidates out, within `screen_error`;
# float64 decides among the rest.


cdef void best_two(float* products, const float* terms, Py_ssize_t k, const float* norms,
                   float error, BestTwo* out) noexcept nogil:
    """Turn a k x 32 tile into the scores terms[c] - 2 product, and find each lane's two least.

    `terms` are the centres' squared norms less their share of the error, and `norms` the lanes'.
    """
    cdef float least[PANEL]
    cdef float next_least[PANEL]
    cdef float both[PANEL]
    cdef float own
    cdef vec best[2]
    cdef vec second[2]
    cdef vec index[2]
    cdef vec score
    cdef Py_ssize_t c, part, lane
    cdef int v
    for part in range(PANEL // (2 * LANES32)):
        lane = 2 * part * LANES32
        for v in range(2):
            best[v] = second[v] = v_splat_f32(INFINITY)
            index[v] = v_zero()
        for c in range(k):
            for v in range(2):
                score = f32_fma(v_load(products + c * PANEL + lane + v * LANES32),
                                v_splat_f32(-2), v_splat_f32(terms[c]))
                v_store(products + c * PANEL + lane + v * LANES32, score)
                index[v] = f32_if_less(score, best[v], v_splat_i32(<int32_t>c), index[v])
                second[v] = f32_min(second[v], f32_max(score, best[v]))
                best[v] = f32_min(score, best[v])
        for v in range(2):
            v_store(&least[lane + v * LANES32], best[v])
            v_store(&next_least[lane + v * LANES32], second[v])
            v_store(&out.index[lane + v * LANES32], index[v])
    for lane in range(PANEL):
        both[lane] = norms[lane] + terms[out.index[lane]]
    for lane in range(PANEL):
        own = norms[lane] * (1 - error) - screen_floor()
        least[lane] = root_above(least[lane] + own, both[lane], error)
        next_least[lane] = root_below(next_least[lane] + own)
    memcpy(out.upper, least, sizeof(least))
    memcpy(out.lower, next_least, sizeof(least))


cdef inline void some_products(const float* row, const float* others, Py_ssize_t stride,
                               const int32_t* which, int count, float* out) noexcept nogil:
    cdef vec sums[4]
    cdef vec x
    cdef Py_ssize_t j
    cdef int c
    for c in range(count):
        sums[c] = v_zero()
    for j in range(stride // LANES32):
        x = v_load(row + j * LANES32)
        for c in range(count):
            sums[c] = f32_fma(x, v_load(others + which[c] * stride + j * LANES32), sums[c])
    for c in range(count):
        out[c] = sum_lanes(sums[c])


cdef void screen_products(const float* row, const float* others, Py_ssize_t stride,
                          const int32_t* which, Py_ssize_t count, float* out) noexcept nogil:
    """The products of one row with a few others, all from `narrow`."""
    cdef Py_ssize_t c = 0
    while c + 4 <= count:
        some_products(row, others, stride, which + c, 4, out + c)
        c += 4
    if count - c == 3:
        some_products(row, others, stride, which + c, 3, out + c)
    elif count - c == 2:
        some_products(row, others, stride, which + c, 2, out + c)
    elif count - c == 1:
        out[c] = one_product(row, others + which[c] * stride, stride)


cdef inline uint32_t open_mask(const float* bounds, const float* drift, Py_ssize_t count,
                               float limit) noexcept nogil:
    """Of the next `count` groups, or a vector's worth: whose bound is not above drift + limit."""
    return f32_not_above(v_load(bounds), f32_add(v_load(drift), v_splat_f32(limit))) & (
        (1u << min(count, <Py_ssize_t>LANES32)) - 1)


cdef Py_ssize_t open_groups(const float* bounds, const float* drift, Py_ssize_t count,
                            float limit, int32_t* out) noexcept nogil:
    """List one row's open groups, or with `out` NULL only count them."""
    cdef Py_ssize_t g = 0, found = 0
    cdef uint32_t mask
    while g < count and out == NULL:
        found += popcount(open_mask(bounds + g, drift + g, count - g, limit))
        g += LANES32
    while g < count:
        mask = open_mask(bounds + g, drift + g, count - g, limit)
        while mask:
            out[found] = <int32_t>g + lowest_bit(mask)
            found += 1
            mask &= mask - 1
        g += LANES32
    return found


cdef Py_ssize_t open_rows(const float* bounds, const float* drift, Py_ssize_t count,
                          const float* limits, Py_ssize_t first, Py_ssize_t end,
                          int64_t* out) noexcept nogil:
    """List the rows that have an open group. `limits` starts at row `first`."""
    cdef Py_ssize_t g, row, found = 0
    cdef uint32_t mask
    for row in range(first, end):
        g = mask = 0
        while g < count:
            mask |= open_mask(bounds + row * count + g, drift + g, count - g, limits[row - first])
            g += LANES32
        out[found] = row
        found += mask != 0
    return found


cdef void lower_bounds(const float* squares, float term, const float* drift, Py_ssize_t count,
                       float* out) noexcept nogil:
    """sqrt(squares + term) + drift, rounded down by more than any later comparison rounds."""
    cdef Py_ssize_t g
    for g in range(count):
        out[g] = (root_below(squares[g] + term) + drift[g]) * <float>0.999999


cdef void scores_by_row(const float* scores, Py_ssize_t k, float* out,
                        Py_ssize_t stride) noexcept nogil:
    """Transpose a k x 32 tile. Both have room for k rounded up to PAD."""
    cdef const char* rows[16]
    cdef vec square[16]
    cdef Py_ssize_t part, c = 0
    cdef int i
    while c < k:
        for part in range(PANEL // LANES32):
            for i in range(LANES32):
                rows[i] = <const char*>(scores + (c + i) * PANEL + part * LANES32)
            transposed_square(rows, 0, square, LANES32)
            for i in range(LANES32):
                v_store(out + (part * LANES32 + i) * stride + c, square[i])
        c += LANES32


cdef bint screen_costs(const float* products, const Probe* probes, Py_ssize_t n_probes,
                       const float* norms, const float* lightness,
                       uint32_t* masks) noexcept nogil:
    """Mark the lanes where squared distance <= limit * (the two lightnesses), for each probe."""
    cdef Py_ssize_t p
    cdef uint32_t mask, found = 0
    cdef vec square, allowed
    cdef int v
    for p in range(n_probes):
        mask = 0
        for v in range(PANEL // LANES32):
            square = f32_fma(v_load(products + p * PANEL + v * LANES32), v_splat_f32(-2),
                             f32_add(v_load(norms + v * LANES32), v_splat_f32(probes[p].norm)))
            allowed = f32_mul(f32_add(v_load(lightness + v * LANES32),
                                      v_splat_f32(probes[p].lightness)),
                              v_splat_f32(probes[p].limit))
            mask |= f32_not_above(square, allowed) << v * LANES32
        masks[p] = mask
        found |= mask
    return found != 0


cdef void bound_gains(const float* products, const float* terms, Py_ssize_t k, const float* norms,
                      const float* squares, const float* weights, float error, Gains* gains,
                      uint32_t* nearer) noexcept nogil:
    """For a k x 32 tile: add bounds on weight * (square - new square) where that is positive, and
    mark the lanes where it may be. `terms` are the candidates' squared norms."""
    cdef float most[PANEL]
    cdef float least[PANEL]
    cdef float slack
    cdef vec product, high, low, weight, two = v_splat_f32(2)
    cdef Py_ssize_t c, at
    cdef uint32_t kept
    cdef int v
    for at in range(PANEL):
        slack = error * norms[at] + <float>5e-7 * squares[at] + screen_floor()
        most[at], least[at] = squares[at] - norms[at] + slack, squares[at] - norms[at] - slack
    for c in range(k):
        kept = 0
        for v in range(PANEL // LANES32):
            at = v * LANES32
            product, weight = v_load(products + c * PANEL + at), v_load(weights + at)
            high = f32_add(f32_fma(product, two, v_load(&most[at])),
                           v_splat_f32((error - 1) * terms[c]))
            low = f32_add(f32_fma(product, two, v_load(&least[at])),
                          v_splat_f32((-error - 1) * terms[c]))
            kept |= f32_not_above(high, v_zero()) << at
            v_store(&gains[c].upper[at],
                    f32_fma(f32_max(high, v_zero()), weight, v_load(&gains[c].upper[at])))
            v_store(&gains[c].lower[at],
                    f32_fma(f32_max(low, v_zero()), weight, v_load(&gains[c].lower[at])))
        nearer[c] = ~kept


kernels.bound_gains = bound_gains
kernels.best_two = best_two
kernels.screen_products = screen_products
kernels.open_groups = open_groups
kernels.open_rows = open_rows
kernels.scores_by_row = scores_by_row
kernels.lower_bounds = lower_bounds
kernels.screen_costs = screen_costs
