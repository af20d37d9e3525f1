#include "bench/command/settings.h"

#include <math.h>
#include <string.h>

#include "spec/base/integers.h"

enum { DEFAULT_SECONDS = 3, DEFAULT_TOKENS = 32 };

const bench_settings bench_defaults = {
    .prefill = -1,
    .decode = -1,
    .sessions = 1,
    .warmup = 0.2,
    .duration = -1,
    .runs = -1,
    .max_regression = -1,
};

static clika_status read_shapes(arena *memory, const char *value, void *field, clika_error *error)
{
    return parse_shapes(memory, value, field, error);
}

#define FIELD(name) offsetof(bench_settings, name)

const flag bench_flag_table[] = {
    {"shapes", "SHAPES", read_shapes, FIELD(shapes), "the shapes to time, as in a:1x128,b:scalar (default: opt)"},
    {"input", "NAME=FILE", read_repeated, FIELD(inputs), "an input from a .npy or .pb file; others are made up"},
    {"seed", "N", read_count, FIELD(seed), "for made-up inputs and random shapes"},
    {"random-shapes", NULL, read_switch, FIELD(random_shapes), "draw admitted shapes anew for each run"},
    {"prefill", "N", read_positive, FIELD(prefill), "time a decoder on a prompt of N tokens"},
    {"decode", "N", read_count, FIELD(decode), "and then on N more, one by one"},
    {"sessions", "N", read_positive, FIELD(sessions), "run N sessions apart, on a thread each, and then together"},
    {"warmup", "SECONDS", read_number, FIELD(warmup), "run for this long before timing (default: 0.2)"},
    {"duration", "SECONDS", read_number, FIELD(duration), "time for this long (default: 3, unless --runs is given)"},
    {"runs", "N", read_positive, FIELD(runs), "time N runs, or generations, on each session"},
    {"json", NULL, read_switch, FIELD(json), "print the report as JSON"},
    {"per-node", NULL, read_switch, FIELD(per_node), "also time each node"},
    {"trace", "FILE", read_text, FIELD(trace), "write the nodes of a few runs as Chrome trace JSON"},
    {"sweep", "DIM", read_text, FIELD(sweep), "also time a dimension across its range"},
    {"plot", "FILE.svg", read_text, FIELD(plot), "draw the sweep"},
    {"baseline", "FILE", read_text, FIELD(baseline), "compare the median with an earlier --json report"},
    {"max-regression", "N%", read_percent, FIELD(max_regression), "exit with 4 when slower by more (default: 10%)"},
    {NULL},
};

static bool is_bound(const binding_list *bindings, const char *name)
{
    for (size_t i = 0; i < bindings->count; i++)
        if (strcmp(bindings->items[i].dim, name) == 0)
            return true;
    return false;
}

/* The decoder entries leave the batch open. */
static void bind_batch(tool *self, const port_list *inputs, const clika_entry *entry)
{
    size_t index = 0;
    if (find_port(inputs, entry->input, &index, NULL) != CLIKA_OK || entry->axes[0].max >= 0)
        return;
    const clika_dim_domain *batch = &inputs->items[index].dims[0];
    binding_list *bindings = &self->flags.bindings;
    if (batch->kind == CLIKA_DIM_FREE && *batch->name && !is_bound(bindings, batch->name))
        ARENA_APPEND(self->memory, bindings->items, bindings->count, ((clika_binding){batch->name, {1, 1, 1}}));
}

static clika_status default_to_one_sequence(tool *self)
{
    port_list inputs = model_inputs(self->memory, self->model);
    clika_specs *decoder = NULL;
    TRY(generate_decoder_specs(&self->flags, self->model, &decoder, self->error));
    for (size_t i = 0; clika_specs_entry(decoder, 0, i); i++)
        bind_batch(self, &inputs, clika_specs_entry(decoder, 0, i));
    clika_specs_destroy(decoder);
    return CLIKA_OK;
}

static clika_status complete_generation(tool *self, bench_settings *settings)
{
    compile_flags *flags = &self->flags;
    if (settings->random_shapes || settings->sweep)
        return error_set(self->error, USAGE_ERROR,
                         "--random-shapes and --sweep do not go with --prefill, --decode or --link-kv");
    if (settings->prefill < 0)
        settings->prefill = flags->kv_step.given ? min_i64(flags->kv_step.range.max, DEFAULT_TOKENS) : DEFAULT_TOKENS;
    if (settings->decode < 0)
        settings->decode = DEFAULT_TOKENS;

    int64_t total = settings->prefill + settings->decode;
    if (!flags->kv_past.given) {
        flags->kv_past = (optional_range){true, {0, settings->decode ? settings->prefill : 0, total}};
        flags->kv_total = flags->kv_total ? flags->kv_total : total;
    }
    if (!flags->kv_step.given)
        flags->kv_step = (optional_range){true, {1, settings->decode ? 1 : settings->prefill, settings->prefill}};
    flags->link_kv = true;
    return flags->profiles.count || settings->shapes.count ? CLIKA_OK : default_to_one_sequence(self);
}

clika_status complete_settings(tool *self, bench_settings *settings)
{
    if (settings->plot && !settings->sweep)
        return error_set(self->error, USAGE_ERROR, "--plot draws a sweep, so it needs --sweep DIM");
    if (settings->max_regression >= 0 && !settings->baseline)
        return error_set(self->error, USAGE_ERROR, "--max-regression needs --baseline FILE");
    if (settings->sweep && settings->random_shapes)
        return error_set(self->error, USAGE_ERROR, "--sweep does not go with --random-shapes");

    if (settings->max_regression < 0)
        settings->max_regression = 0.1;
    if (settings->duration < 0)
        settings->duration = settings->runs < 0 ? (double)DEFAULT_SECONDS : INFINITY;
    if (settings->runs < 0)
        settings->runs = INT64_MAX;
    settings->threads_implied = settings->sessions > 1 && self->flags.threads == 0;
    if (settings->threads_implied)
        self->flags.threads = 1;

    if (settings->prefill >= 0 || settings->decode >= 0 || self->flags.link_kv)
        return complete_generation(self, settings);
    settings->prefill = settings->decode = 0;
    return CLIKA_OK;
}
