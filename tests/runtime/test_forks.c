/* A forked child has its parent's objects, but none of their threads. */
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/support/sessions.h"

enum { FORKS = 8, HANG_SECONDS = 60 };

typedef struct host {
    clika_model *model;
    clika_graph *compiled;
    clika_session *idle, *busy;
    clika_tensor expected;
    atomic_bool stopping;
} host;

static clika_session *ready_session(const clika_graph *compiled, const clika_tensor *x)
{
    clika_session *session;
    assert_ok(clika_session_create(compiled, NULL, &session, &last_error));
    assert_ok(clika_session_bind(session, "x", x, &last_error));
    assert_ok(clika_session_run(session, &last_error));
    return session;
}

static void *keep_running(void *context)
{
    host *parent = context;
    while (!parent->stopping && clika_session_run(parent->busy, NULL) == CLIKA_OK)
        continue;
    return NULL;
}

static void destroy_objects(host *owner)
{
    clika_session_destroy(owner->idle);
    clika_session_destroy(owner->busy);
    clika_graph_destroy(owner->compiled);
    clika_model_destroy(owner->model);
}

static bool child_runs_and_cleans_up(host *inherited)
{
    alarm(HANG_SECONDS);
    if (clika_session_run(inherited->idle, NULL) != CLIKA_OK)
        return false;
    const clika_tensor *y = clika_session_output(inherited->idle, 0);
    bool same = memcmp(y->data, inherited->expected.data, y->bytes) == 0;
    destroy_objects(inherited);
    return same;
}

static void fork_while_running(const char *dtype)
{
    host parent = {0};
    clika_string bytes = model_bytes(text("input x: %s[4, 96, 96]; y = MatMul(x, x); output y", dtype));
    const clika_tensor *x = tensor_from_text(text("%s[4,96,96]{random}", dtype));
    assert_ok(clika_model_load_memory(bytes.data, bytes.size, NULL, &parent.model, &last_error));
    assert_ok(clika_compile(parent.model, NULL, OPTIONS(.threads = 2), &parent.compiled, &last_error));
    parent.idle = ready_session(parent.compiled, x);
    parent.busy = ready_session(parent.compiled, x);
    parent.expected = keep_output(parent.idle, 0);

    pthread_t runner;
    assert_int_equal(pthread_create(&runner, NULL, keep_running, &parent), 0);
    int failures = 0;
    for (int i = 0; i < FORKS; i++) {
        pid_t child = fork();
        if (child == 0)
            _exit(!child_runs_and_cleans_up(&parent));
        int status;
        failures += waitpid(child, &status, 0) != child || status != 0;
    }
    parent.stopping = true;
    pthread_join(runner, NULL);
    destroy_objects(&parent);
    assert_int_equal(failures, 0);
}

static void a_child_runs_and_destroys_what_it_inherits(void **state)
{
    fork_while_running("f32");
}

static void a_child_can_use_openblas_that_was_busy(void **state)
{
    fork_while_running("f64");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_child_runs_and_destroys_what_it_inherits),
        cmocka_unit_test(a_child_can_use_openblas_that_was_busy),
    };
    return cmocka_run_group_tests(tests, NULL, close_sessions);
}
