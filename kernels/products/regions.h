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

/* columns begins at a panel. Neither range is empty. */
typedef void (*region_task)(const void *context, index_range rows, index_range columns, int32_t worker);

/* steps is how many multiply-add instructions each output takes. */
void for_each_region(const kernel_call *call, int64_t rows, int64_t columns, int64_t steps, region_task task,
                     const void *context);
