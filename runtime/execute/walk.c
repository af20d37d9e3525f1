#include "runtime/execute/session.h"

enum {
    LARGE_STEP_BYTES = 256 << 10,
    /* Branches and programs differ by far fewer steps than this between the weights that they share. */
    LOOKAHEAD_STEPS = 512,
};

/* NULL unless the step is a product that calls can share. */
static const void *weights_of(const program *code, const step *current)
{
    if (current->kind != STEP_KERNEL || !current->kernel->run_together)
        return NULL;
    return code->slots[code->operands[current->operands + PRODUCT_WEIGHTS]].constant;
}

const void *walk_weights(const clika_session *session)
{
    const program *code = session->planned->code;
    return weights_of(code, &code->steps[session->walk.step]);
}

/* The step of the If that a walk entered this block from. */
static int32_t if_of_branch(const program *code, int32_t block_index)
{
    int32_t at = code->blocks[block_index].begin - 1;
    while (code->steps[at].kind != STEP_IF ||
           (code->steps[at].blocks[0] != block_index && code->steps[at].blocks[1] != block_index))
        at--;
    return at;
}

int32_t walk_distance(const clika_session *session, const void *weights)
{
    const program *code = session->planned->code;
    int32_t block_index = session->walk.block;
    int32_t at = session->walk.step;
    for (int32_t distance = 0; distance < LOOKAHEAD_STEPS && at < code->step_count; distance++, at++) {
        if (block_index > 0 && at == code->blocks[block_index].end) {
            at = code->steps[if_of_branch(code, block_index)].end;
            block_index = code->blocks[block_index].parent;
        } else if (weights_of(code, &code->steps[at]) == weights) {
            return distance;
        }
    }
    return INT32_MAX;
}

/* A kernel without scratch, such as that of Gather, tends to read little of a large constant. */
static bool is_large(const frame *active, const step *current)
{
    if (current->kind != STEP_KERNEL)
        return current->kind != STEP_VIEW;
    size_t bytes = 0;
    int32_t count = current->op.input_count + (current->deferred ? 0 : current->op.output_count);
    for (size_t i = current->operands; i < current->operands + (size_t)count; i++) {
        int32_t index = active->code->operands[i];
        if (index != NONE && (current->kernel->scratch || !active->code->slots[index].constant))
            bytes += tensor_bytes(&active->tensors[index]);
    }
    return bytes >= LARGE_STEP_BYTES;
}

static clika_status enter_branch(clika_session *session, const step *current)
{
    walk *self = &session->walk;
    int32_t taken = 0;
    TRY(choose_branch(session, current, &taken, &self->error));
    if (!session->planned->runnable[taken])
        return block_error(session, taken, &self->error);
    self->block = taken;
    self->step = session->planned->code->blocks[taken].begin;
    return CLIKA_OK;
}

static clika_status leave_walked_branch(clika_session *session)
{
    walk *self = &session->walk;
    const program *code = session->planned->code;
    TRY(leave_branch(session, &code->steps[if_of_branch(code, self->block)], self->block, &self->error));
    self->step = finish_step(session, if_of_branch(code, self->block));
    self->block = code->blocks[self->block].parent;
    return CLIKA_OK;
}

static clika_status reach_product(clika_session *session, const step *current)
{
    walk *self = &session->walk;
    TRY(prepare_call(session, current, &self->call, &self->error));
    if (call_has_work(&self->call))
        self->phase = WALK_AT_PRODUCT;
    else
        walk_pass_product(session, 0);
    return CLIKA_OK;
}

void walk_pass_product(clika_session *session, double seconds)
{
    walk *self = &session->walk;
    if (session->hook)
        report_call(session, &session->planned->code->steps[self->step], &self->call, seconds);
    self->step = finish_step(session, self->step);
    self->phase = WALK_READY;
}

static clika_status take_step(clika_session *session, const step *current)
{
    walk *self = &session->walk;
    if (current->kind == STEP_IF)
        return enter_branch(session, current);
    if (weights_of(session->planned->code, current))
        return reach_product(session, current);
    TRY(execute_step(session, current, &self->error));
    self->step = finish_step(session, self->step);
    return CLIKA_OK;
}

static clika_status blame_step(clika_session *session, int32_t index, clika_status status)
{
    const operation *op = &session->planned->code->steps[index].op;
    return blame_node(&session->walk.error, status, op->name, op->source_op);
}

static clika_status walk_steps(clika_session *session, bool only_small)
{
    walk *self = &session->walk;
    const program *code = session->planned->code;
    while (self->phase == WALK_READY) {
        const step *current = &code->steps[self->step];
        if (self->step == code->blocks[0].end) {
            self->phase = WALK_OVER;
            return run_deliver(session, &self->error);
        }
        if (self->step == code->blocks[self->block].end) {
            TRY(leave_walked_branch(session));
            continue;
        }
        TRY(check_cancelled(session, &self->error));
        if (only_small && current->kind != STEP_IF && !weights_of(code, current) && is_large(session->planned, current))
            break;
        clika_status status = take_step(session, current);
        if (status != CLIKA_OK)
            return blame_step(session, self->step, status);
    }
    return CLIKA_OK;
}

typedef struct stretch {
    clika_session *session;
    bool only_small;
} stretch;

static clika_status walk_stretch(void *context)
{
    const stretch *job = context;
    clika_session *session = job->session;
    walk *self = &session->walk;
    const program *code = session->planned->code;
    if (self->phase == WALK_STARTING) {
        TRY(run_take_inputs(session, &self->error));
        self->phase = WALK_READY;
    }
    clika_status status = walk_steps(session, job->only_small);
    for (int32_t block = self->block; status != CLIKA_OK && block > 0; block = code->blocks[block].parent)
        blame_step(session, if_of_branch(code, block), status);
    return status;
}

void walk_advance(clika_session *session, bool only_small)
{
    walk *self = &session->walk;
    self->status = run_guarded(session, walk_stretch, &(stretch){session, only_small}, &self->error);
    if (self->status != CLIKA_OK)
        self->phase = WALK_OVER;
    if (self->phase == WALK_OVER)
        run_end(session, self->status);
}
