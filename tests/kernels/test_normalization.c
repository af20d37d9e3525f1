#include "tests/support/testing.h"

/* Compares an expression of x with the same thing spelled out in f64, as an expression of d. */
static void assert_equals_in_f64(const char *shape, const char *limits, const char *expression, const char *steps)
{
    const char *input = text("f32[%s]{random %s}", shape, limits);
    const clika_options plain = {.size = sizeof plain, .kernels = "openblas", .flags = CLIKA_NO_OPTIMIZE};
    const char *reference = text("input x: f32[%s]; d = Cast<to=11>(x); %s; y = Cast<to=1>(r); output y", shape, steps);
    assert_computes_tensors(text("input x: f32[%s]; y = %s; output y", shape, expression), input,
                            run_model(reference, NULL, &plain, input), 1e-5);
}

static void softmax_follows_its_definition_on_every_axis(void **state)
{
    static const char *const shapes[] = {"3,5,71", "2,130,1", "2,37,3", "1,2,4200"};
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        for (int axis = 0; axis < 3; axis++) {
            const char *quotient = text("e = Exp(d); q = Div(e, ReduceSum(e, [%d]))", axis);
            assert_equals_in_f64(shapes[i], "90 100", text("Softmax<axis=%d>(x)", axis),
                                 text("%s; r = Identity(q)", quotient));
            assert_equals_in_f64(shapes[i], "-150 150", text("LogSoftmax<axis=%d>(x)", axis),
                                 text("%s; r = Log(q)", quotient));
        }
    }
}

static void before_opset_13_the_later_axes_count_as_one(void **state)
{
    const char *model = "opset %d; input x: f32[1,2,2]; y = %s<axis=1>(x); output y";
    assert_computes(text(model, 11, "Softmax"), "f32[1,2,2]{3, 3, 3, 3}", "f32[1,2,2]{0.25, 0.25, 0.25, 0.25}");
    assert_computes(text(model, 13, "Softmax"), "f32[1,2,2]{3, 3, 3, 3}", "f32[1,2,2]{0.5, 0.5, 0.5, 0.5}");
    assert_computes(text(model, 11, "Hardmax"), "f32[1,2,2]{1, 4, 4, 2}", "f32[1,2,2]{0, 1, 0, 0}");
    assert_computes(text(model, 13, "Hardmax"), "f32[1,2,2]{1, 4, 4, 2}", "f32[1,2,2]{0, 1, 1, 0}");
}

static void softmax_takes_infinities_and_other_types(void **state)
{
    const char *model = "input x: %s[?,?]; y = Softmax(x); output y";
    assert_computes(text(model, "f32"), "f32[3,2]{-inf, 0, -inf, -inf, nan, 1}", "f32[3,2]{0, 1, nan, nan, nan, nan}");
    assert_computes(text(model, "f64"), "f64[1,2]{1000, 1000}", "f64[1,2]{0.5, 0.5}");
    assert_computes(text(model, "f16"), "f16[1,2]{60000, 60000}", "f16[1,2]{0.5, 0.5}");
    assert_computes(text(model, "f32"), "f32[2,0]{}", "f32[2,0]{}");
}

static const char *standardized(const char *source, const char *axes)
{
    return text("c = Sub(%s, ReduceMean(%s, %s)); n = Div(c, Sqrt(Add(ReduceMean(Mul(c, c), %s), f64[]{1e-5})))",
                source, source, axes, axes);
}

static void layer_norms_follow_their_definitions(void **state)
{
    const char *scale = "Cast<to=11>(f32[83]{random})";
    assert_equals_in_f64(
        "9,3,83", "-1 3", "LayerNormalization(x, f32[83]{random}, f32[1,83]{random 2 3})",
        text("%s; r = Add(Mul(n, %s), Cast<to=11>(f32[1,83]{random 2 3}))", standardized("d", "[2]"), scale));
    assert_equals_in_f64("2,60,83", "-1 3", "LayerNormalization<axis=1>(x, f32[83]{random})",
                         text("%s; r = Mul(n, %s)", standardized("d", "[1, 2]"), scale));
    const char *rms = text("r = Mul(Div(d, Sqrt(Add(ReduceMean(Mul(d, d), [-1]), f64[]{1e-5}))), %s)", scale);
    assert_equals_in_f64("7,83", "-1 3", "RMSNormalization(x, f32[83]{random})", rms);
    assert_equals_in_f64("7,83", "-1 3", "SimplifiedLayerNormalization(x, f32[83]{random})", rms);
}

static void a_large_mean_does_not_swamp_the_variance(void **state)
{
    assert_computes("input x: f32[1,4]; y = LayerNormalization<epsilon=0.0>(x, f32[4]{1, 1, 1, 1}); output y",
                    "f32[1,4]{999999, 1000001, 999999, 1000001}", "f32[1,4]{-1, 1, -1, 1}");
    assert_computes("input x: f32[1,1,2]; y = InstanceNormalization<epsilon=0.0>(x, f32[1]{3}, f32[1]{1}); output y",
                    "f32[1,1,2]{999999, 1000001}", "f32[1,1,2]{-2, 4}");
}

static void layer_norm_gives_its_statistics_as_f32(void **state)
{
    const char *model = "input x: %s[1,2]; y, m, s = LayerNormalization<epsilon=0.0>(x, %s[2]{1, 2}); output %s";
    assert_computes(text(model, "f64", "f64", "y, m, s"), "f64[1,2]{1, 5}",
                    "f64[1,2]{-1, 2}; f32[1,1]{3}; f32[1,1]{0.5}");
    assert_computes(text(model, "f16", "f16", "y, s"), "f16[1,2]{1, 5}", "f16[1,2]{-1, 2}; f32[1,1]{0.5}");
    assert_computes(text(model, "f32", "f32", "m"), "f32[1,2]{1, 5}", "f32[1,1]{3}");
}

static void parameters_of_the_wrong_size_are_refused(void **state)
{
    assert_refuses("input x: f32[?,?]; y = LayerNormalization(x, f32[3]{random}); output y", "f32[2,1]{random}",
                   CLIKA_INVALID_INPUT, "scale");
    assert_refuses(
        "input x: f32[1,?,2]; y = GroupNormalization<num_groups=2>(x, f32[3]{random}, f32[3]{random}); output y",
        "f32[1,3,2]{random}", CLIKA_INVALID_INPUT, "groups");
}

static void group_norm_scales_by_group_only_in_opset_18(void **state)
{
    const char *model =
        "opset %d; input x: f32[1,2,1]; y = GroupNormalization<num_groups=1, epsilon=0.0>(x, %s); output y";
    assert_computes(text(model, 18, "f32[1]{2}, f32[1]{1}"), "f32[1,2,1]{0, 4}", "f32[1,2,1]{-1, 3}");
    assert_computes(text(model, 21, "f32[2]{2, 3}, f32[2]{1, 0}"), "f32[1,2,1]{0, 4}", "f32[1,2,1]{-1, 3}");
}

static void lp_norm_keeps_a_line_of_zeros(void **state)
{
    assert_computes("input x: f32[2,2]; y = LpNormalization<p=1>(x); output y", "f32[2,2]{0, 0, -1, 3}",
                    "f32[2,2]{0, 0, -0.25, 0.75}");
}

static void an_even_lrn_window_leans_toward_later_channels(void **state)
{
    assert_computes("input x: f32[1,3,1]; y = LRN<size=2, alpha=2.0, beta=1.0, bias=0.0>(x); output y",
                    "f32[1,3,1]{1, 2, 4}", "f32[1,3,1]{0.2, 0.1, 0.25}");
}

static void skip_norms_give_their_sum(void **state)
{
    const char *inputs = "f32[1,1,2]{1, 2}; f32[1,2]{-3, 0}";
    assert_computes("input x: f32[1,1,2]; input s: f32[1,2];"
                    "y, m, v, t = com.microsoft.SkipLayerNormalization(x, s, f32[2]{1, 2}, f32[2]{5, 5}, f32[2]{0, 1});"
                    "output y, t",
                    inputs, "f32[1,1,2]{4, 7}; f32[1,1,2]{-2, 3}");
    assert_computes("input x: f32[1,1,2]; input s: f32[1,2];"
                    "y, m, v, t = com.microsoft.SkipSimplifiedLayerNormalization(x, s, f32[2]{1, 2}); output y, t",
                    inputs, "f32[1,1,2]{-1, 2}; f32[1,1,2]{-2, 2}");
}

static void embed_layer_norm_adds_three_embeddings(void **state)
{
    assert_computes(
        "input ids: i32[1,2]; input mask: i32[1,2];"
        "y, n, t = com.microsoft.EmbedLayerNormalization(ids, mask, f32[2,2]{1, 2, 40, 3},"
        "f32[3,2]{0, 1, 0, 2, 9, 9}, f32[2,2]{0, 0, 5, 5}, f32[2]{1, 1}, f32[2]{0, 0}, mask); output y, n, t",
        "i32[1,2]{1, 0}; i32[1,2]{1, 0}", "f32[1,2,2]{1, -1, -1, 1}; i32[1]{1}; f32[1,2,2]{45, 9, 1, 4}");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(softmax_follows_its_definition_on_every_axis),
        cmocka_unit_test(before_opset_13_the_later_axes_count_as_one),
        cmocka_unit_test(softmax_takes_infinities_and_other_types),
        cmocka_unit_test(layer_norms_follow_their_definitions),
        cmocka_unit_test(a_large_mean_does_not_swamp_the_variance),
        cmocka_unit_test(layer_norm_gives_its_statistics_as_f32),
        cmocka_unit_test(parameters_of_the_wrong_size_are_refused),
        cmocka_unit_test(group_norm_scales_by_group_only_in_opset_18),
        cmocka_unit_test(lp_norm_keeps_a_line_of_zeros),
        cmocka_unit_test(an_even_lrn_window_leans_toward_later_channels),
        cmocka_unit_test(skip_norms_give_their_sum),
        cmocka_unit_test(embed_layer_norm_adds_three_embeddings),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
