/* --read and --limit, in each tool. */
#include "tests/tools/harness.h"

#define RUN "clika-run model.onnx --input-dir . "
#define DIMS "--dim batch=1:2:8 --dim tokens=1:2:8 "

static void save_request(const char *source)
{
    save_model(source);
    save_tensor("input_0.npy", "f32[2,2]{1, 2, 3, 4}");
    save_tensor("input_1.npy", "i64[2,2]{1, 0, 0, 1}");
}

static void save_three_outputs(void)
{
    save_request("input x: f32[batch, tokens], mask: i64[batch, tokens];"
                 "y = Neg(x); z = Abs(x); list = SequenceConstruct(x); output y, z, list");
}

static void assert_reads(const char *flags, const char *expected)
{
    run_command(0, text(RUN "--output-dir out %s", flags));
    assert_file_holds("out/output_0.npy", expected);
}

static void each_form_of_read_gives_its_part(void **state)
{
    save_three_outputs();
    assert_reads("--read y", "f32[2,2]{-1, -2, -3, -4}");
    assert_reads("--read y@1=-1", "f32[2,1]{-2, -4}");
    assert_reads("--read y@-2=0", "f32[1,2]{-1, -2}");
    assert_reads("--read y@mask", "f32[2,2]{-1, 0, 0, -4}");
    assert_exits(RUN "--read y@1=2", 1, "2");
}

static void unread_outputs_are_neither_written_nor_compared(void **state)
{
    save_three_outputs();
    outcome result = run_command(0, RUN "--read z --output-dir out");
    assert_contains(result.out, "y: f32, not read");
    assert_contains(result.out, "list: sequence of f32, not read");
    assert_false(file_exists("out/output_0.npy") || file_exists("out/output_2.npy"));
    assert_prints(RUN "--read z --expect-dir out", "z matches");

    const json_t *report = parse_json(run_command(0, "clika-inspect model.onnx --read z --json").out);
    assert_json(report, "outputs.0.unread", "true");
    assert_json(report, "outputs.1.unread", "false");
    assert_prints("clika-bench model.onnx --read z@mask --runs 3 --warmup 0 " DIMS, "p50");
}

static void names_may_hold_the_signs(void **state)
{
    save_request("input x: f32[\"2*n\", \"a=b\"], \"m@1=0\": i64[\"2*n\", \"a=b\"], \"0=0\": i64[n, 2];"
                 "\"y@0=1\" = Neg(x); y = Abs(x); output \"y@0=1\", y");
    save_tensor("input_2.npy", "i64[2,2]{0, 1, 1, 1}");
    assert_reads("--read y@0=1", "f32[2,2]{-1, -2, -3, -4}");
    assert_reads("--read y@0=1@0=1", "f32[1,2]{-3, -4}");
    assert_reads("--read y@0=1@m@1=0", "f32[2,2]{-1, 0, 0, -4}");
    assert_reads("--read \"y@0=1@'0=0'\"", "f32[2,2]{0, -2, -3, -4}");
    assert_prints(RUN "--read \"'y'@0=1\"", "y: f32 1x2");

    const char *bound = RUN "--dim '2*n=1:1:4' --dim a=b=1:1:4 --dim n=1:1:4";
    run_command(0, text("%s --limit '2*n*a=b*n=8'", bound));
    assert_exits(text("%s --limit '2*n*a=b*n=7'", bound), 3, "7");
}

static void a_limit_refuses_requests_and_lowers_the_bound(void **state)
{
    save_request("input x: f32[batch, tokens], mask: i64[batch, tokens]; y = Neg(x); output y");
    run_command(0, RUN DIMS "--limit 'batch*tokens=4'");
    assert_exits(RUN "--dim batch=1:1:8 --dim tokens=1:1:8 --limit 'batch*tokens=3'", 3, "batch");

    const char *inspect = "clika-inspect model.onnx --json --dim batch=1:1:1000 --dim tokens=1:1:1000";
    const json_t *whole = parse_json(run_command(0, inspect).out);
    const json_t *limited = parse_json(run_command(0, text("%s --limit 'batch*tokens=1000'", inspect)).out);
    assert_true(100 * number_at(limited, "session_bytes") < number_at(whole, "session_bytes"));

    const char *bench = "clika-bench model.onnx --runs 20 --warmup 0 --limit 'batch*tokens=8' " DIMS;
    assert_prints(text("%s --random-shapes", bench), "p50");
    assert_prints(text("%s --sweep tokens", bench), "tokens");
}

static void wrong_reads_and_limits_are_usage_errors(void **state)
{
    save_three_outputs();
    assert_exits(RUN "--read lists", 2, "did you mean \"list\"");
    assert_exits(RUN "--read y@maks", 2, "did you mean \"mask\"");
    const char *const parts[] = {"", "1", "1=", "=1", "1=1x", "1.5=0", "4294967296=0"};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        assert_exits(text(RUN "--read y@%s", parts[i]), 2, "AXIS=INDEX");
    assert_exits(RUN "--read y@2=0", 2, "axis");

    assert_exits(RUN DIMS "--limit 'batch*token=9'", 2, "did you mean \"tokens\"");
    assert_exits(RUN DIMS "--limit 'batch*=9'", 2, "no dimension \"\"");
    const char *const limits[] = {"batch", "batch=", "batch=-1", "batch=4k"};
    for (size_t i = 0; i < COUNT_OF(limits); i++)
        assert_exits(text(RUN DIMS "--limit %s", limits[i]), 2, "DIM*DIM=MAX");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TOOL_TEST(each_form_of_read_gives_its_part),
        TOOL_TEST(unread_outputs_are_neither_written_nor_compared),
        TOOL_TEST(names_may_hold_the_signs),
        TOOL_TEST(a_limit_refuses_requests_and_lowers_the_bound),
        TOOL_TEST(wrong_reads_and_limits_are_usage_errors),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
