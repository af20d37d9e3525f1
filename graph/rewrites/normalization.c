/* Layer norms from their spelled-out forms, in steps: the division by the root mean square, then the subtraction of
 * the mean ahead of it, then a scale and a bias. */
#include "spec/operators/normalization.h"

#include "graph/rewrite.h"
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
    {0},
};
