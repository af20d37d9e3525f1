/* clika.Formula(x...) is several elementwise operators on f32, which take a block of elements at a time through all
 * their steps. Each step rounds as its operator would. */
#pragma once

#include <stdint.h>

#include "spec/lowering/activation.h"

/* Functions of one float, beyond the kinds of activation. */
typedef enum unary_kind {
    UNARY_NONE,
    UNARY_ABS,
    UNARY_ATAN,
    UNARY_CEIL,
    UNARY_COS,
    UNARY_ERF,
    UNARY_EXP,
    UNARY_FLOOR,
    UNARY_LOG,
    UNARY_NEG,
    UNARY_RECIPROCAL,
    UNARY_ROUND,
    UNARY_SIGN,
    UNARY_SIN,
    UNARY_SQRT,
    UNARY_TAN,
} unary_kind;

typedef enum binary_kind {
    BINARY_NONE,
    BINARY_ADD,
    BINARY_DIV,
    BINARY_MAX,
    BINARY_MIN,
    BINARY_MUL,
    BINARY_POW,
    BINARY_PRELU,
    BINARY_SUB,
} binary_kind;

enum { MAX_FORMULA_INPUTS = 8, MAX_FORMULA_STEPS = 10 };

/* One of the three kinds is set. Its result has the shape of the whole formula's. */
typedef struct formula_step {
    const char *op;
    binary_kind binary;
    unary_kind unary;
    activation function;
    int16_t operands[2]; /* an input, or MAX_FORMULA_INPUTS plus an earlier step; a single one stands twice */
} formula_step;

/* The last step gives the output. */
typedef struct formula_attrs {
    int64_t step_count;
    formula_step steps[MAX_FORMULA_STEPS];
} formula_attrs;
