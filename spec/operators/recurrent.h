/* RNN, GRU and LSTM. */
#pragma once

#include "spec/schema.h"

typedef enum cell_kind { CELL_RNN, CELL_GRU, CELL_LSTM } cell_kind;

typedef enum gate_function_kind {
    GATE_SIGMOID,
    GATE_TANH,
    GATE_RELU,
    GATE_SOFTSIGN,
    GATE_SOFTPLUS,
    GATE_LEAKY_RELU,
    GATE_THRESHOLDED_RELU,
    GATE_ELU,
    GATE_AFFINE,
    GATE_SCALED_TANH,
    GATE_HARD_SIGMOID,
} gate_function_kind;

typedef struct gate_function {
    gate_function_kind kind;
    float alpha, beta;
} gate_function;

typedef struct recurrent_attrs {
    cell_kind cell;
    int32_t gates, directions;
    int32_t reversed; /* its only direction */
    int32_t batch_first;
    int32_t linear_before_reset, couples_gates;
    float clip;                    /* 0: none */
    gate_function functions[2][3]; /* for each direction: what the spec calls f, g and h */
} recurrent_attrs;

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
