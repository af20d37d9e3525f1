/* The forms that operators had before opset 7, and a few that lasted longer. */
#include "tests/support/testing.h"

static const char *at_opset(int opset, const char *type, const char *call)
{
    return text("opset %d; input x: %s; y = %s; output y", opset, type, call);
}

static const char *const square = "f32[2,2]{1, 2, 3, 4}";

static void broadcasting_starts_at_an_axis_whatever_the_rank(void **state)
{
    const char *const types[] = {"f32[2, 2]", "f32"};
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        assert_computes(at_opset(6, types[i], "Add<broadcast=1, axis=0>(x, f32[2]{10, 20})"), square,
                        "f32[2,2]{11, 12, 23, 24}");
        assert_computes(at_opset(6, types[i], "Mul<broadcast=1, axis=-1>(x, f32[2]{10, 20})"), square,
                        "f32[2,2]{10, 40, 30, 80}");
        assert_computes(at_opset(1, types[i], "Less<broadcast=1, axis=0>(x, f32[2]{2, 9})"), square,
                        "bool[2,2]{1, 0, 1, 1}");
    }
    assert_computes(at_opset(6, "f32", "PRelu(x, f32[2]{2, 3})"), "f32[1,2,2]{-1}", "f32[1,2,2]{-2, -2, -3, -3}");
    assert_computes(at_opset(6, "f32[2, 2]", "Gemm<broadcast=1>(x, x, f32[2]{1, 2})"), square,
                    "f32[2,2]{8, 12, 16, 24}");
}

static void attributes_stand_for_later_inputs(void **state)
{
    const char *cases[][2] = {
        {"Reshape<shape=[1, -1], consumed_inputs=[0]>(x)", "f32[1,4]{1, 2, 3, 4}"},
        {"Pad<paddings=[0, 1, 0, 0], value=9.0>(x)", "f32[2,3]{9, 1, 2, 9, 3, 4}"},
        {"Clip<max=2.0>(x)", "f32[2,2]{1, 2, 2, 2}"},
        {"Cast<to=\"INT32\">(x)", "i32[2,2]{1, 2, 3, 4}"},
        {"Cast<to=\"DOUBLE\">(x)", "f64[2,2]{1, 2, 3, 4}"},
        {"Concat(x, x)", "f32[2,4]{1, 2, 1, 2, 3, 4, 3, 4}"},
        {"Tile(x, 2, 1)", "f32[2,4]{1, 2, 1, 2, 3, 4, 3, 4}"},
        {"Tile(x, f32[1]{2}, f32[1]{0})", "f32[4,2]{1, 2, 3, 4, 1, 2, 3, 4}"},
        {"Dropout<is_test=1>(x)", "f32[2,2]{1, 2, 3, 4}"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_computes(at_opset(1, "f32[n, 2]", cases[i][0]), square, cases[i][1]);
    assert_computes(at_opset(1, "f32[1, 1, h, w]", "Upsample<height_scale=1.0, width_scale=2.0>(x)"),
                    "f32[1,1,2,1]{1, 2}", "f32[1,1,2,2]{1, 1, 2, 2}");
    assert_computes(at_opset(1, "f32[1]", "Selu(x)"), "f32[1]{-99}", "f32[1]{-1.7580312}");
}

static void forms_that_cannot_run_are_refused(void **state)
{
    assert_refuses(at_opset(1, "f32", "Cast<to=\"COMPLEX64\">(x)"), square, CLIKA_UNSUPPORTED, "COMPLEX64");
    assert_refuses(at_opset(6, "f32", "Dropout<is_test=0>(x)"), square, CLIKA_UNSUPPORTED, "is_test");
    assert_refuses(at_opset(6, "f32", "Tile(x, 2, 1)"), square, CLIKA_UNSUPPORTED, "input 2");
}

static void mean_variance_normalization_has_switches_before_opset_9(void **state)
{
    const char *type = "f32[2, 2, 1, 1]";
    const char *x = "f32[2,2,1,1]{0, 4, 2, 10}";
    assert_computes(at_opset(8, type, "MeanVarianceNormalization(x)"), x, "f32[2,2,1,1]{-1, -1, 1, 1}");
    assert_computes(at_opset(8, type, "MeanVarianceNormalization<normalize_variance=0>(x)"), x,
                    "f32[2,2,1,1]{-1, -3, 1, 3}");
    assert_computes(at_opset(8, type, "MeanVarianceNormalization<normalize_variance=0, across_channels=1>(x)"), x,
                    "f32[2,2,1,1]{-4, 0, -2, 6}");
}

static void batch_normalization_trains_by_is_test_or_by_its_outputs(void **state)
{
    const char *parameters = "f32[1]{1}, f32[1]{0}, f32[1]{1}, f32[1]{4}";
    const char *x = "f32[2,1,1]{1, 9}";
    const char *call = "BatchNormalization<is_test=%d, epsilon=0.0>(x, %s)";
    assert_computes(at_opset(6, "f32[2, 1, 1]", text(call, 1, parameters)), x, "f32[2,1,1]{0, 4}");
    assert_computes(at_opset(6, "f32[2, 1, 1]", text(call, 0, parameters)), x, "f32[2,1,1]{-1, 1}");
    assert_computes(text("opset 9; input x: f32[n, 1, 1]; y, mean, variance, saved_mean, saved_variance = "
                         "BatchNormalization<epsilon=0.0>(x, %s); output y, mean, variance, saved_mean, saved_variance",
                         parameters),
                    x, "f32[2,1,1]{-1, 1}; f32[1]{1.4}; f32[1]{5.2}; f32[1]{5}; f32[1]{0.25}");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(broadcasting_starts_at_an_axis_whatever_the_rank),
        cmocka_unit_test(attributes_stand_for_later_inputs),
        cmocka_unit_test(forms_that_cannot_run_are_refused),
        cmocka_unit_test(mean_variance_normalization_has_switches_before_opset_9),
        cmocka_unit_test(batch_normalization_trains_by_is_test_or_by_its_outputs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
