/* The files that a model keeps mapped, read-only. */
#pragma once

#include "spec/base/arena.h"

typedef struct mapped_file {
    clika_string bytes;
    struct mapped_file *next;
} mapped_file;

/* Puts the file at the head of files. Its message leaves the path to the caller. */
clika_status map_file(arena *memory, const char *path, mapped_file **files, clika_error *error);
void unmap_files(const mapped_file *files);
void release_mapped_pages(const mapped_file *files, const void *data, size_t bytes);

/* Reports errno, after a call on a file has failed. */
clika_status file_error(clika_error *error);
