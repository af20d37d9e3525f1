#include "kernels/products/regions.h"

#include "kernels/kernel_set.h"
#include "kernels/routines/gemm_kernels.h"

typedef struct region_job {
    product_work work;
    int64_t panel_width;
    region_task task;
    const void *context;
    int64_t row_parts, column_parts;   /* one part for each thread */
    int64_t row_slices, column_slices; /* of each part, so that a faster thread can help a slower one */
} region_job;

/* One of several nearly equal parts, cut at multiples of unit. */
static index_range part_of(index_range whole, int64_t unit, int64_t parts, int64_t index)
{
    int64_t units = ceil_div(whole.end - whole.begin, unit);
    int64_t end = whole.begin + units * (index + 1) / parts * unit;
    return (index_range){whole.begin + units * index / parts * unit, min_i64(end, whole.end)};
}

static void run_regions(void *context, int64_t begin, int64_t end, int32_t worker)
{
    const region_job *job = context;
    int64_t slices = job->row_slices * job->column_slices;
    for (int64_t item = begin; item < end; item++) {
        int64_t part = item / slices;
        int64_t slice = item % slices;
        index_range rows = part_of((index_range){0, job->work.rows}, 1, job->row_parts, part / job->column_parts);
        index_range columns =
            part_of((index_range){0, job->work.columns}, job->panel_width, job->column_parts, part % job->column_parts);
        product_region region = {part_of(rows, TILE_ROWS, job->row_slices, slice / job->column_slices),
                                 part_of(columns, job->panel_width, job->column_slices, slice % job->column_slices)};
        region.next_column = region.columns.end < columns.end ? region.columns.end : columns.begin;
        if (slice == slices - 1)
            region.next_column += round_up(job->work.columns, PANEL_ALIGNMENT);
        if (region.rows.begin < region.rows.end && region.columns.begin < region.columns.end)
            job->task(job->context, &region, worker);
    }
}

/* Gives each thread one part: the cut whose largest part takes least time. */
static void choose_parts(region_job *job, int64_t threads)
{
    /* Fetching a weight or an input from another cache costs about as much as this many multiplications. Weights are
     * prefetched, which enough rows hide. Inputs are not, but rows that stay with one thread need no fetching. */
    enum { FETCH_COST = 8, HIDING_ROWS = 8 * TILE_ROWS };
    int64_t panels = ceil_div(job->work.columns, job->panel_width);
    int64_t least = INT64_MAX;
    for (int64_t column_parts = min_i64(threads, panels); column_parts > 0; column_parts--) {
        int64_t row_parts = min_i64(threads / column_parts, ceil_div(job->work.rows, TILE_ROWS));
        int64_t rows = ceil_div(job->work.rows, row_parts);
        int64_t columns = min_i64(ceil_div(panels, column_parts) * job->panel_width, job->work.columns);
        int64_t cost = rows * columns + FETCH_COST * (rows + (rows < HIDING_ROWS ? columns : 0));
        if (cost < least) {
            least = cost;
            job->row_parts = row_parts;
            job->column_parts = column_parts;
        }
    }
}

/* A slice reads its part of both factors anew, so it must be large enough to hide that, unless its rows stay in cache.
 */
static void choose_slices(region_job *job, const kernel_call *call, int64_t part_cycles)
{
    enum { MAX_SLICES = 12, MIN_SLICE_CYCLES = 50000, MIN_SLICE_ROWS = 96, MIN_SLICE_COLUMNS = 256 };
    int64_t wanted = call->workers->count == 1 ? 1 : clamp_i64(part_cycles / MIN_SLICE_CYCLES, 1, MAX_SLICES);
    int64_t rows = job->work.rows / job->row_parts;
    job->row_slices = clamp_i64(rows / MIN_SLICE_ROWS, 1, wanted);
    int64_t bytes = saturating_mul(rows / job->row_slices * (int64_t)sizeof(float), job->work.steps);
    bool keeps_rows = !job->work.prepares_rows && bytes <= call->kernels->traits.cache_bytes / 2;
    int64_t fewest_columns = keeps_rows ? MAX_PANEL_WIDTH : MIN_SLICE_COLUMNS;
    job->column_slices = clamp_i64(job->work.columns / job->column_parts / fewest_columns, 1, wanted / job->row_slices);
}

void for_each_region(const kernel_call *call, product_work work, region_task task, const void *context)
{
    if (work.rows == 0 || work.columns == 0)
        return;
    region_job job = {work, call->kernels->gemm->panel_width, task, context};
    /* Fewer rows than a tile take as long as a tile, waiting for the weights. */
    int64_t cycles = saturating_mul(max_i64(work.rows, TILE_ROWS) * work.columns, work.steps + 1) / 16;
    choose_parts(&job, call->workers->count);
    choose_slices(&job, call, cycles / (job.row_parts * job.column_parts));
    int64_t items = job.row_parts * job.column_parts * job.row_slices * job.column_slices;
    parallel_for(call, items, cycles / items, run_regions, &job);
}
