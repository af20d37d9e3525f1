/* Activations, and Dropout. Readers find the kind of their row in the attributes already. */
#include <math.h>

#include "spec/operators/elementwise.h"

static void set_parameters(activation *function, float alpha, float beta)
{
    function->alpha = alpha;
    function->beta = beta;
}

static void leaky_relu_read(attribute_reader *reader, void *attrs)
{
    set_parameters(attrs, read_float(reader, "alpha", 0.01F), 0);
}

static void hard_sigmoid_read(attribute_reader *reader, void *attrs)
{
    set_parameters(attrs, read_float(reader, "alpha", 0.2F), read_float(reader, "beta", 0.5F));
}

static void quick_gelu_read(attribute_reader *reader, void *attrs)
{
    set_parameters(attrs, read_float(reader, "alpha", 1.702F), 0);
}

static void alpha_read(attribute_reader *reader, void *attrs)
{
    set_parameters(attrs, read_float(reader, "alpha", 1.0F), 0);
}

static void elu_read(attribute_reader *reader, void *attrs)
{
    set_parameters(attrs, read_float(reader, "alpha", 1.0F), 1);
}

static void selu_read(attribute_reader *reader, void *attrs)
{
    bool is_first = reader->opset < 6;
    set_parameters(attrs, read_float(reader, "alpha", is_first ? 1.6732F : 1.67326319F),
                   read_float(reader, "gamma", is_first ? 1.0507F : 1.05070102F));
}

static void shrink_read(attribute_reader *reader, void *attrs)
{
    set_parameters(attrs, read_float(reader, "lambd", 0.5F), read_float(reader, "bias", 0.0F));
}

static void gelu_read(attribute_reader *reader, void *attrs)
{
    static const char *const approximations[] = {"none", "tanh", NULL};
    if (read_choice(reader, "approximate", approximations) != 0)
        ((activation *)attrs)->kind = ACTIVATION_GELU_TANH;
}

static void clip_read(attribute_reader *reader, void *attrs)
{
    set_parameters(attrs, -INFINITY, INFINITY);
    attribute_as_input(reader, "min", 1);
    attribute_as_input(reader, "max", 2);
}

/* For an operator whose further inputs are optional scalars. */
static clika_status scalar_parameters_shape(shape_context *cx)
{
    TRY(require_scalar(cx, 1));
    TRY(require_scalar(cx, 2));
    return same_shape_rule(cx);
}

static void dropout_read(attribute_reader *reader, void *attrs)
{
    *(dropout_attrs *)attrs = (dropout_attrs){.float_mask = reader->opset < 10};
    if (reader->opset < 7 && read_int(reader, "is_test", 1) == 0 && read_float(reader, "ratio", 0.5F) != 0)
        reject_value(reader, "attribute \"is_test\" is 0, and training mode is not supported");
}

static clika_dtype dropout_mask_dtype(const void *attrs, const clika_dtype *inputs, int32_t output)
{
    (void)output;
    return ((const dropout_attrs *)attrs)->float_mask ? inputs[0] : CLIKA_BOOL;
}

static clika_status dropout_shape(shape_context *cx)
{
    TRY(scalar_parameters_shape(cx));
    return output_like_input(cx, 1, 0);
}

#define UNARY .shape = same_shape_rule, .widen = WIDEN_HALVES, .flags = OP_ELEMENTWISE | OP_IN_PLACE
#define ACTIVATES(kind, reader) .activation = (kind), ATTRS(activation, reader)

const op_schema activation_schemas[] = {
    {"Celu", "T -> T", TYPES_FLOAT, ATTRS(activation, alpha_read), UNARY},
    /* Bounds that were attributes are f32, whatever T is. Expansion casts them. */
    {"Clip", "T, U?, V? -> T", TYPES_NUMBER, TYPES_NUMBER, TYPES_NUMBER, ACTIVATES(ACTIVATION_CLIP, clip_read),
     .shape = scalar_parameters_shape, .widen = WIDEN_HALVES, .flags = OP_ELEMENTWISE | OP_IN_PLACE},
    {"Dropout", "T, U?, bool? -> T, *?", TYPES_FLOAT | TYPES_FLOAT8, TYPES_FLOAT, .output_dtype = dropout_mask_dtype,
     ATTRS(dropout_attrs, dropout_read), .shape = dropout_shape},
    {"Elu", "T -> T", TYPES_FLOAT, ACTIVATES(ACTIVATION_ELU, elu_read), UNARY},
    {"Gelu", "T -> T", TYPES_FLOAT, ACTIVATES(ACTIVATION_GELU, gelu_read), UNARY},
    {"HardSigmoid", "T -> T", TYPES_FLOAT, ACTIVATES(ACTIVATION_HARD_SIGMOID, hard_sigmoid_read), UNARY},
    {"HardSwish", "T -> T", TYPES_FLOAT, ACTIVATES(ACTIVATION_HARD_SWISH, NULL), UNARY},
    {"LeakyRelu", "T -> T", TYPES_FLOAT, ACTIVATES(ACTIVATION_LEAKY_RELU, leaky_relu_read), UNARY},
    {"Mish", "T -> T", TYPES_FLOAT, ACTIVATES(ACTIVATION_MISH, NULL), UNARY},
    {"Relu", "T -> T", TYPES_FLOAT | TYPES_SIGNED, ACTIVATES(ACTIVATION_RELU, NULL), UNARY},
    {"Selu", "T -> T", TYPES_FLOAT, ACTIVATES(ACTIVATION_ELU, selu_read), UNARY},
    {"Shrink", "T -> T", TYPES_NUMBER, ATTRS(activation, shrink_read), UNARY},
    {"Sigmoid", "T -> T", TYPES_FLOAT, ACTIVATES(ACTIVATION_SIGMOID, NULL), UNARY},
    {"Softplus", "T -> T", TYPES_FLOAT, ACTIVATES(ACTIVATION_SOFTPLUS, NULL), UNARY},
    {"Softsign", "T -> T", TYPES_FLOAT, ACTIVATES(ACTIVATION_SOFTSIGN, NULL), UNARY},
    {"Swish", "T -> T", TYPES_FLOAT, ACTIVATES(ACTIVATION_SILU, alpha_read), UNARY},
    {"Tanh", "T -> T", TYPES_FLOAT, ACTIVATES(ACTIVATION_TANH, NULL), UNARY},
    {"ThresholdedRelu", "T -> T", TYPES_FLOAT, ACTIVATES(ACTIVATION_THRESHOLDED_RELU, alpha_read), UNARY},
    {"com.microsoft.BiasGelu", "T, T -> T", TYPES_FLOAT},
    {"com.microsoft.FastGelu", "T, T? -> T", TYPES_FLOAT},
    {"com.microsoft.Gelu", "T -> T", TYPES_FLOAT},
    {"com.microsoft.QuickGelu", "T -> T", TYPES_FLOAT, ACTIVATES(ACTIVATION_SILU, quick_gelu_read)},
    {0},
};
