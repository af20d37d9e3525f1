/* The most that a size can be over the shapes that limits admit. A limit on a product cuts a corner off their box. */
#pragma once

#include "graph/ir/ir.h"
#include "spec/admission/admission.h"
#include "spec/extents/expression.h"

typedef struct budget {
    extent product;
    int64_t max;
} budget;

typedef struct budget_list {
    budget *at;
    size_t count;
} budget_list;

/* For a graph that was just constructed, whose inputs still have their declared order of axes. */
budget_list find_budgets(graph *source, const admission *rules);

/* measure gives the most that the size can be at the ranges that the pool's dimensions have, and builds no extent.
 * Those ranges are as before afterwards. */
int64_t most_within_budgets(expression_pool *pool, budget_list budgets, int64_t (*measure)(void *context),
                            void *context, arena *temporary);
