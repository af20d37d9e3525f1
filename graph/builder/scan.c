/* Scan and SequenceMap, as loops. */
#include <string.h>

#include "graph/builder/control_flow.h"
#include "graph/builder/stacks.h"
#include "spec/operators/movement.h"
#include "spec/operators/sequences.h"

/* What the bodies made here need to know about the node that they stand for. */
typedef struct iteration {
    const control_flow_attrs *attrs;
    const body *recipe;
    value *const *inputs; /* of the node */
} iteration;

static int64_t listed(const tensor *list, int32_t index)
{
    return list && index < tensor_count(list) ? tensor_integer(list, index) : 0;
}

static value *length_along(builder *b, value *source, int64_t axis)
{
    return BUILD(b, "Gather", BUILD(b, "Shape", source), build_scalar(b, CLIKA_I64, (double)axis));
}

/* ---- Scan ---- */

static int32_t state_count(const iteration *scan)
{
    return scan->recipe->input_count - (int32_t)scan->attrs->scan_input_count;
}

static void build_scan_step(const body *self, builder *b, value *const *inputs, value **outputs)
{
    const iteration *scan = self->context;
    int32_t states = state_count(scan);
    value **arguments = value_array(b, scan->recipe->input_count);
    memcpy(arguments, inputs + 2, (size_t)states * sizeof(value *));
    for (int32_t i = 0; i < scan->attrs->scan_input_count; i++) {
        bool backward = listed(scan->attrs->input_directions, i) != 0;
        value *index = backward ? BUILD(b, "Sub", build_scalar(b, CLIKA_I64, -1), inputs[0]) : inputs[0];
        gather_attrs along = {.axis = listed(scan->attrs->input_axes, i)};
        arguments[states + i] = BUILD_WITH(b, "Gather", &along, scan->inputs[states + i], index);
    }
    outputs[0] = inputs[1];
    scan->recipe->build(scan->recipe, b, arguments, outputs + 1);
}

static void build_unbatched_scan(const body *self, builder *b, value *const *inputs, value **outputs)
{
    iteration scan = *(const iteration *)self->context;
    scan.inputs = inputs;
    int32_t states = state_count(&scan);
    value **loop_inputs = value_array(b, 2 + states);
    loop_inputs[0] = length_along(b, inputs[states], listed(scan.attrs->input_axes, 0));
    memcpy(loop_inputs + 2, inputs, (size_t)states * sizeof(value *));
    build_loop(b, &(body){build_scan_step, &scan, 2 + states, 1 + self->output_count}, loop_inputs, outputs);
    for (int32_t i = 0; i < self->output_count - states; i++) {
        value *stack = outputs[states + i];
        if (listed(scan.attrs->output_directions, i) != 0)
            stack = build_reversed_stack(b, stack);
        outputs[states + i] = build_stack_along(b, stack, listed(scan.attrs->output_axes, i));
    }
}

/* Scans only as many steps as the last input says, and fills the outputs up with zeros. */
static void build_shortened_scan(const body *self, builder *b, value *const *inputs, value **outputs)
{
    const body *whole = self->context;
    int32_t states = state_count(whole->context);
    value *zero = BUILD_INTS(b, 0);
    value *steps = build_dimension(b, inputs[states], 0);
    value *length = build_reshape(b, inputs[whole->input_count], BUILD_INTS(b, 1));
    /* Split refuses a length that is out of range. */
    value *sizes = BUILD(b, "Concat", length, BUILD(b, "Sub", steps, length));
    value **shortened = value_array(b, whole->input_count + 1);
    memcpy(shortened, inputs, (size_t)states * sizeof(value *));
    for (int32_t i = states; i < whole->input_count; i++)
        build_node(b, "Split", NULL, VALUE_LIST(inputs[i], sizes), shortened + i, 2);
    whole->build(whole, b, shortened, outputs);
    for (int32_t i = states; i < self->output_count; i++) {
        value *missing = BUILD(b, "Sub", steps, build_dimension(b, outputs[i], 0));
        outputs[i] = BUILD(b, "Pad", outputs[i], BUILD(b, "Concat", zero, missing), NULL, zero);
    }
}

void build_scan(builder *b, const control_flow_attrs *attrs, const body *recipe, value *lengths, value *const *inputs,
                value **outputs)
{
    iteration scan = {attrs, recipe};
    body unbatched = {build_unbatched_scan, &scan, recipe->input_count, recipe->output_count};
    if (recipe->output_count < state_count(&scan)) {
        builder_fail(b, CLIKA_INVALID_MODEL, "its body has too few outputs");
        return;
    }
    if (!attrs->batched) {
        build_unbatched_scan(&unbatched, b, inputs, outputs);
        return;
    }
    /* A scan over the batch, with no state, whose body is the scan of one item. */
    require_dtype(b, lengths, CLIKA_I64, "sequence_lens");
    body shortened = {build_shortened_scan, &unbatched, recipe->input_count + 1, recipe->output_count};
    const body *item = lengths ? &shortened : &unbatched;
    value **batches = value_array(b, shortened.input_count);
    memcpy(batches, inputs, (size_t)recipe->input_count * sizeof(value *));
    batches[recipe->input_count] = lengths;
    build_scan(b, &(control_flow_attrs){.scan_input_count = item->input_count}, item, NULL, batches, outputs);
}

/* ---- SequenceMap ---- */

static void build_map_step(const body *self, builder *b, value *const *inputs, value **outputs)
{
    const iteration *mapping = self->context;
    const body *recipe = mapping->recipe;
    value **arguments = value_array(b, recipe->input_count);
    for (int32_t i = 0; i < recipe->input_count; i++) {
        value *source = mapping->inputs[i];
        arguments[i] = dtype_is_container(source->type.dtype) ? BUILD(b, "SequenceAt", source, inputs[0]) : source;
    }
    outputs[0] = inputs[1];
    recipe->build(recipe, b, arguments, outputs + 1);
    builder_fill_placeholders(b, outputs + 1, recipe->output_count);
    for (int32_t i = 2; i < self->input_count; i++)
        outputs[i - 1] = BUILD(b, "SequenceInsert", inputs[i], outputs[i - 1]);
}

void build_sequence_map(builder *b, const body *recipe, value *const *inputs, value **outputs)
{
    iteration mapping = {.recipe = recipe, .inputs = inputs};
    value **loop_inputs = value_array(b, 2 + recipe->output_count);
    loop_inputs[0] = BUILD(b, "SequenceLength", inputs[0]);

    /* Only the body knows the types of the lists to start from, so a first loop that never runs finds them. */
    value **probes = value_array(b, recipe->output_count);
    value *never[] = {build_scalar(b, CLIKA_I64, 0), NULL};
    build_loop(b, &(body){build_map_step, &mapping, 2, 1 + recipe->output_count}, never, probes);
    for (int32_t i = 0; i < recipe->output_count; i++)
        build_node(b, "SequenceEmpty", &(empty_attrs){probes[i]->type.dtype}, NULL, 0, &loop_inputs[2 + i], 1);

    body step = {build_map_step, &mapping, 2 + recipe->output_count, 1 + recipe->output_count};
    build_loop(b, &step, loop_inputs, outputs);
}
