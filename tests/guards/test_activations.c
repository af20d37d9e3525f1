#include "tests/support/rules.h"

#define GATE "Add(1.0, Erf(Mul(x, 0.70710678)))"
#define RELU6 "Clip(Add(x, 3.0), 0.0, 6.0)"

/* Every rule asks for a known rank. */
static rule_example activation(const char *rule, const char *spelling)
{
    rule_example example = example_of(rule, text("input x: f32[3,9]; y = %s; output y", spelling));
    assert_miss(example, "the activation's rank is unknown", "f32[3,9]", "f32");
    return example;
}

static void every_spelling_is_recognised(void **state)
{
    activation("mish", "Mul(x, Tanh(Softplus(x)))");
    activation("gelu-over-two", "Div(Mul(x, " GATE "), 2.0)");
    activation("gelu-halved-first", "Mul(Mul(x, 0.5), " GATE ")");
    activation("gelu-halved-gate", "Mul(x, Mul(" GATE ", 0.5))");
    activation("relu", "Max(x, 0.0)");
    activation("clip-relu", "Min(Relu(x), 0.5)");
    activation("hard-sigmoid-over-six", "Div(" RELU6 ", 6.0)");
    activation("hard-sigmoid-sixth", "Mul(" RELU6 ", 0.16666667)");
    activation("hard-swish-over-six", "Div(Mul(x, " RELU6 "), 6.0)");
    activation("hard-swish-sixth", "Mul(Mul(x, " RELU6 "), 0.16666667)");
}

static void swish_gates_by_a_multiple(void **state)
{
    rule_example swish = activation("swish", "Mul(x, Sigmoid(Mul(x, f32[]{1.5})))");
    const char *argument = "Mul(x, f32[]{1.5})";
    const char *no_multiple = "the sigmoid's argument is no multiple of what it gates";
    assert_miss(swish, "the activation is not of f32", "f32", "f64");
    assert_miss(swish, "the gate's argument is no small polynomial in what it gates", argument, "Abs(x)");
    assert_miss(swish, no_multiple, argument, "Add(x, 1.0)");
    assert_miss(swish, no_multiple, argument, "Add(x, Mul(x, x))");
    assert_miss(swish, no_multiple, argument, "Add(x, Pow(x, 3.0))");
    assert_miss(swish, "the sigmoid's slope is 0, or beyond the range of f32", "1.5", "0");
}

static void gates_need_their_own_coefficients(void **state)
{
    rule_example gelu = activation("gelu-halved-last", "Mul(Mul(x, " GATE "), 0.5)");
    assert_miss(gelu, "the gate's coefficients are not Gelu's", "0.70710678", "0.71");
    assert_miss(gelu, "the gate's coefficients are not Gelu's", "Erf", "Tanh");
    assert_miss(gelu, "the gate's argument is no small polynomial in what it gates", "Erf(Mul(x", "Erf(Mul(Abs(x)");

    rule_example hard = activation("hard-swish", "Mul(x, HardSigmoid<alpha=0.16666667, beta=0.5>(x))");
    assert_miss(hard, "the gate's slope is not a sixth", "0.16666667", "0.2");
    assert_miss(hard, "the gate's offset is not a half", "0.5", "0.6");
}

static void bounds_must_be_numbers(void **state)
{
    rule_example clip = activation("clip", "Min(Max(x, -0.25), 0.5)");
    static const char *const bounds[] = {"-0.25", "0.5"};
    for (size_t i = 0; i < COUNT_OF(bounds); i++) {
        assert_miss(clip, "a bound is not a single number", bounds[i], "f32[9]{random}");
        assert_miss(clip, "a bound is NaN", bounds[i], "f32[]{nan}");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_spelling_is_recognised),
        cmocka_unit_test(swish_gates_by_a_multiple),
        cmocka_unit_test(gates_need_their_own_coefficients),
        cmocka_unit_test(bounds_must_be_numbers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
