/* Building nodes that hold blocks. Only If and Loop reach the runtime: Scan and SequenceMap become loops. */
#pragma once

#include "graph/builder/builder.h"
#include "spec/operators/control_flow.h"

/* A recipe for a block's nodes. It may be followed more than once, and into the block around it. */
typedef struct body {
    void (*build)(const struct body *self, builder *b, value *const *inputs, value **outputs);
    const void *context;
    int32_t input_count, output_count;
} body;

/* Each fills in all the outputs that its body gives. */

void build_if(builder *b, value *condition, const body branches[2], value **outputs);
/* inputs are the trip count and the condition, which may be NULL, and then the carried values. */
void build_loop(builder *b, const body *recipe, value *const *inputs, value **outputs);
/* lengths is opset 8's sequence_lens, or NULL. */
void build_scan(builder *b, const control_flow_attrs *attrs, const body *recipe, value *lengths, value *const *inputs,
                value **outputs);
void build_sequence_map(builder *b, const body *recipe, value *const *inputs, value **outputs);
