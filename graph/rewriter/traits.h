/* What a pattern can ask of a schema row, in place of listing operators. */
#pragma once

#include "spec/schema.h"

typedef bool schema_trait(const op_schema *schema);

/* NULL when there is none of that name. */
schema_trait *find_trait(const char *name);
