/* A panel of a depthwise clika.IntegerProduct. Its sums are short enough for floats to hold them exactly. */
#pragma once

#include "kernels/simd/tuned/integer_panel.h"

typedef struct depthwise_summing {
    summing base;
    vec weights[TILE_VECTORS][MAX_DEPTHWISE_TAPS]; /* less their zero points */
} depthwise_summing;

SIMD_INLINE void sum_channels(const vec *weights, const integer_panel *p, int64_t row, int64_t j, int64_t lanes,
                              tile_sums *result)
{
    const void *const *table[TILE_ROWS];
    vec sums[TILE_ROWS];
    UNROLLED
    for (int i = 0; i < TILE_ROWS; i++) {
        table[i] = p->table + min_i64(row + i, p->rows - 1) * p->taps;
        sums[i] = vec_from_integers(((const vec_i32 *)p->starts)[j]);
    }
    int64_t offset = p->offset + j * VEC_LANES;
    for (int64_t tap = 0; tap < p->taps; tap++) {
        UNROLLED
        for (int i = 0; i < TILE_ROWS; i++) {
            vec codes = vec_from_integers(load_codes((const uint8_t *)table[i][tap] + offset, lanes));
            sums[i] = vec_fma(codes, weights[tap], sums[i]);
        }
    }
    UNROLLED
    for (int i = 0; i < TILE_ROWS; i++)
        result->at[i][j] = (vec_u32) __builtin_convertvector(sums[i], vec_i32);
}

static void sum_depthwise(const summing *self, const integer_panel *p, index_range rows, prefetch_walk *walk,
                          tile_sums *sums)
{
    (void)walk;
    const depthwise_summing *depthwise = (const depthwise_summing *)self;
    int64_t whole = p->columns / VEC_LANES;
    for (int64_t j = 0; j < whole; j++)
        sum_channels(depthwise->weights[j], p, rows.begin, j, VEC_LANES, sums);
    if (p->columns % VEC_LANES)
        sum_channels(depthwise->weights[whole], p, rows.begin, whole, p->columns % VEC_LANES, sums);
}

static void multiply_depthwise(const integer_panel *p)
{
    depthwise_summing depthwise;
    depthwise.base = (summing){TILE_ROWS, sum_depthwise};
    int64_t width = round_up(p->columns, PANEL_ALIGNMENT);
    for (int64_t j = 0; j * VEC_LANES < p->columns; j++) {
        for (int64_t tap = 0; tap < p->taps; tap++) {
            vec_u32 quads = (vec_u32)vec_load((const float *)p->weights + tap / QUAD * width + j * VEC_LANES);
            vec_i32 codes = (vec_i32)(quads << (24 - 8 * (int)(tap % QUAD))) >> 24;
            depthwise.weights[j][tap] = vec_from_integers(codes - ((const vec_i32 *)p->weight_zeros)[j]);
        }
    }
    multiply_integer_panel(p, &depthwise.base);
}
