#include "kernels/movement/write_cache.h"

#include "kernels/movement/heads.h"
#include "kernels/movement/strided_copy.h"

/* Some tokens of one sequence, with all their heads. Without data, it is zeros. */
typedef struct token_span {
    const tensor *data;
    head_layout layout;
    int64_t first;
} token_span;

static char *span_start(const token_span *span, const heads *found, int64_t batch)
{
    return (char *)span->data->data + dtype_bytes(span->data->dtype, offset_of(found->stride, batch, 0, span->first));
}

static void copy_tokens(const kernel_call *call, int64_t batch, token_span to, token_span from, int64_t count)
{
    if (count == 0)
        return;
    const heads target = find_heads(to.data, &to.layout);
    const heads source = from.data ? find_heads(from.data, &from.layout) : (heads){0};
    strided_copy copy = {span_start(&to, &target, batch),
                         from.data ? span_start(&from, &source, batch) : zero_element(to.data->dtype),
                         dtype_size(to.data->dtype)};
    add_copy_axis(&copy, target.count[ROLE_HEAD], target.stride[ROLE_HEAD], source.stride[ROLE_HEAD]);
    add_copy_axis(&copy, count, target.stride[ROLE_TOKEN], source.stride[ROLE_TOKEN]);
    add_copy_axis(&copy, target.size, 1, from.data != NULL);
    copy_strided(call, &copy);
}

/* ---- A sequence that is shorter than the cache is written over its padding. The scratch keeps that: for each
 * sequence a range of tokens, and then their data. ---- */

static extent most_overwritten(const tensor_type *past, const tensor_type *added)
{
    return extent_min(past->shape[0], added->shape[1]);
}

scratch_need write_cache_scratch(const kernel_site *site)
{
    const tensor_type *past = site->inputs[CACHE_PAST];
    if (!past || !((const write_cache_attrs *)site->attrs)->tokens_first)
        return (scratch_need){0};
    tensor_type saved = *past;
    saved.shape[0] = most_overwritten(past, site->inputs[CACHE_ADDED]);
    return (scratch_need){extent_add(type_bytes(&saved), extent_times(past->shape[1], sizeof(index_range)))};
}

static void copy_overwritten(const kernel_call *call, bool restores)
{
    const head_layout layout = cache_layout(call->attrs);
    const tensor *past = call->inputs[CACHE_PAST];
    const index_range *ranges = call->scratch;
    tensor saved = *past;
    saved.data = (index_range *)call->scratch + past->shape[1];
    for (int64_t batch = 0; batch < past->shape[1]; batch++) {
        const token_span in_cache = {past, layout, ranges[batch].begin};
        const token_span in_scratch = {&saved, layout};
        copy_tokens(call, batch, restores ? in_cache : in_scratch, restores ? in_scratch : in_cache,
                    ranges[batch].end - ranges[batch].begin);
    }
}

static void save_overwritten(const kernel_call *call)
{
    const tensor *past = call->inputs[CACHE_PAST];
    index_range *ranges = call->scratch;
    for (int64_t batch = 0; batch < past->shape[1]; batch++)
        ranges[batch] = (index_range){tensor_integer(call->inputs[CACHE_STARTS], batch),
                                      min_i64(tensor_integer(call->inputs[CACHE_ENDS], batch), past->shape[0])};
    copy_overwritten(call, false);
}

void write_cache_undo(const kernel_call *call)
{
    copy_overwritten(call, true);
}

/* ---- Writing ---- */

clika_status write_cache_run(kernel_call *call)
{
    const head_layout layout = cache_layout(call->attrs);
    const tensor *past = call->inputs[CACHE_PAST];
    const tensor *added = call->inputs[CACHE_ADDED];
    const tensor *cache = call->outputs[0];
    const int64_t past_length = past ? past->shape[layout.axis[ROLE_TOKEN]] : 0;
    const int64_t length = cache->shape[layout.axis[ROLE_TOKEN]];
    const int64_t count = added->shape[1];
    const int64_t last_start = min_i64(past_length, length - count);
    for (int64_t batch = 0; batch < added->shape[0]; batch++) {
        int64_t start = tensor_integer(call->inputs[CACHE_STARTS], batch);
        if (start < 0 || start > last_start)
            return kernel_error(call, "sequence %lld claims %lld past tokens, but the cache allows 0..%lld",
                                (long long)batch, (long long)start, (long long)last_start);
        int64_t end = tensor_integer(call->inputs[CACHE_ENDS], batch);
        if (end < start || end - start > count)
            return kernel_error(call, "sequence %lld cannot grow from %lld to %lld tokens with %lld new ones",
                                (long long)batch, (long long)start, (long long)end, (long long)count);
    }

    /* In place, the padding that a shorter sequence already has stays as it is: attention never looks there. */
    const bool in_place = past && past->data == cache->data;
    if (in_place)
        save_overwritten(call);
    for (int64_t batch = 0; batch < added->shape[0]; batch++) {
        const int64_t start = tensor_integer(call->inputs[CACHE_STARTS], batch);
        const int64_t end = tensor_integer(call->inputs[CACHE_ENDS], batch);
        const int64_t first_zero = in_place ? clamp_i64(past_length, end, length) : end;
        copy_tokens(call, batch, (token_span){cache, layout}, (token_span){past, layout}, in_place ? 0 : start);
        copy_tokens(call, batch, (token_span){cache, layout, start}, (token_span){added, {.axis = {0, 2, 1}}},
                    end - start);
        copy_tokens(call, batch, (token_span){cache, layout, first_zero}, (token_span){0}, length - first_zero);
    }
    return CLIKA_OK;
}
