#include "runtime/cache/weight_cache.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum {
    MIN_ENTRY_BYTES = 1 << 10,
    MAX_MAPPED_ENTRIES = 4096, /* a process may have about 65,000 mappings in all */
};

/* A hash of the object code that packs and reads weights: see tools/cmake/build_identity.cmake. */
extern const char build_identity[];

/* ---- The folder ---- */

static void make_folders(const char *path)
{
    char partial[PATH_MAX];
    size_t length = strlen(path);
    for (size_t end = 1; end <= length && end < sizeof partial; end++) {
        if (path[end] != '/' && path[end] != '\0')
            continue;
        memcpy(partial, path, end);
        partial[end] = '\0';
        mkdir(partial, 0755);
    }
}

static digest add_text(digest so_far, const char *text, workers *threads)
{
    return digest_add(so_far, text, strlen(text), threads);
}

bool weight_cache_open(weight_cache *cache, const char *path, clika_graph *owner, workers *threads)
{
    make_folders(path);
    *cache = (weight_cache){owner, threads, open(path, O_PATH | O_DIRECTORY | O_CLOEXEC), .writable = true};
    const kernel_set *kernels = owner->kernels;
    cache->root = add_text(add_text((digest){0}, build_identity, threads), kernels->name, threads);
    cache->root = digest_add(cache->root, &kernels->variants, sizeof kernels->variants, threads);
    return cache->folder >= 0;
}

void weight_cache_close(weight_cache *cache)
{
    close(cache->folder);
}

bool weight_cache_takes(const weight_cache *cache, size_t bytes)
{
    return bytes >= MIN_ENTRY_BYTES && cache->mapped_count < MAX_MAPPED_ENTRIES;
}

typedef struct entry_name {
    char text[128];
} entry_name;

static entry_name name_of(digest key, const char *ending)
{
    entry_name name;
    snprintf(name.text, sizeof name.text, "%016" PRIx64 "%016" PRIx64 "%016" PRIx64 "%016" PRIx64 "%s", key.lanes[0],
             key.lanes[1], key.lanes[2], key.lanes[3], ending);
    return name;
}

/* ---- Reading ---- */

/* NULL unless it is a plain file of this size. */
static char *map_entry(const weight_cache *cache, digest key, size_t size)
{
    int file = openat(cache->folder, name_of(key, ".weights").text, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (file < 0)
        return NULL;
    struct stat facts;
    void *data = MAP_FAILED;
    if (fstat(file, &facts) == 0 && S_ISREG(facts.st_mode) && (uint64_t)facts.st_size == size)
        data = mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_POPULATE, file, 0);
    close(file);
    return data == MAP_FAILED ? NULL : data;
}

const void *weight_cache_find(weight_cache *cache, digest key, size_t bytes)
{
    mapping *kept = ARENA_NEW(&cache->owner->memory, mapping);
    size_t size = bytes + sizeof(digest);
    char *data = map_entry(cache, key, size);
    if (!data)
        return NULL;
    digest seal = digest_add(key, data, bytes, cache->threads);
    if (memcmp(&seal, data + bytes, sizeof seal) != 0) {
        munmap(data, size);
        return NULL;
    }
    *kept = (mapping){data, size, cache->owner->mappings};
    cache->owner->mappings = kept;
    cache->mapped_count++;
    return data;
}

/* ---- Writing ---- */

static bool write_all(int file, const void *data, size_t bytes)
{
    for (size_t done = 0; done < bytes;) {
        ssize_t written = write(file, (const char *)data + done, bytes - done);
        if (written <= 0 && (written == 0 || errno != EINTR))
            return false;
        done += (size_t)max_i64(written, 0);
    }
    return true;
}

/* To write beyond the limit would raise a signal that ends the host. */
static bool is_within_file_limit(size_t size)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 && size <= limit.rlim_cur;
}

/* Containers that share the folder may share process numbers too, so the time is part of it. */
static entry_name temporary_name(const weight_cache *cache, digest key)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    int64_t writer[] = {now.tv_sec, now.tv_nsec, getpid(), (int64_t)(uintptr_t)cache};
    return name_of(digest_add(key, writer, sizeof writer, cache->threads), ".partial");
}

/* Nothing is synced: what a power cut leaves fails its digest. */
static bool write_entry(const weight_cache *cache, digest key, const void *data, size_t bytes)
{
    entry_name temporary = temporary_name(cache, key);
    int file = openat(cache->folder, temporary.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    if (file < 0)
        return false;
    digest seal = digest_add(key, data, bytes, cache->threads);
    bool written = write_all(file, data, bytes) && write_all(file, &seal, sizeof seal);
    written &= close(file) == 0;
    if (written && renameat(cache->folder, temporary.text, cache->folder, name_of(key, ".weights").text) == 0)
        return true;
    unlinkat(cache->folder, temporary.text, 0);
    return false;
}

const void *weight_cache_store(weight_cache *cache, digest key, const void *data, size_t bytes)
{
    /* Where another writer has finished meanwhile, its pages are the ones to share. */
    const void *kept = weight_cache_find(cache, key, bytes);
    if (!kept && is_within_file_limit(bytes + sizeof(digest)) && write_entry(cache, key, data, bytes))
        kept = weight_cache_find(cache, key, bytes);
    cache->writable &= kept != NULL;
    return kept;
}
