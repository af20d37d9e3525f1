#include "tests/support/rules.h"

#define X "input x: f32[4,4,4,4]; output y;"
#define MEAN_SQUARE "Add(ReduceMean<keepdims=1>(Mul(x, x), [3]), f32[1]{0.5})"

static void only_a_root_mean_square_over_the_last_axes_is_a_norm(void **state)
{
    example_of("rms-norm-inverse", X "y = Mul(x, Div(1.0, Sqrt(" MEAN_SQUARE ")))");
    example_of("rms-norm-reciprocal", X "y = Mul(x, Reciprocal(Sqrt(" MEAN_SQUARE ")))");
    rule_example power = example_of("rms-norm-power", X "y = Mul(x, Pow(" MEAN_SQUARE ", -0.5))");
    assert_miss(power, "the norm is of integers", "x: f32", "x: i32", "f32[1]{0.5}", "i32[1]{1}");

    rule_example norm = example_of("rms-norm", X "y = Div(x, Sqrt(" MEAN_SQUARE "))");
    assert_miss(norm, "the mean drops its axes", "keepdims=1", "keepdims=0");
    assert_miss(norm, "the mean's axes are not a constant list", ", [3]", "");
    assert_miss(norm, "the mean's rank is unknown", "f32[4,4,4,4]", "f32", "[3]", "[-1]");
    assert_miss(norm, "the mean lists no axis", "[3]", "i64[0]{}");
    assert_miss(norm, "the mean is not over the last axes", "[3]", "[1, 3]");
    assert_miss(norm, "epsilon is not a single number", "f32[1]{0.5}", "f32[4]{1, 2, 3, 4}");
    const char *other_squares = "the mean is not of the squares of what is divided";
    assert_miss(norm, other_squares, "Mul(x, x)", "Mul(x, Sign(x))");
    assert_miss(norm, other_squares, "Mul(x, x)", "Mul(Sign(x), x)");
    assert_miss(norm, other_squares, "Mul(x, x)", "Pow(x, 4.0)");
}

static void centering_must_be_over_the_normalized_axes(void **state)
{
    rule_example norm = example_of("layer-norm", X "y = RMSNormalization(Sub(x, ReduceMean(x, [3])), f32[4]{random})");
    assert_miss(norm, "the mean and the norm are over different axes", "[3]", "[2, 3]");
    assert_miss(norm, "the mean is not over the last axes", "[3]", "[2]");
}

/* A scale that is not shaped as the normalized axes leaves the norm without one. */
static void a_norm_takes_one_scale_and_then_one_bias(void **state)
{
    const char *misshaped = "the operand is not shaped as the normalized axes";
    const char *rms = "Div(x, Sqrt(" MEAN_SQUARE "))";
    rule_example scale = example_of("rms-norm-scale", text(X "n = %s; y = Mul(n, f32[1,4]{random})", rms));
    assert_miss(scale, misshaped, "[1,4]", "[4,1]");
    assert_miss(scale, "the norm has a scale already", rms, "RMSNormalization(x, f32[4]{random})");

    scale = example_of("layer-norm-scale", X "n = LayerNormalization(x); y = Mul(n, f32[1,4]{random})");
    assert_miss(scale, misshaped, "[1,4]", "[4,1]");
    assert_miss(scale, "the norm has a scale already", "(x)", "(x, f32[4]{random})");
    assert_miss(scale, "the norm has a bias already", "(x)", "(x, _, f32[4]{random})");

    rule_example bias = example_of("layer-norm-bias", X "y = Add(LayerNormalization(x), f32[1,4]{random})");
    assert_miss(bias, misshaped, "[1,4]", "[4,1]");
    assert_miss(bias, "the norm has a bias already", "(x)", "(x, _, f32[4]{random})");
}

static void a_channel_norm_is_over_the_channels_of_a_picture(void **state)
{
    rule_example norm = example_of("channel-norm", X "d = Sub(x, ReduceMean(x, [1]));"
                                                     "y = Div(d, Sqrt(Add(ReduceMean(Mul(d, d), [-3]), 0.5)))");
    const char *other_axes = "the mean is not over the channels alone";
    assert_miss(norm, other_axes, "[1]", "[2]");
    assert_miss(norm, other_axes, "[-3]", "[1, 2]");
    assert_miss(norm, "the mean is not of a picture", "[4,4,4,4]", "[4,4,4]", "[-3]", "[1]");
    assert_miss(norm, "the mean is not of the squares of what is divided", "Mul(d, d)", "Mul(x, x)");

    rule_example moved =
        example_of("channel-norm-parameter", X "n = LayerNormalization(x);"
                                               "y = Add(Transpose<perm=[0, 3, 1, 2]>(n), f32[4,1,1]{random})");
    assert_miss(moved, "the norm is not followed by a Transpose to channels first", "3, 1, 2]", "1, 3, 2]");
    assert_miss(moved, "the constant has too few or too many axes", "[4,1,1]", "[4]");
    assert_miss(moved, "the constant has too few or too many axes", "[4,1,1]", "[1,1,4,1,1]");
    assert_miss(moved, "the constant varies within a channel", "[4,1,1]", "[1,4,1]");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_root_mean_square_over_the_last_axes_is_a_norm),
        cmocka_unit_test(centering_must_be_over_the_normalized_axes),
        cmocka_unit_test(a_norm_takes_one_scale_and_then_one_bias),
        cmocka_unit_test(a_channel_norm_is_over_the_channels_of_a_picture),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
