#include "tools/inspect/fit.h"

#include <string.h>

#include "spec/base/integers.h"

typedef struct search {
    tool *owner;
    clika_range *range; /* in the tool's flags */
    int64_t opt;
    size_t budget;
} search;

static clika_range *range_in_flags(tool *self, const char *name)
{
    binding_list *bindings = &self->flags.bindings;
    for (size_t i = 0; i < bindings->count; i++)
        if (strcmp(bindings->items[i].dim, name) == 0)
            return &bindings->items[i].range;
    if (self->flags.kv_past.given && strcmp(name, "past") == 0) {
        self->flags.kv_total = 0;
        return &self->flags.kv_past.range;
    }
    if (self->flags.kv_step.given && strcmp(name, "step") == 0)
        return &self->flags.kv_step.range;
    ARENA_APPEND(self->memory, bindings->items, bindings->count, ((clika_binding){name, {1, 1, 1}}));
    return &bindings->items[bindings->count - 1].range;
}

static clika_status compile_up_to(const search *state, int64_t max)
{
    state->range->opt = min_i64(state->opt, max);
    state->range->max = max;
    return tool_compile(state->owner);
}

static bool within_budget(const search *state)
{
    const clika_memory *needs = clika_graph_memory(state->owner->graph);
    return needs->bounded && needs->session_bytes <= state->budget;
}

static bool fits(const search *state, int64_t max)
{
    return compile_up_to(state, max) == CLIKA_OK && within_budget(state);
}

/* Doubles, then bisects. A wider range never has a smaller bound. */
static int64_t largest_that_fits(const search *state, int64_t fitting)
{
    int64_t too_large = (int64_t)LARGEST_FIT + 1;
    while (fitting < too_large - 1) {
        int64_t next = min_i64(2 * fitting + 1, fitting + (too_large - fitting) / 2);
        if (fits(state, next))
            fitting = next;
        else
            too_large = next;
    }
    return fitting;
}

clika_status find_fit(tool *self, const char *name, int64_t *extent)
{
    clika_range *range = range_in_flags(self, name);
    const search state = {self, range, range->opt, self->flags.max_session_bytes};
    self->flags.max_session_bytes = 0;

    /* The user's opt is known to run, while the min need not be a real input. */
    TRY(compile_up_to(&state, state.opt));
    const clika_memory *needs = clika_graph_memory(self->graph);
    if (!needs->bounded)
        return error_set(self->error, CLIKA_UNSUPPORTED, "--fit needs a graph with a bound: %s",
                         needs->unbounded_reason);
    if (within_budget(&state))
        *extent = largest_that_fits(&state, state.opt);
    else
        *extent = fits(&state, range->min) ? largest_that_fits(&state, range->min) : -1;
    return compile_up_to(&state, *extent >= 0 ? *extent : state.opt);
}
