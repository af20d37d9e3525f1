/* com.microsoft's operators on weights of 2, 4 or 8 bits with a scale for each block. */
#include "graph/builder/builder.h"
#include "graph/builder/coded_weights.h"
#include "graph/builder/expansion.h"
#include "graph/expansions/any_rank.h"
#include "spec/operators/movement.h"

/* Gives each code in the bytes a byte of its own, and keeps count of them along the last axis. */
static value *build_split(builder *b, value *bytes, int64_t bits, value *count)
{
    value *codes = BUILD_WITH(b, "clika.SplitBytes", &(low_bit_attrs){bits}, bytes);
    return count ? BUILD(b, "Slice", codes, BUILD_INTS(b, 0), count, BUILD_INTS(b, -1)) : codes;
}

/* ---- MatMulNBits ---- */

enum { LOW_BIT_INPUT, LOW_BIT_CODES, LOW_BIT_SCALES, LOW_BIT_ZEROS, LOW_BIT_GROUPS, LOW_BIT_BIAS };

static coded_weights weights_of(builder *b, const expansion_call *call)
{
    const low_bit_attrs *attrs = call->attrs;
    int64_t blocks = ceil_div(attrs->depth, attrs->block_size);
    value *per_block = BUILD_INTS(b, attrs->columns, blocks);
    value *row_bytes = BUILD_INTS(b, attrs->columns, blocks * attrs->block_size / 8 * attrs->bits);
    coded_weights weights = {BUILD(b, "Reshape", call->inputs[LOW_BIT_CODES], row_bytes),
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

static bool can_keep_codes(const builder *b, const expansion_call *call, const coded_weights *weights)
{
    const low_bit_attrs *attrs = call->attrs;
    /* Bytes that may be rounded anew are, since that leads to an integer product. */
    bool has_kernels = attrs->bits == 4 || (attrs->bits == 8 && !rounds_to_integers(b->graph));
    return b->graph->target.tuned && b->graph->optimize && b->status == CLIKA_OK && has_kernels &&
           attrs->block_size % NIBBLE_GROUP == 0 && attrs->depth % NIBBLE_GROUP == 0 && !call->inputs[LOW_BIT_GROUPS] &&
           is_constant(weights->bytes) && is_constant(weights->scales) &&
           (!weights->zeros || is_constant(weights->zeros));
}

static value *build_coded_product(builder *b, const low_bit_attrs *attrs, value *x, const coded_weights *weights)
{
    dense_attrs dense = {attrs->depth, attrs->columns,
                         choose_coded_format(b->graph, weights, attrs->bits, attrs->accuracy_level == ACCURACY_INT8)};
    pack_codes_attrs packing = {dense.format, (int32_t)attrs->bits, attrs->depth, attrs->block_size};
    value *packed = BUILD_WITH(b, "clika.PackCodes", &packing, weights->bytes, weights->scales, weights->zeros);
    return BUILD_WITH(b, "clika.Dense", &dense, x, packed);
}

static value *build_float_product(builder *b, const expansion_call *call, value *x, const coded_weights *weights)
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

static value *build_low_bit_product(builder *b, const expansion_call *call, value *x)
{
    const low_bit_attrs *attrs = call->attrs;
    const tensor_type *codes = &call->inputs[LOW_BIT_CODES]->type;
    /* Empty weights stand for a projection that is left out. */
    if (codes->rank != RANK_UNKNOWN && extent_is(type_count(codes), 0)) {
        value *shape = build_joined(b, build_shape_part(b, x, 0, -1), BUILD_INTS(b, attrs->columns));
        return BUILD(b, "ConstantOfShape", shape);
    }
    coded_weights weights = weights_of(b, call);
    return can_keep_codes(b, call, &weights) ? build_coded_product(b, attrs, x, &weights)
                                             : build_float_product(b, call, x, &weights);
}

static void expand_low_bit_matmul(builder *b, const expansion_call *call)
{
    value *y = build_low_bit_product(b, call, build_widening_cast(b, call->inputs[LOW_BIT_INPUT], CLIKA_F32));
    if (call->inputs[LOW_BIT_BIAS])
        y = BUILD(b, "Add", y, build_cast(b, call->inputs[LOW_BIT_BIAS], CLIKA_F32));
    call->outputs[0] = build_widening_cast(b, y, call->inputs[LOW_BIT_INPUT]->type.dtype);
}

/* ---- MatMulBnb4 ---- */

/* The two numbers that each byte stands for, the high half first. */
static value *build_byte_table(builder *b, bool normal_floats)
{
    enum { CODES = 16, BYTES = CODES * CODES };
    static const float fp4[CODES] = {0, 1 / 192.0F,  2 / 3.0F,  1,  1 / 3.0F,  0.5F,  1 / 6.0F,  0.25F,
                                     0, -1 / 192.0F, -2 / 3.0F, -1, -1 / 3.0F, -0.5F, -1 / 6.0F, -0.25F};
    static const float nf4[CODES] = {-1,
                                     -0.696192801F,
                                     -0.525073051F,
                                     -0.394917488F,
                                     -0.284441382F,
                                     -0.18477343F,
                                     -0.0910500363F,
                                     0,
                                     0.0795802996F,
                                     0.160930201F,
                                     0.246112302F,
                                     0.337915242F,
                                     0.440709829F,
                                     0.562617004F,
                                     0.722956836F,
                                     1};
    const float *numbers = normal_floats ? nf4 : fp4;
    float pairs[BYTES][2];
    for (int byte = 0; byte < BYTES; byte++) {
        pairs[byte][0] = numbers[byte / CODES];
        pairs[byte][1] = numbers[byte % CODES];
    }
    return build_constant(b, &(tensor){CLIKA_F32, 2, {BYTES, 2}, pairs});
}

/* Blocks run through the flattened weights, across their rows. */
static void expand_float_code_matmul(builder *b, const expansion_call *call)
{
    const float_code_attrs *attrs = call->attrs;
    int64_t count = attrs->depth * attrs->columns;
    int64_t blocks = ceil_div(count, attrs->block_size);
    int64_t byte_count = ceil_div(count, 2);
    value *bytes = build_reshape(b, call->inputs[1], BUILD_INTS(b, byte_count));
    bytes = BUILD(b, "Pad", bytes, BUILD_INTS(b, 0, blocks * attrs->block_size / 2 - byte_count));
    value *numbers = BUILD(b, "Gather", build_byte_table(b, attrs->normal_floats), build_cast(b, bytes, CLIKA_I32));
    value *scales = build_reshape(b, build_cast(b, call->inputs[2], CLIKA_F32), BUILD_INTS(b, blocks, 1));
    numbers = BUILD(b, "Mul", build_reshape(b, numbers, BUILD_INTS(b, blocks, attrs->block_size)), scales);
    numbers =
        BUILD(b, "Slice", BUILD(b, "Reshape", numbers, BUILD_INTS(b, -1)), BUILD_INTS(b, 0), BUILD_INTS(b, count));
    value *weights = build_reshape(b, numbers, BUILD_INTS(b, attrs->columns, attrs->depth));

    value *x = build_widening_cast(b, call->inputs[0], CLIKA_F32);
    value *y = BUILD(b, "MatMul", x, attrs->transposed ? BUILD(b, "Transpose", weights) : weights);
    call->outputs[0] = build_widening_cast(b, y, call->inputs[0]->type.dtype);
}

/* ---- GatherBlockQuantized ---- */

/* Float codes may share their scales along any axis but the one with blocks. */
static value *build_unshared_scales(builder *b, value *scales, value *codes, int32_t blocked)
{
    value *front = build_joined(b, build_shape_part(b, codes, 0, blocked), BUILD_INTS(b, 1));
    return BUILD(b, "Expand", scales, build_joined(b, front, build_shape_part(b, codes, blocked + 1, INT64_MAX)));
}

static value *build_gathered_numbers(builder *b, const expansion_call *call, value *indices)
{
    const gather_quantized_attrs *attrs = call->attrs;
    value *codes = call->inputs[0];
    value *scales = call->inputs[2];
    value *zeros = call->inputs[3];
    int32_t rank = codes->type.rank;
    gather_attrs gather = {wrap_axis(attrs->gather_axis, rank)};
    int32_t blocked = wrap_axis(attrs->quantize_axis, rank);
    bool in_bytes = codes->type.dtype == CLIKA_U8;
    if (dtype_in(codes->type.dtype, TYPES_FLOAT8 | TYPE(F4E2M1)))
        scales = build_unshared_scales(b, scales, codes, blocked);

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
    quantize_attrs coding = {blocked, attrs->block_size ? attrs->block_size : INT32_MAX};
    value *numbers = BUILD_WITH(b, "DequantizeLinear", &coding, codes, scales, zeros);
    return gathers_first ? numbers : BUILD_WITH(b, "Gather", &gather, numbers, indices);
}

/* Unlike in Gather, an index out of range gives zeros. */
static void expand_gather_quantized(builder *b, const expansion_call *call)
{
    const gather_quantized_attrs *attrs = call->attrs;
    value *codes = call->inputs[0];
    int32_t rank = codes->type.rank;
    if (rank < 1 || attrs->gather_axis < -rank || attrs->gather_axis >= rank || attrs->quantize_axis < -rank ||
        attrs->quantize_axis >= rank) {
        builder_fail(b, CLIKA_INVALID_MODEL, "the data needs a known rank that holds both axes");
        return;
    }
    int32_t axis = wrap_axis(attrs->gather_axis, rank);
    value *indices = build_cast(b, call->inputs[1], CLIKA_I64);
    value *length = BUILD(b, "Squeeze", build_dimension(b, codes, axis));
    if (codes->type.dtype == CLIKA_U8 && axis == rank - 1)
        length = BUILD(b, "Mul", length, build_scalar(b, CLIKA_I64, 8.0 / (double)attrs->bits));
    value *inside =
        BUILD(b, "And", BUILD(b, "LessOrEqual", BUILD(b, "Neg", length), indices), BUILD(b, "Less", indices, length));
    value *numbers = build_gathered_numbers(b, call, BUILD(b, "Where", inside, indices, build_scalar(b, CLIKA_I64, 0)));
    inside = build_trailing_axes(b, inside, BUILD_INTS(b, rank - 1 - axis));
    call->outputs[0] = BUILD(b, "Where", inside, numbers, build_scalar_like(b, numbers, 0));
}

const expansion low_bit_expansions[] = {
    {"com.microsoft.GatherBlockQuantized", expand_gather_quantized},
    {"com.microsoft.MatMulBnb4", expand_float_code_matmul},
    {"com.microsoft.MatMulNBits", expand_low_bit_matmul},
    {0},
};
