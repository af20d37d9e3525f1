/* Winograd's F(4x4, 3x3) in integers, at the points 0, 1, -1, 2, -2 and infinity.
 *
 * All its divisions are put off to the end, so transformed codes and weights are whole, and fit 16 bits. The products
 * then come to 24 * 24 times each sum, modulo 2^32, which leaves 26 bits of the sum. */
#pragma once

#include "kernels/simd/tuned/integer_panel.h"
#include "kernels/simd/tuned/pairs.h"

typedef int16_t vec_i16 __attribute__((vector_size(sizeof(vec))));

/* Of each quad, one unit has the even channels and another the odd ones. */
enum { EVEN, ODD, PARITIES };

enum { WINDOW_TAPS = 3 };

/* factor times the i8 of that parity. */
SIMD_INLINE vec_i16 widen_times(vec bytes, int parity, int32_t factor)
{
    return (vec_i16)multiply_pairs((vec)((vec_i32){0} + factor * (parity == ODD ? 0x1000100 : 0x10001)), bytes);
}

/* ---- Inputs ---- */

SIMD_INLINE void codes_to_points(const vec_i16 *line, vec_i16 *points)
{
    vec_i16 near_even = line[4] - line[2] * 4;
    vec_i16 near_odd = line[3] - line[1] * 4;
    vec_i16 far_even = line[4] - line[2];
    vec_i16 far_odd = line[3] - line[1];
    points[0] = (line[0] - line[2]) * 4 + far_even;
    points[1] = near_even + near_odd;
    points[2] = near_even - near_odd;
    points[3] = far_even + far_odd * 2;
    points[4] = far_even - far_odd * 2;
    points[5] = line[5] - line[3] - far_odd * 4;
}

SIMD_INLINE void transform_code_vector(const void *const *pixels, int64_t quad, int64_t count, int parity, uint32_t *to,
                                       int64_t stride)
{
    vec_i16 columns[CODE_LINE_POINTS][CODE_LINE_POINTS];
    vec_i16 points[CODE_LINE_POINTS];
    for (int y = 0; y < CODE_LINE_POINTS; y++, pixels += CODE_LINE_POINTS) {
        vec_i16 line[CODE_LINE_POINTS];
        UNROLLED
        for (int x = 0; x < CODE_LINE_POINTS; x++) {
            vec codes = vec_load_lanes((const float *)pixels[x] + quad, count);
            line[x] = widen_times((vec)((vec_u32)codes ^ MIDDLE_CODE * 0x1010101U), parity, 1);
        }
        codes_to_points(line, points);
        UNROLLED
        for (int x = 0; x < CODE_LINE_POINTS; x++)
            columns[x][y] = points[x];
    }
    for (int x = 0; x < CODE_LINE_POINTS; x++, to += stride) {
        codes_to_points(columns[x], points);
        UNROLLED
        for (int y = 0; y < CODE_LINE_POINTS; y++)
            vec_store_lanes((float *)to + y * stride * CODE_LINE_POINTS, (vec)points[y], count);
    }
}

static void transform_codes(const void *const *pixels, int64_t quads, uint32_t *inputs, int64_t stride)
{
    for (int parity = EVEN; parity < PARITIES; parity++, inputs += quads) {
        int64_t quad = 0;
        for (; quad + VEC_LANES <= quads; quad += VEC_LANES)
            transform_code_vector(pixels, quad, VEC_LANES, parity, inputs + quad, stride);
        if (quad < quads)
            transform_code_vector(pixels, quad, quads % VEC_LANES, parity, inputs + quad, stride);
    }
}

/* ---- Weights ---- */

/* Some quads of a panel. */
typedef struct panel_part {
    const integer_panel *panel;
    const code_tiles *tiles;
    index_range quads;
    int64_t width;
} panel_part;

SIMD_INLINE void taps_to_points(const vec_i16 *taps, uint32_t *to, int64_t stride)
{
    vec_i16 near = taps[0] + taps[2];
    vec_i16 far = taps[0] + taps[2] * 4;
    vec_i16 points[] = {taps[0], near + taps[1], near - taps[1], far + taps[1] * 2, far - taps[1] * 2, taps[2]};
    UNROLLED
    for (int i = 0; i < CODE_LINE_POINTS; i++)
        vec_store((float *)to + i * stride, (vec)points[i]);
}

/* The filters at one row of points. The factors of the window's rows are never negative, but the middle row may be
 * subtracted. */
SIMD_INLINE void transform_filters_by(const panel_part *part, const int32_t *factors, bool subtracts)
{
    const int64_t tap_stride = part->panel->quads * part->width;
    const int64_t units = (part->quads.end - part->quads.begin) * part->width;
    const float *weights = (const float *)part->panel->weights + part->quads.begin * part->width;
    uint32_t *filters = part->tiles->filters;
    for (int64_t at = 0; at < units; at += VEC_LANES) {
        UNROLLED
        for (int parity = EVEN; parity < PARITIES; parity++) {
            vec_i16 taps[WINDOW_TAPS];
            UNROLLED
            for (int x = 0; x < WINDOW_TAPS; x++) {
                vec_i16 rows[WINDOW_TAPS];
                UNROLLED
                for (int y = 0; y < WINDOW_TAPS; y++)
                    rows[y] =
                        widen_times(vec_load(weights + (y * WINDOW_TAPS + x) * tap_stride + at), parity, factors[y]);
                taps[x] = rows[0] + rows[2] + (subtracts ? -rows[1] : rows[1]);
            }
            taps_to_points(taps, filters + parity * units + at, PARITIES * units);
        }
    }
}

static void transform_filters(const panel_part *part, int row)
{
    static const int32_t factors[][WINDOW_TAPS] = {{1, 0, 0}, {1, 1, 1}, {1, 1, 1}, {1, 2, 4}, {1, 2, 4}, {0, 0, 1}};
    if (row == 2 || row == 4)
        transform_filters_by(part, factors[row], true);
    else
        transform_filters_by(part, factors[row], false);
}

/* ---- Products ---- */

/* At one point. */
typedef struct point_product {
    const uint32_t *inputs;
    const float *filters;
    uint32_t *products;
} point_product;

SIMD_INLINE void multiply_units(const panel_part *part, point_product at, int64_t first, prefetch_walk *walk, int rows,
                                int vectors)
{
    const int64_t width = round_up((int64_t)vectors * VEC_LANES, PANEL_ALIGNMENT);
    const int64_t all_quads = part->panel->quads;
    const int64_t quads = part->quads.end - part->quads.begin;
    prefetch_walk ahead = *walk;
    tile_sums sums = {0};
    for (int parity = EVEN; parity < PARITIES; parity++) {
        const uint32_t *x[TILE_ROWS];
        UNROLLED
        for (int i = 0; i < rows; i++)
            x[i] = at.inputs + ((first + i) * PARITIES + parity) * all_quads;
        for (int64_t k = 0; k < quads; k = opaque(k + 1), at.filters += width) {
            prefetch_to_l2(ahead.next += ahead.bytes_per_step);
            vec filters[TILE_VECTORS];
            UNROLLED
            for (int j = 0; j < vectors; j++)
                filters[j] = vec_load(at.filters + j * VEC_LANES);
            UNROLLED
            for (int i = 0; i < rows; i++) {
                vec codes = splat_quad(x[i] + k);
                UNROLLED
                for (int j = 0; j < vectors; j++)
                    sums.at[i][j] = add_pairs_of_shorts(sums.at[i][j], codes, filters[j]);
            }
        }
    }
    *walk = ahead;
    UNROLLED
    for (int i = 0; i < rows; i++) {
        UNROLLED
        for (int j = 0; j < vectors; j++)
            ((vec_u32 *)at.products)[(first + i) * TILE_VECTORS + j] = sums.at[i][j];
    }
}

SIMD_INLINE void multiply_point_as(const panel_part *part, point_product at, prefetch_walk *walk, int vectors)
{
    const int64_t count = part->tiles->count;
    int64_t index = 0;
    for (; index + TILE_ROWS <= count; index += TILE_ROWS)
        multiply_units(part, at, index, walk, TILE_ROWS, vectors);
    for (; index + 4 <= count; index += 4)
        multiply_units(part, at, index, walk, 4, vectors);
    for (; index < count; index++)
        multiply_units(part, at, index, walk, 1, vectors);
}

static void multiply_point(const panel_part *part, int point, prefetch_walk *walk)
{
    const code_tiles *tiles = part->tiles;
    const int64_t filter_units = PARITIES * (part->quads.end - part->quads.begin) * part->width;
    point_product at = {tiles->inputs + point * tiles->input_stride + part->quads.begin,
                        (const float *)tiles->filters + point % CODE_LINE_POINTS * filter_units,
                        tiles->products + point * tiles->product_stride};
    if (TILE_VECTORS == 2 || part->width == PANEL_WIDTH)
        multiply_point_as(part, at, walk, TILE_VECTORS);
    else if (part->width == (int64_t)3 * VEC_LANES)
        multiply_point_as(part, at, walk, TILE_VECTORS - 1);
    else if (part->width == (int64_t)2 * VEC_LANES)
        multiply_point_as(part, at, walk, 2);
    else
        multiply_point_as(part, at, walk, 1);
}

/* ---- Outputs ---- */

/* Gives 24 times the line. */
SIMD_INLINE void products_to_line(const vec_u32 *products, int64_t stride, vec_u32 *line)
{
    vec_u32 near_even = (products[stride] + products[2 * stride]) * 4;
    vec_u32 near_odd = (products[stride] - products[2 * stride]) * 4;
    vec_u32 far_even = products[3 * stride] + products[4 * stride];
    vec_u32 far_odd = products[3 * stride] - products[4 * stride];
    line[0] = products[0] * 6 + far_even - near_even;
    line[1] = far_odd * 2 - near_odd;
    line[2] = far_even * 4 - near_even;
    line[3] = far_odd * 8 - near_odd + products[5 * stride] * 24;
}

/* 24 * 24 is 9 * 64, and the factor is the inverse of 9 modulo 2^32. */
SIMD_INLINE vec_u32 divide_out(vec_u32 multiples)
{
    return (vec_u32)((vec_i32)(multiples * 0x38e38e39U) >> 6);
}

/* Adds this part to the sums of each row of a tile's outputs, which the first part starts. */
static void add_tile_outputs(const panel_part *part, int64_t index, tile_sums *sums)
{
    const int64_t stride = part->tiles->product_stride / VEC_LANES;
    const bool starts = part->quads.begin == 0;
    for (int j = 0; j * VEC_LANES < part->width; j++) {
        const vec_u32 *products = (const vec_u32 *)part->tiles->products + index * TILE_VECTORS + j;
        vec_u32 rows[CODE_TILE_SIDE][CODE_LINE_POINTS];
        vec_u32 line[CODE_TILE_SIDE];
        for (int x = 0; x < CODE_LINE_POINTS; x++) {
            products_to_line(products + x * stride, CODE_LINE_POINTS * stride, line);
            UNROLLED
            for (int y = 0; y < CODE_TILE_SIDE; y++)
                rows[y][x] = line[y];
        }
        for (int y = 0; y < CODE_TILE_SIDE; y++) {
            products_to_line(rows[y], 1, line);
            UNROLLED
            for (int x = 0; x < CODE_TILE_SIDE; x++)
                sums[y].at[x][j] =
                    divide_out(line[x]) + (starts ? ((const vec_u32 *)part->panel->starts)[j] : sums[y].at[x][j]);
        }
    }
}

static void finish_part(const panel_part *part)
{
    const code_tiles *tiles = part->tiles;
    const bool is_last = part->quads.end == part->panel->quads;
    const bool is_only = is_last && part->quads.begin == 0;
    finish_steps steps = steps_of(part->panel);
    finish_plan plan;
    plan_finish(part->panel, steps, &plan);
    for (int64_t index = 0; index < tiles->count; index++) {
        tile_sums own[CODE_TILE_SIDE];
        tile_sums *sums = is_only ? own : (tile_sums *)tiles->carried + index * CODE_TILE_SIDE;
        add_tile_outputs(part, index, sums);
        const code_tile_place place = tiles->places[index];
        for (int64_t y = 0; is_last && y < place.height; y++) {
            int64_t row = place.first_row + y * tiles->picture_width;
            finish_tile(&plan, &steps, &sums[y], (index_range){row, row + place.width});
        }
    }
}

static void multiply_code_tiles(const integer_panel *p, const code_tiles *tiles)
{
    const int64_t step = ceil_div(p->quads, ceil_div(p->quads, MAX_EXACT_QUADS));
    const int64_t width = round_up(p->columns, PANEL_ALIGNMENT);
    const int64_t steps_for_quad = ceil_div(tiles->count, TILE_ROWS) * CODE_TILE_POINTS * PARITIES;
    prefetch_walk walk = {(uintptr_t)p->upcoming, ceil_div(width * QUAD * WINDOW_TAPS * WINDOW_TAPS, steps_for_quad)};
    for (int64_t quad = 0; quad < p->quads; quad += step) {
        const panel_part part = {p, tiles, {quad, min_i64(quad + step, p->quads)}, width};
        for (int point = 0; point < CODE_TILE_POINTS; point++) {
            if (point % CODE_LINE_POINTS == 0)
                transform_filters(&part, point / CODE_LINE_POINTS);
            multiply_point(&part, point, &walk);
        }
        finish_part(&part);
    }
}
