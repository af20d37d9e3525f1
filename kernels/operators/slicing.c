#include "kernels/movement/strided_copy.h"
#include "spec/operators/movement.h"

/* The i-th axis that an optional input lists. */
static int32_t listed_axis(const tensor *axes, int64_t i, int32_t rank)
{
    return wrap_axis(axes ? tensor_integer(axes, i) : i, rank);
}

/* The first position that Slice reads on an axis, given that it reads any. */
static int64_t slice_first_position(int64_t size, int64_t start)
{
    return clamp_i64(start < 0 ? start + size : start, 0, size - 1);
}

static clika_status slice_run(kernel_call *call)
{
    const tensor *data = call->inputs[0];
    const tensor *starts = call->inputs[1];
    const tensor *steps = kernel_input(call, 4);
    const tensor *result = call->outputs[0];
    int64_t strides[CLIKA_MAX_RANK];
    shape_strides(data->rank, data->shape, strides);
    int64_t first = 0;
    for (int64_t i = 0; i < tensor_count(starts); i++) {
        int32_t axis = listed_axis(kernel_input(call, 3), i, data->rank);
        first += slice_first_position(data->shape[axis], tensor_integer(starts, i)) * strides[axis];
        /* A step that is never taken may be large enough to overflow. */
        if (steps && result->shape[axis] > 1)
            strides[axis] *= tensor_integer(steps, i);
    }
    const char *source = (const char *)data->data + first * (int64_t)dtype_size(data->dtype);
    strided_copy copy = copy_into_tensor(result, source, strides);
    copy_strided(call, &copy);
    return CLIKA_OK;
}

/* ---- Pad and CenterCropPad ---- */

typedef struct padding {
    const kernel_call *call;
    pad_mode mode;
    const void *value;
    /* The part of the output that is written so far, as a copy onto itself. It grows by one axis at a time. */
    strided_copy done;
} padding;

/* Writes count positions on one axis of the written part, from target on, reading from source on by step. */
static void copy_positions(const padding *pad, int32_t axis, int64_t count, int64_t target, int64_t source,
                           int64_t step)
{
    strided_copy copy = pad->done;
    int64_t stride_bytes = copy.axes[axis].target_stride * (int64_t)copy.element_size;
    copy.axes[axis].count = count;
    copy.axes[axis].source_stride *= step;
    copy.target = (char *)pad->done.target + target * stride_bytes;
    copy.source = (char *)pad->done.target + source * stride_bytes;
    if (pad->mode == PAD_CONSTANT) {
        copy.source = pad->value;
        for (int32_t i = 0; i < copy.rank; i++)
            copy.axes[i].source_stride = 0;
    }
    copy_strided(pad->call, &copy);
}

/* Adds width positions before or after the written part. A border wider than the data takes several rounds. */
static void pad_side(const padding *pad, int32_t axis, int64_t width, bool before)
{
    int64_t kept = pad->done.axes[axis].count;
    bool reflects = pad->mode == PAD_REFLECT && kept > 1;
    bool wraps = pad->mode == PAD_WRAP && kept > 1;
    int64_t period = reflects || wraps ? kept - reflects : width;
    for (int64_t added = 0; added < width; added += period) {
        int64_t count = min_i64(period, width - added);
        int64_t edge = before ? -added : kept - 1 + added;
        int64_t first = before ? edge - count : edge + 1;
        if (reflects)
            copy_positions(pad, axis, count, first, 2 * edge - first, -1);
        else if (wraps)
            copy_positions(pad, axis, count, first, before ? first + kept : first - kept, 1);
        else
            copy_positions(pad, axis, count, first, edge, 0);
    }
}

/* before holds the pad at the front of each axis; the output's shape implies the other. */
static void pad_tensor(const kernel_call *call, const int64_t *before, pad_mode mode, const void *value)
{
    const tensor *data = call->inputs[0];
    const tensor *result = call->outputs[0];
    int64_t size = (int64_t)dtype_size(data->dtype);
    int64_t strides[CLIKA_MAX_RANK];
    shape_strides(data->rank, data->shape, strides);
    strided_copy inside = copy_into_tensor(result, data->data, strides);
    for (int32_t axis = 0; axis < data->rank; axis++) {
        int64_t cropped = max_i64(-before[axis], 0);
        int64_t added = max_i64(before[axis], 0);
        inside.axes[axis].count = min_i64(data->shape[axis] - cropped, result->shape[axis] - added);
        if (inside.axes[axis].count <= 0) {
            fill_elements(call, result->data, value, (size_t)size, tensor_count(result));
            return;
        }
        inside.source = (const char *)inside.source + cropped * strides[axis] * size;
        inside.target = (char *)inside.target + added * inside.axes[axis].target_stride * size;
    }
    copy_strided(call, &inside);

    padding pad = {call, mode, value, inside};
    for (int32_t axis = 0; axis < data->rank; axis++)
        pad.done.axes[axis].source_stride = pad.done.axes[axis].target_stride;
    for (int32_t axis = data->rank - 1; axis >= 0; axis--) {
        copy_axis *done = &pad.done.axes[axis];
        int64_t added = max_i64(before[axis], 0);
        pad_side(&pad, axis, added, true);
        pad_side(&pad, axis, result->shape[axis] - added - done->count, false);
        pad.done.target = (char *)pad.done.target - added * done->target_stride * size;
        done->count = result->shape[axis];
    }
}

static clika_status pad_run(kernel_call *call)
{
    const tensor *data = call->inputs[0];
    const tensor *pads = call->inputs[1];
    const tensor *value = kernel_input(call, 2);
    int64_t before[CLIKA_MAX_RANK] = {0};
    for (int64_t i = 0; i < tensor_count(pads) / 2; i++)
        before[listed_axis(kernel_input(call, 3), i, data->rank)] = tensor_integer(pads, i);
    pad_tensor(call, before, ((const pad_attrs *)call->attrs)->mode, value ? value->data : zero_element(data->dtype));
    return CLIKA_OK;
}

static clika_status center_crop_pad_run(kernel_call *call)
{
    const tensor *data = call->inputs[0];
    int64_t before[CLIKA_MAX_RANK] = {0};
    for (int32_t axis = 0; axis < data->rank; axis++)
        before[axis] = (call->outputs[0]->shape[axis] - data->shape[axis]) / 2;
    pad_tensor(call, before, PAD_CONSTANT, zero_element(data->dtype));
    return CLIKA_OK;
}

const op_kernel slicing_kernels[] = {
    {"CenterCropPad", center_crop_pad_run},
    {"Pad", pad_run},
    {"Slice", slice_run},
    {0},
};
