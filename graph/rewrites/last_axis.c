#include "graph/rewrites/last_axis.h"

#include "spec/base/integers.h"
#include "spec/operators/movement.h"

int64_t last_extent(const value *x)
{
    const tensor_type *type = &x->type;
    return type->rank > 0 && extent_is_constant(type->shape[type->rank - 1]) ? type->shape[type->rank - 1].constant
                                                                             : -1;
}

bool is_last_axis(int64_t axis, const value *x)
{
    return x->type.rank > 0 && (axis == -1 || axis == x->type.rank - 1);
}

static part sliced_part(const node *slice)
{
    value *whole = slice->inputs[0];
    int_list starts;
    int_list axes = {1, {0}};
    int_list steps = {1, {1}};
    if (!constant_ints(slice->inputs[1], &starts) || starts.count != 1 ||
        (slice->inputs[3] && !constant_ints(slice->inputs[3], &axes)) ||
        (slice->inputs[4] && !constant_ints(slice->inputs[4], &steps)) || !is_last_axis(axes.at[0], whole) ||
        last_extent(whole) <= 0 || steps.at[0] <= 0)
        return (part){0};
    int64_t start = starts.at[0] < 0 ? starts.at[0] + last_extent(whole) : starts.at[0];
    return (part){whole, clamp_i64(start, 0, last_extent(whole)), steps.at[0], last_extent(slice->outputs[0])};
}

part find_part(const value *x)
{
    const node *source = x->producer;
    if (node_is(source, "Slice"))
        return sliced_part(source);
    if (!node_is(source, "Split") || !is_last_axis(((const split_attrs *)source->attrs)->axis, x))
        return (part){0};
    int64_t first = 0;
    for (int32_t i = 0; source->outputs[i] != x; i++) {
        if (last_extent(source->outputs[i]) < 0)
            return (part){0};
        first += last_extent(source->outputs[i]);
    }
    return (part){source->inputs[0], first, 1, last_extent(x)};
}
