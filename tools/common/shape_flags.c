#include "tools/common/shape_flags.h"

#include <string.h>

#include "spec/types/tensor.h"
#include "tools/common/text.h"

static bool is_quote(char character)
{
    return character == '\'' || character == '"';
}

static bool scan_range(const char *text, clika_range *range)
{
    if (!scan_count(&text, &range->min))
        return false;
    range->opt = range->max = range->min;
    if (*text == '\0')
        return true;
    return *text++ == ':' && scan_count(&text, &range->opt) && *text++ == ':' && scan_count(&text, &range->max) &&
           *text == '\0';
}

clika_status parse_range(const char *text, clika_range *range, clika_error *error)
{
    if (!scan_range(text, range))
        return error_set(error, USAGE_ERROR, "expected N or MIN:OPT:MAX, each 0 or more, not \"%s\"", text);
    if (range->min > range->opt || range->opt > range->max)
        return error_set(error, USAGE_ERROR, "%s is out of order: MIN <= OPT <= MAX must hold", text);
    return CLIKA_OK;
}

clika_status parse_binding(arena *memory, const char *text, clika_binding *binding, clika_error *error)
{
    const char *sign = strrchr(text, '=');
    if (!sign || sign == text)
        return error_set(error, USAGE_ERROR, "expected NAME=N or NAME=MIN:OPT:MAX, not \"%s\"", text);
    size_t length = (size_t)(sign - text);
    bool quoted = length > 2 && is_quote(*text) && sign[-1] == *text;
    binding->dim = quoted ? copy_text(memory, text + 1, length - 2) : copy_text(memory, text, length);
    if (parse_range(sign + 1, &binding->range, error) != CLIKA_OK)
        return error_prefix(error, USAGE_ERROR, "%s", binding->dim);
    return CLIKA_OK;
}

/* Returns the colon that ends the name at the start of text, or NULL. */
static const char *scan_name(arena *memory, const char *text, const char **name)
{
    const char closing[] = {*text, ':', '\0'};
    const char *quote = is_quote(*text) ? strstr(text + 1, closing) : NULL;
    if (quote) {
        *name = copy_text(memory, text + 1, (size_t)(quote - text - 1));
        return quote + 1;
    }
    const char *colon = memrchr(text, ':', strcspn(text, ","));
    if (colon)
        *name = copy_text(memory, text, (size_t)(colon - text));
    return colon;
}

static clika_status parse_extents(const char *text, named_shape *result, clika_error *error)
{
    if (strcmp(text, "scalar") == 0)
        return CLIKA_OK;
    const char *cursor = text;
    do {
        if (result->rank == CLIKA_MAX_RANK)
            return error_set(error, USAGE_ERROR, "\"%s\" has more than %d axes", result->name, CLIKA_MAX_RANK);
        if (!scan_count(&cursor, &result->shape[result->rank++]) || (*cursor && *cursor != 'x'))
            return error_set(error, USAGE_ERROR, "\"%s\" needs a shape such as 1x3x8 or scalar, not \"%s\"",
                             result->name, text);
    } while (*cursor++);
    return CLIKA_OK;
}

clika_status parse_shapes(arena *memory, const char *text, shape_list *shapes, clika_error *error)
{
    do {
        named_shape item = {.name = ""};
        const char *colon = scan_name(memory, text, &item.name);
        if (!colon || !*item.name)
            return error_set(error, USAGE_ERROR, "expected NAME:SHAPE, as in input:1x3x8, not \"%s\"", text);
        size_t length = strcspn(colon + 1, ",");
        TRY(parse_extents(copy_text(memory, colon + 1, length), &item, error));
        ARENA_APPEND(memory, shapes->items, shapes->count, item);
        text = colon + 1 + length;
    } while (*text++);
    return CLIKA_OK;
}

const named_shape *find_shape(const shape_list *shapes, const char *name)
{
    for (size_t i = 0; i < shapes->count; i++)
        if (strcmp(shapes->items[i].name, name) == 0)
            return &shapes->items[i];
    return NULL;
}

static clika_status add_once(arena *memory, shape_list *shapes, const char *name, named_shape item, clika_error *error)
{
    item.name = name;
    const named_shape *earlier = find_shape(shapes, name);
    if (!earlier)
        ARENA_APPEND(memory, shapes->items, shapes->count, item);
    else if (earlier->rank != item.rank || memcmp(earlier->shape, item.shape, sizeof item.shape) != 0)
        return error_set(error, USAGE_ERROR, "input \"%s\" is given two shapes, %s and %s", name,
                         shape_to_text(earlier->rank, earlier->shape).text, shape_to_text(item.rank, item.shape).text);
    return CLIKA_OK;
}

static bool matches(const char *pattern, const char *name)
{
    size_t head = strcspn(pattern, "*");
    const char *tail = pattern + head + 1;
    if (strlen(name) < head + strlen(tail))
        return false;
    return strncmp(name, pattern, head) == 0 && strcmp(name + strlen(name) - strlen(tail), tail) == 0;
}

static clika_status expand_wildcard(arena *memory, const shape_list *given, const named_shape *pattern,
                                    const port_list *inputs, shape_list *expanded, clika_error *error)
{
    if (strchr(pattern->name, '*') != strrchr(pattern->name, '*'))
        return error_set(error, USAGE_ERROR, "\"%s\" has more than one '*'", pattern->name);
    bool matched = false;
    for (size_t i = 0; i < inputs->count; i++) {
        const char *name = inputs->items[i].name;
        if (!matches(pattern->name, name))
            continue;
        matched = true;
        if (!find_shape(given, name))
            TRY(add_once(memory, expanded, name, *pattern, error));
    }
    return matched ? CLIKA_OK : error_set(error, USAGE_ERROR, "\"%s\" matches no input", pattern->name);
}

clika_status expand_wildcards(arena *memory, const shape_list *given, const port_list *inputs, shape_list *expanded,
                              clika_error *error)
{
    *expanded = (shape_list){0};
    for (size_t i = 0; i < given->count; i++) {
        const named_shape *item = &given->items[i];
        size_t index;
        if (!strchr(item->name, '*') || find_port(inputs, item->name, &index, NULL) == CLIKA_OK)
            TRY(add_once(memory, expanded, item->name, *item, error));
        else
            TRY(expand_wildcard(memory, given, item, inputs, expanded, error));
    }
    return CLIKA_OK;
}
