#include "spec/operators/rows.h"

#include "kernels/movement/kept_rows.h"
#include "kernels/movement/strided_copy.h"
#include "spec/operators/attention.h"
#include "spec/types/coordinates.h"

/* ---- clika.MaskRows ---- */

static clika_status mask_rows_run(kernel_call *call)
{
    const tensor *data = call->inputs[0];
    const bool *mask = call->inputs[1]->data;
    const int64_t rows = tensor_count(call->inputs[1]);
    const int64_t width = tensor_count(data) / rows;
    const size_t size = dtype_size(data->dtype);
    for (int64_t row = 0, end = 0; row < rows; row = end) {
        while (end < rows && !mask[end] == !mask[row])
            end++;
        const size_t offset = (size_t)(row * width) * size;
        char *target = (char *)call->outputs[0]->data + offset;
        if (mask[row])
            copy_bytes(call, target, (const char *)data->data + offset, (size_t)((end - row) * width) * size);
        else
            fill_elements(call, target, zero_element(data->dtype), size, (end - row) * width);
    }
    return CLIKA_OK;
}

/* ---- clika.PackRows and clika.UnpackRows ---- */

typedef struct row_move {
    const row_axes *axes;
    const int64_t (*rows)[ROW_FIELDS];
    const tensor *spread, *packed;
    bool packs;
} row_move;

static bool follows_in_item(const int64_t *row, const int64_t *previous)
{
    return row[ROW_ITEM] == previous[ROW_ITEM] && row[ROW_TOKEN] == previous[ROW_TOKEN] + 1;
}

/* Moves neighbouring tokens of one item. */
static void move_run(const row_move *job, int64_t first, int64_t count)
{
    const tensor *spread = job->spread;
    const size_t size = dtype_size(spread->dtype);
    int64_t spread_strides[CLIKA_MAX_RANK];
    int64_t packed_strides[CLIKA_MAX_RANK];
    shape_strides(spread->rank, spread->shape, spread_strides);
    shape_strides(spread->rank, job->packed->shape, packed_strides);
    strided_copy copy = {.element_size = size};
    int64_t offset = 0;
    for (int32_t axis = 0; axis < spread->rank; axis++) {
        const int64_t stride = spread->shape[axis] == 1 ? 0 : spread_strides[axis];
        const int64_t length = axis == job->axes->token ? count : job->packed->shape[axis];
        if (axis == job->axes->batch || axis == job->axes->token)
            offset += stride * job->rows[first][axis == job->axes->batch ? ROW_ITEM : ROW_TOKEN];
        if (job->packs)
            add_copy_axis(&copy, length, packed_strides[axis], stride);
        else
            add_copy_axis(&copy, length, stride, packed_strides[axis]);
    }
    char *spread_start = (char *)spread->data + (size_t)offset * size;
    char *packed_start = (char *)job->packed->data + (size_t)(first * packed_strides[job->axes->token]) * size;
    copy.target = job->packs ? packed_start : spread_start;
    copy.source = job->packs ? spread_start : packed_start;
    copy_strided(NULL, &copy);
}

static void move_rows(void *context, int64_t begin, int64_t end, int32_t worker)
{
    (void)worker;
    const row_move *job = context;
    for (int64_t first = begin, next; first < end; first = next) {
        for (next = first + 1; next < end && follows_in_item(job->rows[next], job->rows[next - 1]);)
            next++;
        move_run(job, first, next - first);
    }
}

static clika_status move_all_rows(const kernel_call *call, const tensor *spread, const tensor *packed, bool packs)
{
    const int64_t count = call->inputs[1]->shape[0];
    row_move job = {call->attrs, call->inputs[1]->data, spread, packed, packs};
    if (tensor_count(packed) > 0)
        parallel_for(call, count, (int64_t)tensor_bytes(packed) / count / 8 + 1, move_rows, &job);
    return CLIKA_OK;
}

static clika_status pack_rows_run(kernel_call *call)
{
    return move_all_rows(call, call->inputs[0], call->outputs[0], true);
}

static clika_status unpack_rows_run(kernel_call *call)
{
    const tensor *spread = call->outputs[0];
    if (tensor_count(spread) > tensor_count(call->inputs[0]))
        fill_elements(call, spread->data, zero_element(spread->dtype), dtype_size(spread->dtype), tensor_count(spread));
    return move_all_rows(call, spread, call->inputs[0], false);
}

/* ---- clika.PackScores and clika.PackLimits ---- */

typedef struct item_rows {
    const int64_t (*at)[ROW_FIELDS];
    int64_t count;
} item_rows;

static item_rows rows_of_item(const kernel_call *call, int64_t item)
{
    const int64_t(*rows)[ROW_FIELDS] = call->inputs[PACKING_ROWS]->data;
    const int64_t *starts = call->inputs[PACKING_STARTS]->data;
    return (item_rows){rows + starts[item], starts[item + 1] - starts[item]};
}

static void pack_score_rows(void *context, int64_t begin, int64_t end, int32_t worker)
{
    (void)worker;
    const kernel_call *call = context;
    const tensor *scores = call->inputs[PACKING_INPUT];
    const tensor *packed = call->outputs[0];
    const size_t size = dtype_size(scores->dtype);
    const int64_t width = packed->shape[HEADS_RANK - 1];
    for (int64_t row = begin; row < end; row++) {
        clika_coordinates position = coordinates_at(HEADS_RANK, packed->shape, row * width);
        const item_rows kept = rows_of_item(call, position.at[ROLE_BATCH]);
        const int64_t keys = position.at[ROLE_TOKEN] < kept.count ? min_i64(kept.count, width) : 0;
        char *target = (char *)packed->data + (size_t)(row * width) * size;
        memset(target + (size_t)keys * size, 0, (size_t)(width - keys) * size);
        if (keys == 0)
            continue;
        position.at[ROLE_TOKEN] = kept.at[position.at[ROLE_TOKEN]][ROW_TOKEN];
        const char *source = (const char *)scores->data +
                             (size_t)coordinates_broadcast_index(&position, scores->rank, scores->shape) * size;
        for (int64_t key = 0; key < keys; key++)
            copy_element(target + (size_t)key * size, source + (size_t)(width > 1 ? kept.at[key][ROW_TOKEN] : 0) * size,
                         size);
    }
}

static clika_status pack_scores_run(kernel_call *call)
{
    const int64_t *shape = call->outputs[0]->shape;
    parallel_for(call, shape_product(shape, 0, HEADS_RANK - 1), shape[HEADS_RANK - 1] + 100, pack_score_rows, call);
    return CLIKA_OK;
}

static int64_t count_below(item_rows kept, int64_t limit)
{
    index_range unknown = {0, kept.count};
    while (unknown.begin < unknown.end) {
        const int64_t middle = (unknown.begin + unknown.end) / 2;
        if (kept.at[middle][ROW_TOKEN] < limit)
            unknown.begin = middle + 1;
        else
            unknown.end = middle;
    }
    return unknown.begin;
}

static clika_status pack_limits_run(kernel_call *call)
{
    const tensor *limits = call->inputs[PACKING_INPUT];
    const tensor *packed = call->outputs[0];
    memset(packed->data, 0, tensor_bytes(packed));
    for (int64_t item = 0; item < packed->shape[0]; item++) {
        const item_rows kept = rows_of_item(call, item);
        int64_t *target = (int64_t *)packed->data + item * packed->shape[1];
        for (int64_t query = 0; query < kept.count; query++) {
            const clika_coordinates position = {2, {item, kept.at[query][ROW_TOKEN]}};
            const int64_t at = coordinates_broadcast_index(&position, limits->rank, limits->shape);
            target[query] = count_below(kept, tensor_integer(limits, at));
        }
    }
    return CLIKA_OK;
}

const op_kernel row_kernels[] = {
    {"clika.KeptRows", kept_rows_run, kept_rows_scratch},
    {"clika.MaskRows", mask_rows_run},
    {"clika.PackLimits", pack_limits_run},
    {"clika.PackRows", pack_rows_run},
    {"clika.PackScores", pack_scores_run},
    {"clika.UnpackRows", unpack_rows_run},
    {0},
};
