/* Norms and reductions that are made of simpler ones. */
#include "spec/operators/normalization.h"

#include <math.h>

#include "graph/builder/builder.h"
#include "graph/builder/expansion.h"
#include "graph/expansions/heads.h"
#include "spec/operators/reductions.h"

static const reduce_attrs keeping_dims = {.keep_dims = true};

/* Squares overflow a half float early. */
static value *widened(builder *b, value *x)
{
    return build_cast(b, x, dtype_at_least_f32(x->type.dtype));
}

static void expand_log_sum_exp(builder *b, const expansion_call *call)
{
    const reduce_attrs *attrs = call->attrs;
    const reduce_attrs keeping = {true, attrs->noop_with_empty_axes};
    const clika_dtype dtype = call->inputs[0]->type.dtype;
    value *x = dtype_in(dtype, TYPES_FLOAT) ? widened(b, call->inputs[0]) : build_cast(b, call->inputs[0], CLIKA_F64);
    value *axes = call->inputs[1];

    value *largest = BUILD_WITH(b, "ReduceMax", &keeping, x, axes);
    value *finite = BUILD(b, "Less", BUILD(b, "Abs", largest), build_scalar_like(b, x, INFINITY));
    value *shift = BUILD(b, "Where", finite, largest, build_scalar_like(b, x, 0));
    value *logarithm = BUILD_WITH(b, "ReduceLogSum", &keeping, BUILD(b, "Exp", BUILD(b, "Sub", x, shift)), axes);
    value *result = BUILD(b, "Add", logarithm, shift);
    if (!attrs->keep_dims)
        result = BUILD_WITH(b, "ReduceSum", attrs, result, axes);
    call->outputs[0] = build_cast(b, result, dtype);
}

/* The kernels take parameters of the data's type that have just the normalized axes. */
static bool kernel_takes(const expansion_call *call, const value *parameter)
{
    const layer_norm_attrs *attrs = call->attrs;
    const tensor_type *data = &call->inputs[0]->type;
    return !parameter ||
           (parameter->type.dtype == data->dtype && covers_normalized_axes(&parameter->type, data, attrs->axis));
}

static void require_fits_data(builder *b, const value *parameter, const value *data)
{
    const tensor_type *given = &parameter->type;
    if (given->rank == RANK_UNKNOWN || data->type.rank == RANK_UNKNOWN)
        return;
    if (given->rank > data->type.rank) {
        builder_fail(b, CLIKA_INVALID_INPUT, "a scale or bias has more axes than the data");
        return;
    }
    for (int32_t axis = 0; axis < given->rank; axis++) {
        extent size = given->shape[axis];
        extent wanted = data->type.shape[axis + data->type.rank - given->rank];
        builder_require(b, extent_or(extent_equal(size, extent_of(1)), extent_equal(size, wanted)),
                        "a scale or bias of extent {} does not broadcast to {}", size, wanted);
    }
}

/* The row's data names the operator that has the kernel. */
static void expand_layer_norm(builder *b, const expansion_call *call)
{
    value *x = call->inputs[0];
    value *scale = call->inputs[1];
    value *bias = call->input_count > 2 ? call->inputs[2] : NULL;
    if (kernel_takes(call, scale) && kernel_takes(call, bias))
        return;

    build_node(b, call->row_data, call->attrs, &x, 1, call->outputs, call->output_count);
    if (scale) {
        require_fits_data(b, scale, x);
        call->outputs[0] = BUILD(b, "Mul", build_cast(b, call->outputs[0], scale->type.dtype), scale);
    }
    if (bias) {
        require_fits_data(b, bias, x);
        call->outputs[0] = BUILD(b, "Add", call->outputs[0], bias);
    }
}

static void expand_simplified_layer_norm(builder *b, const expansion_call *call)
{
    build_node(b, "RMSNormalization", call->attrs, call->inputs, call->input_count, call->outputs, call->output_count);
}

static void expand_lp_norm(builder *b, const expansion_call *call)
{
    const lp_norm_attrs *attrs = call->attrs;
    value *x = widened(b, call->inputs[0]);
    value *norm = BUILD_WITH(b, attrs->p == 1 ? "ReduceL1" : "ReduceL2", &keeping_dims, x, BUILD_INTS(b, attrs->axis));
    /* A line of zeros stays one. */
    value *divisor =
        BUILD(b, "Where", BUILD(b, "Equal", norm, build_scalar_like(b, x, 0)), build_scalar_like(b, x, 1), norm);
    call->outputs[0] = build_cast(b, BUILD(b, "Div", x, divisor), call->inputs[0]->type.dtype);
}

static void expand_mean_variance_norm(builder *b, const expansion_call *call)
{
    const mean_variance_attrs *attrs = call->attrs;
    value *x = widened(b, call->inputs[0]);
    value *axes = build_ints(b, attrs->axes.at, (int32_t)attrs->axes.count);
    value *centered = BUILD(b, "Sub", x, BUILD_WITH(b, "ReduceMean", &keeping_dims, x, axes));
    if (attrs->only_centres) {
        call->outputs[0] = build_cast(b, centered, call->inputs[0]->type.dtype);
        return;
    }
    value *variance = BUILD_WITH(b, "ReduceMean", &keeping_dims, BUILD(b, "Mul", centered, centered), axes);
    value *deviation = BUILD(b, "Add", BUILD(b, "Sqrt", variance), build_scalar_like(b, x, attrs->epsilon));
    call->outputs[0] = build_cast(b, BUILD(b, "Div", centered, deviation), call->inputs[0]->type.dtype);
}

/* ---- com.microsoft ---- */

/* The bias goes first, so that the product ahead of it can take both sums. */
static value *skip_sum(builder *b, const expansion_call *call, value *bias)
{
    value *x = widened(b, call->inputs[0]);
    if (bias)
        x = BUILD(b, "Add", x, widened(b, bias));
    return BUILD(b, "Add", x, widened(b, call->inputs[1]));
}

static void expand_skip_layer_norm(builder *b, const expansion_call *call)
{
    const clika_dtype dtype = call->inputs[0]->type.dtype;
    value *sum = skip_sum(b, call, call->inputs[4]);
    value *bias = call->inputs[3] ? widened(b, call->inputs[3]) : NULL;
    build_node(b, "LayerNormalization", call->attrs, VALUE_LIST(sum, widened(b, call->inputs[2]), bias), call->outputs,
               3);
    call->outputs[0] = build_cast(b, call->outputs[0], dtype);
    call->outputs[3] = build_cast(b, sum, dtype);
}

static void expand_skip_rms_norm(builder *b, const expansion_call *call)
{
    const clika_dtype dtype = call->inputs[0]->type.dtype;
    value *sum = skip_sum(b, call, call->inputs[3]);
    value *results[2];
    build_node(b, "RMSNormalization", call->attrs, VALUE_LIST(sum, widened(b, call->inputs[2])), results, 2);
    call->outputs[0] = build_cast(b, results[0], dtype);
    call->outputs[1] = BUILD(b, "ConstantOfShape", BUILD(b, "Shape", results[1]));
    call->outputs[2] = results[1];
    call->outputs[3] = build_cast(b, sum, dtype);
}

static value *look_up(builder *b, value *table, value *ids)
{
    return widened(b, BUILD(b, "Gather", table, ids));
}

static value *count_ones(builder *b, value *mask)
{
    value *ones = build_cast(b, BUILD(b, "Equal", mask, build_scalar_like(b, mask, 1)), CLIKA_I32);
    return BUILD_WITH(b, "ReduceSum", &(reduce_attrs){0}, ones, BUILD_INTS(b, 1));
}

static void expand_embed_layer_norm(builder *b, const expansion_call *call)
{
    enum { IDS, SEGMENT_IDS, WORDS, POSITIONS, SEGMENTS, SCALE, BIAS, MASK, POSITION_IDS };
    value *const *inputs = call->inputs;
    const clika_dtype dtype = inputs[WORDS]->type.dtype;
    value *positions = inputs[POSITION_IDS];
    if (!positions)
        positions = build_positions(b, build_dimension(b, inputs[IDS], 1));
    value *sum = BUILD(b, "Add", look_up(b, inputs[WORDS], inputs[IDS]), look_up(b, inputs[POSITIONS], positions));
    if (inputs[SEGMENTS] && inputs[SEGMENT_IDS])
        sum = BUILD(b, "Add", sum, look_up(b, inputs[SEGMENTS], inputs[SEGMENT_IDS]));
    value *normalized =
        BUILD_WITH(b, "LayerNormalization", call->attrs, sum, widened(b, inputs[SCALE]), widened(b, inputs[BIAS]));
    call->outputs[0] = build_cast(b, normalized, dtype);
    call->outputs[1] = inputs[MASK]
                           ? count_ones(b, inputs[MASK])
                           : BUILD(b, "Expand", build_scalar(b, CLIKA_I32, 0), build_dimension(b, inputs[IDS], 0));
    call->outputs[2] = build_cast(b, sum, dtype);
}

const expansion normalization_expansions[] = {
    {"LayerNormalization", expand_layer_norm, "LayerNormalization"},
    {"LpNormalization", expand_lp_norm},
    {"MeanVarianceNormalization", expand_mean_variance_norm},
    {"RMSNormalization", expand_layer_norm, "RMSNormalization"},
    {"ReduceLogSumExp", expand_log_sum_exp},
    {"SimplifiedLayerNormalization", expand_simplified_layer_norm},
    {"com.microsoft.EmbedLayerNormalization", expand_embed_layer_norm},
    {"com.microsoft.SkipLayerNormalization", expand_skip_layer_norm},
    {"com.microsoft.SkipSimplifiedLayerNormalization", expand_skip_rms_norm},
    {0},
};
