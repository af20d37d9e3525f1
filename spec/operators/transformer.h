/* The published operators for parts of a transformer. All of them expand. */
#pragma once

#include "spec/schema.h"

/* Which scores an attention operator gives as an output. Values are Attention's qk_matmul_output_mode. */
typedef enum score_stage { SCORES_SCALED, SCORES_MASKED, SCORES_CAPPED, SCORES_NORMALIZED } score_stage;

/* Of Attention and of the three in com.microsoft; each has some of these. */
typedef struct multi_head_attrs {
    int64_t heads, key_heads; /* 0: as the shapes say */
    int64_t hidden_sizes[3];  /* of queries, keys and values; 0: a third of the weights each */
    int64_t window;           /* 0: none */
    float scale;              /* 0: one over the root of the head size */
    float softcap;            /* 0: none */
    float masked_score;       /* added where a padding mask is 0 */
    score_stage shown_scores;
    bool causal;
    bool pads_mask; /* a mask of one key is short, and does not broadcast */
    bool smooth_softmax;
    bool rotates, interleaved;
} multi_head_attrs;

/* Of both operators named RotaryEmbedding. */
typedef struct rotary_embedding_attrs {
    int64_t heads, rotated_size; /* 0: as the shapes say */
    bool interleaved;
} rotary_embedding_attrs;

/* The norms in com.microsoft have layer_norm_attrs. */
