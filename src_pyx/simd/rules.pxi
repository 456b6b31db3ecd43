# Lance and Williams (1967): the distance from the union of x and y to a third cluster.
# The order of operations decides ties, so each formula is written as its reference rounds it.


cdef inline double updated(Rule rule, double x, double y, double between, double nx, double ny,
                           double n) noexcept nogil:
    cdef double share
    if rule == SINGLE:
        return min(x, y)
    if rule == COMPLETE:
        return max(x, y)
    if rule == AVERAGE:
        return (nx * x + ny * y) / (nx + ny)
    if rule == WEIGHTED:
        return 0.5 * (x + y)
    if rule == WARD:
        share = 1 / (nx + ny + n)
        return sqrt((n + nx) * share * x * x + (n + ny) * share * y * y
                    - n * share * between * between)
    if rule == CENTROID:
        return sqrt((nx * x * x + ny * y * y - nx * ny * between * between / (nx + ny))
                    / (nx + ny))
    if rule == MEDIAN:
        return sqrt(0.5 * (x * x + y * y) - 0.25 * between * between)
    if rule == R_WARD:
        return ((nx + n) * x + (ny + n) * y - n * between) / (nx + ny + n)
    if rule == R_CENTROID:
        return (nx * x + ny * y - nx * ny * between / (nx + ny)) / (nx + ny)
    return (x + y - between / 2) / 2


cdef inline void update_by(Rule rule, double* x, const double* y, const double* sizes,
                           Py_ssize_t count, double between, double nx, double ny) noexcept nogil:
    cdef Py_ssize_t c
    for c in range(count):
        x[c] = updated(rule, x[c], y[c], between, nx, ny, sizes[c])


cdef void update(Rule rule, double* x, const double* y, const double* sizes, Py_ssize_t count,
                 double between, double nx, double ny) noexcept nogil:
    """Overwrite x's distances with those of the union of x and y."""
    if rule == SINGLE:
        update_by(SINGLE, x, y, sizes, count, between, nx, ny)
    elif rule == COMPLETE:
        update_by(COMPLETE, x, y, sizes, count, between, nx, ny)
    elif rule == AVERAGE:
        update_by(AVERAGE, x, y, sizes, count, between, nx, ny)
    elif rule == WEIGHTED:
        update_by(WEIGHTED, x, y, sizes, count, between, nx, ny)
    elif rule == WARD:
        update_by(WARD, x, y, sizes, count, between, nx, ny)
    elif rule == CENTROID:
        update_by(CENTROID, x, y, sizes, count, between, nx, ny)
    elif rule == MEDIAN:
        update_by(MEDIAN, x, y, sizes, count, between, nx, ny)
    elif rule == R_WARD:
        update_by(R_WARD, x, y, sizes, count, between, nx, ny)
    elif rule == R_CENTROID:
        update_by(R_CENTROID, x, y, sizes, count, between, nx, ny)
    else:
        update_by(R_MEDIAN, x, y, sizes, count, between, nx, ny)


kernels.update = update
