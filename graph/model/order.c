#include "graph/model/order.h"

#include "spec/base/map.h"

typedef struct vertex {
    ordered_node node; /* first, so that a need is a vertex too */
    size_t needs_seen;
    struct vertex *needed_by; /* the way back, during the search */
    enum { UNSEEN, OPEN, PLACED } state;
} vertex;

/* The names that a subgraph defines, which hide those around it. */
typedef struct shadow {
    map names;
    const struct shadow *outer;
} shadow;

const char *model_node_label(const model_node *source)
{
    for (int32_t i = 0; !source->name[0] && i < source->output_count; i++) {
        if (source->outputs[i][0])
            return source->outputs[i];
    }
    return source->name;
}

static void add_need(const map *producers, const shadow *hidden, const char *name, vertex *user)
{
    for (; hidden; hidden = hidden->outer) {
        if (map_find_name(&hidden->names, name))
            return;
    }
    vertex *producer = map_find_name(producers, name);
    if (producer)
        ARENA_APPEND(producers->memory, user->node.needs, user->node.need_count, &producer->node);
}

static void add_node_needs(const map *producers, const shadow *hidden, const model_node *source, vertex *user);

static void add_subgraph_needs(const map *producers, const shadow *outer, const model_graph *inner, vertex *user)
{
    shadow hidden = {{producers->memory}, outer};
    for (size_t i = 0; i < inner->input_count; i++)
        *map_name_slot(&hidden.names, inner->inputs[i].name) = user;
    for (size_t i = 0; i < inner->initializer_count; i++)
        *map_name_slot(&hidden.names, inner->initializers[i].name) = user;
    for (size_t i = 0; i < inner->node_count; i++) {
        for (int32_t output = 0; output < inner->nodes[i].output_count; output++)
            *map_name_slot(&hidden.names, inner->nodes[i].outputs[output]) = user;
    }
    for (size_t i = 0; i < inner->node_count; i++)
        add_node_needs(producers, &hidden, &inner->nodes[i], user);
    for (size_t i = 0; i < inner->output_count; i++)
        add_need(producers, &hidden, inner->outputs[i].name, user);
}

static void add_node_needs(const map *producers, const shadow *hidden, const model_node *source, vertex *user)
{
    for (int32_t i = 0; i < source->input_count; i++)
        add_need(producers, hidden, source->inputs[i], user);
    for (size_t i = 0; i < source->attribute_count; i++) {
        if (source->attributes[i].graph)
            add_subgraph_needs(producers, hidden, source->attributes[i].graph, user);
    }
}

static clika_status find_needs(arena *memory, const model_graph *source, vertex *vertices, clika_error *error)
{
    map producers = {memory};
    for (size_t i = 0; i < source->node_count; i++) {
        for (int32_t output = 0; output < source->nodes[i].output_count; output++) {
            const char *name = source->nodes[i].outputs[output];
            if (!name[0])
                continue;
            void **slot = map_name_slot(&producers, name);
            if (*slot)
                return error_set(error, CLIKA_INVALID_MODEL, "\"%s\" is the name of more than one node output", name);
            *slot = &vertices[i];
        }
    }
    for (size_t i = 0; i < source->node_count; i++) {
        vertices[i].node.source = &source->nodes[i];
        add_node_needs(&producers, NULL, &source->nodes[i], &vertices[i]);
    }
    for (size_t i = 0; i < source->output_count; i++) {
        vertex *producer = map_find_name(&producers, source->outputs[i].name);
        if (producer)
            producer->node.last_use = source->node_count;
    }
    return CLIKA_OK;
}

static void note_uses(const ordered_node *user, size_t place)
{
    for (size_t i = 0; i < user->need_count; i++) {
        if (user->needs[i]->last_use < place)
            user->needs[i]->last_use = place;
    }
}

clika_status order_nodes(arena *memory, const model_graph *source, const ordered_node ***order, clika_error *error)
{
    vertex *vertices = ARENA_ARRAY(memory, vertex, source->node_count);
    TRY(find_needs(memory, source, vertices, error));

    *order = ARENA_ARRAY(memory, const ordered_node *, source->node_count);
    size_t place = 0;
    for (size_t root = 0; root < source->node_count; root++) {
        vertex *current = vertices[root].state == UNSEEN ? &vertices[root] : NULL;
        while (current) {
            current->state = OPEN;
            if (current->needs_seen == current->node.need_count) {
                current->state = PLACED;
                note_uses(&current->node, place);
                (*order)[place++] = &current->node;
                current = current->needed_by;
                continue;
            }
            vertex *needed = (vertex *)current->node.needs[current->needs_seen++];
            if (needed->state == OPEN)
                return error_set(error, CLIKA_INVALID_MODEL, "the graph has a cycle through node \"%s\"",
                                 model_node_label(needed->node.source));
            if (needed->state == UNSEEN) {
                needed->needed_by = current;
                current = needed;
            }
        }
    }
    return CLIKA_OK;
}
