#include "spec/operators/categories.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/kernel.h"

enum { CYCLES_PER_LOOKUP = 50, LONGEST_SHOWN_KEY = 200 };

static void copy_element(const tensor *to, int64_t index, const tensor *from, int64_t source)
{
    memcpy(element_at(to, index), element_at(from, source), dtype_size(to->dtype));
}

/* ---- CategoryMapper and LabelEncoder ---- */

static void translate_range(void *context, int64_t begin, int64_t end, int32_t worker)
{
    (void)worker;
    const kernel_call *call = context;
    const translation *way = translation_from(call->attrs, call->inputs[0]->dtype);
    for (int64_t i = begin; i < end; i++) {
        int64_t place = find_key(&way->from, call->inputs[0], i);
        copy_element(call->outputs[0], i, place < 0 ? way->fallback : way->values, max_i64(place, 0));
    }
}

static clika_status encoder_run(kernel_call *call)
{
    parallel_for(call, tensor_count(call->inputs[0]), CYCLES_PER_LOOKUP, translate_range, call);
    return CLIKA_OK;
}

/* ---- OneHotEncoder ---- */

/* A float stands for its integer part. */
static int64_t find_category(const key_index *categories, const tensor *x, int64_t at)
{
    if (!dtype_in(x->dtype, TYPES_FLOAT))
        return find_key(categories, x, at);
    int64_t whole = saturating_truncate(tensor_number(x, at));
    return find_key(categories, &(tensor){CLIKA_I64, .data = &whole}, 0);
}

static clika_status refuse_category(kernel_call *call, int64_t at)
{
    const tensor *x = call->inputs[0];
    if (x->dtype != CLIKA_STRING)
        return kernel_error(call, "%.17g is not a known category", tensor_number(x, at));
    const clika_string *given = element_at(x, at);
    return kernel_error(call, "\"%.*s\" is not a known category", (int)min_i64((int64_t)given->size, LONGEST_SHOWN_KEY),
                        given->size ? given->data : "");
}

static clika_status one_hot_run(kernel_call *call)
{
    const vocabulary_attrs *attrs = call->attrs;
    float *y = memset(call->outputs[0]->data, 0, tensor_bytes(call->outputs[0]));
    int64_t count = tensor_count(call->inputs[0]);
    for (int64_t i = 0; i < count; i++) {
        int64_t column = find_category(&attrs->columns, call->inputs[0], i);
        if (column >= 0)
            y[i * list_length(attrs->columns.keys) + column] = 1;
        else if (!attrs->allows_unknown)
            return refuse_category(call, i);
    }
    return CLIKA_OK;
}

/* ---- Maps ---- */

static clika_status check_keys(kernel_call *call, clika_dtype dtype)
{
    const tensor *items = call->inputs[0]->data;
    if (items[MAP_KEYS].dtype != dtype)
        return kernel_error(call, "it takes a map whose keys are %s", clika_dtype_name(dtype));
    return CLIKA_OK;
}

static void clear_row(const tensor *row)
{
    memset(row->data, 0, tensor_bytes(row));
    for (int64_t i = 0; row->dtype == CLIKA_STRING && i < row->shape[1]; i++)
        ((clika_string *)row->data)[i].data = "";
}

static clika_status dict_vectorizer_run(kernel_call *call)
{
    const key_index *columns = &((const vocabulary_attrs *)call->attrs)->columns;
    const tensor *items = call->inputs[0]->data;
    TRY(check_keys(call, columns->keys->dtype));
    clear_row(call->outputs[0]);
    for (int64_t i = 0; i < list_length(&items[MAP_KEYS]); i++) {
        int64_t column = find_key(columns, &items[MAP_KEYS], i);
        if (column >= 0)
            copy_element(call->outputs[0], column, &items[MAP_VALUES], i);
    }
    return CLIKA_OK;
}

static int compare_keys(const void *left, const void *right)
{
    int64_t a = *(const int64_t *)left;
    int64_t b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

/* Replaces each key by its place in ascending order. */
static const int64_t *rank_keys(arena *heap, const int64_t *keys, size_t count)
{
    int64_t *sorted = arena_copy(heap, keys, count, sizeof *keys);
    int64_t *ranks = ARENA_ARRAY(heap, int64_t, count);
    qsort(sorted, count, sizeof *sorted, compare_keys);
    for (size_t i = 0; i < count; i++)
        ranks[i] = (const int64_t *)bsearch(&keys[i], sorted, count, sizeof *sorted, compare_keys) - sorted;
    return ranks;
}

static clika_status map_values_run(kernel_call *call)
{
    const tensor *items = call->inputs[0]->data;
    TRY(check_keys(call, CLIKA_I64));
    int64_t count = list_length(&items[MAP_KEYS]);
    const int64_t *columns = items[MAP_KEYS].data;
    if (!((const cast_map_attrs *)call->attrs)->width)
        columns = rank_keys(call->heap, columns, (size_t)count);
    const tensor *row = call->outputs[0];
    bool *is_filled = memset(call->outputs[1]->data, 0, tensor_bytes(call->outputs[1]));
    clear_row(row);
    for (int64_t i = 0; i < count; i++) {
        if (columns[i] < 0)
            return kernel_error(call, "the key %" PRId64 " is negative", columns[i]);
        if (columns[i] >= row->shape[1])
            continue;
        if (is_filled[columns[i]])
            return kernel_error(call, "the map has a key twice");
        copy_element(row, columns[i], &items[MAP_VALUES], i);
        is_filled[columns[i]] = true;
    }
    return CLIKA_OK;
}

const op_kernel category_kernels[] = {
    {"ai.onnx.ml.CategoryMapper", encoder_run}, {"ai.onnx.ml.DictVectorizer", dict_vectorizer_run},
    {"ai.onnx.ml.LabelEncoder", encoder_run},   {"ai.onnx.ml.OneHotEncoder", one_hot_run},
    {"clika.MapValues", map_values_run},        {0},
};
