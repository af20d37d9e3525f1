#include "tests/support/sessions.h"

#define ZIPPED "input x: f32[n,m]; z = ai.onnx.ml.ZipMap<classlabels_strings=[\"a\",\"b\"]>(x); "
#define VECTORIZED "input x: map string f32; y = ai.onnx.ml.DictVectorizer<string_vocabulary=[\"a\",\"b\",\"c\"]>(x); "

static clika_status run_map(clika_session *session, const char *keys, const char *values)
{
    const clika_tensor items[] = {*tensor_from_text(keys), *tensor_from_text(values)};
    TRY(clika_session_bind_sequence(session, "x", &(clika_sequence){true, 2, items}, &last_error));
    return clika_session_run(session, &last_error);
}

static void a_zipped_output_is_a_matrix_with_keys(void **state)
{
    const char *source = ZIPPED "y = Identity(z); output y: seq map string f32, x";
    const clika_graph *compiled = compile_text(source, NULL, NULL);
    const clika_port *ports[] = {clika_model_output(model_from_text(source), 0), clika_graph_output(compiled, 0)};
    for (size_t i = 0; i < COUNT_OF(ports); i++) {
        assert_int_equal(ports[i]->kind, CLIKA_PORT_TENSOR);
        assert_int_equal(ports[i]->dims[1].max, 2);
        assert_tensors_close(ports[i]->keys, tensor_from_text("string[2]{\"a\", \"b\"}"), 0);
    }
    assert_null(clika_graph_output(compiled, 1)->keys);
    assert_null(clika_graph_input(compiled, 0)->keys);

    clika_session *session = open_session(compiled);
    assert_ok(run_with(session, "x=f32[2,2]{1, 2, 3, 4}"));
    assert_output(session, 0, "f32[2,2]{1, 2, 3, 4}");
    assert_fails(run_with(session, "x=f32[2,3]{1}"), CLIKA_INVALID_INPUT, "scores and labels");
    assert_computes("input x: f32[2]; z = ai.onnx.ml.ZipMap<classlabels_int64s=[1,2]>(x); output z", "f32[2]{3, 4}",
                    "f32[1,2]{3, 4}");
}

static void a_map_is_bound_as_keys_and_values(void **state)
{
    const clika_graph *compiled = compile_text(VECTORIZED "output y", NULL, NULL);
    assert_int_equal(clika_graph_input(compiled, 0)->kind, CLIKA_PORT_MAP);
    assert_int_equal(clika_graph_input(compiled, 0)->keys->dtype, CLIKA_STRING);
    clika_session *session = open_session(compiled);
    assert_ok(run_map(session, "string[3]{\"c\", \"other\", \"a\"}", "f32[3]{1, 2, 3}"));
    assert_output(session, 0, "f32[1,3]{3, 0, 1}");
    assert_ok(run_map(session, "string[0]{}", "f32[0]{}"));
    assert_output(session, 0, "f32[1,3]{0}");
    assert_fails(run_map(session, "i64[1]{1}", "f32[1]{1}"), CLIKA_INVALID_ARGUMENT, "keys must be a vector of string");
    assert_fails(run_map(session, "string[1]{\"a\"}", "f32[2]{1}"), CLIKA_INVALID_ARGUMENT, "differ in number");
    assert_fails(bind_text(session, "x", "f32[1]{1}"), CLIKA_INVALID_ARGUMENT, "clika_session_bind_sequence");
}

static clika_session *open_cast(const char *dtype, const char *attributes)
{
    const char *source = text("input x: map i64 %s; y = ai.onnx.ml.CastMap<%s>(x); output y", dtype, attributes);
    return open_session(compile_text(source, NULL, NULL));
}

static void a_map_is_cast_in_the_order_of_its_keys(void **state)
{
    clika_session *dense = open_cast("f32", "cast_to=\"TO_INT64\"");
    assert_ok(run_map(dense, "i64[3]{9, -1, 4}", "f32[3]{1.5, 2, 3}"));
    assert_output(dense, 0, "i64[1,3]{2, 3, 1}");
    assert_ok(run_map(dense, "i64[1]{0}", "f32[1]{7}"));
    assert_output(dense, 0, "i64[1,1]{7}");
    assert_fails(run_map(dense, "i64[2]{1, 1}", "f32[2]{7}"), CLIKA_INVALID_INPUT, "a key twice");

    clika_session *sparse = open_cast("string", "map_form=\"SPARSE\", max_map=3");
    assert_ok(run_map(sparse, "i64[2]{2, 3}", "string[2]{\"1.5\", \"2\"}"));
    assert_output(sparse, 0, "f32[1,3]{0, 0, 1.5}");
    assert_fails(run_map(sparse, "i64[1]{-1}", "string[1]{\"1\"}"), CLIKA_INVALID_INPUT, "negative");
}

static void other_uses_of_maps_are_refused(void **state)
{
    const char *const sources[] = {
        ZIPPED "y = Neg(z); output y",
        ZIPPED "y = If<then_branch={output z}, else_branch={output x}>(bool[]{1}); output y",
        "input x: f32[1,1]; y = If<then_branch={z = ai.onnx.ml.ZipMap<classlabels_int64s=[1]>(x); output z},"
        "else_branch={output x}>(bool[]{1}); output y",
        VECTORIZED "z = SequenceAt(x, 0); output z",
        VECTORIZED "output x",
        "input x: seq f32; y = ai.onnx.ml.CastMap(x); output y",
    };
    for (size_t i = 0; i < COUNT_OF(sources); i++)
        assert_fails(try_compile(sources[i], NULL, NULL), CLIKA_UNSUPPORTED, "a map can only go");
    assert_refuses("input x: seq map i64 f32; output x", "", CLIKA_UNSUPPORTED, "maps inside");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_zipped_output_is_a_matrix_with_keys),
        cmocka_unit_test(a_map_is_bound_as_keys_and_values),
        cmocka_unit_test(a_map_is_cast_in_the_order_of_its_keys),
        cmocka_unit_test(other_uses_of_maps_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, close_sessions);
}
