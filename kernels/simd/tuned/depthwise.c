#include "kernels/simd/tuned/lines.h"

SIMD_INLINE void depthwise_vector(const line_block *block, int64_t channel, int64_t lanes, line_shape shape)
{
    const row_convolution *job = block->job;
    vec sums[ROW_BLOCK];
    start_sums(sums, job->bias, channel, lanes);
    const float *const *line = block->table;
    int64_t offset = block->shift + channel;
    for (int64_t left = block->lines; left > 0; left--, line += 1 + line_span(shape)) {
        vec weights[MAX_UNROLLED_TAPS];
        UNROLLED
        for (int tap = 0; tap < shape.taps; tap++)
            weights[tap] = vec_load_lanes(line[0] + tap * job->tap_stride + channel, lanes);
        UNROLLED
        for (int column = 0; column < line_span(shape); column++)
            add_to_outputs(sums, vec_load_lanes(line[1 + column] + offset, lanes), column, weights, shape);
    }
    store_sums(block, sums, channel, lanes);
}

SIMD_INLINE void convolve_block(const line_block *block, line_shape shape)
{
    int64_t channels = block->job->input_channels;
    int64_t channel = 0;
    for (; channel + VEC_LANES <= channels; channel += VEC_LANES)
        depthwise_vector(block, channel, VEC_LANES, shape);
    if (channel < channels)
        depthwise_vector(block, channel, channels % VEC_LANES, shape);
}

row_routine SIMD_NAME(depthwise_row);

void SIMD_NAME(depthwise_row)(const row_convolution *job, const row_span *row)
{
    if (has_lines(job, 3, 1))
        convolve_row(job, row, (line_shape){3, 1});
    else if (has_lines(job, 3, 2))
        convolve_row(job, row, (line_shape){3, 2});
    else if (has_lines(job, 5, 1))
        convolve_row(job, row, (line_shape){5, 1});
    else if (has_lines(job, 5, 2))
        convolve_row(job, row, (line_shape){5, 2});
    else if (has_lines(job, 7, 1))
        convolve_row(job, row, (line_shape){7, 1});
    else
        convolve_row(job, row, (line_shape){1, 1});
}
