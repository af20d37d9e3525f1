#include "kernels/products/stacked.h"

#include <stdalign.h>
#include <string.h>

#include "kernels/kernel_set.h"
#include "kernels/products/regions.h"

/* The sums of a stack wait here, in L1, to be dealt out. */
enum { STAGED_FLOATS = STACK_ROWS * 4 * MAX_PANEL_WIDTH };

typedef struct stack {
    float *rows; /* in the scratch of its first call */
    int64_t row_count;
    int32_t first_call, end_call;
} stack;

typedef struct stacked_job {
    product_reader product_of;
    const kernel_call *calls[MAX_CALLS_TOGETHER];
    int32_t call_count;
    stack stacks[MAX_CALLS_TOGETHER];
    int32_t stack_count;
} stacked_job;

static void add_to_stacks(stacked_job *job, const kernel_call *call, const packed_product *product)
{
    int64_t room = job->stack_count ? stack_rows(product->depth) - job->stacks[job->stack_count - 1].row_count : 0;
    if (product->rows > room)
        job->stacks[job->stack_count++] = (stack){.rows = call->scratch, .first_call = job->call_count};
    stack *top = &job->stacks[job->stack_count - 1];
    for (int64_t row = 0; row < product->rows; row++)
        memcpy(top->rows + top->row_count++ * product->depth, product->a + row * product->a_stride,
               (size_t)product->depth * sizeof(float));
    job->calls[job->call_count++] = call;
    top->end_call = job->call_count;
}

/* A panel of no depth adds nothing to the sums that it finds, and then takes them through the epilogue. */
static void apply_epilogue(const gemm_kernels *kernels, const packed_product *product, index_range columns)
{
    const epilogue *last = &product->epilogue;
    if (!last->bias && !last->scale && !epilogue_has_steps(&last->steps))
        return;
    panel_product panel = {.rows = product->rows, .a = product->c, .b = product->weights, .accumulate = true};
    panel.c_stride = product->c_stride;
    for (int64_t column = columns.begin; column < columns.end; column += kernels->panel_width) {
        panel.columns = min_i64(kernels->panel_width, columns.end - column);
        panel.c = product->c + column;
        panel.epilogue = epilogue_at(last, 0, column);
        kernels->multiply_panel(&panel);
    }
}

static void multiply_stack(const stacked_job *job, const stack *stacked, index_range columns, int32_t worker)
{
    const kernel_call *leader = job->calls[0];
    const packed_product whole = job->product_of(leader);
    const int64_t width = columns.end - columns.begin;
    alignas(BUFFER_ALIGNMENT) float staged[STAGED_FLOATS];
    packed_product part = {
        .rows = stacked->row_count,
        .columns = width,
        .depth = whole.depth,
        .a = stacked->rows,
        .a_stride = whole.depth,
        .weights = (const char *)whole.weights + packed_bytes(whole.format, whole.depth, columns.begin),
        .format = whole.format,
        .c = staged,
        .c_stride = width,
    };
    packed_serial(leader->kernels, &part, worker_scratch(leader, worker));

    const float *sums = staged;
    for (int32_t i = stacked->first_call; i < stacked->end_call; i++) {
        packed_product own = job->product_of(job->calls[i]);
        for (int64_t row = 0; row < own.rows; row++, sums += width)
            memcpy(own.c + row * own.c_stride + columns.begin, sums, (size_t)width * sizeof *sums);
        apply_epilogue(leader->kernels->gemm, &own, columns);
    }
}

static void stacks_task(const void *context, const product_region *region, int32_t worker)
{
    const index_range columns = region->columns;
    const stacked_job *job = context;
    int64_t height = job->stack_count > 1 ? STACK_ROWS : job->stacks[0].row_count;
    int64_t step = STAGED_FLOATS / height / MAX_PANEL_WIDTH * MAX_PANEL_WIDTH;
    for (int64_t column = columns.begin; column < columns.end; column += step) {
        for (int32_t i = 0; i < job->stack_count; i++)
            multiply_stack(job, &job->stacks[i], (index_range){column, min_i64(column + step, columns.end)}, worker);
    }
}

void packed_together(kernel_call *const *calls, int32_t count, product_reader product_of)
{
    stacked_job job;
    job.product_of = product_of;
    job.call_count = job.stack_count = 0;
    int64_t rows = 0;
    for (int32_t i = 0; i < count; i++) {
        packed_product product = product_of(calls[i]);
        if (count == 1 || product.rows > stack_rows(product.depth)) {
            packed_parallel(calls[i], &product);
            continue;
        }
        add_to_stacks(&job, calls[i], &product);
        rows += product.rows;
    }
    if (job.call_count == 0)
        return;
    /* As one tile of rows, the product is cut only between columns. */
    packed_product first = product_of(job.calls[0]);
    product_work work = {TILE_ROWS, first.columns, first.depth * ceil_div(rows, TILE_ROWS), .prepares_rows = true};
    for_each_region(job.calls[0], work, stacks_task, &job);
}
