#include "spec/operators/experts.h"

static void grouped_matmul_read(attribute_reader *reader, void *attrs)
{
    ((grouped_matmul_attrs *)attrs)->transposed = read_int(reader, "transB", 0) != 0;
}

static clika_status grouped_matmul_shape(shape_context *cx)
{
    bool transposed = ((const grouped_matmul_attrs *)cx->attrs)->transposed;
    TRY(require_rank(cx, GROUPED_INPUT, 2, 2));
    TRY(require_rank(cx, GROUPED_WEIGHTS, 3, 3));
    TRY(require_rank(cx, GROUPED_CHOICES, 2, 2));
    const extent *x = input_type(cx, GROUPED_INPUT)->shape;
    const extent *weights = input_type(cx, GROUPED_WEIGHTS)->shape;
    const extent *choices = input_type(cx, GROUPED_CHOICES)->shape;
    extent columns = weights[transposed ? 1 : 2];
    TRY(require_equal(cx, x[1], weights[transposed ? 2 : 1], "inner dimensions"));
    TRY(require_equal(cx, x[0], choices[0], "the rows of the input and of the indices"));
    TRY(require_shape(cx, GROUPED_BIAS, 2, (extent[]){weights[0], columns}));
    return set_output(cx, 0, 3, (extent[]){x[0], choices[1], columns});
}

static void geglu_read(attribute_reader *reader, void *attrs)
{
    static const char *const approximations[] = {"none", "tanh", NULL};
    bool is_exact = read_choice(reader, "approximate", approximations) == 0;
    *(activation *)attrs = (activation){is_exact ? ACTIVATION_GELU : ACTIVATION_GELU_TANH};
}

static void swiglu_read(attribute_reader *reader, void *attrs)
{
    *(activation *)attrs = (activation){ACTIVATION_SILU, read_float(reader, "alpha", 1)};
}

const op_schema expert_schemas[] = {
    {"GeGLU", "T, T -> T", TYPES_FLOAT, ATTRS(activation, geglu_read)},
    {"GroupedMatMul", "T, T, index, T? -> T", TYPES_FLOAT, ATTRS(grouped_matmul_attrs, grouped_matmul_read),
     .shape = grouped_matmul_shape, .widen = WIDEN_HALVES},
    {"SwiGLU", "T, T -> T", TYPES_FLOAT, ATTRS(activation, swiglu_read)},
    {0},
};
