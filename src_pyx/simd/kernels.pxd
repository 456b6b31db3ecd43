# The interface between the algorithms, compiled once, and the tile kernels, compiled per tier.
#
# A panel holds 32 rows feature by feature, so that each SIMD lane has a row of its own.

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t


cdef extern from "compiler.h" nogil:
    int lowest_bit(uint32_t)
    void prefetch(const void*)

cdef extern from "<math.h>" nogil:
    float sqrtf(float)


cdef enum:
    PANEL = 32
    PAD = 16  # panels and float32 rows have room for a multiple of this many features

cdef enum Kind:
    U8, I8, U16, I16, U32, I32, U64, I64, F32, F64

# What a tile sums over the features of each pair.
cdef enum Op:
    COMMON_BITS, BYTE_PRODUCTS, SQUARES, ABSOLUTES, PRODUCTS, MISMATCHES, SCREEN_PRODUCTS

# How a sum becomes a distance. GAP is a + b - 2 sum: differing bits, or squared byte distance.
cdef enum Finish:
    AS_IS, ROOT, MEAN, COSINE, GAP, GAP_ROOT, GAP_MEAN, JACCARD, DICE, ROGERSTANIMOTO,
    RUSSELLRAO, SOKALSNEATH, YULE

# Lance-Williams updates. R's differ from SciPy's by working on squares, or in rounding.
cdef enum Rule:
    SINGLE, COMPLETE, AVERAGE, WEIGHTED, WARD, CENTROID, MEDIAN, R_WARD, R_CENTROID, R_MEDIAN


cdef struct Rows:
    # A matrix as the caller holds it. Strides are in bytes. Packed bits are rows of bytes.
    const char* data
    Py_ssize_t n, d, row_stride, column_stride
    Kind kind

cdef struct Batch:
    # Up to a panel of rows, in any order.
    const Rows* rows
    const char* start[32]
    Py_ssize_t count
    const double* means  # subtracted from each row on its way to float64; may be NULL

cdef struct Strip:
    # Some rows against some lanes of a panel: see `multiply`. The stride is in bytes.
    const char** rows
    Py_ssize_t n_rows
    const char* panel
    Py_ssize_t depth, first_lane, end_lane
    char* out
    Py_ssize_t stride
    bint resume

cdef struct Frame:
    # Maps a row to (row - origin) * scale, where float32 has its full precision and range.
    const double* origin
    double scale  # a power of two
    const float* shift  # -origin * scale, if float32 holds that and the scale exactly; else NULL

cdef struct BestTwo:
    # For each row of a panel: its likely nearest centre, an upper bound on the distance to it,
    # and a lower bound on the distance to all others.
    float upper[32]
    float lower[32]
    int32_t index[32]

cdef struct Gains:
    # For each lane: bounds on what one k-means++ candidate takes off the potential.
    float lower[32]
    float upper[32]

cdef struct Probe:
    # A cluster in search of its nearest, in a Frame: see `screen_costs`.
    float norm, lightness, limit


cdef struct Kernels:
    # load.pxi. `first` and `count` select features; words are four bytes.
    void (*widen)(const Batch*, Py_ssize_t first, Py_ssize_t count, double* out,
                  Py_ssize_t stride) noexcept nogil
    void (*pack)(const Batch*, Py_ssize_t first, Py_ssize_t count, double* panel) noexcept nogil
    void (*narrow)(const Batch*, const Frame*, float* out, Py_ssize_t stride,
                   float* norms) noexcept nogil
    void (*pack_narrow)(const Batch*, const Frame*, float* panel, float* norms) noexcept nogil
    void (*signed_words)(const Batch*, Py_ssize_t first, Py_ssize_t count,
                         uint32_t* out) noexcept nogil
    void (*pack_words)(const Batch*, Py_ssize_t first, Py_ssize_t count,
                       uint32_t* panel) noexcept nogil

    # summaries.pxi
    bint (*to_bits)(const Rows*, Py_ssize_t row, uint32_t* words) noexcept nogil
    bint (*to_bytes)(const Rows*, Py_ssize_t row, uint8_t* out) noexcept nogil
    void (*count_bits)(const Batch*, double* counts) noexcept nogil
    void (*sum_bytes)(const Batch*, double* squares, double* sums) noexcept nogil
    void (*sum_floats)(const Batch*, bint squared, double* sums) noexcept nogil

    # multiply.pxi
    void (*multiply)(Op, const char** rows, Py_ssize_t n_rows, const void* panel,
                     Py_ssize_t depth, void* out, Py_ssize_t stride, bint resume) noexcept nogil
    void (*multiply_lanes)(Op, Strip*) noexcept nogil
    int (*next_strip)(Op, const Strip*) noexcept nogil
    void (*finish)(Finish, const double* values, Py_ssize_t count, double row_term,
                   const double* column_terms, double width, double* out) noexcept nogil

    # scan.pxi
    Py_ssize_t (*find_not_above)(const double* values, Py_ssize_t count,
                                 double limit) noexcept nogil
    Py_ssize_t (*find_not_above_each)(const double* values, Py_ssize_t count,
                                      const double* limits) noexcept nogil
    Py_ssize_t (*argmin)(const double* values, const double* mask,
                         Py_ssize_t count) noexcept nogil
    bint (*least_by_lane)(const double* tile, Py_ssize_t k, Py_ssize_t count,
                          int32_t* out) noexcept nogil
    double (*dot)(const double* a, const double* b, Py_ssize_t count) noexcept nogil
    void (*add_scaled)(double* sums, const double* values, double factor,
                       Py_ssize_t count) noexcept nogil
    void (*sparse_products)(const double* values, const int64_t* columns, Py_ssize_t count,
                            const double* matrix, Py_ssize_t stride, Py_ssize_t width,
                            double* out) noexcept nogil
    void (*squared_gaps)(const double* rows, Py_ssize_t n_rows, Py_ssize_t d,
                         const double** others, double* out) noexcept nogil

    # rules.pxi
    void (*update)(Rule, double* x, const double* y, const double* sizes, Py_ssize_t count,
                   double between, double x_size, double y_size) noexcept nogil

    # screen.pxi
    void (*best_two)(float* products, const float* terms, Py_ssize_t k, const float* norms,
                     float error, BestTwo*) noexcept nogil
    void (*screen_products)(const float* row, const float* others, Py_ssize_t stride,
                            const int32_t* which, Py_ssize_t count, float* out) noexcept nogil
    Py_ssize_t (*open_groups)(const float* bounds, const float* drift, Py_ssize_t count,
                              float limit, int32_t* out) noexcept nogil
    Py_ssize_t (*open_rows)(const float* bounds, const float* drift, Py_ssize_t count,
                            const float* limits, Py_ssize_t first, Py_ssize_t end,
                            int64_t* out) noexcept nogil
    void (*scores_by_row)(const float* scores, Py_ssize_t k, float* out,
                          Py_ssize_t stride) noexcept nogil
    void (*lower_bounds)(const float* squares, float term, const float* drift, Py_ssize_t count,
                         float* out) noexcept nogil
    bint (*screen_costs)(const float* products, const Probe* probes, Py_ssize_t n_probes,
                         const float* norms, const float* lightness,
                         uint32_t* masks) noexcept nogil
    void (*bound_gains)(const float* products, const float* terms, Py_ssize_t k,
                        const float* norms, const float* squares, const float* weights, float error,
                        Gains*, uint32_t* nearer) noexcept nogil

    # sums.pxi
    void (*add_exactly)(double* high, double* low, const double* values, double weight,
                        Py_ssize_t count) noexcept nogil
    void (*divide_exactly)(const double* high, const double* low, Py_ssize_t d,
                           double* out) noexcept nogil
    void (*add_gains)(const double* squares, Py_ssize_t k, const double* before,
                      const double* weights, double* gains, uint32_t* nearer) noexcept nogil
    void (*add_moments)(const double* rows, Py_ssize_t n_rows, Py_ssize_t d, const double* origin,
                        const double* weights, double* sums, double* squares) noexcept nogil


cdef inline Rows rows_of(array) except *:
    """Describe a 2-D NumPy array of native numbers. The caller keeps the array alive."""
    cdef Rows rows
    cdef Py_buffer view
    dtype = array.dtype
    cdef int size = dtype.itemsize
    if dtype.kind == "f":
        rows.kind = F32 if size == 4 else F64
    else:
        rows.kind = <Kind>(2 * lowest_bit(size) + <bint>(dtype.kind == "i"))
    get_buffer(array, &view, STRIDED)
    rows.data = <const char*>view.buf
    rows.n, rows.d = view.shape[0], view.shape[1]
    rows.row_stride = view.strides[0]
    rows.column_stride = view.strides[1] if rows.d > 1 else size
    release_buffer(&view)
    return rows


cdef extern from "Python.h":
    int STRIDED "PyBUF_STRIDES"
    int get_buffer "PyObject_GetBuffer"(object, Py_buffer*, int) except -1
    void release_buffer "PyBuffer_Release"(Py_buffer*)


cdef inline Rows rows_at(const double* data, Py_ssize_t n, Py_ssize_t d) noexcept nogil:
    return Rows(<const char*>data, n, d, 8 * d, 8, F64)


cdef inline void select_rows(Batch* batch, const Rows* rows, const int64_t* index,
                             Py_ssize_t first, Py_ssize_t count) noexcept nogil:
    """Take `count` rows from `first`, through `index` unless it is NULL."""
    cdef Py_ssize_t r
    cdef const char* data = rows.data
    cdef Py_ssize_t stride = rows.row_stride
    batch.rows, batch.count, batch.means = rows, count, NULL
    if index == NULL:
        for r in range(count):
            batch.start[r] = data + (first + r) * stride
    else:
        for r in range(count):
            batch.start[r] = data + index[first + r] * stride


cdef inline double screen_error(Py_ssize_t d) noexcept nogil:
    """Bounds the error of |a|^2 + |b|^2 - 2 a.b in a Frame, as a share of |a|^2 + |b|^2.

    With u = 2^-24: the norms and the product are each off by at most d u of that sum, rounding
    the coordinates costs 4 u, and the few operations that follow fit in the rest.
    """
    return (2 * d + 24) * 6.5e-8


cdef inline float screen_floor() noexcept nogil:
    """Added to that error, for terms that underflow."""
    return 1e-30


cdef inline float root_below(float square) noexcept nogil:
    """A lower bound on a distance, from one on its square."""
    return sqrtf(min(square, <float>1e30) if square > 0 else 0) * <float>0.999999


cdef inline float root_above(float low, float norms, float error) noexcept nogil:
    """An upper bound on a distance, from a screened lower bound on its square and the two norms.

    Infinite for rows so far out that float32 may have overflowed.
    """
    cdef float square = low + <float>2.1 * (error * norms + screen_floor())
    return sqrtf(square) * <float>1.000001 if square < <float>1e24 else INFINITY


cdef inline void prefetch_rows(const Batch* batch, Py_ssize_t first,
                               Py_ssize_t count) noexcept nogil:
    """Ask for some features of rows that are too scattered for the hardware to foresee."""
    cdef Py_ssize_t r, line, stride = batch.rows.column_stride
    cdef Py_ssize_t size = min(count, batch.rows.d - first) * stride
    if 0 < stride <= 32 and size > 0:
        for r in range(batch.count):
            for line in range((size + 63) // 64):
                prefetch(batch.start[r] + first * stride + 64 * line)
            prefetch(batch.start[r] + first * stride + size - 1)
