/* The host's own operators. */
#include <stdio.h>
#include <string.h>

#include "tests/support/allocations.h"
#include "tests/support/sessions.h"

#define TWICE "input x: f32[n]; y = my.Twice(x); output y"
#define NODE "node \"y\" (my.Twice): "

/* How my.Twice misbehaves, and what it saw. */
static struct {
    void (*spoil)(const clika_tensor *input, clika_tensor *output);
    clika_status run_status;
    const char *run_message;
    int runs;
} twice_state;

/* Repeats its input along the first axis. It refuses 5 rows. */
static clika_status twice_shape(const clika_custom_call *call, clika_tensor *outputs, clika_error *error)
{
    assert_ptr_equal(call->context, &twice_state);
    if (call->inputs[0].rank < 1 || call->inputs[0].shape[0] == 5) {
        snprintf(error->message, sizeof error->message, "not 100%% right");
        return CLIKA_INVALID_INPUT;
    }
    outputs[0] = call->inputs[0];
    outputs[0].shape[0] *= 2;
    if (twice_state.spoil)
        twice_state.spoil(call->inputs, outputs);
    return CLIKA_OK;
}

static clika_status twice_run(const clika_custom_call *call, void *const *outputs, clika_error *error)
{
    const clika_tensor *x = call->inputs;
    twice_state.runs++;
    if (twice_state.run_message)
        strncpy(error->message, twice_state.run_message, sizeof error->message);
    for (size_t at = 0; at < call->outputs[0].bytes; at++)
        ((char *)outputs[0])[at] = ((const char *)x->data)[at % x->bytes];
    return twice_state.run_status;
}

static clika_custom_operator twice;
static const clika_custom_operator *const operators[] = {&twice, NULL};
static const clika_options with_twice = {.size = sizeof with_twice, .threads = 1, .operators = operators};

static int behave(void **state)
{
    memset(&twice_state, 0, sizeof twice_state);
    twice =
        (clika_custom_operator){sizeof twice, "my.Twice", &twice_state, twice_shape, twice_run, CLIKA_CUSTOM_MONOTONIC};
    return 0;
}

static clika_session *open_twice(const char *source, const char *bindings)
{
    return open_session(compile_text(source, bindings ? new_specs(bindings) : NULL, &with_twice));
}

/* With a fixed extent, a range and a free one, optimized and not. */
static void assert_gives(const char *steps, const char *expected)
{
    static const char *const bindings[] = {"n=2", "n=1:3:4", NULL};
    for (size_t i = 0; i < 2 * COUNT_OF(bindings); i++) {
        clika_options options = with_twice;
        options.flags = i % 2 ? CLIKA_NO_OPTIMIZE : 0;
        const char *source = text("input x: f32[n]; %s; output y", steps);
        clika_session *session =
            open_session(compile_text(source, bindings[i / 2] ? new_specs(bindings[i / 2]) : NULL, &options));
        assert_ok(run_with(session, "x=f32[2]{1, 2}"));
        assert_output(session, 0, expected);
    }
}

static void they_run_wherever_a_node_can_stand(void **state)
{
    assert_gives("y = Neg(my.Twice(Relu(x)))", "f32[4]{-1, -2, -1, -2}");
    assert_gives("y = Reshape(my.Twice(my.Twice(x)), Concat<axis=0>([-1], Shape(x)))",
                 "f32[4,2]{1, 2, 1, 2, 1, 2, 1, 2}");
    assert_gives("y = my.Outer(x); function my.Outer(a) -> b {b = my.Twice(Neg(a))}", "f32[4]{-1, -2, -1, -2}");
    assert_gives("y = my.Twice(x); function my.Twice(a) -> b {b = Neg(a)}", "f32[4]{1, 2, 1, 2}");
    assert_gives("y = If<then_branch={t = my.Twice(x); output t}, else_branch={e = Neg(x); output e}>("
                 "Greater(ReduceSum<keepdims=0>(x), 0.0))",
                 "f32[4]{1, 2, 1, 2}");
    assert_gives("y = Loop<body={input i: i64[], go: bool[], v: f32; w = my.Twice(v); output go, w}>(2, bool[]{1}, x)",
                 "f32[8]{1, 2, 1, 2, 1, 2, 1, 2}");
    assert_gives(
        "y = Scan<num_scan_inputs=1, body={input row: f32[1]; w = my.Twice(row); output w}>(Unsqueeze(x, [1]))",
        "f32[2,2]{1, 1, 2, 2}");
}

static void ranks_may_be_unknown_and_typical_shapes_refused(void **state)
{
    clika_session *session = open_twice("input x: f32; y = my.Twice(x); output y", NULL);
    assert_ok(run_with(session, "x=f32[1,1,2]{1, 2}"));
    assert_output(session, 0, "f32[2,1,2]{1, 2, 1, 2}");
    assert_ok(run_with(session, "x=f32[0]{}"));
    assert_output_shape(session, 0, "0");
    assert_ok(run_with(open_twice(TWICE, "n=1:5:9"), "x=f32[9]{1}"));
}

static void each_node_is_called_in_each_run(void **state)
{
    const clika_graph *compiled =
        compile_text("const c = f32[1]{3}; y = Add(my.Twice(c), my.Twice(c)); output y", NULL, &with_twice);
    assert_int_equal(twice_state.runs, 0);
    assert_string_equal(clika_graph_operator(compiled, 1)->name, "my.Twice");
    clika_session *session = open_session(compiled);
    assert_ok(clika_session_run(session, &last_error));
    assert_int_equal(twice_state.runs, 2);
    assert_output(session, 0, "f32[2]{6, 6}");
}

static void a_monotonic_one_keeps_the_bound(void **state)
{
    const char *source = "input x: f32[n, 4]; y = Softmax(MatMul(my.Twice(x), f32[4,4]{1})); output y";
    const clika_graph *compiled = compile_text(source, new_specs("n=1:2:9"), &with_twice);
    assert_true(clika_graph_memory(compiled)->bounded);
    const clika_dim_domain *dims = clika_graph_output(compiled, 0)->dims;
    assert_true(dims[0].min == 2 && dims[0].max == 18 && dims[1].kind == CLIKA_DIM_FIXED);
    clika_session *session = open_session(compiled);
    assert_ok(bind_text(session, "x", "f32[9,4]{1}"));
    watch_system_use(0);
    assert_ok(clika_session_run(session, &last_error));
    assert_int_equal(system_use_since().requests, 0);
    assert_output(session, 0, "f32[18,4]{0.25}");

    assert_false(clika_graph_memory(compile_text(source, new_specs("n=1:2:5"), &with_twice))->bounded);
    twice.flags = 0;
    assert_true(clika_graph_memory(compile_text(source, new_specs("n=3"), &with_twice))->bounded);
    const clika_memory *usage = clika_graph_memory(compile_text(source, new_specs("n=1:2:9"), &with_twice));
    assert_false(usage->bounded);
    assert_non_null(strstr(usage->unbounded_reason, "CLIKA_CUSTOM_MONOTONIC"));
}

static void a_failure_is_the_runs_and_names_the_node(void **state)
{
    clika_session *session = open_twice(TWICE, "n=1:2:9");
    assert_fails(run_with(session, "x=f32[5]{1}"), CLIKA_INVALID_INPUT, NODE "not 100% right");
    twice_state.run_status = CLIKA_IO_ERROR;
    assert_fails(run_with(session, "x=f32[1]{1}"), CLIKA_IO_ERROR, NODE "its run function failed without a message");
    twice_state.run_message = text("%02000d", 0);
    assert_fails(run_with(session, "x=f32[1]{1}"), CLIKA_IO_ERROR, NODE "0000");
    assert_int_equal(clika_session_run(session, NULL), CLIKA_IO_ERROR);
    twice_state.run_status = (clika_status)-1;
    assert_fails(run_with(session, "x=f32[1]{1}"), CLIKA_INVALID_ARGUMENT, "returned -1, which is no status");
    twice_state.run_status = CLIKA_OK;
    assert_ok(run_with(session, "x=f32[1]{7}"));
    assert_output(session, 0, "f32[2]{7, 7}");
    assert_fails(try_compile(TWICE, new_specs("n=5"), &with_twice), CLIKA_INVALID_SPECS, NODE "not 100% right");
}

/* ---- Bad results ---- */

static clika_tensor spoiled;

static void spoil_three_rows(const clika_tensor *input, clika_tensor *output)
{
    if (input->shape[0] == 3)
        *output = spoiled;
}

static void bad_shapes_are_refused_by_compile_or_by_the_run(void **state)
{
    static const struct {
        clika_tensor output;
        const char *message;
    } faults[] = {
        {{0, 1, {6}}, "no valid dtype"},
        {{(clika_dtype)1000, 1, {6}}, "no valid dtype"},
        {{CLIKA_F32, -1}, "no rank in 0..12"},
        {{CLIKA_F32, 13}, "no rank in 0..12"},
        {{CLIKA_F32, 1, {-6}}, "impossible shape"},
        {{CLIKA_F32, 2, {INT64_MAX, 2}}, "impossible shape"},
        {{CLIKA_F64, 1, {6}}, "for others"},
        {{CLIKA_F32, 2, {6, 1}}, "for others"},
        {{CLIKA_F32, 1, {9}}, "not monotonic"},
        {{CLIKA_F32, 1, {1}}, "not monotonic"},
    };
    twice_state.spoil = spoil_three_rows;
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        spoiled = faults[i].output;
        assert_fails(run_with(open_twice(TWICE, "n=1:2:4"), "x=f32[3]{1}"), CLIKA_INVALID_ARGUMENT, faults[i].message);
        const char *bindings =
            strstr(faults[i].message, "others") || strstr(faults[i].message, "mono") ? "n=1:3:4" : "n=3";
        assert_fails(try_compile(TWICE, new_specs(bindings), &with_twice), CLIKA_INVALID_ARGUMENT, faults[i].message);
    }
    assert_int_equal(twice_state.runs, 0);
    spoiled = (clika_tensor){CLIKA_STRING, 1, {6}};
    assert_fails(try_compile(TWICE, new_specs("n=3"), &with_twice), CLIKA_UNSUPPORTED, "is of strings");
    spoiled = (clika_tensor){CLIKA_BOOL, 1, {6}};
    assert_fails(run_with(open_twice(TWICE, "n=3"), "x=f32[3]{1}"), CLIKA_INVALID_ARGUMENT, "neither 0 nor 1");
}

/* ---- What the host is shown ---- */

static clika_status inspecting_shape(const clika_custom_call *call, clika_tensor *outputs, clika_error *error)
{
    const clika_attribute *given = call->attributes;
    assert_true(call->attribute_count == 6 && call->input_count == 3 && call->output_count == 2 && !call->outputs);
    assert_true(given[0].kind == CLIKA_ATTRIBUTE_FLOAT && given[0].real == 0.5F && given[1].integer == -7);
    assert_string_equal(given[2].data, "word");
    assert_true(given[3].count == 2 && ((const int64_t *)given[3].data)[1] == 9);
    assert_string_equal(((const char *const *)given[4].data)[1], "b");
    assert_tensors_close(given[5].data, tensor_from_text("f64[2]{1, 2}"), 0);
    assert_true(!call->inputs[0].data && call->inputs[1].rank == -1);
    outputs[0] = (clika_tensor){CLIKA_U8, 1, {*(const int64_t *)call->inputs[2].data}};
    outputs[1] = (clika_tensor){CLIKA_I64, 0};
    return CLIKA_OK;
}

static clika_status inspecting_run(const clika_custom_call *call, void *const *outputs, clika_error *error)
{
    memset(outputs[0], 1, call->outputs[0].bytes);
    *(int64_t *)outputs[1] = (int64_t)((const clika_string *)call->inputs[0].data)->size;
    return CLIKA_OK;
}

static void the_host_sees_attributes_constants_and_strings(void **state)
{
    twice.shape = inspecting_shape;
    twice.run = inspecting_run;
    clika_session *session = open_twice("input x: string[n]; y, z = my.Twice<f=0.5, i=-7, s=\"word\", ns=[8, 9], "
                                        "ss=[\"a\", \"b\"], t=f64[2]{1, 2}>(x, _, 3); output y, z",
                                        NULL);
    /* The graph has its own copy. */
    memset(&twice, 0, sizeof twice);
    assert_ok(run_with(session, "x=string[1]{\"four\"}"));
    assert_output(session, 0, "u8[3]{1}");
    assert_output(session, 1, "i64[]{4}");
}

static void what_the_host_cannot_be_shown_is_refused(void **state)
{
    assert_fails(try_compile("input x: seq f32; y = my.Twice(x); output y", NULL, &with_twice), CLIKA_UNSUPPORTED,
                 "no plain tensor");
    assert_fails(try_compile("input x: f32[1]; y = my.Twice<g={output x}>(x); output y", NULL, &with_twice),
                 CLIKA_UNSUPPORTED, "attribute \"g\"");
    const char *inputs = "x";
    for (int i = 0; i < 64; i++)
        inputs = text("%s, x", inputs);
    assert_fails(try_compile(text("input x: f32[1]; y = my.Twice(%s); output y", inputs), NULL, &with_twice),
                 CLIKA_UNSUPPORTED, "at most 64");
}

static void the_table_is_checked(void **state)
{
    assert_fails(try_compile(TWICE, NULL, NULL), CLIKA_UNSUPPORTED, "clika_options.operators");
    assert_fails(try_compile("input x: f32[1]; y = my.Twice(my.Other(x)); output y", NULL, &with_twice),
                 CLIKA_UNSUPPORTED, "1 unsupported operator: my.Other.");
    assert_fails(
        try_compile(TWICE, NULL, OPTIONS(.operators = (const clika_custom_operator *[]){&twice, &twice, NULL})),
        CLIKA_INVALID_ARGUMENT, "operator 1: my.Twice is given twice");
    static const char *const taken[] = {"Relu", "Constant", "If", "com.microsoft.Gelu", "clika.Dense", "clika.Later"};
    for (size_t i = 0; i < COUNT_OF(taken); i++) {
        twice.name = taken[i];
        assert_fails(try_compile(TWICE, NULL, &with_twice), CLIKA_INVALID_ARGUMENT, "cannot be replaced");
    }
    twice.flags = 2;
    assert_fails(try_compile(TWICE, NULL, &with_twice), CLIKA_UNSUPPORTED, "unknown flags");
    twice.run = NULL;
    assert_fails(try_compile(TWICE, NULL, &with_twice), CLIKA_INVALID_ARGUMENT, "a run function");
    twice.size = 0;
    assert_fails(try_compile(TWICE, NULL, &with_twice), CLIKA_INVALID_ARGUMENT, "size is 0");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(they_run_wherever_a_node_can_stand, behave),
        cmocka_unit_test_setup(ranks_may_be_unknown_and_typical_shapes_refused, behave),
        cmocka_unit_test_setup(each_node_is_called_in_each_run, behave),
        cmocka_unit_test_setup(a_monotonic_one_keeps_the_bound, behave),
        cmocka_unit_test_setup(a_failure_is_the_runs_and_names_the_node, behave),
        cmocka_unit_test_setup(bad_shapes_are_refused_by_compile_or_by_the_run, behave),
        cmocka_unit_test_setup(the_host_sees_attributes_constants_and_strings, behave),
        cmocka_unit_test_setup(what_the_host_cannot_be_shown_is_refused, behave),
        cmocka_unit_test_setup(the_table_is_checked, behave),
    };
    return cmocka_run_group_tests(tests, NULL, close_sessions);
}
