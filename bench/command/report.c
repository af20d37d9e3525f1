#include "bench/command/report.h"

#include <inttypes.h>

#include "spec/types/tensor.h"
#include "tools/common/table.h"
#include "tools/common/text.h"

enum { SCHEMA = 1, MOST_SHOWN_INPUTS = 6 };

static bool shapes_vary(const workload *load)
{
    return load->random_shapes || load->prefill;
}

/* As --shapes takes them. */
static const char *shapes_text(const report *figures)
{
    const tool *self = figures->load->owner;
    const char *text = "";
    size_t shown = 0;
    for (size_t i = 0; i < self->inputs.count; i++) {
        if (!workload_feeds(figures->load, i))
            continue;
        if (shown == MOST_SHOWN_INPUTS)
            return arena_format(self->memory, "%s,...", text);
        clika_tensor value = input_at(self, &figures->load->dimensions, i, figures->extents);
        text = arena_format(self->memory, "%s%s%s:%s", text, shown++ ? "," : "", self->inputs.items[i].name,
                            shape_to_text(value.rank, value.shape).text);
    }
    return shown ? text : "no inputs";
}

static const char *latency_text(arena *memory, const latency *times)
{
    return arena_format(memory, "p50 %s  (min %s, p90 %s, p99 %s, max %s)", duration_text(memory, times->p50),
                        duration_text(memory, times->min), duration_text(memory, times->p90),
                        duration_text(memory, times->p99), duration_text(memory, times->max));
}

static const char *memory_text(const tool *self, size_t used_bytes)
{
    const clika_memory *needs = clika_graph_memory(self->graph);
    const char *bound =
        needs->bounded ? arena_format(self->memory, "of at most %s", bytes_text(self->memory, needs->session_bytes))
                       : "with no bound";
    return arena_format(self->memory, "%s of weights; a session used %s, %s",
                        bytes_text(self->memory, needs->weight_bytes), bytes_text(self->memory, used_bytes), bound);
}

static double prefill_rate(const report *figures)
{
    return ratio((double)figures->load->prefill, figures->timed.prefill.p50);
}

static double decode_rate(const report *figures)
{
    return figures->load->decode ? ratio(1, figures->timed.run.mean) : 0;
}

static void add_generation_rows(table *rows, const report *figures)
{
    const workload *load = figures->load;
    TABLE_ROW(rows, "prefill",
              arena_format(rows->memory, "%" PRId64 " tokens, %.1f tokens/s; time to first token %s", load->prefill,
                           prefill_rate(figures), duration_text(rows->memory, figures->timed.prefill.p50)));
    if (load->decode)
        TABLE_ROW(rows, "decode",
                  arena_format(rows->memory, "%" PRId64 " tokens, %.1f tokens/s", load->decode, decode_rate(figures)));
}

/* Tokens a second over all sessions, while they decode. */
static double joint_decode_rate(const report *figures)
{
    return figures->load->decode ? ratio((double)figures->load->owner->session_count, figures->together.run.mean) : 0;
}

static void add_together_rows(table *rows, const report *figures)
{
    const measurement *together = &figures->together;
    arena *memory = rows->memory;
    TABLE_ROW(rows, "together",
              arena_format(memory, "%.1f runs/s on %d thread%s in all, %.2f times as many as apart",
                           together->runs_per_second, figures->together_threads,
                           figures->together_threads > 1 ? "s" : "",
                           ratio(together->runs_per_second, figures->timed.runs_per_second)));
    TABLE_ROW(rows, "", latency_text(memory, &together->run));
    if (figures->load->decode)
        TABLE_ROW(rows, "",
                  arena_format(memory, "time to first token %s; then %.1f tokens/s in all",
                               duration_text(memory, together->prefill.p50), joint_decode_rate(figures)));
}

void print_report(const report *figures)
{
    const tool *self = figures->load->owner;
    const measurement *timed = &figures->timed;
    arena *memory = self->memory;
    int32_t threads = clika_graph_threads(self->graph);
    table rows = {memory, "ll"};
    TABLE_ROW(&rows, "model", self->model_path);
    TABLE_ROW(
        &rows, "kernels",
        arena_format(memory, "%s, %d thread%s", clika_graph_kernels(self->graph), threads, threads > 1 ? "s" : ""));
    if (figures->load->random_shapes)
        TABLE_ROW(&rows, "shapes", arena_format(memory, "random; %zu were refused and left out", timed->refused));
    if (!shapes_vary(figures->load))
        TABLE_ROW(&rows, "shapes", shapes_text(figures));
    TABLE_ROW(&rows, "memory", memory_text(self, timed->used_bytes));
    TABLE_ROW(&rows, "compile", duration_text(memory, figures->compile_seconds));
    TABLE_ROW(&rows, "first run", duration_text(memory, figures->first_run_seconds));
    if (figures->load->prefill)
        add_generation_rows(&rows, figures);
    TABLE_ROW(&rows, "latency", latency_text(memory, &timed->run));
    TABLE_ROW(&rows, "throughput",
              arena_format(memory, "%.1f runs/s, from %zu runs on %zu session%s", timed->runs_per_second, timed->runs,
                           self->session_count, self->session_count > 1 ? "s" : ""));
    if (figures->together_threads)
        add_together_rows(&rows, figures);
    table_print(&rows);
}

json_t *latency_json(const latency *times)
{
    json_t *result = json_object();
    json_object_set_new(result, "min", json_milliseconds(times->min));
    json_object_set_new(result, "p50", json_milliseconds(times->p50));
    json_object_set_new(result, "p90", json_milliseconds(times->p90));
    json_object_set_new(result, "p99", json_milliseconds(times->p99));
    json_object_set_new(result, "max", json_milliseconds(times->max));
    json_object_set_new(result, "mean", json_milliseconds(times->mean));
    return result;
}

static json_t *shapes_json(const report *figures)
{
    const tool *self = figures->load->owner;
    json_t *shapes = json_object();
    for (size_t i = 0; i < self->inputs.count; i++) {
        clika_tensor value = input_at(self, &figures->load->dimensions, i, figures->extents);
        if (workload_feeds(figures->load, i))
            json_object_set_new(shapes, valid_utf8(self->memory, self->inputs.items[i].name),
                                json_shape(value.rank, value.shape));
    }
    return shapes;
}

static json_t *generation_json(const report *figures)
{
    json_t *result = json_object();
    json_object_set_new(result, "prefill_tokens", json_integer(figures->load->prefill));
    json_object_set_new(result, "decode_tokens", json_integer(figures->load->decode));
    json_object_set_new(result, "time_to_first_token_ms", json_milliseconds(figures->timed.prefill.p50));
    json_object_set_new(result, "prefill_tokens_per_second", json_real(prefill_rate(figures)));
    json_object_set_new(result, "decode_tokens_per_second", json_real(decode_rate(figures)));
    return result;
}

static json_t *together_json(const report *figures)
{
    const measurement *together = &figures->together;
    json_t *result = json_object();
    json_object_set_new(result, "threads", json_integer(figures->together_threads));
    json_object_set_new(result, "latency_ms", latency_json(&together->run));
    json_object_set_new(result, "runs", json_count(together->runs));
    json_object_set_new(result, "runs_per_second", json_real(together->runs_per_second));
    if (figures->load->prefill) {
        json_object_set_new(result, "time_to_first_token_ms", json_milliseconds(together->prefill.p50));
        json_object_set_new(result, "decode_tokens_per_second", json_real(joint_decode_rate(figures)));
    }
    return result;
}

json_t *report_json(const report *figures)
{
    const tool *self = figures->load->owner;
    const clika_memory *needs = clika_graph_memory(self->graph);
    json_t *result = json_object();
    json_object_set_new(result, "schema", json_integer(SCHEMA));
    json_object_set_new(result, "model", json_text(self->model_path));
    json_object_set_new(result, "kernels", json_text(clika_graph_kernels(self->graph)));
    json_object_set_new(result, "threads", json_integer(clika_graph_threads(self->graph)));
    json_object_set_new(result, "sessions", json_count(self->session_count));
    json_object_set_new(result, "shapes", shapes_vary(figures->load) ? json_null() : shapes_json(figures));
    json_object_set_new(result, "compile_ms", json_milliseconds(figures->compile_seconds));
    json_object_set_new(result, "first_run_ms", json_milliseconds(figures->first_run_seconds));
    json_object_set_new(result, "latency_ms", latency_json(&figures->timed.run));
    json_object_set_new(result, "runs", json_count(figures->timed.runs));
    json_object_set_new(result, "runs_per_second", json_real(figures->timed.runs_per_second));
    json_object_set_new(result, "weight_bytes", json_count(needs->weight_bytes));
    json_object_set_new(result, "session_bytes", json_count(needs->session_bytes));
    json_object_set_new(result, "used_bytes", json_count(figures->timed.used_bytes));
    json_object_set_new(result, "bounded", json_boolean(needs->bounded));
    if (figures->load->random_shapes)
        json_object_set_new(result, "refused", json_count(figures->timed.refused));
    if (figures->load->prefill)
        json_object_set_new(result, "generation", generation_json(figures));
    if (figures->together_threads)
        json_object_set_new(result, "together", together_json(figures));
    return result;
}
