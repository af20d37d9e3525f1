/* What a loaded model says about its file. */
#include <string.h>

#include "graph/model/model.h"
#include "spec/schema.h"
#include "tests/support/testing.h"

static void assert_value(const tensor *value, const char *literal)
{
    clika_tensor got = tensor_to_public(value);
    assert_tensors_close(&got, tensor_from_text(literal), 0);
}

static void assert_unsupported(const char *source, const char *fragment)
{
    clika_error error;
    assert_int_equal(model_check_supported(model_from_text(source), (custom_operators){0}, &error), CLIKA_UNSUPPORTED);
    assert_error(&error, CLIKA_UNSUPPORTED, fragment);
}

static void assert_load_fails(const char *source, clika_status status, const char *fragment)
{
    clika_string bytes = model_bytes(source);
    clika_model *model;
    clika_error error;
    assert_int_equal(clika_model_load_memory(bytes.data, bytes.size, NULL, &model, &error), status);
    assert_null(model);
    assert_error(&error, status, fragment);
}

static void zero_is_a_fixed_size_and_a_negative_number_is_not(void **state)
{
    const clika_port *port = clika_model_input(model_from_text("input x: f16[batch, 0, -1, ?, 7]; output x"), 0);
    assert_int_equal(port->dtype, CLIKA_F16);
    assert_int_equal(port->rank, 5);
    const int64_t sizes[] = {-1, 0, -1, -1, 7};
    for (int axis = 0; axis < 5; axis++) {
        assert_int_equal(port->dims[axis].kind, sizes[axis] < 0 ? CLIKA_DIM_FREE : CLIKA_DIM_FIXED);
        assert_int_equal(port->dims[axis].min, sizes[axis]);
        assert_int_equal(port->dims[axis].opt, sizes[axis]);
        assert_int_equal(port->dims[axis].max, sizes[axis]);
        assert_string_equal(port->dims[axis].name, axis ? "" : "batch");
    }
}

static void ports_tell_scalars_unknown_ranks_and_containers_apart(void **state)
{
    const clika_model *model = model_from_text("input a: i8[], b: i8, c: seq i8[2], d: optional i8\n"
                                               "input \"e:0\": optional seq i8; output a");
    const clika_port_kind kinds[] = {CLIKA_PORT_TENSOR, CLIKA_PORT_TENSOR, CLIKA_PORT_SEQUENCE,
                                     CLIKA_PORT_OPTIONAL_TENSOR, CLIKA_PORT_OPTIONAL_SEQUENCE};
    const int32_t ranks[] = {0, -1, 1, -1, -1};
    for (size_t i = 0; i < 5; i++) {
        assert_int_equal(clika_model_input(model, i)->dtype, CLIKA_I8);
        assert_int_equal(clika_model_input(model, i)->kind, kinds[i]);
        assert_int_equal(clika_model_input(model, i)->rank, ranks[i]);
    }
    assert_string_equal(clika_model_input(model, 4)->name, "e:0");
    assert_null(clika_model_input(model, 5));
    assert_int_equal(clika_model_output_count(model), 1);
    assert_int_equal(clika_model_output(model, 0)->dtype, 0);
    assert_null(clika_model_output(model, 1));
}

static void an_input_with_an_initializer_is_no_port(void **state)
{
    const clika_model *model = model_from_text("input w: f32[1], x: f32[1]; const w = f32[1]{2}; output w");
    assert_int_equal(clika_model_input_count(model), 1);
    assert_string_equal(clika_model_input(model, 0)->name, "x");
    assert_true(model->graph.inputs[0].has_default);
}

static void inputs_that_cannot_be_bound_are_refused_by_name(void **state)
{
    assert_load_fails("input x: seq seq f32", CLIKA_UNSUPPORTED, "input \"x\": nested sequences");
    assert_load_fails("input x: f32[1,1,1,1,1,1,1,1,1,1,1,1,1]", CLIKA_UNSUPPORTED, "13 axes");
    assert_load_fails("input x: f32, x: f32", CLIKA_INVALID_MODEL, "input \"x\": it is listed twice");
    assert_int_equal(clika_model_output(model_from_text("output y: seq seq f32"), 0)->dtype, 0);
}

static void attributes_become_tensors(void **state)
{
    const model_node *node = model_from_text("y, _ = Op<a=1.5, b=-2, c=\"s\", d=[1, 2.5], e=[], f=[\"x\", \"\"],"
                                             "g=i4[3]{-8, 0, 7}, h={output x}, type=seq u8>(x, _)")
                                 ->graph.nodes;
    const attribute_kind kinds[] = {ATTRIBUTE_FLOAT,  ATTRIBUTE_INT,   ATTRIBUTE_STRING,
                                    ATTRIBUTE_FLOATS, ATTRIBUTE_INTS,  ATTRIBUTE_STRINGS,
                                    ATTRIBUTE_TENSOR, ATTRIBUTE_GRAPH, ATTRIBUTE_TYPE};
    const char *const values[] = {"f32[]{1.5}",     "i64[]{-2}", "string[]{\"s\"}",
                                  "f32[2]{1, 2.5}", "i64[0]{}",  "string[2]{\"x\", \"\"}",
                                  "i4[3]{-8, 0, 7}"};
    assert_int_equal(node->attribute_count, 9);
    for (size_t i = 0; i < 9; i++)
        assert_int_equal(node->attributes[i].kind, kinds[i]);
    for (size_t i = 0; i < 7; i++)
        assert_value(&node->attributes[i].value, values[i]);
    assert_memory_equal(node->attributes[6].value.data, "\x08\x07", 2);
    assert_string_equal(node->attributes[7].graph->outputs[0].name, "x");
    assert_int_equal(node->attributes[8].value.dtype, CLIKA_U8 | DTYPE_SEQUENCE);
    assert_string_equal(node->inputs[1], "");
    assert_string_equal(node->outputs[1], "");
}

static void nodes_take_the_opset_of_their_domain(void **state)
{
    const clika_model *model = model_from_text("opset 11; opset my.ops 3; y = my.ops.Op(ai.onnx.Identity(x))");
    assert_string_equal(model->graph.nodes[0].op, "Identity");
    assert_int_equal(model->graph.nodes[0].opset, 11);
    assert_string_equal(model->graph.nodes[1].op, "my.ops.Op");
    assert_int_equal(model->graph.nodes[1].opset, 3);
    assert_load_fails("opset 0; y = Identity(x)", CLIKA_INVALID_MODEL, "0 is not a valid opset");
}

static void functions_keep_overloads_defaults_references_and_opsets(void **state)
{
    const clika_model *model = model_from_text("opset 18\n"
                                               "function my.F:flat<at=2>(a) -> b {opset 13; b = Flatten<axis=@at>(a)}\n"
                                               "function my.F(a) -> b {b = Reshape(a, [-1])}\n"
                                               "y = my.F:flat(my.F(x))");
    const model_function *flat = model_find_function(model, model->graph.nodes[1].op);
    assert_string_equal(flat->name, "my.F:flat");
    assert_string_equal(flat->body.inputs[0].name, "a");
    assert_string_equal(flat->body.outputs[0].name, "b");
    assert_value(&flat->defaults[0].value, "i64[]{2}");
    assert_string_equal(flat->body.nodes[0].attributes[0].reference, "at");
    assert_int_equal(flat->body.nodes[0].opset, 13);
    assert_int_equal(model_find_function(model, "my.F")->body.nodes[1].opset, 18);
    assert_null(model_find_function(model, "my.G"));
    assert_int_equal(model_check_supported(model, (custom_operators){0}, NULL), CLIKA_OK);

    assert_load_fails("function my.F(a) -> a {}; function my.F(a) -> a {}", CLIKA_INVALID_MODEL, "defined twice");
    assert_load_fails("y = Flatten<axis=@at>(x)", CLIKA_INVALID_MODEL, "outside any function");
}

static void metadata_keeps_the_order_of_the_file(void **state)
{
    const clika_model *model = model_from_text("metadata z = \"last\"; metadata a = \"\"");
    assert_string_equal(clika_model_metadata(model, 0)->key, "z");
    assert_string_equal(clika_model_metadata(model, 0)->value, "last");
    assert_string_equal(clika_model_metadata(model, 1)->value, "");
    assert_null(clika_model_metadata(model, 2));
}

static void operators_are_counted_in_subgraphs_and_functions(void **state)
{
    const char *source = "function my.F(a) -> b {b = Zap(Identity(a))}\n"
                         "y = Wrap<body={t = Identity(Zap(x)); output t}>(my.F(Identity(x)))";
    const clika_operator_use expected[] = {{"Identity", 3, true}, {"Wrap", 1}, {"Zap", 2}, {"my.F", 1, true}};
    const clika_model *model = model_from_text(source);
    for (size_t i = 0; i < 4; i++) {
        assert_string_equal(clika_model_operator(model, i)->name, expected[i].name);
        assert_int_equal(clika_model_operator(model, i)->count, expected[i].count);
        assert_int_equal(clika_model_operator(model, i)->supported, expected[i].supported);
    }
    assert_null(clika_model_operator(model, 4));
    assert_unsupported(source, "2 unsupported operators: Wrap, Zap");
}

static void files_cannot_use_the_operators_that_rewrites_make(void **state)
{
    assert_unsupported("function clika.F(a) -> a {}; y = clika.F(x)", "clika.F");
    for (size_t i = 0; schema_at(i); i++) {
        const char *name = schema_at(i)->name;
        const clika_model *model = model_from_text(text("y = %s(x)", name));
        assert_int_equal(clika_model_operator(model, 0)->supported, strncmp(name, "clika.", 6) != 0);
    }
}

static void a_long_list_of_unsupported_operators_still_ends_in_its_advice(void **state)
{
    const char *source = "a = ImageDecoder(x); b = ai.onnx.preview.training.Adam(x)";
    for (int i = 0; i < 200; i++)
        source = text("%s; y%d = Missing%d(x)", source, i, i);
    assert_unsupported(source, "202 unsupported operators: ImageDecoder, Missing0, Missing1, ");
    assert_unsupported(source, "more, which clika-inspect lists. ImageDecoder is out of scope");
    assert_unsupported(source, "Training operators are out of scope: export the model for inference");
}

static void a_newer_opset_is_refused_only_where_a_node_uses_it(void **state)
{
    const char *newer = text("ai.onnx opset %d", LATEST_OPSET + 1);
    assert_unsupported(text("opset %d; y = Identity(x)", LATEST_OPSET + 1), newer);
    assert_unsupported(text("function my.F(a) -> b {opset %d; b = Identity(a)}; y = my.F(x)", LATEST_OPSET + 1), newer);
    assert_int_equal(
        model_check_supported(model_from_text("opset ai.onnx.ml 99; y = Identity(x)"), (custom_operators){0}, NULL),
        CLIKA_OK);
}

static const char *nested_subgraphs(int depth)
{
    const char *source = "input x: optional seq f32[n]; output x";
    for (int i = 0; i < depth; i++)
        source = text("y = If<then_branch={%s}>(c); output y", source);
    return source;
}

static void subgraphs_nest_up_to_the_limit(void **state)
{
    assert_int_equal(clika_model_operator(model_from_text(nested_subgraphs(32)), 0)->count, 32);
    assert_load_fails(nested_subgraphs(33), CLIKA_UNSUPPORTED, "nested more than 32 deep");
}

static void a_model_lives_until_its_last_reference_goes(void **state)
{
    clika_string bytes = model_bytes("input x: f32; output x");
    clika_model *model;
    assert_int_equal(clika_model_load_memory(bytes.data, bytes.size, NULL, &model, NULL), CLIKA_OK);
    clika_model *kept = model_retain(model);
    clika_model_destroy(model);
    assert_string_equal(clika_model_input(kept, 0)->name, "x");
    clika_model_destroy(kept);
    clika_model_destroy(NULL);
}

static void null_arguments_are_refused(void **state)
{
    clika_model *model;
    assert_int_equal(clika_model_load(NULL, &model, NULL), CLIKA_INVALID_ARGUMENT);
    assert_int_equal(clika_model_load("model.onnx", NULL, NULL), CLIKA_INVALID_ARGUMENT);
    assert_int_equal(clika_model_load_memory(NULL, 1, NULL, &model, NULL), CLIKA_INVALID_ARGUMENT);
    assert_int_equal(clika_model_load_memory("", 0, NULL, NULL, NULL), CLIKA_INVALID_ARGUMENT);
    assert_int_equal(clika_model_load_memory(NULL, 0, NULL, &model, NULL), CLIKA_INVALID_MODEL);
    assert_null(clika_model_input(NULL, 0));
    assert_int_equal(clika_model_output_count(NULL), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(zero_is_a_fixed_size_and_a_negative_number_is_not),
        cmocka_unit_test(ports_tell_scalars_unknown_ranks_and_containers_apart),
        cmocka_unit_test(an_input_with_an_initializer_is_no_port),
        cmocka_unit_test(inputs_that_cannot_be_bound_are_refused_by_name),
        cmocka_unit_test(attributes_become_tensors),
        cmocka_unit_test(nodes_take_the_opset_of_their_domain),
        cmocka_unit_test(functions_keep_overloads_defaults_references_and_opsets),
        cmocka_unit_test(metadata_keeps_the_order_of_the_file),
        cmocka_unit_test(operators_are_counted_in_subgraphs_and_functions),
        cmocka_unit_test(files_cannot_use_the_operators_that_rewrites_make),
        cmocka_unit_test(a_long_list_of_unsupported_operators_still_ends_in_its_advice),
        cmocka_unit_test(a_newer_opset_is_refused_only_where_a_node_uses_it),
        cmocka_unit_test(subgraphs_nest_up_to_the_limit),
        cmocka_unit_test(a_model_lives_until_its_last_reference_goes),
        cmocka_unit_test(null_arguments_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
