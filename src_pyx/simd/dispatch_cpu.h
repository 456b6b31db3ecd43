/* Which x86 tiers both the CPU and the operating system support: 0, 1 (AVX2) or 2 (AVX-512). */
#if defined(__x86_64__) || defined(_M_X64)
#ifdef _MSC_VER
#include <intrin.h>
static void fc_cpuid(int leaf, unsigned r[4]) { __cpuidex((int *)r, leaf, 0); }
static unsigned fc_saved_state(void) { return (unsigned)_xgetbv(0); }
#else
#include <cpuid.h>
static void fc_cpuid(int leaf, unsigned r[4]) { __cpuid_count(leaf, 0, r[0], r[1], r[2], r[3]); }
static unsigned fc_saved_state(void) {
    unsigned low, high;
    __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    return low;
}
#endif
#define FC_HAS(value, bits) (((value) & (bits)) == (bits))
static int fc_x86_level(void) {
    const unsigned fma_popcnt_osxsave_avx = 1u << 12 | 1u << 23 | 1u << 27 | 1u << 28;
    const unsigned avx2 = 1u << 5, f_dq_bw_vl = 1u << 16 | 1u << 17 | 1u << 30 | 1u << 31;
    const unsigned vnni_vpopcntdq = 1u << 11 | 1u << 14, ymm_state = 0x06, zmm_state = 0xe6;
    unsigned r[4];
    fc_cpuid(0, r);
    if (r[0] < 7) return 0;
    fc_cpuid(1, r);
    if (!FC_HAS(r[2], fma_popcnt_osxsave_avx) || !FC_HAS(fc_saved_state(), ymm_state)) return 0;
    fc_cpuid(7, r);
    if (!FC_HAS(r[1], avx2)) return 0;
    return 1 + (FC_HAS(r[1], f_dq_bw_vl) && FC_HAS(r[2], vnni_vpopcntdq)
                && FC_HAS(fc_saved_state(), zmm_state));
}
#else
static int fc_x86_level(void) { return 0; }
#endif
