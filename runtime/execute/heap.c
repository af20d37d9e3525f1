/* Tensors whose size only the run finds out. The system takes large blocks back at once, and the next one would fault
 * in every page again. So a freed block waits for a request of about its size. */
#include "runtime/execute/session.h"
#include "spec/base/poison.h"

enum { MIN_SPARE_BYTES = 128 << 10 };

static void *take_spare(clika_session *session, size_t bytes)
{
    for (int i = session->spare_count - 1; i >= 0; i--) {
        void *spare = session->spares[i];
        size_t room = arena_buffer_bytes(spare);
        if (room < bytes || room > bytes + bytes / 4)
            continue;
        session->spares[i] = session->spares[--session->spare_count];
        mark_live(spare, bytes);
        return spare;
    }
    /* They go before the heap grows, so they hardly raise its peak. */
    while (session->spare_count > 0)
        arena_free_buffer(&session->heap, session->spares[--session->spare_count]);
    return NULL;
}

clika_status allocate_on_heap(clika_session *session, int64_t bytes, void **data, clika_error *error)
{
    void *spare = bytes >= MIN_SPARE_BYTES ? take_spare(session, (size_t)bytes) : NULL;
    if (!spare)
        TRY(session_check_growth(session, bytes, error));
    *data = spare ? spare : arena_alloc_buffer(&session->heap, (size_t)bytes);
    if (session->heap.bytes > session->heap_peak)
        session->heap_peak = session->heap.bytes;
    return CLIKA_OK;
}

void free_on_heap(clika_session *session, void *data)
{
    size_t bytes = arena_buffer_bytes(data);
    /* Under a limit, a spare could be what makes a run fail. */
    if (bytes < MIN_SPARE_BYTES || session->spare_count == COUNT_OF(session->spares) ||
        session->graph->max_session_bytes) {
        arena_free_buffer(&session->heap, data);
        return;
    }
    mark_dead(data, bytes);
    session->spares[session->spare_count++] = data;
}
