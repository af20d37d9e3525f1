/* Shares out the output of a product with packed weights among threads. */
#pragma once

#include "kernels/kernel.h"
#include "kernels/routines/gemm_kernels.h"

/* The size of the fewest equal parts that are no larger than limit, a multiple of unit. */
static inline int64_t even_part(int64_t total, int64_t limit, int64_t unit)
{
    if (total <= limit)
        return total;
    return round_up(ceil_div(total, ceil_div(total, limit)), unit);
}

typedef struct product_work {
    int64_t rows, columns;
    int64_t steps;      /* how many multiply-add instructions each output takes */
    bool prepares_rows; /* each region begins with a pass over its rows, such as rounding them */
} product_work;

/* columns begins at a panel. Neither range is empty. */
typedef struct product_region {
    index_range rows, columns;
    /* Where this thread's next region is likely to begin, for prefetching. Weights are packed in the order of their
     * use, so after the last column come those of the next product. */
    int64_t next_column;
} product_region;

typedef void (*region_task)(const void *context, const product_region *region, int32_t worker);

void for_each_region(const kernel_call *call, product_work work, region_task task, const void *context);
