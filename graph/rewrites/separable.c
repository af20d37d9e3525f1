/* Joins a depthwise convolution and the products around it into clika.Separable. */
#include "graph/rewriter/rewrite.h"
#include "spec/operators/convolution.h"

typedef struct separable_draft {
    separable_attrs attrs;
    value *inputs[SEPARABLE_INPUT_COUNT];
} separable_draft;

/* From a clika.Separable or a clika.Conv; false if that cannot be one. */
static bool draft_of(const match *m, const node *op, separable_draft *draft)
{
    *draft = (separable_draft){0};
    if (node_is(op, "clika.Separable")) {
        draft->attrs = *(const separable_attrs *)op->attrs;
        for (int32_t input = 0; input < SEPARABLE_INPUT_COUNT; input++)
            draft->inputs[input] = op->inputs[input];
        return true;
    }
    const tuned_conv_attrs *conv = op->attrs;
    draft->attrs.depthwise = *conv;
    draft->inputs[SEPARABLE_INPUT] = op->inputs[PRODUCT_INPUT];
    draft->inputs[SEPARABLE_DEPTHWISE] = op->inputs[PRODUCT_WEIGHTS];
    draft->inputs[SEPARABLE_DEPTHWISE + 1] = op->inputs[PRODUCT_BIAS];
    if (conv->method != CONV_DEPTHWISE)
        return decline(m, "the convolution is not depthwise");
    if (conv->conv.window.kernel.count != 2)
        return decline(m, "the convolution is not over two axes");
    if (op->deferred)
        return decline(m, "the picture's shape is known only during the run");
    if (listed_or(&conv->conv.window.dilations, 0, 1) != 1)
        return decline(m, "the convolution's rows are dilated");
    return true;
}

/* The same for the node that gives the root its input, and must end with the convolution. */
static bool draft_before(const match *m, separable_draft *draft)
{
    if (!draft_of(m, matched_node(m, "before"), draft))
        return false;
    if (draft->attrs.project.columns)
        return decline(m, "a product follows the convolution already");
    return true;
}

static value *build_draft(builder *b, const separable_draft *draft)
{
    return build_value(b, "clika.Separable", &draft->attrs, draft->inputs, SEPARABLE_INPUT_COUNT);
}

/* Whether the weights can stay in cache from row to row, while the tensor between the two nodes would not. */
static bool pays(const match *m, const node *dense)
{
    enum { MAX_WEIGHT_BYTES = 128 << 10, MIN_TENSOR_BYTES = 256 << 10, MIN_ROW_PIXELS = 12 };
    const tensor_type *between = &matched(m, "before")->type;
    if (type_bytes(&dense->inputs[PRODUCT_WEIGHTS]->type).constant > MAX_WEIGHT_BYTES)
        return decline(m, "the product's weights would not stay in cache");
    if (extent_typical(type_bytes(between)) < MIN_TENSOR_BYTES)
        return decline(m, "the tensor between the two stays in cache anyway");
    if (extent_typical(between->shape[2]) < MIN_ROW_PIXELS)
        return decline(m, "the picture's rows are too short");
    return true;
}

static value *take_product(builder *b, const match *m, separable_draft *draft, const node *dense, int32_t stage)
{
    if (dense->inputs[PRODUCT_SCALE])
        return decline(m, "the product has a scale");
    if (!pays(m, dense))
        return NULL;
    draft->inputs[stage] = dense->inputs[PRODUCT_WEIGHTS];
    draft->inputs[stage + 1] = dense->inputs[PRODUCT_BIAS];
    return build_draft(b, draft);
}

static value *take_expansion(builder *b, const match *m)
{
    const node *dense = matched_node(m, "before");
    separable_draft draft;
    if (!draft_of(m, match_root(m), &draft))
        return NULL;
    if (dense->inputs[PRODUCT_OPERAND])
        return decline(m, "the product before the convolution has an operand");
    draft.attrs.expand = *(const dense_attrs *)dense->attrs;
    draft.inputs[SEPARABLE_INPUT] = dense->inputs[PRODUCT_INPUT];
    return take_product(b, m, &draft, dense, SEPARABLE_EXPAND);
}

static value *take_projection(builder *b, const match *m)
{
    const node *dense = match_root(m);
    separable_draft draft;
    if (!draft_before(m, &draft))
        return NULL;
    draft.attrs.project = *(const dense_attrs *)dense->attrs;
    draft.inputs[SEPARABLE_OPERAND] = dense->inputs[PRODUCT_OPERAND];
    return take_product(b, m, &draft, dense, SEPARABLE_PROJECT);
}

static value *take_decoding(builder *b, const match *m)
{
    separable_draft draft;
    if (!draft_of(m, match_root(m), &draft))
        return NULL;
    draft.attrs.input = *(const byte_coding *)matched_node(m, "before")->attrs;
    draft.inputs[SEPARABLE_INPUT] = matched(m, "codes");
    return build_draft(b, &draft);
}

static value *take_coding(builder *b, const match *m)
{
    separable_draft draft;
    if (!draft_before(m, &draft))
        return NULL;
    draft.attrs.output = *(const byte_coding *)match_root(m)->attrs;
    return build_draft(b, &draft);
}

const rewrite_rule separable_rules[] = {
    {"dequantize-depthwise", "clika.Conv(before:&clika.Dequantize(codes), ...)", .build = take_decoding},
    {"depthwise-quantize", "clika.Quantize(before:clika.Conv|clika.Separable(...))", .build = take_coding},
    {"expand-depthwise", "clika.Conv(before:clika.Dense(...), ...)", .build = take_expansion},
    {"depthwise-project", "clika.Dense(before:clika.Conv|clika.Separable(...), ...)", .build = take_projection},
    {0},
};
