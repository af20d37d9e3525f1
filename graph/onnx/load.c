/* Loading a model from a file or from memory. */
#include <libgen.h>

#include "graph/model/mapped_file.h"
#include "graph/model/maps.h"
#include "graph/onnx/import.h"
#include "graph/onnx/near_miss.h"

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
    model_trace_maps(model, &job->scratch);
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
