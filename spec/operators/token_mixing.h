/* Layers that mix a sequence's tokens through a state of fixed size, which the caller carries between runs. */
#pragma once

#include "spec/schema.h"

enum { CAUSAL_CONV_INPUT, CAUSAL_CONV_WEIGHTS, CAUSAL_CONV_BIAS, CAUSAL_CONV_PAST };

typedef struct causal_conv_attrs {
    int64_t dilation;
    bool applies_silu; /* never in a built node */
} causal_conv_attrs;

enum { LINEAR_QUERY, LINEAR_KEY, LINEAR_VALUE, LINEAR_PAST, LINEAR_DECAY, LINEAR_BETA };
enum { LINEAR_OUTPUT, LINEAR_PRESENT, LINEAR_STATES };

/* Each value head has a state, and reads the key head that it falls in. An output head reads the query head and the
 * state that it falls in. */
typedef struct linear_attention_attrs {
    int64_t query_heads, key_heads, value_heads, output_heads;
    float scale;           /* 0: one over the root of a key's size */
    bool decays, corrects; /* the gated and the delta rule */
} linear_attention_attrs;
