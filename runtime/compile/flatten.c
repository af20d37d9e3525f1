#include "runtime/program/program.h"

#include "graph/builder/builder.h"
#include "graph/builder/inference.h"
#include "runtime/program/real_types.h"
#include "spec/extents/expression.h"

typedef struct flattener {
    graph *source;
    arena *memory;
    const kernel_set *kernels;
    int32_t threads;
    program *code;
    map slot_of;
    int32_t block;
    clika_error *error;
} flattener;

static void plan_type(const tensor_type *type)
{
    for (int32_t axis = 0; axis < type->rank; axis++)
        extent_plan(type->shape[axis]);
}

static int32_t add_slot(flattener *state, const value *source, int32_t held_in)
{
    program *code = state->code;
    int32_t *index = ARENA_NEW(state->source->temporary, int32_t);
    *index = code->slot_count;
    *map_slot(&state->slot_of, &source, sizeof(value *)) = index;
    bool shared_by_blocks = source->kind == VALUE_CONSTANT || source->kind == VALUE_EXTENTS;
    ARENA_APPEND(state->memory, code->slots, code->slot_count,
                 ((slot){source, held_in, shared_by_blocks ? 0 : state->block}));
    plan_type(&source->type);
    for (int64_t i = 0; source->kind == VALUE_EXTENTS && i < type_count(&source->type).constant; i++)
        extent_plan(source->type.elements[i]);
    return *index;
}

/* A buffer that the step being added brings to life. */
static int32_t add_buffer(flattener *state, bool sized, extent bytes)
{
    program *code = state->code;
    buffer added = {
        .sized = sized, .bytes = bytes, .first = code->step_count, .last = code->step_count, .block = state->block};
    extent_plan(bytes);
    ARENA_APPEND(state->memory, code->buffers, code->buffer_count, added);
    return code->buffer_count - 1;
}

/* The value's slot, which must stay live through this step. */
static int32_t use_value(flattener *state, value *used, int32_t time, bool reads_unaligned)
{
    if (!used)
        return NONE;
    if (is_constant(used) && !reads_unaligned)
        constant_data(state->source, used);
    const int32_t *known = map_find(&state->slot_of, &used, sizeof(value *));
    int32_t index = known ? *known : add_slot(state, used, NONE);
    int32_t held_in = state->code->slots[index].buffer;
    if (held_in != NONE)
        state->code->buffers[held_in].last = (int32_t)max_i64(state->code->buffers[held_in].last, time);
    return index;
}

static void add_operands(flattener *state, const step *current)
{
    program *code = state->code;
    const node *op = current->op;
    for (int32_t i = 0; i < op->input_count; i++) {
        int32_t index = use_value(state, op->inputs[i], code->step_count, inputs_include(op->schema->unaligned, i));
        ARENA_APPEND(state->memory, code->operands, code->operand_count, index);
    }
    for (int32_t i = 0; i < op->output_count; i++) {
        const value *output = op->outputs[i];
        bool sized = output->type.rank != RANK_UNKNOWN;
        int32_t index = NONE;
        if (current->kind == STEP_VIEW)
            index = add_slot(state, output, code->slots[code->operands[current->operands]].buffer);
        else if (output->uses > 0 || !schema_output_is_optional(op->schema, i))
            index = add_slot(state, output, add_buffer(state, sized, sized ? type_bytes(&output->type) : extent_of(0)));
        ARENA_APPEND(state->memory, code->operands, code->operand_count, index);
    }
    code->widest_step = (int32_t)max_i64(code->widest_step, max_i64(op->input_count, op->output_count));
}

static bool ranks_are_known(value *const *values, int32_t count)
{
    for (int32_t i = 0; i < count; i++) {
        if (values[i] && values[i]->type.rank == RANK_UNKNOWN)
            return false;
    }
    return true;
}

static clika_status choose_kernel(flattener *state, step *current)
{
    const node *op = current->op;
    current->kernel = find_kernel(op->schema->name);
    if (!current->kernel) {
        error_set(state->error, CLIKA_UNSUPPORTED, "there is no kernel for this form of %s", op->schema->name);
        return blame_node(state->error, CLIKA_UNSUPPORTED, op->name, op->source_op);
    }
    if (!current->kernel->scratch)
        return CLIKA_OK;
    bool sized = ranks_are_known(op->inputs, op->input_count) && ranks_are_known(op->outputs, 1);
    if (sized) {
        shape_context cx = node_shape_context(state->source, op, NULL);
        current->scratch = scratch_for(current->kernel, state->kernels, op, cx.inputs, cx.outputs);
        extent_plan(current->scratch.shared);
        extent_plan(current->scratch.per_worker);
    }
    current->scratch_buffer = add_buffer(state, sized, scratch_bytes(current->scratch, state->threads));
    return CLIKA_OK;
}

static clika_status add_block(flattener *state, const block *source, int32_t *index);

static void keep_to_end(program *code, int32_t control, const int32_t *slots, size_t count)
{
    const step *opening = &code->steps[control];
    for (size_t i = 0; i < count; i++) {
        if (slots[i] == NONE || code->slots[slots[i]].buffer == NONE)
            continue;
        buffer *held = &code->buffers[code->slots[slots[i]].buffer];
        if (held->first == control || (opening->kind != STEP_IF && held->first < control))
            held->last = opening->end;
    }
}

/* Keeps through the END what the node gives and, for a loop, what each iteration reads from before it. */
static void extend_to_end(program *code, int32_t control)
{
    const step *opening = &code->steps[control];
    keep_to_end(code, control, code->operands + opening->operands, code->operand_count - opening->operands);
    for (int32_t i = opening->blocks[0]; i < code->block_count; i++)
        keep_to_end(code, control, code->blocks[i].outputs, (size_t)code->blocks[i].output_count);
}

static clika_status add_step(flattener *state, const node *op)
{
    program *code = state->code;
    step added = {.op = op, .operands = code->operand_count, .scratch_buffer = NONE, .released = NONE};
    if (node_is(op, "clika.ForEachItem"))
        added.kind = STEP_ITEMS;
    else if (op->block_count)
        added.kind = node_is(op, "If") ? STEP_IF : STEP_LOOP;
    else if (op->schema->flags & OP_VIEW)
        added.kind = STEP_VIEW;
    else
        TRY(choose_kernel(state, &added));
    add_operands(state, &added);
    int32_t index = code->step_count;
    ARENA_APPEND(state->memory, code->steps, code->step_count, added);
    if (op->block_count == 0)
        return CLIKA_OK;

    for (int32_t i = 0; i < op->block_count; i++)
        TRY(add_block(state, op->blocks[i], &added.blocks[i]));
    added.end = code->step_count;
    code->steps[index] = added;
    ARENA_APPEND(state->memory, code->steps, code->step_count, ((step){STEP_END, op, .released = NONE}));
    extend_to_end(code, index);
    return CLIKA_OK;
}

static void add_checks(flattener *state, const block *source, program_block *target)
{
    map seen = {state->source->temporary};
    for (size_t i = 0; i < source->check_count; i++) {
        const requirement *wanted = &source->checks[i].requirement;
        void **slot_in_seen = map_slot(&seen, &wanted->condition, sizeof wanted->condition);
        if (*slot_in_seen)
            continue;
        *slot_in_seen = target;
        extent_plan(wanted->condition);
        extent_plan(wanted->values[0]);
        extent_plan(wanted->values[1]);
        ARENA_APPEND(state->memory, target->checks, target->check_count, &source->checks[i]);
    }
}

static clika_status add_block(flattener *state, const block *source, int32_t *index)
{
    program *code = state->code;
    program_block added = {.parent = state->block, .begin = code->step_count};
    added.input_count = source->input_count;
    added.output_count = source->output_count;
    state->block = *index = code->block_count;
    ARENA_APPEND(state->memory, code->blocks, code->block_count, added);
    add_checks(state, source, &added);

    added.inputs = ARENA_ARRAY(state->memory, int32_t, (size_t)source->input_count);
    for (int32_t i = 0; i < source->input_count; i++)
        added.inputs[i] = add_slot(state, source->inputs[i], NONE);
    for (const node *op = source->first; op; op = op->next)
        TRY(add_step(state, op));
    added.end = code->step_count;

    /* Outputs are read after the last step, so they have one of their own to die at. */
    added.outputs = ARENA_ARRAY(state->memory, int32_t, (size_t)source->output_count);
    for (int32_t i = 0; i < source->output_count; i++)
        added.outputs[i] = use_value(state, source->outputs[i], added.end, false);
    ARENA_APPEND(state->memory, code->steps, code->step_count, ((step){STEP_END, .released = NONE}));
    code->blocks[*index] = added;
    state->block = added.parent;
    return CLIKA_OK;
}

clika_status program_build(graph *source, const kernel_set *kernels, int32_t threads, program *result,
                           clika_error *error)
{
    flattener state = {source, source->memory, kernels, threads, result, {source->temporary}, NONE, error};
    int32_t main_block;
    TRY(add_block(&state, &source->main, &main_block));
    for (int32_t i = 0; i < result->buffer_count; i++) {
        step *last = &result->steps[result->buffers[i].last];
        result->buffers[i].next_released = last->released;
        last->released = i;
    }
    return CLIKA_OK;
}
