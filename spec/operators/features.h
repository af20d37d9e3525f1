/* The operators of ai.onnx.ml that prepare numbers for a model. Features lie along the last axis. */
#pragma once

#include "spec/operators/classical.h"

typedef struct binarizer_attrs {
    float threshold;
} binarizer_attrs;

typedef struct feature_vectorizer_attrs {
    const tensor *widths; /* each input is cut, or padded with zeros, to its own */
} feature_vectorizer_attrs;

/* These lists have a value for each feature, or one for all. */
typedef struct imputer_attrs {
    const tensor *fills;
    tensor missing; /* a scalar of the same type */
} imputer_attrs;

typedef struct scaler_attrs {
    const tensor *offsets, *scales; /* may be empty */
} scaler_attrs;

typedef enum row_norm { NORM_MAX, NORM_L1, NORM_L2 } row_norm;

typedef struct normalizer_attrs {
    row_norm norm;
} normalizer_attrs;
