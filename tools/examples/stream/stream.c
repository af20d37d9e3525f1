/* Feeds a signal to a recurrent model a chunk at a time, while the session carries its state from run to run.
 *
 *   example-stream MODEL STATE_OUTPUT STATE_INPUT < samples.f32
 *
 * The model's first input takes 1 x length samples. The last number of its first output is printed for each chunk. */
#include <clika/clika.h>
#include <stdio.h>

enum { CHUNK = 160 };

static clika_status compile(const clika_model *model, const char *state_output, const char *state_input,
                            clika_graph **graph, clika_error *error)
{
    const clika_port *samples = clika_model_input(model, 0);
    /* Only the last chunk can be short. */
    const clika_range axes[] = {{1, 1, 1}, {1, CHUNK, CHUNK}};
    clika_specs *specs = clika_specs_add(clika_specs_create(), samples ? samples->name : "", 2, axes);
    clika_specs_link(specs, state_output, state_input);
    clika_status status = clika_compile(model, specs, NULL, graph, error);
    clika_specs_destroy(specs);
    return status;
}

/* The state starts as zeros, and is never bound. clika_session_reset would start another signal. */
static bool stream(clika_session *session, const char *input, clika_error *error)
{
    float samples[CHUNK];
    size_t length = 0;
    while ((length = fread(samples, sizeof *samples, CHUNK, stdin)) > 0) {
        clika_tensor chunk = {CLIKA_F32, 2, {1, (int64_t)length}, samples, sizeof samples};
        if (clika_session_bind(session, input, &chunk, error) || clika_session_run(session, error))
            return false;
        const clika_tensor *scores = clika_session_output(session, 0);
        if (!scores || scores->dtype != CLIKA_F32 || scores->bytes == 0) {
            snprintf(error->message, sizeof error->message, "the model's first output holds no f32");
            return false;
        }
        printf("%.6f\n", ((const float *)scores->data)[scores->bytes / sizeof(float) - 1]);
    }
    return true;
}

int main(int argc, char **argv)
{
    if (argc != 4) {
        fprintf(stderr, "usage: %s MODEL STATE_OUTPUT STATE_INPUT < samples.f32\n", argv[0]);
        return 2;
    }
    clika_error error;
    clika_model *model = NULL;
    clika_graph *graph = NULL;
    clika_session *session = NULL;
    bool done = clika_model_load(argv[1], &model, &error) == CLIKA_OK &&
                compile(model, argv[2], argv[3], &graph, &error) == CLIKA_OK &&
                clika_session_create(graph, NULL, &session, &error) == CLIKA_OK &&
                stream(session, clika_graph_input(graph, 0)->name, &error);
    if (!done)
        fprintf(stderr, "%s\n", error.message);
    clika_session_destroy(session);
    clika_graph_destroy(graph);
    clika_model_destroy(model);
    return done ? 0 : 1;
}
