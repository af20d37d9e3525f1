/* A session's life: creating it, trimming it, and destroying it. */
#include "runtime/execute/session.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#include "runtime/options.h"
#include "runtime/threads/thread_pool.h"

enum { MIN_HUGE_ARENA_BYTES = 4 << 20 };

static int32_t widest_step(const clika_graph *compiled)
{
    int32_t widest = 0;
    for (int i = 0; i < compiled->program_count; i++)
        widest = (int32_t)max_i64(widest, compiled->programs[i].widest_step);
    return widest;
}

size_t session_bookkeeping_bytes(const clika_graph *compiled)
{
    size_t bytes = sizeof(clika_session) + real_types_bytes(widest_step(compiled));
    bytes += compiled->rules.input_count * (sizeof(tensor) + sizeof(arena));
    bytes += compiled->output_count * (sizeof(clika_tensor) + sizeof(clika_sequence) + sizeof(output_target));
    bytes += seen_shapes_bytes(&compiled->rules);
    bytes += compiled->extents.count * sizeof(int64_t);
    for (const program *code = compiled->programs; code < compiled->programs + compiled->program_count; code++) {
        bytes += (size_t)code->slot_count * sizeof(tensor) + code->operand_count * sizeof(tensor *);
        bytes += (size_t)code->buffer_count * (2 * sizeof(int64_t) + sizeof(char *));
    }
    return bytes;
}

static size_t bytes_besides_runs(const clika_session *session)
{
    size_t bytes = session_bookkeeping_bytes(session->graph) + (size_t)session->arena_used;
    for (size_t i = 0; i < session->graph->link_count; i++)
        bytes += state_bytes(session, i);
    return bytes;
}

size_t clika_session_used_bytes(const clika_session *session)
{
    return session ? bytes_besides_runs(session) + session->heap_peak : 0;
}

clika_status session_check_growth(const clika_session *session, int64_t added_bytes, clika_error *error)
{
    size_t limit = session->graph->max_session_bytes;
    if (!limit || session->graph->usage.bounded)
        return CLIKA_OK;
    size_t needed = (size_t)saturating_add((int64_t)(bytes_besides_runs(session) + session->heap.bytes), added_bytes);
    if (needed <= limit)
        return CLIKA_OK;
    return error_set(error, CLIKA_OUT_OF_MEMORY, "these inputs need %zu bytes, and max_session_bytes is %zu", needed,
                     limit);
}

static void create_frame(arena *memory, const program *code, const int64_t *extents, frame *created)
{
    created->code = code;
    created->tensors = ARENA_ARRAY(memory, tensor, (size_t)code->slot_count);
    for (int32_t i = 0; i < code->slot_count; i++) {
        const slot *described = &code->slots[i];
        tensor *held = &created->tensors[i];
        *held = slot_shape(described, extents);
        held->data = (void *)described->constant;
        if (described->elements)
            held->data = arena_alloc(memory, tensor_bytes(held), 1);
    }
    created->operands = ARENA_ARRAY(memory, tensor *, code->operand_count);
    for (size_t i = 0; i < code->operand_count; i++)
        created->operands[i] = code->operands[i] == NONE ? NULL : &created->tensors[code->operands[i]];
    created->sizes = ARENA_ARRAY(memory, int64_t, (size_t)code->buffer_count);
    created->offsets = ARENA_ARRAY(memory, int64_t, (size_t)code->buffer_count);
    created->addresses = ARENA_ARRAY(memory, char *, (size_t)code->buffer_count);
    created->runnable = ARENA_ARRAY(memory, bool, (size_t)code->block_count);
}

static clika_status create_bookkeeping(void *context)
{
    clika_session *session = context;
    const clika_graph *compiled = session->graph;
    arena *memory = &session->bookkeeping;
    size_t input_count = compiled->rules.input_count;
    session->inputs = arena_copy(memory, compiled->defaults, input_count, sizeof(tensor));
    session->input_items = ARENA_ARRAY(memory, arena, input_count);
    session->states = ARENA_ARRAY(memory, held_state, compiled->link_count);
    session->targets = ARENA_ARRAY(memory, output_target, compiled->output_count);
    session->outputs = ARENA_ARRAY(memory, clika_tensor, compiled->output_count);
    session->sequences = ARENA_ARRAY(memory, clika_sequence, compiled->output_count);
    seen_shapes_create(&session->seen, memory, &compiled->rules);
    session->extents = arena_copy(memory, compiled->extents.start, compiled->extents.count, sizeof(int64_t));
    int32_t widest = widest_step(compiled);
    session->types = real_types_at(arena_alloc(memory, real_types_bytes(widest), 1), widest);
    for (int i = 0; i < compiled->program_count; i++) {
        create_frame(memory, &compiled->programs[i], session->extents, &session->frames[i]);
        session->frames[i].first_index = i ? (size_t)compiled->programs[GENERAL_PROGRAM].step_count : 0;
    }
    return CLIKA_OK;
}

clika_status session_reserve_arena(clika_session *session, int64_t bytes, clika_error *error)
{
    if (session->storage.data && (size_t)bytes <= session->storage.bytes)
        return CLIKA_OK;
    TRY(region_reserve(&session->storage, bytes, error));
    if (bytes >= MIN_HUGE_ARENA_BYTES)
        madvise(session->storage.data, session->storage.bytes, MADV_HUGEPAGE);
    return CLIKA_OK;
}

static clika_status start_session(clika_session *session, const clika_session_options *options, clika_error *error)
{
    const clika_graph *compiled = session->graph;
    bool prefault = compiled->usage.bounded && options->flags & CLIKA_SESSION_PREFAULT;
    TRY(arena_guard(&session->bookkeeping, create_bookkeeping, session, error));
    TRY(session_reserve_arena(session, compiled->usage.bounded ? compiled->arena_bytes : 0, error));
    if (prefault)
        memset(session->storage.data, 0, session->storage.bytes);
    TRY(state_create(session, prefault, error));

    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    session->random.unseeded = ((uint64_t)now.tv_sec << 30) ^ (uint64_t)now.tv_nsec ^ (uintptr_t)session;
    int32_t threads = options->threads ? (int32_t)min_i64(options->threads, compiled->threads) : compiled->threads;
    if (options->pool)
        TRY(thread_pool_join(options->pool, threads, &session->own_workers, error));
    else
        TRY(thread_pool_create(threads, &session->own_workers, error));
    session->workers = session->own_workers;
    return CLIKA_OK;
}

clika_status clika_session_create(const clika_graph *compiled, const clika_session_options *options,
                                  clika_session **result, clika_error *error)
{
    if (result)
        *result = NULL;
    if (!compiled || !result)
        return error_set(error, CLIKA_INVALID_ARGUMENT,
                         "clika_session_create needs a graph, and a place for the session");
    clika_session_options chosen = {0};
    TRY(read_versioned_options(options, SIZE_THROUGH(clika_session_options, flags), &chosen, sizeof chosen, error));
    if (chosen.flags & ~(uint32_t)CLIKA_SESSION_PREFAULT)
        return error_set(error, CLIKA_UNSUPPORTED, "unknown session flags 0x%x", chosen.flags);
    if (chosen.threads < 0)
        return error_set(error, CLIKA_INVALID_ARGUMENT, "threads is %d", chosen.threads);

    clika_session *session = calloc(1, sizeof *session);
    if (!session)
        return error_set(error, CLIKA_OUT_OF_MEMORY, "out of memory");
    session->graph = graph_retain(compiled);
    clika_status status = start_session(session, &chosen, error);
    if (status == CLIKA_OK)
        *result = session;
    else
        clika_session_destroy(session);
    return status;
}

void clika_session_destroy(clika_session *session)
{
    if (!session)
        return;
    thread_pool_destroy(session->own_workers);
    for (size_t i = 0; session->input_items && i < session->graph->rules.input_count; i++)
        arena_clear(&session->input_items[i]);
    for (size_t i = 0; session->states && i < session->graph->link_count; i++)
        region_release(&session->states[i].storage);
    mark_live(session->storage.data, (size_t)session->arena_used);
    region_release(&session->storage);
    arena_clear(&session->heap);
    arena_clear(&session->bookkeeping);
    clika_graph_destroy(session->graph);
    free(session);
}

void clika_session_trim(clika_session *session)
{
    if (!session)
        return;
    bool used_heap = session->heap_peak > 0;
    forget_last_run(session);
    if (used_heap)
        trim_system_heap();
    region_trim(&session->storage, 0);
    for (size_t i = 0; i < session->graph->link_count; i++) {
        /* A plan fills a fresh state with zeros, and a page that was given back reads as zeros too. */
        region_trim(&session->states[i].storage, session->states[i].fresh ? 0 : state_bytes(session, i));
    }
}

void clika_session_set_cancelled(clika_session *session, bool cancelled)
{
    if (session)
        session->cancelled = cancelled;
}

void clika_session_set_node_hook(clika_session *session, clika_node_hook hook, void *context)
{
    if (!session)
        return;
    session->hook = hook;
    session->hook_context = context;
}
