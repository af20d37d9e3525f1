#include "graph/passes/state_extents.h"

#include <string.h>

#include "graph/passes/caches.h"
#include "spec/extents/expression.h"

static bool has_caches(const admission *rules, const clika_specs *specs)
{
    return specs_links_kv(specs) || rules->decoder_count > 0;
}

static bool is_state(const admission *rules, const clika_specs *specs, const clika_port *port)
{
    for (size_t i = 0; specs_link(specs, i); i++) {
        if (strcmp(specs_link(specs, i)->input, port->name) == 0)
            return true;
    }
    return has_caches(rules, specs) && is_past_name(port->name);
}

bool state_may_hide_extents(const admission *rules, const clika_specs *specs)
{
    for (const admitted_input *input = rules->inputs; input < rules->inputs + rules->input_count; input++) {
        const clika_port *port = &input->port;
        int32_t dynamic = 0;
        for (int32_t axis = 1; axis < port->rank; axis++) {
            if (port->dims[axis].kind != CLIKA_DIM_FIXED && (++dynamic > 1 || axis == port->rank - 1) &&
                is_state(rules, specs, port))
                return true;
        }
    }
    return false;
}

/* Those that a node outside any branch requires. */
static void fix_required_extents(const graph *shaped, admission *rules, int32_t input)
{
    const tensor_type *type = &shaped->main.inputs[input]->type;
    for (int32_t axis = 0; axis < type->rank; axis++) {
        const extent size = extent_simplify(type->shape[axis]);
        if (extent_is_constant(size))
            admission_fix_axis(rules, (input_axis){input, axis}, size.constant);
    }
}

/* A cache that grows keeps its other extents, so its output shows them even if only a branch reads it. */
static void fix_kept_extents(const graph *shaped, admission *rules, const linked_state *cache)
{
    const clika_port *port = &rules->inputs[cache->input].port;
    const tensor_type *present = &shaped->main.outputs[cache->output]->type;
    for (int32_t axis = 0; present->rank == port->rank && axis < port->rank; axis++) {
        const extent size = extent_simplify(present->shape[axis]);
        if (axis != cache->token_axis && port->dims[axis].kind == CLIKA_DIM_FREE && extent_is_constant(size))
            admission_fix_axis(rules, (input_axis){cache->input, axis}, size.constant);
    }
}

void fix_state_extents(const graph *shaped, admission *rules, const clika_specs *specs)
{
    for (int32_t input = 0; input < (int32_t)rules->input_count; input++) {
        const clika_port *port = &rules->inputs[input].port;
        if (port->kind == CLIKA_PORT_TENSOR && is_state(rules, specs, port))
            fix_required_extents(shaped, rules, input);
    }
    linked_state *caches = NULL;
    size_t count = 0;
    clika_error ignored; /* linking reports it */
    if (!has_caches(rules, specs) || find_caches(shaped, rules, &caches, &count, &ignored) != CLIKA_OK)
        return;
    for (const linked_state *cache = caches; cache < caches + count; cache++) {
        if (cache->kind == STATE_CACHE)
            fix_kept_extents(shaped, rules, cache);
    }
}
