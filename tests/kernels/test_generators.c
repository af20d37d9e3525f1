#include "tests/support/testing.h"

static const char *range_of(const char *dtype)
{
    return text("input a: %s[]; input b: %s[]; input c: %s[]; y = Range(a, b, c); output y", dtype, dtype, dtype);
}

static void constant_of_shape_makes_scalars_and_empty_tensors(void **state)
{
    const char *model = "input shape: i64[?]; y = ConstantOfShape<value=i16[1]{-2}>(shape); output y";
    assert_computes(model, "i64[0]{}", "i16[]{-2}");
    assert_computes(model, "i64[2]{3, 0}", "i16[3,0]{}");
    assert_refuses(model, "i64[1]{-1}", CLIKA_INVALID_INPUT, "extent -1");
    assert_refuses(model, "i64[2]{4294967296, 4294967296}", CLIKA_INVALID_INPUT, "too large");
}

static void constant_of_shape_fills_packed_types(void **state)
{
    assert_computes("input x: f32[n]; y = Cast<to=i8>(ConstantOfShape<value=i4[1]{-3}>(Shape(x))); output y",
                    "f32[3]{random}", "i8[3]{-3, -3, -3}");
}

static void range_is_empty_when_it_runs_away_from_its_limit(void **state)
{
    assert_computes(range_of("i32"), "i32[]{3}; i32[]{0}; i32[]{1}", "i32[0]{}");
    assert_computes(range_of("f32"), "f32[]{0}; f32[]{3}; f32[]{-1}", "f32[0]{}");
}

static void range_spans_more_than_an_integer_holds(void **state)
{
    assert_computes(range_of("i64"),
                    "i64[]{-9000000000000000000}; i64[]{9000000000000000000}; i64[]{6000000000000000000}",
                    "i64[3]{-9000000000000000000, -3000000000000000000, 3000000000000000000}");
}

static void range_refuses_to_run_forever(void **state)
{
    assert_refuses(range_of("i64"), "i64[]{0}; i64[]{1}; i64[]{0}", CLIKA_INVALID_INPUT, "delta is 0");
    assert_refuses(range_of("f32"), "f32[]{0}; f32[]{1e30}; f32[]{1}", CLIKA_INVALID_INPUT, "no usable length");
}

static void range_counts_to_a_dimension(void **state)
{
    const char *model = "input x: f32[n]; n = Size(x); y = %s; output y";
    assert_computes(text(model, "Range(n, 0, -2)"), "f32[5]{random}", "i64[3]{5, 3, 1}");
    assert_computes(text(model, "Range(n, Add(n, 2), 1)"), "f32[5]{random}", "i64[2]{5, 6}");
    assert_computes(text(model, "Range(1.0, Cast<to=f32>(n), 2.0)"), "f32[5]{random}", "f32[2]{1, 3}");
    assert_computes(text(model, "Range(0.5, Cast<to=f32>(n), 2.0)"), "f32[5]{random}", "f32[3]{0.5, 2.5, 4.5}");
}

static void eye_like_takes_any_diagonal(void **state)
{
    const char *model = "input x: f16[2, 2]; y = EyeLike<k=%s>(x); output y";
    assert_computes(text(model, "-1"), "f16[2,2]{random}", "f16[2,2]{0, 0, 1, 0}");
    assert_computes(text(model, "9223372036854775807"), "f16[2,2]{random}", "f16[2,2]{0, 0, 0, 0}");
}

static void one_hot_wraps_negative_indices_from_opset_11(void **state)
{
    const char *model = "opset %d; input i: i64[3]; y = OneHot(i, 2, [5, 7]); output y";
    assert_computes(text(model, 11), "i64[3]{-1, 2, -3}", "i64[3,2]{5, 7, 5, 5, 5, 5}");
    assert_computes(text(model, 9), "i64[3]{-1, 2, 0}", "i64[3,2]{5, 5, 5, 5, 7, 5}");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(constant_of_shape_makes_scalars_and_empty_tensors),
        cmocka_unit_test(constant_of_shape_fills_packed_types),
        cmocka_unit_test(range_is_empty_when_it_runs_away_from_its_limit),
        cmocka_unit_test(range_spans_more_than_an_integer_holds),
        cmocka_unit_test(range_refuses_to_run_forever),
        cmocka_unit_test(range_counts_to_a_dimension),
        cmocka_unit_test(eye_like_takes_any_diagonal),
        cmocka_unit_test(one_hot_wraps_negative_indices_from_opset_11),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
