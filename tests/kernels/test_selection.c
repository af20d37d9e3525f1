#include "tests/support/testing.h"

static void compress_stops_at_the_shorter_of_axis_and_condition(void **state)
{
    const char *model = "input x: i32[?, 2]; input keep: bool[?]; y = Compress<axis=1>(x, keep); output y";
    assert_computes(model, "i32[2,2]{1, 2, 3, 4}; bool[1]{1}", "i32[2,1]{1, 3}");
    assert_computes(model, "i32[2,2]{1, 2, 3, 4}; bool[3]{0, 1, 1}", "i32[2,1]{2, 4}");
    assert_computes(model, "i32[2,2]{1, 2, 3, 4}; bool[2]{0, 0}", "i32[2,0]{}");
    assert_computes(model, "i32[0,2]{}; bool[2]{0, 1}", "i32[0,1]{}");
}

static void non_zero_counts_nan_but_not_negative_zero(void **state)
{
    const char *model = "input x: f32[?, ?]; y = NonZero(x); output y";
    assert_computes(model, "f32[2,3]{0, nan, -0.0, 2, 0, -1}", "i64[2,3]{0, 1, 1, 1, 0, 2}");
    assert_computes(model, "f32[1,2]{0, 0}", "i64[2,0]{}");
    assert_computes(model, "f32[0,2]{}", "i64[2,0]{}");
}

static void non_zero_of_a_scalar_has_no_rows(void **state)
{
    assert_computes("input x: i32[]; y = NonZero(x); output y", "i32[]{3}", "i64[0,1]{}");
    assert_computes("input x: i32[]; y = NonZero(x); output y", "i32[]{0}", "i64[0,0]{}");
}

static void top_k_breaks_ties_by_position_and_ranks_nan_highest(void **state)
{
    const char *model = "input x: f32[?]; values, indices = TopK<largest=%d>(x, [4]); output indices";
    assert_computes(text(model, 1), "f32[6]{-0.0, 2, nan, 0, 2, -1}", "i64[4]{2, 1, 4, 0}");
    assert_computes(text(model, 0), "f32[6]{0, 2, nan, -0.0, 2, -1}", "i64[4]{5, 0, 3, 1}");
}

static void top_k_checks_k(void **state)
{
    const char *model = "input x: i8[2]; input k: i64[1]; values, indices = TopK(x, k); output values";
    assert_computes(model, "i8[2]{-1, 1}; i64[1]{0}", "i8[0]{}");
    assert_refuses(model, "i8[2]{-1, 1}; i64[1]{3}", CLIKA_INVALID_INPUT, "k is 3, outside 0..2");
    assert_computes("opset 9; input x: f32[2]; values, indices = TopK<k=1>(x); output values", "f32[2]{1, 2}",
                    "f32[1]{2}");
}

static void top_k_ranks_long_strided_lines(void **state)
{
    enum { LENGTH = 700, LINES = 9, K = 300 };
    static int64_t expected[K][LINES];
    const char *input = "i8[700,9]{random}";
    const int8_t(*x)[LINES] = tensor_from_text(input)->data;
    for (int line = 0; line < LINES; line++) {
        for (int i = 0; i < LENGTH; i++) {
            int ahead = 0;
            for (int j = 0; j < LENGTH; j++)
                ahead += x[j][line] > x[i][line] || (x[j][line] == x[i][line] && j < i);
            if (ahead < K)
                expected[ahead][line] = i;
        }
    }
    clika_tensor result = {
        .dtype = CLIKA_I64, .rank = 2, .shape = {K, LINES}, .data = expected, .bytes = sizeof expected};
    assert_computes_tensors("input x: i8[?, ?]; values, indices = TopK<axis=0>(x, [300]); output indices", input,
                            &result, 0);
}

static void unique_orders_strings_by_their_bytes(void **state)
{
    assert_computes("input x: string[?]; y, first, inverse, counts = Unique(x); output y, first, inverse, counts",
                    "string[4]{\"ab\", \"a\", \"\", \"ab\"}",
                    "string[3]{\"\", \"a\", \"ab\"}; i64[3]{2, 1, 0}; i64[4]{2, 1, 0, 2}; i64[3]{1, 1, 2}");
}

static void unique_keeps_slices_in_order_of_appearance(void **state)
{
    const char *model = "input x: i32[2, ?]; y, first, inverse = Unique<axis=1, sorted=0>(x); output y, inverse";
    assert_computes(model, "i32[2,4]{5, 5, 5, 1, 3, 2, 3, 3}", "i32[2,3]{5, 5, 1, 3, 2, 3}; i64[4]{0, 1, 0, 2}");
    assert_computes(model, "i32[2,0]{}", "i32[2,0]{}; i64[0]{}");
}

static void top_k_passes_over_nothing_that_belongs(void **state)
{
    const char *model = "input x: f32[700], z: f32[5]; v, at = TopK<largest=%d>(Concat<axis=0>(x, z), [3]); output at";
    const char *inputs = "f32[700]{2}; f32[5]{2, 1, nan, 3, -inf}";
    assert_computes(text(model, 1), inputs, "i64[3]{702, 703, 0}");
    assert_computes(text(model, 0), inputs, "i64[3]{704, 701, 0}");
    assert_computes(text(model, 0), "f32[700]{nan}; f32[5]{nan, 7, nan, nan, nan}", "i64[3]{701, 0, 1}");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(top_k_passes_over_nothing_that_belongs),
        cmocka_unit_test(compress_stops_at_the_shorter_of_axis_and_condition),
        cmocka_unit_test(non_zero_counts_nan_but_not_negative_zero),
        cmocka_unit_test(non_zero_of_a_scalar_has_no_rows),
        cmocka_unit_test(top_k_breaks_ties_by_position_and_ranks_nan_highest),
        cmocka_unit_test(top_k_checks_k),
        cmocka_unit_test(top_k_ranks_long_strided_lines),
        cmocka_unit_test(unique_orders_strings_by_their_bytes),
        cmocka_unit_test(unique_keeps_slices_in_order_of_appearance),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
