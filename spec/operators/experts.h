/* The parts of a mixture of experts: products in which each row chooses its own weights, and gated activations.
 * The attributes of GeGLU and SwiGLU are the `activation` of their gate. */
#pragma once

#include "spec/schema.h"

enum { GROUPED_INPUT, GROUPED_WEIGHTS, GROUPED_CHOICES, GROUPED_BIAS };

typedef struct grouped_matmul_attrs {
    bool transposed; /* each matrix of weights is [columns, depth] */
} grouped_matmul_attrs;
