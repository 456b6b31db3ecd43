/* What Cython cannot say about threads: OpenMP regions, atomics, clocks and fork handlers. */
#ifndef FC_RUNTIME_SHIM_H
#define FC_RUNTIME_SHIM_H
#include <stdint.h>

#ifdef _WIN32
#define WIN32_LEAN_AND_MEAN /* the full header makes macros of plain words, such as `small` */
#include <windows.h>
#define FC_THREAD_LOCAL __declspec(thread)
static inline int64_t fc_load(int64_t *p) { return InterlockedCompareExchange64(p, 0, 0); }
static inline void fc_store(int64_t *p, int64_t v) { InterlockedExchange64(p, v); }
static inline void fc_add(int64_t *p, int64_t v) { InterlockedExchangeAdd64(p, v); }
static inline int fc_replace(int64_t *p, int64_t old, int64_t v) {
    return InterlockedCompareExchange64(p, v, old) == old;
}
static inline void fc_yield(void) { SwitchToThread(); }
static inline void fc_nap(void) { Sleep(1); }
static inline double fc_now(void) {
    LARGE_INTEGER ticks, rate;
    QueryPerformanceCounter(&ticks);
    QueryPerformanceFrequency(&rate);
    return 1e9 * (double)ticks.QuadPart / (double)rate.QuadPart;
}
static inline void fc_after_fork(void (*handler)(void)) { (void)handler; }
static inline int fc_threads_fit(int threads) { (void)threads; return 1; }
#else
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <time.h>
#define FC_THREAD_LOCAL __thread
static inline int64_t fc_load(int64_t *p) { return __atomic_load_n(p, __ATOMIC_ACQUIRE); }
static inline void fc_store(int64_t *p, int64_t v) { __atomic_store_n(p, v, __ATOMIC_RELEASE); }
static inline void fc_add(int64_t *p, int64_t v) { __atomic_fetch_add(p, v, __ATOMIC_ACQ_REL); }
static inline int fc_replace(int64_t *p, int64_t old, int64_t v) {
    return __atomic_compare_exchange_n(p, &old, v, 0, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
}
static inline void fc_yield(void) { sched_yield(); }
static inline void fc_nap(void) {
    struct timespec pause = {0, 50000};
    nanosleep(&pause, NULL);
}
static inline double fc_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return 1e9 * (double)now.tv_sec + (double)now.tv_nsec;
}
static inline void fc_after_fork(void (*handler)(void)) { pthread_atfork(NULL, NULL, handler); }
static void *fc_pass_gate(void *gate) {
    pthread_mutex_lock((pthread_mutex_t *)gate);
    pthread_mutex_unlock((pthread_mutex_t *)gate);
    return NULL;
}
/* Whether `count` threads can wait at the locked gate at once. Opens it, and joins them. */
static int fc_start_waiting(int count, pthread_mutex_t *gate) {
    pthread_t thread;
    int started;
    if (count == 0 || pthread_create(&thread, NULL, fc_pass_gate, gate) != 0) {
        pthread_mutex_unlock(gate);
        return count == 0;
    }
    started = fc_start_waiting(count - 1, gate);
    pthread_join(thread, NULL);
    return started;
}
/* OpenMP runtimes end the process when a thread cannot start, for want of address space or under a
   limit on processes. So try first, with one to spare, since a joined thread may still count. */
static inline int fc_threads_fit(int threads) {
    pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;
    size_t size = (size_t)threads << 24;
    void *room = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANON, -1, 0);
    if (room == MAP_FAILED || munmap(room, size) != 0) return 0;
    pthread_mutex_lock(&gate);
    return fc_start_waiting(threads, &gate);
}
#endif

/* Alignment leaves slack after a block, which would hide short overruns from AddressSanitizer. */
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#define fc_forbid(start, size) __asan_poison_memory_region(start, size)
#else
#define fc_forbid(start, size) ((void)0)
#endif

#ifdef _OPENMP
#include <omp.h>
#define FC_OPENMP 1
#else
#define FC_OPENMP 0
#define omp_get_max_threads() 1
#define omp_get_thread_num() 0
#endif

static FC_THREAD_LOCAL void *fc_team;
static FC_THREAD_LOCAL double fc_next_poll, fc_next_report;
static FC_THREAD_LOCAL int fc_threads_started;

/* The calling thread runs `lead` and the others run `help`. Returns what `lead` returned. */
static inline int fc_region(int threads, int (*lead)(void *), void (*help)(void *, int), void *arg) {
    int status = 0;
    (void)threads;
#ifdef _OPENMP
#pragma omp parallel num_threads(threads)
#endif
    {
        int thread = omp_get_thread_num();
        if (thread == 0) status = lead(arg);
        else help(arg, thread);
    }
    return status;
}
#endif
