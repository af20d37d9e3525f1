/* The input axes of a graph, grouped into the dimensions that move together in a real request.
 * A choice of shapes is then an array of extents, one for each dimension. */
#pragma once

#include "tools/common/tool.h"

typedef struct dimension {
    const char *name; /* as the model declares it, or INPUT:AXIS */
    clika_dim_domain domain;
    int64_t usual; /* opt, or what a given shape says; -1 with neither */
    bool given;
} dimension;

typedef struct input_dimensions {
    int32_t rank; /* -1 when unknown */
    size_t of_axis[CLIKA_MAX_RANK];
} input_dimensions;

typedef struct dimension_set {
    dimension *items;
    size_t count;
    input_dimensions *inputs;
    /* With the decoder flags, these are the first three. A model may have no mask. */
    bool decoder;
    int64_t max_total;
} dimension_set;

enum { DIMENSION_PAST, DIMENSION_STEP, DIMENSION_MASK };

clika_status find_dimensions(tool *self, dimension_set *dimensions);
/* Makes this the input's usual shape. Inputs that share a dimension with it follow, unless given shapes too. */
void give_shape(arena *memory, dimension_set *dimensions, size_t input, int32_t rank, const int64_t *shape);

int64_t *usual_extents(arena *memory, const dimension_set *dimensions);
/* Shortens a decoder's past until the step fits, and makes the mask cover both. */
void settle_decoder(const dimension_set *dimensions, int64_t *extents);

/* A tensor without data. */
clika_tensor input_at(const tool *self, const dimension_set *dimensions, size_t input, const int64_t *extents);
/* "batch=1 width=8", for the dimensions that are not fixed. */
const char *extents_text(arena *memory, const dimension_set *dimensions, const int64_t *extents);
