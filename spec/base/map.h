/* A hash map from byte strings to pointers, in an arena. */
#pragma once

#include "spec/base/arena.h"

/* Start from {.memory = an arena}. */
typedef struct map {
    arena *memory;
    struct map_entry *entries;
    size_t count, capacity;
} map;

/* NULL when the key is absent. */
void *map_find(const map *table, const void *key, size_t size);
/* Where the key's value is kept, valid until the next call. A new key is copied, and its value is NULL. */
void **map_slot(map *table, const void *key, size_t size);

void *map_find_name(const map *table, const char *name);
void **map_name_slot(map *table, const char *name);
