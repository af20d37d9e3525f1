#include "graph/passes/links.h"

#include <string.h>

#include "graph/ir/edit.h"
#include "graph/passes/caches.h"
#include "graph/rewriter/rewrite.h"
#include "spec/operators/attention.h"
#include "spec/operators/movement.h"
#include "spec/text/spelling.h"

/* ---- Resolving links ---- */

static clika_status resolve_link(const graph *target, const admission *rules, const state_link *named,
                                 linked_state *link, clika_error *error)
{
    *link = (linked_state){STATE_PLAIN, admission_find_input(rules, named->input), -1};
    nearest_name input = {named->input};
    for (size_t i = 0; i < rules->input_count; i++)
        nearest_name_offer(&input, rules->inputs[i].port.name);
    if (link->input < 0)
        return nearest_name_refuse_port(&input, "link", "input", error);

    const model_graph *declared = &target->model->graph;
    nearest_name output = {named->output};
    for (size_t i = 0; i < declared->output_count; i++) {
        nearest_name_offer(&output, declared->outputs[i].name);
        if (link->output < 0 && strcmp(declared->outputs[i].name, named->output) == 0)
            link->output = (int32_t)i;
    }
    return link->output < 0 ? nearest_name_refuse_port(&output, "link", "output", error) : CLIKA_OK;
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

static int32_t find_branch_input(const admission *rules)
{
    int32_t input = admission_find_input(rules, "use_cache_branch");
    return input >= 0 && dtype_of_port(&rules->inputs[input].port) == CLIKA_BOOL ? input : -1;
}

/* ---- Growing in place ---- */

/* Between a cache as it is declared and as it is stored. */
typedef struct cache_form {
    const linked_state *link;
    transpose_attrs to_stored, to_declared;
} cache_form;

static value *encoded(builder *b, const cache_form *form, value *heads)
{
    return form->link->coded ? BUILD_WITH(b, "clika.EncodeHeads", &(head_coding_attrs){form->link->coded}, heads)
                             : heads;
}

static value *as_stored(builder *b, const cache_form *form, value *declared)
{
    return encoded(b, form, BUILD_WITH(b, "Transpose", &form->to_stored, declared));
}

/* Attention absorbs both nodes. */
static value *as_declared(builder *b, const cache_form *form, value *stored)
{
    if (form->link->coded)
        stored = BUILD_WITH(b, "clika.DecodeHeads", &(head_coding_attrs){form->link->plain}, stored);
    return BUILD_WITH(b, "Transpose", &form->to_declared, stored);
}

static value *append_to_stored(builder *b, const node *append, value *stored, const cache_form *form)
{
    value *const *inputs = append->inputs;
    if (node_is(append, "Concat"))
        return BUILD_WITH(b, "Concat", &(concat_attrs){.axis = 0}, stored, as_stored(b, form, inputs[1]));
    return BUILD_WITH(b, "clika.WriteCache", &(write_cache_attrs){.tokens_first = true}, stored,
                      encoded(b, form, inputs[CACHE_ADDED]), inputs[CACHE_STARTS], inputs[CACHE_LENGTH],
                      inputs[CACHE_ENDS]);
}

static cache_form form_of(const linked_state *link, int32_t rank)
{
    cache_form form = {link, {.perm.count = rank}, {.perm.count = rank}};
    for (int32_t axis = 0; axis < rank; axis++) {
        form.to_stored.perm.at[axis] = declared_axis(link, axis);
        form.to_declared.perm.at[declared_axis(link, axis)] = axis;
    }
    return form;
}

static tensor_type stored_type(const linked_state *link, const tensor_type *declared)
{
    tensor_type type = *declared;
    for (int32_t axis = 0; axis < type.rank; axis++)
        type.shape[axis] = declared->shape[declared_axis(link, axis)];
    if (link->coded) {
        type.dtype = link->coded;
        type.shape[type.rank - 1] = extent_plus(type.shape[type.rank - 1], head_trailer(link->coded));
    }
    return type;
}

static node *planned_append(const block *owner, int32_t output, const value *past)
{
    node *append = appending_node(owner->outputs[output], past);
    return append && !append->deferred && append->owner == owner ? append : NULL;
}

/* Has a block give the cache in its stored order: by appending on axis 0, between Transposes that attention absorbs, or
 * else by transposing what it gave. */
static void give_stored(builder *b, int32_t output, const value *past, value *stored, const cache_form *form)
{
    node *append = planned_append(b->block, output, past);
    b->before = append;
    value *grown = append ? append_to_stored(b, append, stored, form) : as_stored(b, form, b->block->outputs[output]);
    if (append)
        value_replace(b->graph, append->outputs[0], as_declared(b, form, grown));
    block_set_output(b->graph, b->block, output, grown);
}

/* Which output of a merged decoder's If this is, if a branch appends to past and nothing else reads it; or -1. */
static int32_t appending_choice(value **present, const value *past)
{
    while (produced_by(*present, "Identity") && (*present)->uses == 1)
        *present = (*present)->producer->inputs[0];
    const node *choice = produced_by(*present, "If");
    if (!choice || (*present)->uses != 1 || (*present)->type.rank != past->type.rank)
        return -1;
    int32_t output = 0;
    while (choice->outputs[output] != *present)
        output++;
    bool appends = planned_append(choice->blocks[0], output, past) || planned_append(choice->blocks[1], output, past);
    return appends ? output : -1;
}

static clika_status store_tokens_first(graph *target, linked_state *link, clika_dtype kv_dtype, clika_error *error)
{
    block *main = &target->main;
    value *past = main->inputs[link->input];
    value *present = main->outputs[link->output];
    const node *append = planned_append(main, link->output, past);
    int32_t chosen = append ? -1 : appending_choice(&present, past);
    if (link->kind != STATE_CACHE || (!append && chosen < 0))
        return CLIKA_OK;

    link->tokens_first = true;
    if (kv_dtype != past->type.dtype && dtype_in(past->type.dtype, TYPE(F32) | TYPES_HALF) &&
        link->token_axis < past->type.rank - 1) {
        link->coded = kv_dtype;
        link->plain = past->type.dtype;
    }
    cache_form form = form_of(link, past->type.rank);
    tensor_type type = stored_type(link, &past->type);
    value *stored = main->inputs[link->input] = value_create(target, VALUE_INPUT, &type);
    const node *source = append ? append : present->producer;
    builder b = {target, main, main->first, source->name, source->source_op, .error = error};
    value *declared_past = as_declared(&b, &form, stored);
    if (append) {
        give_stored(&b, link->output, past, stored, &form);
    } else {
        for (int32_t branch = 0; branch < source->block_count; branch++) {
            b.block = source->blocks[branch];
            give_stored(&b, chosen, past, stored, &form);
        }
        present->type = stored_type(link, &present->type);
        block_set_output(target, main, link->output, present);
    }
    value_replace(target, past, declared_past);
    return b.status;
}

clika_status graph_link_state(graph *target, admission *rules, const clika_specs *specs, clika_dtype kv_dtype,
                              linked_state **links, size_t *count, clika_error *error)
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
        (*links)[i].branch_input = (*links)[i].kind == STATE_CROSS_CACHE ? find_branch_input(rules) : -1;
        TRY(store_tokens_first(target, &(*links)[i], kv_dtype, error));
    }
    apply_rules(target, (const rewrite_rule *const[]){NULL});
    return CLIKA_OK;
}
