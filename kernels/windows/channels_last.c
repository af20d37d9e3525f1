#include "kernels/windows/channels_last.h"

#include <string.h>

#include "kernels/products/packed.h"
#include "kernels/windows/rows.h"
#include "kernels/winograd/winograd.h"

/* ---- Indirect convolution: a packed product whose rows are found through a table ---- */

typedef struct indirect_rows {
    const tuned_conv *conv;
    int64_t first_row;     /* of the product, among all output pixels */
    int64_t first_channel; /* of its group */
    int64_t columns;       /* pointers for each row of the window: 1 when its taps are one run */
} indirect_rows;

static void locate_rows(const void *context, int64_t first_row, int64_t count, const void **table)
{
    const indirect_rows *rows = context;
    picture_locate(&rows->conv->in, rows->first_row + first_row, count, rows->columns,
                   rows->first_channel * (int64_t)sizeof(float), table);
}

static bool joins_taps(const tuned_conv *conv)
{
    return conv->attrs->conv.groups == 1 && picture_joins_taps(&conv->in);
}

static packed_product group_product(const tuned_conv *conv, int64_t group, index_range pixels, indirect_rows *rows)
{
    const tuned_conv_attrs *attrs = conv->attrs;
    int64_t inputs = attrs->input_channels / attrs->conv.groups;
    int64_t outputs = attrs->output_channels / attrs->conv.groups;
    int64_t taps = conv->in.height.taps * conv->in.width.taps;
    int64_t first = pixels.begin * attrs->output_channels + group * outputs;
    *rows = (indirect_rows){conv, pixels.begin, group * inputs, joins_taps(conv) ? 1 : conv->in.width.taps};
    return (packed_product){
        .rows = pixels.end - pixels.begin,
        .columns = outputs,
        .depth = inputs * conv->in.width.taps / rows->columns,
        .locate_rows = locate_rows,
        .locator_context = rows,
        .taps = conv->in.height.taps * rows->columns,
        .weights = (const char *)conv->weights + group * packed_bytes(attrs->format, taps * inputs, outputs),
        .format = attrs->format,
        .c = conv->output + first,
        .c_stride = attrs->output_channels,
        .epilogue = {attrs->epilogue, conv->bias ? conv->bias + group * outputs : NULL,
                     conv->operand ? conv->operand + first : NULL, attrs->output_channels},
    };
}

/* Every group takes its turn on a band of pixels while that is in cache. */
enum { GROUPED_BAND_PIXELS = 96 };

static void grouped_task(void *context, int64_t begin, int64_t end, int32_t worker)
{
    const tuned_conv *conv = context;
    int64_t groups = conv->attrs->conv.groups;
    for (int64_t task = begin; task < end; task++) {
        int64_t first = task / groups * GROUPED_BAND_PIXELS;
        index_range pixels = {first, min_i64(first + GROUPED_BAND_PIXELS, output_pixels(conv))};
        indirect_rows rows;
        packed_product product = group_product(conv, task % groups, pixels, &rows);
        packed_serial(conv->call->kernels, &product, worker_scratch(conv->call, worker));
    }
}

static void indirect_convolve(tuned_conv *conv)
{
    indirect_rows rows;
    packed_product product = group_product(conv, 0, (index_range){0, output_pixels(conv)}, &rows);
    int64_t groups = conv->attrs->conv.groups;
    if (groups == 1) {
        packed_parallel(conv->call, &product);
        return;
    }
    int64_t cost = GROUPED_BAND_PIXELS * product.taps * product.depth * ceil_div(product.columns, PANEL_ALIGNMENT);
    parallel_for(conv->call, ceil_div(product.rows, GROUPED_BAND_PIXELS) * groups, cost, grouped_task, conv);
}

/* ---- clika.Conv ---- */

/* Enough for a whole row of the window, in case its taps are joined, and for a bias. */
static int64_t zero_bytes(const tuned_conv_attrs *attrs)
{
    const int_list *kernel = &attrs->conv.window.kernel;
    int64_t pixels =
        attrs->method == CONV_INDIRECT || attrs->method == CONV_PATCHES ? kernel->at[kernel->count - 1] : 1;
    return max_i64(pixels * attrs->input_channels, attrs->output_channels) * (int64_t)sizeof(float);
}

scratch_need tuned_conv_scratch(const kernel_site *site)
{
    const tuned_conv_attrs *attrs = site->attrs;
    int64_t per_worker = row_pointer_bytes(attrs);
    if (attrs->method == CONV_INDIRECT)
        per_worker = PACKED_SCRATCH_BYTES;
    else if (attrs->method == CONV_PATCHES)
        per_worker = patch_scratch_bytes(attrs);
    else if (attrs->method == CONV_WINOGRAD)
        per_worker = winograd_scratch_bytes(site->kernels, attrs);
    return (scratch_need){extent_of(zero_bytes(attrs)), extent_of(per_worker)};
}

static const char *method_name(const tuned_conv_attrs *attrs)
{
    static const char *const methods[] = {
        "indirect", "depthwise", "narrow groups", "few outputs", [CONV_PATCHES] = "patches", "spread"};
    if (attrs->method != CONV_WINOGRAD)
        return methods[attrs->method];
    if (attrs->form.height.outputs == 1 || attrs->form.width.outputs == 1)
        return "winograd 1x4";
    if (attrs->form.width.outputs == 2)
        return "winograd 2x2";
    return attrs->form.height.outputs == 2 ? "winograd 2x4" : "winograd 4x4";
}

clika_status tuned_conv_run(kernel_call *call)
{
    const tuned_conv_attrs *attrs = call->attrs;
    const tensor *input = call->inputs[PRODUCT_INPUT];
    const void *zeros = memset(call->scratch, 0, (size_t)zero_bytes(attrs));
    tuned_conv conv = {call,
                       attrs,
                       input->shape[0],
                       picture_of(&attrs->conv.window, input, call->outputs[0], zeros),
                       .weights = kernel_floats(call, PRODUCT_WEIGHTS),
                       .bias = kernel_floats(call, PRODUCT_BIAS),
                       .operand = kernel_floats(call, PRODUCT_OPERAND),
                       .output = call->outputs[0]->data};
    int64_t terms = attrs->input_channels / attrs->conv.groups;
    if (attrs->method != CONV_SPREAD)
        terms *= kernel_taps(&attrs->conv.window);
    if (attrs->method == CONV_INDIRECT)
        indirect_convolve(&conv);
    else if (attrs->method == CONV_WINOGRAD)
        winograd_convolve(&conv);
    else if (attrs->method == CONV_PATCHES)
        convolve_patches(&conv);
    else if (attrs->method == CONV_SPREAD)
        spread_pixels(&conv);
    else
        convolve_by_rows(&conv);
    kernel_report(call, method_name(attrs), 2.0 * (double)tensor_count(call->outputs[0]) * (double)terms);
    return CLIKA_OK;
}
