/* Keeps quantized models in integers: products between Dequantize and Quantize, and the steps that follow them. */
#include <string.h>

#include "graph/expansions/integer_products.h"
#include "graph/rewriter/rewrite.h"
#include "graph/rewrites/epilogue.h"
#include "spec/operators/integer_products.h"

static byte_coding coding_of(const node *op)
{
    return *(const byte_coding *)op->attrs;
}

static bool same_coding(byte_coding a, byte_coding b)
{
    return a.scale == b.scale && a.zero == b.zero;
}

/* ---- Codes that need no decoding ---- */

static bool keeps_coding(const builder *b, const match *m)
{
    (void)b;
    if (!same_coding(coding_of(match_root(m)), coding_of(matched_node(m, "decoded"))))
        return decline(m, "the codes change their scale or zero point");
    return true;
}

static value *move_codes(builder *b, const match *m)
{
    const node *moving = matched_node(m, "moved");
    value **inputs = value_array(b, moving->input_count);
    memcpy(inputs, moving->inputs, (size_t)moving->input_count * sizeof *inputs);
    inputs[0] = matched(m, "x");
    return build_like(b, moving, inputs);
}

const rewrite_rule coding_rules[] = {
    {"flip-twice", "clika.FlipSign(&clika.FlipSign(x))", .becomes = "Identity(x)"},
    {"same-codes", "clika.Quantize(decoded:&clika.Dequantize(x))", .becomes = "Identity(x)", .applies = keeps_coding},
    {"move-codes", "clika.Quantize(moved:@selection(decoded:&clika.Dequantize(x), ...))", .build = move_codes,
     .applies = keeps_coding},
    {"pool-codes", "clika.Quantize(moved:MaxPool(decoded:&clika.Dequantize(x)))", .build = move_codes,
     .applies = keeps_coding},
    {0},
};

/* ---- Products of dequantized factors ---- */

/* Whether the weights are bytes with one scale, or one for each index of this axis. */
static bool scales_columns(const match *m, int32_t column_axis)
{
    const quantize_attrs *attrs = matched_node(m, "weights")->attrs;
    const tensor_type *codes = &matched(m, "w")->type;
    if (!dtype_in(codes->dtype, TYPES_BYTE))
        return decline(m, "the weights' codes are not bytes");
    if (matched(m, "scale")->type.dtype != CLIKA_F32)
        return decline(m, "the weights' scale is not of f32");
    if (extent_is(type_count(&matched(m, "scale")->type), 1))
        return true;
    if (attrs->block_size != 0)
        return decline(m, "the weights are scaled by blocks");
    if (wrap_axis(attrs->axis, codes->rank) != column_axis)
        return decline(m, "the weights are scaled along an axis that is summed");
    return true;
}

static bool sums_fit(const match *m, int32_t column_axis)
{
    enum { MAX_TERMS = INT32_MAX / (UINT8_MAX * UINT8_MAX) };
    const value *weights = matched(m, "w");
    if (type_count(&weights->type).constant / fixed_extent(weights, column_axis) > MAX_TERMS)
        return decline(m, "the sums of codes may overflow 32 bits");
    return true;
}

static value *build_integer_product(builder *b, const match *m, const char *op, value *weights, int32_t axes_after)
{
    byte_coding coding = coding_of(matched_node(m, "decoded"));
    value *sums = BUILD_WITH(b, op, axes_after ? match_root(m)->attrs : NULL, matched(m, "x"), weights,
                             build_scalar(b, CLIKA_U8, coding.zero), matched(m, "zero"));
    value *scale = BUILD(b, "Mul", matched(m, "scale"), build_scalar(b, CLIKA_F32, coding.scale));
    value *y = BUILD(b, "Mul", build_cast(b, sums, CLIKA_F32), build_along_axis(b, scale, axes_after));
    value *bias = matched(m, "bias");
    return bias ? BUILD(b, "Add", y, axes_after ? build_along_axis(b, bias, axes_after) : bias) : y;
}

static value *quantized_conv(builder *b, const match *m)
{
    value *weights = matched(m, "w");
    if (!has_integer_conv(b, match_root(m)->attrs, matched(m, "x"), weights))
        return decline(m, "no integer kernel takes this convolution");
    if (!scales_columns(m, 0) || !sums_fit(m, 0))
        return NULL;
    return build_integer_product(b, m, "ConvInteger", weights, weights->type.rank - 2);
}

static value *quantized_matmul(builder *b, const match *m)
{
    const node *root = match_root(m);
    gemm_attrs attrs = node_is(root, "Gemm") ? *(const gemm_attrs *)root->attrs : (gemm_attrs){1, 1};
    value *weights = matched(m, "w");
    if (attrs.alpha != 1)
        return decline(m, "the Gemm scales its product");
    if (attrs.beta != 1)
        return decline(m, "the Gemm scales its bias");
    if (attrs.transpose_a)
        return decline(m, "the Gemm transposes its input");
    if (root->deferred && node_is(root, "Gemm"))
        return decline(m, "the quantized Gemm's shapes are known only during the run");
    if (!has_integer_matmul(b, matched(m, "x"), weights))
        return decline(m, "no integer kernel takes this product");
    if (!scales_columns(m, !attrs.transpose_b) || !sums_fit(m, !attrs.transpose_b))
        return NULL;
    return build_integer_product(b, m, "MatMulInteger", attrs.transpose_b ? BUILD(b, "Transpose", weights) : weights,
                                 0);
}

#define FACTORS "(decoded:&clika.Dequantize(x), weights:&DequantizeLinear(#w, #scale, #zero?), bias?)"

const rewrite_rule quantized_product_rules[] = {
    {"quantized-conv", "Conv" FACTORS, .build = quantized_conv},
    {"quantized-matmul", "MatMul|Gemm" FACTORS, .build = quantized_matmul},
    {0},
};

/* ---- The types and codings around an integer product. Its float steps are folded as any product's are. ---- */

static value *fold_cast(builder *b, const match *m)
{
    product_draft draft = draft_product(b, matched_node(m, "p"));
    integer_product_attrs *attrs = draft.attrs;
    if (attrs->output != CLIKA_I32)
        return decline(m, "the product gives codes, and not its sums");
    if (match_root(m)->outputs[0]->type.dtype != CLIKA_F32)
        return decline(m, "the sums are not cast to f32");
    attrs->output = CLIKA_F32;
    return build_drafted_product(b, &draft);
}

/* A result that is coded and decoded before it meets an operand need only be rounded. */
static value *fold_rounded_operand(builder *b, const match *m)
{
    product_draft draft = draft_product(b, matched_node(m, "p"));
    integer_product_attrs *attrs = draft.attrs;
    if (!type_same_shape(draft.output, &matched(m, "other")->type))
        return decline(m, "the operand may not have the coded product's shape");
    if (epilogue_has_steps(&attrs->epilogue))
        return decline(m, "an activation or an operand comes before the coding");
    if (!same_coding(attrs->result, coding_of(matched_node(m, "decoded"))))
        return decline(m, "the product is decoded otherwise than it was coded");
    attrs->rounding = attrs->result;
    attrs->result = (byte_coding){0};
    attrs->output = CLIKA_F32;
    attrs->epilogue.join = JOIN_ADD_BEFORE;
    draft.inputs[PRODUCT_OPERAND] = matched(m, "other");
    return build_drafted_product(b, &draft);
}

static value *fold_operand_coding(builder *b, const match *m)
{
    product_draft draft = draft_product(b, match_root(m));
    ((integer_product_attrs *)draft.attrs)->operand = coding_of(matched_node(m, "decoded"));
    draft.inputs[PRODUCT_OPERAND] = matched(m, "codes");
    return build_drafted_product(b, &draft);
}

static value *fold_quantize(builder *b, const match *m)
{
    product_draft draft = draft_product(b, matched_node(m, "p"));
    integer_product_attrs *attrs = draft.attrs;
    if (!activation_only_clamps(attrs->epilogue.activation))
        return decline(m, "the product's activation does more than clamp");
    attrs->output = CLIKA_U8;
    attrs->result = coding_of(match_root(m));
    return build_drafted_product(b, &draft);
}

#define PRODUCT "p:clika.IntegerProduct(...)"

const rewrite_rule integer_coding_rules[] = {
    {"integer-cast", "Cast(" PRODUCT ")", .build = fold_cast},
    {"integer-rounded-operand", "Add(decoded:clika.Dequantize(" PRODUCT "), other)", .build = fold_rounded_operand},
    {"integer-coded-operand", "clika.IntegerProduct(_, _, _, _, decoded:&clika.Dequantize(codes), ...)",
     .build = fold_operand_coding},
    {"integer-quantize", "clika.Quantize(" PRODUCT ")", .build = fold_quantize},
    {0},
};
