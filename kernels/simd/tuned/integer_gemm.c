#include "kernels/simd/tuned/integer_panel.h"

SIMD_INLINE vec_u32 add_quads(vec_u32 sums, vec u, vec s)
{
    return sums + (vec_u32)vec_dot_quads(u, s);
}

const integer_kernels SIMD_NAME(integer_gemm) = {multiply_panel};
