/* Which vector instructions this processor has. */
#ifndef NV_CPU_H
#define NV_CPU_H

enum { NV_PORTABLE, NV_AVX2, NV_AVX512 };

#if defined(__x86_64__) && defined(__GNUC__)
#include <immintrin.h>
#define NV_X86 1
#define NV_TARGET_AVX2 __attribute__((target("avx2,fma")))
#define NV_TARGET_AVX512 \
    __attribute__((target("avx2,fma,avx512f,avx512bw,avx512dq,avx512vl,avx512vnni")))
#endif

static inline int nv_best_level(void) {
#ifdef NV_X86
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return NV_PORTABLE;
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
        __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl") &&
        __builtin_cpu_supports("avx512vnni"))
        return NV_AVX512;
    return NV_AVX2;
#else
    return NV_PORTABLE;
#endif
}

#endif
