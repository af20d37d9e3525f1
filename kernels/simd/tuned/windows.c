#include "kernels/routines/window_routines.h"
#include "kernels/simd/activate.h"

/* ---- Depthwise convolution ---- */

enum { MAX_UNROLLED_TAPS = 7 };

/* A block of outputs is a sum over lines. Each line is a pointer to its weights, then those to the pixels under it. */
typedef struct depthwise_block {
    const depthwise_rows *job;
    const float **table;
    int64_t lines, count;
    float *output;
} depthwise_block;

SIMD_INLINE int line_span(int taps, int stride)
{
    return (DEPTHWISE_BLOCK - 1) * stride + taps;
}

SIMD_INLINE void store_block(const depthwise_block *block, const vec *sums, int64_t channel, int64_t lanes,
                             activation function)
{
    UNROLLED
    for (int i = 0; i < DEPTHWISE_BLOCK; i++) {
        if (i < block->count)
            vec_store_lanes(block->output + i * block->job->channels + channel, vec_activate(sums[i], function), lanes);
    }
}

/* Each pixel is loaded once, for all the outputs that it reaches. */
SIMD_INLINE void depthwise_vector(const depthwise_block *block, int64_t channel, int64_t lanes, int taps, int stride)
{
    const depthwise_rows *job = block->job;
    vec sums[DEPTHWISE_BLOCK];
    UNROLLED
    for (int i = 0; i < DEPTHWISE_BLOCK; i++)
        sums[i] = job->bias ? vec_load_lanes(job->bias + channel, lanes) : vec_zero();

    const float *const *line = block->table;
    for (int64_t left = block->lines; left > 0; left--, line += 1 + line_span(taps, stride)) {
        vec weights[MAX_UNROLLED_TAPS];
        UNROLLED
        for (int tap = 0; tap < taps; tap++)
            weights[tap] = vec_load_lanes(line[0] + tap * job->channels + channel, lanes);
        UNROLLED
        for (int column = 0; column < line_span(taps, stride); column++) {
            vec pixel = vec_load_lanes(line[1 + column] + channel, lanes);
            UNROLLED
            for (int tap = 0; tap < taps; tap++) {
                int i = (column - tap) / stride;
                if (column >= tap && (column - tap) % stride == 0 && i < DEPTHWISE_BLOCK)
                    sums[i] = vec_fma(pixel, weights[tap], sums[i]);
            }
        }
    }

    /* The common activations are done in registers, and the others on the stored row. */
    activation function = job->activation;
    if (function.kind == ACTIVATION_CLIP)
        store_block(block, sums, channel, lanes, (activation){ACTIVATION_CLIP, function.alpha, function.beta});
    else if (function.kind == ACTIVATION_RELU)
        store_block(block, sums, channel, lanes, (activation){ACTIVATION_RELU});
    else if (function.kind == ACTIVATION_SILU)
        store_block(block, sums, channel, lanes, (activation){ACTIVATION_SILU, function.alpha});
    else
        store_block(block, sums, channel, lanes, (activation){ACTIVATION_NONE});
}

SIMD_INLINE const float **add_line(const depthwise_rows *job, const float **line, const float *weights,
                                   const float *row, int64_t first, int64_t step, int span)
{
    *line++ = weights;
    for (int i = 0; i < span; i++) {
        int64_t column = first + i * step;
        *line++ = (uint64_t)column < (uint64_t)job->width.elements ? row + column * job->channels : job->zeros;
    }
    return line;
}

/* With taps of 1, each horizontal tap is a line of its own, which suits any window. */
SIMD_INLINE void depthwise_blocks(const depthwise_rows *job, const float *const *input_rows, float *output,
                                  const float **table, int taps, int stride)
{
    const window_axis *width = &job->width;
    for (int64_t at = 0; at < width->positions; at += DEPTHWISE_BLOCK) {
        depthwise_block block = {job, table, 0, width->positions - at, output + at * job->channels};
        const float **line = table;
        for (int64_t y = 0; y < job->height.taps; y++) {
            for (int64_t x = 0; input_rows[y] && x < width->taps; x += taps, block.lines++)
                line = add_line(job, line, job->weights + (y * width->taps + x) * job->channels, input_rows[y],
                                element_under(width, at, x), taps == 1 ? width->stride : 1, line_span(taps, stride));
        }
        int64_t channel = 0;
        for (; channel + VEC_LANES <= job->channels; channel += VEC_LANES)
            depthwise_vector(&block, channel, VEC_LANES, taps, stride);
        if (channel < job->channels)
            depthwise_vector(&block, channel, job->channels % VEC_LANES, taps, stride);
    }
}

static void depthwise_row(const depthwise_rows *job, const float *const *input_rows, float *output, const float **table)
{
    int64_t taps = job->width.dilation == 1 ? job->width.taps : 0;
    int64_t stride = job->width.stride;
    if (taps == 3 && stride == 1)
        depthwise_blocks(job, input_rows, output, table, 3, 1);
    else if (taps == 3 && stride == 2)
        depthwise_blocks(job, input_rows, output, table, 3, 2);
    else if (taps == 5 && stride == 1)
        depthwise_blocks(job, input_rows, output, table, 5, 1);
    else if (taps == 5 && stride == 2)
        depthwise_blocks(job, input_rows, output, table, 5, 2);
    else if (taps == 7 && stride == 1)
        depthwise_blocks(job, input_rows, output, table, 7, 1);
    else
        depthwise_blocks(job, input_rows, output, table, 1, 1);

    activation_kind kind = job->activation.kind;
    if (kind == ACTIVATION_NONE || kind == ACTIVATION_CLIP || kind == ACTIVATION_RELU || kind == ACTIVATION_SILU)
        return;
    int64_t count = job->width.positions * job->channels;
    for (int64_t at = 0; at < count; at += VEC_LANES) {
        int64_t lanes = min_i64(count - at, VEC_LANES);
        vec_store_lanes(output + at, vec_activate(vec_load_lanes(output + at, lanes), job->activation), lanes);
    }
}

/* ---- Pools ---- */

SIMD_INLINE vec fold_grid(const pixel_grid *grid, int64_t channel, int64_t lanes, bool largest)
{
    vec result = vec_splat(largest ? -__builtin_inff() : 0);
    for (int64_t y = 0; y < grid->rows; y++) {
        for (int64_t x = 0; x < grid->columns; x++) {
            vec pixel = vec_load_lanes(grid->first + y * grid->row_step + x * grid->column_step + channel, lanes);
            result = largest ? vec_select(vec_less(result, pixel), pixel, result) : vec_add(result, pixel);
        }
    }
    return result;
}

static void max_of_grid(const pixel_grid *grid, float *output)
{
    for (int64_t channel = 0; channel < grid->channels; channel += VEC_LANES) {
        int64_t lanes = min_i64(grid->channels - channel, VEC_LANES);
        vec_store_lanes(output + channel, fold_grid(grid, channel, lanes, true), lanes);
    }
}

static void sum_of_grid(const pixel_grid *grid, float scale, const float *bias, float *output)
{
    for (int64_t channel = 0; channel < grid->channels; channel += VEC_LANES) {
        int64_t lanes = min_i64(grid->channels - channel, VEC_LANES);
        vec sum = fold_grid(grid, channel, lanes, false) * scale;
        vec_store_lanes(output + channel, bias ? vec_add(sum, vec_load_lanes(bias + channel, lanes)) : sum, lanes);
    }
}

/* ---- Winograd's F(2, 3), on the points 0, 1, -1 and infinity, and F(4, 3), which adds 2 and -2 ---- */

enum { MAX_POINTS = 6 };

SIMD_INLINE void transform_inputs(int side, const vec *d, vec *v)
{
    if (side == 2) {
        v[0] = d[0] - d[2];
        v[1] = d[1] + d[2];
        v[2] = d[2] - d[1];
        v[3] = d[1] - d[3];
        return;
    }
    vec four = vec_splat(4);
    vec even_at_one = vec_fnma(four, d[2], d[4]);
    vec odd_at_one = vec_fnma(four, d[1], d[3]);
    vec even_at_two = d[4] - d[2];
    vec odd_at_two = d[3] - d[1];
    v[0] = vec_fma(four, d[0] - d[2], even_at_two);
    v[1] = even_at_one + odd_at_one;
    v[2] = even_at_one - odd_at_one;
    v[3] = vec_fma(vec_splat(2), odd_at_two, even_at_two);
    v[4] = vec_fnma(vec_splat(2), odd_at_two, even_at_two);
    v[5] = vec_fnma(four, odd_at_two, d[5] - d[3]);
}

SIMD_INLINE void transform_products(int side, const vec *m, vec *y)
{
    vec even_at_one = m[1] + m[2];
    vec odd_at_one = m[1] - m[2];
    if (side == 2) {
        y[0] = m[0] + even_at_one;
        y[1] = odd_at_one - m[3];
        return;
    }
    vec even_at_two = m[3] + m[4];
    vec odd_at_two = m[3] - m[4];
    y[0] = m[0] + even_at_one + even_at_two;
    y[1] = vec_fma(vec_splat(2), odd_at_two, odd_at_one);
    y[2] = vec_fma(vec_splat(4), even_at_two, even_at_one);
    y[3] = vec_fma(vec_splat(8), odd_at_two, odd_at_one) + m[5];
}

SIMD_INLINE void input_vector(int side, const float *const *pixels, int64_t channel, int64_t lanes, float *points,
                              int64_t point_stride)
{
    int count = side + 2;
    vec columns[MAX_POINTS][MAX_POINTS];
    vec line[MAX_POINTS];
    vec transformed[MAX_POINTS];
    for (int y = 0; y < count; y++) {
        UNROLLED
        for (int x = 0; x < count; x++)
            line[x] = vec_load_lanes(pixels[y * count + x] + channel, lanes);
        transform_inputs(side, line, transformed);
        UNROLLED
        for (int x = 0; x < count; x++)
            columns[x][y] = transformed[x];
    }
    for (int x = 0; x < count; x++) {
        transform_inputs(side, columns[x], transformed);
        UNROLLED
        for (int y = 0; y < count; y++)
            vec_store_lanes(points + (y * count + x) * point_stride + channel, transformed[y], lanes);
    }
}

static void winograd_input(int64_t side, const float *const *pixels, int64_t channels, float *points,
                           int64_t point_stride)
{
    for (int64_t channel = 0; channel < channels; channel += VEC_LANES) {
        int64_t lanes = min_i64(channels - channel, VEC_LANES);
        if (side == 2)
            input_vector(2, pixels, channel, lanes, points, point_stride);
        else
            input_vector(4, pixels, channel, lanes, points, point_stride);
    }
}

SIMD_INLINE void finish_pixel(const winograd_outputs *outputs, int index, vec sum, int64_t channel, int64_t lanes)
{
    epilogue_join join = outputs->steps.join;
    if (join == JOIN_ADD_BEFORE)
        sum += vec_load_lanes(outputs->operands[index] + channel, lanes);
    sum = outputs->steps.activation.kind == ACTIVATION_RELU ? vec_relu(sum)
                                                            : vec_activate(sum, outputs->steps.activation);
    if (join == JOIN_ADD_AFTER)
        sum += vec_load_lanes(outputs->operands[index] + channel, lanes);
    else if (join == JOIN_MULTIPLY_AFTER)
        sum *= vec_load_lanes(outputs->operands[index] + channel, lanes);
    vec_store_lanes(outputs->pixels[index] + channel, sum, lanes);
}

SIMD_INLINE void output_vector(int side, const float *points, int64_t point_stride, int64_t channel, int64_t lanes,
                               const winograd_outputs *outputs)
{
    int count = side + 2;
    vec rows[MAX_POINTS][MAX_POINTS];
    vec line[MAX_POINTS];
    vec transformed[MAX_POINTS];
    for (int x = 0; x < count; x++) {
        UNROLLED
        for (int y = 0; y < count; y++)
            line[y] = vec_load_lanes(points + (y * count + x) * point_stride + channel, lanes);
        transform_products(side, line, transformed);
        UNROLLED
        for (int y = 0; y < side; y++)
            rows[y][x] = transformed[y];
    }
    vec bias = outputs->bias ? vec_load_lanes(outputs->bias + channel, lanes) : vec_zero();
    for (int y = 0; y < side; y++) {
        transform_products(side, rows[y], transformed);
        for (int x = 0; x < side && outputs->pixels[y * side + x]; x++)
            finish_pixel(outputs, y * side + x, transformed[x] + bias, channel, lanes);
    }
}

static void winograd_output(int64_t side, const float *points, int64_t point_stride, int64_t channels,
                            const winograd_outputs *outputs)
{
    for (int64_t channel = 0; channel < channels; channel += VEC_LANES) {
        int64_t lanes = min_i64(channels - channel, VEC_LANES);
        if (side == 2)
            output_vector(2, points, point_stride, channel, lanes, outputs);
        else
            output_vector(4, points, point_stride, channel, lanes, outputs);
    }
}

const window_routines SIMD_NAME(windows) = {depthwise_row, max_of_grid, sum_of_grid, winograd_input, winograd_output};
