/* Values that need no node: constants, and tensors of extents. Variants of a graph share them. */
#pragma once

#include "graph/ir/ir.h"

typedef struct constant_pool {
    map interned; /* small values, by content */
    map folded;   /* the outputs of folded nodes, by node_key */
    value **unused;
    size_t unused_count;
    int64_t folding_budget; /* bytes that folding may still produce; its time counts too */
    char *packed_next, *packed_end;
} constant_pool;

constant_pool *constant_pool_create(arena *memory);

/* A constant whose data outlives the graph, so that a large one is not copied. */
value *constant_borrow(graph *owner, const tensor *contents);
/* A constant that takes over data from constant_allocate. */
value *constant_adopt(graph *owner, const tensor *contents, bool packed);
/* Another shape for a constant's data. */
value *constant_view(graph *owner, value *source, const tensor_type *type);
/* For a fixed type whose elements do not depend on data. It is a constant if they all are. */
value *constant_of_extents(graph *owner, const tensor_type *type);

/* Packed weights are read in every run, so they lie together on huge pages. */
void *constant_allocate(graph *owner, size_t bytes, bool packed);
/* Whether its data is gone: see constants_free_unused. */
bool constant_is_freed(const value *constant);

void constant_note_unused(graph *owner, value *constant);
/* Frees the data that folding made and no node uses. Nothing else may still hold such a value. */
void constants_free_unused(graph *owner);

/* Whether it is a constant number with one element, at any rank. */
bool constant_scalar(const value *candidate, double *number);
/* Whether it is a constant integer tensor that fits the list. */
bool constant_ints(const value *candidate, int_list *list);
/* A constant's data, aligned. That copies weights out of the file, so leave large ones to a folded operator. */
const void *constant_data(graph *owner, value *constant);
