/* Reads an operator's signature, and checks types against it. */
#include <string.h>

#include "spec/schema.h"

enum { TYPE_VARIABLES = 3 };

typedef struct parameter {
    const char *name; /* without seq( ) */
    size_t length;
    bool sequence, optional, variadic;
} parameter;

/* Reads the parameter at *cursor. False at the end of its list; a variadic one never ends. */
static bool next_parameter(const char **cursor, parameter *result)
{
    const char *at = *cursor + strspn(*cursor, " ,");
    if (*at == '\0' || *at == '-')
        return false;
    result->sequence = strncmp(at, "seq(", 4) == 0;
    result->name = result->sequence ? at + 4 : at;
    result->length = strcspn(result->name, " ,?.)");
    const char *suffix = result->name + result->length + result->sequence;
    result->optional = *suffix == '?';
    result->variadic = suffix[result->optional] == '.';
    if (!result->variadic)
        *cursor = suffix + result->optional;
    return true;
}

static const char *output_list(const op_schema *schema)
{
    return strchr(schema->signature, '>') + 1;
}

static bool is_named(const parameter *given, const char *name)
{
    return strncmp(given->name, name, given->length) == 0 && name[given->length] == '\0';
}

/* 0, 1 or 2 for T, U or V; otherwise -1. */
static int type_variable(const parameter *given)
{
    return given->length == 1 && given->name[0] >= 'T' && given->name[0] <= 'V' ? given->name[0] - 'T' : -1;
}

clika_dtype schema_widen(const op_schema *schema, clika_dtype dtype)
{
    if (schema->widen & WIDEN_PACKED && dtype_in(dtype, TYPES_PACKED)) {
        clika_dtype integer = dtype_in(dtype, TYPE(I4) | TYPE(I2)) ? CLIKA_I8 : CLIKA_U8;
        dtype = dtype_in(dtype, TYPES_PACKED_FLOAT) ? CLIKA_F32 : integer;
    }
    if (schema->widen & WIDEN_FLOATS && dtype_in(dtype, TYPES_FLOAT))
        return CLIKA_F64;
    if (schema->widen & WIDEN_HALVES && dtype_in(dtype, TYPES_HALF))
        return CLIKA_F32;
    if (schema->widen & WIDEN_INTEGERS && dtype_in(dtype, TYPES_INTEGER))
        return CLIKA_I64;
    return dtype;
}

static bool accepts(const op_schema *schema, const parameter *formal, clika_dtype dtype)
{
    const dtype_set variables[TYPE_VARIABLES] = {schema->t, schema->u, schema->v};
    int variable = type_variable(formal);
    dtype_set allowed = TYPES_INDEX;
    if (variable >= 0)
        allowed = variables[variable] ? variables[variable] : TYPES_ALL;
    else if (!is_named(formal, "index"))
        allowed = (dtype_set)1 << dtype_from_name(formal->name, formal->length);
    if (dtype_in(dtype, allowed))
        return true;
    /* A node that was widened is checked again. */
    for (clika_dtype narrow = 0; narrow < 32; narrow++) {
        if (dtype_in(narrow, allowed) && schema_widen(schema, narrow) == dtype)
            return true;
    }
    return false;
}

static clika_status check_input(const op_schema *schema, const parameter *formal, int32_t index, clika_dtype dtype,
                                clika_dtype *variables, clika_error *error)
{
    if (!dtype)
        return formal->optional ? CLIKA_OK : error_set(error, CLIKA_INVALID_MODEL, "input %d is missing", index);
    if (is_named(formal, "any"))
        return CLIKA_OK;
    if ((int)(dtype & DTYPE_CONTAINER) != (formal->sequence ? DTYPE_SEQUENCE : 0))
        return error_set(error, CLIKA_INVALID_MODEL, "input %d must be a %s", index,
                         formal->sequence ? "sequence" : "tensor");
    dtype = dtype_without_containers(dtype);
    if (!accepts(schema, formal, dtype))
        return error_set(error, CLIKA_UNSUPPORTED, "input %d cannot be %s", index, clika_dtype_name(dtype));
    int variable = type_variable(formal);
    if (variable < 0)
        return CLIKA_OK;
    if (variables[variable] && variables[variable] != dtype)
        return error_set(error, CLIKA_INVALID_MODEL, "input %d is %s, but an earlier one that it must match is %s",
                         index, clika_dtype_name(dtype), clika_dtype_name(variables[variable]));
    variables[variable] = dtype;
    return CLIKA_OK;
}

static clika_status check_inputs(const op_schema *schema, const clika_dtype *inputs, int32_t count,
                                 clika_dtype *variables, clika_error *error)
{
    const char *cursor = schema->signature;
    parameter formal;
    int32_t index = 0;
    for (; next_parameter(&cursor, &formal); index++) {
        TRY(check_input(schema, &formal, index, index < count ? inputs[index] : 0, variables, error));
        if (formal.variadic && index + 1 >= count)
            return CLIKA_OK;
    }
    if (index < count)
        return error_set(error, CLIKA_UNSUPPORTED, "input %d is not supported: it takes at most %d", count - 1, index);
    return CLIKA_OK;
}

clika_status schema_check_types(const op_schema *schema, const void *attrs, const clika_dtype *inputs,
                                int32_t input_count, clika_dtype *outputs, int32_t output_count, clika_error *error)
{
    clika_dtype variables[TYPE_VARIABLES] = {0};
    TRY(check_inputs(schema, inputs, input_count, variables, error));

    const char *cursor = output_list(schema);
    for (int32_t index = 0; index < output_count; index++) {
        parameter formal;
        if (!next_parameter(&cursor, &formal))
            return error_set(error, CLIKA_UNSUPPORTED, "output %d is not supported: it gives at most %d",
                             output_count - 1, index);
        clika_dtype dtype = dtype_from_name(formal.name, formal.length);
        if (type_variable(&formal) >= 0)
            dtype = variables[type_variable(&formal)];
        else if (is_named(&formal, "any"))
            dtype = inputs[0];
        else if (is_named(&formal, "*"))
            dtype = schema->output_dtype(attrs, inputs, index);
        if (!dtype)
            return error_set(error, CLIKA_UNSUPPORTED, "it does not take this combination of types");
        outputs[index] = formal.sequence ? (clika_dtype)(dtype | DTYPE_SEQUENCE) : dtype;
    }
    return CLIKA_OK;
}

static int32_t parameter_limit(const char *cursor)
{
    parameter formal;
    int32_t count = 0;
    for (; next_parameter(&cursor, &formal); count++) {
        if (formal.variadic)
            return INT32_MAX;
    }
    return count;
}

int32_t schema_input_limit(const op_schema *schema)
{
    return parameter_limit(schema->signature);
}

int32_t schema_output_limit(const op_schema *schema)
{
    return parameter_limit(output_list(schema));
}

int32_t schema_output_count(const op_schema *schema)
{
    const char *cursor = output_list(schema);
    parameter formal = {0};
    int32_t count = 0;
    while (!formal.variadic && next_parameter(&cursor, &formal))
        count++;
    return count;
}

bool schema_output_is_optional(const op_schema *schema, int32_t output)
{
    const char *cursor = output_list(schema);
    parameter formal = {0};
    for (int32_t index = 0; index <= output && !formal.variadic; index++)
        next_parameter(&cursor, &formal);
    return formal.optional;
}
