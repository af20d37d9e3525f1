#include "spec/operators/reductions.h"

#include <string.h>

#include "kernels/elements/reals.h"
#include "kernels/kernel_set.h"
#include "kernels/movement/lines.h"
#include "kernels/routines/reduction_routines.h"
#include "spec/types/coordinates.h"

/* Folds in f32 stop at this many neighbours or rows, and go on in f64. */
enum { RUN_BLOCK = 4096, ROW_BLOCK = 128 };
/* The most results of one task, and the cycles that an element costs outside the vector loops. */
enum { STRIP = 64, SCALAR_COST = 4 };

/* ---- Reduce operators ---- */

typedef enum last_step { KEEP_TOTAL, TAKE_MEAN, TAKE_ROOT, TAKE_LOGARITHM } last_step;

typedef struct reducer {
    fold_kind fold;
    last_step finish;
} reducer;

/* Some of the input's axes, with neighbours merged. The innermost is set apart. */
typedef struct axis_group {
    int32_t rank;
    int64_t shape[CLIKA_MAX_RANK], strides[CLIKA_MAX_RANK];
    int64_t length, stride;
} axis_group;

typedef struct reduction {
    reducer how;
    const reduction_routines *routines;
    const tensor *input;
    tensor *output;
    axis_group kept, folded;
    int64_t terms; /* of each result */
    int64_t strip; /* results for each task */
} reduction;

static axis_group group_axes(const tensor *data, uint32_t axes)
{
    int64_t strides[CLIKA_MAX_RANK];
    shape_strides(data->rank, data->shape, strides);
    axis_group group = {.length = 1};
    for (int32_t axis = 0; axis < data->rank; axis++) {
        if (!(axes >> axis & 1) || data->shape[axis] == 1)
            continue;
        if (group.length != 1 && group.stride != strides[axis] * data->shape[axis]) {
            group.shape[group.rank] = group.length;
            group.strides[group.rank++] = group.stride;
            group.length = 1;
        }
        group.length *= data->shape[axis];
        group.stride = strides[axis];
    }
    return group;
}

/* Where the terms of a result start in the input. */
static int64_t first_term(const reduction *job, int64_t result)
{
    const axis_group *kept = &job->kept;
    if (kept->rank == 0)
        return result * kept->stride;
    clika_coordinates position = coordinates_at(kept->rank, kept->shape, result / kept->length);
    return coordinates_offset(&position, kept->strides) + result % kept->length * kept->stride;
}

static double finish(const reduction *job, double total)
{
    switch (job->how.finish) {
    case TAKE_MEAN:
        return total / (double)job->terms;
    case TAKE_ROOT:
        return sqrt(total);
    case TAKE_LOGARITHM:
        return log(total);
    default:
        return total;
    }
}

/* Folds one block of each result's terms, and returns how many terms along the innermost folded axis that was. */
static int64_t fold_block(const reduction *job, const float *terms, int64_t left, int64_t count, float *results)
{
    const bool in_rows = job->kept.stride != 1;
    const int64_t length = min_i64(left, in_rows ? RUN_BLOCK : ROW_BLOCK);
    if (in_rows)
        job->routines->fold_rows(job->how.fold, terms, count, job->kept.stride, length, results);
    else
        job->routines->fold_columns(job->how.fold, terms, length, job->folded.stride, count, results);
    return length;
}

/* Works out some neighbouring results. */
static void reduce_strip(const reduction *job, int64_t first_result, int64_t count)
{
    const axis_group *folded = &job->folded;
    const fold_kind fold = job->how.fold;
    const float *terms = (const float *)job->input->data + first_term(job, first_result);
    float *results = (float *)job->output->data + first_result;
    if (job->how.finish == KEEP_TOTAL && job->terms == folded->length && job->terms <= ROW_BLOCK) {
        fold_block(job, terms, job->terms, count, results);
        return;
    }

    double totals[STRIP];
    for (int64_t i = 0; i < count; i++)
        totals[i] = fold_identity(fold);
    clika_coordinates position = {.size = folded->rank};
    do {
        const float *line = terms + coordinates_offset(&position, folded->strides);
        for (int64_t done = 0; done < folded->length;) {
            done += fold_block(job, line + done * folded->stride, folded->length - done, count, results);
            for (int64_t i = 0; i < count; i++)
                totals[i] = fold_join(fold, totals[i], results[i]);
        }
    } while (coordinates_next(&position, folded->shape));
    for (int64_t i = 0; i < count; i++)
        results[i] = (float)finish(job, totals[i]);
}

/* For f32. */
static void reduce_strips(void *context, int64_t begin, int64_t end, int32_t worker)
{
    (void)worker;
    const reduction *job = context;
    const int64_t width = job->kept.length;
    const int64_t strips = ceil_div(width, job->strip);
    for (int64_t strip = begin; strip < end; strip++) {
        int64_t column = strip % strips * job->strip;
        reduce_strip(job, strip / strips * width + column, min_i64(width - column, job->strip));
    }
}

/* Both are kept, since an integer's root or logarithm is taken of a total that does not wrap. */
typedef struct running_total {
    double real;
    uint64_t integer;
} running_total;

static double take_real(fold_kind fold, double total, double term)
{
    if (fold == FOLD_SQUARES)
        return total + term * term;
    return fold_join(fold, total, fold == FOLD_MAGNITUDES ? fabs(term) : term);
}

static uint64_t take_integer(fold_kind fold, uint64_t total, uint64_t term, bool is_signed)
{
    bool larger = is_signed ? (int64_t)term > (int64_t)total : term > total;
    switch (fold) {
    case FOLD_MAGNITUDES:
        return is_signed && (int64_t)term < 0 ? total - term : total + term;
    case FOLD_SQUARES:
        return total + term * term;
    case FOLD_PRODUCT:
        return total * term;
    case FOLD_MAX:
        return larger ? term : total;
    case FOLD_MIN:
        return larger ? total : term;
    default:
        return total + term;
    }
}

static uint64_t integer_identity(fold_kind fold, clika_dtype dtype)
{
    bool is_signed = dtype_in(dtype, TYPES_SIGNED);
    uint64_t largest = dtype == CLIKA_BOOL ? 1 : UINT64_MAX >> (64 - dtype_bits(dtype) + is_signed);
    if (fold == FOLD_MAX)
        return is_signed ? ~largest : 0;
    return fold == FOLD_MIN ? largest : fold == FOLD_PRODUCT;
}

static uint64_t finish_integer(const reduction *job, running_total total, bool is_signed)
{
    if (job->how.finish == KEEP_TOTAL || job->terms == 0)
        return total.integer;
    if (job->how.finish == TAKE_MEAN)
        return is_signed ? (uint64_t)((int64_t)total.integer / job->terms) : total.integer / (uint64_t)job->terms;
    double result = finish(job, total.real);
    return result > 0 && result < 0x1p64 ? (uint64_t)result : 0;
}

static uint64_t sum_of_indices(const tensor *data, int64_t first, int64_t stride, int64_t count)
{
    uint64_t sum = 0;
    for (int64_t i = 0; data->dtype == CLIKA_I32 && i < count; i++)
        sum += (uint64_t)(int64_t)((const int32_t *)data->data)[first + i * stride];
    for (int64_t i = 0; data->dtype == CLIKA_I64 && i < count; i++)
        sum += ((const uint64_t *)data->data)[first + i * stride];
    return sum;
}

static running_total fold_terms(const reduction *job, int64_t first, running_total total)
{
    const axis_group *folded = &job->folded;
    const bool is_float = dtype_in(job->input->dtype, TYPES_FLOAT);
    const bool is_signed = dtype_in(job->input->dtype, TYPES_SIGNED);
    const bool needs_real = is_float || job->how.finish == TAKE_ROOT || job->how.finish == TAKE_LOGARITHM;
    clika_coordinates position = {.size = folded->rank};
    do {
        int64_t at = first + coordinates_offset(&position, folded->strides);
        if (!needs_real && job->how.fold == FOLD_SUM && dtype_in(job->input->dtype, TYPES_INDEX)) {
            total.integer += sum_of_indices(job->input, at, folded->stride, folded->length);
            continue;
        }
        for (int64_t i = 0; i < folded->length; i++, at += folded->stride) {
            if (needs_real)
                total.real = take_real(job->how.fold, total.real, tensor_number(job->input, at));
            else
                total.integer =
                    take_integer(job->how.fold, total.integer, (uint64_t)tensor_integer(job->input, at), is_signed);
        }
    } while (coordinates_next(&position, folded->shape));
    return total;
}

/* For every type, and for empty inputs. */
static void reduce_plainly(void *context, int64_t begin, int64_t end, int32_t worker)
{
    (void)worker;
    const reduction *job = context;
    const clika_dtype dtype = job->input->dtype;
    const size_t size = dtype_size(dtype);
    for (int64_t result = begin; result < end; result++) {
        running_total total = {fold_identity(job->how.fold), integer_identity(job->how.fold, dtype)};
        if (job->terms > 0)
            total = fold_terms(job, first_term(job, result), total);
        if (dtype_in(dtype, TYPES_FLOAT)) {
            set_float_at(job->output, result, finish(job, total.real));
        } else {
            uint64_t bits = finish_integer(job, total, dtype_in(dtype, TYPES_SIGNED));
            memcpy((char *)job->output->data + (size_t)result * size, &bits, size);
        }
    }
}

static clika_status reduce_run(kernel_call *call)
{
    const tensor *data = call->inputs[0];
    const tensor *axes = kernel_input(call, 1);
    uint32_t listed = 0;
    for (int64_t i = 0; axes && i < tensor_count(axes); i++)
        listed |= (uint32_t)1 << wrap_axis(tensor_integer(axes, i), data->rank);
    uint32_t folded = reduced_axes(call->attrs, listed, data->rank);

    int64_t results = tensor_count(call->outputs[0]);
    reduction job = {.how = *(const reducer *)call->row_data,
                     .routines = call->kernels->reduction,
                     .input = data,
                     .output = call->outputs[0],
                     .kept = group_axes(data, ~folded),
                     .folded = group_axes(data, folded),
                     .terms = tensor_count(data) / results};
    if (data->dtype != CLIKA_F32 || job.terms == 0) {
        parallel_for(call, results, job.terms * SCALAR_COST, reduce_plainly, &job);
        return CLIKA_OK;
    }
    job.strip = min_i64(job.kept.length, job.kept.stride == 1 ? STRIP : clamp_i64(RUN_BLOCK / job.terms, 1, STRIP));
    parallel_for(call, results / job.kept.length * ceil_div(job.kept.length, job.strip),
                 job.strip * (job.terms / 4 + SCALAR_COST), reduce_strips, &job);
    return CLIKA_OK;
}

/* ---- ArgMax and ArgMin ---- */

typedef struct arg_job {
    const tensor *data;
    lines lines;
    extreme_search search;
    int64_t *found;
    const reduction_routines *routines;
} arg_job;

static void find_extremes(void *context, int64_t begin, int64_t end, int32_t worker)
{
    (void)worker;
    const arg_job *job = context;
    const int64_t length = job->lines.length;
    bool in_runs = job->data->dtype == CLIKA_F32 && job->lines.inner == 1 && !job->search.last && length >= STRIP / 2;
    for (int64_t line = begin; line < end; line++) {
        job->found[line] =
            in_runs ? job->routines->find_in_run(element_at(job->data, line * length), length, job->search.smallest)
                    : find_extreme(job->data, &job->lines, line, job->search);
    }
}

/* For f32 lines that lie side by side. */
static void find_extremes_in_columns(void *context, int64_t begin, int64_t end, int32_t worker)
{
    (void)worker;
    const arg_job *job = context;
    const int64_t width = job->lines.inner;
    for (int64_t line = begin, count; line < end; line += count) {
        count = min_i64(end - line, width - line % width);
        job->routines->find_rows((const float *)job->data->data + line_start(&job->lines, line),
                                 (int32_t)job->lines.length, width, count, job->search.smallest ? -1.0F : 1.0F,
                                 job->found + line);
    }
}

static clika_status arg_run(kernel_call *call)
{
    const arg_attrs *attrs = call->attrs;
    const tensor *data = call->inputs[0];
    const fold_kind *wanted = call->row_data;
    int32_t axis = wrap_axis(attrs->axis, data->rank);
    arg_job job = {data,
                   lines_along(data, axis, axis + 1),
                   {*wanted == FOLD_MIN, attrs->select_last_index},
                   call->outputs[0]->data,
                   call->kernels->reduction};
    const int64_t count = job.lines.outer * job.lines.inner;
    if (data->dtype == CLIKA_F32 && job.lines.inner > 1 && !job.search.last && job.lines.length <= INT32_MAX)
        parallel_for(call, count, job.lines.length / 2, find_extremes_in_columns, &job);
    else
        parallel_for(call, count, job.lines.length * SCALAR_COST, find_extremes, &job);
    return CLIKA_OK;
}

/* ---- CumSum, CumProd and LogCumSumExp ---- */

typedef struct cumulative_job {
    const kernel_call *call;
    lines lines;
    bool multiplies;
} cumulative_job;

/* Sets count results from to on: each is a result from previous on, joined with an input from term on. */
static void accumulate(const cumulative_job *job, int64_t to, int64_t previous, int64_t term, int64_t count)
{
    const tensor *data = job->call->inputs[0];
    void *results = job->call->outputs[0]->data;
    if (data->dtype == CLIKA_F32) {
        const float *x = data->data;
        float *y = results;
        for (int64_t i = 0; i < count; i++)
            y[to + i] = job->multiplies ? y[previous + i] * x[term + i] : y[previous + i] + x[term + i];
    } else if (data->dtype == CLIKA_F64) {
        const double *x = data->data;
        double *y = results;
        for (int64_t i = 0; i < count; i++)
            y[to + i] = job->multiplies ? y[previous + i] * x[term + i] : y[previous + i] + x[term + i];
    } else {
        const uint64_t *x = data->data;
        uint64_t *y = results;
        for (int64_t i = 0; i < count; i++)
            y[to + i] = job->multiplies ? y[previous + i] * x[term + i] : y[previous + i] + x[term + i];
    }
}

static void set_identities(const cumulative_job *job, int64_t to, int64_t count)
{
    const tensor *output = job->call->outputs[0];
    for (int64_t i = to; i < to + count; i++) {
        if (dtype_in(output->dtype, TYPES_FLOAT))
            set_float_at(output, i, job->multiplies);
        else
            ((uint64_t *)output->data)[i] = job->multiplies;
    }
}

/* A sum along the last axis, whose total stays in a register. */
static void accumulate_run(const cumulative_job *job, int64_t at, int64_t step)
{
    const tensor *data = job->call->inputs[0];
    void *results = job->call->outputs[0]->data;
    const bool exclusive = ((const cumulative_attrs *)job->call->attrs)->exclusive;
    const int64_t end = at + job->lines.length * step;
    if (data->dtype == CLIKA_F32) {
        for (float total = 0; at != end; at += step) {
            float before = total;
            total += ((const float *)data->data)[at];
            ((float *)results)[at] = exclusive ? before : total;
        }
        return;
    }
    for (uint64_t total = 0; at != end; at += step) {
        uint64_t before = total;
        total += ((const uint64_t *)data->data)[at];
        ((uint64_t *)results)[at] = exclusive ? before : total;
    }
}

static void accumulate_planes(void *context, int64_t begin, int64_t end, int32_t worker)
{
    (void)worker;
    const cumulative_job *job = context;
    const cumulative_attrs *attrs = job->call->attrs;
    const int64_t length = job->lines.length;
    const int64_t width = job->lines.inner;
    const int64_t step = attrs->reverse ? -width : width;
    for (int64_t plane = begin; plane < end; plane++) {
        int64_t at = (plane * length + (attrs->reverse ? length - 1 : 0)) * width;
        if (width == 1 && !job->multiplies && job->call->inputs[0]->dtype != CLIKA_F64) {
            accumulate_run(job, at, step);
            continue;
        }
        set_identities(job, at, width);
        if (!attrs->exclusive)
            accumulate(job, at, at, at, width);
        for (int64_t i = 1; i < length; i++, at += step)
            accumulate(job, at + step, at, attrs->exclusive ? at : at + step, width);
    }
}

static clika_status find_accumulated_lines(kernel_call *call, lines *all)
{
    const tensor *data = call->inputs[0];
    int64_t given = tensor_integer(call->inputs[1], 0);
    if (given < -data->rank || given >= data->rank)
        return kernel_error(call, "axis %lld is outside a tensor of rank %d", (long long)given, data->rank);
    int32_t axis = wrap_axis(given, data->rank);
    *all = lines_along(data, axis, axis + 1);
    return CLIKA_OK;
}

static clika_status cumulative_run(kernel_call *call)
{
    cumulative_job job = {call, .multiplies = *(const fold_kind *)call->row_data == FOLD_PRODUCT};
    TRY(find_accumulated_lines(call, &job.lines));
    parallel_for(call, job.lines.outer, job.lines.length * (job.lines.inner + SCALAR_COST), accumulate_planes, &job);
    return CLIKA_OK;
}

static double log_add_exp(double a, double b)
{
    /* Two equal infinities have no difference. */
    if (a == b)
        return a + M_LN2;
    return a > b ? a + log1p(exp(b - a)) : b + log1p(exp(a - b));
}

static void log_accumulate_lines(void *context, int64_t begin, int64_t end, int32_t worker)
{
    (void)worker;
    const cumulative_job *job = context;
    for (int64_t line = begin; line < end; line++) {
        double total = -INFINITY;
        int64_t at = line_start(&job->lines, line);
        for (int64_t i = 0; i < job->lines.length; i++, at += job->lines.inner) {
            total = log_add_exp(total, float_at(job->call->inputs[0], at));
            set_float_at(job->call->outputs[0], at, total);
        }
    }
}

static clika_status log_cumulative_run(kernel_call *call)
{
    cumulative_job job = {call};
    TRY(find_accumulated_lines(call, &job.lines));
    parallel_for(call, job.lines.outer * job.lines.inner, 80 * job.lines.length, log_accumulate_lines, &job);
    return CLIKA_OK;
}

const op_kernel reduction_kernels[] = {
    {"ArgMax", arg_run, .data = &(const fold_kind){FOLD_MAX}},
    {"ArgMin", arg_run, .data = &(const fold_kind){FOLD_MIN}},
    {"CumProd", cumulative_run, .data = &(const fold_kind){FOLD_PRODUCT}},
    {"CumSum", cumulative_run, .data = &(const fold_kind){FOLD_SUM}},
    {"LogCumSumExp", log_cumulative_run},
    {"ReduceL1", reduce_run, .data = &(const reducer){FOLD_MAGNITUDES}},
    {"ReduceL2", reduce_run, .data = &(const reducer){FOLD_SQUARES, TAKE_ROOT}},
    {"ReduceLogSum", reduce_run, .data = &(const reducer){FOLD_SUM, TAKE_LOGARITHM}},
    {"ReduceMax", reduce_run, .data = &(const reducer){FOLD_MAX}},
    {"ReduceMean", reduce_run, .data = &(const reducer){FOLD_SUM, TAKE_MEAN}},
    {"ReduceMin", reduce_run, .data = &(const reducer){FOLD_MIN}},
    {"ReduceProd", reduce_run, .data = &(const reducer){FOLD_PRODUCT}},
    {"ReduceSum", reduce_run, .data = &(const reducer){FOLD_SUM}},
    {"ReduceSumSquare", reduce_run, .data = &(const reducer){FOLD_SQUARES}},
    {0},
};
