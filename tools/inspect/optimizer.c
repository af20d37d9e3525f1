#include "tools/inspect/optimizer.h"

#include <stdio.h>
#include <string.h>

#include "graph/text/print.h"
#include "runtime/compile/observed.h"
#include "tools/common/table.h"
#include "tools/common/text.h"

/* The nodes at which a rule fired, or declined for one reason. */
typedef struct outcome {
    const char *rule;
    const char *reason; /* NULL: it fired */
    json_t *nodes;      /* their names as keys, in the order that they came */
} outcome;

struct optimizer_log {
    graph_observer observer;
    arena *memory;
    const char *general, *specialized; /* NULL: not recorded */
    outcome *outcomes;
    size_t outcome_count;
};

/* ---- Recording ---- */

static bool same_reason(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

static void note(optimizer_log *log, const char *rule, const char *reason, const char *node_name)
{
    size_t at = 0;
    while (at < log->outcome_count &&
           (log->outcomes[at].rule != rule || !same_reason(log->outcomes[at].reason, reason)))
        at++;
    if (at == log->outcome_count)
        ARENA_APPEND(log->memory, log->outcomes, log->outcome_count, ((outcome){rule, reason, json_object()}));
    json_object_set_nocheck(log->outcomes[at].nodes, node_name, json_null());
}

static void note_decline(graph_observer *self, const char *rule, const char *node_name, const char *reason)
{
    note((optimizer_log *)self, rule, reason, node_name);
}

/* What stopped the rule there before was no miss. */
static void note_firing(graph_observer *self, const struct graph *owner, const char *rule, const char *node_name)
{
    optimizer_log *log = (optimizer_log *)self;
    for (size_t i = 0; i < log->outcome_count; i++) {
        if (log->outcomes[i].rule == rule && log->outcomes[i].reason)
            json_object_del(log->outcomes[i].nodes, node_name);
    }
    note(log, rule, NULL, node_name);
}

static void note_graph(graph_observer *self, const struct graph *owner, bool specialized)
{
    optimizer_log *log = (optimizer_log *)self;
    *(specialized ? &log->specialized : &log->general) = graph_to_text(log->memory, owner);
}

clika_status compile_with_log(tool *self, bool graphs, bool rules, optimizer_log **log)
{
    optimizer_log *created = *log = ARENA_NEW(self->memory, optimizer_log);
    created->memory = self->memory;
    created->observer =
        (graph_observer){rules ? note_firing : NULL, rules ? note_decline : NULL, graphs ? note_graph : NULL};
    self->flags.observer = &created->observer;
    clika_status status = tool_compile(self);
    self->flags.observer = NULL;
    return status;
}

/* ---- As text ---- */

static void print_graph(arena *memory, const char *title, const char *lines)
{
    printf("\n# %s\n", title);
    for (const char *end; (end = strchr(lines, '\n')); lines = end + 1)
        printf("%s\n", printable(memory, copy_text(memory, lines, (size_t)(end - lines))));
}

static bool is_listed(const outcome *result, bool misses)
{
    return (result->reason != NULL) == misses && json_object_size(result->nodes) > 0;
}

static void print_outcomes(const optimizer_log *log, const char *title, bool misses)
{
    table rows = {log->memory, misses ? "lrll" : "lrl"};
    if (misses)
        TABLE_ROW(&rows, title, "nodes", "reason", "first node");
    else
        TABLE_ROW(&rows, title, "nodes", "first node");
    for (size_t i = 0; i < log->outcome_count; i++) {
        const outcome *result = &log->outcomes[i];
        if (!is_listed(result, misses))
            continue;
        const char *count = count_text(log->memory, (int64_t)json_object_size(result->nodes));
        const char *first = json_object_iter_key(json_object_iter(result->nodes));
        TABLE_ROW(&rows, result->rule, count, misses ? result->reason : first, first);
    }
    printf("\n");
    table_print(&rows);
}

void print_optimizer_log(const optimizer_log *log)
{
    if (log->general)
        print_graph(log->memory, "The general graph, which takes every admitted shape", log->general);
    if (log->specialized)
        print_graph(log->memory, "The specialized graph, which runs when its assumptions hold", log->specialized);
    if (log->observer.fired) {
        print_outcomes(log, "rule fired", false);
        print_outcomes(log, "near miss", true);
    }
}

/* ---- As JSON ---- */

static json_t *outcomes_json(const optimizer_log *log, bool misses)
{
    json_t *list = json_array();
    for (size_t i = 0; i < log->outcome_count; i++) {
        const outcome *result = &log->outcomes[i];
        if (!is_listed(result, misses))
            continue;
        json_t *names = json_array();
        for (void *at = json_object_iter(result->nodes); at; at = json_object_iter_next(result->nodes, at))
            json_array_append_new(names, json_text(json_object_iter_key(at)));
        json_array_append_new(
            list, json_pack("{s:s, s:s*, s:o}", "rule", result->rule, "reason", result->reason, "nodes", names));
    }
    return list;
}

void add_optimizer_log(json_t *report, const optimizer_log *log)
{
    if (log->general) {
        json_t *specialized = log->specialized ? json_text(log->specialized) : json_null();
        json_object_set_new(report, "optimized",
                            json_pack("{s:o, s:o}", "general", json_text(log->general), "specialized", specialized));
    }
    if (log->observer.fired) {
        json_object_set_new(report, "fired", outcomes_json(log, false));
        json_object_set_new(report, "near_misses", outcomes_json(log, true));
    }
}
