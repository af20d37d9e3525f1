/* Operators that change only a shape, or read only a shape. */
#include "tests/support/testing.h"

static const char *graph_of(const char *type, const char *expression)
{
    return text("input x: %s; y = %s; output y", type, expression);
}

/* Checks an expression of x with its shape declared, left open, and of unknown rank. */
static void assert_gives(const char *shape, const char *open_shape, const char *expression, const char *expected)
{
    const char *const types[] = {text("i32[%s]", shape), text("i32[%s]", open_shape), "i32"};
    for (int i = 0; i < 3; i++)
        assert_computes(graph_of(types[i], expression), text("i32[%s]{random seed 1}", shape), expected);
}

static const char *same_values(const char *shape)
{
    return text("i32[%s]{random seed 1}", shape);
}

static void assert_refused(const char *expression, const char *fragment)
{
    assert_refuses(graph_of("f32[a, b]", expression), "f32[2,3]{1}", CLIKA_INVALID_INPUT, fragment);
}

static void reshape_copies_zeros_and_infers_minus_one(void **state)
{
    assert_gives("2,3,4", "a,b,c", "Reshape(x, [0, -1])", same_values("2,12"));
    assert_gives("2,3,4", "a,3,c", "Reshape(x, [-1, 0, 2, 2])", same_values("2,3,2,2"));
    assert_gives("1,1", "a,b", "Reshape(x, [])", same_values(""));
    assert_gives("", "", "Reshape(x, [-1])", same_values("1"));
}

static void reshape_takes_empty_tensors(void **state)
{
    assert_gives("0,4", "a,b", "Reshape(x, [-1, 2])", "i32[0,2]{}");
    assert_gives("0,4", "a,b", "Reshape(x, [0, 7])", "i32[0,7]{}");
    assert_gives("3,0", "a,b", "Reshape<allowzero=1>(x, [0, 3])", "i32[0,3]{}");
}

static void reshape_reads_its_target_during_the_run(void **state)
{
    const char *model = "input x: i32[a, b], to: i64[n]; y = Reshape(x, to); output y";
    assert_computes(model, "i32[2,3]{random seed 1}; i64[3]{0, 1, -1}", same_values("2,1,3"));
    assert_refuses(model, "i32[2,3]{1}; i64[1]{7}", CLIKA_INVALID_INPUT, "cannot reshape 6 elements into 7");
}

static void a_zero_in_a_target_made_from_shapes_still_copies(void **state)
{
    const char *model = "input x: i32[a, b], like: i32[c, d]; y = Reshape(x, Shape(like)); output y";
    assert_computes(model, "i32[2,3]{random seed 1}; i32[3,2]{0}", same_values("3,2"));
    assert_computes(model, "i32[2,3]{random seed 1}; i32[0,3]{}", same_values("2,3"));
}

static void reshape_refuses_targets_that_do_not_fit(void **state)
{
    assert_refused("Reshape(x, [4, -1])", "cannot reshape 6 elements");
    assert_refuses(graph_of("f32[a, b]", "Reshape(x, [0, -1])"), "f32[0,3]{}", CLIKA_INVALID_INPUT, "ambiguous");
    const char *model = "input x: f32[a, b], to: i64[n]; y = Reshape(x, to); output y";
    assert_refuses(model, "f32[2,3]{1}; i64[2]{-1, -1}", CLIKA_INVALID_INPUT, "2 extents of -1");
    assert_refuses(model, "f32[2,3]{1}; i64[3]{2, 3, 0}", CLIKA_INVALID_INPUT, "copies axis 2");
    assert_refuses(model, "f32[2,3]{1}; i64[2]{-2, -3}", CLIKA_INVALID_INPUT, "");
    assert_refuses(model, "f32[0,3]{}; i64[3]{0, 4611686018427387904, 4}", CLIKA_INVALID_INPUT, "");
}

static void flatten_splits_at_any_axis(void **state)
{
    assert_gives("2,3,4", "a,b,c", "Flatten(x)", same_values("2,12"));
    assert_gives("2,3,4", "a,b,c", "Flatten<axis=0>(x)", same_values("1,24"));
    assert_gives("2,3,4", "a,b,c", "Flatten<axis=3>(x)", same_values("24,1"));
    assert_gives("2,3,4", "a,b,c", "Flatten<axis=-1>(x)", same_values("6,4"));
    assert_gives("0,3,4", "a,b,c", "Flatten(x)", "i32[0,12]{}");
    assert_gives("", "", "Flatten<axis=0>(x)", same_values("1,1"));
}

static void squeeze_drops_the_listed_axes_or_every_one(void **state)
{
    assert_gives("1,3,1", "a,b,c", "Squeeze(x, [-1])", same_values("1,3"));
    assert_gives("1,3,1", "a,b,c", "Squeeze(x)", same_values("3"));
    assert_gives("1,0", "a,b", "Squeeze(x)", "i32[0]{}");
    assert_refused("Squeeze(x, [1])", "cannot squeeze axis 1 of extent 3");
}

static void unsqueeze_counts_axes_in_the_output(void **state)
{
    assert_gives("2,3", "a,b", "Unsqueeze(x, [-1, 0, 2])", same_values("1,2,1,3,1"));
    assert_gives("", "", "Unsqueeze(x, 0)", same_values("1"));
    const char *model = "input x: i32[a], axes: i64[n]; y = Unsqueeze(x, axes); output y";
    assert_computes(model, "i32[2]{random seed 1}; i64[2]{2, 0}", same_values("1,2,1"));
    assert_refuses(model, "i32[2]{1}; i64[2]{0, -3}", CLIKA_INVALID_INPUT, "ax");
    assert_refuses(model, "i32[2]{1}; i64[1]{2}", CLIKA_INVALID_INPUT, "ax");
    assert_refuses(graph_of("f32[2]", "Unsqueeze(x, [0,1,2,3,4,5,6,7,8,9,10,11])"), "f32[2]{1}", CLIKA_UNSUPPORTED,
                   "more than 12 axes");
}

static void old_opsets_give_axes_as_attributes(void **state)
{
    assert_computes("opset 11; input x: i32[1, n]; y = Unsqueeze<axes=[-1]>(Squeeze<axes=[0]>(x)); output y",
                    same_values("1,3"), same_values("3,1"));
}

static void shape_clamps_its_range_and_size_counts(void **state)
{
    assert_gives("2,0,4", "a,b,c", "Shape(x)", "i64[3]{2, 0, 4}");
    assert_gives("2,3,4", "a,b,c", "Shape<start=-2, end=99>(x)", "i64[2]{3, 4}");
    assert_gives("2,3,4", "a,b,c", "Shape<start=-99, end=-1>(x)", "i64[2]{2, 3}");
    assert_gives("2,3,4", "a,b,c", "Shape<start=2, end=1>(x)", "i64[0]{}");
    assert_gives("", "", "Shape(x)", "i64[0]{}");
    assert_gives("2,3,4", "a,b,c", "Size(x)", "i64[]{24}");
    assert_gives("", "", "Size(x)", "i64[]{1}");
}

static void views_take_strings_and_packed_types(void **state)
{
    assert_computes(graph_of("string[n]", "Unsqueeze(Identity(x), [0])"), "string[2]{\"a\", \"\"}",
                    "string[1,2]{\"a\", \"\"}");
    assert_computes(graph_of("i4[n]", "Reshape(x, [3, 1])"), "i4[3]{-8, 0, 7}", "i4[3,1]{-8, 0, 7}");
}

static void an_input_and_its_views_can_all_be_outputs(void **state)
{
    assert_computes("input x: i32[n]; y = Identity(x); z = Flatten(y); output x, y, z", "i32[2]{1, 2}",
                    "i32[2]{1, 2}; i32[2]{1, 2}; i32[2,1]{1, 2}");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reshape_copies_zeros_and_infers_minus_one),
        cmocka_unit_test(reshape_takes_empty_tensors),
        cmocka_unit_test(reshape_reads_its_target_during_the_run),
        cmocka_unit_test(a_zero_in_a_target_made_from_shapes_still_copies),
        cmocka_unit_test(reshape_refuses_targets_that_do_not_fit),
        cmocka_unit_test(flatten_splits_at_any_axis),
        cmocka_unit_test(squeeze_drops_the_listed_axes_or_every_one),
        cmocka_unit_test(unsqueeze_counts_axes_in_the_output),
        cmocka_unit_test(old_opsets_give_axes_as_attributes),
        cmocka_unit_test(shape_clamps_its_range_and_size_counts),
        cmocka_unit_test(views_take_strings_and_packed_types),
        cmocka_unit_test(an_input_and_its_views_can_all_be_outputs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
