#include "spec/operators/linear_models.h"

#include <math.h>
#include <string.h>

#include "kernels/kernel.h"

/* ---- SquaredDistances: from the differences, as |x|^2 - 2 x v + |v|^2 cancels badly for features far from 0 ---- */

static void add_squares(float *restrict sums, const float *restrict coordinates, float feature, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        sums[i] += (coordinates[i] - feature) * (coordinates[i] - feature);
}

static void measure_rows(void *context, int64_t begin, int64_t end, int32_t worker)
{
    (void)worker;
    const kernel_call *call = context;
    int64_t features = call->inputs[1]->shape[0];
    int64_t count = call->inputs[1]->shape[1];
    for (int64_t row = begin; row < end; row++) {
        const float *x = kernel_floats(call, 0) + row * features;
        float *sums = memset((float *)call->outputs[0]->data + row * count, 0, (size_t)count * sizeof(float));
        for (int64_t feature = 0; feature < features; feature++)
            add_squares(sums, kernel_floats(call, 1) + feature * count, x[feature], count);
    }
}

static clika_status distances_run(kernel_call *call)
{
    parallel_for(call, call->inputs[0]->shape[0], tensor_count(call->inputs[1]), measure_rows, call);
    return CLIKA_OK;
}

/* ---- PairScores ---- */

static double weigh(const float *similarities, const float *coefficients, int64_t first, int64_t count)
{
    double sum = 0;
    for (int64_t i = first; i < first + count; i++)
        sum += (double)similarities[i] * coefficients[i];
    return sum;
}

/* Each vector has a coefficient against every class but its own. */
static void score_pairs(const kernel_call *call, const float *similarities, float *scores, float *wins)
{
    const float *coefficients = kernel_floats(call, 1);
    const float *rho = kernel_floats(call, 2);
    const int64_t *counts = call->inputs[3]->data;
    int64_t classes = call->inputs[3]->shape[0];
    int64_t vectors = call->inputs[1]->shape[1];
    memset(wins, 0, (size_t)classes * sizeof *wins);
    for (int64_t a = 0, first_of_a = 0; a < classes; first_of_a += counts[a++]) {
        for (int64_t b = a + 1, first_of_b = first_of_a + counts[a]; b < classes; first_of_b += counts[b++]) {
            double score = weigh(similarities, coefficients + (b - 1) * vectors, first_of_a, counts[a]) +
                           weigh(similarities, coefficients + a * vectors, first_of_b, counts[b]) + *rho++;
            *scores++ = (float)score;
            wins[score > 0 ? a : b]++;
        }
    }
}

static float *row_of(const tensor *matrix, int64_t row)
{
    return (float *)matrix->data + row * matrix->shape[1];
}

static void score_rows(void *context, int64_t begin, int64_t end, int32_t worker)
{
    (void)worker;
    const kernel_call *call = context;
    for (int64_t row = begin; row < end; row++)
        score_pairs(call, row_of(call->inputs[0], row), row_of(call->outputs[0], row), row_of(call->outputs[1], row));
}

static clika_status pair_scores_run(kernel_call *call)
{
    parallel_for(call, call->inputs[0]->shape[0], 3 * tensor_count(call->inputs[1]), score_rows, call);
    return CLIKA_OK;
}

/* ---- CouplePairs: the second method of Wu, Lin and Weng (2004), which minimizes p Q p where p sums to 1 ----
 *
 * It stops well short of the minimum, so the limits are LIBSVM's, which the models were trained with. */

enum { MAX_SWEEPS = 100 };
static const double least_probability = 1e-7;
static const double coupling_tolerance = 0.005;

typedef struct coupling {
    int64_t classes;
    double *q;       /* [classes, classes] */
    double *p, *q_p; /* the estimate, and Q times it */
    double p_q_p;
} coupling;

static scratch_need couple_scratch(const kernel_site *site)
{
    int64_t classes = ((const couple_attrs *)site->attrs)->classes;
    return (scratch_need){.per_worker = extent_of(classes * (classes + 2) * (int64_t)sizeof(double))};
}

static void start_coupling(coupling *job, const float *pairs)
{
    int64_t classes = job->classes;
    memset(job->q, 0, (size_t)(classes * classes) * sizeof(double));
    for (int64_t a = 0; a < classes; a++) {
        job->p[a] = 1 / (double)classes;
        for (int64_t b = a + 1; b < classes; b++, pairs++) {
            double of_a = isnan(*pairs) ? NAN : fmin(fmax(*pairs, least_probability), 1 - least_probability);
            double of_b = 1 - of_a;
            job->q[a * classes + a] += of_b * of_b;
            job->q[b * classes + b] += of_a * of_a;
            job->q[a * classes + b] = job->q[b * classes + a] = -of_a * of_b;
        }
    }
}

/* At the minimum, every element of Q p equals p Q p. */
static bool has_converged(coupling *job)
{
    job->p_q_p = 0;
    for (int64_t a = 0; a < job->classes; a++) {
        job->q_p[a] = 0;
        for (int64_t b = 0; b < job->classes; b++)
            job->q_p[a] += job->q[a * job->classes + b] * job->p[b];
        job->p_q_p += job->p[a] * job->q_p[a];
    }
    bool converged = true;
    for (int64_t a = 0; a < job->classes; a++)
        converged &= fabs(job->q_p[a] - job->p_q_p) < coupling_tolerance / (double)job->classes;
    return converged;
}

static void improve_class(coupling *job, int64_t chosen)
{
    const double *row = job->q + chosen * job->classes;
    double step = (job->p_q_p - job->q_p[chosen]) / row[chosen];
    double shrink = 1 / (1 + step);
    job->p[chosen] += step;
    job->p_q_p = (job->p_q_p + step * (step * row[chosen] + 2 * job->q_p[chosen])) * shrink * shrink;
    for (int64_t other = 0; other < job->classes; other++) {
        job->q_p[other] = (job->q_p[other] + step * row[other]) * shrink;
        job->p[other] *= shrink;
    }
}

static void couple_rows(void *context, int64_t begin, int64_t end, int32_t worker)
{
    const kernel_call *call = context;
    int64_t classes = ((const couple_attrs *)call->attrs)->classes;
    double *room = worker_scratch(call, worker);
    coupling job = {classes, .q = room + 2 * classes, .p = room, .q_p = room + classes};
    for (int64_t row = begin; row < end; row++) {
        start_coupling(&job, row_of(call->inputs[0], row));
        for (int sweep = 0; sweep < MAX_SWEEPS && !has_converged(&job); sweep++) {
            for (int64_t chosen = 0; chosen < classes; chosen++)
                improve_class(&job, chosen);
        }
        for (int64_t chosen = 0; chosen < classes; chosen++)
            row_of(call->outputs[0], row)[chosen] = (float)job.p[chosen];
    }
}

static clika_status couple_run(kernel_call *call)
{
    parallel_for(call, call->inputs[0]->shape[0], 100 * call->inputs[0]->shape[1], couple_rows, call);
    return CLIKA_OK;
}

const op_kernel linear_model_kernels[] = {
    {"clika.CouplePairs", couple_run, couple_scratch},
    {"clika.PairScores", pair_scores_run},
    {"clika.SquaredDistances", distances_run},
    {0},
};
