#include "runtime/bound/bound.h"

#include "runtime/bound/runnable.h"
#include "runtime/compile/aliasing.h"
#include "runtime/execute/session.h"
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
    const operation *op = &current->op;
    bool uses = op->schema->flags & OP_ALLOCATES;
    for (int32_t i = 0; i < op->output_count; i++)
        uses |= op->output_dtypes[i] == CLIKA_STRING || dtype_is_container(op->output_dtypes[i]);
    return uses;
}

static const char *node_reason(clika_graph *compiled, const operation *op, const char *reason)
{
    return arena_format(&compiled->memory, "node \"%s\" (%s) %s", op->name, op->source_op, reason);
}

static const char *unbounded_node(clika_graph *compiled, const draft *made)
{
    const program *code = made->code;
    for (int32_t i = 0; i < code->buffer_count; i++) {
        const buffer_size *size = &made->sizes[i];
        const step *first = &code->steps[code->buffers[i].first];
        const operation *op = &first->op;
        if (uses_heap(first))
            return node_reason(compiled, op, "allocates as it runs");
        if (!size->known)
            return node_reason(compiled, op, "gives a rank that only the run knows");
        if (most_buffer_bytes(size) > MAX_RESERVED_BYTES && schema_is_custom(op->schema))
            return node_reason(compiled, op, "needs CLIKA_CUSTOM_MONOTONIC, and must accept its largest inputs");
        if (most_buffer_bytes(size) > MAX_RESERVED_BYTES)
            return node_reason(compiled, op,
                               extent_depends_on_data(size->bytes) ? "gives a size that depends on values"
                                                                   : "can need more than can be reserved");
    }
    return NULL;
}

/* ---- Placing buffers ---- */

static void place_buffers(clika_graph *compiled, const draft *made, bool bounded)
{
    program *code = made->code;
    for (int32_t i = 0; i < code->buffer_count; i++) {
        buffer *held = &code->buffers[i];
        if (!made->sizes[i].known)
            held->where = PLACED_ON_HEAP;
        else if (extent_depends_on_data(made->sizes[i].bytes))
            held->where = bounded ? PLACED_AT_BOUND : PLACED_ON_HEAP;
        held->bound = most_buffer_bytes(&made->sizes[i]);
    }
    code->grown = ARENA_ARRAY(&compiled->memory, int32_t, compiled->link_count);
    for (size_t i = 0; i < compiled->link_count; i++) {
        const linked_state *link = &compiled->links[i];
        int32_t state = code->blocks[0].inputs[link->input];
        code->grown[i] = link->tokens_first ? grown_buffer(code, 0, link->output, state) : NONE;
        if (code->grown[i] != NONE)
            code->buffers[code->grown[i]].where = PLACED_IN_STATE;
    }
}

static void fill_in_sizes(const draft *made, bool largest, int64_t *sizes)
{
    const program *code = made->code;
    for (int32_t i = 0; i < code->buffer_count; i++) {
        sizes[i] = largest ? most_buffer_bytes(&made->sizes[i]) : max_i64(extent_typical(made->sizes[i].bytes), 0);
        if (code->buffers[i].where == PLACED_AT_BOUND)
            sizes[i] = code->buffers[i].bound;
    }
}

static int64_t *buffer_sizes(const draft *made, bool largest, arena *temporary)
{
    int64_t *sizes = ARENA_ARRAY(temporary, int64_t, (size_t)made->code->buffer_count);
    fill_in_sizes(made, largest, sizes);
    return sizes;
}

/* ---- Heights ---- */

typedef struct peak {
    int64_t bytes;
    const operation *op;
} peak;

typedef struct stack_measure {
    const draft *made;
    bool largest;
    int64_t *sizes, *offsets;
} stack_measure;

static int64_t stack_height(void *context)
{
    const stack_measure *job = context;
    fill_in_sizes(job->made, job->largest, job->sizes);
    return layout_offsets(job->made->code, job->sizes, job->offsets);
}

static void raise_peak(const drafts *work, const draft *made, bool largest, peak *highest)
{
    arena *temporary = work->temporary;
    stack_measure job = {made, largest, buffer_sizes(made, largest, temporary), buffer_sizes(made, largest, temporary)};
    budget_list budgets = largest ? work->budgets : (budget_list){0};
    int64_t height = most_within_budgets(work->expressions, budgets, stack_height, &job, temporary);
    if (height >= highest->bytes)
        *highest = (peak){height, layout_peak(made->code, job.sizes, temporary)};
}

void use_profile(expression_pool *pool, const admission *rules, int64_t profile)
{
    for (size_t i = 0; i < pool->count; i++) {
        expression *symbol = pool->all[i];
        if (symbol->kind != EXPRESSION_DIMENSION || symbol->depends_on_free)
            continue;
        const clika_dim_domain *domain = &rules->inputs[symbol->input].port.dims[symbol->axis];
        clika_range range = {domain->min, domain->opt, domain->max};
        if (profile != NONE)
            range = admission_range(rules, (size_t)profile, (input_axis){symbol->input, symbol->axis});
        symbol->range = (interval){range.min, range.max};
        symbol->typical = range.opt;
    }
    expression_pool_update(pool);
}

static peak highest_peak(const drafts *work)
{
    const clika_graph *compiled = work->compiled;
    peak highest = {0};
    bool strict = compiled->rules.strict;
    for (size_t profile = 0; profile < (strict ? compiled->rules.profile_count : 1); profile++) {
        use_profile(work->expressions, &compiled->rules, strict ? (int64_t)profile : NONE);
        for (int i = 0; i < compiled->program_count; i++)
            raise_peak(work, &work->programs[i], true, &highest);
    }
    use_profile(work->expressions, &compiled->rules, NONE);
    return highest;
}

static int64_t highest_value(void *context)
{
    return extent_range(*(const extent *)context).max;
}

/* A state holds what may be bound to it, and what a run may leave in it. */
static int64_t state_size(const drafts *work, const linked_state *link, bool largest)
{
    const draft *general = &work->programs[GENERAL_PROGRAM];
    const program *code = general->code;
    int32_t ends[] = {code->blocks[0].inputs[link->input], code->blocks[0].outputs[link->output]};
    int64_t size = 0;
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        const tensor_type *type = &general->values[ends[i]]->type;
        extent bytes = type->rank == RANK_UNKNOWN ? extent_of(0) : type_bytes(type);
        if (largest)
            size = max_i64(
                size, most_within_budgets(work->expressions, work->budgets, highest_value, &bytes, work->temporary));
        else
            size = max_i64(size, extent_typical(bytes));
    }
    return round_up(min_i64(size, MAX_TENSOR_BYTES), BUFFER_ALIGNMENT);
}

static size_t weight_bytes(const drafts *work)
{
    map counted = {work->temporary};
    size_t bytes = 0;
    for (const draft *made = work->programs; made < work->programs + work->compiled->program_count; made++) {
        for (int32_t i = 0; i < made->code->slot_count; i++) {
            const value *source = made->values[i];
            void **seen = is_constant(source) ? map_slot(&counted, &source->type.data, sizeof(void *)) : NULL;
            if (seen && !*seen) {
                *seen = &counted;
                bytes += (size_t)type_bytes(&source->type).constant;
            }
        }
    }
    return bytes;
}

static clika_status check_limit(const clika_graph *compiled, const operation *at_peak, clika_error *error)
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

clika_status plan_memory(const drafts *work, clika_error *error)
{
    clika_graph *compiled = work->compiled;
    arena *temporary = work->temporary;
    const char *reason = unbounded_input(compiled);
    for (int i = 0; !reason && i < compiled->program_count; i++) {
        limit_to_runnable_shapes(work, &work->programs[i]);
        reason = unbounded_node(compiled, &work->programs[i]);
    }
    bool bounded = !reason;
    for (int i = 0; i < compiled->program_count; i++) {
        const draft *made = &work->programs[i];
        place_buffers(compiled, made, bounded);
        layout_stack(made->code, buffer_sizes(made, bounded, temporary), &compiled->memory, temporary);
    }

    peak highest = {0};
    if (bounded)
        highest = highest_peak(work);
    else
        raise_peak(work, &work->programs[compiled->program_count - 1], false, &highest);
    compiled->arena_bytes = highest.bytes;
    int64_t total = saturating_add(highest.bytes, (int64_t)session_bookkeeping_bytes(compiled));
    compiled->state_bytes = ARENA_ARRAY(&compiled->memory, int64_t, compiled->link_count);
    for (size_t i = 0; i < compiled->link_count; i++) {
        compiled->state_bytes[i] = state_size(work, &compiled->links[i], bounded);
        total = saturating_add(total, compiled->state_bytes[i]);
    }
    compiled->usage = (clika_memory){weight_bytes(work), (size_t)total, bounded, bounded ? "" : reason};
    return check_limit(compiled, highest.op, error);
}
