#include "graph/builder/scope.h"

#include <string.h>

scope scope_inside(const scope *outer)
{
    scope inner = *outer;
    inner.names = (map){outer->names.memory};
    inner.outer = outer;
    return inner;
}

void scope_define(scope *names, const char *name, value *defined)
{
    if (name[0] && defined)
        *map_name_slot(&names->names, name) = defined;
}

value *scope_look_up(builder *b, const scope *names, const char *name)
{
    if (!name[0])
        return NULL;
    const model_function *function = names->function;
    for (; names; names = names->outer) {
        value *found = map_find_name(&names->names, name);
        if (found)
            return found;
    }
    for (size_t i = 0; function && i < function->body.input_count; i++) {
        if (strcmp(function->body.inputs[i].name, name) == 0)
            return NULL;
    }
    builder_fail(b, CLIKA_INVALID_MODEL, "nothing defines \"%s\"", name);
    return NULL;
}
