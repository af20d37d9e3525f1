/* What the operators of ai.onnx.ml share: long lists, class labels, and a transform of their scores. */
#pragma once

#include "spec/schema.h"

#define TYPES_FEATURE (TYPE(F32) | TYPE(F64) | TYPES_INDEX)

/* Values are those of TreeEnsemble's attribute. */
typedef enum score_transform {
    SCORES_UNCHANGED,
    SCORES_SOFTMAX,
    SCORES_LOGISTIC,
    SCORES_SOFTMAX_ZERO,
    SCORES_PROBIT
} score_transform;

/* Comes first in the attributes of each model. */
typedef struct scoring_attrs {
    const tensor *labels; /* NULL for a regressor */
    score_transform transform;
} scoring_attrs;

/* A list of floats, ints or strings; empty when absent. */
const tensor *read_list(attribute_reader *reader, const char *name, attribute_kind kind);
/* A tensor attribute of one of these types, as a list; fallback when absent. */
const tensor *read_tensor_list(attribute_reader *reader, const char *name, dtype_set types, const tensor *fallback);
/* Whichever of two lists is given, of ints or of strings. A fault unless that is just one. */
const tensor *read_ints_or_strings(attribute_reader *reader, const char *ints_name, const char *strings_name);
/* A fault when the list has another length. */
void require_length(attribute_reader *reader, const tensor *list, const char *name, int64_t length);

/* ints_name is the attribute with a classifier's integer labels, or NULL for a regressor. */
scoring_attrs read_scoring(attribute_reader *reader, const char *ints_name);
clika_dtype label_dtype(const void *attrs, const clika_dtype *inputs, int32_t output);

static inline int64_t list_length(const tensor *list)
{
    return list->shape[0];
}
