#include "graph/demand/region.h"

#include "spec/operators/attention.h"

row_demand *demand_of(row_region *region, const value *wanted)
{
    void **slot = map_slot(&region->demands, &wanted, sizeof(value *));
    if (!*slot)
        *slot = ARENA_NEW(region->demands.memory, row_demand);
    return *slot;
}

static void add_row_use(row_region *region, const value *used, row_axes place, bool from_outside)
{
    row_demand *demand = demand_of(region, used);
    if (demand->row_uses > 0 && !same_place(demand->place, place))
        return;
    demand->place = place;
    demand->row_uses++;
    demand->leaves |= from_outside;
}

static row_grid operand_grid(const node *attention, int32_t input)
{
    const int32_t *axis = ((const attention_attrs *)attention->attrs)->operands[input].axis;
    const extent *shape = attention->inputs[input]->type.shape;
    return (row_grid){shape[axis[ROLE_BATCH]], shape[axis[ROLE_TOKEN]]};
}

bool find_key_grid(const node *op, row_grid *grid)
{
    if (!node_is(op, "clika.Attention") || op->deferred ||
        (!op->inputs[ATTENTION_MASK] && !op->inputs[ATTENTION_BEGINS] && !op->inputs[ATTENTION_ENDS]))
        return false;
    *grid = operand_grid(op, ATTENTION_KEY);
    return extent_range(grid->tokens).max > 1;
}

static row_axes layout_place(const row_region *region, const head_layout *layout)
{
    return place_at(region->grid, layout->axis[ROLE_BATCH], layout->axis[ROLE_TOKEN]);
}

static bool hides_keys(const row_region *region, const node *op)
{
    row_grid keys;
    return find_key_grid(op, &keys) && same_grid(region->grid, keys);
}

static bool attends_within_items(const row_region *region, region_node *member)
{
    const node *op = member->op;
    const attention_attrs *attrs = op->attrs;
    for (int32_t input = ATTENTION_QUERY; input <= ATTENTION_VALUE; input++)
        member->inputs[input] = (input_rows){USED_BY_ROW, layout_place(region, &attrs->operands[input])};
    return same_grid(region->grid, operand_grid(op, ATTENTION_QUERY)) &&
           same_place(member->place, layout_place(region, &attrs->output));
}

/* Whether every use of the node's outputs is by row, and at one place. */
static bool is_wanted_by_row(row_region *region, const node *op, row_axes *place)
{
    bool wanted = false;
    for (int32_t i = 0; i < op->output_count; i++) {
        const value *output = op->outputs[i];
        if (output->uses == 0)
            continue;
        const row_demand *demand = demand_of(region, output);
        if (demand->row_uses != output->uses || (wanted && !same_place(*place, demand->place)))
            return false;
        *place = demand->place;
        wanted = true;
    }
    return wanted;
}

static bool join_region(graph *owner, row_region *region, node *op)
{
    region_node member = {op};
    if (!is_wanted_by_row(region, op, &member.place))
        return false;
    member.inputs = ARENA_ARRAY(owner->temporary, input_rows, (size_t)op->input_count);
    member.attends = hides_keys(region, op);
    if (member.attends ? !attends_within_items(region, &member)
                       : !node_keeps_rows_apart(owner, region->grid, op, member.place, member.inputs))
        return false;
    region->has_attention |= member.attends;
    for (int32_t i = 0; i < op->input_count; i++) {
        if (member.inputs[i].use == USED_BY_ROW)
            add_row_use(region, op->inputs[i], member.inputs[i].place, false);
    }
    for (int32_t i = 0; i < op->output_count; i++)
        demand_of(region, op->outputs[i])->in_region = true;
    ARENA_APPEND(owner->temporary, region->nodes, region->node_count, member);
    return true;
}

static void note_reads_from_outside(graph *owner, row_region *region, const node *op)
{
    row_reader reader;
    if (hides_keys(region, op)) {
        const attention_attrs *attrs = op->attrs;
        for (int32_t input = ATTENTION_KEY; input <= ATTENTION_VALUE; input++)
            add_row_use(region, op->inputs[input], layout_place(region, &attrs->operands[input]), true);
        ARENA_APPEND(owner->temporary, region->onlookers, region->onlooker_count, op);
    } else if (find_row_reader(region->grid, op, &reader)) {
        add_row_use(region, op->inputs[reader.input], reader.place, true);
        ARENA_APPEND(owner->temporary, region->readers, region->reader_count, reader);
    }
}

static void drop_strangers(row_region *region)
{
    size_t kept = 0;
    for (const row_reader *each = region->readers; each < region->readers + region->reader_count; each++) {
        if (demand_of(region, each->op->inputs[each->input])->in_region)
            region->readers[kept++] = *each;
    }
    region->reader_count = kept;
    kept = 0;
    for (size_t i = 0; i < region->onlooker_count; i++) {
        value *const *inputs = region->onlookers[i]->inputs;
        if (demand_of(region, inputs[ATTENTION_KEY])->in_region ||
            demand_of(region, inputs[ATTENTION_VALUE])->in_region)
            region->onlookers[kept++] = region->onlookers[i];
    }
    region->onlooker_count = kept;
}

row_region find_row_region(graph *owner, row_grid grid)
{
    row_region region = {grid, {owner->temporary}};
    for (node *op = owner->main.last; op; op = op->previous) {
        if (!join_region(owner, &region, op))
            note_reads_from_outside(owner, &region, op);
    }
    drop_strangers(&region);
    return region;
}
