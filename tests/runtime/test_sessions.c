/* The life of a session, and what it says about wrong calls. */
#include <string.h>

#include "tests/support/sessions.h"

static const char sum[] = "input x: f32[n], y: f32[m]; z = Add(x, y); output z";

static clika_session *open_text(const char *source, const char *bindings)
{
    return open_session(compile_text(source, new_specs(bindings), NULL));
}

static void objects_can_be_destroyed_in_any_order(void **state)
{
    clika_string bytes = model_bytes("input x: f32[200]; y = ReduceSum(Mul(x, f32[200]{2})); output y");
    clika_model *model;
    clika_graph *compiled;
    clika_session *session;
    assert_ok(clika_model_load_memory(bytes.data, bytes.size, NULL, &model, &last_error));
    assert_ok(clika_compile(model, NULL, NULL, &compiled, &last_error));
    clika_model_destroy(model);
    assert_ok(clika_session_create(compiled, NULL, &session, &last_error));
    clika_graph_destroy(compiled);
    assert_ok(run_with(session, "x=f32[200]{1}"));
    assert_output(session, 0, "f32[1]{400}");
    clika_session_destroy(session);
}

static void null_arguments_are_refused_or_ignored(void **state)
{
    clika_graph *compiled;
    clika_session *session = open_text(sum, NULL);
    assert_int_equal(clika_compile(NULL, NULL, NULL, &compiled, NULL), CLIKA_INVALID_ARGUMENT);
    assert_null(compiled);
    assert_int_equal(clika_session_create(NULL, NULL, NULL, NULL), CLIKA_INVALID_ARGUMENT);
    assert_int_equal(clika_session_bind(NULL, "x", NULL, NULL), CLIKA_INVALID_ARGUMENT);
    assert_int_equal(clika_session_bind(session, NULL, NULL, NULL), CLIKA_INVALID_ARGUMENT);
    assert_int_equal(clika_session_bind(session, "x", NULL, NULL), CLIKA_INVALID_ARGUMENT);
    assert_int_equal(clika_session_plan(NULL, NULL), CLIKA_INVALID_ARGUMENT);
    assert_int_equal(clika_session_run(NULL, NULL), CLIKA_INVALID_ARGUMENT);
    assert_int_equal(clika_session_truncate(NULL, 0, NULL), CLIKA_INVALID_ARGUMENT);
    assert_null(clika_session_output(NULL, 0));
    assert_null(clika_graph_input(NULL, 0));
    clika_session_reset(NULL);
    clika_session_unbind_all(NULL);
    clika_session_destroy(NULL);
    clika_graph_destroy(NULL);
}

static void a_wrong_tensor_is_refused_with_its_cause(void **state)
{
    clika_session *session = open_text(sum, NULL);
    float data[4] = {0};
    assert_fails(bind_text(session, "xx", "f32[1]{1}"), CLIKA_INVALID_ARGUMENT,
                 "no input \"xx\"; the nearest is \"x\"");
    assert_fails(bind_text(session, "y", "f64[1]{1}"), CLIKA_INVALID_ARGUMENT,
                 "input \"y\": the dtype is f64, and the model takes f32");
    assert_int_equal(last_error.input, 1);
    assert_fails(clika_session_bind(session, "x", &(clika_tensor){CLIKA_F32, 1, {4}, data, 15}, &last_error),
                 CLIKA_INVALID_ARGUMENT, "it has 15 bytes, and 4 of f32 needs 16");
    assert_fails(clika_session_bind(session, "x", &(clika_tensor){CLIKA_F32, 1, {4}, NULL, 16}, &last_error),
                 CLIKA_INVALID_ARGUMENT, "NULL");
    assert_fails(clika_session_bind(session, "x", &(clika_tensor){CLIKA_F32, 1, {1}, (char *)data + 1, 4}, &last_error),
                 CLIKA_INVALID_ARGUMENT, "not aligned");
    assert_fails(clika_session_bind(session, "x", &(clika_tensor){CLIKA_F32, 1, {INT64_MAX}, data, 16}, &last_error),
                 CLIKA_INVALID_ARGUMENT, "no tensor can have");
    assert_fails(clika_session_bind(session, "x", &(clika_tensor){CLIKA_F32, 13}, &last_error), CLIKA_INVALID_ARGUMENT,
                 "rank 13");
    assert_ok(clika_session_bind(session, "x", &(clika_tensor){CLIKA_F32, 1, {0}}, &last_error));
}

static void a_refusal_unbinds_that_input_alone(void **state)
{
    clika_session *session = open_text(sum, "n=1:2:3");
    assert_ok(run_with(session, "x=f32[2]{1, 2}; y=f32[1]{10}"));
    assert_fails(bind_text(session, "x", "f32[4]{0}"), CLIKA_OUT_OF_PROFILE, "extent 4");
    assert_output(session, 0, "f32[2]{11, 12}");
    assert_fails(run_with(session, ""), CLIKA_INVALID_ARGUMENT, "input \"x\" is not bound");
    assert_null(clika_session_output(session, 0));
    assert_ok(run_with(session, "x=f32[3]{1, 2, 3}"));
    assert_output(session, 0, "f32[3]{11, 12, 13}");
    clika_session_unbind_all(session);
    assert_fails(run_with(session, "x=f32[1]{1}"), CLIKA_INVALID_ARGUMENT, "input \"y\" is not bound");
}

static void the_error_is_written_only_on_failure(void **state)
{
    strcpy(last_error.message, "untouched");
    /* The branch cannot be folded or shaped, which is no fault until it is taken. */
    clika_session *session = open_text(
        "input c: bool[]; y = If<then_branch={output c}, else_branch={t = Reshape(c, [2]); output t}>(c); output y",
        NULL);
    assert_ok(run_with(session, "c=bool[]{1}"));
    assert_string_equal(last_error.message, "untouched");
}

static void bound_data_is_read_at_each_run(void **state)
{
    clika_session *session = open_text("input x: f32[1]; y = Identity(x); output y, x", NULL);
    float data = 1;
    assert_ok(clika_session_bind(session, "x", &(clika_tensor){CLIKA_F32, 1, {1}, &data, sizeof data}, &last_error));
    assert_ok(run_with(session, ""));
    data = 2;
    assert_output(session, 0, "f32[1]{1}");
    assert_output(session, 1, "f32[1]{1}");
    assert_ok(run_with(session, ""));
    assert_output(session, 0, "f32[1]{2}");
    assert_ptr_equal(clika_session_output_named(session, "x"), clika_session_output(session, 1));
    assert_null(clika_session_output_named(session, "w"));
    assert_null(clika_session_output(session, 2));
}

static void its_own_outputs_cannot_be_bound(void **state)
{
    static const char *const models[] = {"input x: i64[n]; y = Neg(x); output y",
                                         "input x: i64[n]; y = Unique(x); output y",
                                         "input x: i64[n]; y = Shape(x); output y"};
    for (size_t i = 0; i < 3; i++) {
        clika_session *session = open_text(models[i], NULL);
        assert_ok(run_with(session, "x=i64[2]{1, 2}"));
        assert_fails(clika_session_bind(session, "x", clika_session_output(session, 0), &last_error),
                     CLIKA_INVALID_ARGUMENT, "own output");
    }
}

static void a_plan_gives_shapes_and_reads_no_data(void **state)
{
    clika_session *session = open_text("input x: f32[a, b]; y = Transpose(x); z = NonZero(x); output y, z", NULL);
    static const float unreadable[1];
    assert_ok(
        clika_session_bind(session, "x", &(clika_tensor){CLIKA_F32, 2, {200, 300}, unreadable, 240000}, &last_error));
    assert_null(clika_session_output(session, 0));
    assert_ok(clika_session_plan(session, &last_error));
    assert_output_shape(session, 0, "300x200");
    assert_output_shape(session, 1, "2x-1");
    assert_null(clika_session_output(session, 0)->data);
}

static void a_plan_works_out_shapes_for_an_unknown_rank(void **state)
{
    clika_session *session = open_text(
        "input x: f32; y = Reshape(Relu(x), Concat<axis=0>(Shape(x), [1])); z = MatMul(x, x); output y, z", NULL);
    assert_ok(bind_text(session, "x", "f32[2,3,3]{1}"));
    assert_ok(clika_session_plan(session, &last_error));
    assert_output_shape(session, 0, "2x3x3x1");
    assert_ok(bind_text(session, "x", "f32[2,3]{1}"));
    assert_fails(clika_session_plan(session, &last_error), CLIKA_INVALID_INPUT, "node \"z\" (MatMul)");
}

static void a_plan_names_the_node_that_refuses_even_if_it_was_optimized_away(void **state)
{
    clika_session *session = open_text("input x: f32[n]; unused = Reshape(x, [-1, 2]); y = Neg(x); output y", NULL);
    assert_ok(bind_text(session, "x", "f32[3]{1}"));
    assert_fails(clika_session_plan(session, &last_error), CLIKA_INVALID_INPUT,
                 "node \"unused\" (Reshape): cannot reshape 3 elements");
    assert_ok(run_with(session, "x=f32[2]{1}"));
}

static void shapes_that_break_an_assumption_take_the_general_program(void **state)
{
    clika_session *session = open_text(
        "input x: f32[n, 2], y: f32[m, 2]; z = Add(MatMul(x, f32[2,2]{1, 0, 0, 1}), y); output z", "n=1:2:4, m=1:2:4");
    assert_ok(run_with(session, "x=f32[2,2]{1, 2, 3, 4}; y=f32[2,2]{10, 20, 30, 40}"));
    assert_output(session, 0, "f32[2,2]{11, 22, 33, 44}");
    assert_ok(run_with(session, "x=f32[1,2]{1, 2}"));
    assert_output(session, 0, "f32[2,2]{11, 22, 31, 42}");
    assert_fails(run_with(session, "x=f32[3,2]{1}"), CLIKA_INVALID_INPUT, "extents 3 and 2 do not broadcast");
}

static void the_general_program_is_sized_without_the_assumptions(void **state)
{
    clika_session *session =
        open_text("input x: f32[n], y: f32[m]; a = Neg(x); b = Neg(y); z = Add(a, b); output z", "n=0:2:99, m=0:2:99");
    assert_ok(run_with(session, "x=f32[99]{1}; y=f32[1]{2}"));
    assert_output(session, 0, "f32[99]{-3}");
    assert_ok(run_with(session, "x=f32[1]{1}; y=f32[99]{2}"));
    assert_output(session, 0, "f32[99]{-3}");
}

static void an_optimized_convolution_takes_an_empty_picture_as_the_plain_one_does(void **state)
{
    const char *model = "input x: f32[1, 3, 2, w]; y = Conv<pads=[1,1,1,1]>(x, f32[4,3,3,3]{random}); output y";
    assert_computes(model, "f32[1,3,2,0]{}", "f32[1,4,2,0]{}");
    assert_refuses("input x: f32[1, 3, 9, w]; y = Conv<pads=[1,1,1,1]>(x, f32[4,3,7,7]{random}); output y",
                   "f32[1,3,9,2]{0}", CLIKA_INVALID_INPUT, "does not fit");
}

static void outputs_go_straight_into_the_hosts_buffer(void **state)
{
    clika_session *session =
        open_text("input x: f32[n]; y = Neg(x); z = Compress(x, Greater(x, 1.0)); output y, z", NULL);
    float negated[3] = {0};
    float large[1] = {0};
    assert_ok(clika_session_bind_output(session, "y", negated, sizeof negated, &last_error));
    assert_ok(clika_session_bind_output(session, "z", large, sizeof large, &last_error));
    assert_ok(run_with(session, "x=f32[2]{1, 2}"));
    assert_ptr_equal(clika_session_output(session, 0)->data, negated);
    assert_memory_equal(negated, ((float[]){-1, -2, 0}), sizeof negated);
    assert_true(large[0] == 2);
    assert_fails(run_with(session, "x=f32[4]{1}"), CLIKA_INVALID_ARGUMENT, "output \"y\" needs 16 bytes");
    assert_fails(run_with(session, "x=f32[2]{5}"), CLIKA_INVALID_ARGUMENT, "output \"z\" needs 8 bytes");

    assert_ok(clika_session_bind(session, "x", &(clika_tensor){CLIKA_F32, 1, {1}, negated + 2, 4}, &last_error));
    assert_fails(run_with(session, ""), CLIKA_INVALID_ARGUMENT, "overlaps");
    assert_ok(clika_session_bind_output(session, "y", NULL, 0, &last_error));
    assert_ok(run_with(session, "x=f32[4]{1}"));
    assert_output(session, 0, "f32[4]{-1}");
    assert_fails(clika_session_bind_output(session, "w", large, 4, &last_error), CLIKA_INVALID_ARGUMENT,
                 "no output \"w\"");
}

typedef struct watcher {
    clika_session *session;
    int nodes;
} watcher;

static void cancel_after_a_node(void *context, const clika_node_timing *timing)
{
    watcher *seen = context;
    assert_string_equal(timing->name, "a");
    assert_string_equal(timing->op, "Sin");
    seen->nodes++;
    clika_session_set_cancelled(seen->session, true);
}

static void a_cancel_takes_effect_within_one_node_and_lasts(void **state)
{
    watcher seen = {open_text("input x: f32[1]; a = Sin(x); y = Cosh(a); output y", NULL)};
    clika_session_set_node_hook(seen.session, cancel_after_a_node, &seen);
    assert_fails(run_with(seen.session, "x=f32[1]{0}"), CLIKA_CANCELLED, "cancelled");
    assert_fails(run_with(seen.session, ""), CLIKA_CANCELLED, "cancelled");
    assert_int_equal(seen.nodes, 1);
    clika_session_set_node_hook(seen.session, NULL, NULL);
    clika_session_set_cancelled(seen.session, false);
    assert_ok(run_with(seen.session, ""));
    assert_output(seen.session, 0, "f32[1]{1}");
}

static void options_are_versioned_by_size(void **state)
{
    struct {
        clika_options known;
        uint64_t later;
    } newer = {{.size = sizeof newer}};
    assert_ok(try_compile(sum, NULL, &newer.known));
    newer.later = 1;
    assert_fails(try_compile(sum, NULL, &newer.known), CLIKA_UNSUPPORTED, "does not know");
    assert_fails(try_compile(sum, NULL, &(clika_options){0}), CLIKA_INVALID_ARGUMENT, "size");
    assert_fails(try_compile(sum, NULL, OPTIONS(.flags = 1U << 30)), CLIKA_UNSUPPORTED, "flags");
    assert_fails(try_compile(sum, NULL, OPTIONS(.precision = 4)), CLIKA_UNSUPPORTED, "precision");
    assert_fails(try_compile(sum, NULL, OPTIONS(.threads = -1)), CLIKA_INVALID_ARGUMENT, "threads");
    assert_fails(try_compile(sum, NULL, OPTIONS(.kernels = "fast")), CLIKA_INVALID_ARGUMENT, "\"fast\"");

    const clika_graph *compiled = compile_text(sum, NULL, OPTIONS(.threads = 3, .kernels = "openblas"));
    assert_int_equal(clika_graph_threads(compiled), 3);
    assert_string_equal(clika_graph_kernels(compiled), "openblas");
    clika_session *session;
    clika_session_options options = {sizeof options, .flags = 2};
    assert_fails(clika_session_create(compiled, &options, &session, &last_error), CLIKA_UNSUPPORTED, "flags");
}

static void output_ports_follow_the_graph_and_not_stale_declarations(void **state)
{
    const char *model = "input x: f32[n, 3], f: f32[k]; y = Concat<axis=0>(x, x); output y: f32[twice, 7], f";
    const clika_graph *compiled = compile_text(model, new_specs("n=1:2:4"), NULL);
    const clika_dim_domain *dims = clika_graph_output(compiled, 0)->dims;
    assert_true(dims[0].kind == CLIKA_DIM_RANGE && dims[0].min == 2 && dims[0].opt == 4 && dims[0].max == 8);
    assert_string_equal(dims[0].name, "twice");
    assert_true(dims[1].kind == CLIKA_DIM_FIXED && dims[1].max == 3);
    assert_int_equal(clika_graph_output(compiled, 1)->dims[0].kind, CLIKA_DIM_FREE);
}

static void sequences_and_optionals_are_ports(void **state)
{
    clika_session *session = open_text("input list: seq f32, maybe: optional f32[1]\n"
                                       "longer = SequenceInsert(list, f32[]{7}, 0); has = OptionalHasElement(maybe)\n"
                                       "output longer, has, maybe",
                                       NULL);
    assert_fails(bind_text(session, "list", "f32[1]{1}"), CLIKA_INVALID_ARGUMENT, "clika_session_bind_sequence");
    assert_fails(clika_session_bind_sequence(session, "list", &(clika_sequence){true, 1, tensor_from_text("i64[]{1}")},
                                             &last_error),
                 CLIKA_INVALID_ARGUMENT, "dtype");
    assert_ok(clika_session_bind_sequence(session, "list", &(clika_sequence){true, 1, tensor_from_text("f32[2]{1, 2}")},
                                          &last_error));
    assert_ok(clika_session_bind_sequence(session, "maybe", &(clika_sequence){0}, &last_error));
    assert_ok(run_with(session, ""));
    clika_session_unbind_all(session);

    const clika_sequence *longer = clika_session_output_sequence(session, 0);
    assert_int_equal(longer->count, 2);
    assert_tensors_close(&longer->items[0], tensor_from_text("f32[]{7}"), 0);
    assert_tensors_close(&longer->items[1], tensor_from_text("f32[2]{1, 2}"), 0);
    assert_output(session, 1, "bool[]{0}");
    assert_false(clika_session_output_sequence(session, 2)->present);
    assert_null(clika_session_output(session, 0));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(objects_can_be_destroyed_in_any_order),
        cmocka_unit_test(null_arguments_are_refused_or_ignored),
        cmocka_unit_test(a_wrong_tensor_is_refused_with_its_cause),
        cmocka_unit_test(a_refusal_unbinds_that_input_alone),
        cmocka_unit_test(the_error_is_written_only_on_failure),
        cmocka_unit_test(bound_data_is_read_at_each_run),
        cmocka_unit_test(its_own_outputs_cannot_be_bound),
        cmocka_unit_test(a_plan_gives_shapes_and_reads_no_data),
        cmocka_unit_test(a_plan_works_out_shapes_for_an_unknown_rank),
        cmocka_unit_test(a_plan_names_the_node_that_refuses_even_if_it_was_optimized_away),
        cmocka_unit_test(shapes_that_break_an_assumption_take_the_general_program),
        cmocka_unit_test(the_general_program_is_sized_without_the_assumptions),
        cmocka_unit_test(an_optimized_convolution_takes_an_empty_picture_as_the_plain_one_does),
        cmocka_unit_test(outputs_go_straight_into_the_hosts_buffer),
        cmocka_unit_test(a_cancel_takes_effect_within_one_node_and_lasts),
        cmocka_unit_test(options_are_versioned_by_size),
        cmocka_unit_test(output_ports_follow_the_graph_and_not_stale_declarations),
        cmocka_unit_test(sequences_and_optionals_are_ports),
    };
    return cmocka_run_group_tests(tests, NULL, close_sessions);
}
