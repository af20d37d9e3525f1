/* Vector loops for attention and rotary embedding: kernel_set.attention. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "spec/base/integers.h"
#include "spec/operators/attention.h"

/* The most queries in a block, and the keys that meet them at a time. */
enum { MAX_BLOCK_ROWS = 64, KEY_TILE = 64 };

/* One query of one head. */
typedef struct attention_row {
    const float *query;
    const float *mask;  /* NULL for all rows or for none */
    const bool *hidden; /* likewise */
    float *output;
    index_range visible;
    float sink; /* minus infinity: none */
} attention_row;

/* Keys or values: see spec/lowering/head_codes.h. */
typedef struct stored_heads {
    const char *data;
    int64_t token_bytes, head_bytes; /* from one to the next */
    int64_t size;
    clika_dtype dtype;
    float *room; /* for KEY_TILE tokens of one head, as f32 */
} stored_heads;

/* Queries that attend to the same head of keys and values or, when streamed, equally many for each of several heads. */
typedef struct attention_block {
    attention_row rows[MAX_BLOCK_ROWS];
    int64_t row_count, head_count;
    stored_heads keys, values;
    int64_t key_count;
    index_range needed;    /* no other key has any weight for any row */
    index_range open;      /* visible to all rows */
    bool one_mask;         /* all rows share it */
    int64_t hidden_stride; /* from one key to the next */
    bool hiding_flag;
    float scale, softcap;
    zeroed_rows zeroed;
} attention_block;

/* A block needs this many lines of MAX_BLOCK_ROWS floats as scratch, plus one for each element of a key and of
 * a value. */
enum { ATTENTION_SPARE_LINES = KEY_TILE + 32 };

/* A partial is what some of the keys contribute to one row: sums of weighted values, and then this many floats. */
enum { PARTIAL_EXTRA_FLOATS = 16 };
/* The most partials for one row. */
enum { MAX_STRETCHES = 16 };

static inline int64_t partial_floats(int64_t value_size)
{
    return round_up(value_size, PARTIAL_EXTRA_FLOATS) + PARTIAL_EXTRA_FLOATS;
}

/* The fast routines skip keys that have no weight, and add masks that should replace. That is exact only for moderate
 * numbers: finite, and so small that their scores vanish beside a mask that rules a key out. attend and join_partials
 * return false if a row's result gives reason to look for others. */
typedef struct attention_routines {
    int64_t block_rows;
    int64_t streamed_rows; /* streaming beats attend up to this many for each head */
    bool (*attend)(const attention_block *block, float *scratch);
    /* Gives each row's partial for the needed keys. Of the scratch it uses only KEY_TILE lines. */
    void (*stream_keys)(const attention_block *block, float *partials, float *scratch);
    /* Writes the rows' outputs, from count results of stream_keys that lie one after another. */
    bool (*join_partials)(const attention_block *block, const float *partials, int64_t count);
    /* Leaves out the keys at either end whose mask is so low that no score could give them weight beside the others.
     * If all are that low, it leaves them all in. */
    index_range (*trim_masked)(const float *mask, index_range keys);
    bool (*has_moderate_queries)(const attention_block *block);
    /* Whether these keys and their values are. */
    bool (*has_moderate_keys)(const attention_block *block, index_range keys);
    /* Slow, but exact for any numbers. It mixes in all the values within reach. */
    void (*attend_exactly)(const attention_block *block, index_range reach);
    /* One head of clika.Rotary, as far as its tables reach. */
    void (*rotate)(const float *x, const float *cosines, const float *sines, float *y, int64_t width, bool interleaved);
} attention_routines;
