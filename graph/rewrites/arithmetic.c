/* Drops arithmetic and casts that change nothing, and turns small powers into products. */
#include <math.h>

#include "graph/rewriter/rewrite.h"
#include "spec/operators/cast.h"

/* ---- Arithmetic ---- */

/* Whether c is exactly this number, and the result has the shape of x. A pattern's own numbers are approximate. */
static bool operand_is(const match *m, double wanted)
{
    double number;
    return constant_scalar(matched(m, "c"), &number) && number == wanted && !signbit(number) == !signbit(wanted) &&
           type_same_shape(&matched(m, "x")->type, &match_root(m)->outputs[0]->type);
}

static value *without_one(builder *b, const match *m)
{
    (void)b;
    return operand_is(m, 1) ? matched(m, "x") : NULL;
}

/* Adding a float 0 stays, since it turns -0 into 0. */
static value *without_zero(builder *b, const match *m)
{
    (void)b;
    value *x = matched(m, "x");
    bool adds_float = node_is(match_root(m), "Add") && dtype_in(x->type.dtype, TYPES_FLOAT);
    return operand_is(m, adds_float ? -0.0 : 0.0) ? x : NULL;
}

static value *power_as_product(builder *b, const match *m)
{
    value *x = matched(m, "x");
    if (!dtype_in(x->type.dtype, TYPES_FLOAT))
        return NULL;
    if (operand_is(m, 2))
        return BUILD(b, "Mul", x, x);
    return operand_is(m, 3) ? BUILD(b, "Mul", BUILD(b, "Mul", x, x), x) : NULL;
}

/* ---- Casts ---- */

static value *without_idle_cast(builder *b, const match *m)
{
    (void)b;
    const cast_attrs *attrs = match_root(m)->attrs;
    value *x = matched(m, "x");
    return attrs->to == x->type.dtype ? x : NULL;
}

/* Between two widened operators, a number need not be rounded to the model's narrow float and back. */
static value *without_widening_pair(builder *b, const match *m)
{
    (void)b;
    const cast_attrs *narrowing = matched_node(m, "middle")->attrs;
    const cast_attrs *widened = match_root(m)->attrs;
    value *x = matched(m, "x");
    bool both_inserted = narrowing->widening && widened->widening;
    return both_inserted && dtype_in(narrowing->to, TYPES_FLOAT) && widened->to == x->type.dtype ? x : NULL;
}

static bool holds_every_value(clika_dtype wide, clika_dtype narrow)
{
    if (narrow == CLIKA_BOOL)
        return dtype_in(wide, TYPES_NUMBER);
    if (clika_dtype_bits(wide) <= clika_dtype_bits(narrow))
        return false;
    if (dtype_in(narrow, TYPES_FLOAT))
        return dtype_in(wide, TYPES_FLOAT);
    return dtype_in(narrow, TYPES_INTEGER) && dtype_in(wide, TYPES_SIGNED);
}

static value *without_exact_cast(builder *b, const match *m)
{
    value *x = matched(m, "x");
    if (!holds_every_value(matched(m, "middle")->type.dtype, x->type.dtype))
        return NULL;
    return build_like(b, match_root(m), &x);
}

const rewrite_rule arithmetic_rules[] = {
    {"times-one", "Mul|Div|Pow(x, #c)", .build = without_one},
    {"plus-zero", "Add|Sub(x, #c)", .build = without_zero},
    {"small-power", "Pow(x, #c)", .build = power_as_product},
    {"neg-neg", "Neg(&Neg(x))", .becomes = "x"},
    {"not-not", "Not(&Not(x))", .becomes = "x"},
    {"idle-cast", "Cast(x)", .build = without_idle_cast},
    {"widening-pair", "Cast(middle:&Cast(x))", .build = without_widening_pair},
    {"exact-cast", "Cast(middle:&Cast(x))", .build = without_exact_cast},
    {0},
};
