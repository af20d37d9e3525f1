/* Checks the compiler's graph after each rewrite. The linker sends every clika_compile of a suite through it. */
#pragma once

#include <stddef.h>

#include "graph/ir/observer.h"

typedef struct verifier {
    graph_observer observer;
    size_t debt; /* nodes that it has walked, beyond what the rewrites so far allow */
} verifier;

/* It aborts at a fault, and allocates nothing. */
verifier new_verifier(void);

/* What is wrong with the graph, or NULL. Adds its nodes to *walked. */
const char *find_graph_fault(const struct graph *checked, size_t *walked);
