/* An operator's kernel: how it is computed. Its schema, of the same name, has vouched for the shapes and types. */
#pragma once

#include "spec/base/arena.h"
#include "spec/base/integers.h"
#include "spec/shape_rule.h"

typedef struct kernel_set kernel_set;

/* Does items begin to end - 1. worker is below the thread count, and no two tasks share one at a time. */
typedef void (*parallel_task)(void *context, int64_t begin, int64_t end, int32_t worker);

/* Threads, as runtime/ supplies them. */
typedef struct workers {
    int32_t count;
    /* Covers items 0 to count - 1 in ranges of grain items, and returns when all are done. */
    void (*run)(struct workers *self, int64_t count, int64_t grain, parallel_task task, void *context);
} workers;

/* Each counts the calls of random operators. */
typedef struct random_streams {
    uint64_t seeded;   /* from 0, at the start and after a reset */
    uint64_t unseeded; /* from a number that differs in each session */
} random_streams;

typedef struct kernel_call {
    const void *attrs;
    const void *row_data; /* op_kernel.data */
    int32_t input_count, output_count;
    const tensor *const *inputs; /* NULL where an optional one is absent */
    tensor *const *outputs;      /* shaped, with undefined contents; NULL where an optional one is not wanted */

    const kernel_set *kernels;
    workers *workers;
    void *scratch; /* what the kernel's scratch rule asked for, aligned to BUFFER_ALIGNMENT */
    char *worker_scratch;
    size_t worker_scratch_stride;
    arena *heap;            /* for the bytes of strings and the items of sequences; lives until the next run */
    random_streams *random; /* the session's */
    clika_error *error;

    const char *method; /* see kernel_report */
    double flops;
} kernel_call;

/* What is known about a node before it runs. */
typedef struct kernel_site {
    const void *attrs;
    int32_t input_count, output_count;
    const tensor_type *const *inputs; /* NULL where absent; padded with NULL up to MAX_NAMED_INPUTS */
    const tensor_type *outputs;
    const kernel_set *kernels;
} kernel_site;

/* In bytes. These count toward the memory bound, so prefer a fixed tile to a whole tensor. */
typedef struct scratch_need {
    extent shared, per_worker;
} scratch_need;

enum { MAX_CALLS_TOGETHER = 256 };

/* run is skipped when every output is empty, so only inputs can still be; their data is never NULL. It does not
 * allocate, lock or keep state, and any thread count gives the same bits. It fails only on values, such as an index
 * out of range. Outputs overlap no input, unless the schema has OP_IN_PLACE or OP_APPENDS. */
typedef struct op_kernel {
    const char *name;
    clika_status (*run)(kernel_call *call);
    scratch_need (*scratch)(const kernel_site *site);
    const void *data; /* for a run function that serves several rows */
    /* Called at compile, for a kernel that needs a library. dtype is that of the first input. */
    clika_status (*load)(const kernel_set *kernels, clika_dtype dtype, clika_error *error);
    /* For one that appends, and may overwrite some of its input as it does: puts that back after the run has failed.
     * The call is the same, with the scratch as run left it, but other inputs have lost their data. */
    void (*undo)(const kernel_call *call);
    /* For a product that cannot fail: does the calls of several sessions in one pass over their PRODUCT_WEIGHTS, which
     * are the same constant. Each has work, its own scratch, and the same workers. */
    void (*run_together)(kernel_call *const *calls, int32_t count);
    /* Whether this input may be a whole fraction as long on its first axis, with each row standing for so many. */
    bool (*takes_shared_rows)(const void *attrs, int32_t input);
} op_kernel;

/* NULL when there is none. */
const op_kernel *find_kernel(const char *name);

static inline const tensor *kernel_input(const kernel_call *call, int32_t index)
{
    return index < call->input_count ? call->inputs[index] : NULL;
}

/* The data of an f32 input; NULL when it is absent. */
static inline const float *kernel_floats(const kernel_call *call, int32_t index)
{
    return kernel_input(call, index) ? call->inputs[index]->data : NULL;
}

static inline tensor *kernel_output(const kernel_call *call, int32_t index)
{
    return index < call->output_count ? call->outputs[index] : NULL;
}

/* NULL for an absent tensor. */
static inline void *optional_data(const tensor *optional)
{
    return optional ? optional->data : NULL;
}

static inline void *worker_scratch(const kernel_call *call, int32_t worker)
{
    return call->worker_scratch + (size_t)worker * call->worker_scratch_stride;
}

/* Tells a profiler which method ran, such as "winograd", and its count of operations, if that is known. */
static inline void kernel_report(kernel_call *call, const char *method, double flops)
{
    call->method = method;
    call->flops = flops;
}

/* Refuses the input's values. */
#define kernel_error(call, ...) error_set((call)->error, CLIKA_INVALID_INPUT, __VA_ARGS__)

/* Runs task over count items, on several threads if that pays. item_cost is roughly the CPU cycles of one item.
 * Tasks neither nest nor touch the heap. */
void parallel_for(const kernel_call *call, int64_t count, int64_t item_cost, parallel_task task, void *context);
