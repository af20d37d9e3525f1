/* Products of bytes, for AVX512-VNNI and AVX-VNNI. */
#include "kernels/kernel_set.h"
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

void SIMD_NAME(install_vnni)(kernel_set *set);

void SIMD_NAME(install_vnni)(kernel_set *set)
{
    static const weight_kernels bytes = {.multiply_codes = multiply_panel};
    set->weights[WEIGHTS_BYTES] = &bytes;
}
