/* Where the time goes: by node, and by operator. The arena is guarded. */
#pragma once

#include "bench/command/recording.h"
#include "tools/common/json.h"

typedef struct cost {
    const node_event *example;
    size_t nodes;
    double seconds, flops; /* in one run; for an operator, the sum over its nodes */
} cost;

/* The dearest first. */
typedef struct cost_list {
    cost *items;
    size_t count;
} cost_list;

typedef struct node_costs {
    cost_list nodes, operators;
    double seconds;
} node_costs;

node_costs add_up_costs(arena *memory, const recording *events);
void print_costs(arena *memory, const node_costs *costs);
void add_costs_to_json(json_t *report, const node_costs *costs);
