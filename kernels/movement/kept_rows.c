#include "kernels/movement/kept_rows.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "spec/operators/attention.h"
#include "spec/operators/rows.h"
#include "spec/types/coordinates.h"

/* The kept tokens of one item. Each joins the queue once, to be looked at as a query. */
typedef struct item_search {
    int64_t item, tokens;
    int64_t *queue;
    int64_t kept_count;
    bool *kept;
} item_search;

typedef struct seeing {
    const sight *rule;
    const tensor *mask, *begins, *ends;
    int64_t heads, queries; /* in which those differ */
} seeing;

static void keep(item_search *search, int64_t token)
{
    if (!search->kept[token])
        search->queue[search->kept_count++] = token;
    search->kept[token] = true;
}

static int64_t extent_from_end(const tensor *operand, int32_t back)
{
    return operand && operand->rank >= back ? operand->shape[operand->rank - back] : 1;
}

static seeing find_seeing(const kernel_call *call, int32_t index)
{
    const int32_t first = 1 + index * SIGHT_INPUT_COUNT;
    seeing found = {&((const kept_rows_attrs *)call->attrs)->sights[index], kernel_input(call, first + SIGHT_MASK),
                    kernel_input(call, first + SIGHT_BEGINS), kernel_input(call, first + SIGHT_ENDS)};
    found.heads = extent_from_end(found.mask, 3);
    const int64_t counts[] = {extent_from_end(found.mask, 2), extent_from_end(found.begins, 1),
                              extent_from_end(found.ends, 1)};
    found.queries = 1;
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        found.queries = counts[i] == 1 ? found.queries : counts[i];
    return found;
}

static int64_t limit_of(const tensor *limits, int64_t item, int64_t query)
{
    return tensor_integer(
        limits, coordinates_broadcast_index(&(clika_coordinates){2, {item, query}}, limits->rank, limits->shape));
}

static void keep_weighty(item_search *search, const float *mask, index_range visible, float margin)
{
    float highest = -INFINITY;
    for (int64_t key = visible.begin; key < visible.end; key++)
        highest = mask[key] > highest ? mask[key] : highest;
    /* Adding the scores rounds. If all are infinite, no comparison holds, and all keys stay. */
    const double gap = margin + 4 * FLT_EPSILON * fabs((double)highest);
    for (int64_t key = visible.begin; key < visible.end; key++) {
        if (!((double)highest - mask[key] >= gap) || isinf(highest))
            keep(search, key);
    }
}

static void keep_seen_keys(item_search *search, const seeing *view, int64_t query)
{
    index_range visible = {0, search->tokens};
    if (view->ends)
        visible.end = clamp_i64(limit_of(view->ends, search->item, query), 0, visible.end);
    if (view->begins)
        visible.begin = clamp_i64(limit_of(view->begins, search->item, query), 0, visible.end);
    for (int64_t key = visible.begin; !view->mask && key < visible.end; key++)
        keep(search, key);
    for (int64_t head = 0; view->mask && head < view->heads; head++) {
        const clika_coordinates row = {HEADS_RANK, {search->item, head, query, 0}};
        const float *mask = view->mask->data;
        keep_weighty(search, mask + coordinates_broadcast_index(&row, view->mask->rank, view->mask->shape), visible,
                     view->rule->margin);
    }
}

static void search_item(const kernel_call *call, item_search *search)
{
    const kept_rows_attrs *attrs = call->attrs;
    const bool *read = (const bool *)call->inputs[0]->data + search->item * search->tokens;
    for (int64_t token = 0; token < search->tokens; token++) {
        if (read[token])
            keep(search, token);
    }
    for (int32_t i = 0; search->tokens > 0 && i < attrs->sight_count; i++) {
        const seeing view = find_seeing(call, i);
        for (int64_t query = 0; view.rule->every_query && query < view.queries; query++)
            keep_seen_keys(search, &view, query);
    }
    for (int64_t next = 0; next < search->kept_count && search->kept_count < search->tokens; next++) {
        for (int32_t i = 0; i < attrs->sight_count; i++) {
            const seeing view = find_seeing(call, i);
            if (!view.rule->every_query && (next == 0 || view.queries > 1))
                keep_seen_keys(search, &view, search->queue[next]);
        }
    }
}

clika_status kept_rows_run(kernel_call *call)
{
    const int64_t items = call->inputs[0]->shape[0];
    const int64_t tokens = call->inputs[0]->shape[1];
    int64_t(*rows)[ROW_FIELDS] = call->outputs[0]->data;
    int64_t *starts = call->outputs[1]->data;
    int64_t count = starts[0] = 0;
    for (int64_t item = 0; item < items; item++) {
        item_search search = {item, tokens, call->scratch, .kept = (bool *)((int64_t *)call->scratch + tokens)};
        memset(search.kept, 0, (size_t)tokens);
        search_item(call, &search);
        for (int64_t token = 0; token < tokens; token++) {
            if (!search.kept[token])
                continue;
            rows[count][ROW_ITEM] = item;
            rows[count++][ROW_TOKEN] = token;
        }
        starts[item + 1] = count;
    }
    call->outputs[0]->shape[0] = count;
    return CLIKA_OK;
}

scratch_need kept_rows_scratch(const kernel_site *site)
{
    return (scratch_need){.shared = extent_times(extent_plus(site->inputs[0]->shape[1], 1), sizeof(int64_t) + 1)};
}
