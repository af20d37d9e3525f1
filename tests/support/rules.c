#include "tests/support/rules.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/compile/observed.h"
#include "tests/support/comparing.h"
#include "tests/support/scanner.h"
#include "tests/support/verifier.h"

static void add_to_ledger(const char *line)
{
    const char *path = getenv("CLIKA_TEST_LEDGER");
    if (!path)
        return;
    FILE *ledger = fopen(path, "a");
    assert_non_null(ledger);
    fprintf(ledger, "%s\n", line);
    assert_int_equal(fclose(ledger), 0);
}

/* ---- What one rule did ---- */

typedef struct rule_watch {
    graph_observer observer;
    verifier checking;
    const char *rule, *reason;
    bool fired, gave_reason;
    const char *story;
} rule_watch;

static void note_firing(graph_observer *self, const struct graph *owner, const char *rule, const char *node_name)
{
    rule_watch *watch = (rule_watch *)self;
    watch->checking.observer.fired(&watch->checking.observer, owner, rule, node_name);
    if (strcmp(rule, watch->rule) != 0)
        return;
    watch->fired = true;
    watch->story = text("%s\n  it fired", watch->story);
}

static void note_decline(graph_observer *self, const char *rule, const char *node_name, const char *reason)
{
    rule_watch *watch = (rule_watch *)self;
    if (strcmp(rule, watch->rule) != 0)
        return;
    watch->gave_reason |= watch->reason && strcmp(reason, watch->reason) == 0;
    if (!strstr(watch->story, reason))
        watch->story = text("%s\n  it declined: %s", watch->story, reason);
}

static clika_graph *compile_watching(const char *source, const char *bindings, const clika_options *options,
                                     rule_watch *watch)
{
    watch->observer = (graph_observer){note_firing, note_decline};
    watch->checking = new_verifier();
    watch->story = "";
    const clika_specs *specs = bindings ? specs_from_text(bindings) : NULL;
    clika_graph *compiled;
    clika_error error;
    if (compile_observed(model_from_text(source), specs, options, &watch->observer, &compiled, &error) != CLIKA_OK)
        fail_test("%s\n  model: %.2000s", error.message, source);
    return compiled;
}

void assert_fires_with(const char *source, const char *bindings, const clika_options *options, const char *rule)
{
    rule_watch watch = {.rule = rule};
    clika_graph_destroy(compile_watching(source, bindings, options, &watch));
    if (!watch.fired)
        fail_test("%s does not fire%s\n  model: %.2000s", rule, watch.story, source);
    add_to_ledger(text("fired\t%s", rule));
}

void assert_fires(const char *source, const char *bindings, const char *rule)
{
    assert_fires_with(source, bindings, NULL, rule);
}

/* ---- Values ---- */

static const clika_tensor *random_input(const clika_port *port, size_t seed)
{
    enum { FREE_EXTENT = 3, UNKNOWN_RANK = 2 };
    const char *shape = "";
    for (int32_t axis = 0; axis < (port->rank < 0 ? UNKNOWN_RANK : port->rank); axis++) {
        bool is_free = port->rank < 0 || port->dims[axis].kind == CLIKA_DIM_FREE;
        shape = text("%s%s%d", shape, axis ? "," : "", is_free ? FREE_EXTENT : (int)port->dims[axis].opt);
    }
    return tensor_from_text(text("%s[%s]{random seed %zu}", clika_dtype_name(port->dtype), shape, seed + 1));
}

static clika_status run_on_random_inputs(const clika_graph *compiled, clika_session **session)
{
    TRY(clika_session_create(compiled, NULL, session, NULL));
    for (size_t i = 0; i < clika_graph_input_count(compiled); i++) {
        const clika_port *port = clika_graph_input(compiled, i);
        TRY(clika_session_bind(*session, port->name, random_input(port, i), NULL));
    }
    return clika_session_run(*session, NULL);
}

/* NULL when there is none. */
static const char *difference_between(const clika_graph *optimized, const clika_graph *plain, double tolerance)
{
    clika_session *got = NULL;
    clika_session *expected = NULL;
    clika_status status = run_on_random_inputs(optimized, &got);
    clika_status wanted = run_on_random_inputs(plain, &expected);
    const char *difference = NULL;
    if (status != wanted)
        difference = text("%s, expected %s", clika_status_name(status), clika_status_name(wanted));
    for (size_t i = 0; !difference && status == CLIKA_OK && i < clika_graph_output_count(plain); i++)
        difference = describe_difference(clika_session_output(got, i), clika_session_output(expected, i), tolerance);
    clika_session_destroy(got);
    clika_session_destroy(expected);
    return difference;
}

/* ---- Near misses ---- */

static const clika_options one_thread = {.size = sizeof(clika_options), .threads = 1};

static void watch_and_compare(const char *source, const char *bindings, const clika_options *options, rule_watch *watch)
{
    clika_options unoptimized = *options;
    unoptimized.flags |= CLIKA_NO_OPTIMIZE;
    clika_graph *plain = compile_watching(source, bindings, &unoptimized, watch);
    clika_graph *optimized = compile_watching(source, bindings, options, watch);
    double tolerance = options->precision == CLIKA_PRECISION_INT8 ? 3e-2 : 1e-4;
    const char *difference = difference_between(optimized, plain, tolerance);
    clika_graph_destroy(optimized);
    clika_graph_destroy(plain);
    if (difference)
        fail_test("optimizing changes the result: %s%s\n  model: %.2000s", difference, watch->story, source);
}

void assert_declines_with(const char *source, const char *bindings, const clika_options *options, const char *rule,
                          const char *reason)
{
    rule_watch watch = {.rule = rule, .reason = reason};
    watch_and_compare(source, bindings, options, &watch);
    if (!watch.gave_reason)
        fail_test("%s does not decline with \"%s\"%s\n  model: %.2000s", rule, reason, watch.story, source);
    add_to_ledger(text("declined\t%s\t%s", rule, reason));
}

void assert_declines(const char *source, const char *bindings, const char *rule, const char *reason)
{
    assert_declines_with(source, bindings, &one_thread, rule, reason);
}

rule_example example_of(const char *rule, const char *source)
{
    assert_fires(source, NULL, rule);
    watch_and_compare(source, NULL, &one_thread, &(rule_watch){.rule = rule});
    return (rule_example){rule, source};
}

static const char *replace_all(const char *source, const char *old, const char *replacement)
{
    const char *found = strstr(source, old);
    if (!found)
        return source;
    return text("%.*s%s%s", (int)(found - source), source, replacement,
                replace_all(found + strlen(old), old, replacement));
}

void assert_edited_miss(rule_example example, const char *reason, const char *const *edits)
{
    const char *source = example.source;
    for (; *edits; edits += 2) {
        if (!strstr(source, edits[0]))
            fail_test("there is no \"%s\" to replace\n  model: %.2000s", edits[0], source);
        source = replace_all(source, edits[0], edits[1]);
    }
    assert_declines(source, NULL, example.rule, reason);
}

void assert_miss_untuned(rule_example example, const char *reason)
{
    clika_options untuned = one_thread;
    untuned.kernels = "openblas";
    assert_declines_with(example.source, NULL, &untuned, example.rule, reason);
}

void need_tuned_kernels(void)
{
    if (has_tuned_kernels())
        return;
    add_to_ledger("skipped");
    skip();
}
