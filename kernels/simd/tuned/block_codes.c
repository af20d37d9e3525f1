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

/* ---- Rows ---- */

/* A sum for each half of the lanes' bytes. */
SIMD_INLINE sum_start start_of(int32_t first_sum, int32_t second_sum, int32_t bias)
{
    uint32_t first = (uint32_t)(-bias * first_sum);
    uint32_t second = (uint32_t)(-bias * second_sum);
    return (sum_start){first + second, (first & 0xffffU) | second << 16};
}

SIMD_INLINE float largest_pair(const float *x)
{
    vec largest = vec_zero();
    UNROLLED
    for (int i = 0; i < BLOCK_QUADS; i += VEC_LANES) {
        vec first = vec_abs(vec_load(x + i)) + vec_abs(vec_load(x + i + BLOCK_QUADS));
        vec second = vec_abs(vec_load(x + i + 2 * BLOCK_QUADS)) + vec_abs(vec_load(x + i + 3 * BLOCK_QUADS));
        largest = i == 0 ? vec_max(first, second) : vec_max(largest, vec_max(first, second));
    }
    return vec_reduce_max(largest);
}

SIMD_INLINE float squares_of_half(const float *x, float factor)
{
    vec squares = vec_zero();
    UNROLLED
    for (int i = 0; i < BYTE_BLOCK / 2; i += VEC_LANES) {
        vec scaled = vec_load(x + i) * factor;
        squares = vec_fma(scaled, scaled, squares);
    }
    return vec_reduce_sum(squares);
}

SIMD_INLINE void round_block(const float *x, float factor, byte_step *step)
{
    /* The norms keep each half's sum within this, so one float holds both exactly. */
    enum { SUM_BITS = 12, SUM_RANGE = 1 << SUM_BITS };
    vec sums = vec_zero();
    UNROLLED
    for (int i = 0; i < BLOCK_QUADS; i += VEC_LANES) {
        vec codes[QUAD];
        UNROLLED
        for (int j = 0; j < QUAD; j++)
            codes[j] = vec_fma(vec_load(x + i + j * BLOCK_QUADS), vec_splat(factor), vec_splat(ROUNDER));
        vec_store(step->quads + i, (vec)join_bytes(codes[0], codes[1], codes[2], codes[3]));
        vec first = codes[0] - 2 * ROUNDER + codes[1];
        vec second = codes[2] - 2 * ROUNDER + codes[3];
        sums += vec_fma(second, vec_splat(SUM_RANGE), first);
    }
    float sum = vec_reduce_sum(sums);
    int32_t both = isnan(sum) ? 0 : (int32_t)sum;
    int32_t second_sum = (both + SUM_RANGE / 2) >> SUM_BITS;
    step->start = start_of(both - second_sum * SUM_RANGE, second_sum, BYTE_BIAS);
}

/* Each stage is a long chain of steps, so it goes over all blocks, which then overlap. */
static void round_blocks(const float *x, int64_t count, byte_step *steps)
{
    for (int64_t i = 0; i < count; i++)
        steps[i].scale = largest_pair(x + i * BYTE_BLOCK) * (1.0F / MAX_BYTE_CODE);
    for (int64_t i = 0; i < count; i++) {
        float scale = steps[i].scale;
        float factor = 1 / (scale < LEAST_MAGNITUDE ? LEAST_MAGNITUDE : scale);
        float first = squares_of_half(x + i * BYTE_BLOCK, factor);
        float second = squares_of_half(x + i * BYTE_BLOCK + BYTE_BLOCK / 2, factor);
        float excess = sqrtf(first > second ? first : second) * (1.0F / MAX_HALF_BLOCK_NORM);
        steps[i].scale = isnan(first + second) ? NAN : scale * (excess > 1 ? excess : 1);
    }
    for (int64_t i = 0; i < count; i++) {
        float scale = steps[i].scale;
        round_block(x + i * BYTE_BLOCK, scale < LEAST_MAGNITUDE ? 0 : 1 / scale, &steps[i]);
    }
}

void SIMD_NAME(round_row_for_bytes)(const float *from, int64_t count, void *to)
{
    int64_t whole = count / BYTE_BLOCK;
    round_blocks(from, whole, to);
    if (count % BYTE_BLOCK) {
        float padded[BYTE_BLOCK] = {0};
        memcpy(padded, from + whole * BYTE_BLOCK, (size_t)(count % BYTE_BLOCK) * sizeof(float));
        round_blocks(padded, 1, (byte_step *)to + whole);
    }
}

static void round_groups(const float *x, int64_t count, nibble_step *steps)
{
    for (int64_t i = 0; i < count; i++) {
        vec largest = vec_abs(vec_load(x + i * NIBBLE_GROUP));
        UNROLLED
        for (int k = VEC_LANES; k < NIBBLE_GROUP; k += VEC_LANES)
            largest = vec_max(largest, vec_abs(vec_load(x + i * NIBBLE_GROUP + k)));
        steps[i].scale = vec_reduce_max(largest) * (1.0F / MAX_BYTE_CODE);
    }
    for (nibble_step *step = steps; step < steps + count; step++, x += NIBBLE_GROUP) {
        vec factor = vec_splat(step->scale < LEAST_MAGNITUDE ? 0 : 1 / step->scale);
        vec sums = vec_zero();
        UNROLLED
        for (int k = 0; k < NIBBLE_GROUP; k += VEC_LANES) {
            vec codes = vec_fma(vec_load(x + k), factor, vec_splat(ROUNDER));
            vec_store_bytes((uint8_t *)step->quads + k, codes);
            sums += codes - ROUNDER;
        }
        float sum = vec_reduce_sum(sums);
        /* vec_max may have missed a NaN, and with it other numbers. */
        bool finite = fabsf(sum) <= NIBBLE_GROUP * MAX_BYTE_CODE;
        step->scale = finite ? step->scale : NAN;
        step->total = sum * step->scale;
        step->start = start_of(finite ? (int32_t)sum : 0, 0, NIBBLE_BIAS);
    }
}

void SIMD_NAME(round_row_for_nibbles)(const float *from, int64_t count, void *to)
{
    int64_t whole = count / NIBBLE_GROUP;
    round_groups(from, whole, to);
    if (count % NIBBLE_GROUP) {
        float padded[NIBBLE_GROUP] = {0};
        memcpy(padded, from + whole * NIBBLE_GROUP, (size_t)(count % NIBBLE_GROUP) * sizeof(float));
        round_groups(padded, 1, (nibble_step *)to + whole);
    }
}

/* ---- Weights: each lane is a column ---- */

SIMD_INLINE void load_block(const float *rows, int64_t depth, int64_t width, vec block[BYTE_BLOCK])
{
    for (int64_t k = 0; k < BYTE_BLOCK; k++)
        block[k] = k < depth ? vec_load(rows + k * width) : vec_zero();
}

SIMD_INLINE vec factor_of(vec scale)
{
    return vec_select(vec_less(vec_abs(scale), vec_splat(LEAST_MAGNITUDE)), vec_zero(), 1 / scale);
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
    vec excess = vec_sqrt(vec_max(first, second)) / MAX_HALF_BLOCK_NORM;
    vec nan_or_zero = (first + second) * 0;
    return scale * vec_max(vec_splat(1), excess) + nan_or_zero;
}

void SIMD_NAME(pack_byte_blocks)(weight_format format, const float *rows, int64_t depth, int64_t width, void *to)
{
    (void)format;
    float *units = to;
    for (int64_t j = 0; j < width; j += VEC_LANES) {
        vec block[BYTE_BLOCK];
        load_block(rows + j, depth, width, block);
        vec scale = byte_scale(block);
        vec factor = factor_of(scale);
        vec_store(units + j, scale);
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
