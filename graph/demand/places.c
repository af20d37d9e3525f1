#include "graph/demand/places.h"

#include "graph/builder/independence.h"

/* The axis of a view's input that has this extent, with so many elements before it; or NO_AXIS. */
static int32_t axis_after(const tensor_type *source, extent before, extent size)
{
    for (int32_t axis = 0; axis < source->rank; axis++) {
        if (extent_same(source->shape[axis], size) && extent_same(extent_product(source->shape, 0, axis), before))
            return axis;
    }
    return NO_AXIS;
}

/* The packed view is a Reshape with -1 for the rows. */
static bool has_fixed_rows(const tensor_type *type, row_axes place)
{
    for (int32_t axis = 0; axis < type->rank; axis++) {
        bool is_fixed = extent_is_constant(type->shape[axis]) && type->shape[axis].constant > 0;
        if (axis != place.batch && axis != place.token && !is_fixed)
            return false;
    }
    return true;
}

static bool place_before_view(row_grid grid, const node *view, row_axes place, row_axes *found)
{
    const tensor_type *source = &view->inputs[0]->type;
    const tensor_type *result = &view->outputs[0]->type;
    const bool is_merged = place.batch == NO_AXIS;
    const extent before_batch = extent_product(result->shape, 0, is_merged ? place.token : place.batch);
    const extent before_token =
        is_merged ? extent_mul(before_batch, grid.items) : extent_product(result->shape, 0, place.token);
    if (!has_fixed_rows(result, place))
        return false;
    if (extent_same(before_token, extent_mul(before_batch, grid.items))) {
        *found = (row_axes){NO_AXIS, axis_after(source, before_batch, extent_mul(grid.items, grid.tokens))};
        if (found->token != NO_AXIS)
            return true;
    }
    *found = (row_axes){axis_after(source, before_batch, grid.items), axis_after(source, before_token, grid.tokens)};
    return found->batch != NO_AXIS && found->token != NO_AXIS;
}

static bool find_use(const node *op, row_axes place, row_axes followed, input_rows *found)
{
    if (followed.batch == FOLLOWS_SHAPE || followed.token == FOLLOWS_SHAPE)
        return false;
    const bool by_item = followed.batch >= 0;
    if (followed.token >= 0) {
        *found = (input_rows){by_item || place.batch == NO_AXIS ? USED_BY_ROW : USED_BY_TOKEN,
                              {by_item ? followed.batch : NO_AXIS, followed.token}};
        return true;
    }
    *found = (input_rows){by_item ? USED_BY_ITEM : USED_WHOLE, place};
    return !by_item || op->schema->flags & OP_ELEMENTWISE;
}

bool node_keeps_rows_apart(graph *owner, row_grid grid, const node *op, row_axes place, input_rows *inputs)
{
    if (op->deferred || !holds_numbers(op->outputs[0]))
        return false;
    if (op->schema->flags & OP_VIEW) {
        inputs[0].use = USED_BY_ROW;
        return place_before_view(grid, op, place, &inputs[0].place);
    }
    int32_t *by_token = ARENA_ARRAY(owner->temporary, int32_t, (size_t)op->input_count);
    int32_t *by_item = ARENA_ARRAY(owner->temporary, int32_t, (size_t)op->input_count);
    const bool has_batch = place.batch != NO_AXIS;
    if (!node_follows_axis(owner, op, place.token, by_token) ||
        (has_batch && !node_follows_axis(owner, op, place.batch, by_item)))
        return false;
    for (int32_t i = 0; i < op->input_count; i++) {
        if (!find_use(op, place, (row_axes){has_batch ? by_item[i] : FOLLOWS_NOTHING, by_token[i]}, &inputs[i]) ||
            (inputs[i].use != USED_WHOLE && !holds_numbers(op->inputs[i])))
            return false;
    }
    return true;
}
