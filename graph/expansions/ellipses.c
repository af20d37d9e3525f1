#include "graph/expansions/ellipses.h"

#include <string.h>

#include "graph/expansions/any_rank.h"

/* The extents of a tensor's axes before, under and after its ellipsis. */
typedef struct shape_parts {
    value *before, *under, *after;
} shape_parts;

static const char *find_ellipsis(const einsum_term *term)
{
    return memchr(term->text, '.', term->length);
}

static shape_parts parts_of(builder *b, const einsum_term *term)
{
    int64_t start = find_ellipsis(term) - term->text;
    int64_t letters_after = (int64_t)term->length - start - 1;
    int64_t end = letters_after ? -letters_after : INT64_MAX;
    return (shape_parts){build_shape_part(b, term->tensor, 0, start), build_shape_part(b, term->tensor, start, end),
                         build_shape_part(b, term->tensor, end, INT64_MAX)};
}

static value *build_around(builder *b, const shape_parts *parts, value *middle)
{
    return build_joined(b, build_joined(b, parts->before, middle), parts->after);
}

/* common has the shape that the axes under all ellipses broadcast to. */
static value *build_merged(builder *b, const einsum_term *term, value *common)
{
    shape_parts parts = parts_of(b, term);
    value *missing = BUILD(b, "Sub", build_rank(b, common), BUILD(b, "Shape", parts.under));
    value *aligned = build_around(b, &parts, build_joined(b, build_ones(b, missing), parts.under));
    value *whole =
        BUILD(b, "Expand", build_reshape(b, term->tensor, aligned), build_around(b, &parts, BUILD(b, "Shape", common)));
    value *size = BUILD(b, "Unsqueeze", BUILD(b, "Size", common), BUILD_INTS(b, 0));
    return build_reshape(b, whole, build_around(b, &parts, size));
}

value *merge_ellipses(builder *b, einsum_term *terms, int32_t count)
{
    bool needed = false;
    for (int32_t i = 0; i < count; i++)
        needed |= find_ellipsis(&terms[i]) && terms[i].tensor->type.rank == RANK_UNKNOWN;
    if (!needed)
        return NULL;

    value *common = build_scalar(b, CLIKA_U8, 0);
    for (int32_t i = 0; i < count; i++) {
        if (find_ellipsis(&terms[i]))
            common = BUILD(b, "Expand", common, parts_of(b, &terms[i]).under);
    }
    for (int32_t i = 0; i < count; i++) {
        /* A tensor with no axis under its ellipsis broadcasts as it is. */
        if (find_ellipsis(&terms[i]) && terms[i].tensor->type.rank != (int64_t)terms[i].length - 1)
            terms[i].tensor = build_merged(b, &terms[i], common);
    }
    return BUILD(b, "Shape", common);
}
