#include <math.h>

#include "tests/support/sessions.h"

static const char *resize(const char *attributes, const char *operands)
{
    return text("input x: f32[?]; y = Resize<%s>(x, %s); output y", attributes, operands);
}

static void nearest_breaks_exact_ties_as_told(void **state)
{
    /* The second position lies at 1.5 * 10 / 3 - 0.5 = 4.5. */
    const char *input = "f32[10]{0, 1, 2, 3, 4, 5, 6, 7, 8, 9}";
    assert_computes(resize("nearest_mode=\"round_prefer_ceil\"", "_, _, [3]"), input, "f32[3]{1, 5, 8}");
    assert_computes(resize("nearest_mode=\"round_prefer_floor\"", "_, _, [3]"), input, "f32[3]{1, 4, 8}");
    assert_computes(resize("nearest_mode=\"floor\"", "_, _, [3]"), input, "f32[3]{1, 4, 7}");
    assert_computes(resize("nearest_mode=\"ceil\"", "_, _, [3]"), input, "f32[3]{2, 5, 8}");
}

static void each_mapping_places_a_ramp(void **state)
{
    const char *cases[][2] = {
        {"half_pixel", "f32[4]{0, 1, 3, 4}"},         {"half_pixel_symmetric", "f32[4]{0, 1, 3, 4}"},
        {"pytorch_half_pixel", "f32[4]{0, 1, 3, 4}"}, {"align_corners", "f32[4]{0, 1.333333, 2.666667, 4}"},
        {"asymmetric", "f32[4]{0, 2, 4, 4}"},         {"tf_half_pixel_for_nn", "f32[4]{1, 3, 4, 4}"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *attributes = text("mode=\"linear\", coordinate_transformation_mode=\"%s\"", cases[i][0]);
        assert_computes(resize(attributes, "_, f32[1]{2}"), "f32[2]{0, 4}", cases[i][1]);
    }
}

static void the_corners_stay_aligned_when_the_length_is_rounded(void **state)
{
    assert_computes(resize("mode=\"linear\", coordinate_transformation_mode=\"align_corners\"", "_, f32[1]{1.5}"),
                    "f32[3]{0, 3, 6}", "f32[4]{0, 2, 4, 6}");
    assert_computes(resize("mode=\"linear\", coordinate_transformation_mode=\"align_corners\"", "_, f32[1]{0.65}"),
                    "f32[6]{0, 2, 4, 6, 8, 10}", "f32[3]{0, 5, 10}");
}

static void a_crop_extrapolates_beyond_the_edges(void **state)
{
    const char *model = "input x: f32[2, 3]; y = Resize<mode=\"%s\", extrapolation_value=9.0,"
                        "coordinate_transformation_mode=\"tf_crop_and_resize\">(x, f32[4]{1, 0.5, 2, 1.5}, _, [2, 3]);"
                        "output y";
    assert_computes(text(model, "linear"), "f32[2,3]{0, 1, 2, 3, 4, 5}", "f32[2,3]{4, 5, 9, 9, 9, 9}");
    assert_computes(text(model, "nearest"), "f32[2,3]{0, 1, 2, 3, 4, 5}", "f32[2,3]{4, 5, 9, 9, 9, 9}");
}

static void antialiasing_widens_the_filter(void **state)
{
    assert_computes(resize("mode=\"linear\", antialias=1", "_, _, [2]"), "f32[4]{0, 8, 0, 0}", "f32[2]{3, 1}");
    assert_computes(resize("mode=\"linear\", antialias=1, exclude_outside=1", "_, _, [2]"), "f32[4]{0, 7, 0, 0}",
                    "f32[2]{3, 1}");
    assert_computes(resize("mode=\"cubic\", antialias=1", "_, _, [1]"), "f32[300]{2}", "f32[1]{2}");
}

static void old_opsets_round_by_direction(void **state)
{
    assert_computes("opset 7; input x: f32[2]; y = Upsample<scales=[1.5]>(x); output y", "f32[2]{1, 2}",
                    "f32[3]{1, 1, 2}");
    assert_computes("opset 9; input x: f32[2]; y = Upsample<mode=\"linear\">(x, f32[1]{2}); output y", "f32[2]{1, 2}",
                    "f32[4]{1, 1.5, 2, 2}");
    assert_computes("opset 10; input x: f32[4]; y = Resize(x, f32[1]{0.6}); output y", "f32[4]{1, 2, 3, 4}",
                    "f32[2]{1, 3}");
}

static void other_types_resize(void **state)
{
    assert_computes("input x: string[2]; y = Resize(x, _, _, [4]); output y", "string[2]{\"a\", \"b\"}",
                    "string[4]{\"a\", \"a\", \"b\", \"b\"}");
    assert_computes("input x: f64[2]; y = Resize<mode=\"linear\">(x, _, _, [3]); output y", "f64[2]{0, 1e300}",
                    "f64[3]{0, 5e299, 1e300}");
    assert_computes("input x: u8[2]; y = Resize<mode=\"cubic\">(x, _, _, [4]); output y", "u8[2]{0, 255}",
                    "u8[4]{0, 58, 197, 255}");
}

static void constant_scales_give_a_bound_and_round_as_f32(void **state)
{
    const clika_graph *compiled =
        compile_text("input x: f32[n]; y = Resize(x, _, f32[1]{0.7}); output y", new_specs("n=0:10:5000"), NULL);
    assert_true(clika_graph_memory(compiled)->bounded);
    clika_session *session = open_session(compiled);
    for (int length = 0; length <= 5000; length += 35) {
        assert_ok(run_with(session, text("x=f32[%d]{random}", length)));
        assert_output_shape(session, 0, text("%d", (int)floorf((float)length * 0.7F)));
    }
}

static void bad_requests_are_refused(void **state)
{
    assert_refuses(resize("mode=\"linear\"", "_, _, [2]"), "f32[0]{}", CLIKA_INVALID_INPUT, "axis 0 is empty");
    const char *model = "input x: f32[2]; input scales: f32[?]; y = Resize(x, _, scales); output y";
    assert_refuses(model, "f32[2]{1}; f32[1]{nan}", CLIKA_INVALID_INPUT, "the scale of axis 0");
    assert_refuses(model, "f32[2]{1}; f32[0]{}", CLIKA_INVALID_INPUT, "either scales or sizes");
    assert_refuses(model, "f32[2]{1}; f32[2]{1}", CLIKA_INVALID_INPUT, "differ: 2 and 1");
}

static void channels_stay_last_between_convolutions(void **state)
{
    const char *modes[] = {"nearest", "linear", "cubic"};
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        const char *model = text("input x: f32[1, 16, 30, 20]; const w = f32[16,16,1,1]{random};"
                                 "y = Conv(Resize<mode=\"%s\">(Conv(x, w), _, f32[4]{1, 1, 2, 2.5}), w); output y",
                                 modes[i]);
        assert_matches_unoptimized(model, NULL, "f32[1,16,30,20]{random}", 1e-5);
        const clika_graph *compiled = compile_text(model, NULL, NULL);
        for (size_t at = 0; clika_graph_operator(compiled, at); at++)
            assert_true(clika_graph_operator(compiled, at)->count <= 2);
    }
}

static void rows_too_long_to_blend_are_made_pixel_by_pixel(void **state)
{
    const char *model = "input width: f32[]; ramp = Range(0.0, width, 1.0)\n"
                        "x = Mul(Reshape(ramp, [-1, 1]), Add(f32[2,1,1]{0, 2}, %s))\n"
                        "y = Resize<mode=\"linear\">(x, _, _, [1, 2, %d]); output y";
    assert_computes(text(model, "f32[1]{0}", 1), "f32[]{300000}", "f32[1,2,1]{74999.5, 224999.5}");
    assert_computes(text(model, "f32[2]{0, 1}", 2), "f32[]{300000}", "f32[1,2,2]{74999.5, 149999, 224999.5, 449999}");
}

static void shrinking_a_large_picture_needs_little_scratch(void **state)
{
    const char *model = "input x: f32[1, 3, h, w]; y = Resize<mode=\"linear\">(x, _, _, [1, 3, 224, 224]); output y";
    const clika_graph *compiled = compile_text(model, new_specs("h=1:800:8000, w=1:800:8000"), OPTIONS(.threads = 2));
    assert_true(clika_graph_memory(compiled)->bounded);
    assert_in_range(clika_graph_memory(compiled)->session_bytes, 0, 4 << 20);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nearest_breaks_exact_ties_as_told),
        cmocka_unit_test(each_mapping_places_a_ramp),
        cmocka_unit_test(the_corners_stay_aligned_when_the_length_is_rounded),
        cmocka_unit_test(a_crop_extrapolates_beyond_the_edges),
        cmocka_unit_test(antialiasing_widens_the_filter),
        cmocka_unit_test(old_opsets_round_by_direction),
        cmocka_unit_test(other_types_resize),
        cmocka_unit_test(constant_scales_give_a_bound_and_round_as_f32),
        cmocka_unit_test(bad_requests_are_refused),
        cmocka_unit_test(channels_stay_last_between_convolutions),
        cmocka_unit_test(rows_too_long_to_blend_are_made_pixel_by_pixel),
        cmocka_unit_test(shrinking_a_large_picture_needs_little_scratch),
    };
    return cmocka_run_group_tests(tests, NULL, close_sessions);
}
