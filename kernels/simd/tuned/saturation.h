/* Finds the sums of two products that saturate, and puts them right.
 *
 * That takes two large weights of one sign, and two large codes. Such a sum grows with the codes, so trying the weights
 * on the largest codes of a block of rows clears most of them. The others are tried on each row. */
#pragma once

#include "kernels/simd/tuned/integer_panel.h"
#include "kernels/simd/tuned/pairs.h"

enum { MAX_SATURATING = 256 };

/* The vectors of a panel's weights that saturate with some row. */
typedef struct saturating_weights {
    int64_t count;
    struct {
        int32_t tap, quad, vector;
    } at[MAX_SATURATING];
} saturating_weights;

SIMD_INLINE bool saturates_with_any_row(const integer_panel *p, int64_t tap, int64_t quad, vec weights)
{
    const void *const *table = p->table + tap;
    int64_t offset = p->offset + quad * QUAD;
    vec_u32 largest = {0};
    for (int64_t left = p->rows; left > 0; left--, table += p->taps)
        largest = larger_magnitudes(largest, multiply_pairs(splat_quad((const uint8_t *)*table + offset), weights));
    return any_saturated(largest);
}

SIMD_INLINE bool may_saturate(vec peaks, const float *weights, int64_t width)
{
    vec_u32 largest = {0};
    UNROLLED
    for (int j = 0; j < PANEL_WIDTH; j += VEC_LANES)
        largest = larger_magnitudes(largest, multiply_pairs(peaks, vec_load(weights + (j < width ? j : 0))));
    return any_saturated(largest);
}

/* False if there are so many that it is faster to widen all the weights. */
static bool find_saturating(const integer_panel *p, saturating_weights *found)
{
    const int64_t width = round_up(p->columns, PANEL_ALIGNMENT);
    const int64_t vectors = ceil_div(p->columns, VEC_LANES);
    int64_t trials_left = p->taps * p->quads * vectors / 3;
    const float *weights = p->weights;
    const uint8_t *peaks = surveyed_codes(p, PEAK_CODES);
    found->count = 0;
    for (int32_t tap = 0; tap < p->taps; tap++) {
        for (int32_t quad = 0; quad < p->quads; quad++, peaks += QUAD, weights += width) {
            if (!may_saturate(splat_quad(peaks), weights, width))
                continue;
            for (int32_t j = 0; j < vectors; j++) {
                if (!may_saturate(splat_quad(peaks), weights + (int64_t)j * VEC_LANES, VEC_LANES))
                    continue;
                if (trials_left-- == 0 || found->count == MAX_SATURATING)
                    return false;
                found->at[found->count].tap = tap;
                found->at[found->count].quad = quad;
                found->at[found->count].vector = j;
                found->count += saturates_with_any_row(p, tap, quad, vec_load(weights + (int64_t)j * VEC_LANES));
            }
        }
    }
    return true;
}

/* What saturation cut off fits 16 bits, so it may be found from sums that wrap around. */
static void add_what_was_cut(const saturating_weights *found, const integer_panel *p, index_range rows, tile_sums *sums)
{
    const int64_t width = round_up(p->columns, PANEL_ALIGNMENT);
    for (int64_t i = 0; i < found->count; i++) {
        int64_t tap = found->at[i].tap;
        int64_t quad = found->at[i].quad;
        int64_t j = found->at[i].vector;
        vec weights = vec_load((const float *)p->weights + (tap * p->quads + quad) * width + j * VEC_LANES);
        vec firsts = (vec)((vec_u32)weights & 0x00ff00ffU);
        vec seconds = (vec)((vec_u32)weights & 0xff00ff00U);
        for (int64_t row = rows.begin; row < rows.end; row++) {
            vec codes = splat_quad(codes_at(p, row, tap) + quad * QUAD);
            vec_u32 wrapped = add_shorts(multiply_pairs(codes, firsts), multiply_pairs(codes, seconds));
            vec_u32 cut = subtract_shorts(wrapped, multiply_pairs(codes, weights));
            sums->at[row - rows.begin][j] += (vec_u32)short_totals(cut);
        }
    }
}
