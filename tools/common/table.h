/* Aligned columns on stdout. */
#pragma once

#include "spec/base/arena.h"

/* Start from {a guarded arena, one letter for each column: l aligns left, r right}. */
typedef struct table {
    arena *memory;
    const char *alignment;
    const char **cells;
    size_t cell_count;
} table;

/* Takes one cell for each column, and makes them printable. */
void table_add(table *rows, const char *const *cells);
void table_print(const table *rows);

#define TABLE_ROW(rows, ...) table_add(rows, (const char *const[]){__VA_ARGS__})
