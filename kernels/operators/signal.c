#include "spec/operators/signal.h"

#include <math.h>

#include "kernels/kernel.h"

/* ---- A Fourier transform of any length, by splitting off its prime factors ---- */

typedef struct complex_number {
    double real, imaginary;
} complex_number;

typedef struct transform {
    int64_t length;
    const complex_number *roots; /* of unity, in the transform's direction */
    complex_number *samples, *bins, *terms;
} transform;

static complex_number multiply(complex_number a, complex_number b)
{
    return (complex_number){a.real * b.real - a.imaginary * b.imaginary, a.real * b.imaginary + a.imaginary * b.real};
}

static int64_t smallest_factor(int64_t number)
{
    for (int64_t factor = 2; factor * factor <= number; factor++) {
        if (number % factor == 0)
            return factor;
    }
    return number;
}

/* Transforms the samples that lie stride apart. */
static void transform_part(const transform *whole, const complex_number *samples, int64_t stride, complex_number *bins)
{
    int64_t count = whole->length / stride;
    int64_t radix = smallest_factor(count);
    int64_t part = count / radix;
    for (int64_t i = 0; i < radix; i++) {
        if (part == 1)
            bins[i] = samples[i * stride];
        else
            transform_part(whole, samples + i * stride, stride * radix, bins + i * part);
    }
    for (int64_t k = 0; k < part; k++) {
        for (int64_t i = 0; i < radix; i++)
            whole->terms[i] = bins[k + i * part];
        for (int64_t bin = k; bin < count; bin += part) {
            complex_number sum = whole->terms[0];
            for (int64_t i = 1, power = 0; i < radix; i++) {
                power += bin - (power + bin >= count ? count : 0);
                complex_number turned = multiply(whole->terms[i], whole->roots[power * stride]);
                sum = (complex_number){sum.real + turned.real, sum.imaginary + turned.imaginary};
            }
            bins[bin] = sum;
        }
    }
}

/* ---- DFT and STFT: many lines, each transformed alone ---- */

/* Line (outer, inner) starts at outer * outer_stride + inner * inner_stride. All count complex or real numbers. */
typedef struct lines {
    double *data;
    int64_t parts; /* 1 or 2 */
    int64_t count, stride, outer_stride, inner_stride;
} lines;

typedef struct fourier_job {
    const kernel_call *call;
    int64_t length, inner_count;
    lines from, to;
    const double *taper; /* or NULL */
} fourier_job;

static double *number_at(const lines *held, int64_t line, int64_t inner_count, int64_t index)
{
    int64_t start = line / inner_count * held->outer_stride + line % inner_count * held->inner_stride;
    return held->data + (start + index * held->stride) * held->parts;
}

static complex_number sample_at(const fourier_job *job, int64_t line, int64_t index)
{
    const fourier_attrs *attrs = job->call->attrs;
    /* The missing half of a real signal's spectrum mirrors the given one. */
    bool mirrored = attrs->inverse && attrs->onesided && index > job->length / 2;
    if (mirrored)
        index = job->length - index;
    if (index >= job->from.count)
        return (complex_number){0};
    const double *number = number_at(&job->from, line, job->inner_count, index);
    double weight = job->taper ? job->taper[index] : 1;
    double imaginary = job->from.parts == 2 ? number[1] * weight : 0;
    return (complex_number){number[0] * weight, mirrored ? -imaginary : imaginary};
}

static void fourier_task(void *context, int64_t begin, int64_t end, int32_t worker)
{
    const fourier_job *job = context;
    complex_number *room = worker_scratch(job->call, worker);
    transform whole = {job->length, job->call->scratch, room, room + job->length, room + 2 * job->length};
    double scale = ((const fourier_attrs *)job->call->attrs)->inverse ? 1 / (double)job->length : 1;
    for (int64_t line = begin; line < end; line++) {
        for (int64_t i = 0; i < job->length; i++)
            whole.samples[i] = sample_at(job, line, i);
        transform_part(&whole, whole.samples, 1, whole.bins);
        for (int64_t i = 0; i < job->to.count; i++) {
            double *number = number_at(&job->to, line, job->inner_count, i);
            number[0] = whole.bins[i].real * scale;
            if (job->to.parts == 2)
                number[1] = whole.bins[i].imaginary * scale;
        }
    }
}

static clika_status transform_lines(kernel_call *call, fourier_job *job)
{
    enum { SAMPLE_COST = 100 };
    complex_number *roots = call->scratch;
    double turn = (((const fourier_attrs *)call->attrs)->inverse ? 2 : -2) * M_PI / (double)job->length;
    for (int64_t i = 0; i < job->length; i++)
        roots[i] = (complex_number){cos(turn * (double)i), sin(turn * (double)i)};
    int64_t line_count = tensor_count(call->outputs[0]) / (job->to.count * job->to.parts);
    parallel_for(call, line_count, job->length * SAMPLE_COST, fourier_task, job);
    kernel_report(call, "mixed radix", 0);
    return CLIKA_OK;
}

/* A one-sided spectrum has more than half as many bins as its signal has samples. */
static scratch_need fourier_scratch_for(extent bins)
{
    extent bytes = extent_times(bins, 2 * sizeof(complex_number));
    return (scratch_need){bytes, extent_times(bytes, 3)};
}

static scratch_need dft_scratch(const kernel_site *site)
{
    const tensor_type *axis = site->inputs[2];
    if (axis && !axis->data) {
        extent longest = extent_of(0);
        for (int32_t i = 0; i < site->outputs[0].rank; i++)
            longest = extent_max(longest, site->outputs[0].shape[i]);
        return fourier_scratch_for(longest);
    }
    int64_t chosen = axis ? element_as_integer(axis->dtype, axis->data, 0) : DFT_DEFAULT_AXIS;
    return fourier_scratch_for(site->outputs[0].shape[wrap_axis(chosen, site->outputs[0].rank)]);
}

static scratch_need stft_scratch(const kernel_site *site)
{
    return fourier_scratch_for(site->outputs[0].shape[2]);
}

static lines signals_along(const tensor *signal, int32_t axis)
{
    int64_t inner = shape_product(signal->shape, axis + 1, signal->rank - 1);
    return (lines){signal->data, signal->shape[signal->rank - 1], signal->shape[axis],
                   inner,        signal->shape[axis] * inner,     1};
}

static clika_status dft_run(kernel_call *call)
{
    const fourier_attrs *attrs = call->attrs;
    const tensor *x = call->inputs[0];
    int32_t axis = wrap_axis(kernel_input(call, 2) ? tensor_integer(call->inputs[2], 0) : DFT_DEFAULT_AXIS, x->rank);
    fourier_job job = {call, .from = signals_along(x, axis), .to = signals_along(call->outputs[0], axis)};
    job.inner_count = job.to.stride;
    job.length = job.to.count;
    if (attrs->onesided && !attrs->inverse)
        job.length = kernel_input(call, 1) ? tensor_integer(call->inputs[1], 0) : job.from.count;
    return transform_lines(call, &job);
}

static clika_status stft_run(kernel_call *call)
{
    const tensor *x = call->inputs[0];
    const tensor *taper = kernel_input(call, 2);
    const tensor *y = call->outputs[0];
    int64_t length = taper ? taper->shape[0] : x->shape[1];
    if (kernel_input(call, 3))
        length = tensor_integer(call->inputs[3], 0);
    lines frames = {x->data,     x->rank == 3 ? x->shape[2] : 1,    length, 1,
                    x->shape[1], tensor_integer(call->inputs[1], 0)};
    lines spectra = {y->data, 2, y->shape[2], 1, y->shape[1] * y->shape[2], y->shape[2]};
    return transform_lines(call, &(fourier_job){call, length, y->shape[1], frames, spectra, optional_data(taper)});
}

/* ---- Tables ---- */

static clika_status window_run(kernel_call *call)
{
    const signal_table_attrs *attrs = call->attrs;
    const double *weights = attrs->cosines;
    tensor *y = call->outputs[0];
    int64_t period = max_i64(y->shape[0] - !attrs->periodic, 1);
    for (int64_t i = 0; i < y->shape[0]; i++) {
        double angle = 2 * M_PI * (double)i / (double)period;
        element_set_number(y->dtype, y->data, i, weights[0] + weights[1] * cos(angle) + weights[2] * cos(2 * angle));
    }
    return CLIKA_OK;
}

static double mel_of(double hertz)
{
    return 2595 * log10(1 + hertz / 700);
}

/* The spectrum's bin at one corner of the triangular filters, which are evenly spaced in mels. */
static double corner_bin(const kernel_call *call, int64_t corner)
{
    double low = mel_of(tensor_number(call->inputs[3], 0));
    double high = mel_of(tensor_number(call->inputs[4], 0));
    double mel = low + (double)corner * (high - low) / (tensor_number(call->inputs[0], 0) + 2);
    double hertz = 700 * (pow(10, mel / 2595) - 1);
    return floor((tensor_number(call->inputs[1], 0) + 1) * hertz / tensor_number(call->inputs[2], 0));
}

static clika_status mel_run(kernel_call *call)
{
    tensor *y = call->outputs[0];
    for (int64_t filter = 0; filter < y->shape[1]; filter++) {
        double left = corner_bin(call, filter);
        double centre = corner_bin(call, filter + 1);
        double right = corner_bin(call, filter + 2);
        for (int64_t row = 0; row < y->shape[0]; row++) {
            double bin = (double)row;
            double weight = bin < centre ? (bin - left) / (centre - left) : (right - bin) / (right - centre);
            element_set_number(y->dtype, y->data, row * y->shape[1] + filter, bin == centre ? 1 : fmax(weight, 0));
        }
    }
    return CLIKA_OK;
}

const op_kernel signal_kernels[] = {
    {"BlackmanWindow", window_run},
    {"DFT", dft_run, dft_scratch},
    {"HammingWindow", window_run},
    {"HannWindow", window_run},
    {"MelWeightMatrix", mel_run},
    {"STFT", stft_run, stft_scratch},
    {0},
};
