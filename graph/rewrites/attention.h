/* What the rules that make clika.Attention share. */
#pragma once

#include "graph/ir/ir.h"

/* The narrower keys or values that these are only widened from, or else these. */
static inline value *stored_heads_of(value *heads)
{
    const node *cast = produced_by(heads, "Cast");
    if (cast && heads->type.dtype == CLIKA_F32 && dtype_in(cast->inputs[0]->type.dtype, TYPES_HALF))
        return cast->inputs[0];
    return produced_by(heads, "clika.DecodeHeads") ? heads->producer->inputs[0] : heads;
}
