/* Threads that sessions share. tools/dev/check-threads runs this under ThreadSanitizer. */
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "runtime/threads/thread_pool.h"
#include "tests/support/allocations.h"
#include "tests/support/decoding.h"
#include "tests/support/uses.h"

enum { CALLERS = 4, ROUNDS = 6, HANG_SECONDS = 60 };

static clika_pool *new_pool(int32_t threads)
{
    clika_pool *pool;
    assert_ok(clika_pool_create(threads, &pool, &last_error));
    return pool;
}

static clika_session *pooled_session(const clika_graph *compiled, clika_pool *pool, int32_t threads)
{
    const clika_session_options options = {sizeof options, threads, .pool = pool};
    clika_session *session;
    assert_ok(clika_session_create(compiled, &options, &session, &last_error));
    return session;
}

/* ---- Sessions ---- */

typedef struct caller {
    library_use use;
    clika_graph *compiled;
    clika_session *session;
    uint64_t expected;
    int mismatches;
} caller;

static void *keep_calling(void *argument)
{
    caller *self = argument;
    for (int round = 0; round < ROUNDS; round++) {
        uint64_t digest = 0;
        clika_status status = run_use(&self->use, self->compiled, self->session, &digest, NULL);
        self->mismatches += status != CLIKA_OK || digest != self->expected;
    }
    clika_session_destroy(self->session);
    return NULL;
}

static void sessions_of_any_graphs_share_workers_and_keep_their_bits(void **state)
{
    caller callers[CALLERS] = {0};
    for (size_t i = 0; i < CALLERS; i++) {
        assert_true(library_use_at(i % 2, &callers[i].use));
        assert_ok(perform_use(&callers[i].use, OPTIONS(.threads = 1), &callers[i].expected, &last_error));
        assert_ok(compile_use(&callers[i].use, OPTIONS(.threads = 2 + (int)i), &callers[i].compiled, &last_error));
    }
    watch_system_use(0);
    clika_pool *pool = new_pool(4);
    for (size_t i = 0; i < CALLERS; i++)
        callers[i].session = pooled_session(callers[i].compiled, pool, 0);
    clika_pool_destroy(pool);
    assert_int_equal(system_use_since().threads, 3);

    pthread_t threads[CALLERS];
    for (size_t i = 0; i < CALLERS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, keep_calling, &callers[i]), 0);
    for (size_t i = 0; i < CALLERS; i++) {
        pthread_join(threads[i], NULL);
        assert_int_equal(callers[i].mismatches, 0);
        clika_graph_destroy(callers[i].compiled);
    }
    assert_int_equal(system_use_since().threads, 0);
}

static void a_wrong_pool_is_refused(void **state)
{
    clika_pool *pool;
    assert_fails(clika_pool_create(-1, &pool, &last_error), CLIKA_INVALID_ARGUMENT, "threads is -1");
    assert_null(pool);
    assert_fails(clika_pool_create(1025, &pool, &last_error), CLIKA_INVALID_ARGUMENT, "outside 0..1024");
    assert_fails(clika_pool_create(1, NULL, &last_error), CLIKA_INVALID_ARGUMENT, "a place");
    clika_pool_destroy(new_pool(0));
    clika_pool_destroy(NULL);
}

static void a_child_runs_on_the_pool_that_it_inherits(void **state)
{
    const char *source = "input x: f32[96, 96]; y = MatMul(x, f32[96,96]{random}); output y";
    const clika_graph *compiled = compile_text(source, NULL, OPTIONS(.threads = 2));
    clika_pool *pool = new_pool(2);
    clika_session *pair[] = {pooled_session(compiled, pool, 0), NULL};
    const clika_tensor *x = tensor_from_text("f32[96,96]{random}");
    assert_ok(run_with(pair[0], "x=f32[96,96]{random}"));
    clika_tensor expected = keep_output(pair[0], 0);

    pid_t child = fork();
    if (child == 0) {
        alarm(HANG_SECONDS);
        const clika_session_options options = {sizeof options, .pool = pool};
        bool ran = clika_session_create(compiled, &options, &pair[1], NULL) == CLIKA_OK &&
                   clika_session_bind(pair[1], "x", x, NULL) == CLIKA_OK &&
                   clika_session_run_together(pair, 2, NULL, NULL) == CLIKA_OK;
        bool same = ran && memcmp(clika_session_output(pair[1], 0)->data, expected.data, expected.bytes) == 0;
        clika_session_destroy(pair[0]);
        clika_session_destroy(pair[1]);
        clika_pool_destroy(pool);
        _exit(!same);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    clika_session_destroy(pair[0]);
    clika_pool_destroy(pool);
}

/* ---- Jobs ---- */

typedef struct stalled_job {
    workers *threads;
    atomic_int inside;
    atomic_bool released;
} stalled_job;

static void stall(void *context, int64_t begin, int64_t end, int32_t worker)
{
    stalled_job *job = context;
    job->inside++;
    while (!job->released)
        sched_yield();
}

static void *run_stalled(void *argument)
{
    stalled_job *job = argument;
    job->threads->run(job->threads, job->threads->count, 1, stall, job);
    return NULL;
}

typedef struct counted_job {
    int32_t seats;
    atomic_int items, faults;
    atomic_bool occupied[8];
} counted_job;

static void count_items(void *context, int64_t begin, int64_t end, int32_t worker)
{
    counted_job *job = context;
    job->faults += worker >= job->seats || atomic_exchange(&job->occupied[worker], true);
    sched_yield();
    job->items += (int)(end - begin);
    job->occupied[worker] = false;
}

static void assert_covers_items(workers *threads)
{
    counted_job job = {threads->count};
    threads->run(threads, 50, 3, count_items, &job);
    assert_int_equal(job.items, 50);
    assert_int_equal(job.faults, 0);
}

static void a_caller_finishes_while_another_holds_every_worker(void **state)
{
    alarm(HANG_SECONDS);
    for (int32_t count = 2; count <= 3; count++) {
        clika_pool *pool = new_pool(count);
        stalled_job stalled = {0};
        workers *other;
        assert_ok(thread_pool_join(pool, count, &stalled.threads, &last_error));
        assert_ok(thread_pool_join(pool, count, &other, &last_error));
        pthread_t runner;
        assert_int_equal(pthread_create(&runner, NULL, run_stalled, &stalled), 0);
        while (stalled.inside < count)
            sched_yield();
        assert_covers_items(other);
        stalled.released = true;
        pthread_join(runner, NULL);
        thread_pool_destroy(other);
        thread_pool_destroy(stalled.threads);
        clika_pool_destroy(pool);
    }
    alarm(0);
}

static void a_job_takes_no_more_workers_than_it_has_scratch_for(void **state)
{
    clika_pool *pool = new_pool(5);
    for (int32_t count = 2; count <= 7; count++) {
        workers *threads;
        assert_ok(thread_pool_join(pool, count, &threads, &last_error));
        assert_int_equal(threads->count, count < 5 ? count : 5);
        for (int round = 0; round < 3; round++)
            assert_covers_items(threads);
        thread_pool_destroy(threads);
    }
    clika_pool_destroy(pool);
}

static int64_t others_nanoseconds(void)
{
    struct timespec own;
    struct timespec all;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &own);
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &all);
    return (all.tv_sec - own.tv_sec) * 1000000000 + all.tv_nsec - own.tv_nsec;
}

static void an_idle_pool_goes_to_sleep(void **state)
{
    alarm(HANG_SECONDS);
    clika_pool *pool = new_pool(3);
    workers *threads;
    assert_ok(thread_pool_join(pool, 3, &threads, &last_error));
    assert_covers_items(threads);
    /* Workers that never slept would keep this going until the alarm. */
    for (int quiet_spells = 0; quiet_spells < 5;) {
        int64_t before = others_nanoseconds();
        usleep(10000);
        quiet_spells = others_nanoseconds() - before < 20000 ? quiet_spells + 1 : 0;
    }
    assert_covers_items(threads);
    thread_pool_destroy(threads);
    clika_pool_destroy(pool);
    alarm(0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sessions_of_any_graphs_share_workers_and_keep_their_bits),
        cmocka_unit_test(a_wrong_pool_is_refused),
        cmocka_unit_test_teardown(a_child_runs_on_the_pool_that_it_inherits, close_sessions),
        cmocka_unit_test(a_caller_finishes_while_another_holds_every_worker),
        cmocka_unit_test(a_job_takes_no_more_workers_than_it_has_scratch_for),
        cmocka_unit_test(an_idle_pool_goes_to_sleep),
    };
    return cmocka_run_group_tests(tests, NULL, close_sessions);
}
