#include "spec/axes.h"

bool follow_input_axis(shape_context *cx, int32_t axis, int32_t input, int32_t input_axis, int32_t *followed)
{
    if (input_axis < 0)
        return true;
    extent size = input_type(cx, input)->shape[input_axis];
    if (!extent_same(size, cx->outputs[0].shape[axis]))
        return extent_is(size, 1);
    followed[input] = input_axis;
    return true;
}

bool follow_aligned_input(shape_context *cx, int32_t axis, int32_t input, int32_t *followed)
{
    const tensor_type *type = input_type(cx, input);
    return !type || follow_input_axis(cx, axis, input, axis + type->rank - cx->outputs[0].rank, followed);
}

bool follows_every_axis(shape_context *cx, int32_t axis, int32_t *followed)
{
    for (int32_t input = 0; input < cx->input_count; input++) {
        if (!follow_aligned_input(cx, axis, input, followed))
            return false;
    }
    return true;
}

bool follows_leading_axes(shape_context *cx, int32_t axis, int32_t *followed)
{
    followed[0] = axis;
    return axis < cx->outputs[0].rank - 1;
}

bool follows_first_axis(shape_context *cx, int32_t axis, int32_t *followed)
{
    (void)cx;
    followed[0] = 0;
    return axis == 0;
}
