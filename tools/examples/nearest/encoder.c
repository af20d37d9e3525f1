#include "encoder.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A batch is many short texts or a few long ones, and memory is reserved for no more. */
enum { MAX_BATCH = 64, TOKEN_BUDGET = 4096 };

typedef struct batch {
    int64_t rows, columns;
    int64_t ids[TOKEN_BUDGET], mask[TOKEN_BUDGET], segments[TOKEN_BUDGET];
} batch;

static clika_specs *declare(const clika_port *input, const clika_port *output)
{
    const char *dims[] = {input->dims[0].name, input->dims[1].name};
    clika_specs *specs = clika_specs_create();
    clika_specs_bind(specs, dims[0], (clika_range){1, 32, MAX_BATCH});
    clika_specs_bind(specs, dims[1], (clika_range){2, 32, MAX_TOKENS});
    clika_specs_limit(specs, dims, 2, TOKEN_BUDGET);
    /* Padding is never read, so it is not computed. */
    return clika_specs_read_masked(specs, output->name, "attention_mask");
}

encoder open_encoder(const char *path)
{
    clika_error error;
    clika_model *file = NULL;
    if (clika_model_load(path, &file, &error))
        fail("%s", error.message);
    const clika_port *input = clika_model_input(file, 0);
    const clika_port *output = clika_model_output(file, 0);
    if (!input || !output || input->rank != 2)
        fail("%s does not take batch x tokens", path);

    encoder model = {0};
    clika_specs *specs = declare(input, output);
    if (clika_compile(file, specs, NULL, &model.graph, &error) ||
        clika_session_create(model.graph, NULL, &model.session, &error))
        fail("%s: %s", path, error.message);
    clika_specs_destroy(specs);
    clika_model_destroy(file);

    output = clika_graph_output(model.graph, 0);
    if (output->dtype != CLIKA_F32 || output->rank != 3 || output->dims[2].kind != CLIKA_DIM_FIXED)
        fail("%s does not give an f32 vector for each token", path);
    model.width = (size_t)output->dims[2].max;
    return model;
}

void close_encoder(encoder *model)
{
    clika_session_destroy(model->session);
    clika_graph_destroy(model->graph);
}

/* Takes as many of the texts as the budget allows, and pads them to the longest. */
static void fill_batch(batch *next, const tokens *texts, size_t count)
{
    memset(next, 0, sizeof *next);
    while (next->rows < MAX_BATCH && (size_t)next->rows < count) {
        int64_t longest = texts[next->rows].count > next->columns ? texts[next->rows].count : next->columns;
        if ((next->rows + 1) * longest > TOKEN_BUDGET)
            break;
        next->columns = longest;
        next->rows++;
    }
    for (int64_t row = 0; row < next->rows; row++) {
        for (int column = 0; column < texts[row].count; column++) {
            next->ids[row * next->columns + column] = texts[row].ids[column];
            next->mask[row * next->columns + column] = 1;
        }
    }
}

static const int64_t *input_data(const batch *next, const char *name)
{
    if (strcmp(name, "input_ids") == 0)
        return next->ids;
    if (strcmp(name, "attention_mask") == 0)
        return next->mask;
    if (strcmp(name, "token_type_ids") == 0)
        return next->segments;
    fail("the model has an input that BERT has not: \"%s\"", name);
}

static const float *run_batch(const encoder *model, const batch *next)
{
    clika_error error;
    for (size_t i = 0; i < clika_graph_input_count(model->graph); i++) {
        const char *name = clika_graph_input(model->graph, i)->name;
        clika_tensor input = {CLIKA_I64, 2, {next->rows, next->columns}, input_data(next, name), sizeof next->ids};
        if (clika_session_bind(model->session, name, &input, &error))
            fail("%s", error.message);
    }
    if (clika_session_run(model->session, &error))
        fail("%s", error.message);
    const clika_tensor *output = clika_session_output(model->session, 0);
    if (output->shape[0] != next->rows || output->shape[1] != next->columns)
        fail("the model does not give a vector for each token");
    return output->data;
}

/* Scaled to length 1, the sum is the same as the mean. */
static void pool(const float *token_vectors, int token_count, size_t width, float *vector)
{
    double squares = 0;
    for (size_t i = 0; i < width; i++) {
        for (int token = 0; token < token_count; token++)
            vector[i] += token_vectors[(size_t)token * width + i];
        squares += (double)vector[i] * vector[i];
    }
    for (size_t i = 0; i < width && squares > 0; i++)
        vector[i] /= (float)sqrt(squares);
}

float *embed(const encoder *model, const tokens *texts, size_t count)
{
    float *vectors = allocate(count, model->width * sizeof *vectors);
    batch *next = allocate(1, sizeof *next);
    for (size_t done = 0; done < count;) {
        fill_batch(next, texts + done, count - done);
        const float *rows = run_batch(model, next);
        for (int64_t row = 0; row < next->rows; row++, done++) {
            const float *token_vectors = rows + (size_t)(row * next->columns) * model->width;
            pool(token_vectors, texts[done].count, model->width, vectors + done * model->width);
        }
    }
    free(next);
    return vectors;
}
