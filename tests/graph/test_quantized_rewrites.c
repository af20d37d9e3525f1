/* Scales are powers of two, so that the floats of the unoptimized graph are exact, and codes must be equal. */
#include "spec/lowering/weights.h"
#include "tests/support/testing.h"

static const char *coded(const char *name, const char *source, const char *coding)
{
    return text("%s = DequantizeLinear(QuantizeLinear(%s, %s), %s)\n", name, source, coding, coding);
}

static const char *residual_block(const char *type, int channels)
{
    return text(
        "input x: f32[1,7,7,%d]; const w = i8[%d,%d,3,3]{random -3 3}\n"
        "weights = DequantizeLinear<axis=0>(w, f32[%d]{0.0625}, i8[%d]{0})\n"
        "%s%s%s"
        "y = QuantizeLinear(MaxPool<kernel_shape=[2,2]>(c), 0.03125, %s[]{3}); output y",
        channels, channels, channels, channels, channels,
        coded("a", "MaxPool<kernel_shape=[1,2]>(Transpose<perm=[0,3,1,2]>(x))", text("0.015625, %s[]{100}", type)),
        coded("b", text("Conv<pads=[1,1,1,1]>(a, weights, f32[%d]{0.5})", channels), text("0.0625, %s[]{90}", type)),
        coded("c", "Relu(Add(a, b))", text("0.03125, %s[]{3}", type)), type);
}

static void a_residual_block_stays_in_bytes(void **state)
{
    assert_operators(residual_block("u8", 64), NULL, "Transpose, clika.IntegerProduct, clika.Pool*2, clika.Quantize");
    assert_matches_unoptimized(residual_block("u8", 64), NULL, "f32[1,7,7,64]{random}", 0);
    assert_matches_unoptimized(residual_block("u8", 10), NULL, "f32[1,7,7,10]{random}", 0);
    assert_matches_unoptimized(residual_block("i8", 64), NULL, "f32[1,7,7,64]{random}", 0);
}

static void dynamic_quantization_takes_in_its_scales(void **state)
{
    const char *model = "input x: f32[9,80]; const w = i8[80,80]{random}\n"
                        "codes, scale, zero = DynamicQuantizeLinear(x)\n"
                        "sums = Mul(Cast<to=f32>(MatMulInteger(codes, w, zero)), Mul(scale, f32[80]{random}))\n"
                        "y = %s; output y";
    const char *const endings[] = {"Gelu(Add(f32[80]{random}, sums))", "Add(Add(sums, 0.5), x)", "Tanh(sums)"};
    for (int i = 0; i < 3; i++) {
        assert_operators(text(model, endings[i]), NULL, "DynamicQuantizeLinear, Mul, clika.IntegerProduct");
        assert_matches_unoptimized(text(model, endings[i]), NULL, "f32[9,80]{random}", 1e-5);
    }
}

static void scales_along_the_sum_stay_in_floats(void **state)
{
    const char *model = "input x: u8[3,8]; const w = i8[8,8]{random}\n"
                        "y = Gemm<transB=1>(DequantizeLinear(x, 0.5), DequantizeLinear<axis=%d>(w, f32[8]{random}))\n"
                        "output y";
    assert_operators(text(model, 0), NULL, "clika.IntegerProduct");
    assert_operators(text(model, 1), NULL, "clika.Dense, clika.Dequantize");
    assert_matches_unoptimized(text(model, 0), NULL, "u8[3,8]{random}", 1e-6);
    assert_matches_unoptimized(text(model, 1), NULL, "u8[3,8]{random}", 1e-6);
}

static void groups_of_any_width_have_exact_sums(void **state)
{
    static const struct {
        int groups, inputs, outputs;
    } cases[] = {{70, 1, 1}, {3, 1, 1}, {8, 1, 2}, {8, 4, 4}, {2, 8, 70}, {3, 3, 5}, {6, 2, 24}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        int channels = cases[i].groups * cases[i].inputs;
        int columns = cases[i].groups * cases[i].outputs;
        const char *weights = text("[%d,%d,3,2]{random}", columns, cases[i].inputs);
        const char *model = "input x: u8[2,%d,5,4]; y = ConvInteger<group=%d, %s>(x, %s%s, u8[]{77}, %s); output y";
        const char *sources[] = {
            text(model, channels, cases[i].groups, "pads=[1, 1, 0, 2]", "i8", weights, "_"),
            text(model, channels, cases[i].groups, "strides=[2, 1]", "u8", weights, text("u8[%d]{random}", columns)),
        };
        for (size_t j = 0; j < COUNT_OF(sources); j++) {
            /* The others end up as one group, which may need padding. */
            if (cases[i].groups * cases[i].outputs > PANEL_ALIGNMENT)
                assert_operators(sources[j], NULL, "Transpose*2, clika.IntegerProduct");
            assert_matches_unoptimized(sources[j], NULL, text("u8[2,%d,5,4]{random}", channels), 0);
        }
    }
}

static void a_depthwise_convolution_stays_in_bytes(void **state)
{
    const char *model = "input x: u8[1,20,6,6]; w = DequantizeLinear<axis=0>(i8[20,1,3,3]{random}, f32[20]{0.015625})\n"
                        "c = Conv<group=20, pads=[1, 1, 1, 1]>(DequantizeLinear(x, 0.5, u8[]{9}), w, f32[20]{2})\n"
                        "y = QuantizeLinear(Relu(c), 2.0); output y";
    assert_operators(model, NULL, "Transpose*2, clika.IntegerProduct");
    assert_matches_unoptimized(model, NULL, "u8[1,20,6,6]{random}", 0);
}

static void only_equal_codings_cancel(void **state)
{
    const char *model = "input x: u8[2,3]; y = QuantizeLinear(Transpose(DequantizeLinear(x, 0.5)), %s); output y";
    assert_operators(text(model, "0.5"), NULL, "Transpose");
    assert_operators(text(model, "0.25"), NULL, "Transpose, clika.Dequantize, clika.Quantize");
}

static void operator_forms_match_their_floats(void **state)
{
    assert_computes("input a: u8[2], b: u8[2]\n"
                    "y = com.microsoft.QLinearAdd(a, 0.5, u8[]{10}, b, 2.0, _, 1.0, u8[]{5}); output y",
                    "u8[2]{12, 255}; u8[2]{3, 255}", "u8[2]{12, 255}");
    assert_computes(
        "input x: i8[1,2,1,2]\n"
        "y = com.microsoft.QLinearGlobalAveragePool<channels_last=1>(x, 1.0, i8[]{0}, 0.5, i8[]{1}); output y",
        "i8[1,2,1,2]{1, -10, 2, -20}", "i8[1,1,1,2]{4, -29}");
    assert_computes(
        "input x: u8[1,1,1,2]\n"
        "y = QLinearConv(x, 0.5, u8[]{1}, i8[2,1,1,1]{2, -2}, f32[2]{1, 2}, i8[2]{0}, 1.0, u8[]{50}, i32[2]{4, 4})\n"
        "output y",
        "u8[1,1,1,2]{2, 11}", "u8[1,2,1,2]{53, 62, 52, 34}");
    assert_computes(
        "input x: u8[1,2]\n"
        "y = com.microsoft.QGemm<transB=1, alpha=2.0>(x, 0.5, u8[]{1}, i8[1,2]{2, 3}, 1.0, i8[]{0}, i32[1]{5})\n"
        "output y",
        "u8[1,2]{2, 11}", "f32[1,1]{37}");
    assert_computes(
        "input x: u8[2,2]; y = com.microsoft.QLinearSoftmax<opset=11, axis=0>(x, 1.0, _, 0.125, u8[]{1}); output y",
        "u8[2,2]{9}", "u8[2,2]{3}");
    assert_computes(
        "input x: i8[2]\n"
        "y = com.microsoft.QLinearWhere(bool[2]{1, 0}, x, 2.0, i8[]{0}, x, 3.0, i8[]{1}, 1.0, i8[]{0}); output y",
        "i8[2]{5, 5}", "i8[2]{10, 12}");
    /* One token attends only to itself, which leaves its value. */
    assert_computes(
        "input x: u8[1,1,1]\n"
        "y = com.microsoft.QAttention<num_heads=1>(x, i8[1,3]{1, 2, 3}, f32[3]{0.5}, 2.0, 4.0, _, u8[]{1}); output y",
        "u8[1,1,1]{6}", "f32[1,1,1]{120.5}");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_residual_block_stays_in_bytes),
        cmocka_unit_test(dynamic_quantization_takes_in_its_scales),
        cmocka_unit_test(scales_along_the_sum_stay_in_floats),
        cmocka_unit_test(groups_of_any_width_have_exact_sums),
        cmocka_unit_test(a_depthwise_convolution_stays_in_bytes),
        cmocka_unit_test(only_equal_codings_cancel),
        cmocka_unit_test(operator_forms_match_their_floats),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
