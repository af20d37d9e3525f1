/* Following the rows of a padded batch through nodes. */
#pragma once

#include "graph/ir/ir.h"
#include "spec/operators/rows.h"

typedef struct row_grid {
    extent items, tokens;
} row_grid;

static inline bool same_grid(row_grid a, row_grid b)
{
    return extent_same(a.items, b.items) && extent_same(a.tokens, b.tokens);
}

/* A tensor's place is its row_axes. Without a batch axis, the token axis holds all items' tokens, item by item. That is
 * the only form used for a batch that is always 1. */
static inline row_axes place_at(row_grid grid, int32_t batch, int32_t token)
{
    return (row_axes){extent_is(grid.items, 1) ? NO_AXIS : batch, token};
}

static inline bool same_place(row_axes a, row_axes b)
{
    return a.batch == b.batch && a.token == b.token;
}

static inline bool holds_numbers(const value *candidate)
{
    return dtype_in(candidate->type.dtype, TYPES_NUMBER | TYPE(BOOL));
}

typedef enum row_use {
    USED_WHOLE,
    USED_BY_ROW,   /* each row of the output needs the same row of this input */
    USED_BY_TOKEN, /* it has only a token axis, and serves all items */
    USED_BY_ITEM   /* it broadcasts to the output, along the token axis too */
} row_use;

typedef struct input_rows {
    row_use use;
    row_axes place;
} input_rows;

/* Whether the rows at this place of a node's outputs are independent. If so, says how they use each input. */
bool node_keeps_rows_apart(graph *owner, row_grid grid, const node *op, row_axes place, input_rows *inputs);
