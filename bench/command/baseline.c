#include "bench/command/baseline.h"

#include <math.h>
#include <string.h>

#include "spec/base/integers.h"
#include "tools/common/files.h"
#include "tools/common/text.h"

/* No run is faster, and anything smaller could overflow the ratio. */
static const double least_milliseconds = 1e-9;

static double median_milliseconds(const json_t *report)
{
    return json_number_value(json_object_get(json_object_get(report, "latency_ms"), "p50"));
}

clika_status read_baseline(tool *self, const char *path, const json_t **baseline)
{
    clika_string bytes = {0};
    TRY(read_file(self->memory, path, &bytes, self->error));
    size_t mark = bytes.size >= 3 && memcmp(bytes.data, "\xef\xbb\xbf", 3) == 0 ? 3 : 0; /* some editors add it */
    json_error_t fault;
    *baseline = json_loadb(bytes.data + mark, bytes.size - mark, 0, &fault);
    if (!*baseline)
        return error_set(self->error, CLIKA_INVALID_INPUT, "%s is not JSON: line %d: %s", path, fault.line, fault.text);
    if (median_milliseconds(*baseline) < least_milliseconds)
        return error_set(self->error, CLIKA_INVALID_INPUT, "%s has no latency_ms.p50; write it with clika-bench --json",
                         path);
    return CLIKA_OK;
}

static void note_other_conditions(const tool *self, const json_t *baseline, const json_t *report)
{
    static const char *const conditions[] = {"kernels", "threads", "sessions", "shapes"};
    for (size_t i = 0; i < COUNT_OF(conditions); i++) {
        const json_t *earlier = json_object_get(baseline, conditions[i]);
        if (earlier && !json_equal(earlier, json_object_get(report, conditions[i])))
            tool_note(self, "the baseline was measured with other %s: %s", conditions[i],
                      json_dumps(earlier, JSON_ENCODE_ANY | JSON_COMPACT));
    }
}

void check_baseline(tool *self, const json_t *baseline, double max_regression, json_t *report)
{
    note_other_conditions(self, baseline, report);
    double before = median_milliseconds(baseline);
    double now = median_milliseconds(report);
    double change = now / before - 1;
    bool passed = change <= max_regression;
    json_object_set_new(report, "baseline",
                        json_pack("{s:f, s:f, s:b}", "p50_ms", before, "change", change, "passed", passed));
    tool_note(self, "p50 went from %s to %s (%+.1f%%): %s the %g%% allowed", duration_text(self->memory, before / 1e3),
              duration_text(self->memory, now / 1e3), 100 * change, passed ? "within" : "a regression beyond",
              100 * max_regression);
    self->check_failed |= !passed;
}
