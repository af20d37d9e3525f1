#include "tests/support/testing.h"

static void assert_typed_becomes(const char *dtype, const char *expression, const char *operators)
{
    const char *source = text("input x: %s[n, 5]; y = %s; output y", dtype, expression);
    assert_operators(source, "n=1:7:9", operators);
    assert_matches_unoptimized(source, "n=1:7:9", text("%s[7,5]{random -5 5}", dtype), 1e-5);
}

static void assert_becomes(const char *expression, const char *operators)
{
    assert_typed_becomes("f32", expression, operators);
}

/* ---- Arithmetic ---- */

static void arithmetic_that_changes_nothing_is_dropped(void **state)
{
    assert_becomes("Abs(Sub(Div(Mul(1.0, Pow(x, 1.0)), 1.0), 0.0))", "Abs");
    assert_becomes("Abs(Neg(Neg(Dropout(x))))", "Abs");
    assert_typed_becomes("i64", "Abs(Add(0, x))", "Abs");
}

static void arithmetic_that_changes_anything_stays(void **state)
{
    assert_becomes("Mul(x, 1.000001)", "Mul");
    assert_becomes("Div(1.0, x)", "Div");
    assert_becomes("Pow(1.0, x)", "Pow");
    assert_becomes("Sub(0.0, x)", "Sub");
    assert_becomes("Add(x, 0.0)", "Add");
    assert_becomes("Mul(x, f32[1,1,1]{1})", "Mul");
}

static void small_powers_become_products(void **state)
{
    assert_becomes("Pow(x, 2)", "Mul");
    assert_becomes("Pow(x, 3.0)", "Mul*2");
    assert_becomes("Pow(2.0, x)", "Pow");
}

/* ---- Casts ---- */

static void casts_that_lose_nothing_are_dropped(void **state)
{
    assert_becomes("Abs(Cast<to=f32>(x))", "Abs");
    assert_becomes("Abs(Cast<to=f32>(Cast<to=f64>(x)))", "Abs");
}

static void a_models_own_casts_keep_rounding(void **state)
{
    assert_becomes("Cast<to=f32>(Cast<to=f16>(x))", "Cast*2");
    assert_becomes("Abs(Cast<to=f32>(Neg(Cast<to=f16>(x))))", "Abs, Cast*4, Neg");
    assert_typed_becomes("i8", "Cast<to=i64>(Cast<to=u16>(x))", "Cast*2");
}

static void an_f16_graph_is_widened_only_at_its_ends(void **state)
{
    assert_typed_becomes("f16", "Abs(Floor(Neg(x)))", "Abs, Cast*2, Floor, Neg");
}

/* ---- Activations ---- */

static void swish_fuses_in_either_order_and_with_any_slope(void **state)
{
    assert_becomes("Mul(x, Sigmoid(x))", "Swish");
    assert_becomes("Mul(Sigmoid(Mul(1.702, x)), x)", "Swish");
}

static void a_sigmoid_of_something_else_is_no_swish(void **state)
{
    assert_becomes("Mul(x, Sigmoid(Add(x, 1.0)))", "Add, Mul, Sigmoid");
    assert_becomes("Mul(x, Sigmoid(Abs(x)))", "Abs, Mul, Sigmoid");
}

static void gelu_fuses_however_it_is_spelled(void **state)
{
    static const char *const gates[] = {
        "Add(Erf(Div(x, 1.4142135)), 1.0)",
        "Add(1.0, Erf(Mul(x, 0.70710678)))",
        "Sub(1.0, Erf(Mul(Neg(x), 0.70710678)))",
        "Add(Tanh(Mul(Add(x, Mul(Pow(x, 3.0), 0.044715)), 0.79788456)), 1.0)",
        "Add(1.0, Tanh(Mul(Mul(x, 0.79788456), Add(1.0, Mul(Mul(0.044715, x), x)))))",
    };
    for (size_t i = 0; i < COUNT_OF(gates); i++) {
        assert_becomes(text("Mul(Mul(x, %s), 0.5)", gates[i]), "Gelu");
        assert_becomes(text("Div(Mul(%s, x), 2.0)", gates[i]), "Gelu");
        assert_becomes(text("Mul(Mul(0.5, x), %s)", gates[i]), "Gelu");
        assert_becomes(text("Mul(x, Mul(0.5, %s))", gates[i]), "Gelu");
    }
}

static void other_constants_are_no_gelu(void **state)
{
    assert_becomes("Mul(Mul(x, Add(Erf(Div(x, 1.41)), 1.0)), 0.5)", "Add, Div, Erf, Mul*2");
    assert_becomes("Mul(Mul(x, Sub(1.0, Erf(Div(x, 1.4142135)))), 0.5)", "Div, Erf, Mul*2, Sub");
    assert_becomes("Mul(Mul(x, Sub(Erf(Div(x, -1.4142135)), 1.0)), 0.5)", "Div, Erf, Mul*2, Sub");
    assert_becomes("Mul(Mul(x, Add(Tanh(Mul(x, 0.79788456)), 1.0)), 0.5)", "Add, Mul*3, Tanh");
}

static void hard_swish_fuses_however_it_is_spelled(void **state)
{
    assert_becomes("Mul(x, HardSigmoid<alpha=0.16666667>(x))", "HardSwish");
    assert_becomes("Mul(x, Div(Clip(Add(x, 3.0), 0.0, 6.0), 6.0))", "HardSwish");
    assert_becomes("Mul(Mul(Clip(Add(x, 3.0), 0.0, 6.0), 0.16666667), x)", "HardSwish");
    assert_becomes("Div(Mul(x, Clip(Add(x, 3.0), 0.0, 6.0)), 6.0)", "HardSwish");
    assert_becomes("Mul(Mul(x, Min(Relu(Add(x, 3.0)), 6.0)), 0.16666667)", "HardSwish");
}

static void another_slope_is_no_hard_swish(void **state)
{
    assert_becomes("Mul(x, HardSigmoid(x))", "HardSigmoid, Mul");
    assert_becomes("Div(Clip(Add(x, 2.0), 0.0, 6.0), 6.0)", "Add, Clip, Div");
}

static void mish_fuses(void **state)
{
    assert_becomes("Mul(Tanh(Softplus(x)), x)", "Mish");
    assert_becomes("Mul(Tanh(Softplus(Neg(x))), x)", "Mul, Neg, Softplus, Tanh");
}

static void constant_bounds_become_relu_or_clip(void **state)
{
    assert_becomes("Max(0.0, x)", "Relu");
    assert_becomes("Min(Max(x, -1.0), 2.0)", "Clip");
    assert_becomes("Max(x, 1e-9)", "Max");
    assert_becomes("Min(Max(x, f32[5]{random}), 2.0)", "Max, Min");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(arithmetic_that_changes_nothing_is_dropped),
        cmocka_unit_test(arithmetic_that_changes_anything_stays),
        cmocka_unit_test(small_powers_become_products),
        cmocka_unit_test(casts_that_lose_nothing_are_dropped),
        cmocka_unit_test(a_models_own_casts_keep_rounding),
        cmocka_unit_test(an_f16_graph_is_widened_only_at_its_ends),
        cmocka_unit_test(swish_fuses_in_either_order_and_with_any_slope),
        cmocka_unit_test(a_sigmoid_of_something_else_is_no_swish),
        cmocka_unit_test(gelu_fuses_however_it_is_spelled),
        cmocka_unit_test(other_constants_are_no_gelu),
        cmocka_unit_test(hard_swish_fuses_however_it_is_spelled),
        cmocka_unit_test(another_slope_is_no_hard_swish),
        cmocka_unit_test(mish_fuses),
        cmocka_unit_test(constant_bounds_become_relu_or_clip),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
