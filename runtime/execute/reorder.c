/* Reordering the rows of linked state in place, as beam search does. */
#include <inttypes.h>
#include <string.h>

#include "runtime/execute/session.h"
#include "runtime/execute/stored_state.h"

/* Rows pass through the stack, a piece of each at a time. */
enum { PASSING_BYTES = 32 << 10 };

/* What the host asked for, as it applies to one state. */
typedef struct reordering {
    const int64_t *rows;
    int64_t count;
    int64_t old_count, old_repeats, repeats;
    bool shares_rows;
} reordering;

static bool has_repeats(const reordering *order, int64_t repeats)
{
    if (order->count % repeats != 0)
        return false;
    for (int64_t i = 0; i < order->count; i++) {
        if (order->rows[i] / order->old_repeats != order->rows[i - i % repeats] / order->old_repeats)
            return false;
    }
    return true;
}

static reordering reordering_of(const clika_session *session, size_t index, const int64_t *rows, int64_t count)
{
    const linked_state *link = &session->graph->links[index];
    int64_t old_count = session->inputs[link->input].shape[link->batch_axis];
    reordering order = {rows, count, old_count, session->states[index].repeats, 1, link->shares_rows};
    /* Runs leave a cross cache alone, so the beams of one request stay equal there. */
    if (link->kind == STATE_CROSS_CACHE && count > 0) {
        order.repeats = count;
        while (!has_repeats(&order, order.repeats))
            order.repeats--;
    }
    return order;
}

/* The stored row that a stored row is to become. */
static size_t source_row(const reordering *order, size_t row)
{
    int64_t i = (int64_t)row;
    if (order->shares_rows)
        return (size_t)(order->rows[i * order->repeats] / order->old_repeats);
    bool already = i < order->old_count && i / order->old_repeats == order->rows[i] / order->old_repeats;
    return already ? row : (size_t)order->rows[i];
}

/* from and to may overlap by whole rows. */
static void move_slab(const reordering *order, slabs target, const char *from, char *to)
{
    size_t moving = 0;
    for (size_t row = 0; row < target.count; row++)
        moving += from + source_row(order, row) * target.bytes != to + row * target.bytes;
    char passing[PASSING_BYTES];
    for (size_t at = 0; moving > 0 && at < target.bytes; at += PASSING_BYTES / moving) {
        size_t piece = (size_t)min_i64((int64_t)(PASSING_BYTES / moving), (int64_t)(target.bytes - at));
        for (int writing = 0; writing <= 1; writing++) {
            char *held = passing;
            for (size_t row = 0; row < target.count; row++) {
                const char *source = from + source_row(order, row) * target.bytes + at;
                char *place = to + row * target.bytes + at;
                if (source == place)
                    continue;
                memcpy(writing ? place : held, writing ? held : source, piece);
                held += piece;
            }
        }
    }
}

static tensor with_batch(const clika_session *session, const linked_state *link, int64_t count)
{
    tensor declared = session->inputs[link->input];
    declared.shape[link->batch_axis] = count;
    return declared;
}

static void reorder_state(clika_session *session, size_t index, const reordering *order)
{
    const linked_state *link = &session->graph->links[index];
    tensor declared = with_batch(session, link, order->count);
    tensor before = stored_form(link, &session->inputs[link->input], order->old_repeats);
    tensor after = stored_form(link, &declared, order->repeats);
    size_t old_rows = stored_slabs(link, &before, link->batch_axis).count;
    slabs target = stored_slabs(link, &after, link->batch_axis);
    char *data = session->states[index].storage.data;
    for (size_t i = 0; target.bytes > 0 && i < target.outer; i++) {
        /* Slabs that grow start from the end, so that none overwrites one that is yet to move. */
        size_t slab = target.count > old_rows ? target.outer - 1 - i : i;
        move_slab(order, target, data + slab * old_rows * target.bytes, data + slab * target.count * target.bytes);
    }
    state_set_shape(session, index, &declared, order->repeats);
}

/* ---- Checks ---- */

static bool has_rows(const clika_session *session, size_t index)
{
    return !session->states[index].fresh && session->graph->links[index].batch_axis >= 0;
}

static clika_status check_states(const clika_session *session, clika_error *error)
{
    const clika_graph *compiled = session->graph;
    const linked_state *doubtful = NULL;
    bool any_batched = false;
    bool any_rows = false;
    for (size_t i = 0; i < compiled->link_count; i++) {
        const linked_state *link = &compiled->links[i];
        any_batched |= link->kind != STATE_PLAIN || link->batch_axis >= 0;
        any_rows |= has_rows(session, i);
        doubtful = link->batch_axis == BATCH_UNKNOWN ? link : doubtful;
    }
    if (!any_batched)
        return error_set(error, CLIKA_INVALID_ARGUMENT, "the session has no linked caches, nor state with a batch");
    if (doubtful) {
        error_set(error, CLIKA_UNSUPPORTED,
                  "it cannot be reordered, as the model does not show which axis is its batch");
        return admission_blame(&compiled->rules, (input_axis){doubtful->input, -1}, CLIKA_UNSUPPORTED, error);
    }
    return any_rows ? CLIKA_OK : error_set(error, CLIKA_INVALID_ARGUMENT, "the caches are empty, and have no rows");
}

/* Only the batch is in question: a cache that has grown too long for another run can still be reordered. */
static clika_status check_batch(const admission *rules, const linked_state *link, int64_t count, clika_error *error)
{
    const clika_port *port = &rules->inputs[link->input].port;
    int64_t shape[CLIKA_MAX_RANK];
    for (int32_t axis = 0; axis < port->rank; axis++)
        shape[axis] = axis == link->batch_axis ? count : max_i64(port->dims[axis].min, 0);
    return admission_check_shape(rules, link->input, port->rank, shape, error);
}

static clika_status check_rows(const clika_session *session, const linked_state *link, const int64_t *rows,
                               int64_t count, clika_error *error)
{
    TRY(check_batch(&session->graph->rules, link, count, error));
    if (count > PASSING_BYTES)
        return error_set(error, CLIKA_UNSUPPORTED, "at most %d rows can be reordered", PASSING_BYTES);
    int64_t batch = session->inputs[link->input].shape[link->batch_axis];
    for (int64_t i = 0; i < count; i++) {
        if (rows[i] < 0 || rows[i] >= batch)
            return error_set(error, CLIKA_INVALID_ARGUMENT,
                             "rows[%" PRId64 "] is %" PRId64 ", and the caches have %" PRId64 " rows", i, rows[i],
                             batch);
    }
    return CLIKA_OK;
}

/* Adds to growth what the state will gain. */
static clika_status make_room(clika_session *session, size_t index, const int64_t *rows, int64_t count, int64_t *growth,
                              clika_error *error)
{
    const linked_state *link = &session->graph->links[index];
    TRY(check_rows(session, link, rows, count, error));
    tensor declared = with_batch(session, link, count);
    size_t bytes = stored_bytes(link, &declared, reordering_of(session, index, rows, count).repeats);
    if (session->graph->usage.bounded && bytes > session->states[index].storage.bytes) {
        error_set(error, CLIKA_OUT_OF_PROFILE, "no admitted request has %" PRId64 " rows of this length", count);
        return admission_blame(&session->graph->rules, (input_axis){link->input, link->batch_axis},
                               CLIKA_OUT_OF_PROFILE, error);
    }
    *growth += (int64_t)bytes - (int64_t)state_bytes(session, index);
    return state_make_room(session, index, (int64_t)bytes, error);
}

clika_status clika_session_reorder(clika_session *session, const int64_t *rows, size_t count, clika_error *error)
{
    if (!session || (!rows && count > 0) || count > INT64_MAX)
        return error_set(error, CLIKA_INVALID_ARGUMENT, "clika_session_reorder needs a session and a list of rows");
    TRY(check_states(session, error));
    int64_t growth = 0;
    for (size_t i = 0; i < session->graph->link_count; i++) {
        if (has_rows(session, i))
            TRY(make_room(session, i, rows, (int64_t)count, &growth, error));
    }
    if (growth > 0)
        TRY(session_check_growth(session, growth, error));
    for (size_t i = 0; i < session->graph->link_count; i++) {
        if (!has_rows(session, i))
            continue;
        reordering order = reordering_of(session, i, rows, (int64_t)count);
        reorder_state(session, i, &order);
    }
    return CLIKA_OK;
}
