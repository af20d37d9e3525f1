/* Arithmetic on operands that broadcast. */
#include "spec/lowering/formula.h"
#include "spec/operators/elementwise.h"

void binary_read(attribute_reader *reader, void *attrs)
{
    binary_attrs *alignment = attrs;
    bool broadcasts = read_flag(reader, "broadcast", false);
    if (reader->opset >= 7 || !has_attribute(reader, "axis") || !broadcasts)
        return;
    alignment->from_axis = true;
    alignment->axis = (int32_t)read_int_within(reader, "axis", 0, -CLIKA_MAX_RANK, CLIKA_MAX_RANK);
}

/* The slopes of an old PRelu are one for each channel. */
static void prelu_read(attribute_reader *reader, void *attrs)
{
    ((binary_attrs *)attrs)->from_axis = reader->opset < 7;
}

static void mod_read(attribute_reader *reader, void *attrs)
{
    *(mod_attrs *)attrs = (mod_attrs){.truncates = read_flag(reader, "fmod", false)};
}

static void bit_shift_read(attribute_reader *reader, void *attrs)
{
    static const char *const directions[] = {"RIGHT", "LEFT", NULL};
    require_attribute(reader, "direction");
    *(bit_shift_attrs *)attrs = (bit_shift_attrs){.left = read_choice(reader, "direction", directions) != 0};
}

clika_status broadcast_rule(shape_context *cx)
{
    extent shape[CLIKA_MAX_RANK];
    int32_t rank = 0;
    for (int32_t i = 0; i < cx->input_count; i++)
        TRY(shape_broadcast(cx, &rank, shape, cx->inputs[i]->rank, cx->inputs[i]->shape));
    return set_output(cx, 0, rank, shape);
}

static extent add_combine(const void *attrs, const extent *operands, int32_t count)
{
    (void)attrs, (void)count;
    return extent_add(operands[0], operands[1]);
}

static extent sub_combine(const void *attrs, const extent *operands, int32_t count)
{
    (void)attrs, (void)count;
    return extent_sub(operands[0], operands[1]);
}

static extent mul_combine(const void *attrs, const extent *operands, int32_t count)
{
    (void)attrs, (void)count;
    return extent_mul(operands[0], operands[1]);
}

static extent div_combine(const void *attrs, const extent *operands, int32_t count)
{
    (void)attrs, (void)count;
    return extent_truncating_div(operands[0], operands[1]);
}

static extent min_combine(const void *attrs, const extent *operands, int32_t count)
{
    (void)attrs, (void)count;
    return extent_min(operands[0], operands[1]);
}

static extent max_combine(const void *attrs, const extent *operands, int32_t count)
{
    (void)attrs, (void)count;
    return extent_max(operands[0], operands[1]);
}

static extent mod_combine(const void *attrs, const extent *operands, int32_t count)
{
    (void)count;
    extent a = operands[0];
    extent b = operands[1];
    bool truncates = ((const mod_attrs *)attrs)->truncates;
    extent remainder = truncates ? extent_sub(a, extent_mul(extent_truncating_div(a, b), b)) : extent_mod(a, b);
    return extent_select(extent_equal(b, extent_of(0)), extent_of(0), remainder);
}

#define ALIGNED ATTRS(binary_attrs, binary_read)
#define ORDERED .shape = broadcast_rule, .widen = WIDEN_HALVES, .flags = OP_ELEMENTWISE | OP_IN_PLACE
#define COMMUTATIVE \
    .shape = broadcast_rule, .widen = WIDEN_HALVES, .flags = OP_ELEMENTWISE | OP_IN_PLACE | OP_COMMUTATIVE

/* Max, Mean, Min and Sum expand into nodes of two inputs. */
const op_schema arithmetic_schemas[] = {
    {"Add", "T, T -> T", TYPES_NUMBER, ALIGNED, COMMUTATIVE, .combine = add_combine},
    {"BitShift", "T, T -> T", TYPES_INTEGER, ATTRS(bit_shift_attrs, bit_shift_read), ORDERED},
    {"BitwiseAnd", "T, T -> T", TYPES_INTEGER, COMMUTATIVE},
    {"BitwiseOr", "T, T -> T", TYPES_INTEGER, COMMUTATIVE},
    {"BitwiseXor", "T, T -> T", TYPES_INTEGER, COMMUTATIVE},
    {"Div", "T, T -> T", TYPES_NUMBER, ALIGNED, ORDERED, .combine = div_combine},
    {"Max", "T... -> T", TYPES_NUMBER, COMMUTATIVE, .combine = max_combine},
    {"Mean", "T... -> T", TYPES_FLOAT},
    {"Min", "T... -> T", TYPES_NUMBER, COMMUTATIVE, .combine = min_combine},
    {"Mod", "T, T -> T", TYPES_NUMBER, ATTRS(mod_attrs, mod_read), ORDERED, .combine = mod_combine},
    {"Mul", "T, T -> T", TYPES_NUMBER, ALIGNED, COMMUTATIVE, .combine = mul_combine},
    {"PRelu", "T, T -> T", TYPES_NUMBER, ATTRS(binary_attrs, prelu_read), ORDERED},
    {"Pow", "T, U -> T", TYPES_FLOAT | TYPES_INDEX, TYPES_NUMBER, ALIGNED, ORDERED},
    {"Sub", "T, T -> T", TYPES_NUMBER, ALIGNED, ORDERED, .combine = sub_combine},
    {"Sum", "T... -> T", TYPES_NUMBER},
    {"clika.Formula", "f32... -> f32", .attrs_size = sizeof(formula_attrs), .shape = broadcast_rule,
     .flags = OP_ELEMENTWISE | OP_IN_PLACE},
    {0},
};
