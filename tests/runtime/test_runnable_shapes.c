/* The memory bound leaves out shapes that no plan accepts, and covers all the others. */
#include "tests/support/sessions.h"

enum { MAX_BATCH = 4, MAX_TOKENS = 16, LAYERS = 4 };

/* As PyTorch exports T5: the batch is read from one input, and the length is what -1 leaves of the other. */
static const char *encoder(void)
{
    const char *model = "input x0: f32[batch, tokens, 8], mask: f32[batch, tokens]\n"
                        "shape = Concat<axis=0>(Shape<end=1>(mask), [-1, 8]); bias = Unsqueeze(mask, [1])\n";
    for (int i = 0; i < LAYERS; i++) {
        model = text("%s q%d = Reshape(x%d, shape); s%d = Add(MatMul(q%d, Transpose<perm=[0, 2, 1]>(q%d)), bias)\n"
                     "x%d = Add(x%d, MatMul(Tanh(s%d), q%d))\n",
                     model, i, i, i, i, i, i + 1, i, i, i);
    }
    return text("%s output x%d", model, LAYERS);
}

static const clika_graph *compile_with_entries(void)
{
    const clika_range axes[] = {{1, 1, MAX_BATCH}, {1, 2, MAX_TOKENS}, {8, 8, 8}};
    clika_specs *specs = clika_specs_add(clika_specs_add(new_specs(NULL), "x0", 3, axes), "mask", 2, axes);
    return compile_text(encoder(), specs, OPTIONS(.threads = 1));
}

static void entries_need_about_what_bindings_do(void **state)
{
    const clika_specs *bindings = new_specs(text("batch=1:1:%d, tokens=1:2:%d", MAX_BATCH, MAX_TOKENS));
    size_t tied = clika_graph_memory(compile_text(encoder(), bindings, OPTIONS(.threads = 1)))->session_bytes;
    const clika_memory *loose = clika_graph_memory(compile_with_entries());
    assert_true(loose->bounded);
    assert_in_range(loose->session_bytes, tied, 2 * tied);
}

static void every_shape_that_can_run_lies_within_the_bound(void **state)
{
    enum { SHAPES = MAX_BATCH * MAX_TOKENS };
    const clika_tensor *x[SHAPES];
    const clika_tensor *masks[SHAPES];
    for (int i = 0; i < SHAPES; i++) {
        x[i] = tensor_from_text(text("f32[%d,%d,8]{0}", 1 + i % MAX_BATCH, 1 + i / MAX_BATCH));
        masks[i] = tensor_from_text(text("f32[%d,%d]{0}", 1 + i % MAX_BATCH, 1 + i / MAX_BATCH));
    }
    clika_session *session = open_session(compile_with_entries());
    int planned = 0;
    for (int i = 0; i < SHAPES * SHAPES; i++) {
        assert_ok(clika_session_bind(session, "x0", x[i / SHAPES], &last_error));
        assert_ok(clika_session_bind(session, "mask", masks[i % SHAPES], &last_error));
        clika_status status = clika_session_plan(session, &last_error);
        if (status != CLIKA_INVALID_INPUT)
            assert_ok(status);
        planned += status == CLIKA_OK;
    }
    assert_true(planned > SHAPES);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(entries_need_about_what_bindings_do),
        cmocka_unit_test(every_shape_that_can_run_lies_within_the_bound),
    };
    return cmocka_run_group_tests(tests, NULL, close_sessions);
}
