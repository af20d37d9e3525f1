/* Running a Loop. No trip copies a carried value.
 *
 * In the arena, the body writes it in turn to the loop's output and to a buffer of its own. On the heap, each new value
 * is handed over to the output. A value that only grows at its end, or is changed in place, stays where it is.
 */
#include <string.h>

#include "runtime/execute/session.h"
#include "spec/operators/movement.h"

typedef struct loop {
    clika_session *session;
    frame *active;
    const program_block *body;
    const int32_t *outputs;
    int32_t carried_count, output_count;
    clika_error *error;
} loop;

/* ---- Carried values ---- */

typedef struct carried {
    tensor *current;     /* the body's input */
    int32_t output, own; /* the buffers of the loop's output, and of the body */
    bool on_heap;
} carried;

static carried carried_at(const loop *state, int32_t index)
{
    const program *code = state->active->code;
    int32_t output = code->slots[state->outputs[index]].buffer;
    const buffer *held = &code->buffers[output];
    return (carried){&state->active->tensors[state->body->inputs[2 + index]], output, held->alternate,
                     held->where == PLACED_ON_HEAP};
}

static bool grows_at_its_end(const loop *state, int32_t index)
{
    const program *code = state->active->code;
    carried value = carried_at(state, index);
    if (code->buffers[value.own].appends_to == NONE)
        return false;
    const concat_attrs *attrs = code->steps[code->slots[state->body->outputs[1 + index]].step].op.attrs;
    return shape_product(value.current->shape, 0, wrap_axis(attrs->axis, value.current->rank)) == 1;
}

static char *planned_address(const loop *state, int32_t buffer_index)
{
    return state->session->storage.data + state->active->offsets[buffer_index];
}

static void aim_next_value(const loop *state, int32_t index)
{
    carried value = carried_at(state, index);
    if (value.on_heap)
        return;
    char **addresses = state->active->addresses;
    bool stays = state->active->code->buffers[value.own].overwrites || grows_at_its_end(state, index);
    bool output_is_read = value.current->data == addresses[value.output] && !stays;
    addresses[value.own] = output_is_read ? planned_address(state, value.own) : addresses[value.output];
}

static void hand_over(const loop *state, carried value)
{
    char **addresses = state->active->addresses;
    release_buffer(state->session, value.output);
    addresses[value.output] = addresses[value.own];
    addresses[value.own] = NULL;
}

static void carry_on(const loop *state, int32_t index)
{
    carried value = carried_at(state, index);
    *value.current = state->active->tensors[state->body->outputs[1 + index]];
    if (value.on_heap && !grows_at_its_end(state, index))
        hand_over(state, value);
}

static clika_status give_carried(const loop *state, int32_t index)
{
    carried value = carried_at(state, index);
    char **addresses = state->active->addresses;
    if (!value.on_heap)
        addresses[value.own] = planned_address(state, value.own);
    else if (addresses[value.own])
        hand_over(state, value);
    tensor *result = &state->active->tensors[state->outputs[index]];
    *result = *value.current;
    if (result->data == addresses[value.output])
        return CLIKA_OK;
    TRY(acquire_slot(state->session, state->outputs[index], state->error));
    memcpy(result->data, value.current->data, tensor_bytes(result));
    return CLIKA_OK;
}

/* ---- Scan outputs ---- */

/* Makes room for the items that the stack's shape counts, and keeps those before the last. */
static clika_status extend_stack(const loop *state, int32_t slot_index, size_t item_bytes)
{
    frame *active = state->active;
    int32_t held_in = active->code->slots[slot_index].buffer;
    tensor *stack = &active->tensors[slot_index];
    int64_t kept = stack->shape[0] - 1;
    if (active->code->buffers[held_in].where != PLACED_ON_HEAP || kept == 0)
        return acquire_slot(state->session, slot_index, state->error);
    /* Room doubles, so it runs out at each power of two. */
    if (kept & (kept - 1))
        return CLIKA_OK;
    TRY(allocate_on_heap(state->session, saturating_mul(2 * kept, (int64_t)item_bytes), &stack->data, state->error));
    memcpy(stack->data, active->addresses[held_in], (size_t)kept * item_bytes);
    release_buffer(state->session, held_in);
    active->addresses[held_in] = stack->data;
    return CLIKA_OK;
}

static clika_status stack_item(const loop *state, int32_t output, int64_t trip)
{
    const tensor *item = &state->active->tensors[state->body->outputs[1 + output]];
    tensor *stack = &state->active->tensors[state->outputs[output]];
    size_t shape_bytes = (size_t)item->rank * sizeof(int64_t);
    if (item->rank == CLIKA_MAX_RANK)
        return error_set(state->error, CLIKA_UNSUPPORTED, "output %d has more than %d axes", output, CLIKA_MAX_RANK);
    if (trip == 0) {
        *stack = (tensor){item->dtype, item->rank + 1};
        memcpy(stack->shape + 1, item->shape, shape_bytes);
    }
    if (stack->rank != item->rank + 1 || memcmp(stack->shape + 1, item->shape, shape_bytes) != 0)
        return error_set(state->error, CLIKA_INVALID_INPUT, "output %d changes its shape between iterations", output);

    size_t item_bytes = tensor_bytes(item);
    stack->shape[0] = trip + 1;
    TRY(extend_stack(state, state->outputs[output], item_bytes));
    memcpy((char *)stack->data + (size_t)trip * item_bytes, item->data, item_bytes);
    return CLIKA_OK;
}

/* With no trip to show its items' shape, a stack has the extents that the plan knows, and 0 for the others. */
static clika_status stack_nothing(const loop *state, int32_t output)
{
    tensor planned = slot_shape(&state->active->code->slots[state->outputs[output]], state->session->extents);
    tensor *stack = &state->active->tensors[state->outputs[output]];
    *stack = (tensor){planned.dtype, (int32_t)max_i64(planned.rank, 1)};
    for (int32_t axis = 1; axis < planned.rank; axis++)
        stack->shape[axis] = max_i64(planned.shape[axis], 0);
    if (!shape_is_valid(stack->dtype, stack->rank, stack->shape))
        return error_set(state->error, CLIKA_INVALID_INPUT, "output %d has no valid shape", output);
    return acquire_slot(state->session, state->outputs[output], state->error);
}

/* ---- Trips ---- */

static clika_status make_trip(const loop *state, int32_t body_index, int64_t trip, int64_t *goes_on)
{
    TRY(check_cancelled(state->session, state->error));
    for (int32_t i = 0; i < state->carried_count; i++)
        aim_next_value(state, i);
    TRY(execute_block(state->session, body_index, state->error));
    TRY(read_single(&state->active->tensors[state->body->outputs[0]], "body's condition", goes_on, state->error));
    for (int32_t i = state->carried_count; i < state->output_count; i++)
        TRY(stack_item(state, i, trip));
    for (int32_t i = 0; i < state->carried_count; i++)
        carry_on(state, i);
    release_after(state->session, state->body->end);
    return CLIKA_OK;
}

clika_status execute_loop(clika_session *session, const step *current, clika_error *error)
{
    frame *active = session->planned;
    const program_block *body = &active->code->blocks[current->blocks[0]];
    tensor *const *inputs = active->operands + current->operands;
    const int32_t *outputs = step_outputs(active->code, current);
    loop state = {session, active, body, outputs, body->input_count - 2, current->op.output_count, error};
    int64_t trips = INT64_MAX;
    int64_t goes_on = 1;
    TRY(read_single(inputs[0], "trip count", &trips, error));
    TRY(read_single(inputs[1], "condition", &goes_on, error));
    for (int32_t i = 2; i < body->input_count; i++)
        active->tensors[body->inputs[i]] = *inputs[i];

    int64_t trip = 0;
    bool condition = true;
    active->tensors[body->inputs[0]].data = &trip;
    active->tensors[body->inputs[1]].data = &condition;
    for (; trip < trips && goes_on; trip++)
        TRY(make_trip(&state, current->blocks[0], trip, &goes_on));
    for (int32_t i = 0; i < state.carried_count; i++)
        TRY(give_carried(&state, i));
    for (int32_t i = state.carried_count; trip == 0 && i < state.output_count; i++)
        TRY(stack_nothing(&state, i));
    return CLIKA_OK;
}
