#include "runtime/compile/aliasing.h"

/* Whether a kernel of this block wrote the value, and this use is the only one of its buffer. */
static bool is_spent(const value *input, const block *owner)
{
    while (input->uses == 1 && input->producer && input->producer->schema->flags & OP_VIEW)
        input = input->producer->inputs[0];
    const node *producer = input->producer;
    return input->uses == 1 && producer && producer->owner == owner && !producer->block_count && !producer->deferred;
}

static bool can_work_in_place(const node *op)
{
    if (!(op->schema->flags & OP_IN_PLACE) || op->deferred)
        return false;
    const tensor_type *given = &op->inputs[0]->type;
    const tensor_type *result = &op->outputs[0]->type;
    return given->dtype == result->dtype && type_same_shape(given, result);
}

bool lies_on_first_input(const node *op)
{
    return op->schema->flags & OP_VIEW || (can_work_in_place(op) && is_spent(op->inputs[0], op->owner));
}

bool may_overwrite(const value *next, const value *current)
{
    const node *op = next->producer;
    if (!op || !can_work_in_place(op) || op->inputs[0] != current)
        return false;
    int64_t finished_uses = 0;
    for (const node *earlier = op->previous; earlier; earlier = earlier->previous) {
        for (int32_t i = 0; !(earlier->schema->flags & OP_VIEW) && i < earlier->input_count; i++)
            finished_uses += earlier->inputs[i] == current;
    }
    return current->uses == finished_uses + 1;
}

int32_t grown_buffer(const program *code, int32_t block_index, int32_t output, int32_t state)
{
    int32_t grown = code->blocks[block_index].outputs[output];
    if (code->slots[grown].step == NONE)
        return NONE;
    const step *giver = &code->steps[code->slots[grown].step];
    if (giver->op.schema->flags & OP_APPENDS && !giver->deferred && code->operands[giver->operands] == state)
        return code->slots[grown].buffer;
    int32_t found = NONE;
    for (int32_t i = 0; giver->kind == STEP_IF && i < giver->op.output_count; i++) {
        for (int32_t branch = 0; step_outputs(code, giver)[i] == grown && found == NONE && branch < 2; branch++)
            found = grown_buffer(code, giver->blocks[branch], i, state);
    }
    return found;
}

bool appends_without_undo(const value *grown, const value *start)
{
    const node *op = grown->producer;
    return op && op->schema->flags & OP_APPENDS && op->inputs[0] == start && !find_kernel(op->schema->name)->undo;
}

void keep_what_undo_needs(program *code)
{
    for (const step *each = code->steps; each < code->steps + code->step_count; each++) {
        if (!each->kernel || !each->kernel->undo || code->operands[each->operands] == NONE)
            continue;
        const slot *changed = &code->slots[code->operands[each->operands]];
        if (changed->step == NONE && changed->block == 0)
            code->buffers[each->scratch_buffer].last = code->blocks[0].end;
    }
}
