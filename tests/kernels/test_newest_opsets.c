/* What opsets 27 to 29 added, where ONNX's own cases leave gaps. Values are worked by hand from the definitions. */
#include "tests/support/testing.h"

static void gemm_takes_any_rank_from_opset_29(void **state)
{
    const char *model = "opset %d; input a: f32[%s], c: f32[%s]; y = Gemm<transA=%d, beta=2.0>(a, f32[2,1]{1, 10}, c); "
                        "output y";
    const char *stack = "f32[2,2,2]{1, 2, 3, 4, 5, 6, 7, 8}; f32[2,1,1]{100, 200}";
    assert_computes(text(model, 29, "n,2,2", "n,1,1", 0), stack, "f32[2,2,1]{221, 243, 465, 487}");
    assert_computes(text(model, 29, "n,2,2", "n,1,1", 1), stack, "f32[2,2,1]{231, 242, 475, 486}");
    assert_computes(text(model, 29, "2", "", 1), "f32[2]{1, 2}; f32[]{1}", "f32[1]{23}");
    assert_refuses(text(model, 28, "2", "", 0), "f32[2]{1, 2}; f32[]{1}", CLIKA_INVALID_MODEL, "rank");
}

static void scattered_means_neither_overflow_nor_round_up(void **state)
{
    const char *model = "input x: %s[2], u: %s[2]; y = ScatterElements<reduction=\"mean\">(x, [0, -2], u); "
                        "z = ScatterND<reduction=\"mean\">(x, i32[2,1]{0, 0}, u); output y, z";
    static const char *const cases[][4] = {
        {"i8", "-128, 5", "-128, -127", "-128, 5"},
        {"i32", "1, -7", "-2, 0", "-1, -7"},
        {"u8", "255, 3", "255, 254", "254, 3"},
        {"i64", "9223372036854775807, 1", "9223372036854775807, 9223372036854775806", "9223372036854775806, 1"},
        {"f32", "3e38, 1", "3e38, 3e38", "3e38, 1"},
        {"f64", "1.5e308, 1", "1.5e308, 0", "1e308, 1"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *type = cases[i][0];
        assert_computes(text(model, type, type), text("%s[2]{%s}; %s[2]{%s}", type, cases[i][1], type, cases[i][2]),
                        text("%s[2]{%s}; %s[2]{%s}", type, cases[i][3], type, cases[i][3]));
    }
}

static void a_signed_shift_keeps_the_sign(void **state)
{
    assert_computes("input x: i8[4], n: i8[4]; l = BitShift<direction=\"LEFT\">(x, n); "
                    "r = BitShift<direction=\"RIGHT\">(x, n); output l, r",
                    "i8[4]{-5, 65, -5, 5}; i8[4]{1, 1, -1, 8}", "i8[4]{-10, -126, 0, 0}; i8[4]{-3, 32, -1, 0}");
}

static void a_floored_remainder_of_zero_has_the_sign_of_the_divisor(void **state)
{
    assert_computes("input x: f32[2], d: f32[2]; y = Reciprocal(Mod(x, d)); output y", "f32[2]{4, -4}; f32[2]{-2, 2}",
                    "f32[2]{-inf, inf}");
}

static void the_hamming_window_changed_in_opset_29(void **state)
{
    const char *model = "opset %d; input n: i64[]; y = HammingWindow%s(n); output y";
    assert_computes(text(model, 28, ""), "i64[]{2}", "f32[2]{0.0869565, 1}");
    assert_computes(text(model, 29, ""), "i64[]{2}", "f32[2]{0.08, 1}");
    assert_computes(text(model, 29, "<alpha=0.75, beta=0.5>"), "i64[]{2}", "f32[2]{0.25, 1.25}");
}

static void log_cum_sum_exp_is_stable(void **state)
{
    assert_computes("input x: f32[3,3]; y = LogCumSumExp<axis=-1>(x); output y",
                    "f32[3,3]{-inf, 1000, 1000, inf, inf, 0, -inf, nan, inf}",
                    "f32[3,3]{-inf, 1000, 1000.6931, inf, inf, inf, -inf, nan, nan}");
}

static void log_softmax_keeps_a_logarithm_near_zero(void **state)
{
    const char *model = "input x: %s; y = Gather(Reshape(LogSoftmax<axis=0>(x), [-1]), 0); output y";
    assert_computes(text(model, "f32[3]"), "f32[3]{0, -18, -18}", "f32[]{-3.0459958e-08}");
    assert_computes(text(model, "f32[3,2]"), "f32[3,2]{0, 0, -18, 0, -18, 0}", "f32[]{-3.0459958e-08}");
    assert_computes(text(model, "f64[2]"), "f64[2]{0, -40}", "f64[]{-4.248354255e-18}");
}

static void mean_variance_normalization_takes_an_epsilon(void **state)
{
    assert_computes("input x: f32[2]; y = MeanVarianceNormalization<axes=[0], epsilon=2.0>(x); output y",
                    "f32[2]{1, 5}", "f32[2]{-0.5, 0.5}");
}

static void gated_units_do_not_broadcast(void **state)
{
    const char *model = "input a: f32[n], b: f32[m]; y = SwiGLU<alpha=0.0>(a, b); output y";
    assert_computes(model, "f32[2]{2, -4}; f32[2]{3, 5}", "f32[2]{3, -10}");
    assert_refuses(model, "f32[2]{2, -4}; f32[1]{3}", CLIKA_INVALID_INPUT, "extents differ");
}

/* More rows and columns than one tile has. */
static void a_grouped_product_is_that_of_the_gathered_weights(void **state)
{
    const char *model = "input x: f32[50,7], at: i64[50,3]; const w = f32[4,7,260]{random}; "
                        "const bias = f32[4,260]{random}; y = %s; output y";
    const char *inputs = "f32[50,7]{random}; i64[50,3]{random 0 3}";
    const char *plain = "Add(Squeeze(MatMul(Unsqueeze(x, [1, 2]), Gather(w, at)), [2]), Gather(bias, at))";
    const clika_tensor *expected = run_model(text(model, plain), NULL, NULL, inputs);
    assert_computes_tensors(text(model, "GroupedMatMul(x, w, at, bias)"), inputs, expected, 1e-5);
    assert_computes_tensors(text(model, "GroupedMatMul<transB=1>(x, Transpose<perm=[0, 2, 1]>(w), at, bias)"), inputs,
                            expected, 1e-5);
    assert_refuses(text(model, "GroupedMatMul(x, w, at)"), "f32[50,7]{random}; i64[50,3]{-1}", CLIKA_INVALID_INPUT,
                   "index -1 is out of range");
}

static void unpacking_undoes_packing(void **state)
{
    static const char *const codings[] = {"bits=2", "bits=7", "radix=3, group_size=5", "radix=3, group_size=39"};
    const char *codes = "u8[2,41,3]{random 0 2}";
    for (size_t i = 0; i < 2 * COUNT_OF(codings); i++) {
        const char *model = text("input x: u8[2,n,3]; y = Unpack<axis=1, %s>(Pack<axis=1, output_type=%d, %s>(x), 41); "
                                 "output y",
                                 codings[i / 2], i % 2 ? CLIKA_U32 : CLIKA_U8, codings[i / 2]);
        assert_computes_tensors(model, codes, tensor_from_text(codes), 0);
    }
    assert_refuses("input x: u8[n]; y = Unpack<bits=3>(x, 8); output y", "u8[2]{0}", CLIKA_INVALID_INPUT, "needs 3");
}

static void a_causal_convolution_carries_a_state_longer_than_its_input(void **state)
{
    assert_computes(
        "input x: f32[1,1,n], past: f32[1,1,2]; "
        "y, next = CausalConvWithState<dilation=2>(x, f32[1,1,2]{10, 1}, f32[1]{0.5}, past); output y, next",
        "f32[1,1,1]{3}; f32[1,1,2]{1, 2}", "f32[1,1,1]{13.5}; f32[1,1,2]{2, 3}");
}

/* With no decay and no correction, the state is the sum of the outer products. Its values span two strips. */
static void linear_attention_sums_outer_products(void **state)
{
    const char *model = "input q: f32[1,5,3], k: f32[1,5,3], v: f32[1,5,70]; %s; output y, s";
    const char *inputs = "f32[1,5,3]{random}; f32[1,5,3]{random seed 1}; f32[1,5,70]{random}";
    const char *plain = "t = Transpose<perm=[0, 2, 1]>(k); y = MatMul(Trilu<upper=0>(MatMul(q, t)), v); "
                        "s = Unsqueeze(MatMul(t, v), [1])";
    const char *fused = "y, s = LinearAttention<q_num_heads=1, kv_num_heads=1, scale=1.0, update_rule=\"linear\", "
                        "chunk_size=2>(q, k, v)";
    assert_computes_tensors(text(model, fused), inputs, run_model(text(model, plain), NULL, NULL, inputs), 1e-5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gemm_takes_any_rank_from_opset_29),
        cmocka_unit_test(scattered_means_neither_overflow_nor_round_up),
        cmocka_unit_test(a_signed_shift_keeps_the_sign),
        cmocka_unit_test(a_floored_remainder_of_zero_has_the_sign_of_the_divisor),
        cmocka_unit_test(the_hamming_window_changed_in_opset_29),
        cmocka_unit_test(log_cum_sum_exp_is_stable),
        cmocka_unit_test(log_softmax_keeps_a_logarithm_near_zero),
        cmocka_unit_test(mean_variance_normalization_takes_an_epsilon),
        cmocka_unit_test(gated_units_do_not_broadcast),
        cmocka_unit_test(a_grouped_product_is_that_of_the_gathered_weights),
        cmocka_unit_test(unpacking_undoes_packing),
        cmocka_unit_test(a_causal_convolution_carries_a_state_longer_than_its_input),
        cmocka_unit_test(linear_attention_sums_outer_products),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
