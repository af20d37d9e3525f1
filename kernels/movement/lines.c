#include "kernels/movement/lines.h"

#include <math.h>

#include "kernels/elements/reals.h"

static int64_t find_extreme_float(const tensor *data, int64_t start, int64_t step, int64_t length, bool smallest)
{
    const double sign = smallest ? -1 : 1;
    double best = -INFINITY;
    int64_t found = 0;
    for (int64_t i = 0; i < length; i++) {
        double candidate = sign * float_at(data, start + i * step);
        if (candidate <= best)
            continue;
        if (isnan(candidate))
            return i;
        best = candidate;
        found = i;
    }
    return found;
}

static int64_t find_extreme_integer(const tensor *data, int64_t start, int64_t step, int64_t length, bool smallest)
{
    /* Flipping these bits makes the wanted number the largest as a u64. */
    const uint64_t flip = (data->dtype == CLIKA_U64 ? 0 : (uint64_t)1 << 63) ^ (smallest ? UINT64_MAX : 0);
    uint64_t best = 0;
    int64_t found = 0;
    for (int64_t i = 0; i < length; i++) {
        uint64_t candidate = (uint64_t)tensor_integer(data, start + i * step) ^ flip;
        if (candidate > best) {
            best = candidate;
            found = i;
        }
    }
    return found;
}

int64_t find_extreme(const tensor *data, const lines *all, int64_t line, extreme_search search)
{
    int64_t start = line_start(all, line) + (search.last ? (all->length - 1) * all->inner : 0);
    int64_t step = search.last ? -all->inner : all->inner;
    int64_t found = dtype_in(data->dtype, TYPES_FLOAT)
                        ? find_extreme_float(data, start, step, all->length, search.smallest)
                        : find_extreme_integer(data, start, step, all->length, search.smallest);
    return search.last ? all->length - 1 - found : found;
}
