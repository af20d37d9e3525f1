#include "tests/support/testing.h"

static const char *indexed(const char *expression)
{
    return text("input x: i32[?, ?]; input i: i64; y = %s; output y", expression);
}

static const char *at(const char *indices)
{
    return text("i32[2,3]{1, 2, 3, 4, 5, 6}; %s", indices);
}

static void gather_takes_scalar_negative_and_empty_indices(void **state)
{
    assert_computes(indexed("Gather<axis=1>(x, i)"), at("i64[]{-1}"), "i32[2]{3, 6}");
    assert_computes(indexed("Gather(x, i)"), at("i64[0]{}"), "i32[0,3]{}");
}

static void gather_shares_many_indices_among_threads(void **state)
{
    static float expected[3][5000];
    const float *table = tensor_from_text("f32[3,10]{random}")->data;
    const int32_t *indices = tensor_from_text("i32[5000]{random}")->data;
    for (int row = 0; row < 3; row++) {
        for (int i = 0; i < 5000; i++)
            expected[row][i] = table[row * 10 + indices[i]];
    }
    clika_tensor result = {
        .dtype = CLIKA_F32, .rank = 2, .shape = {3, 5000}, .data = expected, .bytes = sizeof expected};
    assert_computes_tensors("input x: f32[3, 10]; input i: i32[?]; y = Gather<axis=1>(x, i); output y",
                            "f32[3,10]{random}; i32[5000]{random}", &result, 0);
}

static void every_operator_refuses_an_index_out_of_range(void **state)
{
    static const char *const expressions[] = {
        "Gather(x, i)",
        "GatherElements(x, i)",
        "GatherND(x, i)",
        "ScatterElements(x, i, i32[1,1]{9})",
        "ScatterND(x, i, i32[1,3]{7, 8, 9})",
    };
    for (size_t i = 0; i < COUNT_OF(expressions); i++) {
        assert_refuses(indexed(expressions[i]), at("i64[1,1]{2}"), CLIKA_INVALID_INPUT, "index 2 is out of range");
        assert_refuses(indexed(expressions[i]), at("i64[1,1]{-3}"), CLIKA_INVALID_INPUT, "index -3 is out of range");
    }
}

static void constant_indices_are_checked_even_when_the_result_is_empty(void **state)
{
    assert_refuses("input x: f32[n, ?]; y = Gather(x, [0, 2]); output y", "f32[2,0]{}", CLIKA_INVALID_INPUT,
                   "index 2 is out of range for an extent of 2");
}

static void element_indices_may_be_narrower_than_the_data_but_not_wider(void **state)
{
    assert_computes(indexed("GatherElements(x, i)"), at("i64[1,2]{1, 0}"), "i32[1,2]{4, 2}");
    assert_refuses(indexed("GatherElements(x, i)"), at("i64[1,4]{0, 0, 0, 0}"), CLIKA_INVALID_INPUT, "extent of 4");
}

static void gather_nd_indexes_within_each_batch(void **state)
{
    assert_computes(indexed("GatherND<batch_dims=1>(x, i)"), at("i64[2,2,1]{0, -1, 1, 1}"), "i32[2,2]{1, 3, 5, 5}");
    assert_refuses(indexed("GatherND(x, i)"), at("i64[3]{0, 0, 0}"), CLIKA_INVALID_INPUT, "3 numbers for 2 axes");
}

static void scatter_without_updates_copies_the_data(void **state)
{
    assert_computes(indexed("ScatterND(x, i, i32[0]{})"), at("i64[0,2]{}"), "i32[2,3]{1, 2, 3, 4, 5, 6}");
    assert_computes(indexed("ScatterElements(x, i, i32[2,0]{})"), at("i64[2,0]{}"), "i32[2,3]{1, 2, 3, 4, 5, 6}");
}

static void scatter_nd_checks_updates_when_the_length_of_an_index_varies(void **state)
{
    const char *model = "input x: i32[2, 3]; input i: i64[1, ?]; y = ScatterND(x, i, i32[1]{9}); output y";
    assert_computes(model, at("i64[1,2]{1, 1}"), "i32[2,3]{1, 2, 3, 4, 9, 6}");
    assert_refuses(model, at("i64[1,1]{1}"), CLIKA_INVALID_INPUT, "rank 1");
}

static void check_reduction(const char *reduction, const char *dtype, const char *held, const char *updates,
                            const char *expected)
{
    assert_computes(text("input x: %s[1]; y = ScatterElements<reduction=\"%s\">(x, [0, 0], %s[2]{%s}); output y", dtype,
                         reduction, dtype, updates),
                    text("%s[1]{%s}", dtype, held), text("%s[1]{%s}", dtype, expected));
}

static void reductions_follow_the_element_type(void **state)
{
    check_reduction("add", "i8", "100", "100, 1", "-55");
    check_reduction("max", "u8", "1", "200, 3", "200");
    check_reduction("min", "i16", "1", "-200, 3", "-200");
    check_reduction("mul", "f16", "1.5", "2, -3", "-9");
    check_reduction("add", "f64", "1.5", "2, 4", "7.5");
    check_reduction("add", "bool", "1", "1, 0", "1");
}

static void tensor_scatter_wraps_only_in_circular_mode(void **state)
{
    const char *model = indexed("TensorScatter<axis=1, mode=\"%s\">(x, i32[2,2]{7, 8, 9, 0}, i)");
    assert_computes(text(model, "circular"), at("i64[2]{2, -3}"), "i32[2,3]{8, 2, 7, 9, 0, 6}");
    assert_refuses(text(model, "linear"), at("i64[2]{2, 0}"), CLIKA_INVALID_INPUT, "index 2 is outside 0..1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gather_takes_scalar_negative_and_empty_indices),
        cmocka_unit_test(gather_shares_many_indices_among_threads),
        cmocka_unit_test(every_operator_refuses_an_index_out_of_range),
        cmocka_unit_test(constant_indices_are_checked_even_when_the_result_is_empty),
        cmocka_unit_test(element_indices_may_be_narrower_than_the_data_but_not_wider),
        cmocka_unit_test(gather_nd_indexes_within_each_batch),
        cmocka_unit_test(scatter_without_updates_copies_the_data),
        cmocka_unit_test(scatter_nd_checks_updates_when_the_length_of_an_index_varies),
        cmocka_unit_test(reductions_follow_the_element_type),
        cmocka_unit_test(tensor_scatter_wraps_only_in_circular_mode),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
