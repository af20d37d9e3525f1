/* Putting elements in order without allocating, as qsort may. */
#pragma once

#include "spec/types/tensor.h"

/* Keys of numbers and bools compare as they do. The two zeros are equal, and so are all NaNs, which come last. */
void make_sort_keys(clika_dtype dtype, const void *elements, int64_t stride, int64_t count, uint64_t *keys);

typedef struct ranked {
    uint64_t key;
    int64_t index;
} ranked;

/* Items are ordered by key, then by compare if there is one, then by index. */
typedef struct ranking {
    ranked *items;
    int64_t count;
    int (*compare)(const void *context, int64_t first_index, int64_t second_index);
    const void *context;
} ranking;

/* Makes a heap, whose first item is the one that comes last in the order. */
void ranking_make_heap(const ranking *heap);
/* Drops that item for another. */
void ranking_replace_last(const ranking *heap, ranked item);
void ranking_sort_heap(const ranking *heap);
