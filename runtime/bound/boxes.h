/* The most that a size can be over shapes which do not fill a box.
 *
 * Intervals see only boxes, with a range for each dimension. So the box that needs most is halved again and again, and
 * halves that hold no possible shape are dropped. What is left always covers every possible shape, so stopping early
 * only makes the answer less tight.
 */
#pragma once

#include "spec/extents/expression.h"

typedef struct verdict {
    int64_t most; /* -1 when the box holds no possible shape */
    bool tight;   /* halving it would gain too little */
} verdict;

/* Its functions look at the ranges that the pool's expressions have when they are called, and build no extent. */
typedef struct box_search {
    expression_pool *pool;
    const extent *roots; /* the dimensions that these depend on are halved */
    size_t root_count;
    size_t max_boxes;
    verdict (*judge)(void *context);
    void (*visit)(void *context); /* optional: called for each box that is left */
    void *context;
} box_search;

/* The highest verdict of the boxes that are left. The ranges are as before afterwards. */
int64_t search_boxes(const box_search *job, arena *temporary);
