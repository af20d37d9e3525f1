/* Several sessions in one pass over the weights. Each walks on by itself until it comes to a product, and those that
 * wait at the same weights then multiply as one. */
#include "runtime/execute/session.h"

typedef struct party {
    clika_session *const *sessions;
    int32_t count;
    workers *threads;
    clika_session *picked[MAX_CALLS_TOGETHER]; /* for the job at hand */
    int64_t fair_bytes;                        /* a thread's share of all the plans */
} party;

/* ---- Joining ---- */

static clika_status check_member(const clika_session *session, const clika_session *first, size_t index,
                                 clika_error *error)
{
    if (!session)
        return error_set(error, CLIKA_INVALID_ARGUMENT, "session %zu is NULL", index);
    if (session->graph != first->graph)
        return error_set(error, CLIKA_INVALID_ARGUMENT, "session %zu is of another graph than the first", index);
    if (session->walk.phase != WALK_NONE)
        return error_set(error, CLIKA_INVALID_ARGUMENT, "session %zu is listed twice", index);
    return CLIKA_OK;
}

static void dismiss(clika_session *const *sessions, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        sessions[i]->walk.phase = WALK_NONE;
        sessions[i]->workers = sessions[i]->own_workers;
    }
}

static clika_status enlist(clika_session *const *sessions, size_t count, clika_error *error)
{
    if (!sessions && count > 0)
        return error_set(error, CLIKA_INVALID_ARGUMENT, "the list of sessions is NULL");
    for (size_t i = 0; i < count; i++) {
        clika_status status = check_member(sessions[i], sessions[0], i, error);
        if (status != CLIKA_OK) {
            dismiss(sessions, i);
            return status;
        }
        walk *own = &sessions[i]->walk;
        own->phase = WALK_STARTING;
        own->block = own->step = 0;
        own->status = CLIKA_OK;
    }
    return CLIKA_OK;
}

/* Runs overlap in time, so none may read or write what another writes. */
static void refuse_entangled(const party *all)
{
    for (int32_t i = 0; i < all->count; i++) {
        walk *own = &all->sessions[i]->walk;
        own->status = check_apart(all->sessions, all->count, i, &own->error);
    }
}

/* ---- Between products ---- */

static void plan_task(void *context, int64_t begin, int64_t end, int32_t worker)
{
    (void)worker;
    const party *all = context;
    for (int64_t i = begin; i < end; i++) {
        clika_session *session = all->sessions[i];
        walk *own = &session->walk;
        if (own->status == CLIKA_OK)
            own->status = run_begin(session, &own->error);
        else
            forget_last_run(session);
        if (own->status != CLIKA_OK)
            own->phase = WALK_OVER;
    }
}

static void plan_all(party *all)
{
    if (all->threads->count > 1 && all->count > 1)
        all->threads->run(all->threads, all->count, 1, plan_task, all);
    else
        plan_task(all, 0, all->count, 0);
    int64_t bytes = 0;
    for (int32_t i = 0; i < all->count; i++)
        bytes += all->sessions[i]->walk.phase == WALK_OVER ? 0 : all->sessions[i]->arena_used;
    all->fair_bytes = bytes / all->threads->count;
}

static bool can_advance(const clika_session *session)
{
    return session->walk.phase == WALK_STARTING || session->walk.phase == WALK_READY;
}

/* A session that is more than one thread's share leaves its large steps until it can have all the threads. */
static void advance_task(void *context, int64_t begin, int64_t end, int32_t worker)
{
    (void)worker;
    const party *all = context;
    workers alone = {.count = 1};
    for (int64_t i = begin; i < end; i++) {
        clika_session *session = all->picked[i];
        session->workers = &alone;
        walk_advance(session, session->arena_used > all->fair_bytes);
        session->workers = all->threads;
    }
}

/* Afterwards each session waits at a product, or is over. A hook is called only on the caller's thread. */
static void advance_all(party *all)
{
    int32_t spread = 0;
    for (int32_t i = 0; all->threads->count > 1 && i < all->count; i++) {
        if (can_advance(all->sessions[i]) && !all->sessions[i]->hook)
            all->picked[spread++] = all->sessions[i];
    }
    if (spread > 1)
        all->threads->run(all->threads, spread, 1, advance_task, all);
    for (int32_t i = 0; i < all->count; i++) {
        all->sessions[i]->workers = all->threads;
        if (can_advance(all->sessions[i]))
            walk_advance(all->sessions[i], false);
    }
}

/* ---- Products ---- */

/* How soon a session that waits elsewhere may come to these weights. */
static int32_t nearest_latecomer(const party *all, const void *weights)
{
    int32_t nearest = INT32_MAX;
    for (int32_t i = 0; i < all->count; i++) {
        const clika_session *session = all->sessions[i];
        if (session->walk.phase == WALK_AT_PRODUCT && walk_weights(session) != weights)
            nearest = (int32_t)min_i64(nearest, walk_distance(session, weights));
    }
    return nearest;
}

/* The weights that are least worth waiting at, so that sessions on other paths fall into step. NULL when all are over.
 */
static const void *next_weights(const party *all)
{
    const void *best = NULL;
    const void *last = NULL;
    int32_t farthest = -1;
    for (int32_t i = 0; i < all->count && farthest < INT32_MAX; i++) {
        if (all->sessions[i]->walk.phase != WALK_AT_PRODUCT)
            continue;
        const void *weights = walk_weights(all->sessions[i]);
        if (weights == last || weights == best)
            continue;
        int32_t distance = nearest_latecomer(all, weights);
        if (distance > farthest) {
            farthest = distance;
            best = weights;
        }
        last = weights;
    }
    return best;
}

static void multiply_all(party *all, const void *weights)
{
    kernel_call *calls[MAX_CALLS_TOGETHER];
    const op_kernel *kernel = NULL;
    int32_t count = 0;
    bool timed = false;
    for (int32_t i = 0; i < all->count; i++) {
        clika_session *session = all->sessions[i];
        if (session->walk.phase != WALK_AT_PRODUCT || walk_weights(session) != weights)
            continue;
        const op_kernel *own = session->planned->code->steps[session->walk.step].kernel;
        if (kernel && own != kernel)
            continue;
        kernel = own;
        timed |= session->hook != NULL;
        session->walk.call.workers = all->threads;
        calls[count] = &session->walk.call;
        all->picked[count++] = session;
    }
    if (!kernel)
        return;
    double start = timed ? seconds_now() : 0;
    kernel->run_together(calls, count);
    double seconds = timed ? (seconds_now() - start) / count : 0;
    for (int32_t i = 0; i < count; i++)
        walk_pass_product(all->picked[i], seconds);
}

static void run_party(party *all)
{
    refuse_entangled(all);
    plan_all(all);
    advance_all(all);
    for (const void *weights = next_weights(all); weights; weights = next_weights(all)) {
        multiply_all(all, weights);
        advance_all(all);
    }
}

clika_status clika_session_run_together(clika_session *const *sessions, size_t count, clika_status *statuses,
                                        clika_error *error)
{
    clika_status result = enlist(sessions, count, error);
    if (result != CLIKA_OK) {
        for (size_t i = 0; statuses && i < count; i++)
            statuses[i] = result;
        return result;
    }
    for (size_t first = 0; first < count; first += MAX_CALLS_TOGETHER) {
        int32_t size = (int32_t)min_i64((int64_t)(count - first), MAX_CALLS_TOGETHER);
        run_party(&(party){sessions + first, size, sessions[0]->own_workers});
    }
    for (size_t i = 0; i < count; i++) {
        const walk *ended = &sessions[i]->walk;
        if (statuses)
            statuses[i] = ended->status;
        if (result != CLIKA_OK || ended->status == CLIKA_OK)
            continue;
        result = ended->status;
        if (error)
            *error = ended->error;
        error_prefix(error, result, "session %zu", i);
    }
    dismiss(sessions, count);
    return result;
}
