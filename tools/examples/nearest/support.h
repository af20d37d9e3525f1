/* A small program may end at its first failure, which keeps the rest short. */
#pragma once

#include <stddef.h>

typedef struct lines {
    char *contents;
    char **at;
    size_t count;
} lines;

__attribute__((format(printf, 1, 2))) _Noreturn void fail(const char *format, ...);
/* Zeros. */
void *allocate(size_t count, size_t size);

/* Reads a UTF-8 file, or standard input for "-". Lines end in LF, CRLF or CR, and a byte order mark is passed over. */
lines read_lines(const char *path);
void free_lines(lines *text);
