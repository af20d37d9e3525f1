/* Text from files and for people. Every arena here is guarded. */
#pragma once

#include "spec/base/arena.h"

/* Spells control characters and stray bytes as \xNN. result has room for 4 * size + 1 bytes. */
void make_printable(const char *text, size_t size, char *result);
const char *printable(arena *memory, const char *text);
/* Spells only stray bytes that way. */
const char *valid_utf8(arena *memory, const char *text);

char *copy_text(arena *memory, const char *text, size_t size);

/* Reads decimal digits and moves past them. False with none, or on overflow. */
bool scan_count(const char **cursor, int64_t *count);

/* "12.5 MiB" */
const char *bytes_text(arena *memory, size_t bytes);
/* "12.5 ms" */
const char *duration_text(arena *memory, double seconds);
const char *count_text(arena *memory, int64_t count);
