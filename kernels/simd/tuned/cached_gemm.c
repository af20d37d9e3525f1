/* multiply_panel for a short f32 panel that is in cache, as are its dense rows of a. There, prefetching and the choices
 * of the general kernel would be a quarter of all instructions. It gives the same bits. */
#include "kernels/routines/window_routines.h"
#include "kernels/simd/tuned/tile.h"

enum { UNROLLED_STEPS = 4 };

SIMD_INLINE void add_step(tile *t, const float *const *a, int64_t k, const float *b)
{
    vec weights[TILE_VECTORS];
    UNROLLED
    for (int j = 0; j < t->vectors; j++)
        weights[j] = vec_load(b + j * VEC_LANES);
    UNROLLED
    for (int i = 0; i < t->rows; i++) {
        vec factor = vec_splat(a[i][k]);
        UNROLLED
        for (int j = 0; j < t->vectors; j++)
            t->sums[i][j] = tile_fma(factor, weights[j], t->sums[i][j]);
    }
    keep_order();
}

SIMD_INLINE void multiply_tile(const panel_product *p, int64_t row, int rows, int vectors, int64_t last_lanes)
{
    const int64_t b_stride = round_up((int64_t)vectors * VEC_LANES, PANEL_ALIGNMENT);
    tile t = {rows, vectors, last_lanes};
    const float *a[TILE_ROWS];
    UNROLLED
    for (int i = 0; i < rows; i++)
        a[i] = (const float *)p->a + (row + i) * p->a_stride;
    const float *b = p->b;
    int64_t k = 0;
    for (; k + UNROLLED_STEPS <= p->depth; k = opaque(k + UNROLLED_STEPS), b += UNROLLED_STEPS * b_stride) {
        UNROLLED
        for (int step = 0; step < UNROLLED_STEPS; step++)
            add_step(&t, a, k + step, b + step * b_stride);
    }
#pragma GCC unroll 1
    for (; k < p->depth; k++, b += b_stride)
        add_step(&t, a, k, b);
    tile_finish(&t, p, row);
}

/* Short tiles take what is left after the tall ones. The last may do some rows again. */
SIMD_INLINE void multiply_tiles(const panel_product *p, int vectors, int64_t last_lanes)
{
    int64_t left = p->rows;
    for (; left > 2 * MIN_CACHED_ROWS || left == TILE_ROWS; left -= TILE_ROWS)
        multiply_tile(p, p->rows - left, TILE_ROWS, vectors, last_lanes);
    for (; left > 0; left -= MIN_CACHED_ROWS)
        multiply_tile(p, p->rows - max_i64(left, MIN_CACHED_ROWS), MIN_CACHED_ROWS, vectors, last_lanes);
}

void SIMD_NAME(multiply_cached_panel)(const panel_product *p);

void SIMD_NAME(multiply_cached_panel)(const panel_product *p)
{
    int64_t vectors = ceil_div(p->columns, VEC_LANES);
    int64_t last_lanes = p->columns - (vectors - 1) * VEC_LANES;
    if (p->columns == PANEL_WIDTH)
        multiply_tiles(p, TILE_VECTORS, VEC_LANES);
    else if (vectors == TILE_VECTORS)
        multiply_tiles(p, TILE_VECTORS, last_lanes);
    else if (TILE_VECTORS > 2 && vectors == 3)
        multiply_tiles(p, TILE_VECTORS - 1, last_lanes);
    else if (TILE_VECTORS > 2 && vectors == 2)
        multiply_tiles(p, 2, last_lanes);
    else
        multiply_tiles(p, 1, last_lanes);
}
