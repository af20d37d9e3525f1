#include "spec/operators/products.h"

#include <string.h>

/* ---- MatMul and Gemm ---- */

static tensor_type with_last_axes_swapped(const tensor_type *type, bool swap)
{
    tensor_type result = *type;
    if (swap && type->rank >= 2) {
        result.shape[type->rank - 2] = type->shape[type->rank - 1];
        result.shape[type->rank - 1] = type->shape[type->rank - 2];
    }
    return result;
}

static clika_status product_output(shape_context *cx, const tensor_type *a, const tensor_type *b)
{
    if (a->rank == 0 || b->rank == 0)
        return shape_error(cx, "a scalar has no matrix product");
    TRY(require_equal(cx, a->shape[a->rank - 1], b->shape[b->rank > 1 ? b->rank - 2 : 0], "inner dimensions"));

    extent shape[CLIKA_MAX_RANK];
    int32_t rank = a->rank > 2 ? a->rank - 2 : 0;
    memcpy(shape, a->shape, sizeof shape);
    TRY(shape_broadcast(cx, &rank, shape, b->rank > 2 ? b->rank - 2 : 0, b->shape));
    if (a->rank > 1)
        shape[rank++] = a->shape[a->rank - 2];
    if (b->rank > 1)
        shape[rank++] = b->shape[b->rank - 1];
    return set_output(cx, 0, rank, shape);
}

clika_status matmul_output(shape_context *cx, int32_t a, int32_t b)
{
    return product_output(cx, input_type(cx, a), input_type(cx, b));
}

static clika_status matmul_shape(shape_context *cx)
{
    return matmul_output(cx, 0, 1);
}

static clika_status transposing_matmul_shape(shape_context *cx)
{
    const gemm_attrs *attrs = cx->attrs;
    tensor_type a = with_last_axes_swapped(input_type(cx, 0), attrs->transpose_a);
    tensor_type b = with_last_axes_swapped(input_type(cx, 1), attrs->transpose_b);
    return product_output(cx, &a, &b);
}

static void product_read(attribute_reader *reader, void *attrs)
{
    *(gemm_attrs *)attrs = (gemm_attrs){
        .alpha = read_float(reader, "alpha", 1),
        .beta = 1,
        .transpose_a = read_int(reader, "transA", 0) != 0,
        .transpose_b = read_int(reader, "transB", 0) != 0,
    };
}

static void gemm_read(attribute_reader *reader, void *attrs)
{
    gemm_attrs *gemm = attrs;
    product_read(reader, gemm);
    gemm->beta = read_float(reader, "beta", 1);
    gemm->any_rank = reader->opset >= 29;
}

static clika_status gemm_shape(shape_context *cx)
{
    TRY(require_rank(cx, 0, 2, 2));
    TRY(require_rank(cx, 1, 2, 2));
    TRY(transposing_matmul_shape(cx));
    return require_broadcasts_to(cx, 2, 2, cx->outputs[0].shape);
}

/* Rows come from the first operand, columns from the second, and the stack of matrices from both. */
static bool follow_product(shape_context *cx, const gemm_attrs *attrs, int32_t axis, int32_t *followed)
{
    int32_t a_rank = input_type(cx, 0)->rank;
    int32_t b_rank = input_type(cx, 1)->rank;
    int32_t stacked = cx->outputs[0].rank - (a_rank > 1) - (b_rank > 1);
    if (axis < stacked)
        return follow_input_axis(cx, axis, 0, axis - stacked + a_rank - 2, followed) &&
               follow_input_axis(cx, axis, 1, axis - stacked + b_rank - 2, followed);
    if (axis == stacked && a_rank > 1)
        followed[0] = attrs->transpose_a ? a_rank - 1 : a_rank - 2;
    else
        followed[1] = attrs->transpose_b ? b_rank - 2 : b_rank - 1;
    return true;
}

static bool matmul_follows(shape_context *cx, int32_t axis, int32_t *followed)
{
    return follow_product(cx, &(gemm_attrs){0}, axis, followed);
}

static bool gemm_follows(shape_context *cx, int32_t axis, int32_t *followed)
{
    return follow_product(cx, cx->attrs, axis, followed) && follow_aligned_input(cx, axis, 2, followed);
}

static void fused_matmul_read(attribute_reader *reader, void *attrs)
{
    fused_matmul_attrs *fused = attrs;
    product_read(reader, &fused->product);
    fused->transpose_batch_a = read_flag(reader, "transBatchA", false);
    fused->transpose_batch_b = read_flag(reader, "transBatchB", false);
}

/* ---- Packed weights ---- */

static clika_status pack_weights_shape(shape_context *cx)
{
    const pack_weights_attrs *attrs = cx->attrs;
    TRY(require_rank(cx, 0, 2, CLIKA_MAX_RANK));
    tensor_type packed = with_last_axes_swapped(input_type(cx, 0), attrs->transposed);
    extent *last = &packed.shape[packed.rank - 2];
    last[0] = extent_of(packed_depth(attrs->format, last[0].constant));
    last[1] = extent_round_up(last[1], PANEL_ALIGNMENT);
    return set_output(cx, 0, packed.rank, packed.shape);
}

static clika_status dense_shape(shape_context *cx)
{
    const dense_attrs *attrs = cx->attrs;
    extent columns = extent_of(attrs->columns);
    extent packed[] = {extent_of(packed_depth(attrs->format, attrs->depth)), extent_round_up(columns, PANEL_ALIGNMENT)};
    TRY(require_rank(cx, PRODUCT_INPUT, 1, CLIKA_MAX_RANK));
    TRY(require_shape(cx, PRODUCT_WEIGHTS, 2, packed));
    TRY(require_shape(cx, PRODUCT_BIAS, 1, &columns));
    TRY(require_shape(cx, PRODUCT_SCALE, 1, &columns));

    tensor_type result = *input_type(cx, PRODUCT_INPUT);
    TRY(require_equal(cx, result.shape[result.rank - 1], extent_of(attrs->depth), "inner dimensions"));
    result.shape[result.rank - 1] = columns;
    TRY(require_shape(cx, PRODUCT_OPERAND, result.rank, result.shape));
    return set_output(cx, 0, result.rank, result.shape);
}

static epilogue_room dense_epilogue(void *attrs)
{
    dense_attrs *dense = attrs;
    return (epilogue_room){&dense->epilogue, ALL_JOINS, COLUMNS_BIAS_THEN_SCALE, dense->columns};
}

static bool dense_follows(shape_context *cx, int32_t axis, int32_t *followed)
{
    return follows_leading_axes(cx, axis, followed) && follow_aligned_input(cx, axis, PRODUCT_OPERAND, followed);
}

#define TYPES_PRODUCT (TYPES_FLOAT | TYPE(I32) | TYPE(I64) | TYPE(U32) | TYPE(U64))

const op_schema product_schemas[] = {
    {"Gemm", "T, T, T? -> T", TYPES_PRODUCT, ATTRS(gemm_attrs, gemm_read), .shape = gemm_shape, .follows = gemm_follows,
     .widen = WIDEN_HALVES | WIDEN_INTEGERS},
    {"MatMul", "T, T -> T", TYPES_PRODUCT, .shape = matmul_shape, .follows = matmul_follows,
     .widen = WIDEN_HALVES | WIDEN_INTEGERS},
    {"clika.Dense", "f32, f32, f32?, f32?, f32? -> f32", .attrs_size = sizeof(dense_attrs), .shape = dense_shape,
     .follows = dense_follows, .epilogue = dense_epilogue},
    {"clika.FlushedDense", "f32, f32, f32?, f32?, f32?, f32?, f32? -> f32", .attrs_size = sizeof(dense_attrs),
     .shape = dense_shape, .follows = dense_follows},
    {"clika.MatMul", "T, T -> T", TYPES_PRODUCT, ATTRS(gemm_attrs, product_read), .shape = transposing_matmul_shape,
     .follows = gemm_follows, .widen = WIDEN_HALVES | WIDEN_INTEGERS},
    {"clika.PackWeights", "f32 -> f32", .attrs_size = sizeof(pack_weights_attrs), .shape = pack_weights_shape,
     .unaligned = INPUT(0), .flags = OP_PACKS},
    {"com.microsoft.FusedMatMul", "T, T -> T", TYPES_FLOAT, ATTRS(fused_matmul_attrs, fused_matmul_read)},
    {0},
};
