#include "tests/support/rules.h"

#define DECODED "DequantizeLinear(x, 0.5, u8[]{3})"

static void recoding(const char *rule, const char *steps)
{
    const char *reason = "the codes change their scale or zero point";
    rule_example example = example_of(
        rule, text("input x: u8[1,2,4,4]; d = " DECODED "; y = QuantizeLinear(%s, 0.5, u8[]{3}); output y", steps));
    assert_miss(example, reason, "(x, 0.5", "(x, 0.25");
    assert_miss(example, reason, DECODED, "DequantizeLinear(x, 0.5, u8[]{4})");
}

static void codes_pass_only_with_one_coding(void **state)
{
    example_of("flip-twice", "input x: f32[9]; y = DequantizeLinear(QuantizeLinear(x, 0.5, i8[]{1}), 0.25); output y");
    recoding("same-codes", "d");
    recoding("move-codes", "Transpose(d)");
    recoding("move-codes", "Flatten(d)");
    recoding("move-codes", "Tile(d, [1, 2, 1, 1])");
    recoding("pool-codes", "MaxPool<kernel_shape=[2, 2]>(d)");
}

#define SCALES "f32[4]{random 1 2}"

static rule_example quantized(const char *rule, const char *product, const char *shape)
{
    need_tuned_kernels();
    rule_example example = example_of(rule, text("input x: u8%s; w = DequantizeLinear<axis=0>(i8%s{random}, " SCALES
                                                 "); y = %s(" DECODED ", w, f32[4]{random}); output y",
                                                 shape, shape, product));
    assert_miss(example, "the weights' codes are not bytes", "(i8", "(i16");
    assert_miss(example, "the weights' scale is not of f32", "axis=0", "axis=0, output_dtype=f32", SCALES,
                "f16[4]{1, 2, 3, 4}");
    assert_miss(example, "the weights are scaled along an axis that is summed", "axis=0", "axis=1");
    return example;
}

static void weights_have_one_scale_for_each_column(void **state)
{
    rule_example conv = quantized("quantized-conv", "Conv", "[4,4,2,2]");
    assert_miss(conv, "no integer kernel takes this convolution", "2,2]", "2,2,1]");

    rule_example gemm = quantized("quantized-matmul", "Gemm<transB=1>", "[4,4]");
    assert_miss(gemm, "the weights are scaled by blocks", "axis=0", "axis=0, block_size=4", SCALES,
                "f32[1,4]{random 1 2}");
    assert_miss(gemm, "the Gemm scales its product", "transB", "alpha=2.0, transB");
    assert_miss(gemm, "the Gemm scales its bias", "transB", "beta=99.0, transB");
    assert_miss(gemm, "the Gemm transposes its input", "transB", "transA=1, transB");
    assert_miss(gemm, "the quantized Gemm's shapes are known only during the run", "input x: u8[4,4]",
                "input all: u8[4,4], keep: bool[4]; x = Compress<axis=0>(all, keep)");
    assert_miss_untuned(gemm, "no integer kernel takes this product");
}

static void sums_that_may_overflow_are_taken_in_floats(void **state)
{
    need_tuned_kernels();
    const char *reason = "the sums of codes may overflow 32 bits";
    const char *matmul = "input x: u8[1,33025]; w = DequantizeLinear(u8[33025,2]{255}, 1.0)\n"
                         "y = MatMul(DequantizeLinear(Max(x, u8[]{255}), 1.0), w); output y";
    assert_miss(example_of("quantized-matmul", matmul), reason, "33025", "33026");
    const char *conv = "input x: u8[1,8256,4]; w = DequantizeLinear(u8[1,8256,4]{255}, 1.0)\n"
                       "y = Conv(DequantizeLinear(Max(x, u8[]{255}), 1.0), w); output y";
    assert_miss(example_of("quantized-conv", conv), reason, "8256", "8257");
}

/* Sums of small codes, and the same as scaled floats. */
#define SUMS "MatMulInteger(x, i8[4,6]{random -2 2})"
#define SCALED "Mul(Cast<to=f32>(" SUMS "), 0.001953125)"

static rule_example after_sums(const char *rule, const char *steps)
{
    need_tuned_kernels();
    return example_of(rule, text("input x: u8[3,4], z: f32[3,6], codes: u8[3,6]; y = %s; output y", steps));
}

static void only_sums_are_cast_and_only_to_f32(void **state)
{
    rule_example cast = after_sums("integer-cast", "Cast<to=f32>(" SUMS ")");
    assert_miss(cast, "the sums are not cast to f32", "to=f32", "to=f64");
    assert_miss(cast, "the product gives codes, and not its sums", SUMS, "QuantizeLinear(" SCALED ", 0.25)");
}

static void codings_join_where_the_kernel_has_them(void **state)
{
    after_sums("integer-coded-operand", "Add(" SCALED ", DequantizeLinear(codes, 0.5))");
    rule_example coded = after_sums("integer-quantize", "QuantizeLinear(Relu(" SCALED "), 0.125)");
    assert_miss(coded, "the product's activation does more than clamp", "Relu", "LeakyRelu<alpha=-1.0>");

    rule_example rounded = after_sums("integer-rounded-operand", "Add(DequantizeLinear(QuantizeLinear(" SCALED
                                                                 ", 0.25, u8[]{9}), 0.25, u8[]{9}), z)");
    assert_miss(rounded, "the operand may not have the coded product's shape", "z: f32[3,6]", "z: f32[6]");
    assert_miss(rounded, "an activation or an operand comes before the coding", SCALED, "Relu(" SCALED ")");
    assert_miss(rounded, "the product is decoded otherwise than it was coded", "u8[]{9}), z", "u8[]{8}), z");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(codes_pass_only_with_one_coding),
        cmocka_unit_test(weights_have_one_scale_for_each_column),
        cmocka_unit_test(sums_that_may_overflow_are_taken_in_floats),
        cmocka_unit_test(only_sums_are_cast_and_only_to_f32),
        cmocka_unit_test(codings_join_where_the_kernel_has_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
