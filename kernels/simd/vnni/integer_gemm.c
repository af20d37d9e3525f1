/* Products of bytes, for AVX512-VNNI. */
#include "kernels/simd/tuned/integer_panel.h"

SIMD_INLINE vec_u32 add_quads(vec_u32 sums, vec u, vec s)
{
    /* With the intrinsic, gcc copies every sum to another register and back. */
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(u), "v"(s));
    return sums;
}

const integer_kernels SIMD_NAME(vnni_gemm) = {multiply_panel};
