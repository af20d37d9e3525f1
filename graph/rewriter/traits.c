#include "graph/rewriter/traits.h"

#include <string.h>

#include "spec/base/integers.h"

static bool is_activation(const op_schema *schema)
{
    return schema->activation != ACTIVATION_NONE;
}

static bool is_elementwise(const op_schema *schema)
{
    return schema->flags & OP_ELEMENTWISE;
}

static bool has_epilogue(const op_schema *schema)
{
    return schema->epilogue != NULL;
}

static bool is_reduction(const op_schema *schema)
{
    return schema->flags & OP_REDUCES;
}

/* Each element of the output is one of the first input. */
static bool only_selects(const op_schema *schema)
{
    return schema->flags & OP_VIEW || schema->moves == INPUT(0);
}

static bool is_view(const op_schema *schema)
{
    return schema->flags & OP_VIEW;
}

schema_trait *find_trait(const char *name)
{
    static const struct {
        const char *name;
        schema_trait *holds;
    } traits[] = {
        {"activation", is_activation}, {"elementwise", is_elementwise}, {"product", has_epilogue},
        {"reduction", is_reduction},   {"selection", only_selects},     {"view", is_view},
    };
    for (size_t i = 0; i < COUNT_OF(traits); i++) {
        if (strcmp(name, traits[i].name) == 0)
            return traits[i].holds;
    }
    return NULL;
}
