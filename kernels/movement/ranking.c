#include "kernels/movement/ranking.h"

#include <math.h>
#include <string.h>

#define SIGN_BIT ((uint64_t)1 << 63)

static uint64_t float_key(double number)
{
    double unsigned_zero = number + 0.0;
    uint64_t bits;
    memcpy(&bits, &unsigned_zero, sizeof bits);
    uint64_t flipped = bits ^ ((0 - (bits >> 63)) | SIGN_BIT);
    return isnan(number) ? UINT64_MAX : flipped;
}

void make_sort_keys(clika_dtype dtype, const void *elements, int64_t stride, int64_t count, uint64_t *keys)
{
    if (dtype == CLIKA_F32) {
        for (int64_t i = 0; i < count; i++)
            keys[i] = float_key(((const float *)elements)[i * stride]);
    } else if (dtype_in(dtype, TYPES_FLOAT)) {
        for (int64_t i = 0; i < count; i++)
            keys[i] = float_key(element_as_number(dtype, elements, i * stride));
    } else {
        uint64_t bias = dtype_in(dtype, TYPES_SIGNED) ? SIGN_BIT : 0;
        for (int64_t i = 0; i < count; i++)
            keys[i] = (uint64_t)element_as_integer(dtype, elements, i * stride) ^ bias;
    }
}

static inline bool precedes(const ranking *order, ranked a, ranked b)
{
    if (a.key != b.key)
        return a.key < b.key;
    int difference = order->compare ? order->compare(order->context, a.index, b.index) : 0;
    return difference ? difference < 0 : a.index < b.index;
}

/* Puts item at the hole, or below it among the first count items. */
static void sift_down(const ranking *heap, int64_t count, int64_t hole, ranked item)
{
    ranked *items = heap->items;
    for (int64_t child = 2 * hole + 1; child < count; child = 2 * hole + 1) {
        child += child + 1 < count && precedes(heap, items[child], items[child + 1]);
        if (!precedes(heap, item, items[child]))
            break;
        items[hole] = items[child];
        hole = child;
    }
    items[hole] = item;
}

void ranking_make_heap(const ranking *heap)
{
    for (int64_t parent = heap->count / 2 - 1; parent >= 0; parent--)
        sift_down(heap, heap->count, parent, heap->items[parent]);
}

void ranking_replace_last(const ranking *heap, ranked item)
{
    sift_down(heap, heap->count, 0, item);
}

void ranking_sort_heap(const ranking *heap)
{
    for (int64_t end = heap->count - 1; end > 0; end--) {
        ranked moved = heap->items[end];
        heap->items[end] = heap->items[0];
        sift_down(heap, end, 0, moved);
    }
}
