/* Building a Loop. It carries only what changes and is read again: an unchanged value is used from outside, so that
 * carried weights are constants, and one that only collects items becomes a scan output. */
#include "graph/builder/carried.h"
#include "graph/builder/control_flow.h"
#include "graph/builder/stacks.h"
#include "graph/ir/edit.h"
#include "spec/base/integers.h"
#include "spec/extents/expression.h"
#include "spec/operators/movement.h"
#include "spec/operators/sequences.h"

/* The body is built this often with ranges for the extents that move, and then with fewer and fewer facts. */
enum { MAX_RANGED_TRIES = 5 };
/* The trip count and the condition come before the carried values. */
enum { FIRST_CARRIED = 2 };

typedef struct carried_value {
    value *initial, *current, *next;
    carried_shape shape;
    bool unchanged;
    const node *collector; /* the node that adds an item to it, if nothing else reads it */
} carried_value;

typedef struct loop {
    const body *recipe;
    value *const *inputs;
    carried_value *carried;
    int32_t carried_count;
    block *inner;
    trip_count trips;
} loop;

/* ---- The body ---- */

static value *create_index(builder *b, const value *trip_limit)
{
    tensor_type type = {.dtype = CLIKA_I64};
    int64_t most = most_stated_trips(trip_limit);
    if (most <= MAX_TENSOR_BYTES) {
        extent index = expression_data(b->graph->expressions, (interval){0, max_i64(most - 1, 1)});
        type.elements = arena_copy(b->graph->memory, &index, 1, sizeof index);
    }
    return value_create(b->graph, VALUE_INPUT, &type);
}

/* A body may take an optional and give back its content: this wraps it again for the next trip. */
static value *match_type(builder *b, value *next, clika_dtype dtype, int32_t index)
{
    if (dtype != next->type.dtype && dtype == (next->type.dtype | DTYPE_OPTIONAL))
        return BUILD(b, "Optional", next);
    if (dtype != next->type.dtype)
        builder_fail(b, CLIKA_INVALID_MODEL, "its body changes the type of carried value %d", index);
    return next;
}

static void build_body_once(builder *b, loop *state)
{
    const body *recipe = state->recipe;
    builder nested = builder_for_new_block(b);
    block *inner = state->inner = nested.block;
    inner->input_count = recipe->input_count;
    inner->inputs = value_array(b, recipe->input_count);
    inner->inputs[0] = create_index(b, state->inputs[0]);
    inner->inputs[1] = value_create(b->graph, VALUE_INPUT, &(tensor_type){.dtype = CLIKA_BOOL});
    for (int32_t i = 0; i < state->carried_count; i++) {
        carried_value *each = &state->carried[i];
        each->current = each->unchanged ? each->initial : value_create(b->graph, VALUE_INPUT, &each->shape.held);
        inner->inputs[FIRST_CARRIED + i] = each->current;
    }
    value **outputs = value_array(b, recipe->output_count);
    recipe->build(recipe, &nested, inner->inputs, outputs);
    for (int32_t i = 0; nested.status == CLIKA_OK && i < state->carried_count; i++) {
        carried_value *each = &state->carried[i];
        each->next = outputs[1 + i] = match_type(&nested, outputs[1 + i], each->initial->type.dtype, i);
    }
    b->status = nested.status;
    builder_fill_placeholders(b, outputs, recipe->output_count);
    block_set_outputs(b->graph, inner, outputs, recipe->output_count);
    require_dtype(b, outputs[0], CLIKA_BOOL, "body's condition");
}

static bool find_unchanged(loop *state)
{
    bool found = false;
    for (carried_value *each = state->carried; each < state->carried + state->carried_count; each++) {
        const value *next = each->next;
        while (produced_by(next, "Identity"))
            next = next->producer->inputs[0];
        if (!each->unchanged && next == each->current)
            found = each->unchanged = true;
    }
    return found;
}

static bool loosen_shapes(builder *b, loop *state, loosening how)
{
    bool loosened = false;
    for (carried_value *each = state->carried; each < state->carried + state->carried_count; each++)
        loosened |= !each->unchanged && carried_loosen(b, &each->shape, &each->next->type, state->trips, how);
    return loosened;
}

/* Hopes that carried values keep their shapes, and builds the body again with looser types where they do not. */
static void build_body(builder *b, loop *state)
{
    loosening how = LOOSEN_TO_A_RANGE;
    for (int tries = 1;; tries++) {
        build_body_once(b, state);
        if (b->status != CLIKA_OK)
            return;
        if (tries > MAX_RANGED_TRIES || !builder_has_room(b))
            how = how == LOOSEN_TO_A_RANGE ? LOOSEN_TO_ANY_EXTENT : LOOSEN_TO_ANY_RANK;
        state->trips = count_trips(state->inner, state->inputs);
        bool hoists = tries == 1 && how == LOOSEN_TO_A_RANGE && find_unchanged(state);
        if (!hoists && !loosen_shapes(b, state, how))
            return;
        block_discard(state->inner);
    }
}

/* ---- Values that only collect items ---- */

static int32_t joined_axis(const node *concat)
{
    return wrap_axis(((const concat_attrs *)concat->attrs)->axis, concat->outputs[0]->type.rank);
}

static value *collected_item(const carried_value *each)
{
    return each->collector->inputs[each->collector->inputs[0] == each->current];
}

static bool items_fit_initial(const carried_value *each, const node *concat, const tensor_type *item)
{
    const tensor_type *initial = &each->initial->type;
    bool fits = initial->rank == item->rank && concat->outputs[0]->type.rank == item->rank;
    for (int32_t axis = 0; fits && axis < item->rank; axis++)
        fits = axis == joined_axis(concat) || extent_same(initial->shape[axis], item->shape[axis]);
    return fits;
}

static const node *find_collector(const carried_value *each)
{
    const value *next = each->next;
    while (next->uses == 1 && produced_by(next, "Identity"))
        next = next->producer->inputs[0];
    const node *op = next->producer;
    if (each->unchanged || !op || op->input_count != 2 || next->uses != 1 || each->current->uses != 1)
        return NULL;
    bool appends = op->inputs[0] == each->current;
    if ((!appends && op->inputs[1] != each->current) || !op->inputs[appends])
        return NULL;
    const tensor_type *item = &op->inputs[appends]->type;
    if (!type_is_plannable(item) || item->rank == CLIKA_MAX_RANK || dtype_in(item->dtype, TYPES_PACKED))
        return NULL;
    if (node_is(op, "SequenceInsert"))
        return produced_by(each->initial, "SequenceEmpty") ? op : NULL;
    return node_is(op, "Concat") && items_fit_initial(each, op, item) ? op : NULL;
}

static value *build_collection(builder *b, const carried_value *each, value *stack)
{
    const node *collector = each->collector;
    if (node_is(collector, "SequenceInsert"))
        return BUILD_WITH(b, "SplitToSequence", &(split_to_sequence_attrs){.keep_dims = false}, stack);
    if (collector->inputs[0] == each->current)
        return BUILD_WITH(b, "Concat", collector->attrs, each->initial,
                          build_joined_stack(b, stack, joined_axis(collector)));
    value *joined = build_joined_stack(b, build_reversed_stack(b, stack), joined_axis(collector));
    return BUILD_WITH(b, "Concat", collector->attrs, joined, each->initial);
}

/* ---- The node ---- */

static bool stays_carried(const carried_value *each)
{
    return !each->unchanged && !each->collector;
}

/* Leaves the body the values that stay carried. Its results are those, the collected items and the scan outputs.
 * Nodes that nothing needs now are left to the optimizer's sweep. */
static void trim_body(builder *b, const loop *state, value **node_inputs)
{
    block *inner = state->inner;
    value **results = value_array(b, inner->output_count);
    int32_t count = 0;
    results[count++] = state->trips.exact ? build_scalar(b, CLIKA_BOOL, 1) : inner->outputs[0];
    inner->input_count = FIRST_CARRIED;
    const carried_value *end = state->carried + state->carried_count;
    for (const carried_value *each = state->carried; each < end; each++) {
        if (!stays_carried(each))
            continue;
        node_inputs[inner->input_count] = each->initial;
        inner->inputs[inner->input_count++] = each->current;
        results[count++] = each->next;
    }
    for (const carried_value *each = state->carried; each < end; each++) {
        if (each->collector)
            results[count++] = collected_item(each);
    }
    for (int32_t i = 1 + state->carried_count; i < inner->output_count; i++)
        results[count++] = inner->outputs[i];
    for (int32_t i = 0; i < inner->output_count; i++)
        inner->outputs[i]->uses--;
    block_set_outputs(b->graph, inner, results, count);
}

static node *add_loop(builder *b, const loop *state)
{
    value **inputs = value_array(b, state->recipe->input_count);
    trim_body(b, state, inputs);
    inputs[0] = state->trips.exact ? build_extents(b, &state->trips.most, 1) : state->inputs[0];
    inputs[1] = state->trips.exact ? NULL : state->inputs[1];
    block *inner = state->inner;
    node *op = builder_add_control(b, "Loop", inputs, inner->input_count, inner->output_count - 1);
    op->blocks[op->block_count++] = inner;
    for (int32_t i = inner->input_count - FIRST_CARRIED; i < op->output_count; i++)
        op->outputs[i]->type = stacked_result(b, &inner->outputs[1 + i]->type, state->trips);
    return op;
}

static value *finish_carried(builder *b, const loop *state, const carried_value *each, value *result)
{
    result->type = carried_result(b, &each->shape, &each->next->type, state->trips);
    return produced_by(each->next, "Optional") ? BUILD(b, "OptionalGetElement", result) : result;
}

static bool needs_node(const loop *state)
{
    bool needed = state->recipe->output_count > 1 + state->carried_count;
    for (int32_t i = 0; i < state->carried_count; i++)
        needed |= !state->carried[i].unchanged;
    return needed;
}

static void give_outputs(builder *b, const loop *state, value **outputs)
{
    for (int32_t i = 0; i < state->carried_count; i++)
        outputs[i] = state->carried[i].initial;
    if (!needs_node(state)) {
        block_discard(state->inner);
        return;
    }
    const node *op = add_loop(b, state);
    value *const *carried = op->outputs;
    value *const *stacks = carried + op->input_count - FIRST_CARRIED;
    for (int32_t i = 0; i < state->carried_count; i++) {
        const carried_value *each = &state->carried[i];
        if (each->collector)
            outputs[i] = build_collection(b, each, *stacks++);
        else if (!each->unchanged)
            outputs[i] = finish_carried(b, state, each, *carried++);
    }
    for (int32_t i = state->carried_count; i < state->recipe->output_count - 1; i++)
        outputs[i] = *stacks++;
}

static bool check_loop(builder *b, const body *recipe, value *const *inputs)
{
    if (recipe->input_count < FIRST_CARRIED || recipe->output_count < recipe->input_count - 1) {
        builder_fail(b, CLIKA_INVALID_MODEL, "its body has too few inputs or outputs");
        return false;
    }
    require_dtype(b, inputs[0], CLIKA_I64, "trip count");
    require_dtype(b, inputs[1], CLIKA_BOOL, "condition");
    for (int32_t i = FIRST_CARRIED; i < recipe->input_count; i++) {
        if (!inputs[i])
            builder_fail(b, CLIKA_INVALID_MODEL, "input %d is missing", i);
    }
    return builder_count_node(b);
}

void build_loop(builder *b, const body *recipe, value *const *inputs, value **outputs)
{
    loop state = {recipe, inputs, .carried_count = recipe->input_count - FIRST_CARRIED};
    if (check_loop(b, recipe, inputs)) {
        state.carried = ARENA_ARRAY(b->graph->memory, carried_value, (size_t)state.carried_count);
        for (int32_t i = 0; i < state.carried_count; i++) {
            value *initial = inputs[FIRST_CARRIED + i];
            state.carried[i] = (carried_value){initial, .shape = carried_start(&initial->type)};
        }
        build_body(b, &state);
        for (int32_t i = 0; b->status == CLIKA_OK && b->graph->optimize && i < state.carried_count; i++)
            state.carried[i].collector = find_collector(&state.carried[i]);
        if (b->status == CLIKA_OK)
            give_outputs(b, &state, outputs);
    }
    builder_fill_placeholders(b, outputs, recipe->output_count - 1);
}
