#include <math.h>
#include <string.h>

#include "kernels/elements/convert.h"
#include "kernels/elements/minifloat.h"
#include "kernels/kernel_set.h"
#include "kernels/routines/quantization_routines.h"

/* Elements to a work item. A chunk of a packed type starts on a byte. */
enum { CHUNK = 256 };

typedef struct coding_job {
    const kernel_call *call;
    const tensor *x, *scale, *zero;
    tensor *y;
    int64_t count;
    int64_t length, inner; /* of the axis, and of those after it */
    int64_t block_size;
} coding_job;

static coding_job coding_job_of(const kernel_call *call)
{
    const quantize_attrs *attrs = call->attrs;
    const tensor *x = call->inputs[QUANTIZE_INPUT];
    coding_job job = {call, x, call->inputs[QUANTIZE_SCALE], kernel_input(call, QUANTIZE_ZERO), call->outputs[0]};
    job.count = job.inner = tensor_count(x);
    job.length = 1;
    if (tensor_count(job.scale) != 1) {
        int32_t axis = wrap_axis(attrs->axis, x->rank);
        job.length = x->shape[axis];
        job.inner = shape_product(x->shape, axis + 1, x->rank);
        job.block_size = attrs->block_size;
    }
    return job;
}

/* Consecutive elements that share a scale, or whose scales are consecutive too. */
typedef struct scale_run {
    int64_t first_scale, length;
    bool shared;
} scale_run;

static scale_run scale_run_at(const coding_job *job, int64_t element)
{
    int64_t within = element % job->inner;
    int64_t along = element / job->inner % job->length;
    int64_t size = job->block_size;
    if (size == 0 && job->inner == 1)
        return (scale_run){along, job->length - along, false};
    if (size == 0)
        return (scale_run){along, job->inner - within, true};
    int64_t block = element / job->inner / job->length * ceil_div(job->length, size) + along / size;
    if (job->inner == 1)
        return (scale_run){block, min_i64(size - along % size, job->length - along), true};
    return (scale_run){block * job->inner + within, job->inner - within, false};
}

/* ---- Any types ---- */

static void load_floats(const coding_job *job, const tensor *source, int64_t first, int64_t count, float *floats)
{
    if (source->dtype == CLIKA_F32)
        memcpy(floats, (const float *)source->data + first, (size_t)count * sizeof *floats);
    else
        convert_elements(job->call->kernels, source->dtype, source->data, first, &(cast_attrs){CLIKA_F32}, floats,
                         count);
}

static void store_floats(const coding_job *job, const float *floats, int64_t first, int64_t count)
{
    cast_attrs how = {job->y->dtype, ((const quantize_attrs *)job->call->attrs)->overflows};
    void *target = (char *)job->y->data + dtype_bytes(how.to, first);
    if (how.to == CLIKA_F32)
        memcpy(target, floats, (size_t)count * sizeof *floats);
    else
        convert_elements(job->call->kernels, CLIKA_F32, floats, 0, &how, target, count);
}

/* The scale or zero point of each element of a chunk. */
static void spread(const coding_job *job, const tensor *source, int64_t first, int64_t count, float *floats)
{
    if (!source) {
        memset(floats, 0, (size_t)count * sizeof *floats);
        return;
    }
    for (int64_t done = 0; done < count;) {
        scale_run run = scale_run_at(job, first + done);
        int64_t length = min_i64(run.length, count - done);
        load_floats(job, source, run.first_scale, run.shared ? 1 : length, floats + done);
        float shared = floats[done];
        for (int64_t i = 1; run.shared && i < length; i++)
            floats[done + i] = shared;
        done += length;
    }
}

static void round_to_precision(const coding_job *job, float *quotients, int64_t count)
{
    clika_dtype precision = ((const quantize_attrs *)job->call->attrs)->precision;
    if (!precision && job->x->dtype == job->scale->dtype)
        precision = job->scale->dtype;
    if (!dtype_in(precision, TYPES_HALF))
        return;
    uint16_t halves[CHUNK];
    convert_elements(job->call->kernels, CLIKA_F32, quotients, 0, &(cast_attrs){precision}, halves, count);
    convert_elements(job->call->kernels, precision, halves, 0, &(cast_attrs){CLIKA_F32}, quotients, count);
}

static void round_to_codes(clika_dtype dtype, float *steps, const float *zeros, int64_t count)
{
    float codes = (float)(1 << clika_dtype_bits(dtype));
    float low = dtype_in(dtype, TYPES_SIGNED | TYPE(I4) | TYPE(I2)) ? -codes / 2 : 0;
    for (int64_t i = 0; i < count; i++)
        steps[i] = isnan(steps[i]) ? zeros[i] : fminf(fmaxf(rintf(steps[i]) + zeros[i], low), low + codes - 1);
}

static void quantize_chunks(void *context, int64_t begin, int64_t end, int32_t worker)
{
    (void)worker;
    const coding_job *job = context;
    float numbers[CHUNK];
    float parameters[CHUNK];
    for (int64_t first = begin * CHUNK; first < end * CHUNK; first += CHUNK) {
        int64_t count = min_i64(CHUNK, job->count - first);
        load_floats(job, job->x, first, count, numbers);
        spread(job, job->scale, first, count, parameters);
        for (int64_t i = 0; i < count; i++)
            numbers[i] /= parameters[i];
        round_to_precision(job, numbers, count);
        spread(job, job->zero, first, count, parameters);
        if (!dtype_in(job->y->dtype, TYPES_MINIFLOAT)) {
            round_to_codes(job->y->dtype, numbers, parameters, count);
        } else if (job->zero) {
            for (int64_t i = 0; i < count; i++)
                numbers[i] += parameters[i];
        }
        store_floats(job, numbers, first, count);
    }
}

static void dequantize_chunks(void *context, int64_t begin, int64_t end, int32_t worker)
{
    (void)worker;
    const coding_job *job = context;
    float numbers[CHUNK];
    float zeros[CHUNK];
    float scales[CHUNK];
    for (int64_t first = begin * CHUNK; first < end * CHUNK; first += CHUNK) {
        int64_t count = min_i64(CHUNK, job->count - first);
        load_floats(job, job->x, first, count, numbers);
        spread(job, job->zero, first, count, zeros);
        spread(job, job->scale, first, count, scales);
        for (int64_t i = 0; i < count; i++)
            numbers[i] = (numbers[i] - zeros[i]) * scales[i];
        store_floats(job, numbers, first, count);
    }
}

static clika_status code_in_chunks(kernel_call *call, parallel_task task)
{
    coding_job job = coding_job_of(call);
    parallel_for(call, ceil_div(job.count, CHUNK), CHUNK * 4, task, &job);
    return CLIKA_OK;
}

static clika_status quantize_linear_run(kernel_call *call)
{
    return code_in_chunks(call, quantize_chunks);
}

static clika_status dequantize_linear_run(kernel_call *call)
{
    return code_in_chunks(call, dequantize_chunks);
}

/* ---- Between f32 and u8, with one scale ---- */

typedef struct byte_job {
    const kernel_call *call;
    int64_t count;
    byte_coding coding;
} byte_job;

static void byte_task(void *context, int64_t begin, int64_t end, int32_t worker)
{
    (void)worker;
    const byte_job *job = context;
    const quantization_routines *routines = job->call->kernels->quantization;
    const tensor *x = job->call->inputs[0];
    void *y = job->call->outputs[0]->data;
    int64_t first = begin * CHUNK;
    int64_t count = min_i64(end * CHUNK, job->count) - first;
    if (x->dtype == CLIKA_F32)
        routines->quantize((const float *)x->data + first, count, job->coding, (uint8_t *)y + first);
    else
        routines->dequantize((const uint8_t *)x->data + first, count, job->coding, (float *)y + first);
}

static void run_byte_job(byte_job *job, parallel_task task)
{
    parallel_for(job->call, ceil_div(job->count, CHUNK), CHUNK / 3, task, job);
}

static clika_status byte_coding_run(kernel_call *call)
{
    run_byte_job(&(byte_job){call, tensor_count(call->inputs[0]), *(const byte_coding *)call->attrs}, byte_task);
    return CLIKA_OK;
}

static void widen_range(float_range *range, float_range other)
{
    *range = (float_range){fminf(range->low, other.low), fmaxf(range->high, other.high)};
}

static void range_task(void *context, int64_t begin, int64_t end, int32_t worker)
{
    const byte_job *job = context;
    const float *x = job->call->inputs[0]->data;
    int64_t count = min_i64(end * CHUNK, job->count) - begin * CHUNK;
    widen_range(worker_scratch(job->call, worker), job->call->kernels->quantization->range(x + begin * CHUNK, count));
}

static clika_status dynamic_quantize_run(kernel_call *call)
{
    byte_job job = {call, tensor_count(call->inputs[0])};
    float_range range = {0};
    for (int32_t worker = 0; worker < call->workers->count; worker++)
        *(float_range *)worker_scratch(call, worker) = range;
    run_byte_job(&job, range_task);
    for (int32_t worker = 0; worker < call->workers->count; worker++)
        widen_range(&range, *(const float_range *)worker_scratch(call, worker));

    /* For a tensor of zeros, the formula would divide by 0. */
    job.coding.scale = range.high == range.low ? 1 : (range.high - range.low) / UINT8_MAX;
    job.coding.zero = (int32_t)rintf(fminf(fmaxf(-range.low / job.coding.scale, 0), UINT8_MAX));
    if (kernel_output(call, 0))
        run_byte_job(&job, byte_task);
    if (kernel_output(call, 1))
        *(float *)call->outputs[1]->data = job.coding.scale;
    if (kernel_output(call, 2))
        *(uint8_t *)call->outputs[2]->data = (uint8_t)job.coding.zero;
    return CLIKA_OK;
}

static scratch_need dynamic_quantize_scratch(const kernel_site *site)
{
    (void)site;
    return (scratch_need){.per_worker = extent_of(sizeof(float_range))};
}

/* ---- From codes to codes ---- */

static clika_status flip_sign_run(kernel_call *call)
{
    const uint8_t *x = call->inputs[0]->data;
    uint8_t *y = call->outputs[0]->data;
    for (int64_t i = 0, count = tensor_count(call->inputs[0]); i < count; i++)
        y[i] = x[i] ^ 0x80U;
    return CLIKA_OK;
}

static clika_status split_bytes_run(kernel_call *call)
{
    int64_t bits = ((const low_bit_attrs *)call->attrs)->bits;
    const uint8_t *x = call->inputs[0]->data;
    uint8_t *y = call->outputs[0]->data;
    for (int64_t i = 0, count = tensor_count(call->inputs[0]); i < count; i++) {
        for (int64_t shift = 0; shift < 8; shift += bits)
            *y++ = x[i] >> shift & ((1U << bits) - 1);
    }
    return CLIKA_OK;
}

const op_kernel quantization_kernels[] = {
    {"DequantizeLinear", dequantize_linear_run},
    {"DynamicQuantizeLinear", dynamic_quantize_run, dynamic_quantize_scratch},
    {"QuantizeLinear", quantize_linear_run},
    {"clika.Dequantize", byte_coding_run},
    {"clika.FlipSign", flip_sign_run},
    {"clika.Quantize", byte_coding_run},
    {"clika.SplitBytes", split_bytes_run},
    {0},
};
