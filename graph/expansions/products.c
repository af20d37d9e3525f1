#include "spec/operators/products.h"

#include "graph/builder/builder.h"
#include "graph/builder/expansion.h"
#include "graph/expansions/any_rank.h"
#include "spec/operators/movement.h"
#include "spec/operators/views.h"

static value *transpose_factor(builder *b, value *factor, bool batch_first, bool swap)
{
    int32_t rank = factor->type.rank;
    if (batch_first && rank < 3)
        builder_fail(b, rank == RANK_UNKNOWN ? CLIKA_UNSUPPORTED : CLIKA_INVALID_MODEL,
                     "transposing the batch needs a known rank of 3 or more");
    if (rank < 2 || !(batch_first || swap))
        return factor;
    transpose_attrs attrs = {.perm.count = rank};
    for (int32_t axis = 0; axis < rank - 2; axis++)
        attrs.perm.at[axis] = axis + batch_first;
    attrs.perm.at[swap ? rank - 1 : rank - 2] = batch_first ? 0 : rank - 2;
    attrs.perm.at[swap ? rank - 2 : rank - 1] = rank - 1;
    return BUILD_WITH(b, "Transpose", &attrs, factor);
}

/* Spelled out where the ranks allow, so that fusions meet only one form. Lowering folds the pieces back in. */
static void expand_fused_matmul(builder *b, const expansion_call *call)
{
    const fused_matmul_attrs *attrs = call->attrs;
    gemm_attrs product = attrs->product;
    bool ranked = call->inputs[0]->type.rank != RANK_UNKNOWN && call->inputs[1]->type.rank != RANK_UNKNOWN;
    value *left = transpose_factor(b, call->inputs[0], attrs->transpose_batch_a, ranked && product.transpose_a);
    value *right = transpose_factor(b, call->inputs[1], attrs->transpose_batch_b, ranked && product.transpose_b);
    /* Unscaled sums could overflow a 16-bit float. */
    if (!ranked || (product.alpha != 1 && dtype_in(left->type.dtype, TYPES_HALF))) {
        product.transpose_a &= !ranked;
        product.transpose_b &= !ranked;
        call->outputs[0] = BUILD_WITH(b, "clika.MatMul", &product, left, right);
        return;
    }
    call->outputs[0] = BUILD(b, "MatMul", left, right);
    if (product.alpha != 1)
        call->outputs[0] = BUILD(b, "Mul", call->outputs[0], build_scalar_like(b, left, product.alpha));
}

static value *as_rows(builder *b, value *x)
{
    return BUILD_WITH(b, "Flatten", &(flatten_attrs){-1}, x);
}

/* The leading axes of the first operand become the rows of one matrix. To be transposed, it needs a known rank. */
static void expand_gemm(builder *b, const expansion_call *call)
{
    gemm_attrs attrs = *(const gemm_attrs *)call->attrs;
    int32_t rank = call->inputs[0]->type.rank;
    if (!attrs.any_rank || rank == 2 || rank == 0 || (rank == RANK_UNKNOWN && attrs.transpose_a))
        return;
    value *x = transpose_factor(b, call->inputs[0], false, attrs.transpose_a);
    value *weights = call->inputs[1];
    value *addend = call->inputs[2];
    value *shape = build_joined(b, build_shape_part(b, x, 0, -1), build_dimension(b, weights, !attrs.transpose_b));
    if (addend && addend->type.rank != 0 && addend->type.rank != 1)
        addend = as_rows(b, build_reshape(b, BUILD(b, "Expand", addend, shape), shape));
    attrs.any_rank = attrs.transpose_a = false;
    call->outputs[0] = build_reshape(b, BUILD_WITH(b, "Gemm", &attrs, as_rows(b, x), weights, addend), shape);
}

const expansion product_expansions[] = {
    {"Gemm", expand_gemm},
    {"com.microsoft.FusedMatMul", expand_fused_matmul},
    {0},
};
