/* Refuses misspelt names in a call. An exporter's file has none, but a host types its own. */
#include <string.h>

#include "runtime/trace/trace.h"
#include "spec/base/integers.h"
#include "spec/schema.h"
#include "spec/text/spelling.h"

/* Attributes that some operator has, and that its schema does not always need to read. */
static const char *const unread_attributes[] = {"accuracy_level",
                                                "hidden_size",
                                                "is_packed_batching",
                                                "locale",
                                                "mask_index_type",
                                                "pads",
                                                "ratio",
                                                "rotary_embedding_dim",
                                                "scale",
                                                "seed",
                                                "softmax_precision",
                                                "sorted",
                                                "stash_type",
                                                "weights"};

clika_status check_operator_name(const char *op, clika_error *error)
{
    if (operator_is_built_in(op))
        return CLIKA_OK;
    nearest_name search = {op};
    for (size_t i = 0; schema_at(i); i++) {
        if (operator_is_built_in(schema_at(i)->name))
            nearest_name_offer(&search, schema_at(i)->name);
    }
    error_set(error, CLIKA_UNSUPPORTED, "there is no operator \"%.200s\"", op);
    return nearest_name_suggest(&search, CLIKA_UNSUPPORTED, error);
}

static bool is_listed(const char *name, const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (strcmp(name, names[i]) == 0)
            return true;
    }
    return false;
}

static clika_status check_attribute_name(const attribute_reader *reader, const char *op, const char *name,
                                         clika_error *error)
{
    if (is_listed(name, reader->names, reader->name_count) ||
        is_listed(name, unread_attributes, COUNT_OF(unread_attributes)))
        return CLIKA_OK;
    nearest_name search = {name};
    for (size_t i = 0; i < reader->name_count; i++)
        nearest_name_offer(&search, reader->names[i]);
    error_set(error, CLIKA_INVALID_ARGUMENT, "%s has no attribute \"%.200s\"", op, name);
    return nearest_name_suggest(&search, CLIKA_INVALID_ARGUMENT, error);
}

clika_status check_attribute_names(arena *memory, const model_node *call, clika_error *error)
{
    /* Constant has no schema, and refuses a call without a value by itself. */
    const op_schema *schema = find_schema(call->op);
    if (!schema || call->attribute_count == 0)
        return CLIKA_OK;
    attribute_reader reader = {call->opset,        call->input_count,     call->output_count,
                               call->attributes,   call->attribute_count, memory,
                               .notes_names = true};
    if (schema->read)
        schema->read(&reader, arena_alloc(memory, 1, schema->attrs_size));
    for (size_t i = 0; i < call->attribute_count; i++)
        TRY(check_attribute_name(&reader, call->op, call->attributes[i].name, error));
    return CLIKA_OK;
}
