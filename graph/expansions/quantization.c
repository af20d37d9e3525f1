/* Operators on quantized tensors, as integer products or as floats between DequantizeLinear and QuantizeLinear. */
#include "spec/operators/quantization.h"

#include <math.h>
#include <string.h>

#include "graph/builder/builder.h"
#include "graph/builder/expansion.h"
#include "graph/expansions/integer_products.h"
#include "spec/operators/movement.h"

/* ---- QuantizeLinear and DequantizeLinear ---- */

/* Whether the node has one constant coding between f32 and bytes, which it gives as for u8. */
static bool find_byte_coding(const builder *b, const expansion_call *call, clika_dtype codes, byte_coding *coding)
{
    const value *scale = call->inputs[QUANTIZE_SCALE];
    double number = 0;
    double zero = 0;
    if (!b->graph->optimize || !dtype_in(codes, TYPES_BYTE) || scale->type.dtype != CLIKA_F32 ||
        !constant_scalar(scale, &number) || !isnormal((float)number) || number < 0 ||
        (call->inputs[QUANTIZE_ZERO] && !constant_scalar(call->inputs[QUANTIZE_ZERO], &zero)))
        return false;
    *coding = (byte_coding){(float)number, (int32_t)zero + (codes == CLIKA_I8 ? 128 : 0)};
    return true;
}

static void expand_quantize(builder *b, const expansion_call *call)
{
    const quantize_attrs *attrs = call->attrs;
    value *x = call->inputs[QUANTIZE_INPUT];
    clika_dtype codes = attrs->output ? attrs->output : CLIKA_U8;
    if (call->inputs[QUANTIZE_ZERO])
        codes = call->inputs[QUANTIZE_ZERO]->type.dtype;
    byte_coding coding;
    if (x->type.dtype != CLIKA_F32 || dtype_in(attrs->precision, TYPES_HALF) ||
        !find_byte_coding(b, call, codes, &coding))
        return;
    value *bytes = BUILD_WITH(b, "clika.Quantize", &coding, x);
    call->outputs[0] = codes == CLIKA_I8 ? BUILD(b, "clika.FlipSign", bytes) : bytes;
}

static void expand_dequantize(builder *b, const expansion_call *call)
{
    value *x = call->inputs[QUANTIZE_INPUT];
    byte_coding coding;
    /* Weights wait for the rules that take them as integers. */
    if (is_constant(x) || dtype_in(((const quantize_attrs *)call->attrs)->output, TYPES_HALF) ||
        !find_byte_coding(b, call, x->type.dtype, &coding))
        return;
    call->outputs[0] =
        BUILD_WITH(b, "clika.Dequantize", &coding, x->type.dtype == CLIKA_I8 ? BUILD(b, "clika.FlipSign", x) : x);
}

static void expand_alias(builder *b, const expansion_call *call)
{
    call->outputs[0] = build_value(b, call->row_data, call->attrs, call->inputs, call->input_count);
}

/* Most of these operators take each quantized tensor as three inputs in a row. */
static value *build_dequantized(builder *b, value *const *inputs)
{
    return BUILD(b, "DequantizeLinear", inputs[0], build_cast(b, inputs[1], CLIKA_F32), inputs[2]);
}

static value *build_quantized(builder *b, value *numbers, value *const *coding, clika_dtype dtype)
{
    quantize_attrs attrs = {.axis = 1, .output = dtype};
    return BUILD_WITH(b, "QuantizeLinear", &attrs, numbers, build_cast(b, coding[0], CLIKA_F32), coding[1]);
}

/* ---- Products ---- */

static value *build_scaled_sums(builder *b, value *sums, value *x_scale, value *weight_scale)
{
    value *scale = BUILD(b, "Mul", build_cast(b, x_scale, CLIKA_F32), build_cast(b, weight_scale, CLIKA_F32));
    return BUILD(b, "Mul", build_cast(b, sums, CLIKA_F32), scale);
}

/* An i32 bias has the scale of the sums. */
static value *build_scaled_bias(builder *b, value *numbers, value *bias, value *x_scale, value *weight_scale)
{
    return BUILD(b, "Add", numbers, build_scaled_sums(b, bias, x_scale, weight_scale));
}

static void expand_linear_matmul(builder *b, const expansion_call *call)
{
    value *const *in = call->inputs;
    value *product;
    if (dtype_in(in[0]->type.dtype, TYPES_BYTE) && dtype_in(in[3]->type.dtype, TYPES_BYTE)) {
        value *x_scale = in[1]->type.rank == 1 ? build_along_axis(b, in[1], 1) : in[1];
        product = build_scaled_sums(b, BUILD(b, "MatMulInteger", in[0], in[3], in[2], in[5]), x_scale, in[4]);
    } else {
        product = BUILD(b, "MatMul", build_dequantized(b, in), build_dequantized(b, in + 3));
    }
    call->outputs[0] = build_quantized(b, product, in + 6, in[7]->type.dtype);
}

static void expand_linear_conv(builder *b, const expansion_call *call)
{
    value *const *in = call->inputs;
    value *sums = BUILD_WITH(b, "ConvInteger", call->attrs, in[0], in[3], in[2], in[5]);
    if (b->status != CLIKA_OK)
        return;
    int32_t spatial_axes = in[3]->type.rank - 2;
    value *weight_scale = build_along_axis(b, in[4], spatial_axes);
    value *y = build_scaled_sums(b, sums, in[1], weight_scale);
    if (in[8])
        y = build_scaled_bias(b, y, build_along_axis(b, in[8], spatial_axes), in[1], weight_scale);
    call->outputs[0] = build_quantized(b, y, in + 6, in[7]->type.dtype);
}

static void expand_quantized_gemm(builder *b, const expansion_call *call)
{
    const gemm_attrs *attrs = call->attrs;
    value *const *in = call->inputs;
    value *x = attrs->transpose_a ? BUILD(b, "Transpose", in[0]) : in[0];
    value *weights = attrs->transpose_b ? BUILD(b, "Transpose", in[3]) : in[3];
    value *x_scale = BUILD(b, "Mul", in[1], build_scalar(b, CLIKA_F32, attrs->alpha));
    value *y = build_scaled_sums(b, BUILD(b, "MatMulInteger", x, weights, in[2], in[5]), x_scale, in[4]);
    if (in[6])
        y = build_scaled_bias(b, y, in[6], x_scale, in[4]);
    if (in[8] && !in[7])
        builder_fail(b, CLIKA_INVALID_MODEL, "the output has a zero point and no scale");
    else if (in[7] && !in[8])
        builder_fail(b, CLIKA_UNSUPPORTED, "input y_scale is not supported without y_zero_point");
    else
        call->outputs[0] = in[8] ? build_quantized(b, y, in + 7, in[8]->type.dtype) : y;
}

static void expand_matmul_to_float(builder *b, const expansion_call *call)
{
    value *const *in = call->inputs;
    value *y = build_scaled_sums(b, BUILD(b, "MatMulInteger", in[0], in[1], in[4], in[5]), in[2], in[3]);
    if (in[6])
        y = BUILD(b, "Add", y, build_cast(b, in[6], CLIKA_F32));
    call->outputs[0] = build_cast(b, y, in[2]->type.dtype);
}

static void expand_dynamic_matmul(builder *b, const expansion_call *call)
{
    value *const *in = call->inputs;
    value *x[3];
    build_node(b, "DynamicQuantizeLinear", NULL, in, 1, x, 3);
    call->outputs[0] = BUILD(b, "com.microsoft.MatMulIntegerToFloat", x[0], in[1], x[1], in[2], x[2], in[3], in[4]);
}

/* ---- The others ---- */

static void expand_unary(builder *b, const expansion_call *call)
{
    value *const *in = call->inputs;
    bool has_attrs = strcmp(call->row_data, "Sigmoid") != 0;
    value *y = BUILD_WITH(b, call->row_data, has_attrs ? call->attrs : NULL, build_dequantized(b, in));
    call->outputs[0] = build_quantized(b, y, in + 3, in[0]->type.dtype);
}

static void expand_binary(builder *b, const expansion_call *call)
{
    value *const *in = call->inputs;
    value *y = BUILD(b, call->row_data, build_dequantized(b, in), build_dequantized(b, in + 3));
    call->outputs[0] = build_quantized(b, y, in + 6, in[0]->type.dtype);
}

static void expand_where(builder *b, const expansion_call *call)
{
    value *const *in = call->inputs;
    value *y = BUILD(b, "Where", in[0], build_dequantized(b, in + 1), build_dequantized(b, in + 4));
    call->outputs[0] = build_quantized(b, y, in + 7, in[1]->type.dtype);
}

static void expand_quantized_attention(builder *b, const expansion_call *call)
{
    value *const *in = call->inputs;
    value *inputs[] = {BUILD(b, "DequantizeLinear", in[0], in[3], in[6]),
                       BUILD(b, "DequantizeLinear", in[1], in[4], in[7]), in[2], in[5], in[8]};
    build_node(b, "com.microsoft.Attention", call->attrs, inputs, COUNT_OF(inputs), call->outputs, call->output_count);
}

/* Moves the axis at one place to another. */
static value *build_moved(builder *b, value *x, int32_t from, int32_t to)
{
    transpose_attrs attrs = {.perm.count = x->type.rank};
    for (int32_t axis = 0, next = 0; axis < x->type.rank; axis++) {
        next += next == from;
        attrs.perm.at[axis] = axis == to ? from : next++;
    }
    return BUILD_WITH(b, "Transpose", &attrs, x);
}

static void expand_pool(builder *b, const expansion_call *call)
{
    const quantized_pool_attrs *attrs = call->attrs;
    value *const *in = call->inputs;
    int32_t last = in[0]->type.rank - 1;
    if (attrs->channels_last && last < 2) {
        builder_fail(b, CLIKA_UNSUPPORTED, "channels_last needs a known rank of 3 or more");
        return;
    }
    value *x = build_dequantized(b, in);
    value *y = BUILD_WITH(b, call->row_data, &attrs->pool, attrs->channels_last ? build_moved(b, x, last, 1) : x);
    call->outputs[0] =
        build_quantized(b, attrs->channels_last ? build_moved(b, y, 1, last) : y, in + 3, in[0]->type.dtype);
}

static void expand_concat(builder *b, const expansion_call *call)
{
    int32_t count = (call->input_count - 2) / 3;
    bool complete = count > 0 && (call->input_count - 2) % 3 == 0;
    for (int32_t i = 0; i < call->input_count; i++)
        complete &= call->inputs[i] != NULL;
    if (!complete) {
        builder_fail(b, CLIKA_INVALID_MODEL, "each part needs a scale and a zero point");
        return;
    }
    value **parts = value_array(b, count);
    for (int32_t i = 0; i < count; i++)
        parts[i] = build_dequantized(b, call->inputs + 2 + 3 * i);
    value *y = build_value(b, "Concat", call->attrs, parts, count);
    call->outputs[0] = build_quantized(b, y, call->inputs, call->inputs[1]->type.dtype);
}

const expansion quantization_expansions[] = {
    {"DequantizeLinear", expand_dequantize},
    {"QLinearConv", expand_linear_conv},
    {"QLinearMatMul", expand_linear_matmul},
    {"QuantizeLinear", expand_quantize},
    {"com.microsoft.DequantizeLinear", expand_alias, "DequantizeLinear"},
    {"com.microsoft.DynamicQuantizeMatMul", expand_dynamic_matmul},
    {"com.microsoft.MatMulIntegerToFloat", expand_matmul_to_float},
    {"com.microsoft.QAttention", expand_quantized_attention},
    {"com.microsoft.QGemm", expand_quantized_gemm},
    {"com.microsoft.QLinearAdd", expand_binary, "Add"},
    {"com.microsoft.QLinearAveragePool", expand_pool, "AveragePool"},
    {"com.microsoft.QLinearConcat", expand_concat},
    {"com.microsoft.QLinearGlobalAveragePool", expand_pool, "GlobalAveragePool"},
    {"com.microsoft.QLinearLeakyRelu", expand_unary, "LeakyRelu"},
    {"com.microsoft.QLinearMul", expand_binary, "Mul"},
    {"com.microsoft.QLinearSigmoid", expand_unary, "Sigmoid"},
    {"com.microsoft.QLinearSoftmax", expand_unary, "Softmax"},
    {"com.microsoft.QLinearWhere", expand_where},
    {"com.microsoft.QuantizeLinear", expand_alias, "QuantizeLinear"},
    {0},
};
