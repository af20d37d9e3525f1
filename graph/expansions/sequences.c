/* Exporters write Python's lists as sequences. Where the items can be counted, these keep them plain tensors, whose
 * shapes stay known and which need no heap. */
#include "spec/operators/sequences.h"

#include <math.h>

#include "graph/builder/builder.h"
#include "graph/builder/expansion.h"
#include "graph/builder/stacks.h"
#include "spec/base/integers.h"
#include "spec/operators/movement.h"

enum { MAX_LISTED_ITEMS = 256 };

/* The node whose inputs are the sequence's items, or NULL. */
static const node *listing_of(const value *sequence)
{
    const node *listing = produced_by(sequence, "SequenceConstruct");
    return listing ? listing : produced_by(sequence, "SequenceEmpty");
}

static void expand_at(builder *b, const expansion_call *call)
{
    (void)b;
    const node *listing = listing_of(call->inputs[0]);
    double position;
    if (listing && constant_scalar(call->inputs[1], &position) && position >= -listing->input_count &&
        position < listing->input_count)
        call->outputs[0] = listing->inputs[wrap_axis((int64_t)position, listing->input_count)];
}

static void expand_insert(builder *b, const expansion_call *call)
{
    const node *listing = listing_of(call->inputs[0]);
    if (!listing || call->inputs[2] || listing->input_count >= MAX_LISTED_ITEMS)
        return;
    value **items = value_array(b, listing->input_count + 1);
    for (int32_t i = 0; i <= listing->input_count; i++)
        items[i] = i < listing->input_count ? listing->inputs[i] : call->inputs[1];
    call->outputs[0] = build_value(b, "SequenceConstruct", NULL, items, listing->input_count + 1);
}

/* NULL unless the sequence is the items of a stack, as the list that a loop appends to is. */
static value *join_stacked_items(builder *b, const concat_from_sequence_attrs *attrs, const value *sequence)
{
    const node *split = produced_by(sequence, "SplitToSequence");
    const split_to_sequence_attrs *parts = split ? split->attrs : NULL;
    if (!split || split->inputs[1] || parts->keep_dims || parts->axis != 0)
        return NULL;
    value *stack = split->inputs[0];
    int32_t rank = stack->type.rank - !attrs->new_axis;
    if (attrs->axis < -rank || attrs->axis >= rank)
        return NULL;
    extent count = stack->type.shape[0];
    builder_require(b, extent_less(extent_of(0), count), "the sequence is empty", count, count);
    int32_t axis = wrap_axis(attrs->axis, rank);
    return attrs->new_axis ? build_stack_along(b, stack, axis) : build_joined_stack(b, stack, axis);
}

static void expand_concat(builder *b, const expansion_call *call)
{
    const concat_from_sequence_attrs *attrs = call->attrs;
    const node *listing = produced_by(call->inputs[0], "SequenceConstruct");
    if (!listing) {
        call->outputs[0] = join_stacked_items(b, attrs, call->inputs[0]);
        return;
    }
    value **items = value_array(b, listing->input_count);
    for (int32_t i = 0; i < listing->input_count; i++)
        items[i] = attrs->new_axis ? BUILD(b, "Unsqueeze", listing->inputs[i], BUILD_INTS(b, attrs->axis))
                                   : listing->inputs[i];
    call->outputs[0] = build_value(b, "Concat", &(concat_attrs){attrs->axis}, items, listing->input_count);
}

/* The sizes of the parts, as a vector; NULL unless their count is fixed and small. */
static value *build_part_sizes(builder *b, value *sizes, extent whole)
{
    if (sizes && sizes->type.rank == 1)
        return type_is_fixed(&sizes->type) ? build_cast(b, sizes, CLIKA_I64) : NULL;
    double size = 1;
    if (!extent_is_constant(whole) || (sizes && !constant_scalar(sizes, &size)) || size < 1 ||
        (double)whole.constant / size > MAX_LISTED_ITEMS)
        return NULL;
    int64_t step = (int64_t)fmin(size, (double)whole.constant);
    int64_t parts[MAX_LISTED_ITEMS + 1];
    int32_t count = 0;
    for (int64_t left = whole.constant; left > 0; left -= step)
        parts[count++] = min_i64(left, step);
    return build_ints(b, parts, count);
}

static void expand_split(builder *b, const expansion_call *call)
{
    const split_to_sequence_attrs *attrs = call->attrs;
    value *data = call->inputs[0];
    if (attrs->axis < -data->type.rank || attrs->axis >= data->type.rank)
        return;
    value *sizes = build_part_sizes(b, call->inputs[1], data->type.shape[wrap_axis(attrs->axis, data->type.rank)]);
    int64_t count = sizes ? sizes->type.shape[0].constant : 0;
    if (count == 0 || count > MAX_LISTED_ITEMS)
        return;
    value **items = value_array(b, count);
    build_node(b, "Split", &(split_attrs){attrs->axis}, VALUE_LIST(data, sizes), items, (int32_t)count);
    for (int64_t i = 0; !call->inputs[1] && !attrs->keep_dims && i < count; i++)
        items[i] = BUILD(b, "Squeeze", items[i], BUILD_INTS(b, attrs->axis));
    call->outputs[0] = build_value(b, "SequenceConstruct", NULL, items, (int32_t)count);
}

static bool is_optional(const value *input)
{
    return input && input->type.dtype & DTYPE_OPTIONAL;
}

static void expand_has_element(builder *b, const expansion_call *call)
{
    if (!is_optional(call->inputs[0]))
        call->outputs[0] = build_scalar(b, CLIKA_BOOL, call->inputs[0] != NULL);
}

static void expand_get_element(builder *b, const expansion_call *call)
{
    (void)b;
    if (!is_optional(call->inputs[0]))
        call->outputs[0] = call->inputs[0];
}

const expansion sequence_expansions[] = {
    {"ConcatFromSequence", expand_concat},
    {"OptionalGetElement", expand_get_element},
    {"OptionalHasElement", expand_has_element},
    {"SequenceAt", expand_at},
    {"SequenceInsert", expand_insert},
    {"SplitToSequence", expand_split},
    {0},
};
