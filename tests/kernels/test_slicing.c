#include <inttypes.h>

#include "spec/base/integers.h"
#include "tests/support/testing.h"

static const int32_t numbers[] = {0, 1, 2, 3};
static const char *const vectors[] = {"i32[0]{}", "i32[1]{0}", "i32[2]{0, 1}", "i32[3]{0, 1, 2}", "i32[4]{0, 1, 2, 3}"};

static const char *of_vector(const char *expression)
{
    return text("input x: i32[n]; y = %s; output y", expression);
}

/* Walks the positions as ONNX's text describes them. */
static int64_t slice_by_the_book(int64_t size, int64_t start, int64_t end, int64_t step, int32_t *result)
{
    start += start < 0 ? size : 0;
    end += end < 0 ? size : 0;
    start = clamp_i64(start, 0, step > 0 ? size : size - 1);
    end = step > 0 ? clamp_i64(end, 0, size) : clamp_i64(end, -1, size - 1);
    int64_t count = 0;
    for (int64_t at = start; step > 0 ? at < end : at > end; at = saturating_add(at, step))
        result[count++] = numbers[at];
    return count;
}

static void check_slice(int64_t start, int64_t end, int64_t step)
{
    const char *model = of_vector(text("Slice(x, [%" PRId64 "], [%" PRId64 "], [0], [%" PRId64 "])", start, end, step));
    for (int64_t size = 0; size <= 4; size += 1 + size / 2) {
        int32_t expected[4];
        int64_t count = slice_by_the_book(size, start, end, step, expected);
        const clika_tensor *got = run_model(model, size % 2 ? NULL : "n=0:2:4", NULL, vectors[size]);
        if (got->shape[0] != count)
            fail_msg("%s gives %" PRId64 " of %" PRId64 " elements", model, got->shape[0], size);
        for (int64_t i = 0; i < count; i++)
            assert_int_equal(((const int32_t *)got->data)[i], expected[i]);
    }
}

static void slice_follows_the_spec_for_every_kind_of_limit(void **state)
{
    static const int64_t limits[] = {INT64_MIN, -INT32_MAX, -3, -1, 0, 2, INT32_MAX, INT64_MAX};
    static const int64_t steps[] = {1, 2, -1, -2, INT64_MAX, INT64_MIN};
    for (size_t start = 0; start < COUNT_OF(limits); start++) {
        for (size_t end = 0; end < COUNT_OF(limits); end++) {
            for (size_t step = 0; step < COUNT_OF(steps); step++)
                check_slice(limits[start], limits[end], steps[step]);
        }
    }
}

static void slice_takes_limits_from_shapes(void **state)
{
    const char *model = "input x: i32[n]; y = Slice(i32[3]{7, 8, 9}, %s); output y";
    assert_computes(text(model, "[0], Shape(x)"), vectors[2], "i32[2]{7, 8}");
    assert_computes(text(model, "[0], Shape(x)"), vectors[4], "i32[3]{7, 8, 9}");
    assert_computes(text(model, "Neg(Shape(x)), [3]"), vectors[1], "i32[1]{9}");
    assert_computes(text(model, "Neg(Shape(x)), [3]"), vectors[0], "i32[3]{7, 8, 9}");
    assert_computes(text(model, "Shape(x), [-9], [0], [-1]"), vectors[1], "i32[2]{8, 7}");
}

static void slice_reads_attributes_before_opset_10(void **state)
{
    assert_computes("opset 9; input x: i32[?, ?]; y = Slice<starts=[1], ends=[9], axes=[1]>(x); output y",
                    "i32[2,2]{1, 2, 3, 4}", "i32[2,1]{2, 4}");
}

static void slice_refuses_bad_parameters(void **state)
{
    assert_refuses(of_vector("Slice(x, [0], [1], [0], [0])"), vectors[2], CLIKA_INVALID_MODEL, "step of 0");
    assert_refuses(of_vector("Slice(x, [0], [1, 1])"), vectors[2], CLIKA_INVALID_MODEL, "differ: 1 and 2");
    assert_refuses(of_vector("Slice(x, [0, 0], [1, 1])"), vectors[2], CLIKA_INVALID_MODEL, "2 starts");
}

static void pad_repeats_when_the_border_is_wider_than_the_data(void **state)
{
    assert_computes(of_vector("Pad<mode=\"reflect\">(x, [5, 3])"), vectors[3],
                    "i32[11]{1, 0, 1, 2, 1, 0, 1, 2, 1, 0, 1}");
    assert_computes(of_vector("Pad<mode=\"wrap\">(x, [4, 4])"), vectors[3], "i32[11]{2, 0, 1, 2, 0, 1, 2, 0, 1, 2, 0}");
    assert_computes(of_vector("Pad<mode=\"reflect\">(x, [2, 1])"), "i32[1]{5}", "i32[4]{5, 5, 5, 5}");
}

static void pad_crops_before_it_pads(void **state)
{
    assert_computes(of_vector("Pad(x, [-1, 1], i32[]{9})"), vectors[3], "i32[3]{1, 2, 9}");
    assert_computes(of_vector("Pad<mode=\"wrap\">(x, [-1, 2])"), vectors[3], "i32[4]{1, 2, 1, 2}");
    assert_computes(of_vector("Pad(x, [-4, 3], i32[]{9})"), vectors[3], "i32[2]{9, 9}");
    assert_computes(of_vector("Pad(x, [3, -4], i32[]{9})"), vectors[3], "i32[2]{9, 9}");
    assert_refuses(of_vector("Pad<mode=\"edge\">(x, [-4, 3])"), vectors[3], CLIKA_INVALID_INPUT, "only constant mode");
    assert_refuses(of_vector("Pad(x, [-2, -2])"), vectors[3], CLIKA_INVALID_INPUT, "remove more");
}

static void only_a_constant_pads_an_empty_axis(void **state)
{
    assert_computes(of_vector("Pad(x, [1, 1], i32[]{9})"), vectors[0], "i32[2]{9, 9}");
    assert_refuses(of_vector("Pad<mode=\"edge\">(x, [1, 1])"), vectors[0], CLIKA_INVALID_INPUT, "only constant mode");
}

static void pad_converts_the_value_attribute_of_old_opsets(void **state)
{
    assert_computes("opset 10; input x: f64[1]; y = Pad<pads=[1, 0], value=1.5>(x); output y", "f64[1]{2}",
                    "f64[2]{1.5, 2}");
}

static void pad_adds_empty_strings(void **state)
{
    assert_computes("input x: string[1]; y = Pad(x, [0, 1]); output y", "string[1]{\"a\"}", "string[2]{\"a\", \"\"}");
}

static void center_crop_pad_leaves_the_odd_element_at_the_end(void **state)
{
    assert_computes(of_vector("CenterCropPad(x, [1])"), vectors[4], "i32[1]{1}");
    assert_computes(of_vector("CenterCropPad(x, [4])"), "i32[1]{5}", "i32[4]{0, 5, 0, 0}");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(slice_follows_the_spec_for_every_kind_of_limit),
        cmocka_unit_test(slice_takes_limits_from_shapes),
        cmocka_unit_test(slice_reads_attributes_before_opset_10),
        cmocka_unit_test(slice_refuses_bad_parameters),
        cmocka_unit_test(pad_repeats_when_the_border_is_wider_than_the_data),
        cmocka_unit_test(pad_crops_before_it_pads),
        cmocka_unit_test(only_a_constant_pads_an_empty_axis),
        cmocka_unit_test(pad_converts_the_value_attribute_of_old_opsets),
        cmocka_unit_test(pad_adds_empty_strings),
        cmocka_unit_test(center_crop_pad_leaves_the_odd_element_at_the_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
