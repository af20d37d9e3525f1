#include <stdbool.h>

#include "kernels/routines/reduction_routines.h"
#include "kernels/simd/vector.h"
#include "spec/base/integers.h"

/* Independent totals, which hide the latency of each step. */
enum { CHAINS = 4, CHAIN_FLOATS = CHAINS * VEC_LANES, SHORT_ROW = 6 };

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

/* Rows much shorter than a vector each take a lane. */
SIMD_INLINE void fold_short_rows_as(fold_kind kind, const float *x, int64_t rows, int64_t stride, int64_t columns,
                                    float *results)
{
    for (int64_t first = 0; first < rows; first += VEC_LANES) {
        vec total = vec_splat(fold_identity(kind));
        for (int64_t column = 0; column < columns; column++) {
            vec terms = vec_zero();
            UNROLLED
            for (int64_t lane = 0; lane < VEC_LANES; lane++)
                terms[lane] = x[min_i64(first + lane, rows - 1) * stride + column];
            total = take(kind, total, terms);
        }
        vec_store_lanes(results + first, total, rows - first);
    }
}

/* The direction is a constant here, as is the kind. */
SIMD_INLINE void fold_as(fold_kind kind, bool along_rows, const float *x, int64_t rows, int64_t stride, int64_t columns,
                         float *results)
{
    if (!along_rows)
        fold_columns_as(kind, x, rows, stride, columns, results);
    else if (columns <= SHORT_ROW)
        fold_short_rows_as(kind, x, rows, stride, columns, results);
    for (int64_t row = 0; along_rows && columns > SHORT_ROW && row < rows; row++)
        results[row] = fold_run_as(kind, x + row * stride, columns);
}

SIMD_INLINE void fold(fold_kind kind, bool along_rows, const float *x, int64_t rows, int64_t stride, int64_t columns,
                      float *results)
{
    switch (kind) {
    case FOLD_SUM:
        fold_as(FOLD_SUM, along_rows, x, rows, stride, columns, results);
        break;
    case FOLD_MAGNITUDES:
        fold_as(FOLD_MAGNITUDES, along_rows, x, rows, stride, columns, results);
        break;
    case FOLD_SQUARES:
        fold_as(FOLD_SQUARES, along_rows, x, rows, stride, columns, results);
        break;
    case FOLD_PRODUCT:
        fold_as(FOLD_PRODUCT, along_rows, x, rows, stride, columns, results);
        break;
    case FOLD_MAX:
        fold_as(FOLD_MAX, along_rows, x, rows, stride, columns, results);
        break;
    case FOLD_MIN:
        fold_as(FOLD_MIN, along_rows, x, rows, stride, columns, results);
        break;
    }
}

static void fold_rows(fold_kind kind, const float *x, int64_t rows, int64_t stride, int64_t columns, float *results)
{
    fold(kind, true, x, rows, stride, columns, results);
}

static void fold_columns(fold_kind kind, const float *x, int64_t rows, int64_t stride, int64_t columns, float *results)
{
    fold(kind, false, x, rows, stride, columns, results);
}

static void find_rows(const float *x, int32_t rows, int64_t stride, int64_t columns, float sign, int64_t *found)
{
    for (int64_t column = 0; column < columns; column += VEC_LANES) {
        const int64_t lanes = min_i64(columns - column, VEC_LANES);
        vec best = vec_splat(-INFINITY);
        vec_i32 best_rows = {0};
        for (int32_t row = 0; row < rows; row++) {
            vec candidate = vec_load_partial(x + row * stride + column, lanes) * sign;
            vec winner = vec_select(vec_less_equal(candidate, best), (vec)best_rows, (vec)((vec_i32){0} + row));
            best_rows = (vec_i32)vec_select(vec_equal(best, best), winner, (vec)best_rows);
            best = join(FOLD_MAX, best, candidate);
        }
        for (int64_t lane = 0; lane < lanes; lane++)
            found[column + lane] = best_rows[lane];
    }
}

static int64_t find_in_run(const float *x, int64_t count, bool smallest)
{
    float best;
    fold_rows(smallest ? FOLD_MIN : FOLD_MAX, x, 1, 0, count, &best);
    int64_t i = 0;
    for (; !isnan(best) && i + CHAIN_FLOATS <= count; i += CHAIN_FLOATS) {
        vec hits = vec_zero();
        UNROLLED
        for (int64_t chain = 0; chain < CHAINS; chain++)
            hits = vec_select(vec_equal(vec_load(x + i + chain * VEC_LANES), vec_splat(best)), vec_splat(1.0F), hits);
        if (vec_reduce_max(hits) != 0)
            break;
    }
    while (i + 1 < count && x[i] != best && !isnan(x[i]))
        i++;
    return i;
}

const reduction_routines SIMD_NAME(reduction) = {fold_rows, fold_columns, find_rows, find_in_run};
