#include "spec/operators/recurrent.h"

#include "graph/builder/builder.h"
#include "graph/builder/expansion.h"
#include "spec/operators/movement.h"

/* From quantized [directions, inputs, gates], with parameters for each direction or gate, to LSTM's own layout. */
static value *dequantize_weights(builder *b, value *weights, value *scale, value *zero_point)
{
    value *per_gate = BUILD_INTS(b, 0, 1, -1);
    value *zero = build_cast(b, BUILD(b, "Reshape", zero_point, per_gate), CLIKA_F32);
    value *real =
        BUILD(b, "Mul", BUILD(b, "Sub", build_cast(b, weights, CLIKA_F32), zero), BUILD(b, "Reshape", scale, per_gate));
    return BUILD_WITH(b, "Transpose", (&(transpose_attrs){{3, {0, 2, 1}}}), real);
}

/* The activations stay f32, which is at least as exact as quantizing them in each step. */
static void expand_quantized_lstm(builder *b, const expansion_call *call)
{
    enum { W_SCALE = RECURRENT_PEEPHOLES + 1, W_ZERO_POINT, R_SCALE, R_ZERO_POINT };
    value *const *given = call->inputs;
    value *inputs[W_SCALE];
    for (int32_t i = 0; i < W_SCALE; i++)
        inputs[i] = given[i];
    inputs[RECURRENT_W] = dequantize_weights(b, given[RECURRENT_W], given[W_SCALE], given[W_ZERO_POINT]);
    inputs[RECURRENT_R] = dequantize_weights(b, given[RECURRENT_R], given[R_SCALE], given[R_ZERO_POINT]);
    build_node(b, "LSTM", call->attrs, inputs, W_SCALE, call->outputs, call->output_count);
}

const expansion recurrent_expansions[] = {
    {"com.microsoft.DynamicQuantizeLSTM", expand_quantized_lstm},
    {0},
};
