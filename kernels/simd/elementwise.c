#include "kernels/routines/elementwise_routines.h"
#include "kernels/simd/activate.h"
#include "kernels/simd/power.h"

/* ---- One operand ---- */

SIMD_INLINE void activate_as(activation_kind kind, const activation *given, const float *x, float *y, int64_t count)
{
    const activation function = {kind, given->alpha, given->beta};
    int64_t i = 0;
    for (; i + VEC_LANES <= count; i += VEC_LANES)
        vec_store(y + i, vec_activate(vec_load(x + i), function));
    if (i < count)
        vec_store_partial(y + i, vec_activate(vec_load_partial(x + i, count - i), function), count - i);
}

/* Naming a kind gives it a loop of its own, which the cheap and the common ones gain by. */
static void activate(const activation *function, const float *x, float *y, int64_t count)
{
    switch (function->kind) {
    case ACTIVATION_RELU:
        activate_as(ACTIVATION_RELU, function, x, y, count);
        break;
    case ACTIVATION_CLIP:
        activate_as(ACTIVATION_CLIP, function, x, y, count);
        break;
    case ACTIVATION_LEAKY_RELU:
        activate_as(ACTIVATION_LEAKY_RELU, function, x, y, count);
        break;
    case ACTIVATION_SIGMOID:
        activate_as(ACTIVATION_SIGMOID, function, x, y, count);
        break;
    case ACTIVATION_TANH:
        activate_as(ACTIVATION_TANH, function, x, y, count);
        break;
    case ACTIVATION_SILU:
        activate_as(ACTIVATION_SILU, function, x, y, count);
        break;
    case ACTIVATION_GELU:
        activate_as(ACTIVATION_GELU, function, x, y, count);
        break;
    case ACTIVATION_GELU_TANH:
        activate_as(ACTIVATION_GELU_TANH, function, x, y, count);
        break;
    case ACTIVATION_HARD_SWISH:
        activate_as(ACTIVATION_HARD_SWISH, function, x, y, count);
        break;
    case ACTIVATION_HARD_SIGMOID:
        activate_as(ACTIVATION_HARD_SIGMOID, function, x, y, count);
        break;
    default:
        activate_as(function->kind, function, x, y, count);
        break;
    }
}

static void activate_f64(const activation *function, const double *x, double *y, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        y[i] = real_activate(x[i], *function);
}

SIMD_INLINE vec apply_unary(unary_kind kind, vec x)
{
    switch (kind) {
    case UNARY_NONE:
        return x;
    case UNARY_ABS:
        return vec_abs(x);
    case UNARY_ATAN:
        return vec_atan(x);
    case UNARY_CEIL:
        return vec_ceil(x);
    case UNARY_COS:
        return vec_cos(x);
    case UNARY_ERF:
        return vec_erf(x);
    case UNARY_EXP:
        return vec_exp_gradual(x);
    case UNARY_FLOOR:
        return vec_floor(x);
    case UNARY_LOG:
        return vec_log(x);
    case UNARY_NEG:
        return -x;
    case UNARY_RECIPROCAL:
        return 1.0F / x;
    case UNARY_ROUND:
        return vec_round(x);
    case UNARY_SIGN:
        return vec_select(vec_less(vec_zero(), vec_abs(x)), vec_with_sign_of(vec_splat(1.0F), x), x);
    case UNARY_SIN:
        return vec_sin(x);
    case UNARY_SQRT:
        return vec_sqrt(x);
    case UNARY_TAN:
        return vec_sin(x) / vec_cos(x);
    }
    return x;
}

SIMD_INLINE void unary_as(unary_kind kind, const float *x, float *y, int64_t count)
{
    int64_t i = 0;
    for (; i + VEC_LANES <= count; i += VEC_LANES)
        vec_store(y + i, apply_unary(kind, vec_load(x + i)));
    if (i < count)
        vec_store_partial(y + i, apply_unary(kind, vec_load_partial(x + i, count - i)), count - i);
}

/* Where no result is subnormal or infinite, a shorter form gives the same bits. AVX-512 has no need of it, since it
 * scales in one instruction. */
static void exponentials(const float *x, float *y, int64_t count)
{
    enum { BLOCK = 8 * VEC_LANES };
    int64_t i = 0;
    for (; VEC_LANES < 16 && i + BLOCK <= count; i += BLOCK) {
        vec largest = vec_zero();
        for (int64_t at = i; at < i + BLOCK; at += VEC_LANES)
            largest = vec_raise_to(largest, vec_abs(vec_load(x + at)));
        if (vec_reduce_max(largest) > 86)
            break;
        for (int64_t at = i; at < i + BLOCK; at += VEC_LANES)
            vec_store(y + at, vec_exp_no_overflow(vec_load(x + at)));
    }
    unary_as(UNARY_EXP, x + i, y + i, count - i);
}

static void unary(unary_kind kind, const float *x, float *y, int64_t count)
{
    switch (kind) {
    case UNARY_ABS:
        unary_as(UNARY_ABS, x, y, count);
        break;
    case UNARY_ERF:
        unary_as(UNARY_ERF, x, y, count);
        break;
    case UNARY_EXP:
        exponentials(x, y, count);
        break;
    case UNARY_FLOOR:
        unary_as(UNARY_FLOOR, x, y, count);
        break;
    case UNARY_NEG:
        unary_as(UNARY_NEG, x, y, count);
        break;
    case UNARY_RECIPROCAL:
        unary_as(UNARY_RECIPROCAL, x, y, count);
        break;
    case UNARY_SQRT:
        unary_as(UNARY_SQRT, x, y, count);
        break;
    default:
        unary_as(kind, x, y, count);
        break;
    }
}

/* ---- Two operands ---- */

SIMD_INLINE vec apply_binary(binary_kind kind, vec a, vec b)
{
    switch (kind) {
    case BINARY_NONE:
        return a;
    case BINARY_ADD:
        return a + b;
    case BINARY_DIV:
        return a / b;
    case BINARY_MAX:
        return vec_select(vec_equal(a, a), vec_max(a, b), a);
    case BINARY_MIN:
        return vec_select(vec_equal(a, a), vec_min(a, b), a);
    case BINARY_MUL:
        return a * b;
    case BINARY_POW:
        return vec_pow(a, b);
    case BINARY_PRELU:
        return vec_leaky_relu(a, b);
    case BINARY_SUB:
        return a - b;
    }
    return a;
}

SIMD_INLINE void binary_rows(binary_kind kind, bool a_runs, bool b_runs, const broadcast_tile *tile)
{
    int64_t rest = tile->columns % VEC_LANES;
    int64_t whole = tile->columns - rest;
    for (int64_t row = 0; row < tile->rows; row++) {
        const float *a = operand_row(tile, 0, row, sizeof(float));
        const float *b = operand_row(tile, 1, row, sizeof(float));
        float *y = output_row(tile, row, sizeof(float));
        vec left = vec_splat(*a);
        vec right = vec_splat(*b);
        for (int64_t i = 0; i < whole; i += VEC_LANES)
            vec_store(y + i, apply_binary(kind, a_runs ? vec_load(a + i) : left, b_runs ? vec_load(b + i) : right));
        if (rest > 0) {
            left = a_runs ? vec_load_partial(a + whole, rest) : left;
            right = b_runs ? vec_load_partial(b + whole, rest) : right;
            vec_store_partial(y + whole, apply_binary(kind, left, right), rest);
        }
    }
}

SIMD_INLINE void binary_as(binary_kind kind, const broadcast_tile *tile)
{
    if (tile->inputs[0].step == 0)
        binary_rows(kind, false, true, tile);
    else if (tile->inputs[1].step == 0)
        binary_rows(kind, true, false, tile);
    else
        binary_rows(kind, true, true, tile);
}

/* One loop serves all steps, since a power is long. */
static void power_rows(const broadcast_tile *tile)
{
    for (int64_t row = 0; row < tile->rows; row++) {
        const float *a = operand_row(tile, 0, row, sizeof(float));
        const float *b = operand_row(tile, 1, row, sizeof(float));
        float *y = output_row(tile, row, sizeof(float));
        for (int64_t i = 0; i < tile->columns; i += VEC_LANES) {
            int64_t lanes = tile->columns - i;
            vec base = tile->inputs[0].step ? vec_load_lanes(a + i, lanes) : vec_splat(*a);
            vec exponent = tile->inputs[1].step ? vec_load_lanes(b + i, lanes) : vec_splat(*b);
            vec_store_lanes(y + i, apply_binary(BINARY_POW, base, exponent), lanes);
        }
    }
}

static void binary(binary_kind kind, const broadcast_tile *tile)
{
    switch (kind) {
    case BINARY_NONE:
        break;
    case BINARY_ADD:
        binary_as(BINARY_ADD, tile);
        break;
    case BINARY_DIV:
        binary_as(BINARY_DIV, tile);
        break;
    case BINARY_MAX:
        binary_as(BINARY_MAX, tile);
        break;
    case BINARY_MIN:
        binary_as(BINARY_MIN, tile);
        break;
    case BINARY_MUL:
        binary_as(BINARY_MUL, tile);
        break;
    case BINARY_POW:
        power_rows(tile);
        break;
    case BINARY_PRELU:
        binary_as(BINARY_PRELU, tile);
        break;
    case BINARY_SUB:
        binary_as(BINARY_SUB, tile);
        break;
    }
}

/* ---- Three operands ---- */

SIMD_INLINE void scale_and_shift_rows(bool all_run, const broadcast_tile *tile)
{
    const int64_t columns = tile->columns;
    for (int64_t row = 0; row < tile->rows; row++) {
        const float *x = operand_row(tile, 0, row, sizeof(float));
        const float *scales = operand_row(tile, 1, row, sizeof(float));
        const float *shifts = operand_row(tile, 2, row, sizeof(float));
        float *y = output_row(tile, row, sizeof(float));
        vec scale = vec_splat(*scales);
        vec shift = vec_splat(*shifts);
        for (int64_t i = 0; i < columns; i += VEC_LANES) {
            scale = all_run ? vec_load_lanes(scales + i, columns - i) : scale;
            shift = all_run ? vec_load_lanes(shifts + i, columns - i) : shift;
            vec_store_lanes(y + i, vec_load_lanes(x + i, columns - i) * scale + shift, columns - i);
        }
    }
}

static void scale_and_shift(const broadcast_tile *tile)
{
    if (tile->inputs[1].step)
        scale_and_shift_rows(true, tile);
    else
        scale_and_shift_rows(false, tile);
}

/* ---- Halves ---- */

static void from_f16(const uint16_t *x, float *y, int64_t count)
{
    int64_t i = 0;
    for (; i + VEC_LANES <= count; i += VEC_LANES)
        vec_store(y + i, vec_load_f16(x + i));
    uint16_t rest[VEC_LANES] = {0};
    memcpy(rest, x + i, (size_t)(count - i) * sizeof *x);
    vec_store_partial(y + i, vec_load_f16(rest), count - i);
}

static void to_f16(const float *x, uint16_t *y, int64_t count)
{
    int64_t i = 0;
    for (; i + VEC_LANES <= count; i += VEC_LANES)
        vec_store_f16(y + i, vec_load(x + i));
    uint16_t rest[VEC_LANES];
    vec_store_f16(rest, vec_load_partial(x + i, count - i));
    memcpy(y + i, rest, (size_t)(count - i) * sizeof *y);
}

const elementwise_routines SIMD_NAME(elementwise) = {
    .activate = activate,
    .activate_f64 = activate_f64,
    .unary = unary,
    .binary = binary,
    .scale_and_shift = scale_and_shift,
    .from_f16 = from_f16,
    .to_f16 = to_f16,
};
