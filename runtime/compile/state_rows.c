#include "runtime/compile/state_rows.h"

#include <string.h>

/* ---- The batch ---- */

/* The first axis of the host's first input that has more than one, such as the tokens; NULL if there is none. */
static const clika_dim_domain *request_batch(const admission *rules)
{
    for (size_t i = 0; i < rules->input_count; i++) {
        const clika_port *port = &rules->inputs[i].port;
        if (!port->linked && port->kind == CLIKA_PORT_TENSOR && port->rank > 1)
            return &port->dims[0];
    }
    return NULL;
}

static bool has_same_name(const clika_dim_domain *own, const clika_dim_domain *batch)
{
    return batch && batch->name[0] && strcmp(own->name, batch->name) == 0;
}

static bool is_dynamic(const clika_dim_domain *own, const clika_dim_domain *batch)
{
    (void)batch;
    return own->kind != CLIKA_DIM_FIXED;
}

static bool has_same_extent(const clika_dim_domain *own, const clika_dim_domain *batch)
{
    return batch && own->kind == CLIKA_DIM_FIXED && batch->kind == CLIKA_DIM_FIXED && own->min == batch->min;
}

typedef bool axis_test(const clika_dim_domain *own, const clika_dim_domain *batch);

/* The first axis from this one on that passes; BATCH_NONE if there is none. */
static int32_t find_axis(const admission *rules, const linked_state *link, int32_t first, axis_test *passes)
{
    const clika_port *port = &rules->inputs[link->input].port;
    for (int32_t axis = first; axis < port->rank; axis++) {
        /* A cross cache with no axis of tokens to be seen has 0 in its place. */
        bool holds_tokens = link->kind != STATE_PLAIN && axis == link->token_axis;
        if (holds_tokens && (link->kind == STATE_CACHE || axis > 0))
            continue;
        if (passes(&port->dims[axis], request_batch(rules)))
            return axis;
    }
    return BATCH_NONE;
}

static int32_t find_batch_axis(const admission *rules, const linked_state *link)
{
    enum { PLAIN_CACHE_RANK = 4 };
    int32_t named = find_axis(rules, link, 0, has_same_name);
    if (named != BATCH_NONE)
        return named;
    int32_t dynamic = find_axis(rules, link, 0, is_dynamic);
    int32_t equal = find_axis(rules, link, 0, has_same_extent);
    if (link->kind == STATE_PLAIN)
        return dynamic == BATCH_NONE && equal == BATCH_NONE ? BATCH_NONE : BATCH_UNKNOWN;
    if (equal == BATCH_NONE)
        return dynamic == BATCH_NONE ? BATCH_UNKNOWN : dynamic;
    /* A cache of higher rank may stack its keys and values ahead of the batch. */
    bool leads = equal == 0 && rules->inputs[link->input].port.rank <= PLAIN_CACHE_RANK;
    return leads || find_axis(rules, link, equal + 1, has_same_extent) == BATCH_NONE ? equal : BATCH_UNKNOWN;
}

/* ---- Shared rows ---- */

static bool step_takes_shared_rows(const program *code, const step *reader, int32_t state)
{
    for (int32_t i = 0; i < reader->op.input_count; i++) {
        if (code->operands[reader->operands + (size_t)i] != state)
            continue;
        const op_kernel *kernel = reader->kernel;
        if (reader->deferred || !kernel || !kernel->takes_shared_rows ||
            !kernel->takes_shared_rows(reader->op.attrs, i))
            return false;
    }
    return true;
}

static bool program_takes_shared_rows(const program *code, int32_t input)
{
    int32_t state = code->blocks[0].inputs[input];
    bool takes = code->slots[state].planned;
    for (const step *reader = code->steps; takes && reader < code->steps + code->step_count; reader++)
        takes = reader->kind == STEP_END || step_takes_shared_rows(code, reader, state);
    for (const program_block *giver = code->blocks; takes && giver < code->blocks + code->block_count; giver++) {
        for (int32_t i = 0; i < giver->output_count; i++)
            takes &= giver->outputs[i] != state;
    }
    return takes;
}

void describe_state_rows(clika_graph *compiled)
{
    for (linked_state *link = compiled->links; link < compiled->links + compiled->link_count; link++) {
        link->batch_axis = find_batch_axis(&compiled->rules, link);
        link->shares_rows = link->kind == STATE_CROSS_CACHE && link->batch_axis == 0;
        for (int i = 0; link->shares_rows && i < compiled->program_count; i++)
            link->shares_rows = program_takes_shared_rows(&compiled->programs[i], link->input);
    }
}
