#include "spec/operators/control_flow.h"

#include <inttypes.h>

static const struct model_graph *read_graph(attribute_reader *reader, const char *name)
{
    require_attribute(reader, name);
    const attribute *found = find_attribute(reader, name, ATTRIBUTE_GRAPH);
    return found ? found->graph : NULL;
}

static const tensor *read_list(attribute_reader *reader, const char *name)
{
    const attribute *found = find_attribute(reader, name, ATTRIBUTE_INTS);
    return found ? &found->value : NULL;
}

/* Each is 0 for forward or 1 for backward. */
static const tensor *read_directions(attribute_reader *reader, const char *name)
{
    const tensor *directions = read_list(reader, name);
    for (int64_t i = 0; directions && i < tensor_count(directions); i++) {
        int64_t direction = tensor_integer(directions, i);
        if (direction != 0 && direction != 1)
            reject_value(reader, "attribute \"%s\" cannot hold %" PRId64, name, direction);
    }
    return directions;
}

static void if_read(attribute_reader *reader, void *attrs)
{
    control_flow_attrs *control = attrs;
    control->graphs[0] = read_graph(reader, "then_branch");
    control->graphs[1] = read_graph(reader, "else_branch");
}

static void body_read(attribute_reader *reader, void *attrs)
{
    ((control_flow_attrs *)attrs)->graphs[0] = read_graph(reader, "body");
}

static void scan_read(attribute_reader *reader, void *attrs)
{
    control_flow_attrs *scan = attrs;
    body_read(reader, attrs);
    scan->batched = reader->opset < 9;
    require_attribute(reader, "num_scan_inputs");
    scan->scan_input_count = read_int_within(reader, "num_scan_inputs", 1, 1, reader->input_count - scan->batched);
    scan->input_axes = read_list(reader, "scan_input_axes");
    scan->input_directions = read_directions(reader, scan->batched ? "directions" : "scan_input_directions");
    scan->output_axes = read_list(reader, "scan_output_axes");
    scan->output_directions = read_directions(reader, "scan_output_directions");
}

const op_schema control_flow_schemas[] = {
    {"If", "bool -> any...", ATTRS(control_flow_attrs, if_read), .flags = OP_CONTROL_FLOW},
    {"Loop", "i64?, bool?, any... -> any...", ATTRS(control_flow_attrs, body_read), .flags = OP_CONTROL_FLOW},
    {"Scan", "any... -> any...", ATTRS(control_flow_attrs, scan_read), .flags = OP_CONTROL_FLOW},
    {"SequenceMap", "any... -> any...", ATTRS(control_flow_attrs, body_read), .flags = OP_CONTROL_FLOW},
    /* Gives a graph's output storage of its own. */
    {"clika.Copy", "any -> any", .shape = same_shape_rule},
    /* See graph/passes/batches.h. */
    {"clika.ForEachItem", "any... -> any...", .flags = OP_CONTROL_FLOW},
    {0},
};
