#include "tests/support/rules.h"

#define WEIGHTS "f32[4,6]{random}"
#define FILTERED "input all: f32[3,4], keep: bool[3]; x = Compress<axis=0>(all, keep)"

static rule_example packing(const char *rule, const char *product)
{
    need_tuned_kernels();
    rule_example example = example_of(rule, text("input x: f32[3,4]; y = %s; output y", product));
    assert_miss_untuned(example, "these kernels take no packed weights");
    assert_miss(example, "the weights are not of f32", "f32", "f64");
    assert_miss(example, "the sums have no terms", "[3,4]", "[3,0]", "[4,6]", "[0,6]");
    assert_miss(example, "the weights have too few columns to pack", "[4,6]", "[4,1]");
    return example;
}

static void only_matrices_of_f32_are_packed(void **state)
{
    rule_example matmul = packing("pack-matmul", "MatMul(x, " WEIGHTS ")");
    assert_miss(matmul, "the weights are no matrix", "[4,6]", "[4,4,6]");
    assert_miss(matmul, "the weights are no matrix", "[4,6]", "[4]");

    rule_example gemm = packing("pack-gemm", "Gemm(x, " WEIGHTS ", f32[3,1]{random})");
    assert_miss(gemm, "the Gemm's shapes are known only during the run", "input x: f32[3,4]", FILTERED);
}

static void a_reshape_must_regroup_only_rows(void **state)
{
    need_tuned_kernels();
    const char *product = "MatMul(x, " WEIGHTS ")";
    rule_example reshape =
        example_of("dense-reshape", text("input x: f32[3,4]; y = Reshape(%s, [1, -1, 6]); output y", product));
    assert_miss(reshape, "the product's operand would have to be reshaped too", product,
                text("Add(%s, f32[3,6]{random})", product));
    assert_miss(reshape, "the product's new shape is known only during the run", "input x: f32[3,4]", FILTERED);
    assert_miss(reshape, "the Reshape regroups the product's columns", "-1, 6]", "-1, 3]");
}

static void only_the_last_two_axes_may_be_swapped(void **state)
{
    rule_example swapped = example_of(
        "matmul-transposes", "input x: f32[3,3,3], z: f32[3,3]; y = MatMul(Transpose<perm=[0, 2, 1]>(x), z); output y");
    assert_miss(swapped, "the factor's Transpose is not of the last two axes", "[0, 2, 1]", "[2, 1, 0]");
    assert_miss(swapped, "the transposed factor may be a vector", "x: f32[3,3,3]", "x: f32", "<perm=[0, 2, 1]>", "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_matrices_of_f32_are_packed),
        cmocka_unit_test(a_reshape_must_regroup_only_rows),
        cmocka_unit_test(only_the_last_two_axes_may_be_swapped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
