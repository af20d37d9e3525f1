#include "graph/builder/node_attributes.h"

#include <string.h>

#include "spec/base/integers.h"

const attribute *attribute_named(const attribute *attributes, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++) {
        if (strcmp(attributes[i].name, name) == 0)
            return &attributes[i];
    }
    return NULL;
}

static void refuse_attribute(builder *b, const model_node *source, const attribute *unread)
{
    if (attribute_named(source->attributes, source->attribute_count, unread->name) != unread)
        builder_fail(b, CLIKA_INVALID_MODEL, "attribute \"%.200s\" is given twice", unread->name);
    else
        builder_fail(b, CLIKA_UNSUPPORTED, "attribute \"%.200s\" is not supported", unread->name);
}

static void check_counts(builder *b, const model_node *source, int64_t input_limit, int64_t output_limit)
{
    int32_t input = source->input_count - 1;
    int32_t output = source->output_count - 1;
    if (input >= input_limit)
        builder_fail(b, CLIKA_UNSUPPORTED, "input %d (\"%.200s\") is not supported: it takes at most %d", input,
                     source->inputs[input], (int)input_limit);
    if (output >= output_limit)
        builder_fail(b, CLIKA_UNSUPPORTED, "output %d (\"%.200s\") is not supported: it gives at most %d", output,
                     source->outputs[output], (int)output_limit);
}

/* The node's own input takes the place of a default, but not of an attribute. */
static void check_not_overridden(builder *b, const model_node *source, const tensor *added, int32_t input)
{
    for (size_t i = 0; i < source->attribute_count; i++) {
        if (added == &source->attributes[i].value)
            builder_fail(b, CLIKA_UNSUPPORTED, "attribute \"%s\" is not supported together with input %d",
                         source->attributes[i].name, input);
    }
}

static void move_inputs(builder *b, const model_node *source, const attribute_reader *reader, value **inputs,
                        int32_t *input_count)
{
    int32_t gap = reader->inserted_input;
    if (gap > 0 && gap < *input_count) {
        memmove(inputs + gap + 1, inputs + gap, (size_t)((*input_count)++ - gap) * sizeof(value *));
        inputs[gap] = NULL;
    }
    for (int32_t i = 0; i < MAX_MOVED_INPUTS; i++) {
        if (reader->added_inputs[i] && inputs[i]) {
            check_not_overridden(b, source, reader->added_inputs[i], i);
        } else if (reader->added_inputs[i]) {
            inputs[i] = constant_borrow(b->graph, reader->added_inputs[i]);
            *input_count = (int32_t)max_i64(*input_count, i + 1);
        }
    }
}

const void *read_node_attributes(builder *b, const op_schema *schema, const model_node *source, value **inputs,
                                 int32_t *input_count)
{
    void *attrs = schema_new_attrs(schema, b->graph->memory);
    clika_error error;
    attribute_reader reader = model_node_reader(source, b->graph->lasting, &error);
    const attribute *unread = schema_read(schema, &reader, attrs);
    if (unread)
        refuse_attribute(b, source, unread);
    /* There is no file to blame for a value that a host made up. */
    if (reader.unknown_value && b->graph->model->traced)
        reader.status = CLIKA_INVALID_MODEL;
    if (reader.status != CLIKA_OK)
        builder_fail(b, reader.status, "%s", error.message);
    check_counts(b, source, schema_input_limit(schema), schema_output_limit(schema));
    move_inputs(b, source, &reader, inputs, input_count);
    return attrs;
}

void check_function_call(builder *b, const model_function *function, const model_node *call)
{
    check_counts(b, call, (int64_t)function->body.input_count, (int64_t)function->body.output_count);
    for (size_t i = 0; i < call->attribute_count; i++) {
        const attribute *given = &call->attributes[i];
        if (!map_find_name(&function->attribute_names, given->name) && !attribute_is_harmless(call->op, given->name))
            refuse_attribute(b, call, given);
    }
}
