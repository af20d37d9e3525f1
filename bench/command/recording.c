#include "bench/command/recording.h"

#include <string.h>

#include "spec/base/integers.h"
#include "spec/base/map.h"
#include "spec/types/tensor.h"
#include "tools/common/files.h"
#include "tools/common/json.h"

enum { MOST_RUNS = 200, MOST_NODES = 100000, MOST_TRACED_RUNS = 10 };

typedef struct recorder {
    tool *owner;
    recording *events;
    map strings;
    double origin, run_start;
    const clika_node_timing *latest;
    clika_status status;
} recorder;

static const char *keep(recorder *self, const char *text)
{
    void **slot = map_name_slot(&self->strings, text ? text : "");
    if (!*slot)
        *slot = arena_format(self->owner->memory, "%s", text ? text : "");
    return *slot;
}

static clika_status append_node(void *context)
{
    recorder *self = context;
    arena *memory = self->owner->memory;
    const clika_node_timing *timing = self->latest;
    double start = clock_seconds() - timing->seconds - self->origin;
    node_event event = {self->events->run_count, start, *timing, RANK_UNKNOWN};
    event.timing.name = keep(self, timing->name);
    event.timing.op = keep(self, timing->op);
    event.timing.kernel = keep(self, timing->kernel);
    event.timing.output = NULL;
    if (timing->output && timing->output->rank >= 0) {
        event.rank = timing->output->rank;
        event.shape = arena_copy(memory, timing->output->shape, (size_t)event.rank, sizeof *event.shape);
    }
    ARENA_APPEND(memory, self->events->nodes, self->events->node_count, event);
    return CLIKA_OK;
}

/* Has its own guard, so that a lack of memory does not jump across the library. */
static void on_node(void *context, const clika_node_timing *timing)
{
    recorder *self = context;
    self->latest = timing;
    if (self->status == CLIKA_OK)
        self->status = arena_guard(self->owner->memory, append_node, self, self->owner->error);
}

static bool on_run(void *context, bool starting)
{
    recorder *self = context;
    recording *events = self->events;
    double now = clock_seconds() - self->origin;
    clika_session_set_node_hook(self->owner->sessions[0], starting ? on_node : NULL, self);
    if (starting)
        self->run_start = now;
    else
        ARENA_APPEND(self->owner->memory, events->runs, events->run_count,
                     ((run_event){self->run_start, now - self->run_start}));
    return events->run_count < MOST_RUNS && events->node_count < MOST_NODES;
}

clika_status record_nodes(const workload *load, measure_plan plan, recording *result)
{
    *result = (recording){.work_varies = load->random_shapes || load->decode};
    recorder self = {load->owner, result, {.memory = load->owner->memory}, clock_seconds()};
    plan.label = "timing each node";
    plan.sessions = 1;
    plan.observe = on_run;
    plan.context = &self;
    measurement unused;
    TRY(measure(load, &plan, &unused));
    return self.status;
}

static json_t *span(const char *name, const char *category, double start, double seconds, json_t *details)
{
    return json_pack("{s:o, s:s, s:s, s:f, s:f, s:i, s:i, s:o}", "name", json_text(name), "cat", category, "ph", "X",
                     "ts", start * 1e6, "dur", seconds * 1e6, "pid", 1, "tid", 1, "args", details);
}

clika_status write_trace(tool *self, const recording *events, const char *path)
{
    json_t *spans = json_array();
    size_t runs = (size_t)min_i64((int64_t)events->run_count, MOST_TRACED_RUNS);
    for (size_t i = 0; i < runs; i++)
        json_array_append_new(spans, span("run", "run", events->runs[i].start, events->runs[i].seconds, json_object()));
    for (size_t i = 0; i < events->node_count && events->nodes[i].run < runs; i++) {
        const node_event *node = &events->nodes[i];
        json_t *details =
            json_pack("{s:o, s:o, s:s}", "node", json_text(node->timing.name), "kernel", json_text(node->timing.kernel),
                      "output", shape_to_text(node->rank, node->shape).text);
        json_array_append_new(spans, span(node->timing.op, "node", node->start, node->timing.seconds, details));
    }
    json_t *trace = json_pack("{s:s, s:o}", "displayTimeUnit", "ms", "traceEvents", spans);
    const char *text = json_dumps(trace, JSON_COMPACT | JSON_REAL_PRECISION(12));
    return write_file(self->memory, path, (clika_string){text, strlen(text)}, self->error);
}
