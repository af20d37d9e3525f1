/* What folds into a convolution's weights and padding. */
#include "spec/operators/convolution.h"

#include <math.h>

#include "graph/rewriter/rewrite.h"
#include "spec/operators/movement.h"

/* The matched constant as a vector, if it varies along the output's channels at most. */
static value *build_per_channel(builder *b, const match *m)
{
    value *constant = matched(m, "c");
    const tensor_type *output = &matched(m, "conv")->type;
    int32_t axis = constant->type.rank - output->rank + 1;
    int64_t count = type_count(&constant->type).constant;
    if (axis > 1)
        return decline(m, "the constant may add axes to the convolution");
    const conv_attrs *attrs = matched_node(m, "conv")->attrs;
    const value *weights = matched(m, "w");
    int64_t channels = attrs->window.transposed ? fixed_extent(weights, 1) * attrs->groups : fixed_extent(weights, 0);
    if (count != 1 && count != channels)
        return decline(m, "the constant has neither one element nor one for each channel");
    if (count != 1 && (axis < 0 || fixed_extent(constant, axis) != channels))
        return decline(m, "the constant varies along another axis than the channels");
    return BUILD(b, "Expand", BUILD(b, "Reshape", constant, BUILD_INTS(b, count)), BUILD_INTS(b, channels));
}

static value *fold_shift(builder *b, const match *m)
{
    const node *conv = matched_node(m, "conv");
    value *bias = matched(m, "bias");
    value *shift = build_per_channel(b, m);
    if (!shift)
        return NULL;
    return BUILD_WITH(b, conv->schema->name, conv->attrs, conv->inputs[0], conv->inputs[1],
                      bias ? BUILD(b, "Add", bias, shift) : shift);
}

/* Whether they leave a weight of any likely size finite, and not 0 unless they are. */
static bool are_moderate(builder *b, value *factors)
{
    tensor numbers = {factors->type.dtype, .data = (void *)constant_data(b->graph, factors)};
    for (int64_t i = 0; i < type_count(&factors->type).constant; i++) {
        double magnitude = fabs(tensor_number(&numbers, i));
        if (magnitude != 0 && !(magnitude >= 0x1p-64 && magnitude <= 0x1p32))
            return false;
    }
    return true;
}

static value *fold_scale(builder *b, const match *m)
{
    const node *conv = matched_node(m, "conv");
    const conv_attrs *attrs = conv->attrs;
    value *weights = matched(m, "w");
    value *bias = matched(m, "bias");
    value *scale = build_per_channel(b, m);
    if (!scale)
        return NULL;
    if (attrs->window.transposed && attrs->groups > 1)
        return decline(m, "no axis of grouped, transposed weights is the output's channels");
    if (!are_moderate(b, matched(m, "c")))
        return decline(m, "the scale could make a weight overflow or vanish");
    int64_t shape[CLIKA_MAX_RANK];
    for (int32_t axis = 0; axis < weights->type.rank; axis++)
        shape[axis] = axis == attrs->window.transposed ? -1 : 1;
    weights = BUILD(b, "Mul", weights, BUILD(b, "Reshape", scale, build_ints(b, shape, weights->type.rank)));
    return BUILD_WITH(b, conv->schema->name, attrs, conv->inputs[0], weights,
                      bias ? BUILD(b, "Mul", bias, scale) : NULL);
}

static bool pads_with_zeros(const builder *b, const match *m)
{
    (void)b;
    double fill = 0;
    if (((const pad_attrs *)matched_node(m, "padded")->attrs)->mode != PAD_CONSTANT)
        return decline(m, "the Pad repeats elements");
    if (matched(m, "fill") && !constant_scalar(matched(m, "fill"), &fill))
        return decline(m, "the Pad's fill is not constant");
    if (fill != 0)
        return decline(m, "the Pad's fill is not 0");
    return true;
}

static value *fold_padding(builder *b, const match *m)
{
    const node *conv = match_root(m);
    conv_attrs attrs = *(const conv_attrs *)conv->attrs;
    int32_t rank = matched(m, "x")->type.rank;
    int_list pads;
    if (attrs.window.padding == AUTO_PAD_SAME_UPPER || attrs.window.padding == AUTO_PAD_SAME_LOWER)
        return decline(m, "the convolution chooses its own padding");
    if (!constant_ints(matched(m, "pads"), &pads) || pads.count != 2 * (int64_t)rank)
        return decline(m, "the padded tensor's rank is unknown");
    int_list merged = {0};
    for (int32_t i = 0; i < pads.count; i++) {
        if (pads.at[i] < 0)
            return decline(m, "the Pad crops");
        if (i % rank < 2 && pads.at[i] > 0)
            return decline(m, "the Pad adds items or channels");
        if (pads.at[i] > INT32_MAX)
            return decline(m, "the Pad is wider than a convolution's may be");
        if (i % rank >= 2) {
            merged.at[merged.count] = pads.at[i] + listed_or(&attrs.window.pads, (int32_t)merged.count, 0);
            merged.count++;
        }
    }
    attrs.window.pads = merged;
    return BUILD_WITH(b, "Conv", &attrs, matched(m, "x"), conv->inputs[1], conv->inputs[2]);
}

const rewrite_rule convolution_folding_rules[] = {
    {"conv-shift", "Add(conv:Conv|ConvTranspose(_, #w, #bias?), #c)", .build = fold_shift},
    {"conv-scale", "Mul(conv:Conv|ConvTranspose(_, #w, #bias?), #c)", .build = fold_scale},
    {"padded-conv", "Conv(padded:Pad(x, #pads, fill?), ...)", .build = fold_padding, .applies = pads_with_zeros},
    {0},
};
