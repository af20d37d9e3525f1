/* Traces the step from an encoder's token vectors to sentence embeddings, then runs it on another shape. */
#include <clika/clika.h>
#include <stdio.h>

enum { OPSET = 21, WIDTH = 2 };

static void print_rows(const char *title, const clika_tensor *rows)
{
    const float *numbers = rows->data;
    printf("%s:", title);
    for (int64_t row = 0; row < rows->shape[0]; row++)
        printf(" (%.3f, %.3f)", numbers[row * WIDTH], numbers[row * WIDTH + 1]);
    printf("\n");
}

/* The mean of the tokens that the mask keeps, at unit length. Their sum has the same direction, so that will do. */
static clika_status trace_pooling(clika_model **model, clika_error *error)
{
    const float some_tokens[1][2][WIDTH] = {{{2, 8}, {4, 0}}};
    const int64_t some_mask[1][2] = {{1, 1}};
    const clika_tensor tokens_example = {CLIKA_F32, 3, {1, 2, WIDTH}, some_tokens, sizeof some_tokens};
    const clika_tensor mask_example = {CLIKA_I64, 2, {1, 2}, some_mask, sizeof some_mask};
    const clika_attribute to_f32 = {"to", CLIKA_ATTRIBUTE_INT, .integer = CLIKA_F32};
    const clika_attribute weighted_sum = {"equation", CLIKA_ATTRIBUTE_STRING, .data = "bt,btw->bw"};

    clika_trace *trace = NULL;
    clika_status status = clika_trace_create(OPSET, &trace, error);
    if (status != CLIKA_OK)
        return status;
    const clika_value *tokens = clika_trace_input(trace, "tokens", &tokens_example, CLIKA_AXIS(0) | CLIKA_AXIS(1));
    const clika_value *mask = clika_trace_input(trace, "mask", &mask_example, CLIKA_AXIS(0) | CLIKA_AXIS(1));
    const clika_value *weights = clika_trace_op(trace, "Cast", CLIKA_VALUES(mask), &to_f32, 1);
    const clika_value *sum = clika_trace_op(trace, "Einsum", CLIKA_VALUES(weights, tokens), &weighted_sum, 1);
    const clika_value *unit = clika_trace_op(trace, "LpNormalization", CLIKA_VALUES(sum), NULL, 0);
    if (unit)
        print_rows("while tracing", clika_value_tensor(unit));

    clika_trace_output(trace, "embeddings", unit);
    status = clika_trace_finish(trace, model, error);
    clika_trace_destroy(trace);
    return status;
}

static bool pool_two_sentences(clika_session *session, clika_error *error)
{
    const float tokens[2][3][WIDTH] = {{{1, 0}, {2, 0}, {3, 0}}, {{5, 12}, {99, 99}, {99, 99}}};
    const int64_t mask[2][3] = {{1, 1, 1}, {1, 0, 0}};
    if (clika_session_bind(session, "tokens", &(clika_tensor){CLIKA_F32, 3, {2, 3, WIDTH}, tokens, sizeof tokens},
                           error) ||
        clika_session_bind(session, "mask", &(clika_tensor){CLIKA_I64, 2, {2, 3}, mask, sizeof mask}, error) ||
        clika_session_run(session, error))
        return false;
    print_rows("compiled", clika_session_output(session, 0));
    return true;
}

int main(void)
{
    clika_error error;
    clika_model *model = NULL;
    clika_graph *graph = NULL;
    clika_session *session = NULL;
    bool done = trace_pooling(&model, &error) == CLIKA_OK &&
                clika_compile(model, NULL, NULL, &graph, &error) == CLIKA_OK &&
                clika_session_create(graph, NULL, &session, &error) == CLIKA_OK && pool_two_sentences(session, &error);
    if (!done)
        fprintf(stderr, "%s\n", error.message);
    clika_session_destroy(session);
    clika_graph_destroy(graph);
    clika_model_destroy(model);
    return done ? 0 : 1;
}
