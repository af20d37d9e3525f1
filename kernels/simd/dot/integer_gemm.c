/* Products of bytes, for NEON's dot product. */
#include "kernels/simd/tuned/block_panel.h"
#include "kernels/simd/tuned/integer_panel.h"

static void multiply_codes(const integer_panel *p)
{
    multiply_integer_panel(p, &(summing){TILE_ROWS, sum_quads});
}

void SIMD_NAME(install_dot)(kernel_set *set);

void SIMD_NAME(install_dot)(kernel_set *set)
{
    static const weight_kernels bytes = {.multiply_codes = multiply_codes};
    set->weights[WEIGHTS_BYTES] = &bytes;
    install_block_kernels(set);
}
