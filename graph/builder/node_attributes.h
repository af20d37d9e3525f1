/* Reads the attributes of a file's node, and refuses a node that has anything which clika does not understand. */
#pragma once

#include "graph/builder/state.h"
#include "graph/model/model.h"

/* NULL when there is none. */
const attribute *attribute_named(const attribute *attributes, size_t count, const char *name);

/* Returns the operator's attribute struct, and puts the node's inputs in their newest form. inputs has room for
 * MAX_MOVED_INPUTS more. */
const void *read_node_attributes(builder *b, const op_schema *schema, const model_node *source, value **inputs,
                                 int32_t *input_count);

/* Refuses what the function neither declares nor refers to. */
void check_function_call(builder *b, const model_function *function, const model_node *call);
