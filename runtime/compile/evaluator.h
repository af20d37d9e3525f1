/* Lends the kernels to graph/, for constant folding. */
#pragma once

#include "graph/ir/ir.h"
#include "kernels/kernel.h"

/* A graph that is ready for graph_construct, and folds on these kernels and threads; NULL is one. */
graph *graph_for_kernels(arena *memory, arena *temporary, const clika_model *model, const kernel_set *kernels,
                         workers *threads);
