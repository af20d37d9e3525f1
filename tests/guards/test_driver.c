/* What the driver itself refuses, whatever the rule. */
#include "tests/support/rules.h"

static void values_with_other_users_stay(void **state)
{
    rule_example mish = example_of("mish", "input x: f32[4]; s = Softplus(x); y = Mul(x, Tanh(s)); output y");
    assert_miss(mish, "a value inside the pattern has other users", "output y", "output y, s");

    rule_example norm = example_of("layer-norm", "input x: f32[2,4]; d = Sub(x, ReduceMean(x, [1]));"
                                                 "y, r = SimplifiedLayerNormalization(d, f32[4]{random}); output y");
    assert_miss(norm, "another output of the node is in use", "output y", "output y, r");
}

static void the_result_must_be_like_what_it_replaces(void **state)
{
    rule_example relu = example_of("relu", "input x: f32[4]; y = Max(x, f32[1]{0}); output y");
    assert_miss(relu, "the result would have another type or rank", "f32[1]", "f32[1,1]");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_with_other_users_stay),
        cmocka_unit_test(the_result_must_be_like_what_it_replaces),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
