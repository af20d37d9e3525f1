/* clika-bench: times a model. */

#include <math.h>

#include "bench/command/baseline.h"
#include "bench/command/node_costs.h"
#include "bench/command/plot.h"
#include "bench/command/report.h"
#include "bench/command/settings.h"
#include "spec/base/integers.h"

/* Enough to time each node, once the main figures are in. */
static const double node_timing_seconds = 2;

typedef struct benchmark {
    const bench_settings *settings;
    const json_t *baseline;
    workload load;
    report figures;
    recording events;
    sweep across;
} benchmark;

/* The most that each dimension will be in any run. */
static const int64_t *largest_extents(const benchmark *bench)
{
    const workload *load = &bench->load;
    int64_t *extents = usual_extents(load->owner->memory, &load->dimensions);
    for (size_t i = 0; i < load->dimensions.count; i++) {
        const dimension *item = &load->dimensions.items[i];
        bool varies = load->random_shapes || item == bench->across.swept;
        bool follows = load->dimensions.decoder && i == DIMENSION_MASK && (load->prefill || bench->across.swept);
        if (item->domain.kind == CLIKA_DIM_RANGE && (varies || follows))
            extents[i] = item->domain.max;
    }
    if (load->prefill)
        extents[DIMENSION_STEP] = load->prefill;
    return extents;
}

static clika_status prepare(tool *self, benchmark *bench)
{
    const bench_settings *settings = bench->settings;
    if (settings->baseline)
        TRY(read_baseline(self, settings->baseline, &bench->baseline));
    double start = clock_seconds();
    TRY(tool_compile(self));
    bench->figures = (report){&bench->load, .compile_seconds = clock_seconds() - start};

    bench->load = (workload){
        .seed = (uint64_t)settings->seed,
        .random_shapes = settings->random_shapes,
        .prefill = settings->prefill,
        .decode = settings->decode,
    };
    TRY(workload_prepare(self, &settings->shapes, &settings->inputs, &bench->load));
    if (settings->sweep)
        TRY(sweep_prepare(&bench->load, settings->sweep, &bench->across));
    bench->figures.extents = usual_extents(self->memory, &bench->load.dimensions);
    for (int64_t i = 0; i < settings->sessions; i++) {
        clika_session *session = NULL;
        TRY(tool_add_session(self, &session));
    }
    return workload_fill(&bench->load, largest_extents(bench));
}

static clika_status time_first_run(tool *self, benchmark *bench)
{
    workload load = bench->load;
    load.decode = 0;
    const measure_plan once = {"first run", bench->figures.extents, .sessions = 1, .requests = 1};
    measurement first = {0};
    clika_status status = measure(&load, &once, &first);
    if (status == CLIKA_INVALID_INPUT && bench->settings->inputs.count < self->inputs.count)
        error_append(self->error, "; if the made-up values are at fault, give real ones with --input NAME=FILE");
    bench->figures.first_run_seconds = first.run.min;
    return status;
}

/* Sessions that had a thread each get as many between them, which takes a graph compiled for more. */
static clika_status open_together(tool *self, benchmark *bench, clika_session **sessions)
{
    compile_flags flags = self->flags;
    flags.threads = 0;
    flags.max_session_bytes = 0;
    clika_graph *graph = NULL;
    TRY(compile_with_flags(self->memory, &flags, self->model, &graph, self->error));
    bench->figures.together_threads = (int32_t)min_i64(clika_graph_threads(graph), bench->settings->sessions);
    clika_status status = CLIKA_OK;
    for (size_t i = 0; status == CLIKA_OK && i < self->session_count; i++) {
        const clika_session_options options = {sizeof options, .threads = i ? 1 : bench->figures.together_threads};
        status = clika_session_create(graph, &options, &sessions[i], self->error);
    }
    clika_graph_destroy(graph);
    return status;
}

static clika_status warm_and_measure(const benchmark *bench, measure_plan plan, measurement *result)
{
    measure_plan warming = plan;
    warming.label = "warming up";
    warming.seconds = bench->settings->warmup;
    warming.requests = INT64_MAX;
    if (warming.seconds > 0)
        TRY(measure(&bench->load, &warming, result));
    return measure(&bench->load, &plan, result);
}

static clika_status measure_together(tool *self, benchmark *bench, measure_plan plan)
{
    plan.label = "timing together";
    plan.together = self->sessions;
    bench->figures.together_threads = clika_graph_threads(self->graph);
    if (!bench->settings->threads_implied)
        return warm_and_measure(bench, plan, &bench->figures.together);

    clika_session **sessions = ARENA_ARRAY(self->memory, clika_session *, self->session_count);
    plan.together = sessions;
    clika_status status = open_together(self, bench, sessions);
    if (status == CLIKA_OK)
        status = warm_and_measure(bench, plan, &bench->figures.together);
    for (size_t i = 0; i < self->session_count; i++)
        clika_session_destroy(sessions[i]);
    return status;
}

static clika_status take_measurements(tool *self, benchmark *bench)
{
    const bench_settings *settings = bench->settings;
    TRY(time_first_run(self, bench));
    measure_plan plan = {"timing", bench->figures.extents, self->session_count, settings->duration, settings->runs};
    TRY(warm_and_measure(bench, plan, &bench->figures.timed));
    if (self->session_count > 1)
        TRY(measure_together(self, bench, plan));
    if (settings->sweep)
        TRY(sweep_measure(&bench->load, plan, &bench->across));
    /* In runs of their own, so that the hook does not slow the figures above. */
    plan.seconds = fmin(plan.seconds, node_timing_seconds);
    return settings->per_node || settings->trace ? record_nodes(&bench->load, plan, &bench->events) : CLIKA_OK;
}

static void print_results(tool *self, const benchmark *bench)
{
    const bench_settings *settings = bench->settings;
    node_costs costs = add_up_costs(self->memory, &bench->events);
    json_t *document = report_json(&bench->figures);
    if (settings->per_node)
        add_costs_to_json(document, &costs);
    if (settings->sweep)
        json_object_set_new(document, "sweep", sweep_json(&bench->across));

    if (!settings->json) {
        print_report(&bench->figures);
        if (settings->per_node)
            print_costs(self->memory, &costs);
        if (settings->sweep)
            print_sweep(self->memory, &bench->across);
    }
    if (bench->baseline)
        check_baseline(self, bench->baseline, settings->max_regression, document);
    if (settings->json)
        json_print(document);
}

static clika_status run(tool *self, void *context)
{
    bench_settings *settings = context;
    benchmark bench = {settings};
    TRY(complete_settings(self, settings));
    TRY(prepare(self, &bench));
    TRY(take_measurements(self, &bench));
    print_results(self, &bench);
    if (settings->plot)
        TRY(write_plot(self, &bench.across, settings->plot));
    return settings->trace ? write_trace(self, &bench.events, settings->trace) : CLIKA_OK;
}

int main(int argc, char **argv)
{
    bench_settings settings = bench_defaults;
    const tool_definition definition = {
        .name = "clika-bench",
        .purpose = "Times an ONNX model.",
        .flags = {"Timing", bench_flag_table, &settings},
        .run = run,
    };
    return tool_main(&definition, argc, argv);
}
