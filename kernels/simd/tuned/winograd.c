/* Counts of points and outputs are constants here, so that the coefficients are worked out by the compiler. */
#include "kernels/routines/winograd_routines.h"
#include "kernels/simd/activate.h"

enum { NO_PAIR = -1, MAX_PAIRS = MAX_LINE_POINTS / 2 - 1, MAX_SQUARE_POINTS = 6 };

/* The last vector of a pixel overlaps the one before it, so that every vector is whole. */
SIMD_INLINE int64_t whole_vector_at(int64_t channel, int64_t channels)
{
    return min_i64(channel, channels - VEC_LANES);
}

/* ---- Inputs ---- */

/* Weights every other element of a line by the polynomial in x * x that is 0 at all pairs but the one left out. */
SIMD_INLINE vec vanishing_sum(int points, int left_out, const vec *line)
{
    float coefficients[MAX_PAIRS + 1] = {1}; /* from the highest power down */
    int degree = 0;
    UNROLLED
    for (int pair = 0; pair < points / 2 - 1; pair++) {
        float square = paired_point(points, pair) * paired_point(points, pair);
        degree += pair != left_out;
        UNROLLED
        for (int i = MAX_PAIRS; i > 0; i--)
            coefficients[i] -= pair == left_out ? 0 : square * coefficients[i - 1];
    }
    vec sum = line[2 * degree];
    UNROLLED
    for (int i = 1; i <= MAX_PAIRS; i++) {
        if (i <= degree)
            sum = vec_fma(vec_splat(coefficients[i]), line[2 * (degree - i)], sum);
    }
    return sum;
}

SIMD_INLINE void line_to_points(int points, const vec *line, vec *result)
{
    result[0] = vanishing_sum(points, NO_PAIR, line);
    UNROLLED
    for (int pair = 0; pair < points / 2 - 1; pair++) {
        vec odd = vanishing_sum(points, pair, line + 1);
        vec even = vanishing_sum(points, pair, line + 2);
        result[2 * pair + 1] = vec_fma(vec_splat(paired_point(points, pair)), odd, even);
        result[2 * pair + 2] = vec_fnma(vec_splat(paired_point(points, pair)), odd, even);
    }
    result[points - 1] = vanishing_sum(points, NO_PAIR, line + 1);
}

SIMD_INLINE void pixels_to_points(int points, const float *const *pixels, int64_t channel, float slope, vec *result)
{
    vec line[MAX_LINE_POINTS];
    UNROLLED
    for (int i = 0; i < points; i++)
        line[i] = vec_load(pixels[i] + channel);
    if (slope < 1) {
        UNROLLED
        for (int i = 0; i < points; i++)
            line[i] = vec_max(line[i] * slope, line[i]);
    }
    line_to_points(points, line, result);
}

SIMD_INLINE void store_points(int points, const vec *result, float *to, int64_t stride)
{
    UNROLLED
    for (int i = 0; i < points; i++, to += stride)
        vec_store(to, result[i]);
}

SIMD_INLINE void line_inputs(int points, winograd_side side, const float *const *pixels, float slope, float *to)
{
    for (int64_t next = 0; next < side.channels; next += VEC_LANES) {
        int64_t channel = whole_vector_at(next, side.channels);
        vec result[MAX_LINE_POINTS];
        pixels_to_points(points, pixels, channel, slope, result);
        store_points(points, result, to + channel, side.point_stride);
    }
}

SIMD_INLINE void square_inputs(int down, int across, winograd_side side, const float *const *pixels, float slope,
                               float *to)
{
    for (int64_t next = 0; next < side.channels; next += VEC_LANES) {
        int64_t channel = whole_vector_at(next, side.channels);
        vec columns[MAX_SQUARE_POINTS][MAX_SQUARE_POINTS];
        vec result[MAX_SQUARE_POINTS];
        for (int y = 0; y < down; y++) {
            pixels_to_points(across, pixels + y * across, channel, slope, result);
            UNROLLED
            for (int x = 0; x < across; x++)
                columns[x][y] = result[x];
        }
        for (int x = 0; x < across; x++) {
            line_to_points(down, columns[x], result);
            store_points(down, result, to + x * side.point_stride + channel, across * side.point_stride);
        }
    }
}

static void transform_inputs(const winograd_side *side, const float *const *pixels, float slope, float *points)
{
    int64_t count = tile_points(&side->form);
    if (count == 6)
        line_inputs(6, *side, pixels, slope, points);
    else if (count == 8)
        line_inputs(8, *side, pixels, slope, points);
    else if (count == 10)
        line_inputs(10, *side, pixels, slope, points);
    else if (count == 16)
        square_inputs(4, 4, *side, pixels, slope, points);
    else if (count == 24)
        square_inputs(4, 6, *side, pixels, slope, points);
    else
        square_inputs(6, 6, *side, pixels, slope, points);
}

/* ---- Products ---- */

/* Output j is the sum of each product times its point to the power of j. */
SIMD_INLINE void points_to_line(int points, int outputs, const vec *products, vec *line)
{
    UNROLLED
    for (int pair = 0; pair < points / 2 - 1; pair++) {
        vec even = products[2 * pair + 1] + products[2 * pair + 2];
        vec odd = products[2 * pair + 1] - products[2 * pair + 2];
        float power = 1;
        UNROLLED
        for (int j = 0; j < outputs; j++) {
            vec term = j % 2 ? odd : even;
            if (pair > 0)
                line[j] = vec_fma(vec_splat(power), term, line[j]);
            else if (j == 0 || j == outputs - 1)
                line[j] = vec_fma(vec_splat(power), term, products[j == 0 ? 0 : points - 1]);
            else
                line[j] = term * power;
            power *= paired_point(points, pair);
        }
    }
}

SIMD_INLINE void load_line(int points, int outputs, const float *from, int64_t stride, vec *line)
{
    vec products[MAX_LINE_POINTS];
    UNROLLED
    for (int i = 0; i < points; i++, from += stride)
        products[i] = vec_load(from);
    points_to_line(points, outputs, products, line);
}

/* The steps that are done in registers. */
typedef struct early_steps {
    bool adds, clamps;
    float low, high;
} early_steps;

/* Returns 0 in the lanes whose sums are all finite, and NaN in the others. */
SIMD_INLINE vec store_line(int outputs, vec *line, const winograd_outputs *to, int first, int64_t channel,
                           early_steps steps)
{
    vec total = line[0];
    UNROLLED
    for (int j = 1; j < outputs; j++)
        total += line[j];
    vec bias = vec_load(to->bias + channel);
    UNROLLED
    for (int j = 0; j < outputs; j++) {
        vec sum = line[j] + bias;
        if (steps.adds)
            sum += vec_load(to->operands[first + j] + channel);
        if (steps.clamps)
            sum = vec_clamp(sum, vec_splat(steps.low), vec_splat(steps.high));
        vec_store(to->pixels[first + j] + channel, sum);
    }
    return total * 0.0F;
}

SIMD_INLINE vec line_products(int points, winograd_side side, const float *from, const winograd_outputs *to,
                              early_steps steps)
{
    vec spoilt = vec_zero();
    for (int64_t next = 0; next < side.channels; next += VEC_LANES) {
        int64_t channel = whole_vector_at(next, side.channels);
        vec line[MAX_LINE_OUTPUTS];
        load_line(points, MAX_LINE_OUTPUTS, from + channel, side.point_stride, line);
        spoilt += store_line(MAX_LINE_OUTPUTS, line, to, 0, channel, steps);
    }
    return spoilt;
}

SIMD_INLINE vec square_products(int down, int across, winograd_side side, const float *from, const winograd_outputs *to,
                                early_steps steps)
{
    vec spoilt = vec_zero();
    for (int64_t next = 0; next < side.channels; next += VEC_LANES) {
        int64_t channel = whole_vector_at(next, side.channels);
        vec rows[MAX_LINE_OUTPUTS][MAX_SQUARE_POINTS];
        vec line[MAX_LINE_OUTPUTS];
        for (int x = 0; x < across; x++) {
            load_line(down, down - 2, from + x * side.point_stride + channel, across * side.point_stride, line);
            UNROLLED
            for (int y = 0; y < down - 2; y++)
                rows[y][x] = line[y];
        }
        for (int y = 0; y < down - 2; y++) {
            points_to_line(across, across - 2, rows[y], line);
            spoilt += store_line(across - 2, line, to, y * (across - 2), channel, steps);
        }
    }
    return spoilt;
}

static void finish_stored_pixels(const winograd_side *side, const winograd_outputs *outputs, epilogue_attrs steps)
{
    for (int64_t pixel = 0; pixel < side->form.height.outputs * side->form.width.outputs; pixel++) {
        for (int64_t channel = 0; channel < side->channels; channel += VEC_LANES) {
            int64_t lanes = min_i64(side->channels - channel, VEC_LANES);
            float *at = outputs->pixels[pixel] + channel;
            vec result = vec_activate(vec_load_lanes(at, lanes), steps.activation);
            if (steps.join == JOIN_ADD_AFTER)
                result += vec_load_lanes(outputs->operands[pixel] + channel, lanes);
            else if (steps.join == JOIN_MULTIPLY_AFTER)
                result *= vec_load_lanes(outputs->operands[pixel] + channel, lanes);
            vec_store_lanes(at, result, lanes);
        }
    }
}

static bool transform_products(const winograd_side *side, const float *points, const winograd_outputs *outputs)
{
    epilogue_attrs late = outputs->steps;
    activation function = late.activation;
    early_steps early = {late.join == JOIN_ADD_BEFORE,
                         function.kind == ACTIVATION_RELU || function.kind == ACTIVATION_CLIP, function.alpha,
                         function.kind == ACTIVATION_CLIP ? function.beta : INFINITY};
    late.join = early.adds ? JOIN_NONE : late.join;
    late.activation.kind = early.clamps ? ACTIVATION_NONE : function.kind;

    int64_t count = tile_points(&side->form);
    vec spoilt;
    if (count == 6)
        spoilt = line_products(6, *side, points, outputs, early);
    else if (count == 8)
        spoilt = line_products(8, *side, points, outputs, early);
    else if (count == 10)
        spoilt = line_products(10, *side, points, outputs, early);
    else if (count == 16)
        spoilt = square_products(4, 4, *side, points, outputs, early);
    else if (count == 24)
        spoilt = square_products(4, 6, *side, points, outputs, early);
    else
        spoilt = square_products(6, 6, *side, points, outputs, early);
    if (epilogue_has_steps(&late))
        finish_stored_pixels(side, outputs, late);
    return vec_reduce_sum(spoilt) == 0;
}

const winograd_routines SIMD_NAME(winograd) = {transform_inputs, transform_products};
