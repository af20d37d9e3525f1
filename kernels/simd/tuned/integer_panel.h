/* What weight_kernels.multiply_codes is made of. */
#pragma once

#include "kernels/routines/integer_kernels.h"
#include "kernels/simd/activate.h"
#include "kernels/simd/bytes.h"
#include "kernels/simd/tuned/quads.h"
#include "kernels/simd/tuned/tile.h"

typedef struct tile_sums {
    vec_u32 at[TILE_ROWS][TILE_VECTORS];
} tile_sums;

/* ---- From sums to outputs ---- */

/* The least and the most that a number may be, in steps of a coding. */
typedef struct step_limits {
    vec low, high;
} step_limits;

SIMD_INLINE step_limits limits_of(byte_coding coding, activation function)
{
    step_limits codes = {vec_splat((float)-coding.zero), vec_splat((float)(UINT8_MAX - coding.zero))};
    if (function.kind == ACTIVATION_NONE)
        return codes;
    float high = function.kind == ACTIVATION_CLIP ? function.beta : __builtin_inff();
    return (step_limits){vec_clamp(vec_splat(function.alpha / coding.scale), codes.low, codes.high),
                         vec_clamp(vec_splat(high / coding.scale), codes.low, codes.high)};
}

/* What is the same for all tiles of a panel. The divisions by scales are folded into the factors before them. */
typedef struct finish_plan {
    vec scales[TILE_VECTORS], biases[TILE_VECTORS];
    step_limits rounding, result;
    float rounded_factor, operand_factor;
    int32_t operand_zero, result_zero;
    const void *operand;
    void *output;
    int64_t columns, stride;
} finish_plan;

/* Where these are constants, their branches fold away. */
typedef struct finish_steps {
    clika_dtype output, operand; /* 0: no operand */
    bool rounds;
    activation activation; /* of an f32 output */
} finish_steps;

SIMD_INLINE finish_steps steps_of(const integer_panel *p)
{
    const integer_product_attrs *attrs = p->attrs;
    clika_dtype operand = attrs->operand.scale != 0 ? CLIKA_U8 : CLIKA_F32;
    return (finish_steps){attrs->output, p->operand ? operand : 0, attrs->rounding.scale != 0,
                          attrs->epilogue.activation};
}

SIMD_INLINE void plan_finish(const integer_panel *p, finish_steps steps, finish_plan *plan)
{
    const integer_product_attrs *attrs = p->attrs;
    float unit = steps.output == CLIKA_U8 ? attrs->result.scale : 1;
    for (int j = 0; j < TILE_VECTORS; j++) {
        plan->scales[j] = vec_load(p->scales + j * VEC_LANES) / (steps.rounds ? attrs->rounding.scale : unit);
        plan->biases[j] = vec_load(p->biases + j * VEC_LANES) / (steps.rounds ? attrs->rounding.scale : unit);
    }
    plan->rounding = limits_of(attrs->rounding, (activation){ACTIVATION_NONE});
    plan->result = limits_of((byte_coding){unit, attrs->result.zero}, attrs->epilogue.activation);
    plan->rounded_factor = attrs->rounding.scale / unit;
    plan->operand_factor = (steps.operand == CLIKA_U8 ? attrs->operand.scale : 1) / unit;
    plan->operand_zero = attrs->operand.zero;
    plan->result_zero = attrs->result.zero;
    plan->operand = p->operand;
    plan->output = p->output;
    plan->columns = p->columns;
    plan->stride = attrs->columns;
}

SIMD_INLINE void finish_vector(const finish_plan *plan, finish_steps steps, vec_u32 sums, int64_t row, int j,
                               int64_t lanes)
{
    int64_t at = row * plan->stride + j * VEC_LANES;
    vec y = (vec)sums;
    if (steps.output != CLIKA_I32)
        y = vec_fma(vec_from_integers((vec_i32)sums), plan->scales[j], plan->biases[j]);
    if (steps.rounds)
        y = vec_round(vec_clamp(y, plan->rounding.low, plan->rounding.high)) * plan->rounded_factor;
    if (steps.operand == CLIKA_U8) {
        vec_i32 codes = load_codes((const uint8_t *)plan->operand + at, lanes) - plan->operand_zero;
        y = vec_fma(vec_from_integers(codes), vec_splat(plan->operand_factor), y);
    } else if (steps.operand == CLIKA_F32) {
        y = vec_fma(vec_load_lanes((const float *)plan->operand + at, lanes), vec_splat(plan->operand_factor), y);
    }
    if (steps.output == CLIKA_U8)
        store_codes((uint8_t *)plan->output + at, vec_clamp(y, plan->result.low, plan->result.high), plan->result_zero,
                    lanes);
    else
        vec_store_lanes((float *)plan->output + at, vec_activate(y, steps.activation), lanes);
}

SIMD_INLINE void finish_whole_rows(const finish_plan *restrict plan, finish_steps steps, const tile_sums *restrict sums,
                                   index_range rows)
{
    for (int64_t row = rows.begin; row < rows.end; row++) {
        UNROLLED
        for (int j = 0; j < TILE_VECTORS; j++)
            finish_vector(plan, steps, sums->at[row - rows.begin][j], row, j, VEC_LANES);
    }
}

SIMD_INLINE void finish_any_rows(const finish_plan *restrict plan, finish_steps steps, const tile_sums *restrict sums,
                                 index_range rows)
{
    int whole = (int)(plan->columns / VEC_LANES);
    for (int j = 0; j < whole; j++) {
        for (int64_t row = rows.begin; row < rows.end; row++)
            finish_vector(plan, steps, sums->at[row - rows.begin][j], row, j, VEC_LANES);
    }
    for (int64_t row = rows.begin; plan->columns % VEC_LANES && row < rows.end; row++)
        finish_vector(plan, steps, sums->at[row - rows.begin][whole], row, whole, plan->columns % VEC_LANES);
}

/* The common steps get loops of their own. */
static void finish_tile(const finish_plan *restrict plan, const finish_steps *steps, const tile_sums *restrict sums,
                        index_range rows)
{
    bool bytes = plan->columns == PANEL_WIDTH && steps->output == CLIKA_U8;
    bool floats = plan->columns == PANEL_WIDTH && steps->output == CLIKA_F32 && !steps->rounds;
    activation_kind kind = steps->activation.kind;
    if (bytes && !steps->operand && !steps->rounds) {
        finish_whole_rows(plan, (finish_steps){CLIKA_U8}, sums, rows);
    } else if (bytes && steps->operand == CLIKA_U8 && steps->rounds) {
        finish_whole_rows(plan, (finish_steps){CLIKA_U8, CLIKA_U8, true}, sums, rows);
    } else if (floats && !steps->operand && kind == ACTIVATION_NONE) {
        finish_whole_rows(plan, (finish_steps){CLIKA_F32}, sums, rows);
    } else if (floats && !steps->operand && kind == ACTIVATION_GELU) {
        finish_whole_rows(plan, (finish_steps){CLIKA_F32, .activation.kind = ACTIVATION_GELU}, sums, rows);
    } else if (floats && steps->operand == CLIKA_F32 && kind == ACTIVATION_NONE) {
        finish_whole_rows(plan, (finish_steps){CLIKA_F32, CLIKA_F32}, sums, rows);
    } else if (steps->output == CLIKA_U8 && !steps->operand && !steps->rounds) {
        finish_any_rows(plan, (finish_steps){CLIKA_U8}, sums, rows);
    } else {
        finish_any_rows(plan, *steps, sums, rows);
    }
}

/* ---- Sums ---- */

/* The next panel arrives in cache at an even pace. */
typedef struct prefetch_walk {
    uintptr_t next, bytes_per_step;
} prefetch_walk;

/* Constants wherever a tile is used, so that the sums stay in registers. */
typedef struct tile_kind {
    int rows, vectors;
    bool widens; /* by way of 16-bit factors, which never saturate */
} tile_kind;

SIMD_INLINE void add_step(tile_sums *sums, const uint8_t *const *x, int64_t offset, const float *weights,
                          tile_kind kind)
{
    vec quads[TILE_VECTORS];
    UNROLLED
    for (int j = 0; j < kind.vectors; j++)
        quads[j] = vec_load(weights + j * VEC_LANES);
    UNROLLED
    for (int i = 0; i < kind.rows; i++) {
        vec factor = as_first_factor(splat_quad(x[i] + offset));
        UNROLLED
        for (int j = 0; j < kind.vectors; j++)
            sums->at[i][j] = kind.widens ? add_widened_quads(sums->at[i][j], factor, quads[j])
                                         : add_quads(sums->at[i][j], factor, quads[j]);
    }
}

/* Rows past the panel's last repeat it. */
SIMD_INLINE const uint8_t *codes_at(const integer_panel *p, int64_t row, int64_t tap)
{
    return (const uint8_t *)p->table[min_i64(row, p->rows - 1) * p->taps + tap] + p->offset;
}

SIMD_INLINE void sum_tile(const integer_panel *p, int64_t row, prefetch_walk *walk, tile_sums *result, tile_kind kind)
{
    const float *weights = p->weights;
    int64_t width = round_up(p->columns, PANEL_ALIGNMENT);
    tile_sums sums;
    UNROLLED
    for (int j = 0; j < kind.vectors; j++) {
        vec_u32 start = ((const vec_u32 *)p->starts)[j];
        /* Each code is then taken 128 lower, and the sums of the columns lie below the weights. */
        if (QUADS_ARE_SIGNED)
            start += (vec_u32)vec_load(weights + p->taps * p->quads * width + j * VEC_LANES) * 128;
        UNROLLED
        for (int i = 0; i < kind.rows; i++)
            sums.at[i][j] = start;
    }
    prefetch_walk ahead = *walk;
    for (int64_t tap = 0; tap < p->taps; tap++) {
        const uint8_t *x[TILE_ROWS];
        UNROLLED
        for (int i = 0; i < kind.rows; i++)
            x[i] = codes_at(p, row + i, tap);
        for (int64_t offset = 0; offset < p->quads * QUAD; offset += QUAD, weights += width) {
            prefetch_to_l2(ahead.next += ahead.bytes_per_step);
            add_step(&sums, x, offset, weights, kind);
        }
    }
    *walk = ahead;
    UNROLLED
    for (int i = 0; i < kind.rows; i++) {
        UNROLLED
        for (int j = 0; j < kind.vectors; j++)
            result->at[i][j] = sums.at[i][j];
    }
}

SIMD_INLINE void sum_tile_of_height(const integer_panel *p, int64_t row, prefetch_walk *walk, tile_sums *sums, int rows,
                                    bool widens)
{
    int64_t vectors = ceil_div(p->columns, VEC_LANES);
    if (vectors == TILE_VECTORS)
        sum_tile(p, row, walk, sums, (tile_kind){rows, TILE_VECTORS, widens});
    else if (TILE_VECTORS > 2 && vectors == 3)
        sum_tile(p, row, walk, sums, (tile_kind){rows, TILE_VECTORS - 1, widens});
    else if (TILE_VECTORS > 2 && vectors == 2)
        sum_tile(p, row, walk, sums, (tile_kind){rows, 2, widens});
    else
        sum_tile(p, row, walk, sums, (tile_kind){rows, 1, widens});
}

/* How the sums of a panel are taken, so many rows at a time. */
typedef struct summing {
    int64_t height;
    void (*sum)(const struct summing *self, const integer_panel *p, index_range rows, prefetch_walk *walk,
                tile_sums *sums);
} summing;

static void sum_quads(const summing *self, const integer_panel *p, index_range rows, prefetch_walk *walk,
                      tile_sums *sums)
{
    (void)self;
    if (rows.end - rows.begin > 4)
        sum_tile_of_height(p, rows.begin, walk, sums, TILE_ROWS, false);
    else if (rows.end - rows.begin > 2)
        sum_tile_of_height(p, rows.begin, walk, sums, 4, false);
    else
        sum_tile_of_height(p, rows.begin, walk, sums, 2, false);
}

static void take_weight_zeros(const integer_panel *p, index_range rows, tile_sums *sums)
{
    for (int64_t row = rows.begin; row < rows.end; row++) {
        for (int j = 0; j * VEC_LANES < p->columns; j++)
            sums->at[row - rows.begin][j] -= ((const vec_u32 *)p->weight_zeros)[j] * p->row_sums[row];
    }
}

static void prefetch_outputs(const finish_plan *plan, const finish_steps *steps, index_range rows)
{
    int64_t size = steps->output == CLIKA_U8 ? 1 : (int64_t)sizeof(float);
    int64_t operand_size = steps->operand == CLIKA_U8 ? 1 : (int64_t)sizeof(float);
    for (int64_t row = rows.begin; row < rows.end; row++) {
        for (int64_t at = 0; at < plan->columns * size; at += CACHE_LINE)
            __builtin_prefetch((const char *)plan->output + row * plan->stride * size + at);
        for (int64_t at = 0; steps->operand && at < plan->columns * operand_size; at += CACHE_LINE)
            __builtin_prefetch((const char *)plan->operand + row * plan->stride * operand_size + at);
    }
}

static void multiply_integer_panel(const integer_panel *p, const summing *method)
{
    finish_steps steps = steps_of(p);
    finish_plan plan;
    plan_finish(p, steps, &plan);
    prefetch_walk walk = {(uintptr_t)(p->upcoming ? p->upcoming : p->weights)};
    if (p->upcoming)
        walk.bytes_per_step = min_i64(ceil_div(PANEL_WIDTH * QUAD, ceil_div(p->rows, method->height)), CACHE_LINE);
    for (int64_t row = 0; row < p->rows; row += method->height) {
        index_range rows = {row, min_i64(row + method->height, p->rows)};
        prefetch_outputs(&plan, &steps, rows);
        tile_sums sums;
        method->sum(method, p, rows, &walk, &sums);
        if (p->row_sums)
            take_weight_zeros(p, rows, &sums);
        finish_tile(&plan, &steps, &sums, rows);
    }
}
