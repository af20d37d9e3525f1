/* A session: the inputs bound to it, its plan for their shapes, and the memory that it runs in. */
#pragma once

#include "runtime/execute/region.h"
#include "runtime/execute/seen_shapes.h"
#include "runtime/execute/walk.h"
#include "runtime/program/compiled.h"
#include "spec/base/poison.h"

/* A session's side of one program. */
typedef struct frame {
    const program *code;
    size_t first_index; /* of its steps, as the node hook numbers them */
    tensor *tensors;    /* for each slot */
    tensor **operands;  /* the program's, resolved */
    /* For each buffer. */
    int64_t *sizes, *offsets;
    char **addresses;
    bool *runnable; /* for each block: whether its nodes can take the planned shapes */
} frame;

typedef struct output_target {
    void *data; /* NULL: none */
    size_t bytes;
} output_target;

static inline bool target_overlaps(const output_target *target, const void *data, size_t bytes)
{
    uintptr_t start = (uintptr_t)target->data;
    return start && bytes && target->bytes && start < (uintptr_t)data + bytes &&
           (uintptr_t)data < start + target->bytes;
}

typedef struct held_state {
    region storage;
    bool fresh;      /* no run or bind has filled it */
    int64_t repeats; /* see runtime/execute/stored_state.h */
    /* Unless NULL, this run has changed it in place, and the call is how. */
    void (*undo)(const kernel_call *call);
    kernel_call changed_by;
} held_state;

struct clika_session {
    clika_graph *graph;
    arena bookkeeping; /* what lasts as long as the session */
    workers *own_workers;
    workers *workers; /* others, while it runs together with other sessions */
    region storage;
    int64_t arena_used; /* by the plan */
    arena heap;         /* what a run of an unbounded graph allocates, until the next */
    size_t heap_peak;
    void *spares[8]; /* in the heap: see runtime/execute/heap.c */
    int spare_count;

    tensor *inputs;     /* without data while unbound; a state's has the declared shape, whatever its storage */
    arena *input_items; /* for each input: the copy of a bound container */
    held_state *states; /* for each link */
    output_target *targets;
    seen_shapes seen;

    int64_t *extents; /* the graph's table, as the plan filled it in */
    frame frames[MAX_PROGRAMS];
    frame *planned; /* NULL when the inputs' shapes have changed */
    real_types types;

    enum { OUTPUTS_NONE, OUTPUTS_SHAPED, OUTPUTS_COMPUTED } output_state;
    clika_tensor *outputs;
    clika_sequence *sequences;

    walk walk;
    atomic_bool cancelled;
    random_streams random, random_before_run;
    clika_node_hook hook;
    void *hook_context;
    double hooked_seconds; /* that the hook has been told of or has taken itself, in all */
};

/* runtime/execute/session.c */

/* What a session of this graph allocates besides its arena and its state. */
size_t session_bookkeeping_bytes(const clika_graph *compiled);
clika_status session_reserve_arena(clika_session *session, int64_t bytes, clika_error *error);
/* Refuses to hold this much more than it does, if that passes max_session_bytes. */
clika_status session_check_growth(const clika_session *session, int64_t added_bytes, clika_error *error);

/* runtime/execute/bind.c */

clika_status find_input(const clika_session *session, const char *name, int32_t *index, clika_error *error);
/* Refuses a session that is bound to memory which another in the list writes. */
clika_status check_apart(clika_session *const *sessions, int32_t count, int32_t index, clika_error *error);

/* runtime/execute/run.c: the stages of a run, in order. */

void forget_last_run(clika_session *session);
clika_status run_begin(clika_session *session, clika_error *error);
/* Does work under the heap's guard, which the next two need. */
clika_status run_guarded(clika_session *session, clika_status (*work)(void *context), void *context,
                         clika_error *error);
clika_status run_take_inputs(clika_session *session, clika_error *error);
clika_status run_deliver(clika_session *session, clika_error *error);
/* For each run that began well, however it went on. */
void run_end(clika_session *session, clika_status status);

/* runtime/execute/plan.c */

/* Plans for the bound shapes, unless that is done. */
clika_status session_plan(clika_session *session, clika_error *error);
/* Why a block is not runnable. */
clika_status block_error(const clika_session *session, int32_t block_index, clika_error *error);

/* runtime/execute/heap.c; allocating needs the heap's guard. */
clika_status allocate_on_heap(clika_session *session, int64_t bytes, void **data, clika_error *error);
void free_on_heap(clika_session *session, void *data);

/* runtime/execute/execute.c; these need the heap's guard. */

clika_status execute_block(clika_session *session, int32_t block_index, clika_error *error);
/* One step with the blocks that it has. The caller blames it for a failure, or else finishes it. */
clika_status execute_step(clika_session *session, const step *current, clika_error *error);
/* Releases what is dead after a step, and returns the next of its block. */
int32_t finish_step(clika_session *session, int32_t step_index);
/* Gives a kernel's step its outputs and its scratch. */
clika_status prepare_call(clika_session *session, const step *current, kernel_call *call, clika_error *error);
/* Tells the hook of a call that has just ended. */
void report_call(clika_session *session, const step *current, const kernel_call *call, double seconds);
double seconds_now(void);
/* Gives an output slot, whose shape is set, its data. */
clika_status acquire_slot(clika_session *session, int32_t slot_index, clika_error *error);
void release_buffer(clika_session *session, int32_t index);
/* Lets go of the buffers that are dead after a step. */
void release_after(clika_session *session, int32_t step_index);
clika_status check_cancelled(const clika_session *session, clika_error *error);

/* runtime/execute/control_flow.c */

/* Reads a condition or a count, and leaves the number as it is if that is absent. */
clika_status read_single(const tensor *given, const char *role, int64_t *number, clika_error *error);
/* These two come before and after the block that an If takes. */
clika_status choose_branch(const clika_session *session, const step *current, int32_t *taken, clika_error *error);
clika_status leave_branch(clika_session *session, const step *current, int32_t taken, clika_error *error);
clika_status execute_if(clika_session *session, const step *current, clika_error *error);
clika_status execute_items(clika_session *session, const step *current, clika_error *error);

/* runtime/execute/loop.c */

clika_status execute_loop(clika_session *session, const step *current, clika_error *error);

/* runtime/execute/state.c */

clika_status state_create(clika_session *session, bool prefault, clika_error *error);
/* What a state takes in its storage. */
size_t state_bytes(const clika_session *session, size_t index);
/* Keeps the contents. A bounded session has all the room it can need. */
clika_status state_make_room(clika_session *session, size_t index, int64_t bytes, clika_error *error);
void state_set_shape(clika_session *session, size_t index, const tensor *declared, int64_t repeats);
/* What a fresh state would be, given the other inputs. */
clika_status state_start_shape(const clika_session *session, const linked_state *link, tensor *start,
                               clika_error *error);
/* The tokens that every growing cache holds; INT64_MAX if there is no such cache. */
int64_t cached_tokens(const clika_session *session);
/* Before a plan: shapes the fresh states after the other inputs, and checks every state against its domains. */
clika_status state_admit(clika_session *session, clika_error *error);
/* Before a run: points the caches that grow in place at their storage. */
clika_status state_prepare(clika_session *session, clika_error *error);
/* After a call of a kernel that has an undo. */
void state_note_change(clika_session *session, const op_kernel *kernel, const kernel_call *call);
/* After a run that failed. */
void state_undo(clika_session *session);
/* After a successful run. It changes every state or none. */
clika_status state_commit(clika_session *session, clika_error *error);

/* runtime/execute/state_calls.c */

/* Copies a value into a linked input. */
clika_status state_bind(clika_session *session, int32_t input, const tensor *given, clika_error *error);
