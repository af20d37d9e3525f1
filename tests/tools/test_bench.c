#include <string.h>

#include "bench/command/timing.h"
#include "tests/tools/harness.h"

#define BENCH "clika-bench model.onnx --warmup 0 --threads 1 "
#define LAYER "input x: f32[n, 16]; y = Softmax(MatMul(x, f32[16,8]{random})); output y"
#define PAIR "input a: f32[n, 4]; input b: f32[n, 4]; y = Concat<axis=1>(a, b); output y"
/* Runs up to 5 positions. */
#define POSITIONS "input x: f32[n]; y = Add(x, Slice(f32[5]{random}, [0], Shape(x))); output y"

static const json_t *bench_json(const char *flags)
{
    return parse_json(run_command(0, text(BENCH "--json %s", flags)).out);
}

static void percentiles_take_the_nearest_rank(void **state)
{
    double times[] = {7, 3, 10, 1, 9, 5, 2, 8, 4, 6};
    latency found = summarize(&(samples){times, 10});
    latency expected = {.min = 1, .p50 = 5, .p90 = 9, .p99 = 10, .max = 10, .mean = 5.5};
    assert_memory_equal(&found, &expected, sizeof found);
}

static void many_readings_fit_in_bounded_memory(void **state)
{
    arena memory = {0};
    tally readings = {0};
    for (int i = 1; i <= 1000000; i++)
        tally_add(&memory, &readings, i);
    latency found = tally_summary(&readings);
    assert_int_equal(readings.kept.count, MOST_KEPT_SAMPLES);
    assert_true(found.min == 1 && found.max == 1000000 && found.mean == 500000.5);
    assert_in_range(found.p50, 495000, 505000);
    assert_in_range(found.p90, 895000, 905000);
    arena_clear(&memory);
}

static void json_has_the_promised_keys(void **state)
{
    save_model(LAYER);
    const json_t *report = bench_json("--dim n=1:2:4 --runs 20 --kernels openblas");
    assert_json(report, "schema", "1");
    assert_json(report, "kernels", "'openblas'");
    assert_json(report, "threads", "1");
    assert_json(report, "runs", "20");
    assert_json(report, "bounded", "true");
    assert_json(report, "shapes", "{'x': [2, 16]}");
    assert_true(number_at(report, "compile_ms") > 0 && number_at(report, "first_run_ms") > 0);
    assert_true(number_at(report, "weight_bytes") >= 16 * 8 * 4);
    assert_true(number_at(report, "session_bytes") >= 4 * 8 * 4);
    const char *ascending[] = {"latency_ms.min", "latency_ms.p50", "latency_ms.p90", "latency_ms.p99",
                               "latency_ms.max"};
    for (size_t i = 1; i < 5; i++)
        assert_true(number_at(report, ascending[i - 1]) <= number_at(report, ascending[i]));
}

static void text_goes_to_stdout_with_no_progress_in_a_pipe(void **state)
{
    save_model(LAYER);
    outcome result = run_command(0, "clika-bench model.onnx --dim n=3 --warmup 0.01 --duration 0.25 --per-node");
    assert_contains(result.out, "x:3x16");
    assert_contains(result.out, "p50");
    assert_contains(result.out, "GFLOP/s");
    assert_string_equal(result.err, "");
    assert_json(bench_json("--dim n=3 --duration 0"), "runs", "1");
}

static void a_free_dimension_needs_a_shape(void **state)
{
    save_model(PAIR);
    assert_exits(BENCH, 2, "give --dim n=N, or --shapes a:SHAPE");
    const json_t *report = bench_json("--shapes a:3x4 --runs 1");
    assert_json(report, "shapes", "{'a': [3, 4], 'b': [3, 4]}");
    assert_json(report, "bounded", "false");
    save_tensor("b.npy", "f32[5,4]{random}");
    assert_json(bench_json("--input b=b.npy --runs 1"), "shapes.a", "[5, 4]");

    save_model("input x: f32; y = Neg(x); output y");
    assert_exits(BENCH, 2, "any rank");
    assert_json(bench_json("--shapes '*:scalar' --runs 1"), "shapes.x", "[]");
}

static void given_shapes_are_admitted_or_refused_as_they_are(void **state)
{
    save_model(PAIR);
    assert_exits(BENCH "--dim n=1:2:4 --shapes '*:5x4'", 3, "extent 5 is outside 1..4");
    assert_exits(BENCH "--dim n=1:2:4 --shapes a:1x4,b:2x4", 3, "\"b\"");
    assert_exits(BENCH "--dim n=1:2:4 --shapes a:4", 3, "\"a\"");
    assert_exits(BENCH "--dim n=1:2:4 --shapes c:1x4", 2, "no input \"c\"");
}

static void made_up_inputs_are_valid(void **state)
{
    /* Unless the mask is all ones, the last Gather's index is out of range. */
    save_model("input ids: i64[2, 64]; input mask: i64[2, 64]; input word: string[2]\n"
               "a = Gather(f32[2]{1, 2}, ids); b = Identity(word); c = Gather(f32[2]{1, 2}, Mul(Sub(mask, 1), 9))\n"
               "output a, b, c");
    assert_json(bench_json("--runs 2 --seed 5"), "runs", "2");
    save_model("input i: i64[1]; y = Gather(f32[1]{1}, i); output y");
    assert_exits(BENCH, 1, "give real ones with --input");
}

static void nodes_are_sorted_and_added_up(void **state)
{
    save_model("input x: f32[4, 16]; p = MatMul(x, f32[16,8]{random}); a = Neg(p); b = Neg(a); output b");
    const json_t *report = bench_json("--runs 5 --per-node --no-optimize");
    assert_int_equal(json_array_size(json_at(report, "nodes")), 3);
    assert_int_equal(json_array_size(json_at(report, "operators")), 2);
    double shares = 0;
    for (int i = 0; i < 3; i++) {
        const json_t *node = json_at(report, text("nodes.%d", i));
        assert_json(node, "shape", "[4, 8]");
        assert_true(i == 0 || number_at(node, "ms") <= number_at(report, text("nodes.%d.ms", i - 1)));
        bool product = strcmp(json_string_value(json_at(node, "name")), "p") == 0;
        assert_true(!product || number_at(node, "gflops") > 0);
        shares += number_at(node, "share");
    }
    assert_float_equal(shares, 1, 1e-4);
}

static void a_trace_nests_nodes_in_runs(void **state)
{
    save_model("input x: f32[4]; y = Neg(x); output y");
    run_command(0, BENCH "--runs 1 --no-optimize --trace trace.json");
    const json_t *events = json_at(parse_json(file_bytes("trace.json").data), "traceEvents");
    assert_int_equal(json_array_size(events), 2);
    assert_json(events, "1.name", "'Neg'");
    assert_json(events, "1.ph", "'X'");
    assert_json(events, "1.args.node", "'y'");
    assert_true(number_at(events, "1.ts") >= number_at(events, "0.ts"));
    assert_true(number_at(events, "1.dur") <= number_at(events, "0.dur"));
}

static void sessions_each_make_their_runs(void **state)
{
    save_model(LAYER);
    const json_t *report =
        parse_json(run_command(0, "clika-bench model.onnx --dim n=2 --sessions 3 --runs 4 --json").out);
    assert_json(report, "sessions", "3");
    assert_json(report, "threads", "1");
    assert_json(report, "runs", "12");
    assert_json(report, "together.runs", "12");
    assert_true(number_at(report, "together.latency_ms.p99") >= number_at(report, "together.latency_ms.p50"));
    assert_in_range(number_at(report, "together.threads"), 1, 3);

    save_model(POSITIONS);
    report = parse_json(
        run_command(0,
                    "clika-bench model.onnx --dim n=1:2:10 --random-shapes --sessions 4 --threads 2 --runs 20 --json")
            .out);
    assert_json(report, "together.threads", "2");
    assert_in_range(number_at(report, "together.runs"), 20, 79);
}

static void random_shapes_keep_inputs_together_and_count_refusals(void **state)
{
    save_model(PAIR);
    assert_json(bench_json("--minShapes '*:0x4' --maxShapes '*:9x4' --random-shapes --runs 50"), "refused", "0");
    save_model(POSITIONS);
    const json_t *report = bench_json("--dim n=1:2:10 --random-shapes --runs 200");
    assert_json(report, "runs", "200");
    assert_in_range(number_at(report, "refused"), 120, 280);
}

static void a_sweep_holds_min_opt_and_max(void **state)
{
    save_model(LAYER);
    const json_t *points = json_at(bench_json("--dim n=3:21:100 --sweep n --runs 1"), "sweep.points");
    const int extents[] = {3, 8, 16, 21, 24, 32, 40, 48, 56, 64, 72, 80, 88, 96, 100};
    assert_int_equal(json_array_size(points), 15);
    for (int i = 0; i < 15; i++)
        assert_int_equal(number_at(points, text("%d.extent", i)), extents[i]);
    assert_true(number_at(points, "14.used_bytes") > number_at(points, "0.used_bytes"));
    assert_exits(BENCH "--dim n=3:21:100 --sweep m", 2, "did you mean \"n\"?");
}

static void a_plot_marks_the_range_and_escapes_names(void **state)
{
    save_model("input x: f32[length]; y = Add(x, Slice(f32[5]{random}, [0], Shape(x))); output y");
    rename_in_model("length", "<a&\033b>");
    outcome result = run_command(0, BENCH "--dim '<a&\033b>=1:2:6' --sweep '<a&\033b>' --runs 1 --plot plot.svg");
    assert_contains(result.out, "####");
    assert_contains(result.out, "refused");
    const char *svg = file_bytes("plot.svg").data;
    const char *parts[] = {">min 1<", ">opt 2<", ">max 6<", ">&#60;a&#38;\\x1bb&#62;<", "<circle", "</svg>"};
    for (size_t i = 0; i < 6; i++)
        assert_contains(svg, parts[i]);
}

static void a_baseline_gates_the_median(void **state)
{
    save_model(LAYER);
    run_command(0, "echo '{\"latency_ms\": {\"p50\": 1e6}, \"threads\": 9}' >slow.json");
    run_command(0, "echo '{\"latency_ms\": {\"p50\": 1e-8}}' >fast.json; echo '{}' >empty.json");
    assert_exits(BENCH "--dim n=1 --runs 3 --baseline slow.json", 0, "other threads: 9");
    run_command(0, "(printf '\\357\\273\\277'; cat slow.json) >edited.json");
    assert_exits(BENCH "--dim n=1 --runs 3 --baseline edited.json", 0, "other threads: 9");
    outcome result = run_command(4, BENCH "--dim n=1 --runs 3 --baseline fast.json --max-regression 25% --json");
    assert_contains(result.err, "a regression beyond the 25% allowed");
    assert_json(parse_json(result.out), "baseline.passed", "false");
    run_command(0, BENCH "--dim n=1 --runs 3 --baseline fast.json --max-regression 1e20%");
    assert_exits(BENCH "--dim n=1 --baseline empty.json", 1, "no latency_ms.p50");
    assert_exits(BENCH "--dim n=1 --baseline model.onnx", 1, "not JSON");
}

static void flags_that_do_not_go_together_are_refused(void **state)
{
    save_model(LAYER);
    assert_exits(BENCH "--plot p.svg", 2, "needs --sweep");
    assert_exits(BENCH "--max-regression 5%", 2, "needs --baseline");
    assert_exits(BENCH "--baseline b.json --max-regression 5", 2, "such as 10%");
    assert_exits(BENCH "--sweep n --random-shapes", 2, "does not go with");
    assert_exits(BENCH "--sweep n --prefill 4", 2, "do not go with");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(percentiles_take_the_nearest_rank),
        cmocka_unit_test(many_readings_fit_in_bounded_memory),
        TOOL_TEST(json_has_the_promised_keys),
        TOOL_TEST(text_goes_to_stdout_with_no_progress_in_a_pipe),
        TOOL_TEST(a_free_dimension_needs_a_shape),
        TOOL_TEST(given_shapes_are_admitted_or_refused_as_they_are),
        TOOL_TEST(made_up_inputs_are_valid),
        TOOL_TEST(nodes_are_sorted_and_added_up),
        TOOL_TEST(a_trace_nests_nodes_in_runs),
        TOOL_TEST(sessions_each_make_their_runs),
        TOOL_TEST(random_shapes_keep_inputs_together_and_count_refusals),
        TOOL_TEST(a_sweep_holds_min_opt_and_max),
        TOOL_TEST(a_plot_marks_the_range_and_escapes_names),
        TOOL_TEST(a_baseline_gates_the_median),
        TOOL_TEST(flags_that_do_not_go_together_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
