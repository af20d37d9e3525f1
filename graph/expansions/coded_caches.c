#include "graph/expansions/coded_caches.h"

#include "graph/expansions/heads.h"
#include "spec/operators/movement.h"

/* A byte holds two codes of 4 bits, the first in its low half, each with an offset that makes it positive. */
enum { NIBBLE_VALUES = 16, NIBBLE_OFFSET = 8 };

static value *number(builder *b, double contents)
{
    return build_scalar(b, CLIKA_F32, contents);
}

/* [heads, size], or [1, 1] for a single one. */
static value *scales_by_head(builder *b, const cache_code *code)
{
    return RESHAPE_TO(b, code->scale,
                      code->coding == CACHE_PER_CHANNEL ? BUILD_INTS(b, code->heads, -1) : BUILD_INTS(b, 1, 1));
}

static value *every_other(builder *b, value *x, int64_t first)
{
    return BUILD(b, "Slice", x, BUILD_INTS(b, first), BUILD_INTS(b, INT64_MAX), BUILD_INTS(b, -1), BUILD_INTS(b, 2));
}

static value *packed_nibbles(builder *b, value *codes)
{
    value *nibbles = BUILD(b, "Add", codes, number(b, NIBBLE_OFFSET));
    value *high = BUILD(b, "Mul", every_other(b, nibbles, 1), number(b, NIBBLE_VALUES));
    return BUILD(b, "Add", every_other(b, nibbles, 0), high);
}

static value *unpacked_nibbles(builder *b, value *bytes)
{
    value *column = BUILD(b, "Unsqueeze", bytes, BUILD_INTS(b, -1));
    value *high = BUILD(b, "Floor", BUILD(b, "Div", column, number(b, NIBBLE_VALUES)));
    value *low = BUILD(b, "Sub", column, BUILD(b, "Mul", high, number(b, NIBBLE_VALUES)));
    value *pairs = BUILD_WITH(b, "Concat", &(concat_attrs){.axis = -1}, low, high);
    value *shape = BUILD(b, "Mul", BUILD(b, "Shape", bytes), BUILD_INTS(b, 1, 1, 1, 2));
    return BUILD(b, "Sub", build_reshape(b, pairs, shape), number(b, NIBBLE_OFFSET));
}

value *build_cache_codes(builder *b, const cache_code *code, value *tokens)
{
    if (!code->scale)
        return tokens;
    const int limit = 1 << (code->bits - 1);
    value *steps = BUILD(b, "Div", build_cast(b, tokens, CLIKA_F32), scales_by_head(b, code));
    value *codes = BUILD(b, "Clip", BUILD(b, "Round", steps), number(b, -limit), number(b, limit - 1));
    return code->bits == 8 ? build_cast(b, codes, CLIKA_I8) : build_cast(b, packed_nibbles(b, codes), CLIKA_U8);
}

value *build_cache_numbers(builder *b, const cache_code *code, value *cache)
{
    if (!code->scale)
        return cache;
    value *bytes = build_cast(b, cache, CLIKA_F32);
    value *scales = BUILD(b, "Unsqueeze", scales_by_head(b, code), BUILD_INTS(b, 1));
    return BUILD(b, "Mul", code->bits == 8 ? bytes : unpacked_nibbles(b, bytes), scales);
}
