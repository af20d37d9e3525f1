#include "bench/command/node_costs.h"

#include <stdio.h>
#include <stdlib.h>

#include "spec/base/map.h"
#include "spec/types/tensor.h"
#include "tools/common/table.h"
#include "tools/common/text.h"

/* One total for each run, as a loop runs its nodes many times, and a branch only sometimes. */
typedef struct node_history {
    const node_event *latest;
    samples seconds, flops;
} node_history;

static int dearest_first(const void *left, const void *right)
{
    const cost *a = left;
    const cost *b = right;
    if (a->seconds != b->seconds)
        return a->seconds < b->seconds ? 1 : -1;
    return (a->example > b->example) - (a->example < b->example);
}

static void sort_costs(cost_list *costs)
{
    if (costs->count > 0)
        qsort(costs->items, costs->count, sizeof *costs->items, dearest_first);
}

static void add_event(arena *memory, node_history *history, const node_event *event)
{
    if (!history->latest || history->latest->run != event->run) {
        ARENA_APPEND(memory, history->seconds.items, history->seconds.count, 0);
        ARENA_APPEND(memory, history->flops.items, history->flops.count, 0);
    }
    history->seconds.items[history->seconds.count - 1] += event->timing.seconds;
    history->flops.items[history->flops.count - 1] += event->timing.flops;
    history->latest = event;
}

/* Noise only ever adds time, so the minimum is the best estimate where every run does the same work. */
static double typical(samples *values, bool work_varies)
{
    latency spread = summarize(values);
    return work_varies ? spread.p50 : spread.min;
}

static cost_list costs_by_node(arena *memory, const recording *events)
{
    map by_index = {.memory = memory};
    node_history **histories = NULL;
    size_t count = 0;
    for (size_t i = 0; i < events->node_count; i++) {
        const node_event *event = &events->nodes[i];
        void **slot = map_slot(&by_index, &event->timing.index, sizeof event->timing.index);
        if (!*slot) {
            *slot = ARENA_NEW(memory, node_history);
            ARENA_APPEND(memory, histories, count, *slot);
        }
        add_event(memory, *slot, event);
    }
    cost_list nodes = {ARENA_ARRAY(memory, cost, count), count};
    for (size_t i = 0; i < count; i++) {
        node_history *history = histories[i];
        nodes.items[i] = (cost){history->latest, 1, typical(&history->seconds, events->work_varies),
                                typical(&history->flops, events->work_varies)};
    }
    return nodes;
}

static cost_list costs_by_operator(arena *memory, const cost_list *nodes)
{
    map by_name = {.memory = memory};
    cost_list operators = {ARENA_ARRAY(memory, cost, nodes->count)};
    for (size_t i = 0; i < nodes->count; i++) {
        const cost *node = &nodes->items[i];
        void **slot = map_name_slot(&by_name, node->example->timing.op);
        if (!*slot)
            *slot = &operators.items[operators.count++];
        cost *total = *slot;
        *total = (cost){node->example, total->nodes + 1, total->seconds + node->seconds, total->flops + node->flops};
    }
    return operators;
}

node_costs add_up_costs(arena *memory, const recording *events)
{
    node_costs costs = {costs_by_node(memory, events)};
    costs.operators = costs_by_operator(memory, &costs.nodes);
    sort_costs(&costs.nodes);
    sort_costs(&costs.operators);
    for (size_t i = 0; i < costs.nodes.count; i++)
        costs.seconds += costs.nodes.items[i].seconds;
    return costs;
}

static double gigaflops(const cost *item)
{
    return ratio(item->flops, item->seconds) * 1e-9;
}

static const char *speed_text(arena *memory, const cost *item)
{
    return item->flops > 0 ? arena_format(memory, "%.1f", gigaflops(item)) : "";
}

static const char *share_text(arena *memory, const cost *item, double total)
{
    return arena_format(memory, "%.1f%%", 100 * ratio(item->seconds, total));
}

void print_costs(arena *memory, const node_costs *costs)
{
    table nodes = {memory, "rrrllll"};
    TABLE_ROW(&nodes, "time", "share", "GFLOP/s", "operator", "output", "kernel", "node");
    for (size_t i = 0; i < costs->nodes.count; i++) {
        const cost *item = &costs->nodes.items[i];
        const node_event *node = item->example;
        TABLE_ROW(&nodes, duration_text(memory, item->seconds), share_text(memory, item, costs->seconds),
                  speed_text(memory, item), node->timing.op,
                  node->rank < 0 ? "" : shape_to_text(node->rank, node->shape).text, node->timing.kernel,
                  node->timing.name);
    }
    putchar('\n');
    table_print(&nodes);

    table operators = {memory, "rrrrl"};
    TABLE_ROW(&operators, "time", "share", "GFLOP/s", "nodes", "operator");
    for (size_t i = 0; i < costs->operators.count; i++) {
        const cost *item = &costs->operators.items[i];
        TABLE_ROW(&operators, duration_text(memory, item->seconds), share_text(memory, item, costs->seconds),
                  speed_text(memory, item), count_text(memory, (int64_t)item->nodes), item->example->timing.op);
    }
    TABLE_ROW(&operators, duration_text(memory, costs->seconds), "", "",
              count_text(memory, (int64_t)costs->nodes.count), "in all");
    putchar('\n');
    table_print(&operators);
}

static json_t *cost_json(const cost *item, double total)
{
    return json_pack("{s:o, s:o, s:f, s:f}", "op", json_text(item->example->timing.op), "ms",
                     json_milliseconds(item->seconds), "share", ratio(item->seconds, total), "gflops", gigaflops(item));
}

void add_costs_to_json(json_t *report, const node_costs *costs)
{
    json_t *nodes = json_array();
    for (size_t i = 0; i < costs->nodes.count; i++) {
        const node_event *node = costs->nodes.items[i].example;
        json_t *row = cost_json(&costs->nodes.items[i], costs->seconds);
        json_object_set_new(row, "name", json_text(node->timing.name));
        json_object_set_new(row, "kernel", json_text(node->timing.kernel));
        json_object_set_new(row, "shape", json_shape(node->rank, node->shape));
        json_array_append_new(nodes, row);
    }
    json_object_set_new(report, "nodes", nodes);

    json_t *operators = json_array();
    for (size_t i = 0; i < costs->operators.count; i++) {
        json_t *row = cost_json(&costs->operators.items[i], costs->seconds);
        json_object_set_new(row, "nodes", json_count(costs->operators.items[i].nodes));
        json_array_append_new(operators, row);
    }
    json_object_set_new(report, "operators", operators);
}
