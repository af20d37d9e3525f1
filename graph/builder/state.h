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
/* Whether the graph is far enough from too many nodes to build some again, for the sake of better shapes. */
bool builder_has_room(const builder *b);
void builder_insert(builder *b, node *op);
/* Has the nodes from here on stand for this one of the file's. */
void builder_stand_for(builder *b, const model_node *source);
/* A builder for an empty block inside this one's. */
builder builder_for_new_block(const builder *b);
/* Adds an If or a Loop, whose blocks and output types the caller fills in. */
node *builder_add_control(builder *b, const char *name, value *const *inputs, int32_t input_count,
                          int32_t output_count);
/* A fault unless the value is absent or has this type. */
void require_dtype(builder *b, const value *given, clika_dtype dtype, const char *role);
/* Does nothing unless there is a fault. */
void builder_fill_placeholders(builder *b, value **outputs, int32_t count);

/* NULLs, in the graph's arena. */
static inline value **value_array(builder *b, int64_t count)
{
    return ARENA_ARRAY(b->graph->memory, value *, (size_t)count);
}
