/* Walks through a graph's nodes, and keeps ranks known after a node that gives one of two.
 *
 * That is an If, or a Squeeze without axes. The nodes that need its result are then built in both branches of an If,
 * until no value whose rank differs is still needed.
 */
#pragma once

#include "graph/builder/scope.h"

/* Builds one of the file's nodes, and defines its outputs. */
typedef void (*node_constructor)(builder *b, scope *names, const model_node *source);

void walk_nodes(builder *b, scope *names, const model_graph *source, node_constructor construct);
