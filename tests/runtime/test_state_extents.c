/* Caches whose head size is a symbol, as onnxruntime-genai's model builder writes them. */
#include "tests/support/testing.h"

#define PORTS                                                                                               \
    "input inputs_embeds: f32[batch,n,2]; input attention_mask: i64[batch,t]; x = Identity(inputs_embeds);" \
    "input past.0.key: f32[batch,1,p,kv_cache_dim]; input past.0.value: f32[batch,1,p,kv_cache_dim];"       \
    "last = Cast<to=6>(Sub(ReduceSum(attention_mask, [1]), 1)); total = Cast<to=6>(Gather(Shape(attention_mask), 1));"
#define GROUPED                                                                                                        \
    "com.microsoft.GroupQueryAttention<num_heads=1, kv_num_heads=1>(Sub(x, x), x, x, past.0.key, past.0.value, last, " \
    "total)"
#define OUTPUTS "y, present.0.key, present.0.value"

/* Each gives the mean of the tokens so far. */
static const char *const decoders[] = {
    PORTS OUTPUTS " = " GROUPED "; output " OUTPUTS,
    PORTS OUTPUTS " = com.microsoft.MultiHeadAttention<num_heads=1>(Sub(x, x), x, x, _, _, _, past.0.key, "
                  "past.0.value); output " OUTPUTS,
    PORTS OUTPUTS " = If<then_branch={a, k, v = " GROUPED
                  "; output a, k, v}, else_branch={k = Unsqueeze(x, [1]); output x, k, k}>"
                  "(Greater(ReduceMax<keepdims=0>(last), i32[]{0})); output " OUTPUTS,
};

static clika_graph *compile_with(const clika_model *model, clika_specs *specs)
{
    clika_error error;
    clika_graph *graph = NULL;
    if (clika_compile(model, specs, NULL, &graph, &error) != CLIKA_OK)
        fail_test("%s", error.message);
    clika_specs_destroy(specs);
    const clika_dim_domain *size = &clika_graph_input(graph, 2)->dims[3];
    assert_int_equal(size->kind, CLIKA_DIM_FIXED);
    assert_int_equal(size->max, 2);
    return graph;
}

static clika_specs *generated_specs(const clika_model *model)
{
    clika_specs *specs = NULL;
    assert_int_equal(
        clika_generate_kv_input_specs(model, (clika_range){0, 3, 7}, (clika_range){1, 1, 4}, 8, &specs, NULL),
        CLIKA_OK);
    return clika_specs_bind(specs, "batch", (clika_range){1, 1, 1});
}

static void assert_decodes(clika_graph *graph)
{
    static const char *const steps[][2] = {{"1, 10", "1, 10"}, {"3, 30", "2, 20"}, {"8, 80", "4, 40"}};
    clika_session *session;
    assert_int_equal(clika_session_create(graph, NULL, &session, NULL), CLIKA_OK);
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        clika_error error;
        if (clika_session_bind(session, "inputs_embeds", tensor_from_text(text("f32[1,1,2]{%s}", steps[i][0])),
                               &error) ||
            clika_session_bind(session, "attention_mask", tensor_from_text(text("i64[1,%zu]{1}", i + 1)), &error) ||
            clika_session_run(session, &error))
            fail_test("%s", error.message);
        assert_tensors_close(clika_session_output(session, 0), tensor_from_text(text("f32[1,1,2]{%s}", steps[i][1])),
                             1e-6);
    }
    clika_session_destroy(session);
    clika_graph_destroy(graph);
}

static void linked_caches_start_with_the_size_that_the_graph_needs(void **state)
{
    for (size_t i = 0; i < COUNT_OF(decoders); i++) {
        const clika_model *model = model_from_text(decoders[i]);
        assert_decodes(compile_with(model, clika_specs_link_kv(clika_specs_create())));
        assert_decodes(compile_with(model, clika_specs_link_kv(generated_specs(model))));
    }
}

static void generated_specs_bound_the_memory(void **state)
{
    const clika_model *model = model_from_text(decoders[0]);
    clika_graph *graph = compile_with(model, generated_specs(model));
    assert_true(clika_graph_memory(graph)->bounded);
    clika_graph_destroy(graph);
}

static void a_range_for_the_size_is_narrowed(void **state)
{
    const clika_model *model = model_from_text(decoders[0]);
    clika_specs *specs = clika_specs_bind(generated_specs(model), "kv_cache_dim", (clika_range){1, 2, 128});
    assert_decodes(compile_with(model, clika_specs_link_kv(specs)));
}

static void caches_linked_by_name_get_it_too(void **state)
{
    clika_specs *specs = clika_specs_bind(clika_specs_create(), "batch", (clika_range){1, 1, 1});
    clika_specs_link(specs, "present.0.key", "past.0.key");
    clika_specs_link(specs, "present.0.value", "past.0.value");
    assert_decodes(compile_with(model_from_text(decoders[0]), specs));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(linked_caches_start_with_the_size_that_the_graph_needs),
        cmocka_unit_test(generated_specs_bound_the_memory),
        cmocka_unit_test(a_range_for_the_size_is_narrowed),
        cmocka_unit_test(caches_linked_by_name_get_it_too),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
