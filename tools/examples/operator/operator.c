/* Supplies an operator that clika lacks: org.example.Repeat, which repeats each element along the last axis.
 * Usage: example-operator MODEL NUMBER...   for a model from x: f32[n], with up to 64 numbers. */
#include <clika/clika.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_NUMBERS = 64, MAX_TIMES = 1000 };

static clika_status refuse(clika_error *error, const char *why)
{
    snprintf(error->message, sizeof error->message, "%s", why);
    return CLIKA_INVALID_INPUT;
}

/* The attribute `times`, which is 2 by default. */
static int64_t times_of(const clika_custom_call *call)
{
    for (size_t i = 0; i < call->attribute_count; i++) {
        if (strcmp(call->attributes[i].name, "times") == 0)
            return call->attributes[i].integer;
    }
    return 2;
}

/* Refuses all that repeat_run cannot take. */
static clika_status repeat_shape(const clika_custom_call *call, clika_tensor *outputs, clika_error *error)
{
    if (call->input_count != 1 || call->output_count != 1 || call->inputs[0].dtype != CLIKA_F32 ||
        call->inputs[0].rank < 1)
        return refuse(error, "it maps one f32 tensor with an axis to another");
    if (times_of(call) < 1 || times_of(call) > MAX_TIMES)
        return refuse(error, "times must be in 1..1000");
    outputs[0] = call->inputs[0];
    outputs[0].shape[outputs[0].rank - 1] *= times_of(call);
    return CLIKA_OK;
}

static clika_status repeat_run(const clika_custom_call *call, void *const *outputs, clika_error *error)
{
    (void)error;
    const float *x = call->inputs[0].data;
    float *y = outputs[0];
    size_t times = (size_t)times_of(call);
    for (size_t i = 0; i < call->outputs[0].bytes / sizeof *y; i++)
        y[i] = x[i / times];
    return CLIKA_OK;
}

static clika_status compile(const clika_model *model, clika_graph **graph, clika_error *error)
{
    const clika_custom_operator repeat = {.size = sizeof repeat,
                                          .name = "org.example.Repeat",
                                          .shape = repeat_shape,
                                          .run = repeat_run,
                                          .flags = CLIKA_CUSTOM_MONOTONIC};
    const clika_options options = {.size = sizeof options,
                                   .operators = (const clika_custom_operator *[]){&repeat, NULL}};
    clika_specs *specs = clika_specs_bind(clika_specs_create(), "n", (clika_range){1, 4, MAX_NUMBERS});
    clika_status status = clika_compile(model, specs, &options, graph, error);
    clika_specs_destroy(specs);
    return status;
}

static bool run_and_print(clika_session *session, char **numbers, int count, clika_error *error)
{
    float x[MAX_NUMBERS];
    for (int i = 0; i < count; i++)
        x[i] = strtof(numbers[i], NULL);
    if (clika_session_bind(session, "x", &(clika_tensor){CLIKA_F32, 1, {count}, x, (size_t)count * sizeof *x}, error) ||
        clika_session_run(session, error))
        return false;
    const clika_tensor *y = clika_session_output(session, 0);
    for (size_t i = 0; y->dtype == CLIKA_F32 && i < y->bytes / sizeof(float); i++)
        printf("%g ", ((const float *)y->data)[i]);
    return true;
}

int main(int argc, char **argv)
{
    if (argc < 3 || argc - 2 > MAX_NUMBERS) {
        fprintf(stderr, "usage: example-operator MODEL NUMBER...\n");
        return 2;
    }
    clika_error error;
    clika_model *model = NULL;
    clika_graph *graph = NULL;
    clika_session *session = NULL;
    bool done = clika_model_load(argv[1], &model, &error) == CLIKA_OK && compile(model, &graph, &error) == CLIKA_OK &&
                clika_session_create(graph, NULL, &session, &error) == CLIKA_OK &&
                run_and_print(session, argv + 2, argc - 2, &error);
    if (done)
        printf("(%s)\n", clika_graph_memory(graph)->bounded ? "bounded" : "not bounded");
    else
        fprintf(stderr, "%s\n", error.message);
    clika_session_destroy(session);
    clika_graph_destroy(graph);
    clika_model_destroy(model);
    return done ? 0 : 1;
}
