/* When the library asks the system for memory and threads, and what it does when it gets none.
 * LeakSanitizer checks the heap; mappings and threads are counted here. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/support/allocations.h"
#include "tests/support/dice.h"
#include "tests/support/networks.h"
#include "tests/support/sessions.h"
#include "tests/support/uses.h"

/* ---- Failed requests ---- */

static void assert_out_of_memory(const library_use *use, size_t failing, clika_status status)
{
    if (status != CLIKA_OUT_OF_MEMORY || last_error.status != status || !last_error.message[0])
        fail_test("%s: failing request %zu gave %s: %s", use->name, failing, clika_status_name(status),
                  last_error.message);
}

static void fail_each_request(const library_use *use, const clika_options *options)
{
    for (size_t failing = 1;; failing++) {
        uint64_t digest;
        last_error = (clika_error){0};
        watch_system_use(failing);
        clika_status status = perform_use(use, options, &digest, &last_error);
        system_use used = system_use_since();
        assert_int_equal(used.mappings, 0);
        assert_int_equal(used.threads, 0);
        if (used.requests < failing) {
            assert_ok(status);
            assert_true(failing > 10);
            return;
        }
        assert_out_of_memory(use, failing, status);
    }
}

static void each_failed_request_from_load_to_run_is_out_of_memory(void **state)
{
    library_use use;
    for (size_t i = 0; library_use_at(i, &use); i++) {
        fail_each_request(&use, OPTIONS(.threads = 1));
        fail_each_request(&use, OPTIONS(.threads = 1, .kernels = "openblas", .flags = CLIKA_NO_OPTIMIZE));
    }
}

static void so_is_a_file_that_cannot_be_mapped_or_a_thread_that_cannot_start(void **state)
{
    library_use use = prepare_use((library_use){"file", "input x: f32[2]; y = Neg(x); output y", "f32[2]{1}"});
    char path[] = "/tmp/clika-model-XXXXXX";
    int file = mkstemp(path);
    assert_int_equal(write(file, use.bytes.data, use.bytes.size), use.bytes.size);
    unlink(path);
    use.path = text("/dev/fd/%d", file);
    fail_each_request(&use, OPTIONS(.threads = 4));
    close(file);
}

/* Returns how many runs failed. */
static size_t fail_each_request_of_a_run(const library_use *use, const clika_graph *compiled)
{
    uint64_t expected;
    assert_ok(run_use(use, compiled, open_session(compiled), &expected, &last_error));
    for (size_t failing = 1;; failing++) {
        clika_session *session = open_session(compiled);
        uint64_t digest;
        watch_system_use(failing);
        clika_status status = run_use(use, compiled, session, &digest, &last_error);
        if (system_use_since().requests < failing)
            return failing - 1;
        assert_out_of_memory(use, failing, status);
        assert_null(clika_session_output(session, 0));
        assert_ok(run_use(use, compiled, session, &digest, &last_error));
        assert_int_equal(digest, expected);
    }
}

static void a_session_that_ran_out_of_memory_runs_again(void **state)
{
    size_t failures = 0;
    library_use use;
    for (size_t i = 0; library_use_at(i, &use); i++) {
        clika_graph *compiled;
        assert_ok(compile_use(&use, OPTIONS(.threads = 1), &compiled, &last_error));
        failures += fail_each_request_of_a_run(&use, compiled);
        clika_graph_destroy(compiled);
    }
    assert_true(failures > 20);
}

/* ---- Bounded sessions ---- */

enum { REQUESTS = 20, MAX_TOKENS = 24 };

static bool is_lock_free(const clika_graph *compiled)
{
    return clika_graph_threads(compiled) == 1 && strcmp(clika_graph_kernels(compiled), "openblas") != 0;
}

/* Makes its tensors first, since the test's own memory is counted too. */
static void assert_runs_unaided(const clika_graph *compiled, clika_session *session, const char *first,
                                const char *second)
{
    const clika_tensor *inputs[] = {tensor_from_text(first), second ? tensor_from_text(second) : NULL};
    watch_system_use(0);
    for (size_t i = 0; i < COUNT_OF(inputs) && inputs[i]; i++)
        assert_ok(clika_session_bind(session, clika_graph_input(compiled, i)->name, inputs[i], &last_error));
    assert_ok(clika_session_plan(session, &last_error));
    assert_ok(clika_session_run(session, &last_error));
    system_use used = system_use_since();
    assert_int_equal(used.requests, 0);
    if (is_lock_free(compiled))
        assert_int_equal(used.locks, 0);
}

static const clika_graph *compile_variant(const char *source, const clika_specs *specs, size_t variant)
{
    const clika_graph *compiled =
        compile_text(source, specs, OPTIONS(.kernels = kernel_set_name(variant / 2), .threads = 1 + variant % 2));
    assert_true(clika_graph_memory(compiled)->bounded);
    return compiled;
}

static void a_bounded_encoder_never_allocates(void **state)
{
    dice random = {1};
    for (size_t variant = 0; kernel_set_name(variant / 2); variant++) {
        const clika_graph *compiled = compile_variant(small_encoder, new_specs("batch=1:2:4, tokens=1:8:40"), variant);
        clika_session *session = open_session(compiled);
        for (int i = 0; i < REQUESTS; i++) {
            int batch = roll(&random, 1, 4);
            const char *ids = text("i64[%d,%d]", batch, roll(&random, 1, 40));
            assert_runs_unaided(compiled, session, text("%s{random}", ids), text("%s{1}", ids));
        }
    }
}

static void a_bounded_cnn_never_allocates(void **state)
{
    dice random = {2};
    for (size_t variant = 0; kernel_set_name(variant / 2); variant++) {
        const clika_specs *specs = new_specs("batch=1:1:2, height=1:32:48, width=1:32:48");
        const clika_graph *compiled = compile_variant(small_cnn, specs, variant);
        clika_session *session = open_session(compiled);
        for (int i = 0; i < REQUESTS; i++) {
            int height = roll(&random, 1, 48);
            const char *image = text("f32[%d,3,%d,%d]{random}", 1 + i % 2, height, roll(&random, 1, 48));
            assert_runs_unaided(compiled, session, image, NULL);
        }
    }
}

static void decode_at_random(const clika_graph *compiled, clika_session *session, dice *random)
{
    int batch = roll(random, 1, 3);
    for (int past = 0, step = roll(random, 1, 8); past + step <= MAX_TOKENS; step = roll(random, 1, 4)) {
        past += step;
        assert_runs_unaided(compiled, session, text("i64[%d,%d]{random}", batch, step),
                            text("i64[%d,%d]{1}", batch, past));
        past -= one_in(random, 4);
        watch_system_use(0);
        assert_ok(clika_session_truncate(session, past, &last_error));
        assert_int_equal(system_use_since().requests, 0);
    }
    watch_system_use(0);
    clika_session_reset(session);
    assert_int_equal(system_use_since().requests, 0);
}

static void a_bounded_decoder_never_allocates(void **state)
{
    clika_specs *caches;
    assert_ok(clika_generate_kv_input_specs(model_from_text(small_decoder), (clika_range){0, 4, MAX_TOKENS - 1},
                                            (clika_range){1, 1, 8}, MAX_TOKENS, &caches, &last_error));
    const clika_specs *specs = clika_specs_link_kv(clika_specs_merge(new_specs("batch=1:1:3"), caches));
    clika_specs_destroy(caches);
    dice random = {3};
    for (size_t variant = 0; kernel_set_name(variant / 2); variant++) {
        const clika_graph *compiled = compile_variant(small_decoder, specs, variant);
        clika_session *session = open_session(compiled);
        for (int conversation = 0; conversation < 3; conversation++)
            decode_at_random(compiled, session, &random);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_failed_request_from_load_to_run_is_out_of_memory),
        cmocka_unit_test(so_is_a_file_that_cannot_be_mapped_or_a_thread_that_cannot_start),
        cmocka_unit_test_teardown(a_session_that_ran_out_of_memory_runs_again, close_sessions),
        cmocka_unit_test_teardown(a_bounded_encoder_never_allocates, close_sessions),
        cmocka_unit_test_teardown(a_bounded_cnn_never_allocates, close_sessions),
        cmocka_unit_test_teardown(a_bounded_decoder_never_allocates, close_sessions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
