/* Einsum, Det and the loss functions. All but Det expand to other operators. */
#pragma once

#include "spec/schema.h"

typedef struct einsum_attrs {
    const char *equation; /* without spaces, and with one dot for each ellipsis */
} einsum_attrs;

typedef enum loss_reduction { LOSS_MEAN, LOSS_SUM, LOSS_NONE } loss_reduction;

typedef struct loss_attrs {
    int64_t ignored_class;
    int32_t ignores_class;
    loss_reduction reduction;
} loss_attrs;
