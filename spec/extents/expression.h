/* The expressions behind symbolic extents. They are interned, so equal ones are the same pointer, and immutable, so
 * any of them can be evaluated for any input shapes. */
#pragma once

#include "spec/base/map.h"
#include "spec/extents/extent.h"
#include "spec/types/tensor.h"

typedef struct expression expression;

typedef enum expression_kind {
    EXPRESSION_DIMENSION,  /* of a graph input */
    EXPRESSION_DATA,       /* known only during the run; its first operand is its ceiling, or 0 */
    EXPRESSION_POLYNOMIAL, /* in the other kinds, which it calls atoms */
    EXPRESSION_ADD,        /* these two stand in where a polynomial would be too large */
    EXPRESSION_MUL,
    EXPRESSION_FLOOR_DIV,
    EXPRESSION_MOD,
    EXPRESSION_MIN,
    EXPRESSION_MAX,
    EXPRESSION_BROADCAST,
    EXPRESSION_IS_ZERO,
    EXPRESSION_LESS,
    EXPRESSION_SELECT,
} expression_kind;

enum { MAX_DEGREE = 7, MAX_OPERANDS = 3 };

typedef struct term {
    int64_t coefficient;
    expression *factors[MAX_DEGREE + 1]; /* atoms, oldest first, then NULLs */
} term;

struct expression {
    expression_kind kind;
    extent operands[MAX_OPERANDS];
    const term *terms;
    int32_t term_count;
    int32_t input, axis; /* of a dimension */

    struct expression_pool *pool;
    size_t age; /* its index in the pool; operands come first */
    interval range;
    int64_t typical;
    bool depends_on_data, depends_on_free;
    bool has_alias; /* it was learnt to equal alias, which new expressions use instead */
    bool alias_is_assumed;
    extent alias;
    extent simplified; /* extent_simplify's result, as of this many facts plus one */
    size_t simplified_at;
    bool planned; /* it has a place in the table: see spec/extents/table.h */
    int32_t place;
};

/* Start with expression_pool_create. */
typedef struct expression_pool {
    arena *memory;
    map interned;
    expression **all;
    size_t count;

    size_t fact_count;
    bool assuming; /* see extent_likely */
    size_t doubts; /* how often it could have assumed something */
    extent *guards;
    size_t guard_count;
} expression_pool;

expression_pool *expression_pool_create(arena *memory);

extent expression_dimension(expression_pool *pool, int32_t input, int32_t axis, const clika_dim_domain *domain);
/* A new symbol, equal to no other. */
extent expression_data(expression_pool *pool, interval range);
/* The same, from 0 to a ceiling that a plan can work out. */
extent expression_data_within(expression_pool *pool, extent ceiling);
/* These two do not simplify, except that what can take only one value is a constant. */
extent expression_apply(expression_kind kind, extent a, extent b, extent c);
extent expression_polynomial(expression_pool *pool, const term *terms, int32_t count);

/* Lets later expressions rely on a condition that every plan checks first. */
void extent_learn(extent condition);
/* Ends assuming, and forgets what was learnt meanwhile, as that holds only behind the guards. */
void expression_pool_drop_assumptions(expression_pool *pool);
/* Builds an extent again, using what has been learnt since. */
extent extent_simplify(extent value);

/* The most that a size can be, as a plan can work out from the ceilings of its symbols. If it cannot, the size. */
extent extent_ceiling(extent size);

/* Works out every range and typical value again, after the caller has changed those of some dimensions. */
void expression_pool_update(expression_pool *pool);

/* One operation on numbers. kind is neither a symbol nor a polynomial. */
int64_t expression_compute(expression_kind kind, int64_t a, int64_t b, int64_t c);
