/* A compiled graph: what clika_compile gives, and sessions share. */
#pragma once

#include <stdatomic.h>

#include "kernels/kernel_set.h"
#include "runtime/program/program.h"
#include "spec/admission/linked_state.h"
#include "spec/admission/reads.h"
#include "spec/operators/custom.h"

/* The general program takes every admitted shape. A second, if there is one, is faster and takes most. */
enum { GENERAL_PROGRAM = 0, MAX_PROGRAMS = 2 };

/* A file of cache_dir that constants lie in. */
typedef struct mapping {
    void *data;
    size_t bytes;
    struct mapping *next;
} mapping;

struct clika_graph {
    atomic_size_t references;
    arena memory;
    clika_model *model; /* holds the names, and the weights that stay in its file */
    mapping *mappings;
    custom_operators customs;
    const kernel_set *kernels;
    int32_t threads;
    size_t max_session_bytes; /* 0: no limit */

    admission rules;
    tensor *defaults;              /* for each input; without data if it has none */
    map input_ports, output_ports; /* by name */
    clika_port *outputs;
    size_t output_count;
    output_read *reads; /* for each output */
    /* NULL unless an input's rank is unknown. Then no extent describes the outputs, and this works out their shapes,
     * with -1 for what only the run knows. memory is guarded. */
    clika_status (*shape_outputs)(const clika_graph *compiled, arena *memory, const tensor *inputs, tensor *outputs,
                                  clika_error *error);
    linked_state *links;
    size_t link_count;
    const linked_state **output_links; /* for each output of the programs; NULL if it has none */

    extent_table extents;
    program programs[MAX_PROGRAMS];
    int program_count;

    clika_memory usage;
    int64_t arena_bytes;  /* these two when bounded */
    int64_t *state_bytes; /* for each link */
    clika_operator_use *operators;
    size_t operator_count;
};

clika_graph *graph_retain(const clika_graph *compiled);
