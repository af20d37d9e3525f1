/* Running a model that is written as text, and the assertions that do so. */
#include <stdlib.h>
#include <string.h>

#include "graph/ir/ir.h"
#include "runtime/compile/observed.h"
#include "spec/lowering/formula.h"
#include "tests/support/comparing.h"
#include "tests/support/scanner.h"
#include "tests/support/seeds.h"

static const double default_tolerance = 1e-5;

/* ---- One run ---- */

typedef struct trial {
    const char *source;
    clika_string bytes;
    const clika_specs *specs;
    const clika_tensor *inputs;
    size_t input_count;
    clika_options options;

    clika_tensor *outputs;
    size_t output_count;
    clika_error error;
} trial;

static trial new_trial(const char *source, const char *bindings, tensor_list inputs, bool vary_inputs)
{
    trial run = {.source = source, .bytes = model_bytes(source), .options = {.size = sizeof(clika_options)}};
    run.specs = bindings ? specs_from_text(bindings) : NULL;
    run.inputs = scan_tensor_list(inputs, vary_inputs, &run.input_count);
    save_seed_with_inputs(run.bytes, run.inputs, run.input_count);
    return run;
}

_Noreturn static void fail_trial(const trial *run, const char *problem)
{
    const clika_options *options = &run->options;
    fail_test("%s\n  with: %s, %s kernels, threads %d\n  model: %.2000s", problem,
              options->flags & CLIKA_NO_OPTIMIZE ? "not optimized" : "optimized",
              options->kernels ? options->kernels : "default", options->threads, run->source);
}

static void require_success(const trial *run, clika_status status)
{
    if (status != CLIKA_OK)
        fail_trial(run, text("%s: %s", clika_status_name(status), run->error.message));
}

static clika_tensor copy_tensor(const clika_tensor *original)
{
    clika_tensor copy = *original;
    int64_t count = shape_product(original->shape, 0, original->rank);
    copy.bytes = (size_t)dtype_bytes(original->dtype, count);
    void *data = arena_copy(test_memory(), original->data, copy.bytes, 1);
    for (int64_t i = 0; i < count && original->dtype == CLIKA_STRING; i++) {
        clika_string *string = (clika_string *)data + i;
        char *characters = arena_alloc(test_memory(), string->size + 1, 1);
        string->data = string->size ? memcpy(characters, string->data, string->size) : characters;
    }
    copy.data = data;
    return copy;
}

static clika_status compile_trial(trial *run, clika_graph **compiled)
{
    clika_model *model;
    TRY(clika_model_load_memory(run->bytes.data, run->bytes.size, NULL, &model, &run->error));
    clika_status status = clika_compile(model, run->specs, &run->options, compiled, &run->error);
    clika_model_destroy(model);
    return status;
}

static clika_status run_session(trial *run, const clika_graph *compiled, clika_session *session)
{
    if (run->input_count > clika_graph_input_count(compiled))
        return error_set(&run->error, CLIKA_INTERNAL, "the test gives more inputs than the model has");
    for (size_t i = 0; i < run->input_count; i++)
        TRY(clika_session_bind(session, clika_graph_input(compiled, i)->name, &run->inputs[i], &run->error));
    TRY(clika_session_run(session, &run->error));

    run->output_count = clika_graph_output_count(compiled);
    run->outputs = ARENA_ARRAY(test_memory(), clika_tensor, run->output_count);
    for (size_t i = 0; i < run->output_count; i++) {
        const clika_tensor *output = clika_session_output(session, i);
        if (!output)
            return error_set(&run->error, CLIKA_INTERNAL, "output %zu is not a tensor", i);
        run->outputs[i] = copy_tensor(output);
    }
    return CLIKA_OK;
}

static clika_status try_trial(trial *run)
{
    clika_graph *compiled;
    TRY(compile_trial(run, &compiled));
    clika_session *session = NULL;
    clika_status status = clika_session_create(compiled, NULL, &session, &run->error);
    if (status == CLIKA_OK)
        status = run_session(run, compiled, session);
    clika_session_destroy(session);
    clika_graph_destroy(compiled);
    return status;
}

static const clika_tensor *run_trial(trial *run)
{
    require_success(run, try_trial(run));
    return run->outputs;
}

const clika_tensor *run_model(const char *source, const char *bindings, const clika_options *options,
                              tensor_list inputs)
{
    trial run = new_trial(source, bindings, inputs, false);
    if (options)
        run.options = *options;
    return run_trial(&run);
}

/* ---- Results ---- */

static void check_outputs(const trial *run, const clika_tensor *expected, double tolerance)
{
    for (size_t i = 0; i < run->output_count; i++) {
        const char *difference = describe_difference(&run->outputs[i], &expected[i], tolerance);
        if (difference)
            fail_trial(run, text("output %zu%s: %s", i, tolerance < 0 ? ", against one thread" : "", difference));
    }
}

static void check_thread_counts(trial *run, const clika_tensor *expected, double tolerance, bool same_bits)
{
    run->options.threads = 1;
    const clika_tensor *alone = run_trial(run);
    check_outputs(run, expected, tolerance);
    run->options.threads = 3;
    run_trial(run);
    check_outputs(run, expected, tolerance);
    if (same_bits && strcmp(run->options.kernels, "openblas") != 0)
        check_outputs(run, alone, SAME_BITS);
}

static void check_everywhere(trial *run, const clika_tensor *expected, double tolerance, bool same_bits)
{
    for (size_t set = 0; kernel_set_name(set); set++) {
        run->options.kernels = kernel_set_name(set);
        run->options.flags = CLIKA_NO_OPTIMIZE;
        check_thread_counts(run, expected, tolerance, same_bits);
        run->options.flags = 0;
        check_thread_counts(run, expected, tolerance, same_bits);
    }
}

void assert_computes_tensors(const char *source, tensor_list inputs, const clika_tensor *expected, double tolerance)
{
    trial run = new_trial(source, NULL, inputs, false);
    check_everywhere(&run, expected, tolerance, false);
}

void assert_computes(const char *source, tensor_list inputs, tensor_list expected)
{
    size_t count;
    const clika_tensor *tensors = scan_tensor_list(expected, false, &count);
    size_t output_count = clika_model_output_count(model_from_text(source));
    if (count != output_count)
        fail_test("the model has %zu outputs, but the test expects %zu\n  model: %.2000s", output_count, count, source);
    assert_computes_tensors(source, inputs, tensors, default_tolerance);
}

void assert_matches_unoptimized(const char *source, const char *bindings, tensor_list inputs, double tolerance)
{
    trial run = new_trial(source, bindings, inputs, true);
    run.options.kernels = "openblas";
    run.options.threads = 1;
    run.options.flags = CLIKA_NO_OPTIMIZE;
    check_everywhere(&run, run_trial(&run), tolerance, true);
}

/* ---- Refusals ---- */

static void check_refusal(trial *run, clika_status status, const char *fragment)
{
    if (try_trial(run) == CLIKA_OK)
        fail_trial(run, text("expected %s with \"%s\", but it ran", clika_status_name(status), fragment));
    const char *difference = describe_wrong_error(&run->error, status, fragment);
    if (difference)
        fail_trial(run, difference);
}

void assert_refuses(const char *source, tensor_list inputs, clika_status status, const char *fragment)
{
    trial run = new_trial(source, NULL, inputs, false);
    check_refusal(&run, status, fragment);
    run.options.flags = CLIKA_NO_OPTIMIZE;
    check_refusal(&run, status, fragment);
}

/* ---- Operators ---- */

static int compare_texts(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* The list in order, with each name once, and without counts of 1. */
static const char *canonical_operators(const char *list)
{
    const char **uses = NULL;
    size_t count = 0;
    for (scanner in = {list}; peek_char(&in); accept_mark(&in, ",")) {
        const char *name = scan_name(&in);
        for (int times = accept_mark(&in, "*") ? (int)scan_integer(&in) : 1; times > 0; times--)
            ARENA_APPEND(test_memory(), uses, count, name);
    }
    if (!uses)
        return "";
    qsort(uses, count, sizeof *uses, compare_texts);
    const char *sorted = "";
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && strcmp(uses[end], uses[first]) == 0)
            end++;
        sorted =
            text("%s%s%s%s", sorted, first ? ", " : "", uses[first], end - first > 1 ? text("*%zu", end - first) : "");
    }
    return sorted;
}

static const char *formula_steps_in(const block *current)
{
    const char *list = "";
    for (const node *op = current->first; op; op = op->next) {
        const formula_attrs *formula = op->attrs;
        for (int64_t i = 0; node_is(op, "clika.Formula") && i < formula->step_count; i++)
            list = text("%s%s,", list, formula->steps[i].op);
        for (int32_t i = 0; i < op->block_count; i++)
            list = text("%s%s", list, formula_steps_in(op->blocks[i]));
    }
    return list;
}

typedef struct formula_watch {
    graph_observer observer;
    const char *steps; /* of the last program */
} formula_watch;

static void note_formulas(graph_observer *self, const graph *owner, bool specialized)
{
    ((formula_watch *)self)->steps = formula_steps_in(&owner->main);
}

void assert_operators(const char *source, const char *bindings, const char *expected)
{
    trial run = new_trial(source, bindings, NULL, false);
    formula_watch watch = {{.finished = note_formulas}};
    clika_graph *compiled = NULL;
    require_success(&run,
                    compile_observed(model_from_text(source), run.specs, NULL, &watch.observer, &compiled, &run.error));
    const char *left = watch.steps;
    for (size_t i = 0; clika_graph_operator(compiled, i); i++) {
        const clika_operator_use *use = clika_graph_operator(compiled, i);
        if (strcmp(use->name, "clika.Formula") != 0)
            left = text("%s%s*%zu,", left, use->name, use->count);
    }
    clika_graph_destroy(compiled);

    left = canonical_operators(left);
    if (strcmp(left, canonical_operators(expected)) != 0)
        fail_trial(&run, text("the operators are \"%s\", expected \"%s\"", left, expected));
}
