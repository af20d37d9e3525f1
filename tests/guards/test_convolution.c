#include "tests/support/rules.h"

#define PICTURE "input x: f32[1,4,5,5]"
#define WEIGHTS "f32[4,4,2,2]{random}"

static rule_example per_channel(const char *rule, const char *op)
{
    const char *constant = "f32[4,1,1]{random}";
    rule_example example = example_of(rule, text(PICTURE "; y = %s(Conv(x, " WEIGHTS "), %s); output y", op, constant));
    const char *other_axis = "the constant varies along another axis than the channels";
    assert_miss(example, "the constant may add axes to the convolution", constant, "f32[1,1,1,1,1]{2}");
    assert_miss(example, "the constant has neither one element nor one for each channel", constant,
                "f32[4,4,1]{random}");
    assert_miss(example, other_axis, constant, "f32[4]{random}");
    assert_miss(example, other_axis, constant, "f32[1,4,1]{random}");
    return example;
}

static void only_constants_by_channel_fold_into_weights(void **state)
{
    per_channel("conv-shift", "Add");
    rule_example scaled = per_channel("conv-scale", "Mul");
    assert_miss(scaled, "no axis of grouped, transposed weights is the output's channels", "Conv(",
                "ConvTranspose<group=2>(", "[4,4,2,2]", "[4,2,2,2]");
    assert_miss(scaled, "the scale could make a weight overflow or vanish", "f32[4,1,1]{random}", "1e30");
}

static void only_zeros_around_the_picture_become_padding(void **state)
{
    const char *pads = "[0, 0, 1, 1, 0, 0, 1, 1]";
    rule_example padded =
        example_of("padded-conv", text(PICTURE "; y = Conv(Pad(x, %s, 0.0), " WEIGHTS "); output y", pads));
    assert_miss(padded, "the Pad repeats elements", "Pad", "Pad<mode=\"edge\">");
    assert_miss(padded, "the Pad's fill is not constant", "0.0", "ReduceMax<keepdims=0>(x)");
    assert_miss(padded, "the Pad's fill is not 0", "0.0", "1.0");
    assert_miss(padded, "the convolution chooses its own padding", "Conv", "Conv<auto_pad=\"SAME_UPPER\">");
    assert_miss(padded, "the convolution chooses its own padding", "Conv", "Conv<auto_pad=\"SAME_LOWER\">");
    assert_miss(padded, "the padded tensor's rank is unknown", "f32[1,4,5,5]", "f32");
    assert_miss(padded, "the Pad crops", pads, "[0, 0, -1, 1, 0, 0, 1, 1]");
    assert_miss(padded, "the Pad adds items or channels", pads, "[1, 0, 1, 1, 0, 0, 1, 1]");
    assert_miss(padded, "the Pad is wider than a convolution's may be", pads, "[0, 0, 0, 4294967296, 0, 0, 0, 0]",
                "[1,4,5,5]", "[0,4,5,5]");
}

static rule_example lowering(const char *rule, const char *op)
{
    need_tuned_kernels();
    rule_example example = example_of(rule, text(PICTURE "; y = %s(x, " WEIGHTS "); output y", op));
    assert_miss_untuned(example, "these kernels have no channels-last convolution");
    assert_miss(example, "the convolution is not of f32", "f32", "f64");
    assert_miss(example, "the convolution is over neither one nor two axes", "5,5]", "3,3,3,3]", "2,2]", "2,2,2,2]");
    assert_miss(example, "the convolution's weights are empty", "[1,4,", "[1,0,", "[4,4,", "[0,0,");
    assert_miss(example, "the convolution's window is too large", "5,5]", "1025]", "2,2]", "1025]", "[1,4,", "[1,1,",
                "[4,4,", "[1,1,");
    return example;
}

static void only_one_gentle_rectifier_goes_before_winograd(void **state)
{
    need_tuned_kernels();
    rule_example example =
        example_of("activation-before-conv", "input x: f32[1,10,10,16]; t = Transpose<perm=[0,3,1,2]>(x); y = "
                                             "Conv(LeakyRelu<alpha=0.5>(t), f32[16,16,3,3]{random}); output y");
    assert_miss(example, "the convolution does not transform its inputs", "3,3]", "1,2]");
    assert_miss(example, "the convolution has an activation before it already", "(t)", "(LeakyRelu(t))");
    assert_miss(example, "the slope is not from 0 to 1", "0.5", "1.5");
    assert_miss(example, "the slope is not from 0 to 1", "0.5", "-0.5");
}

static void only_subnormal_floats_are_flushed(void **state)
{
    need_tuned_kernels();
    rule_example example =
        example_of("subnormal-weights", PICTURE "; y = Conv(x, f32[4,4,1,1]{1e-39}, f32[4]{1}); output y");
    assert_miss(example, "few weights are subnormal", "1e-39", "1e-30");
    assert_miss(example, "the weights are not packed as f32", "[1,4,5,5]", "[1,128,1,1]", "[4,4,1,1]{1e-39}",
                "[128,128,1,1]{0}", "[4]{", "[128]{");
}

static void only_some_convolutions_run_channels_last(void **state)
{
    lowering("channels-last-conv", "Conv");
    rule_example transposed = lowering("channels-last-conv-transpose", "ConvTranspose");
    assert_miss(transposed, "the transposed convolution has groups", "ConvTranspose", "ConvTranspose<group=2>");
    assert_miss(transposed, "the transposed convolution is dilated", "ConvTranspose",
                "ConvTranspose<dilations=[2, 1]>");
    assert_miss(transposed, "the transposed convolution has one tap and one output channel", "[4,4,2,2]", "[4,1,1,1]");
    assert_miss(transposed, "too few products for each pixel to pay for a Transpose", "[4,4,2,2]", "[4,1,2,2]");
}

static void only_shallow_windows_of_one_group_stack_their_planes(void **state)
{
    need_tuned_kernels();
    rule_example example =
        example_of("volume-as-planes", "input x: f32[1,2,17,3,3]; y = Conv(x, f32[4,2,3,2,2]{random}); output y");
    const char *type = "there is no channels-last convolution of this type";
    assert_miss_untuned(example, type);
    assert_miss(example, type, "f32", "f64");
    assert_miss(example, "the volume's convolution has groups", "Conv", "Conv<group=2>", "[4,2,", "[4,1,");
    assert_miss(example, "the volume's convolution chooses its own padding", "Conv", "Conv<auto_pad=\"SAME_LOWER\">");
    assert_miss(example, "the window is empty or too deep", "[4,2,3,", "[4,2,17,");
    assert_miss(example, "the window is empty or too deep", "[4,2,3,", "[0,2,3,");
    assert_miss(example, "the stacked planes may be too large", "3,3];", "3,3], c: bool[1];", "(x,",
                "(Compress<axis=0>(x, c),");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_constants_by_channel_fold_into_weights),
        cmocka_unit_test(only_zeros_around_the_picture_become_padding),
        cmocka_unit_test(only_one_gentle_rectifier_goes_before_winograd),
        cmocka_unit_test(only_subnormal_floats_are_flushed),
        cmocka_unit_test(only_some_convolutions_run_channels_last),
        cmocka_unit_test(only_shallow_windows_of_one_group_stack_their_planes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
