/* For code that turns quantized operators into MatMulInteger and ConvInteger. */
#pragma once

#include "graph/builder/builder.h"
#include "spec/operators/convolution.h"

/* Whether these factors would reach the integer kernels, given one zero point for x. */
bool has_integer_matmul(const builder *b, const value *x, const value *weights);
bool has_integer_conv(const builder *b, const conv_attrs *attrs, const value *x, const value *weights);

/* Shapes a vector to broadcast along the axis that has this many after it. A single element becomes a scalar. */
value *build_along_axis(builder *b, value *vector, int32_t axes_after);
