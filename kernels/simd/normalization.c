#include <math.h>

#include "kernels/routines/normalization_routines.h"
#include "kernels/simd/math.h"

/* Sums in f32 stop at this many terms, and go on in f64. */
enum { BLOCK = 4096 };
enum { CHAINS = 4, CHAIN_FLOATS = CHAINS * VEC_LANES, SHORT_ROW = 4 };

SIMD_INLINE vec load_padded(const float *x, int64_t count, float fill)
{
    return vec_first_lanes(vec_load_partial(x, count), count, vec_splat(fill));
}

/* ---- Softmax ---- */

enum { GROUPED_ROWS = 8, GROUPED_FLOATS = 2048 };

/* A NaN that this misses still spoils the sum of exponentials. */
static float largest_of(const float *x, int64_t count)
{
    vec even = vec_splat(-INFINITY);
    vec odd = even;
    int64_t i = 0;
    for (; i + VEC_LANES + VEC_LANES <= count; i += VEC_LANES + VEC_LANES) {
        even = vec_max(even, vec_load(x + i));
        odd = vec_max(odd, vec_load(x + i + VEC_LANES));
    }
    for (; i < count; i += VEC_LANES)
        even = vec_max(even, load_padded(x + i, min_i64(count - i, VEC_LANES), -INFINITY));
    return vec_reduce_max(vec_max(even, odd));
}

static float exponentiate(const float *x, float *y, int64_t count, float largest)
{
    vec sum = vec_zero();
    int64_t i = 0;
    for (; i + VEC_LANES <= count; i += VEC_LANES) {
        vec power = vec_exp_no_overflow(vec_load(x + i) - largest);
        vec_store(y + i, power);
        sum += power;
    }
    if (i < count) {
        vec power = vec_exp_no_overflow(load_padded(x + i, count - i, -INFINITY) - largest);
        vec_store_partial(y + i, power, count - i);
        sum += power;
    }
    return vec_reduce_sum(sum);
}

/* Standardizes each element, and then applies its own scale and bias, either of which may be NULL. */
SIMD_INLINE void transform(const float *x, float *y, int64_t count, standardization by, const float *scale,
                           const float *bias)
{
    const vec factor = vec_splat(by.factor);
    const vec offset = vec_splat(by.offset);
    int64_t i = 0;
    for (; i + VEC_LANES <= count; i += VEC_LANES) {
        vec standard = vec_fma(vec_load(x + i) - by.mean, factor, offset);
        if (scale)
            standard *= vec_load(scale + i);
        if (bias)
            standard += vec_load(bias + i);
        vec_store(y + i, standard);
    }
    if (i < count) {
        vec standard = vec_fma(vec_load_partial(x + i, count - i) - by.mean, factor, offset);
        if (scale)
            standard *= vec_load_partial(scale + i, count - i);
        if (bias)
            standard += vec_load_partial(bias + i, count - i);
        vec_store_partial(y + i, standard, count - i);
    }
}

static void standardize(const float *x, float *y, int64_t count, standardization by)
{
    transform(x, y, count, by, NULL, NULL);
}

/* A sum of powers below 2 has just one 1, the largest element's. The others may be too small to show beside it, and
 * they are all that its logarithm is made of, so they are added again without it. */
SIMD_INLINE vec unless_one(vec power)
{
    return power - vec_floor(power);
}

static float log_of_sum(const float *powers, int64_t count, double sum)
{
    if (!(sum < 2))
        return (float)log(sum);
    double rest = 0;
    for (int64_t start = 0; start < count; start += BLOCK) {
        vec part = vec_zero();
        for (int64_t i = start; i < min_i64(start + BLOCK, count); i += VEC_LANES)
            part += unless_one(load_padded(powers + i, min_i64(count - i, VEC_LANES), 0));
        rest += vec_reduce_sum(part);
    }
    return (float)log1p(rest);
}

/* Each stage of a row waits for the one before, so a few rows go through the stages together. */
static void softmax_group(const float *x, float *y, int64_t rows, int64_t length, bool logarithm)
{
    float largest[GROUPED_ROWS];
    double sums[GROUPED_ROWS] = {0};
    for (int64_t row = 0; row < rows; row++)
        largest[row] = largest_of(x + row * length, length);
    for (int64_t row = 0; row < rows; row++) {
        for (int64_t i = row * length, end = i + length; i < end; i += BLOCK)
            sums[row] += exponentiate(x + i, y + i, min_i64(end - i, BLOCK), largest[row]);
    }
    for (int64_t row = 0; row < rows; row++, x += length, y += length) {
        if (logarithm)
            standardize(x, y, length, (standardization){largest[row], 1, -log_of_sum(y, length, sums[row])});
        else
            standardize(y, y, length, (standardization){0, (float)(1 / sums[row]), 0});
    }
}

/* Rows much shorter than a vector share one pass of exponentials. */
static void softmax_short_rows(const float *x, float *y, int64_t rows, int64_t length)
{
    const int64_t count = rows * length;
    for (int64_t start = 0; start < count; start += length) {
        float largest = x[start];
        for (int64_t i = start + 1; i < start + length; i++)
            largest = x[i] > largest ? x[i] : largest;
        for (int64_t i = start; i < start + length; i++)
            y[i] = x[i] - largest;
    }
    exponentiate(y, y, count, 0);
    for (int64_t start = 0; start < count; start += length) {
        float sum = 0;
        for (int64_t i = start; i < start + length; i++)
            sum += y[i];
        for (int64_t i = start; i < start + length; i++)
            y[i] /= sum;
    }
}

static void softmax_rows(const float *x, float *y, int64_t rows, int64_t length, bool logarithm)
{
    if (length <= SHORT_ROW && !logarithm) {
        softmax_short_rows(x, y, rows, length);
        return;
    }
    const int64_t group = clamp_i64(GROUPED_FLOATS / length, 1, GROUPED_ROWS);
    for (int64_t row = 0; row < rows; row += group)
        softmax_group(x + row * length, y + row * length, min_i64(group, rows - row), length, logarithm);
}

SIMD_INLINE void softmax_strip(const float *x, float *y, int64_t rows, int64_t stride, int64_t lanes, bool logarithm)
{
    const int64_t end = rows * stride;
    vec largest = vec_splat(-INFINITY);
    for (int64_t at = 0; at < end; at += stride)
        largest = vec_max(largest, vec_load_partial(x + at, lanes));
    vec sum = vec_zero();
    for (int64_t at = 0; at < end; at += stride) {
        vec power = vec_exp_no_overflow(vec_load_partial(x + at, lanes) - largest);
        vec_store_partial(y + at, power, lanes);
        sum += power;
    }
    if (logarithm) {
        vec rest = vec_zero();
        for (int64_t at = 0; at < end; at += stride)
            rest += unless_one(vec_load_partial(y + at, lanes));
        for (int lane = 0; lane < VEC_LANES; lane++)
            sum[lane] = sum[lane] < 2 ? log1pf(rest[lane]) : logf(sum[lane]);
        for (int64_t at = 0; at < end; at += stride)
            vec_store_partial(y + at, vec_load_partial(x + at, lanes) - largest - sum, lanes);
        return;
    }
    vec inverse = 1.0F / sum;
    for (int64_t at = 0; at < end; at += stride)
        vec_store_partial(y + at, vec_load_partial(y + at, lanes) * inverse, lanes);
}

static void softmax_columns(const float *x, float *y, int64_t rows, int64_t stride, int64_t columns, bool logarithm)
{
    for (int64_t column = 0; column < columns; column += VEC_LANES)
        softmax_strip(x + column, y + column, rows, stride, min_i64(columns - column, VEC_LANES), logarithm);
}

/* ---- Moments ---- */

SIMD_INLINE vec add_term(vec sum, vec x, float center, bool squared)
{
    x -= center;
    return squared ? vec_fma(x, x, sum) : vec_add(sum, x);
}

SIMD_INLINE float sum_block(const float *x, int64_t count, float center, bool squared)
{
    vec sums[CHAINS] = {0};
    int64_t i = 0;
    for (; i + CHAIN_FLOATS <= count; i += CHAIN_FLOATS) {
        UNROLLED
        for (int64_t chain = 0; chain < CHAINS; chain++)
            sums[chain] = add_term(sums[chain], vec_load(x + i + chain * VEC_LANES), center, squared);
    }
    vec sum = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    for (; i + VEC_LANES <= count; i += VEC_LANES)
        sum = add_term(sum, vec_load(x + i), center, squared);
    if (i < count)
        sum = add_term(sum, load_padded(x + i, count - i, center), center, squared);
    return vec_reduce_sum(sum);
}

SIMD_INLINE double mean_around(const float *x, int64_t count, float center, bool squared)
{
    double share = 1 / (double)count;
    double sum = 0;
    for (int64_t i = 0; i < count; i += BLOCK)
        sum += sum_block(x + i, min_i64(count - i, BLOCK), center, squared);
    return sum * share;
}

static moments measure(const float *x, int64_t count)
{
    double mean = mean_around(x, count, 0, false);
    return (moments){mean, mean_around(x, count, (float)mean, true)};
}

/* ---- Layer norms ---- */

/* Each of CHAINS rows has a chain of its own, so that short rows do not wait on their sums, roots and divisions. */
SIMD_INLINE void average_rows(const float *const rows[CHAINS], int64_t length, const float centers[CHAINS],
                              bool squared, float means[CHAINS])
{
    vec sums[CHAINS] = {0};
    int64_t i = 0;
    for (; i + VEC_LANES <= length; i += VEC_LANES) {
        UNROLLED
        for (int row = 0; row < CHAINS; row++)
            sums[row] = add_term(sums[row], vec_load(rows[row] + i), centers[row], squared);
    }
    UNROLLED
    for (int row = 0; row < CHAINS; row++) {
        if (i < length)
            sums[row] =
                add_term(sums[row], load_padded(rows[row] + i, length - i, centers[row]), centers[row], squared);
        means[row] = vec_reduce_sum(sums[row]) / (float)length;
    }
}

SIMD_INLINE void measure_rows(const row_norm *norm, const float *const rows[CHAINS], float means[CHAINS],
                              float variances[CHAINS])
{
    static const float zeros[CHAINS];
    if (norm->length <= BLOCK) {
        if (norm->centered)
            average_rows(rows, norm->length, zeros, false, means);
        average_rows(rows, norm->length, means, true, variances);
        return;
    }
    for (int row = 0; row < CHAINS && (row == 0 || rows[row] != rows[row - 1]); row++) {
        if (norm->centered)
            means[row] = (float)mean_around(rows[row], norm->length, 0, false);
        variances[row] = (float)mean_around(rows[row], norm->length, means[row], true);
    }
}

static void normalize_rows(const row_norm *norm, int64_t begin, int64_t end)
{
    const int64_t length = norm->length;
    for (int64_t first = begin; first < end; first += CHAINS) {
        const float *rows[CHAINS];
        for (int row = 0; row < CHAINS; row++)
            rows[row] = norm->x + min_i64(first + row, end - 1) * length;
        float means[CHAINS] = {0};
        float variances[CHAINS] = {0};
        measure_rows(norm, rows, means, variances);
        float factors[CHAINS];
        for (int row = 0; row < CHAINS; row++)
            factors[row] = 1 / sqrtf(variances[row] + norm->epsilon);

        for (int64_t row = 0; row < min_i64(end - first, CHAINS); row++) {
            if (norm->means)
                norm->means[first + row] = means[row];
            if (norm->inverse_deviations)
                norm->inverse_deviations[first + row] = factors[row];
            if (norm->y)
                transform(rows[row], norm->y + (first + row) * length, length,
                          (standardization){means[row], factors[row], 0}, norm->scale, norm->bias);
        }
    }
}

const normalization_routines SIMD_NAME(normalization) = {softmax_rows, softmax_columns, normalize_rows, measure,
                                                         standardize};
