/* Running If, Loop and clika.ForEachItem. */
#include <string.h>

#include "runtime/execute/session.h"

static clika_status read_single(const tensor *given, const char *role, int64_t *number, clika_error *error)
{
    if (!given)
        return CLIKA_OK;
    if (tensor_count(given) != 1)
        return error_set(error, CLIKA_INVALID_INPUT, "its %s has the shape %s, and needs one element", role,
                         shape_to_text(given->rank, given->shape).text);
    *number = tensor_integer(given, 0);
    return CLIKA_OK;
}

clika_status execute_if(clika_session *session, const step *current, clika_error *error)
{
    frame *active = session->planned;
    int64_t condition = 0;
    TRY(read_single(active->operands[current->operands], "condition", &condition, error));
    int32_t taken = current->blocks[condition ? 0 : 1];
    TRY(execute_block(session, taken, error));

    const program_block *branch = &active->code->blocks[taken];
    const int32_t *outputs = step_outputs(active->code, current);
    for (int32_t i = 0; i < branch->output_count; i++) {
        const tensor *given = &active->tensors[branch->outputs[i]];
        active->tensors[outputs[i]] = *given;
        int32_t held_in = active->code->slots[branch->outputs[i]].buffer;
        if (held_in != NONE && active->code->buffers[held_in].where == PLACED_IN_STATE)
            continue;
        TRY(acquire_slot(session, outputs[i], error));
        memcpy(active->tensors[outputs[i]].data, given->data, tensor_bytes(given));
    }
    release_after(session, branch->end);
    return CLIKA_OK;
}

static char *item_at(const tensor *batch, int64_t item)
{
    return element_at(batch, item * shape_product(batch->shape, 1, batch->rank));
}

/* The body reads and writes each item where it lies in the batch. */
clika_status execute_items(clika_session *session, const step *current, clika_error *error)
{
    frame *active = session->planned;
    const program *code = active->code;
    const program_block *body = &code->blocks[current->blocks[0]];
    tensor *const *inputs = active->operands + current->operands;
    const int32_t *outputs = step_outputs(code, current);
    bool has_work = false;
    for (int32_t i = 0; i < body->output_count; i++) {
        TRY(acquire_slot(session, outputs[i], error));
        has_work |= tensor_count(&active->tensors[outputs[i]]) > 0;
    }
    /* An empty batch may have any number of items. */
    for (int64_t item = 0; has_work && item < inputs[0]->shape[0]; item++) {
        for (int32_t i = 0; i < body->input_count; i++)
            active->tensors[body->inputs[i]].data = item_at(inputs[i], item);
        for (int32_t i = 0; i < body->output_count; i++)
            active->addresses[code->slots[body->outputs[i]].buffer] = item_at(&active->tensors[outputs[i]], item);
        TRY(execute_block(session, current->blocks[0], error));
    }
    return CLIKA_OK;
}

/* ---- Loop. Its outputs lie on the heap, and hold the carried values between iterations. ---- */

typedef struct loop {
    clika_session *session;
    frame *active;
    const program_block *body;
    const int32_t *outputs;
    int32_t carried_count;
    clika_error *error;
} loop;

/* Points an output at new heap memory, and leaves its old memory to the caller. */
static clika_status move_output(const loop *state, int32_t output, int64_t bytes)
{
    int32_t index = state->outputs[output];
    tensor *held = &state->active->tensors[index];
    TRY(allocate_on_heap(state->session, bytes, &held->data, state->error));
    state->active->addresses[state->active->code->slots[index].buffer] = held->data;
    return CLIKA_OK;
}

/* All are copied before any is freed, since the body may give one carried value in place of another. */
static clika_status carry(const loop *state, const int32_t *sources, bool first)
{
    tensor *tensors = state->active->tensors;
    for (int32_t i = 0; i < state->carried_count; i++) {
        const tensor *source = &tensors[sources[i]];
        tensors[state->outputs[i]] = *source;
        TRY(move_output(state, i, (int64_t)tensor_bytes(source)));
        memcpy(tensors[state->outputs[i]].data, source->data, tensor_bytes(source));
    }
    for (int32_t i = 0; i < state->carried_count; i++) {
        tensor *input = &tensors[state->body->inputs[2 + i]];
        if (!first)
            free_on_heap(state->session, input->data);
        *input = tensors[state->outputs[i]];
    }
    return CLIKA_OK;
}

static clika_status stack_item(const loop *state, int32_t output, int64_t iteration)
{
    const tensor *item = &state->active->tensors[state->body->outputs[1 + output]];
    tensor *stack = &state->active->tensors[state->outputs[output]];
    size_t shape_bytes = (size_t)item->rank * sizeof(int64_t);
    if (item->rank == CLIKA_MAX_RANK)
        return error_set(state->error, CLIKA_UNSUPPORTED, "output %d has more than %d axes", output, CLIKA_MAX_RANK);
    if (iteration == 0) {
        *stack = (tensor){item->dtype, item->rank + 1};
        memcpy(stack->shape + 1, item->shape, shape_bytes);
    }
    if (stack->rank != item->rank + 1 || memcmp(stack->shape + 1, item->shape, shape_bytes) != 0)
        return error_set(state->error, CLIKA_INVALID_INPUT, "output %d changes its shape between iterations", output);

    size_t item_bytes = tensor_bytes(item);
    /* Room doubles, so it runs out at each power of two. */
    if ((iteration & (iteration - 1)) == 0) {
        void *full = stack->data;
        TRY(move_output(state, output, saturating_mul(max_i64(2 * iteration, 1), (int64_t)item_bytes)));
        if (full) {
            memcpy(stack->data, full, (size_t)iteration * item_bytes);
            free_on_heap(state->session, full);
        }
    }
    memcpy((char *)stack->data + (size_t)iteration * item_bytes, item->data, item_bytes);
    stack->shape[0] = iteration + 1;
    return CLIKA_OK;
}

/* With no iteration to show its items' shape, a stack has the extents that the plan knows, and 0 for the others. */
static clika_status stack_nothing(const loop *state, int32_t output)
{
    tensor planned = slot_shape(&state->active->code->slots[state->outputs[output]], state->session->extents);
    tensor *stack = &state->active->tensors[state->outputs[output]];
    *stack = (tensor){planned.dtype, (int32_t)max_i64(planned.rank, 1)};
    for (int32_t axis = 1; axis < planned.rank; axis++)
        stack->shape[axis] = max_i64(planned.shape[axis], 0);
    if (!shape_is_valid(stack->dtype, stack->rank, stack->shape))
        return error_set(state->error, CLIKA_INVALID_INPUT, "output %d has no valid shape", output);
    return move_output(state, output, 0);
}

clika_status execute_loop(clika_session *session, const step *current, clika_error *error)
{
    frame *active = session->planned;
    const program_block *body = &active->code->blocks[current->blocks[0]];
    loop state = {session, active, body, step_outputs(active->code, current), body->input_count - 2, error};
    int64_t trips = INT64_MAX;
    int64_t goes_on = 1;
    TRY(read_single(active->operands[current->operands], "trip count", &trips, error));
    TRY(read_single(active->operands[current->operands + 1], "condition", &goes_on, error));
    TRY(carry(&state, active->code->operands + current->operands + 2, true));

    int64_t iteration = 0;
    bool condition = true;
    active->tensors[body->inputs[0]].data = &iteration;
    active->tensors[body->inputs[1]].data = &condition;
    for (; iteration < trips && goes_on; iteration++) {
        TRY(check_cancelled(session, error));
        TRY(execute_block(session, current->blocks[0], error));
        TRY(read_single(&active->tensors[body->outputs[0]], "body's condition", &goes_on, error));
        for (int32_t i = state.carried_count; i < current->op.output_count; i++)
            TRY(stack_item(&state, i, iteration));
        TRY(carry(&state, body->outputs + 1, false));
        release_after(session, body->end);
    }
    for (int32_t i = state.carried_count; iteration == 0 && i < current->op.output_count; i++)
        TRY(stack_nothing(&state, i));
    return CLIKA_OK;
}
