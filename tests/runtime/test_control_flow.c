/* Subgraphs, functions, and how a graph's names are resolved. */
#include <pthread.h>

#include "tests/support/sessions.h"

static void nodes_may_come_in_any_order(void **state)
{
    assert_computes("input x: f32[1], c: bool[]\n"
                    "y = If<then_branch={t = Neg(b); output t}, else_branch={output a}>(c)\n"
                    "b = Add(a, a); a = Abs(x); output y",
                    "f32[1]{-2}; bool[]{1}", "f32[1]{-4}");
}

static void broken_graphs_are_refused_with_their_cause(void **state)
{
    assert_refuses("input x: f32[1]; a = Add(x, b); b = Neg(a); output b", "", CLIKA_INVALID_MODEL, "cycle");
    assert_refuses("input x: f32[1]; a = Add(x, b); output a", "", CLIKA_INVALID_MODEL, "nothing defines \"b\"");
    assert_refuses("input x: f32[1]; a = Neg(x); a = Abs(x); output a", "", CLIKA_INVALID_MODEL, "more than one");
    assert_refuses("input x: f32[2]; a = Add(x, f32[3]{1}); output a", "", CLIKA_INVALID_MODEL, "node \"a\" (Add)");
    assert_refuses("input x: f32[2]; a = Add(x, 1); output a", "", CLIKA_INVALID_MODEL, "input 1 is i64");
    assert_refuses("input x: f32[2]; a = Neg(x, x); output a", "", CLIKA_UNSUPPORTED, "at most 1");
    assert_refuses("function my.F(a) -> b {b = my.F(a)}; input x: f32[1]; y = my.F(x); output y", "", CLIKA_UNSUPPORTED,
                   "calls itself");
}

static void functions_take_attributes_defaults_and_absent_inputs(void **state)
{
    assert_computes("function my.Leak<slope=0.5>(a, top) -> b {t = LeakyRelu<alpha=@slope>(a); b = Clip(t, _, top)}\n"
                    "input x: f32[2]; t = my.Leak(x); y = my.Leak<slope=0.25>(t, 1.0); output y",
                    "f32[2]{-8, 3}", "f32[2]{-1, 1}");
}

static void a_subgraph_name_hides_the_outer_one(void **state)
{
    assert_computes(
        "input x: f32[1], c: bool[]\n"
        "y = If<then_branch={t = Neg(x); u = Add(t, t); output u}, else_branch={output x}>(c); t = Abs(y); output y, t",
        "f32[1]{3}; bool[]{1}", "f32[1]{-6}; f32[1]{6}");
}

static void a_branch_fails_only_when_it_is_taken(void **state)
{
    const char *model = "input x: f32[n], c: bool[]\n"
                        "y = If<then_branch={t = Reshape(x, [2, -1]); output t}, else_branch={output x}>(c); output y";
    assert_computes(model, "f32[3]{1}; bool[]{0}", "f32[3]{1}");
    assert_computes(model, "f32[4]{1}; bool[]{1}", "f32[2,2]{1}");
    assert_refuses(model, "f32[3]{1}; bool[]{1}", CLIKA_INVALID_INPUT, "node \"t\" (Reshape)");
}

static void a_condition_on_fixed_shapes_picks_its_branch_at_compile(void **state)
{
    const char *model = "input x: f32[n, 2]\n"
                        "y = If<then_branch={t = Neg(x); output t}, else_branch={t = Abs(x); output "
                        "t}>(Equal(Shape<end=1>(x), [1])); output y";
    assert_operators(model, "n=1", "Neg");
    assert_operators(model, "n=2:2:9", "Abs");
    assert_operators(model, "n=1:2:9", "Abs, If, Neg");
}

static void branches_share_their_packed_weights(void **state)
{
    const char *model =
        "input x: f32[1, 256], c: bool[]; const w = f32[256,256]{random}\n"
        "y = If<then_branch={t = MatMul(x, w); output t}, else_branch={t = MatMul(Neg(x), w); output t}>(c); output y";
    assert_int_equal(clika_graph_memory(compile_text(model, NULL, NULL))->weight_bytes, 256 * 256 * sizeof(float));
    assert_matches_unoptimized(model, NULL, "f32[1,256]{random}; bool[]{0}", 1e-5);
}

static void a_loop_carries_values_that_swap_and_grow(void **state)
{
    const char *model =
        "input n: i64[], a0: f32[1], b0: f32[1]; step = Neg(a0)\n"
        "a, b, seen, counts = Loop<body={input i: i64[], go: bool[], p: f32, q: f32, list: f32\n"
        "  s = Sub(p, step); longer = Concat<axis=0>(list, q); output go, q, s, longer, i}>(n, _, a0, b0, f32[0]{})\n"
        "output a, b, seen, counts";
    assert_computes(model, "i64[]{3}; f32[1]{1}; f32[1]{10}",
                    "f32[1]{11}; f32[1]{3}; f32[3]{10, 2, 11}; i64[3]{0, 1, 2}");
    assert_computes(model, "i64[]{0}; f32[1]{1}; f32[1]{10}", "f32[1]{1}; f32[1]{10}; f32[0]{}; i64[0]{}");
}

static void a_loop_stops_on_its_condition_and_may_change_rank(void **state)
{
    assert_computes("input x: f32[]\n"
                    "y = Loop<body={input i: i64[], go: bool[], v: f32; more = Less(i, 2); w = Unsqueeze(v, [0]); "
                    "output more, w}>(_, bool[]{1}, x); output y",
                    "f32[]{5}", "f32[1,1,1]{5}");
    assert_refuses(
        "input n: i64[]; y = Loop<body={input i: i64[], go: bool[]; r = Range(0, i, 1); output go, r}>(n, _); output y",
        "i64[]{3}", CLIKA_INVALID_INPUT, "changes its shape");
}

static void loops_nest_and_read_outer_values_in_every_iteration(void **state)
{
    assert_computes(
        "input x: f32[2]; twice = Add(x, x)\n"
        "y = Loop<body={input i: i64[], go: bool[], v: f32[2]\n"
        "  w = Loop<body={input j: i64[], on: bool[], u: f32[2]; t = Neg(Neg(Add(u, twice))); output on, t}>(2, _, v)\n"
        "  z = Abs(Add(w, 1.0)); output go, z}>(3, _, x); output y",
        "f32[2]{1, 2}", "f32[2]{16, 29}");
}

static void *cancel(void *session)
{
    clika_session_set_cancelled(session, true);
    return NULL;
}

static void start_cancelling(void *context, const clika_node_timing *timing)
{
    pthread_t other;
    assert_int_equal(pthread_create(&other, NULL, cancel, context), 0);
    pthread_join(other, NULL);
}

static void an_endless_loop_can_be_cancelled(void **state)
{
    const char *model = "input x: f32[]; y = Loop<body={input i: i64[], go: bool[], v: f32[]; w = Neg(v); output go, "
                        "w}>(_, _, x); output y";
    clika_session *session = open_session(compile_text(model, NULL, NULL));
    clika_session_set_node_hook(session, start_cancelling, session);
    assert_fails(run_with(session, "x=f32[]{1}"), CLIKA_CANCELLED, "cancelled");
}

static void scan_follows_its_axes_and_directions(void **state)
{
    assert_computes("input x: f32[2, n]\n"
                    "total, running = Scan<num_scan_inputs=1, scan_input_axes=[1], scan_input_directions=[1], "
                    "scan_output_axes=[-1],"
                    " scan_output_directions=[1], body={input s: f32[2], item: f32[2]; t = Add(s, item); output t, "
                    "t}>(f32[2]{0}, x)\n"
                    "output total, running",
                    "f32[2,3]{1, 2, 3, 10, 20, 30}", "f32[2]{6, 60}; f32[2,3]{6, 5, 3, 60, 50, 30}");
}

static void lists_of_known_length_leave_no_sequence(void **state)
{
    const char *model =
        "input x: f32[n, 5]; parts = SplitToSequence<axis=1>(x, 2)\n"
        "list = SequenceInsert(SequenceInsert(SequenceEmpty(), SequenceAt(parts, -1)), SequenceAt(parts, 0))\n"
        "y = ConcatFromSequence<axis=1>(list); output y";
    assert_operators(model, "n=1:1:4", "Concat, Split");
    assert_computes(model, "f32[1,5]{1, 2, 3, 4, 5}", "f32[1,3]{5, 1, 2}");
}

static void lists_of_any_length_are_split_edited_and_joined(void **state)
{
    const char *model = "input x: f32[2, n], at: i64[]; parts = SplitToSequence<axis=1, keepdims=0>(x)\n"
                        "y = ConcatFromSequence<axis=-1, new_axis=1>(SequenceErase(parts, at)); count = "
                        "SequenceLength(parts); output y, count";
    assert_computes(model, "f32[2,3]{1, 2, 3, 4, 5, 6}; i64[]{-2}", "f32[2,2]{1, 3, 4, 6}; i64[]{3}");
    assert_refuses(model, "f32[2,3]{1}; i64[]{3}", CLIKA_INVALID_INPUT, "position 3 is outside a sequence of 3");
    assert_refuses(model, "f32[2,1]{1}; i64[]{0}", CLIKA_INVALID_INPUT, "empty");
}

static void large_tensors_of_a_size_from_data_reuse_their_memory(void **state)
{
    const char *model = "input size: i64[1]; a = Add(Expand(1.0, size), Cast<to=f32>(Range(0, Squeeze(size), 1)))\n"
                        "b = Neg(a); c = Max(b, Abs(b)); y = ReduceMax(Sub(Add(c, c), b)); output y";
    assert_computes(model, "i64[1]{100000}", "f32[1]{300000}");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nodes_may_come_in_any_order),
        cmocka_unit_test(broken_graphs_are_refused_with_their_cause),
        cmocka_unit_test(functions_take_attributes_defaults_and_absent_inputs),
        cmocka_unit_test(a_subgraph_name_hides_the_outer_one),
        cmocka_unit_test(a_branch_fails_only_when_it_is_taken),
        cmocka_unit_test(a_condition_on_fixed_shapes_picks_its_branch_at_compile),
        cmocka_unit_test(branches_share_their_packed_weights),
        cmocka_unit_test(a_loop_carries_values_that_swap_and_grow),
        cmocka_unit_test(a_loop_stops_on_its_condition_and_may_change_rank),
        cmocka_unit_test(loops_nest_and_read_outer_values_in_every_iteration),
        cmocka_unit_test(an_endless_loop_can_be_cancelled),
        cmocka_unit_test(scan_follows_its_axes_and_directions),
        cmocka_unit_test(lists_of_known_length_leave_no_sequence),
        cmocka_unit_test(lists_of_any_length_are_split_edited_and_joined),
        cmocka_unit_test(large_tensors_of_a_size_from_data_reuse_their_memory),
    };
    return cmocka_run_group_tests(tests, NULL, close_sessions);
}
