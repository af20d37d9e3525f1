/* Rounds weights and rows to blocks of codes, as kernels/routines/block_codes.h describes. A block that holds an
 * infinity or a NaN gets NaN as its scale. */
#include "kernels/simd/tuned/block_codes.h"

#include <math.h>

#include "kernels/simd/vector.h"

/* At this size floats are spaced by 1, so adding it rounds, and leaves the integer in the low bits. */
#define ROUNDER 0x1.8p23F
/* No code divided by this overflows. */
#define LEAST_MAGNITUDE 1e-36F

SIMD_INLINE vec_u32 join_bytes(vec first, vec second, vec third, vec fourth)
{
    vec_u32 low = ((vec_u32)first & 0xffU) | ((vec_u32)second & 0xffU) << 8;
    return low | ((vec_u32)third & 0xffU) << 16 | (vec_u32)fourth << 24;
}

/* What turns numbers into codes. It keeps a NaN. */
SIMD_INLINE vec factor_of(vec scale)
{
    vec_mask vanishes = vec_less(vec_abs(scale), vec_splat(LEAST_MAGNITUDE));
    return vec_select(vanishes, vec_zero(), 1 / vec_select(vanishes, vec_splat(1), scale));
}

/* Widens a scale until the norms fit. The squares are those of each half's codes. */
SIMD_INLINE vec limit_norms(vec scale, vec first_squares, vec second_squares)
{
    vec excess = vec_sqrt(vec_max(first_squares, second_squares)) * (1.0F / MAX_HALF_BLOCK_NORM);
    vec nan_or_zero = (first_squares + second_squares) * 0;
    return scale * vec_max(vec_splat(1), excess) + nan_or_zero;
}

SIMD_INLINE void mix_four(vec *x, int stride)
{
    vec sums[] = {x[0] + x[stride], x[2 * stride] + x[3 * stride]};
    vec differences[] = {x[0] - x[stride], x[2 * stride] - x[3 * stride]};
    x[0] = sums[0] + sums[1];
    x[stride] = differences[0] + differences[1];
    x[2 * stride] = sums[0] - sums[1];
    x[3 * stride] = differences[0] - differences[1];
}

/* ---- Rows: up to VEC_LANES blocks go together, so that what is worked out for each has a lane ---- */

static vec max_of_each(const vec *vectors, int64_t count)
{
    return vec_reduce_each(vectors, count, true);
}

static vec sum_of_each(const vec *vectors, int64_t count)
{
    return vec_reduce_each(vectors, count, false);
}

/* Garbage where x is NaN. */
SIMD_INLINE vec_i32 whole_numbers(vec x)
{
    return (vec_i32)((vec_u32)(x + ROUNDER) - (vec_u32)vec_splat(ROUNDER));
}

/* A sum for each half of the lanes' bytes. */
SIMD_INLINE sum_start start_of(int32_t first_sum, int32_t second_sum, uint32_t bias)
{
    uint32_t first = -bias * (uint32_t)first_sum;
    uint32_t second = -bias * (uint32_t)second_sum;
    return (sum_start){first + second, (first & 0xffffU) | second << 16};
}

/* Sums and differences of the lanes that lie this far apart. */
SIMD_INLINE vec mix_lanes(vec x, int distance)
{
    vec partners;
    vec signs;
    UNROLLED
    for (int i = 0; i < VEC_LANES; i++) {
        partners[i] = x[i ^ distance];
        signs[i] = i & distance ? -1 : 1;
    }
    return vec_fma(x, signs, partners);
}

SIMD_INLINE void mix_block(const float *x, float *mixed)
{
    UNROLLED
    for (int i = 0; i < BLOCK_QUADS; i += VEC_LANES) {
        vec terms[QUAD];
        UNROLLED
        for (int j = 0; j < QUAD; j++)
            terms[j] = mix_lanes(mix_lanes(vec_load(x + i + j * BLOCK_QUADS), 1), 2);
        mix_four(terms, 1);
        UNROLLED
        for (int j = 0; j < QUAD; j++)
            vec_store(mixed + i + j * BLOCK_QUADS, terms[j]);
    }
}

SIMD_INLINE vec largest_pairs(const float *x)
{
    vec largest = vec_zero();
    UNROLLED
    for (int i = 0; i < BLOCK_QUADS; i += VEC_LANES) {
        vec first = vec_abs(vec_load(x + i)) + vec_abs(vec_load(x + i + BLOCK_QUADS));
        vec second = vec_abs(vec_load(x + i + 2 * BLOCK_QUADS)) + vec_abs(vec_load(x + i + 3 * BLOCK_QUADS));
        largest = i == 0 ? vec_max(first, second) : vec_max(largest, vec_max(first, second));
    }
    return largest;
}

SIMD_INLINE vec squares_of_half(const float *x, float factor)
{
    vec squares = vec_zero();
    UNROLLED
    for (int i = 0; i < BYTE_BLOCK / 2; i += VEC_LANES) {
        vec scaled = vec_load(x + i) * factor;
        squares = vec_fma(scaled, scaled, squares);
    }
    return squares;
}

/* The norms keep each half's sum of codes well within this, so one float holds both exactly. */
enum { SUM_BITS = 12, SUM_RANGE = 1 << SUM_BITS };

/* Returns those two sums, spread over the lanes. */
SIMD_INLINE vec round_block(const float *x, float factor, float *quads)
{
    vec sums = vec_zero();
    UNROLLED
    for (int i = 0; i < BLOCK_QUADS; i += VEC_LANES) {
        vec codes[QUAD];
        UNROLLED
        for (int j = 0; j < QUAD; j++)
            codes[j] = vec_fma(vec_load(x + i + j * BLOCK_QUADS), vec_splat(factor), vec_splat(ROUNDER));
        vec_store(quads + i, (vec)join_bytes(codes[0], codes[1], codes[2], codes[3]));
        vec first = codes[0] - 2 * ROUNDER + codes[1];
        vec second = codes[2] - 2 * ROUNDER + codes[3];
        sums += vec_fma(second, vec_splat(SUM_RANGE), first);
    }
    return sums;
}

static void round_blocks(const float *given, int64_t count, void *to)
{
    if (count < 1)
        return;
    _Alignas(vec) float x[VEC_LANES * BYTE_BLOCK];
    byte_step *steps = to;
    vec first[VEC_LANES];
    vec second[VEC_LANES];
    for (int64_t i = 0; i < count; i++) {
        mix_block(given + i * BYTE_BLOCK, x + i * BYTE_BLOCK);
        first[i] = largest_pairs(x + i * BYTE_BLOCK);
    }
    vec scales = max_of_each(first, count) * (1.0F / MAX_BYTE_CODE);

    float factors[VEC_LANES];
    vec_store(factors, factor_of(scales));
    for (int64_t i = 0; i < count; i++) {
        first[i] = squares_of_half(x + i * BYTE_BLOCK, factors[i]);
        second[i] = squares_of_half(x + i * BYTE_BLOCK + BYTE_BLOCK / 2, factors[i]);
    }
    scales = limit_norms(scales, sum_of_each(first, count), sum_of_each(second, count));

    vec_store(factors, factor_of(scales));
    for (int64_t i = 0; i < count; i++)
        first[i] = round_block(x + i * BYTE_BLOCK, factors[i], steps[i].quads);
    vec sums = sum_of_each(first, count);
    vec_i32 second_sums = whole_numbers(sums * (1.0F / SUM_RANGE));
    vec_i32 first_sums = whole_numbers(sums - vec_from_integers(second_sums) * SUM_RANGE);
    for (int64_t i = 0; i < count; i++) {
        steps[i].scale = scales[i];
        steps[i].start = start_of(first_sums[i], second_sums[i], BYTE_BIAS);
    }
}

static void round_groups(const float *x, int64_t count, void *to)
{
    if (count < 1)
        return;
    nibble_step *steps = to;
    vec partial[VEC_LANES];
    for (int64_t i = 0; i < count; i++) {
        partial[i] = vec_abs(vec_load(x + i * NIBBLE_GROUP));
        UNROLLED
        for (int k = VEC_LANES; k < NIBBLE_GROUP; k += VEC_LANES)
            partial[i] = vec_max(partial[i], vec_abs(vec_load(x + i * NIBBLE_GROUP + k)));
    }
    vec scales = max_of_each(partial, count) * (1.0F / MAX_BYTE_CODE);

    float factors[VEC_LANES];
    vec_store(factors, factor_of(scales));
    for (int64_t i = 0; i < count; i++) {
        partial[i] = vec_zero();
        UNROLLED
        for (int k = 0; k < NIBBLE_GROUP; k += VEC_LANES) {
            vec codes = vec_fma(vec_load(x + i * NIBBLE_GROUP + k), vec_splat(factors[i]), vec_splat(ROUNDER));
            vec_store_bytes((uint8_t *)steps[i].quads + k, codes);
            partial[i] += codes - ROUNDER;
        }
    }
    vec sums = sum_of_each(partial, count);
    scales += sums * 0; /* the maximum may have missed a NaN */
    vec totals = sums * scales;
    vec_i32 whole_sums = whole_numbers(sums);
    for (int64_t i = 0; i < count; i++) {
        steps[i].scale = scales[i];
        steps[i].total = totals[i];
        steps[i].start = start_of(whole_sums[i], 0, NIBBLE_BIAS);
    }
}

SIMD_INLINE void round_row(const float *from, int64_t count, float *to, weight_format format,
                           void (*round_steps)(const float *x, int64_t count, void *to))
{
    const weight_layout *layout = layout_of_weights(format);
    int64_t whole = count / layout->step_depth;
    for (int64_t i = 0; i < whole; i += VEC_LANES)
        round_steps(from + i * layout->step_depth, min_i64(VEC_LANES, whole - i), to + i * layout->step_units);
    if (count % layout->step_depth) {
        float padded[BYTE_BLOCK] = {0};
        memcpy(padded, from + whole * layout->step_depth, (size_t)(count % layout->step_depth) * sizeof(float));
        round_steps(padded, 1, to + whole * layout->step_units);
    }
}

void SIMD_NAME(round_row_for_bytes)(const float *from, int64_t count, void *to)
{
    round_row(from, count, to, WEIGHTS_BYTE_BLOCKS, round_blocks);
}

void SIMD_NAME(round_row_for_nibbles)(const float *from, int64_t count, void *to)
{
    round_row(from, count, to, WEIGHTS_NIBBLE_BLOCKS, round_groups);
}

/* ---- Weights: each lane is a column ---- */

SIMD_INLINE void load_block(const float *rows, int64_t depth, int64_t width, vec block[BYTE_BLOCK])
{
    for (int64_t k = 0; k < BYTE_BLOCK; k++)
        block[k] = k < depth ? vec_load(rows + k * width) : vec_zero();
}

SIMD_INLINE vec byte_scale(const vec *block)
{
    vec largest = vec_zero();
    for (int k = 0; k < BYTE_BLOCK; k += 2)
        largest = vec_max(largest, vec_max(vec_abs(block[k]), vec_abs(block[k + 1])));
    vec scale = largest / MAX_BYTE_CODE;
    vec factor = factor_of(scale);
    vec first = vec_zero();
    vec second = vec_zero();
    for (int k = 0; k < BYTE_BLOCK / 2; k++) {
        vec scaled[] = {block[k] * factor, block[k + BYTE_BLOCK / 2] * factor};
        first = vec_fma(scaled[0], scaled[0], first);
        second = vec_fma(scaled[1], scaled[1], second);
    }
    return limit_norms(scale, first, second);
}

void SIMD_NAME(pack_byte_blocks)(weight_format format, const float *rows, int64_t depth, int64_t width, void *to)
{
    (void)format;
    float *units = to;
    for (int64_t j = 0; j < width; j += VEC_LANES) {
        vec block[BYTE_BLOCK];
        load_block(rows + j, depth, width, block);
        for (int k = 0; k < BYTE_BLOCK; k += 4)
            mix_four(block + k, 1);
        for (int k = 0; k < BLOCK_QUADS; k++)
            mix_four(block + k, BLOCK_QUADS);
        vec scale = byte_scale(block);
        vec factor = factor_of(scale);
        vec_store(units + j, scale / 16);
        for (int i = 0; i < BLOCK_QUADS; i++) {
            vec codes[QUAD];
            UNROLLED
            for (int k = 0; k < QUAD; k++)
                codes[k] = vec_fma(block[i + k * BLOCK_QUADS], factor, vec_splat(ROUNDER + BYTE_BIAS));
            vec_store(units + (1 + i) * width + j, (vec)join_bytes(codes[0], codes[1], codes[2], codes[3]));
        }
    }
}

/* As ROUNDER plus the code. */
SIMD_INLINE vec nibble_code(vec weight, vec factor)
{
    return vec_clamp(vec_fma(weight, factor, vec_splat(ROUNDER)), vec_splat(ROUNDER - NIBBLE_BIAS),
                     vec_splat(ROUNDER + NIBBLE_BIAS - 1));
}

SIMD_INLINE vec round_to_bf16(vec x)
{
    return (vec)(((vec_u32)x + 0x8000U) & 0xffff0000U);
}

/* Tries putting the weight of the largest magnitude at several places near the lowest code, fits a scale to the codes
 * that each gives, and keeps the scale with the least squared error. */
static vec nibble_scale(const vec *group)
{
    static const float places[] = {-8, -6.75F, -7, -7.25F, -7.5F, -7.75F, -8.25F, -8.5F, -8.75F, -9, -9.5F};
    vec extreme = vec_zero();
    vec nan_or_zero = vec_zero();
    for (int k = 0; k < NIBBLE_GROUP; k++) {
        extreme = vec_select(vec_less(vec_abs(extreme), vec_abs(group[k])), group[k], extreme);
        nan_or_zero = vec_fma(group[k], vec_zero(), nan_or_zero);
    }
    vec unit = factor_of(extreme);
    vec best_scale = vec_zero();
    vec best_fit = vec_zero();
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        vec products = vec_zero();
        vec squares = vec_zero();
        for (int k = 0; k < NIBBLE_GROUP; k++) {
            vec code = nibble_code(group[k], unit * places[i]) - ROUNDER;
            products = vec_fma(code, group[k], products);
            squares = vec_fma(code, code, squares);
        }
        vec scale = products / vec_max(vec_splat(1), squares);
        vec fit = (scale * unit) * (products * unit);
        vec_mask better = vec_less(best_fit, fit);
        best_scale = vec_select(better, scale, best_scale);
        best_fit = vec_select(better, fit, best_fit);
    }
    return vec_select(vec_equal(nan_or_zero, vec_zero()), round_to_bf16(best_scale), vec_splat(NAN));
}

void SIMD_NAME(pack_nibble_blocks)(weight_format format, const float *rows, int64_t depth, int64_t width, void *to)
{
    (void)format;
    float *units = to;
    for (int64_t j = 0; j < width; j += VEC_LANES) {
        vec block[BYTE_BLOCK];
        load_block(rows + j, depth, width, block);
        vec scales[] = {nibble_scale(block), nibble_scale(block + NIBBLE_GROUP)};
        vec_store(units + j, (vec)((vec_u32)scales[0] >> 16 | (vec_u32)scales[1]));
        for (int i = 0; i < 2 * NIBBLE_CODE_UNITS; i++) {
            vec factor = factor_of(scales[i / NIBBLE_CODE_UNITS]);
            vec_u32 unit = {0};
            UNROLLED
            for (int k = 0; k < NIBBLES_PER_UNIT; k++) {
                vec_u32 code = (vec_u32)nibble_code(block[i * NIBBLES_PER_UNIT + k], factor) + NIBBLE_BIAS;
                unit |= (code & 0xfU) << (k % QUAD * 8 + k / QUAD * 4);
            }
            vec_store(units + (1 + i) * width + j, (vec)unit);
        }
    }
}
