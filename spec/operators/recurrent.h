/* RNN, GRU and LSTM. */
#pragma once

#include "spec/schema.h"

typedef enum cell_kind { CELL_RNN, CELL_GRU, CELL_LSTM } cell_kind;

typedef struct recurrent_attrs {
    cell_kind cell;
    int32_t gates, directions;
    int32_t reversed; /* its only direction */
    int32_t batch_first;
    int32_t linear_before_reset, couples_gates;
    int32_t packed;             /* in clika.Recurrent: w and r are transposed and packed as f32 */
    float clip;                 /* 0: none */
    activation functions[2][3]; /* for each direction: what the spec calls f, g and h */
} recurrent_attrs;

/* The axis of w and of r that their products sum over. */
static inline int32_t depth_axis(const recurrent_attrs *attrs)
{
    return attrs->packed ? 1 : 2;
}

enum {
    RECURRENT_X,
    RECURRENT_W,
    RECURRENT_R,
    RECURRENT_BIAS,
    RECURRENT_LENGTHS,
    RECURRENT_HIDDEN,
    RECURRENT_CELL,
    RECURRENT_PEEPHOLES
};
