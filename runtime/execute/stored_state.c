#include "runtime/execute/stored_state.h"

#include <string.h>

#include "kernels/movement/head_codes.h"

tensor stored_form(const linked_state *link, const tensor *declared, int64_t repeats)
{
    tensor stored = *declared;
    for (int32_t axis = 0; axis < declared->rank; axis++)
        stored.shape[axis] = declared->shape[declared_axis(link, axis)];
    if (link->coded) {
        stored.dtype = link->coded;
        stored.shape[stored.rank - 1] += head_trailer(link->coded);
    }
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

/* Between [outer][tokens][heads] as declared, and [tokens][outer][heads] as stored. */
static void move_tokens(const linked_state *link, const tensor *declared, char *stored, bool stores)
{
    const slabs rows = slabs_around(declared, link->token_axis);
    const tensor form = stored_form(link, declared, 1);
    const size_t stored_row_bytes = tensor_bytes(&form) / rows.outer / rows.count;
    const head_coding coding = {link->plain, link->coded, declared->shape[declared->rank - 1]};
    const int64_t heads = shape_product(declared->shape, link->token_axis + 1, declared->rank - 1);
    char *plain = declared->data;
    for (size_t i = 0; i < rows.outer; i++) {
        for (size_t token = 0; token < rows.count; token++, plain += rows.bytes) {
            char *kept = stored + (token * rows.outer + i) * stored_row_bytes;
            if (!link->coded)
                memcpy(stores ? kept : plain, stores ? plain : kept, rows.bytes);
            else if (stores)
                encode_heads(coding, plain, heads, kept);
            else
                decode_heads(coding, kept, heads, plain);
        }
    }
}

void store_state(const linked_state *link, const tensor *declared, void *stored)
{
    if (tensor_count(declared) == 0)
        return;
    if (link->tokens_first)
        move_tokens(link, declared, stored, true);
    else
        memcpy(stored, declared->data, tensor_bytes(declared));
}

void load_state(const linked_state *link, const void *stored, int64_t repeats, const tensor *declared)
{
    if (tensor_count(declared) == 0)
        return;
    if (link->tokens_first) {
        move_tokens(link, declared, (char *)stored, false);
    } else if (link->shares_rows) {
        slabs rows = slabs_around(declared, 0);
        for (size_t row = 0; row < rows.count; row++)
            memcpy((char *)declared->data + row * rows.bytes, (const char *)stored + row / (size_t)repeats * rows.bytes,
                   rows.bytes);
    } else {
        memcpy(declared->data, stored, tensor_bytes(declared));
    }
}
