#include "runtime/compile/cached_constants.h"

enum { MIN_MOVED_BYTES = 64 << 10 };

/* The constant whose buffer holds this one's data; NULL if no arena buffer does. */
static const value *owner_of_data(const value *constant)
{
    while (constant->viewed)
        constant = constant->viewed;
    return constant->buffer ? constant : NULL;
}

static const void *cached_copy(weight_cache *cache, const value *constant)
{
    size_t bytes = (size_t)type_bytes(&constant->type).constant;
    if (bytes < MIN_MOVED_BYTES || constant->type.dtype == CLIKA_STRING || !weight_cache_takes(cache, bytes))
        return NULL;
    digest key = digest_add(cache->root, constant->buffer, bytes, cache->threads);
    return cache->writable ? weight_cache_store(cache, key, constant->buffer, bytes)
                           : weight_cache_find(cache, key, bytes);
}

void move_constants_to_cache(const drafts *work, weight_cache *cache)
{
    map moved = {work->temporary};
    for (const draft *made = work->programs; made < work->programs + work->compiled->program_count; made++) {
        for (int32_t i = 0; i < made->code->slot_count; i++) {
            slot *reader = &made->code->slots[i];
            const value *owner = is_constant(made->values[i]) ? owner_of_data(made->values[i]) : NULL;
            if (!owner || reader->constant != owner->buffer)
                continue;
            void **copy = map_slot(&moved, &owner, sizeof(value *));
            if (!*copy) {
                const void *cached = cached_copy(cache, owner);
                *copy = cached ? (void *)cached : owner->buffer;
                if (cached)
                    arena_free_buffer(&work->compiled->memory, owner->buffer);
            }
            reader->constant = *copy;
        }
    }
}
