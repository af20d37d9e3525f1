#include "graph/demand/readers.h"

#include "graph/rewrites/positions.h"

static bool find_selection(row_grid grid, const node *op, row_reader *found)
{
    const int32_t token = selected_axis(op);
    const tensor_type *type = token >= 0 ? &op->inputs[0]->type : NULL;
    if (!type || !extent_same(type->shape[token], grid.tokens))
        return false;
    int32_t batch = 0;
    while (batch < type->rank && (batch == token || !extent_same(type->shape[batch], grid.items)))
        batch++;
    *found = (row_reader){op, 0, place_at(grid, batch, token)};
    return found->place.batch < type->rank;
}

/* Where a mask has its rows, if its other axes all have extent 1. */
static bool find_mask_place(row_grid grid, const tensor_type *mask, row_axes *place)
{
    *place = (row_axes){NO_AXIS, NO_AXIS};
    for (int32_t axis = 0; axis < mask->rank; axis++) {
        if (extent_is(mask->shape[axis], 1))
            continue;
        if (place->batch == NO_AXIS && extent_same(mask->shape[axis], grid.items))
            place->batch = axis;
        else if (place->token == NO_AXIS && extent_same(mask->shape[axis], grid.tokens))
            place->token = axis;
        else
            return false;
    }
    return place->token != NO_AXIS && (place->batch != NO_AXIS || extent_is(grid.items, 1));
}

/* A Cast keeps zeros, but may not keep the others from becoming zero. */
static value *before_expansion(value *mask, bool only_zeros_matter)
{
    while (produced_by(mask, "Expand") ||
           (only_zeros_matter && produced_by(mask, "Cast") && holds_numbers(mask->producer->inputs[0])))
        mask = mask->producer->inputs[0];
    return mask;
}

/* shift is what takes an axis of the mask to the input's. */
static bool use_mask(row_grid grid, value *mask, int32_t shift, row_reader *found)
{
    row_axes place;
    if (!holds_numbers(mask) || !find_mask_place(grid, &mask->type, &place))
        return false;
    found->mask = mask;
    found->tokens_first = place.token < place.batch;
    found->place = place_at(grid, place.batch + shift, place.token + shift);
    return true;
}

static bool find_elementwise_mask(row_grid grid, const node *op, int32_t mask_input, row_reader *found)
{
    const tensor_type *result = &op->outputs[0]->type;
    value *mask = before_expansion(op->inputs[mask_input], !found->inverted);
    return type_same_shape(&op->inputs[found->input]->type, result) &&
           use_mask(grid, mask, result->rank - mask->type.rank, found);
}

/* weights [items, 1, tokens] times rows [items, tokens, width] */
static bool find_weighted_sum(row_grid grid, const node *product, row_reader *found)
{
    const tensor_type *weights = &product->inputs[0]->type;
    const tensor_type *rows = &product->inputs[1]->type;
    *found = (row_reader){product, 1, place_at(grid, 0, 1), product->inputs[0]};
    return type_same_shape(weights, &(tensor_type){.rank = 3, .shape = {grid.items, extent_of(1), grid.tokens}}) &&
           rows->rank == 3 && extent_same(rows->shape[0], grid.items) && extent_same(rows->shape[1], grid.tokens);
}

bool find_row_reader(row_grid grid, const node *op, row_reader *found)
{
    if (op->deferred)
        return false;
    *found = (row_reader){op};
    if (node_is(op, "clika.MaskRows"))
        return use_mask(grid, op->inputs[1], 0, found);
    if (node_is(op, "MatMul"))
        return find_weighted_sum(grid, op, found);
    for (int32_t side = 0; side < 2; side++) {
        *found = (row_reader){op, side};
        if (node_is(op, "Mul") && find_elementwise_mask(grid, op, 1 - side, found))
            return true;
        *found = (row_reader){op, 1 + side, .inverted = side == 1};
        if (node_is(op, "Where") && op->inputs[1 + side]->producer && find_elementwise_mask(grid, op, 0, found))
            return true;
    }
    return find_selection(grid, op, found);
}

void list_reader_needs(const row_reader *reader, value **needs)
{
    for (int32_t i = 0; i < MAX_READER_NEEDS; i++)
        needs[i] = !reader->mask && i + 1 < reader->op->input_count ? reader->op->inputs[i + 1] : NULL;
    if (reader->mask)
        needs[0] = reader->mask;
}

static value *build_selected_rows(builder *b, row_grid grid, const node *selection)
{
    value *end = build_reshape(b, build_extents(b, &grid.tokens, 1), build_ints(b, NULL, 0));
    value *tokens = BUILD(b, "Range", build_scalar(b, CLIKA_I64, 0), end, build_scalar(b, CLIKA_I64, 1));
    /* A Slice may take nothing. The sum is then 0, and reading that row too does no harm. */
    value *taken = BUILD(b, "ReduceSum", build_selection(b, selection, tokens, 0));
    return BUILD(b, "Expand", BUILD(b, "Equal", tokens, taken),
                 build_extents(b, (extent[]){grid.items, grid.tokens}, 2));
}

value *build_read_rows(builder *b, row_grid grid, const row_reader *reader)
{
    if (!reader->mask)
        return build_selected_rows(b, grid, reader->op);
    value *flags = build_cast(b, reader->mask, CLIKA_BOOL);
    if (reader->inverted)
        flags = BUILD(b, "Not", flags);
    if (!reader->tokens_first)
        return build_reshape(b, flags, build_extents(b, (extent[]){grid.items, grid.tokens}, 2));
    return BUILD(b, "Transpose", build_reshape(b, flags, build_extents(b, (extent[]){grid.tokens, grid.items}, 2)));
}
