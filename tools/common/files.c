#include "tools/common/files.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tools/common/text.h"

enum { READ_AHEAD_BYTES = 64 << 10 };

static clika_status io_error(clika_error *error, const char *action, const char *path)
{
    return error_set(error, CLIKA_IO_ERROR, "cannot %s %s: %s", action, path, strerror(errno));
}

static clika_string read_stream(arena *memory, FILE *file)
{
    struct stat facts;
    size_t capacity = READ_AHEAD_BYTES + (fstat(fileno(file), &facts) == 0 ? (size_t)facts.st_size : 0);
    char *data = arena_alloc_buffer(memory, capacity);
    size_t size = fread(data, 1, capacity, file);
    while (size == capacity) {
        capacity *= 2;
        char *larger = memcpy(arena_alloc_buffer(memory, capacity), data, size);
        arena_free_buffer(memory, data);
        data = larger;
        size += fread(data + size, 1, capacity - size, file);
    }
    return (clika_string){data, size};
}

clika_status read_file(arena *memory, const char *path, clika_string *bytes, clika_error *error)
{
    FILE *file = fopen(path, "rb");
    if (!file)
        return io_error(error, "read", path);
    *bytes = read_stream(memory, file);
    clika_status status = ferror(file) ? io_error(error, "read", path) : CLIKA_OK;
    fclose(file);
    return status;
}

static bool write_directly(const char *path, const char *mode, clika_string bytes)
{
    FILE *file = fopen(path, mode);
    if (!file)
        return false;
    bool whole = bytes.size == 0 || fwrite(bytes.data, 1, bytes.size, file) == bytes.size;
    return fclose(file) == 0 && whole;
}

clika_status write_file(arena *memory, const char *path, clika_string bytes, clika_error *error)
{
    /* A rename would replace a pipe, a device or a link rather than write to it. */
    struct stat facts;
    if (stat(path, &facts) == 0 && !S_ISREG(facts.st_mode))
        return write_directly(path, "wb", bytes) ? CLIKA_OK : io_error(error, "write", path);
    char resolved[PATH_MAX];
    const char *target = realpath(path, resolved) ? resolved : path;

    const char *draft = arena_format(memory, "%s.%ld.part", target, (long)getpid());
    if (write_directly(draft, "wbx", bytes) && rename(draft, target) == 0)
        return CLIKA_OK;
    clika_status status = io_error(error, "write", path);
    unlink(draft);
    return status;
}

clika_status make_directory(arena *memory, const char *path, clika_error *error)
{
    const char *end = path;
    do {
        end = strchrnul(end + strspn(end, "/"), '/');
        const char *parent = copy_text(memory, path, (size_t)(end - path));
        if (mkdir(parent, 0777) != 0 && errno != EEXIST)
            return io_error(error, "create", parent);
    } while (*end);
    return CLIKA_OK;
}

bool has_extension(const char *path, const char *extension)
{
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot + 1, extension) == 0;
}

clika_status find_value_file(arena *memory, const char *directory, const char *stem, const char **path,
                             clika_error *error)
{
    *path = NULL;
    DIR *listing = opendir(directory);
    if (!listing)
        return io_error(error, "read", directory);
    size_t length = strlen(stem);
    for (const struct dirent *entry = readdir(listing); entry; entry = readdir(listing)) {
        if (strncmp(entry->d_name, stem, length) != 0)
            continue;
        const char *rest = entry->d_name + length;
        if (strcasecmp(rest, ".pb") == 0 || (!*path && strcasecmp(rest, ".npy") == 0))
            *path = arena_format(memory, "%s/%s", directory, entry->d_name);
    }
    closedir(listing);
    return CLIKA_OK;
}
