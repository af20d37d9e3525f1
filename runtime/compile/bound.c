/* The memory bound: from the intervals of extents, never from a trial at the largest shapes. */

#include "runtime/execute/session.h"
#include "runtime/program/compiled.h"
#include "runtime/program/layout.h"

/* Address space is reserved and touched lazily, so this is far above any machine's memory. */
#define MAX_RESERVED_BYTES ((int64_t)1 << 43)

/* ---- Whether there is a bound ---- */

static const char *unbounded_input(clika_graph *compiled)
{
    for (size_t i = 0; i < compiled->rules.input_count; i++) {
        const clika_port *port = &compiled->rules.inputs[i].port;
        if (port->kind != CLIKA_PORT_TENSOR)
            return arena_format(&compiled->memory, "input \"%s\" is not a tensor", port->name);
        if (port->rank == RANK_UNKNOWN)
            return arena_format(&compiled->memory, "input \"%s\" has an unknown rank", port->name);
        for (int32_t axis = 0; axis < port->rank; axis++) {
            const char *dim = port->dims[axis].name;
            if (port->dims[axis].kind == CLIKA_DIM_FREE)
                return arena_format(&compiled->memory, "input \"%s\" axis %d (%s) is free", port->name, axis,
                                    dim[0] ? dim : "unnamed");
        }
    }
    return NULL;
}

static bool uses_heap(const step *current)
{
    if (current->kind == STEP_END || current->kind == STEP_VIEW)
        return false;
    const node *op = current->op;
    bool uses = current->kind == STEP_LOOP || op->schema->flags & OP_ALLOCATES;
    for (int32_t i = 0; i < op->output_count; i++)
        uses |= op->outputs[i]->type.dtype == CLIKA_STRING || dtype_is_container(op->outputs[i]->type.dtype);
    return uses;
}

static const char *node_reason(clika_graph *compiled, const node *op, const char *reason)
{
    return arena_format(&compiled->memory, "node \"%s\" (%s) %s", op->name, op->source_op, reason);
}

static const char *unbounded_node(clika_graph *compiled, const program *code)
{
    for (int32_t i = 0; i < code->buffer_count; i++) {
        const buffer *held = &code->buffers[i];
        const node *op = code->steps[held->first].op;
        if (uses_heap(&code->steps[held->first]))
            return node_reason(compiled, op, "allocates as it runs");
        if (!held->sized)
            return node_reason(compiled, op, "gives a rank that only the run knows");
        if (extent_range(held->bytes).max > MAX_RESERVED_BYTES)
            return node_reason(compiled, op,
                               extent_depends_on_data(held->bytes) ? "gives a size that depends on values"
                                                                   : "can need more than can be reserved");
    }
    return NULL;
}

/* ---- Placing buffers ---- */

/* The buffer of a block's output, if that is the state's own data with more after it; otherwise NONE. */
static int32_t grown_buffer(const program *code, int32_t block_index, int32_t output, const value *state)
{
    const slot *grown = &code->slots[code->blocks[block_index].outputs[output]];
    const node *op = grown->source->producer;
    if ((node_is(op, "Concat") || node_is(op, "clika.WriteCache")) && !op->deferred && op->inputs[0] == state)
        return grown->buffer;
    int32_t found = NONE;
    for (int32_t i = 0; node_is(op, "If") && i < op->output_count; i++) {
        const step *choice = &code->steps[code->buffers[grown->buffer].first];
        for (int32_t branch = 0; op->outputs[i] == grown->source && found == NONE && branch < 2; branch++)
            found = grown_buffer(code, choice->blocks[branch], i, state);
    }
    return found;
}

static void place_buffers(clika_graph *compiled, program *code, bool bounded)
{
    for (int32_t i = 0; i < code->buffer_count; i++) {
        buffer *held = &code->buffers[i];
        if (!held->sized || code->steps[held->first].kind == STEP_LOOP)
            held->where = PLACED_ON_HEAP;
        else if (extent_depends_on_data(held->bytes))
            held->where = bounded ? PLACED_AT_BOUND : PLACED_ON_HEAP;
        held->bound = max_i64(extent_range(held->bytes).max, 0);
    }
    code->grown = ARENA_ARRAY(&compiled->memory, int32_t, compiled->link_count);
    for (size_t i = 0; i < compiled->link_count; i++) {
        const linked_state *link = &compiled->links[i];
        const value *state = code->slots[code->blocks[0].inputs[link->input]].source;
        code->grown[i] = link->tokens_first ? grown_buffer(code, 0, link->output, state) : NONE;
        if (code->grown[i] != NONE)
            code->buffers[code->grown[i]].where = PLACED_IN_STATE;
    }
}

static int64_t *buffer_sizes(const program *code, bool largest, arena *temporary)
{
    int64_t *sizes = ARENA_ARRAY(temporary, int64_t, (size_t)code->buffer_count);
    for (int32_t i = 0; i < code->buffer_count; i++) {
        extent bytes = code->buffers[i].bytes;
        sizes[i] = max_i64(largest ? extent_range(bytes).max : extent_typical(bytes), 0);
        if (code->buffers[i].where == PLACED_AT_BOUND)
            sizes[i] = code->buffers[i].bound;
    }
    return sizes;
}

/* ---- Heights ---- */

typedef struct peak {
    int64_t bytes;
    const node *op;
} peak;

static void raise_peak(const program *code, bool largest, arena *temporary, peak *highest)
{
    int64_t *sizes = buffer_sizes(code, largest, temporary);
    int64_t height = layout_offsets(code, sizes, ARENA_ARRAY(temporary, int64_t, (size_t)code->buffer_count));
    if (height >= highest->bytes)
        *highest = (peak){height, layout_peak(code, sizes, temporary)};
}

void use_profile(clika_graph *compiled, int64_t profile)
{
    expression_pool *pool = compiled->expressions;
    for (size_t i = 0; i < pool->count; i++) {
        expression *symbol = pool->all[i];
        if (symbol->kind != EXPRESSION_DIMENSION || symbol->depends_on_free)
            continue;
        const clika_dim_domain *domain = &compiled->rules.inputs[symbol->input].port.dims[symbol->axis];
        clika_range range = {domain->min, domain->opt, domain->max};
        if (profile != NONE)
            range = admission_range(&compiled->rules, (size_t)profile, (input_axis){symbol->input, symbol->axis});
        symbol->range = (interval){range.min, range.max};
        symbol->typical = range.opt;
    }
    expression_pool_update(pool);
}

static peak highest_peak(clika_graph *compiled, arena *temporary)
{
    peak highest = {0};
    bool strict = compiled->rules.strict;
    for (size_t profile = 0; profile < (strict ? compiled->rules.profile_count : 1); profile++) {
        use_profile(compiled, strict ? (int64_t)profile : NONE);
        for (int i = 0; i < compiled->program_count; i++)
            raise_peak(&compiled->programs[i], true, temporary, &highest);
    }
    use_profile(compiled, NONE);
    return highest;
}

/* A state holds what may be bound to it, and what a run may leave in it. */
static int64_t state_size(const clika_graph *compiled, const linked_state *link, bool largest)
{
    const program *code = &compiled->programs[GENERAL_PROGRAM];
    int32_t ends[] = {code->blocks[0].inputs[link->input], code->blocks[0].outputs[link->output]};
    int64_t size = 0;
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        const tensor_type *type = &code->slots[ends[i]].source->type;
        extent bytes = type->rank == RANK_UNKNOWN ? extent_of(0) : type_bytes(type);
        size = max_i64(size, largest ? extent_range(bytes).max : extent_typical(bytes));
    }
    return round_up(min_i64(size, MAX_TENSOR_BYTES), BUFFER_ALIGNMENT);
}

static size_t weight_bytes(const clika_graph *compiled, arena *temporary)
{
    map counted = {temporary};
    size_t bytes = 0;
    for (const program *code = compiled->programs; code < compiled->programs + compiled->program_count; code++) {
        for (int32_t i = 0; i < code->slot_count; i++) {
            const value *source = code->slots[i].source;
            void **seen = is_constant(source) ? map_slot(&counted, &source->type.data, sizeof(void *)) : NULL;
            if (seen && !*seen) {
                *seen = temporary;
                bytes += (size_t)type_bytes(&source->type).constant;
            }
        }
    }
    return bytes;
}

static clika_status check_limit(const clika_graph *compiled, const node *at_peak, clika_error *error)
{
    size_t limit = compiled->max_session_bytes;
    if (!compiled->usage.bounded || !limit || compiled->usage.session_bytes <= limit)
        return CLIKA_OK;
    error_set(error, CLIKA_OUT_OF_MEMORY, "a session needs %zu bytes, and max_session_bytes is %zu",
              compiled->usage.session_bytes, limit);
    if (at_peak)
        error_append(error, "; the peak is at node \"%s\" (%s)", at_peak->name, at_peak->source_op);
    return CLIKA_OUT_OF_MEMORY;
}

clika_status plan_memory(clika_graph *compiled, arena *temporary, clika_error *error)
{
    const char *reason = unbounded_input(compiled);
    for (int i = 0; !reason && i < compiled->program_count; i++)
        reason = unbounded_node(compiled, &compiled->programs[i]);
    bool bounded = !reason;
    for (int i = 0; i < compiled->program_count; i++) {
        program *code = &compiled->programs[i];
        place_buffers(compiled, code, bounded);
        layout_stack(code, buffer_sizes(code, bounded, temporary), &compiled->memory, temporary);
    }

    peak highest = {0};
    if (bounded)
        highest = highest_peak(compiled, temporary);
    else
        raise_peak(&compiled->programs[compiled->program_count - 1], false, temporary, &highest);
    compiled->arena_bytes = highest.bytes;
    int64_t total = saturating_add(highest.bytes, (int64_t)session_bookkeeping_bytes(compiled));
    compiled->state_bytes = ARENA_ARRAY(&compiled->memory, int64_t, compiled->link_count);
    for (size_t i = 0; i < compiled->link_count; i++) {
        compiled->state_bytes[i] = state_size(compiled, &compiled->links[i], bounded);
        total = saturating_add(total, compiled->state_bytes[i]);
    }
    compiled->usage = (clika_memory){weight_bytes(compiled, temporary), (size_t)total, bounded, bounded ? "" : reason};
    return check_limit(compiled, highest.op, error);
}
