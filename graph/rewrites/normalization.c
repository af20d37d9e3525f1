/* Layer norms from their spelled-out forms, in steps: the division by the root mean square, then the subtraction of
 * the mean ahead of it, then a scale and a bias. */
#include "spec/operators/normalization.h"

#include <string.h>

#include "graph/rewriter/rewrite.h"
#include "spec/operators/movement.h"
#include "spec/operators/reductions.h"

/* The axes of a ReduceMean that the match names. */
static bool read_averaged_axes(const match *m, const char *name, int_list *axes)
{
    const node *mean = matched_node(m, name);
    if (!((const reduce_attrs *)mean->attrs)->keep_dims)
        return decline(m, "the mean drops its axes");
    if (!constant_ints(mean->inputs[1], axes))
        return decline(m, "the mean's axes are not a constant list");
    if (mean->outputs[0]->type.rank == RANK_UNKNOWN)
        return decline(m, "the mean's rank is unknown");
    if (axes->count == 0)
        return decline(m, "the mean lists no axis");
    return true;
}

/* Whether the mean is over all axes from one on, which it gives from the end. */
static bool averages_last_axes(const match *m, int64_t *first)
{
    int_list axes;
    if (!read_averaged_axes(m, "mean", &axes))
        return false;
    const int32_t rank = matched(m, "mean")->type.rank;
    for (int64_t i = 0; i < axes.count; i++) {
        if (wrap_axis(axes.at[i], rank) < rank - axes.count)
            return decline(m, "the mean is not over the last axes");
    }
    *first = -axes.count;
    return true;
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

/* Whether what is under the root is the mean square of x, plus an epsilon. */
static bool read_epsilon(const match *m, const value *x, double *epsilon)
{
    if (!dtype_in(x->type.dtype, TYPES_FLOAT))
        return decline(m, "the norm is of integers");
    if (!is_square_of(matched(m, "square"), x))
        return decline(m, "the mean is not of the squares of what is divided");
    if (!constant_scalar(matched(m, "epsilon"), epsilon))
        return decline(m, "epsilon is not a single number");
    return true;
}

static value *build_rms_norm(builder *b, const match *m)
{
    value *x = matched(m, "x");
    layer_norm_attrs attrs = {0};
    if (!averages_last_axes(m, &attrs.axis) || !read_epsilon(m, x, &attrs.epsilon))
        return NULL;
    return BUILD_WITH(b, "RMSNormalization", &attrs, x);
}

static value *absorb_centering(builder *b, const match *m)
{
    const layer_norm_attrs *attrs = match_root(m)->attrs;
    value *x = matched(m, "x");
    int64_t axis;
    if (!averages_last_axes(m, &axis))
        return NULL;
    if (wrap_axis(axis, x->type.rank) != wrap_axis(attrs->axis, x->type.rank))
        return decline(m, "the mean and the norm are over different axes");
    return BUILD_WITH(b, "LayerNormalization", attrs, x, matched(m, "scale"));
}

static bool takes_parameter(const builder *b, const match *m)
{
    (void)b;
    const node *norm = matched_node(m, "norm");
    const layer_norm_attrs *attrs = norm->attrs;
    if (matched(m, "bias"))
        return decline(m, "the norm has a bias already");
    if (!covers_normalized_axes(&matched(m, "parameter")->type, &norm->inputs[0]->type, attrs->axis))
        return decline(m, "the operand is not shaped as the normalized axes");
    return true;
}

static value *absorb_scale(builder *b, const match *m)
{
    const node *norm = matched_node(m, "norm");
    if (matched(m, "scale"))
        return decline(m, "the norm has a scale already");
    return BUILD_WITH(b, norm->schema->name, norm->attrs, norm->inputs[0], matched(m, "parameter"));
}

static value *absorb_bias(builder *b, const match *m)
{
    const node *norm = matched_node(m, "norm");
    return BUILD_WITH(b, "LayerNormalization", norm->attrs, norm->inputs[0], matched(m, "scale"),
                      matched(m, "parameter"));
}

/* ---- Over the channels of a picture. These become norms over the last axis, between Transposes. ---- */

enum { PICTURE_RANK = 4 };

static const transpose_attrs to_channels_last = {{PICTURE_RANK, {0, 2, 3, 1}}};
static const transpose_attrs to_channels_first = {{PICTURE_RANK, {0, 3, 1, 2}}};

static bool averages_channels(const match *m, const char *name)
{
    int_list axes;
    if (!read_averaged_axes(m, name, &axes))
        return false;
    if (matched(m, name)->type.rank != PICTURE_RANK)
        return decline(m, "the mean is not of a picture");
    if (axes.count != 1 || wrap_axis(axes.at[0], PICTURE_RANK) != 1)
        return decline(m, "the mean is not over the channels alone");
    return true;
}

static value *build_channel_norm(builder *b, const match *m)
{
    value *x = matched(m, "x");
    layer_norm_attrs attrs = {.axis = -1};
    if (!averages_channels(m, "center") || !averages_channels(m, "mean") ||
        !read_epsilon(m, matched(m, "centered"), &attrs.epsilon))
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
    if (memcmp(transpose->attrs, &to_channels_first, sizeof to_channels_first) != 0)
        return decline(m, "the norm is not followed by a Transpose to channels first");
    if (type->rank < PICTURE_RANK - 1 || type->rank > PICTURE_RANK)
        return decline(m, "the constant has too few or too many axes");
    if (!extent_same(type_count(type), type->shape[type->rank - 3]))
        return decline(m, "the constant varies within a channel");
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
