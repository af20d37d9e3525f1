#include "runtime/execute/stored_state.h"

#include <string.h>

tensor stored_form(const linked_state *link, const tensor *declared, int64_t repeats)
{
    tensor stored = *declared;
    for (int32_t axis = 0; axis < declared->rank; axis++)
        stored.shape[axis] = declared->shape[declared_axis(link, axis)];
    if (link->shares_rows)
        stored.shape[0] /= repeats;
    return stored;
}

size_t stored_bytes(const linked_state *link, const tensor *declared, int64_t repeats)
{
    tensor stored = stored_form(link, declared, repeats);
    return tensor_bytes(&stored);
}

static slabs slabs_around(const tensor *whole, int32_t axis)
{
    int64_t inner = shape_product(whole->shape, axis + 1, whole->rank);
    return (slabs){(size_t)shape_product(whole->shape, 0, axis), (size_t)whole->shape[axis],
                   (size_t)inner * dtype_size(whole->dtype)};
}

slabs stored_slabs(const linked_state *link, const tensor *stored, int32_t declared)
{
    int32_t axis = 0;
    while (declared_axis(link, axis) != declared)
        axis++;
    return slabs_around(stored, axis);
}

/* [outer][count][bytes] becomes [count][outer][bytes]. */
static void swap_slabs(slabs source, const char *from, char *to)
{
    for (size_t i = 0; i < source.outer; i++) {
        for (size_t j = 0; j < source.count; j++, from += source.bytes)
            memcpy(to + (j * source.outer + i) * source.bytes, from, source.bytes);
    }
}

void store_state(const linked_state *link, const tensor *declared, void *stored)
{
    if (tensor_count(declared) == 0)
        return;
    if (link->tokens_first)
        swap_slabs(slabs_around(declared, link->token_axis), declared->data, stored);
    else
        memcpy(stored, declared->data, tensor_bytes(declared));
}

void load_state(const linked_state *link, const void *stored, int64_t repeats, const tensor *declared)
{
    if (tensor_count(declared) == 0)
        return;
    if (link->tokens_first) {
        slabs tokens = slabs_around(declared, link->token_axis);
        swap_slabs((slabs){tokens.count, tokens.outer, tokens.bytes}, stored, declared->data);
    } else if (link->shares_rows) {
        slabs rows = slabs_around(declared, 0);
        for (size_t row = 0; row < rows.count; row++)
            memcpy((char *)declared->data + row * rows.bytes, (const char *)stored + row / (size_t)repeats * rows.bytes,
                   rows.bytes);
    } else {
        memcpy(declared->data, stored, tensor_bytes(declared));
    }
}
