/* A loaded model: the file's structure, checked for form and never changed. Names are not resolved yet. */
#pragma once

#include <stdatomic.h>

#include "spec/attributes.h"
#include "spec/base/map.h"
#include "spec/operators/custom.h"

typedef struct model_node {
    const char *name; /* may be "" */
    const char *op;   /* as op_schema names it */
    int32_t opset;    /* the version of its domain that the model, or the function around it, imports */
    int32_t input_count, output_count;
    const char **inputs, **outputs; /* "" where an optional one is left out */
    const attribute *attributes;
    size_t attribute_count;
} model_node;

static inline attribute_reader model_node_reader(const model_node *node, arena *memory, clika_error *error)
{
    return (attribute_reader){.opset = node->opset,
                              .input_count = node->input_count,
                              .output_count = node->output_count,
                              .attributes = node->attributes,
                              .attribute_count = node->attribute_count,
                              .memory = memory,
                              .error = error};
}

typedef struct model_initializer {
    const char *name;
    tensor value; /* its data is never NULL, and may be unaligned */
} model_initializer;

typedef struct model_graph {
    /* As listed, so with inputs that have an initializer: see has_default. Where the file gives no type, the dtype is
     * 0. */
    const clika_port *inputs, *outputs;
    size_t input_count, output_count;
    const model_initializer *initializers;
    size_t initializer_count;
    const model_node *nodes; /* in the file's order, which may be any */
    size_t node_count;
} model_graph;

typedef struct model_function {
    const char *name; /* what model_node.op is for a call, overload included */
    model_graph body; /* its ports have only names */
    const attribute *defaults;
    size_t default_count;
    map attribute_names; /* those that it declares or refers to */
} model_function;

struct clika_model {
    atomic_size_t references;
    arena memory;
    model_graph graph;
    const model_function *functions; /* sorted by name */
    size_t function_count;
    const model_node *too_new; /* a node whose opset is newer than clika knows; else NULL */
    bool traced;               /* recorded by a clika_trace, and not read from a file */

    const clika_port **ports; /* the inputs without an initializer */
    size_t port_count;
    clika_description description;
    const clika_metadata *metadata;
    size_t metadata_count;
    const clika_operator_use *operators;
    size_t operator_count;
    const char *map_misuse; /* why its use of maps cannot run, or NULL */
    struct mapped_file *files;
};

/* Empty; NULL when memory runs out. */
clika_model *model_create(void);
/* Adds a reference, which clika_model_destroy drops. */
clika_model *model_retain(const clika_model *model);

/* NULL when the model defines none of that name. */
const model_function *model_find_function(const clika_model *model, const char *name);

/* Whether a model can use this operator without defining it. */
bool operator_is_built_in(const char *name);

/* Fills in ports, once the graph is complete. The model's arena is guarded. */
void model_list_ports(clika_model *model);
/* Fills in operators, once the graph and functions are complete. Both the model's arena and scratch are guarded. */
void model_list_operators(clika_model *model, arena *scratch);

/* By name. */
void sort_operator_uses(clika_operator_use *uses, size_t count);

/* Refuses a model with an opset that is too new, or with operators that cannot run, which it lists. */
clika_status model_check_supported(const clika_model *model, custom_operators customs, clika_error *error);

/* Gives the pages of this range back to the system if it lies in a mapped file. They can still be read. */
void model_release_pages(const clika_model *model, const void *data, size_t bytes);
