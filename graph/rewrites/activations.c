/* Recognises activations that are spelled out. */
#include <math.h>

#include "graph/rewriter/rewrite.h"
#include "spec/base/integers.h"

/* ---- Exporters spell the argument of a gate in many ways, so it is compared as a polynomial in x ---- */

enum { TERMS = 4, MAX_DEPTH = 6 };

typedef struct polynomial {
    double at[TERMS]; /* the coefficient of each power, from the 0th */
} polynomial;

static polynomial add_multiple(polynomial sum, double factor, polynomial added)
{
    for (int i = 0; i < TERMS; i++)
        sum.at[i] += factor * added.at[i];
    return sum;
}

/* False when the degree grows too high. */
static bool multiply(polynomial a, polynomial b, polynomial *product)
{
    *product = (polynomial){0};
    for (int i = 0; i < TERMS; i++) {
        for (int j = 0; j < TERMS; j++) {
            if (i + j < TERMS)
                product->at[i + j] += a.at[i] * b.at[j];
            else if (a.at[i] != 0 && b.at[j] != 0)
                return false;
        }
    }
    return true;
}

static bool polynomial_of(const value *result, const value *x, int depth, polynomial *found)
{
    *found = (polynomial){{0, result == x}};
    if (result == x || constant_scalar(result, &found->at[0]))
        return true;
    const node *op = result->producer;
    if (depth == MAX_DEPTH || !op || !(op->schema->flags & OP_ELEMENTWISE))
        return false;

    polynomial a;
    polynomial b;
    if (!polynomial_of(op->inputs[0], x, depth + 1, &a))
        return false;
    if (node_is(op, "Neg")) {
        *found = add_multiple((polynomial){0}, -1, a);
        return true;
    }
    double divisor;
    if (node_is(op, "Div") && constant_scalar(op->inputs[1], &divisor) && divisor != 0) {
        *found = add_multiple((polynomial){0}, 1 / divisor, a);
        return true;
    }
    bool adds = node_is(op, "Add");
    if (!(adds || node_is(op, "Mul")) || !polynomial_of(op->inputs[1], x, depth + 1, &b))
        return false;
    if (!adds)
        return multiply(a, b, found);
    *found = add_multiple(a, 1, b);
    return true;
}

/* Exporters write constants to as few as five digits. */
static bool is_about(double number, double wanted)
{
    return fabs(number - wanted) <= 2e-5 * fabs(wanted);
}

static bool is_near(polynomial found, polynomial wanted)
{
    for (int i = 0; i < TERMS; i++) {
        if (!is_about(found.at[i], wanted.at[i]))
            return false;
    }
    return true;
}

static bool read_argument(const match *m, polynomial *argument)
{
    if (!polynomial_of(matched(m, "u"), matched(m, "x"), 0, argument))
        return decline(m, "the gate's argument is no small polynomial in what it gates");
    return true;
}

/* ---- Spelled-out activations ---- */

/* In f64, a constant of a few digits is not the exact one. A known rank lets the driver see a constant add axes. */
static bool is_plain_f32(const builder *b, const match *m)
{
    (void)b;
    const tensor_type *result = &match_root(m)->outputs[0]->type;
    if (result->dtype != CLIKA_F32)
        return decline(m, "the activation is not of f32");
    if (result->rank == RANK_UNKNOWN)
        return decline(m, "the activation's rank is unknown");
    return true;
}

static value *build_swish(builder *b, const match *m)
{
    value *x = matched(m, "x");
    polynomial argument;
    if (!read_argument(m, &argument))
        return NULL;
    activation swish = {ACTIVATION_SILU, (float)argument.at[1]};
    if (argument.at[0] != 0 || argument.at[2] != 0 || argument.at[3] != 0)
        return decline(m, "the sigmoid's argument is no multiple of what it gates");
    if (!isnormal(swish.alpha))
        return decline(m, "the sigmoid's slope is 0, or beyond the range of f32");
    return BUILD_WITH(b, "Swish", &swish, x);
}

/* gate is erf or tanh of u. It is added to 1, or else subtracted from it with u negated, as erfc is. */
static value *build_gelu(builder *b, const match *m)
{
    value *x = matched(m, "x");
    double sign = node_is(matched_node(m, "sum"), "Add") ? 1 : -1;
    double slope = sign * sqrt(M_2_PI);
    bool exact = node_is(matched_node(m, "gate"), "Erf");
    polynomial wanted = exact ? (polynomial){{0, sign * M_SQRT1_2}} : (polynomial){{0, slope, 0, slope * 0.044715}};
    polynomial argument;
    if (!read_argument(m, &argument))
        return NULL;
    if (!is_near(argument, wanted))
        return decline(m, "the gate's coefficients are not Gelu's");
    return BUILD_WITH(b, "Gelu", &(activation){exact ? ACTIVATION_GELU : ACTIVATION_GELU_TANH}, x);
}

static value *build_hard_swish(builder *b, const match *m)
{
    const activation *gate = matched_node(m, "gate")->attrs;
    if (!is_about(gate->alpha, 1.0 / 6))
        return decline(m, "the gate's slope is not a sixth");
    if (!is_about(gate->beta, 0.5))
        return decline(m, "the gate's offset is not a half");
    return BUILD(b, "HardSwish", matched(m, "x"));
}

static value *build_hard_sigmoid(builder *b, const match *m)
{
    return BUILD_WITH(b, "HardSigmoid", (&(activation){ACTIVATION_HARD_SIGMOID, 1.0F / 6, 0.5F}), matched(m, "x"));
}

/* Leaves bound as it is when the match has no such name. */
static bool read_bound(const match *m, const char *name, double *bound)
{
    if (matched(m, name) && !constant_scalar(matched(m, name), bound))
        return decline(m, "a bound is not a single number");
    if (isnan(*bound))
        return decline(m, "a bound is NaN");
    return true;
}

/* Min of Relu, or of Max, with one number each. */
static value *build_clip(builder *b, const match *m)
{
    double low = 0;
    double high = 0;
    if (!read_bound(m, "low", &low) || !read_bound(m, "high", &high))
        return NULL;
    return BUILD(b, "Clip", matched(m, "x"), build_scalar(b, CLIKA_F32, low), build_scalar(b, CLIKA_F32, high));
}

#define GELU_GATE "sum:Add|Sub(1, gate:Erf|Tanh(u))"
#define RELU6_GATE "Clip(Add(x, 3), 0, 6)"

const rewrite_rule activation_rules[] = {
    {"swish", "Mul(x, Sigmoid(u))", .build = build_swish, .applies = is_plain_f32},
    {"mish", "Mul(x, Tanh(Softplus(x)))", .becomes = "Mish(x)", .applies = is_plain_f32},

    {"gelu-halved-last", "Mul(Mul(x, " GELU_GATE "), 0.5)", .build = build_gelu, .applies = is_plain_f32},
    {"gelu-over-two", "Div(Mul(x, " GELU_GATE "), 2)", .build = build_gelu, .applies = is_plain_f32},
    {"gelu-halved-first", "Mul(Mul(x, 0.5), " GELU_GATE ")", .build = build_gelu, .applies = is_plain_f32},
    {"gelu-halved-gate", "Mul(x, Mul(" GELU_GATE ", 0.5))", .build = build_gelu, .applies = is_plain_f32},

    {"relu", "Max(x, 0)", .becomes = "Relu(x)", .applies = is_plain_f32},
    {"clip", "Min(Max(x, #low), #high)", .build = build_clip, .applies = is_plain_f32},
    {"clip-relu", "Min(Relu(x), #high)", .build = build_clip, .applies = is_plain_f32},

    {"hard-sigmoid-over-six", "Div(" RELU6_GATE ", 6)", .build = build_hard_sigmoid, .applies = is_plain_f32},
    {"hard-sigmoid-sixth", "Mul(" RELU6_GATE ", 0.16666667)", .build = build_hard_sigmoid, .applies = is_plain_f32},
    {"hard-swish", "Mul(x, gate:HardSigmoid(x))", .build = build_hard_swish, .applies = is_plain_f32},
    {"hard-swish-over-six", "Div(Mul(x, " RELU6_GATE "), 6)", .becomes = "HardSwish(x)", .applies = is_plain_f32},
    {"hard-swish-sixth", "Mul(Mul(x, " RELU6_GATE "), 0.16666667)", .becomes = "HardSwish(x)", .applies = is_plain_f32},
    {0},
};
