/* kv_dtype, and models whose own caches are f16: attention reads them as they are stored. */
#include <string.h>

#include "tests/support/decoding.h"
#include "tests/support/networks.h"
#include "tests/support/rules.h"

static const struct {
    clika_dtype dtype;
    double tolerance;
} codings[] = {{CLIKA_F16, 2e-3}, {CLIKA_I8, 3e-2}};

static clika_session *open_decoder(const clika_options *options)
{
    return open_session(compile_text(small_decoder, linked_decoder_specs(small_decoder, "batch=1:1:2"), options));
}

static void feed(clika_session *session, int past, int count)
{
    bind_tokens(session, 2, past, count, past);
    assert_ok(clika_session_run(session, &last_error));
}

static void narrow_caches_give_nearly_the_same_logits(void **state)
{
    for (size_t set = 0; kernel_set_name(set); set++) {
        for (size_t i = 0; i < COUNT_OF(codings); i++) {
            clika_session *exact = open_decoder(OPTIONS(.kernels = "openblas"));
            clika_session *narrow =
                open_decoder(OPTIONS(.kernels = kernel_set_name(set), .kv_dtype = codings[i].dtype));
            for (int past = 0, count = 8; past < 20; past += count, count = past == 8 ? 8 : 1) {
                feed(exact, past, count);
                feed(narrow, past, count);
                assert_tensors_close(clika_session_output(narrow, 0), clika_session_output(exact, 0),
                                     codings[i].tolerance);
                assert_output_shape(narrow, 1, text("2x2x%dx8", past + count));
                assert_int_equal(clika_session_output(narrow, 1)->dtype, CLIKA_F32);
            }
            clika_tensor keys[] = {keep_state(narrow, "past_key_values.0.key"),
                                   keep_state(exact, "past_key_values.0.key")};
            assert_tensors_close(&keys[0], &keys[1], codings[i].dtype == CLIKA_I8 ? 1.0 / 250 : 1.0 / 2000);
        }
    }
}

static void a_narrow_state_is_saved_restored_and_truncated_exactly(void **state)
{
    const char *const caches[] = {"past_key_values.0.key", "past_key_values.0.value"};
    for (size_t i = 0; i < COUNT_OF(codings); i++) {
        clika_session *first = open_decoder(OPTIONS(.kv_dtype = codings[i].dtype));
        clika_session *second = open_decoder(OPTIONS(.kv_dtype = codings[i].dtype));
        feed(first, 0, 5);
        for (size_t at = 0; at < COUNT_OF(caches); at++) {
            clika_tensor saved = keep_state(first, caches[at]);
            assert_ok(clika_session_bind(second, caches[at], &saved, &last_error));
        }
        feed(first, 5, 3);
        assert_ok(clika_session_truncate(first, 5, &last_error));
        assert_ok(clika_session_reorder(first, (int64_t[]){1, 0}, 2, &last_error));
        assert_ok(clika_session_reorder(first, (int64_t[]){1, 0}, 2, &last_error));
        feed(first, 5, 1);
        feed(second, 5, 1);
        assert_same_bits(clika_session_output(second, 0), clika_session_output(first, 0));
    }
}

/* ---- One token's work ---- */

enum { PAST = 150, HEAD_SIZE = 40 };

/* %1$s is the type. Two query heads share each key head. */
#define PORTS                                                                      \
    "input x: %1$s[1, tokens, 160], last: i32[1], total: i32[]\n"                  \
    "input past.0.key: %1$s[1, 2, past, 40], past.0.value: %1$s[1, 2, past, 40]\n" \
    "k, v = Split<axis=2>(x, [80, 80]); output y, present.0.key, present.0.value\n"
#define HEADS(x) "Transpose<perm=[0,2,1,3]>(Reshape(" x ", [0, 0, -1, 40]))"
#define REPEATED(x) "Reshape(Expand(Unsqueeze(" x ", [2]), [1, 1, 2, 1, 1]), [1, 4, -1, 40])"

static const char *const decoders[] = {
    PORTS "y, present.0.key, present.0.value = com.microsoft.GroupQueryAttention<num_heads=4, kv_num_heads=2>("
          "x, k, v, past.0.key, past.0.value, last, total)",
    PORTS "present.0.key = Concat<axis=2>(past.0.key, " HEADS(
        "k") ")\n"
             "present.0.value = Concat<axis=2>(past.0.value, " HEADS(
                 "v") ")\n"
                      "scores = MatMul(" HEADS("x") ", Transpose<perm=[0,1,3,2]>(" REPEATED(
                          "present.0.key") "))\n"
                                           "y = MatMul(Softmax(Mul(scores, %1$s[]{0.125})), " REPEATED(
                                               "present.0.value") ")",
};

static void note_large_output(void *context, const clika_node_timing *timing)
{
    bool appends = strcmp(timing->op, "Concat") == 0 || strcmp(timing->op, "clika.WriteCache") == 0;
    if (!appends && shape_product(timing->output->shape, 0, timing->output->rank) >= (int64_t)PAST * HEAD_SIZE)
        *(const char **)context = timing->op;
}

static clika_session *run_one_token(const char *form, const char *dtype, const clika_options *options,
                                    const char **copier)
{
    clika_specs *specs = clika_specs_link_kv(new_specs("tokens=1:1:4, past=0:100:4000"));
    clika_session *session = open_session(compile_text(text(form, dtype), specs, options));
    clika_session_set_node_hook(session, note_large_output, copier);
    assert_ok(
        run_with(session, text("x=%1$s[1,1,160]{random}; past.0.key=%1$s[1,2,%2$d,40]{random seed 1};"
                               "past.0.value=%1$s[1,2,%2$d,40]{random seed 2}; last=i32[1]{%2$d}; total=i32[]{%3$d}",
                               dtype, PAST, PAST + 1)));
    return session;
}

static void no_token_converts_a_whole_cache(void **state)
{
    need_tuned_kernels();
    const struct {
        const char *declared;
        clika_dtype stored;
        double tolerance;
    } cases[] = {{"f32", CLIKA_F16, 2e-3},
                 {"f32", CLIKA_I8, 3e-2},
                 {"f16", 0, 5e-3},
                 {"f16", CLIKA_I8, 3e-2},
                 {"bf16", 0, 3e-2}};
    for (size_t form = 0; form < COUNT_OF(decoders); form++) {
        for (size_t i = 0; i < COUNT_OF(cases); i++) {
            const char *copier = NULL;
            clika_session *plain =
                run_one_token(decoders[form], cases[i].declared, OPTIONS(.kernels = "openblas"), &copier);
            copier = NULL;
            clika_session *fused =
                run_one_token(decoders[form], cases[i].declared, OPTIONS(.kv_dtype = cases[i].stored), &copier);
            if (copier)
                fail_test("form %zu, case %zu: %s writes a whole cache", form, i, copier);
            assert_tensors_close(clika_session_output(fused, 0), clika_session_output(plain, 0), cases[i].tolerance);
        }
    }
}

static void nor_does_it_with_a_single_key_head(void **state)
{
    need_tuned_kernels();
    const char *model =
        "input x: f32[1, tokens, 40], past.0.key: f32[1, 1, past, 40], past.0.value: f32[1, 1, past, 40]\n"
        "h = Unsqueeze(x, [1]); present.0.key = Concat<axis=2>(past.0.key, h)\n"
        "present.0.value = Concat<axis=2>(past.0.value, Neg(h))\n"
        "y = MatMul(Softmax(MatMul(h, Transpose<perm=[0,1,3,2]>(present.0.key))), present.0.value)\n"
        "output y, present.0.key, present.0.value";
    const char *inputs = "x=f32[1,1,40]{random}; past.0.key=f32[1,1,150,40]{random seed 1};"
                         "past.0.value=f32[1,1,150,40]{random seed 2}";
    clika_specs *specs = clika_specs_link_kv(new_specs("tokens=1, past=0:100:4000"));
    clika_session *plain = open_session(compile_text(model, specs, OPTIONS(.kernels = "openblas")));
    assert_ok(run_with(plain, inputs));
    for (size_t i = 0; i < COUNT_OF(codings); i++) {
        const char *copier = NULL;
        clika_session *narrow = open_session(compile_text(model, specs, OPTIONS(.kv_dtype = codings[i].dtype)));
        clika_session_set_node_hook(narrow, note_large_output, &copier);
        assert_ok(run_with(narrow, inputs));
        assert_null(copier);
        assert_tensors_close(clika_session_output(narrow, 0), clika_session_output(plain, 0), codings[i].tolerance);
    }
}

static void the_bound_shrinks_and_other_types_are_refused(void **state)
{
    need_tuned_kernels();
    const char *model = text(decoders[1], "f32");
    clika_specs *specs = clika_specs_link_kv(new_specs("tokens=1, past=0:100:40000"));
    const size_t whole = clika_graph_memory(compile_text(model, specs, OPTIONS(.threads = 1)))->session_bytes;
    const clika_graph *bytes = compile_text(model, specs, OPTIONS(.threads = 1, .kv_dtype = CLIKA_I8));
    assert_in_range(clika_graph_memory(bytes)->session_bytes, whole / 4, whole * 3 / 10);
    assert_int_equal(clika_graph_output(bytes, 1)->dtype, CLIKA_F32);
    assert_int_equal(clika_graph_output(bytes, 1)->dims[3].max, HEAD_SIZE);
    assert_fails(try_compile(model, specs, OPTIONS(.kv_dtype = CLIKA_U4)), CLIKA_UNSUPPORTED, "kv_dtype is u4");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(narrow_caches_give_nearly_the_same_logits),
        cmocka_unit_test(a_narrow_state_is_saved_restored_and_truncated_exactly),
        cmocka_unit_test(no_token_converts_a_whole_cache),
        cmocka_unit_test(nor_does_it_with_a_single_key_head),
        cmocka_unit_test(the_bound_shrinks_and_other_types_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, close_sessions);
}
