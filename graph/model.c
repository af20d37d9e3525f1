/* Loading a model, its lifetime, and what hosts can ask of it. */
#include "graph/model.h"

#include <libgen.h>
#include <stdlib.h>
#include <string.h>

#include "graph/onnx/import.h"
#include "graph/onnx/mapped_file.h"
#include "graph/onnx/near_miss.h"

/* ---- Loading ---- */

void model_list_ports(clika_model *model)
{
    model->ports = ARENA_ARRAY(&model->memory, const clika_port *, model->graph.input_count);
    for (size_t i = 0; i < model->graph.input_count; i++) {
        if (!model->graph.inputs[i].has_default)
            model->ports[model->port_count++] = &model->graph.inputs[i];
    }
}

typedef struct loading {
    clika_model *model;
    model_source source;
    arena scratch;
    clika_error *error;
} loading;

static clika_status fill_model(void *context)
{
    loading *job = context;
    clika_model *model = job->model;
    model_source *source = &job->source;
    if (source->path) {
        TRY(map_file(&model->memory, source->path, &model->files, job->error));
        source->bytes = model->files->bytes;
        source->data_dir = dirname(arena_format(&job->scratch, "%s", source->path));
    }

    clika_status status = import_model(model, source, &job->scratch, job->error);
    const char *near_miss = status == CLIKA_INVALID_MODEL ? describe_near_miss(source->bytes) : NULL;
    if (near_miss)
        return error_set(job->error, status, "%s", near_miss);
    TRY(status);
    model_list_ports(model);
    model_list_operators(model, &job->scratch);
    return CLIKA_OK;
}

static clika_status load(model_source source, clika_model **result, clika_error *error)
{
    clika_model *model = model_create();
    if (!model)
        return error_set(error, CLIKA_OUT_OF_MEMORY, "out of memory");

    loading job = {.model = model, .source = source, .scratch = {.parent = &model->memory}, .error = error};
    clika_status status = arena_guard(&model->memory, fill_model, &job, error);
    arena_clear(&job.scratch);
    if (status == CLIKA_OK)
        *result = model;
    else
        clika_model_destroy(model);
    return status;
}

clika_status clika_model_load(const char *path, clika_model **model, clika_error *error)
{
    if (model)
        *model = NULL;
    if (!path || !model)
        return error_set(error, CLIKA_INVALID_ARGUMENT, "clika_model_load: %s is NULL", path ? "model" : "path");
    clika_status status = load((model_source){.path = path}, model, error);
    return status == CLIKA_OK ? CLIKA_OK : error_prefix(error, status, "cannot load \"%.400s\"", path);
}

clika_status clika_model_load_memory(const void *bytes, size_t size, const char *data_dir, clika_model **model,
                                     clika_error *error)
{
    if (model)
        *model = NULL;
    if (!model || (!bytes && size))
        return error_set(error, CLIKA_INVALID_ARGUMENT, "clika_model_load_memory: %s is NULL",
                         model ? "bytes" : "model");
    model_source source = {.bytes = {bytes, size}, .data_dir = data_dir && !data_dir[0] ? "." : data_dir};
    clika_status status = load(source, model, error);
    return status == CLIKA_OK ? CLIKA_OK : error_prefix(error, status, "cannot load the model");
}

/* ---- Lifetime ---- */

clika_model *model_create(void)
{
    clika_model *model = calloc(1, sizeof *model);
    if (model)
        atomic_init(&model->references, 1);
    return model;
}

clika_model *model_retain(const clika_model *model)
{
    clika_model *shared = (clika_model *)model;
    atomic_fetch_add(&shared->references, 1);
    return shared;
}

void clika_model_destroy(clika_model *model)
{
    if (!model || atomic_fetch_sub(&model->references, 1) > 1)
        return;
    unmap_files(model->files);
    arena_clear(&model->memory);
    free(model);
}

void model_release_pages(const clika_model *model, const void *data, size_t bytes)
{
    release_mapped_pages(model->files, data, bytes);
}

/* ---- Readers ---- */

static int compare_with_function(const void *name, const void *function)
{
    return strcmp(name, ((const model_function *)function)->name);
}

const model_function *model_find_function(const clika_model *model, const char *name)
{
    if (!model->function_count)
        return NULL;
    return bsearch(name, model->functions, model->function_count, sizeof *model->functions, compare_with_function);
}

size_t clika_model_input_count(const clika_model *model)
{
    return model ? model->port_count : 0;
}

size_t clika_model_output_count(const clika_model *model)
{
    return model ? model->graph.output_count : 0;
}

const clika_port *clika_model_input(const clika_model *model, size_t index)
{
    return model && index < model->port_count ? model->ports[index] : NULL;
}

const clika_port *clika_model_output(const clika_model *model, size_t index)
{
    return model && index < model->graph.output_count ? &model->graph.outputs[index] : NULL;
}

const clika_metadata *clika_model_metadata(const clika_model *model, size_t index)
{
    return model && index < model->metadata_count ? &model->metadata[index] : NULL;
}

const clika_operator_use *clika_model_operator(const clika_model *model, size_t index)
{
    return model && index < model->operator_count ? &model->operators[index] : NULL;
}
