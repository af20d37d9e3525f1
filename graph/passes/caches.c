#include "graph/passes/caches.h"

#include <string.h>

#include "spec/base/integers.h"
#include "spec/extents/expression.h"
#include "spec/operators/attention.h"
#include "spec/operators/movement.h"

enum { NO_AXIS = -1 };

/* What follows the stem of a cache's name, such as "0.decoder.key"; NULL for any other name. */
static const char *cache_suffix(const char *name, const char *stem)
{
    static const char *const infixes[] = {"_key_values", "_key_value", ""};
    if (strncmp(name, stem, strlen(stem)) != 0)
        return NULL;
    name += strlen(stem);
    for (size_t i = 0; i < COUNT_OF(infixes); i++) {
        size_t length = strlen(infixes[i]);
        bool fits = strncmp(name, infixes[i], length) == 0 && (name[length] == '.' || name[length] == '_');
        /* Every cache names its layer, which tells it from an input such as past_sequence_length. */
        if (fits && strpbrk(name + length, "0123456789"))
            return name + length + 1;
    }
    return NULL;
}

bool is_past_name(const char *name)
{
    return cache_suffix(name, "past") != NULL;
}

static const value *without_identities(const value *result)
{
    while (produced_by(result, "Identity"))
        result = result->producer->inputs[0];
    return result;
}

node *appending_node(const value *present, const value *past)
{
    node *op = without_identities(present)->producer;
    bool appends = (node_is(op, "Concat") && op->input_count == 2) || node_is(op, "clika.WriteCache");
    return appends && without_identities(op->inputs[0]) == past ? op : NULL;
}

/* Looks into the branches of a merged decoder too. */
static int32_t appended_axis(const value *present, const value *past)
{
    const node *append = appending_node(present, past);
    int64_t axis = node_is(append, "Concat") ? ((const concat_attrs *)append->attrs)->axis : ROLE_TOKEN;
    if (append && axis >= -past->type.rank && axis < past->type.rank)
        return wrap_axis(axis, past->type.rank);

    present = without_identities(present);
    const node *choice = produced_by(present, "If");
    int32_t found = NO_AXIS;
    for (int32_t i = 0; choice && i < choice->output_count; i++) {
        for (int32_t branch = 0; choice->outputs[i] == present && found == NO_AXIS && branch < 2; branch++)
            found = appended_axis(choice->blocks[branch]->outputs[i], past);
    }
    return found;
}

static int32_t only_changed_axis(const tensor_type *present, const tensor_type *past)
{
    int32_t found = NO_AXIS;
    for (int32_t axis = 0; present->rank == past->rank && axis < past->rank; axis++) {
        if (extent_same(extent_simplify(present->shape[axis]), extent_simplify(past->shape[axis])))
            continue;
        if (found != NO_AXIS)
            return NO_AXIS;
        found = axis;
    }
    return found;
}

/* Where the graph does not show it, the token axis is the dynamic one that is not the batch. */
static int32_t only_later_dynamic_axis(const clika_port *declared, const tensor_type *past)
{
    int32_t dynamic[CLIKA_MAX_RANK];
    int32_t count = 0;
    for (int32_t axis = 0; axis < declared->rank; axis++) {
        if (declared->dims[axis].kind != CLIKA_DIM_FIXED)
            dynamic[count++] = axis;
    }
    /* The size of a head may be a symbol too. */
    if (count == 3 && dynamic[2] == past->rank - 1 && extent_is_constant(extent_simplify(past->shape[dynamic[2]])))
        count--;
    return count == 2 || (count == 1 && dynamic[0] > 0) ? dynamic[count - 1] : NO_AXIS;
}

static const clika_port *declared_input(const clika_model *model, const char *name)
{
    const clika_port *port = model->graph.inputs;
    while (strcmp(port->name, name) != 0)
        port++;
    return port;
}

static int32_t token_axis(const graph *source, const linked_state *cache, const char *name)
{
    const value *past = source->main.inputs[cache->input];
    const value *present = source->main.outputs[cache->output];
    int32_t axis = appended_axis(present, past);
    if (axis == NO_AXIS && cache->kind == STATE_CACHE)
        axis = only_changed_axis(&present->type, &past->type);
    if (axis == NO_AXIS)
        axis = only_later_dynamic_axis(declared_input(source->model, name), &past->type);
    /* An encoder with a fixed length leaves its caches no axis to find, and they need none. */
    return axis == NO_AXIS && cache->kind == STATE_CROSS_CACHE && past->type.rank > 0 ? 0 : axis;
}

static void note_fault(size_t *faults, clika_error *error, const char *name, const char *fault)
{
    if ((*faults)++ == 0)
        error_set(error, CLIKA_INVALID_SPECS, "some of the decoder's caches are not recognised");
    error_append(error, "%s \"%s\" %s", *faults == 1 ? ":" : ";", name, fault);
}

clika_status find_caches(const graph *source, const admission *rules, linked_state **caches, size_t *count,
                         clika_error *error)
{
    const model_graph *declared = &source->model->graph;
    map presents = {source->memory};
    for (size_t i = 0; i < declared->output_count; i++) {
        const char *suffix = cache_suffix(declared->outputs[i].name, "present");
        if (suffix)
            *map_name_slot(&presents, suffix) = (void *)&declared->outputs[i];
    }

    size_t faults = 0;
    size_t growing = 0;
    for (int32_t i = 0; i < (int32_t)rules->input_count; i++) {
        const char *name = rules->inputs[i].port.name;
        const char *suffix = cache_suffix(name, "past");
        if (!suffix)
            continue;
        bool crosses = strstr(suffix, "encoder") || strstr(suffix, "cross");
        void **present = map_name_slot(&presents, suffix);
        if (!*present) {
            if (!crosses)
                note_fault(&faults, error, name, "has no matching output");
            continue;
        }
        int32_t output = (int32_t)((const clika_port *)*present - declared->outputs);
        *present = NULL;
        linked_state cache = {crosses ? STATE_CROSS_CACHE : STATE_CACHE, i, output};
        cache.token_axis = token_axis(source, &cache, name);
        if (cache.token_axis == NO_AXIS)
            note_fault(&faults, error, name, "has no axis that is seen to grow");
        growing += !crosses;
        ARENA_APPEND(source->memory, *caches, *count, cache);
    }
    if (growing == 0 && faults == 0)
        return error_set(
            error, CLIKA_INVALID_SPECS,
            "the model has no key/value caches, such as an input past_key_values.0.key with an output present.0.key");

    for (size_t i = 0; i < declared->output_count; i++) {
        const char *suffix = cache_suffix(declared->outputs[i].name, "present");
        if (suffix && map_find_name(&presents, suffix))
            note_fault(&faults, error, declared->outputs[i].name, "has no matching input");
    }
    return faults ? CLIKA_INVALID_SPECS : CLIKA_OK;
}
