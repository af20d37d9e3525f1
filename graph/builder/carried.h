/* The shapes of the values that a loop carries, from trip to trip and after the last. */
#pragma once

#include "graph/builder/state.h"
#include "graph/builder/trips.h"

typedef struct carried_shape {
    const tensor_type *initial;
    tensor_type held; /* what the body is built for: at first, the initial shape */
} carried_shape;

/* How much of a shape that still moves is given up. */
typedef enum loosening { LOOSEN_TO_A_RANGE, LOOSEN_TO_ANY_EXTENT, LOOSEN_TO_ANY_RANK } loosening;

carried_shape carried_start(const tensor_type *initial);
/* Loosens the type to hold what the body gives for it, in any trip. False if it did already. */
bool carried_loosen(builder *b, carried_shape *shape, const tensor_type *next, trip_count trips, loosening how);
/* After the loop. Its bytes are enough for every trip. */
tensor_type carried_result(builder *b, const carried_shape *shape, const tensor_type *next, trip_count trips);
/* Of a scan output. */
tensor_type stacked_result(builder *b, const tensor_type *item, trip_count trips);
