#include "tools/common/json.h"

#include <stdio.h>

#include "tools/common/text.h"

/* Jansson's allocator takes no context. */
static arena *json_memory;

static void *allocate(size_t bytes)
{
    return arena_alloc(json_memory, bytes, 1);
}

static void leave_in_arena(void *block)
{
}

void json_use_arena(arena *memory)
{
    json_memory = memory;
    json_set_alloc_funcs(allocate, leave_in_arena);
}

json_t *json_text(const char *text)
{
    return json_string(valid_utf8(json_memory, text));
}

json_t *json_count(size_t count)
{
    return json_integer(count > INT64_MAX ? INT64_MAX : (json_int_t)count);
}

json_t *json_milliseconds(double seconds)
{
    return json_real(seconds * 1e3);
}

json_t *json_shape(int32_t rank, const int64_t *shape)
{
    if (rank < 0)
        return json_null();
    json_t *extents = json_array();
    for (int32_t axis = 0; axis < rank; axis++)
        json_array_append_new(extents, json_integer(shape[axis]));
    return extents;
}

void json_print(const json_t *value)
{
    puts(json_dumps(value, JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(6)));
}
