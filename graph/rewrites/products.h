/* For rules that pack weights. */
#pragma once

#include "graph/builder/builder.h"
#include "spec/lowering/weights.h"
#include "spec/operators/products.h"

/* Of a MatMul, a clika.MatMul or a Gemm. */
gemm_attrs product_attrs(const node *product);

/* The format for weights whose sums have this many terms. */
weight_format choose_weight_format(const graph *owner, int64_t depth);

/* x times constant weights, packed for tuned kernels. They are an f32 matrix with some rows, and two columns or more.
 */
value *build_dense(builder *b, value *x, value *weights, bool transposed);
