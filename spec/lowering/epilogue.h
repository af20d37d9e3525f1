/* What a product or a convolution does to its sums after adding the bias. */
#pragma once

#include "spec/lowering/activation.h"

/* How a second tensor, of the output's shape, comes in. */
typedef enum epilogue_join {
    JOIN_NONE,
    JOIN_ADD_BEFORE,     /* activation(sums + operand) */
    JOIN_ADD_AFTER,      /* activation(sums) + operand */
    JOIN_MULTIPLY_AFTER, /* activation(sums) * operand */
} epilogue_join;

/* {0} does nothing. */
typedef struct epilogue_attrs {
    activation activation;
    epilogue_join join;
} epilogue_attrs;
