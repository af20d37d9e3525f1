/* clika-inspect --optimized and --explain. */
#include "tests/tools/harness.h"

#define INSPECT "clika-inspect model.onnx "
#define GATES "input x: f32[n, 4]; a = Mul(x, Sigmoid(x)); b = Mul(x, HardSigmoid(x)); y = Pow(a, b); output y"

static const json_t *inspect_json(int status, const char *flags)
{
    return parse_json(run_command(status, text(INSPECT "--json %s", flags)).out);
}

static void the_graph_shows_types_and_origins(void **state)
{
    save_model(GATES);
    assert_prints(INSPECT "--optimized", "input x: f32[n, 4]\nt1 = Swish<alpha=1.0>(x)  # f32[n, 4] from a\n");
    assert_json(inspect_json(0, "--optimized"), "optimized.specialized", "null");
}

static void the_printed_graph_is_a_model_with_the_same_results(void **state)
{
    static const char *const models[] = {
        "input x: f32[n, 4]; y = Concat<axis=0>(Mul(x, Sigmoid(x)), HardSigmoid<alpha=0.3>(x)); output y",
        "input x: f32[n, 4]; a, b = Split<axis=1>(Softmax<axis=0>(x), [1, 3]); y = Transpose(Clip(b, _, 0.5)); output "
        "y",
        "input x: f32[n, 4]; y = If<then_branch={t = Neg(x); output t}, else_branch={e = Abs(x); output e}>("
        "Less(ReduceSum<keepdims=0>(x), 0.0)); output y",
    };
    const char *input = "f32[3,4]{random}";
    for (size_t i = 0; i < COUNT_OF(models); i++) {
        save_model(models[i]);
        const char *printed = json_string_value(json_at(inspect_json(0, "--optimized"), "optimized.general"));
        assert_tensors_close(run_model(printed, NULL, NULL, input), run_model(models[i], NULL, NULL, input), 1e-6);
    }
}

static void rules_and_near_misses_name_their_nodes(void **state)
{
    save_model(GATES);
    const json_t *report = inspect_json(0, "--explain");
    assert_json(report, "fired", "[{'rule': 'swish', 'nodes': ['a']}, {'rule': 'formula', 'nodes': ['b']}]");
    assert_json(report, "near_misses.0.rule", "'hard-swish'");
    assert_json(report, "near_misses.0.nodes", "['b']");
    assert_prints(INSPECT "--explain", "the gate's slope is not a sixth");
    assert_json(inspect_json(0, "--explain --no-optimize"), "fired", "[]");
}

static void both_describe_the_graph_that_fits(void **state)
{
    save_model(GATES);
    const json_t *report = inspect_json(0, "--explain --optimized --fit n --max-session-bytes 1M");
    assert_json(report, "fired.0.rule", "'swish'");
    assert_json(report, "inputs.0.dims.0.max", text("%.0f", number_at(report, "fit.extent")));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TOOL_TEST(the_graph_shows_types_and_origins),
        TOOL_TEST(the_printed_graph_is_a_model_with_the_same_results),
        TOOL_TEST(rules_and_near_misses_name_their_nodes),
        TOOL_TEST(both_describe_the_graph_that_fits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
