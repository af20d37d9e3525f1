/* Running part of a graph on one item of the batch at a time. */
#pragma once

#include "graph/ir/ir.h"

/* Large pictures leave the cache when a whole batch goes through each node. So this moves stretches of nodes that treat
 * each item by itself into a clika.ForEachItem, whose block runs once for each index of axis 0. That also keeps their
 * tensors from growing with the batch. Nothing can copy or rewrite the graph afterwards. */
void graph_split_batches(graph *target);
