#include "tests/support/rules.h"

#define DENSE "MatMul(x, f32[4,6]{random})"
#define SUMS "MatMulInteger(codes, i8[4,6]{random})"
#define DEPTHWISE "Conv<group=4>(picture, f32[4,1,2,2]{random})"

/* The steps follow the product p. */
static rule_example after_product(const char *rule, const char *steps)
{
    need_tuned_kernels();
    return example_of(rule, text("input x: f32[6,4], z: f32[6,6], row: f32[6], codes: u8[6,4], picture: f32[1,4,3,3];"
                                 "p = " DENSE "; y = %s; output y",
                                 steps));
}

static void a_bias_varies_by_column_and_comes_first(void **state)
{
    const char *bias = "f32[6]{random}";
    rule_example biased = after_product("epilogue-per-column", "Add(p, f32[6]{random})");
    assert_miss(biased, "the product does not give f32", DENSE, SUMS, bias, "i32[6]{random}");
    assert_miss(biased, "this kernel takes no further bias or scale", DENSE, DEPTHWISE, bias,
                "Reshape(ReduceMax(x), [])");
    assert_miss(biased, "the bias or scale may add axes", bias, "f32[1,1,6]{random}");
    assert_miss(biased, "the bias or scale has neither one element nor one for each column", bias, "f32[6,6]{random}");
    assert_miss(biased, "the bias or scale varies by row", bias, "f32[6,1]{random}");
    assert_miss(biased, "the bias or scale is not constant", bias, "row");
    assert_miss(biased, "an activation or an operand comes before the bias or scale", DENSE, "Relu(" DENSE ")");
    assert_miss(biased, "the product has such a bias or scale already", DENSE, "Add(" DENSE ", f32[6]{random 2 3})");
    assert_miss(biased, "this kernel takes the bias and the scale in the other order", DENSE, "Mul(" DENSE ", 3.0)");
}

static void one_operand_of_the_same_shape_joins(void **state)
{
    rule_example joined = after_product("epilogue-operand", "Mul(p, z)");
    assert_miss(joined, "the operand may not have the product's shape", "(p, z)", "(p, row)");
    assert_miss(joined, "the product has an operand already", DENSE, "Add(" DENSE ", z)");
    const char *no_room = "this kernel cannot take an operand in that way";
    assert_miss(joined, no_room, DENSE, "Cast<to=f32>(" SUMS ")");
    assert_miss(joined, no_room, DENSE, DEPTHWISE, "(p, z)", "(p, f32[1,4,2,2]{random})");
}

static void one_activation_with_known_parameters_joins(void **state)
{
    rule_example clipped = after_product("epilogue-activation", "Clip(p, -0.25, 0.5)");
    assert_miss(clipped, "the product has an activation already", DENSE, "Tanh(" DENSE ")");
    assert_miss(clipped, "the product is multiplied by an operand first", DENSE, "Mul(" DENSE ", z)");
    static const char *const bounds[] = {"-0.25", "0.5"};
    for (size_t i = 0; i < COUNT_OF(bounds); i++) {
        assert_miss(clipped, "the activation's parameter is not a constant number", bounds[i],
                    "ReduceMean<keepdims=0>(z)");
        assert_miss(clipped, "the activation's parameter is NaN", bounds[i], "f32[]{nan}");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_bias_varies_by_column_and_comes_first),
        cmocka_unit_test(one_operand_of_the_same_shape_joins),
        cmocka_unit_test(one_activation_with_known_parameters_joins),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
