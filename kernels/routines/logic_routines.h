/* Vector loops that make or read bools: kernel_set.logic. At least one of a tile's inputs has a step of 1. */
#pragma once

#include "kernels/movement/broadcast.h"

/* With a NaN none of them holds. */
typedef enum relation { RELATION_EQUAL, RELATION_LESS, RELATION_LESS_EQUAL } relation;
typedef enum connective { CONNECTIVE_AND, CONNECTIVE_OR, CONNECTIVE_XOR } connective;

typedef struct float_classes {
    bool nan, negative_infinity, positive_infinity;
} float_classes;

typedef struct logic_routines {
    /* For f32, f64, i32 and i64. */
    void (*compare)(relation wanted, clika_dtype dtype, const broadcast_tile *tile);
    void (*connect)(connective kind, const broadcast_tile *tile);
    void (*classify)(float_classes wanted, const float *x, uint8_t *y, int64_t count);
    /* Where, for elements of 1, 4 or 8 bytes and a condition with a step of 1. */
    void (*select)(size_t size, const broadcast_tile *tile);
} logic_routines;
