/* Comparisons, and operators on their results. */
#include "spec/operators/elementwise.h"

static extent equal_combine(const void *attrs, const extent *operands, int32_t count)
{
    (void)attrs, (void)count;
    return extent_equal(operands[0], operands[1]);
}

static extent less_combine(const void *attrs, const extent *operands, int32_t count)
{
    (void)attrs, (void)count;
    return extent_less(operands[0], operands[1]);
}

static extent less_or_equal_combine(const void *attrs, const extent *operands, int32_t count)
{
    (void)attrs, (void)count;
    return extent_less_equal(operands[0], operands[1]);
}

static extent greater_combine(const void *attrs, const extent *operands, int32_t count)
{
    (void)attrs, (void)count;
    return extent_less(operands[1], operands[0]);
}

static extent greater_or_equal_combine(const void *attrs, const extent *operands, int32_t count)
{
    (void)attrs, (void)count;
    return extent_less_equal(operands[1], operands[0]);
}

static extent and_combine(const void *attrs, const extent *operands, int32_t count)
{
    (void)attrs, (void)count;
    return extent_and(operands[0], operands[1]);
}

static extent or_combine(const void *attrs, const extent *operands, int32_t count)
{
    (void)attrs, (void)count;
    return extent_or(operands[0], operands[1]);
}

static extent xor_combine(const void *attrs, const extent *operands, int32_t count)
{
    (void)attrs, (void)count;
    return extent_not(extent_equal(operands[0], operands[1]));
}

static extent not_combine(const void *attrs, const extent *operands, int32_t count)
{
    (void)attrs, (void)count;
    return extent_not(operands[0]);
}

static extent where_combine(const void *attrs, const extent *operands, int32_t count)
{
    (void)attrs, (void)count;
    return extent_select(operands[0], operands[1], operands[2]);
}

#define ALIGNED ATTRS(binary_attrs, binary_read)
#define ORDERED .shape = broadcast_rule, .widen = WIDEN_HALVES, .flags = OP_ELEMENTWISE
#define COMMUTATIVE .shape = broadcast_rule, .widen = WIDEN_HALVES, .flags = OP_ELEMENTWISE | OP_COMMUTATIVE

const op_schema logic_schemas[] = {
    {"And", "bool, bool -> bool", ALIGNED, COMMUTATIVE, .combine = and_combine},
    {"Equal", "T, T -> bool", TYPES_NUMBER | TYPE(BOOL) | TYPE(STRING), ALIGNED, COMMUTATIVE, .combine = equal_combine},
    {"Greater", "T, T -> bool", TYPES_NUMBER, ALIGNED, ORDERED, .combine = greater_combine},
    {"GreaterOrEqual", "T, T -> bool", TYPES_NUMBER, ORDERED, .combine = greater_or_equal_combine},
    {"Less", "T, T -> bool", TYPES_NUMBER, ALIGNED, ORDERED, .combine = less_combine},
    {"LessOrEqual", "T, T -> bool", TYPES_NUMBER, ORDERED, .combine = less_or_equal_combine},
    {"Not", "bool -> bool", ORDERED, .combine = not_combine},
    {"Or", "bool, bool -> bool", ALIGNED, COMMUTATIVE, .combine = or_combine},
    {"Where", "bool, T, T -> T", TYPES_ALL & ~TYPES_PACKED, ORDERED, .combine = where_combine},
    {"Xor", "bool, bool -> bool", ALIGNED, COMMUTATIVE, .combine = xor_combine},
    {0},
};
