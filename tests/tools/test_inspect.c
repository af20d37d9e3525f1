#include <string.h>

#include "tests/tools/harness.h"

#define INSPECT "clika-inspect model.onnx "
#define NEGATION "input x: f32[n, 256]; y = Neg(x); output y"
/* Runs up to 5 positions. */
#define POSITIONS "input x: f32[batch, n]; y = Add(x, Slice(f32[5]{random}, [0], Shape<start=1>(x))); output y"

static const json_t *inspect_json(int status, const char *flags)
{
    return parse_json(run_command(status, text(INSPECT "--json %s", flags)).out);
}

static void ports_show_their_domains(void **state)
{
    save_model("input x: f32[batch, 3, width]; input list: seq i64; y = Neg(x); output y");
    outcome result = run_command(0, INSPECT "--dim batch=1:2:8");
    assert_contains(result.out, "[batch=1:2:8, 3, width=?]");
    assert_contains(result.out, "sequence of i64");
    const json_t *report = inspect_json(0, "--dim batch=1:2:8");
    assert_json(report, "inputs.0.dims.0", "{'name': 'batch', 'kind': 'range', 'min': 1, 'opt': 2, 'max': 8}");
    assert_json(report, "inputs.0.dims.2.kind", "'free'");
    assert_json(report, "inputs.1.kind", "'sequence'");
    assert_json(report, "inputs.1.dims", "null");
    assert_json(report, "outputs.0.dtype", "'f32'");
}

static void missing_corners_copy_their_neighbours(void **state)
{
    save_model(NEGATION);
    assert_prints(INSPECT "--minShapes x:1x256 --maxShapes x:9x256", "[n=1:9:9, 256]");
    assert_prints(INSPECT "--optShapes x:4x256 --maxShapes x:9x256", "[n=4:4:9, 256]");
    assert_prints(INSPECT "--optShapes x:4x256 --minShapes x:2x256", "[n=2:4:4, 256]");
    assert_prints(INSPECT "--minShapes x:2x256", "[n=2, 256]");
    assert_prints(INSPECT "--profile 1 --optShapes x:9x256 --profile 0 --optShapes x:3x256", "[n=3:3:9, 256]");
    assert_exits(INSPECT "--minShapes x:1 --maxShapes x:9x256", 2, "ranks 1, 2 and 2");
    assert_exits(INSPECT "--profile 1 --optShapes x:9x256", 2, "profile 0");
}

static void operators_are_counted_before_and_after(void **state)
{
    save_model("input x: f32[2]; y = Add(x, Neg(Neg(f32[2]{1, 2}))); output y");
    assert_json(inspect_json(0, ""), "operators",
                "[{'op': 'Add', 'before': 1, 'after': 1}, {'op': 'Neg', 'before': 2, 'after': 0}]");
}

static void unsupported_operators_are_listed_although_compile_fails(void **state)
{
    save_model("input x: f32[2]; y = Frobnicate(Neg(x)); output y");
    outcome result = run_command(1, INSPECT);
    assert_contains(result.out, "unsupported");
    assert_contains(result.err, "Frobnicate");
    const json_t *report = inspect_json(1, "");
    assert_json(report, "unsupported", "['Frobnicate']");
    assert_json(report, "inputs.0.name", "'x'");
    assert_true(json_is_string(json_at(report, "error")));
}

static void a_bound_can_be_required(void **state)
{
    save_model(NEGATION);
    assert_prints(INSPECT, "no bound: input \"x\"");
    assert_exits(INSPECT "--require-bounded", 4, "input \"x\"");
    const json_t *report = inspect_json(0, "--require-bounded --dim n=1:1:8");
    assert_json(report, "bounded", "true");
    assert_true(number_at(report, "session_bytes") >= 8 * 256 * 4);
}

static void a_corner_that_cannot_run_is_reported_with_its_limit(void **state)
{
    save_model(POSITIONS);
    assert_prints(INSPECT "--dim batch=1:1:4 --dim n=1:2:9", "profile 0 max  cannot run  batch=4 n=9");
    const json_t *corners = json_at(inspect_json(0, "--dim batch=1:1:4 --dim n=1:2:9"), "corners");
    assert_json(corners, "0.refusal", "null");
    assert_json(corners, "1.refusal", "null");
    assert_json(corners, "2.limits", "['n=5 plans, and 6 does not']");
}

static void each_profile_has_its_own_corners(void **state)
{
    save_model(POSITIONS);
    const json_t *report = inspect_json(0, "--strict-profiles --optShapes x:1x2 --maxShapes x:8x4 "
                                           "--profile 1 --optShapes x:1x5 --maxShapes x:2x7");
    assert_json(report, "corners.2.extents", "'batch=8 n=4'");
    assert_json(report, "corners.2.refusal", "null");
    assert_json(report, "corners.5.extents", "'batch=2 n=7'");
    assert_true(json_is_string(json_at(report, "corners.5.refusal")));
}

static void corners_of_huge_inputs_need_no_memory(void **state)
{
    save_model("input x: f32[n, 256]; y = Shape(x); output y");
    assert_json(inspect_json(0, "--dim n=1:1:100000000"), "corners.2.refusal", "null");
}

static void fit_finds_the_last_extent_that_compiles(void **state)
{
    save_model(NEGATION);
    int extent = (int)number_at(inspect_json(0, "--fit n --max-session-bytes 1M"), "fit.extent");
    assert_in_range(extent, 256, 1024);
    run_command(0, text(INSPECT "--dim n=1:1:%d --max-session-bytes 1M", extent));
    run_command(1, text(INSPECT "--dim n=1:1:%d --max-session-bytes 1M", extent + 1));
    assert_prints(INSPECT "--dim n=1:5000:9000 --fit n --max-session-bytes 1M", "n fits in 1.0 MiB up to ");
}

static void fit_says_why_there_is_no_answer(void **state)
{
    save_model(POSITIONS);
    assert_exits(INSPECT "--fit n", 2, "needs --max-session-bytes");
    assert_exits(INSPECT "--fit m --max-session-bytes 1M", 2, "\"m\"");
    assert_exits(INSPECT "--fit n --max-session-bytes 1M", 1, "batch");
    assert_exits(INSPECT "--fit n --dim batch=4096 --max-session-bytes 1K", 4, "no extent of \"n\" fits");
}

static void odd_names_stay_text_in_json(void **state)
{
    save_model("input first: f32[1]; y = Neg(first); output y");
    rename_in_model("first", "\"\\\n\xff:");
    const json_t *name = json_at(inspect_json(0, ""), "inputs.0.name");
    assert_string_equal(json_string_value(name), "\"\\\n\\xff:");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TOOL_TEST(ports_show_their_domains),
        TOOL_TEST(missing_corners_copy_their_neighbours),
        TOOL_TEST(operators_are_counted_before_and_after),
        TOOL_TEST(unsupported_operators_are_listed_although_compile_fails),
        TOOL_TEST(a_bound_can_be_required),
        TOOL_TEST(a_corner_that_cannot_run_is_reported_with_its_limit),
        TOOL_TEST(each_profile_has_its_own_corners),
        TOOL_TEST(corners_of_huge_inputs_need_no_memory),
        TOOL_TEST(fit_finds_the_last_extent_that_compiles),
        TOOL_TEST(fit_says_why_there_is_no_answer),
        TOOL_TEST(odd_names_stay_text_in_json),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
