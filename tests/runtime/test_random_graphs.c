/* Properties of every graph, tried on seeded random ones. */
#include <math.h>
#include <string.h>

#include "runtime/execute/session.h"
#include "tests/support/allocations.h"
#include "tests/support/comparing.h"
#include "tests/support/random_graph.h"
#include "tests/support/random_steps.h"
#include "tests/support/sessions.h"

/* The last request has NaN or infinity in it. */
enum { REQUESTS = 4, POISON = 0xff, MARGIN_BYTES = 1 << 16 };

static const double tolerance = 2e-4;

typedef struct result {
    clika_status status;
    const char *refusal;
    size_t count;
    clika_tensor outputs[MAX_GROWN_VALUES];
} result;

typedef struct trial {
    int seed;
    random_graph model;
    random_inputs inputs[REQUESTS];
    const char *variant; /* these two for messages */
    int request;
} trial;

static trial begin_trial(int seed)
{
    trial current = {seed, random_graph_of(seed)};
    dice random = {(uint64_t)seed};
    for (int i = 0; i < REQUESTS; i++)
        current.inputs[i] = random_inputs_for(&current.model, i == REQUESTS - 1, &random);
    return current;
}

static void end_trial(const trial *current)
{
    close_sessions(NULL);
    for (int i = 0; i < REQUESTS; i++)
        random_inputs_release(&current->inputs[i]);
}

static void require_that(const trial *current, bool holds, const char *problem)
{
    if (!holds)
        fail_test("seed %d: %s\n  with: %s; %s; %s\n%s", current->seed, problem, current->variant,
                  current->model.bindings, current->inputs[current->request].shapes, current->model.exposing_source);
}

/* NULL if a node refuses the opt shapes, or all shapes. */
static clika_session *try_open(trial *current, const char *source, bool profiled, const clika_options *options)
{
    current->variant = text("%s, %s, %s kernels, threads %d%s", options->flags ? "not optimized" : "optimized",
                            profiled ? "profile" : "no profile", options->kernels, options->threads,
                            source == current->model.source ? "" : ", intermediates exposed");
    clika_graph *compiled;
    clika_status status = clika_compile(model_from_text(source), new_specs(profiled ? current->model.bindings : NULL),
                                        options, &compiled, &last_error);
    if (status != CLIKA_OK && (strstr(last_error.message, "cannot run") || strstr(last_error.message, "fit together")))
        return NULL;
    require_that(current, status == CLIKA_OK, last_error.message);
    clika_session *session = open_session(compiled);
    clika_graph_destroy(compiled);
    return session;
}

static result keep_result(const trial *current, const clika_session *session, clika_status status)
{
    require_that(current, status == CLIKA_OK || status == CLIKA_INVALID_INPUT, last_error.message);
    result kept = {status, status == CLIKA_OK ? "" : text("%s", last_error.message)};
    for (; clika_session_output(session, kept.count); kept.count++)
        kept.outputs[kept.count] = keep_output(session, kept.count);
    return kept;
}

static result run_request(trial *current, clika_session *session, int request)
{
    current->request = request;
    return keep_result(current, session, run_random_inputs(session, &current->inputs[request], &last_error));
}

/* A small output may be the difference of values near 1, so it is held to their rounding and not to its own. */
static bool is_close(const clika_tensor *got, const clika_tensor *expected)
{
    const float *a = got->data;
    const float *b = expected->data;
    size_t count = expected->bytes / sizeof(float);
    float scale = 1;
    for (size_t i = 0; i < count; i++)
        scale = isfinite(b[i]) && fabsf(b[i]) > scale ? fabsf(b[i]) : scale;
    for (size_t i = 0; i < count; i++) {
        if (a[i] != b[i] && !(isnan(a[i]) && isnan(b[i])) && !(fabsf(a[i] - b[i]) <= tolerance * scale))
            return false;
    }
    return true;
}

static bool matches(const clika_tensor *got, const clika_tensor *expected, bool same_bits)
{
    if (got->rank != expected->rank || memcmp(got->shape, expected->shape, (size_t)got->rank * sizeof(int64_t)) != 0)
        return false;
    return memcmp(got->data, expected->data, got->bytes) == 0 || (!same_bits && is_close(got, expected));
}

static void compare(const trial *current, const result *got, const result *expected, bool same_bits)
{
    require_that(current, got->status == expected->status,
                 text("refusals differ: \"%s\", expected \"%s\"", got->refusal, expected->refusal));
    for (size_t i = 0; i < got->count && i < expected->count; i++) {
        if (matches(&got->outputs[i], &expected->outputs[i], same_bits))
            continue;
        const char *difference =
            describe_difference(&got->outputs[i], &expected->outputs[i], same_bits ? SAME_BITS : tolerance);
        require_that(current, false, text("output %zu: %s", i, difference));
    }
}

/* ---- The same answers ---- */

/* An optimized graph may drop a node that would have refused a value, unless its result is an output. */
static void check_variant(trial *current, const char *source, bool profiled, clika_options options,
                          const result *expected)
{
    options.threads = 1;
    clika_session *alone = try_open(current, source, profiled, &options);
    if (!alone)
        return;
    result first[REQUESTS];
    for (int i = 0; i < REQUESTS; i++) {
        first[i] = run_request(current, alone, i);
        if (expected[i].status == CLIKA_OK || source == current->model.exposing_source)
            compare(current, &first[i], &expected[i], false);
    }
    options.threads = 2 + current->seed % 3;
    clika_session *threaded = try_open(current, source, profiled, &options);
    for (int i = 0; i < REQUESTS; i++) {
        result got = run_request(current, threaded, i);
        compare(current, &got, &first[i], strcmp(options.kernels, "openblas") != 0);
    }
}

/* Returns how many requests gave answers, and not refusals. */
static int check_answers(trial *current)
{
    const random_graph *model = &current->model;
    clika_session *plain = try_open(current, model->exposing_source, false,
                                    OPTIONS(.threads = 1, .kernels = "openblas", .flags = CLIKA_NO_OPTIMIZE));
    if (!plain)
        return 0;
    result expected[REQUESTS];
    int answers = 0;
    for (int i = 0; i < REQUESTS; i++) {
        expected[i] = run_request(current, plain, i);
        answers += expected[i].status == CLIKA_OK;
    }
    for (size_t set = 0; kernel_set_name(set); set++) {
        clika_options options = *OPTIONS(.kernels = kernel_set_name(set));
        bool profiled = (current->seed + set) % 3;
        check_variant(current, model->source, profiled, options, expected);
        options.flags = (current->seed + set) % 2 ? CLIKA_NO_OPTIMIZE : 0;
        check_variant(current, model->exposing_source, !profiled, options, expected);
    }
    return answers;
}

static void every_way_to_run_gives_the_same_answers(void **state)
{
    seed_range seeds = test_seeds(100);
    int answers = 0;
    for (int seed = seeds.first; seed < seeds.first + seeds.count; seed++) {
        trial current = begin_trial(seed);
        answers += check_answers(&current);
        end_trial(&current);
    }
    assert_true(answers > seeds.count * REQUESTS / 2);
}

/* ---- The memory bound ---- */

static bool is_poison(const char *bytes, size_t size)
{
    return size == 0 || ((unsigned char)bytes[0] == POISON && memcmp(bytes, bytes + 1, size - 1) == 0);
}

/* Under AddressSanitizer, the executor also forbids every byte of the arena that is not in a live buffer. */
static result run_in_poison(trial *current, clika_session *session, int request)
{
    const region *space = &session->storage;
    mark_live(space->data, space->bytes);
    memset(space->data, POISON, space->bytes);

    current->request = request;
    watch_system_use(0);
    clika_status status = run_random_inputs(session, &current->inputs[request], &last_error);
    require_that(current, system_use_since().requests == 0, "a bounded session allocated");
    size_t used = (size_t)session->arena_used;
    require_that(current, used <= (size_t)session->graph->arena_bytes, "the plan is larger than the bound");
    require_that(current, clika_session_used_bytes(session) <= session->graph->usage.session_bytes,
                 "the session reports more than its bound");
    require_that(current, is_poison(space->data + used, space->bytes - used), "the run wrote beyond its plan");
    return keep_result(current, session, status);
}

static bool check_bound(trial *current, const clika_options *options)
{
    clika_session *session = try_open(current, current->model.source, true, options);
    if (!session || !session->graph->usage.bounded)
        return false;
    /* So that a write past the bound lands in poison too. */
    assert_ok(region_reserve(&session->storage, session->graph->arena_bytes + MARGIN_BYTES, &last_error));
    result first = run_in_poison(current, session, 0);
    for (int other = 1; other < REQUESTS; other++) {
        run_in_poison(current, session, other);
        result again = run_in_poison(current, session, 0);
        compare(current, &again, &first, true);
    }
    return true;
}

static void runs_stay_inside_the_bound_and_leave_nothing_behind(void **state)
{
    seed_range seeds = test_seeds(200);
    int bounded = 0;
    for (int seed = seeds.first; seed < seeds.first + seeds.count; seed++) {
        trial current = begin_trial(seed);
        const char *kernels = kernel_set_name((size_t)seed % 3);
        bounded += check_bound(&current, OPTIONS(.threads = 1 + seed % 2, .kernels = kernels ? kernels : "openblas",
                                                 .flags = seed % 5 ? 0 : CLIKA_NO_OPTIMIZE));
        end_trial(&current);
    }
    assert_true(bounded > seeds.count / 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_way_to_run_gives_the_same_answers),
        cmocka_unit_test(runs_stay_inside_the_bound_and_leave_nothing_behind),
    };
    return cmocka_run_group_tests(tests, NULL, close_sessions);
}
