/* Attention over heads, to which all the attention operators come down. */
#pragma once

#include "graph/builder/expansion.h"
#include "graph/expansions/heads.h"
#include "spec/operators/transformer.h"

/* See clika.Attention. Here begins and ends have rank 2, and the operands may be of any float type. */
typedef struct attention_request {
    const score_attrs *attrs;
    value *queries, *keys, *values;
    value *mask, *begins, *ends, *sinks;
    value **scores; /* receives the stage that attrs names; NULL: not wanted */
} attention_request;

/* A query that sees no key gives zeros. */
value *build_attention(builder *b, const attention_request *request);
/* Where a node's scores go, or NULL if it has no such output. */
value **wanted_scores(const expansion_call *call);

/* The mask as numbers to add, with one for every key. If it pads, the keys past its end are masked. */
value *build_additive_mask(builder *b, value *mask, value *keys, bool pads);

/* The first step, spelled out. */
value *build_scaled_scores(builder *b, const attention_request *request);
/* The product of each head of x with the head of matrices that its group shares. */
value *build_grouped_product(builder *b, value *x, value *matrices);
