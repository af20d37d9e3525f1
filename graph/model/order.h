/* The order in which a graph's nodes can run. */
#pragma once

#include "graph/model/model.h"

/* Indices of the nodes, each after those whose outputs it or its subgraphs use, and otherwise as in the file.
 * Refuses a cycle, and a name that two nodes give. */
clika_status order_nodes(arena *memory, const model_graph *source, size_t **order, clika_error *error);

/* The node's own name, or else that of its first output. */
const char *model_node_label(const model_node *source);
