/* The attributes and inputs of the published attention operators, by hand. Queries or keys of zero make each output the
 * mean of the values that it sees. */
#include "tests/support/testing.h"

/* ---- Attention ---- */

#define ONE_HEAD "input q: f32[?,1,?,1]; input v: f32[?,1,?,1]; k = Sub(v, v);"
#define TWO_QUERIES "f32[1,1,2,1]{0}; f32[1,1,5,1]{1, 3, 8, 20, 100}"

static void assert_two_queries_give(const char *call, const char *expected)
{
    assert_computes(text(ONE_HEAD "y = Attention%s; output y", call), TWO_QUERIES, text("f32[1,1,2,1]{%s}", expected));
}

static void causal_queries_end_at_the_key_count(void **state)
{
    assert_two_queries_give("<is_causal=1>(q, k, v)", "1, 2");
    assert_two_queries_give("<is_causal=1>(q, k, v, _, _, _, [4])", "4, 8");
    assert_two_queries_give("<is_causal=1>(q, k, v, _, _, _, [1])", "0, 1");
}

static void windows_lie_around_each_query(void **state)
{
    assert_two_queries_give("<left_window_size=0>(q, k, v)", "26.4, 32.75");
    assert_two_queries_give("<right_window_size=1>(q, k, v)", "2, 4");
    assert_two_queries_give("<left_window_size=0, right_window_size=1>(q, k, v, _, _, _, [4])", "14, 20");
    assert_two_queries_give("<left_window_size=1, right_window_size=3, is_causal=1>(q, k, v, _, _, _, [4])", "5.5, 14");
    assert_two_queries_give("<left_window_size=1, right_window_size=0>(q, q, q, _, k, v)", "50, 0");
    assert_two_queries_give("<right_window_size=9223372036854775807>(q, k, v)", "26.4, 26.4");
}

/* The scores are 2 and 4, and 2 tanh(1) is 1.523188. */
static void the_softcap_comes_before_the_mask(void **state)
{
    static const char *const stages[] = {"2, 4", "1.523188, 1.928055", "2.523188, -inf", "1, 0"};
    const char *inputs = "f32[1,1,1,1]{1}; f32[1,1,2,1]{2, 4}";
    for (int mode = 0; mode < 4; mode++)
        assert_computes(text(ONE_HEAD "y, keys, values, s = Attention<softcap=2.0, qk_matmul_output_mode=%d>"
                                      "(q, v, v, f32[2]{1, -inf}); output s",
                             mode),
                        inputs, text("f32[1,1,1,2]{%s}", stages[mode]));
    assert_computes(ONE_HEAD "y = Attention<softcap=2.0>(q, v, v, bool[2]{1, 0}); output y", inputs, "f32[1,1,1,1]{2}");
}

static void a_scale_of_zero_is_not_the_default(void **state)
{
    assert_computes(ONE_HEAD "y = Attention<scale=0.0>(q, v, v); output y", "f32[1,1,1,1]{1}; f32[1,1,2,1]{2, 4}",
                    "f32[1,1,1,1]{3}");
}

static void padding_may_hold_anything(void **state)
{
    const char *model = ONE_HEAD "y = Attention(q, k, v, %s, _, _, [2]); output y";
    const char *inputs = "f32[1,1,1,1]{1}; f32[1,1,4,1]{1, 3, nan, inf}";
    assert_computes(text(model, "_"), inputs, "f32[1,1,1,1]{2}");
    assert_computes(text(model, "bool[4]{0, 1, 1, 1}"), inputs, "f32[1,1,1,1]{3}");
}

static void a_masked_query_gives_zeros_even_for_nan_keys(void **state)
{
    assert_computes(ONE_HEAD "y = Attention(q, f32[1,1,2,1]{nan, 1}, v, bool[2,2]{0, 0, 0, 1}); output y",
                    "f32[1,1,2,1]{1}; f32[1,1,2,1]{3, 5}", "f32[1,1,2,1]{0, nan}");
}

/* ---- FlexAttention ---- */

static void flex_attention_runs_its_modifiers(void **state)
{
    const char *model =
        ONE_HEAD "seen = bool[5]{1, 1, 1, 0, 0}; y = ai.onnx.preview.FlexAttention%s(q, k, v); output y";
    const char *masks = "score_mod={input s: f32; t = Where(seen, s, f32[]{-inf}); output t}";
    assert_computes(text(model, ""), TWO_QUERIES, "f32[1,1,2,1]{26.4}");
    assert_computes(text(model, text("<%s>", masks)), TWO_QUERIES, "f32[1,1,2,1]{4}");
    assert_computes(text(model, text("<%s, prob_mod={input p: f32; t = Add(p, p); output t}>", masks)), TWO_QUERIES,
                    "f32[1,1,2,1]{8}");
    assert_computes(text(model, "<softmax_precision=11, prob_mod={input p: f64; t = Mul(p, f64[]{5}); output t}>"),
                    TWO_QUERIES, "f32[1,1,2,1]{132}");
}

static void a_modifier_must_keep_its_input_s_type_and_shape(void **state)
{
    const char *model = ONE_HEAD "y = ai.onnx.preview.FlexAttention<score_mod={%s; output t}>(q, k, v); output y";
    assert_refuses(text(model, "input s: f32; t = Cast<to=11>(s)"), TWO_QUERIES, CLIKA_INVALID_MODEL, "score_mod");
    assert_refuses(text(model, "input s: f32; input z: f32; t = Neg(s)"), TWO_QUERIES, CLIKA_INVALID_MODEL,
                   "one input");
    assert_refuses(text(model, "input s: f32; t = ReduceSum(s, [2])"), TWO_QUERIES, CLIKA_INVALID_INPUT, "modifier");
}

/* ---- GroupQueryAttention ---- */

/* Attention over x, with queries of zero. rest is the inputs from seqlens_k on. */
static const char *grouped(const char *attributes, const char *keys, const char *rest)
{
    return text("input x: f32[?,?,1]; input past: f32[?,1,?,1]; none = Slice(x, [0], [0], [1]);"
                "y, keys, values = com.microsoft.GroupQueryAttention<num_heads=1, kv_num_heads=1%s>"
                "(Sub(x, x), %s, %s, past, past, %s); output y, values",
                attributes, keys, keys, rest);
}

static void empty_keys_share_the_past(void **state)
{
    const char *inputs = "f32[1,2,1]{7}; f32[1,1,4,1]{1, 3, 8, 50}";
    const char *expected = "f32[1,2,1]{2, 4}; f32[1,1,4,1]{1, 3, 8, 0}";
    const char *lengths = "i32[1]{2}, i32[]{3}";
    assert_computes(grouped("", "f32[1,0,1]{}", lengths), inputs, expected);
    assert_computes(grouped("", "Compress<axis=1>(x, Less(Reshape(x, [-1]), 0.0))", lengths), inputs, expected);
    assert_computes(grouped("", "none", "i32[1]{1}, i32[]{2}"), "f32[1,2,1]{7}; f32[1,1,2,1]{1, 3}",
                    "f32[1,2,1]{1, 2}; f32[1,1,2,1]{1, 3}");
    assert_refuses(grouped("", "f32[1,0,1]{}", "i32[1]{4}, i32[]{5}"), inputs, CLIKA_INVALID_INPUT,
                   "GroupQueryAttention");
}

static void without_causal_each_query_sees_its_whole_sequence(void **state)
{
    assert_computes(grouped(", causal=0", "x", "i32[2]{2, 1}, i32[]{3}"),
                    "f32[2,3,1]{1, 3, 8, 2, 4, 99}; f32[2,1,0,1]{}",
                    "f32[2,3,1]{4, 4, 4, 3, 3, 3}; f32[2,1,3,1]{1, 3, 8, 2, 4, 99}");
}

static void counted_queries_are_padded_on_the_right(void **state)
{
    assert_computes(grouped("", "x", "i32[2]{2, 1}, i32[]{4}, _, _, _, _, _, _, _, _, _, i32[2]{1, 0}"),
                    "f32[2,2,1]{8, 99, 99, 99}; f32[2,1,4,1]{1, 3, 77, 77, 2, 4, 77, 77}",
                    "f32[2,2,1]{4, 4, 3, 3}; f32[2,1,4,1]{1, 3, 8, 0, 2, 4, 0, 0}");
}

/* Each token's value is its position. A cache of 3 with a window of 2 drops two tokens at a time. */
static void a_sliding_cache_evicts_in_groups(void **state)
{
    const char *window = ", sliding_window_cache=1, local_window_size=2";
    assert_computes(grouped(window, "x", "i32[2]{3, 4}, i32[]{5}"), "f32[2,1,1]{3, 4}; f32[2,1,3,1]{0, 1, 2, 2, 3, 99}",
                    "f32[2,1,1]{2.5, 3.5}; f32[2,1,3,1]{2, 3, 0, 2, 3, 4}");
    assert_computes(grouped(window, "x", "i32[1]{4}, i32[]{5}"), "f32[1,5,1]{0, 1, 2, 3, 4}; f32[1,1,3,1]{99}",
                    "f32[1,5,1]{0, 0.5, 1.5, 2.5, 3.5}; f32[1,1,3,1]{2, 3, 4}");
    assert_computes(grouped(window, "x", "i32[1]{4}, i32[]{5}, _, _, _, f32[1,1,1,5]{0, 0, 0, 0, -inf}"),
                    "f32[1,1,1]{4}; f32[1,1,3,1]{2, 3, 99}", "f32[1,1,1]{3}; f32[1,1,3,1]{2, 3, 4}");
    assert_refuses(grouped(window, "x", "i32[1]{0}, i32[]{1}"), "f32[1,1,1]{4}; f32[1,1,1,1]{0}", CLIKA_INVALID_INPUT,
                   "window of 2");
}

static void grouped_scores_cover_the_total_and_show_zero_for_unseen_keys(void **state)
{
    assert_computes("input x: f32[1,2,1]; input past: f32[1,1,5,1]; y, keys, values, s ="
                    "com.microsoft.GroupQueryAttention<num_heads=1, kv_num_heads=1, qk_output=1>"
                    "(x, x, x, past, past, i32[1]{2}, i32[]{3}); output s",
                    "f32[1,2,1]{2, 3}; f32[1,1,5,1]{5}", "f32[1,1,2,3]{10, 4, 0, 15, 6, 9}");
}

/* Each head of x has a mean square of 25, so the epsilons make the divisors 5 and 10. */
static void queries_and_keys_are_normalized_before_they_rotate(void **state)
{
    assert_computes("input x: f32[1,1,2]; y, keys, values, s = com.microsoft.GroupQueryAttention"
                    "<num_heads=1, kv_num_heads=1, qk_output=1, scale=1.0, do_rotary=1, k_norm_epsilon=75.0>"
                    "(x, x, x, _, _, i32[1]{0}, i32[]{1}, f32[1,1]{0}, f32[1,1]{1}, _, _, _, _, _,"
                    " f32[2]{5, 10}, f32[2]{20, 10}); output keys, s",
                    "f32[1,1,2]{1, 7}", "f32[1,1,1,2]{-7, 2}; f32[1,1,1,1]{100}");
}

static void quantized_caches_are_read_as_they_are_stored(void **state)
{
    const char *model = "input x: f32[1,1,2]; input past: %s; y, keys, values = com.microsoft.GroupQueryAttention"
                        "<num_heads=1, kv_num_heads=1, k_quant_type=\"PER_TENSOR\", v_quant_type=\"PER_CHANNEL\","
                        " kv_cache_bit_width=%d>(Sub(x, x), x, x, past, past, i32[1]{1}, i32[]{2}, _, _, _, _, _,"
                        " f32[1]{0.01}, f32[1,1,1,2]{0.5, 2}); output y, keys, values";
    assert_computes(text(model, "i8[1,1,1,2]", 8), "f32[1,1,2]{1.25, -7}; i8[1,1,1,2]{10, -2}",
                    "f32[1,1,2]{3, -6}; i8[1,1,2,2]{10, -2, 125, -128}; i8[1,1,2,2]{10, -2, 2, -4}");
    /* 0x6E holds 6 and -2. */
    assert_computes(text(model, "u8[1,1,1,1]", 4), "f32[1,1,2]{1.25, -7}; u8[1,1,1,1]{110}",
                    "f32[1,1,2]{2, -6}; u8[1,1,2,1]{110, 15}; u8[1,1,2,1]{110, 74}");
    assert_refuses(text(model, "i8[1,1,1,2]", 2), "f32[1,1,2]{0}; i8[1,1,1,2]{0}", CLIKA_UNSUPPORTED,
                   "kv_cache_bit_width");
}

/* The head size is a third of the width, which is then known to be three times that, and the codes take half of it. */
static void packed_operands_of_any_width_fill_a_cache_of_nibbles(void **state)
{
    assert_computes("input x: f32[1,1,?]; y, keys, values = com.microsoft.GroupQueryAttention"
                    "<num_heads=1, kv_num_heads=1, k_quant_type=\"PER_TENSOR\", v_quant_type=\"PER_TENSOR\","
                    " kv_cache_bit_width=4>(x, _, _, _, _, i32[1]{0}, i32[]{1}, _, _, _, _, _, f32[1]{1}, f32[1]{1});"
                    "output y, values",
                    "f32[1,1,6]{0, 0, 0, 0, 6, -2}", "f32[1,1,2]{6, -2}; u8[1,1,1,1]{110}");
}

/* ---- Attention and MultiHeadAttention of com.microsoft ---- */

#define PROJECTED "input x: f32[?,?,1]; const w = f32[1,3]{0, 0, 1}; const c = f32[3]{0};"

static void masks_may_be_long_lists_or_single_columns(void **state)
{
    const char *model = PROJECTED "y = com.microsoft.Attention<num_heads=1>(x, w, c, %s); output y";
    const char *inputs = "f32[2,2,1]{1, 3, 6, 8}";
    assert_computes(text(model, "i32[8]{2, 1, 0, 2, 3, 0, 2, 3}"), inputs, "f32[2,2,1]{2, 2, 6, 6}");
    assert_computes(text(model, "i32[2,1]{1, 0}"), inputs, "f32[2,2,1]{2, 2, 7, 7}");
    assert_computes(text(model, "i32[1,1]{0}"), inputs, "f32[2,2,1]{2, 2, 7, 7}");
    assert_refuses(text(model, "i32[5]{1}"), inputs, CLIKA_INVALID_INPUT, "padding mask of 5");
    assert_refuses(text(model, "i32[2,1,2,2]{1}"), inputs, CLIKA_UNSUPPORTED, "mask_index");
}

static void a_past_with_a_length_is_a_buffer(void **state)
{
    assert_computes(
        "input x: f32[1,1,1]; input past: f32[1,1,4,1]; y, keys, values ="
        "com.microsoft.MultiHeadAttention<num_heads=1>(Sub(x, x), x, x, _, i32[1,3]{0, 1, 1}, _, past, past,"
        " i32[1]{2}); output y, values",
        "f32[1,1,1]{7}; f32[1,1,4,1]{1, 3, 50, 60}", "f32[1,1,1]{5}; f32[1,1,4,1]{1, 3, 7, 60}");
    assert_computes(PROJECTED "y, present = com.microsoft.Attention<num_heads=1, past_present_share_buffer=1>"
                              "(x, w, c, _, f32[2,1,1,3,1]{9, 9, 9, 1, 50, 60}, _, i32[]{1}); output y, present",
                    "f32[1,1,1]{7}", "f32[1,1,1]{4}; f32[2,1,1,3,1]{9, 0, 9, 1, 7, 60}");
}

static void the_last_unidirectional_query_sees_every_key(void **state)
{
    assert_computes(
        "input v: f32[1,3,1];"
        "y = com.microsoft.MultiHeadAttention<num_heads=1, unidirectional=1>(f32[1,2,1]{0}, v, v); output y",
        "f32[1,3,1]{1, 3, 8}", "f32[1,2,1]{1, 4}");
}

static void the_mask_index_counts_only_ones(void **state)
{
    assert_computes("input mask: i32[1,3]; y, count = com.microsoft.EmbedLayerNormalization<mask_index_type=1>"
                    "(i32[1,3]{0}, _, f32[1,2]{random}, f32[3,2]{random}, _, f32[2]{1}, f32[2]{0}, mask); output count",
                    "i32[1,3]{1, 0, 2}", "i32[1]{1}");
}

/* ---- RotaryEmbedding ---- */

static void caches_may_be_wider_than_the_rotation(void **state)
{
    const char *model = "input x: f32[1,1,1,4]; const c = f32[2,2]{2, 3, 4, 5}; s = Sub(c, c);"
                        "y = %sRotaryEmbedding<rotary_embedding_dim=2, num_heads=1>(x, %s); output y";
    assert_computes(text(model, "", "c, s, i64[1,1]{1}"), "f32[1,1,1,4]{1}", "f32[1,1,1,4]{4, 4, 1, 1}");
    assert_computes(text(model, "com.microsoft.", "i64[1,1]{1}, c, s"), "f32[1,1,1,4]{1}", "f32[1,1,1,4]{3, 3, 1, 1}");
}

/* ---- Ranks that only the run knows ---- */

/* x has two heads and two tokens: as hidden states if flat is true, and else as heads. */
static void assert_after_if(const char *call, bool flat, const char *expected)
{
    assert_computes(
        text("input flat: bool[]; input h: f32[1,2,2];"
             "x = If<then_branch={t = Identity(h); output t}, else_branch={t = Unsqueeze(h, [3]); output t}>"
             "(flat); z = Sub(x, x); y = %s; output y",
             call),
        text("bool[]{%d}; f32[1,2,2]{1, 3, 5, 9}", flat), expected);
}

static void attention_takes_the_rank_that_an_if_gives(void **state)
{
    const char *by_token = "f32[1,2,2]{3, 6, 3, 6}";
    const char *by_head = "f32[1,2,2,1]{2, 2, 7, 7}";
    assert_after_if("Attention<q_num_heads=2, kv_num_heads=2>(z, z, x, ReduceSum(z))", true, "f32[1,2,2]{1, 3, 1, 3}");
    assert_after_if("Attention<q_num_heads=2, kv_num_heads=2>(z, z, x)", true, by_token);
    assert_after_if("Attention<q_num_heads=2, kv_num_heads=2>(z, z, x)", false, by_head);
    assert_after_if("Attention(z, z, x)", false, by_head);
    assert_after_if("ai.onnx.preview.FlexAttention(z, z, x)", false, by_head);
    assert_after_if("com.microsoft.MultiHeadAttention<num_heads=2>(z, z, x)", true, by_token);
    assert_after_if("com.microsoft.MultiHeadAttention<num_heads=2>(Sub(h, h), z, x)", false, "f32[1,2,2]{2, 7, 2, 7}");
    assert_after_if(
        "com.microsoft.GroupQueryAttention<num_heads=2, kv_num_heads=2>(z, z, x, _, _, i32[1]{1}, i32[]{2})", true,
        "f32[1,2,2]{1, 3, 3, 6}");
    assert_after_if("RotaryEmbedding<num_heads=1>(x, f32[1,2,1]{0}, f32[1,2,1]{1})", true, "f32[1,2,2]{-3, 1, -9, 5}");
    assert_refuses("input x: f32; y = Attention(x, x, x); output y", "f32[2,2]{0}", CLIKA_INVALID_INPUT, "rank");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(causal_queries_end_at_the_key_count),
        cmocka_unit_test(windows_lie_around_each_query),
        cmocka_unit_test(the_softcap_comes_before_the_mask),
        cmocka_unit_test(a_scale_of_zero_is_not_the_default),
        cmocka_unit_test(padding_may_hold_anything),
        cmocka_unit_test(a_masked_query_gives_zeros_even_for_nan_keys),
        cmocka_unit_test(flex_attention_runs_its_modifiers),
        cmocka_unit_test(a_modifier_must_keep_its_input_s_type_and_shape),
        cmocka_unit_test(empty_keys_share_the_past),
        cmocka_unit_test(without_causal_each_query_sees_its_whole_sequence),
        cmocka_unit_test(counted_queries_are_padded_on_the_right),
        cmocka_unit_test(a_sliding_cache_evicts_in_groups),
        cmocka_unit_test(grouped_scores_cover_the_total_and_show_zero_for_unseen_keys),
        cmocka_unit_test(queries_and_keys_are_normalized_before_they_rotate),
        cmocka_unit_test(quantized_caches_are_read_as_they_are_stored),
        cmocka_unit_test(packed_operands_of_any_width_fill_a_cache_of_nibbles),
        cmocka_unit_test(masks_may_be_long_lists_or_single_columns),
        cmocka_unit_test(a_past_with_a_length_is_a_buffer),
        cmocka_unit_test(the_last_unidirectional_query_sees_every_key),
        cmocka_unit_test(the_mask_index_counts_only_ones),
        cmocka_unit_test(caches_may_be_wider_than_the_rotation),
        cmocka_unit_test(attention_takes_the_rank_that_an_if_gives),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
