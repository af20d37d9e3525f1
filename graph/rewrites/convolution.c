/* Convolutions with constant weights: what folds into them, and the method that computes them channels last. */
#include "spec/operators/convolution.h"

#include "graph/builder/channels_last.h"
#include "graph/rewriter/rewrite.h"
#include "graph/rewrites/products.h"
#include "spec/operators/movement.h"
#include "spec/operators/products.h"

/* ---- Folding into the weights ---- */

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

/* ---- Lowering ---- */

static bool all_are(const int_list *list, int64_t number)
{
    for (int64_t i = 0; i < list->count; i++) {
        if (list->at[i] != number)
            return false;
    }
    return true;
}

/* The root's attributes for channels last, with the kernel spelled out. False if the tuned kernels do not take it. */
static bool channels_last_attrs(const builder *b, const match *m, conv_attrs *attrs)
{
    const value *weights = matched(m, "w");
    int32_t rank = match_root(m)->outputs[0]->type.rank;
    if (!b->graph->target.tuned)
        return decline(m, "these kernels have no channels-last convolution");
    if (weights->type.dtype != CLIKA_F32)
        return decline(m, "the convolution is not of f32");
    if (rank < 3 || rank > 4)
        return decline(m, "the convolution is over neither one nor two axes");
    if (extent_is(type_count(&weights->type), 0))
        return decline(m, "the convolution's weights are empty");
    *attrs = *(const conv_attrs *)match_root(m)->attrs;
    attrs->window = channels_last_window(&attrs->window, weights);
    if (kernel_taps(&attrs->window) > MAX_TAPS)
        return decline(m, "the convolution's window is too large");
    return true;
}

static bool is_pointwise(const conv_attrs *attrs)
{
    const window_attrs *sliding = &attrs->window;
    return attrs->groups == 1 && all_are(&sliding->kernel, 1) && all_are(&sliding->strides, 1) &&
           all_are(&sliding->pads, 0);
}

/* Winograd trades multiplications for larger weights, so it needs enough tiles to share them. */
static conv_method choose_method(const tuned_conv_attrs *attrs, const tensor_type *output)
{
    enum { MIN_WINOGRAD_CHANNELS = 16, MIN_WINOGRAD_TILES = 12 };
    const window_attrs *sliding = &attrs->conv.window;
    if (attrs->conv.groups == attrs->input_channels && attrs->conv.groups == attrs->output_channels)
        return CONV_DEPTHWISE;
    if (attrs->conv.groups > 1 || output->rank != 4 || !all_are(&sliding->kernel, 3) ||
        !all_are(&sliding->strides, 1) || !all_are(&sliding->dilations, 1) ||
        min_i64(attrs->input_channels, attrs->output_channels) < MIN_WINOGRAD_CHANNELS)
        return CONV_INDIRECT;
    for (conv_method method = CONV_WINOGRAD_4; method >= CONV_WINOGRAD_2; method--) {
        extent side = extent_of(winograd_side(method));
        extent tiles = extent_mul(extent_ceil_div(output->shape[2], side), extent_ceil_div(output->shape[3], side));
        if (extent_typical(extent_mul(tiles, output->shape[0])) >= MIN_WINOGRAD_TILES)
            return method;
    }
    return CONV_INDIRECT;
}

static value *build_weights(builder *b, tuned_conv_attrs *attrs, value *weights)
{
    if (attrs->method == CONV_DEPTHWISE)
        return BUILD(b, "Transpose", BUILD(b, "Reshape", weights, BUILD_INTS(b, attrs->output_channels, -1)));
    if (attrs->method != CONV_INDIRECT)
        return BUILD_WITH(b, "clika.PackWinograd", &(pack_winograd_attrs){attrs->method}, weights);
    int64_t groups = attrs->conv.groups;
    value *matrices = BUILD(b, "Reshape", build_channels_last(b, weights),
                            BUILD_INTS(b, groups, attrs->output_channels / groups, -1));
    attrs->format = choose_weight_format(b->graph, fixed_extent(weights, 1) * kernel_taps(&attrs->conv.window));
    return BUILD_WITH(b, "clika.PackWeights", (&(pack_weights_attrs){attrs->format, .transposed = true}), matrices);
}

/* Groups with a few outputs would fill only part of each vector. So neighbours join, with zeros between them. */
static value *join_narrow_groups(builder *b, const match *m)
{
    value *weights = matched(m, "w");
    conv_attrs attrs;
    if (!channels_last_attrs(b, m, &attrs) || attrs.groups == 1)
        return NULL;
    if (fixed_extent(weights, 1) == 1)
        return decline(m, "each group reads one channel");
    int64_t outputs = fixed_extent(weights, 0) / attrs.groups;
    int64_t joined = PANEL_ALIGNMENT / max_i64(outputs, 1);
    while (joined > 1 && attrs.groups % joined != 0)
        joined--;
    if (joined < 2)
        return decline(m, "no number of groups fills a vector better");
    attrs = *(const conv_attrs *)match_root(m)->attrs;
    attrs.groups /= joined;
    value *zeros = BUILD(b, "Expand", build_scalar(b, CLIKA_I64, 0), BUILD_INTS(b, joined, joined));
    value *diagonal = build_cast(b, BUILD(b, "EyeLike", zeros), CLIKA_BOOL);
    value *blocks = BUILD(b, "Where", BUILD(b, "Reshape", diagonal, BUILD_INTS(b, joined, 1, joined, 1)),
                          BUILD(b, "Reshape", weights, BUILD_INTS(b, attrs.groups, joined, outputs, 1, -1)),
                          build_scalar(b, CLIKA_F32, 0));
    extent shape[CLIKA_MAX_RANK];
    for (int32_t axis = 0; axis < weights->type.rank; axis++)
        shape[axis] = extent_times(weights->type.shape[axis], axis == 1 ? joined : 1);
    weights = BUILD(b, "Reshape", blocks, build_extents(b, shape, weights->type.rank));
    return BUILD_WITH(b, "Conv", &attrs, matched(m, "x"), weights, matched(m, "bias"));
}

static value *lower_conv(builder *b, const match *m)
{
    value *weights = matched(m, "w");
    value *bias = matched(m, "bias");
    tuned_conv_attrs attrs = {0};
    if (!channels_last_attrs(b, m, &attrs.conv))
        return NULL;
    attrs.output_channels = fixed_extent(weights, 0);
    attrs.input_channels = fixed_extent(weights, 1) * attrs.conv.groups;
    value *x = build_channels_last(b, matched(m, "x"));

    if (is_pointwise(&attrs.conv) && attrs.output_channels > 1) {
        value *y = build_dense(b, x, BUILD(b, "Reshape", weights, BUILD_INTS(b, attrs.output_channels, -1)), true);
        return build_channels_first(b, bias ? BUILD(b, "Add", y, bias) : y);
    }
    attrs.method = choose_method(&attrs, &match_root(m)->outputs[0]->type);
    if (attrs.method == CONV_INDIRECT && attrs.conv.groups == 1)
        x = build_joinable_taps(b, &attrs.conv.window, x, attrs.input_channels, NULL);
    weights = build_weights(b, &attrs, weights);
    return build_channels_first(b, BUILD_WITH(b, "clika.Conv", &attrs, x, weights, bias));
}

/* One product gives every tap's share of the output, and then the shares are summed where they fall. */
static value *lower_conv_transpose(builder *b, const match *m)
{
    conv_attrs attrs;
    if (!channels_last_attrs(b, m, &attrs))
        return NULL;
    value *weights = matched(m, "w");
    if (attrs.groups > 1)
        return decline(m, "the transposed convolution has groups");
    if (!all_are(&attrs.window.dilations, 1))
        return decline(m, "the transposed convolution is dilated");
    if (fixed_extent(weights, 1) * kernel_taps(&attrs.window) < 2)
        return decline(m, "the transposed convolution has one tap and one output channel");
    weights = BUILD(b, "Reshape", build_channels_last(b, weights), BUILD_INTS(b, fixed_extent(weights, 0), -1));
    value *shares = build_dense(b, build_channels_last(b, matched(m, "x")), weights, false);
    return build_channels_first(b, BUILD_WITH(b, "clika.OverlapAdd", &attrs.window, shares, matched(m, "bias")));
}

const rewrite_rule convolution_lowering_rules[] = {
    {"narrow-groups", "Conv(x, #w, #bias?)", .build = join_narrow_groups},
    {"channels-last-conv", "Conv(x, #w, #bias?)", .build = lower_conv},
    {"channels-last-conv-transpose", "ConvTranspose(x, #w, #bias?)", .build = lower_conv_transpose},
    {0},
};
