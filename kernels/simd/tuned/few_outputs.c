/* Too few outputs to fill a vector, so the vectors run along the inputs, and their lanes are summed at the end. */
#include "kernels/simd/tuned/lines.h"

SIMD_INLINE void add_line(vec *sums, const line_block *block, const float *const *line, const float *filter,
                          int64_t channel, int64_t lanes, line_shape shape)
{
    vec weights[MAX_UNROLLED_TAPS];
    UNROLLED
    for (int tap = 0; tap < shape.taps; tap++)
        weights[tap] = vec_load_lanes(filter + tap * block->job->tap_stride + channel, lanes);
    UNROLLED
    for (int column = 0; column < line_span(shape); column++)
        add_to_outputs(sums, vec_load_lanes(line[1 + column] + block->shift + channel, lanes), column, weights, shape);
}

SIMD_INLINE void convolve_block(const line_block *block, line_shape shape)
{
    const row_convolution *job = block->job;
    int64_t channels = job->input_channels;
    for (int64_t output = 0; output < job->output_channels; output++) {
        vec sums[ROW_BLOCK];
        start_sums(sums, NULL, 0, 0);
        const float *const *line = block->table;
        for (int64_t left = block->lines; left > 0; left--, line += 1 + line_span(shape)) {
            const float *filter = line[0] + output * job->height.taps * job->width.taps * channels;
            int64_t channel = 0;
            for (; channel + VEC_LANES <= channels; channel += VEC_LANES)
                add_line(sums, block, line, filter, channel, VEC_LANES, shape);
            if (channel < channels)
                add_line(sums, block, line, filter, channel, channels % VEC_LANES, shape);
        }
        float bias = job->bias ? job->bias[output] : 0;
        UNROLLED
        for (int i = 0; i < ROW_BLOCK; i++) {
            if (i < block->count)
                block->output[i * job->output_channels + output] = vec_reduce_sum(sums[i]) + bias;
        }
    }
}

row_routine SIMD_NAME(few_outputs_row);

void SIMD_NAME(few_outputs_row)(const row_convolution *job, const row_span *row)
{
    if (has_lines(job, 3, 1))
        convolve_row(job, row, (line_shape){3, 1});
    else if (has_lines(job, 7, 1))
        convolve_row(job, row, (line_shape){7, 1});
    else
        convolve_row(job, row, (line_shape){1, 1});
}
