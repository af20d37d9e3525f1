/* The folder of clika_options.cache_dir. An entry is one tensor, in a file that is named after all that it was made
 * from. Its data is followed by a digest of that name and that data. No fault of the folder's is an error. */
#pragma once

#include "runtime/cache/digest.h"
#include "runtime/program/compiled.h"

typedef struct weight_cache {
    clika_graph *owner; /* keeps the mappings */
    workers *threads;
    int folder;
    bool writable; /* until a write fails */
    size_t mapped_count;
    digest root; /* of this build and these kernels; every key starts from it */
} weight_cache;

/* Makes the folder if need be. False if there is none to be had; otherwise close it. */
bool weight_cache_open(weight_cache *cache, const char *path, clika_graph *owner, workers *threads);
void weight_cache_close(weight_cache *cache);

/* Whether a tensor of this size is worth an entry. */
bool weight_cache_takes(const weight_cache *cache, size_t bytes);

/* These give the entry's data, checked and mapped for as long as the owner lives, or NULL. They need its guard. */
const void *weight_cache_find(weight_cache *cache, digest key, size_t bytes);
const void *weight_cache_store(weight_cache *cache, digest key, const void *data, size_t bytes);
