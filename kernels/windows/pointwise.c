/* clika.Pointwise: a gate and one or two products, a block of pixels at a time. */
#include "kernels/products/cached.h"
#include "kernels/windows/channels_last.h"

enum { BLOCK_PIXELS = 8 * TILE_ROWS };

typedef struct pointwise_job {
    const kernel_call *call;
    int64_t channels;
    int64_t pixels, blocks; /* of one item */
} pointwise_job;

static int64_t input_channels(const pointwise_attrs *attrs)
{
    return attrs->first.columns ? attrs->first.depth : attrs->last.depth;
}

/* After that of the products come a block of gated pixels, and one of those between the products. */
scratch_need pointwise_scratch(const kernel_site *site)
{
    const pointwise_attrs *attrs = site->attrs;
    int64_t floats = BLOCK_PIXELS * (input_channels(attrs) + attrs->first.columns);
    return (scratch_need){.per_worker = extent_of(PACKED_SCRATCH_BYTES + floats * (int64_t)sizeof(float))};
}

static packed_product block_product(const kernel_call *call, const dense_attrs *attrs, int32_t weights, int64_t pixels)
{
    return (packed_product){
        .rows = pixels,
        .columns = attrs->columns,
        .depth = attrs->depth,
        .a_stride = attrs->depth,
        .weights = kernel_floats(call, weights),
        .format = attrs->format,
        .c_stride = attrs->columns,
        .epilogue = {attrs->epilogue, kernel_floats(call, weights + 1), .scale = kernel_floats(call, weights + 2)}};
}

static void do_block(const pointwise_job *job, int64_t item, index_range pixels, char *scratch)
{
    const kernel_call *call = job->call;
    const pointwise_attrs *attrs = call->attrs;
    int64_t count = pixels.end - pixels.begin;
    float *gated = (float *)(scratch + PACKED_SCRATCH_BYTES);
    const float *source = kernel_floats(call, POINTWISE_INPUT) + pixels.begin * job->channels;
    const float *gate = kernel_floats(call, POINTWISE_GATE);
    if (gate) {
        call->kernels->windows->gate_pixels(source, count, job->channels, gate + item * job->channels, gated);
        source = gated;
    }
    if (attrs->first.columns) {
        packed_product first = block_product(call, &attrs->first, POINTWISE_FIRST, count);
        first.a = source;
        source = first.c = gated + BLOCK_PIXELS * job->channels;
        packed_in_cache(call->kernels, &first, scratch);
    }
    packed_product last = block_product(call, &attrs->last, POINTWISE_LAST, count);
    const float *operand = kernel_floats(call, POINTWISE_OPERAND);
    last.a = source;
    last.c = (float *)call->outputs[0]->data + pixels.begin * last.columns;
    last.epilogue.operand = operand ? operand + pixels.begin * last.columns : NULL;
    last.epilogue.operand_stride = last.columns;
    packed_in_cache(call->kernels, &last, scratch);
}

static void block_task(void *context, int64_t begin, int64_t end, int32_t worker)
{
    const pointwise_job *job = context;
    for (int64_t task = begin; task < end; task++) {
        int64_t item = task / job->blocks;
        int64_t first = item * job->pixels + task % job->blocks * BLOCK_PIXELS;
        index_range pixels = {first, min_i64(first + BLOCK_PIXELS, (item + 1) * job->pixels)};
        do_block(job, item, pixels, worker_scratch(job->call, worker));
    }
}

clika_status pointwise_run(kernel_call *call)
{
    const pointwise_attrs *attrs = call->attrs;
    const int64_t *shape = call->outputs[0]->shape;
    pointwise_job job = {call, input_channels(attrs), shape[1] * shape[2]};
    job.blocks = ceil_div(job.pixels, BLOCK_PIXELS);
    int64_t terms = attrs->first.depth * attrs->first.columns + attrs->last.depth * attrs->last.columns;
    parallel_for(call, shape[0] * job.blocks, BLOCK_PIXELS * terms / 16, block_task, &job);
    kernel_report(call, "by blocks", 2.0 * (double)(shape[0] * job.pixels) * (double)terms);
    return CLIKA_OK;
}
