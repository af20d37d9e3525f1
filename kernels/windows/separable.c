/* clika.Separable: expand, depthwise and project, a row of the picture at a time. */
#include <string.h>

#include "kernels/products/cached.h"
#include "kernels/routines/quantization_routines.h"
#include "kernels/windows/rows.h"

typedef struct separable_job {
    const kernel_call *call;
    const separable_attrs *attrs;
    row_plan depthwise;
    int64_t rows, bands; /* output rows of the whole batch, and how many stretches they are cut into */
} separable_job;

/* A worker's scratch, after that of the products. */
typedef struct row_buffers {
    const float **pointers; /* to the rows under the window, and then a row_span's table */
    float *filtered;        /* one row, on its way to the projection */
    float *ring;            /* the expanded rows that the window spans */
} row_buffers;

static int64_t ring_rows(const separable_attrs *attrs)
{
    return attrs->expand.columns || attrs->input.scale != 0 ? attrs->depthwise.conv.window.kernel.at[0] : 0;
}

scratch_need separable_scratch(const kernel_site *site)
{
    const separable_attrs *attrs = site->attrs;
    int64_t pixel_bytes = attrs->depthwise.input_channels * (int64_t)sizeof(float);
    extent ring = extent_times(site->inputs[SEPARABLE_INPUT]->shape[2], ring_rows(attrs));
    extent rows = extent_times(extent_add(ring, site->outputs[0].shape[2]), pixel_bytes);
    return (scratch_need){extent_of(pixel_bytes),
                          extent_plus(rows, PACKED_SCRATCH_BYTES + row_pointer_bytes(&attrs->depthwise))};
}

static row_buffers buffers_of(const separable_job *job, int32_t worker)
{
    char *own = (char *)worker_scratch(job->call, worker) + PACKED_SCRATCH_BYTES;
    float *filtered = (float *)(own + row_pointer_bytes(&job->attrs->depthwise));
    return (row_buffers){(const float **)own, filtered,
                         filtered + job->depthwise.job.width.positions * job->depthwise.job.input_channels};
}

static packed_product row_product(const separable_job *job, const dense_attrs *attrs, int32_t weights, int64_t pixels)
{
    return (packed_product){.rows = pixels,
                            .columns = attrs->columns,
                            .depth = attrs->depth,
                            .a_stride = attrs->depth,
                            .weights = kernel_floats(job->call, weights),
                            .format = attrs->format,
                            .c_stride = attrs->columns,
                            .epilogue = {attrs->epilogue, kernel_floats(job->call, weights + 1)}};
}

static void expand_row(const separable_job *job, int64_t row, float *expanded, void *scratch)
{
    const tensor *x = job->call->inputs[SEPARABLE_INPUT];
    int64_t size = x->shape[2] * x->shape[3];
    if (x->dtype == CLIKA_U8) {
        job->call->kernels->quantization->dequantize((const uint8_t *)x->data + row * size, size, job->attrs->input,
                                                     expanded);
        return;
    }
    packed_product product = row_product(job, &job->attrs->expand, SEPARABLE_EXPAND, x->shape[2]);
    product.a = (const float *)x->data + row * size;
    product.c = expanded;
    packed_in_cache(job->call->kernels, &product, scratch);
}

/* An input row of the depthwise convolution, numbered through the batch. Windows only move down, so a row below *next
 * is in the ring already. */
static const float *depthwise_input(const separable_job *job, int64_t row, int64_t *next, float *ring, void *scratch)
{
    int64_t size = job->depthwise.job.width.elements * job->depthwise.job.input_channels;
    if (ring_rows(job->attrs) == 0)
        return kernel_floats(job->call, SEPARABLE_INPUT) + row * size;
    float *slot = ring + row % ring_rows(job->attrs) * size;
    if (row >= *next) {
        expand_row(job, row, slot, scratch);
        *next = row + 1;
    }
    return slot;
}

static void project_row(const separable_job *job, int64_t row, const float *filtered, void *scratch)
{
    const tensor *y = job->call->outputs[0];
    int64_t first = row * y->shape[2] * y->shape[3];
    if (y->dtype == CLIKA_U8) {
        job->call->kernels->quantization->quantize(filtered, y->shape[2] * y->shape[3], job->attrs->output,
                                                   (uint8_t *)y->data + first);
        return;
    }
    packed_product product =
        row_product(job, &job->attrs->project, SEPARABLE_PROJECT, job->depthwise.job.width.positions);
    const float *operand = kernel_floats(job->call, SEPARABLE_OPERAND);
    product.a = filtered;
    product.c = (float *)y->data + first;
    product.epilogue.operand = operand ? operand + first : NULL;
    product.epilogue.operand_stride = product.columns;
    packed_in_cache(job->call->kernels, &product, scratch);
}

static void band_task(void *context, int64_t begin, int64_t end, int32_t worker)
{
    const separable_job *job = context;
    const window_axis *height = &job->depthwise.job.height;
    void *scratch = worker_scratch(job->call, worker);
    row_buffers buffers = buffers_of(job, worker);
    bool projects = job->attrs->project.columns > 0 || job->attrs->output.scale != 0;
    int64_t row_size = job->depthwise.job.width.positions * job->depthwise.job.input_channels;
    int64_t expanded = 0;
    for (int64_t row = job->rows * begin / job->bands; row < job->rows * end / job->bands; row++) {
        for (int64_t tap = 0; tap < height->taps; tap++) {
            int64_t y = element_under(height, row % height->positions, tap);
            int64_t source = row / height->positions * height->elements + y;
            bool inside = y >= 0 && y < height->elements;
            buffers.pointers[tap] = inside ? depthwise_input(job, source, &expanded, buffers.ring, scratch) : NULL;
        }
        float *filtered = projects ? buffers.filtered : (float *)job->call->outputs[0]->data + row * row_size;
        row_span span = {
            buffers.pointers, {0, job->depthwise.job.width.positions}, filtered, buffers.pointers + height->taps};
        convolve_span(&job->depthwise, &span, NULL);
        if (projects)
            project_row(job, row, filtered, scratch);
    }
}

clika_status separable_run(kernel_call *call)
{
    /* Each band expands the rows that it shares with the one above anew, so bands are few. */
    enum { MIN_BAND_ROWS = 14, BANDS_PER_WORKER = 4 };
    const separable_attrs *attrs = call->attrs;
    window geometry = planar_window_of(&attrs->depthwise.conv.window, call->inputs[SEPARABLE_INPUT], call->outputs[0]);
    int64_t channels = attrs->depthwise.input_channels;
    separable_job job = {call, attrs, .rows = geometry.batch * geometry.axes[0].positions};
    const void *zeros = memset(call->scratch, 0, (size_t)channels * sizeof(float));
    job.depthwise = plan_rows(&(tuned_conv){
        call, &attrs->depthwise, .in = {geometry.axes[0], geometry.axes[1], .padding = zeros},
        .weights = kernel_floats(call, SEPARABLE_DEPTHWISE), .bias = kernel_floats(call, SEPARABLE_DEPTHWISE + 1)});
    int64_t threads = call->workers->count;
    job.bands = threads * clamp_i64(job.rows / MIN_BAND_ROWS / threads, 1, BANDS_PER_WORKER);

    int64_t terms = kernel_taps(&attrs->depthwise.conv.window) + attrs->project.columns;
    int64_t products =
        geometry.batch * channels * (geometry.element_count * attrs->expand.depth + geometry.position_count * terms);
    parallel_for(call, job.bands, products / 16 / job.bands, band_task, &job);
    kernel_report(call, "by rows", 2.0 * (double)products);
    return CLIKA_OK;
}
