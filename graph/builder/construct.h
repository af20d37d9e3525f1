/* From a model to a graph: names are resolved, functions inlined, and every node goes through the builder. */
#pragma once

#include "graph/ir/ir.h"
#include "spec/admission/admission.h"

/* How deep subgraphs and function calls may nest, together. */
enum { MAX_GRAPH_NESTING = 32 };

/* Fills in target, whose arenas, model, evaluator and options are set. Its inputs are those of rules, and take their
 * extents from the domains there, or from shapes when that is not NULL.
 * Shapes that a node can never take give CLIKA_INVALID_INPUT, for the caller to lay on the model or the specs. */
clika_status graph_construct(graph *target, const admission *rules, const tensor *shapes, clika_error *error);
