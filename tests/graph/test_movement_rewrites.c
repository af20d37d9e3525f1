#include "tests/support/testing.h"

/* Checks what is left of an expression of x: f32[n, 1, 4], and that its values are unchanged. */
static void assert_leaves(const char *expression, const char *operators)
{
    const char *model = text("input x: f32[n, 1, 4]; y = Softmax(%s); output y", expression);
    assert_operators(model, "n=1:3:8", *operators ? text("%s, Softmax", operators) : "Softmax");
    assert_matches_unoptimized(model, "n=1:3:8", "f32[3,1,4]{random}", 1e-6);
    assert_matches_unoptimized(model, "n=1:3:8", "f32[1,1,4]{random}", 1e-6);
}

static void movement_that_changes_nothing_is_dropped(void **state)
{
    assert_leaves("Identity(x)", "");
    assert_leaves("Reshape(x, [-1, 1, 4])", "");
    assert_leaves("Expand(x, Shape(x))", "");
    assert_leaves("Tile(x, [1, 1, 1])", "");
    assert_leaves("Slice(x, [0, 0], [9223372036854775807, 2147483647])", "");
    assert_leaves("Pad(x, [0, 0, 0, 0, 0, 0])", "");
    assert_leaves("Concat<axis=1>(x)", "");
    assert_leaves("Split<num_outputs=1>(x)", "");
    assert_leaves("Transpose<perm=[0, 1, 2]>(x)", "");
}

static void movement_that_keeps_only_the_shape_stays(void **state)
{
    assert_leaves("Slice(x, [-1], [-9], [2], [-1])", "Slice");
    assert_leaves("Pad(x, [0, 0, 1, 0, 0, -1])", "Pad");
}

static void transposes_join_or_cancel(void **state)
{
    assert_leaves("Transpose<perm=[1, 2, 0]>(Transpose<perm=[2, 0, 1]>(x))", "");
    assert_leaves("Transpose<perm=[0, 2, 1]>(Transpose(x))", "Transpose");
}

static void a_transpose_of_ones_is_a_view(void **state)
{
    assert_leaves("Transpose<perm=[1, 0, 2]>(x)", "Reshape");
    assert_leaves("Transpose<perm=[2, 1, 0]>(x)", "Transpose");
}

static void chains_of_views_become_one(void **state)
{
    assert_leaves("Unsqueeze(Flatten(Squeeze(x, [1])), [0])", "Reshape");
    assert_leaves("Unsqueeze(Squeeze(x, [1]), [1])", "");
    assert_leaves("Squeeze(Expand(x, [1, 1, 1, 1]), [0])", "");
}

static void a_chain_of_views_keeps_zero_extents(void **state)
{
    assert_computes("input x: f32[?, ?]; y = Squeeze(Unsqueeze(x, [0, 1]), [0]); output y", "f32[2,0]{}",
                    "f32[1,2,0]{}");
}

static void empty_parts_leave_a_concat(void **state)
{
    assert_leaves("Concat<axis=1>(Slice(x, [0], [0], [1]), x)", "");
    assert_leaves("Concat<axis=1>(x, Slice(x, [0], [0], [1]), x)", "Concat");
}

static void a_dropped_part_still_has_its_shape_checked(void **state)
{
    assert_refuses("input a: f32[?, 0]; input b: f32[?, 1]; y = Concat<axis=1>(a, b); output y",
                   "f32[2,0]{}; f32[1,1]{1}", CLIKA_INVALID_INPUT, "differ: 2 and 1");
}

static void broadcasting_replaces_an_expand_only_if_the_shape_survives(void **state)
{
    assert_leaves("Pow(Expand(f32[4]{1, 2, 3, 4}, Shape(x)), x)", "Pow");
    assert_leaves("Pow(Expand(Abs(x), [1, 2, 1]), x)", "Abs, Expand, Pow");
}

static void an_expand_by_data_keeps_its_check(void **state)
{
    assert_refuses("input x: f32[2]; input shape: i64[1]; y = Add(Expand(x, shape), x); output y",
                   "f32[2]{1, 2}; i64[1]{3}", CLIKA_INVALID_INPUT, "do not broadcast");
}

/* The Reshape is dropped only when the rule before it has worked out the very same extent. */
static void assert_length(const char *vector, const char *length, const char *operators)
{
    assert_operators(text("input x: f32[n]; input past: f32[p]; const table = f32[512]{random}; n = Shape(x);"
                          "p = Shape(past); y = Abs(Reshape<allowzero=1>(%s, %s)); output y",
                          vector, length),
                     "n=1:8:256, p=0:8:256", operators);
}

static void lengths_come_to_their_simplest_form(void **state)
{
    assert_length("Slice(table, [0], n)", "n", "Abs, Slice");
    assert_length("Slice(table, p, Add(p, n))", "n", "Abs, Slice");
    assert_length("Slice(Concat<axis=0>(past, x), Neg(n), [2147483647])", "n", "Abs, Concat, Slice");
    assert_length("Slice(past, [-1], [-9223372036854775807], [0], [-1])", "p", "Abs, Slice");
    assert_length("Slice(x, [-1], [9223372036854775807])", "[1]", "Abs, Slice");
    assert_length("Range(Size(past), Add(Size(past), Size(x)), 1)", "n", "Abs, Range");
    assert_length("Range(0.0, Cast<to=f32>(Size(x)), 1.0)", "n", "Abs, Cast, Range");
}

static void views_around_an_elementwise_node_cancel(void **state)
{
    const char *model = "input x: f32[2,3]; y = Reshape(%s(Reshape(x, [3, 2])), %s); output y";
    assert_operators(text(model, "Sin", "[2, 3]"), NULL, "Sin");
    assert_operators(text(model, "Sin", "[6]"), NULL, "Reshape*2, Sin");
    assert_operators(text(model, "Softmax", "[2, 3]"), NULL, "Reshape*2, Softmax");
    assert_matches_unoptimized(text(model, "Sin", "[2, 3]"), NULL, "f32[2,3]{random}", 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(movement_that_changes_nothing_is_dropped),
        cmocka_unit_test(movement_that_keeps_only_the_shape_stays),
        cmocka_unit_test(transposes_join_or_cancel),
        cmocka_unit_test(a_transpose_of_ones_is_a_view),
        cmocka_unit_test(chains_of_views_become_one),
        cmocka_unit_test(a_chain_of_views_keeps_zero_extents),
        cmocka_unit_test(empty_parts_leave_a_concat),
        cmocka_unit_test(a_dropped_part_still_has_its_shape_checked),
        cmocka_unit_test(broadcasting_replaces_an_expand_only_if_the_shape_survives),
        cmocka_unit_test(an_expand_by_data_keeps_its_check),
        cmocka_unit_test(lengths_come_to_their_simplest_form),
        cmocka_unit_test(views_around_an_elementwise_node_cancel),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
