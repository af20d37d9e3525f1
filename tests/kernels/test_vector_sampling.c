/* The vector loops that sample, pool, fold and search, against the plain loops that f64 takes. */
#include "tests/support/testing.h"

/* call has a %s for each input. The inputs are x and z. */
static void assert_matches_f64(const char *call, const char *x, const char *z)
{
    const char *form = "input x: f32, z: f32; y = Cast<to=f32>(%s); output y";
    const char *inputs = text("%s; %s", x, z);
    const char *wide = text(form, text(call, "Cast<to=f64>(x)", "Cast<to=f64>(z)"));
    assert_computes_tensors(text(form, text(call, "x", "z")), inputs, run_model(wide, NULL, NULL, inputs), 1e-5);
}

static void rows_and_pixels_resize_by_any_factor(void **state)
{
    const char *const modes[] = {"\"nearest\"", "\"linear\"", "\"cubic\"", "\"linear\", antialias=1"};
    const char *const sizes[] = {"2, 9, 86", "2, 5, 301", "2, 3, 17", "3, 2, 47", "5, 11, 43", "2, 2, 43"};
    for (size_t i = 0; i < COUNT_OF(modes) * COUNT_OF(sizes); i++) {
        const char *call =
            text("Resize<mode=%s>(%%s, _, _, [%s])", modes[i % COUNT_OF(modes)], sizes[i / COUNT_OF(modes)]);
        assert_matches_f64(call, "f32[2,5,43]{random}", "f32[]{0}");
    }
}

static void pictures_are_sampled_inside_and_out(void **state)
{
    const char *const pictures[] = {"f32[2,3,5,7]{random}", "f32[2,1,1,1]{3}"};
    for (int form = 0; form < 8; form++) {
        const char *call = text("GridSample<padding_mode=\"%s\", align_corners=%d>(%%s, %%s)",
                                form & 1 ? "zeros" : "border", form >> 1 & 1);
        assert_matches_f64(call, pictures[form / 4], "f32[2,13,21,2]{random -2 2}");
    }
    assert_computes("input x: f32[1,1,1,2], g: f32[1,1,2,2]; y = GridSample(x, g); output y",
                    "f32[1,1,1,2]{nan, 4}; f32[1,1,2,2]{-3, 0, 1, 0}", "f32[1,1,1,2]{0, 2}");
}

static void pools_work_in_strips_and_bands(void **state)
{
    const char *const pools[] = {"MaxPool<", "AveragePool<", "AveragePool<count_include_pad=1, "};
    const char *const cases[][2] = {
        {"kernel_shape=[3], strides=[2], pads=[2, 1]", "1,2,4500"},
        {"kernel_shape=[40], strides=[37], dilations=[2]", "1,1,2500"},
        {"kernel_shape=[2, 5], strides=[1, 3], pads=[1, 2, 0, 2]", "1,1,70,41"},
        {"kernel_shape=[5, 5], strides=[2, 1], dilations=[2, 1], pads=[4, 2, 3, 2], ceil_mode=1", "1,2,150,20"},
        {"kernel_shape=[2, 3, 2], strides=[2, 1, 1], pads=[1, 1, 1, 0, 1, 1], ceil_mode=1", "1,2,4,3,35"},
    };
    for (size_t i = 0; i < COUNT_OF(pools) * COUNT_OF(cases); i++) {
        const char *const *given = cases[i / COUNT_OF(pools)];
        assert_matches_f64(text("%s%s>(%%s)", pools[i % COUNT_OF(pools)], given[0]), text("f32[%s]{random}", given[1]),
                           "f32[]{0}");
    }
    assert_matches_f64("MaxPool<kernel_shape=[3, 3]>(Sqrt(%s))", "f32[1,2,9,40]{random -0.2 2}", "f32[]{0}");
}

static void transposed_windows_add_up_along_long_rows(void **state)
{
    for (int stride = 1; stride <= 3; stride++)
        assert_matches_f64(text("ConvTranspose<strides=[2, %d], pads=[0, 1, 1, 0]>(%%s, %%s)", stride),
                           "f32[2,3,4,41]{random}", "f32[3,2,2,3]{random}");
}

static void boxes_are_averaged_in_every_channel(void **state)
{
    assert_matches_f64("RoiAlign<output_height=5, output_width=3>(%s, %s, [1, 0])", "f32[2,7,30,30]{random}",
                       "f32[2,4]{-4, 2, 25, 28, 3, 3, 9, 5}");
}

static void short_rows_and_running_sums_fold(void **state)
{
    const char *const calls[] = {"ReduceSum(%s, [1])", "ReduceMax(Log(%s), [1])",
                                 "ReduceL2(%s, [1])",  "ReduceProd(%s, [1])",
                                 "CumSum(%s, 1)",      "CumSum<exclusive=1, reverse=1>(%s, 1)"};
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        assert_matches_f64(calls[i], "f32[83,3]{random -0.1 2}", "f32[]{0}");
}

static void exponentials_take_one_form_or_the_other(void **state)
{
    assert_matches_f64("Log(Exp(%s))", "f32[900]{random -85 85}", "f32[]{0}");
    assert_matches_f64("Log(Exp(%s))", "f32[900]{random -88 88}", "f32[]{0}");
}

static void long_rows_are_searched(void **state)
{
    const char *const calls[] = {"ArgMax<axis=1>(Round(%s))", "ArgMin<axis=1>(%s)", "ArgMax<axis=1>(Log(%s))"};
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        assert_matches_f64(calls[i], "f32[9,301]{random -0.2 40}", "f32[]{0}");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_and_pixels_resize_by_any_factor),
        cmocka_unit_test(pictures_are_sampled_inside_and_out),
        cmocka_unit_test(pools_work_in_strips_and_bands),
        cmocka_unit_test(transposed_windows_add_up_along_long_rows),
        cmocka_unit_test(boxes_are_averaged_in_every_channel),
        cmocka_unit_test(short_rows_and_running_sums_fold),
        cmocka_unit_test(exponentials_take_one_form_or_the_other),
        cmocka_unit_test(long_rows_are_searched),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
