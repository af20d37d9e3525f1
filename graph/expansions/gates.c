/* Operators that end in an activation, or are gated by one. Taken apart, they meet the usual fusions. */
#include "graph/builder/builder.h"
#include "graph/builder/expansion.h"
#include "spec/operators/token_mixing.h"

static value *at_least_f32(builder *b, value *x)
{
    return x ? build_widening_cast(b, x, dtype_at_least_f32(x->type.dtype)) : NULL;
}

static void require_same_shape(builder *b, const tensor_type *gate, const tensor_type *linear)
{
    if (gate->rank == RANK_UNKNOWN || linear->rank == RANK_UNKNOWN)
        return;
    extent ranks[] = {extent_of(gate->rank), extent_of(linear->rank)};
    builder_require(b, extent_equal(ranks[0], ranks[1]), "the inputs' ranks differ: {} and {}", ranks[0], ranks[1]);
    for (int32_t axis = 0; axis < gate->rank && axis < linear->rank; axis++)
        builder_require(b, extent_equal(gate->shape[axis], linear->shape[axis]),
                        "the inputs' extents differ: {} and {}", gate->shape[axis], linear->shape[axis]);
}

static void expand_gated_unit(builder *b, const expansion_call *call)
{
    value *const *in = call->inputs;
    require_same_shape(b, &in[0]->type, &in[1]->type);
    value *gate = BUILD_WITH(b, call->row_data, call->attrs, at_least_f32(b, in[0]));
    call->outputs[0] = build_widening_cast(b, BUILD(b, "Mul", gate, at_least_f32(b, in[1])), in[0]->type.dtype);
}

static void expand_causal_conv(builder *b, const expansion_call *call)
{
    causal_conv_attrs attrs = *(const causal_conv_attrs *)call->attrs;
    if (!attrs.applies_silu)
        return;
    attrs.applies_silu = false;
    value *inputs[CAUSAL_CONV_PAST + 1];
    for (int32_t i = 0; i <= CAUSAL_CONV_PAST; i++)
        inputs[i] = at_least_f32(b, call->inputs[i]);
    value *results[2];
    build_node(b, "CausalConvWithState", &attrs, inputs, CAUSAL_CONV_PAST + 1, results, 2);
    clika_dtype dtype = call->inputs[CAUSAL_CONV_INPUT]->type.dtype;
    call->outputs[0] = build_widening_cast(b, BUILD(b, "Swish", results[0]), dtype);
    call->outputs[1] = build_widening_cast(b, results[1], dtype);
}

const expansion gate_expansions[] = {
    {"CausalConvWithState", expand_causal_conv},
    {"GeGLU", expand_gated_unit, "Gelu"},
    {"SwiGLU", expand_gated_unit, "Swish"},
    {0},
};
