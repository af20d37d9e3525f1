/* Prints the likeliest classes of a JPEG or PNG picture.
 *
 *   example-classify MODEL PICTURE
 *
 * The model takes one batch x 3 x height x width input with ImageNet's normalization, and gives logits.
 * Eager operators do the work before and after it. */
#include <clika/clika.h>
#include <inttypes.h>
#include <stb_image.h>
#include <stdio.h>

enum { OPSET = 21, CHANNELS = 3, USUAL_SIDE = 224, SHOWN_CLASSES = 5 };

static const float channel_means[CHANNELS] = {123.675F, 116.28F, 103.53F};
static const float channel_deviations[CHANNELS] = {58.395F, 57.12F, 57.375F};

typedef struct classifier {
    clika_model *model;
    clika_graph *graph;
    clika_session *session;
    clika_trace *trace;
    clika_error error;
} classifier;

static bool fail(classifier *host, const char *subject, const char *reason)
{
    snprintf(host->error.message, sizeof host->error.message, "%s: %s", subject, reason);
    return false;
}

/* Declares one picture of the model's own size, or of the usual size if it takes any. */
static bool open_classifier(classifier *host, const char *path)
{
    if (clika_model_load(path, &host->model, &host->error))
        return false;
    const clika_port *input = clika_model_input(host->model, 0);
    if (!input || input->rank != 4)
        return fail(host, path, "its input is not batch x 3 x height x width");
    clika_range axes[4] = {{1, 1, 1}, {CHANNELS, CHANNELS, CHANNELS}};
    for (int axis = 2; axis < 4; axis++) {
        int64_t side = input->dims[axis].kind == CLIKA_DIM_FIXED ? input->dims[axis].min : USUAL_SIDE;
        axes[axis] = (clika_range){side, side, side};
    }
    clika_specs *specs = clika_specs_add(clika_specs_create(), input->name, 4, axes);
    clika_status status = clika_compile(host->model, specs, NULL, &host->graph, &host->error);
    clika_specs_destroy(specs);
    return status == CLIKA_OK && clika_session_create(host->graph, NULL, &host->session, &host->error) == CLIKA_OK;
}

static const clika_value *vector(clika_trace *trace, clika_dtype dtype, const void *numbers, int64_t count)
{
    size_t bytes = (size_t)count * clika_dtype_bits(dtype) / 8;
    return clika_trace_constant(trace, &(clika_tensor){dtype, 1, {count}, numbers, bytes});
}

/* Normalizes 1 x height x width x 3 bytes, puts the channels first, scales them to cover size, and keeps the middle. */
static const clika_value *prepare(clika_trace *trace, const clika_value *pixels, const int64_t size[2])
{
    const clika_attribute to_f32 = {"to", CLIKA_ATTRIBUTE_INT, .integer = CLIKA_F32};
    const clika_attribute order = {"perm", CLIKA_ATTRIBUTE_INTS, .data = (int64_t[]){0, 3, 1, 2}, .count = 4};
    const clika_attribute plane = {"axes", CLIKA_ATTRIBUTE_INTS, .data = (int64_t[]){2, 3}, .count = 2};
    const clika_attribute scaling[] = {
        plane,
        {"mode", CLIKA_ATTRIBUTE_STRING, .data = "linear"},
        {"antialias", CLIKA_ATTRIBUTE_INT, .integer = 1},
        {"keep_aspect_ratio_policy", CLIKA_ATTRIBUTE_STRING, .data = "not_smaller"},
    };
    const clika_value *means = vector(trace, CLIKA_F32, channel_means, CHANNELS);
    const clika_value *deviations = vector(trace, CLIKA_F32, channel_deviations, CHANNELS);
    const clika_value *target = vector(trace, CLIKA_I64, size, 2);

    const clika_value *x = clika_trace_op(trace, "Cast", CLIKA_VALUES(pixels), &to_f32, 1);
    x = clika_trace_op(trace, "Sub", CLIKA_VALUES(x, means), NULL, 0);
    x = clika_trace_op(trace, "Div", CLIKA_VALUES(x, deviations), NULL, 0);
    x = clika_trace_op(trace, "Transpose", CLIKA_VALUES(x), &order, 1);
    x = clika_trace_op(trace, "Resize", CLIKA_VALUES(x, NULL, NULL, target), scaling, sizeof scaling / sizeof *scaling);
    return clika_trace_op(trace, "CenterCropPad", CLIKA_VALUES(x, target), &plane, 1);
}

static bool run_on_picture(classifier *host, const char *path)
{
    int width = 0;
    int height = 0;
    unsigned char *bytes = stbi_load(path, &width, &height, NULL, CHANNELS);
    if (!bytes)
        return fail(host, path, stbi_failure_reason());
    clika_tensor picture = {CLIKA_U8, 4, {1, height, width, CHANNELS}, bytes, (size_t)height * width * CHANNELS};
    const clika_value *pixels = clika_trace_constant(host->trace, &picture);
    stbi_image_free(bytes);

    const clika_port *input = clika_graph_input(host->graph, 0);
    const clika_value *prepared = prepare(host->trace, pixels, (int64_t[]){input->dims[2].opt, input->dims[3].opt});
    return clika_trace_status(host->trace, &host->error) == CLIKA_OK &&
           clika_session_bind(host->session, input->name, clika_value_tensor(prepared), &host->error) == CLIKA_OK &&
           clika_session_run(host->session, &host->error) == CLIKA_OK;
}

static bool print_best_classes(classifier *host)
{
    clika_trace *trace = host->trace;
    const clika_attribute to_f32 = {"to", CLIKA_ATTRIBUTE_INT, .integer = CLIKA_F32};
    const clika_value *shown = vector(trace, CLIKA_I64, (int64_t[]){SHOWN_CLASSES}, 1);
    const clika_value *x = clika_trace_constant(trace, clika_session_output(host->session, 0));
    x = clika_trace_op(trace, "Cast", CLIKA_VALUES(x), &to_f32, 1);
    x = clika_trace_op(trace, "Flatten", CLIKA_VALUES(x), NULL, 0);
    x = clika_trace_op(trace, "Softmax", CLIKA_VALUES(x), NULL, 0);
    const clika_value *best[2];
    clika_trace_op_outputs(trace, "TopK", CLIKA_VALUES(x, shown), NULL, 0, best, 2);
    if (clika_trace_status(trace, &host->error))
        return false;

    const float *probabilities = clika_value_tensor(best[0])->data;
    const int64_t *classes = clika_value_tensor(best[1])->data;
    for (int i = 0; i < SHOWN_CLASSES; i++)
        printf("class %" PRId64 ": %.2f%%\n", classes[i], 100 * probabilities[i]);
    return true;
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fprintf(stderr, "usage: %s MODEL PICTURE\n", argv[0]);
        return 2;
    }
    classifier host = {0};
    bool done = open_classifier(&host, argv[1]) && clika_trace_create(OPSET, &host.trace, &host.error) == CLIKA_OK &&
                run_on_picture(&host, argv[2]) && print_best_classes(&host);
    if (!done)
        fprintf(stderr, "%s\n", host.error.message);
    clika_trace_destroy(host.trace);
    clika_session_destroy(host.session);
    clika_graph_destroy(host.graph);
    clika_model_destroy(host.model);
    return done ? 0 : 1;
}
