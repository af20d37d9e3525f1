#include "kernels/reduction_routines.h"
#include "kernels/simd/vector.h"
#include "spec/integers.h"

/* Independent totals, which hide the latency of each step. */
enum { CHAINS = 4, CHAIN_FLOATS = CHAINS * VEC_LANES };

SIMD_INLINE vec join(fold_kind kind, vec a, vec b)
{
    if (kind == FOLD_MAX)
        return vec_select(vec_equal(a, a), vec_max(a, b), a);
    if (kind == FOLD_MIN)
        return vec_select(vec_equal(a, a), vec_min(a, b), a);
    return kind == FOLD_PRODUCT ? a * b : a + b;
}

SIMD_INLINE vec take(fold_kind kind, vec total, vec x)
{
    if (kind == FOLD_SQUARES)
        return vec_fma(x, x, total);
    return join(kind, total, kind == FOLD_MAGNITUDES ? vec_abs(x) : x);
}

SIMD_INLINE float join_lanes(fold_kind kind, vec total)
{
    if (kind == FOLD_PRODUCT) {
        float product = 1;
        for (int lane = 0; lane < VEC_LANES; lane++)
            product *= total[lane];
        return product;
    }
    if (kind != FOLD_MAX && kind != FOLD_MIN)
        return vec_reduce_sum(total);
    if (isnan(vec_reduce_sum(vec_abs(total))))
        return NAN;
    return kind == FOLD_MAX ? vec_reduce_max(total) : vec_reduce_min(total);
}

SIMD_INLINE float fold_run_as(fold_kind kind, const float *x, int64_t count)
{
    const vec identity = vec_splat(fold_identity(kind));
    vec totals[CHAINS] = {identity, identity, identity, identity};
    int64_t i = 0;
    for (; i + CHAIN_FLOATS <= count; i += CHAIN_FLOATS) {
        UNROLLED
        for (int64_t chain = 0; chain < CHAINS; chain++)
            totals[chain] = take(kind, totals[chain], vec_load(x + i + chain * VEC_LANES));
    }
    vec total = join(kind, join(kind, totals[0], totals[1]), join(kind, totals[2], totals[3]));
    for (; i + VEC_LANES <= count; i += VEC_LANES)
        total = take(kind, total, vec_load(x + i));
    if (i < count)
        total = take(kind, total, vec_first_lanes(vec_load_partial(x + i, count - i), count - i, identity));
    return join_lanes(kind, total);
}

SIMD_INLINE void fold_columns_as(fold_kind kind, const float *x, int64_t rows, int64_t stride, int64_t columns,
                                 float *results)
{
    const vec identity = vec_splat(fold_identity(kind));
    int64_t column = 0;
    for (; column + CHAIN_FLOATS <= columns; column += CHAIN_FLOATS) {
        vec totals[CHAINS] = {identity, identity, identity, identity};
        for (int64_t row = 0; row < rows; row++) {
            UNROLLED
            for (int64_t chain = 0; chain < CHAINS; chain++)
                totals[chain] = take(kind, totals[chain], vec_load(x + row * stride + column + chain * VEC_LANES));
        }
        UNROLLED
        for (int64_t chain = 0; chain < CHAINS; chain++)
            vec_store(results + column + chain * VEC_LANES, totals[chain]);
    }
    for (; column < columns; column += VEC_LANES) {
        int64_t lanes = min_i64(columns - column, VEC_LANES);
        vec total = identity;
        for (int64_t row = 0; row < rows; row++)
            total = take(kind, total, vec_load_partial(x + row * stride + column, lanes));
        vec_store_partial(results + column, total, lanes);
    }
}

static float fold_run(fold_kind kind, const float *x, int64_t count)
{
    switch (kind) {
    case FOLD_SUM:
        return fold_run_as(FOLD_SUM, x, count);
    case FOLD_MAGNITUDES:
        return fold_run_as(FOLD_MAGNITUDES, x, count);
    case FOLD_SQUARES:
        return fold_run_as(FOLD_SQUARES, x, count);
    case FOLD_PRODUCT:
        return fold_run_as(FOLD_PRODUCT, x, count);
    case FOLD_MAX:
        return fold_run_as(FOLD_MAX, x, count);
    default:
        return fold_run_as(FOLD_MIN, x, count);
    }
}

static void fold_columns(fold_kind kind, const float *x, int64_t rows, int64_t stride, int64_t columns, float *results)
{
    switch (kind) {
    case FOLD_SUM:
        fold_columns_as(FOLD_SUM, x, rows, stride, columns, results);
        break;
    case FOLD_MAGNITUDES:
        fold_columns_as(FOLD_MAGNITUDES, x, rows, stride, columns, results);
        break;
    case FOLD_SQUARES:
        fold_columns_as(FOLD_SQUARES, x, rows, stride, columns, results);
        break;
    case FOLD_PRODUCT:
        fold_columns_as(FOLD_PRODUCT, x, rows, stride, columns, results);
        break;
    case FOLD_MAX:
        fold_columns_as(FOLD_MAX, x, rows, stride, columns, results);
        break;
    default:
        fold_columns_as(FOLD_MIN, x, rows, stride, columns, results);
    }
}

const reduction_routines SIMD_NAME(reduction) = {fold_run, fold_columns};
