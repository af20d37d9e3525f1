/* A convolution over three axes, as one over two: the planes under the window's depth become channels. */
#include "graph/builder/channels_last.h"
#include "graph/rewriter/rewrite.h"
#include "spec/operators/convolution.h"
#include "spec/operators/movement.h"

enum { VOLUME_RANK = 5, VOLUME_AXES = 3 };

static bool has_stackable_planes(const builder *b, const match *m)
{
    /* The stack is a copy of the input for each tap, where the general kernel needs no memory. */
    enum { MAX_STACKED_BYTES = 256 << 20, MAX_PLANES = 16 };
    const conv_attrs *attrs = match_root(m)->attrs;
    const tensor_type *x = &matched(m, "x")->type;
    const value *weights = matched(m, "w");
    if (x->rank != VOLUME_RANK)
        return false;
    if (!b->graph->target.tuned || x->dtype != CLIKA_F32)
        return decline(m, "there is no channels-last convolution of this type");
    if (attrs->groups > 1)
        return decline(m, "the volume's convolution has groups");
    if (attrs->window.padding == AUTO_PAD_SAME_UPPER || attrs->window.padding == AUTO_PAD_SAME_LOWER)
        return decline(m, "the volume's convolution chooses its own padding");
    if (extent_is(type_count(&weights->type), 0) || fixed_extent(weights, 2) > MAX_PLANES)
        return decline(m, "the window is empty or too deep");
    if (!type_is_plannable(x) || extent_typical(type_bytes(x)) > MAX_STACKED_BYTES / fixed_extent(weights, 2))
        return decline(m, "the stacked planes may be too large");
    return true;
}

/* What follows the depth, in a list of one or two numbers for each axis. */
static int_list without_depth(const int_list *list)
{
    int_list rest = {0};
    for (int64_t i = 0; i < list->count; i++) {
        if (i % VOLUME_AXES != 0)
            rest.at[rest.count++] = list->at[i];
    }
    return rest;
}

/* [items, depth, height, width, taps * channels] */
static value *build_stacked_planes(builder *b, value *x, const window_attrs *sliding, int64_t taps)
{
    value *depth_axis = BUILD_INTS(b, 1);
    value *amounts = BUILD_INTS(b, listed_or(&sliding->pads, 0, 0), listed_or(&sliding->pads, VOLUME_AXES, 0));
    value *padded = BUILD(b, "Pad", build_channels_last(b, x), amounts, NULL, depth_axis);
    int64_t dilation = listed_or(&sliding->dilations, 0, 1);
    value **planes = value_array(b, (int32_t)taps);
    for (int64_t tap = 0; tap < taps; tap++) {
        int64_t end = tap == taps - 1 ? INT64_MAX : (tap + 1 - taps) * dilation;
        planes[tap] = BUILD(b, "Slice", padded, BUILD_INTS(b, tap * dilation), BUILD_INTS(b, end), depth_axis,
                            BUILD_INTS(b, listed_or(&sliding->strides, 0, 1)));
    }
    return build_value(b, "Concat", &(concat_attrs){VOLUME_RANK - 1}, planes, (int32_t)taps);
}

static value *convolve_planes(builder *b, const match *m)
{
    conv_attrs attrs = *(const conv_attrs *)match_root(m)->attrs;
    const extent *in = matched(m, "x")->type.shape;
    const extent *out = match_root(m)->outputs[0]->type.shape;
    value *weights = matched(m, "w");
    int64_t taps = fixed_extent(weights, 2);
    int64_t channels = taps * fixed_extent(weights, 1);
    value *stacked = build_stacked_planes(b, matched(m, "x"), &attrs.window, taps);
    extent pictures[] = {extent_mul(out[0], out[2]), in[3], in[4], extent_of(channels)};
    stacked = build_reshape(b, stacked, build_extents(b, pictures, COUNT_OF(pictures)));

    value *filters = BUILD_WITH(b, "Transpose", (&(transpose_attrs){{VOLUME_RANK, {0, 2, 1, 3, 4}}}), weights);
    filters = BUILD(b, "Reshape", filters, BUILD_INTS(b, 0, channels, fixed_extent(weights, 3), -1));
    int_list *lists[] = {&attrs.window.kernel, &attrs.window.strides, &attrs.window.dilations, &attrs.window.pads};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        *lists[i] = without_depth(lists[i]);
    value *y = BUILD_WITH(b, "Conv", &attrs, build_channels_first(b, stacked), filters, matched(m, "bias"));

    extent volumes[] = {out[0], out[2], out[3], out[4], out[1]};
    return build_channels_first(b, build_reshape(b, build_channels_last(b, y), build_extents(b, volumes, VOLUME_RANK)));
}

const rewrite_rule volume_rules[] = {
    {"volume-as-planes", "Conv(x, #w, #bias?)", .build = convolve_planes, .applies = has_stackable_planes},
    {0},
};
