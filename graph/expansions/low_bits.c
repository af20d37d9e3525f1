/* com.microsoft's operators on weights of 2, 4 or 8 bits with a scale for each block. */
#include "graph/builder/builder.h"
#include "graph/builder/expansion.h"
#include "spec/operators/integer_products.h"
#include "spec/operators/movement.h"

/* Gives each code in the bytes a byte of its own, and keeps count of them along the last axis. */
static value *build_split(builder *b, value *bytes, int64_t bits, value *count)
{
    value *codes = BUILD_WITH(b, "clika.SplitBytes", &(low_bit_attrs){bits}, bytes);
    return count ? BUILD(b, "Slice", codes, BUILD_INTS(b, 0), count, BUILD_INTS(b, -1)) : codes;
}

/* ---- MatMulNBits ---- */

enum { LOW_BIT_INPUT, LOW_BIT_CODES, LOW_BIT_SCALES, LOW_BIT_ZEROS, LOW_BIT_GROUPS, LOW_BIT_BIAS };

/* Each has a row for each column of the product. */
typedef struct low_bit_weights {
    value *bytes;
    value *scales, *zeros; /* f32, one for each block; zeros may be NULL */
} low_bit_weights;

static low_bit_weights weights_of(builder *b, const expansion_call *call)
{
    const low_bit_attrs *attrs = call->attrs;
    int64_t blocks = ceil_div(attrs->depth, attrs->block_size);
    value *per_block = BUILD_INTS(b, attrs->columns, blocks);
    value *row_bytes = BUILD_INTS(b, attrs->columns, blocks * attrs->block_size / 8 * attrs->bits);
    low_bit_weights weights = {BUILD(b, "Reshape", call->inputs[LOW_BIT_CODES], row_bytes),
                               BUILD(b, "Reshape", build_cast(b, call->inputs[LOW_BIT_SCALES], CLIKA_F32), per_block)};
    value *zeros = call->inputs[LOW_BIT_ZEROS];
    if (!zeros)
        return weights;
    if (zeros->type.dtype == CLIKA_U8)
        zeros = build_split(b, BUILD(b, "Reshape", zeros, BUILD_INTS(b, attrs->columns, -1)), attrs->bits,
                            BUILD_INTS(b, blocks));
    weights.zeros = BUILD(b, "Reshape", build_cast(b, zeros, CLIKA_F32), per_block);
    return weights;
}

static bool can_keep_nibbles(const builder *b, const expansion_call *call, const low_bit_weights *weights)
{
    const low_bit_attrs *attrs = call->attrs;
    return b->graph->target.tuned && b->graph->optimize && b->status == CLIKA_OK && attrs->bits == 4 &&
           attrs->block_size % NIBBLE_GROUP == 0 && attrs->depth % attrs->block_size == 0 &&
           !call->inputs[LOW_BIT_GROUPS] && is_constant(weights->bytes) && is_constant(weights->scales) &&
           (!weights->zeros || is_constant(weights->zeros));
}

static value *build_nibble_product(builder *b, const low_bit_attrs *attrs, value *x, const low_bit_weights *weights)
{
    dense_attrs dense = {attrs->depth, attrs->columns, weights->zeros ? WEIGHTS_OFFSET_NIBBLES : WEIGHTS_NIBBLES};
    value *packed = BUILD_WITH(b, "clika.PackNibbles", &(pack_weights_attrs){dense.format}, weights->bytes,
                               weights->scales, weights->zeros);
    return BUILD_WITH(b, "clika.Dense", &dense, x, packed);
}

static value *build_float_product(builder *b, const expansion_call *call, value *x, const low_bit_weights *weights)
{
    const low_bit_attrs *attrs = call->attrs;
    value *depth = build_scalar(b, CLIKA_I64, (double)attrs->depth);
    value *groups = call->inputs[LOW_BIT_GROUPS];
    if (!groups)
        groups = BUILD(b, "Div", BUILD(b, "Range", build_scalar(b, CLIKA_I64, 0), depth, build_scalar(b, CLIKA_I64, 1)),
                       build_scalar(b, CLIKA_I64, (double)attrs->block_size));
    gather_attrs along_depth = {1};
    value *zeros = weights->zeros ? BUILD_WITH(b, "Gather", &along_depth, weights->zeros, groups)
                                  : build_scalar(b, CLIKA_F32, 1 << (attrs->bits - 1));
    value *codes = build_cast(b, build_split(b, weights->bytes, attrs->bits, BUILD_INTS(b, attrs->depth)), CLIKA_F32);
    value *numbers =
        BUILD(b, "Mul", BUILD(b, "Sub", codes, zeros), BUILD_WITH(b, "Gather", &along_depth, weights->scales, groups));
    return BUILD(b, "MatMul", x, BUILD(b, "Transpose", numbers));
}

static void expand_low_bit_matmul(builder *b, const expansion_call *call)
{
    low_bit_weights weights = weights_of(b, call);
    value *x = build_widening_cast(b, call->inputs[LOW_BIT_INPUT], CLIKA_F32);
    value *y = can_keep_nibbles(b, call, &weights) ? build_nibble_product(b, call->attrs, x, &weights)
                                                   : build_float_product(b, call, x, &weights);
    if (call->inputs[LOW_BIT_BIAS])
        y = BUILD(b, "Add", y, build_cast(b, call->inputs[LOW_BIT_BIAS], CLIKA_F32));
    call->outputs[0] = build_widening_cast(b, y, call->inputs[LOW_BIT_INPUT]->type.dtype);
}

/* ---- GatherBlockQuantized ---- */

static void expand_gather_quantized(builder *b, const expansion_call *call)
{
    const gather_quantized_attrs *attrs = call->attrs;
    value *codes = call->inputs[0];
    value *indices = call->inputs[1];
    value *scales = call->inputs[2];
    value *zeros = call->inputs[3];
    int32_t rank = codes->type.rank;
    if (rank < 1 || attrs->gather_axis < -rank || attrs->gather_axis >= rank || attrs->quantize_axis < -rank ||
        attrs->quantize_axis >= rank) {
        builder_fail(b, CLIKA_INVALID_MODEL, "the data needs a known rank that holds both axes");
        return;
    }
    gather_attrs gather = {wrap_axis(attrs->gather_axis, rank)};
    int32_t blocked = wrap_axis(attrs->quantize_axis, rank);
    bool in_bytes = codes->type.dtype == CLIKA_U8;

    /* Only what is gathered needs decoding, unless that would cut blocks or bytes apart. */
    bool gathers_first = gather.axis != blocked && !(in_bytes && gather.axis == rank - 1) && indices->type.rank >= 0;
    if (gathers_first) {
        codes = BUILD_WITH(b, "Gather", &gather, codes, indices);
        scales = BUILD_WITH(b, "Gather", &gather, scales, indices);
        zeros = zeros ? BUILD_WITH(b, "Gather", &gather, zeros, indices) : NULL;
        blocked += blocked > gather.axis ? indices->type.rank - 1 : 0;
    }
    if (in_bytes) {
        codes = build_split(b, codes, attrs->bits, NULL);
        zeros = zeros
                    ? build_split(b, zeros, attrs->bits, build_dimension(b, scales, -1))
                    : BUILD(b, "Expand", build_scalar(b, CLIKA_U8, 1 << (attrs->bits - 1)), BUILD(b, "Shape", scales));
    }
    value *numbers =
        BUILD_WITH(b, "DequantizeLinear", (&(quantize_attrs){blocked, attrs->block_size}), codes, scales, zeros);
    call->outputs[0] = gathers_first ? numbers : BUILD_WITH(b, "Gather", &gather, numbers, indices);
}

const expansion low_bit_expansions[] = {
    {"com.microsoft.GatherBlockQuantized", expand_gather_quantized},
    {"com.microsoft.MatMulNBits", expand_low_bit_matmul},
    {0},
};
