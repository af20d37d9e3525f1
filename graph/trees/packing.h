/* Lays linked trees out for clika.Forest. */
#pragma once

#include "graph/trees/ensemble.h"

typedef struct packed_forest {
    tensor tables[FOREST_INPUT_COUNT]; /* without data where there is none */
    int64_t least_features;
} packed_forest;

/* dtype is the input's, f32 or f64. The tables live in memory. */
packed_forest pack_forest(arena *memory, const tree_attrs *lists, const ensemble *trees, clika_dtype dtype);
