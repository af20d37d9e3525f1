/* Groups with few outputs. Where several fit in a vector, each lane picks the inputs of its own. */
#include "kernels/simd/tuned/lines.h"

/* The part of the convolution that one vector of outputs holds. */
typedef struct group_vector {
    int64_t first_input, input_lanes;
    int64_t first_output, output_lanes;
    int64_t first_weight;
} group_vector;

/* starts has the lane at which the inputs of each lane's group begin, or is NULL if there is only one group. A second
 * vector has the next outputs of that group, from the next matrix. */
SIMD_INLINE void sum_vectors(const line_block *block, const group_vector *parts, int vectors, const vec_i32 *starts,
                             line_shape shape)
{
    const row_convolution *job = block->job;
    vec sums[2][ROW_BLOCK];
    UNROLLED
    for (int j = 0; j < vectors; j++)
        start_sums(sums[j], job->bias, parts[j].first_output, parts[j].output_lanes);
    const float *const *line = block->table;
    int64_t offset = block->shift + parts->first_input;
    int64_t inputs = job->group_inputs;
    for (int64_t left = block->lines; left > 0; left--, line += 1 + line_span(shape)) {
        const float *row = line[0] + parts->first_weight;
        vec_i32 picks = starts ? *starts : (vec_i32){0};
        for (int64_t k = 0; k < inputs; k++, row += PANEL_ALIGNMENT, picks += 1) {
            vec weights[2][MAX_UNROLLED_TAPS];
            UNROLLED
            for (int i = 0; i < vectors * shape.taps; i++)
                weights[i % vectors][i / vectors] =
                    vec_load(row + i % vectors * job->matrix_floats + i / vectors * job->tap_stride);
            UNROLLED
            for (int column = 0; column < line_span(shape); column++) {
                const float *pixel = line[1 + column] + offset;
                vec factors =
                    starts ? vec_pick(vec_load_partial(pixel, parts->input_lanes), (vec)picks) : vec_splat(pixel[k]);
                UNROLLED
                for (int j = 0; j < vectors; j++)
                    add_to_outputs(sums[j], factors, column, weights[j], shape);
            }
        }
    }
    UNROLLED
    for (int j = 0; j < vectors; j++)
        store_sums(block, sums[j], parts[j].first_output, parts[j].output_lanes);
}

SIMD_INLINE group_vector vector_at(const row_convolution *job, int64_t group, int64_t groups, int64_t output)
{
    int64_t column = (group & (job->joined_groups - 1)) * job->group_outputs + output % PANEL_ALIGNMENT;
    int64_t matrix =
        (group >> __builtin_ctzll((uint64_t)job->joined_groups)) * ceil_div(job->group_outputs, PANEL_ALIGNMENT) +
        output / PANEL_ALIGNMENT;
    return (group_vector){group * job->group_inputs, groups * job->group_inputs, group * job->group_outputs + output,
                          min_i64(groups * job->group_outputs - output, VEC_LANES),
                          matrix * job->matrix_floats + column};
}

SIMD_INLINE void convolve_block(const line_block *block, line_shape shape)
{
    const row_convolution *job = block->job;
    int64_t together = job->joined_groups * VEC_LANES / PANEL_ALIGNMENT;
    if (together > 1 && job->groups > 1) {
        vec_i32 starts;
        memcpy(&starts, job->group_starts, sizeof starts);
        for (int64_t group = 0; group < job->groups; group += together) {
            group_vector part = vector_at(job, group, min_i64(together, job->groups - group), 0);
            sum_vectors(block, &part, 1, &starts, shape);
        }
        return;
    }
    for (int64_t group = 0; group < job->groups; group++) {
        if (VEC_LANES == PANEL_ALIGNMENT && job->group_outputs > VEC_LANES) {
            group_vector parts[] = {vector_at(job, group, 1, 0), vector_at(job, group, 1, VEC_LANES)};
            sum_vectors(block, parts, 2, NULL, shape);
            continue;
        }
        for (int64_t output = 0; output < job->group_outputs; output += VEC_LANES) {
            group_vector part = vector_at(job, group, 1, output);
            sum_vectors(block, &part, 1, NULL, shape);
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
