/* What random_graph.c grows a graph with. */
#pragma once

#include "tests/support/dice.h"

enum { MAX_STEP_RANK = 5, MAX_GROWN_VALUES = 32 };

/* An f32 value. An extent is a size if positive, and otherwise a symbol that is equal only to itself. */
typedef struct grown_value {
    const char *name;
    int rank;
    int shape[MAX_STEP_RANK];
    int enlargements; /* steps behind it that multiplied its size */
} grown_value;

typedef struct growing_graph {
    dice random;
    const char *statements;
    grown_value values[MAX_GROWN_VALUES];
    int value_count;
    int last_symbol;
} growing_graph;

/* Adds a statement that computes one more value, mostly from the latest. It may use the input `mask`, and the i64
 * vector `length`, which holds one of the inputs' extents. */
void grow_graph(growing_graph *graph);
