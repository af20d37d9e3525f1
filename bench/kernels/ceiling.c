/* Compiled once for each instruction set. */
#include "kernels/simd/vector.h"

double SIMD_NAME(multiply_in_registers)(int64_t rounds);

/* Runs fused multiply-adds that wait on nothing, and returns how many operations that was. */
double SIMD_NAME(multiply_in_registers)(int64_t rounds)
{
    enum { CHAINS = VEC_REGISTERS * 3 / 4 };
    static volatile float unknown = 0.5F;
    vec factor = vec_splat(unknown);
    vec sums[CHAINS];
    UNROLLED
    for (int i = 0; i < CHAINS; i++)
        sums[i] = vec_splat(unknown);
    for (int64_t round = 0; round < rounds; round++) {
        UNROLLED
        for (int i = 0; i < CHAINS; i++)
            sums[i] = vec_fma(factor, factor, sums[i]);
    }
    UNROLLED
    for (int i = 0; i < CHAINS; i++)
        unknown = vec_reduce_min(vec_min(sums[i], factor));
    return 2.0 * VEC_LANES * CHAINS * (double)rounds;
}
