#include "kernels/cpu.h"

#if defined(__x86_64__)

#include <cpuid.h>

bool cpu_has_avx2(void)
{
    __builtin_cpu_init();
    /* Every CPU with these two has F16C, which clang cannot ask about. */
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
}

/* clang's __builtin_cpu_supports cannot ask about this. */
bool cpu_has_avx_vnni(void)
{
    enum { FEATURES = 7, AVX_VNNI = 1 << 4 };
    unsigned words[4];
    return __get_cpuid_count(FEATURES, 1, &words[0], &words[1], &words[2], &words[3]) && words[0] & AVX_VNNI;
}

bool cpu_has_avx512(void)
{
    return cpu_has_avx2() && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
           __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
}

bool cpu_has_avx512_vnni(void)
{
    return __builtin_cpu_supports("avx512vnni");
}

bool cpu_has_avx512_bf16(void)
{
    return __builtin_cpu_supports("avx512bf16");
}

#elif defined(__aarch64__)

#include <sys/auxv.h>

bool cpu_has_neon(void)
{
    return true;
}

bool cpu_has_neon_dot(void)
{
    return getauxval(AT_HWCAP) & HWCAP_ASIMDDP;
}

#endif

bool cpu_streams_slowly(void)
{
#if defined(__x86_64__)
    __builtin_cpu_init();
    return __builtin_cpu_is("intel");
#else
    return false;
#endif
}
