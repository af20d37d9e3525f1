#include "spec/operators/quantization.h"

#include "spec/operators/convolution.h"
#include "spec/operators/movement.h"
#include "spec/operators/normalization.h"

#define TYPES_CODE (TYPES_BYTE | TYPE(U16) | TYPE(I16) | TYPES_PACKED | (TYPES_FLOAT8 & ~TYPE(F8E8M0)))
#define TYPES_REAL (TYPE(F32) | TYPES_HALF)
#define TYPES_SCALE (TYPES_REAL | TYPE(F8E8M0))

/* ---- To and from codes ---- */

static void quantize_read(attribute_reader *reader, void *attrs)
{
    quantize_attrs *quantize = attrs;
    quantize->axis = read_int(reader, "axis", 1);
    quantize->block_size = read_int_within(reader, "block_size", 0, 0, INT64_MAX);
    quantize->output = read_dtype(reader, "output_dtype", 0);
    quantize->precision = read_dtype(reader, "precision", 0);
    quantize->overflows = !read_flag(reader, "saturate", true);
}

static clika_dtype quantize_dtype(const void *attrs, const clika_dtype *inputs, int32_t output)
{
    (void)output;
    clika_dtype asked = ((const quantize_attrs *)attrs)->output;
    clika_dtype implied = inputs[QUANTIZE_ZERO];
    if (!asked)
        return implied ? implied : CLIKA_U8;
    return dtype_in(asked, TYPES_CODE) && (!implied || implied == asked) ? asked : 0;
}

static clika_dtype dequantize_dtype(const void *attrs, const clika_dtype *inputs, int32_t output)
{
    (void)output;
    clika_dtype asked = ((const quantize_attrs *)attrs)->output;
    clika_dtype result = asked ? asked : inputs[QUANTIZE_SCALE];
    return dtype_in(result, TYPES_REAL) ? result : 0;
}

static clika_status check_scale(shape_context *cx)
{
    const quantize_attrs *attrs = cx->attrs;
    tensor_type x = *input_type(cx, QUANTIZE_INPUT);
    if (extent_is(type_count(input_type(cx, QUANTIZE_SCALE)), 1))
        return CLIKA_OK;
    int32_t axis;
    TRY(check_axis(cx, attrs->axis, x.rank, &axis));
    if (attrs->block_size == 0) {
        TRY(require_rank(cx, QUANTIZE_SCALE, 1, 1));
        extent count = input_type(cx, QUANTIZE_SCALE)->shape[0];
        return require(cx, extent_or(extent_equal(count, extent_of(1)), extent_equal(count, x.shape[axis])),
                       "there are {} scales for an axis of {}", count, x.shape[axis]);
    }
    x.shape[axis] = extent_ceil_div(x.shape[axis], extent_of(attrs->block_size));
    return require_shape(cx, QUANTIZE_SCALE, x.rank, x.shape);
}

static clika_status quantize_shape(shape_context *cx)
{
    TRY(check_scale(cx));
    const tensor_type *zero = input_type(cx, QUANTIZE_ZERO);
    if (zero)
        TRY(require_equal(cx, type_count(input_type(cx, QUANTIZE_SCALE)), type_count(zero),
                          "the numbers of scales and zero points"));
    return same_shape_rule(cx);
}

static clika_status dynamic_quantize_shape(shape_context *cx)
{
    const extent *none = input_type(cx, 0)->shape;
    TRY(set_output(cx, 1, 0, none));
    TRY(set_output(cx, 2, 0, none));
    return same_shape_rule(cx);
}

/* ---- Operators that expand ---- */

static void quantized_global_pool_read(attribute_reader *reader, void *attrs)
{
    ((quantized_pool_attrs *)attrs)->channels_last = read_flag(reader, "channels_last", false);
}

static void quantized_pool_read(attribute_reader *reader, void *attrs)
{
    pool_attrs *pool = &((quantized_pool_attrs *)attrs)->pool;
    average_pool_read(reader, pool);
    /* Unlike AveragePool, it also counts what ceil_mode hangs beyond the padding. */
    if (pool->averaged == AVERAGE_PADDED)
        pool->averaged = AVERAGE_WINDOW;
    quantized_global_pool_read(reader, attrs);
}

static void quantized_concat_read(attribute_reader *reader, void *attrs)
{
    require_attribute(reader, "axis");
    ((concat_attrs *)attrs)->axis = read_int(reader, "axis", 0);
}

static void quantized_leaky_relu_read(attribute_reader *reader, void *attrs)
{
    *(activation *)attrs = (activation){ACTIVATION_LEAKY_RELU, read_float(reader, "alpha", 0.01F)};
}

static void quantized_softmax_read(attribute_reader *reader, void *attrs)
{
    require_attribute(reader, "opset");
    *(softmax_attrs *)attrs = (softmax_attrs){read_int(reader, "axis", -1), read_int(reader, "opset", 0) < 13};
}

static void quantized_gemm_read(attribute_reader *reader, void *attrs)
{
    *(gemm_attrs *)attrs = (gemm_attrs){read_float(reader, "alpha", 1), 1, read_flag(reader, "transA", false),
                                        read_flag(reader, "transB", false)};
}

static clika_dtype quantized_gemm_dtype(const void *attrs, const clika_dtype *inputs, int32_t output)
{
    (void)attrs, (void)output;
    enum { OUTPUT_ZERO = 8 };
    return inputs[OUTPUT_ZERO] ? inputs[OUTPUT_ZERO] : CLIKA_F32;
}

static int64_t read_bits(attribute_reader *reader)
{
    int64_t bits = read_int(reader, "bits", 4);
    if (bits != 2 && bits != 4 && bits != 8)
        reject_attributes(reader, CLIKA_UNSUPPORTED, "bits must be 2, 4 or 8");
    return bits;
}

static int64_t read_block_size(attribute_reader *reader)
{
    int64_t size = read_int_within(reader, "block_size", 128, 16, INT32_MAX);
    if (size > 0 && (size & (size - 1)))
        reject_attributes(reader, CLIKA_INVALID_MODEL, "block_size must be a power of 2");
    return size;
}

static void read_weight_shape(attribute_reader *reader, int64_t *depth, int64_t *columns)
{
    require_attribute(reader, "K");
    require_attribute(reader, "N");
    require_attribute(reader, "block_size");
    *depth = read_int_within(reader, "K", 1, 1, INT32_MAX);
    *columns = read_int_within(reader, "N", 1, 1, INT32_MAX);
}

static void low_bit_read(attribute_reader *reader, void *attrs)
{
    low_bit_attrs *low_bit = attrs;
    read_weight_shape(reader, &low_bit->depth, &low_bit->columns);
    low_bit->bits = read_bits(reader);
    low_bit->accuracy_level = read_int(reader, "accuracy_level", 0);
    low_bit->block_size = read_block_size(reader);
    /* The other layouts are for CUDA. */
    read_mode(reader, "weight_prepacked", 0, 0, 0);
}

static void float_code_read(attribute_reader *reader, void *attrs)
{
    float_code_attrs *coded = attrs;
    read_weight_shape(reader, &coded->depth, &coded->columns);
    require_attribute(reader, "quant_type");
    coded->block_size = read_block_size(reader);
    coded->normal_floats = read_flag(reader, "quant_type", false);
    coded->transposed = read_flag(reader, "transB", true);
    /* Says only whether the weights are kept for a backward pass. */
    read_flag(reader, "training_mode", false);
}

static void gather_quantized_read(attribute_reader *reader, void *attrs)
{
    *(gather_quantized_attrs *)attrs =
        (gather_quantized_attrs){read_int(reader, "gather_axis", 0), read_int(reader, "quantize_axis", 1),
                                 read_bits(reader), read_int(reader, "block_size", 1) ? read_block_size(reader) : 0};
}

/* ---- What expansions are made of ---- */

static clika_dtype flipped_dtype(const void *attrs, const clika_dtype *inputs, int32_t output)
{
    (void)attrs, (void)output;
    return inputs[0] == CLIKA_U8 ? CLIKA_I8 : CLIKA_U8;
}

static clika_status split_bytes_shape(shape_context *cx)
{
    TRY(require_rank(cx, 0, 1, CLIKA_MAX_RANK));
    tensor_type result = *input_type(cx, 0);
    extent *last = &result.shape[result.rank - 1];
    *last = extent_times(*last, 8 / ((const low_bit_attrs *)cx->attrs)->bits);
    return set_output(cx, 0, result.rank, result.shape);
}

#define QUANTIZE                                                                                                  \
    "T, U, V? -> *", TYPES_REAL | TYPE(I32), TYPES_SCALE | TYPE(I32), TYPES_CODE, .output_dtype = quantize_dtype, \
                                                                                  ATTRS(quantize_attrs, quantize_read)
#define DEQUANTIZE                                                                          \
    "T, U, T? -> *", TYPES_CODE | TYPE(I32), TYPES_SCALE, .output_dtype = dequantize_dtype, \
                                                          ATTRS(quantize_attrs, quantize_read)
#define CODING .attrs_size = sizeof(byte_coding), .shape = same_shape_rule, .flags = OP_ELEMENTWISE
#define UNARY "T, f32, T?, f32, T? -> T", TYPES_BYTE
#define BINARY "T, f32, T?, T, f32, T?, f32, T? -> T", TYPES_BYTE

const op_schema quantization_schemas[] = {
    {"ConvInteger", "T, U, T?, U? -> i32", TYPES_BYTE, TYPES_BYTE, ATTRS(conv_attrs, conv_read)},
    {"DequantizeLinear", DEQUANTIZE, .shape = quantize_shape, .flags = OP_FOLDS_LATE},
    {"DynamicQuantizeLinear", "f32 -> u8, f32, u8", .shape = dynamic_quantize_shape},
    {"MatMulInteger", "T, U, T?, U? -> i32", TYPES_BYTE, TYPES_BYTE},
    {"QLinearConv", "T, f32, T, U, f32, U, f32, V, i32? -> V", TYPES_BYTE, TYPES_BYTE, TYPES_BYTE,
     ATTRS(conv_attrs, conv_read)},
    {"QLinearMatMul", "T, any, T, U, any, U, any, V -> V", TYPES_BYTE | TYPES_FLOAT8, TYPES_BYTE | TYPES_FLOAT8,
     TYPES_BYTE | TYPES_FLOAT8},
    {"QuantizeLinear", QUANTIZE, .shape = quantize_shape},
    {"clika.Dequantize", "u8 -> f32", CODING},
    {"clika.FlipSign", "T -> *", TYPES_BYTE, .output_dtype = flipped_dtype, .shape = same_shape_rule,
     .flags = OP_ELEMENTWISE},
    {"clika.Quantize", "f32 -> u8", CODING},
    {"clika.SplitBytes", "u8 -> u8", .attrs_size = sizeof(low_bit_attrs), .shape = split_bytes_shape},
    {"com.microsoft.DequantizeLinear", DEQUANTIZE},
    {"com.microsoft.DynamicQuantizeMatMul", "f32, T, f32, T?, f32? -> f32", TYPES_BYTE},
    {"com.microsoft.GatherBlockQuantized", "T, index, U, T? -> U",
     TYPE(U8) | TYPE(U4) | TYPE(I4) | TYPE(F4E2M1) | (TYPES_FLOAT8 & ~TYPE(F8E8M0)), TYPES_REAL,
     ATTRS(gather_quantized_attrs, gather_quantized_read)},
    {"com.microsoft.MatMulBnb4", "T, u8, T -> T", TYPES_REAL, ATTRS(float_code_attrs, float_code_read)},
    {"com.microsoft.MatMulIntegerToFloat", "T, U, V, V, T?, U?, V? -> V", TYPES_BYTE, TYPES_BYTE, TYPES_REAL},
    {"com.microsoft.MatMulNBits", "T, u8, T, U?, i32?, T? -> T", TYPES_REAL, TYPES_REAL | TYPE(U8),
     ATTRS(low_bit_attrs, low_bit_read)},
    {"com.microsoft.QGemm", "T, f32, T, U, f32, U, i32?, f32?, V? -> *", TYPES_BYTE, TYPES_BYTE, TYPES_BYTE,
     .output_dtype = quantized_gemm_dtype, ATTRS(gemm_attrs, quantized_gemm_read)},
    {"com.microsoft.QLinearAdd", BINARY},
    {"com.microsoft.QLinearAveragePool", UNARY, ATTRS(quantized_pool_attrs, quantized_pool_read)},
    {"com.microsoft.QLinearConcat", "f32, T, any... -> T", TYPES_BYTE, ATTRS(concat_attrs, quantized_concat_read)},
    {"com.microsoft.QLinearGlobalAveragePool", UNARY, ATTRS(quantized_pool_attrs, quantized_global_pool_read)},
    {"com.microsoft.QLinearLeakyRelu", UNARY, ATTRS(activation, quantized_leaky_relu_read)},
    {"com.microsoft.QLinearMul", BINARY},
    {"com.microsoft.QLinearSigmoid", UNARY},
    {"com.microsoft.QLinearSoftmax", UNARY, ATTRS(softmax_attrs, quantized_softmax_read)},
    {"com.microsoft.QLinearWhere", "bool, T, f32, T, T, f32, T, f32, T -> T", TYPES_BYTE},
    {"com.microsoft.QuantizeLinear", QUANTIZE},
    {0},
};
