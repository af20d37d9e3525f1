/* Lends the kernels to graph/, for constant folding. */
#pragma once

#include "graph/ir/ir.h"
#include "runtime/program/operation.h"

struct weight_cache;

/* Without its output_dtypes. */
static inline operation operation_of(const node *op)
{
    return (operation){op->schema, op->attrs, op->name, op->source_op, op->input_count, op->output_count};
}

/* A graph that is ready for graph_construct, and folds on these kernels and threads; NULL is one.
 * Its lasting arena is memory too, until the caller gives it another. */
graph *graph_for_kernels(arena *memory, arena *temporary, const clika_model *model, const kernel_set *kernels,
                         workers *threads);
/* Has such a graph look in this cache for each weight that it packs. */
void pack_through_cache(graph *target, struct weight_cache *cache);
