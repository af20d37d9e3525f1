/* clika-inspect: describes a model, and what the given shapes make of it. */

#include <inttypes.h>
#include <stdio.h>

#include "tools/common/text.h"
#include "tools/inspect/corners.h"
#include "tools/inspect/describe.h"
#include "tools/inspect/fit.h"
#include "tools/inspect/optimizer.h"

typedef struct inspect_settings {
    const char *fit;
    bool json, require_bounded, optimized, explain;
} inspect_settings;

#define FIELD(name) offsetof(inspect_settings, name)

static const flag inspect_flag_table[] = {
    {"fit", "DIM", read_text, FIELD(fit), "find the largest extent within --max-session-bytes"},
    {"require-bounded", NULL, read_switch, FIELD(require_bounded), "exit with 4 unless a session's memory is bounded"},
    {"optimized", NULL, read_switch, FIELD(optimized), "print the compiled graph"},
    {"explain", NULL, read_switch, FIELD(explain), "list the rules that fired, and what stopped each near miss"},
    {"json", NULL, read_switch, FIELD(json), "print the report as JSON"},
    {NULL},
};

static void report_fit(tool *self, const inspect_settings *settings, size_t budget, int64_t extent, json_t *report)
{
    const char *size = bytes_text(self->memory, budget);
    json_object_set_new(report, "fit",
                        json_pack("{s:o, s:o, s:o}", "dim", json_text(settings->fit), "max_session_bytes",
                                  json_count(budget), "extent", extent < 0 ? json_null() : json_integer(extent)));
    if (extent < 0) {
        tool_note(self, "no extent of \"%s\" fits in %s", settings->fit, size);
        self->check_failed = true;
    } else if (!settings->json) {
        printf("\n%s fits in %s up to %" PRId64 "%s\n", printable(self->memory, settings->fit), size, extent,
               extent == LARGEST_FIT ? ", where the search ends" : "");
    }
}

static clika_status report_on_graph(tool *self, const inspect_settings *settings, json_t *report)
{
    const clika_memory *needs = clika_graph_memory(self->graph);
    if (settings->require_bounded && !needs->bounded) {
        tool_note(self, "a session's memory has no bound: %s", needs->unbounded_reason);
        self->check_failed = true;
    }
    corner_list corners = {0};
    TRY(check_corners(self, &corners));
    json_object_set_new(report, "corners", corners_json(&corners));
    if (!settings->json)
        print_corners(self->memory, &corners);
    return CLIKA_OK;
}

/* A model that does not compile is described all the same. */
static clika_status run(tool *self, void *context)
{
    const inspect_settings *settings = context;
    size_t budget = self->flags.max_session_bytes;
    if (settings->fit && budget == 0)
        return error_set(self->error, USAGE_ERROR, "--fit needs --max-session-bytes SIZE");
    int64_t extent = -1;
    clika_status status = settings->fit ? find_fit(self, settings->fit, &extent) : CLIKA_OK;
    optimizer_log *log = NULL;
    if (status == CLIKA_OK && (settings->optimized || settings->explain))
        status = compile_with_log(self, settings->optimized, settings->explain, &log);
    else if (!settings->fit)
        status = tool_compile(self);

    json_t *report = description_json(self);
    if (!settings->json)
        print_description(self);
    if (status == CLIKA_OK)
        status = report_on_graph(self, settings, report);
    if (status == CLIKA_OK && settings->fit)
        report_fit(self, settings, budget, extent, report);
    if (log && settings->json)
        add_optimizer_log(report, log);
    else if (log && status == CLIKA_OK)
        print_optimizer_log(log);
    if (status != CLIKA_OK)
        json_object_set_new(report, "error", json_text(self->error->message));
    if (settings->json)
        json_print(report);
    return status;
}

int main(int argc, char **argv)
{
    inspect_settings settings = {0};
    const tool_definition definition = {
        .name = "clika-inspect",
        .purpose = "Describes an ONNX model: its ports, its operators, its memory and the corners of its profiles.",
        .flags = {"Inspecting", inspect_flag_table, &settings},
        .run = run,
    };
    return tool_main(&definition, argc, argv);
}
