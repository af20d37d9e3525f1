/* Running a model that is written as text, and the assertions that do so. */
#include <stdlib.h>
#include <string.h>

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

static clika_tensor copy_tensor(const clika_tensor *value)
{
    clika_tensor copy = *value;
    int64_t count = shape_product(value->shape, 0, value->rank);
    copy.bytes = (size_t)dtype_bytes(value->dtype, count);
    void *data = arena_copy(test_memory(), value->data, copy.bytes, 1);
    for (int64_t i = 0; i < count && value->dtype == CLIKA_STRING; i++) {
        clika_string *string = (clika_string *)data + i;
        char *characters = arena_alloc(test_memory(), string->size + 1, 1);
        string->data = string->size ? memcpy(characters, string->data, string->size) : characters;
    }
    copy.data = data;
    return copy;
}

static clika_status compile_trial(trial *run, clika_graph **graph)
{
    clika_model *model;
    TRY(clika_model_load_memory(run->bytes.data, run->bytes.size, NULL, &model, &run->error));
    clika_status status = clika_compile(model, run->specs, &run->options, graph, &run->error);
    clika_model_destroy(model);
    return status;
}

static clika_status run_session(trial *run, const clika_graph *graph, clika_session *session)
{
    if (run->input_count > clika_graph_input_count(graph))
        return error_set(&run->error, CLIKA_INTERNAL, "the test gives more inputs than the model has");
    for (size_t i = 0; i < run->input_count; i++)
        TRY(clika_session_bind(session, clika_graph_input(graph, i)->name, &run->inputs[i], &run->error));
    TRY(clika_session_run(session, &run->error));

    run->output_count = clika_graph_output_count(graph);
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
    clika_graph *graph;
    TRY(compile_trial(run, &graph));
    clika_session *session = NULL;
    clika_status status = clika_session_create(graph, NULL, &session, &run->error);
    if (status == CLIKA_OK)
        status = run_session(run, graph, session);
    clika_session_destroy(session);
    clika_graph_destroy(graph);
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

/* The list in order, and without counts of 1. */
static const char *canonical_operators(const char *list)
{
    const char **uses = NULL;
    size_t count = 0;
    for (scanner in = {list}; peek_char(&in); accept_mark(&in, ",")) {
        const char *name = scan_name(&in);
        int times = accept_mark(&in, "*") ? (int)scan_integer(&in) : 1;
        ARENA_APPEND(test_memory(), uses, count, times == 1 ? name : text("%s*%d", name, times));
    }
    if (!uses)
        return "";
    qsort(uses, count, sizeof *uses, compare_texts);
    const char *sorted = uses[0];
    for (size_t i = 1; i < count; i++)
        sorted = text("%s, %s", sorted, uses[i]);
    return sorted;
}

void assert_operators(const char *source, const char *bindings, const char *expected)
{
    trial run = new_trial(source, bindings, NULL, false);
    clika_graph *graph = NULL;
    require_success(&run, compile_trial(&run, &graph));
    const char *left = "";
    for (size_t i = 0; clika_graph_operator(graph, i); i++)
        left = text("%s%s*%zu,", left, clika_graph_operator(graph, i)->name, clika_graph_operator(graph, i)->count);
    clika_graph_destroy(graph);

    left = canonical_operators(left);
    if (strcmp(left, canonical_operators(expected)) != 0)
        fail_trial(&run, text("the operators are \"%s\", expected \"%s\"", left, expected));
}
