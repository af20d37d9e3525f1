/* Chooses the method that computes a convolution with constant weights, channels last. */
#include <math.h>

#include "graph/builder/channels_last.h"
#include "graph/rewriter/rewrite.h"
#include "graph/rewrites/products.h"
#include "spec/operators/convolution.h"
#include "spec/operators/movement.h"
#include "spec/operators/products.h"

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

/* ---- Winograd trades multiplications for larger weights, so it needs enough tiles to share them ---- */

/* A convolution over one axis has only a width. */
enum { HEIGHT, WIDTH };

static int64_t along(const int_list *list, int32_t axes, int32_t axis)
{
    return axes == 1 && axis == HEIGHT ? 1 : listed_or(list, axis - (2 - axes), 1);
}

static bool has_tiles(int64_t least, const winograd_form *form, const tensor_type *output)
{
    extent height = output->rank == 4 ? output->shape[2] : extent_of(1);
    extent down = extent_ceil_div(height, extent_of(form->height.outputs));
    extent across = extent_ceil_div(output->shape[output->rank - 1], extent_of(form->width.outputs));
    return extent_typical(extent_mul(extent_mul(down, across), output->shape[0])) >= least;
}

/* With fewer than AMPLE_TILES, the products wait for their weights to come from memory. */
enum { MIN_TILES = 12, AMPLE_TILES = 24 };

static bool choose_square_form(tuned_conv_attrs *attrs, const tensor_type *output)
{
    attrs->form = (winograd_form){{4, 3}, {4, 3}};
    if (has_tiles(AMPLE_TILES, &attrs->form, output))
        return true;
    attrs->form.height.outputs = 2;
    if (has_tiles(AMPLE_TILES, &attrs->form, output))
        return true;
    attrs->form.width.outputs = 2;
    /* The transforms weigh more beside the small products of groups. */
    return attrs->conv.groups == 1 && has_tiles(MIN_TILES, &attrs->form, output);
}

/* The fewest segments, and for those the fewest points. */
static winograd_axis line_for(int64_t taps)
{
    return (winograd_axis){MAX_LINE_OUTPUTS, ceil_div(taps, ceil_div(taps, MAX_LINE_TAPS)) | 1};
}

static bool choose_line_form(tuned_conv_attrs *attrs, int32_t axis, const tensor_type *output)
{
    /* The transforms of a tile cost about as much as this many multiplications. */
    enum { MIN_SAVING = 6 << 10, MAX_SEGMENTS = 16 };
    const window_attrs *sliding = &attrs->conv.window;
    int32_t axes = output->rank - 2;
    int64_t taps = along(&sliding->kernel, axes, axis);
    if (taps < 3 || along(&sliding->strides, axes, axis) != 1)
        return false;
    winograd_form form = {{1, 1}, {1, 1}};
    *(axis == HEIGHT ? &form.height : &form.width) = line_for(taps);
    int64_t segments =
        window_segments(&form, along(&sliding->kernel, axes, HEIGHT), along(&sliding->kernel, axes, WIDTH));
    int64_t saved = MAX_LINE_OUTPUTS * kernel_taps(sliding) - segments * tile_points(&form);
    attrs->form = form;
    return segments <= MAX_SEGMENTS && saved * attrs->input_channels * attrs->output_channels >= MIN_SAVING &&
           has_tiles(MIN_TILES, &form, output);
}

static bool choose_winograd_form(const graph *owner, tuned_conv_attrs *attrs, const tensor_type *output)
{
    const window_attrs *sliding = &attrs->conv.window;
    if (owner->target.direct_convolution ||
        min_i64(attrs->input_channels, attrs->output_channels) / attrs->conv.groups < MIN_WINOGRAD_CHANNELS)
        return false;
    if (output->rank == 4 && all_are(&sliding->kernel, 3) && all_are(&sliding->strides, 1))
        return choose_square_form(attrs, output);
    if (attrs->conv.groups > 1)
        return false;
    /* Along one axis, it gains no more than products in bf16 do. */
    if (choose_weight_format(owner, attrs->input_channels) != WEIGHTS_F32)
        return false;
    return choose_line_form(attrs, WIDTH, output) || choose_line_form(attrs, HEIGHT, output);
}

/* ---- Conv ---- */

static bool are_finite(builder *b, value *weights)
{
    const float *numbers = constant_data(b->graph, weights);
    bool finite = true;
    for (int64_t i = 0, count = type_count(&weights->type).constant; i < count; i++)
        finite &= isfinite(numbers[i]) != 0;
    return finite;
}

/* The best of the methods that go by rows, if any beats a packed product. */
static conv_method row_method(const tuned_conv_attrs *attrs)
{
    enum { LANE_SUM_COST = 8 };
    int64_t groups = attrs->conv.groups;
    int64_t inputs = attrs->input_channels / groups;
    int64_t outputs = attrs->output_channels / groups;
    int64_t taps = kernel_taps(&attrs->conv.window);
    if (inputs == 1 && outputs == 1)
        return CONV_DEPTHWISE;
    /* Both are multiply-adds for one pixel, of which those along the inputs need more loads. */
    int64_t along_inputs = outputs * (taps * ceil_div(inputs, PANEL_ALIGNMENT) + LANE_SUM_COST);
    if (groups == 1 && 2 * along_inputs <= taps * inputs)
        return CONV_FEW_OUTPUTS;
    /* A product does better on two vectors, unless each of its taps is a short run. */
    int64_t most = inputs < PANEL_ALIGNMENT ? 2 * PANEL_ALIGNMENT : PANEL_ALIGNMENT;
    return outputs <= most ? CONV_NARROW_GROUPS : CONV_INDIRECT;
}

/* With outputs for one vector only, a product would wait on its sums. */
static bool suits_patches(const graph *owner, const tuned_conv_attrs *attrs)
{
    enum { MAX_PATCH_FLOATS = 1024 };
    const window_attrs *sliding = &attrs->conv.window;
    return attrs->conv.groups == 1 && attrs->input_channels < PANEL_ALIGNMENT &&
           attrs->output_channels > owner->target.vector_floats &&
           along(&sliding->dilations, (int32_t)sliding->kernel.count, WIDTH) == 1 &&
           kernel_taps(sliding) * attrs->input_channels <= MAX_PATCH_FLOATS;
}

static conv_method choose_method(builder *b, tuned_conv_attrs *attrs, value *weights, const tensor_type *output)
{
    if (choose_winograd_form(b->graph, attrs, output))
        return CONV_WINOGRAD;
    if (suits_patches(b->graph, attrs))
        return CONV_PATCHES;
    conv_method method = row_method(attrs);
    /* Those methods skip the rows of padding, which an infinite weight would turn into NaN. */
    return method != CONV_INDIRECT && are_finite(b, weights) ? method : CONV_INDIRECT;
}

/* Matrices are filled up with groups and outputs that are never stored. */
static value *build_joined_groups(builder *b, const tuned_conv_attrs *attrs, value *weights)
{
    int64_t groups = attrs->conv.groups;
    int64_t inputs = attrs->input_channels / groups;
    int64_t outputs = attrs->output_channels / groups;
    int64_t joined = joined_groups(inputs, outputs);
    int64_t columns = min_i64(joined * outputs, PANEL_ALIGNMENT);
    int64_t idle_outputs = outputs > columns ? 2 * columns - outputs : 0;
    value *filters = BUILD(b, "Reshape", build_channels_last(b, weights), BUILD_INTS(b, groups, outputs, -1));
    filters = BUILD(b, "Pad", filters, BUILD_INTS(b, 0, 0, 0, round_up(groups, joined) - groups, idle_outputs, 0));
    value *matrices =
        BUILD(b, "Reshape", filters, BUILD_INTS(b, -1, columns, inputs * kernel_taps(&attrs->conv.window)));
    return BUILD_WITH(b, "clika.PackWeights", (&(pack_weights_attrs){WEIGHTS_F32, .transposed = true}), matrices);
}

static value *build_weights(builder *b, tuned_conv_attrs *attrs, value *weights)
{
    if (attrs->method == CONV_DEPTHWISE)
        return BUILD(b, "Transpose", BUILD(b, "Reshape", weights, BUILD_INTS(b, attrs->output_channels, -1)));
    if (attrs->method == CONV_FEW_OUTPUTS)
        return build_channels_last(b, weights);
    if (attrs->method == CONV_NARROW_GROUPS)
        return build_joined_groups(b, attrs, weights);
    if (attrs->method == CONV_WINOGRAD)
        return BUILD_WITH(b, "clika.PackWinograd", (&(pack_winograd_attrs){attrs->form, attrs->conv.groups}), weights);
    int64_t groups = attrs->conv.groups;
    value *matrices = BUILD(b, "Reshape", build_channels_last(b, weights),
                            BUILD_INTS(b, groups, attrs->output_channels / groups, -1));
    attrs->format = choose_weight_format(b->graph, fixed_extent(weights, 1) * kernel_taps(&attrs->conv.window));
    return BUILD_WITH(b, "clika.PackWeights", (&(pack_weights_attrs){attrs->format, .transposed = true}), matrices);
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
    attrs.method = choose_method(b, &attrs, weights, &match_root(m)->outputs[0]->type);
    value *packed = build_weights(b, &attrs, weights);
    value *plain = attrs.method == CONV_WINOGRAD ? weights : NULL;
    return build_channels_first(b, BUILD_WITH(b, "clika.Conv", &attrs, x, packed, bias, NULL, NULL, plain));
}

/* ---- ConvTranspose ---- */

/* Each row of the input takes all the weights, so they must stay in cache. */
static bool suits_spreading(const window_attrs *sliding, const value *weights)
{
    enum { MAX_WEIGHTS = 64 << 10 };
    for (int32_t axis = 0; axis < sliding->kernel.count; axis++) {
        if (listed_or(&sliding->strides, axis, 1) != sliding->kernel.at[axis])
            return false;
    }
    return all_are(&sliding->pads, 0) && all_are(&sliding->output_padding, 0) && sliding->output_shape.count == 0 &&
           type_count(&weights->type).constant <= MAX_WEIGHTS;
}

static value *build_spreading(builder *b, const conv_attrs *conv, value *x, value *weights, value *bias)
{
    tuned_conv_attrs attrs = {*conv, fixed_extent(weights, 0), fixed_extent(weights, 1), CONV_SPREAD};
    int64_t row_taps = fixed_extent(weights, weights->type.rank - 1);
    value *rows = BUILD(b, "Reshape", build_channels_last(b, weights),
                        BUILD_INTS(b, attrs.input_channels, -1, row_taps * attrs.output_channels));
    rows = BUILD_WITH(b, "Transpose", (&(transpose_attrs){{3, {1, 0, 2}}}), rows);
    value *packed = BUILD_WITH(b, "clika.PackWeights", (&(pack_weights_attrs){WEIGHTS_F32}), rows);
    value *repeated = bias ? BUILD(b, "Tile", bias, BUILD_INTS(b, row_taps)) : NULL;
    return BUILD_WITH(b, "clika.Conv", &attrs, x, packed, repeated);
}

/* Where windows overlap, one product gives every tap's share of the output, and then the shares are summed where they
 * fall. */
static value *lower_conv_transpose(builder *b, const match *m)
{
    enum { MIN_SHARES = 8 };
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
    if (fixed_extent(weights, 1) * kernel_taps(&attrs.window) < MIN_SHARES && !channels_last_source(matched(m, "x")))
        return decline(m, "too few products for each pixel to pay for a Transpose");
    value *x = build_channels_last(b, matched(m, "x"));
    if (suits_spreading(&attrs.window, weights))
        return build_channels_first(b, build_spreading(b, &attrs, x, weights, matched(m, "bias")));
    weights = BUILD(b, "Reshape", build_channels_last(b, weights), BUILD_INTS(b, fixed_extent(weights, 0), -1));
    value *shares = build_dense(b, x, weights, false);
    overlap_add_attrs adding = {attrs.window};
    return build_channels_first(b, BUILD_WITH(b, "clika.OverlapAdd", &adding, shares, NULL, matched(m, "bias")));
}

/* ---- An activation before ---- */

/* Winograd's transform of the inputs applies it for next to nothing. Other users keep the activation's node. */
static value *take_activation(builder *b, const match *m)
{
    const node *conv = match_root(m);
    tuned_conv_attrs attrs = *(const tuned_conv_attrs *)conv->attrs;
    activation function = *(const activation *)matched_node(m, "activated")->attrs;
    if (attrs.method != CONV_WINOGRAD)
        return decline(m, "the convolution does not transform its inputs");
    if (attrs.before.kind != ACTIVATION_NONE)
        return decline(m, "the convolution has an activation before it already");
    if (!(function.alpha >= 0 && function.alpha <= 1))
        return decline(m, "the slope is not from 0 to 1");
    attrs.before = function;
    value **inputs = value_array(b, conv->input_count);
    for (int32_t i = 0; i < conv->input_count; i++)
        inputs[i] = i == PRODUCT_INPUT ? matched(m, "x") : conv->inputs[i];
    return build_value(b, "clika.Conv", &attrs, inputs, conv->input_count);
}

const rewrite_rule convolution_input_rules[] = {
    {"activation-before-conv", "clika.Conv(activated:&Relu|LeakyRelu(x), ...)", .build = take_activation},
    {0},
};

const rewrite_rule convolution_lowering_rules[] = {
    {"channels-last-conv", "Conv(x, #w, #bias?)", .build = lower_conv},
    {"channels-last-conv-transpose", "ConvTranspose(x, #w, #bias?)", .build = lower_conv_transpose},
    {0},
};
