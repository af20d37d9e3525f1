/* Products of bytes, for AVX512-VNNI and AVX-VNNI. */
#include "kernels/simd/tuned/tile.h"

enum { INTEGER_TILE_ROWS = TILE_ROWS };

#include "kernels/simd/tuned/integer_panel.h"

#if VEC_LANES == 16
#define DOT_QUADS "vpdpbusd"
#else
#define DOT_QUADS "%{vex%} vpdpbusd"
#endif

SIMD_INLINE vec_u32 add_quads(vec_u32 sums, vec u, vec s)
{
    /* With the intrinsic, gcc copies every sum to another register and back. */
    __asm__(DOT_QUADS " %2, %1, %0" : "+v"(sums) : "v"(u), "v"(s));
    return sums;
}

const integer_kernels SIMD_NAME(vnni_gemm) = {multiply_panel};
