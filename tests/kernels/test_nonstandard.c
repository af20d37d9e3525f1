/* The experiments that ONNX dropped, and what ONNX Runtime's optimizer saves. */
#include "tests/support/testing.h"

static const char *model_of(const char *type, const char *call)
{
    return text("opset 9; input x: %s; y = %s; output y", type, call);
}

static void experiments_compute_their_formulas(void **state)
{
    const char *cases[][2] = {
        {"Affine<alpha=2.0, beta=1.0>(x)", "f32[2]{-1, 5}"},
        {"Affine(x)", "f32[2]{-1, 2}"},
        {"Scale<scale=3.0>(x)", "f32[2]{-3, 6}"},
        {"ScaledTanh<alpha=2.0, beta=0.5>(x)", "f32[2]{-0.9242343, 1.5231883}"},
        {"ParametricSoftplus<alpha=2.0, beta=0.5>(x)", "f32[2]{0.948154, 2.6265233}"},
        {"DynamicSlice(x, [1], [9])", "f32[1]{2}"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_computes(model_of("f32[n]", cases[i][0]), "f32[2]{-1, 2}", cases[i][1]);
}

static void pictures_are_scaled_and_cropped(void **state)
{
    const char *const types[] = {"f32[n, c, h, w]", "f32"};
    const char *nine = "f32[1,1,3,3]{1, 2, 3, 4, 5, 6, 7, 8, 9}";
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        const char *scaler = model_of(types[i], "ImageScaler<scale=0.5, bias=[1.0, 2.0]>(x)");
        assert_computes(scaler, "f32[1,2,1,2]{2, 4, 6, 8}", "f32[1,2,1,2]{2, 3, 5, 6}");
        assert_refuses(scaler, nine, CLIKA_INVALID_INPUT, "");
        assert_computes(model_of(types[i], "Crop<border=[1, 0, 0, 2]>(x)"), nine, "f32[1,1,1,2]{2, 3}");
        assert_computes(model_of(types[i], "Crop<border=[0, 1, 0, 0], scale=[2, 1]>(x)"), nine, "f32[1,1,2,1]{4, 7}");
    }
    assert_refuses(model_of(types[0], "Crop<border=[2, 0, 2, 0]>(x)"), nine, CLIKA_INVALID_INPUT, "does not fit");
    assert_refuses(model_of(types[0], "Crop<border=[1]>(x)"), nine, CLIKA_INVALID_MODEL, "border");
}

static void a_fused_gemm_takes_each_activation(void **state)
{
    const char *cases[][2] = {
        {"\"Relu\"", "0, 2"},
        {"\"Celu\", activation_alpha=2.0", "-0.7869387, 2"},
        {"\"LeakyRelu\", activation_alpha=0.1", "-0.1, 2"},
        {"\"Elu\", activation_alpha=2.0", "-1.2642411, 2"},
        {"\"Selu\", activation_alpha=2.0, activation_gamma=3.0", "-3.7927233, 6"},
        {"\"HardSigmoid\", activation_alpha=0.1, activation_beta=0.3", "0.2, 0.5"},
        {"\"Sigmoid\"", "0.2689414, 0.8807971"},
        {"\"Tanh\"", "-0.7615942, 0.9640276"},
        {"\"Softplus\"", "0.3132617, 2.126928"},
        {"\"Softsign\"", "-0.5, 0.6666667"},
        {"\"ThresholdedRelu\", activation_alpha=-2.0", "-1, 2"},
        {"\"ScaledTanh\", activation_alpha=2.0, activation_beta=0.5", "-0.9242343, 1.5231883"},
        {"\"ParametricSoftplus\", activation_alpha=2.0, activation_beta=0.5", "0.948154, 2.6265233"},
    };
    const char *call = "com.microsoft.FusedGemm<transB=1, alpha=2.0, activation=%s>(x, f32[2,1]{-1, 0.5}, 1.0)";
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_computes(model_of("f32[n, 1]", text(call, cases[i][0])), "f32[1,1]{1}",
                        text("f32[1,2]{%s}", cases[i][1]));
    assert_refuses(model_of("f32[n, 1]", text(call, "\"Cube\"")), "f32[1,1]{1}", CLIKA_UNSUPPORTED, "Cube");
}

static void a_fused_conv_takes_hard_swish(void **state)
{
    assert_computes(model_of("f32[1, 1, w]", "com.microsoft.FusedConv<activation=\"HardSwish\">(x, f32[1,1,1]{1})"),
                    "f32[1,1,3]{-4, 1.5, 4}", "f32[1,1,3]{0, 1.125, 4}");
}

static void renamed_operators_run(void **state)
{
    const char *cases[][2] = {
        {"Trilu<upper=0>(x)", "f32[2,2]{1, 0, 3, 4}"},
        {"GatherND(x, i32[1,2]{1, 0})", "f32[1]{3}"},
        {"ExpandDims(x, i32[]{-1})", "f32[2,2,1]{1, 2, 3, 4}"},
        {"TransposeMatMul<transA=1, alpha=0.5>(x, x)", "f32[2,2]{5, 7, 7, 10}"},
        {"Range(1.0, ReduceMax<keepdims=0>(x))", "f32[3]{1, 2, 3}"},
        {"CDist(x, f32[1,2]{0, 8})", "f32[2,1]{37, 25}"},
        {"CDist<metric=\"euclidean\">(x, x)", "f32[2,2]{0, 2.828427, 2.828427, 0}"},
        {"GridSample<mode=\"bilinear\">(Reshape(x, [1, 1, 2, 2]), f32[1,1,1,2]{0})", "f32[1,1,1,1]{2.5}"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_computes(model_of("f32[n, 2]", text("com.microsoft.%s", cases[i][0])), "f32[2,2]{1, 2, 3, 4}",
                        cases[i][1]);
}

static void quantized_pictures_may_have_their_channels_last(void **state)
{
    const char *x = "u8[1,1,2,2]{1, 4, 3, 2}";
    assert_computes(model_of("u8[1, 1, w, 2]", "com.microsoft.NhwcMaxPool<kernel_shape=[1, 2]>(x)"), x,
                    "u8[1,1,1,2]{3, 4}");
    assert_computes(model_of("u8[1, 1, w, 2]", "com.microsoft.QLinearConv<channels_last=1>"
                                               "(x, 1.0, u8[]{0}, i8[1,2,1,1]{10, 1}, 1.0, i8[]{0}, 1.0, u8[]{0})"),
                    x, "u8[1,1,2,1]{14, 32}");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(experiments_compute_their_formulas),
        cmocka_unit_test(pictures_are_scaled_and_cropped),
        cmocka_unit_test(a_fused_gemm_takes_each_activation),
        cmocka_unit_test(a_fused_conv_takes_hard_swish),
        cmocka_unit_test(renamed_operators_run),
        cmocka_unit_test(quantized_pictures_may_have_their_channels_last),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
