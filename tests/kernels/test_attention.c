#include <math.h>
#include <stdlib.h>

#include "tests/support/testing.h"

/* ---- Against a plain loop ---- */

typedef struct attention_case {
    int batch, heads, key_heads, queries, past, size, value_size;
    int window; /* GroupQueryAttention has these three */
    float softcap;
    bool sinks;
    bool causal;
    int mask_rows; /* 0: no mask */
} attention_case;

typedef struct operands {
    const float *queries, *keys, *values, *mask, *sinks;
} operands;

static const float *floats(const char *literal)
{
    return tensor_from_text(literal)->data;
}

static double plain_weight(const attention_case *c, const operands *given, int row, int key)
{
    const int keys = c->past + c->queries;
    const int token = row % c->queries;
    const int key_head = row / c->queries / (c->heads / c->key_heads);
    const int distance = c->past + token - key;
    if ((c->causal && distance < 0) || (c->window && distance >= c->window))
        return 0;
    double score = 0;
    for (int i = 0; i < c->size; i++)
        score += given->queries[row * c->size + i] * given->keys[(key_head * keys + key) * c->size + i] / sqrt(c->size);
    if (c->softcap != 0)
        score = c->softcap * tanh(score / c->softcap);
    return exp(score + (c->mask_rows ? given->mask[token % c->mask_rows * keys + key] : 0));
}

static void plain_attention(const attention_case *c, const operands *given, float *outputs)
{
    const int keys = c->past + c->queries;
    for (int row = 0; row < c->batch * c->heads * c->queries; row++) {
        const int key_head = row / c->queries / (c->heads / c->key_heads);
        double sum = c->sinks ? exp((double)given->sinks[row / c->queries % c->heads]) : 0;
        for (int key = 0; key < keys; key++)
            sum += plain_weight(c, given, row, key);
        for (int key = 0; key < keys; key++) {
            double weight = plain_weight(c, given, row, key) / sum;
            for (int i = 0; i < c->value_size; i++)
                outputs[row * c->value_size + i] +=
                    (float)(weight * given->values[(key_head * keys + key) * c->value_size + i]);
        }
    }
}

static const char *standard_call(const attention_case *c)
{
    return text("y = Attention<is_causal=%d>(q, nk, nv, %s, pk, pv)", c->causal, c->mask_rows ? "m" : "_");
}

static const char *grouped_call(const attention_case *c)
{
    const int keys = c->past + c->queries;
    const char *hidden = "Reshape(Transpose<perm=[0, 2, 1, 3]>(%s), [0, 0, -1])";
    return text("h = com.microsoft.GroupQueryAttention<num_heads=%d, kv_num_heads=%d, local_window_size=%d, softcap=%f>"
                "(%s, %s, %s, pk, pv, Expand(i32[]{%d}, [%d]), i32[]{%d}, _, _, _, %s, %s);"
                "y = Transpose<perm=[0, 2, 1, 3]>(Reshape(h, [0, 0, %d, -1]))",
                c->heads, c->key_heads, c->window ? c->window : -1, c->softcap, text(hidden, "q"), text(hidden, "nk"),
                text(hidden, "nv"), keys - 1, c->batch, keys, c->mask_rows ? "Unsqueeze(m, [0, 1])" : "_",
                c->sinks ? "s" : "_", c->heads);
}

static void check_case(const attention_case *c, const char *call)
{
    const int keys = c->past + c->queries;
    const char *q = text("f32[%d,%d,%d,%d]{random -2 2}", c->batch, c->heads, c->queries, c->size);
    const char *k = text("f32[%d,%d,%d,%d]{random -3 3}", c->batch, c->key_heads, keys, c->size);
    const char *v = text("f32[%d,%d,%d,%d]{random}", c->batch, c->key_heads, keys, c->value_size);
    const char *m = text("f32[%d,%d]{random -4 4}", c->mask_rows, keys);
    const char *s = text("f32[%d]{random 0 5}", c->heads);
    const char *model = text("input q: f32[b,h,n,d]; input k: f32[b,g,t,d]; input v: f32[b,g,t,e]; input m: f32[r,t];"
                             "input s: f32[h]; const parts = i64[2]{%d, %d};"
                             "pk, nk = Split<axis=2>(k, parts); pv, nv = Split<axis=2>(v, parts); %s; output y",
                             c->past, c->queries, call);

    clika_tensor expected = {CLIKA_F32, 4, {c->batch, c->heads, c->queries, c->value_size}};
    expected.bytes = (size_t)shape_product(expected.shape, 0, 4) * sizeof(float);
    float *outputs = calloc(1, expected.bytes);
    plain_attention(c, &(operands){floats(q), floats(k), floats(v), floats(m), floats(s)}, outputs);
    expected.data = outputs;
    assert_computes_tensors(model, text("%s; %s; %s; %s; %s", q, k, v, m, s), &expected, 1e-5);
    free(outputs);
}

static void attention_is_right_across_tile_edges(void **state)
{
    static const int query_counts[] = {1, 3, 9, 17, 40, 70};
    for (size_t i = 0; i < COUNT_OF(query_counts); i++) {
        const int queries = query_counts[i];
        const attention_case cases[] = {
            {2, 2, 2, queries, 0, 16, 32},
            {1, 6, 2, queries, 67, 19, 5, .causal = true},
            {2, 2, 1, queries, 130, 5, 35, .mask_rows = 1},
            {1, 2, 2, queries, 30, 32, 17, .causal = true, .mask_rows = queries},
        };
        for (size_t j = 0; j < COUNT_OF(cases); j++)
            check_case(&cases[j], standard_call(&cases[j]));
    }
}

static void grouped_queries_take_windows_softcaps_and_sinks(void **state)
{
    static const attention_case cases[] = {
        {2, 4, 2, 1, 100, 8, 8, .window = 37, .causal = true},
        {1, 2, 2, 3, 40, 8, 8, .window = 2, .softcap = 1.5F, .sinks = true, .causal = true},
        {1, 2, 1, 90, 0, 24, 24, .window = 20, .sinks = true, .causal = true},
        {1, 2, 2, 30, 70, 8, 8, .softcap = 2, .causal = true, .mask_rows = 30},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        check_case(&cases[i], grouped_call(&cases[i]));
}

/* ---- By hand. Keys of zero make each output the mean of the values that it sees. ---- */

#define ONE_HEAD "input q: f32[?,1,?,1]; input v: f32[?,1,?,1]; k = Sub(v, v);"

static void a_query_that_sees_no_key_gives_zeros(void **state)
{
    assert_computes(ONE_HEAD "y = Attention(q, k, v, bool[2,2]{0, 0, 0, 1}); output y",
                    "f32[1,1,2,1]{1, 1}; f32[1,1,2,1]{3, 5}", "f32[1,1,2,1]{0, 5}");
    assert_computes(ONE_HEAD "y = Attention(q, k, v, _, _, _, i64[2]{-7, 9}); output y",
                    "f32[2,1,1,1]{1, 1}; f32[2,1,2,1]{3, 5, 7, 9}", "f32[2,1,1,1]{0, 8}");
    assert_computes(ONE_HEAD "y = Attention(q, k, v); output y", "f32[1,1,1,1]{1}; f32[1,1,0,1]{}", "f32[1,1,1,1]{0}");
}

static void a_mask_of_one_key_broadcasts_only_in_opset_23(void **state)
{
    const char *model = "opset %d;" ONE_HEAD "y = Attention(q, k, v, bool[1,1]{1}); output y";
    assert_computes(text(model, 23), "f32[1,1,1,1]{1}; f32[1,1,2,1]{3, 5}", "f32[1,1,1,1]{4}");
    assert_computes(text(model, 24), "f32[1,1,1,1]{1}; f32[1,1,2,1]{3, 5}", "f32[1,1,1,1]{3}");
}

static void heads_that_do_not_group_are_refused(void **state)
{
    assert_refuses("input q: f32[1,?,1,2]; input k: f32[1,?,1,2]; y = Attention(q, k, k); output y",
                   "f32[1,3,1,2]{random}; f32[1,2,1,2]{random}", CLIKA_INVALID_INPUT, "Attention");
}

#define GROUPED_STEP                                                                                     \
    "input x: f32[2,?,1]; input past: f32[2,1,?,1]; input last: i32[2]; input total: i32[];"             \
    "y, keys, values = com.microsoft.GroupQueryAttention<num_heads=1, kv_num_heads=1>(Sub(x, x), x, x, " \
    "past, past, last, total); output y, values"

static void each_sequence_of_a_padded_batch_grows_at_its_own_end(void **state)
{
    assert_computes(GROUPED_STEP, "f32[2,1,1]{9, 8}; f32[2,1,2,1]{1, 2, 4, 99}; i32[2]{2, 1}; i32[]{3}",
                    "f32[2,1,1]{4, 6}; f32[2,1,3,1]{1, 2, 9, 4, 8, 0}");
}

static void a_past_with_room_to_spare_keeps_its_length(void **state)
{
    assert_computes(GROUPED_STEP, "f32[2,1,1]{9, 8}; f32[2,1,3,1]{1, 0, 0, 4, 0, 0}; i32[2]{1, 1}; i32[]{2}",
                    "f32[2,1,1]{5, 6}; f32[2,1,3,1]{1, 9, 0, 4, 8, 0}");
}

static void sequence_lengths_outside_the_cache_are_refused(void **state)
{
    assert_refuses(GROUPED_STEP, "f32[2,1,1]{random}; f32[2,1,2,1]{random}; i32[2]{2, 3}; i32[]{3}",
                   CLIKA_INVALID_INPUT, "past tokens");
    assert_refuses(GROUPED_STEP, "f32[2,1,1]{random}; f32[2,1,2,1]{random}; i32[2]{-1, 2}; i32[]{3}",
                   CLIKA_INVALID_INPUT, "past tokens");
}

static void assert_step_gives(clika_session *session, const char *tokens, const char *mask, const char *expected)
{
    clika_error error;
    assert_int_equal(clika_session_bind(session, "x", tensor_from_text(tokens), &error), CLIKA_OK);
    assert_int_equal(clika_session_bind(session, "attention_mask", tensor_from_text(mask), &error), CLIKA_OK);
    assert_int_equal(clika_session_run(session, &error), CLIKA_OK);
    assert_tensors_close(clika_session_output(session, 0), tensor_from_text(expected), 1e-6);
    /* Only a cache that grows in place has no data to show. */
    assert_null(clika_session_output(session, 1)->data);
}

static void a_linked_cache_of_a_padded_batch_grows_in_place(void **state)
{
    const clika_model *model = model_from_text(
        "input x: f32[2,n,2]; input attention_mask: i64[2,t];"
        "input past.0.key: f32[2,2,p,1]; input past.0.value: f32[2,2,p,1];"
        "last = Cast<to=6>(Sub(ReduceSum(attention_mask, [1]), 1));"
        "total = Cast<to=6>(Gather(Shape(attention_mask), 1));"
        "y, present.0.key, present.0.value = com.microsoft.GroupQueryAttention<num_heads=2, kv_num_heads=2>"
        "(Sub(x, x), x, x, past.0.key, past.0.value, last, total); output y, present.0.key, present.0.value");
    clika_specs *specs =
        clika_specs_link_kv(clika_specs_merge(clika_specs_create(), specs_from_text("n=1:1:4, t=1:4:8, p=0:3:8")));
    for (size_t set = 0; kernel_set_name(set); set++) {
        clika_error error;
        clika_graph *graph;
        clika_session *session;
        const clika_options options = {.size = sizeof options, .kernels = kernel_set_name(set)};
        assert_int_equal(clika_compile(model, specs, &options, &graph, &error), CLIKA_OK);
        assert_true(clika_graph_memory(graph)->bounded);
        assert_int_equal(clika_session_create(graph, NULL, &session, &error), CLIKA_OK);
        assert_step_gives(session, "f32[2,2,2]{1, 10, 3, 30, 4, 40, 99, 99}", "i64[2,2]{1, 1, 1, 0}",
                          "f32[2,2,2]{1, 10, 2, 20, 4, 40, 4, 40}");
        assert_step_gives(session, "f32[2,1,2]{5, 50, 8, 80}", "i64[2,3]{1, 1, 1, 1, 0, 1}",
                          "f32[2,1,2]{3, 30, 6, 60}");
        assert_step_gives(session, "f32[2,1,2]{7, 70, 9, 90}", "i64[2,4]{1, 1, 1, 1, 1, 0, 1, 1}",
                          "f32[2,1,2]{4, 40, 7, 70}");
        clika_session_destroy(session);
        clika_graph_destroy(graph);
    }
    clika_specs_destroy(specs);
}

static void padding_is_given_as_lengths_limits_or_flags(void **state)
{
    const char *model = "input v: f32[1,3,1]; q = Sub(v, v);"
                        "y = com.microsoft.MultiHeadAttention<num_heads=1>(q, q, v, _, %s); output y";
    assert_computes(text(model, "i32[1]{2}"), "f32[1,3,1]{1, 3, 8}", "f32[1,3,1]{2, 2, 2}");
    assert_computes(text(model, "i32[2]{2, 1}"), "f32[1,3,1]{1, 3, 8}", "f32[1,3,1]{3, 3, 3}");
    assert_computes(text(model, "i32[1,3]{1, 0, 1}"), "f32[1,3,1]{1, 3, 8}", "f32[1,3,1]{4.5, 4.5, 4.5}");
}

static void projected_attention_appends_to_one_cache(void **state)
{
    assert_computes("input x: f32[1,2,1]; input past: f32[2,1,1,1,1];"
                    "y, present = com.microsoft.Attention<num_heads=1, unidirectional=1>"
                    "(x, f32[1,3]{0, 1, 2}, f32[3]{0, 0, 1}, _, past); output y, present",
                    "f32[1,2,1]{1, 2}; f32[2,1,1,1,1]{6, 7}", "f32[1,2,1]{5, 5}; f32[2,1,1,3,1]{6, 1, 2, 7, 3, 5}");
}

#define QUARTER_TURNS "input x: f32[1,1,1,?]; const c = f32[2,2]{1, 1, 0, 0}; const s = f32[2,2]{0, 0, 1, 1};"

static void rotation_pairs_halves_or_neighbours(void **state)
{
    assert_computes(QUARTER_TURNS "y = RotaryEmbedding(x, c, s, i64[1,1]{1}); output y", "f32[1,1,1,4]{1, 2, 3, 4}",
                    "f32[1,1,1,4]{-3, -4, 1, 2}");
    assert_computes(QUARTER_TURNS
                    "y = com.microsoft.RotaryEmbedding<interleaved=1, rotary_embedding_dim=4, num_heads=1>"
                    "(x, i64[1]{1}, c, s); output y",
                    "f32[1,1,1,5]{1, 2, 3, 4, 5}", "f32[1,1,1,5]{-2, 1, -4, 3, 5}");
    assert_refuses(QUARTER_TURNS "y = RotaryEmbedding(x, c, s, i64[1,1]{1}); output y", "f32[1,1,1,2]{1, 2}",
                   CLIKA_INVALID_INPUT, "rotate");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(attention_is_right_across_tile_edges),
        cmocka_unit_test(grouped_queries_take_windows_softcaps_and_sinks),
        cmocka_unit_test(a_query_that_sees_no_key_gives_zeros),
        cmocka_unit_test(a_mask_of_one_key_broadcasts_only_in_opset_23),
        cmocka_unit_test(heads_that_do_not_group_are_refused),
        cmocka_unit_test(each_sequence_of_a_padded_batch_grows_at_its_own_end),
        cmocka_unit_test(a_past_with_room_to_spare_keeps_its_length),
        cmocka_unit_test(sequence_lengths_outside_the_cache_are_refused),
        cmocka_unit_test(a_linked_cache_of_a_padded_batch_grows_in_place),
        cmocka_unit_test(padding_is_given_as_lengths_limits_or_flags),
        cmocka_unit_test(projected_attention_appends_to_one_cache),
        cmocka_unit_test(rotation_pairs_halves_or_neighbours),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
