#include "kernels/movement/scatter_update.h"

#include <math.h>

#include "kernels/movement/strided_copy.h"

/* A double holds enough digits that rounding its sum or product again gives a narrower float's own. */
static double reduce_floats(scatter_reduction reduction, double held, double update)
{
    if (reduction == SCATTER_ADD)
        return held + update;
    if (reduction == SCATTER_MUL)
        return held * update;
    bool replaces = reduction == SCATTER_MAX ? update > held : update < held;
    return replaces || isnan(update) ? update : held;
}

static uint64_t reduce_integers(scatter_reduction reduction, bool is_signed, int64_t held, int64_t update)
{
    if (reduction == SCATTER_ADD)
        return (uint64_t)held + (uint64_t)update;
    if (reduction == SCATTER_MUL)
        return (uint64_t)held * (uint64_t)update;
    bool larger = is_signed ? update > held : (uint64_t)update > (uint64_t)held;
    return (uint64_t)(larger == (reduction == SCATTER_MAX) ? update : held);
}

static void reduce_element(clika_dtype dtype, scatter_reduction reduction, void *target, const void *update)
{
    if (!dtype_in(dtype, TYPES_FLOAT)) {
        uint64_t bits = reduce_integers(reduction, dtype_in(dtype, TYPES_SIGNED), element_as_integer(dtype, target, 0),
                                        element_as_integer(dtype, update, 0));
        bits = dtype == CLIKA_BOOL ? bits != 0 : bits;
        copy_element(target, &bits, dtype_size(dtype));
        return;
    }
    double number = reduce_floats(reduction, element_as_number(dtype, target, 0), element_as_number(dtype, update, 0));
    element_set_number(dtype, target, 0, number);
}

static void reduce_f32(scatter_reduction reduction, float *restrict target, int64_t stride,
                       const float *restrict updates, int64_t count)
{
    if (reduction == SCATTER_ADD) {
        for (int64_t i = 0; i < count; i++)
            target[i * stride] += updates[i];
        return;
    }
    for (int64_t i = 0; i < count; i++)
        target[i * stride] = (float)reduce_floats(reduction, target[i * stride], updates[i]);
}

void apply_updates(clika_dtype dtype, scatter_reduction reduction, void *target, int64_t stride, const void *updates,
                   int64_t count)
{
    if (reduction != SCATTER_NONE && dtype == CLIKA_F32) {
        reduce_f32(reduction, target, stride, updates, count);
        return;
    }
    int64_t size = (int64_t)dtype_size(dtype);
    if (reduction == SCATTER_NONE && stride == 1) {
        copy_element(target, updates, (size_t)(count * size));
        return;
    }
    for (int64_t i = 0; i < count; i++) {
        char *held = (char *)target + i * stride * size;
        const char *update = (const char *)updates + i * size;
        if (reduction == SCATTER_NONE)
            copy_element(held, update, (size_t)size);
        else
            reduce_element(dtype, reduction, held, update);
    }
}
