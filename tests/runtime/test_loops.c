/* Loops and scans: their memory bound, and the values that they carry. */
#include <string.h>

#include "tests/support/allocations.h"
#include "tests/support/sessions.h"

/* ---- Recurrent layers as tf2onnx writes them ---- */

/* Counters are i32 and compared as floats. A TensorList is read by Gather, and filled through a scan output. */
static const char counted_steps[] =
    "steps = Squeeze(Slice(Cast<to=i32>(Shape(x)), [0], [1], [0]), [0]); some = Less(0.0, Cast<to=f32>(steps))\n"
    "rows = Slice(Cast<to=i32>(Shape(x)), [1], [2], [0])\n"
    "zeros = Expand(0.0, Cast<to=i64>(Concat<axis=0>(rows, i32[1]{4})))\n";
static const char next_step[] =
    "later = Add(time, i32[]{1})\n"
    "more = And(Less(Cast<to=f32>(i), Cast<to=f32>(steps)), Less(Cast<to=f32>(later), Cast<to=f32>(limit)))\n";

static const char gru_weights[] = "input x: f32[t, n, 3]; const w = f32[3,12]{random}; const r = f32[4,12]{random}\n";
static const char lstm_weights[] =
    "input x: f32[t, n, 3], lengths: i32[n]; const w = f32[3,16]{random}; const r = f32[4,16]{random}\n";

static const char *keras_gru(void)
{
    return text("%s%s"
                "a, last, b, c, d, all = Loop<body={\n"
                "  input i: i64[], go: bool[], time: i32[], h: f32, limit: i32[], kernel: f32, recurrent: f32\n%s"
                "  xz, xr, xh = Split<axis=-1, num_outputs=3>(MatMul(Gather(x, time), kernel))\n"
                "  hz, hr, hh = Split<axis=-1, num_outputs=3>(MatMul(h, recurrent)); z = Sigmoid(Add(xz, hz))\n"
                "  next = Add(Mul(z, h), Mul(Sub(1.0, z), Tanh(Add(xh, Mul(Sigmoid(Add(xr, hr)), hh)))))\n"
                "  item = Identity(next); output more, later, next, limit, kernel, recurrent, item\n"
                "}>(Cast<to=i64>(steps), And(some, some), i32[]{0}, zeros, steps, w, r); output all, last",
                gru_weights, counted_steps, next_step);
}

static const char *keras_masked_lstm(void)
{
    return text("%s%s"
                "mask = Less(Unsqueeze(Range(i32[]{0}, steps, i32[]{1}), [1, 2]), Unsqueeze(lengths, [1]))\n"
                "a, last, b, c, d, e, all = Loop<body={\n"
                "  input i: i64[], go: bool[], time: i32[], h: f32, cell: f32, limit: i32[], u: f32, v: f32\n%s"
                "  gi, go2, gf, gc = Split<axis=1, num_outputs=4>(Add(MatMul(Gather(x, time), u), MatMul(h, v)))\n"
                "  fresh = Add(Mul(Sigmoid(gf), cell), Mul(Sigmoid(gi), Tanh(gc)))\n"
                "  out = Mul(Sigmoid(go2), Tanh(fresh)); live = Tile(Gather(mask, time), [1, 4])\n"
                "  h2 = Where(live, out, h); cell2 = Where(live, fresh, cell); item = Mul(out, Cast<to=f32>(live))\n"
                "  output more, later, h2, cell2, limit, u, v, item\n"
                "}>(9223372036854775807, some, i32[]{0}, zeros, zeros, steps, w, r); output all, last",
                lstm_weights, counted_steps, next_step);
}

static const char *as_one_operator(const char *weights, const char *op, const char *rest)
{
    return text("%s y, h = %s(x, Unsqueeze(Transpose(w), [0]), Unsqueeze(Transpose(r), [0])%s)\n"
                "all = Squeeze(y, [1]); last = Squeeze(h, [0]); output all, last",
                weights, op, rest);
}

static clika_session *open_bounded(const char *model, const char *bindings, const clika_options *options)
{
    const clika_graph *compiled = compile_text(model, new_specs(bindings), options);
    if (!clika_graph_memory(compiled)->bounded)
        fail_test("there is no bound: %s", clika_graph_memory(compiled)->unbounded_reason);
    return open_session(compiled);
}

static void assert_runs_without_allocating(clika_session *session)
{
    watch_system_use(0);
    assert_ok(clika_session_run(session, &last_error));
    assert_int_equal(system_use_since().requests, 0);
}

static void assert_bounded_like(const char *looped, const char *reference, bool masked)
{
    static const char *const requests[][2] = {{"f32[1,1,3]{random}", "i32[1]{1}"},
                                              {"f32[9,3,3]{random}", "i32[3]{9, 4, 1}"},
                                              {"f32[4,2,3]{random}", "i32[2]{2, 3}"}};
    for (uint64_t optimizes = 0; optimizes < 2; optimizes++) {
        const clika_options *options = OPTIONS(.flags = optimizes ? 0 : CLIKA_NO_OPTIMIZE);
        clika_session *session = open_bounded(looped, "t=1:4:9, n=1:1:3", options);
        for (size_t i = 0; i < COUNT_OF(requests); i++) {
            const char *inputs = masked ? text("%s; %s", requests[i][0], requests[i][1]) : requests[i][0];
            const clika_tensor *expected = run_model(reference, NULL, NULL, inputs);
            assert_ok(bind_text(session, "x", requests[i][0]));
            if (masked)
                assert_ok(bind_text(session, "lengths", requests[i][1]));
            assert_runs_without_allocating(session);
            for (size_t output = 0; output < 2; output++)
                assert_tensors_close(clika_session_output(session, output), &expected[output], 1e-5);
        }
    }
}

static void a_keras_gru_is_bounded_and_never_allocates(void **state)
{
    assert_bounded_like(keras_gru(), as_one_operator(gru_weights, "GRU<linear_before_reset=1>", ""), false);
}

static void a_masked_keras_lstm_is_bounded_and_never_allocates(void **state)
{
    assert_bounded_like(keras_masked_lstm(), as_one_operator(lstm_weights, "LSTM", ", _, lengths"), true);
}

static void a_plan_knows_the_length_of_a_counted_loop(void **state)
{
    clika_session *session = open_bounded(keras_gru(), "t=1:4:9, n=1:1:3", NULL);
    assert_ok(bind_text(session, "x", "f32[7,2,3]{0}"));
    assert_ok(clika_session_plan(session, &last_error));
    assert_output_shape(session, 0, "7x2x4");
}

/* ---- Other bounds ---- */

static void assert_bounded_run(const char *model, const char *x, const char *expected)
{
    clika_session *session = open_bounded(model, "n=0:2:6", NULL);
    assert_ok(bind_text(session, "x", x));
    assert_runs_without_allocating(session);
    assert_output(session, 0, expected);
    assert_computes(model, x, expected);
}

static const char *over_items(const char *type, const char *initial, const char *trip, const char *result)
{
    return text(
        "input x: f32[n]; v = Loop<body={input i: i64[], go: bool[], kept: %s; item = Gather(x, Unsqueeze(i, [0]))\n"
        "%s}>(Size(x), bool[]{1}, %s); y = %s; output y",
        type, trip, initial, result);
}

static const char *over_floats(const char *initial, const char *trip)
{
    return over_items("f32", initial, trip, "Identity(v)");
}

static void a_scan_is_bounded(void **state)
{
    const char *model = "input x: f32[n]; s, y = Scan<num_scan_inputs=1, body={input sum: f32[], item: f32[]\n"
                        "t = Add(sum, item); output t, t}>(0.0, x); output y";
    assert_bounded_run(model, "f32[3]{1, 2, 3}", "f32[3]{1, 3, 6}");
    assert_bounded_run(model, "f32[0]{}", "f32[0]{}");
}

static void a_loop_that_may_stop_early_is_bounded_by_its_count(void **state)
{
    const char *model = over_floats("f32[0]{}", "next = Concat<axis=0>(kept, item); more = Less(item, 3.0)\n"
                                                "output more, next");
    assert_bounded_run(model, "f32[6]{1, 2, 5, 1, 1, 1}", "f32[3]{1, 2, 5}");
    assert_bounded_run(model, "f32[6]{1}", "f32[6]{1}");
}

static void values_that_grow_at_either_end_are_bounded(void **state)
{
    const char *x = "f32[3]{1, 2, 3}";
    assert_bounded_run(over_floats("f32[1]{9}", "next = Concat<axis=0>(item, kept); output go, next"), x,
                       "f32[4]{3, 2, 1, 9}");
    const char *summing = over_floats("f32[1]{9}", "next = Concat<axis=0>(kept, Add(ReduceSum(kept), item))\n"
                                                   "output go, next");
    assert_bounded_run(summing, x, "f32[4]{9, 10, 21, 43}");
    assert_bounded_run(summing, "f32[0]{}", "f32[1]{9}");
}

static void a_list_that_a_loop_fills_is_bounded(void **state)
{
    assert_bounded_run(over_items("seq f32", "SequenceEmpty()",
                                  "next = SequenceInsert(kept, Neg(item)); output go, next",
                                  "ConcatFromSequence<axis=0, new_axis=1>(v)"),
                       "f32[3]{1, 2, 3}", "f32[3,1]{-1, -2, -3}");
}

static void a_table_that_a_loop_scatters_into_is_bounded(void **state)
{
    const char *model = over_floats("x", "before = Gather(kept, Unsqueeze(Sub(i, 1), [0]))\n"
                                         "next = ScatterND(kept, Reshape(i, [1, 1]), Add(before, item))\n"
                                         "output go, next");
    assert_bounded_run(model, "f32[4]{1, 2, 3, 4}", "f32[4]{5, 7, 10, 14}");
}

static void a_table_is_not_overwritten_while_its_old_rows_are_needed(void **state)
{
    static const char *const readers[] = {"old = Identity(kept)", "old = Neg(Neg(kept))", "old = Max(kept, next)"};
    for (size_t i = 0; i < COUNT_OF(readers); i++) {
        const char *model = text("input x: f32[n]; v, y = Loop<body={input i: i64[], go: bool[], kept: f32\n"
                                 "next = ScatterND(kept, Reshape(i, [1, 1]), f32[1]{0}); %s\n"
                                 "output go, next, old}>(Size(x), _, x); output y",
                                 readers[i]);
        assert_bounded_run(model, "f32[3]{1, 2, 3}", "f32[3,3]{1, 2, 3, 0, 2, 3, 0, 0, 3}");
    }
    assert_bounded_run(over_floats("x", "next = ScatterElements(kept, [1, 2, 0], kept); output go, next"),
                       "f32[3]{1, 2, 3}", "f32[3]{1, 2, 3}");
}

static void a_loop_whose_stacks_or_values_nothing_limits_is_unbounded(void **state)
{
    const char *stacking = "input n: i64[]; y = Loop<body={input i: i64[], go: bool[]; output go, i}>(n, _); output y";
    assert_false(clika_graph_memory(compile_text(stacking, NULL, NULL))->bounded);
    const char *doubling = over_floats("f32[1]{1}", "next = Concat<axis=0>(kept, kept); output go, next");
    assert_false(clika_graph_memory(compile_text(doubling, new_specs("n=1:2:60"), NULL))->bounded);
    assert_computes(doubling, "f32[7]{0}", "f32[128]{1}");
}

/* ---- Trips ---- */

static void conditions_on_counters_give_onnx_its_trips(void **state)
{
    static const struct {
        const char *condition, *trips;
    } cases[] = {{"Less(later, Size(x))", "i64[2]{2, 3}"},
                 {"LessOrEqual(later, Size(x))", "i64[3]{2, 3, 4}"},
                 {"Greater(Size(x), i)", "i64[5]{2, 3, 4, 5, 6}"},
                 {"Less(later, 0)", "i64[1]{2}"},
                 {"Less(Sub(Size(x), i), 5)", "i64[6]{2, 3, 4, 5, 6, 7}"},
                 {"Less(Cast<to=f32>(later), 3.5)", "i64[2]{2, 3}"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_computes(text("input x: f32[n]; a, y = Loop<body={input i: i64[], go: bool[], k: i64[]\n"
                             "later = Add(k, 1); more = %s; output more, later, k}>(6, bool[]{1}, 2); output y",
                             cases[i].condition),
                        "f32[4]{0}", cases[i].trips);
    }
}

static void a_loop_of_no_trips_fits_what_it_is_joined_with(void **state)
{
    const char *model = "input x: f32[k], n: i64[], to: i64[1]\n"
                        "rows = Loop<body={input i: i64[], go: bool[]; r = Reshape(x, to); output go, r}>(n, _)\n"
                        "y = Neg(Concat<axis=0>(rows, f32[1,2]{7, 8}, rows)); output y";
    assert_computes(model, "f32[2]{1, 2}; i64[]{0}; i64[1]{2}", "f32[1,2]{-7, -8}");
    assert_computes(model, "f32[2]{1, 2}; i64[]{1}; i64[1]{2}", "f32[3,2]{-1, -2, -7, -8, -1, -2}");
    assert_refuses(model, "f32[3]{1}; i64[]{1}; i64[1]{3}", CLIKA_INVALID_INPUT, "differ: 3 and 2");
    assert_computes("input x: f32[a, b], to: i64[2]; y = Neg(Concat<axis=0>(x, Expand(1.0, to))); output y",
                    "f32[0,0]{}; i64[2]{2, 3}", "f32[2,3]{-1}");
}

static void a_scan_of_opset_8_takes_the_lengths_of_its_items(void **state)
{
    const char *model = "opset 8; input x: f32[2,3,1], lengths: i64[2]\n"
                        "s, y = Scan<num_scan_inputs=1, body={input sum: f32[1], item: f32[1]; t = Add(sum, item)\n"
                        "output t, t}>(lengths, f32[2,1]{0}, x); output s, y";
    assert_computes(model, "f32[2,3,1]{1, 2, 3, 4, 5, 6}; i64[2]{3, 2}",
                    "f32[2,1]{6, 9}; f32[2,3,1]{1, 3, 6, 4, 9, 0}");
}

static void an_unbounded_value_grows_through_many_trips(void **state)
{
    assert_computes("input n: i64[]; v = Loop<body={input i: i64[], go: bool[], kept: i64\n"
                    "next = Concat<axis=0>(kept, Add(Gather(kept, [-1]), 2)); output go, next}>(n, _, [1])\n"
                    "y = ReduceSum(v); output y",
                    "i64[]{299}", "i64[1]{90000}");
}

static void note_loop(void *context, const clika_node_timing *timing)
{
    *(int *)context += strcmp(timing->op, "Loop") == 0 && timing->seconds >= 0;
}

static void the_hook_is_told_of_a_loop_once(void **state)
{
    clika_session *session = open_bounded(keras_gru(), "t=1:4:9, n=1:1:3", NULL);
    int calls = 0;
    clika_session_set_node_hook(session, note_loop, &calls);
    assert_ok(run_with(session, "x=f32[5,1,3]{0}"));
    assert_int_equal(calls, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_keras_gru_is_bounded_and_never_allocates),
        cmocka_unit_test(a_masked_keras_lstm_is_bounded_and_never_allocates),
        cmocka_unit_test(a_plan_knows_the_length_of_a_counted_loop),
        cmocka_unit_test(a_scan_is_bounded),
        cmocka_unit_test(a_loop_that_may_stop_early_is_bounded_by_its_count),
        cmocka_unit_test(values_that_grow_at_either_end_are_bounded),
        cmocka_unit_test(a_list_that_a_loop_fills_is_bounded),
        cmocka_unit_test(a_table_that_a_loop_scatters_into_is_bounded),
        cmocka_unit_test(a_table_is_not_overwritten_while_its_old_rows_are_needed),
        cmocka_unit_test(a_loop_whose_stacks_or_values_nothing_limits_is_unbounded),
        cmocka_unit_test(conditions_on_counters_give_onnx_its_trips),
        cmocka_unit_test(a_loop_of_no_trips_fits_what_it_is_joined_with),
        cmocka_unit_test(a_scan_of_opset_8_takes_the_lengths_of_its_items),
        cmocka_unit_test(an_unbounded_value_grows_through_many_trips),
        cmocka_unit_test(the_hook_is_told_of_a_loop_once),
    };
    return cmocka_run_group_tests(tests, NULL, close_sessions);
}
