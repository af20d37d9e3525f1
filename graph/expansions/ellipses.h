/* Einsum's ellipsis, where only the run knows how many axes it stands for. */
#pragma once

#include "graph/builder/builder.h"

/* An operand, and its part of the equation. */
typedef struct einsum_term {
    const char *text; /* an ellipsis is one dot */
    size_t length;
    value *tensor;
} einsum_term;

/* If a tensor under an ellipsis has no known rank: broadcasts the axes under all ellipses, reshapes each tensor to have
 * one axis there, and returns the shape that this axis stands for. Otherwise returns NULL. */
value *merge_ellipses(builder *b, einsum_term *terms, int32_t count);
