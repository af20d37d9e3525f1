/* Mathematical functions of one operand. */
#include "spec/operators/elementwise.h"

static extent neg_combine(const void *attrs, const extent *operands, int32_t count)
{
    (void)attrs, (void)count;
    return extent_times(operands[0], -1);
}

static extent abs_combine(const void *attrs, const extent *operands, int32_t count)
{
    (void)attrs, (void)count;
    return extent_max(operands[0], extent_times(operands[0], -1));
}

static void is_inf_read(attribute_reader *reader, void *attrs)
{
    is_inf_attrs *signs = attrs;
    signs->negative = read_flag(reader, "detect_negative", true);
    signs->positive = read_flag(reader, "detect_positive", true);
}

#define UNARY .shape = same_shape_rule, .widen = WIDEN_HALVES, .flags = OP_ELEMENTWISE

const op_schema unary_schemas[] = {
    {"Abs", "T -> T", TYPES_NUMBER, UNARY, .combine = abs_combine},
    {"Acos", "T -> T", TYPES_FLOAT, UNARY},
    {"Acosh", "T -> T", TYPES_FLOAT, UNARY},
    {"Asin", "T -> T", TYPES_FLOAT, UNARY},
    {"Asinh", "T -> T", TYPES_FLOAT, UNARY},
    {"Atan", "T -> T", TYPES_FLOAT, UNARY},
    {"Atanh", "T -> T", TYPES_FLOAT, UNARY},
    {"BitwiseNot", "T -> T", TYPES_INTEGER, UNARY},
    {"Ceil", "T -> T", TYPES_FLOAT, UNARY},
    {"Cos", "T -> T", TYPES_FLOAT, UNARY},
    {"Cosh", "T -> T", TYPES_FLOAT, UNARY},
    {"Erf", "T -> T", TYPES_NUMBER, UNARY},
    {"Exp", "T -> T", TYPES_FLOAT, UNARY},
    {"Expm1", "T -> T", TYPES_FLOAT, UNARY},
    {"Floor", "T -> T", TYPES_FLOAT, UNARY},
    {"IsInf", "T -> bool", TYPES_FLOAT | TYPES_FLOAT8, ATTRS(is_inf_attrs, is_inf_read), UNARY},
    {"IsNaN", "T -> bool", TYPES_FLOAT | TYPES_FLOAT8, UNARY},
    {"Log", "T -> T", TYPES_FLOAT, UNARY},
    {"Log1p", "T -> T", TYPES_FLOAT, UNARY},
    {"Neg", "T -> T", TYPES_FLOAT | TYPES_SIGNED, UNARY, .combine = neg_combine},
    {"Reciprocal", "T -> T", TYPES_FLOAT, UNARY},
    {"Round", "T -> T", TYPES_FLOAT, UNARY},
    {"Sign", "T -> T", TYPES_NUMBER, UNARY},
    {"Sin", "T -> T", TYPES_FLOAT, UNARY},
    {"Sinh", "T -> T", TYPES_FLOAT, UNARY},
    {"Sqrt", "T -> T", TYPES_FLOAT, UNARY},
    {"Tan", "T -> T", TYPES_FLOAT, UNARY},
    {0},
};
