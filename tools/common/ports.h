/* The ports of a model or a graph, and how flags name them. Every arena here is guarded. */
#pragma once

#include "spec/base/arena.h"

/* The tools' refusal of a command line. It shares its exit status with specs that the library refuses. */
#define USAGE_ERROR CLIKA_INVALID_SPECS

typedef struct port_list {
    const char *role; /* "input" or "output" */
    clika_port *items;
    size_t count;
} port_list;

port_list model_inputs(arena *memory, const clika_model *model);
port_list model_outputs(arena *memory, const clika_model *model);
port_list graph_inputs(arena *memory, const clika_graph *graph);
port_list graph_outputs(arena *memory, const clika_graph *graph);

/* The name may be in quotes. A refusal gives the nearest one. */
clika_status find_port(const port_list *ports, const char *name, size_t *index, clika_error *error);
/* Splits PORT=REST, where both sides may contain '='. */
clika_status split_at_port(arena *memory, const port_list *ports, const char *text, size_t *index, const char **rest,
                           clika_error *error);
/* Splits off the longest name that text starts with. rest follows the separator, and is NULL when there is none. */
clika_status take_port(arena *memory, const port_list *ports, const char *text, char separator, size_t *index,
                       const char **rest, clika_error *error);

/* "f32", or "optional sequence of f32". */
const char *port_type_text(arena *memory, const clika_port *port);
/* "[batch=1:1:8, 3, width=?]" */
const char *port_shape_text(arena *memory, const clika_port *port);
