/* Vector loops over the common types beside f32: kernel_set.numbers. */
#pragma once

#include "kernels/movement/broadcast.h"
#include "spec/lowering/formula.h"

typedef struct number_routines {
    /* As convert_elements. False, with the target undefined, for other types or for a float outside the range of i32.
     */
    bool (*convert)(clika_dtype from, const void *source, clika_dtype to, void *target, int64_t count);
    /* For f64, i32 and i64, and any kind but POW and PRELU. At least one of the tile's inputs has a step of 1.
     * The output may be the very same memory as an input. */
    void (*binary)(binary_kind kind, clika_dtype dtype, const broadcast_tile *tile);
    /* ABS or NEG, for i32 and i64. */
    void (*unary)(unary_kind kind, clika_dtype dtype, const void *x, void *y, int64_t count);
} number_routines;
