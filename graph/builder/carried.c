#include "graph/builder/carried.h"

#include "spec/base/integers.h"
#include "spec/extents/expression.h"

static extent up_to(builder *b, int64_t most)
{
    return expression_data(b->graph->expressions, (interval){0, clamp_i64(most, 1, MAX_TENSOR_BYTES)});
}

carried_shape carried_start(const tensor_type *initial)
{
    carried_shape shape = {initial, *initial};
    shape.held.data = shape.held.elements = NULL;
    return shape;
}

static bool is_loose(const carried_shape *shape, int32_t axis)
{
    return shape->held.shape[axis].expression != shape->initial->shape[axis].expression;
}

/* As when the body broadcasts a state against an input whose batch has another name. */
static bool is_likely_kept(extent held, extent next)
{
    extent kept = extent_equal(held, next);
    return extent_typical(kept) && extent_is(extent_likely(kept), 1);
}

static bool loosen_axis(builder *b, carried_shape *shape, int32_t axis, extent next, trip_count trips, loosening how)
{
    extent *held = &shape->held.shape[axis];
    if (is_likely_kept(*held, next))
        return false;
    int64_t initial = extent_range(shape->initial->shape[axis]).max;
    int64_t most = max_i64(initial, extent_range(next).max);
    if (is_loose(shape, axis)) {
        int64_t growth = max_i64(extent_range(extent_sub(next, *held)).max, 0);
        int64_t grown = saturating_add(initial, saturating_mul(growth, extent_range(trips.most).max));
        if (min_i64(min_i64(most, grown), MAX_TENSOR_BYTES) <= extent_range(*held).max)
            return false;
        most = grown;
    }
    *held = up_to(b, how == LOOSEN_TO_A_RANGE ? most : MAX_TENSOR_BYTES);
    return true;
}

bool carried_loosen(builder *b, carried_shape *shape, const tensor_type *next, trip_count trips, loosening how)
{
    tensor_type *held = &shape->held;
    if (held->rank == RANK_UNKNOWN)
        return false;
    bool moved = held->rank != next->rank;
    for (int32_t axis = 0; held->rank == next->rank && axis < held->rank; axis++)
        moved |= loosen_axis(b, shape, axis, next->shape[axis], trips, how);
    if (moved && (how == LOOSEN_TO_ANY_RANK || held->rank != next->rank))
        held->rank = RANK_UNKNOWN;
    return moved;
}

tensor_type carried_result(builder *b, const carried_shape *shape, const tensor_type *next, trip_count trips)
{
    tensor_type type = shape->held;
    for (int32_t axis = 0; axis < type.rank; axis++) {
        if (!is_loose(shape, axis))
            continue;
        extent growth = extent_sub(next->shape[axis], type.shape[axis]);
        if (trips.exact && !extent_depends_on_data(growth) && extent_range(growth).min >= 0)
            type.shape[axis] = extent_add(shape->initial->shape[axis], extent_mul(growth, trips.most));
        else
            type.shape[axis] = up_to(b, extent_range(type.shape[axis]).max);
    }
    return type;
}

tensor_type stacked_result(builder *b, const tensor_type *item, trip_count trips)
{
    tensor_type type = {.dtype = item->dtype, .rank = RANK_UNKNOWN};
    if (dtype_is_container(item->dtype) || dtype_in(item->dtype, TYPES_PACKED) || item->rank == CLIKA_MAX_RANK)
        builder_fail(b, CLIKA_UNSUPPORTED, "it cannot stack containers, packed types or %d axes", CLIKA_MAX_RANK);
    if (b->status != CLIKA_OK || item->rank == RANK_UNKNOWN)
        return type;
    type.rank = item->rank + 1;
    type.shape[0] = trips.exact ? trips.most : up_to(b, extent_range(trips.most).max);
    for (int32_t axis = 0; axis < item->rank; axis++) {
        /* The body's symbols mean nothing outside it, and its checks hold only if it runs. */
        extent size = item->shape[axis];
        type.shape[axis + 1] =
            extent_depends_on_data(size) ? up_to(b, extent_range(size).max) : extent_max(size, extent_of(0));
    }
    return type;
}
