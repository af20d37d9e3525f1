/* A copy is cut into tiles of its two innermost axes, which fit the L1 cache and are shared among the threads. */
#include "kernels/movement/strided_copy.h"

#include "kernels/kernel_set.h"
#include "kernels/routines/transpose_routines.h"

enum { TILE_BYTES = 16384, TRANSPOSED_TILE_SIDE = 64, WIDEST_ELEMENT = 16, BYTES_PER_CYCLE = 8, COLOURS = 3 };

/* Here strides are in bytes. */
typedef struct copy_plan {
    char *target;
    const char *source;
    int64_t element_size;
    int32_t rank;
    copy_axis axes[MAX_COPY_AXES + 2];
    copy_axis rows, columns; /* the two innermost axes; in axes, steps of whole tiles replace them */
    int64_t tile_rows, tile_columns;
    const transpose_routines *vector; /* NULL unless the tiles are transposed, and have elements of 1 or 4 bytes */
} copy_plan;

/* ---- One tile ---- */

/* For the colours of a picture. The compiler vectorizes this when the first two are constants. */
static inline __attribute__((always_inline)) void interleave_planes(size_t size, size_t planes, char *restrict target,
                                                                    const char *restrict source, int64_t plane_stride,
                                                                    int64_t count)
{
    for (size_t i = 0; i < (size_t)count; i++) {
        for (size_t plane = 0; plane < planes; plane++)
            memcpy(target + (planes * i + plane) * size, source + (int64_t)plane * plane_stride + i * size, size);
    }
}

/* Inlined for each size, so that every memcpy becomes a move. */
static inline __attribute__((always_inline)) void
copy_tile_of(size_t size, char *restrict target, const char *restrict source, copy_axis rows, copy_axis columns)
{
    bool dense_target = columns.target_stride == (int64_t)size;
    bool interleaves = rows.target_stride == (int64_t)size && columns.target_stride == rows.count * (int64_t)size &&
                       columns.source_stride == (int64_t)size;
    if (interleaves && size == sizeof(float) && rows.count == 3) {
        interleave_planes(size, 3, target, source, rows.source_stride, columns.count);
        return;
    }
    if (interleaves && size == 1 && rows.count == 4) {
        interleave_planes(size, 4, target, source, rows.source_stride, columns.count);
        return;
    }
    for (int64_t row = 0; row < rows.count; row++) {
        char *to = target + row * rows.target_stride;
        const char *from = source + row * rows.source_stride;
        if (dense_target && columns.source_stride == 0) {
            for (int64_t i = 0; i < columns.count; i++)
                memcpy(to + i * (int64_t)size, from, size);
        } else if (dense_target && columns.source_stride == 2 * (int64_t)size) {
            for (int64_t i = 0; i < columns.count; i++)
                memcpy(to + i * (int64_t)size, from + 2 * i * (int64_t)size, size);
        } else {
#pragma GCC unroll 4
            for (int64_t i = 0; i < columns.count; i++)
                memcpy(to + i * columns.target_stride, from + i * columns.source_stride, size);
        }
    }
}

static void copy_tile_by_element(int64_t size, char *target, const char *source, copy_axis rows, copy_axis columns)
{
    if (size == 1)
        copy_tile_of(1, target, source, rows, columns);
    else if (size == 2)
        copy_tile_of(2, target, source, rows, columns);
    else if (size == 4)
        copy_tile_of(4, target, source, rows, columns);
    else if (size == 8)
        copy_tile_of(8, target, source, rows, columns);
    else if (size == WIDEST_ELEMENT)
        copy_tile_of(WIDEST_ELEMENT, target, source, rows, columns);
    else
        copy_tile_of((size_t)size, target, source, rows, columns);
}

static bool is_contiguous(copy_axis axis, int64_t element_size)
{
    return axis.target_stride == element_size && axis.source_stride == element_size;
}

/* With few rows, a square reads on into the next column, so the last one is copied by element. */
static bool fills_squares(const copy_plan *plan, copy_axis rows, copy_axis columns)
{
    int64_t side = plan->vector->side;
    if (rows.count >= side)
        return columns.count >= side;
    return 2 * rows.count >= side && columns.count > side && columns.source_stride >= rows.count * plan->element_size;
}

static void transpose_tile(const copy_plan *plan, char *target, const char *source, copy_axis rows, copy_axis columns)
{
    int64_t size = plan->element_size;
    int64_t count = rows.count < plan->vector->side ? columns.count - 1 : columns.count;
    plan->vector->transpose(size, target, rows.target_stride, source, columns.source_stride, rows.count, count);
    if (count < columns.count)
        copy_tile_by_element(size, target + count * size, source + count * columns.source_stride, (copy_axis){1}, rows);
}

static void copy_tile(const copy_plan *plan, char *target, const char *source, copy_axis rows, copy_axis columns)
{
    int64_t size = plan->element_size;
    if (is_contiguous(columns, size)) {
        for (int64_t row = 0; row < rows.count; row++)
            memcpy(target + row * rows.target_stride, source + row * rows.source_stride,
                   (size_t)(columns.count * size));
    } else if (plan->vector && rows.count == COLOURS && columns.source_stride == COLOURS * size) {
        plan->vector->split_colours(size, target, rows.target_stride, source, columns.count);
    } else if (plan->vector && columns.count == COLOURS && rows.target_stride == COLOURS * size) {
        plan->vector->join_colours(size, target, source, columns.source_stride, rows.count);
    } else if (plan->vector && fills_squares(plan, rows, columns)) {
        transpose_tile(plan, target, source, rows, columns);
    } else if (columns.count < 8 && rows.count > columns.count) {
        copy_tile_by_element(size, target, source, columns, rows);
    } else {
        copy_tile_by_element(size, target, source, rows, columns);
    }
}

static void copy_tiles(void *context, int64_t begin, int64_t end, int32_t worker)
{
    (void)worker;
    const copy_plan *plan = context;
    int32_t last = plan->rank - 1;
    int64_t at[COUNT_OF(plan->axes)] = {0};
    int64_t target = 0;
    int64_t source = 0;
    for (int64_t axis = last, rest = begin; rest > 0; axis--) {
        at[axis] = rest % plan->axes[axis].count;
        rest /= plan->axes[axis].count;
        target += at[axis] * plan->axes[axis].target_stride;
        source += at[axis] * plan->axes[axis].source_stride;
    }

    for (int64_t tile = begin; tile < end; tile++) {
        copy_axis rows = plan->rows;
        copy_axis columns = plan->columns;
        rows.count = min_i64(plan->tile_rows, rows.count - at[last - 1] * plan->tile_rows);
        columns.count = min_i64(plan->tile_columns, columns.count - at[last] * plan->tile_columns);
        copy_tile(plan, plan->target + target, plan->source + source, rows, columns);

        for (int32_t axis = last; axis >= 0; axis--) {
            const copy_axis *step = &plan->axes[axis];
            target += step->target_stride;
            source += step->source_stride;
            if (++at[axis] < step->count)
                break;
            at[axis] = 0;
            target -= step->count * step->target_stride;
            source -= step->count * step->source_stride;
        }
    }
}

/* ---- Planning ---- */

/* Drops axes of one element, and joins neighbours that step as one. False when there is nothing to copy. */
static bool coalesce_axes(copy_plan *plan, const strided_copy *copy)
{
    int64_t size = plan->element_size;
    for (int32_t i = 0; i < copy->rank; i++) {
        copy_axis given = copy->axes[i];
        if (given.count == 0)
            return false;
        if (given.count == 1)
            continue;
        copy_axis axis = {given.count, given.target_stride * size, given.source_stride * size};
        const copy_axis *outer = plan->rank ? &plan->axes[plan->rank - 1] : NULL;
        if (outer && outer->target_stride == axis.count * axis.target_stride &&
            outer->source_stride == axis.count * axis.source_stride) {
            axis.count *= outer->count;
            plan->rank--;
        }
        plan->axes[plan->rank++] = axis;
    }
    return true;
}

/* A short contiguous run moves faster as one wide element than through memcpy. */
static void widen_elements(copy_plan *plan)
{
    if (plan->rank == 0 || !is_contiguous(plan->axes[plan->rank - 1], plan->element_size))
        return;
    int64_t bytes = plan->axes[plan->rank - 1].count * plan->element_size;
    if (bytes <= WIDEST_ELEMENT && (bytes & (bytes - 1)) == 0) {
        plan->element_size = bytes;
        plan->rank--;
    }
}

/* Takes an axis out of the plan. Below 0, gives an axis of one element. */
static copy_axis take_axis(copy_plan *plan, int32_t index)
{
    if (index < 0)
        return (copy_axis){1, 0, 0};
    copy_axis taken = plan->axes[index];
    plan->rank--;
    memmove(plan->axes + index, plan->axes + index + 1, (size_t)(plan->rank - index) * sizeof taken);
    return taken;
}

/* When the columns stride through the source, the rows follow its contiguous axis, so whole cache lines are used. */
static void choose_tiles(copy_plan *plan)
{
    int64_t size = plan->element_size;
    plan->columns = take_axis(plan, plan->rank - 1);
    int32_t row_axis = plan->rank - 1;
    bool transposes = false;
    for (int32_t axis = 0; axis < plan->rank && plan->columns.source_stride > size; axis++) {
        if (plan->axes[axis].source_stride == size) {
            row_axis = axis;
            transposes = true;
        }
    }
    plan->rows = take_axis(plan, row_axis);

    int64_t area = ceil_div(TILE_BYTES, size);
    int64_t least_rows = transposes ? min_i64(plan->rows.count, TRANSPOSED_TILE_SIDE) : 1;
    plan->tile_columns = min_i64(plan->columns.count, round_up(ceil_div(area, least_rows), 16));
    plan->tile_rows = min_i64(plan->rows.count, round_up(ceil_div(area, plan->tile_columns), transposes ? 16 : 1));
}

static void add_tile_axis(copy_plan *plan, copy_axis axis, int64_t side)
{
    plan->axes[plan->rank++] =
        (copy_axis){ceil_div(axis.count, side), side * axis.target_stride, side * axis.source_stride};
}

void copy_strided(const kernel_call *call, const strided_copy *copy)
{
    copy_plan plan = {.target = copy->target, .source = copy->source, .element_size = (int64_t)copy->element_size};
    if (!coalesce_axes(&plan, copy))
        return;
    widen_elements(&plan);
    choose_tiles(&plan);
    int64_t size = plan.element_size;
    if (call && (size == 1 || size == 4) && plan.rows.source_stride == size && plan.columns.target_stride == size)
        plan.vector = call->kernels->transpose;
    add_tile_axis(&plan, plan.rows, plan.tile_rows);
    add_tile_axis(&plan, plan.columns, plan.tile_columns);

    int64_t tiles = 1;
    for (int32_t axis = 0; axis < plan.rank; axis++)
        tiles *= plan.axes[axis].count;
    int64_t tile_bytes = plan.tile_rows * plan.tile_columns * plan.element_size;
    if (call)
        parallel_for(call, tiles, tile_bytes / BYTES_PER_CYCLE + plan.tile_rows, copy_tiles, &plan);
    else
        copy_tiles(&plan, 0, tiles, 0);
}

/* ---- Common forms ---- */

static const uint64_t zero_number = 0;

strided_copy copy_into_tensor(const tensor *target, const void *source, const int64_t *source_strides)
{
    strided_copy copy = {target->data, source, dtype_size(target->dtype)};
    int64_t strides[CLIKA_MAX_RANK];
    shape_strides(target->rank, target->shape, strides);
    for (int32_t axis = 0; axis < target->rank; axis++)
        add_copy_axis(&copy, target->shape[axis], strides[axis], source_strides[axis]);
    return copy;
}

void copy_bytes(const kernel_call *call, void *target, const void *source, size_t bytes)
{
    if (bytes <= TILE_BYTES)
        memcpy(target, source, bytes);
    else
        copy_strided(call, &(strided_copy){target, source, 1, 1, {{(int64_t)bytes, 1, 1}}});
}

void fill_elements(const kernel_call *call, void *target, const void *element, size_t element_size, int64_t count)
{
    copy_axis columns = {count, (int64_t)element_size, 0};
    if (count * (int64_t)element_size > TILE_BYTES)
        copy_strided(call, &(strided_copy){target, element, element_size, 1, {{count, 1, 0}}});
    else if (element == &zero_number && count > 0)
        memset(target, 0, (size_t)count * element_size);
    else
        copy_tile_by_element((int64_t)element_size, target, element, (copy_axis){1, 0, 0}, columns);
}

const void *zero_element(clika_dtype dtype)
{
    static const clika_string empty = {"", 0};
    return dtype == CLIKA_STRING ? (const void *)&empty : &zero_number;
}
