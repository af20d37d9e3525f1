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

extern const struct winograd_routines SIMD_NAME(winograd);

const window_routines SIMD_NAME(windows) = {depthwise_row, max_of_grid, sum_of_grid, &SIMD_NAME(winograd)};
