/* Where a builder puts nodes, and its first fault. */
#pragma once

#include "graph/ir/constants.h"

/* With functions inlined and operators expanded, and counting the nodes that are folded or rewritten away.
 * A small file gets less than the most, so that functions which call each other many times are refused quickly. */
enum { MAX_GRAPH_NODES = 2000000, NODES_FOR_ANY_FILE = 250000, NODES_PER_FILE_NODE = 256 };

typedef struct builder {
    graph *graph;
    block *block;
    node *before;          /* where nodes go; NULL: at the end */
    const char *name, *op; /* the file's node that they stand for */
    bool tentative;        /* the nodes may be dropped, so nothing is learnt from their requirements */
    clika_status status;
    clika_error *error;
} builder;

/* Records a fault, unless there is one already. */
PRINTF_LIKE(3) void builder_fail(builder *b, clika_status status, const char *format, ...);
/* False after a fault, which one node too many is. */
bool builder_count_node(builder *b);
void builder_insert(builder *b, node *op);
/* Does nothing unless there is a fault. */
void builder_fill_placeholders(builder *b, value **outputs, int32_t count);

/* NULLs, in the graph's arena. */
static inline value **value_array(builder *b, int64_t count)
{
    return ARENA_ARRAY(b->graph->memory, value *, (size_t)count);
}
