#include "runtime/bound/runnable.h"

#include "runtime/bound/boxes.h"
#include "spec/base/integers.h"

/* A size's excess is its most, in percent of its allowance. */
enum { SUSPECT_EXCESS = 400, TIGHT_EXCESS = 110 };
/* A buffer is allowed its size at the max shapes, and one part in SHARE of the largest's. */
enum { SHARE = 16 };
/* These bound the time of a search. Each box takes two passes over all expressions. */
enum { MAX_BOXES = 1024, MAX_EXPRESSION_VISITS = 2 << 20 };

typedef struct trial {
    const drafts *work;
    const draft *made;
    int64_t *allowed, *most; /* for each buffer */
} trial;

static int64_t *find_allowances(const drafts *work, const draft *made)
{
    expression_pool *pool = work->expressions;
    interval *whole = ARENA_ARRAY(work->temporary, interval, pool->count);
    for (size_t i = 0; i < pool->count; i++) {
        whole[i] = pool->all[i]->range;
        if (pool->all[i]->kind == EXPRESSION_DIMENSION)
            pool->all[i]->range.min = whole[i].max;
    }
    expression_pool_update(pool);
    int64_t *allowed = ARENA_ARRAY(work->temporary, int64_t, (size_t)made->code->buffer_count);
    int64_t largest = 0;
    for (int32_t i = 0; i < made->code->buffer_count; i++) {
        allowed[i] = most_buffer_bytes(&made->sizes[i]);
        largest = max_i64(largest, allowed[i]);
    }
    for (int32_t i = 0; i < made->code->buffer_count; i++)
        allowed[i] = saturating_add(allowed[i], largest / SHARE + BUFFER_ALIGNMENT);
    for (size_t i = 0; i < pool->count; i++)
        pool->all[i]->range = whole[i];
    return allowed;
}

static int64_t excess_of(const trial *job, int32_t index)
{
    return saturating_mul(most_buffer_bytes(&job->made->sizes[index]), 100) / job->allowed[index];
}

static bool may_pass_checks(const draft *made)
{
    for (size_t i = 0; i < made->main->check_count; i++) {
        extent condition = made->main->checks[i].requirement.condition;
        if (!extent_depends_on_data(condition) && extent_range(condition).max == 0)
            return false;
    }
    return true;
}

static verdict judge_box(void *context)
{
    const trial *job = context;
    if (!may_pass_checks(&job->work->programs[GENERAL_PROGRAM]) || !may_pass_checks(job->made))
        return (verdict){-1};
    int64_t excess = 0;
    for (int32_t i = 0; i < job->made->code->buffer_count; i++)
        excess = max_i64(excess, excess_of(job, i));
    return (verdict){excess, excess <= TIGHT_EXCESS};
}

static void note_sizes(void *context)
{
    const trial *job = context;
    for (int32_t i = 0; i < job->made->code->buffer_count; i++)
        job->most[i] = max_i64(job->most[i], most_buffer_bytes(&job->made->sizes[i]));
}

void limit_to_runnable_shapes(const drafts *work, const draft *made)
{
    int32_t count = made->code->buffer_count;
    trial job = {work, made, find_allowances(work, made), ARENA_ARRAY(work->temporary, int64_t, (size_t)count)};
    extent *suspects = NULL;
    size_t suspect_count = 0;
    for (int32_t i = 0; i < count; i++) {
        if (excess_of(&job, i) > SUSPECT_EXCESS)
            ARENA_APPEND(work->temporary, suspects, suspect_count, made->sizes[i].bytes);
    }
    if (suspect_count == 0)
        return;
    size_t boxes = (size_t)min_i64(MAX_BOXES, MAX_EXPRESSION_VISITS / ((int64_t)work->expressions->count + count));
    search_boxes(&(box_search){work->expressions, suspects, suspect_count, boxes, judge_box, note_sizes, &job},
                 work->temporary);
    for (int32_t i = 0; i < count; i++)
        made->sizes[i].most = job.most[i];
}
