#include "tests/support/sessions.h"

static const char *const align = "opset %d; input x: f32[1, 1, 2, 4]; input boxes: f32[?, 4]; input items: i64[?];"
                                 "y = RoiAlign<output_width=2, sampling_ratio=%d>(x, boxes, items); output y";
static const char *const ramp = "f32[1,1,2,4]{0, 1, 2, 3, 0, 1, 2, 3}";

static void roi_align_shifts_by_half_a_pixel_from_opset_16(void **state)
{
    const char *inputs = text("%s; f32[1,4]{1, 0, 3, 1}; i64[1]{0}", ramp);
    assert_computes(text(align, 10, 0), inputs, "f32[1,1,1,2]{1.5, 2.5}");
    assert_computes(text(align, 16, 0), inputs, "f32[1,1,1,2]{1, 2}");
    /* More samples in a bin than one block holds. */
    assert_computes(text(align, 16, 19), inputs, "f32[1,1,1,2]{1, 2}");
    assert_computes(text(align, 16, 0), text("%s; f32[0,4]{}; i64[0]{}", ramp), "f32[0,1,1,2]{}");
}

static void roi_align_refuses_bad_boxes(void **state)
{
    assert_refuses(text(align, 16, 0), text("%s; f32[1,4]{0, 0, 1, 1}; i64[1]{1}", ramp), CLIKA_INVALID_INPUT,
                   "box 0 is on item 1 of a batch of 1");
    assert_refuses(text(align, 16, 0), text("%s; f32[1,4]{0, 0, inf, 1}; i64[1]{0}", ramp), CLIKA_INVALID_INPUT,
                   "samples along a bin");
}

static void max_roi_pool_gives_zero_outside(void **state)
{
    assert_computes("input x: f32[1, 1, 1, 4]; input boxes: f32[2, 5];"
                    "y = MaxRoiPool<pooled_shape=[1, 2], spatial_scale=0.5>(x, boxes); output y",
                    "f32[1,1,1,4]{-4, -3, -1, -2}; f32[2,5]{0, 0, 0, 6, 0, 0, 6, 0, 8, 0}",
                    "f32[2,1,1,2]{-3, -1, -2, 0}");
}

static void suppression_prefers_the_earlier_of_equal_scores(void **state)
{
    /* The second box is the first with its corners swapped, and the third overlaps them by exactly a half. */
    const char *model = "input scores: f32[1, 1, 3]; const boxes = f32[1,3,4]{0, 0, 1, 2, 1, 2, 0, 0, 0, 0, 1, 1};"
                        "y = NonMaxSuppression(boxes, scores%s); output y";
    const char *scores = "f32[1,1,3]{0.5, 0.5, 0.25}";
    assert_computes(text(model, ", [9], 0.5"), scores, "i64[2,3]{0, 0, 0, 0, 0, 2}");
    assert_computes(text(model, ", [9], 0.4"), scores, "i64[1,3]{0, 0, 0}");
    assert_computes(text(model, ", [9], 0.5, 0.25"), scores, "i64[1,3]{0, 0, 0}");
    assert_computes(text(model, ", [9], 0.5, 0.5"), scores, "i64[0,3]{}");
    assert_computes(text(model, ""), scores, "i64[0,3]{}");
}

static void suppression_is_bounded_whatever_its_limit(void **state)
{
    const char *model = "input boxes: f32[1, n, 4]; input scores: f32[1, 2, n]; input limit: i64[1];"
                        "y = NonMaxSuppression(boxes, scores, limit); output y";
    assert_true(clika_graph_memory(compile_text(model, new_specs("n=0:10:100"), NULL))->bounded);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(roi_align_shifts_by_half_a_pixel_from_opset_16),
        cmocka_unit_test(roi_align_refuses_bad_boxes),
        cmocka_unit_test(max_roi_pool_gives_zero_outside),
        cmocka_unit_test(suppression_prefers_the_earlier_of_equal_scores),
        cmocka_unit_test(suppression_is_bounded_whatever_its_limit),
    };
    return cmocka_run_group_tests(tests, NULL, close_sessions);
}
