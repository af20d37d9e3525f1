/* Convolution along a row of a channels-last picture, with a block of neighbouring outputs in registers.
 *
 * A block is a sum over lines. A line is as many taps side by side as are unrolled, so that each pixel is loaded once
 * for all the outputs that it reaches. With one tap to a line, any window will do.
 *
 * The including file defines convolve_block. */
#pragma once

#include "kernels/routines/window_routines.h"
#include "kernels/simd/vector.h"

enum { MAX_UNROLLED_TAPS = 7 };

typedef struct line_shape {
    int taps, stride;
} line_shape;

typedef struct line_block {
    const row_convolution *job;
    const float **table; /* for each line, a pointer to its weights and then those to the pixels under it */
    int64_t lines;
    int64_t shift; /* in floats, from the table's pixels to this block's */
    int64_t count; /* of outputs; those past ROW_BLOCK are the next block's */
    float *output;
} line_block;

SIMD_INLINE void convolve_block(const line_block *block, line_shape shape);

SIMD_INLINE int line_span(line_shape shape)
{
    return (ROW_BLOCK - 1) * shape.stride + shape.taps;
}

SIMD_INLINE void add_to_outputs(vec *sums, vec pixel, int column, const vec *weights, line_shape shape)
{
    UNROLLED
    for (int tap = 0; tap < shape.taps; tap++) {
        int i = (column - tap) / shape.stride;
        if (column >= tap && (column - tap) % shape.stride == 0 && i < ROW_BLOCK)
            sums[i] = vec_fma(pixel, weights[tap], sums[i]);
    }
}

/* Adds the bias, which may be NULL. */
SIMD_INLINE void start_sums(vec *sums, const float *bias, int64_t channel, int64_t lanes)
{
    vec first = bias ? vec_load_lanes(bias + channel, lanes) : vec_zero();
    UNROLLED
    for (int i = 0; i < ROW_BLOCK; i++)
        sums[i] = first;
}

SIMD_INLINE void store_sums(const line_block *block, vec *sums, int64_t channel, int64_t lanes)
{
    const row_convolution *job = block->job;
    if (job->clamps) {
        UNROLLED
        for (int i = 0; i < ROW_BLOCK; i++)
            sums[i] = vec_clamp(sums[i], vec_splat(job->low), vec_splat(job->high));
    }
    float *output = block->output + channel;
    int64_t stride = job->output_channels;
    int64_t count = block->count;
    UNROLLED
    for (int i = 0; i < ROW_BLOCK; i++, output += stride) {
        if (i < count)
            vec_store_lanes(output, sums[i], lanes);
    }
}

/* Returns how many lines there are. */
static int64_t list_lines(const row_convolution *job, const row_span *row, int64_t position, line_shape shape)
{
    const window_axis width = job->width;
    int64_t channels = job->input_channels;
    int64_t step = shape.taps == 1 ? width.stride : 1;
    const float **next = row->table;
    int64_t lines = 0;
    for (int64_t y = 0; y < job->height.taps; y++) {
        const float *pixels = row->input_rows[y];
        for (int64_t x = 0; pixels && x < width.taps; x += shape.taps, lines++) {
            *next++ = job->weights + (y * width.taps + x) * job->tap_stride;
            int64_t column = element_under(&width, position, x);
            for (int i = 0; i < line_span(shape); i++, column += step)
                *next++ = (uint64_t)column < (uint64_t)width.elements ? pixels + column * channels : job->zeros;
        }
    }
    return lines;
}

/* Away from the padding, one table serves block after block. */
SIMD_INLINE void convolve_row(const row_convolution *job, const row_span *row, line_shape shape)
{
    const window_axis *width = &job->width;
    line_block block = {job, row->table};
    bool was_inside = false;
    for (int64_t at = row->positions.begin; at < row->positions.end; at += ROW_BLOCK) {
        bool inside = element_under(width, at, 0) >= 0 &&
                      element_under(width, at + ROW_BLOCK - 1, width->taps - 1) < width->elements;
        if (inside && was_inside) {
            block.shift += ROW_BLOCK * width->stride * job->input_channels;
        } else {
            block.shift = 0;
            block.lines = list_lines(job, row, at, shape);
        }
        was_inside = inside;
        block.count = row->positions.end - at;
        block.output = row->output + at * job->output_channels;
        convolve_block(&block, shape);
    }
}

SIMD_INLINE bool has_lines(const row_convolution *job, int taps, int stride)
{
    return job->width.dilation == 1 && job->width.taps == taps && job->width.stride == stride;
}
