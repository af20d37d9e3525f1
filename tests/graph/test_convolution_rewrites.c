/* What folds into a convolution, before it and after it. */
#include <string.h>

#include "tests/support/sessions.h"

/* The picture is as wide as it has channels, so that a vector broadcasts along the wrong axis. */
static const char prelude[] = "input x: f32[n,16,6,16], other: f32[n,16,6,16]\n"
                              "const w = f32[16,16,1,3]{random}; const bias = f32[16]{random}\n"
                              "const depthwise = f32[16,1,1,3]{random}\n"
                              "const per_channel = f32[16,1,1]{random}; const per_column = f32[16]{random}\n"
                              "conv = Conv<pads=[0, 1, 0, 1]>(x, w, bias)\n";

/* Checks the operators that are left with the tuned kernels, and that the values are unchanged. */
static void assert_leaves(const char *expression, const char *operators)
{
    const char *model = text("%s y = %s; output y", prelude, expression);
    if (has_tuned_kernels())
        assert_operators(model, "n=1:2:3", operators);
    assert_matches_unoptimized(model, "n=1:2:3", "f32[2,16,6,16]{random}; f32[2,16,6,16]{random}", 1e-5);
}

#define FUSED "Transpose*2, clika.Conv"
#define FUSED_WITH_OPERAND "Transpose*2, clika.Conv*2"

static void scales_and_shifts_by_channel_fold_into_the_weights(void **state)
{
    assert_leaves("Add(per_channel, Mul(conv, per_channel))", FUSED);
    assert_leaves("Mul(Add(Conv(x, w), 2.0), f32[1,16,1,1]{random})", FUSED);
    assert_leaves("BatchNormalization(conv, bias, per_column, bias, f32[16]{random 1 2})", FUSED);
}

static void scales_and_shifts_along_another_axis_stay(void **state)
{
    assert_leaves("Mul(conv, per_column)", FUSED ", Mul");
    assert_leaves("Add(conv, f32[6,1]{random})", FUSED ", Add");
    assert_leaves("Add(conv, f32[1,1,16,1,1]{random})", FUSED ", Add");
}

static void a_transposed_convolution_takes_its_scale_on_the_second_axis(void **state)
{
    assert_leaves("Add(Mul(ConvTranspose<strides=[1, 2]>(x, w, bias), per_channel), per_channel)",
                  "Transpose*2, clika.Dense, clika.OverlapAdd");
    assert_leaves("Mul(ConvTranspose<group=2>(x, f32[16,8,1,3]{random}), per_channel)", "ConvTranspose, Mul");
}

static void padding_with_zeros_becomes_the_convolutions_own(void **state)
{
    assert_leaves("Conv<pads=[1, 0, 0, 1]>(Pad(x, [0, 0, 1, 2, 0, 0, 0, 3]), w)", FUSED);
    assert_leaves("Conv<auto_pad=\"VALID\">(Pad(x, [0, 0, 1, 2, 0, 0, 0, 3], 0.0), w)", FUSED);
}

static void other_padding_stays(void **state)
{
    assert_leaves("Conv(Pad(x, [0, 0, 0, 1, 0, 0, 0, 1], 1.0), w)", FUSED ", Pad");
    assert_leaves("Conv(Pad<mode=\"reflect\">(x, [0, 0, 0, 1, 0, 0, 0, 1]), w)", FUSED ", Pad");
    assert_leaves("Conv(Pad(x, [0, 0, 0, -1, 0, 0, 0, 1]), w)", FUSED ", Pad");
    assert_leaves("Conv(Pad(x, [1, 0, 0, 0, 0, 0, 0, 0]), w)", FUSED ", Pad");
    assert_leaves("Conv<auto_pad=\"SAME_UPPER\">(Pad(x, [0, 0, 0, 1, 0, 0, 0, 1]), w)", FUSED ", Pad");
}

static void one_activation_joins_the_epilogue(void **state)
{
    assert_leaves("Relu(conv)", FUSED);
    assert_leaves("Clip(conv, 0.0, 0.5)", FUSED);
    assert_leaves("Mul(conv, Sigmoid(conv))", FUSED);
    assert_leaves("HardSwish(Conv<group=16>(x, depthwise, bias))", FUSED);
    assert_leaves("com.microsoft.FusedConv<activation=\"LeakyRelu\", activation_params=[0.25]>(x, w, bias)", FUSED);
    assert_leaves("Relu(Tanh(conv))", FUSED ", Relu");
}

static void a_result_that_is_used_twice_keeps_its_activation_apart(void **state)
{
    assert_leaves("Sub(Relu(conv), conv)", FUSED ", Relu, Sub");
}

static void a_second_tensor_joins_before_or_after_the_activation(void **state)
{
    const char *branch = "Conv<pads=[0, 1, 0, 1]>(conv, w)";
    assert_leaves(text("Relu(Add(conv, %s))", branch), FUSED_WITH_OPERAND);
    assert_leaves(text("Add(Relu(%s), conv)", branch), FUSED_WITH_OPERAND);
    assert_leaves(text("Mul(conv, Sigmoid(%s))", branch), FUSED_WITH_OPERAND);
    assert_leaves(text("Relu(Mul(conv, %s))", branch), FUSED_WITH_OPERAND ", Relu");
    assert_leaves(text("Add(Add(%s, conv), conv)", branch), FUSED_WITH_OPERAND ", Add");
}

static void every_method_has_an_epilogue(void **state)
{
    static const char *const forms[] = {"Relu(Add(%s, t))", "Add(Clip(%s, -0.5, 0.5), t)", "Mul(Tanh(%s), t)"};
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        const char *spread = text(forms[i], "ConvTranspose<pads=[0, 1, 0, 1]>(x, w, bias)");
        assert_leaves(text("%s; t = conv", spread), FUSED ", clika.Dense, clika.OverlapAdd");
        const char *grouped = text(forms[i], "Conv<group=4, pads=[0, 1, 0, 1]>(x, f32[16,4,1,3]{random})");
        assert_leaves(text("%s; t = conv", grouped), FUSED_WITH_OPERAND);
        const char *tiled = text(forms[i], "Conv<pads=[1, 1, 1, 1]>(x, f32[16,16,3,3]{random})");
        assert_leaves(text("%s; t = conv", tiled), FUSED_WITH_OPERAND);
    }
}

static void a_rectifier_before_winograd_joins_its_transform(void **state)
{
    const char *form = "Add(Conv<pads=[1, 1, 1, 1]>(%s, f32[16,16,3,3]{random}), conv)";
    assert_leaves(text(form, "LeakyRelu<alpha=0.1>(conv)"), FUSED_WITH_OPERAND);
    assert_leaves(text(form, "Relu(conv)"), FUSED_WITH_OPERAND);
}

static void a_second_tensor_that_broadcasts_stays_apart(void **state)
{
    assert_leaves("Add(conv, ReduceMean(other, [2, 3]))", FUSED ", Add, ReduceMean, Reshape");
}

static void keep_method(void *context, const clika_node_timing *timing)
{
    if (strcmp(timing->op, "Transpose") != 0)
        *(const char **)context = text("%s %s", timing->op, timing->kernel);
}

static const char *method_of(const char *attributes, const char *weights, int side)
{
    const char *model = text("input x: f32[1,16,s,s]; y = Conv<%s>(x, f32[%s]{random}); output y", attributes, weights);
    clika_session *session = open_session(compile_text(model, new_specs(text("s=3:%d:40", side)), NULL));
    const char *method = "";
    clika_session_set_node_hook(session, keep_method, &method);
    assert_ok(run_with(session, text("x=f32[1,16,%d,%d]{1}", side, side)));
    return method;
}

static void the_method_follows_the_weights_and_the_opt_shape(void **state)
{
    if (!has_tuned_kernels())
        skip();
    assert_non_null(strstr(method_of("group=1", "16,16,3,3", 30), "winograd"));
    assert_null(strstr(method_of("group=1", "16,16,3,3", 3), "winograd"));
    assert_null(strstr(method_of("strides=[2, 2]", "16,16,3,3", 30), "winograd"));
    assert_non_null(strstr(method_of("group=16", "16,1,3,3", 30), "depthwise"));
    assert_non_null(strstr(method_of("group=1", "16,16,1,1", 30), "clika.Dense"));
}

static void winograd_chosen_for_opt_takes_every_other_shape(void **state)
{
    const char *model = "input x: f32[1,16,h,w]; c = Conv<pads=[1, 1, 1, 1]>(x, f32[16,16,3,3]{random})\n"
                        "y = Relu(Add(c, Conv(x, f32[16,16,1,1]{random}))); output y";
    assert_matches_unoptimized(model, "h=1:24:30, w=1:24:30", "f32[1,16,1,1]{random}", 1e-4);
    assert_matches_unoptimized(model, "h=1:24:30, w=1:24:30", "f32[1,16,29,6]{random}", 1e-4);
}

static void narrow_groups_keep_their_values(void **state)
{
    for (int outputs = 1; outputs <= 9; outputs += 2)
        assert_matches_unoptimized(text("input x: f32[1,24,5,6]; const w = f32[%d,4,3,2]{random}\n"
                                        "y = Conv<group=6, pads=[1,0,1,1]>(x, w, f32[%d]{random}); output y",
                                        6 * outputs, 6 * outputs),
                                   NULL, "f32[1,24,5,6]{random}", 1e-5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scales_and_shifts_by_channel_fold_into_the_weights),
        cmocka_unit_test(scales_and_shifts_along_another_axis_stay),
        cmocka_unit_test(a_transposed_convolution_takes_its_scale_on_the_second_axis),
        cmocka_unit_test(padding_with_zeros_becomes_the_convolutions_own),
        cmocka_unit_test(other_padding_stays),
        cmocka_unit_test(one_activation_joins_the_epilogue),
        cmocka_unit_test(a_result_that_is_used_twice_keeps_its_activation_apart),
        cmocka_unit_test(a_second_tensor_joins_before_or_after_the_activation),
        cmocka_unit_test(every_method_has_an_epilogue),
        cmocka_unit_test(a_rectifier_before_winograd_joins_its_transform),
        cmocka_unit_test(a_second_tensor_that_broadcasts_stays_apart),
        cmocka_unit_test(the_method_follows_the_weights_and_the_opt_shape),
        cmocka_unit_test(winograd_chosen_for_opt_takes_every_other_shape),
        cmocka_unit_test(narrow_groups_keep_their_values),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
