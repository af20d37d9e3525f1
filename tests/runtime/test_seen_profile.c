/* Profiles from the shapes that sessions have run. */
#include <pthread.h>

#include "tests/support/sessions.h"

static const char negate[] = "input x: f32[rows, columns]; y = Neg(x); output y";

static clika_seen_profile *seen_by(clika_session *const *sessions, size_t count)
{
    clika_seen_profile *seen = NULL;
    assert_ok(clika_seen_profile_create(sessions, count, &seen, &last_error));
    return seen;
}

static void assert_seen(clika_session *const *sessions, size_t count, uint64_t runs, const char *flags)
{
    clika_seen_profile *seen = seen_by(sessions, count);
    assert_int_equal(seen->runs, runs);
    assert_string_equal(seen->flags, flags);
    clika_seen_profile_destroy(seen);
}

static void run_shape(clika_session *session, int rows, int columns, int times)
{
    assert_ok(bind_text(session, "x", text("f32[%d,%d]{random}", rows, columns)));
    for (int i = 0; i < times; i++)
        assert_ok(clika_session_run(session, &last_error));
}

static void the_profile_admits_what_was_seen_and_gives_a_bound(void **state)
{
    clika_session *session = open_session(compile_text(negate, NULL, NULL));
    assert_seen(&session, 1, 0, "");
    run_shape(session, 2, 9, 1);
    run_shape(session, 3, 4, 2);
    run_shape(session, 7, 1, 1);
    assert_seen(&session, 1, 4, "--minShapes=x:2x1 --optShapes=x:3x4 --maxShapes=x:7x9");

    clika_seen_profile *seen = seen_by(&session, 1);
    assert_string_equal(seen->code, "clika_specs_add(specs, \"x\", 2, (clika_range[]){{2, 3, 7}, {1, 4, 9}});\n");
    const clika_graph *declared = compile_text(negate, seen->specs, NULL);
    clika_seen_profile_destroy(seen);
    assert_true(clika_graph_memory(declared)->bounded);
    session = open_session(declared);
    run_shape(session, 7, 9, 1);
    assert_fails(bind_text(session, "x", "f32[8,1]{0}"), CLIKA_OUT_OF_PROFILE, "2..7");
}

static void a_frequent_request_is_found_among_many_rare_ones(void **state)
{
    clika_session *session = open_session(compile_text(negate, NULL, NULL));
    for (int rows = 1; rows <= 100; rows++) {
        run_shape(session, rows, 1, 1);
        run_shape(session, 5, 2, rows % 3 == 0);
    }
    assert_seen(&session, 1, 133, "--minShapes=x:1x1 --optShapes=x:5x2 --maxShapes=x:100x2");
}

static void sessions_of_one_graph_are_counted_together(void **state)
{
    const clika_graph *compiled = compile_text(negate, NULL, NULL);
    clika_session *sessions[] = {open_session(compiled), open_session(compiled), open_session(compiled),
                                 open_session(compile_text(negate, NULL, NULL))};
    for (int i = 1; i <= 2; i++) {
        run_shape(sessions[i], 4 * i, 1, 3);
        run_shape(sessions[i], 5, 2, 2);
    }
    assert_seen(sessions, 3, 10, "--minShapes=x:4x1 --optShapes=x:5x2 --maxShapes=x:8x2");

    clika_seen_profile *seen = NULL;
    assert_fails(clika_seen_profile_create(sessions, 4, &seen, &last_error), CLIKA_INVALID_ARGUMENT, "one graph");
    assert_fails(clika_seen_profile_create(sessions, 0, &seen, &last_error), CLIKA_INVALID_ARGUMENT, "one graph");
    assert_fails(clika_seen_profile_create(NULL, 1, &seen, &last_error), CLIKA_INVALID_ARGUMENT, "one graph");
    clika_seen_profile_destroy(seen);
}

static void plans_and_failed_runs_do_not_count(void **state)
{
    const char *source = "input x: f32[n], at: i64[]; y = Gather(x, at); output y";
    clika_session *session = open_session(compile_text(source, NULL, NULL));
    assert_ok(run_with(session, "x=f32[3]{0}; at=i64[]{2}"));
    assert_int_equal(run_with(session, "x=f32[2]{0}; at=i64[]{2}"), CLIKA_INVALID_INPUT);
    assert_ok(bind_text(session, "x", "f32[9]{0}"));
    assert_ok(clika_session_plan(session, &last_error));
    assert_seen(&session, 1, 1, "--minShapes=x:3,at:scalar --optShapes=x:3,at:scalar --maxShapes=x:3,at:scalar");
}

static void an_input_whose_rank_varied_gets_no_entry(void **state)
{
    clika_session *session = open_session(compile_text("input x: f32, z: f32; y = Add(x, z); output y", NULL, NULL));
    assert_ok(run_with(session, "x=f32[]{0}; z=f32[0]{}"));
    assert_ok(run_with(session, "x=f32[1,1]{0}; z=f32[2]{0}"));
    assert_seen(&session, 1, 2, "--minShapes=z:0 --optShapes=z:0 --maxShapes=z:2");
}

static void linked_state_counts_as_it_went_in(void **state)
{
    const char *source = "input x: f32[1], past: f32[n]; all = Concat<axis=0>(past, x); output all";
    clika_session *session = open_session(compile_text(source, clika_specs_link(new_specs(NULL), "all", "past"), NULL));
    for (int i = 0; i < 3; i++)
        assert_ok(run_with(session, "x=f32[1]{0}"));
    assert_seen(&session, 1, 3, "--minShapes=x:1,past:0 --optShapes=x:1,past:0 --maxShapes=x:1,past:2");
}

enum { SQUARES = 2000, LARGEST_SIDE = 20 };

static void *run_squares(void *session)
{
    static const float zeros[LARGEST_SIDE * LARGEST_SIDE];
    for (int i = 0; i < SQUARES; i++) {
        clika_tensor square = {CLIKA_F32, 2, {1 + i % LARGEST_SIDE, 1 + i % LARGEST_SIDE}, zeros, sizeof zeros};
        if (clika_session_bind(session, "x", &square, NULL) || clika_session_run(session, NULL))
            return session;
    }
    return NULL;
}

static void another_thread_reads_whole_requests(void **state)
{
    clika_session *session = open_session(compile_text(negate, NULL, OPTIONS(.threads = 1)));
    run_shape(session, 1, 1, 1);
    pthread_t runner;
    assert_int_equal(pthread_create(&runner, NULL, run_squares, session), 0);
    int torn = 0;
    for (int i = 0; i < SQUARES; i++) {
        clika_seen_profile *seen = seen_by(&session, 1);
        const clika_range *axes = clika_specs_entry(seen->specs, 0, 0)->axes;
        torn += axes[0].opt != axes[1].opt || axes[0].max != axes[1].max;
        clika_seen_profile_destroy(seen);
    }
    void *failure = NULL;
    pthread_join(runner, &failure);
    assert_null(failure);
    assert_int_equal(torn, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_profile_admits_what_was_seen_and_gives_a_bound),
        cmocka_unit_test(a_frequent_request_is_found_among_many_rare_ones),
        cmocka_unit_test(sessions_of_one_graph_are_counted_together),
        cmocka_unit_test(plans_and_failed_runs_do_not_count),
        cmocka_unit_test(an_input_whose_rank_varied_gets_no_entry),
        cmocka_unit_test(linked_state_counts_as_it_went_in),
        cmocka_unit_test(another_thread_reads_whole_requests),
    };
    return cmocka_run_group_tests(tests, NULL, close_sessions);
}
