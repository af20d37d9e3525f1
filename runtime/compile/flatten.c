#include "runtime/compile/flatten.h"

#include "graph/builder/inference.h"
#include "kernels/operators/custom.h"
#include "runtime/compile/aliasing.h"
#include "runtime/compile/evaluator.h"

typedef struct flattener {
    drafts *work;
    graph *source;
    draft *result;
    program *code;
    arena *growing; /* holds the program's lists until their lengths are known */
    arena *lasting;
    map slot_of;
    int32_t block;
    clika_error *error;
} flattener;

static extent_index plan_extent(flattener *state, extent planned)
{
    return extent_table_add(&state->work->extents, planned);
}

static slot describe_slot(flattener *state, const value *source)
{
    const tensor_type *type = &source->type;
    slot described = {type->dtype, type->rank, .planned = type_is_plannable(type), .buffer = NONE, .step = NONE};
    for (int32_t axis = 0; axis < type->rank; axis++)
        described.shape[axis] = plan_extent(state, type->shape[axis]);
    if (source->kind == VALUE_CONSTANT) {
        described.constant = type->data;
    } else if (source->kind == VALUE_EXTENTS) {
        extent_index *elements = ARENA_ARRAY(state->lasting, extent_index, (size_t)type_count(type).constant);
        for (int64_t i = 0; i < type_count(type).constant; i++)
            elements[i] = plan_extent(state, type->elements[i]);
        described.elements = elements;
    } else {
        described.block = state->block;
    }
    return described;
}

static int32_t add_slot(flattener *state, const value *source)
{
    program *code = state->code;
    int32_t index = code->slot_count;
    *map_slot(&state->slot_of, &source, sizeof(value *)) = arena_copy(state->growing, &index, 1, sizeof index);
    ARENA_APPEND(state->growing, state->result->values, index, source);
    ARENA_APPEND(state->growing, code->slots, code->slot_count, describe_slot(state, source));
    return code->slot_count - 1;
}

/* An output of the step being added. */
static int32_t add_output_slot(flattener *state, const value *output, int32_t held_in)
{
    int32_t index = add_slot(state, output);
    state->code->slots[index].buffer = held_in;
    state->code->slots[index].step = state->code->step_count;
    return index;
}

/* A buffer that the step being added brings to life. */
static int32_t add_buffer(flattener *state, bool sized, extent bytes)
{
    program *code = state->code;
    int32_t now = code->step_count;
    bytes = extent_ceiling(bytes);
    buffer added = {.bytes = plan_extent(state, bytes), .first = now, .last = now, .block = state->block};
    added.alternate = added.appends_to = NONE;
    int32_t count = code->buffer_count;
    ARENA_APPEND(state->growing, state->result->sizes, count, ((buffer_size){sized, bytes}));
    ARENA_APPEND(state->growing, code->buffers, code->buffer_count, added);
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
    int32_t index = known ? *known : add_slot(state, used);
    /* An earlier step may have read it where it lay, unaligned. */
    if (is_constant(used))
        state->code->slots[index].constant = used->type.data;
    int32_t held_in = state->code->slots[index].buffer;
    if (held_in != NONE)
        state->code->buffers[held_in].last = (int32_t)max_i64(state->code->buffers[held_in].last, time);
    return index;
}

static void add_operands(flattener *state, const node *op, const step *current)
{
    program *code = state->code;
    for (int32_t i = 0; i < op->input_count; i++) {
        int32_t index = use_value(state, op->inputs[i], code->step_count, inputs_include(op->schema->unaligned, i));
        ARENA_APPEND(state->growing, code->operands, code->operand_count, index);
    }
    for (int32_t i = 0; i < op->output_count; i++) {
        const value *output = op->outputs[i];
        bool sized = output->type.rank != RANK_UNKNOWN;
        int32_t index = NONE;
        if (i == 0 && lies_on_first_input(op))
            index = add_output_slot(state, output, code->slots[code->operands[current->operands]].buffer);
        else if (output->uses > 0 || !schema_output_is_optional(op->schema, i))
            index = add_output_slot(state, output,
                                    add_buffer(state, sized, sized ? type_bytes(&output->type) : extent_of(0)));
        ARENA_APPEND(state->growing, code->operands, code->operand_count, index);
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

static clika_status choose_kernel(flattener *state, const node *op, step *current)
{
    current->kernel = schema_is_custom(op->schema) ? &custom_kernel : find_kernel(op->schema->name);
    if (!current->kernel) {
        error_set(state->error, CLIKA_UNSUPPORTED, "there is no kernel for this form of %s", op->schema->name);
        return blame_node(state->error, CLIKA_UNSUPPORTED, op->name, op->source_op);
    }
    const clika_graph *compiled = state->work->compiled;
    if (current->kernel->load &&
        current->kernel->load(compiled->kernels, op->inputs[0]->type.dtype, state->error) != CLIKA_OK)
        return blame_node(state->error, CLIKA_UNSUPPORTED, op->name, op->source_op);
    if (!current->kernel->scratch)
        return CLIKA_OK;
    bool sized = ranks_are_known(op->inputs, op->input_count) && ranks_are_known(op->outputs, 1);
    scratch_need need = {0};
    if (sized) {
        shape_context cx = node_shape_context(state->source, op, NULL);
        need = scratch_for(current->kernel, compiled->kernels, &current->op, cx.inputs, cx.outputs);
    }
    current->shared_scratch = plan_extent(state, need.shared);
    current->worker_scratch = plan_extent(state, need.per_worker);
    current->scratch_buffer = add_buffer(state, sized, scratch_bytes(need, compiled->threads));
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

static void resize_buffer(flattener *state, int32_t index, buffer_size size)
{
    state->result->sizes[index] = size;
    state->code->buffers[index].bytes = plan_extent(state, size.bytes);
}

/* Gives each carried value's two buffers one size, and keeps both through the loop. */
static void pair_carried_buffers(flattener *state, const node *loop, int32_t control)
{
    program *code = state->code;
    const step *opening = &code->steps[control];
    const block *body = loop->blocks[0];
    for (int32_t i = 0; i + 2 < loop->input_count; i++) {
        int32_t outer = code->slots[step_outputs(code, opening)[i]].buffer;
        int32_t inner = code->slots[code->blocks[opening->blocks[0]].outputs[1 + i]].buffer;
        code->buffers[outer].alternate = inner;
        code->buffers[inner].first = control;
        code->buffers[inner].last = opening->end;
        if (appends_without_undo(body->outputs[1 + i], body->inputs[2 + i]))
            code->buffers[inner].appends_to = outer;
        code->buffers[inner].overwrites = may_overwrite(body->outputs[1 + i], body->inputs[2 + i]);

        const buffer_size *sizes = state->result->sizes;
        buffer_size size = {sizes[outer].known && sizes[inner].known,
                            extent_max(sizes[outer].bytes, sizes[inner].bytes)};
        for (int32_t at = outer; at != NONE; at = code->buffers[at].alternate)
            resize_buffer(state, at, size);
    }
}

/* The most bytes that a slot can hold; -1 if that is not known. */
static int64_t most_bytes(const flattener *state, int32_t index)
{
    const tensor_type *type = &state->result->values[index]->type;
    if (type->rank != RANK_UNKNOWN)
        return max_i64(extent_range(type_bytes(type)).max, 0);
    int32_t held_in = state->code->slots[index].buffer;
    const buffer_size *size = held_in == NONE ? NULL : &state->result->sizes[held_in];
    return size && size->known ? extent_range(size->bytes).max : -1;
}

/* An If whose branches give different ranks needs no more than the larger of them. */
static void size_unranked_outputs(flattener *state, const step *choice)
{
    const program *code = state->code;
    for (int32_t i = 0; i < choice->op.output_count; i++) {
        const slot *output = &code->slots[step_outputs(code, choice)[i]];
        if (output->rank != RANK_UNKNOWN)
            continue;
        int64_t first = most_bytes(state, code->blocks[choice->blocks[0]].outputs[i]);
        int64_t second = most_bytes(state, code->blocks[choice->blocks[1]].outputs[i]);
        if (first < 0 || second < 0)
            continue;
        extent bytes = expression_data(state->work->expressions, (interval){0, max_i64(first, second)});
        resize_buffer(state, output->buffer, (buffer_size){true, bytes});
    }
}

static operation keep_operation(flattener *state, const node *op)
{
    clika_dtype *dtypes = ARENA_ARRAY(state->lasting, clika_dtype, (size_t)op->output_count);
    for (int32_t i = 0; i < op->output_count; i++)
        dtypes[i] = op->outputs[i]->type.dtype;
    operation kept = operation_of(op);
    kept.attrs = op->attrs ? arena_copy(state->lasting, op->attrs, 1, op->schema->attrs_size) : NULL;
    kept.output_dtypes = dtypes;
    return kept;
}

static clika_status add_step(flattener *state, const node *op)
{
    program *code = state->code;
    step added = {.op = keep_operation(state, op), .deferred = op->deferred, .operands = code->operand_count};
    added.scratch_buffer = added.end = added.released = NONE;
    if (node_is(op, "clika.ForEachItem"))
        added.kind = STEP_ITEMS;
    else if (op->block_count)
        added.kind = node_is(op, "If") ? STEP_IF : STEP_LOOP;
    else if (op->schema->flags & OP_VIEW)
        added.kind = STEP_VIEW;
    else
        TRY(choose_kernel(state, op, &added));
    add_operands(state, op, &added);
    int32_t index = code->step_count;
    ARENA_APPEND(state->growing, code->steps, code->step_count, added);
    if (op->block_count == 0)
        return CLIKA_OK;

    for (int32_t i = 0; i < op->block_count; i++)
        TRY(add_block(state, op->blocks[i], &added.blocks[i]));
    added.end = code->step_count;
    code->steps[index] = added;
    ARENA_APPEND(state->growing, code->steps, code->step_count, ((step){STEP_END, added.op, .released = NONE}));
    extend_to_end(code, index);
    if (added.kind == STEP_LOOP)
        pair_carried_buffers(state, op, index);
    else if (added.kind == STEP_IF)
        size_unranked_outputs(state, &added);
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
        program_check kept = {plan_extent(state, wanted->condition),
                              {plan_extent(state, wanted->values[0]), plan_extent(state, wanted->values[1])},
                              wanted->message,
                              source->checks[i].name,
                              source->checks[i].op};
        ARENA_APPEND(state->growing, target->checks, target->check_count, kept);
    }
    target->checks = arena_copy(state->lasting, target->checks, target->check_count, sizeof(program_check));
}

static clika_status add_block(flattener *state, const block *source, int32_t *index)
{
    program *code = state->code;
    program_block added = {.parent = state->block, .begin = code->step_count};
    added.input_count = source->input_count;
    added.output_count = source->output_count;
    state->block = *index = code->block_count;
    ARENA_APPEND(state->growing, code->blocks, code->block_count, added);
    add_checks(state, source, &added);

    added.inputs = ARENA_ARRAY(state->lasting, int32_t, (size_t)source->input_count);
    for (int32_t i = 0; i < source->input_count; i++)
        added.inputs[i] = add_slot(state, source->inputs[i]);
    for (const node *op = source->first; op; op = op->next)
        TRY(add_step(state, op));
    added.end = code->step_count;

    /* Outputs are read after the last step, so they have one of their own to die at. */
    added.outputs = ARENA_ARRAY(state->lasting, int32_t, (size_t)source->output_count);
    for (int32_t i = 0; i < source->output_count; i++)
        added.outputs[i] = use_value(state, source->outputs[i], added.end, false);
    ARENA_APPEND(state->growing, code->steps, code->step_count, ((step){STEP_END, .released = NONE}));
    code->blocks[*index] = added;
    state->block = added.parent;
    return CLIKA_OK;
}

static void list_releases(program *code)
{
    for (int32_t i = 0; i < code->buffer_count; i++) {
        step *last = &code->steps[code->buffers[i].last];
        code->buffers[i].next_released = last->released;
        last->released = i;
    }
}

static void keep_lists(program *code, arena *lasting)
{
    code->steps = arena_copy(lasting, code->steps, (size_t)code->step_count, sizeof(step));
    code->slots = arena_copy(lasting, code->slots, (size_t)code->slot_count, sizeof(slot));
    code->buffers = arena_copy(lasting, code->buffers, (size_t)code->buffer_count, sizeof(buffer));
    code->blocks = arena_copy(lasting, code->blocks, (size_t)code->block_count, sizeof(program_block));
    code->operands = arena_copy(lasting, code->operands, code->operand_count, sizeof(int32_t));
}

clika_status flatten_graph(drafts *work, graph *source, clika_error *error)
{
    clika_graph *compiled = work->compiled;
    draft *result = &work->programs[compiled->program_count];
    program *code = result->code = &compiled->programs[compiled->program_count++];
    flattener state = {work, source, result, code, source->memory, &compiled->memory, {source->temporary}, NONE, error};
    result->main = &source->main;
    int32_t main_block;
    TRY(add_block(&state, &source->main, &main_block));
    keep_what_undo_needs(code);
    list_releases(code);
    keep_lists(code, state.lasting);
    return CLIKA_OK;
}
