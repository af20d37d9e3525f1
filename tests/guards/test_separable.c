#include "tests/support/rules.h"

/* The steps are channels last, and a depthwise convolution takes `wide` to `filtered`. */
static rule_example around_depthwise(const char *rule, const char *steps)
{
    need_tuned_kernels();
    rule_example example =
        example_of(rule, text("%s; output y; filtered = Transpose<perm=[0, 2, 3, 1]>(Conv<group=64, dilations=[1, 1]>("
                              "Transpose<perm=[0, 3, 1, 2]>(wide), f32[64,1,2,2]{random}))",
                              steps));
    assert_miss(example, "the convolution is not depthwise", "group=64", "group=4", "[64,1,", "[64,16,");
    assert_miss(example, "the convolution's rows are dilated", "[1, 1]", "[2, 1]");
    return example;
}

#define EXPANSION "MatMul(x, f32[8,64]{random})"

static void a_product_before_must_be_plain_and_pay(void **state)
{
    rule_example block =
        around_depthwise("expand-depthwise", "input x: f32[1,32,32,8]; wide = " EXPANSION "; y = Neg(filtered)");
    assert_miss(block, "the product has a scale", EXPANSION, "Mul(" EXPANSION ", f32[64]{random})");
    assert_miss(block, "the product before the convolution has an operand", EXPANSION,
                "Add(" EXPANSION ", z); input z: f32[1,32,32,64]");
    assert_miss(block, "the product's weights would not stay in cache", ",8]", ",520]", "[8,", "[520,");
    assert_miss(block, "the tensor between the two stays in cache anyway", "32,32", "31,32");
    assert_miss(block, "the picture's rows are too short", "32,32", "128,8");
    assert_miss(block, "the convolution is not over two axes", "32,32", "64,16", "[1,64,16,8]", "[1,1024,8]", "[1, 1]",
                "[1]", "2, 3, 1]", "2, 1]", "3, 1, 2]", "2, 1]", "2,2]", "2]");
    assert_miss(block, "the picture's shape is known only during the run", "input x: f32[1,32,32,8]",
                "input all: f32[1,32,32,8], keep: bool[32]; x = Compress<axis=1>(all, keep)");
}

#define PROJECTION "MatMul(filtered, f32[64,64]{random})"

static void only_one_product_follows(void **state)
{
    rule_example block = around_depthwise("depthwise-project", "input wide: f32[1,33,33,64]; y = " PROJECTION);
    assert_miss(block, "the product has a scale", PROJECTION, "Mul(" PROJECTION ", f32[64]{random})");
    assert_miss(block, "a product follows the convolution already", PROJECTION,
                "MatMul(" PROJECTION ", f32[64,8]{random})");
}

static void codings_stand_in_place_of_products(void **state)
{
    around_depthwise("dequantize-depthwise",
                     "input x: u8[1,33,33,64]; wide = DequantizeLinear(x, 0.125); y = Neg(filtered)");
    rule_example coded =
        around_depthwise("depthwise-quantize", "input wide: f32[1,33,33,64]; y = QuantizeLinear(filtered, 64.0)");
    assert_miss(coded, "a product follows the convolution already", "Linear(filtered", "Linear(" PROJECTION);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_product_before_must_be_plain_and_pay),
        cmocka_unit_test(only_one_product_follows),
        cmocka_unit_test(codings_stand_in_place_of_products),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
