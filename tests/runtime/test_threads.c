/* Many threads on one model and one graph, and threads with little stack. tools/dev/check-threads runs this under
 * ThreadSanitizer. */
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "tests/support/dice.h"
#include "tests/support/sessions.h"
#include "tests/support/uses.h"

enum { THREADS = 8, ROUNDS = 8, SMALL_STACK_BYTES = 256 << 10 };

static pthread_t start_thread(void *(*work)(void *), void *argument, size_t stack_bytes)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    assert_int_equal(pthread_attr_setstacksize(&attributes, stack_bytes), 0);
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, &attributes, work, argument), 0);
    pthread_attr_destroy(&attributes);
    return thread;
}

/* A thread returns what went wrong, or NULL. */
static void join_thread(pthread_t thread, const library_use *use, const clika_error *error)
{
    void *problem;
    pthread_join(thread, &problem);
    if (problem)
        fail_test("%s: %s; the last error was: %s", use->name, (const char *)problem, error->message);
}

/* ---- One graph, many sessions ---- */

typedef struct crowd {
    const library_use *use;
    clika_graph *compiled;
    uint64_t serial_digest;
    pthread_barrier_t all_here;
    clika_session *sessions[THREADS];
    atomic_int using_graph; /* the last thread that needs the graph destroys it */
} crowd;

typedef struct member {
    crowd *all;
    int index;
    dice random;
    clika_error error;
} member;

/* Its neighbour may cancel it at any moment, and so it tries until a run gets through. */
static const char *run_among_others(member *self)
{
    crowd *all = self->all;
    clika_session *session = all->sessions[self->index];
    const clika_tensor wrong = {CLIKA_U16, 1, {0}};
    if (one_in(&self->random, 3) && clika_session_bind(session, "x", &wrong, &self->error) != CLIKA_INVALID_ARGUMENT)
        return "a wrong tensor was not refused";
    if (one_in(&self->random, 2)) {
        sched_yield();
        clika_session_set_cancelled(all->sessions[(self->index + 1) % THREADS], true);
    }
    uint64_t digest;
    clika_status status;
    while ((status = run_use(all->use, all->compiled, session, &digest, &self->error)) == CLIKA_CANCELLED)
        clika_session_set_cancelled(session, false);
    if (status != CLIKA_OK)
        return "a run failed";
    return digest == all->serial_digest ? NULL : "a result differs from the serial one";
}

static void *join_the_crowd(void *argument)
{
    member *self = argument;
    crowd *all = self->all;
    const clika_session_options options = {sizeof options, .threads = 1 + (self->index % 4 == 0)};
    clika_status created = clika_session_create(all->compiled, &options, &all->sessions[self->index], &self->error);
    const char *problem = created == CLIKA_OK ? NULL : "there is no session";
    pthread_barrier_wait(&all->all_here);
    for (int round = 0; round < ROUNDS && !problem; round++)
        problem = run_among_others(self);
    pthread_barrier_wait(&all->all_here);

    if (--all->using_graph == THREADS / 2)
        clika_graph_destroy(all->compiled);
    clika_session_destroy(all->sessions[self->index]);
    return (void *)problem;
}

static void run_crowd(const library_use *use, const clika_options *options)
{
    crowd all = {use, .using_graph = THREADS};
    assert_ok(perform_use(use, options, &all.serial_digest, &last_error));
    assert_ok(compile_use(use, options, &all.compiled, &last_error));
    pthread_barrier_init(&all.all_here, NULL, THREADS);
    member members[THREADS];
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        members[i] = (member){&all, i, {(uint64_t)i}};
        threads[i] = start_thread(join_the_crowd, &members[i], 4 * (size_t)SMALL_STACK_BYTES);
    }
    for (int i = 0; i < THREADS; i++)
        join_thread(threads[i], use, &members[i].error);
    pthread_barrier_destroy(&all.all_here);
}

static void eight_sessions_on_one_graph_match_the_serial_result(void **state)
{
    library_use use;
    for (size_t i = 0; library_use_at(i, &use); i++)
        run_crowd(&use, OPTIONS(.threads = 2));
}

/* ---- One model, many compiles ---- */

typedef struct compiler {
    const clika_model *model;
    const clika_specs *specs;
    clika_graph *compiled;
    clika_error error;
} compiler;

static void *compile_shared_model(void *argument)
{
    compiler *self = argument;
    clika_status status = clika_compile(self->model, self->specs, OPTIONS(.threads = 1), &self->compiled, &self->error);
    return status == CLIKA_OK ? NULL : "a compile failed";
}

static void eight_threads_compile_one_model(void **state)
{
    library_use use;
    assert_true(library_use_at(0, &use));
    uint64_t expected;
    assert_ok(perform_use(&use, OPTIONS(.threads = 1), &expected, &last_error));
    const compiler shared = {model_from_text(use.source), new_specs("batch=1:2:16")};
    compiler compilers[THREADS];
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        compilers[i] = shared;
        threads[i] = start_thread(compile_shared_model, &compilers[i], 4 * (size_t)SMALL_STACK_BYTES);
    }
    for (int i = 0; i < THREADS; i++) {
        join_thread(threads[i], &use, &compilers[i].error);
        uint64_t digest;
        assert_ok(run_use(&use, compilers[i].compiled, open_session(compilers[i].compiled), &digest, &last_error));
        assert_int_equal(digest, expected);
        clika_graph_destroy(compilers[i].compiled);
    }
}

/* ---- A small stack ---- */

typedef struct performer {
    const library_use *use;
    const clika_options *options;
    clika_error error;
} performer;

static void *perform(void *argument)
{
    performer *self = argument;
    uint64_t digest;
    return perform_use(self->use, self->options, &digest, &self->error) == CLIKA_OK ? NULL : "it failed";
}

static void perform_on_a_small_stack(const library_use *use)
{
    for (size_t set = 0; kernel_set_name(set); set++) {
        performer self = {use, OPTIONS(.threads = 1, .kernels = kernel_set_name(set))};
        join_thread(start_thread(perform, &self, SMALL_STACK_BYTES), use, &self.error);
    }
}

static void everything_works_on_a_256_kb_stack(void **state)
{
    library_use use;
    for (size_t i = 0; library_use_at(i, &use); i++)
        perform_on_a_small_stack(&use);
}

static void so_do_the_deepest_subgraphs(void **state)
{
    static const char *const forms[] = {
        "y = If<then_branch={%s; output y}, else_branch={output x}>(c)",
        "y = Loop<body={input i: i64[], go: bool[], x: f32; %s; output go, y}>(1, _, x)",
        "y, s = Scan<num_scan_inputs=1, body={input x: f32, e: f32; %s; output y, e}>(x, f32[1]{0})",
    };
    for (size_t form = 0; form < COUNT_OF(forms); form++) {
        const char *body = "a = Reshape(MatMul(x, f32[8,8]{random}), Shape(x)); y = Gelu(Attention(a, a, a))";
        for (int depth = 0; depth < 32; depth++)
            body = text(forms[form], body);
        const char *source = text("input x: f32[1, 2, n, 8], c: bool[]; %s; output y", body);
        library_use use = prepare_use((library_use){forms[form], source, "f32[1,2,3,8]{random}; bool[]{1}"});
        perform_on_a_small_stack(&use);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(eight_sessions_on_one_graph_match_the_serial_result),
        cmocka_unit_test(eight_threads_compile_one_model),
        cmocka_unit_test(everything_works_on_a_256_kb_stack),
        cmocka_unit_test(so_do_the_deepest_subgraphs),
    };
    return cmocka_run_group_tests(tests, NULL, close_sessions);
}
