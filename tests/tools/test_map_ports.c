#include "tests/tools/harness.h"

static void save_model_with_maps(void)
{
    save_model("input x: map i64 f32; row = ai.onnx.ml.DictVectorizer<int64_vocabulary=[3,4]>(x);"
               "y = ai.onnx.ml.ZipMap<classlabels_strings=[\"cat\",\"dog\"]>(row); output y");
    /* A MapProto of i64 keys, from 4 to the f32 2. */
    const char map[] = "\x10\x07\x18\x04\x2a\x0c\x10\x01\x1a\x08\x10\x01\x4a\x04\0\0\0\x40";
    save_bytes("x.pb", (clika_string){map, sizeof map - 1});
}

static void maps_are_printed_written_and_compared(void **state)
{
    save_model_with_maps();
    assert_prints("clika-run model.onnx --input x.pb --output-dir pb --format pb",
                  "y: maps from string to f32, length 1\n  {\"cat\": 0, \"dog\": 2}\n");
    assert_prints("clika-run model.onnx --input x.pb --expect-dir pb --output-dir npy", "y matches");
    assert_file_holds("npy/output_0.npy", "f32[1,2]{0, 2}");
    assert_exits("clika-run model.onnx --input npy/output_0.npy", 1, "cannot hold a map");
    rename_in_model("dog", "fox");
    assert_exits("clika-run model.onnx --input x.pb --expect-dir pb", 1, "each of the output's keys");
}

static void ports_show_their_keys(void **state)
{
    save_model_with_maps();
    assert_prints("clika-inspect model.onnx", "map from i64 to f32");
    const json_t *report = parse_json(run_command(0, "clika-inspect model.onnx --json").out);
    assert_json(report, "inputs.0.kind", "'map'");
    assert_json(report, "outputs.0.keys", "{'dtype': 'string', 'values': ['cat', 'dog']}");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TOOL_TEST(maps_are_printed_written_and_compared),
        TOOL_TEST(ports_show_their_keys),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
