/* Joins the products over a picture's channels, and a squeeze-excite gate before them, into clika.Pointwise. */
#include "graph/rewriter/rewrite.h"
#include "spec/extents/expression.h"
#include "spec/operators/convolution.h"

typedef struct pointwise_draft {
    pointwise_attrs attrs;
    value *inputs[POINTWISE_INPUT_COUNT];
} pointwise_draft;

static void end_with(pointwise_draft *draft, const node *dense)
{
    draft->attrs.last = *(const dense_attrs *)dense->attrs;
    for (int32_t input = PRODUCT_WEIGHTS; input < PRODUCT_INPUT_COUNT; input++)
        draft->inputs[POINTWISE_LAST + input - PRODUCT_WEIGHTS] = dense->inputs[input];
}

/* From a clika.Dense or a clika.Pointwise. */
static pointwise_draft draft_of(const node *op)
{
    pointwise_draft draft = {0};
    if (node_is(op, "clika.Dense")) {
        end_with(&draft, op);
        draft.inputs[POINTWISE_INPUT] = op->inputs[PRODUCT_INPUT];
        return draft;
    }
    draft.attrs = *(const pointwise_attrs *)op->attrs;
    for (int32_t input = 0; input < POINTWISE_INPUT_COUNT; input++)
        draft.inputs[input] = op->inputs[input];
    return draft;
}

static int64_t bytes_of(const value *weights)
{
    return weights ? type_bytes(&weights->type).constant : 0;
}

/* Without a profile, a picture may well be far larger than its typical size. */
static value *build_if_it_pays(builder *b, const match *m, const pointwise_draft *draft)
{
    enum { MAX_WEIGHT_BYTES = 320 << 10, MIN_TENSOR_BYTES = 256 << 10 };
    const tensor_type *between = &matched(m, "between")->type;
    if (between->rank != 4)
        return decline(m, "the product's rows are not those of a picture");
    if (bytes_of(draft->inputs[POINTWISE_FIRST]) + bytes_of(draft->inputs[POINTWISE_LAST]) > MAX_WEIGHT_BYTES)
        return decline(m, "the weights would not stay in cache from block to block");
    extent pixels = extent_mul(between->shape[1], between->shape[2]);
    bool is_free = pixels.expression && pixels.expression->depends_on_free;
    if (!is_free && extent_typical(type_bytes(between)) < MIN_TENSOR_BYTES)
        return decline(m, "the whole picture stays in cache anyway");
    return build_value(b, "clika.Pointwise", &draft->attrs, draft->inputs, POINTWISE_INPUT_COUNT);
}

static value *take_gate(builder *b, const match *m)
{
    tensor_type gate = matched(m, "x")->type;
    if (!type_same_shape(&gate, &matched(m, "between")->type))
        return decline(m, "the gate enlarges the picture");
    gate.shape[1] = gate.shape[2] = extent_of(1);
    if (!type_same_shape(&gate, &matched(m, "gate")->type))
        return decline(m, "the gate is not one pixel for each item");
    pointwise_draft draft = draft_of(match_root(m));
    draft.inputs[POINTWISE_INPUT] = matched(m, "x");
    draft.inputs[POINTWISE_GATE] = matched(m, "gate");
    return build_if_it_pays(b, m, &draft);
}

static value *take_widening(builder *b, const match *m)
{
    pointwise_draft draft = draft_of(matched_node(m, "between"));
    if (draft.attrs.first.columns)
        return decline(m, "two products are joined already");
    if (draft.inputs[POINTWISE_OPERAND])
        return decline(m, "the first of two products has an operand");
    if (draft.attrs.last.columns <= draft.attrs.last.depth)
        return decline(m, "the first of two products does not widen");
    draft.attrs.first = draft.attrs.last;
    for (int32_t i = 0; i < POINTWISE_OPERAND - POINTWISE_LAST; i++)
        draft.inputs[POINTWISE_FIRST + i] = draft.inputs[POINTWISE_LAST + i];
    end_with(&draft, match_root(m));
    return build_if_it_pays(b, m, &draft);
}

const rewrite_rule pointwise_rules[] = {
    {"gated-pointwise", "clika.Dense(between:Mul(x, gate), ...)", .build = take_gate},
    {"pointwise-pair", "clika.Dense(between:clika.Dense|clika.Pointwise(...), ...)", .build = take_widening},
    {0},
};
