/* Operators that are made of others. They expand as they are built, with or without optimization. */
#pragma once

#include "graph/builder/state.h"

typedef struct expansion_call {
    const void *attrs;
    const void *row_data; /* expansion.data */
    int32_t input_count, output_count;
    value *const *inputs; /* their types are checked, but ranks may be unknown; padded with NULL as a node's are */
    value **outputs;      /* to fill in; there is room for all that the signature names */
} expansion_call;

typedef struct expansion {
    const char *name;
    /* Leaves outputs[0] NULL to keep the node, for an operator that has a kernel too. */
    void (*expand)(builder *b, const expansion_call *call);
    const void *data; /* for a function that serves several rows */
} expansion;

/* NULL when there is none. */
const expansion *find_expansion(const char *name);
