/* What the fuzzers have found, each cut down to its cause. */
#include <string.h>

#include "tests/support/sessions.h"

static void a_range_whose_distance_overflows_has_no_bound(void **state)
{
    assert_computes("input limit: i64[]; y = Range(-9000000000000000000, limit, 6000000000000000000); output y",
                    "i64[]{9000000000000000000}",
                    "i64[3]{-9000000000000000000, -3000000000000000000, 3000000000000000000}");
}

static void a_branch_with_a_vector_for_a_bound_fails_only_when_it_runs(void **state)
{
    const char *model =
        "input x: f32[2], clips: bool[]\n"
        "y = If<then_branch={c = Clip(x, f32[2]{0}); output c}, else_branch={output x}>(clips); output y";
    assert_computes(model, "f32[2]{-1, 1}; bool[]{0}", "f32[2]{-1, 1}");
    assert_refuses(model, "f32[2]{-1, 1}; bool[]{1}", CLIKA_INVALID_INPUT, "Clip");
}

/* Its one input, of the type i16[1], loses the type. */
static clika_status compile_untyped(const char *source, const clika_specs *specs, clika_graph **compiled)
{
    clika_string bytes = model_bytes(source);
    /* TensorType's elem_type and the start of its shape. */
    char *type = memmem(bytes.data, bytes.size, "\x08\x05\x12\x04", 4);
    assert_non_null(type);
    type[1] = 0;
    clika_model *model;
    assert_ok(clika_model_load_memory(bytes.data, bytes.size, NULL, &model, &last_error));
    clika_status status = clika_compile(model, specs, NULL, compiled, &last_error);
    clika_model_destroy(model);
    return status;
}

static void an_untyped_input_takes_the_type_of_its_initializer_or_is_refused(void **state)
{
    const clika_specs *specs = clika_specs_add(new_specs(NULL), "w", 1, &(clika_range){1, 1, 1});
    clika_graph *compiled;
    assert_ok(compile_untyped("input w: i16[1]; const w = i16[1]{2}; output w", specs, &compiled));
    assert_int_equal(clika_graph_input(compiled, 0)->dtype, CLIKA_I16);
    clika_graph_destroy(compiled);
    assert_fails(compile_untyped("input w: i16[1]; output w", NULL, &compiled), CLIKA_INVALID_MODEL, "no data type");
}

static void folding_takes_no_scratch_for_an_empty_result(void **state)
{
    assert_operators("y = DFT(f32[0,2,1]{}, 4294967296); output y", NULL, "clika.Copy");
}

static void unique_does_not_walk_through_empty_slices(void **state)
{
    assert_computes("input x: f32[a, b, c]; y, first, numbers = Unique<axis=1>(x); output first, numbers",
                    "f32[1099511627776,3,0]{}", "i64[1]{0}; i64[3]{0}");
}

static void nor_max_roi_pool_through_empty_rows(void **state)
{
    assert_computes(
        "input x: f32[1, 1, h, w]; y = MaxRoiPool<pooled_shape=[1,1]>(x, f32[1,5]{0, 0, 0, 6, 1e12}); output y",
        "f32[1,1,1099511627776,0]{}", "f32[1,1,1,1]{0}");
}

static void nor_conv_transpose_through_empty_taps(void **state)
{
    assert_computes("input x: f32[1, 0, n], w: f32[0, 2, k]\n"
                    "y = ConvTranspose<output_shape=[1]>(x, w, f32[2]{3, 4}); output y",
                    "f32[1,0,2]{}; f32[0,2,1099511627776]{}", "f32[1,2,1]{3, 4}");
}

static void nor_scatter_elements_through_empty_rows(void **state)
{
    assert_computes("input x: i32[1, 2], i: i32[n, m]; y = ScatterElements(x, i, i); output y",
                    "i32[1,2]{3, 4}; i32[1099511627776,0]{}", "i32[1,2]{3, 4}");
}

static void nor_a_split_batch_through_empty_items(void **state)
{
    const char *model = "input x: f32[n, c, h, w]; y = Cosh(Sin(x)); output y";
    assert_operators(model, NULL, "Cosh, Sin, clika.ForEachItem");
    assert_computes(model, "f32[1099511627776,0,2,1]{}", "f32[1099511627776,0,2,1]{}");
}

static void fixed_slice_lists_must_agree_when_the_starts_have_any_length(void **state)
{
    const char *model = "input x: i32[3], starts: i32[n]; y = Slice(x, starts, %s, [0]); output y";
    assert_refuses(text(model, "i64[0]{}"), "", CLIKA_INVALID_MODEL, "differ: 0 and 1");
    assert_computes(text(model, "[2]"), "i32[3]{4, 5, 6}; i32[1]{1}", "i32[1]{5}");
    assert_refuses(text(model, "[2]"), "i32[3]{4, 5, 6}; i32[0]{}", CLIKA_INVALID_INPUT, "differ: 1 and 0");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_range_whose_distance_overflows_has_no_bound),
        cmocka_unit_test(an_untyped_input_takes_the_type_of_its_initializer_or_is_refused),
        cmocka_unit_test(folding_takes_no_scratch_for_an_empty_result),
        cmocka_unit_test(a_branch_with_a_vector_for_a_bound_fails_only_when_it_runs),
        cmocka_unit_test(unique_does_not_walk_through_empty_slices),
        cmocka_unit_test(nor_max_roi_pool_through_empty_rows),
        cmocka_unit_test(nor_conv_transpose_through_empty_taps),
        cmocka_unit_test(nor_scatter_elements_through_empty_rows),
        cmocka_unit_test(nor_a_split_batch_through_empty_items),
        cmocka_unit_test(fixed_slice_lists_must_agree_when_the_starts_have_any_length),
    };
    return cmocka_run_group_tests(tests, NULL, close_sessions);
}
