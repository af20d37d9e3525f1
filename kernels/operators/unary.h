/* The kernel of any function of one operand. */
#pragma once

#include "kernels/routines/elementwise_routines.h"

/* Whatever has no faster form below is computed in f64, by `real` or else by `parameterized`. */
typedef struct unary_function {
    double (*real)(double x);
    unary_kind vector;                                 /* for f32 */
    uint64_t (*integer)(uint64_t bits, bool negative); /* on integers widened to 64 bits */
    double (*parameterized)(double x, const void *attrs);
} unary_function;

/* For a row whose data is a unary_function. */
clika_status unary_run(kernel_call *call);
