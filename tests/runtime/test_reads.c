/* clika_specs_read, read_at and read_masked: what the host gets, for any model. */
#include "tests/support/networks.h"
#include "tests/support/sessions.h"

static const char *const two_outputs = "input x: f32[n, t], m: i64[n, t]; a = Neg(x); b = Exp(x); output a, b";

static clika_session *open_reading(const char *model, const clika_specs *specs)
{
    return open_session(compile_text(model, specs, NULL));
}

static bool runs_operator(const clika_graph *compiled, const char *name)
{
    bool found = false;
    for (size_t i = 0; clika_graph_operator(compiled, i); i++)
        found |= __builtin_strcmp(clika_graph_operator(compiled, i)->name, name) == 0;
    return found;
}

static void an_unread_output_keeps_its_shape_and_is_not_computed(void **state)
{
    for (uint64_t flags = 0; flags <= CLIKA_NO_OPTIMIZE; flags++) {
        const clika_graph *compiled =
            compile_text(two_outputs, clika_specs_read(new_specs(NULL), "a"), OPTIONS(.flags = flags));
        assert_false(runs_operator(compiled, "Exp"));
        assert_false(clika_graph_output(compiled, 0)->unread);
        assert_true(clika_graph_output(compiled, 1)->unread);
        clika_session *session = open_session(compiled);
        assert_ok(run_with(session, "x=f32[1,2]{1, 2}; m=i64[1,2]{1}"));
        assert_output(session, 0, "f32[1,2]{-1, -2}");
        assert_output_shape(session, 1, "1x2");
        assert_null(clika_session_output(session, 1)->data);
        float room[2];
        assert_fails(clika_session_bind_output(session, "b", room, sizeof room, &last_error), CLIKA_INVALID_ARGUMENT,
                     "no plain data");
    }
}

static void unread_outputs_of_every_kind_have_no_data(void **state)
{
    const char *model = "input x: f32[n]; y = Neg(x); found = NonZero(x); words = Cast<to=string>(x)\n"
                        "list = SequenceConstruct(x, x); const c = f32[2]{1}; output y, found, words, list, x, c";
    clika_session *session = open_reading(model, clika_specs_read(new_specs("n=1:2:4"), "y"));
    assert_ok(run_with(session, "x=f32[3]{1, 0, 2}"));
    const char *const shapes[] = {[1] = "1x2", [2] = "3", [4] = "3", [5] = "2"};
    for (size_t i = 1; i < COUNT_OF(shapes); i++) {
        if (!shapes[i])
            continue;
        assert_output_shape(session, i, shapes[i]);
        assert_null(clika_session_output(session, i)->data);
    }
    assert_null(clika_session_output_sequence(session, 3));
}

static void a_position_keeps_the_rank(void **state)
{
    const char *inputs = "x=f32[2,3]{1, 2, 3, 4, 5, 6}; m=i64[2,3]{1}";
    const struct {
        int32_t axis;
        int64_t index;
        const char *expected;
    } reads[] = {{1, 0, "f32[2,1]{-1, -4}"}, {1, -1, "f32[2,1]{-3, -6}"}, {-2, 1, "f32[1,3]{-4, -5, -6}"}};
    for (size_t i = 0; i < COUNT_OF(reads); i++) {
        clika_session *session =
            open_reading(two_outputs, clika_specs_read_at(new_specs(NULL), "a", reads[i].axis, reads[i].index));
        assert_ok(run_with(session, inputs));
        assert_output(session, 0, reads[i].expected);
    }
}

static void a_position_that_the_request_lacks_is_invalid_input(void **state)
{
    clika_session *session = open_reading(two_outputs, clika_specs_read_at(new_specs("n=1, t=0:2:8"), "a", 1, 2));
    assert_fails(run_with(session, "x=f32[1,2]{1}; m=i64[1,2]{1}"), CLIKA_INVALID_INPUT, "index 2 is out of range");
    assert_ok(run_with(session, "x=f32[1,3]{1, 2, 3}; m=i64[1,3]{1}"));
    assert_output(session, 0, "f32[1,1]{-3}");

    session =
        open_reading("input x: f32[n]; y = NonZero(x); output y", clika_specs_read_at(new_specs(NULL), "y", 1, -1));
    assert_ok(run_with(session, "x=f32[4]{1, 0, 1, 0}"));
    assert_output(session, 0, "i64[1,1]{2}");
    assert_fails(run_with(session, "x=f32[4]{0}"), CLIKA_INVALID_INPUT, "out of range");
}

static void rows_that_mix_are_selected_at_the_end(void **state)
{
    const char *model = "input x: f32[n, t], m: f32[n, t]; y = CumSum(x, 1); output y";
    clika_session *session = open_reading(model, clika_specs_read_at(new_specs(NULL), "y", 1, -1));
    assert_ok(run_with(session, "x=f32[1,3]{1, 2, 3}; m=f32[1,3]{1}"));
    assert_output(session, 0, "f32[1,1]{6}");
    session = open_reading(model, clika_specs_read_masked(new_specs(NULL), "y", "m"));
    assert_ok(run_with(session, "x=f32[1,3]{1, 2, 3}; m=f32[1,3]{0.5, 0, -1}"));
    assert_output(session, 0, "f32[1,3]{1, 0, 6}");
    assert_fails(run_with(session, "m=f32[1,2]{1}"), CLIKA_INVALID_INPUT, "the mask and the output");
}

static void a_mask_and_a_position_combine(void **state)
{
    clika_specs *specs = clika_specs_read_at(clika_specs_read_masked(new_specs(NULL), "a", "m"), "a", 1, -1);
    clika_session *session = open_reading(two_outputs, clika_specs_merge(new_specs(NULL), specs));
    assert_ok(run_with(session, "x=f32[2,2]{1, 2, 3, 4}; m=i64[2,2]{1, 0, 1, 1}"));
    assert_output(session, 0, "f32[2,1]{0, -4}");
}

static void reads_work_on_any_type_and_on_unknown_ranks(void **state)
{
    const char *model = "input x: string, m: bool[n]; y = Identity(x); output y";
    clika_specs *specs = clika_specs_read_at(clika_specs_read_masked(new_specs(NULL), "y", "m"), "y", -1, 1);
    clika_session *session = open_reading(model, specs);
    assert_ok(bind_text(session, "x", "string[2,2]{\"a\", \"b\", \"c\", \"d\"}"));
    assert_ok(bind_text(session, "m", "bool[2]{0, 1}"));
    assert_ok(clika_session_plan(session, &last_error));
    assert_output_shape(session, 0, "2x1");
    assert_ok(clika_session_run(session, &last_error));
    assert_output(session, 0, "string[2,1]{\"\", \"d\"}");
}

static void a_link_keeps_the_whole_of_what_is_partly_read(void **state)
{
    const char *model = "input x: f32[3], sum: f32[3]; next = Add(sum, x); other = Neg(x); output next, other";
    clika_specs *specs = clika_specs_link(new_specs(NULL), "next", "sum");
    clika_session *session = open_reading(model, clika_specs_read_at(specs, "next", 0, 2));
    assert_ok(run_with(session, "x=f32[3]{1, 2, 3}"));
    assert_ok(run_with(session, "x=f32[3]{1, 2, 3}"));
    assert_output(session, 0, "f32[1]{6}");

    session = open_reading(model, clika_specs_read(clika_specs_link(new_specs(NULL), "next", "sum"), "other"));
    assert_ok(run_with(session, "x=f32[3]{1, 2, 3}"));
    assert_output(session, 0, "f32[3]{1, 2, 3}");
}

static void faulty_reads_fail_the_compile(void **state)
{
    const struct {
        const clika_specs *specs;
        const char *message;
    } faults[] = {
        {clika_specs_read(new_specs(NULL), "c"), "names the output \"c\""},
        {clika_specs_read_masked(new_specs(NULL), "a", "mask"), "names the input \"mask\""},
        {clika_specs_read_at(new_specs(NULL), "a", 2, 0), "output \"a\" cannot be read so"},
        {clika_specs_read_at(new_specs("t=4"), "a", 1, 4), "index 4 is out of range"},
        {clika_specs_read_at(clika_specs_read_at(new_specs(NULL), "a", 0, 0), "a", 1, 0), "two positions"},
        {clika_specs_read_masked(clika_specs_read_masked(new_specs(NULL), "a", "m"), "a", "x"), "two masks"},
    };
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        assert_fails(try_compile(two_outputs, faults[i].specs, NULL), CLIKA_INVALID_SPECS, faults[i].message);
    assert_fails(try_compile(two_outputs, clika_specs_read(new_specs(NULL), NULL), NULL), CLIKA_INVALID_ARGUMENT,
                 "NULL");
    clika_specs *cached = clika_specs_read_at(clika_specs_link_kv(new_specs(NULL)), "present.0.key", 2, -1);
    assert_fails(try_compile(small_decoder, cached, NULL), CLIKA_INVALID_SPECS, "a linked cache has no data");
}

static void assert_bound_falls(const char *model, const char *inputs)
{
    const char *bindings = "t=1:8:256";
    const clika_graph *whole = compile_text(model, new_specs(bindings), NULL);
    const clika_graph *last = compile_text(model, clika_specs_read_at(new_specs(bindings), "y", 1, -1), NULL);
    assert_in_range(clika_graph_memory(last)->session_bytes, 1, clika_graph_memory(whole)->session_bytes / 8);
    clika_session *sessions[] = {open_session(whole), open_session(last)};
    assert_ok(run_with(sessions[0], inputs));
    assert_ok(run_with(sessions[1], inputs));
    clika_tensor expected = *clika_session_output(sessions[0], 0);
    expected.data = (const float *)expected.data + (expected.shape[1] - 1) * expected.shape[2];
    expected.shape[1] = 1;
    assert_tensors_close(clika_session_output(sessions[1], 0), &expected, 1e-5);
}

static void the_bound_falls_with_the_logits(void **state)
{
    const char *head = "MatMul(Tanh(CumSum(x, 1)), f32[8,2048]{random})";
    assert_bound_falls(text("input x: f32[1, t, 8]; y = %s; output y", head), "x=f32[1,5,8]{random}");
    assert_bound_falls(text("input x: f32[1, t, 8], c: bool[]; y = If<then_branch={a = %s; output a}, "
                            "else_branch={b = Neg(%s); output b}>(c); output y",
                            head, head),
                       "x=f32[1,5,8]{random}; c=bool[]{0}");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_unread_output_keeps_its_shape_and_is_not_computed),
        cmocka_unit_test(unread_outputs_of_every_kind_have_no_data),
        cmocka_unit_test(a_position_keeps_the_rank),
        cmocka_unit_test(a_position_that_the_request_lacks_is_invalid_input),
        cmocka_unit_test(rows_that_mix_are_selected_at_the_end),
        cmocka_unit_test(a_mask_and_a_position_combine),
        cmocka_unit_test(reads_work_on_any_type_and_on_unknown_ranks),
        cmocka_unit_test(a_link_keeps_the_whole_of_what_is_partly_read),
        cmocka_unit_test(faulty_reads_fail_the_compile),
        cmocka_unit_test(the_bound_falls_with_the_logits),
    };
    return cmocka_run_group_tests(tests, NULL, close_sessions);
}
