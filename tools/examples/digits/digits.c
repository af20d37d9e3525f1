/* Reads a handwritten digit, and shows what happens to a request outside the declared shapes. */
#include <clika/clika.h>
#include <stdio.h>

enum { SIDE = 8, DIGITS = 10, MAX_BATCH = 16 };

static const char *const drawing[SIDE] = {
    "  ####  ", //
    " ++ +#+ ", //
    "    +#  ", //
    "   ##+  ", //
    "    +#+ ", //
    "     +# ", //
    " ++  ## ", //
    "  ####  ", //
};

static float images[MAX_BATCH + 1][SIDE][SIDE];

static void draw(float image[SIDE][SIDE])
{
    for (int y = 0; y < SIDE; y++) {
        puts(drawing[y]);
        for (int x = 0; x < SIDE; x++)
            image[y][x] = (float)(drawing[y][x] == '#') + 0.5F * (float)(drawing[y][x] == '+');
    }
}

static clika_status open_session(const char *path, clika_session **session, clika_error *error)
{
    clika_model *model = NULL;
    clika_graph *graph = NULL;
    /* The model names its first dimension "batch". We will send 1 to 16 images, and mostly 1. */
    clika_specs *specs = clika_specs_bind(clika_specs_create(), "batch", (clika_range){1, 1, MAX_BATCH});

    clika_status status = clika_model_load(path, &model, error);
    if (status == CLIKA_OK)
        status = clika_compile(model, specs, NULL, &graph, error);
    if (status == CLIKA_OK)
        status = clika_session_create(graph, NULL, session, error);

    /* The session keeps what it needs alive. */
    clika_graph_destroy(graph);
    clika_model_destroy(model);
    clika_specs_destroy(specs);
    return status;
}

static clika_status classify(clika_session *session, int64_t batch, clika_error *error)
{
    clika_tensor input = {CLIKA_F32, 4, {batch, 1, SIDE, SIDE}, images, sizeof images};
    clika_status status = clika_session_bind(session, "image", &input, error);
    if (status == CLIKA_OK)
        status = clika_session_run(session, error);
    if (status != CLIKA_OK)
        return status;

    const float *probabilities = clika_session_output(session, 0)->data;
    int best = 0;
    for (int digit = 1; digit < DIGITS; digit++) {
        if (probabilities[digit] > probabilities[best])
            best = digit;
    }
    printf("That is a %d (%.1f%% sure).\n", best, 100 * probabilities[best]);
    return CLIKA_OK;
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fprintf(stderr, "usage: %s digits.onnx\n", argv[0]);
        return 2;
    }
    draw(images[0]);

    clika_error error;
    clika_session *session = NULL;
    clika_status status = open_session(argv[1], &session, &error);
    if (status == CLIKA_OK)
        status = classify(session, 1, &error);
    if (status != CLIKA_OK)
        fprintf(stderr, "%s\n", error.message);
    else if (classify(session, MAX_BATCH + 1, &error) == CLIKA_OUT_OF_PROFILE)
        printf("A batch of %d is refused: %s\n", MAX_BATCH + 1, error.message);

    clika_session_destroy(session);
    return status == CLIKA_OK ? 0 : 1;
}
