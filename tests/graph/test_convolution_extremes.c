/* NaN and infinity reach only the outputs that they reach in a convolution as written. */
#include "tests/support/sessions.h"

static const char *const extremes[] = {"nan", "inf", "-inf"};

/* A random tensor, but for one element. */
static const char *with_element(const char *source, const char *place, const char *number)
{
    return text("ScatterND(%s, i64[1,4]{%s}, f32[1]{%s})", source, place, number);
}

static void check(const char *expression, int channels, int side)
{
    const char *type = text("f32[1,%d,%d,%d]", channels, side, side);
    assert_matches_unoptimized(text("input x: %s; y = %s; output y", type, expression), NULL, text("%s{random}", type),
                               1e-4);
}

static void one_pixel_reaches_only_the_windows_over_it(void **state)
{
    const char *form = "Relu(Add(Conv<pads=[1,1,1,1]>(%s, f32[16,16,3,3]{random}, f32[16]{random}), Neg(x)))";
    for (size_t i = 0; i < COUNT_OF(extremes); i++) {
        check(text(form, with_element("x", "0, 5, 4, 7", extremes[i])), 16, 18);
        check(text(form, with_element("x", "0, 15, 6, 0", extremes[i])), 16, 7);
        check(text("Conv<dilations=[1,2]>(%s, f32[70,16,1,5]{random})", with_element("x", "0, 3, 2, 9", extremes[i])),
              16, 15);
        check(text("Conv<pads=[3,0,3,0]>(%s, f32[32,16,6,2]{random})", with_element("x", "0, 3, 7, 1", extremes[i])),
              16, 9);
    }
}

static void a_pixel_that_overflows_only_in_a_transform_gives_finite_sums(void **state)
{
    check(text("Conv(%s, f32[16,16,3,3]{random -0.5 0.5})", with_element("x", "0, 2, 6, 6", "3e38")), 16, 18);
}

static void a_rectifier_before_winograd_takes_minus_infinity_as_written(void **state)
{
    const char *form =
        "Add(Conv<pads=[1,1,1,1]>(%s(t), f32[16,16,3,3]{random}), t); t = Conv<group=16>(%s, f32[16,1,1,1]{2})";
    for (size_t i = 0; i < COUNT_OF(extremes); i++) {
        check(text(form, "Relu", with_element("x", "0, 5, 4, 7", extremes[i])), 16, 9);
        check(text(form, "LeakyRelu", with_element("x", "0, 5, 4, 7", extremes[i])), 16, 9);
    }
}

static void a_fused_gelu_has_no_value_at_minus_infinity_either(void **state)
{
    check(text("Mul(Mul(t, Add(Erf(Div(t, 1.4142135)), 1.0)), 0.5); t = %s", with_element("x", "0, 1, 1, 1", "-inf")),
          2, 3);
}

static void subnormal_weights_count_wherever_the_bias_does_not_hide_them(void **state)
{
    const char *model =
        "input x: f32[1,2,1,1]; y = Conv(x, f32[2,2,1,1]{1e-39, 0, 1e-39, 1}, f32[2]{1e-3, 1}); output y";
    assert_computes(model, "f32[1,2,1,1]{5, 2}", "f32[1,2,1,1]{1e-3, 3}");
    assert_computes(model, "f32[1,2,1,1]{1e38, 2}", "f32[1,2,1,1]{0.101, 3.1}");
    assert_computes(model, "f32[1,2,1,1]{-inf, 2}", "f32[1,2,1,1]{-inf, -inf}");
}

static void one_channel_reaches_only_its_group(void **state)
{
    for (int width = 1; width <= 8; width *= 2) {
        const char *x = with_element("x", "0, 9, 2, 2", "inf");
        check(text("Conv<group=%d, pads=[1,1,1,1]>(%s, f32[16,%d,3,3]{random})", 16 / width, x, width), 16, 5);
    }
    check(text("Conv<group=2>(%s, f32[40,16,3,3]{random})", with_element("x", "0, 19, 2, 2", "inf")), 32, 16);
}

static void a_weight_multiplies_the_padding_too(void **state)
{
    for (int inputs = 1; inputs <= 16; inputs *= 4) {
        const char *w = with_element(text("f32[16,%d,3,3]{random}", inputs), "3, 0, 0, 1", "inf");
        check(text("Conv<group=%d, pads=[1,1,1,1]>(x, %s)", 16 / inputs, w), 16, 14);
    }
}

static void a_transposed_weight_multiplies_only_the_input(void **state)
{
    const char *w = with_element("f32[16,16,4,4]{random}", "3, 0, 0, 1", "inf");
    check(text("ConvTranspose<strides=[2,2], pads=[1,1,1,1]>(x, %s)", w), 16, 5);
    check(text("ConvTranspose<strides=[2,2]>(%s, f32[16,16,3,3]{random})", with_element("x", "0, 1, 2, 2", "nan")), 16,
          5);
}

static void a_scale_applies_to_the_whole_sum(void **state)
{
    for (size_t i = 0; i < COUNT_OF(extremes); i++)
        check(text("Mul(Conv(x, f32[2,4,3,3]{random}), f32[2,1,1]{%s, 2})", extremes[i]), 4, 5);
    check("Mul(Conv(Mul(x, 1e-20), f32[2,4,3,3]{random -1e9 1e9}), 1e32)", 4, 5);
    check(text("Mul(Conv(%s, f32[2,4,3,3]{random -1e-9 1e-9}), 1e-37)", with_element("x", "0, 1, 2, 2", "inf")), 4, 5);
}

/* Every window but those over the first pixel holds only ones, and so sums exactly. */
static void direct_convolution_keeps_an_outlier_inside_its_windows(void **state)
{
    const char *model = text("input x: f32[1,16,18,18]; y = Conv(%s, f32[16,16,3,3]{1}); output y",
                             with_element("x", "0, 0, 2, 2", "1e9"));
    const float *y = run_model(model, NULL, OPTIONS(.flags = CLIKA_DIRECT_CONVOLUTION), "f32[1,16,18,18]{1}")->data;
    for (int i = 0; i < 16 * 16; i++)
        assert_true(i / 16 < 3 && i % 16 < 3 ? y[i] > 9e8F : y[i] == 16 * 9);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_pixel_reaches_only_the_windows_over_it),
        cmocka_unit_test(a_pixel_that_overflows_only_in_a_transform_gives_finite_sums),
        cmocka_unit_test(a_rectifier_before_winograd_takes_minus_infinity_as_written),
        cmocka_unit_test(a_fused_gelu_has_no_value_at_minus_infinity_either),
        cmocka_unit_test(subnormal_weights_count_wherever_the_bias_does_not_hide_them),
        cmocka_unit_test(one_channel_reaches_only_its_group),
        cmocka_unit_test(a_weight_multiplies_the_padding_too),
        cmocka_unit_test(a_transposed_weight_multiplies_only_the_input),
        cmocka_unit_test(a_scale_applies_to_the_whole_sum),
        cmocka_unit_test(direct_convolution_keeps_an_outlier_inside_its_windows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
