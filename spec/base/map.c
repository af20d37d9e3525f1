#include "spec/base/map.h"

#include <string.h>

typedef struct map_entry {
    const void *key; /* NULL: free */
    size_t size;
    uint64_t hash;
    void *value;
} map_entry;

static uint64_t hash_bytes(const unsigned char *bytes, size_t size)
{
    uint64_t hash = size;
    for (size_t at = 0; at < size; at += sizeof hash) {
        uint64_t word = 0;
        if (size - at >= sizeof word)
            memcpy(&word, bytes + at, sizeof word);
        else
            memcpy(&word, bytes + at, size - at);
        hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
        hash ^= hash >> 32;
    }
    return hash;
}

/* The key's entry, or the free one where it belongs. */
static map_entry *probe(const map *table, const void *key, size_t size, uint64_t hash)
{
    for (size_t at = hash;; at++) {
        map_entry *entry = &table->entries[at & (table->capacity - 1)];
        if (!entry->key || (entry->hash == hash && entry->size == size && memcmp(entry->key, key, size) == 0))
            return entry;
    }
}

static void grow(map *table)
{
    map old = *table;
    size_t capacity = old.capacity ? 2 * old.capacity : 16;
    table->entries = ARENA_ARRAY(table->memory, map_entry, capacity);
    table->capacity = capacity;
    for (size_t i = 0; i < old.capacity; i++) {
        const map_entry *entry = &old.entries[i];
        if (entry->key)
            *probe(table, entry->key, entry->size, entry->hash) = *entry;
    }
}

void *map_find(const map *table, const void *key, size_t size)
{
    return table->count ? probe(table, key, size, hash_bytes(key, size))->value : NULL;
}

void **map_slot(map *table, const void *key, size_t size)
{
    if (2 * table->count >= table->capacity)
        grow(table);
    uint64_t hash = hash_bytes(key, size);
    map_entry *entry = probe(table, key, size, hash);
    if (!entry->key) {
        *entry = (map_entry){.key = arena_copy(table->memory, key, size, 1), .size = size, .hash = hash};
        table->count++;
    }
    return &entry->value;
}

void *map_find_name(const map *table, const char *name)
{
    return map_find(table, name, strlen(name));
}

void **map_name_slot(map *table, const char *name)
{
    return map_slot(table, name, strlen(name));
}
