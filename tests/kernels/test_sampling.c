#include "tests/support/testing.h"

static void grid_sample_pads_in_three_ways(void **state)
{
    const char *model = "input x: f32[1, 1, 3]; input grid: f32[1, 3, 1];"
                        "y = GridSample<padding_mode=\"%s\", align_corners=1>(x, grid); output y";
    const char *inputs = "f32[1,1,3]{2, 4, 8}; f32[1,3,1]{-1.5, 0.5, 3}";
    assert_computes(text(model, "zeros"), inputs, "f32[1,1,3]{1, 6, 0}");
    assert_computes(text(model, "border"), inputs, "f32[1,1,3]{2, 6, 8}");
    assert_computes(text(model, "reflection"), inputs, "f32[1,1,3]{3, 6, 2}");
}

static void grid_sample_reads_nothing_at_wild_places(void **state)
{
    const char *model =
        "input x: f32[1, 1, ?]; input grid: f32[1, 3, 1]; y = GridSample<mode=\"%s\">(x, grid); output y";
    assert_computes(text(model, "cubic"), "f32[1,1,2]{inf, 1}; f32[1,3,1]{nan, inf, -1e30}", "f32[1,1,3]{0}");
    assert_computes(text(model, "nearest"), "f32[1,1,0]{}; f32[1,3,1]{-1, 0, 1}", "f32[1,1,3]{0}");
}

static void the_identity_grid_gives_the_input(void **state)
{
    const char *model = "input x: f64[1, 3, 40, 50]; grid = AffineGrid<align_corners=%d>(f64[1,2,3]{1, 0, 0, 0, 1, 0},"
                        "Shape(x)); y = GridSample<mode=\"%s\", align_corners=%d>(x, grid); output y";
    const char *input = "f64[1,3,40,50]{random}";
    assert_computes(text(model, 0, "cubic", 0), input, input);
    assert_computes(text(model, 1, "linear", 1), input, input);
    assert_computes(text(model, 0, "nearest", 0), input, input);
}

static void whole_offsets_make_a_shifted_convolution(void **state)
{
    const char *start = "input x: f32[2, 4, 12, 9]; const w = f32[6,2,3,3]{random}; const b = f32[6]{random};";
    const char *input = "f32[2,4,12,9]{random}";
    const clika_tensor *expected = run_model(
        text("%s y = Conv<group=2, pads=[0, 0, 2, 2]>(Mul(x, 0.5), w, b); output y", start), NULL, NULL, input);
    assert_computes_tensors(text("%s y = DeformConv<group=2, offset_group=4, pads=[1, 1, 1, 1]>(x, w,"
                                 "f32[2,72,12,9]{1}, b, f32[2,36,12,9]{0.5}); output y",
                                 start),
                            input, expected, 1e-5);
}

static void deform_conv_checks_its_offsets(void **state)
{
    assert_refuses("input x: f32[1, 1, ?, 2]; y = DeformConv(x, f32[1,1,1,1]{1}, f32[1,2,2,2]{0}); output y",
                   "f32[1,1,3,2]{1}", CLIKA_INVALID_INPUT, "extent 2 where 3 is needed");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(grid_sample_pads_in_three_ways),    cmocka_unit_test(grid_sample_reads_nothing_at_wild_places),
        cmocka_unit_test(the_identity_grid_gives_the_input), cmocka_unit_test(whole_offsets_make_a_shifted_convolution),
        cmocka_unit_test(deform_conv_checks_its_offsets),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
