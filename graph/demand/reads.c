#include "graph/demand/reads.h"

#include "graph/builder/builder.h"
#include "graph/ir/edit.h"
#include "spec/operators/movement.h"

static bool is_partial(const output_read *read)
{
    return read->selects || read->mask >= 0;
}

static void keep_whole_for_link(builder *b, linked_state *link)
{
    if (link->kind != STATE_PLAIN) {
        builder_fail(b, CLIKA_INVALID_SPECS, "a linked cache has no data");
        return;
    }
    block *main = b->block;
    value **outputs = value_array(b, main->output_count + 1);
    for (int32_t i = 0; i < main->output_count; i++)
        outputs[i] = main->outputs[i];
    main->outputs = outputs;
    block_set_output(b->graph, main, main->output_count++, outputs[link->output]);
    link->output = main->output_count - 1;
}

static void mask_rows(builder *b, int32_t output, const clika_port *port, value *mask)
{
    if (port->linked || !dtype_in(mask->type.dtype, TYPES_NUMBER | TYPE(BOOL))) {
        builder_fail(b, CLIKA_INVALID_SPECS, "the mask \"%s\" must be an unlinked tensor of numbers", port->name);
        return;
    }
    value *masked = BUILD(b, "clika.MaskRows", b->block->outputs[output], build_cast(b, mask, CLIKA_BOOL));
    block_set_output(b->graph, b->block, output, masked);
}

/* The If's own output, if the value is that and nothing else reads it; otherwise NULL. */
static value *sole_choice(value *result)
{
    while (produced_by(result, "Identity") && result->uses == 1)
        result = result->producer->inputs[0];
    const node *choice = produced_by(result, "If");
    if (!choice || result->uses != 1 || result->type.rank == RANK_UNKNOWN)
        return NULL;
    return choice->blocks[0]->doomed || choice->blocks[1]->doomed ? NULL : result;
}

/* A merged decoder gives its logits from an If, and the work to save is in the branches. */
static void select_position(builder *b, block *owner, int32_t output, const output_read *read)
{
    value *chosen = sole_choice(owner->outputs[output]);
    int32_t rank = chosen ? chosen->type.rank : 0;
    if (read->axis < -rank || read->axis >= rank) {
        b->block = owner;
        value *selected =
            BUILD_WITH(b, "Gather", &(gather_attrs){read->axis}, owner->outputs[output], BUILD_INTS(b, read->index));
        block_set_output(b->graph, owner, output, selected);
        return;
    }
    const node *choice = chosen->producer;
    int32_t place = 0;
    while (choice->outputs[place] != chosen)
        place++;
    for (int32_t branch = 0; branch < choice->block_count; branch++)
        select_position(b, choice->blocks[branch], place, read);
    chosen->type.shape[wrap_axis(read->axis, rank)] = extent_of(1);
    chosen->type.elements = NULL;
    chosen->type.data = NULL;
    block_set_output(b->graph, owner, output, chosen);
}

/* A shape that only the run can find is worth the run. */
static void leave_unread(graph *target, int32_t output)
{
    tensor_type type = target->main.outputs[output]->type;
    type.data = type.elements = NULL;
    if (type_is_plannable(&type) || dtype_is_container(type.dtype))
        block_set_output(target, &target->main, output, value_create(target, VALUE_UNREAD, &type));
}

static linked_state *link_from(int32_t output, linked_state *links, size_t link_count)
{
    for (size_t i = 0; i < link_count; i++) {
        if (links[i].output == output)
            return &links[i];
    }
    return NULL;
}

clika_status graph_apply_reads(graph *target, const admission *rules, output_read *reads, linked_state *links,
                               size_t link_count, clika_error *error)
{
    const model_graph *declared = &target->model->graph;
    for (int32_t i = 0; i < (int32_t)declared->output_count; i++) {
        reads[i].wanted |= link_from(i, links, link_count) != NULL;
        if (!reads[i].wanted)
            leave_unread(target, i);
    }
    for (int32_t i = 0; i < (int32_t)declared->output_count; i++) {
        builder b = {target, &target->main, .name = declared->outputs[i].name, .op = "read", .error = error};
        linked_state *link = link_from(i, links, link_count);
        if (link && is_partial(&reads[i]))
            keep_whole_for_link(&b, link);
        if (reads[i].mask >= 0)
            mask_rows(&b, i, &rules->inputs[reads[i].mask].port, target->main.inputs[reads[i].mask]);
        if (reads[i].selects)
            select_position(&b, &target->main, i, &reads[i]);
        if (b.status != CLIKA_OK)
            return error_prefix(error, CLIKA_INVALID_SPECS, "output \"%s\" cannot be read so", b.name);
    }
    return CLIKA_OK;
}
