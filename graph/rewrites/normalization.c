/* Layer norms from their spelled-out forms, in steps: the division by the root mean square, then the subtraction of
 * the mean ahead of it, then a scale and a bias. */
#include "spec/operators/normalization.h"

#include <string.h>

#include "graph/rewriter/rewrite.h"
#include "spec/operators/movement.h"
#include "spec/operators/reductions.h"

/* If result is the mean over all axes from one on, which it keeps, that axis from the end; otherwise 0. */
static int64_t first_averaged_axis(const value *result)
{
    const node *mean = result->producer;
    const reduce_attrs *attrs = mean->attrs;
    const int32_t rank = mean->inputs[0]->type.rank;
    int_list axes;
    if (!attrs->keep_dims || rank == RANK_UNKNOWN || !constant_ints(mean->inputs[1], &axes))
        return 0;
    for (int64_t i = 0; i < axes.count; i++) {
        if (wrap_axis(axes.at[i], rank) < rank - axes.count)
            return 0;
    }
    return -axes.count;
}

static bool is_square_of(const value *square, const value *x)
{
    const node *product = produced_by(square, "Mul");
    const node *power = produced_by(square, "Pow");
    double exponent;
    if (product)
        return product->inputs[0] == x && product->inputs[1] == x;
    return power && power->inputs[0] == x && constant_scalar(power->inputs[1], &exponent) && exponent == 2;
}

static value *build_rms_norm(builder *b, const match *m)
{
    value *x = matched(m, "x");
    layer_norm_attrs attrs = {.axis = first_averaged_axis(matched(m, "mean"))};
    if (attrs.axis == 0 || !dtype_in(x->type.dtype, TYPES_FLOAT) || !is_square_of(matched(m, "square"), x) ||
        !constant_scalar(matched(m, "epsilon"), &attrs.epsilon))
        return NULL;
    return BUILD_WITH(b, "RMSNormalization", &attrs, x);
}

/* A rule replaces only the first output, so the norm must have no use for the others. */
static bool gives_no_statistics(const node *norm)
{
    for (int32_t output = 1; output < norm->output_count; output++) {
        if (norm->outputs[output]->uses > 0)
            return false;
    }
    return true;
}

static value *absorb_centering(builder *b, const match *m)
{
    const node *norm = match_root(m);
    const layer_norm_attrs *attrs = norm->attrs;
    value *x = matched(m, "x");
    int64_t axis = first_averaged_axis(matched(m, "mean"));
    if (axis == 0 || wrap_axis(axis, x->type.rank) != wrap_axis(attrs->axis, x->type.rank) ||
        !gives_no_statistics(norm))
        return NULL;
    return BUILD_WITH(b, "LayerNormalization", attrs, x, matched(m, "scale"));
}

static bool takes_parameter(const builder *b, const match *m)
{
    (void)b;
    const node *norm = matched_node(m, "norm");
    const layer_norm_attrs *attrs = norm->attrs;
    return gives_no_statistics(norm) &&
           covers_normalized_axes(&matched(m, "parameter")->type, &norm->inputs[0]->type, attrs->axis);
}

static value *absorb_scale(builder *b, const match *m)
{
    const node *norm = matched_node(m, "norm");
    if (matched(m, "scale") || matched(m, "bias"))
        return NULL;
    return BUILD_WITH(b, norm->schema->name, norm->attrs, norm->inputs[0], matched(m, "parameter"));
}

static value *absorb_bias(builder *b, const match *m)
{
    const node *norm = matched_node(m, "norm");
    if (matched(m, "bias"))
        return NULL;
    return BUILD_WITH(b, "LayerNormalization", norm->attrs, norm->inputs[0], matched(m, "scale"),
                      matched(m, "parameter"));
}

/* ---- Over the channels of a picture. These become norms over the last axis, between Transposes. ---- */

enum { PICTURE_RANK = 4 };

static const transpose_attrs to_channels_last = {{PICTURE_RANK, {0, 2, 3, 1}}};
static const transpose_attrs to_channels_first = {{PICTURE_RANK, {0, 3, 1, 2}}};

static bool averages_channels(const value *result)
{
    const node *mean = result->producer;
    int_list axes;
    return result->type.rank == PICTURE_RANK && ((const reduce_attrs *)mean->attrs)->keep_dims &&
           constant_ints(mean->inputs[1], &axes) && axes.count == 1 && wrap_axis(axes.at[0], PICTURE_RANK) == 1;
}

static value *build_channel_norm(builder *b, const match *m)
{
    value *x = matched(m, "x");
    layer_norm_attrs attrs = {.axis = -1};
    if (!averages_channels(matched(m, "center")) || !averages_channels(matched(m, "mean")) ||
        !dtype_in(x->type.dtype, TYPES_FLOAT) || !is_square_of(matched(m, "square"), matched(m, "centered")) ||
        !constant_scalar(matched(m, "epsilon"), &attrs.epsilon))
        return NULL;
    value *norm = BUILD_WITH(b, "LayerNormalization", &attrs, BUILD_WITH(b, "Transpose", &to_channels_last, x));
    return BUILD_WITH(b, "Transpose", &to_channels_first, norm);
}

/* Moves a scale or bias for each channel next to its norm. */
static value *apply_before_transposing(builder *b, const match *m)
{
    const node *transpose = matched_node(m, "moved");
    value *parameter = matched(m, "parameter");
    const tensor_type *type = &parameter->type;
    if (memcmp(transpose->attrs, &to_channels_first, sizeof to_channels_first) != 0 || type->rank < PICTURE_RANK - 1 ||
        type->rank > PICTURE_RANK || !extent_same(type_count(type), type->shape[type->rank - 3]))
        return NULL;
    value *flat = BUILD(b, "Reshape", parameter, BUILD_INTS(b, -1));
    value *applied = BUILD(b, match_root(m)->schema->name, transpose->inputs[0], flat);
    return build_like(b, transpose, &applied);
}

#define MEAN_SQUARE "Add(mean:ReduceMean(square, _), #epsilon)"

const rewrite_rule normalization_rules[] = {
    {"rms-norm", "Div(x, Sqrt(" MEAN_SQUARE "))", .build = build_rms_norm},
    {"rms-norm-inverse", "Mul(x, Div(1, Sqrt(" MEAN_SQUARE ")))", .build = build_rms_norm},
    {"rms-norm-reciprocal", "Mul(x, Reciprocal(Sqrt(" MEAN_SQUARE ")))", .build = build_rms_norm},
    {"rms-norm-power", "Mul(x, Pow(" MEAN_SQUARE ", -0.5))", .build = build_rms_norm},
    {"layer-norm", "RMSNormalization(Sub(x, mean:ReduceMean(x, _)), scale?)", .build = absorb_centering},
    {"rms-norm-scale", "Mul(norm:RMSNormalization(x, scale?), parameter)", .build = absorb_scale,
     .applies = takes_parameter},
    {"layer-norm-scale", "Mul(norm:LayerNormalization(x, scale?, bias?), parameter)", .build = absorb_scale,
     .applies = takes_parameter},
    {"layer-norm-bias", "Add(norm:LayerNormalization(x, scale?, bias?), parameter)", .build = absorb_bias,
     .applies = takes_parameter},
    {"channel-norm", "Div(centered:&Sub(x, center:ReduceMean(x, _)), Sqrt(" MEAN_SQUARE "))",
     .build = build_channel_norm},
    {"channel-norm-parameter", "Add|Mul(moved:Transpose(LayerNormalization(...)), #parameter)",
     .build = apply_before_transposing},
    {0},
};
