/* Matrix products. */
#pragma once

#include "spec/lowering/epilogue.h"
#include "spec/lowering/weights.h"
#include "spec/schema.h"

/* Of Gemm, and of clika.MatMul(a, b), which is MatMul with these and no beta. MatMul itself has none. */
typedef struct gemm_attrs {
    float alpha, beta;
    int32_t transpose_a, transpose_b; /* the last two axes; nothing for a vector */
    int32_t any_rank; /* from opset 29, Gemm's first operand need not be a matrix; expansion makes it one */
} gemm_attrs;

typedef struct fused_matmul_attrs {
    gemm_attrs product;
    int32_t transpose_batch_a, transpose_batch_b; /* the first axis moves to just before the last */
} fused_matmul_attrs;

/* clika.PackWeights(w) packs f32 matrices [..., depth, columns], each by itself, as kernels/products/packed.h
 * describes. The result is f32 [..., packed depth, padded columns]: those extents give its size, not its order. */
typedef struct pack_weights_attrs {
    weight_format format;
    int32_t transposed; /* w is [..., columns, depth] */
} pack_weights_attrs;

/* clika.Dense(x, packed, bias?, scale?, operand?) takes x [..., depth] to [..., columns]. It is the epilogue of
 * (x w + bias) * scale, where those two are [columns]. */
typedef struct dense_attrs {
    int64_t depth, columns;
    weight_format format;
    epilogue_attrs epilogue;
} dense_attrs;

/* clika.FlushedDense is a clika.Dense with two more inputs: the same weights with zeros for the subnormal ones, and a
 * limit. Those weights serve while no element of x is larger than that. */
enum { FLUSHED_WEIGHTS = PRODUCT_INPUT_COUNT, FLUSHED_LIMIT, FLUSHED_INPUT_COUNT };

/* Sets output 0 to the shape that MatMul gives for two of the inputs. */
clika_status matmul_output(shape_context *cx, int32_t a, int32_t b);
