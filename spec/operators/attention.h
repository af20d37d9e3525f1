/* Attention and rotary embedding: the operators with kernels, to which the published ones in transformer.h expand. */
#pragma once

#include "spec/lowering/head_codes.h"
#include "spec/schema.h"

/* ---- clika.Attention ---- */

enum { HEADS_RANK = 4, HEAD_SIZE_AXIS = 3 };

typedef enum head_role { ROLE_BATCH, ROLE_HEAD, ROLE_TOKEN, ROLE_COUNT } head_role;

/* How a tensor of rank 4 holds its heads. The elements of one head's token are always its last axis. */
typedef struct head_layout {
    int32_t axis[ROLE_COUNT];
    int32_t first_head, head_count; /* the operand is only these heads; all of them when the count is 0 */
} head_layout;

#define HEADS_FIRST ((head_layout){.axis = {0, 1, 2}})

/* Which queries give zeros, where a plain softmax would give NaN. */
typedef enum zeroed_rows { ZERO_NO_ROWS, ZERO_MASKED_ROWS, ZERO_NAN_ROWS } zeroed_rows;

/* The inputs of clika.Attention. Each key head serves a group of neighbouring query heads. Keys and values may be
 * stored in any way that spec/lowering/head_codes.h lists.
 *   mask    is added to the scores [batch, heads, queries, keys]; all but its last axis may broadcast
 *   ends    broadcasts to [batch, queries]; a query sees only the keys below its end
 *   sinks   [heads]; one more score for each query, which has no value
 *   begins  is like ends; a query sees no key below its begin
 *   hidden  broadcasts to the scores, and flags those that the mask replaces instead of being added to
 *   starts  [items + 1]; the operands are one batch of packed rows, of which each item has those from its start to the
 *           next. The inputs above then count an item's queries and keys from its start: see spec/operators/rows.h
 *
 * NaN and infinity spread no further than through the plain products, where a value reaches even the queries that give
 * it no weight. Keys and values outside what all of a sequence's queries see are never read. */
enum {
    ATTENTION_QUERY,
    ATTENTION_KEY,
    ATTENTION_VALUE,
    ATTENTION_MASK,
    ATTENTION_ENDS,
    ATTENTION_SINKS,
    ATTENTION_BEGINS,
    ATTENTION_HIDDEN,
    ATTENTION_STARTS,
    ATTENTION_INPUT_COUNT
};

typedef struct attention_attrs {
    head_layout operands[ATTENTION_VALUE + 1], output;
    float scale;
    float softcap;      /* unless it is 0, scores become softcap * tanh(score / softcap) ahead of the mask */
    bool default_scale; /* one over the root of the head size, in place of scale */
    bool hiding_flag;   /* the element of hidden that hides a score */
    zeroed_rows zeroed;
} attention_attrs;

/* ---- clika.WriteCache ---- */

/* clika.WriteCache(past?, added, starts, length, ends) is a cache [batch, heads, length, size] whose sequences differ
 * in length. Each holds its past up to its own start, then the added tokens [batch, tokens, heads, size] up to its own
 * end, then zeros. */
enum { CACHE_PAST, CACHE_ADDED, CACHE_STARTS, CACHE_LENGTH, CACHE_ENDS };

typedef struct write_cache_attrs {
    bool tokens_first; /* both caches are [length, batch, heads, size], and the result may start where the past does */
} write_cache_attrs;

static inline head_layout cache_layout(const write_cache_attrs *attrs)
{
    return attrs->tokens_first ? (head_layout){.axis = {1, 2, 0}} : HEADS_FIRST;
}

/* ---- clika.EncodeHeads and clika.DecodeHeads, which act on the last axis ---- */

typedef struct head_coding_attrs {
    clika_dtype to;
} head_coding_attrs;

/* ---- clika.Rotary ---- */

/* clika.Rotary(x, cos, sin) is x * cos + turned(x) * sin, where turning takes each pair (a, b) to (-b, a).
 * The tables broadcast to x but for their last axis, which is even. Elements of x past its length are copied. */
typedef struct rotary_attrs {
    bool interleaved; /* a pair is two neighbours, and not one from each half */
} rotary_attrs;
