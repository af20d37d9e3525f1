#include "graph/builder/fractions.h"

#include <float.h>
#include <math.h>

/* Up to this, an f32 holds a numerator exactly, and a rounded quotient stays on its side of every integer. */
enum { LARGEST_EXACT = 1 << (FLT_MANT_DIG - 1) };

enum { MAX_VISITS = 64 };

typedef struct fraction {
    extent numerator, denominator; /* the denominator is positive */
} fraction;

static fraction whole(extent number)
{
    return (fraction){number, extent_of(1)};
}

static bool is_small(extent number)
{
    return extent_range(number).min >= -LARGEST_EXACT && extent_range(number).max <= LARGEST_EXACT;
}

/* Whether the float equals the fraction. One that does not is good only for rounding to an integer. */
static bool is_exact(fraction number)
{
    return extent_is_constant(number.denominator) && __builtin_popcountll((uint64_t)number.denominator.constant) == 1;
}

static bool constant_fraction(double number, fraction *result)
{
    int64_t denominator = 1;
    while (number != floor(number) && denominator <= LARGEST_EXACT) {
        number *= 2;
        denominator *= 2;
    }
    if (!(fabs(number) <= LARGEST_EXACT))
        return false;
    *result = (fraction){extent_of((int64_t)number), extent_of(denominator)};
    return true;
}

static bool find_fraction(const value *source, int64_t index, int32_t *visits, fraction *result);

static bool find_arithmetic(const node *op, int64_t index, int32_t *visits, fraction *result)
{
    fraction operands[2];
    for (int32_t i = 0; i < 2; i++) {
        if (!type_is_fixed(&op->inputs[i]->type))
            return false;
        extent count = type_count(&op->inputs[i]->type);
        bool lines_up = extent_is(count, 1) || extent_same(count, type_count(&op->outputs[0]->type));
        if (!lines_up || !find_fraction(op->inputs[i], extent_is(count, 1) ? 0 : index, visits, &operands[i]) ||
            !is_exact(operands[i]))
            return false;
    }
    fraction a = operands[0];
    fraction b = operands[1];
    extent left = extent_mul(a.numerator, b.denominator);
    extent right = extent_mul(b.numerator, a.denominator);
    if (node_is(op, "Div")) {
        *result = (fraction){left, right};
        return extent_range(right).min > 0;
    }
    result->denominator = extent_mul(a.denominator, b.denominator);
    if (node_is(op, "Mul"))
        result->numerator = extent_mul(a.numerator, b.numerator);
    else
        result->numerator = node_is(op, "Add") ? extent_add(left, right) : extent_sub(left, right);
    return true;
}

static bool find_joined(const node *op, int64_t index, int32_t *visits, fraction *result)
{
    for (int32_t i = 0; i < op->input_count && type_is_fixed(&op->inputs[i]->type); i++) {
        int64_t count = type_count(&op->inputs[i]->type).constant;
        if (index < count)
            return find_fraction(op->inputs[i], index, visits, result);
        index -= count;
    }
    return false;
}

static bool find_computed(const node *op, int64_t index, int32_t *visits, fraction *result)
{
    if (op->schema->flags & OP_VIEW || node_is(op, "Cast"))
        return find_fraction(op->inputs[0], index, visits, result);
    if (node_is(op, "Concat") && op->outputs[0]->type.rank == 1)
        return find_joined(op, index, visits, result);
    if (node_is(op, "Add") || node_is(op, "Sub") || node_is(op, "Mul") || node_is(op, "Div"))
        return find_arithmetic(op, index, visits, result);
    if (!(node_is(op, "Floor") || node_is(op, "Ceil")) || !find_fraction(op->inputs[0], index, visits, result))
        return false;
    *result =
        whole((node_is(op, "Floor") ? extent_floor_div : extent_ceil_div)(result->numerator, result->denominator));
    return true;
}

static bool find_fraction(const value *source, int64_t index, int32_t *visits, fraction *result)
{
    const tensor_type *type = &source->type;
    if (++*visits > MAX_VISITS || !type_is_fixed(type))
        return false;
    bool is_real = dtype_in(type->dtype, TYPE(F32) | TYPE(F64));
    bool found = false;
    if (type->elements) {
        *result = whole(type->elements[index]);
        found = true;
    } else if (type->data && (is_real || dtype_in(type->dtype, TYPES_SIGNED))) {
        found = constant_fraction(element_as_number(type->dtype, type->data, index), result);
    } else if (is_real && source->producer) {
        found = find_computed(source->producer, index, visits, result);
    }
    return found && is_small(result->numerator) && is_small(result->denominator);
}

bool truncated_extent(const value *source, int64_t index, extent *result)
{
    int32_t visits = 0;
    fraction number;
    if (!find_fraction(source, index, &visits, &number))
        return false;
    *result = extent_truncating_div(number.numerator, number.denominator);
    return true;
}
