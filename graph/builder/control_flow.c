#include "graph/builder/control_flow.h"

#include "graph/builder/branches.h"

static void build_both_branches(builder *b, value *condition, const body branches[2], value **outputs)
{
    int32_t count = branches[0].output_count;
    builder sides[2];
    open_branches(b, condition, sides);
    value **results[] = {value_array(b, count), value_array(b, count)};
    for (int32_t side = 0; side < 2 && b->status == CLIKA_OK; side++) {
        branches[side].build(&branches[side], &sides[side], NULL, results[side]);
        b->status = sides[side].status;
    }
    if (b->status == CLIKA_OK)
        join_branches(b, sides, results, count, outputs);
}

void build_if(builder *b, value *condition, const body branches[2], value **outputs)
{
    int32_t count = branches[0].output_count;
    require_dtype(b, condition, CLIKA_BOOL, "condition");
    if (!condition || branches[0].input_count || branches[1].input_count || branches[1].output_count != count)
        builder_fail(b, CLIKA_INVALID_MODEL,
                     "it needs a condition, and branches with no inputs and equally many outputs");
    bool holds;
    if (builder_count_node(b) && condition_is_decided(b, condition, &holds))
        branches[!holds].build(&branches[!holds], b, NULL, outputs);
    else if (b->status == CLIKA_OK)
        build_both_branches(b, condition, branches, outputs);
    builder_fill_placeholders(b, outputs, count);
}
