#include "kernels/movement/ranking.h"
#include "kernels/movement/strided_copy.h"
#include "spec/operators/movement.h"

/* A tensor as outer by size by inner elements, around the axis to select along. */
typedef struct axis_view {
    clika_dtype dtype;
    const char *data;
    int32_t axis;
    int64_t outer, size, inner;
    int64_t inner_bytes;
} axis_view;

static axis_view view_along(const tensor *data, bool flattens, int64_t axis)
{
    axis_view view = {data->dtype, data->data, .outer = 1, .size = tensor_count(data), .inner = 1};
    if (!flattens) {
        view.axis = wrap_axis(axis, data->rank);
        view.outer = shape_product(data->shape, 0, view.axis);
        view.size = data->shape[view.axis];
        view.inner = shape_product(data->shape, view.axis + 1, data->rank);
    }
    view.inner_bytes = dtype_bytes(data->dtype, view.inner);
    return view;
}

static const char *view_at(const axis_view *view, int64_t outer, int64_t position)
{
    return view->data + (outer * view->size + position) * view->inner_bytes;
}

/* ---- Compress and NonZero ---- */

static clika_status compress_run(kernel_call *call)
{
    const compress_attrs *attrs = call->attrs;
    axis_view view = view_along(call->inputs[0], attrs->flattens, attrs->axis);
    const uint8_t *condition = call->inputs[1]->data;
    int64_t limit = min_i64(view.size, call->inputs[1]->shape[0]);
    char *target = call->outputs[0]->data;
    int64_t kept = 0;
    for (int64_t outer = 0; outer < view.outer; outer++) {
        for (int64_t i = 0; i < limit; i++) {
            if (condition[i])
                copy_element(target + kept++ * view.inner_bytes, view_at(&view, outer, i), (size_t)view.inner_bytes);
        }
    }
    call->outputs[0]->shape[view.axis] = kept / view.outer;
    return CLIKA_OK;
}

/* Writes the flat positions of the elements that are not zero, and returns how many there are. */
static int64_t find_non_zero(const tensor *data, int64_t *positions)
{
    size_t size = dtype_size(data->dtype);
    int64_t count = tensor_count(data);
    uint64_t sign = dtype_in(data->dtype, TYPES_FLOAT) ? (uint64_t)1 << (8 * size - 1) : 0;
    int64_t found = 0;
    for (int64_t i = 0; i < count; i++) {
        uint64_t bits = 0;
        if (data->dtype == CLIKA_STRING)
            bits = ((const clika_string *)data->data)[i].size;
        else
            copy_element(&bits, (const char *)data->data + (size_t)i * size, size);
        positions[found] = i;
        found += (bits & ~sign) != 0;
    }
    return found;
}

static clika_status non_zero_run(kernel_call *call)
{
    const tensor *data = call->inputs[0];
    int64_t *rows = call->outputs[0]->data;
    int64_t found = find_non_zero(data, rows);
    /* The first row starts as flat positions, and gives up one axis at a time. */
    for (int32_t axis = data->rank - 1; axis > 0; axis--) {
        int64_t size = data->shape[axis];
        for (int64_t i = 0; i < found; i++) {
            int64_t position = rows[i];
            /* Many CPUs divide 32 bits several times as fast. */
            rows[i] = (position | size) <= UINT32_MAX ? (uint32_t)position / (uint32_t)size : position / size;
            rows[axis * found + i] = position - rows[i] * size;
        }
    }
    call->outputs[0]->shape[1] = found;
    return CLIKA_OK;
}

/* ---- TopK ---- */

enum { KEY_BLOCK = 256 };

typedef struct top_k_job {
    const kernel_call *call;
    axis_view view;
    int64_t k;
    uint64_t key_mask; /* reverses the order, when the largest come first */
} top_k_job;

/* Offers a full heap the rest of a line of f32. Most are turned away by one comparison, before they have a key. */
static void offer_floats(const top_k_job *job, const float *line, int64_t first, const ranking *heap)
{
    const int64_t stride = job->view.inner;
    const float sign = job->key_mask ? 1.0F : -1.0F;
    float bar = sign * line[heap->items[0].index * stride];
    for (int64_t i = first; i < job->view.size; i++) {
        if (sign * line[i * stride] <= bar)
            continue;
        uint64_t key;
        make_sort_keys(CLIKA_F32, line + i * stride, 1, 1, &key);
        if ((key ^ job->key_mask) < heap->items[0].key)
            ranking_replace_last(heap, (ranked){key ^ job->key_mask, i});
        bar = sign * line[heap->items[0].index * stride];
    }
}

/* Leaves the best k of a line in the heap, sorted. */
static void rank_line(const top_k_job *job, const char *line, const ranking *heap)
{
    const axis_view *view = &job->view;
    uint64_t keys[KEY_BLOCK];
    for (int64_t first = 0; first < view->size; first += KEY_BLOCK) {
        if (view->dtype == CLIKA_F32 && first >= job->k) {
            offer_floats(job, (const float *)line, first, heap);
            break;
        }
        int64_t count = min_i64(KEY_BLOCK, view->size - first);
        make_sort_keys(view->dtype, line + first * view->inner_bytes, view->inner, count, keys);
        for (int64_t i = 0; i < count; i++) {
            ranked item = {keys[i] ^ job->key_mask, first + i};
            if (item.index < job->k) {
                heap->items[item.index] = item;
                if (item.index == job->k - 1)
                    ranking_make_heap(heap);
            } else if (item.key < heap->items[0].key) {
                ranking_replace_last(heap, item);
            }
        }
    }
    ranking_sort_heap(heap);
}

static void top_k_lines(void *context, int64_t begin, int64_t end, int32_t worker)
{
    const top_k_job *job = context;
    const axis_view *view = &job->view;
    const tensor *values = kernel_output(job->call, 0);
    const tensor *indices = kernel_output(job->call, 1);
    int64_t size = (int64_t)dtype_size(view->dtype);
    ranking heap = {worker_scratch(job->call, worker), job->k};
    for (int64_t number = begin; number < end; number++) {
        int64_t outer = number / view->inner;
        int64_t inner = number % view->inner;
        const char *line = view_at(view, outer, 0) + inner * size;
        rank_line(job, line, &heap);
        for (int64_t i = 0; i < job->k; i++) {
            int64_t target = (outer * job->k + i) * view->inner + inner;
            int64_t index = heap.items[i].index;
            if (values)
                copy_element((char *)values->data + target * size, line + index * view->inner_bytes, (size_t)size);
            if (indices)
                ((int64_t *)indices->data)[target] = index;
        }
    }
}

static clika_status top_k_run(kernel_call *call)
{
    const top_k_attrs *attrs = call->attrs;
    top_k_job job = {call, view_along(call->inputs[0], false, attrs->axis), tensor_integer(call->inputs[1], 0),
                     attrs->largest ? UINT64_MAX : 0};
    parallel_for(call, job.view.outer * job.view.inner, 4 * job.view.size + 100 * job.k, top_k_lines, &job);
    return CLIKA_OK;
}

static scratch_need top_k_scratch(const kernel_site *site)
{
    const tensor_type *values = &site->outputs[0];
    extent k = values->shape[wrap_axis(((const top_k_attrs *)site->attrs)->axis, values->rank)];
    return (scratch_need){.per_worker = extent_times(k, sizeof(ranked))};
}

/* ---- Unique ---- */

static int compare_elements(clika_dtype dtype, const char *a, const char *b, int64_t index)
{
    if (dtype == CLIKA_STRING) {
        clika_string first = ((const clika_string *)a)[index];
        clika_string second = ((const clika_string *)b)[index];
        size_t common = first.size < second.size ? first.size : second.size;
        int difference = common ? memcmp(first.data, second.data, common) : 0;
        return difference ? difference : (first.size > second.size) - (first.size < second.size);
    }
    uint64_t first;
    uint64_t second;
    make_sort_keys(dtype, a + dtype_bytes(dtype, index), 1, 1, &first);
    make_sort_keys(dtype, b + dtype_bytes(dtype, index), 1, 1, &second);
    return (first > second) - (first < second);
}

static int compare_slices(const void *context, int64_t a, int64_t b)
{
    const axis_view *view = context;
    for (int64_t outer = 0; outer < view->outer; outer++) {
        for (int64_t i = 0; i < view->inner; i++) {
            int difference = compare_elements(view->dtype, view_at(view, outer, a), view_at(view, outer, b), i);
            if (difference)
                return difference;
        }
    }
    return 0;
}

/* What Unique works out, in its scratch. Each array has room for every slice. */
typedef struct distinct_slices {
    int64_t count;
    int64_t *firsts;  /* where each distinct slice first stands */
    int64_t *numbers; /* for each slice, which distinct one it equals */
} distinct_slices;

/* Sorts the slices, and numbers the distinct ones in that order. */
static void find_distinct(const axis_view *view, ranked *items, distinct_slices *found)
{
    int64_t length = view->outer * view->inner;
    bool has_keys = length > 0 && view->dtype != CLIKA_STRING;
    ranking order = {items, view->size, has_keys && length == 1 ? NULL : compare_slices, view};
    for (int64_t i = 0; i < view->size; i++) {
        items[i] = (ranked){0, i};
        if (has_keys)
            make_sort_keys(view->dtype, view_at(view, 0, i), 1, 1, &items[i].key);
    }
    ranking_make_heap(&order);
    ranking_sort_heap(&order);
    for (int64_t i = 0; i < view->size; i++) {
        if (i == 0 || items[i].key != items[i - 1].key ||
            (order.compare && compare_slices(view, items[i].index, items[i - 1].index)))
            found->firsts[found->count++] = items[i].index;
        found->numbers[items[i].index] = found->count - 1;
    }
}

static void number_by_first_appearance(int64_t size, distinct_slices *found)
{
    for (int64_t i = 0; i < size; i++)
        found->numbers[i] = found->firsts[found->numbers[i]];
    found->count = 0;
    for (int64_t i = 0; i < size; i++) {
        int64_t first = found->numbers[i];
        if (first == i)
            found->firsts[found->count++] = i;
        found->numbers[i] = first == i ? found->count - 1 : found->numbers[first];
    }
}

static void write_distinct(const axis_view *view, const distinct_slices *found, tensor *result)
{
    char *target = result->data;
    for (int64_t outer = 0; outer < view->outer; outer++) {
        for (int64_t i = 0; i < found->count; i++, target += view->inner_bytes)
            copy_element(target, view_at(view, outer, found->firsts[i]), (size_t)view->inner_bytes);
    }
    result->shape[view->axis] = found->count;
}

static void write_numbers(tensor *result, const int64_t *numbers, int64_t count)
{
    if (!result)
        return;
    memcpy(result->data, numbers, (size_t)count * sizeof *numbers);
    result->shape[0] = count;
}

static clika_status unique_run(kernel_call *call)
{
    const unique_attrs *attrs = call->attrs;
    axis_view view = view_along(call->inputs[0], attrs->flattens, attrs->axis);
    /* Empty slices are all equal, however many empty rows they have. */
    if (view.inner == 0)
        view.outer = 0;
    int64_t *scratch = call->scratch;
    distinct_slices found = {0, scratch, scratch + view.size};
    find_distinct(&view, (ranked *)(scratch + 2 * view.size), &found);
    if (!attrs->sorted)
        number_by_first_appearance(view.size, &found);

    if (call->outputs[0])
        write_distinct(&view, &found, call->outputs[0]);
    write_numbers(kernel_output(call, 1), found.firsts, found.count);
    write_numbers(kernel_output(call, 2), found.numbers, view.size);
    tensor *counts = kernel_output(call, 3);
    if (counts) {
        counts->shape[0] = found.count;
        memset(counts->data, 0, tensor_bytes(counts));
        for (int64_t i = 0; i < view.size; i++)
            ((int64_t *)counts->data)[found.numbers[i]]++;
    }
    return CLIKA_OK;
}

static scratch_need unique_scratch(const kernel_site *site)
{
    const unique_attrs *attrs = site->attrs;
    const tensor_type *data = site->inputs[0];
    extent size = attrs->flattens ? type_count(data) : data->shape[wrap_axis(attrs->axis, data->rank)];
    return (scratch_need){.shared = extent_times(size, 2 * sizeof(int64_t) + sizeof(ranked))};
}

const op_kernel selection_kernels[] = {
    {"Compress", compress_run},
    {"NonZero", non_zero_run},
    {"TopK", top_k_run, top_k_scratch},
    {"Unique", unique_run, unique_scratch},
    {0},
};
