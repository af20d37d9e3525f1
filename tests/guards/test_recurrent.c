#include "tests/support/rules.h"

static void only_weights_of_f32_are_packed(void **state)
{
    need_tuned_kernels();
    rule_example layer = example_of(
        "pack-recurrent", "input x: f32[3,2,4]; y, h = GRU(x, f32[1,15,4]{random}, f32[1,15,5]{random}); output y, h");
    assert_miss_untuned(layer, "these kernels take no packed recurrent weights");
    assert_miss(layer, "the recurrent layer is not of f32", "f32", "f64");
    assert_miss(layer, "the recurrent layer's shapes are known only during the run", "input x: f32[3,2,4]",
                "input all: f32[3,2,4], keep: bool[3]; x = Compress<axis=0>(all, keep)");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_weights_of_f32_are_packed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
