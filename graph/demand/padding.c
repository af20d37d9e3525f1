#include "graph/demand/padding.h"

#include <math.h>
#include <string.h>

#include "graph/demand/margins.h"
#include "graph/demand/region.h"
#include "graph/ir/edit.h"
#include "graph/rewriter/rewrite.h"
#include "spec/operators/attention.h"

static const int32_t sight_inputs[SIGHT_INPUT_COUNT] = {ATTENTION_MASK, ATTENTION_BEGINS, ATTENTION_ENDS};

typedef struct packer {
    builder b;
    row_region region;
    sight *sights;
    value **finder_inputs; /* of clika.KeptRows */
    size_t sight_count, finder_input_count;
    value *read, *rows, *starts;
} packer;

/* ---- Finding the rows, ahead of the region ---- */

static void add_sight(packer *state, const node *attention, bool every_query)
{
    graph *owner = state->b.graph;
    value *seen[SIGHT_INPUT_COUNT];
    for (int32_t i = 0; i < SIGHT_INPUT_COUNT; i++)
        seen[i] = attention->inputs[sight_inputs[i]];
    sight added = {mask_margin(owner, attention), every_query};
    for (size_t i = 0; i < state->sight_count; i++) {
        sight *known = &state->sights[i];
        if (known->every_query == every_query &&
            memcmp(state->finder_inputs + 1 + i * SIGHT_INPUT_COUNT, seen, sizeof seen) == 0) {
            known->margin = fmaxf(known->margin, added.margin);
            return;
        }
    }
    ARENA_APPEND(owner->temporary, state->sights, state->sight_count, added);
    for (int32_t i = 0; i < SIGHT_INPUT_COUNT; i++)
        ARENA_APPEND(owner->temporary, state->finder_inputs, state->finder_input_count, seen[i]);
}

static void gather_sights(packer *state)
{
    const row_region *region = &state->region;
    ARENA_APPEND(state->b.graph->temporary, state->finder_inputs, state->finder_input_count, NULL);
    for (size_t i = 0; i < region->node_count; i++) {
        if (region->nodes[i].attends)
            add_sight(state, region->nodes[i].op, false);
    }
    for (size_t i = 0; i < region->onlooker_count; i++)
        add_sight(state, region->onlookers[i], true);
}

static void mark_producers(map *needed, value *const *values, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (values[i] && values[i]->producer)
            *map_slot(needed, &values[i]->producer, sizeof(node *)) = needed;
    }
}

/* Moves whatever the masks are made by ahead of the region's first node. False if they need the region itself. */
static bool hoist_masks(packer *state, node *first)
{
    row_region *region = &state->region;
    map needed = {state->b.graph->temporary};
    mark_producers(&needed, state->finder_inputs, state->finder_input_count);
    for (size_t i = 0; i < region->reader_count; i++) {
        value *needs[MAX_READER_NEEDS];
        list_reader_needs(&region->readers[i], needs);
        mark_producers(&needed, needs, MAX_READER_NEEDS);
    }
    node **moved = NULL;
    size_t count = 0;
    for (node *op = first->owner->last; op != first->previous; op = op->previous) {
        if (!map_find(&needed, &op, sizeof(node *)))
            continue;
        if (demand_of(region, op->outputs[0])->in_region || op->block_count || op->schema->flags & OP_RANDOM)
            return false;
        mark_producers(&needed, op->inputs, (size_t)op->input_count);
        ARENA_APPEND(needed.memory, moved, count, op);
    }
    while (count-- > 0)
        node_move(moved[count], first);
    return true;
}

static void build_row_finder(packer *state)
{
    builder *b = &state->b;
    const row_region *region = &state->region;
    value *grid = build_extents(b, (extent[]){region->grid.items, region->grid.tokens}, 2);
    state->read = region->reader_count ? NULL : BUILD(b, "Expand", build_scalar(b, CLIKA_BOOL, 0), grid);
    for (size_t i = 0; i < region->reader_count; i++) {
        value *read = build_read_rows(b, region->grid, &region->readers[i]);
        state->read = state->read ? BUILD(b, "Or", state->read, read) : read;
    }
    state->finder_inputs[0] = state->read;
    kept_rows_attrs attrs = {arena_copy(b->graph->lasting, state->sights, state->sight_count, sizeof(sight)),
                             (int64_t)state->sight_count};
    value *found[2];
    build_node(b, "clika.KeptRows", &attrs, state->finder_inputs, (int32_t)state->finder_input_count, found, 2);
    state->rows = found[0];
    state->starts = found[1];
}

/* ---- Into the region, and out of it ---- */

static bool is_merged(const packer *state, row_axes place)
{
    return place.batch == NO_AXIS && !extent_is(state->region.grid.items, 1);
}

static value *build_shaped(builder *b, value *source, const tensor_type *type)
{
    return build_reshape(b, source, build_extents(b, type->shape, type->rank));
}

static value *pack_merged(packer *state, value *whole, int32_t axis)
{
    builder *b = &state->b;
    tensor_type split = whole->type;
    if (split.rank++ == CLIKA_MAX_RANK) {
        builder_fail(b, CLIKA_UNSUPPORTED, "there is no room for a batch axis");
        return whole;
    }
    memmove(split.shape + axis + 1, split.shape + axis, (size_t)(whole->type.rank - axis) * sizeof(extent));
    split.shape[axis] = state->region.grid.items;
    split.shape[axis + 1] = state->region.grid.tokens;
    value *packed =
        BUILD_WITH(b, "clika.PackRows", &((row_axes){axis, axis + 1}), build_shaped(b, whole, &split), state->rows);
    return BUILD(b, "Squeeze", packed, BUILD_INTS(b, axis));
}

static value *with_rank(builder *b, value *source, int32_t rank)
{
    while (source->type.rank < rank && b->status == CLIKA_OK)
        source = BUILD(b, "Unsqueeze", source, BUILD_INTS(b, 0));
    return source;
}

static value *packed_input(packer *state, const node *op, int32_t input, input_rows rows)
{
    value *whole = op->inputs[input];
    if (rows.use == USED_WHOLE)
        return whole;
    const row_demand *demand = demand_of(&state->region, whole);
    if (demand->in_region)
        return demand->packed;
    if (rows.use == USED_BY_ROW && is_merged(state, rows.place))
        return pack_merged(state, whole, rows.place.token);
    if (rows.use == USED_BY_ITEM)
        whole = with_rank(&state->b, whole, op->outputs[0]->type.rank);
    return BUILD_WITH(&state->b, "clika.PackRows", &rows.place, whole, state->rows);
}

static value *build_unpacked(packer *state, const value *whole, value *packed, row_axes place)
{
    builder *b = &state->b;
    if (!is_merged(state, place))
        return BUILD_WITH(b, "clika.UnpackRows", &place, packed, state->rows, state->read);
    packed = BUILD(b, "Unsqueeze", packed, BUILD_INTS(b, place.token));
    place = (row_axes){place.token, place.token + 1};
    return build_shaped(b, BUILD_WITH(b, "clika.UnpackRows", &place, packed, state->rows, state->read), &whole->type);
}

/* ---- The region's nodes ---- */

static tensor_type packed_type(const tensor_type *whole, row_axes place, extent rows)
{
    tensor_type type = {.dtype = whole->dtype, .rank = whole->rank};
    for (int32_t axis = 0; axis < type.rank; axis++)
        type.shape[axis] = axis == place.batch ? extent_of(1) : whole->shape[axis];
    type.shape[place.token] = rows;
    return type;
}

static value *build_packed_attention(packer *state, const node *op, value *const *operands)
{
    builder *b = &state->b;
    value *inputs[ATTENTION_INPUT_COUNT] = {[ATTENTION_STARTS] = state->starts};
    for (int32_t i = 0; i < op->input_count; i++) {
        bool is_limit = i == ATTENTION_BEGINS || i == ATTENTION_ENDS;
        inputs[i] = operands[i];
        if (inputs[i] && (is_limit || i == ATTENTION_MASK || i == ATTENTION_HIDDEN))
            inputs[i] = BUILD(b, is_limit ? "clika.PackLimits" : "clika.PackScores", inputs[i], state->rows,
                              state->starts, state->read);
    }
    return build_value(b, "clika.Attention", op->attrs, inputs, ATTENTION_INPUT_COUNT);
}

static void build_packed_node(packer *state, const region_node *member, value **outputs)
{
    builder *b = &state->b;
    const node *op = member->op;
    value **inputs = value_array(b, op->input_count);
    for (int32_t i = 0; i < op->input_count; i++)
        inputs[i] = packed_input(state, op, i, member->inputs[i]);
    if (member->attends) {
        outputs[0] = build_packed_attention(state, op, inputs);
    } else if (op->schema->flags & OP_VIEW) {
        tensor_type target = packed_type(&op->outputs[0]->type, member->place, extent_of(-1));
        outputs[0] = build_shaped(b, inputs[0], &target);
    } else {
        build_operator(b, op->schema, op->attrs, inputs, op->input_count, outputs, op->output_count);
    }
}

/* What stands for an old value outside the region. */
typedef struct exit_value {
    value *old, *unpacked;
} exit_value;

/* Builds the packed nodes beside the old ones, which stay in use until all has gone well. */
static bool rebuild_region(packer *state)
{
    builder *b = &state->b;
    exit_value *exits = NULL;
    size_t exit_count = 0;
    for (size_t at = state->region.node_count; at-- > 0;) {
        const region_node *member = &state->region.nodes[at];
        node *op = b->before = member->op;
        b->name = op->name;
        b->op = op->source_op;
        value **outputs = value_array(b, op->output_count);
        build_packed_node(state, member, outputs);
        for (int32_t i = 0; i < op->output_count; i++) {
            if (op->outputs[i]->uses == 0)
                continue;
            tensor_type wanted = packed_type(&op->outputs[i]->type, member->place, state->rows->type.shape[0]);
            if (b->status != CLIKA_OK || !type_same_shape(&outputs[i]->type, &wanted))
                return false;
            row_demand *demand = demand_of(&state->region, op->outputs[i]);
            demand->packed = outputs[i];
            if (!demand->leaves)
                continue;
            exit_value exit = {op->outputs[i], build_unpacked(state, op->outputs[i], outputs[i], member->place)};
            ARENA_APPEND(b->graph->temporary, exits, exit_count, exit);
        }
    }
    for (size_t i = 0; b->status == CLIKA_OK && i < exit_count; i++)
        value_replace(b->graph, exits[i].old, exits[i].unpacked);
    return b->status == CLIKA_OK;
}

static void pack_grid(graph *target, row_grid grid)
{
    packer state = {{target, &target->main, .tentative = true}, find_row_region(target, grid)};
    /* Without attention among them, the few nodes would not pay for the copies. */
    if (!state.region.has_attention)
        return;
    node *first = state.b.before = state.region.nodes[state.region.node_count - 1].op;
    state.b.name = first->name;
    state.b.op = first->source_op;
    gather_sights(&state);
    if (!hoist_masks(&state, first))
        return;
    const size_t check_count = target->main.check_count;
    build_row_finder(&state);
    if (state.b.status != CLIKA_OK || !rebuild_region(&state))
        target->main.check_count = check_count;
    apply_rules(target, (const rewrite_rule *const[]){NULL});
}

void graph_skip_padding(graph *target)
{
    enum { MAX_GRIDS = 8 };
    row_grid grids[MAX_GRIDS];
    size_t count = 0;
    for (const node *op = target->main.first; op && count < MAX_GRIDS; op = op->next) {
        bool is_new = find_key_grid(op, &grids[count]);
        for (size_t i = 0; is_new && i < count; i++)
            is_new = !same_grid(grids[i], grids[count]);
        count += is_new;
    }
    for (size_t i = 0; i < count; i++)
        pack_grid(target, grids[i]);
}
