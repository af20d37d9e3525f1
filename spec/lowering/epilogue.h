/* What a matrix product, a convolution or an integer product does to its sums before storing them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "spec/lowering/activation.h"

/* The inputs that every such operator starts with. All but the first two may be absent. */
enum { PRODUCT_INPUT, PRODUCT_WEIGHTS, PRODUCT_BIAS, PRODUCT_SCALE, PRODUCT_OPERAND, PRODUCT_INPUT_COUNT };

/* How a second tensor, of the output's shape, comes in. */
typedef enum epilogue_join {
    JOIN_NONE,
    JOIN_ADD_BEFORE,     /* activation(sums + operand) */
    JOIN_ADD_AFTER,      /* activation(sums) + operand */
    JOIN_MULTIPLY_AFTER, /* activation(sums) * operand */
} epilogue_join;

/* What follows the bias and the scale. {0} does nothing. */
typedef struct epilogue_attrs {
    activation activation;
    epilogue_join join;
} epilogue_attrs;

static inline bool epilogue_has_steps(const epilogue_attrs *steps)
{
    return steps->activation.kind != ACTIVATION_NONE || steps->join != JOIN_NONE;
}

typedef enum column_steps {
    COLUMNS_FIXED,           /* the bias and the scale stay as they were built */
    COLUMNS_BIAS_THEN_SCALE, /* both are constant vectors */
    COLUMNS_SCALE_THEN_BIAS, /* both may be computed, and may have one element for all columns */
} column_steps;

#define JOINS(join) (1U << (join))
#define ALL_JOINS UINT32_MAX

/* What one node's kernel can take in, besides any activation: see op_schema.epilogue. */
typedef struct epilogue_room {
    epilogue_attrs *steps;
    uint32_t joins;
    column_steps per_column;
    int64_t columns;
} epilogue_room;
