/* Instructions that compilers spell differently. */
#ifndef FC_COMPILER_H
#define FC_COMPILER_H
#include <stdint.h>
#ifdef _MSC_VER
#include <intrin.h>
static __forceinline int lowest_bit(uint32_t x) { unsigned long i; _BitScanForward(&i, x); return (int)i; }
#ifdef _M_X64
#define prefetch(p) _mm_prefetch((const char *)(p), _MM_HINT_T0)
#else
#define prefetch(p) __prefetch(p)
#endif
#else
#define lowest_bit(x) __builtin_ctz(x)
/* The empty statement stops GCC from deleting a loop that does nothing else. */
static inline void prefetch(const void *p) { __builtin_prefetch(p); __asm__ volatile(""); }
#endif

/* Kernels are specialised by inlining them with constant arguments. */
#undef CYTHON_INLINE
#ifdef _MSC_VER
#define CYTHON_INLINE __forceinline
#else
#define CYTHON_INLINE inline __attribute__((always_inline))
#endif
#endif
