/* Between two convolutions a tensor stays channels-last, so only the graph's input and output are transposed. */
#include "tests/support/testing.h"

static void check(const char *body, const char *operators)
{
    const char *model =
        text("input x: f32[n,8,5,6], plain: f32[n,8,4,5]; c = Conv(x, f32[8,8,2,2]{random})\n%s; output y", body);
    if (has_tuned_kernels())
        assert_operators(model, "n=1:2:3", operators);
    assert_matches_unoptimized(model, "n=1:2:3", "f32[2,8,5,6]{random}; f32[2,8,4,5]{random}", 1e-5);
}

/* middle makes m, which has this many channels, from c. */
static void assert_between(const char *middle, int channels, const char *operators, int transposes)
{
    check(text("%s; y = Conv(m, f32[4,%d,2,2]{random})", middle, channels),
          text("clika.Conv*2, Transpose*%d, %s", transposes, operators));
}

static void elementwise_operators_take_their_operands_along(void **state)
{
    assert_between("m = Sub(Sin(c), c)", 8, "Sin, Sub", 2);
    assert_between("m = Max(c, f32[8,1,5]{random})", 8, "Max", 2);
    assert_between("m = Max(c, f32[4,5]{random})", 8, "Max", 2);
    assert_between("m = Where(Less(c, 0.0), f32[5]{random}, c)", 8, "Less, Where", 2);
}

static void a_whole_tensor_that_is_channels_first_stops_them(void **state)
{
    assert_between("m = Max(c, plain)", 8, "Max", 4);
}

static void squeeze_and_excite_moves_no_data(void **state)
{
    assert_between("m = Mul(c, Sigmoid(GlobalAveragePool(c)))", 8, "Mul, ReduceMean, Sigmoid", 2);
}

static void concat_and_split_move_their_axis(void **state)
{
    assert_between("m = Concat<axis=1>(c, Sin(c))", 16, "Concat, Sin", 2);
    assert_between("m = Concat<axis=-1>(c, c)", 8, "Concat", 2);
    assert_between("a, b = Split<axis=1, num_outputs=2>(c); m = Sub(a, b)", 4, "Split, Sub", 2);
    assert_between("m = Concat<axis=1>(c, plain)", 16, "Concat", 4);
}

static void slices_and_pads_move_their_axes(void **state)
{
    assert_between("m = Slice(c, [1, 4], [6, 0], [1, -1], [2, -1])", 3, "Slice", 2);
    assert_between("m = Slice(c, i32[3]{0, 2, 1}, i32[3]{9, 7, 3})", 5, "Slice", 2);
    check("y = Conv(Pad<mode=\"edge\">(c, [0, 1, 2, 0, 0, 0, 0, 3]), f32[4,9,2,2]{random})",
          "clika.Conv*2, Pad, Transpose*2");
}

static void pools_run_channels_last_unless_indices_are_wanted(void **state)
{
    assert_between("m = MaxPool<kernel_shape=[2, 3]>(c)", 8, "clika.Pool", 2);
    assert_between("m = AveragePool<kernel_shape=[3, 2], pads=[1, 0, 1, 0]>(c)", 8, "clika.Pool", 2);
    check("m, y = MaxPool<kernel_shape=[1, 1]>(c)", "clika.Conv, MaxPool, Transpose*2");
}

static void a_reduction_that_drops_axes_must_leave_the_rest_in_order(void **state)
{
    check("y = ReduceMean<keepdims=0>(c, [2, 3])", "clika.Conv, ReduceMean, Transpose");
    check("y = ReduceMax<keepdims=0>(c, [-3])", "clika.Conv, ReduceMax, Transpose");
    check("y = ReduceSum<keepdims=0>(c, [2])", "clika.Conv, ReduceSum, Transpose*2");
    check("y = ReduceSum<keepdims=0>(c, [0])", "clika.Conv, ReduceSum, Transpose*2");
}

static void a_model_that_is_channels_last_itself_needs_no_transpose(void **state)
{
    const char *model = "input x: f32[1,5,6,16]; c = Conv(Transpose<perm=[0, 3, 1, 2]>(x), f32[8,16,2,2]{random})\n"
                        "y = Transpose<perm=[0, 2, 3, 1]>(Relu(c)); output y";
    if (has_tuned_kernels())
        assert_operators(model, NULL, "clika.Conv");
    assert_matches_unoptimized(model, NULL, "f32[1,5,6,16]{random}", 1e-5);
}

static void a_picture_becomes_tokens_without_moving(void **state)
{
    const char *model = "input x: f32[2,3,4,6]; p = Conv<strides=[2,2]>(x, f32[6,3,2,2]{random})\n"
                        "y = Transpose<perm=[0,2,1]>(Reshape(p, %s)); output y";
    assert_operators(text(model, "[2, 6, 6]"), NULL, "Reshape, Transpose, clika.Conv");
    assert_operators(text(model, "[2, 3, 12]"), NULL, "Reshape, Transpose*3, clika.Conv");
    assert_matches_unoptimized(text(model, "[2, 6, 6]"), NULL, "f32[2,3,4,6]{random}", 1e-5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(elementwise_operators_take_their_operands_along),
        cmocka_unit_test(a_whole_tensor_that_is_channels_first_stops_them),
        cmocka_unit_test(squeeze_and_excite_moves_no_data),
        cmocka_unit_test(concat_and_split_move_their_axis),
        cmocka_unit_test(slices_and_pads_move_their_axes),
        cmocka_unit_test(pools_run_channels_last_unless_indices_are_wanted),
        cmocka_unit_test(a_reduction_that_drops_axes_must_leave_the_rest_in_order),
        cmocka_unit_test(a_model_that_is_channels_last_itself_needs_no_transpose),
        cmocka_unit_test(a_picture_becomes_tokens_without_moving),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
