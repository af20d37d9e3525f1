/* The passes that a constructed graph goes through. */
#pragma once

#include "graph/rewriter/rewrite.h"

/* Runs the stages of graph/rewrites/tables.inc, up to STAGE_DEMAND. */
void graph_optimize(graph *target);
/* That one, and graph_skip_padding. Fusions would not recognise what they leave, so nothing is built from it. */
void graph_skip_unread(graph *target);
/* The last stage. Whatever looks for an elementwise operator by name must come before it. */
void graph_join_formulas(graph *target);

/* A copy of an optimized graph, optimized further on what extent_likely assumes. It shares the original's constants.
 * The assumptions are among its main block's checks, and it may run only when all of those hold.
 * NULL when there is nothing to gain. */
graph *graph_specialize(const graph *general);

/* Copies each output that would otherwise share storage with one of the graph's inputs, and each value that a
 * loop carries on without a buffer of its own in the body. */
void graph_detach_outputs(graph *target);

/* Every table of rules in turn; NULL past the end. */
const rewrite_rule *rewrite_table_at(size_t index);
