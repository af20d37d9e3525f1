#include "tests/support/rules.h"

#define X "input x: f32[2,3]; output y;"

static void only_a_constant_that_changes_nothing_is_dropped(void **state)
{
    const char *grows = "the constant may change the shape";
    assert_miss(example_of("times-one", X "y = Mul(x, f32[1]{1})"), grows, "f32[1]", "f32[1,1,1]");

    rule_example sum = example_of("plus-zero", X "y = Add(f32[1]{-0.0}, x)");
    assert_miss(sum, grows, "f32[1]", "f32[1,1,1]");
    assert_miss(sum, "a zero of this sign turns -0 into 0", "-0.0", "0.0");
    assert_miss(example_of("plus-zero", X "y = Sub(x, 0.0)"), "a zero of this sign turns -0 into 0", "0.0", "-0.0");
    example_of("plus-zero", "input x: i32[3]; y = Add(x, i32[]{0}); output y");
}

static void small_powers_of_floats_become_products(void **state)
{
    const rule_example powers[] = {example_of("square", X "y = Pow(x, f32[1]{2})"),
                                   example_of("cube", X "y = Pow(x, f32[1]{3})")};
    for (size_t i = 0; i < COUNT_OF(powers); i++) {
        assert_miss(powers[i], "the base is an integer", "x: f32", "x: i32");
        assert_miss(powers[i], "the constant may change the shape", "f32[1]", "f32[1,1,1]");
    }
}

static void double_negations_cancel(void **state)
{
    example_of("neg-neg", X "y = Neg(Neg(x))");
    example_of("not-not", "input x: bool[9]; y = Not(Not(x)); output y");
}

static void casts_that_may_change_a_value_stay(void **state)
{
    assert_miss(example_of("idle-cast", X "y = Cast<to=f32>(x)"), "the Cast changes the type", "to=f32", "to=i32");

    rule_example exact = example_of("exact-cast", "input x: i8[64]; y = Cast<to=f32>(Cast<to=i16>(x)); output y");
    const char *lossy = "the first Cast may change a value";
    assert_miss(exact, lossy, "i16", "u16");
    assert_miss(exact, lossy, "i16", "u8");
    assert_miss(exact, lossy, "i16", "bool");
    assert_miss(exact, lossy, "i16", "i32", "i8", "f16");
    assert_miss(exact, lossy, "i16", "f16", "i8", "f32");
}

static void only_the_rounding_between_widened_floats_is_dropped(void **state)
{
    rule_example pair = example_of("widening-pair", "input x: f16[2,2]; t = Relu(x); y = Max(t, x); output y");
    assert_miss(pair, "the model itself narrows", "x: f16[2,2]", "x: f16[2,2], z: f32[2,2]", "Relu(x)",
                "Cast<to=f16>(z)");
    assert_miss(pair, "the model itself widens", "Max(t, x)", "Cast<to=f32>(t)");
    assert_miss(pair, "the second Cast does not lead back", "Max(t, x)", "Det(t)");
    assert_miss(pair, "narrowing an integer wraps it", "f16", "i32", "Relu(x)", "MatMul(x, x)", "Max", "MatMul");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_constant_that_changes_nothing_is_dropped),
        cmocka_unit_test(small_powers_of_floats_become_products),
        cmocka_unit_test(double_negations_cancel),
        cmocka_unit_test(casts_that_may_change_a_value_stay),
        cmocka_unit_test(only_the_rounding_between_widened_floats_is_dropped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
