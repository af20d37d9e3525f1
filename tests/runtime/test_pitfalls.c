/* Small graphs of the kinds on which runtimes are known to go wrong. */
#include "tests/support/sessions.h"

#define LARGEST "9223372036854775807"

/* ---- Empty tensors ---- */

static void an_empty_sum_is_zero(void **state)
{
    const char *model = "input a: f32[?, ?]; input b: f32; y = MatMul(a, b); output y";
    assert_computes(model, "f32[4,0]{}; f32[0,3]{}", "f32[4,3]{0}");
    assert_computes(model, "f32[2,0]{}; f32[0]{}", "f32[2]{0}");
    assert_computes(model, "f32[0,2]{}; f32[2]{1}", "f32[0]{}");
    assert_computes("input a: f32[2, 0]; y = Gemm<beta=0.5>(a, f32[0,2]{}, f32[2]{2, 4}); output y", "f32[2,0]{}",
                    "f32[2,2]{1, 2, 1, 2}");
}

static void an_empty_reduction_gives_its_identity(void **state)
{
    const char *model = "input x: f32[2, ?]; y = %s(x, [-1]); output y";
    assert_computes(text(model, "ReduceSum"), "f32[2,0]{}", "f32[2,1]{0}");
    assert_computes(text(model, "ReduceProd"), "f32[2,0]{}", "f32[2,1]{1}");
    assert_computes(text(model, "ReduceMax"), "f32[2,0]{}", "f32[2,1]{-inf}");
    assert_computes(text(model, "ReduceLogSumExp"), "f32[2,0]{}", "f32[2,1]{-inf}");
}

static void an_empty_tensor_reshapes_joins_and_broadcasts(void **state)
{
    assert_computes("input x: f32[?, 6, 2]; y = Reshape<allowzero=1>(Reshape(x, [3, 2, -1]), [0, 0, 3]); output y",
                    "f32[0,6,2]{}", "f32[0,0,3]{}");
    assert_computes("input x: f32[?]; y = Concat<axis=0>(x, f32[1]{7}, x); output y", "f32[0]{}", "f32[1]{7}");
    assert_computes("input x: f32[?]; y = Add(x, f32[2,1]{1}); output y", "f32[0]{}", "f32[2,0]{}");
    assert_computes("input x: f32[?]; y = Pad(x, [1, 1], 3.0); output y", "f32[0]{}", "f32[2]{3}");
}

/* ---- Edges of windows and ranges ---- */

static void slice_clamps_its_sentinels_like_any_number(void **state)
{
    const char *model = "input x: i32[?]; y = Slice(x, [%s], [%s], [0], [%s]); output y";
    const char *input = "i32[4]{0, 1, 2, 3}";
    assert_computes(text(model, "-1", LARGEST, "-1"), input, "i32[0]{}");
    assert_computes(text(model, LARGEST, "-" LARGEST, "-1"), input, "i32[4]{3, 2, 1, 0}");
    assert_computes(text(model, "-" LARGEST, LARGEST, LARGEST), input, "i32[1]{0}");
    assert_computes(text(model, "-1", "-" LARGEST, "-" LARGEST), input, "i32[1]{3}");
    assert_computes(text(model, "-1", "-" LARGEST, "-1"), "i32[0]{}", "i32[0]{}");
}

static void resize_finds_a_tie_that_f32_would_miss(void **state)
{
    assert_computes("y = Resize<nearest_mode=\"round_prefer_ceil\">(Range(0, 20, 1), _, _, [6]); output y", "",
                    "i64[6]{1, 5, 8, 11, 15, 18}");
}

static void ceil_mode_adds_no_padding(void **state)
{
    const char *model = "input x: f32[1, 1, ?]; y = %s<ceil_mode=1, kernel_shape=[2], strides=[2]%s>(x); output y";
    assert_computes(text(model, "AveragePool", ", count_include_pad=1"), "f32[1,1,5]{1, 2, 3, 4, 5}",
                    "f32[1,1,3]{1.5, 3.5, 5}");
    /* A third window would start in the padding. */
    assert_computes(text(model, "MaxPool", ", pads=[1, 1]"), "f32[1,1,3]{-1, -2, -3}", "f32[1,1,2]{-1, -2}");
}

static void automatic_padding_counts_the_dilation(void **state)
{
    assert_computes(
        "input x: f32[1, 1, 5]; y = Conv<auto_pad=\"SAME_UPPER\", dilations=[2]>(x, f32[1,1,3]{1}); output y",
        "f32[1,1,5]{1, 2, 3, 4, 5}", "f32[1,1,5]{4, 6, 9, 6, 8}");
}

static void softmax_covers_the_later_axes_before_opset_13(void **state)
{
    const char *model = "opset %d; input x: f32[1, 2, 4]; y = Softmax<axis=1>(x); output y";
    assert_computes(text(model, 11), "f32[1,2,4]{0}", "f32[1,2,4]{0.125}");
    assert_computes(text(model, 13), "f32[1,2,4]{0}", "f32[1,2,4]{0.5}");
}

/* ---- What the file declares ---- */

static void declared_shapes_are_only_hints(void **state)
{
    assert_computes("input x: f32[n, 1]; y = Neg(x); output y: f32[1, 1]", "f32[2,1]{1, 2}", "f32[2,1]{-1, -2}");
    assert_computes("input x: f32[-1]; y = Neg(x); output y: f32[-1, 5]", "f32[2]{1, 2}", "f32[2]{-1, -2}");
    assert_computes("input a: f32[None]; input b: f32[None]; y = Add(b, ReduceSum(a)); output y",
                    "f32[2]{1}; f32[5]{1}", "f32[5]{3}");
}

static void ports_may_be_constants_inputs_or_repeated(void **state)
{
    assert_computes("input w: f32[2]; const w = f32[2]{2}; input x: f32[2]; y = Mul(x, w); output y, x, w, y",
                    "f32[2]{1, 2}", "f32[2]{2, 4}; f32[2]{1, 2}; f32[2]{2}; f32[2]{2, 4}");
}

static void a_captured_value_outlives_its_fusion(void **state)
{
    assert_computes("input x: f32[1]; input c: bool[]; s = Sigmoid(x); m = Mul(x, s);"
                    "y = If<then_branch={p = Add(s, m); output p}, else_branch={p = Neg(m); output p}>(c); output y",
                    "f32[1]{0}; bool[]{1}", "f32[1]{0.5}");
}

/* ---- The memory bound ---- */

static void assert_bound_below(const char *model, const char *bindings, size_t limit)
{
    const clika_memory *memory = clika_graph_memory(compile_text(model, new_specs(bindings), OPTIONS(.threads = 1)));
    assert_true(memory->bounded);
    assert_in_range(memory->session_bytes, 1, limit);
}

static void a_reshape_target_that_may_be_zero_keeps_the_bound_tight(void **state)
{
    const char *model =
        "input x: f32[1, 6, n, 64]; y = Neg(Reshape(x, Concat<axis=0>([-1], Shape<start=2>(x)))); output y";
    assert_bound_below(model, "n=0:100:1000", 2 << 20);
    assert_computes(model, "f32[1,6,2,64]{1}", "f32[6,2,64]{-1}");
    /* Here the 0 copies the 6. */
    assert_computes(model, "f32[1,6,0,64]{}", "f32[0,6,64]{}");
}

static void a_reshape_by_another_inputs_length_keeps_the_bound_tight(void **state)
{
    const char *model = "input x: f32[n, 256]; input other: f32[m];"
                        "y = Neg(Reshape(Abs(x), Concat<axis=0>([-1], Shape(other), [256]))); output y";
    assert_bound_below(model, "n=1:1:1024, m=1:1:1024", 3 << 20);
    assert_computes(model, "f32[6,256]{1}; f32[3]{0}", "f32[2,3,256]{-1}");
}

static const char *sized_by(const char *formula)
{
    return text("input x: f32[n]; s = Cast<to=f32>(Shape(x)); y = ConstantOfShape(Cast<to=i64>(%s)); output y",
                formula);
}

static void sizes_computed_in_floats_are_bounded(void **state)
{
    const char *model =
        sized_by("Concat<axis=0>(Ceil(Div(s, 3.0)), Add(Floor(Mul(s, 0.75)), 1.5), Div(Sub(s, 1.5), 7.0))");
    assert_bound_below(model, "n=0:10:60", 1 << 20);
    clika_session *session = open_session(compile_text(model, new_specs("n=0:10:60"), NULL));
    for (int n = 0; n <= 60; n++) {
        assert_ok(run_with(session, text("x=f32[%d]{random}", n)));
        assert_output_shape(session, 0, text("%dx%dx%d", (n + 2) / 3, n * 3 / 4 + 1, (2 * n - 3) / 14));
    }
}

static void sizes_that_depend_on_rounding_are_left_to_the_run(void **state)
{
    /* 13 / 11 * 11 is just below 13 in f32, and 10 * 0.7 is rounded up to 7. */
    const char *model = sized_by("Concat<axis=0>(Mul(Div(Add(s, 3.0), 11.0), 11.0), Mul(s, 0.7))");
    clika_session *session = open_session(compile_text(model, new_specs("n=0:10:60"), NULL));
    assert_ok(run_with(session, "x=f32[10]{0}"));
    assert_output_shape(session, 0, "12x7");
}

/* ---- Fusions and arithmetic ---- */

static void explicit_padding_is_not_a_pools_own(void **state)
{
    const char *model = "input x: f32[1, 4, 1]; y = %s<kernel_shape=[2]>(Pad(x, [0, 0, 1, 0, 0, 0])); output y";
    assert_computes(text(model, "MaxPool"), "f32[1,4,1]{-2}", "f32[1,4,1]{0}");
    assert_computes(text(model, "AveragePool"), "f32[1,4,1]{-2}", "f32[1,4,1]{-1}");
}

static void a_shift_before_a_padded_convolution_skips_the_padding(void **state)
{
    assert_computes("input x: f32[1, 1, 3]; y = Conv<pads=[1, 1]>(Add(x, 1.0), f32[1,1,3]{1}); output y",
                    "f32[1,1,3]{0}", "f32[1,1,3]{2, 3, 2}");
}

static void neutral_operands_still_broadcast(void **state)
{
    assert_computes("input x: f32[2]; y = Add(Mul(x, f32[2,1]{1}), f32[1,1,1]{0}); output y", "f32[2]{1, 2}",
                    "f32[1,2,2]{1, 2, 1, 2}");
    assert_computes("input x: f32[2]; y = Mul(x, 0.0); output y", "f32[2]{inf, 2}", "f32[2]{nan, 0}");
}

static void a_cast_there_and_back_still_rounds(void **state)
{
    const char *model = "input x: f32[2]; y = Cast<to=f32>(Cast<to=%s>(x)); output y";
    assert_computes(text(model, "f16"), "f32[2]{2049, -1.5}", "f32[2]{2048, -1.5}");
    assert_computes(text(model, "i32"), "f32[2]{2049, -1.5}", "f32[2]{2049, -1}");
    assert_computes(text(model, "bool"), "f32[2]{0, -1.5}", "f32[2]{0, 1}");
}

static void a_large_mean_does_not_swamp_the_variance(void **state)
{
    const char *input = "f32[1,1,4]{40000, 40001, 40002, 40003}";
    const char *expected = "f32[1,1,4]{-1.341635, -0.447212, 0.447212, 1.341635}";
    assert_computes("input x: f32[1, 1, 4]; y = LayerNormalization(x, f32[4]{1}); output y", input, expected);
    assert_computes("input x: f32[1, 1, 4]; y = InstanceNormalization(x, f32[1]{1}, f32[1]{0}); output y", input,
                    expected);
}

static void attention_gives_zeros_for_a_row_that_sees_nothing(void **state)
{
    assert_computes("input q: f32[1, 1, 2, 2]; input v: f32[1, 1, 2, 2];"
                    "y = Attention(q, q, v, bool[2,2]{1, 1, 0, 0}); output y",
                    "f32[1,1,2,2]{1}; f32[1,1,2,2]{0, 1, 2, 3}", "f32[1,1,2,2]{1, 2, 0, 0}");
}

static void pairs_of_8_bit_products_do_not_saturate(void **state)
{
    const char *product = "input a: u8[1, 64]; y = MatMulInteger(a, i8[64,32]{%d}); output y";
    assert_computes(text(product, 127), "u8[1,64]{255}", text("i32[1,32]{%d}", 64 * 255 * 127));
    assert_computes(text(product, -128), "u8[1,64]{255}", text("i32[1,32]{%d}", 64 * 255 * -128));
    assert_computes("input x: u8[1, 16, 2, 2]; y = ConvInteger(x, i8[8,16,2,2]{127}); output y", "u8[1,16,2,2]{255}",
                    text("i32[1,8,1,1]{%d}", 64 * 255 * 127));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_empty_sum_is_zero),
        cmocka_unit_test(an_empty_reduction_gives_its_identity),
        cmocka_unit_test(an_empty_tensor_reshapes_joins_and_broadcasts),
        cmocka_unit_test(slice_clamps_its_sentinels_like_any_number),
        cmocka_unit_test(resize_finds_a_tie_that_f32_would_miss),
        cmocka_unit_test(ceil_mode_adds_no_padding),
        cmocka_unit_test(automatic_padding_counts_the_dilation),
        cmocka_unit_test(softmax_covers_the_later_axes_before_opset_13),
        cmocka_unit_test(declared_shapes_are_only_hints),
        cmocka_unit_test(ports_may_be_constants_inputs_or_repeated),
        cmocka_unit_test(a_captured_value_outlives_its_fusion),
        cmocka_unit_test(a_reshape_target_that_may_be_zero_keeps_the_bound_tight),
        cmocka_unit_test(a_reshape_by_another_inputs_length_keeps_the_bound_tight),
        cmocka_unit_test(sizes_computed_in_floats_are_bounded),
        cmocka_unit_test(sizes_that_depend_on_rounding_are_left_to_the_run),
        cmocka_unit_test(explicit_padding_is_not_a_pools_own),
        cmocka_unit_test(a_shift_before_a_padded_convolution_skips_the_padding),
        cmocka_unit_test(neutral_operands_still_broadcast),
        cmocka_unit_test(a_cast_there_and_back_still_rounds),
        cmocka_unit_test(a_large_mean_does_not_swamp_the_variance),
        cmocka_unit_test(attention_gives_zeros_for_a_row_that_sees_nothing),
        cmocka_unit_test(pairs_of_8_bit_products_do_not_saturate),
    };
    return cmocka_run_group_tests(tests, NULL, close_sessions);
}
