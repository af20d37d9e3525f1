/* For rules that change a product: any operator whose schema has an epilogue. */
#pragma once

#include "graph/builder/builder.h"
#include "spec/lowering/epilogue.h"

/* A copy of the product's node, to change and build. */
typedef struct product_draft {
    const op_schema *schema;
    void *attrs;
    value *inputs[MAX_NAMED_INPUTS];
    int32_t input_count;
    const tensor_type *output;
    epilogue_room room; /* in attrs */
} product_draft;

product_draft draft_product(const builder *b, const node *product);
value *build_drafted_product(builder *b, const product_draft *draft);
