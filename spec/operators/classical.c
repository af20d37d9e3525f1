#include "spec/operators/classical.h"

#include <inttypes.h>

const tensor *read_list(attribute_reader *reader, const char *name, attribute_kind kind)
{
    const attribute *found = find_attribute(reader, name, kind);
    if (found)
        return &found->value;
    tensor *empty = ARENA_NEW(reader->memory, tensor);
    *empty = (tensor){kind == ATTRIBUTE_FLOATS ? CLIKA_F32 : CLIKA_I64, 1, {0}, empty};
    if (kind == ATTRIBUTE_STRINGS)
        empty->dtype = CLIKA_STRING;
    return empty;
}

const tensor *read_tensor_list(attribute_reader *reader, const char *name, dtype_set types, const tensor *fallback)
{
    const attribute *found = find_attribute(reader, name, ATTRIBUTE_TENSOR);
    if (!found)
        return fallback;
    if (!dtype_in(found->value.dtype, types)) {
        reject_attributes(reader, CLIKA_INVALID_MODEL, "attribute \"%s\" cannot be %s", name,
                          clika_dtype_name(found->value.dtype));
        return fallback;
    }
    tensor list = {found->value.dtype, 1, {tensor_count(&found->value)}, found->value.data};
    return arena_copy(reader->memory, &list, 1, sizeof list);
}

const tensor *read_ints_or_strings(attribute_reader *reader, const char *ints_name, const char *strings_name)
{
    const tensor *ints = read_list(reader, ints_name, ATTRIBUTE_INTS);
    const tensor *strings = read_list(reader, strings_name, ATTRIBUTE_STRINGS);
    if (!list_length(ints) == !list_length(strings))
        reject_attributes(reader, CLIKA_INVALID_MODEL, "it needs either \"%s\" or \"%s\"", ints_name, strings_name);
    return list_length(strings) ? strings : ints;
}

void require_length(attribute_reader *reader, const tensor *list, const char *name, int64_t length)
{
    if (list_length(list) != length)
        reject_attributes(reader, CLIKA_INVALID_MODEL, "attribute \"%s\" has %" PRId64 " values, and needs %" PRId64,
                          name, list_length(list), length);
}

scoring_attrs read_scoring(attribute_reader *reader, const char *ints_name)
{
    static const char *const transforms[] = {"NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT", NULL};
    scoring_attrs scoring = {.transform = (score_transform)read_choice(reader, "post_transform", transforms)};
    if (ints_name)
        scoring.labels = read_ints_or_strings(reader, ints_name, "classlabels_strings");
    return scoring;
}

clika_dtype label_dtype(const void *attrs, const clika_dtype *inputs, int32_t output)
{
    (void)inputs;
    (void)output;
    return ((const scoring_attrs *)attrs)->labels->dtype;
}
