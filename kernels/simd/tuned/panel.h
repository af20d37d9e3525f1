/* gemm_kernels.multiply_panel, for any instruction set and weight format.
 *
 * The including file defines load_weights and multiply_add for its format. */
#pragma once

#include "kernels/simd/tuned/tile.h"

enum {
    /* Steps along the depth between two bursts of prefetching. */
    STEPS_PER_ROUND = VEC_LANES == 16 ? 4 : 8,
    /* With few registers to spare, gcc spills sums in an unrolled loop. */
    UNROLLED_STEPS = VEC_LANES == 16 ? STEPS_PER_ROUND : 1,
};

/* One vector of a row of b. */
SIMD_INLINE vec load_weights(weight_format format, const float *row, int vector);
SIMD_INLINE vec multiply_add(vec a, vec b, vec sum);

/* Where the walk down a panel has got to. */
typedef struct panel_walk {
    int64_t row;
    uintptr_t upcoming, upcoming_end; /* numbers, since prefetching may run past the end of an array */
    int64_t bytes_per_round;
} panel_walk;

SIMD_INLINE void tile_step(tile *t, const float *const *a, int64_t offset, const float *b, weight_format format)
{
    /* Narrow vectors take so many instructions that the core does not look far enough ahead by itself. */
    if (VEC_LANES < 16 && t->rows > 1)
        prefetch_to_l1((uintptr_t)b + (uintptr_t)8 * CACHE_LINE);
    vec weights[TILE_VECTORS];
    UNROLLED
    for (int j = 0; j < t->vectors; j++)
        weights[j] = load_weights(format, b, j);
    UNROLLED
    for (int i = 0; i < t->rows; i++) {
        vec factor = vec_splat(a[i][offset]);
        UNROLLED
        for (int j = 0; j < t->vectors; j++)
            t->sums[i][j] = multiply_add(factor, weights[j], t->sums[i][j]);
    }
}

SIMD_INLINE void tile_sum(tile *t, const panel_product *p, panel_walk *walk)
{
    const float *b = p->b;
    int64_t taps = p->a_table ? p->taps : 1;
    uintptr_t upcoming = walk->upcoming;
    int64_t bytes_per_round = upcoming < walk->upcoming_end ? walk->bytes_per_round : 0;
    for (int64_t tap = 0; tap < taps; tap++) {
        const float *a[TILE_ROWS];
        UNROLLED
        for (int i = 0; i < t->rows; i++) {
            int64_t at = (walk->row + i) * p->a_stride;
            a[i] = p->a_table ? (const float *)p->a_table[at + tap] + p->a_offset : (const float *)p->a + at;
        }
        int64_t offset = 0;
        int64_t left = p->depth;
        for (; left >= STEPS_PER_ROUND; left -= STEPS_PER_ROUND) {
            for (uintptr_t end = upcoming + (uintptr_t)bytes_per_round; upcoming < end; upcoming += CACHE_LINE)
                prefetch_to_l2(upcoming);
#pragma GCC unroll UNROLLED_STEPS
            for (int step = 0; step < STEPS_PER_ROUND; step++, offset += p->a_step, b += p->b_stride)
                tile_step(t, a, offset, b, p->b_format);
        }
#pragma GCC unroll 1
        for (; left > 0; left--, offset += p->a_step, b += p->b_stride)
            tile_step(t, a, offset, b, p->b_format);
    }
    walk->upcoming = upcoming;
}

SIMD_INLINE void multiply_tiles(const panel_product *p, panel_walk *walk, int64_t count, int rows, int vectors)
{
    for (; count > 0; count--, walk->row += rows) {
        tile t = {rows, vectors, p->columns - (vectors - 1) * VEC_LANES};
        tile_prefetch(&t, p->c + walk->row * p->c_stride, p->c_stride);
        if (p->epilogue.steps.join != JOIN_NONE)
            tile_prefetch(&t, p->epilogue.operand + walk->row * p->epilogue.operand_stride, p->epilogue.operand_stride);
        tile_sum(&t, p, walk);
        tile_finish(&t, p, walk->row);
    }
}

SIMD_INLINE void multiply_tiles_of_height(const panel_product *p, panel_walk *walk, int64_t count, int rows)
{
    int64_t vectors = ceil_div(p->columns, VEC_LANES);
    if (vectors == TILE_VECTORS)
        multiply_tiles(p, walk, count, rows, TILE_VECTORS);
    else if (TILE_VECTORS > 2 && vectors == 3)
        multiply_tiles(p, walk, count, rows, TILE_VECTORS - 1);
    else if (TILE_VECTORS > 2 && vectors == 2)
        multiply_tiles(p, walk, count, rows, 2);
    else
        multiply_tiles(p, walk, count, rows, 1);
}

static void multiply_equal_tiles(const panel_product *p, panel_walk *walk, int64_t count, int64_t rows)
{
    switch (rows) {
    case 1:
        multiply_tiles_of_height(p, walk, count, 1);
        break;
    case 2:
        multiply_tiles_of_height(p, walk, count, 2);
        break;
    case 3:
        multiply_tiles_of_height(p, walk, count, 3);
        break;
    case 4:
        multiply_tiles_of_height(p, walk, count, 4);
        break;
    case 5:
        multiply_tiles_of_height(p, walk, count, 5);
        break;
    default:
        multiply_tiles_of_height(p, walk, count, TILE_ROWS);
        break;
    }
}

static void multiply_panel(const panel_product *p)
{
    int64_t tiles = ceil_div(p->rows, TILE_ROWS);
    int64_t rounds = tiles * (p->a_table ? p->taps : 1) * (p->depth / STEPS_PER_ROUND);
    panel_walk walk = {.upcoming = (uintptr_t)p->upcoming};
    if (p->upcoming_bytes > 0 && rounds > 0) {
        walk.upcoming_end = walk.upcoming + (uintptr_t)p->upcoming_bytes;
        walk.bytes_per_round = ceil_div(p->upcoming_bytes, rounds * CACHE_LINE) * CACHE_LINE;
    }
    /* Heights differ by at most one, since a tile of one or two rows would wait on its loads. */
    int64_t height = p->rows / tiles;
    int64_t taller = p->rows % tiles;
    if (taller > 0)
        multiply_equal_tiles(p, &walk, taller, height + 1);
    multiply_equal_tiles(p, &walk, tiles - taller, height);
}
