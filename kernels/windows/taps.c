#include "kernels/windows/taps.h"

#include <math.h>

static inline void blend_floats(float *restrict target, int64_t count, const float *source, const tap *taps,
                                int64_t group)
{
    for (int64_t i = 0; i < count; i++, taps += group) {
        float sum = 0;
#pragma GCC unroll 4
        for (int64_t k = 0; k < group; k++) {
            if (taps[k].offset != TAP_OUTSIDE)
                sum += (float)taps[k].weight * source[taps[k].offset];
        }
        target[i] = sum;
    }
}

static void blend_doubles(double *target, int64_t count, const double *source, const tap *taps, int64_t group)
{
    for (int64_t i = 0; i < count; i++, taps += group) {
        target[i] = 0;
        for (int64_t k = 0; k < group; k++) {
            if (taps[k].offset != TAP_OUTSIDE)
                target[i] += taps[k].weight * source[taps[k].offset];
        }
    }
}

void blend_taps(clika_dtype dtype, void *target, int64_t count, const void *source, const tap *taps, int64_t group)
{
    /* The common sizes are constants, so that their loops unroll. */
    if (dtype == CLIKA_F64)
        blend_doubles(target, count, source, taps, group);
    else if (group == 2)
        blend_floats(target, count, source, taps, 2);
    else if (group == 4)
        blend_floats(target, count, source, taps, 4);
    else
        blend_floats(target, count, source, taps, group);
}

static void add_floats(float *restrict target, int64_t length, const float *restrict row, float weight)
{
    for (int64_t i = 0; i < length; i++)
        target[i] += weight * row[i];
}

static void add_doubles(double *restrict target, int64_t length, const double *restrict row, double weight)
{
    for (int64_t i = 0; i < length; i++)
        target[i] += weight * row[i];
}

void add_rows(clika_dtype dtype, void *target, int64_t length, const void *source, const tap *taps, int64_t group)
{
    for (int64_t k = 0; k < group; k++) {
        if (taps[k].offset == TAP_OUTSIDE)
            continue;
        if (dtype == CLIKA_F32)
            add_floats(target, length, (const float *)source + taps[k].offset, (float)taps[k].weight);
        else
            add_doubles(target, length, (const double *)source + taps[k].offset, taps[k].weight);
    }
}

int64_t multiply_taps(tap *taps, int64_t count, const tap *factors, int64_t factor_count)
{
    for (int64_t i = count - 1; i >= 0; i--) {
        tap first = taps[i];
        for (int64_t k = 0; k < factor_count; k++) {
            bool outside = first.offset == TAP_OUTSIDE || factors[k].offset == TAP_OUTSIDE;
            taps[i * factor_count + k] =
                (tap){outside ? TAP_OUTSIDE : first.offset + factors[k].offset, first.weight * factors[k].weight};
        }
    }
    return count * factor_count;
}

double linear_weight(double distance)
{
    double weight = 1 - fabs(distance);
    return weight > 0 ? weight : 0;
}

double cubic_weight(double distance, double coefficient)
{
    double x = fabs(distance);
    if (x <= 1)
        return ((coefficient + 2) * x - (coefficient + 3)) * x * x + 1;
    return x < 2 ? coefficient * (((x - 5) * x + 8) * x - 4) : 0;
}

int64_t floor_to_index(double coordinate)
{
    const int64_t far = (int64_t)1 << 60;
    if (!(fabs(coordinate) < (double)far))
        return coordinate > 0 ? far : -far;
    int64_t truncated = (int64_t)coordinate;
    return truncated - ((double)truncated > coordinate);
}
