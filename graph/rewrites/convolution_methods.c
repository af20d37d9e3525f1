/* Chooses the method that computes a convolution with constant weights, channels last. */
#include <math.h>

#include "graph/builder/channels_last.h"
#include "graph/rewriter/rewrite.h"
#include "graph/rewrites/products.h"
#include "spec/operators/convolution.h"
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

static bool has_enough_tiles(const winograd_form *form, const tensor_type *output)
{
    enum { MIN_TILES = 12 };
    extent height = output->rank == 4 ? output->shape[2] : extent_of(1);
    extent down = extent_ceil_div(height, extent_of(form->height.outputs));
    extent across = extent_ceil_div(output->shape[output->rank - 1], extent_of(form->width.outputs));
    return extent_typical(extent_mul(extent_mul(down, across), output->shape[0])) >= MIN_TILES;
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
           has_enough_tiles(&form, output);
}

static bool choose_winograd_form(const graph *owner, tuned_conv_attrs *attrs, const tensor_type *output)
{
    const window_attrs *sliding = &attrs->conv.window;
    if (owner->target.direct_convolution || attrs->conv.groups > 1 ||
        min_i64(attrs->input_channels, attrs->output_channels) < MIN_WINOGRAD_CHANNELS)
        return false;
    if (output->rank == 4 && all_are(&sliding->kernel, 3) && all_are(&sliding->strides, 1)) {
        attrs->form = (winograd_form){{4, 3}, {4, 3}};
        if (!has_enough_tiles(&attrs->form, output))
            attrs->form = (winograd_form){{2, 3}, {2, 3}};
        return has_enough_tiles(&attrs->form, output);
    }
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

static conv_method choose_method(builder *b, tuned_conv_attrs *attrs, value *weights, const tensor_type *output)
{
    int64_t groups = attrs->conv.groups;
    /* It skips the rows of padding, which an infinite weight would turn into NaN. */
    if (groups == attrs->input_channels && groups == attrs->output_channels && are_finite(b, weights))
        return CONV_DEPTHWISE;
    return choose_winograd_form(b->graph, attrs, output) ? CONV_WINOGRAD : CONV_INDIRECT;
}

static value *build_weights(builder *b, tuned_conv_attrs *attrs, value *weights)
{
    if (attrs->method == CONV_DEPTHWISE)
        return BUILD(b, "Transpose", BUILD(b, "Reshape", weights, BUILD_INTS(b, attrs->output_channels, -1)));
    if (attrs->method == CONV_WINOGRAD)
        return BUILD_WITH(b, "clika.PackWinograd", &attrs->form, weights);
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
    if (attrs.method == CONV_INDIRECT && attrs.conv.groups == 1)
        x = build_joinable_taps(b, &attrs.conv.window, x, attrs.input_channels, NULL);
    value *packed = build_weights(b, &attrs, weights);
    value *plain = attrs.method == CONV_WINOGRAD ? weights : NULL;
    return build_channels_first(b, BUILD_WITH(b, "clika.Conv", &attrs, x, packed, bias, NULL, NULL, plain));
}

/* ---- ConvTranspose ---- */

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
    {"channels-last-conv", "Conv(x, #w, #bias?)", .build = lower_conv},
    {"channels-last-conv-transpose", "ConvTranspose(x, #w, #bias?)", .build = lower_conv_transpose},
    {0},
};
