/* Running If and clika.ForEachItem. */
#include <string.h>

#include "runtime/execute/session.h"

clika_status read_single(const tensor *given, const char *role, int64_t *number, clika_error *error)
{
    if (!given)
        return CLIKA_OK;
    if (tensor_count(given) != 1)
        return error_set(error, CLIKA_INVALID_INPUT, "its %s has the shape %s, and needs one element", role,
                         shape_to_text(given->rank, given->shape).text);
    *number = tensor_integer(given, 0);
    return CLIKA_OK;
}

clika_status choose_branch(const clika_session *session, const step *current, int32_t *taken, clika_error *error)
{
    int64_t condition = 0;
    TRY(read_single(session->planned->operands[current->operands], "condition", &condition, error));
    *taken = current->blocks[condition ? 0 : 1];
    return CLIKA_OK;
}

clika_status leave_branch(clika_session *session, const step *current, int32_t taken, clika_error *error)
{
    frame *active = session->planned;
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

clika_status execute_if(clika_session *session, const step *current, clika_error *error)
{
    int32_t taken = 0;
    TRY(choose_branch(session, current, &taken, error));
    TRY(execute_block(session, taken, error));
    return leave_branch(session, current, taken, error);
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
