#include "spec/base/arena.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "spec/base/poison.h"

enum { SHARED_CHUNK_BYTES = 32 << 10, FIRST_CAPACITY = 4 };

/* Heads each block taken from the system; the block's bytes follow it. */
typedef struct arena_chunk {
    alignas(BUFFER_ALIGNMENT) struct arena_chunk *next;
    struct arena_chunk **link; /* what points at this chunk */
    size_t bytes;
} arena_chunk;

_Noreturn static void run_out(const arena *memory)
{
    while (!memory->escape)
        memory = memory->parent;
    longjmp(*memory->escape, 1);
}

clika_status arena_guard(arena *memory, clika_status (*work)(void *context), void *context, clika_error *error)
{
    jmp_buf escape;
    jmp_buf *const outer = memory->escape;
    if (setjmp(escape)) {
        memory->escape = outer;
        return error_set(error, CLIKA_OUT_OF_MEMORY, "out of memory");
    }
    memory->escape = &escape;
    clika_status status = work(context);
    memory->escape = outer;
    return status;
}

void arena_clear(arena *memory)
{
    arena_chunk *chunk = memory->chunks;
    while (chunk) {
        arena_chunk *next = chunk->next;
        free(chunk);
        chunk = next;
    }
    memory->chunks = NULL;
    memory->next = memory->end = NULL;
    memory->bytes = 0;
}

void *arena_alloc_buffer(arena *memory, size_t bytes)
{
    size_t room = memory->limit ? memory->limit - memory->bytes : PTRDIFF_MAX / 2;
    void *block = NULL;
    if (bytes > room || posix_memalign(&block, BUFFER_ALIGNMENT, sizeof(arena_chunk) + bytes) != 0)
        run_out(memory);
    arena_chunk *chunk = block;
    *chunk = (arena_chunk){.next = memory->chunks, .link = &memory->chunks, .bytes = bytes};
    if (chunk->next)
        chunk->next->link = &chunk->next;
    memory->chunks = chunk;
    memory->bytes += bytes;
    return chunk + 1;
}

void arena_free_buffer(arena *memory, void *buffer)
{
    arena_chunk *chunk = (arena_chunk *)buffer - 1;
    *chunk->link = chunk->next;
    if (chunk->next)
        chunk->next->link = chunk->link;
    memory->bytes -= chunk->bytes;
    free(chunk);
}

size_t arena_buffer_bytes(const void *buffer)
{
    return ((const arena_chunk *)buffer - 1)->bytes;
}

void *arena_alloc(arena *memory, size_t count, size_t size)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes))
        run_out(memory);
    if (bytes > SHARED_CHUNK_BYTES / 4)
        return memset(arena_alloc_buffer(memory, bytes), 0, bytes);

    size_t stride = (bytes + RED_ZONE_BYTES + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
    if (!memory->next || stride > (size_t)(memory->end - memory->next)) {
        memory->next = arena_alloc_buffer(memory, SHARED_CHUNK_BYTES);
        memory->end = memory->next + SHARED_CHUNK_BYTES;
        mark_dead(memory->next, SHARED_CHUNK_BYTES);
    }
    char *start = memory->next;
    memory->next += stride;
    mark_live(start, bytes);
    return memset(start, 0, bytes);
}

void *arena_copy(arena *memory, const void *source, size_t count, size_t size)
{
    void *copy = arena_alloc(memory, count, size);
    return count && size ? memcpy(copy, source, count * size) : copy;
}

char *arena_format(arena *memory, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    if (length < 0)
        run_out(memory);

    char *text = arena_alloc(memory, (size_t)length + 1, 1);
    va_start(arguments, format);
    vsnprintf(text, (size_t)length + 1, format, arguments);
    va_end(arguments);
    return text;
}

void *arena_extend(arena *memory, void *items, size_t count, size_t size)
{
    if (count == 0)
        return arena_alloc(memory, FIRST_CAPACITY, size);
    /* Capacities are powers of two, so the count alone tells when the array is full. */
    bool full = count >= FIRST_CAPACITY && (count & (count - 1)) == 0;
    return full ? memcpy(arena_alloc(memory, 2 * count, size), items, count * size) : items;
}
