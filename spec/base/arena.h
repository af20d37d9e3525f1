/* Memory that is freed all at once.
 *
 * Allocation never returns NULL. When memory runs out it jumps back to the nearest arena_guard, whose caller
 * frees the arenas. So code under a guard holds nothing but arena memory, and allocates only on the guard's thread.
 */
#pragma once

#include <setjmp.h>

#include "spec/base/error.h"

enum { BUFFER_ALIGNMENT = 64 };

/* {0} is an empty arena. */
typedef struct arena {
    struct arena_chunk *chunks;
    char *next, *end;
    size_t bytes;         /* taken from the system */
    size_t limit;         /* 0: none */
    jmp_buf *escape;      /* set by arena_guard */
    struct arena *parent; /* whose guard serves when this one has none */
} arena;

/* Returns what work returns, or CLIKA_OUT_OF_MEMORY. */
clika_status arena_guard(arena *memory, clika_status (*work)(void *context), void *context, clika_error *error);
/* Frees everything. The arena can be used again. */
void arena_clear(arena *memory);

/* Zeroed, and aligned for any type. */
__attribute__((returns_nonnull)) void *arena_alloc(arena *memory, size_t count, size_t size);
__attribute__((returns_nonnull)) void *arena_copy(arena *memory, const void *source, size_t count, size_t size);
__attribute__((returns_nonnull)) PRINTF_LIKE(2) char *arena_format(arena *memory, const char *format, ...);

/* For tensor data: not zeroed, aligned to BUFFER_ALIGNMENT, and it can be freed ahead of the rest. */
__attribute__((returns_nonnull)) void *arena_alloc_buffer(arena *memory, size_t bytes);
void arena_free_buffer(arena *memory, void *buffer);
size_t arena_buffer_bytes(const void *buffer);

/* Returns items, moved if need be, with room for one more. items is NULL or came from here, with this count. */
__attribute__((returns_nonnull)) void *arena_extend(arena *memory, void *items, size_t count, size_t size);

#define ARENA_NEW(memory, type) ((type *)arena_alloc(memory, 1, sizeof(type)))
#define ARENA_ARRAY(memory, type, count) ((type *)arena_alloc(memory, count, sizeof(type)))
#define ARENA_APPEND(memory, items, count, item)                                    \
    do {                                                                            \
        (items) = arena_extend(memory, items, count, sizeof(__typeof__(*(items)))); \
        (items)[count] = (item);                                                    \
        (count)++;                                                                  \
    } while (0)
