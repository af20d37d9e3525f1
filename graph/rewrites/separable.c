/* Joins a depthwise convolution and the products around it into clika.Separable. */
#include "graph/rewriter/rewrite.h"
#include "spec/operators/convolution.h"

typedef struct separable_draft {
    separable_attrs attrs;
    value *inputs[SEPARABLE_INPUT_COUNT];
} separable_draft;

/* From a clika.Separable or a clika.Conv; false if that cannot be one. */
static bool draft_of(const node *op, separable_draft *draft)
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
    return conv->method == CONV_DEPTHWISE && conv->conv.window.kernel.count == 2 && !op->deferred &&
           listed_or(&conv->conv.window.dilations, 0, 1) == 1;
}

static value *build_draft(builder *b, const separable_draft *draft)
{
    return build_value(b, "clika.Separable", &draft->attrs, draft->inputs, SEPARABLE_INPUT_COUNT);
}

/* Whether the weights can stay in cache from row to row, while the tensor between the two nodes would not. */
static bool pays(const node *dense, const value *between)
{
    enum { MAX_WEIGHT_BYTES = 128 << 10, MIN_TENSOR_BYTES = 256 << 10, MIN_ROW_PIXELS = 12 };
    const extent *shape = between->type.shape;
    return !dense->inputs[PRODUCT_SCALE] &&
           type_bytes(&dense->inputs[PRODUCT_WEIGHTS]->type).constant <= MAX_WEIGHT_BYTES &&
           extent_typical(type_bytes(&between->type)) >= MIN_TENSOR_BYTES && extent_typical(shape[2]) >= MIN_ROW_PIXELS;
}

static value *take_product(builder *b, separable_draft *draft, const node *dense, int32_t stage)
{
    draft->inputs[stage] = dense->inputs[PRODUCT_WEIGHTS];
    draft->inputs[stage + 1] = dense->inputs[PRODUCT_BIAS];
    return build_draft(b, draft);
}

static value *take_expansion(builder *b, const match *m)
{
    const node *dense = matched_node(m, "before");
    separable_draft draft;
    if (!draft_of(match_root(m), &draft) || dense->inputs[PRODUCT_OPERAND] || !pays(dense, matched(m, "before")))
        return NULL;
    draft.attrs.expand = *(const dense_attrs *)dense->attrs;
    draft.inputs[SEPARABLE_INPUT] = dense->inputs[PRODUCT_INPUT];
    return take_product(b, &draft, dense, SEPARABLE_EXPAND);
}

static value *take_projection(builder *b, const match *m)
{
    const node *dense = match_root(m);
    separable_draft draft;
    if (!draft_of(matched_node(m, "before"), &draft) || draft.attrs.project.columns ||
        !pays(dense, matched(m, "before")))
        return NULL;
    draft.attrs.project = *(const dense_attrs *)dense->attrs;
    draft.inputs[SEPARABLE_OPERAND] = dense->inputs[PRODUCT_OPERAND];
    return take_product(b, &draft, dense, SEPARABLE_PROJECT);
}

static value *take_decoding(builder *b, const match *m)
{
    separable_draft draft;
    if (!draft_of(match_root(m), &draft))
        return NULL;
    draft.attrs.input = *(const byte_coding *)matched_node(m, "before")->attrs;
    draft.inputs[SEPARABLE_INPUT] = matched(m, "codes");
    return build_draft(b, &draft);
}

static value *take_coding(builder *b, const match *m)
{
    separable_draft draft;
    if (!draft_of(matched_node(m, "before"), &draft) || draft.attrs.project.columns)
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
