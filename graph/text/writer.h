/* The pieces of a graph's text. */
#pragma once

#include "graph/ir/ir.h"

/* Start from {a guarded arena, the graph}. */
typedef struct writer {
    arena *memory;
    const graph *source;
    char *text; /* without a closing NUL */
    size_t size;
} writer;

PRINTF_LIKE(2) void write_text(writer *out, const char *format, ...);
/* Before each item of a list. */
void write_comma(writer *out, int64_t index);
/* Bare if it is a word, and otherwise quoted. */
void write_name(writer *out, const char *name);
/* With the fewest digits that give the number back, and never as an integer. */
void write_float(writer *out, double number, clika_dtype dtype);
void write_extent(writer *out, extent size);
/* "f32[batch, 8]" */
void write_type(writer *out, const tensor_type *type);

/* Whether a constant is small enough to stand in place of its name. */
bool is_written_in_place(const value *operand);
/* For such a constant, or a tensor of extents. */
void write_literal(writer *out, const tensor_type *type);
