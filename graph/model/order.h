/* The order in which a graph's nodes can run. */
#pragma once

#include "graph/model/model.h"

typedef struct ordered_node {
    const model_node *source;
    struct ordered_node **needs; /* the nodes whose outputs it or its subgraphs use */
    size_t need_count;
    size_t last_use; /* the place of the last node that needs it; the count of nodes if it gives a graph's output */
} ordered_node;

/* The nodes, each after those that it needs, and otherwise as in the file.
 * Refuses a cycle, and a name that two nodes give. */
clika_status order_nodes(arena *memory, const model_graph *source, const ordered_node ***order, clika_error *error);

/* The node's own name, or else that of its first output. */
const char *model_node_label(const model_node *source);
