#include "graph/builder/stacks.h"

#include "graph/builder/branches.h"
#include "spec/base/integers.h"
#include "spec/operators/movement.h"
#include "spec/operators/views.h"

value *build_reversed_stack(builder *b, value *stack)
{
    value *minus_one = BUILD_INTS(b, -1);
    return BUILD(b, "Slice", stack, minus_one, BUILD_INTS(b, INT64_MIN), BUILD_INTS(b, 0), minus_one);
}

value *build_stack_along(builder *b, value *stack, int64_t axis)
{
    int32_t rank = stack->type.rank;
    if (axis == 0)
        return stack;
    if (axis < -rank || axis >= rank) {
        builder_fail(b, CLIKA_UNSUPPORTED, "an output axis is outside the output's known rank");
        return stack;
    }
    transpose_attrs order = {.perm.count = rank};
    int32_t target = wrap_axis(axis, rank);
    for (int32_t i = 0; i < rank; i++)
        order.perm.at[i] = i == target ? 0 : i + (i < target);
    return BUILD_WITH(b, "Transpose", &order, stack);
}

value *build_joined_stack(builder *b, value *stack, int32_t axis)
{
    value *before = BUILD_WITH(b, "Shape", (&(shape_attrs){1, axis + 1}), stack);
    value *joined = BUILD(b, "Mul", build_dimension(b, stack, 0), build_dimension(b, stack, axis + 1));
    value *after = BUILD_WITH(b, "Shape", (&(shape_attrs){axis + 2, INT64_MAX}), stack);
    return build_reshape(b, build_stack_along(b, stack, axis), BUILD(b, "Concat", before, joined, after));
}

/* The shape of a stack of no items. False if the declaration adds nothing to its type, or contradicts it. */
static bool find_empty_shape(const tensor_type *type, const clika_port *item, extent *shape)
{
    bool adds = type->rank == RANK_UNKNOWN;
    if (item->rank == RANK_UNKNOWN || item->rank >= CLIKA_MAX_RANK || (!adds && type->rank != item->rank + 1))
        return false;
    for (int32_t axis = 0; axis < item->rank; axis++) {
        if (type->rank != RANK_UNKNOWN && !extent_depends_on_data(type->shape[axis + 1])) {
            shape[axis + 1] = type->shape[axis + 1];
        } else if (item->dims[axis].kind == CLIKA_DIM_FIXED) {
            shape[axis + 1] = extent_of(item->dims[axis].min);
            adds = true;
        }
    }
    return adds;
}

value *build_declared_stack(builder *b, value *stack, const clika_port *declared_item)
{
    extent shape[CLIKA_MAX_RANK] = {{0}};
    if (b->status != CLIKA_OK || !find_empty_shape(&stack->type, declared_item, shape))
        return stack;
    value *is_empty = BUILD(b, "Equal", build_dimension(b, stack, 0), BUILD_INTS(b, 0));
    bool holds;
    if (condition_is_decided(b, is_empty, &holds) && !holds)
        return stack;
    builder sides[2];
    open_branches(b, is_empty, sides);
    value *empty = build_reshape(&sides[0], stack, build_extents(b, shape, declared_item->rank + 1));
    if (b->status == CLIKA_OK)
        b->status = sides[0].status;
    value *chosen = stack;
    if (b->status == CLIKA_OK)
        join_branches(b, sides, (value * *const[]){&empty, &stack}, 1, &chosen);
    return chosen;
}
