#include "spec/schema.h"

#include <string.h>

#include "spec/base/integers.h"

#define FAMILY(schemas, kernels) extern const op_schema schemas[];
#include "spec/families.inc"
#undef FAMILY

static const op_schema *const families[] = {
#define FAMILY(schemas, kernels) schemas,
#include "spec/families.inc"
#undef FAMILY
};

const op_schema *find_schema(const char *name)
{
    for (size_t family = 0; family < COUNT_OF(families); family++) {
        for (const op_schema *schema = families[family]; schema->name; schema++) {
            if (schema->name[0] == name[0] && strcmp(schema->name, name) == 0)
                return schema;
        }
    }
    return NULL;
}

const op_schema *schema_at(size_t index)
{
    for (size_t family = 0; family < COUNT_OF(families); family++) {
        for (const op_schema *schema = families[family]; schema->name; schema++) {
            if (index-- == 0)
                return schema;
        }
    }
    return NULL;
}

const attribute *schema_read(const op_schema *schema, attribute_reader *reader, void *attrs)
{
    reader->asked = ARENA_ARRAY(reader->memory, bool, reader->attribute_count);
    if (schema->read)
        schema->read(reader, attrs);
    for (size_t i = 0; i < reader->attribute_count; i++) {
        if (!reader->asked[i] && !attribute_is_harmless(schema->name, reader->attributes[i].name))
            return &reader->attributes[i];
    }
    return NULL;
}

void *schema_new_attrs(const op_schema *schema, arena *memory)
{
    void *attrs = arena_alloc(memory, 1, schema->attrs_size);
    if (schema->activation)
        ((activation *)attrs)->kind = schema->activation;
    return attrs;
}
