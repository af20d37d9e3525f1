/* A program while it is being made: its plain data, beside what only the compiler knows of each part. */
#pragma once

#include "graph/ir/ir.h"
#include "runtime/bound/budgets.h"
#include "runtime/program/compiled.h"

typedef struct buffer_size {
    bool known; /* false when a rank is not */
    extent bytes;
    int64_t most; /* over the shapes that can run, where a search has shown that; otherwise 0 */
} buffer_size;

/* At the ranges that the dimensions have now. */
static inline int64_t most_buffer_bytes(const buffer_size *size)
{
    return clamp_i64(extent_range(size->bytes).max, 0, size->most ? size->most : INT64_MAX);
}

typedef struct draft {
    program *code;
    const block *main;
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
