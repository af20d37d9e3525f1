/* Extents as a compiled program keeps them: a table of numbers, and the formulas that fill it in for each plan. */
#pragma once

#include "spec/extents/expression.h"

/* A place in the table. */
typedef int32_t extent_index;

/* Stands for an extent that depends on data, which no plan can know. */
enum { UNPLANNED = -1 };

typedef struct extent_formula {
    expression_kind kind; /* never a polynomial, which is spelled out in sums and products */
    extent_index result;
    int32_t operands[MAX_OPERANDS]; /* places in the table; for a dimension, its input and its axis */
} extent_formula;

typedef struct extent_table {
    const int64_t *start; /* the constants in their places, and zeros in the others */
    size_t count;
    const extent_formula *formulas; /* each after those that it reads */
    size_t formula_count;
} extent_table;

/* Start from extent_table_begin. */
typedef struct extent_table_builder {
    expression_pool *pool;
    map constants;
    int64_t *start;
    size_t count;
    extent_formula *formulas;
    size_t formula_count;
} extent_table_builder;

/* A pool has one table. */
extent_table_builder extent_table_begin(expression_pool *pool);
extent_index extent_table_add(extent_table_builder *table, extent value);
/* The result lies in memory, and points to nothing in the pool. */
extent_table extent_table_finish(extent_table_builder *table, arena *memory);

/* values is a copy of the table's start, which this fills in from the shapes of the graph's inputs. */
void extent_table_evaluate(const extent_table *table, const tensor *inputs, int64_t *values);
