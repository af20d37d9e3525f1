/* Pools, runs together and moving state: what they ask the system for, and what they do when they get none. */
#include "tests/support/allocations.h"
#include "tests/support/decoding.h"
#include "tests/support/networks.h"
#include "tests/support/seeds.h"

enum { SESSIONS = 3, STATE_FLOATS = 2 * 2 * 6 * 8 };

static const char keys[] = "past_key_values.0.key";

/* The tensors are made beforehand, since the test's own memory is counted too. */
typedef struct service {
    const clika_graph *compiled;
    const clika_tensor *prompt, *prompt_mask, *step, *step_mask;
    clika_pool *pool;
    clika_session *sessions[SESSIONS];
    float state[STATE_FLOATS];
    uint64_t answer;
} service;

static service new_service(const char *bindings)
{
    return (service){compile_text(small_decoder, linked_decoder_specs(small_decoder, bindings), OPTIONS(.threads = 2)),
                     tensor_from_text("i64[1,5]{random}"), tensor_from_text("i64[1,5]{1}"),
                     tensor_from_text("i64[2,1]{3, 4}"), tensor_from_text("i64[2,6]{1}")};
}

static clika_status open_service(service *self)
{
    TRY(clika_pool_create(2, &self->pool, &last_error));
    const clika_session_options options = {sizeof options, .pool = self->pool};
    for (size_t i = 0; i < SESSIONS; i++)
        TRY(clika_session_create(self->compiled, &options, &self->sessions[i], &last_error));
    return CLIKA_OK;
}

static void close_service(service *self)
{
    for (size_t i = 0; i < SESSIONS; i++) {
        clika_session_destroy(self->sessions[i]);
        self->sessions[i] = NULL;
    }
    clika_pool_destroy(self->pool);
}

static clika_status bind_step(clika_session *session, const clika_tensor *ids, const clika_tensor *mask)
{
    TRY(clika_session_bind(session, "input_ids", ids, &last_error));
    return clika_session_bind(session, "attention_mask", mask, &last_error);
}

static clika_status serve(service *self)
{
    clika_session **sessions = self->sessions;
    clika_session_reset(sessions[0]);
    TRY(bind_step(sessions[0], self->prompt, self->prompt_mask));
    TRY(clika_session_run_together(sessions, 1, NULL, &last_error));
    clika_session_trim(sessions[0]);
    for (size_t i = 1; i < SESSIONS; i++) {
        TRY(clika_session_copy_state(sessions[i], sessions[0], &last_error));
        TRY(clika_session_reorder(sessions[i], (int64_t[]){0, 0}, 2, &last_error));
        TRY(bind_step(sessions[i], self->step, self->step_mask));
    }
    TRY(clika_session_run_together(sessions + 1, SESSIONS - 1, NULL, &last_error));
    clika_tensor state;
    TRY(clika_session_read_state(sessions[2], keys, self->state, sizeof self->state, &state, &last_error));
    const clika_tensor *logits = clika_session_output(sessions[1], 0);
    self->answer =
        hash_of((clika_string){logits->data, logits->bytes}) + hash_of((clika_string){state.data, state.bytes});
    return CLIKA_OK;
}

static void bounded_sessions_ask_for_nothing(void **state)
{
    service bounded = new_service("batch=1:1:2");
    assert_ok(open_service(&bounded));
    watch_system_use(0);
    assert_ok(serve(&bounded));
    assert_ok(serve(&bounded));
    assert_int_equal(system_use_since().requests, 0);
    close_service(&bounded);
}

static void each_failed_request_is_out_of_memory_and_loses_nothing(void **state)
{
    service growing = new_service(NULL);
    assert_ok(open_service(&growing));
    assert_ok(serve(&growing));
    close_service(&growing);
    const uint64_t expected = growing.answer;

    size_t failed_calls = 0;
    for (size_t failing = 1;; failing++) {
        watch_system_use(failing);
        clika_status opened = open_service(&growing);
        clika_status status = opened == CLIKA_OK ? serve(&growing) : opened;
        bool failed = system_use_since().requests >= failing;
        assert_int_equal(status, failed ? CLIKA_OUT_OF_MEMORY : CLIKA_OK);
        if (opened == CLIKA_OK) {
            failed_calls += failed;
            assert_ok(serve(&growing));
            assert_int_equal(growing.answer, expected);
        }
        close_service(&growing);
        assert_int_equal(system_use_since().mappings, 0);
        assert_int_equal(system_use_since().threads, 0);
        if (!failed)
            break;
    }
    assert_true(failed_calls >= 10);
}

static void a_copy_or_reorder_without_memory_changes_nothing(void **state)
{
    service growing = new_service(NULL);
    for (size_t round = 0; round < 4; round++) {
        clika_session *source = open_session(growing.compiled);
        clika_session *target = open_session(growing.compiled);
        bind_tokens(source, 1, 0, 8, 1);
        bind_tokens(target, 1, 0, 1, 2);
        assert_ok(clika_session_run_together((clika_session *[]){source, target}, 2, NULL, &last_error));
        clika_tensor before = keep_state(target, keys);
        watch_system_use(1 + round % 2);
        clika_status status = round < 2 ? clika_session_copy_state(target, source, &last_error)
                                        : clika_session_reorder(target, (int64_t[]){0, 0, 0}, 3, &last_error);
        system_use_since();
        assert_fails(status, CLIKA_OUT_OF_MEMORY, "cannot reserve");
        clika_tensor after = keep_state(target, keys);
        assert_same_bits(&after, &before);
    }
}

static void a_heap_that_runs_out_stops_only_its_own_session(void **state)
{
    const char *source = "input x: f32[n, 8]; h = Compress<axis=0>(x, Greater(ReduceSum<keepdims=0>(x, [1]), 0.0))\n"
                         "p = MatMul(h, f32[8,8]{random}); y = Cast<to=f32>(NonZero(p)); output y";
    const clika_graph *compiled = compile_text(source, NULL, OPTIONS(.threads = 2));
    clika_session *pair[] = {open_session(compiled), open_session(compiled)};
    for (size_t i = 0; i < 2; i++)
        assert_ok(run_with(pair[i], "x=f32[3,8]{1}"));
    clika_tensor expected = keep_output(pair[0], 0);
    for (size_t failing = 1;; failing++) {
        clika_status statuses[2];
        watch_system_use(failing);
        clika_status status = clika_session_run_together(pair, 2, statuses, &last_error);
        if (system_use_since().requests < failing) {
            assert_true(failing > 4);
            break;
        }
        assert_fails(status, CLIKA_OUT_OF_MEMORY, "out of memory");
        size_t spared = statuses[1] == CLIKA_OK;
        assert_null(clika_session_output(pair[!spared], 0));
        assert_same_bits(clika_session_output(pair[spared], 0), &expected);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bounded_sessions_ask_for_nothing),
        cmocka_unit_test(each_failed_request_is_out_of_memory_and_loses_nothing),
        cmocka_unit_test(a_copy_or_reorder_without_memory_changes_nothing),
        cmocka_unit_test(a_heap_that_runs_out_stops_only_its_own_session),
    };
    return cmocka_run_group_tests(tests, NULL, close_sessions);
}
