#include "graph/passes/batches.h"

#include "graph/builder/independence.h"
#include "graph/ir/edit.h"
#include "graph/rewriter/rewrite.h"
#include "spec/base/integers.h"

/* ---- Which nodes ---- */

static bool is_batched(const tensor_type *type, int32_t rank, extent batch)
{
    return type->rank == rank && type_is_plannable(type) && extent_same(type->shape[0], batch) &&
           dtype_in(type->dtype, TYPES_NUMBER);
}

/* Whether each input is a constant that is needed whole, or a batch like the output. */
static bool keeps_items_apart(graph *owner, const node *op, extent batch)
{
    int32_t *followed = ARENA_ARRAY(owner->temporary, int32_t, (size_t)max_i64(op->input_count, MAX_NAMED_INPUTS));
    if (!node_follows_axis(owner, op, 0, followed))
        return false;
    for (int32_t i = 0; i < op->input_count; i++) {
        const value *input = op->inputs[i];
        bool is_shared = !input || is_constant(input);
        if (followed[i] != (is_shared ? FOLLOWS_NOTHING : 0))
            return false;
        if (!is_shared && !is_batched(&input->type, op->outputs[0]->type.rank, batch))
            return false;
    }
    return true;
}

static bool can_join(graph *owner, const node *op, extent batch)
{
    const tensor_type *result = &op->outputs[0]->type;
    if (op->output_count != 1 || op->schema->flags & (OP_VIEW | OP_ALLOCATES) || result->rank < 3)
        return false;
    return is_batched(result, result->rank, batch) && extent_range(batch).max >= 2 &&
           keeps_items_apart(owner, op, batch);
}

static tensor_type item_type(const tensor_type *whole)
{
    tensor_type type = {.dtype = whole->dtype, .rank = whole->rank};
    for (int32_t axis = 0; axis < type.rank; axis++)
        type.shape[axis] = axis == 0 ? extent_of(1) : whole->shape[axis];
    return type;
}

/* In bytes of memory traffic for each item: its output stays in cache, and the weights are read again. */
static int64_t gain_of(const node *op)
{
    enum { MIN_ITEM_BYTES = 128 << 10, MAX_ITEM_BYTES = 1 << 30 };
    tensor_type item = item_type(&op->outputs[0]->type);
    int64_t bytes = min_i64(extent_typical(type_bytes(&item)), MAX_ITEM_BYTES);
    int64_t gain = bytes >= MIN_ITEM_BYTES ? 2 * bytes : 0;
    for (int32_t i = 0; i < op->input_count; i++)
        gain -= is_constant(op->inputs[i]) ? type_bytes(&op->inputs[i]->type).constant : 0;
    return gain;
}

/* The last node of the stretch from first that gains most; NULL if none gains enough. *stop is where the search ended.
 */
static node *end_of_stretch(graph *owner, node *first, node **stop)
{
    enum { MIN_GAIN = 4 << 20 };
    extent batch = first->outputs[0]->type.shape[0];
    node *best = NULL;
    int64_t most = MIN_GAIN;
    int64_t gain = 0;
    for (*stop = first; *stop && gain >= 0 && can_join(owner, *stop, batch); *stop = (*stop)->next) {
        gain += gain_of(*stop);
        if (gain > most && *stop != first) {
            most = gain;
            best = *stop;
        }
    }
    return best;
}

/* ---- Moving them ---- */

/* A value of the stretch, or from before it. */
typedef struct item_value {
    value *item;
    int32_t uses_inside;
} item_value;

typedef struct stretch {
    builder body;
    map items;
    value **inputs;
    int32_t input_count;
} stretch;

static item_value *item_of(stretch *state, value *whole)
{
    void **slot = map_slot(&state->items, &whole, sizeof(value *));
    if (!*slot)
        *slot = ARENA_NEW(state->items.memory, item_value);
    return *slot;
}

static value *take_input(stretch *state, value *whole)
{
    if (!whole || is_constant(whole))
        return whole;
    item_value *known = item_of(state, whole);
    known->uses_inside++;
    if (!known->item) {
        graph *owner = state->body.graph;
        block *body = state->body.block;
        tensor_type type = item_type(&whole->type);
        known->item = value_create(owner, VALUE_INPUT, &type);
        ARENA_APPEND(owner->memory, body->inputs, body->input_count, known->item);
        ARENA_APPEND(owner->memory, state->inputs, state->input_count, whole);
    }
    return known->item;
}

/* False if the copy does not give one item, as when a constant has the batch axis. */
static bool copy_for_item(stretch *state, const node *op)
{
    builder *b = &state->body;
    value **inputs = value_array(b, op->input_count);
    for (int32_t i = 0; i < op->input_count; i++)
        inputs[i] = take_input(state, value_resolve(op->inputs[i]));
    b->name = op->name;
    b->op = op->source_op;
    value *item = item_of(state, op->outputs[0])->item = build_like(b, op, inputs);
    tensor_type wanted = item_type(&op->outputs[0]->type);
    return b->status == CLIKA_OK && item->producer && item->producer->schema == op->schema &&
           type_same_shape(&item->type, &wanted);
}

static void move_stretch(graph *target, node *first, const node *last)
{
    block *body = ARENA_NEW(target->memory, block);
    body->parent = first->owner;
    stretch state = {{target, body, .tentative = true}, {target->memory}};
    for (const node *op = first; op != last->next; op = op->next) {
        if (!copy_for_item(&state, op)) {
            block_discard(body);
            return;
        }
    }

    value **results = NULL;
    int32_t count = 0;
    for (const node *op = first; op != last->next; op = op->next) {
        if (op->outputs[0]->uses > item_of(&state, op->outputs[0])->uses_inside)
            ARENA_APPEND(target->memory, results, count, op->outputs[0]);
    }
    value **items = value_array(&state.body, count);
    for (int32_t i = 0; i < count; i++)
        items[i] = item_of(&state, results[i])->item;
    block_set_outputs(target, body, items, count);

    node *loop = node_create(target, find_schema("clika.ForEachItem"), state.inputs, state.input_count, count);
    loop->blocks = arena_copy(target->memory, &body, 1, sizeof(block *));
    loop->block_count = 1;
    builder_insert(&(builder){target, first->owner, first, last->name, last->source_op}, loop);
    for (int32_t i = 0; i < count; i++) {
        loop->outputs[i]->type = results[i]->type;
        value_replace(target, results[i], loop->outputs[i]);
    }
}

void graph_split_batches(graph *target)
{
    bool moved = false;
    for (node *op = target->main.first, *next; op; op = next) {
        node *last = end_of_stretch(target, op, &next);
        if (next == op)
            next = op->next;
        if (!last)
            continue;
        next = last->next;
        move_stretch(target, op, last);
        moved = true;
    }
    if (moved)
        apply_rules(target, (const rewrite_rule *const[]){NULL});
}
