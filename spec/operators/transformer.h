/* The published operators for parts of a transformer. All of them expand. */
#pragma once

#include "spec/schema.h"

/* Which scores an attention operator gives as an output. Values are Attention's qk_matmul_output_mode. */
typedef enum score_stage { SCORES_SCALED, SCORES_CAPPED, SCORES_MASKED, SCORES_NORMALIZED } score_stage;

enum { NO_WINDOW = -1 };

/* What every attention operator says about its scores. */
typedef struct score_attrs {
    float scale;
    float softcap;      /* 0: none */
    float unseen_score; /* what SCORES_MASKED shows for a key that is outside a query's range */
    score_stage shown;
    bool default_scale; /* one over the root of the head size, in place of scale */
} score_attrs;

/* Of Attention. */
typedef struct standard_attention_attrs {
    score_attrs scores;
    int64_t heads, key_heads;          /* 0: as the shapes say */
    int64_t left_window, right_window; /* how many keys a query sees on either side of its own */
    bool pads_mask;                    /* a mask of one key is short, and does not broadcast */
} standard_attention_attrs;

enum { MODIFY_SCORES, MODIFY_WEIGHTS, MODIFIER_COUNT };

/* Of ai.onnx.preview.FlexAttention. */
typedef struct flex_attention_attrs {
    score_attrs scores;
    clika_dtype precision;                            /* 0: that of the inputs, and at least f32 */
    const struct model_graph *graphs[MODIFIER_COUNT]; /* NULL: none */
    const struct body *modifiers[MODIFIER_COUNT];     /* the same, once graph/ has put them in their scope */
} flex_attention_attrs;

/* Of Attention, QAttention and MultiHeadAttention in com.microsoft. */
typedef struct multi_head_attrs {
    score_attrs scores;
    int64_t heads;
    int64_t hidden_sizes[3]; /* of queries, keys and values; 0: a third of the weights each */
    float masked_score;      /* added where a padding mask is 0 */
    bool causal;
    bool past_has_room; /* the past is a buffer that the new tokens are written into */
} multi_head_attrs;

/* What a cache's scales cover. */
typedef enum cache_coding { CACHE_PLAIN, CACHE_PER_TENSOR, CACHE_PER_CHANNEL } cache_coding;

/* Of com.microsoft.GroupQueryAttention. */
typedef struct group_query_attrs {
    score_attrs scores;
    int64_t heads, key_heads;
    int64_t window;          /* how many keys a query sees, its own included */
    int64_t cache_bits;      /* of a quantized cache */
    cache_coding codings[2]; /* of keys and values */
    float norm_epsilons[2];  /* of queries and keys */
    bool causal;
    bool evicts; /* the caches keep their length, and drop tokens that have left the window */
    bool smooth_softmax;
    bool rotates, interleaved;
} group_query_attrs;

/* Of both operators named RotaryEmbedding. */
typedef struct rotary_embedding_attrs {
    int64_t heads, rotated_size; /* 0: as the shapes say */
    bool interleaved;
} rotary_embedding_attrs;

/* The norms in com.microsoft have layer_norm_attrs. */
