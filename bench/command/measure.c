#include "bench/command/measure.h"

#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "spec/base/integers.h"

enum { MOST_REFUSALS_IN_A_ROW = 1000 };

static const double progress_interval = 0.2;

/* The share of one session, or of all that run together. It has its own arena, as it may have its own thread. */
typedef struct worker {
    const workload *load;
    const measure_plan *plan;
    clika_session *const *sessions;
    size_t session_count;
    bool shows_progress;
    unsigned short random[3];

    arena memory;
    pthread_t thread;
    int64_t *extents;
    clika_status *statuses;
    tally runs, prefills;
    size_t refused, used_bytes;
    bool stopped;
    clika_status status;
    clika_error error;
} worker;

static clika_status bind_and_run(worker *self)
{
    for (size_t i = 0; i < self->session_count; i++) {
        if (self->load->random_shapes)
            workload_draw(self->load, self->random, self->extents);
        self->statuses[i] = workload_bind(self->load, self->sessions[i], self->extents, &self->error);
        if (self->statuses[i] == CLIKA_OK)
            continue;
        for (size_t other = 0; other < self->session_count; other++)
            self->statuses[other] = self->statuses[i];
        return self->statuses[i];
    }
    if (self->plan->together)
        return clika_session_run_together(self->sessions, self->session_count, self->statuses, &self->error);
    return self->statuses[0] = clika_session_run(self->sessions[0], &self->error);
}

/* Binding counts, since a host does it for each request. Sessions that run together each take as long as all. */
static clika_status time_run(worker *self, tally *times)
{
    const measure_plan *plan = self->plan;
    bool observed = plan->observe && times == &self->runs;
    if (observed)
        plan->observe(plan->context, true);
    double start = clock_seconds();
    clika_status status = bind_and_run(self);
    double seconds = clock_seconds() - start;
    if (observed && !plan->observe(plan->context, false))
        self->stopped = true;

    for (size_t i = 0; i < self->session_count; i++) {
        if (self->statuses[i] != CLIKA_OK)
            continue;
        tally_add(&self->memory, times, seconds);
        size_t used = clika_session_used_bytes(self->sessions[i]);
        self->used_bytes = used > self->used_bytes ? used : self->used_bytes;
    }
    return status;
}

/* Extents drawn one by one need not make a real input, so a few refusals are no failure. */
static clika_status time_random_shapes(worker *self)
{
    clika_status status = CLIKA_OK;
    for (int attempt = 0; attempt < MOST_REFUSALS_IN_A_ROW; attempt++) {
        size_t before = self->runs.count;
        status = time_run(self, &self->runs);
        if (status != CLIKA_INVALID_INPUT && status != CLIKA_OUT_OF_PROFILE)
            break;
        self->refused += self->session_count - (self->runs.count - before);
        if (self->runs.count > before)
            return CLIKA_OK;
    }
    return status;
}

static clika_status time_tokens(worker *self, int64_t past, int64_t step, tally *times)
{
    self->extents[DIMENSION_PAST] = past;
    self->extents[DIMENSION_STEP] = step;
    self->extents[DIMENSION_MASK] = past + step;
    return time_run(self, times);
}

static clika_status time_generation(worker *self)
{
    const workload *load = self->load;
    for (size_t i = 0; i < self->session_count; i++)
        clika_session_reset(self->sessions[i]);
    TRY(time_tokens(self, 0, load->prefill, load->decode ? &self->prefills : &self->runs));
    for (int64_t token = 0; token < load->decode && !self->stopped; token++)
        TRY(time_tokens(self, load->prefill + token, 1, &self->runs));
    return CLIKA_OK;
}

static clika_status time_request(worker *self)
{
    if (self->load->prefill)
        return time_generation(self);
    return self->load->random_shapes ? time_random_shapes(self) : time_run(self, &self->runs);
}

static clika_status time_requests(void *context)
{
    worker *self = context;
    const measure_plan *plan = self->plan;
    self->extents = arena_copy(&self->memory, plan->extents, self->load->dimensions.count, sizeof *plan->extents);
    self->statuses = ARENA_ARRAY(&self->memory, clika_status, self->session_count);
    double start = clock_seconds();
    double shown_at = 0;
    for (int64_t requests = 1;; requests++) {
        TRY(time_request(self));
        double elapsed = clock_seconds() - start;
        if (self->stopped || elapsed >= plan->seconds || requests >= plan->requests)
            return CLIKA_OK;
        if (self->shows_progress && elapsed - shown_at >= progress_interval) {
            double done = fmax(elapsed / plan->seconds, (double)requests / (double)plan->requests);
            fprintf(stderr, "\r%s: %2.0f%%, %zu runs\033[K", plan->label, 100 * done, self->runs.count);
            shown_at = elapsed;
        }
    }
}

static void *work(void *context)
{
    worker *self = context;
    self->status = arena_guard(&self->memory, time_requests, self, &self->error);
    if (self->shows_progress)
        fputs("\r\033[K", stderr);
    return NULL;
}

/* The first worker is the caller. */
static clika_status run_workers(worker *workers, size_t count, clika_error *error)
{
    size_t started = 1;
    while (started < count && pthread_create(&workers[started].thread, NULL, work, &workers[started]) == 0)
        started++;
    work(&workers[0]);
    for (size_t i = 1; i < started; i++)
        pthread_join(workers[i].thread, NULL);
    if (started < count)
        return error_set(error, CLIKA_OUT_OF_MEMORY, "cannot start a thread for each of %zu sessions", count);
    for (size_t i = 0; i < count; i++) {
        if (workers[i].status != CLIKA_OK) {
            *error = workers[i].error;
            return workers[i].status;
        }
    }
    return CLIKA_OK;
}

static measurement gather(arena *memory, const worker *workers, size_t count, double seconds)
{
    measurement result = {0};
    tally runs = {0};
    tally prefills = {0};
    for (size_t i = 0; i < count; i++) {
        tally_merge(memory, &runs, &workers[i].runs);
        tally_merge(memory, &prefills, &workers[i].prefills);
        result.refused += workers[i].refused;
        result.used_bytes = (size_t)max_i64((int64_t)result.used_bytes, (int64_t)workers[i].used_bytes);
    }
    result.run = tally_summary(&runs);
    result.prefill = prefills.count ? tally_summary(&prefills) : result.run;
    result.runs = runs.count;
    result.runs_per_second = ratio((double)runs.count, seconds);
    return result;
}

clika_status measure(const workload *load, const measure_plan *plan, measurement *result)
{
    tool *self = load->owner;
    size_t count = plan->together ? 1 : plan->sessions;
    clika_session *const *sessions = plan->together ? plan->together : self->sessions;
    worker *workers = ARENA_ARRAY(self->memory, worker, count);
    for (size_t i = 0; i < count; i++) {
        workers[i] = (worker){load, plan, sessions + i, plan->sessions / count,
                              .shows_progress = i == 0 && isatty(STDERR_FILENO)};
        uint64_t seed = (load->seed + 1) * 0x9e3779b97f4a7c15 * (i + 1);
        memcpy(workers[i].random, &seed, sizeof workers[i].random);
    }
    double start = clock_seconds();
    clika_status status = run_workers(workers, count, self->error);
    if (status == CLIKA_OK)
        *result = gather(self->memory, workers, count, clock_seconds() - start);
    for (size_t i = 0; i < count; i++)
        arena_clear(&workers[i].memory);
    return status;
}
