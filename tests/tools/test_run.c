#include <string.h>

#include "tests/tools/harness.h"

#define NEGATION "input x: f32[n]; y = Neg(x); output y"
#define SUM "input a: f32[n]; input b: f32[n]; y = Add(a, b); output y"

static void every_tool_has_help_and_a_version(void **state)
{
    const char *tools[] = {"clika-run", "clika-bench", "clika-inspect"};
    for (size_t i = 0; i < 3; i++) {
        assert_prints(text("%s --help", tools[i]), "--minShapes SHAPES");
        assert_prints(text("%s --version", tools[i]), text("%s %s\n", tools[i], clika_version()));
        assert_exits(tools[i], 2, "no model given");
        assert_exits(text("%s absent.onnx", tools[i]), 1, "absent.onnx");
    }
}

static void wrong_flags_are_usage_errors(void **state)
{
    save_model(NEGATION);
    assert_exits("clika-run model.onnx --treads=2", 2, "unknown flag --treads; did you mean --threads?");
    assert_exits("clika-run model.onnx --threads", 2, "--threads needs a value");
    assert_exits("clika-run model.onnx --no-optimize=1", 2, "--no-optimize takes no value");
    assert_exits("clika-run model.onnx --threads -1", 2, "--threads: expected a whole number");
    assert_exits("clika-run model.onnx --format csv", 2, "npy or pb");
    assert_exits("clika-run model.onnx --precision half", 2, "full or bf16");
    assert_exits("clika-run model.onnx --kernels sparc", 2, "sparc");
    assert_exits("clika-run model.onnx --dim m=1", 2, "\"n\"");
    assert_exits("clika-run model.onnx --kv-total 8", 2, "--kv-past and --kv-step");
    assert_exits("clika-run model.onnx x.npy", 2, "unexpected argument \"x.npy\"");
    assert_exits("clika-run model.onnx --input z=z.npy", 2, "no input \"z\"; did you mean \"x\"?");
    assert_exits("clika-run model.onnx", 2, "give --input x=FILE");
}

static void summarizes_and_writes_each_output(void **state)
{
    save_model(SUM);
    save_tensor("a.NPY", "f32[3]{1, 5, 3}");
    save_tensor("b.Pb", "f32[3]{1, 2, -3}");
    outcome result = run_command(0, "clika-run --input a=a.NPY model.onnx --input=b=b.Pb --output-dir new/folder/");
    assert_string_equal(result.out, "y: f32 3  min 0  max 7 (at 1)  mean 3\n  2 7 0\n");
    assert_string_equal(result.err, "");
    assert_file_holds("new/folder/output_0.npy", "f32[3]{2, 7, 0}");
}

static void compares_a_lower_precision_with_the_full_one(void **state)
{
    save_model("input x: f32[2,128]; y = MatMul(x, f32[128,64]{random}); n = Size(y); z = Div(x, 0.0); output y, n, z");
    save_tensor("x.npy", "f32[2,128]{random}");
    const char *command = "clika-run model.onnx --input x.npy";
    assert_prints(text("%s --compare", command), "y against full precision: relative error 0, largest difference 0\n");
    if (!has_tuned_kernels())
        skip();
    outcome rounded = run_command(0, text("%s --precision int8 --tolerance 0.02", command));
    assert_contains(rounded.out, "y against full precision: relative error 0.0");
    assert_contains(rounded.out, "n against full precision: relative error 0,");
    assert_contains(rounded.out, "z against full precision: relative error 0,");
    assert_exits(text("%s --precision int8 --compare --tolerance 0", command), 4,
                 "output \"y\" has a relative error of");
    assert_exits(text("%s --precision int4 --tolerance 0.02", command), 4, "above the tolerance of 0.02");
    run_command(0, text("%s --precision int4 --compare", command));
}

static void reads_onnx_test_folders(void **state)
{
    save_model(SUM);
    save_tensor("in/input_0.pb", "f32[1]{1}");
    assert_exits("clika-run model.onnx --input-dir in", 1, "in has no input_1.pb");
    save_tensor("in/input_1.NPY", "f32[1]{2}");
    run_command(0, "clika-run model.onnx --input-dir in --output-dir out --format pb");
    assert_file_holds("out/output_0.pb", "f32[1]{3}");
    assert_prints("cat out/output_0.pb | clika-run model.onnx --input-dir in --input b=/dev/stdin", "  4\n");
}

static void shapes_outside_the_profile_exit_with_3(void **state)
{
    save_model(NEGATION);
    save_tensor("x.npy", "f32[5]{random}");
    assert_exits("clika-run model.onnx --input x.npy --dim n=1:2:4", 3, "extent 5 is outside 1..4");
    const char *two_profiles = "clika-run model.onnx --input x.npy --optShapes x:2 --profile 1 --optShapes '*:8'";
    run_command(0, two_profiles);
    run_command(3, text("%s --strict-profiles", two_profiles));
}

static void converts_only_numpy_defaults_that_fit(void **state)
{
    save_model("input x: f16[2]; input i: u8[2]; a = Identity(x); b = Identity(i); output a, b");
    save_tensor("input_0.npy", "f64[2]{0.5, -3}");
    save_tensor("input_1.npy", "i64[2]{0, 255}");
    outcome result = run_command(0, "clika-run model.onnx --input-dir . --output-dir .");
    assert_contains(result.err, "input \"x\": converted f64 to f16");
    assert_contains(result.err, "input \"i\": converted i64 to u8");
    assert_file_holds("output_0.npy", "f16[2]{0.5, -3}");
    assert_file_holds("output_1.npy", "u8[2]{0, 255}");

    save_tensor("input_1.npy", "i64[2]{0, 256}");
    assert_exits("clika-run model.onnx --input-dir .", 1, "element 1 is 256, which does not fit u8");
    save_tensor("input_1.npy", "i64[2]{-1, 0}");
    assert_exits("clika-run model.onnx --input-dir .", 1, "element 0 is -1");
    save_tensor("input_1.npy", "f64[2]{0, 1}");
    assert_exits("clika-run model.onnx --input-dir .", 1, "f64");
    save_tensor("input_0.npy", "f64[2]{1, 70000}");
    assert_exits("clika-run model.onnx --input-dir .", 1, "does not fit f16");
}

static void a_picture_in_the_other_layout_gets_a_hint(void **state)
{
    save_model("input x: f32[1, 3, h, w]; y = Neg(x); output y");
    save_tensor("x.npy", "f32[1,8,8,3]{random}");
    assert_exits("clika-run model.onnx --input x.npy", 3, "looks like NHWC");
    save_tensor("x.npy", "f32[1,8,8,8]{random}");
    assert_null(strstr(run_command(3, "clika-run model.onnx --input x.npy").err, "NHWC"));
    save_model("input x: f32[1, h, w, 3]; y = Neg(x); output y");
    save_tensor("x.npy", "f32[1,3,8,8]{random}");
    assert_exits("clika-run model.onnx --input x.npy", 3, "looks like NCHW");
}

static void expectations_hold_within_the_tolerances(void **state)
{
    save_model("input x: f32[2,2]; y = Neg(x); output y");
    save_tensor("input_0.pb", "f32[2,2]{1, inf, 100, nan}");
    const char *command = "clika-run model.onnx --input-dir . --expect-dir .";
    assert_exits(command, 1, "no output_0.pb");
    save_tensor("output_0.pb", "f32[2,2]{-1, -inf, -100.5, nan}");
    assert_exits(command, 4, "1 of 4 elements differ; at [1, 0] got -100, expected -100.5");
    assert_prints(text("%s --rtol 0.01", command), "y matches");
    assert_prints(text("%s --rtol 0 --atol 0.5", command), "y matches");
    save_tensor("output_0.pb", "f32[2,2]{-1, inf, -100, 0}");
    assert_exits(text("%s --rtol 1e9", command), 4, "2 of 4 elements differ");
    save_tensor("output_0.pb", "f32[4]{-1, -inf, -100, nan}");
    assert_exits(command, 4, "got f32 2x2, expected f32 4");
}

static void integers_and_strings_must_match_exactly(void **state)
{
    save_model("input i: i64[1]; input s: string[1]; a = Identity(i); b = Identity(s); output a, b");
    save_tensor("input_0.pb", "i64[1]{1000001}");
    save_tensor("input_1.npy", "string[1]{\"ab\"}");
    save_tensor("output_0.pb", "i64[1]{1000000}");
    save_tensor("output_1.pb", "string[1]{\"ac\"}");
    outcome result = run_command(4, "clika-run model.onnx --input-dir . --expect-dir . --rtol 1");
    assert_contains(result.err, "got 1000001, expected 1000000");
    assert_contains(result.err, "got \"ab\", expected \"ac\"");
}

static void types_that_numpy_lacks_need_pb(void **state)
{
    save_model("input x: f32[3]; y = Neg(x); z = Cast<to=i4>(x); output y, z");
    save_tensor("x.npy", "f32[3]{1, -2, 7}");
    assert_exits("clika-run model.onnx --input x.npy --output-dir out", 1, "cannot hold i4; use --format pb");
    assert_false(file_exists("out/output_0.npy"));
    assert_prints("clika-run model.onnx --input x.npy --output-dir out --format pb", "z: i4 3\n  1 -2 7\n");
}

static void sequences_and_optionals_use_their_own_protos(void **state)
{
    /* A SequenceProto of tensors, with two f32 scalars: 1 and 2. */
    const char list[] = "\x10\x01\x1a\x08\x10\x01\x4a\x04\0\0\x80\x3f\x1a\x08\x10\x01\x4a\x04\0\0\0\x40";
    save_bytes("list.pb", (clika_string){list, sizeof list - 1});
    save_tensor("x.npy", "f32[2]{1, 2}");
    save_model("input list: seq f32; y = Identity(list); output y: seq f32");
    assert_exits("clika-run model.onnx --input x.npy", 1, "cannot hold a sequence");
    assert_exits("clika-run model.onnx --input list.pb --output-dir .", 1, "use --format pb");
    assert_prints("clika-run model.onnx --input list.pb --output-dir . --format pb", "y[1]: f32 scalar\n  2\n");
    assert_prints("clika-run model.onnx --input list.pb --expect-dir .", "y matches");

    save_model("input maybe: optional f32[2]; y = Identity(maybe); output y: optional f32[2]");
    assert_prints("clika-run model.onnx --output-dir . --format pb", "y: optional f32, absent\n");
    assert_exits("clika-run model.onnx --input x.npy --expect-dir .", 4, "got a value, expected none");
}

static void linked_state_needs_no_file(void **state)
{
    save_model("input x: f32[2]; input sum: f32[2]; next = Add(x, sum); output next");
    save_tensor("x.npy", "f32[2]{1, 2}");
    assert_prints("clika-run model.onnx --link next=sum --input x=x.npy", "  1 2\n");
    assert_prints("clika-run model.onnx --link next=sum --input x=x.npy --input sum=x.npy", "  2 4\n");
}

static void odd_names_work_in_flags_and_stay_text(void **state)
{
    save_model("input first_input: f32[n]; last_output = Neg(first_input); output last_output");
    rename_in_model("first_input", "a/b:0='c',d");
    rename_in_model("last_output", "\033[31m\xff-red!");
    save_tensor("k=v.npy", "f32[1]{1}");
    assert_prints("clika-run model.onnx --input \"a/b:0='c',d=k=v.npy\" --optShapes \"'a/b:0='c',d':1\"",
                  "\\x1b[31m\\xff-red!: f32 1\n");
    assert_exits("clika-run model.onnx --input '\033=x'", 2, "no input \"\\x1b\"");
}

static void bad_files_are_named(void **state)
{
    save_model(NEGATION);
    save_bytes("x.npy", (clika_string){"1,2,3", 5});
    save_bytes("x.npz", (clika_string){"PK", 2});
    assert_exits("clika-run model.onnx --input x.npy", 1, "x.npy: not a .npy file");
    assert_exits("clika-run model.onnx --input x.npz", 1, "numpy.save");
    assert_exits("clika-run model.onnx --input absent.npy", 1, "cannot read absent.npy");
    assert_exits("clika-run model.onnx --input-dir absent", 1, "cannot read absent");
}

static void a_failed_write_leaves_the_old_file(void **state)
{
    save_model(NEGATION);
    save_tensor("x.npy", "f32[4096]{random}");
    save_tensor("out/output_0.npy", "f32[1]{7}");
    assert_exits("ulimit -f 8; clika-run model.onnx --input x.npy --output-dir out", 1,
                 "cannot write out/output_0.npy");
    assert_file_holds("out/output_0.npy", "f32[1]{7}");
    assert_string_equal(run_command(0, "ls out").out, "output_0.npy\n");
    assert_exits("clika-run model.onnx --input x.npy >/dev/full", 1, "cannot write to stdout: No space left");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TOOL_TEST(every_tool_has_help_and_a_version),
        TOOL_TEST(wrong_flags_are_usage_errors),
        TOOL_TEST(summarizes_and_writes_each_output),
        TOOL_TEST(compares_a_lower_precision_with_the_full_one),
        TOOL_TEST(reads_onnx_test_folders),
        TOOL_TEST(shapes_outside_the_profile_exit_with_3),
        TOOL_TEST(converts_only_numpy_defaults_that_fit),
        TOOL_TEST(a_picture_in_the_other_layout_gets_a_hint),
        TOOL_TEST(expectations_hold_within_the_tolerances),
        TOOL_TEST(integers_and_strings_must_match_exactly),
        TOOL_TEST(types_that_numpy_lacks_need_pb),
        TOOL_TEST(sequences_and_optionals_use_their_own_protos),
        TOOL_TEST(linked_state_needs_no_file),
        TOOL_TEST(odd_names_work_in_flags_and_stay_text),
        TOOL_TEST(bad_files_are_named),
        TOOL_TEST(a_failed_write_leaves_the_old_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
