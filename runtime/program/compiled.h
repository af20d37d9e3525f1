/* A compiled graph: what clika_compile gives, and sessions share. */
#pragma once

#include "graph/passes/links.h"
#include "kernels/kernel_set.h"
#include "runtime/program/program.h"
#include "spec/extents/expression.h"

/* The general program takes every admitted shape. A second, if there is one, is faster and takes most. */
enum { GENERAL_PROGRAM = 0, MAX_PROGRAMS = 2 };

struct clika_graph {
    atomic_size_t references;
    arena memory;
    clika_model *model;
    const kernel_set *kernels;
    int32_t threads;
    size_t max_session_bytes; /* 0: no limit */

    admission rules;
    tensor *defaults;              /* for each input; without data if it has none */
    map input_ports, output_ports; /* by name */
    clika_port *outputs;
    size_t output_count;
    bool has_unknown_ranks;
    linked_state *links;
    size_t link_count;
    const linked_state **output_links; /* for each output; NULL if it has none */

    expression_pool *expressions;
    program programs[MAX_PROGRAMS];
    int program_count;

    clika_memory usage;
    int64_t arena_bytes;  /* these two when bounded */
    int64_t *state_bytes; /* for each link */
    clika_operator_use *operators;
    size_t operator_count;
};

clika_graph *graph_retain(const clika_graph *compiled);

/* runtime/compile/ports.c: fills in the outputs, the defaults, the names and the operator list. */
void describe_ports(clika_graph *compiled, const graph *general);

/* runtime/compile/bound.c: narrows every dimension to one profile's range, or with NONE widens it to its domain again.
 */
void use_profile(clika_graph *compiled, int64_t profile);
/* runtime/compile/bound.c: places every buffer, and works out the memory that a session needs. */
clika_status plan_memory(clika_graph *compiled, arena *temporary, clika_error *error);
