#include "spec/operators/convolution.h"

/* ---- As models have them ---- */

void conv_read(attribute_reader *reader, void *attrs)
{
    conv_attrs *conv = attrs;
    read_window(reader, &conv->window);
    conv->window.ceil_mode = false;
    conv->groups = read_int_within(reader, "group", 1, 1, INT32_MAX);
}

static void conv_transpose_read(attribute_reader *reader, void *attrs)
{
    conv_read(reader, attrs);
    ((conv_attrs *)attrs)->window.transposed = true;
}

static void fused_conv_read(attribute_reader *reader, void *attrs)
{
    fused_conv_attrs *fused = attrs;
    conv_read(reader, &fused->conv);
    fused->activation = read_string(reader, "activation", "");
    const attribute *parameters = find_attribute(reader, "activation_params", ATTRIBUTE_FLOATS);
    for (int64_t i = 0; parameters && i < min_i64(tensor_count(&parameters->value), 2); i++)
        fused->parameters[i] = (float)tensor_number(&parameters->value, i);
}

clika_status conv_output(shape_context *cx, const conv_attrs *attrs, int32_t weights, int32_t bias)
{
    const tensor_type *x = input_type(cx, 0);
    const tensor_type *w = input_type(cx, weights);
    TRY(require_rank(cx, 0, 3, CLIKA_MAX_RANK));
    TRY(require_rank(cx, weights, x->rank, x->rank));
    /* The weights are [all channels of one side, a group's channels of the other, taps...]. */
    extent whole = w->shape[0];
    extent grouped = extent_times(w->shape[1], attrs->groups);
    TRY(require_groups(cx, whole, attrs->groups));
    bool transposed = attrs->window.transposed;
    extent channels = transposed ? grouped : whole;
    TRY(require(cx, extent_equal(x->shape[1], transposed ? whole : grouped),
                "the input has {} channels, and the weights take {}", x->shape[1], transposed ? whole : grouped));
    TRY(require_shape(cx, bias, 1, &channels));
    return window_output(cx, &attrs->window, w->shape + 2, channels);
}

static clika_status conv_shape(shape_context *cx)
{
    return conv_output(cx, cx->attrs, 1, 2);
}

/* ---- Channels last ---- */

static clika_status channels_last_output(shape_context *cx, const window_attrs *sliding, int64_t input_channels,
                                         int64_t output_channels, int32_t operand)
{
    const tensor_type *x = input_type(cx, 0);
    TRY(require_rank(cx, 0, 3, 4));
    extent given = x->shape[x->rank - 1];
    extent taken = extent_of(input_channels);
    TRY(require(cx, extent_equal(given, taken), "the input has {} channels, and the weights take {}", given, taken));
    TRY(window_output(cx, sliding, NULL, extent_of(output_channels)));
    return require_shape(cx, operand, x->rank, cx->outputs[0].shape);
}

static clika_status tuned_conv_shape(shape_context *cx)
{
    const tuned_conv_attrs *attrs = cx->attrs;
    return channels_last_output(cx, &attrs->conv.window, attrs->input_channels, attrs->output_channels,
                                PRODUCT_OPERAND);
}

static bool tuned_conv_follows(shape_context *cx, int32_t axis, int32_t *followed)
{
    return follows_first_axis(cx, axis, followed) && follow_aligned_input(cx, axis, PRODUCT_OPERAND, followed);
}

static epilogue_room tuned_conv_epilogue(void *attrs)
{
    tuned_conv_attrs *conv = attrs;
    return (epilogue_room){&conv->epilogue, conv->method == CONV_DEPTHWISE ? 0 : ALL_JOINS};
}

static clika_status separable_shape(shape_context *cx)
{
    const separable_attrs *attrs = cx->attrs;
    int64_t channels = attrs->depthwise.input_channels;
    return channels_last_output(cx, &attrs->depthwise.conv.window,
                                attrs->expand.columns ? attrs->expand.depth : channels,
                                attrs->project.columns ? attrs->project.columns : channels, SEPARABLE_OPERAND);
}

static bool separable_follows(shape_context *cx, int32_t axis, int32_t *followed)
{
    return follows_first_axis(cx, axis, followed) && follow_aligned_input(cx, axis, SEPARABLE_OPERAND, followed);
}

static clika_dtype separable_dtype(const void *attrs, const clika_dtype *inputs, int32_t output)
{
    (void)inputs, (void)output;
    return ((const separable_attrs *)attrs)->output.scale != 0 ? CLIKA_U8 : CLIKA_F32;
}

static clika_status pointwise_shape(shape_context *cx)
{
    const pointwise_attrs *attrs = cx->attrs;
    TRY(require_rank(cx, POINTWISE_INPUT, 4, 4));
    tensor_type result = *input_type(cx, POINTWISE_INPUT);
    extent channels = extent_of(attrs->first.columns ? attrs->first.depth : attrs->last.depth);
    TRY(require_equal(cx, result.shape[3], channels, "inner dimensions"));
    TRY(require_shape(cx, POINTWISE_GATE, 4, (extent[]){result.shape[0], extent_of(1), extent_of(1), channels}));
    result.shape[3] = extent_of(attrs->last.columns);
    TRY(require_shape(cx, POINTWISE_OPERAND, 4, result.shape));
    return set_output(cx, 0, 4, result.shape);
}

static bool pointwise_follows(shape_context *cx, int32_t axis, int32_t *followed)
{
    return follows_first_axis(cx, axis, followed) && follow_aligned_input(cx, axis, POINTWISE_OPERAND, followed) &&
           follow_aligned_input(cx, axis, POINTWISE_GATE, followed);
}

static clika_status pack_winograd_shape(shape_context *cx)
{
    const pack_winograd_attrs *attrs = cx->attrs;
    const winograd_form *form = &attrs->form;
    const tensor_type *weights = input_type(cx, 0);
    const extent *shape = weights->shape;
    int64_t segments =
        window_segments(form, weights->rank == 4 ? shape[2].constant : 1, shape[weights->rank - 1].constant);
    extent packed[] = {extent_of(tile_points(form) * attrs->groups), extent_times(shape[1], segments),
                       extent_round_up(extent_floor_div(shape[0], extent_of(attrs->groups)), PANEL_ALIGNMENT)};
    return set_output(cx, 0, 3, packed);
}

static clika_status overlap_add_shape(shape_context *cx)
{
    const window_attrs *attrs = &((const overlap_add_attrs *)cx->attrs)->window;
    const tensor_type *x = input_type(cx, 0);
    TRY(window_output(cx, attrs, NULL, extent_floor_div(x->shape[x->rank - 1], extent_of(kernel_taps(attrs)))));
    return require_shape(cx, PRODUCT_OPERAND, x->rank, cx->outputs[0].shape);
}

static epilogue_room overlap_add_epilogue(void *attrs)
{
    return (epilogue_room){&((overlap_add_attrs *)attrs)->epilogue, ALL_JOINS};
}

const op_schema convolution_schemas[] = {
    {"Conv", "T, T, T? -> T", TYPES_FLOAT, ATTRS(conv_attrs, conv_read), .shape = conv_shape, .widen = WIDEN_HALVES},
    {"ConvTranspose", "T, T, T? -> T", TYPES_FLOAT, ATTRS(conv_attrs, conv_transpose_read), .shape = conv_shape,
     .widen = WIDEN_HALVES},
    {"clika.Conv", "f32, f32, f32?, f32?, f32?, f32? -> f32", .attrs_size = sizeof(tuned_conv_attrs),
     .shape = tuned_conv_shape, .follows = tuned_conv_follows, .epilogue = tuned_conv_epilogue,
     .unaligned = INPUT(CONV_PLAIN_WEIGHTS)},
    {"clika.OverlapAdd", "f32, f32?, f32?, f32?, f32? -> f32", .attrs_size = sizeof(overlap_add_attrs),
     .shape = overlap_add_shape, .follows = tuned_conv_follows, .epilogue = overlap_add_epilogue},
    {"clika.PackWinograd", "f32 -> f32", .attrs_size = sizeof(pack_winograd_attrs), .shape = pack_winograd_shape,
     .unaligned = INPUT(0), .flags = OP_PACKS},
    {"clika.Pointwise", "f32, f32, f32?, f32?, f32?, f32?, f32?, f32?, f32? -> f32",
     .attrs_size = sizeof(pointwise_attrs), .shape = pointwise_shape, .follows = pointwise_follows},
    {"clika.Separable", "T, f32, f32?, f32?, f32?, f32?, f32?, f32? -> *", TYPE(F32) | TYPE(U8),
     .output_dtype = separable_dtype, .attrs_size = sizeof(separable_attrs), .shape = separable_shape,
     .follows = separable_follows},
    {"com.microsoft.FusedConv", "T, T, T?, T? -> T", TYPES_FLOAT, ATTRS(fused_conv_attrs, fused_conv_read)},
    {0},
};
