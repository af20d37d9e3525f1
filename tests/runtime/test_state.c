/* Linked state, and a decoder's caches. */
#include "runtime/execute/session.h"
#include "tests/support/networks.h"
#include "tests/support/sessions.h"

/* ---- Plain links ---- */

static const char accumulator[] =
    "input total: f32[2], at: i64[2]; next = Add(total, Gather(f32[3]{1, 10, 100}, at)); output next";

static clika_session *open_linked(const char *source, const char *bindings, const char *output, const char *input)
{
    return open_session(compile_text(source, clika_specs_link(new_specs(bindings), output, input), NULL));
}

static void state_starts_as_zeros_and_follows_its_output(void **state)
{
    clika_session *session = open_linked(accumulator, NULL, "next", "total");
    assert_ok(run_with(session, "at=i64[2]{0, 1}"));
    assert_ok(run_with(session, ""));
    assert_output(session, 0, "f32[2]{2, 20}");
    clika_session_unbind_all(session);
    assert_ok(run_with(session, "at=i64[2]{2, 2}"));
    assert_output(session, 0, "f32[2]{102, 120}");
    clika_session_reset(session);
    assert_null(clika_session_output(session, 0));
    assert_ok(run_with(session, ""));
    assert_output(session, 0, "f32[2]{100, 100}");
}

static void a_failed_run_or_bind_leaves_state_unchanged(void **state)
{
    clika_session *session = open_linked(accumulator, NULL, "next", "total");
    assert_ok(run_with(session, "total=f32[2]{5, 6}; at=i64[2]{0, 0}"));
    assert_fails(run_with(session, "at=i64[2]{0, 3}"), CLIKA_INVALID_INPUT, "Gather");
    assert_fails(bind_text(session, "total", "f32[3]{0}"), CLIKA_OUT_OF_PROFILE, "total");
    assert_ok(run_with(session, "at=i64[2]{0, 0}"));
    assert_output(session, 0, "f32[2]{7, 8}");
}

static void state_that_outgrows_its_domain_is_refused_at_the_next_run(void **state)
{
    const char *model = "input seen: f32[n], x: f32[1]; all = Concat<axis=0>(seen, x); output all";
    clika_session *session = open_linked(model, "n=1:1:2", "all", "seen");
    assert_ok(run_with(session, "x=f32[1]{1}"));
    assert_ok(run_with(session, "x=f32[1]{2}"));
    assert_output(session, 0, "f32[3]{0, 1, 2}");
    assert_fails(run_with(session, ""), CLIKA_OUT_OF_PROFILE, "\"seen\" axis 0 (n): extent 3");

    session = open_linked(model, NULL, "all", "seen");
    for (int i = 0; i < 3000; i++)
        assert_ok(run_with(session, i ? "" : "x=f32[1]{4}"));
    assert_output(session, 0, "f32[3000]{4}");
}

static void two_states_can_swap(void **state)
{
    clika_specs *specs = clika_specs_link(clika_specs_link(new_specs(NULL), "p", "b"), "q", "a");
    clika_session *session = open_session(
        compile_text("input a: f32[], b: f32[]; p = Identity(a); q = Identity(b); output p, q", specs, NULL));
    assert_ok(run_with(session, "a=f32[]{1}; b=f32[]{2}"));
    assert_ok(run_with(session, ""));
    assert_output(session, 0, "f32[]{2}");
    assert_output(session, 1, "f32[]{1}");
}

static void links_that_cannot_work_fail_the_compile(void **state)
{
    assert_fails(try_compile(accumulator, clika_specs_link(new_specs(NULL), "nxt", "total"), NULL), CLIKA_INVALID_SPECS,
                 "nearest is \"next\"");
    assert_fails(try_compile(accumulator, clika_specs_link(new_specs(NULL), "next", "totl"), NULL), CLIKA_INVALID_SPECS,
                 "nearest is \"total\"");
    assert_fails(try_compile(accumulator, clika_specs_link(new_specs(NULL), "next", "at"), NULL), CLIKA_INVALID_SPECS,
                 "types differ");
    assert_fails(try_compile(accumulator, clika_specs_link_kv(new_specs(NULL)), NULL), CLIKA_INVALID_SPECS,
                 "no key/value caches");
    assert_fails(clika_session_truncate(open_linked(accumulator, NULL, "next", "total"), 0, &last_error),
                 CLIKA_INVALID_ARGUMENT, "no linked");
}

/* ---- Decoders ---- */

enum { VOCABULARY = 50, PROMPT = 9 };
static const int64_t prompt[PROMPT] = {3, 41, 7, 7, 19, 0, 33, 12, 49};

static clika_specs *decoder_specs(const char *source, const char *bindings)
{
    clika_specs *generated;
    assert_ok(clika_generate_kv_input_specs(model_from_text(source), (clika_range){0, 4, 10},
                                            (clika_range){1, 1, PROMPT}, 11, &generated, &last_error));
    clika_specs *specs = clika_specs_merge(new_specs(bindings), generated);
    clika_specs_destroy(generated);
    return specs;
}

static clika_session *open_decoder(const char *source, const char *bindings, const clika_options *options)
{
    return open_session(compile_text(source, clika_specs_link_kv(decoder_specs(source, bindings)), options));
}

static clika_status feed(clika_session *session, int64_t first, int64_t count)
{
    TRY(clika_session_bind(session, "input_ids",
                           &(clika_tensor){CLIKA_I64, 2, {1, count}, prompt + first, sizeof prompt}, &last_error));
    return run_with(session, text("attention_mask=i64[1,%d]{1}", (int)(first + count)));
}

/* The whole prompt at once, as written and with nothing linked. */
static clika_session *reference_prefill(int64_t count)
{
    clika_session *session =
        open_session(compile_text(small_decoder, NULL, OPTIONS(.kernels = "openblas", .flags = CLIKA_NO_OPTIMIZE)));
    assert_ok(bind_text(session, "past_key_values.0.key", "f32[1,2,0,8]{}"));
    assert_ok(bind_text(session, "past_key_values.0.value", "f32[1,2,0,8]{}"));
    assert_ok(feed(session, 0, count));
    return session;
}

static void assert_continues(clika_session *session, int64_t first, int64_t count)
{
    static clika_tensor whole;
    if (!whole.data)
        whole = keep_output(reference_prefill(PROMPT), 0);
    assert_ok(feed(session, first, count));
    clika_tensor expected = {
        CLIKA_F32, 3, {1, count, VOCABULARY}, (const float *)whole.data + first * VOCABULARY, whole.bytes};
    assert_tensors_close(clika_session_output(session, 0), &expected, 1e-5);
}

static void token_by_token_gives_the_logits_of_one_prefill(void **state)
{
    for (size_t i = 0; kernel_set_name(i / 4); i++) {
        clika_session *session =
            open_decoder(small_decoder, i & 1 ? "batch=1:1:3" : NULL,
                         OPTIONS(.kernels = kernel_set_name(i / 4), .flags = i & 2 ? CLIKA_NO_OPTIMIZE : 0));
        assert_continues(session, 0, 2);
        for (int64_t token = 2; token < PROMPT; token++)
            assert_continues(session, token, 1);
        assert_output_shape(session, 1, "1x2x9x8");
        assert_null(clika_session_output(session, 1)->data);
    }
}

static void caches_survive_truncation_refusal_failure_and_cancel(void **state)
{
    clika_session *session = open_decoder(small_decoder, "batch=1", NULL);
    assert_continues(session, 0, 7);
    assert_fails(clika_session_truncate(session, 8, &last_error), CLIKA_INVALID_ARGUMENT, "the caches hold 7");
    assert_ok(clika_session_truncate(session, 3, &last_error));
    assert_continues(session, 3, 1);
    assert_fails(feed(session, 5, 1), CLIKA_OUT_OF_PROFILE, "covers the 4 cached and 1 new");
    assert_fails(run_with(session, "input_ids=i64[1,8]{1}; attention_mask=i64[1,11]{1}"), CLIKA_OUT_OF_PROFILE,
                 "at most 11 tokens");
    assert_fails(run_with(session, "input_ids=i64[1,1]{50}; attention_mask=i64[1,5]{1}"), CLIKA_INVALID_INPUT,
                 "Gather");
    clika_session_set_cancelled(session, true);
    assert_int_equal(feed(session, 4, 2), CLIKA_CANCELLED);
    clika_session_set_cancelled(session, false);
    assert_continues(session, 4, 5);
    clika_session_reset(session);
    assert_continues(session, 0, 1);
}

static void empty_caches_take_their_batch_from_the_other_inputs(void **state)
{
    clika_session *session = open_decoder(small_decoder, "batch=1:1:3", NULL);
    assert_ok(run_with(session, "input_ids=i64[3,2]{1}; attention_mask=i64[3,2]{1}"));
    assert_output_shape(session, 2, "3x2x2x8");
    assert_fails(feed(session, 2, 1), CLIKA_OUT_OF_PROFILE, "must equal");
    clika_session_reset(session);
    assert_continues(session, 0, 3);
}

static void binding_a_cache_copies_it_in(void **state)
{
    const clika_session *earlier = reference_prefill(5);
    clika_session *session = open_decoder(small_decoder, "batch=1", NULL);
    assert_ok(clika_session_bind(session, "past_key_values.0.key", clika_session_output(earlier, 1), &last_error));
    assert_ok(clika_session_bind(session, "past_key_values.0.value", clika_session_output(earlier, 2), &last_error));
    assert_continues(session, 5, 2);
}

/* Keys and values have two heads. Masks, which do grow, have one. */
static void count_head_elements(void *context, const clika_node_timing *timing)
{
    const clika_tensor *output = timing->output;
    bool has_heads = output->rank == 4 && (output->shape[1] == 2 || output->shape[2] == 2) && output->shape[3] == 8;
    if (has_heads && timing->op[0] != 'C')
        *(int64_t *)context += shape_product(output->shape, 0, 4);
}

static void caches_grow_in_place(void **state)
{
    clika_session *session = open_decoder(small_decoder, "batch=1", NULL);
    if (!session->graph->kernels->traits.tuned)
        skip();
    assert_continues(session, 0, 2);
    int64_t written[PROMPT] = {0};
    for (int64_t token = 2; token < PROMPT; token++) {
        clika_session_set_node_hook(session, count_head_elements, &written[token]);
        assert_continues(session, token, 1);
        assert_int_equal(written[token], written[2]);
        const frame *active = session->planned ? session->planned : &session->frames[session->graph->program_count - 1];
        assert_ptr_equal(active->tensors[active->code->blocks[0].outputs[1]].data, session->states[0].storage.data);
    }
}

static void the_token_axis_comes_from_the_graph(void **state)
{
    /* One stacked cache, which no single Concat grows, with its tokens on axis 3. */
    const char *model = "input input_ids: i64[1, tokens], past_0: f32[2, 1, 1, past]\n"
                        "new = Reshape(Cast<to=f32>(input_ids), [1, 1, 1, -1]); k, v = Split<num_outputs=2>(past_0)\n"
                        "present_0 = Concat<axis=0>(Concat<axis=3>(k, new), Concat<axis=3>(v, Neg(new)))\n"
                        "all = Reshape(present_0, [-1]); output all, present_0";
    const clika_entry *entry = clika_specs_entry(decoder_specs(model, NULL), 0, 0);
    assert_string_equal(entry->input, "past_0");
    assert_true(entry->axes[2].max == -1 && entry->axes[3].max == 10);
    clika_session *session = open_decoder(model, NULL, NULL);
    assert_ok(run_with(session, "input_ids=i64[1,3]{1, 2, 3}"));
    assert_ok(clika_session_truncate(session, 2, &last_error));
    assert_ok(run_with(session, "input_ids=i64[1,1]{9}"));
    assert_output(session, 0, "f32[6]{1, 2, 9, -1, -2, -9}");
}

static const char *const merged_encoder_decoder =
    "input input_ids: i64[batch, tokens], encoded: f32[batch, frames], use_cache_branch: bool[1]\n"
    "input past_key_values.0.decoder.key: f32[batch, past], past_key_values.0.encoder.key: f32[batch, frames_out]\n"
    "new = Cast<to=f32>(input_ids)\n"
    "logits, present.0.decoder.key, present.0.encoder.key = If<\n"
    "then_branch={k = Concat<axis=1>(past_key_values.0.decoder.key, new); nothing = Identity(f32[0,1]{})\n"
    "  y = Concat<axis=1>(k, past_key_values.0.encoder.key); output y, k, nothing},"
    "else_branch={e = Neg(encoded); y = Concat<axis=1>(new, e); output y, new, e}>(use_cache_branch)\n"
    "output logits, present.0.decoder.key, present.0.encoder.key";

static void a_merged_decoder_keeps_the_first_value_of_its_cross_caches(void **state)
{
    clika_session *session = open_decoder(merged_encoder_decoder, "batch=1", NULL);
    assert_ok(run_with(session, "input_ids=i64[1,1]{1}; encoded=f32[1,2]{5, 6}; use_cache_branch=bool[1]{0}"));
    assert_ok(run_with(session, "input_ids=i64[1,1]{2}; use_cache_branch=bool[1]{1}"));
    assert_ok(run_with(session, "input_ids=i64[1,1]{3}"));
    assert_output(session, 0, "f32[1,5]{1, 2, 3, -5, -6}");
}

static void each_first_step_sets_the_cross_caches(void **state)
{
    clika_session *session = open_decoder(merged_encoder_decoder, "batch=1", NULL);
    assert_ok(run_with(session, "input_ids=i64[1,1]{1}; encoded=f32[1,2]{5, 6}; use_cache_branch=bool[1]{0}"));
    assert_ok(clika_session_truncate(session, 0, &last_error));
    assert_ok(run_with(session, "input_ids=i64[1,1]{2}; use_cache_branch=bool[1]{1}"));
    assert_output(session, 0, "f32[1,3]{2, -5, -6}");

    assert_ok(clika_session_truncate(session, 0, &last_error));
    assert_ok(run_with(session, "input_ids=i64[1,1]{3}; encoded=f32[1,2]{7, 8}; use_cache_branch=bool[1]{0}"));
    assert_ok(run_with(session, "input_ids=i64[1,1]{4}; use_cache_branch=bool[1]{1}"));
    assert_output(session, 0, "f32[1,4]{3, 4, -7, -8}");

    assert_ok(run_with(session, "input_ids=i64[1,1]{5}; encoded=f32[1,1]{9}; use_cache_branch=bool[1]{0}"));
    assert_ok(run_with(session, "input_ids=i64[1,1]{6}; use_cache_branch=bool[1]{1}"));
    assert_output(session, 0, "f32[1,3]{5, 6, -9}");
}

static void the_cache_branch_is_refused_until_the_cross_caches_are_set(void **state)
{
    clika_session *session = open_decoder(merged_encoder_decoder, "batch=1", NULL);
    assert_fails(run_with(session, "input_ids=i64[1,1]{1}; encoded=f32[1,2]{5, 6}; use_cache_branch=bool[1]{1}"),
                 CLIKA_INVALID_INPUT, "input \"use_cache_branch\": it is true, but the cache");
    assert_ok(run_with(session, "use_cache_branch=bool[1]{0}"));
    assert_ok(run_with(session, "input_ids=i64[1,1]{2}; use_cache_branch=bool[1]{1}"));
    assert_output(session, 0, "f32[1,4]{1, 2, -5, -6}");
}

static void without_a_branch_input_empty_caches_mark_a_first_step(void **state)
{
    const char *model =
        "input input_ids: i64[1, tokens], encoded: f32[1, frames], past_0: f32[1, past], past_cross_0: f32[1, kept]\n"
        "present_0 = Concat<axis=1>(past_0, Cast<to=f32>(input_ids)); present_cross_0 = Neg(encoded)\n"
        "y = Concat<axis=1>(present_0, past_cross_0); output y, present_0, present_cross_0";
    clika_session *session = open_decoder(model, NULL, NULL);
    assert_ok(run_with(session, "input_ids=i64[1,1]{1}; encoded=f32[1,1]{5}"));
    assert_ok(clika_session_truncate(session, 0, &last_error));
    assert_ok(run_with(session, "input_ids=i64[1,1]{2}; encoded=f32[1,1]{6}"));
    assert_ok(run_with(session, "input_ids=i64[1,1]{3}; encoded=f32[1,1]{7}"));
    assert_ok(run_with(session, "input_ids=i64[1,1]{4}"));
    assert_output(session, 0, "f32[1,4]{2, 3, 4, -6}");
}

static void a_merged_decoder_grows_its_caches_in_place(void **state)
{
    const char *model = "input input_ids: i64[batch, tokens], use_cache_branch: bool[1], past_0: f32[batch, past]\n"
                        "new = Cast<to=f32>(input_ids)\n"
                        "logits, k = If<then_branch={all = Concat<axis=1>(past_0, new); y = Neg(all); output y, all},"
                        "else_branch={y = Neg(new); output y, new}>(use_cache_branch)\n"
                        "present_0 = Identity(k); output logits, present_0";
    clika_session *session = open_decoder(model, "batch=2", NULL);
    assert_ok(run_with(session, "input_ids=i64[2,2]{1, 2, 11, 12}; use_cache_branch=bool[1]{0}"));
    assert_ok(run_with(session, "input_ids=i64[2,1]{3, 13}; use_cache_branch=bool[1]{1}"));
    assert_output(session, 0, "f32[2,3]{-1, -2, -3, -11, -12, -13}");
    assert_output_shape(session, 1, "2x3");
    const frame *active = &session->frames[session->graph->program_count - 1];
    assert_ptr_equal(active->tensors[active->code->blocks[0].outputs[1]].data, session->states[0].storage.data);

    assert_ok(clika_session_truncate(session, 1, &last_error));
    assert_ok(run_with(session, "input_ids=i64[2,1]{4, 14}"));
    assert_output(session, 0, "f32[2,2]{-1, -4, -11, -14}");
    assert_ok(run_with(session, "input_ids=i64[2,1]{5, 15}; use_cache_branch=bool[1]{0}"));
    assert_ok(run_with(session, "input_ids=i64[2,1]{6, 16}; use_cache_branch=bool[1]{1}"));
    assert_output(session, 0, "f32[2,2]{-5, -6, -15, -16}");
}

static void a_partly_recognised_decoder_lists_what_was_not(void **state)
{
    const char *model = "input input_ids: i64[1, n], past_0: f32[1, p], past_1: f32[1, p]\n"
                        "present_0 = Concat<axis=1>(past_0, Cast<to=f32>(input_ids)); present_7 = Neg(past_1); output "
                        "present_0, present_7";
    clika_specs *specs;
    clika_status status = clika_generate_kv_input_specs(model_from_text(model), (clika_range){0, 1, 4},
                                                        (clika_range){1, 1, 4}, 8, &specs, &last_error);
    assert_fails(status, CLIKA_INVALID_SPECS, "\"past_1\" has no matching output; \"present_7\" has no matching input");
    assert_null(specs);
    assert_fails(try_compile(model, clika_specs_link_kv(new_specs(NULL)), NULL), CLIKA_INVALID_SPECS, "past_1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(state_starts_as_zeros_and_follows_its_output),
        cmocka_unit_test(a_failed_run_or_bind_leaves_state_unchanged),
        cmocka_unit_test(state_that_outgrows_its_domain_is_refused_at_the_next_run),
        cmocka_unit_test(two_states_can_swap),
        cmocka_unit_test(links_that_cannot_work_fail_the_compile),
        cmocka_unit_test(token_by_token_gives_the_logits_of_one_prefill),
        cmocka_unit_test(caches_survive_truncation_refusal_failure_and_cancel),
        cmocka_unit_test(empty_caches_take_their_batch_from_the_other_inputs),
        cmocka_unit_test(binding_a_cache_copies_it_in),
        cmocka_unit_test(caches_grow_in_place),
        cmocka_unit_test(the_token_axis_comes_from_the_graph),
        cmocka_unit_test(a_merged_decoder_keeps_the_first_value_of_its_cross_caches),
        cmocka_unit_test(each_first_step_sets_the_cross_caches),
        cmocka_unit_test(the_cache_branch_is_refused_until_the_cross_caches_are_set),
        cmocka_unit_test(without_a_branch_input_empty_caches_mark_a_first_step),
        cmocka_unit_test(a_merged_decoder_grows_its_caches_in_place),
        cmocka_unit_test(a_partly_recognised_decoder_lists_what_was_not),
    };
    return cmocka_run_group_tests(tests, NULL, close_sessions);
}
