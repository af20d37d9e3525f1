#include "graph/onnx/shared_blobs.h"

#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *parent_of(arena *memory, const char *path)
{
    return dirname(arena_format(memory, "%s", path));
}

static const char *name_of(arena *memory, const char *path)
{
    return basename(arena_format(memory, "%s", path));
}

/* The last link on the way from path to its file, with its folder resolved. NULL if path is no link. */
static const char *last_link(arena *memory, const char *path)
{
    enum { MAX_LINKS = 40 }; /* as many as Linux follows */
    const char *link = NULL;
    char found[PATH_MAX];
    for (int i = 0; i <= MAX_LINKS; i++) {
        ssize_t length = readlink(path, found, sizeof found - 1);
        if (length < 0)
            return link;
        const char *target = arena_format(memory, "%.*s", (int)length, found);
        if (!realpath(parent_of(memory, path), found))
            return NULL;
        link = arena_format(memory, "%s/%s", found, name_of(memory, path));
        path = target[0] == '/' ? target : arena_format(memory, "%s/%s", found, target);
    }
    return NULL;
}

const char *owning_path(arena *memory, const char *path, const char *resolved)
{
    const char *store = parent_of(memory, parent_of(memory, resolved));
    if (access(arena_format(memory, "%s/.huggingface-shared-blobs", store), F_OK) != 0)
        return resolved;
    const char *link = last_link(memory, path);
    if (!link)
        return NULL;
    const char *blobs = parent_of(memory, link);
    const char *cache = parent_of(memory, parent_of(memory, blobs));
    bool in_repository = strcmp(name_of(memory, blobs), "blobs") == 0 && strcmp(cache, parent_of(memory, store)) == 0;
    return in_repository ? link : NULL;
}
