#include "graph/expansions/ranks.h"

#include "graph/builder/control_flow.h"
#include "graph/expansions/any_rank.h"

value *build_ranked(builder *b, value *x, const char *name, int32_t low, int32_t high)
{
    if (!x)
        return NULL;
    if (x->type.rank != RANK_UNKNOWN) {
        if (x->type.rank < low || x->type.rank > high)
            builder_fail(b, CLIKA_INVALID_INPUT, "%s cannot have rank %d", name, x->type.rank);
        return x;
    }
    if (low < high)
        x = BUILD(b, "Expand", x, build_ones(b, BUILD_INTS(b, high)));
    return build_with_rank(b, x, high);
}

typedef struct rank_choice {
    value *x;
    const char *name;
    int32_t low, high;
    rank_case build;
    const void *context;
} rank_choice;

static void build_branch(const body *self, builder *b, value *const *inputs, value **outputs)
{
    (void)inputs;
    const rank_choice *choice = self->context;
    outputs[0] = build_by_rank(b, choice->x, choice->name, choice->low, choice->high, choice->build, choice->context);
}

value *build_by_rank(builder *b, value *x, const char *name, int32_t low, int32_t high, rank_case build,
                     const void *context)
{
    if (x->type.rank != RANK_UNKNOWN || low == high) {
        x = build_ranked(b, x, name, low, high);
        return b->status == CLIKA_OK ? build(b, x, context) : x;
    }
    const rank_choice lowest = {x, name, low, low, build, context};
    const rank_choice higher = {x, name, low + 1, high, build, context};
    const body branches[] = {{build_branch, &lowest, .output_count = 1}, {build_branch, &higher, .output_count = 1}};
    value *result;
    build_if(b, BUILD(b, "Equal", build_rank(b, x), BUILD_INTS(b, low)), branches, &result);
    return result;
}
