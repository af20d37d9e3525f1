#include "spec/attributes.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "spec/base/integers.h"

static void record_fault(attribute_reader *reader, clika_status status, const char *format, va_list arguments)
{
    if (reader->status != CLIKA_OK)
        return;
    char message[sizeof reader->error->message];
    vsnprintf(message, sizeof message, format, arguments);
    reader->status = error_set(reader->error, status, "%s", message);
}

void reject_attributes(attribute_reader *reader, clika_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    record_fault(reader, status, format, arguments);
    va_end(arguments);
}

void reject_value(attribute_reader *reader, const char *format, ...)
{
    reader->unknown_value |= reader->status == CLIKA_OK;
    va_list arguments;
    va_start(arguments, format);
    record_fault(reader, CLIKA_UNSUPPORTED, format, arguments);
    va_end(arguments);
}

static const attribute *find_by_name(attribute_reader *reader, const char *name)
{
    if (reader->spelling)
        nearest_name_offer(reader->spelling, name);
    for (size_t i = 0; i < reader->attribute_count; i++) {
        if (strcmp(reader->attributes[i].name, name) != 0)
            continue;
        if (reader->asked)
            reader->asked[i] = true;
        return reader->attributes[i].kind == ATTRIBUTE_EMPTY ? NULL : &reader->attributes[i];
    }
    return NULL;
}

const attribute *find_attribute(attribute_reader *reader, const char *name, attribute_kind kind)
{
    const attribute *found = find_by_name(reader, name);
    if (!found || found->kind == kind)
        return found;
    reject_attributes(reader, CLIKA_INVALID_MODEL, "attribute \"%s\" has the wrong type", name);
    return NULL;
}

bool has_attribute(attribute_reader *reader, const char *name)
{
    return find_by_name(reader, name) != NULL;
}

void require_attribute(attribute_reader *reader, const char *name)
{
    if (!has_attribute(reader, name))
        reject_attributes(reader, CLIKA_INVALID_MODEL, "attribute \"%s\" is missing", name);
}

int64_t read_int(attribute_reader *reader, const char *name, int64_t fallback)
{
    const attribute *found = find_attribute(reader, name, ATTRIBUTE_INT);
    return found ? tensor_integer(&found->value, 0) : fallback;
}

int64_t read_int_within(attribute_reader *reader, const char *name, int64_t fallback, int64_t low, int64_t high)
{
    int64_t value = read_int(reader, name, fallback);
    if (!has_attribute(reader, name) || (value >= low && value <= high))
        return value;
    reject_attributes(reader, CLIKA_INVALID_MODEL, "attribute \"%s\" is %" PRId64 ", outside %" PRId64 "..%" PRId64,
                      name, value, low, high);
    return fallback;
}

int64_t read_mode(attribute_reader *reader, const char *name, int64_t fallback, int64_t low, int64_t high)
{
    int64_t value = read_int(reader, name, fallback);
    if (value == fallback || (value >= low && value <= high))
        return value;
    reject_value(reader, "attribute \"%s\" cannot be %" PRId64, name, value);
    return fallback;
}

bool read_flag(attribute_reader *reader, const char *name, bool fallback)
{
    return read_mode(reader, name, fallback, 0, 1) != 0;
}

float read_float(attribute_reader *reader, const char *name, float fallback)
{
    const attribute *found = find_attribute(reader, name, ATTRIBUTE_FLOAT);
    return found ? (float)tensor_number(&found->value, 0) : fallback;
}

const char *read_string(attribute_reader *reader, const char *name, const char *fallback)
{
    const attribute *found = find_attribute(reader, name, ATTRIBUTE_STRING);
    return found ? ((const clika_string *)found->value.data)->data : fallback;
}

int_list read_ints(attribute_reader *reader, const char *name)
{
    int_list list = {0};
    const attribute *found = find_attribute(reader, name, ATTRIBUTE_INTS);
    int64_t count = found ? tensor_count(&found->value) : 0;
    if (count > (int64_t)COUNT_OF(list.at)) {
        reject_attributes(reader, CLIKA_UNSUPPORTED, "attribute \"%s\" is for more than %d axes", name, CLIKA_MAX_RANK);
        return list;
    }
    for (; list.count < count; list.count++)
        list.at[list.count] = tensor_integer(&found->value, list.count);
    return list;
}

clika_dtype read_dtype(attribute_reader *reader, const char *name, clika_dtype fallback)
{
    int64_t code = read_int_within(reader, name, 0, 0, INT32_MAX);
    if (code == 0)
        return fallback;
    if (dtype_in((clika_dtype)code, TYPES_ALL))
        return (clika_dtype)code;
    reject_attributes(reader, CLIKA_UNSUPPORTED, "attribute \"%s\": data type %" PRId64 " is not supported", name,
                      code);
    return fallback;
}

int read_choice(attribute_reader *reader, const char *name, const char *const *choices)
{
    const char *chosen = read_string(reader, name, choices[0]);
    for (int i = 0; choices[i]; i++) {
        if (strcmp(choices[i], chosen) == 0)
            return i;
    }
    reject_value(reader, "attribute \"%s\" cannot be \"%s\"", name, chosen);
    return 0;
}

const tensor *read_as_tensor(attribute_reader *reader, const char *name)
{
    const attribute *found = find_by_name(reader, name);
    if (!found)
        return NULL;
    if (found->kind != ATTRIBUTE_GRAPH && found->kind >= ATTRIBUTE_FLOAT && found->kind <= ATTRIBUTE_STRINGS)
        return &found->value;
    reject_attributes(reader, CLIKA_INVALID_MODEL, "attribute \"%s\" has the wrong type", name);
    return NULL;
}

void attribute_as_input(attribute_reader *reader, const char *name, int32_t input)
{
    const tensor *given = read_as_tensor(reader, name);
    if (given)
        reader->added_inputs[input] = given;
}

void insert_absent_input(attribute_reader *reader, int32_t input)
{
    reader->inserted_input = input;
}
