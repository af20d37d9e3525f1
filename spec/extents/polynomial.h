/* Extents as sums of products, in one canonical order: the form in which they are simplified. */
#pragma once

#include "spec/extents/expression.h"

enum { MAX_TERMS = 12 };

/* {0} is zero. */
typedef struct polynomial {
    expression_pool *pool; /* NULL while it is a constant */
    bool overflowed;       /* it outgrew this struct or a coefficient, and means nothing */
    int32_t count;
    term terms[MAX_TERMS]; /* none is zero, and the constant comes first */
} polynomial;

/* Atoms that have an alias are replaced by it. */
polynomial polynomial_of(extent value);
extent polynomial_extent(const polynomial *sum);

void polynomial_add_term(polynomial *sum, term added);
/* sum += scale * added */
void polynomial_add(polynomial *sum, const polynomial *added, int64_t scale);
polynomial polynomial_mul(const polynomial *a, const polynomial *b);

int64_t polynomial_constant(const polynomial *sum);
/* The greatest common divisor of start and the coefficients, the constant aside. */
int64_t polynomial_common_factor(const polynomial *sum, int64_t start);

/* Removes divisor's atoms from dividend. False if one is missing. */
bool term_cancel_factors(term *dividend, const term *divisor);
