#include "tests/support/decoding.h"

#include "tests/support/comparing.h"
#include "tests/support/scanner.h"

static const char *heads_of(const char *x, const char *weights)
{
    return text("Transpose<perm=[0,2,1,3]>(Reshape(MatMul(%s, %s), [0, 0, 2, 8]))", x, weights);
}

static const char *attend(const char *x, const char *weights, const char *keys, const char *values)
{
    const char *scores = text("Mul(MatMul(%s, Transpose<perm=[0,1,3,2]>(%s)), 0.3)", heads_of(x, weights), keys);
    return text("Add(%s, Reshape(Transpose<perm=[0,2,1,3]>(MatMul(Softmax(%s), %s)), [0, 0, 16]))", x, scores, values);
}

static const char *layers(const char *cross_keys, const char *cross_values)
{
    return text("h = %s; y = MatMul(%s, head)", attend("x", "wq", "k", "v"),
                attend("h", "cq", cross_keys, cross_values));
}

const char *merged_decoder(void)
{
    const char *later =
        text("k = Concat<axis=2>(past_key_values.0.decoder.key, %s)\n"
             "v = Concat<axis=2>(past_key_values.0.decoder.value, %s); %s\n"
             "no_k = Identity(f32[0,2,1,8]{}); no_v = Identity(f32[0,2,1,8]{}); output y, k, v, no_k, no_v",
             heads_of("x", "wk"), heads_of("x", "wv"),
             layers("past_key_values.0.encoder.key", "past_key_values.0.encoder.value"));
    const char *first =
        text("k = %s; v = %s; ek = %s; ev = %s; %s; output y, k, v, ek, ev", heads_of("x", "wk"), heads_of("x", "wv"),
             heads_of("encoded", "ck"), heads_of("encoded", "cv"), layers("ek", "ev"));
    const char *outputs =
        "logits, present.0.decoder.key, present.0.decoder.value, present.0.encoder.key, present.0.encoder.value";
    return text("input input_ids: i64[batch, tokens], encoded: f32[batch, frames, 16], use_cache_branch: bool[1]\n"
                "input past_key_values.0.decoder.key: f32[batch, 2, past, 8]\n"
                "input past_key_values.0.decoder.value: f32[batch, 2, past, 8]\n"
                "input past_key_values.0.encoder.key: f32[batch, 2, kept, 8]\n"
                "input past_key_values.0.encoder.value: f32[batch, 2, kept, 8]\n"
                "const words = f32[50,16]{random}; const head = f32[16,50]{random}\n"
                "const wq = f32[16,16]{random}; const wk = f32[16,16]{random}; const wv = f32[16,16]{random}\n"
                "const cq = f32[16,16]{random}; const ck = f32[16,16]{random}; const cv = f32[16,16]{random}\n"
                "x = Gather(words, input_ids)\n"
                "%s = If<then_branch={%s}, else_branch={%s}>(use_cache_branch); output %s",
                outputs, later, first, outputs);
}

clika_specs *linked_decoder_specs(const char *source, const char *bindings)
{
    clika_specs *generated;
    assert_ok(clika_generate_kv_input_specs(model_from_text(source), (clika_range){0, 4, 23}, (clika_range){1, 1, 8},
                                            24, &generated, &last_error));
    clika_specs *specs = clika_specs_merge(new_specs(bindings), generated);
    clika_specs_destroy(generated);
    return clika_specs_link_kv(specs);
}

void bind_tokens(clika_session *session, int batch, int past, int count, int seed)
{
    assert_ok(bind_text(session, "input_ids", text("i64[%d,%d]{random seed %d}", batch, count, seed)));
    assert_ok(bind_text(session, "attention_mask", text("i64[%d,%d]{1}", batch, past + count)));
}

clika_tensor keep_state(const clika_session *session, const char *input)
{
    clika_tensor state;
    assert_ok(clika_session_read_state(session, input, NULL, 0, &state, &last_error));
    assert_null(state.data);
    void *data = arena_alloc(test_memory(), state.bytes, 1);
    assert_ok(clika_session_read_state(session, input, data, state.bytes, &state, &last_error));
    return state;
}

void assert_same_bits(const clika_tensor *got, const clika_tensor *expected)
{
    assert_non_null(got);
    const char *difference = describe_difference(got, expected, SAME_BITS);
    if (difference)
        fail_test("%s", difference);
}
