/* Products with constant weights become clika.Dense, and products take in the movements around them. */
#include "graph/rewrites/products.h"

#include <math.h>
#include <string.h>

#include "graph/rewriter/rewrite.h"
#include "graph/rewrites/epilogue.h"
#include "spec/operators/movement.h"
#include "spec/operators/products.h"

gemm_attrs product_attrs(const node *product)
{
    return node_is(product, "MatMul") ? (gemm_attrs){.alpha = 1} : *(const gemm_attrs *)product->attrs;
}

/* ---- Lowering ---- */

static bool may_round(const graph *owner, int64_t depth)
{
    /* A short sum gains nothing, and is more likely geometry, such as rotary angles, than a layer's weights. */
    enum { MIN_BF16_DEPTH = 16 };
    return owner->precision == CLIKA_PRECISION_BF16 && depth >= MIN_BF16_DEPTH;
}

weight_format choose_weight_format(const graph *owner, int64_t depth)
{
    return may_round(owner, depth) && owner->target.fast_bf16 ? WEIGHTS_BF16 : WEIGHTS_F32;
}

/* The bits of an f32 that each narrow type lacks. */
enum { BEYOND_BF16 = 0xffff, BEYOND_F16 = 0x1fff };

/* The bits that any weight has. It stops once neither narrow type can do, which is soon for most weights. */
static uint32_t used_bits(const char *data, int64_t count)
{
    enum { CHUNK = 1024 };
    uint32_t used = 0;
    for (int64_t first = 0; first < count && !(used & BEYOND_F16); first += CHUNK) {
        for (int64_t i = first, end = min_i64(first + CHUNK, count); i < end; i++) {
            uint32_t bits;
            memcpy(&bits, data + i * (int64_t)sizeof bits, sizeof bits);
            used |= bits;
        }
    }
    return used;
}

static bool within_f16_range(const char *data, int64_t count)
{
    uint32_t outside = 0;
    for (int64_t i = 0; i < count; i++) {
        float weight;
        memcpy(&weight, data + i * (int64_t)sizeof weight, sizeof weight);
        float magnitude = fabsf(weight);
        /* Next to 0.5, floats are spaced as the smallest halves are. */
        float shifted = magnitude + 0.5F;
        outside |= (uint32_t)(magnitude > 65504.0F) | (uint32_t)(shifted - 0.5F != magnitude);
    }
    return !outside;
}

/* The narrowest format that loses nothing: many f32 models were trained or published in 16 bits. */
static weight_format exact_format(const char *data, int64_t count)
{
    const uint32_t used = used_bits(data, count);
    if (!(used & BEYOND_BF16))
        return WEIGHTS_STORED_BF16;
    return !(used & BEYOND_F16) && within_f16_range(data, count) ? WEIGHTS_STORED_F16 : WEIGHTS_F32;
}

static weight_format choose_dense_format(const graph *owner, const value *weights, int64_t depth)
{
    /* Fewer stay in cache, where widening would only cost. */
    enum { MIN_STORED_WEIGHTS = 1 << 14 };
    int64_t count = type_count(&weights->type).constant;
    weight_format format = choose_weight_format(owner, depth);
    if (format == WEIGHTS_BF16 || count < MIN_STORED_WEIGHTS)
        return format;
    return may_round(owner, depth) ? WEIGHTS_STORED_BF16 : exact_format(weights->type.data, count);
}

value *build_dense(builder *b, value *x, value *weights, bool transposed)
{
    dense_attrs dense = {.depth = fixed_extent(weights, transposed), .columns = fixed_extent(weights, !transposed)};
    dense.format = choose_dense_format(b->graph, weights, dense.depth);
    pack_weights_attrs packing = {dense.format, transposed};
    return BUILD_WITH(b, "clika.Dense", &dense, x, BUILD_WITH(b, "clika.PackWeights", &packing, weights));
}

bool can_replace_product(const match *m)
{
    /* Only the Gemm itself would refuse such shapes, as the Add after the product broadcasts both ways. */
    if (node_is(match_root(m), "Gemm") && match_root(m)->deferred)
        return decline(m, "the Gemm's shapes are known only during the run");
    return true;
}

bool can_pack_product(const builder *b, const match *m)
{
    const value *weights = matched(m, "w");
    bool transposed = product_attrs(match_root(m)).transpose_b;
    if (!can_replace_product(m))
        return false;
    if (!b->graph->target.tuned)
        return decline(m, "these kernels take no packed weights");
    if (weights->type.dtype != CLIKA_F32)
        return decline(m, "the weights are not of f32");
    if (weights->type.rank != 2)
        return decline(m, "the weights are no matrix");
    if (fixed_extent(weights, transposed) == 0)
        return decline(m, "the sums have no terms");
    if (fixed_extent(weights, !transposed) < 2)
        return decline(m, "the weights have too few columns to pack");
    return true;
}

value *build_left_factor(builder *b, const match *m)
{
    return product_attrs(match_root(m)).transpose_a ? BUILD(b, "Transpose", matched(m, "x")) : matched(m, "x");
}

static value *build_scaled(builder *b, value *source, float factor)
{
    return factor == 1 ? source : BUILD(b, "Mul", source, build_scalar(b, CLIKA_F32, factor));
}

value *build_gemm_steps(builder *b, const match *m, value *product)
{
    gemm_attrs attrs = product_attrs(match_root(m));
    value *addend = matched(m, "c");
    product = build_scaled(b, product, attrs.alpha);
    return addend && attrs.beta != 0 ? BUILD(b, "Add", product, build_scaled(b, addend, attrs.beta)) : product;
}

static value *lower_product(builder *b, const match *m)
{
    if (!can_pack_product(b, m))
        return NULL;
    bool transposed = product_attrs(match_root(m)).transpose_b;
    return build_gemm_steps(b, m, build_dense(b, build_left_factor(b, m), matched(m, "w"), transposed));
}

const rewrite_rule product_lowering_rules[] = {
    {"pack-matmul", "MatMul(x, #w)", .build = lower_product},
    {"pack-gemm", "Gemm(x, #w, c?)", .build = lower_product},
    {0},
};

/* ---- Reshaped results ---- */

/* Exporters flatten around Gemm. Regrouping the rows beforehand instead lets the product meet what follows. */
static value *hoist_reshape(builder *b, const match *m)
{
    product_draft draft = draft_product(b, matched_node(m, "d"));
    const dense_attrs *attrs = draft.attrs;
    tensor_type wanted = match_root(m)->outputs[0]->type;
    if (draft.inputs[PRODUCT_OPERAND])
        return decline(m, "the product's operand would have to be reshaped too");
    if (match_root(m)->deferred)
        return decline(m, "the product's new shape is known only during the run");
    if (wanted.rank < 1 || !extent_is(wanted.shape[wanted.rank - 1], attrs->columns))
        return decline(m, "the Reshape regroups the product's columns");
    wanted.shape[wanted.rank - 1] = extent_of(attrs->depth);
    value *shape = build_extents(b, wanted.shape, wanted.rank);
    draft.inputs[PRODUCT_INPUT] = build_reshape(b, draft.inputs[PRODUCT_INPUT], shape);
    return build_drafted_product(b, &draft);
}

/* ---- Transposed factors ---- */

/* Replaces a factor that is a Transpose of the last two axes by its source, and toggles the flag. */
static bool absorb_transpose(const match *m, value **factor, int32_t *transposed)
{
    const node *transpose = produced_by(*factor, "Transpose");
    int32_t rank = (*factor)->type.rank;
    if (!transpose)
        return false;
    if (rank < 2)
        return decline(m, "the transposed factor may be a vector");
    for (int32_t axis = 0; axis < rank; axis++) {
        int32_t swapped = axis < rank - 2 ? axis : 2 * rank - 3 - axis;
        if (transpose_source_axis(transpose->attrs, rank, axis) != swapped)
            return decline(m, "the factor's Transpose is not of the last two axes");
    }
    *factor = transpose->inputs[0];
    *transposed = !*transposed;
    return true;
}

static value *fold_transposes(builder *b, const match *m)
{
    const node *product = match_root(m);
    gemm_attrs attrs = product_attrs(product);
    value *left = product->inputs[0];
    value *right = product->inputs[1];
    if (!absorb_transpose(m, &left, &attrs.transpose_a) && !absorb_transpose(m, &right, &attrs.transpose_b))
        return NULL;
    return BUILD_WITH(b, "clika.MatMul", &attrs, left, right);
}

const rewrite_rule product_movement_rules[] = {
    {"dense-reshape", "Reshape(d:clika.Dense(...), _)", .build = hoist_reshape},
    {"matmul-transposes", "MatMul|clika.MatMul(_, _)", .build = fold_transposes},
    {0},
};
