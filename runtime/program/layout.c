#include "runtime/program/layout.h"

#include <stdlib.h>

/* Buffers are indexed by the periods that they span. One that outlives RESIDENT_STEPS goes to the bottom and shares
 * with none, which keeps the work linear in the size of the graph. */
enum { PERIOD_STEPS = 32, RESIDENT_STEPS = 2048 };

typedef struct brick {
    int32_t buffer, first, last;
    int64_t size, offset;
    const struct brick *seen_by;
} brick;

typedef struct period {
    brick **bricks;
    size_t count;
} period;

static int64_t aligned_size(int64_t bytes)
{
    return round_up(clamp_i64(bytes, 0, MAX_TENSOR_BYTES), BUFFER_ALIGNMENT);
}

static int compare(int64_t a, int64_t b)
{
    return (a > b) - (a < b);
}

static int largest_first(const void *left, const void *right)
{
    const brick *a = left;
    const brick *b = right;
    return a->size != b->size ? compare(b->size, a->size) : compare(a->buffer, b->buffer);
}

static int lowest_first(const void *left, const void *right)
{
    const brick *a = *(brick *const *)left;
    const brick *b = *(brick *const *)right;
    return a->offset != b->offset ? compare(a->offset, b->offset) : compare(a->buffer, b->buffer);
}

/* Puts a brick in the lowest gap between those that are live with it. */
static void drop_brick(brick *dropped, period *periods, brick **neighbours, arena *temporary)
{
    size_t count = 0;
    for (int32_t i = dropped->first / PERIOD_STEPS; i <= dropped->last / PERIOD_STEPS; i++) {
        for (size_t at = 0; at < periods[i].count; at++) {
            brick *other = periods[i].bricks[at];
            if (other->seen_by != dropped && other->first <= dropped->last && dropped->first <= other->last)
                neighbours[count++] = other;
            other->seen_by = dropped;
        }
        ARENA_APPEND(temporary, periods[i].bricks, periods[i].count, dropped);
        dropped->seen_by = dropped;
    }
    qsort(neighbours, count, sizeof(brick *), lowest_first);
    for (size_t i = 0; i < count && neighbours[i]->offset < saturating_add(dropped->offset, dropped->size); i++)
        dropped->offset = max_i64(dropped->offset, saturating_add(neighbours[i]->offset, neighbours[i]->size));
}

static void lay_on(program *code, int32_t upper, int32_t lower, arena *memory)
{
    buffer *laid = &code->buffers[upper];
    if (lower != NONE && (laid->below_count == 0 || laid->below[laid->below_count - 1] != lower))
        ARENA_APPEND(memory, laid->below, laid->below_count, lower);
}

/* Returns the bricks, of the buffers that are not resident. */
static brick *stack_residents(program *code, const int64_t *sizes, arena *memory, arena *temporary, size_t *count)
{
    brick *bricks = ARENA_ARRAY(temporary, brick, (size_t)code->buffer_count);
    for (int32_t i = 0; i < code->buffer_count; i++) {
        const buffer *held = &code->buffers[i];
        if (held->where != PLACED_BY_PLAN && held->where != PLACED_AT_BOUND)
            continue;
        if (held->last - held->first <= RESIDENT_STEPS) {
            bricks[(*count)++] = (brick){i, held->first, held->last, aligned_size(max_i64(sizes[i], 1))};
            continue;
        }
        lay_on(code, i, code->stack_count ? code->stack[code->stack_count - 1] : NONE, memory);
        code->stack[code->stack_count++] = i;
    }
    return bricks;
}

void layout_stack(program *code, const int64_t *sizes, arena *memory, arena *temporary)
{
    code->stack = ARENA_ARRAY(memory, int32_t, (size_t)code->buffer_count);
    size_t count = 0;
    brick *bricks = stack_residents(code, sizes, memory, temporary, &count);
    qsort(bricks, count, sizeof *bricks, largest_first);
    period *periods = ARENA_ARRAY(temporary, period, (size_t)code->step_count / PERIOD_STEPS + 1);
    brick **list = ARENA_ARRAY(temporary, brick *, count);
    for (size_t i = 0; i < count; i++)
        drop_brick(&bricks[i], periods, list, temporary);

    for (size_t i = 0; i < count; i++)
        list[i] = &bricks[i];
    qsort(list, count, sizeof(brick *), lowest_first);
    int32_t *topmost = ARENA_ARRAY(temporary, int32_t, (size_t)code->step_count);
    for (int32_t time = 0; time < code->step_count; time++)
        topmost[time] = code->stack_count ? code->stack[code->stack_count - 1] : NONE;
    for (size_t i = 0; i < count; i++) {
        for (int32_t time = list[i]->first; time <= list[i]->last; time++) {
            lay_on(code, list[i]->buffer, topmost[time], memory);
            topmost[time] = list[i]->buffer;
        }
        code->stack[code->stack_count++] = list[i]->buffer;
    }
}

int64_t layout_offsets(const program *code, const int64_t *sizes, int64_t *offsets)
{
    int64_t height = 0;
    for (int32_t i = 0; i < code->stack_count; i++) {
        int32_t index = code->stack[i];
        const buffer *laid = &code->buffers[index];
        int64_t offset = 0;
        for (int32_t at = 0; at < laid->below_count; at++)
            offset = max_i64(offset, saturating_add(offsets[laid->below[at]], aligned_size(sizes[laid->below[at]])));
        offsets[index] = offset;
        height = max_i64(height, saturating_add(offset, aligned_size(sizes[index])));
    }
    return height;
}

const operation *layout_peak(const program *code, const int64_t *sizes, arena *temporary)
{
    double *changes = ARENA_ARRAY(temporary, double, (size_t)code->step_count + 1);
    for (int32_t i = 0; i < code->buffer_count; i++) {
        changes[code->buffers[i].first] += (double)sizes[i];
        changes[code->buffers[i].last + 1] -= (double)sizes[i];
    }
    const operation *peak = NULL;
    double live = 0;
    double most = -1;
    for (int32_t time = 0; time < code->step_count; time++) {
        live += changes[time];
        if (live > most && code->steps[time].op.schema) {
            most = live;
            peak = &code->steps[time].op;
        }
    }
    return peak;
}
