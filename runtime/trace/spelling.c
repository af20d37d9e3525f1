/* Refuses misspelt names in a call. An exporter's file has none, but a host types its own. */
#include <string.h>

#include "runtime/trace/trace.h"
#include "spec/operators/constant.h"
#include "spec/schema.h"
#include "spec/text/spelling.h"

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

clika_status check_attribute_names(arena *memory, const model_node *call, clika_error *error)
{
    const op_schema *schema = strcmp(call->op, "Constant") == 0 ? &constant_schema : find_schema(call->op);
    attribute_reader reader = model_node_reader(call, memory, NULL);
    const attribute *unread = schema_read(schema, &reader, arena_alloc(memory, 1, schema->attrs_size));
    if (!unread)
        return CLIKA_OK;

    nearest_name search = {unread->name};
    reader = model_node_reader(call, memory, NULL);
    reader.spelling = &search;
    (void)schema_read(schema, &reader, arena_alloc(memory, 1, schema->attrs_size));
    if (search.found && strcmp(search.found, unread->name) == 0)
        return error_set(error, CLIKA_INVALID_ARGUMENT, "%s is given \"%s\" twice", call->op, unread->name);
    error_set(error, CLIKA_INVALID_ARGUMENT, "%s has no attribute \"%.200s\"", call->op, unread->name);
    return nearest_name_suggest(&search, CLIKA_INVALID_ARGUMENT, error);
}
