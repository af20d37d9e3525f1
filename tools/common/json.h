/* Jansson, with its values in the tool's arena: building one cannot fail, and none needs to be released. */
#pragma once

#include <jansson.h>

#include "spec/base/arena.h"

/* Comes before any other use of Jansson. The arena is guarded. */
void json_use_arena(arena *memory);

/* Takes any bytes, where json_string takes only UTF-8. */
json_t *json_text(const char *text);
json_t *json_count(size_t count);
json_t *json_milliseconds(double seconds);
json_t *json_shape(int32_t rank, const int64_t *shape);

void json_print(const json_t *value);
