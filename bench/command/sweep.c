#include "bench/command/sweep.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "bench/command/report.h"
#include "spec/base/integers.h"
#include "spec/text/spelling.h"
#include "tools/common/table.h"
#include "tools/common/text.h"

enum { MOST_INTERVALS = 16, BAR_WIDTH = 40 };

static clika_status find_dimension(const workload *load, const char *name, size_t *index)
{
    clika_error *error = load->owner->error;
    nearest_name search = {.wanted = name};
    for (*index = 0; *index < load->dimensions.count; ++*index) {
        const dimension *item = &load->dimensions.items[*index];
        if (item->domain.kind != CLIKA_DIM_RANGE || (load->dimensions.decoder && *index == DIMENSION_MASK))
            continue;
        if (strcmp(item->name, name) != 0)
            nearest_name_offer(&search, item->name);
        else if (workload_pins(load, *index))
            return error_set(error, USAGE_ERROR, "--sweep: a file from --input settles \"%s\"", name);
        else
            return CLIKA_OK;
    }
    error_set(error, USAGE_ERROR, "--sweep: no dimension \"%s\" has a range; give --dim %s=MIN:OPT:MAX", name, name);
    if (search.found)
        error_append(error, ", or did you mean \"%s\"?", search.found);
    return USAGE_ERROR;
}

clika_status sweep_prepare(const workload *load, const char *name, sweep *result)
{
    TRY(find_dimension(load, name, &result->index));
    result->swept = &load->dimensions.items[result->index];
    const clika_dim_domain *domain = &result->swept->domain;
    /* Multiples of a power of two, which most models take. */
    int64_t spacing = 1;
    while (ceil_div(domain->max - domain->min, spacing) > MOST_INTERVALS)
        spacing *= 2;
    for (int64_t extent = domain->min;;) {
        ARENA_APPEND(load->owner->memory, result->points, result->count, (sweep_point){extent});
        if (extent == domain->max)
            return CLIKA_OK;
        int64_t next_multiple = saturating_add(extent - extent % spacing, spacing);
        extent = min_i64(next_multiple, extent < domain->opt ? domain->opt : domain->max);
    }
}

static clika_status measure_point(const workload *load, measure_plan plan, size_t index, sweep_point *point)
{
    tool *self = load->owner;
    int64_t *extents = arena_copy(self->memory, plan.extents, load->dimensions.count, sizeof *extents);
    extents[index] = point->extent;
    if (load->dimensions.decoder)
        extents[DIMENSION_MASK] = saturating_add(extents[DIMENSION_PAST], extents[DIMENSION_STEP]);
    plan.extents = extents;
    plan.label = arena_format(self->memory, "sweeping, at %" PRId64, point->extent);

    measure_plan warm_up = plan;
    warm_up.requests = 1;
    clika_status status = measure(load, &warm_up, &point->result);
    if (status == CLIKA_OK)
        return measure(load, &plan, &point->result);
    if (status != CLIKA_INVALID_INPUT && status != CLIKA_OUT_OF_PROFILE)
        return status;
    point->refusal = arena_format(self->memory, "%s", self->error->message);
    return CLIKA_OK;
}

clika_status sweep_measure(const workload *load, measure_plan plan, sweep *result)
{
    plan.seconds /= (double)result->count;
    for (size_t i = 0; i < result->count; i++)
        TRY(measure_point(load, plan, result->index, &result->points[i]));
    return CLIKA_OK;
}

const char *sweep_marks(arena *memory, const sweep *result, int64_t extent)
{
    const clika_dim_domain *domain = &result->swept->domain;
    const char *marks = arena_format(memory, "%s%s%s", extent == domain->min ? ", min" : "",
                                     extent == domain->opt ? ", opt" : "", extent == domain->max ? ", max" : "");
    return marks + strspn(marks, ", ");
}

static const char *bar(arena *memory, double fraction)
{
    size_t length = (size_t)max_i64(lround(fraction * BAR_WIDTH), 1);
    return memset(arena_alloc(memory, length + 1, 1), '#', length);
}

void print_sweep(arena *memory, const sweep *result)
{
    double slowest = 0;
    for (size_t i = 0; i < result->count; i++)
        slowest = fmax(slowest, result->points[i].result.run.p50);
    table rows = {memory, "rlrrl"};
    TABLE_ROW(&rows, result->swept->name, "", "p50", "memory", "");
    for (size_t i = 0; i < result->count; i++) {
        const sweep_point *point = &result->points[i];
        const char *extent = count_text(memory, point->extent);
        const char *marks = sweep_marks(memory, result, point->extent);
        double seconds = point->result.run.p50;
        if (point->refusal)
            TABLE_ROW(&rows, extent, marks, "refused", "", point->refusal);
        else
            TABLE_ROW(&rows, extent, marks, duration_text(memory, seconds),
                      bytes_text(memory, point->result.used_bytes), bar(memory, ratio(seconds, slowest)));
    }
    putchar('\n');
    table_print(&rows);
}

static json_t *point_json(const sweep_point *point)
{
    json_t *row = json_pack("{s:I}", "extent", (json_int_t)point->extent);
    if (point->refusal) {
        json_object_set_new(row, "refusal", json_text(point->refusal));
        return row;
    }
    json_object_set_new(row, "latency_ms", latency_json(&point->result.run));
    json_object_set_new(row, "runs", json_count(point->result.runs));
    json_object_set_new(row, "used_bytes", json_count(point->result.used_bytes));
    return row;
}

json_t *sweep_json(const sweep *result)
{
    json_t *points = json_array();
    for (size_t i = 0; i < result->count; i++)
        json_array_append_new(points, point_json(&result->points[i]));
    return json_pack("{s:o, s:o}", "dim", json_text(result->swept->name), "points", points);
}
