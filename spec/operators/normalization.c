#include "spec/operators/normalization.h"

/* ---- Softmax, LogSoftmax and Hardmax ---- */

static void softmax_read(attribute_reader *reader, void *attrs)
{
    softmax_attrs *softmax = attrs;
    softmax->through_last_axis = reader->opset < 13;
    softmax->axis = read_int(reader, "axis", softmax->through_last_axis ? 1 : -1);
}

static clika_status softmax_shape(shape_context *cx)
{
    const softmax_attrs *attrs = cx->attrs;
    int32_t axis;
    TRY(check_axis(cx, attrs->axis, input_type(cx, 0)->rank, &axis));
    return output_like_input(cx, 0, 0);
}

static bool softmax_follows(shape_context *cx, int32_t axis, int32_t *followed)
{
    const softmax_attrs *attrs = cx->attrs;
    int32_t along = wrap_axis(attrs->axis, cx->outputs[0].rank);
    followed[0] = axis;
    return attrs->through_last_axis ? axis < along : axis != along;
}

/* ---- Layer norms ---- */

bool covers_normalized_axes(const tensor_type *parameter, const tensor_type *data, int64_t axis)
{
    if (parameter->rank == RANK_UNKNOWN || parameter->rank > data->rank || axis < -data->rank || axis >= data->rank)
        return false;
    int32_t first = wrap_axis(axis, data->rank);
    int32_t missing = data->rank - parameter->rank;
    for (int32_t i = 0; i < data->rank; i++) {
        extent given = i < missing ? extent_of(1) : parameter->shape[i - missing];
        if (!extent_same(given, i < first ? extent_of(1) : data->shape[i]))
            return false;
    }
    return true;
}

static void layer_norm_read(attribute_reader *reader, void *attrs)
{
    *(layer_norm_attrs *)attrs = (layer_norm_attrs){read_int(reader, "axis", -1), read_float(reader, "epsilon", 1e-5F)};
    if (reader->output_count > 1 && read_int(reader, "stash_type", CLIKA_F32) != CLIKA_F32)
        reject_attributes(reader, CLIKA_UNSUPPORTED, "the statistics can only be given as f32");
}

/* A scale or bias that broadcasts has become a Mul or an Add by now. */
static clika_status layer_norm_shape(shape_context *cx)
{
    const layer_norm_attrs *attrs = cx->attrs;
    const tensor_type *data = input_type(cx, 0);
    int32_t axis;
    TRY(check_axis(cx, attrs->axis, data->rank, &axis));
    for (int32_t input = 1; input < cx->input_count; input++) {
        if (input_type(cx, input))
            TRY(require_equal(cx, type_count(input_type(cx, input)), extent_product(data->shape, axis, data->rank),
                              "the sizes of a parameter and of the normalized axes"));
    }

    extent statistics[CLIKA_MAX_RANK];
    for (int32_t i = 0; i < data->rank; i++)
        statistics[i] = i < axis ? data->shape[i] : extent_of(1);
    for (int32_t output = 1; output < cx->output_count; output++)
        TRY(set_output(cx, output, data->rank, statistics));
    return output_like_input(cx, 0, 0);
}

static bool layer_norm_follows(shape_context *cx, int32_t axis, int32_t *followed)
{
    followed[0] = axis;
    return axis < wrap_axis(((const layer_norm_attrs *)cx->attrs)->axis, cx->outputs[0].rank);
}

static clika_dtype rms_norm_dtype(const void *attrs, const clika_dtype *inputs, int32_t output)
{
    (void)attrs;
    (void)output;
    return inputs[1] ? inputs[1] : inputs[0];
}

/* ---- Group norms ---- */

static void instance_norm_read(attribute_reader *reader, void *attrs)
{
    group_norm_attrs *norm = attrs;
    norm->epsilon = read_float(reader, "epsilon", 1e-5F);
}

static void group_norm_read(attribute_reader *reader, void *attrs)
{
    group_norm_attrs *norm = attrs;
    instance_norm_read(reader, attrs);
    require_attribute(reader, "num_groups");
    norm->groups = read_int_within(reader, "num_groups", 1, 1, INT32_MAX);
    norm->scale_per_group = reader->opset < 21;
}

static clika_status group_norm_shape(shape_context *cx)
{
    const group_norm_attrs *attrs = cx->attrs;
    TRY(require_rank(cx, 0, 2, CLIKA_MAX_RANK));
    extent channels = input_type(cx, 0)->shape[1];
    extent groups = extent_of(attrs->groups);
    if (attrs->groups)
        TRY(require_groups(cx, channels, attrs->groups));
    TRY(require_shape(cx, 1, 1, attrs->scale_per_group ? &groups : &channels));
    TRY(require_shape(cx, 2, 1, attrs->scale_per_group ? &groups : &channels));
    return output_like_input(cx, 0, 0);
}

/* ---- LRN ---- */

static void lrn_read(attribute_reader *reader, void *attrs)
{
    lrn_attrs *lrn = attrs;
    require_attribute(reader, "size");
    lrn->size = read_int_within(reader, "size", 1, 1, INT32_MAX);
    lrn->alpha = read_float(reader, "alpha", 1e-4F);
    lrn->beta = read_float(reader, "beta", 0.75F);
    lrn->bias = read_float(reader, "bias", 1);
}

static clika_status lrn_shape(shape_context *cx)
{
    TRY(require_rank(cx, 0, 2, CLIKA_MAX_RANK));
    return output_like_input(cx, 0, 0);
}

/* ---- Those that expand ---- */

static void lp_norm_read(attribute_reader *reader, void *attrs)
{
    *(lp_norm_attrs *)attrs = (lp_norm_attrs){read_int(reader, "axis", -1), read_int_within(reader, "p", 2, 1, 2)};
}

static void mean_variance_read(attribute_reader *reader, void *attrs)
{
    mean_variance_attrs *norm = attrs;
    norm->axes = (int_list){3, {0, 2, 3}};
    norm->epsilon = read_float(reader, "epsilon", 1e-9F);
    if (reader->opset < 9) {
        norm->only_centres = !read_flag(reader, "normalize_variance", true);
        if (read_flag(reader, "across_channels", false))
            norm->axes = (int_list){4, {0, 1, 2, 3}};
    }
    if (has_attribute(reader, "axes"))
        norm->axes = read_ints(reader, "axes");
}

#define ON_FLOATS .t = TYPES_FLOAT, .v = TYPES_FLOAT, .widen = WIDEN_HALVES
#define SOFTMAX \
    "T -> T", ON_FLOATS, ATTRS(softmax_attrs, softmax_read), .shape = softmax_shape, .follows = softmax_follows
#define RMS_NORM "T, V? -> *, f32?", ON_FLOATS, .output_dtype = rms_norm_dtype, ATTRS(layer_norm_attrs, layer_norm_read)

const op_schema normalization_schemas[] = {
    {"GroupNormalization", "T, T, T -> T", ON_FLOATS, ATTRS(group_norm_attrs, group_norm_read),
     .shape = group_norm_shape, .follows = follows_first_axis},
    {"Hardmax", SOFTMAX},
    {"InstanceNormalization", "T, T, T -> T", ON_FLOATS, ATTRS(group_norm_attrs, instance_norm_read),
     .shape = group_norm_shape, .follows = follows_first_axis},
    {"LRN", "T -> T", ON_FLOATS, ATTRS(lrn_attrs, lrn_read), .shape = lrn_shape},
    {"LayerNormalization", "T, T?, T? -> T, f32?, f32?", ON_FLOATS, ATTRS(layer_norm_attrs, layer_norm_read),
     .shape = layer_norm_shape, .follows = layer_norm_follows},
    {"LogSoftmax", SOFTMAX},
    {"LpNormalization", "T -> T", .t = TYPES_FLOAT, ATTRS(lp_norm_attrs, lp_norm_read)},
    {"MeanVarianceNormalization", "T -> T", .t = TYPES_FLOAT, ATTRS(mean_variance_attrs, mean_variance_read)},
    {"RMSNormalization", RMS_NORM, .shape = layer_norm_shape, .follows = layer_norm_follows},
    {"SimplifiedLayerNormalization", RMS_NORM},
    {"Softmax", SOFTMAX},
    {0},
};
