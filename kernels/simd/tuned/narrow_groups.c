/* Groups of at most PANEL_ALIGNMENT outputs. Where several fit in a vector, each lane picks the inputs of its own. */
#include "kernels/simd/tuned/lines.h"

/* The part of the convolution that one vector of outputs holds. */
typedef struct group_vector {
    int64_t first_input, input_lanes;
    int64_t first_output, output_lanes;
    int64_t first_weight;
} group_vector;

/* starts has the lane at which the inputs of each lane's group begin, or is NULL if there is only one group. */
SIMD_INLINE void sum_vector(const line_block *block, const group_vector *part, const vec_i32 *starts, line_shape shape)
{
    const row_convolution *job = block->job;
    vec sums[ROW_BLOCK];
    start_sums(sums, job->bias, part->first_output, part->output_lanes);
    const float *const *line = block->table;
    int64_t offset = block->shift + part->first_input;
    int64_t inputs = job->group_inputs;
    for (int64_t left = block->lines; left > 0; left--, line += 1 + line_span(shape)) {
        const float *row = line[0] + part->first_weight;
        vec_i32 picks = starts ? *starts : (vec_i32){0};
        for (int64_t k = 0; k < inputs; k++, row += PANEL_ALIGNMENT, picks += 1) {
            vec weights[MAX_UNROLLED_TAPS];
            UNROLLED
            for (int tap = 0; tap < shape.taps; tap++)
                weights[tap] = vec_load(row + tap * job->tap_stride);
            UNROLLED
            for (int column = 0; column < line_span(shape); column++) {
                const float *pixel = line[1 + column] + offset;
                vec factors =
                    starts ? vec_pick(vec_load_partial(pixel, part->input_lanes), (vec)picks) : vec_splat(pixel[k]);
                add_to_outputs(sums, factors, column, weights, shape);
            }
        }
    }
    store_sums(block, sums, part->first_output, part->output_lanes);
}

SIMD_INLINE group_vector vector_at(const row_convolution *job, int64_t group, int64_t groups, int64_t output)
{
    int64_t within = group & (job->joined_groups - 1);
    int64_t matrix = group >> __builtin_ctzll((uint64_t)job->joined_groups);
    return (group_vector){group * job->group_inputs, groups * job->group_inputs, group * job->group_outputs + output,
                          min_i64(groups * job->group_outputs - output, VEC_LANES),
                          matrix * job->height.taps * job->width.taps * job->tap_stride + within * job->group_outputs +
                              output};
}

SIMD_INLINE void convolve_block(const line_block *block, line_shape shape)
{
    const row_convolution *job = block->job;
    int64_t together = job->joined_groups * VEC_LANES / PANEL_ALIGNMENT;
    if (together > 1) {
        vec_i32 starts;
        memcpy(&starts, job->group_starts, sizeof starts);
        for (int64_t group = 0; group < job->groups; group += together) {
            group_vector part = vector_at(job, group, min_i64(together, job->groups - group), 0);
            sum_vector(block, &part, &starts, shape);
        }
        return;
    }
    for (int64_t group = 0; group < job->groups; group++) {
        for (int64_t output = 0; output < job->group_outputs; output += VEC_LANES) {
            group_vector part = vector_at(job, group, 1, output);
            sum_vector(block, &part, NULL, shape);
        }
    }
}

row_routine SIMD_NAME(narrow_groups_row);

void SIMD_NAME(narrow_groups_row)(const row_convolution *job, const row_span *row)
{
    if (has_lines(job, 3, 1))
        convolve_row(job, row, (line_shape){3, 1});
    else if (has_lines(job, 3, 2))
        convolve_row(job, row, (line_shape){3, 2});
    else
        convolve_row(job, row, (line_shape){1, 1});
}
