/* Operators outside today's standard that a few standard ones can stand for: the experiments that ONNX dropped, and
 * what ONNX Runtime's optimizer saves. */
#pragma once

#include "spec/operators/convolution.h"
#include "spec/operators/products.h"

typedef struct crop_attrs {
    int64_t left, top, right, bottom;
    int_list size; /* the height and width to keep; if it is empty, right and bottom count */
} crop_attrs;

typedef struct fused_gemm_attrs {
    gemm_attrs product;
    const char *follower; /* the operator that takes the product */
    activation function;  /* its attributes */
} fused_gemm_attrs;

typedef struct distance_attrs {
    bool takes_root;
} distance_attrs;

typedef struct any_layout_conv_attrs {
    conv_attrs conv;
    bool channels_last;
} any_layout_conv_attrs;
