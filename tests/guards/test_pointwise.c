#include "tests/support/rules.h"

#define PICTURE "input x: f32[2,37,41,24]"

static rule_example by_blocks(const char *rule, const char *source)
{
    need_tuned_kernels();
    rule_example example = example_of(rule, source);
    assert_miss(example, "the whole picture stays in cache anyway", "37,41", "3,4");
    return example;
}

static void a_gate_has_one_pixel_for_each_item(void **state)
{
    rule_example gated =
        by_blocks("gated-pointwise", PICTURE ", g: f32[2,1,1,24]\n"
                                             "y = Relu(Add(MatMul(Mul(x, g), f32[24,24]{random}), x)); output y");
    assert_miss(gated, "the gate is not one pixel for each item", "[2,1,1,24]", "[1,1,1,24]");
    assert_miss(gated, "the gate is not one pixel for each item", "[2,1,1,24]", "[2,1,41,24]");
    assert_miss(gated, "the gate enlarges the picture", "[2,37,41,24]", "[1,37,41,24]");
}

static void two_products_join_around_a_wide_tensor(void **state)
{
    rule_example pair = by_blocks("pointwise-pair",
                                  PICTURE "\n"
                                          "h = Gelu(Add(MatMul(x, f32[24,70]{random}), f32[70]{random}))\n"
                                          "y = Add(Mul(MatMul(h, f32[70,24]{random}), f32[24]{random}), x); output y");
    assert_miss(pair, "the product's rows are not those of a picture", "37,41", "1517");
    assert_miss(pair, "the weights would not stay in cache from block to block", "70", "1500", "37,41", "3,4");
    assert_miss(pair, "the first of two products does not widen", "70", "24");
    assert_miss(pair, "the first of two products has an operand", "f32[70]{random}", "t", "output",
                "input t: f32[2,37,41,70]; output");
    assert_miss(pair, "two products are joined already", "MatMul(h,", "MatMul(Relu(MatMul(h, f32[70,80]{random})),",
                "[70,24]", "[80,24]");
}

static void a_gate_goes_before_a_pair(void **state)
{
    const char *model = "input x: f32[n,h,w,8]; g = Sigmoid(ReduceMean(x, [1, 2]))\n"
                        "y = MatMul(Relu(MatMul(Mul(x, g), f32[8,40]{random})), f32[40,5]{random}); output y";
    need_tuned_kernels();
    assert_operators(model, "n=1", "ReduceMean, Sigmoid, clika.Pointwise");
    assert_matches_unoptimized(model, NULL, "f32[3,7,7,8]{random}", 1e-5);
    assert_matches_unoptimized(model, NULL, "f32[2,1,11,8]{random}", 1e-5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_gate_has_one_pixel_for_each_item),
        cmocka_unit_test(two_products_join_around_a_wide_tensor),
        cmocka_unit_test(a_gate_goes_before_a_pair),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
