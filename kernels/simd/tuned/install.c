/* The tables that a tuned instruction set adds. */
#include "kernels/kernel_set.h"
#include "kernels/simd/vector.h"

extern const struct gemm_kernels SIMD_NAME(gemm);
extern const struct window_routines SIMD_NAME(windows);
extern const struct weight_kernels SIMD_NAME(f32_weights), SIMD_NAME(stored_weights), SIMD_NAME(coded_weights),
    SIMD_NAME(byte_weights);

void SIMD_NAME(install_blocks)(kernel_set *set);
void SIMD_NAME(install_tuned)(kernel_set *set);

void SIMD_NAME(install_tuned)(kernel_set *set)
{
    set->traits.tuned = true;
    set->traits.vector_floats = VEC_LANES;
    set->gemm = &SIMD_NAME(gemm);
    set->windows = &SIMD_NAME(windows);
    set->weights[WEIGHTS_F32] = &SIMD_NAME(f32_weights);
    set->weights[WEIGHTS_STORED_F16] = &SIMD_NAME(stored_weights);
    set->weights[WEIGHTS_STORED_BF16] = &SIMD_NAME(stored_weights);
    set->weights[WEIGHTS_NIBBLES] = &SIMD_NAME(coded_weights);
    set->weights[WEIGHTS_OFFSET_NIBBLES] = &SIMD_NAME(coded_weights);
    set->weights[WEIGHTS_SCALED_BYTES] = &SIMD_NAME(coded_weights);
    set->weights[WEIGHTS_OFFSET_BYTES] = &SIMD_NAME(coded_weights);
    set->weights[WEIGHTS_BYTES] = &SIMD_NAME(byte_weights);
    SIMD_NAME(install_blocks)(set);
}
