#include "graph/links.h"

#include <string.h>

#include "graph/caches.h"
#include "graph/edit.h"
#include "graph/rewrite.h"
#include "spec/operators/attention.h"
#include "spec/operators/movement.h"
#include "spec/spelling.h"

/* ---- Resolving links ---- */

static clika_status refuse_name(const nearest_name *search, const char *role, clika_error *error)
{
    error_set(error, CLIKA_INVALID_SPECS, "a link names the %s \"%s\", which the model does not have", role,
              search->wanted);
    return nearest_name_suggest(search, CLIKA_INVALID_SPECS, error);
}

static clika_status resolve_link(const graph *target, const admission *rules, const state_link *named,
                                 linked_state *link, clika_error *error)
{
    *link = (linked_state){STATE_PLAIN, admission_find_input(rules, named->input), -1};
    nearest_name input = {named->input};
    for (size_t i = 0; i < rules->input_count; i++)
        nearest_name_offer(&input, rules->inputs[i].port.name);
    if (link->input < 0)
        return refuse_name(&input, "input", error);

    const model_graph *declared = &target->model->graph;
    nearest_name output = {named->output};
    for (size_t i = 0; i < declared->output_count; i++) {
        nearest_name_offer(&output, declared->outputs[i].name);
        if (link->output < 0 && strcmp(declared->outputs[i].name, named->output) == 0)
            link->output = (int32_t)i;
    }
    return link->output < 0 ? refuse_name(&output, "output", error) : CLIKA_OK;
}

static const char *link_fault(const tensor_type *input, const tensor_type *output)
{
    if (input->dtype != output->dtype)
        return "their types differ";
    if (dtype_is_container(input->dtype) || dtype_in(input->dtype, TYPE(STRING) | TYPES_PACKED))
        return "state cannot hold containers, strings or packed types";
    if (input->rank == RANK_UNKNOWN)
        return "the input's rank is unknown, so it needs an entry";
    if (output->rank != RANK_UNKNOWN && output->rank != input->rank)
        return "their ranks differ";
    for (int32_t axis = 0; axis < output->rank; axis++) {
        extent given = output->shape[axis];
        if (extent_is_constant(given) && extent_is_constant(input->shape[axis]) &&
            !extent_same(given, input->shape[axis]))
            return "their fixed extents differ";
    }
    return NULL;
}

static clika_status check_links(const graph *target, admission *rules, const linked_state *links, size_t count,
                                clika_error *error)
{
    bool *output_linked = ARENA_ARRAY(target->memory, bool, (size_t)target->main.output_count);
    for (const linked_state *link = links; link < links + count; link++) {
        clika_port *port = &rules->inputs[link->input].port;
        const char *fault =
            link_fault(&target->main.inputs[link->input]->type, &target->main.outputs[link->output]->type);
        if (port->linked || output_linked[link->output])
            fault = "one of them has another link";
        if (fault)
            return error_set(error, CLIKA_INVALID_SPECS, "cannot link output \"%s\" to input \"%s\": %s",
                             target->model->graph.outputs[link->output].name, port->name, fault);
        port->linked = output_linked[link->output] = true;
    }
    return CLIKA_OK;
}

static bool is_listed(const linked_state *link, const linked_state *links, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (links[i].input == link->input && links[i].output == link->output)
            return true;
    }
    return false;
}

/* ---- Where a cache gets its first shape ---- */

/* How good a guide to a cache's axis another input's axis is; 0: none. */
static int guide_quality(const admission *rules, input_axis cached, input_axis guide, bool is_batch)
{
    const admitted_input *cache = &rules->inputs[cached.input];
    const admitted_input *other = &rules->inputs[guide.input];
    input_axis leader = cache->leaders[cached.axis];
    if (leader.input == other->leaders[guide.axis].input && leader.axis == other->leaders[guide.axis].axis)
        return 3;
    if (!is_batch || guide.axis != 0 || other->port.rank < 2)
        return 0;
    return strcmp(cache->port.dims[cached.axis].name, other->port.dims[0].name) == 0 ? 2 : 1;
}

static input_axis best_guide(const admission *rules, input_axis cached, bool is_batch)
{
    input_axis best = {-1, -1};
    int best_quality = 0;
    for (input_axis at = {0}; (size_t)at.input < rules->input_count; at.input++) {
        const clika_port *port = &rules->inputs[at.input].port;
        for (at.axis = 0; !port->linked && port->kind == CLIKA_PORT_TENSOR && at.axis < port->rank; at.axis++) {
            int quality = guide_quality(rules, cached, at, is_batch);
            if (quality > best_quality)
                best = at;
            best_quality = quality > best_quality ? quality : best_quality;
        }
    }
    return best;
}

static void choose_guides(const admission *rules, linked_state *link)
{
    const clika_port *port = &rules->inputs[link->input].port;
    bool batch_seen = false;
    for (int32_t axis = 0; axis < port->rank; axis++) {
        link->follows[axis] = (input_axis){-1, -1};
        if (link->kind == STATE_PLAIN || port->dims[axis].kind == CLIKA_DIM_FIXED)
            continue;
        bool is_batch = !batch_seen && (axis != link->token_axis || (axis == 0 && link->kind == STATE_CROSS_CACHE));
        link->follows[axis] = best_guide(rules, (input_axis){link->input, axis}, is_batch);
        batch_seen |= is_batch;
    }
}

/* ---- Growing in place ---- */

static value *append_to_stored(builder *b, const node *append, value *stored, const transpose_attrs *to_stored)
{
    value *const *inputs = append->inputs;
    if (node_is(append, "Concat"))
        return BUILD_WITH(b, "Concat", &(concat_attrs){.axis = 0}, stored,
                          BUILD_WITH(b, "Transpose", to_stored, inputs[1]));
    return BUILD_WITH(b, "clika.WriteCache", &(write_cache_attrs){.tokens_first = true}, stored, inputs[CACHE_ADDED],
                      inputs[CACHE_STARTS], inputs[CACHE_LENGTH]);
}

/* Appending to a cache becomes appending on axis 0 of the stored cache, between Transposes that attention absorbs. */
static clika_status store_tokens_first(graph *target, linked_state *link, clika_error *error)
{
    block *main = &target->main;
    value *past = main->inputs[link->input];
    node *append = appending_node(main->outputs[link->output], past);
    if (link->kind != STATE_CACHE || !append || append->deferred)
        return CLIKA_OK;

    link->tokens_first = true;
    tensor_type stored_type = past->type;
    transpose_attrs to_stored = {.perm.count = stored_type.rank};
    transpose_attrs to_declared = to_stored;
    for (int32_t axis = 0; axis < stored_type.rank; axis++) {
        to_stored.perm.at[axis] = declared_axis(link, axis);
        to_declared.perm.at[declared_axis(link, axis)] = axis;
        stored_type.shape[axis] = past->type.shape[declared_axis(link, axis)];
    }
    value *stored = main->inputs[link->input] = value_create(target, VALUE_INPUT, &stored_type);

    builder b = {target, main, append, append->name, append->source_op, .error = error};
    value *grown = append_to_stored(&b, append, stored, &to_stored);
    value *present = BUILD_WITH(&b, "Transpose", &to_declared, grown);
    b.before = main->first;
    value *declared_past = BUILD_WITH(&b, "Transpose", &to_declared, stored);
    TRY(b.status);

    value_replace(target, past, declared_past);
    value_replace(target, append->outputs[0], present);
    block_set_output(target, main, link->output, grown);
    return CLIKA_OK;
}

clika_status graph_link_state(graph *target, admission *rules, const clika_specs *specs, linked_state **links,
                              size_t *count, clika_error *error)
{
    if (specs_links_kv(specs))
        TRY(find_caches(target, rules, links, count, error));
    for (size_t i = 0; specs_link(specs, i); i++) {
        linked_state link;
        TRY(resolve_link(target, rules, specs_link(specs, i), &link, error));
        if (!is_listed(&link, *links, *count))
            ARENA_APPEND(target->memory, *links, *count, link);
    }
    if (*count == 0)
        return CLIKA_OK;
    TRY(check_links(target, rules, *links, *count, error));
    for (size_t i = 0; i < *count; i++) {
        choose_guides(rules, &(*links)[i]);
        TRY(store_tokens_first(target, &(*links)[i], error));
    }
    apply_rules(target, (const rewrite_rule *const[]){NULL});
    return CLIKA_OK;
}
