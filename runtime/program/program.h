/* A graph, flattened for running: steps in order, a slot for each value, and the buffers that hold them.
 * It is plain data, and points to nothing of the compiler's. Its extents are places in the graph's extent table. */
#pragma once

#include "runtime/program/operation.h"
#include "spec/extents/table.h"

enum { NONE = -1 };

typedef enum placement {
    PLACED_BY_PLAN,  /* in the session's arena, at the size that the plan works out */
    PLACED_AT_BOUND, /* there too, at the most that its data can make it */
    PLACED_ON_HEAP,  /* allocated during the run */
    PLACED_IN_STATE, /* it is a linked cache, grown in place */
} placement;

typedef struct buffer {
    placement where;
    extent_index bytes;
    int64_t bound;       /* the most that bytes can be, over all profiles */
    int32_t first, last; /* the steps through which it is live */
    int32_t block;
    int32_t next_released; /* another buffer with the same last step */
    int32_t *below;        /* the buffers that it lies on: see runtime/program/layout.h */
    int32_t below_count;
    /* A value that a loop carries has two buffers of one size: see runtime/execute/loop.c. Otherwise these are NONE. */
    int32_t alternate;  /* in the loop's output: the body's buffer */
    int32_t appends_to; /* in the body's, if a Concat fills it with the last trip's value and more: the output's */
    bool overwrites;    /* in the body's: it may be where the last trip's value is */
} buffer;

typedef struct slot {
    clika_dtype dtype;
    int32_t rank; /* or RANK_UNKNOWN */
    extent_index shape[CLIKA_MAX_RANK];
    bool planned;                 /* the rank is known, and no extent is UNPLANNED */
    const void *constant;         /* its data, if it is one */
    const extent_index *elements; /* of a small tensor that each plan fills in; otherwise NULL */
    int32_t buffer;               /* a view has that of its input; NONE for constants and inputs */
    int32_t block;
    int32_t step; /* that gives it, or NONE */
} slot;

/* An END follows each block, and another the blocks of a node. It only marks a time at which buffers die. */
typedef enum step_kind { STEP_KERNEL, STEP_VIEW, STEP_IF, STEP_LOOP, STEP_ITEMS, STEP_END } step_kind;

typedef struct step {
    step_kind kind;
    operation op;  /* its schema is NULL for the END of a block */
    bool deferred; /* its shapes are found during the run */
    const op_kernel *kernel;
    size_t operands; /* where its input slots start in the program's list; its output slots follow */
    extent_index shared_scratch, worker_scratch;
    int32_t scratch_buffer;
    int32_t blocks[2];
    int32_t end;      /* the END of a node with blocks; otherwise NONE */
    int32_t released; /* the first buffer that is dead after it */
} step;

/* A requirement of a node, which may itself be gone. */
typedef struct program_check {
    extent_index condition, values[2];
    const char *message; /* each {} stands for the next value */
    const char *name, *source_op;
} program_check;

typedef struct program_block {
    int32_t parent;
    int32_t begin, end;
    int32_t *inputs, *outputs; /* slots */
    int32_t input_count, output_count;
    program_check *checks; /* each condition once */
    size_t check_count;
} program_block;

typedef struct program {
    step *steps;
    slot *slots;
    buffer *buffers;
    program_block *blocks; /* the main one first, and each before those inside it */
    int32_t step_count, slot_count, buffer_count, block_count;
    int32_t *operands; /* slots, or NONE */
    size_t operand_count;
    int32_t widest_step; /* the most inputs or outputs */
    int32_t *stack;      /* the arena's buffers, each after those below it */
    int32_t stack_count;
    int32_t *grown; /* for each link, its buffer that is PLACED_IN_STATE, or NONE */
} program;

/* The slots of a step's outputs. */
static inline const int32_t *step_outputs(const program *code, const step *current)
{
    return code->operands + current->operands + current->op.input_count;
}

/* The buffer that holds one of the graph's outputs, or NONE. */
static inline int32_t output_buffer(const program *code, int32_t output)
{
    return code->slots[code->blocks[0].outputs[output]].buffer;
}

/* A slot's shape at these extents, with -1 for what only the run knows. */
static inline tensor slot_shape(const slot *shaped, const int64_t *extents)
{
    tensor shape = {shaped->dtype, shaped->rank};
    for (int32_t axis = 0; axis < shaped->rank; axis++)
        shape.shape[axis] = shaped->shape[axis] == UNPLANNED ? -1 : extents[shaped->shape[axis]];
    return shape;
}
