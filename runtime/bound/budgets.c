#include "runtime/bound/budgets.h"

#include "runtime/bound/boxes.h"
#include "spec/base/integers.h"

/* A box is tight enough when its largest corner passes no limit by more than one part in SLACK. */
enum { SLACK = 32, MAX_BOXES = 2048 };

typedef struct measurement {
    budget_list budgets;
    int64_t (*measure)(void *context);
    void *context;
} measurement;

budget_list find_budgets(graph *source, const admission *rules)
{
    budget_list found = {ARENA_ARRAY(source->memory, budget, rules->limit_count), rules->limit_count};
    for (size_t i = 0; i < found.count; i++) {
        const admitted_limit *limit = &rules->limits[i];
        extent product = extent_of(1);
        for (const input_axis *at = limit->axes; at < limit->axes + limit->count; at++)
            product = extent_mul(product, source->main.inputs[at->input]->type.shape[at->axis]);
        found.at[i] = (budget){extent_simplify(product), limit->max};
    }
    return found;
}

static verdict judge_box(void *context)
{
    const measurement *job = context;
    verdict found = {-1, true};
    for (const budget *each = job->budgets.at; each < job->budgets.at + job->budgets.count; each++) {
        interval product = extent_range(each->product);
        if (product.min > each->max)
            return found;
        found.tight &= product.max <= saturating_add(each->max, each->max / SLACK);
    }
    found.most = job->measure(job->context);
    return found;
}

int64_t most_within_budgets(expression_pool *pool, budget_list budgets, int64_t (*measure)(void *context),
                            void *context, arena *temporary)
{
    if (budgets.count == 0)
        return measure(context);
    extent *products = ARENA_ARRAY(temporary, extent, budgets.count);
    for (size_t i = 0; i < budgets.count; i++)
        products[i] = budgets.at[i].product;
    measurement job = {budgets, measure, context};
    return search_boxes(&(box_search){pool, products, budgets.count, MAX_BOXES, judge_box, NULL, &job}, temporary);
}
