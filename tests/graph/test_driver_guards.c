/* What the driver itself refuses, whatever the rule. */
#include "tests/support/rules.h"

static void an_inner_value_with_other_users_stays(void **state)
{
    const char *model = "input x: f32[4]; s = Softplus(x); y = Mul(x, Tanh(s)); output %s";
    assert_fires(text(model, "y"), NULL, "mish");
    assert_declines(text(model, "y, s"), NULL, "mish", "a value inside the pattern has other users");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_inner_value_with_other_users_stays),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
