/* Drops arithmetic and casts that change nothing, and turns small powers into products. */
#include <math.h>

#include "graph/rewriter/rewrite.h"
#include "spec/operators/cast.h"

/* ---- Arithmetic ---- */

static bool keeps_shape(const builder *b, const match *m)
{
    (void)b;
    if (!type_same_shape(&matched(m, "x")->type, &match_root(m)->outputs[0]->type))
        return decline(m, "the constant may change the shape");
    return true;
}

static value *without_zero(builder *b, const match *m)
{
    (void)b;
    const node *root = match_root(m);
    value *x = matched(m, "x");
    double zero = 0;
    constant_scalar(root->inputs[root->inputs[0] == x], &zero);
    bool adds_negative_zero = node_is(root, "Add") == (signbit(zero) != 0);
    if (dtype_in(x->type.dtype, TYPES_FLOAT) && !adds_negative_zero)
        return decline(m, "a zero of this sign turns -0 into 0");
    return x;
}

static bool raises_floats(const builder *b, const match *m)
{
    if (!dtype_in(matched(m, "x")->type.dtype, TYPES_FLOAT))
        return decline(m, "the base is an integer");
    return keeps_shape(b, m);
}

/* ---- Casts ---- */

static value *without_idle_cast(builder *b, const match *m)
{
    (void)b;
    const cast_attrs *attrs = match_root(m)->attrs;
    value *x = matched(m, "x");
    if (attrs->to != x->type.dtype)
        return decline(m, "the Cast changes the type");
    return x;
}

/* Between two widened operators, a number need not be rounded to the model's narrow float and back. */
static value *without_widening_pair(builder *b, const match *m)
{
    (void)b;
    const cast_attrs *narrowing = matched_node(m, "middle")->attrs;
    const cast_attrs *widened = match_root(m)->attrs;
    value *x = matched(m, "x");
    if (!narrowing->widening)
        return decline(m, "the model itself narrows");
    if (!widened->widening)
        return decline(m, "the model itself widens");
    if (!dtype_in(narrowing->to, TYPES_FLOAT))
        return decline(m, "narrowing an integer wraps it");
    if (widened->to != x->type.dtype)
        return decline(m, "the second Cast does not lead back");
    return x;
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
        return decline(m, "the first Cast may change a value");
    return build_like(b, match_root(m), &x);
}

const rewrite_rule arithmetic_rules[] = {
    {"times-one", "Mul|Div|Pow(x, 1)", .becomes = "x", .applies = keeps_shape},
    {"plus-zero", "Add|Sub(x, 0)", .build = without_zero, .applies = keeps_shape},
    {"square", "Pow(x, 2)", .becomes = "Mul(x, x)", .applies = raises_floats},
    {"cube", "Pow(x, 3)", .becomes = "Mul(Mul(x, x), x)", .applies = raises_floats},
    {"neg-neg", "Neg(&Neg(x))", .becomes = "x"},
    {"not-not", "Not(&Not(x))", .becomes = "x"},
    {"idle-cast", "Cast(x)", .build = without_idle_cast},
    {"widening-pair", "Cast(middle:&Cast(x))", .build = without_widening_pair},
    {"exact-cast", "Cast(middle:&Cast(x))", .build = without_exact_cast},
    {0},
};
