/* A program while it is being made: its plain data, beside what only the compiler knows of each part. */
#pragma once

#include "graph/ir/ir.h"
#include "runtime/compile/budgets.h"
#include "runtime/program/compiled.h"

typedef struct buffer_size {
    bool known; /* false when a rank is not */
    extent bytes;
} buffer_size;

typedef struct draft {
    program *code;
    const value **values; /* for each slot */
    buffer_size *sizes;   /* for each buffer */
} draft;

/* All that a graph's programs are made with. */
typedef struct drafts {
    clika_graph *compiled;
    expression_pool *expressions;
    extent_table_builder extents;
    arena *temporary;
    budget_list budgets;
    draft programs[MAX_PROGRAMS];
} drafts;
