/* The pieces from which the attention operators are built. "Heads" are [batch, heads, tokens, size], and "hidden"
 * states are [batch, tokens, heads * size]. */
#pragma once

#include "graph/builder/builder.h"
#include "spec/operators/attention.h"
#include "spec/operators/transformer.h"

/* Records a fault unless x is absent or has a known rank within the limits. */
bool expect_rank(builder *b, const value *x, const char *name, int32_t low, int32_t high);

/* Each extent is an i64 vector of one element. */
value *build_reshape_to(builder *b, value *x, value *const *extents, int32_t count);
#define RESHAPE_TO(b, x, ...) build_reshape_to(b, x, VALUE_LIST(__VA_ARGS__))
/* 0 to count - 1, for a count as build_dimension gives it. */
value *build_positions(builder *b, value *count);

/* Hidden states as [batch, tokens, heads, size]. */
value *build_head_columns(builder *b, value *hidden, value *head_count);
/* Between that and heads. */
value *build_swap_heads_and_tokens(builder *b, value *x);
value *build_split_heads(builder *b, value *hidden, int64_t head_count);
value *build_merge_heads(builder *b, value *heads);
/* Elements begin to end - 1 of the last axis. */
value *build_columns(builder *b, value *x, value *begin, value *end);

/* The tables are [..., tokens, pairs], and head_axis is where x has its heads: -3 or -2. */
value *build_rotation(builder *b, value *x, value *cosines, value *sines, int64_t head_axis, bool interleaved);

/* See clika.Attention. Here ends has rank 2, and the operands may be of any float type. */
typedef struct attention_request {
    const multi_head_attrs *attrs; /* for scale, softcap, window and shown_scores */
    value *queries, *keys, *values;
    value *mask, *ends, *sinks;
    bool caps_masked_scores; /* the softcap follows the mask */
    value **scores;          /* receives the stage that attrs names; NULL: not wanted */
} attention_request;

/* A query that sees no key gives zeros. */
value *build_attention(builder *b, const attention_request *request);
/* The ends under which each query sees the past and the new tokens up to itself. past may be NULL. */
value *build_causal_ends(builder *b, value *queries, value *past);
/* past, which may be NULL, followed by the added tokens. */
value *build_appended(builder *b, value *past, value *added);
