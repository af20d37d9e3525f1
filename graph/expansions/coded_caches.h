/* Key and value caches of 8 or 4 bits, as com.microsoft.GroupQueryAttention keeps them. */
#pragma once

#include "graph/builder/builder.h"
#include "spec/operators/transformer.h"

typedef struct cache_code {
    cache_coding coding;
    int64_t bits, heads;
    value *scale; /* NULL for a plain cache, which both functions leave as it is */
} cache_code;

/* The codes of tokens [batch, tokens, heads, size]. */
value *build_cache_codes(builder *b, const cache_code *code, value *tokens);
/* The f32 numbers in a cache [batch, heads, tokens, size]. */
value *build_cache_numbers(builder *b, const cache_code *code, value *cache);
