#include "kernels/simd/tuned/tile.h"

/* With few registers, the halves of the factors need some too. */
enum { INTEGER_TILE_ROWS = VEC_REGISTERS == 32 ? TILE_ROWS : 4 };

#include "kernels/simd/tuned/integer_panel.h"

SIMD_INLINE vec_u32 add_quads(vec_u32 sums, vec u, vec s)
{
    return sums + (vec_u32)vec_dot_quads(u, s);
}

const weight_kernels SIMD_NAME(byte_weights) = {.multiply_codes = multiply_panel};
