/* Turns what sessions have seen into a profile. */
#include <stdlib.h>
#include <string.h>

#include "runtime/execute/session.h"
#include "spec/admission/profile_text.h"

typedef struct owned_profile {
    clika_seen_profile shown;
    clika_specs *specs;
    arena memory;
} owned_profile;

typedef struct survey {
    const clika_session *const *sessions;
    size_t session_count;
    owned_profile *result;
    clika_error *error;
    seen_snapshot *snapshots; /* of the sessions that have run */
    size_t count, row_length;
} survey;

static int64_t times_seen(const survey *job, const int64_t *request)
{
    int64_t times = 0;
    for (const seen_snapshot *each = job->snapshots; each < job->snapshots + job->count; each++) {
        for (size_t i = 0; i < SEEN_CANDIDATES; i++) {
            if (memcmp(each->candidates[i], request, job->row_length * sizeof *request) == 0)
                times += each->counts[i];
        }
    }
    return times;
}

/* A whole request, since extents that are each frequent need not run together. */
static const int64_t *most_frequent(const survey *job)
{
    const int64_t *best = job->snapshots[0].candidates[0];
    int64_t best_times = 0;
    for (const seen_snapshot *each = job->snapshots; each < job->snapshots + job->count; each++) {
        for (size_t i = 0; i < SEEN_CANDIDATES; i++) {
            int64_t times = times_seen(job, each->candidates[i]);
            if (times > best_times) {
                best = each->candidates[i];
                best_times = times;
            }
        }
    }
    return best;
}

static clika_range range_at(const survey *job, const int64_t *opt, size_t at)
{
    clika_range range = {opt[at], opt[at], opt[at]};
    for (const seen_snapshot *each = job->snapshots; each < job->snapshots + job->count; each++) {
        range.min = min_i64(range.min, each->min[at]);
        range.max = max_i64(range.max, each->max[at]);
    }
    return range;
}

static void add_entries(const survey *job, const admission *rules)
{
    const int64_t *opt = most_frequent(job);
    size_t at = 0;
    for (size_t i = 0; i < rules->input_count; i++) {
        const clika_port *port = &rules->inputs[i].port;
        clika_range rank = range_at(job, opt, at++);
        clika_range axes[CLIKA_MAX_RANK];
        for (size_t axis = 0; axis < seen_width(port); axis++)
            axes[axis] = range_at(job, opt, at++);
        if (port->kind == CLIKA_PORT_TENSOR && rank.min == rank.max)
            clika_specs_add(job->result->specs, port->name, (int32_t)rank.opt, axes);
    }
}

static clika_status take_survey(void *context)
{
    survey *job = context;
    owned_profile *result = job->result;
    const admission *rules = &job->sessions[0]->graph->rules;
    job->row_length = seen_row_length(rules);
    job->snapshots = ARENA_ARRAY(&result->memory, seen_snapshot, job->session_count);
    for (size_t i = 0; i < job->session_count; i++) {
        seen_snapshot snapshot = seen_shapes_read(&job->sessions[i]->seen, &result->memory);
        result->shown.runs += (uint64_t)snapshot.runs;
        if (snapshot.runs)
            job->snapshots[job->count++] = snapshot;
    }
    if (job->count)
        add_entries(job, rules);
    result->shown.specs = result->specs;
    result->shown.flags = profile_as_flags(&result->memory, result->specs);
    result->shown.code = profile_as_code(&result->memory, result->specs);
    return specs_status(result->specs, job->error);
}

static bool share_a_graph(const clika_session *const *sessions, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (!sessions[i] || sessions[i]->graph != sessions[0]->graph)
            return false;
    }
    return count > 0;
}

clika_status clika_seen_profile_create(clika_session *const *sessions, size_t count, clika_seen_profile **profile,
                                       clika_error *error)
{
    survey job = {(const clika_session *const *)sessions, count, .error = error};
    if (profile)
        *profile = NULL;
    if (!profile || !sessions || !share_a_graph(job.sessions, count))
        return error_set(error, CLIKA_INVALID_ARGUMENT,
                         "clika_seen_profile_create needs sessions of one graph, and a place for the profile");
    job.result = calloc(1, sizeof *job.result);
    if (!job.result)
        return error_set(error, CLIKA_OUT_OF_MEMORY, "out of memory");
    job.result->specs = clika_specs_create();
    clika_status status = arena_guard(&job.result->memory, take_survey, &job, error);
    if (status == CLIKA_OK)
        *profile = &job.result->shown;
    else
        clika_seen_profile_destroy(&job.result->shown);
    return status;
}

void clika_seen_profile_destroy(clika_seen_profile *profile)
{
    owned_profile *owned = (owned_profile *)profile;
    if (!owned)
        return;
    clika_specs_destroy(owned->specs);
    arena_clear(&owned->memory);
    free(owned);
}
