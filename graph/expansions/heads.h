/* The pieces from which the attention operators are built. "Heads" are [batch, heads, tokens, size], and "hidden"
 * states are [batch, tokens, heads * size]. */
#pragma once

#include "graph/builder/builder.h"
#include "spec/operators/attention.h"

enum { HIDDEN_RANK = 3 };
enum { OUTPUT_RESULT, OUTPUT_KEYS, OUTPUT_VALUES, OUTPUT_SCORES };

/* Records a fault unless both are present or both absent. */
bool expect_both_or_neither(builder *b, const value *first, const value *second, const char *names);
/* Whether two tensors provably have the same extent on these axes, which are negative from the end. */
bool same_extent(const value *first, int32_t first_axis, const value *second, int32_t second_axis);
/* The operator on both; either may be NULL, and the other is then the result. */
value *build_combined(builder *b, const char *op, value *first, value *second);
value *build_gather(builder *b, value *data, int64_t axis, value *indices);
/* One index along an axis, which goes. */
value *build_pick(builder *b, value *data, int64_t axis, int index);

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
/* From heads or hidden states. A head_count of 0 admits only heads. */
value *build_as_heads(builder *b, value *x, const char *name, int64_t head_count);
value *build_merge_heads(builder *b, value *heads);
/* Elements begin to end - 1 of the last axis. */
value *build_columns(builder *b, value *x, value *begin, value *end);

/* The tables are [..., tokens, pairs], and head_axis is where x has its heads: -3 or -2. */
value *build_rotation(builder *b, value *x, value *cosines, value *sines, int64_t head_axis, bool interleaved);

/* past, which may be NULL, followed by the added tokens. */
value *build_appended(builder *b, value *past, value *added);
