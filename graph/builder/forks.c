#include "graph/builder/forks.h"

#include <string.h>

#include "graph/builder/branches.h"
#include "graph/builder/inference.h"
#include "graph/model/order.h"

/* Each fork inside another may double the nodes. Beyond this many, ranks are left to the run. */
enum { MAX_NESTED_FORKS = 5 };

typedef struct walk {
    const ordered_node **nodes;
    size_t count;
    node_constructor construct;
} walk;

typedef struct graph_fork {
    const walk *path;
    builder sides[2];
    scope names[2];
    size_t start, next[2]; /* places in the order */
    size_t compared;       /* before this, the nodes' outputs have been compared */
    size_t horizon;        /* before this, a value whose rank differs is still needed */
    clika_error error;
} graph_fork;

static size_t advance(const walk *path, builder *b, scope *names, size_t place);

/* ---- Where a graph forks ---- */

static value *only_input(builder *b, const scope *names, const model_node *source, const char *op)
{
    bool matches = source->input_count == 1 && source->output_count > 0 && strcmp(source->op, op) == 0;
    return matches ? scope_look_up(b, names, source->inputs[0]) : NULL;
}

static value *open_if_condition(builder *b, const scope *names, const model_node *source)
{
    value *condition = only_input(b, names, source, "If");
    bool holds;
    bool is_open = condition && condition->type.dtype == CLIKA_BOOL && !condition_is_decided(b, condition, &holds);
    return is_open ? condition : NULL;
}

/* The input of a Squeeze without axes, if its shape is not fixed. */
static value *squeezed_input(builder *b, const scope *names, const model_node *source)
{
    bool plain = source->attribute_count == 0 && source->output_count == 1;
    value *input = plain ? only_input(b, names, source, "Squeeze") : NULL;
    if (!input || input->type.rank == RANK_UNKNOWN || dtype_is_container(input->type.dtype))
        return NULL;
    return type_is_fixed(&input->type) ? NULL : input;
}

/* Lists the axes of extent 1, up to one that may or may not have it. Returns that, or the rank. */
static int32_t find_unit_axes(const builder *b, const tensor_type *type, int_list *axes)
{
    int32_t axis = 0;
    for (bool is_one; axis < type->rank; axis++) {
        if (!extent_is_decided(b, extent_equal(type->shape[axis], extent_of(1)), &is_one))
            break;
        if (is_one)
            axes->at[axes->count++] = axis;
    }
    return axis;
}

/* ---- Inside a fork ---- */

static value *defined_inside(const graph_fork *split, int32_t side, const char *name)
{
    return map_find_name(&split->names[side].names, name);
}

static bool needs_fork(const graph_fork *split, const ordered_node *user)
{
    for (size_t i = 0; i < user->need_count; i++) {
        const model_node *needed = user->needs[i]->source;
        for (int32_t output = 0; output < needed->output_count; output++) {
            if (defined_inside(split, 0, needed->outputs[output]))
                return true;
        }
    }
    return false;
}

static void extend_horizon(graph_fork *split)
{
    for (; split->compared < split->next[0] && split->compared < split->next[1]; split->compared++) {
        const ordered_node *built = split->path->nodes[split->compared];
        for (int32_t i = 0; built->last_use >= split->horizon && i < built->source->output_count; i++) {
            const value *first = defined_inside(split, 0, built->source->outputs[i]);
            const value *second = defined_inside(split, 1, built->source->outputs[i]);
            if (first && second && first->type.rank != second->type.rank)
                split->horizon = built->last_use + 1;
        }
    }
}

/* A node that cannot take one side's ranks refuses only the requests that go that way. */
static void advance_side(graph_fork *split, int32_t side)
{
    builder *b = &split->sides[side];
    b->error = &split->error;
    split->next[side] = advance(split->path, b, &split->names[side], split->next[side]);
    if (b->status == CLIKA_OK)
        return;
    b->status = CLIKA_OK;
    record_failure(b, split->error.message);
}

static void follow_fork(graph_fork *split, builder *b, scope *names)
{
    while (b->status == CLIKA_OK && !split->sides[0].block->doomed && !split->sides[1].block->doomed) {
        extend_horizon(split);
        size_t place = split->next[0];
        if (place != split->next[1]) {
            advance_side(split, place > split->next[1]);
        } else if (place >= split->horizon || place == split->path->count || !builder_has_room(b)) {
            return;
        } else if (needs_fork(split, split->path->nodes[place])) {
            advance_side(split, 0);
        } else {
            split->path->construct(b, names, split->path->nodes[place]->source);
            split->next[0] = split->next[1] = place + 1;
        }
    }
}

/* Defines around the fork what later nodes need from it, and returns the place of the first of them. */
static size_t close_fork(graph_fork *split, builder *b, scope *names)
{
    int32_t kept = side_is_dropped(split->sides, 0);
    bool drops = side_is_dropped(split->sides, !kept);
    size_t end = split->next[kept];
    const char **joined = NULL;
    size_t count = 0;
    for (size_t place = split->start; place < end; place++) {
        const ordered_node *built = split->path->nodes[place];
        for (int32_t i = 0; built->last_use >= end && i < built->source->output_count; i++) {
            const char *name = built->source->outputs[i];
            if (defined_inside(split, kept, name) && (drops || defined_inside(split, !kept, name)))
                ARENA_APPEND(b->graph->memory, joined, count, name);
        }
    }
    value **results[] = {value_array(b, (int64_t)count), value_array(b, (int64_t)count)};
    for (size_t i = 0; i < count; i++) {
        results[0][i] = defined_inside(split, 0, joined[i]);
        results[1][i] = defined_inside(split, 1, joined[i]);
    }
    value **outputs = value_array(b, (int64_t)count);
    builder_stand_for(b, split->path->nodes[split->start]->source);
    join_branches(b, split->sides, results, (int32_t)count, outputs);
    for (size_t i = 0; i < count; i++)
        scope_define(names, joined[i], outputs[i]);
    return end;
}

static size_t fork_on(value *condition, const walk *path, builder *b, scope *names, size_t place)
{
    graph_fork *split = ARENA_NEW(b->graph->memory, graph_fork);
    *split = (graph_fork){.path = path, .start = place, .compared = place};
    open_branches(b, condition, split->sides);
    for (int32_t side = 0; side < 2 && b->status == CLIKA_OK; side++) {
        split->names[side] = scope_inside(names);
        split->names[side].forks++;
        split->next[side] = advance(path, &split->sides[side], &split->names[side], place);
        b->status = split->sides[side].status;
    }
    follow_fork(split, b, names);
    return b->status == CLIKA_OK ? close_fork(split, b, names) : path->count;
}

/* ---- The walk ---- */

/* Builds the node at this place and perhaps some after it. Returns the place of the next. */
static size_t advance(const walk *path, builder *b, scope *names, size_t place)
{
    const model_node *source = path->nodes[place]->source;
    builder_stand_for(b, source);
    bool can_fork = names->forks < MAX_NESTED_FORKS;
    value *condition = open_if_condition(b, names, source);
    if (condition && can_fork)
        return fork_on(condition, path, b, names, place);

    value *x = squeezed_input(b, names, source);
    int_list axes = {0};
    int32_t open_axis = x ? find_unit_axes(b, &x->type, &axes) : 0;
    if (x && open_axis == x->type.rank) {
        value *squeezed = axes.count ? BUILD(b, "Squeeze", x, build_ints(b, axes.at, (int32_t)axes.count)) : x;
        scope_define(names, source->outputs[0], squeezed);
    } else if (x && can_fork) {
        return fork_on(BUILD(b, "Equal", build_dimension(b, x, open_axis), BUILD_INTS(b, 1)), path, b, names, place);
    } else {
        path->construct(b, names, source);
    }
    return place + 1;
}

void walk_nodes(builder *b, scope *names, const model_graph *source, node_constructor construct)
{
    walk path = {.count = source->node_count, .construct = construct};
    if (b->status == CLIKA_OK)
        b->status = order_nodes(b->graph->memory, source, &path.nodes, b->error);
    const char *outer_name = b->name;
    const char *outer_op = b->op;
    for (size_t place = 0; b->status == CLIKA_OK && place < path.count;)
        place = advance(&path, b, names, place);
    b->name = outer_name;
    b->op = outer_op;
}
