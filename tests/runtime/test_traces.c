#include "tests/support/allocations.h"
#include "tests/support/sessions.h"

#define INT(name, value)                              \
    {                                                 \
        name, CLIKA_ATTRIBUTE_INT, .integer = (value) \
    }
#define OP(op, ...) clika_trace_op(trace, op, CLIKA_VALUES(__VA_ARGS__), NULL, 0)

static clika_trace *trace;
static clika_model *model;
static clika_graph *compiled;

static int begin(void **state)
{
    model = NULL;
    compiled = NULL;
    return clika_trace_create(21, &trace, NULL);
}

static int end(void **state)
{
    clika_trace_destroy(trace);
    clika_model_destroy(model);
    clika_graph_destroy(compiled);
    return close_sessions(state);
}

static const clika_value *input(const char *name, const char *literal, uint32_t dynamic_axes)
{
    return clika_trace_input(trace, name, tensor_from_text(literal), dynamic_axes);
}

static const clika_value *constant(const char *literal)
{
    return clika_trace_constant(trace, tensor_from_text(literal));
}

static void assert_holds(const clika_value *value, const char *literal)
{
    assert_ok(clika_trace_status(trace, &last_error));
    assert_tensors_close(clika_value_tensor(value), tensor_from_text(literal), 1e-6);
}

/* The trace goes first, to show that the model needs nothing of it. */
static clika_session *finish(const clika_specs *specs)
{
    assert_ok(clika_trace_finish(trace, &model, &last_error));
    clika_trace_destroy(trace);
    trace = NULL;
    assert_ok(clika_compile(model, specs, NULL, &compiled, &last_error));
    return open_session(compiled);
}

/* Checks the trace's fault, and starts another. */
static void assert_fault(clika_status status, const char *fragment)
{
    assert_fails(clika_trace_status(trace, &last_error), status, fragment);
    clika_trace_destroy(trace);
    assert_int_equal(begin(NULL), CLIKA_OK);
}

static void results_come_at_once_and_the_model_takes_other_shapes(void **state)
{
    const clika_value *tokens = input("tokens", "f32[1,2,2]{2, 8, 4, 0}", CLIKA_AXIS(0) | CLIKA_AXIS(1));
    const clika_value *mean = clika_trace_op(trace, "ReduceMean", CLIKA_VALUES(tokens, constant("i64[1]{1}")),
                                             CLIKA_ATTRIBUTES(INT("keepdims", 0)));
    assert_holds(mean, "f32[1,2]{3, 4}");
    const clika_value *unit = OP("LpNormalization", mean);
    assert_holds(unit, "f32[1,2]{0.6, 0.8}");
    assert_holds(mean, "f32[1,2]{3, 4}");
    clika_trace_output(trace, "embedding", unit);

    clika_session *session = finish(NULL);
    assert_ok(run_with(session, "tokens=f32[2,3,2]{0, 1, 0, 2, 0, 3, 5, 12, 5, 12, 5, 12}"));
    assert_output(session, 0, "f32[2,2]{0, 1, 0.384615, 0.923077}");
    assert_string_equal(clika_model_output(model, 0)->name, "embedding");
    assert_int_equal(clika_model_output(model, 0)->dtype, CLIKA_F32);
}

static void dynamic_axes_are_free_and_take_no_range(void **state)
{
    clika_trace_output(trace, "y", OP("Neg", input("x", "f32[1,2]{1, 2}", CLIKA_AXIS(0))));
    clika_session *session = finish(new_specs(""));
    const clika_dim_domain *dims = clika_graph_input(compiled, 0)->dims;
    assert_int_equal(dims[0].kind, CLIKA_DIM_FREE);
    assert_int_equal(dims[1].kind, CLIKA_DIM_FIXED);
    assert_ok(run_with(session, "x=f32[0,2]{}"));
    assert_fails(run_with(session, "x=f32[1,3]{1}"), CLIKA_OUT_OF_PROFILE, "axis 1");

    clika_graph *ranged = NULL;
    const clika_specs *entry = clika_specs_add(new_specs(""), "x", 2, (clika_range[]){{1, 2, 4}, {2, 2, 2}});
    assert_fails(clika_compile(model, entry, NULL, &ranged, &last_error), CLIKA_INVALID_SPECS, "a traced model");
    assert_fails(clika_compile(model, new_specs("batch=1:2:4"), NULL, &ranged, &last_error), CLIKA_INVALID_SPECS,
                 "a traced model");
}

static void a_fixed_trace_is_bounded_and_can_keep_state(void **state)
{
    clika_trace_output(trace, "next", OP("Add", input("sum", "f32[2]{0}", 0), input("x", "f32[2]{0}", 0)));
    clika_session *session = finish(clika_specs_link(new_specs(""), "next", "sum"));
    assert_true(clika_graph_memory(compiled)->bounded);
    assert_ok(run_with(session, "x=f32[2]{1, 2}"));
    assert_ok(run_with(session, "x=f32[2]{10, 20}"));
    assert_output(session, 0, "f32[2]{11, 22}");
}

static void an_operator_can_give_several_values(void **state)
{
    const clika_value *best[2];
    const clika_value *scores = input("scores", "f32[4]{1, 9, 3, 7}", CLIKA_AXIS(0));
    clika_trace_op_outputs(trace, "TopK", CLIKA_VALUES(scores, constant("i64[1]{2}")), NULL, 0, best, 2);
    assert_holds(best[0], "f32[2]{9, 7}");
    assert_holds(best[1], "i64[2]{1, 3}");
    assert_holds(OP("TopK", scores, constant("i64[1]{1}")), "f32[1]{9}");
    clika_trace_output(trace, "classes", best[1]);
    clika_session *session = finish(NULL);
    assert_ok(run_with(session, "scores=f32[3]{5, 4, 6}"));
    assert_output(session, 0, "i64[2]{2, 0}");
}

static void shapes_are_computed_and_not_remembered(void **state)
{
    const clika_value *x = input("x", "f32[2]{0, 5}", CLIKA_AXIS(0));
    const clika_value *found = OP("NonZero", x);
    assert_holds(found, "i64[1,1]{1}");
    clika_trace_output(trace, "found", found);
    clika_trace_output(trace, "sevens", OP("Expand", constant("i32[]{7}"), OP("Shape", x)));
    clika_session *session = finish(NULL);
    assert_ok(run_with(session, "x=f32[3]{1, 0, 2}"));
    assert_output(session, 0, "i64[1,2]{0, 2}");
    assert_output(session, 1, "i32[3]{7}");
}

static void calls_that_no_output_needs_are_dropped(void **state)
{
    const clika_value *x = input("x", "f32[4]{1, 2, 3, 4}", CLIKA_AXIS(0));
    assert_holds(OP("Reshape", x, constant("i64[2]{2, 2}")), "f32[2,2]{1, 2, 3, 4}");
    clika_trace_output(trace, "same", x);
    clika_trace_output(trace, "again", x);
    clika_trace_output(trace, "label", constant("string[1]{\"a\"}"));
    clika_session *session = finish(NULL);
    assert_string_equal(clika_model_operator(model, 0)->name, "Identity");
    assert_null(clika_model_operator(model, 1));
    assert_ok(run_with(session, "x=f32[3]{1, 2, 3}"));
    assert_output(session, 1, "f32[3]{1, 2, 3}");
    assert_output(session, 2, "string[1]{\"a\"}");
}

static void traced_calls_are_fused(void **state)
{
    const clika_value *x = input("x", "f32[1]{0}", CLIKA_AXIS(0));
    clika_trace_output(trace, "y", OP("Mul", x, OP("Sigmoid", x)));
    clika_session *session = finish(NULL);
    assert_null(clika_graph_operator(compiled, 1));
    assert_ok(run_with(session, "x=f32[2]{0, 1}"));
    assert_output(session, 0, "f32[2]{0, 0.731059}");
}

static void every_kind_of_attribute_is_read(void **state)
{
    const clika_value *x = constant("f32[1,2]{-4, 2}");
    const clika_attribute slope = {"alpha", CLIKA_ATTRIBUTE_FLOAT, .real = 0.5F};
    assert_holds(clika_trace_op(trace, "LeakyRelu", &x, 1, &slope, 1), "f32[1,2]{-2, 2}");
    const clika_attribute order = {"perm", CLIKA_ATTRIBUTE_INTS, .data = (int64_t[]){1, 0}, .count = 2};
    assert_holds(clika_trace_op(trace, "Transpose", &x, 1, &order, 1), "f32[2,1]{-4, 2}");
    const clika_attribute edge = {"mode", CLIKA_ATTRIBUTE_STRING, .data = "edge"};
    assert_holds(clika_trace_op(trace, "Pad", CLIKA_VALUES(x, constant("i64[4]{0, 0, 0, 1}")), &edge, 1),
                 "f32[1,3]{-4, 2, 2}");
    const clika_attribute fill = {"value", CLIKA_ATTRIBUTE_TENSOR, .data = tensor_from_text("u8[1]{9}")};
    assert_holds(clika_trace_op(trace, "ConstantOfShape", CLIKA_VALUES(OP("Shape", x)), &fill, 1), "u8[1,2]{9}");
    const clika_attribute reals = {"value_floats", CLIKA_ATTRIBUTE_FLOATS, .data = (float[]){1, 2}, .count = 2};
    assert_holds(clika_trace_op(trace, "Constant", NULL, 0, &reals, 1), "f32[2]{1, 2}");
    const clika_attribute texts = {"value_strings", CLIKA_ATTRIBUTE_STRINGS, .data = (const char *[]){"a", ""}, 2};
    assert_holds(clika_trace_op(trace, "Constant", NULL, 0, &texts, 1), "string[2]{\"a\", \"\"}");
}

static void operators_follow_their_opset_and_domain(void **state)
{
    assert_holds(OP("Clip", constant("f32[2]{-4, 2}"), NULL, constant("f32[]{1}")), "f32[2]{-4, 1}");
    assert_holds(OP("com.microsoft.Gelu", constant("f32[1]{1}")), "f32[1]{0.8413447}");
    assert_holds(OP("Softmax", constant("f32[1,2,2]{0}")), "f32[1,2,2]{0.5}");
    clika_trace_destroy(trace);
    assert_ok(clika_trace_create(11, &trace, &last_error));
    assert_holds(OP("Softmax", constant("f32[1,2,2]{0}")), "f32[1,2,2]{0.25}");

    clika_trace *refused = NULL;
    assert_fails(clika_trace_create(0, &refused, &last_error), CLIKA_INVALID_ARGUMENT, "opset 0");
    assert_fails(clika_trace_create(999, &refused, &last_error), CLIKA_UNSUPPORTED, "opset 999");
}

static void what_the_host_passed_is_copied(void **state)
{
    float number = 2;
    char name[] = "x";
    const clika_tensor scalar = {CLIKA_F32, 0, {0}, &number, sizeof number};
    const clika_value *x = clika_trace_input(trace, name, &scalar, 0);
    const clika_value *two = clika_trace_constant(trace, &scalar);
    number = 100;
    name[0] = 'z';
    const clika_value *product = OP("Mul", x, two);
    assert_holds(product, "f32[]{4}");
    clika_trace_output(trace, "y", product);
    clika_session *session = finish(NULL);
    assert_ok(run_with(session, "x=f32[]{5}"));
    assert_output(session, 0, "f32[]{10}");
}

static void the_first_fault_is_kept(void **state)
{
    const clika_value *x = input("x", "f32[2]{1, 2}", 0);
    const clika_value *halves[2] = {x, x};
    assert_null(OP("Relu", OP("Sofmax", x)));
    clika_trace_op_outputs(trace, "Split", &x, 1, CLIKA_ATTRIBUTES(INT("num_outputs", 2)), halves, 2);
    assert_null(halves[1]);
    assert_null(clika_value_tensor(halves[0]));
    assert_non_null(clika_value_tensor(x));
    assert_fails(clika_trace_finish(trace, &model, &last_error), CLIKA_UNSUPPORTED, "the nearest is \"Softmax\"");
}

static void wrong_calls_are_refused(void **state)
{
    OP("Add", OP("Neg", constant("f32[2]{1}")), constant("f32[3]{1}"));
    assert_fault(CLIKA_INVALID_ARGUMENT, "call 2");
    OP("Add", constant("f32[2]{1}"), constant("i64[2]{1}"));
    assert_fault(CLIKA_INVALID_ARGUMENT, "i64");
    OP("Add", constant("f32[2]{1}"), NULL);
    assert_fault(CLIKA_INVALID_ARGUMENT, "Add");
    OP("Gather", constant("f32[2]{1}"), constant("i64[]{2}"));
    assert_fault(CLIKA_INVALID_ARGUMENT, "index 2 is out of range");
    clika_trace_op(trace, "Softmax", CLIKA_VALUES(constant("f32[2]{1}")), CLIKA_ATTRIBUTES(INT("axes", 0)));
    assert_fault(CLIKA_INVALID_ARGUMENT, "Softmax has no attribute \"axes\"; the nearest is \"axis\"");
    clika_trace_op(trace, "Hardmax", CLIKA_VALUES(constant("f32[2]{1}")),
                   CLIKA_ATTRIBUTES(INT("axis", 0), INT("axis", 0)));
    assert_fault(CLIKA_INVALID_ARGUMENT, "twice");
    OP("SequenceConstruct", constant("f32[2]{1}"));
    assert_fault(CLIKA_UNSUPPORTED, "a trace holds tensors");
    OP("If", constant("bool[]{1}"));
    assert_fault(CLIKA_INVALID_ARGUMENT, "branch");
    OP(NULL, constant("f32[2]{1}"));
    assert_fault(CLIKA_INVALID_ARGUMENT, "needs an operator");
    clika_trace_op(trace, "Relu", NULL, 1, NULL, 0);
    assert_fault(CLIKA_INVALID_ARGUMENT, "their count");
    clika_trace_op(trace, "Relu", CLIKA_VALUES(constant("f32[]{1}")), CLIKA_ATTRIBUTES({"axis", .integer = 1}));
    assert_fault(CLIKA_INVALID_ARGUMENT, "attribute \"axis\": 0 is not a kind");
    clika_trace_op(trace, "Constant", NULL, 0, CLIKA_ATTRIBUTES({"value_ints", CLIKA_ATTRIBUTE_INTS, .count = 2}));
    assert_fault(CLIKA_INVALID_ARGUMENT, "the data is NULL");
}

static void wrong_ports_and_tensors_are_refused(void **state)
{
    input("x", "f32[2]{1}", CLIKA_AXIS(1));
    assert_fault(CLIKA_INVALID_ARGUMENT, "input \"x\": a dynamic axis");
    input("#0", "f32[2]{1}", 0);
    assert_fault(CLIKA_INVALID_ARGUMENT, "needs a name");
    clika_trace_output(trace, "x", input("x", "f32[2]{1}", 0));
    assert_fault(CLIKA_INVALID_ARGUMENT, "two ports");
    clika_trace_output(trace, "y", NULL);
    assert_fault(CLIKA_INVALID_ARGUMENT, "is NULL");
    clika_trace_constant(trace, &(clika_tensor){CLIKA_F32, 1, {2}, (float[]){1}, sizeof(float)});
    assert_fault(CLIKA_INVALID_ARGUMENT, "too short");
    clika_trace_constant(trace, &(clika_tensor){0});
    assert_fault(CLIKA_INVALID_ARGUMENT, "not a dtype");

    clika_trace *other = NULL;
    assert_ok(clika_trace_create(21, &other, &last_error));
    OP("Neg", clika_trace_constant(other, tensor_from_text("f32[]{1}")));
    clika_trace_destroy(other);
    assert_fault(CLIKA_INVALID_ARGUMENT, "another trace");
    assert_null(clika_trace_constant(NULL, tensor_from_text("f32[]{1}")));
}

static void a_trace_finishes_once(void **state)
{
    const clika_value *x = input("x", "f32[]{1}", 0);
    assert_fails(clika_trace_finish(trace, &model, &last_error), CLIKA_INVALID_ARGUMENT, "no output");
    clika_trace_output(trace, "y", x);
    clika_model *first = NULL;
    assert_ok(clika_trace_finish(trace, &first, &last_error));
    clika_model_destroy(first);
    assert_holds(x, "f32[]{1}");
    assert_fails(clika_trace_finish(trace, &model, &last_error), CLIKA_INVALID_ARGUMENT, "is finished");
    assert_null(OP("Neg", x));
    assert_fault(CLIKA_INVALID_ARGUMENT, "is finished");
}

static clika_status trace_failing(size_t failing, const clika_tensor *large, size_t *requests)
{
    end(NULL);
    watch_system_use(failing);
    clika_status status = (clika_status)begin(NULL);
    if (status == CLIKA_OK) {
        clika_trace_output(trace, "y",
                           OP("Add", clika_trace_input(trace, "x", large, 1), clika_trace_constant(trace, large)));
        status = clika_trace_finish(trace, &model, NULL);
    }
    *requests = system_use_since().requests;
    return status;
}

static void each_failed_allocation_is_out_of_memory(void **state)
{
    const clika_tensor *large = tensor_from_text("f32[50000]{1}");
    size_t total = 0;
    size_t requests = 0;
    assert_int_equal(trace_failing(0, large, &total), CLIKA_OK);
    assert_true(total > 8);
    for (size_t failing = 1; failing <= total; failing++)
        assert_int_equal(trace_failing(failing, large, &requests), CLIKA_OUT_OF_MEMORY);
}

#define TRACE_TEST(test) cmocka_unit_test_setup_teardown(test, begin, end)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TRACE_TEST(results_come_at_once_and_the_model_takes_other_shapes),
        TRACE_TEST(dynamic_axes_are_free_and_take_no_range),
        TRACE_TEST(a_fixed_trace_is_bounded_and_can_keep_state),
        TRACE_TEST(an_operator_can_give_several_values),
        TRACE_TEST(shapes_are_computed_and_not_remembered),
        TRACE_TEST(calls_that_no_output_needs_are_dropped),
        TRACE_TEST(traced_calls_are_fused),
        TRACE_TEST(every_kind_of_attribute_is_read),
        TRACE_TEST(operators_follow_their_opset_and_domain),
        TRACE_TEST(what_the_host_passed_is_copied),
        TRACE_TEST(the_first_fault_is_kept),
        TRACE_TEST(wrong_calls_are_refused),
        TRACE_TEST(wrong_ports_and_tensors_are_refused),
        TRACE_TEST(a_trace_finishes_once),
        TRACE_TEST(each_failed_allocation_is_out_of_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
