#include "spec/operators/movement.h"

#include <inttypes.h>

#include "kernels/movement/strided_copy.h"

static clika_status transpose_run(kernel_call *call)
{
    const tensor *data = call->inputs[0];
    int64_t strides[CLIKA_MAX_RANK];
    int64_t permuted[CLIKA_MAX_RANK];
    shape_strides(data->rank, data->shape, strides);
    for (int32_t axis = 0; axis < data->rank; axis++)
        permuted[axis] = strides[transpose_source_axis(call->attrs, data->rank, axis)];
    strided_copy copy = copy_into_tensor(call->outputs[0], data->data, permuted);
    copy_strided(call, &copy);
    return CLIKA_OK;
}

/* ---- Concat and Split ---- */

/* The bytes of a tensor from this axis inward. */
static int64_t bytes_from_axis(const tensor *value, int32_t axis)
{
    return shape_product(value->shape, axis, value->rank) * (int64_t)dtype_size(value->dtype);
}

static void copy_rows(const kernel_call *call, void *target, const void *source, copy_axis rows, int64_t row_bytes)
{
    if (rows.count == 1)
        copy_bytes(call, target, source, (size_t)row_bytes);
    else
        copy_strided(call, &(strided_copy){target, source, 1, 2, {rows, {row_bytes, 1, 1}}});
}

/* Each row is written whole, so that the output passes through the cache once. */
static void join_rows(void *context, int64_t begin, int64_t end, int32_t worker)
{
    (void)worker;
    enum { BLOCK_BYTES = 16 << 10 };
    const kernel_call *call = context;
    const tensor *joined = call->outputs[0];
    int32_t axis = wrap_axis(((const concat_attrs *)call->attrs)->axis, joined->rank);
    int64_t row_bytes = bytes_from_axis(joined, axis);
    int64_t block = ceil_div(BLOCK_BYTES, row_bytes);
    for (int64_t row = begin; row < end; row += block) {
        char *target = (char *)joined->data + row * row_bytes;
        for (int32_t input = 0; input < call->input_count; input++) {
            int64_t bytes = bytes_from_axis(call->inputs[input], axis);
            copy_axis rows = {min_i64(block, end - row), row_bytes, bytes};
            copy_rows(NULL, target, (const char *)call->inputs[input]->data + row * bytes, rows, bytes);
            target += bytes;
        }
    }
}

static clika_status concat_run(kernel_call *call)
{
    enum { MANY_ROWS = 256 };
    const tensor *joined = call->outputs[0];
    int32_t axis = wrap_axis(((const concat_attrs *)call->attrs)->axis, joined->rank);
    copy_axis rows = {shape_product(joined->shape, 0, axis), bytes_from_axis(joined, axis)};
    if (rows.count >= MANY_ROWS && call->inputs[0]->data != joined->data) {
        parallel_for(call, rows.count, rows.target_stride / 4, join_rows, call);
        return CLIKA_OK;
    }
    char *target = joined->data;
    for (int32_t input = 0; input < call->input_count; input++) {
        const tensor *part = call->inputs[input];
        rows.source_stride = bytes_from_axis(part, axis);
        /* A cache that grows in place is already where it belongs. */
        if (target != part->data)
            copy_rows(call, target, part->data, rows, rows.source_stride);
        target += rows.source_stride;
    }
    return CLIKA_OK;
}

static clika_status split_run(kernel_call *call)
{
    const tensor *data = call->inputs[0];
    const tensor *sizes = kernel_input(call, 1);
    int32_t axis = wrap_axis(((const split_attrs *)call->attrs)->axis, data->rank);
    int64_t even_size = ceil_div(data->shape[axis], call->output_count);
    int64_t start = 0;
    for (int32_t output = 0; output < call->output_count; output++) {
        const tensor *part = call->outputs[output];
        if (part) {
            copy_axis rows = {shape_product(data->shape, 0, axis), bytes_from_axis(part, axis),
                              bytes_from_axis(data, axis)};
            const char *source = (const char *)data->data + start * bytes_from_axis(data, axis + 1);
            copy_rows(call, part->data, source, rows, rows.target_stride);
        }
        start += sizes ? tensor_integer(sizes, output) : even_size;
    }
    return CLIKA_OK;
}

/* ---- Expand and Tile ---- */

/* Fills the result from its first `period` bytes. Long copies are the fastest, so a short period is doubled first. */
static void repeat_period(const kernel_call *call, char *result, int64_t period, int64_t bytes)
{
    enum { LONG_BYTES = 8192 };
    for (; period < LONG_BYTES && period < bytes; period *= 2)
        memcpy(result + period, result, (size_t)min_i64(period, bytes - period));
    if (period >= bytes)
        return;
    copy_strided(call,
                 &(strided_copy){result + period, result, 1, 2, {{bytes / period - 1, period, 0}, {period, 1, 1}}});
    copy_bytes(call, result + bytes / period * period, result, (size_t)(bytes % period));
}

/* Serves both: each axis of the output is the input's, repeated. */
static clika_status repeat_run(kernel_call *call)
{
    const tensor *data = call->inputs[0];
    const tensor *result = call->outputs[0];
    int64_t source_strides[CLIKA_MAX_RANK];
    int64_t target_strides[CLIKA_MAX_RANK];
    shape_strides(data->rank, data->shape, source_strides);
    shape_strides(result->rank, result->shape, target_strides);

    strided_copy copy = {result->data, data->data, dtype_size(data->dtype)};
    int64_t periods = 1;
    bool leads = true;
    for (int32_t axis = 0; axis < result->rank; axis++) {
        int32_t source_axis = axis - (result->rank - data->rank);
        int64_t size = source_axis < 0 ? 1 : data->shape[source_axis];
        if (leads)
            periods *= result->shape[axis] / size;
        else
            add_copy_axis(&copy, result->shape[axis] / size, size * target_strides[axis], 0);
        leads &= size == 1;
        if (source_axis >= 0)
            add_copy_axis(&copy, size, target_strides[axis], source_strides[source_axis]);
    }
    copy_strided(call, &copy);
    int64_t bytes = tensor_count(result) * (int64_t)copy.element_size;
    repeat_period(call, result->data, bytes / periods, bytes);
    return CLIKA_OK;
}

/* ---- DepthToSpace and SpaceToDepth ---- */

/* The axes that take a deep image to a wide one, in the wide one's order. */
static strided_copy depth_to_space_axes(const depth_space_attrs *attrs, const tensor *deep, const tensor *wide)
{
    int64_t side = attrs->block_size;
    int64_t channels = wide->shape[1];
    int64_t width = deep->shape[3];
    int64_t plane = deep->shape[2] * width;
    int64_t wide_plane = plane * side * side;
    int64_t block_stride = attrs->channel_major ? plane : channels * plane;

    strided_copy copy = {.element_size = dtype_size(deep->dtype)};
    add_copy_axis(&copy, deep->shape[0], channels * wide_plane, channels * wide_plane);
    add_copy_axis(&copy, channels, wide_plane, attrs->channel_major ? wide_plane : plane);
    add_copy_axis(&copy, deep->shape[2], width * side * side, width);
    add_copy_axis(&copy, side, width * side, side * block_stride);
    add_copy_axis(&copy, width, side, 1);
    add_copy_axis(&copy, side, 1, block_stride);
    return copy;
}

static clika_status depth_to_space_run(kernel_call *call)
{
    strided_copy copy = depth_to_space_axes(call->attrs, call->inputs[0], call->outputs[0]);
    copy.target = call->outputs[0]->data;
    copy.source = call->inputs[0]->data;
    copy_strided(call, &copy);
    return CLIKA_OK;
}

static clika_status space_to_depth_run(kernel_call *call)
{
    static const int32_t deep_order[] = {0, 1, 3, 5, 2, 4};
    strided_copy inverse = depth_to_space_axes(call->attrs, call->outputs[0], call->inputs[0]);
    strided_copy copy = {call->outputs[0]->data, call->inputs[0]->data, inverse.element_size};
    for (size_t i = 0; i < COUNT_OF(deep_order); i++) {
        copy_axis axis = inverse.axes[deep_order[i]];
        add_copy_axis(&copy, axis.count, axis.source_stride, axis.target_stride);
    }
    copy_strided(call, &copy);
    return CLIKA_OK;
}

/* ---- ReverseSequence and Trilu ---- */

static clika_status reverse_sequence_run(kernel_call *call)
{
    const reverse_sequence_attrs *attrs = call->attrs;
    const tensor *data = call->inputs[0];
    int64_t steps = data->shape[attrs->time_axis];
    int64_t batch_stride = bytes_from_axis(data, (int32_t)attrs->batch_axis + 1);
    int64_t stride = bytes_from_axis(data, (int32_t)attrs->time_axis + 1);
    int64_t step_bytes = bytes_from_axis(data, 2);
    for (int64_t batch = 0; batch < data->shape[attrs->batch_axis]; batch++) {
        int64_t length = tensor_integer(call->inputs[1], batch);
        if (length < 0 || length > steps)
            return kernel_error(call, "sequence length %" PRId64 " is outside 0..%" PRId64, length, steps);
        char *target = (char *)call->outputs[0]->data + batch * batch_stride;
        const char *source = (const char *)data->data + batch * batch_stride;
        if (length > 0)
            copy_rows(call, target, source + (length - 1) * stride, (copy_axis){length, stride, -stride}, step_bytes);
        if (length < steps)
            copy_rows(call, target + length * stride, source + length * stride,
                      (copy_axis){steps - length, stride, stride}, step_bytes);
    }
    return CLIKA_OK;
}

static void trilu_rows(void *context, int64_t begin, int64_t end, int32_t worker)
{
    (void)worker;
    const kernel_call *call = context;
    bool upper = ((const trilu_attrs *)call->attrs)->upper;
    const tensor *data = call->inputs[0];
    int64_t height = data->shape[data->rank - 2];
    int64_t width = data->shape[data->rank - 1];
    int64_t size = (int64_t)dtype_size(data->dtype);
    int64_t diagonal = kernel_input(call, 1) ? clamp_i64(tensor_integer(call->inputs[1], 0), -height, width) : 0;
    for (int64_t row = begin; row < end; row++) {
        char *target = (char *)call->outputs[0]->data + row * width * size;
        const char *source = (const char *)data->data + row * width * size;
        int64_t edge = clamp_i64(row % height + diagonal + !upper, 0, width);
        int64_t kept = upper ? width - edge : edge;
        int64_t first_kept = upper ? edge : 0;
        memcpy(target + first_kept * size, source + first_kept * size, (size_t)(kept * size));
        fill_elements(NULL, target + (upper ? 0 : edge) * size, zero_element(data->dtype), (size_t)size, width - kept);
    }
}

static clika_status trilu_run(kernel_call *call)
{
    const tensor *data = call->inputs[0];
    int32_t last = data->rank - 1;
    parallel_for(call, shape_product(data->shape, 0, last), data->shape[last] / 2 + 30, trilu_rows, call);
    return CLIKA_OK;
}

const op_kernel movement_kernels[] = {
    {"Concat", concat_run},
    {"DepthToSpace", depth_to_space_run},
    {"Expand", repeat_run},
    {"ReverseSequence", reverse_sequence_run},
    {"SpaceToDepth", space_to_depth_run},
    {"Split", split_run},
    {"Tile", repeat_run},
    {"Transpose", transpose_run},
    {"Trilu", trilu_run},
    {0},
};
