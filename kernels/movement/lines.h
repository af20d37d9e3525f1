/* A tensor seen as the lines that run along some of its axes. */
#pragma once

#include "spec/types/tensor.h"

/* There are outer * inner lines, and the elements of each lie inner apart. */
typedef struct lines {
    int64_t outer, length, inner;
} lines;

/* Along axes first to end - 1, taken as one. */
static inline lines lines_along(const tensor *data, int32_t first, int32_t end)
{
    return (lines){shape_product(data->shape, 0, first), shape_product(data->shape, first, end),
                   shape_product(data->shape, end, data->rank)};
}

/* The offset of a line's first element. */
static inline int64_t line_start(const lines *all, int64_t line)
{
    return line / all->inner * all->length * all->inner + line % all->inner;
}

typedef struct extreme_search {
    bool smallest;
    bool last; /* among equals */
} extreme_search;

/* The position in a line, which is not empty, of its largest or smallest number. A NaN beats them all. */
int64_t find_extreme(const tensor *data, const lines *all, int64_t line, extreme_search search);
