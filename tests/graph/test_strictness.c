/* What clika does not understand is refused by name, wherever the node stands. */
#include "tests/support/testing.h"

static void assert_unsupported(const char *statements, const char *fragment)
{
    const char *model = text("input x: f32[2]; %s; output y", statements);
    assert_refuses(model, "f32[2]{1, -2}", CLIKA_UNSUPPORTED, fragment);
    assert_refuses(model, "f32[2]{1, -2}", CLIKA_UNSUPPORTED, "\"y\"");
}

static void an_unknown_attribute_is_refused(void **state)
{
    static const char *const nodes[] = {
        "y = Neg<twice=1>(x)",
        "y = Softmax<axis=0, twice=1>(x)",
        "y = Sum<twice=[1, 2]>(x, x)",
        "y = Constant<value_float=1.5, twice=\"yes\">()",
        "y = com.microsoft.Gelu<twice=1.5>(x)",
        "y = ai.onnx.ml.Binarizer<twice=1>(x)",
        "y = If<then_branch={output x}, else_branch={output x}, twice=1>(bool[]{1})",
    };
    for (size_t i = 0; i < COUNT_OF(nodes); i++)
        assert_unsupported(nodes[i], "attribute \"twice\" is not supported");
}

static void subgraphs_and_functions_are_held_to_the_same(void **state)
{
    const char *fragment = "attribute \"twice\" is not supported";
    assert_refuses("input x: f32[2], c: bool[]; y = If<then_branch={output x}, else_branch={t = Neg<twice=1>(x); "
                   "output t}>(c); output y",
                   "f32[2]{1, 2}; bool[]{1}", CLIKA_UNSUPPORTED, fragment);
    assert_refuses("function my.F(a) -> b {b = Neg<twice=@n>(a)}; input x: f32[2]; y = my.F<n=1>(x); output y",
                   "f32[2]{1, 2}", CLIKA_UNSUPPORTED, fragment);
    assert_unsupported("function my.F(a) -> b {b = Neg(a)}; y = my.F<twice=1>(x)", fragment);
    assert_computes("function my.F<idle=1>(a) -> b {b = Neg<twice=@n>(a)}; input x: f32[2]; y = my.F<idle=2>(x); "
                    "output y",
                    "f32[2]{1, 2}", "f32[2]{-1, -2}");
}

static void an_attribute_of_another_opset_is_not_dropped(void **state)
{
    assert_unsupported("y = Add<broadcast=1, axis=0>(x, x)", "attribute \"axis\"");
    assert_unsupported("y = ReduceSum<axes=[0]>(x, [0])", "attribute \"axes\" is not supported together with input 1");
    assert_refuses("opset 28; input n: i64[]; y = HammingWindow<alpha=0.5>(n); output y", "i64[]{4}", CLIKA_UNSUPPORTED,
                   "attribute \"alpha\"");
}

static void an_unknown_value_is_refused(void **state)
{
    assert_unsupported("y = Gelu<approximate=\"sigmoid\">(x)", "attribute \"approximate\" cannot be \"sigmoid\"");
    assert_unsupported("y = Mod<fmod=2>(x, x)", "attribute \"fmod\" cannot be 2");
    assert_unsupported("y = Scan<num_scan_inputs=1, scan_input_directions=[2], body={input e: f32[]; output e}>(x)",
                       "attribute \"scan_input_directions\" cannot hold 2");
}

static void further_inputs_and_outputs_are_refused(void **state)
{
    assert_unsupported("y = Neg(x, x)", "input 1 (\"x\") is not supported");
    assert_unsupported("y, more = Neg(x)", "output 1 (\"more\") is not supported");
    assert_unsupported("y = Constant<value_float=1.5>(x)", "input 0 (\"x\") is not supported");
    assert_unsupported("y = If<then_branch={output x}, else_branch={output x}>(bool[]{1}, x)", "input 1 (\"x\")");
    assert_unsupported("function my.F(a) -> b {b = Neg(a)}; y = my.F(x, x)", "input 1 (\"x\")");
}

static void an_attribute_may_stand_only_once(void **state)
{
    assert_refuses("input x: f32[2]; y = LeakyRelu<alpha=0.1, alpha=0.2>(x); output y", "f32[2]{1, 2}",
                   CLIKA_INVALID_MODEL, "attribute \"alpha\" is given twice");
}

static void harmless_attributes_are_let_through(void **state)
{
    assert_computes("opset 1; input x: f32[2]; y = Neg<consumed_inputs=[0], __origin=\"tool\">(x); output y",
                    "f32[2]{1, -2}", "f32[2]{-1, 2}");
    assert_unsupported("y = Neg<accuracy_level=4>(x)", "attribute \"accuracy_level\"");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_unknown_attribute_is_refused),
        cmocka_unit_test(subgraphs_and_functions_are_held_to_the_same),
        cmocka_unit_test(an_attribute_of_another_opset_is_not_dropped),
        cmocka_unit_test(an_unknown_value_is_refused),
        cmocka_unit_test(further_inputs_and_outputs_are_refused),
        cmocka_unit_test(an_attribute_may_stand_only_once),
        cmocka_unit_test(harmless_attributes_are_let_through),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
