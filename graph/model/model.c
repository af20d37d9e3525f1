/* A model's lifetime, and what hosts can ask of it. */
#include "graph/model/model.h"

#include <stdlib.h>
#include <string.h>

#include "graph/model/mapped_file.h"

/* ---- Lifetime ---- */

clika_model *model_create(void)
{
    clika_model *model = calloc(1, sizeof *model);
    if (!model)
        return NULL;
    atomic_init(&model->references, 1);
    model->description = (clika_description){"", "", "", "", ""};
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

void model_list_ports(clika_model *model)
{
    model->ports = ARENA_ARRAY(&model->memory, const clika_port *, model->graph.input_count);
    for (size_t i = 0; i < model->graph.input_count; i++) {
        if (!model->graph.inputs[i].has_default)
            model->ports[model->port_count++] = &model->graph.inputs[i];
    }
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

const clika_description *clika_model_description(const clika_model *model)
{
    return model ? &model->description : NULL;
}

const clika_metadata *clika_model_metadata(const clika_model *model, size_t index)
{
    return model && index < model->metadata_count ? &model->metadata[index] : NULL;
}

const clika_operator_use *clika_model_operator(const clika_model *model, size_t index)
{
    return model && index < model->operator_count ? &model->operators[index] : NULL;
}
