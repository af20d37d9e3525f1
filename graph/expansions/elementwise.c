/* Brings the elementwise operators into the forms that their kernels take. */
#include "spec/operators/elementwise.h"

#include "graph/builder/builder.h"
#include "graph/builder/expansion.h"
#include "graph/expansions/any_rank.h"
#include "spec/operators/cast.h"

/* ---- Broadcasting before opset 7 ---- */

/* Gives second as many trailing axes of extent 1 as make it start at this axis of first. */
static value *align_from_axis(builder *b, value *first, value *second, int32_t axis)
{
    int32_t rank = first->type.rank;
    if (rank == RANK_UNKNOWN || second->type.rank == RANK_UNKNOWN) {
        value *from_axis = BUILD(b, "Shape", build_shape_part(b, first, axis, INT64_MAX));
        return build_trailing_axes(b, second, BUILD(b, "Sub", from_axis, build_rank(b, second)));
    }
    int32_t start = wrap_axis(axis, rank);
    int32_t added = rank - start - second->type.rank;
    if (extent_is(type_count(&second->type), 1) || added == 0)
        return second;
    if (start < 0 || added < 0) {
        builder_fail(b, CLIKA_INVALID_MODEL, "an operand of rank %d does not fit one of rank %d from axis %d",
                     second->type.rank, rank, axis);
        return second;
    }
    int64_t axes[CLIKA_MAX_RANK];
    for (int32_t i = 0; i < added; i++)
        axes[i] = second->type.rank + i;
    return BUILD(b, "Unsqueeze", second, build_ints(b, axes, added));
}

static void expand_from_axis(builder *b, const expansion_call *call)
{
    const binary_attrs *attrs = call->attrs;
    value *first = call->inputs[0];
    if (attrs->from_axis)
        call->outputs[0] = BUILD(b, call->row_data, first, align_from_axis(b, first, call->inputs[1], attrs->axis));
}

static void expand_prelu(builder *b, const expansion_call *call)
{
    const binary_attrs *attrs = call->attrs;
    value *x = call->inputs[0];
    value *slope = call->inputs[1];
    if (!attrs->from_axis)
        return;
    bool per_channel = slope->type.rank == 1 && (x->type.rank > 2 || x->type.rank == RANK_UNKNOWN);
    call->outputs[0] = BUILD(b, "PRelu", x, per_channel ? align_from_axis(b, x, slope, 1) : slope);
}

/* ---- Any number of operands ---- */

static value *build_chain(builder *b, const char *op, const expansion_call *call)
{
    value *result = call->inputs[0];
    for (int32_t i = 1; i < call->input_count; i++)
        result = BUILD(b, op, result, call->inputs[i]);
    return result;
}

static void expand_extremum(builder *b, const expansion_call *call)
{
    if (call->input_count != 2)
        call->outputs[0] = build_chain(b, call->row_data, call);
}

static void expand_sum(builder *b, const expansion_call *call)
{
    call->outputs[0] = build_chain(b, "Add", call);
}

/* Halves are summed in f32, since their sum can overflow where their mean does not. */
static void expand_mean(builder *b, const expansion_call *call)
{
    clika_dtype dtype = call->inputs[0]->type.dtype;
    clika_dtype wide = dtype_at_least_f32(dtype);
    value *sum = build_cast(b, call->inputs[0], wide);
    for (int32_t i = 1; i < call->input_count; i++)
        sum = BUILD(b, "Add", sum, build_cast(b, call->inputs[i], wide));
    call->outputs[0] = build_cast(b, BUILD(b, "Div", sum, build_scalar(b, wide, call->input_count)), dtype);
}

/* ---- Clip and Dropout ---- */

static bool is_scalar_of(const value *bound, clika_dtype dtype)
{
    return !bound || (bound->type.dtype == dtype && bound->type.rank == 0);
}

static value *as_scalar_of(builder *b, value *bound, clika_dtype dtype)
{
    if (!bound)
        return NULL;
    if (bound->type.rank != 0)
        bound = BUILD(b, "Reshape", bound, build_ints(b, (const int64_t[]){0}, 0));
    return build_cast(b, bound, dtype);
}

static void expand_clip(builder *b, const expansion_call *call)
{
    value *x = call->inputs[0];
    clika_dtype dtype = x->type.dtype;
    bool has_kernel = dtype_in(dtype, TYPE(F32) | TYPES_HALF);
    if (has_kernel && is_scalar_of(call->inputs[1], dtype) && is_scalar_of(call->inputs[2], dtype))
        return;
    value *low = as_scalar_of(b, call->inputs[1], dtype);
    value *high = as_scalar_of(b, call->inputs[2], dtype);
    /* In a branch, a bound that is no scalar fails only when it runs, and so keeps an unknown rank. */
    if (has_kernel && is_scalar_of(low, dtype) && is_scalar_of(high, dtype)) {
        call->outputs[0] = BUILD(b, "Clip", x, low, high);
        return;
    }
    value *raised = low ? BUILD(b, "Max", x, low) : x;
    call->outputs[0] = high ? BUILD(b, "Min", raised, high) : raised;
}

static bool is_constant_zero(const value *candidate)
{
    return is_constant(candidate) && extent_is(type_count(&candidate->type), 1) &&
           element_as_number(candidate->type.dtype, candidate->type.data, 0) == 0;
}

static void expand_dropout(builder *b, const expansion_call *call)
{
    const dropout_attrs *attrs = call->attrs;
    value *x = call->inputs[0];
    value *training = call->inputs[2];
    if (training && !is_constant_zero(training) && !is_constant_zero(call->inputs[1]))
        return;
    call->outputs[0] = x;
    if (call->output_count > 1) {
        value *one = build_cast(b, build_scalar(b, CLIKA_U8, 1), attrs->float_mask ? x->type.dtype : CLIKA_BOOL);
        call->outputs[1] = BUILD(b, "Expand", one, BUILD(b, "Shape", x));
    }
}

/* ---- Casts ---- */

static void expand_cast(builder *b, const expansion_call *call)
{
    const cast_attrs *attrs = call->attrs;
    value *x = call->inputs[0];
    if (attrs->to == CLIKA_STRING)
        call->outputs[0] = x->type.dtype == CLIKA_STRING ? x : BUILD(b, "clika.ToString", x);
}

static void expand_cast_like(builder *b, const expansion_call *call)
{
    cast_attrs attrs = *(const cast_attrs *)call->attrs;
    attrs.to = call->inputs[1]->type.dtype;
    call->outputs[0] = BUILD_WITH(b, "Cast", &attrs, call->inputs[0]);
}

/* ---- com.microsoft ---- */

static void expand_biased_gelu(builder *b, const expansion_call *call)
{
    value *x = call->inputs[0];
    if (call->input_count > 1 && call->inputs[1])
        x = BUILD(b, "Add", x, call->inputs[1]);
    call->outputs[0] = BUILD_WITH(b, "Gelu", call->row_data, x);
}

static void expand_quick_gelu(builder *b, const expansion_call *call)
{
    call->outputs[0] = BUILD_WITH(b, "Swish", call->attrs, call->inputs[0]);
}

const expansion elementwise_expansions[] = {
    {"Add", expand_from_axis, "Add"},
    {"And", expand_from_axis, "And"},
    {"Cast", expand_cast},
    {"CastLike", expand_cast_like},
    {"Clip", expand_clip},
    {"Div", expand_from_axis, "Div"},
    {"Dropout", expand_dropout},
    {"Equal", expand_from_axis, "Equal"},
    {"Greater", expand_from_axis, "Greater"},
    {"Less", expand_from_axis, "Less"},
    {"Max", expand_extremum, "Max"},
    {"Mean", expand_mean},
    {"Min", expand_extremum, "Min"},
    {"Mul", expand_from_axis, "Mul"},
    {"Or", expand_from_axis, "Or"},
    {"PRelu", expand_prelu},
    {"Pow", expand_from_axis, "Pow"},
    {"Sub", expand_from_axis, "Sub"},
    {"Sum", expand_sum},
    {"Xor", expand_from_axis, "Xor"},
    {"com.microsoft.BiasGelu", expand_biased_gelu, &(const activation){ACTIVATION_GELU}},
    {"com.microsoft.FastGelu", expand_biased_gelu, &(const activation){ACTIVATION_GELU_TANH}},
    {"com.microsoft.Gelu", expand_biased_gelu, &(const activation){ACTIVATION_GELU}},
    {"com.microsoft.QuickGelu", expand_quick_gelu},
    {0},
};
