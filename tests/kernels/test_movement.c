#include "kernels/kernel_set.h"
#include "spec/operators/movement.h"
#include "tests/support/testing.h"

static const char *const matrix = "i32[2,3]{1, 2, 3, 4, 5, 6}";

static const char *of_matrix(const char *expression)
{
    return text("input x: i32[?, ?]; y = %s; output y", expression);
}

static void transpose_reverses_the_axes_by_default(void **state)
{
    assert_computes(of_matrix("Transpose(x)"), matrix, "i32[3,2]{1, 4, 2, 5, 3, 6}");
    assert_computes("input x: f32[]; y = Transpose(x); output y", "f32[]{7}", "f32[]{7}");
    assert_computes("input x: string[2, 2]; y = Transpose(x); output y", "string[2,2]{\"a\", \"b\", \"\", \"d\"}",
                    "string[2,2]{\"a\", \"\", \"b\", \"d\"}");
}

static void transpose_refuses_what_is_no_permutation(void **state)
{
    assert_refuses(of_matrix("Transpose<perm=[0, 0]>(x)"), matrix, CLIKA_INVALID_MODEL, "listed twice");
    assert_refuses(of_matrix("Transpose<perm=[0]>(x)"), matrix, CLIKA_INVALID_MODEL, "rank 2");
}

static void concat_takes_empty_parts(void **state)
{
    const char *model = "input a: i32[?, ?]; input b: i32[?, ?]; y = Concat<axis=-1>(a, b, a); output y";
    assert_computes(model, "i32[2,0]{}; i32[2,1]{1, 2}", "i32[2,1]{1, 2}");
    assert_computes(model, "i32[2,1]{1, 2}; i32[2,0]{}", "i32[2,2]{1, 1, 2, 2}");
    assert_refuses(model, "i32[2,1]{1, 2}; i32[1,1]{3}", CLIKA_INVALID_INPUT, "differ: 2 and 1");
}

static void concat_appends_to_a_part_that_is_already_in_place(void **state)
{
    int32_t cache[] = {1, 2, 0};
    int32_t step = 3;
    tensor joined = {CLIKA_I32, 1, {3}, cache};
    kernel_call call = {
        .attrs = &(concat_attrs){0},
        .input_count = 2,
        .output_count = 1,
        .inputs = (const tensor *[]){&(tensor){CLIKA_I32, 1, {2}, cache}, &(tensor){CLIKA_I32, 1, {1}, &step}},
        .outputs = (tensor *[]){&joined},
    };
    assert_int_equal(find_kernel("Concat")->run(&call), CLIKA_OK);
    assert_memory_equal(cache, ((int32_t[]){1, 2, 3}), sizeof cache);
}

static void split_skips_outputs_that_nothing_uses(void **state)
{
    assert_computes("input x: i32[?, ?]; a, b = Split<axis=1, num_outputs=2>(x); output b", matrix, "i32[2,1]{3, 6}");
    assert_computes("opset 11; input x: i32[?, ?]; a, b, c = Split<axis=1, split=[1, 0, 2]>(x); output b, c", matrix,
                    "i32[2,0]{}; i32[2,2]{2, 3, 5, 6}");
}

static void split_checks_sizes_that_come_from_data(void **state)
{
    const char *model = "input x: i32[3]; input sizes: i64[2]; a, b = Split(x, sizes); output a, b";
    assert_computes(model, "i32[3]{1, 2, 3}; i64[2]{2, 1}", "i32[2]{1, 2}; i32[1]{3}");
    assert_refuses(model, "i32[3]{1, 2, 3}; i64[2]{2, 2}", CLIKA_INVALID_INPUT, "add up to 4");
    assert_refuses(model, "i32[3]{1, 2, 3}; i64[2]{4, -1}", CLIKA_INVALID_INPUT, "extent -1");
}

static void expand_broadcasts_both_ways(void **state)
{
    assert_computes(of_matrix("Expand(x, [2, 1, 2])"), "i32[2,1]{1, 2}", "i32[2,2,2]{1, 1, 2, 2, 1, 1, 2, 2}");
    assert_computes(of_matrix("Expand(x, [0])"), "i32[2,1]{1, 2}", "i32[2,0]{}");
    assert_refuses(of_matrix("Expand(x, [2])"), matrix, CLIKA_INVALID_INPUT, "do not broadcast");
}

static void tile_repeats_whole_axes(void **state)
{
    assert_computes(of_matrix("Tile(x, [2, 2])"), "i32[1,2]{1, 2}", "i32[2,4]{1, 2, 1, 2, 1, 2, 1, 2}");
    assert_computes(of_matrix("Tile(x, [0, 1])"), matrix, "i32[0,3]{}");
    assert_refuses(of_matrix("Tile(x, [-1, 1])"), "i32[0,3]{}", CLIKA_INVALID_MODEL, "repeated -1 times");
}

static void tile_repeats_short_and_long_periods(void **state)
{
    const int lengths[] = {3, 500, 5000};
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        const int rows = 5000 / lengths[i] + 3;
        const char *x = text("f32[1,%d]{random}", lengths[i]);
        const float *row = tensor_from_text(x)->data;
        const clika_tensor *y = tensor_from_text(text("f32[%d,%d]{0}", rows, 3 * lengths[i]));
        for (int64_t at = 0; at < y->shape[0] * y->shape[1]; at++)
            ((float *)y->data)[at] = row[at % lengths[i]];
        assert_computes_tensors(text("input x: f32[1, ?]; y = Tile(x, [%d, 3]); output y", rows), x, y, 0);
    }
}

static void depth_to_space_needs_whole_blocks(void **state)
{
    const char *model = "input x: f32[?, ?, ?, ?]; y = %s<blocksize=2>(x); output y";
    assert_refuses(text(model, "DepthToSpace"), "f32[1,6,1,1]{random}", CLIKA_INVALID_INPUT, "multiple of 4");
    assert_refuses(text(model, "SpaceToDepth"), "f32[1,1,2,3]{random}", CLIKA_INVALID_INPUT, "multiple of 2");
}

static void reverse_sequence_checks_its_lengths(void **state)
{
    const char *model = of_matrix("ReverseSequence<batch_axis=0, time_axis=1>(x, [%d, 2])");
    assert_computes(text(model, 0), matrix, "i32[2,3]{1, 2, 3, 5, 4, 6}");
    assert_refuses(text(model, 4), matrix, CLIKA_INVALID_INPUT, "length 4 is outside 0..3");
}

static void trilu_takes_any_diagonal(void **state)
{
    assert_computes(of_matrix("Trilu(x, 9223372036854775807)"), matrix, "i32[2,3]{0, 0, 0, 0, 0, 0}");
    assert_computes(of_matrix("Trilu<upper=0>(x, 9223372036854775807)"), matrix, matrix);
    assert_computes(of_matrix("Trilu<upper=0>(x, -1)"), matrix, "i32[2,3]{0, 0, 0, 4, 0, 0}");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(transpose_reverses_the_axes_by_default),
        cmocka_unit_test(transpose_refuses_what_is_no_permutation),
        cmocka_unit_test(concat_takes_empty_parts),
        cmocka_unit_test(concat_appends_to_a_part_that_is_already_in_place),
        cmocka_unit_test(split_skips_outputs_that_nothing_uses),
        cmocka_unit_test(split_checks_sizes_that_come_from_data),
        cmocka_unit_test(expand_broadcasts_both_ways),
        cmocka_unit_test(tile_repeats_whole_axes),
        cmocka_unit_test(tile_repeats_short_and_long_periods),
        cmocka_unit_test(depth_to_space_needs_whole_blocks),
        cmocka_unit_test(reverse_sequence_checks_its_lengths),
        cmocka_unit_test(trilu_takes_any_diagonal),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
