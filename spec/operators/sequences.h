/* Sequences and optionals, which spec/types/dtype.h represents as tensors of tensors. */
#pragma once

#include "spec/schema.h"

/* Of SequenceEmpty and Optional: what they would hold. */
typedef struct empty_attrs {
    clika_dtype dtype;
} empty_attrs;

typedef struct split_to_sequence_attrs {
    int64_t axis;
    int64_t keep_dims;
} split_to_sequence_attrs;

typedef struct concat_from_sequence_attrs {
    int64_t axis;
    int64_t new_axis;
} concat_from_sequence_attrs;
