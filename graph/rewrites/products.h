/* For rules that pack weights. */
#pragma once

#include "graph/builder/builder.h"
#include "graph/rewriter/match.h"
#include "spec/lowering/weights.h"
#include "spec/operators/products.h"

/* Of a MatMul, a clika.MatMul or a Gemm. */
gemm_attrs product_attrs(const node *product);

/* The format for weights whose sums have this many terms. */
weight_format choose_weight_format(const graph *owner, int64_t depth);

/* x times constant weights, packed for tuned kernels. They are an f32 matrix with some rows, and two columns or more.
 */
value *build_dense(builder *b, value *x, value *weights, bool transposed);

/* ---- For rules that put a clika.Dense in the place of MatMul|Gemm(x, w, c?) ---- */

bool can_replace_product(const match *m);
/* The same, where w is a constant that is yet to be packed. */
bool can_pack_product(const builder *b, const match *m);
value *build_left_factor(builder *b, const match *m);
/* What a Gemm does after its product. */
value *build_gemm_steps(builder *b, const match *m, value *product);
