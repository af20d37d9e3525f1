#include <string.h>

#include "tests/support/rules.h"

/* t is a picture [2, 5, 3, 4] that was channels last. */
static rule_example sinking(const char *rule, const char *steps)
{
    rule_example example =
        example_of(rule, text("input x: f32[2,3,4,5]; t = Transpose<perm=[0, 3, 1, 2]>(x); %s; output y", steps));
    if (!strstr(rule, "elementwise") && !strstr(rule, "concat"))
        assert_miss(example, "the Transpose is not from channels last", "[2,3,4,5]", "[2,4,3,5]", "1, 2]>", "2, 1]>");
    return example;
}

static void other_operands_must_be_cheap_to_move(void **state)
{
    const char *costly = "another operand would have to be transposed";
    assert_miss(sinking("sink-elementwise", "input z: f32[5,1,1]; y = Add(t, z)"), costly, "[5,1,1]", "[5,3,1]");
    assert_miss(sinking("sink-concat", "input z: f32[2,1,3,4]; y = Concat<axis=1>(t, z)"), costly, "[2,1,", "[2,2,");
}

static void axes_must_be_known(void **state)
{
    sinking("sink-split", "y, z = Split<axis=1>(t, [2, 3])");
    sinking("sink-resize", "y = Resize(t, _, f32[4]{1, 1, 2, 2})");
    sinking("sink-slice-or-pad", "y = Pad(t, [0, 1, 2, 3, 0, 0, 1, 0])");

    rule_example slice = sinking("sink-slice-or-pad", "y = Slice(t, [0, 1], [1, 3], [2, 1])");
    assert_miss(slice, "the axes are not constant", "[2, 1]", "Mod(a, 2)", "output", "input a: i64[2]; output");
    assert_miss(slice, "the number of axes is not fixed", "[0, 1], [1, 3], [2, 1]", "s, Add(s, 1)", "output",
                "input s: i64[n]; output");
}

static void reductions_must_leave_their_axes_in_order(void **state)
{
    rule_example sum = sinking("sink-reduction", "y = ReduceSum<keepdims=0>(t, [2, 3])");
    assert_miss(sum, "the axes that are left would be in another order", "[2, 3]", "[2]");
    assert_miss(sum, "the reduction lists no axis", "[2, 3]", "i64[0]{}", "keepdims=0", "noop_with_empty_axes=1");
}

static void views_may_regroup_only_positions(void **state)
{
    rule_example view = sinking("sink-view", "y = Reshape(t, [2, 5, 12])");
    const char *target = "[2, 5, 12]";
    assert_miss(view, "the view regroups the items", target, "[1, 5, 24]");
    assert_miss(view, "the view regroups the channels", target, "[2, 10, 6]");
    assert_miss(view, "the view has neither one nor two axes of positions", target, "[2, 5, 2, 2, 3]");
    assert_miss(view, "the view has neither one nor two axes of positions", target, "[2, 60]");
    assert_miss(view, "the view's shape is known only during the run", target, "Concat<axis=0>([2, 5], s)", "output",
                "input s: i64[1]; output");
    assert_miss(view, "the result's rank is unknown", target, "s", "output", "input s: i64[n]; output");
}

static void only_some_pools_run_channels_last(void **state)
{
    need_tuned_kernels();
    rule_example pool =
        example_of("channels-last-pool", "input x: u8[1,4,3,3]; y = MaxPool<kernel_shape=[2, 2]>(x); output y");
    assert_miss(pool, "the pool is of neither f32 nor u8", "u8", "f64");
    assert_miss(pool, "f32 pools as fast with the channels first, where they are", "u8", "f32");
    assert_miss(pool, "the pool is over neither one nor two axes", "3,3]", "3,3,3]", "2, 2]", "2, 2, 2]");
    assert_miss(pool, "too few channels to pay for two Transposes", "[1,4,", "[1,3,");
    assert_miss_untuned(pool, "these kernels have no channels-last pool");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(other_operands_must_be_cheap_to_move),      cmocka_unit_test(axes_must_be_known),
        cmocka_unit_test(reductions_must_leave_their_axes_in_order), cmocka_unit_test(views_may_regroup_only_positions),
        cmocka_unit_test(only_some_pools_run_channels_last),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
