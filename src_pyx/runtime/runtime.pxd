# Threads, interrupts and scratch memory. `work` is always an estimate in nanoseconds on one core.

# Runs without the GIL, for a few milliseconds at most. `thread` is below the loop's `threads`.
ctypedef void (*Task)(void* context, Py_ssize_t task, int thread) noexcept nogil

ctypedef int (*Body)(void* context) except -1 nogil

cdef int threads_for(double work) noexcept nogil

# Runs tasks 0..n_tasks-1 in any order and answers Ctrl-C. With a label, it reports progress.
cdef int parallel_for(Task run, void* context, Py_ssize_t n_tasks, int threads,
                      const char* label) except -1 nogil

# Runs `body` with threads standing by, which makes the loops inside it cheap to start.
cdef int in_team(int threads, Body body, void* context) except -1 nogil

# For serial loops: answers Ctrl-C and, with a label, reports progress. Costs one clock reading.
cdef int checkpoint(const char* label, double done, double total) except -1 nogil


cdef class Arena:
    # Uninitialised, 64-byte aligned blocks that live as long as the arena.
    cdef void* small
    cdef list large
    cdef void* take(self, Py_ssize_t count, Py_ssize_t size) except NULL
    cdef void* zeros(self, Py_ssize_t count, Py_ssize_t size) except NULL


cdef inline Py_ssize_t ceil_div(Py_ssize_t a, Py_ssize_t b) noexcept nogil:
    return (a + b - 1) // b


cdef inline Py_ssize_t round_up(Py_ssize_t a, Py_ssize_t b) noexcept nogil:
    return ceil_div(a, b) * b
