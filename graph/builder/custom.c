#include "graph/builder/custom.h"

#include <string.h>

#include "graph/ir/constants.h"
#include "spec/base/integers.h"

/* ---- Attributes ---- */

static const char *const *list_strings(builder *b, const attribute *source)
{
    const clika_string *strings = source->value.data;
    size_t count = (size_t)tensor_count(&source->value);
    const char **list = ARENA_ARRAY(b->graph->lasting, const char *, count);
    for (size_t i = 0; i < count; i++) {
        list[i] = strings[i].data;
        if (strlen(list[i]) != strings[i].size)
            builder_fail(b, CLIKA_UNSUPPORTED, "attribute \"%s\" lists a string that holds a NUL", source->name);
    }
    return list;
}

static const clika_tensor *aligned_tensor(arena *memory, tensor contents)
{
    contents.data = arena_copy(memory, contents.data, tensor_bytes(&contents), 1);
    return arena_copy(memory, (clika_tensor[]){tensor_to_public(&contents)}, 1, sizeof(clika_tensor));
}

static clika_attribute public_attribute(builder *b, const attribute *source)
{
    clika_attribute result = {source->name, (clika_attribute_kind)source->kind};
    const tensor *contents = &source->value;
    switch (source->kind) {
    case ATTRIBUTE_FLOAT:
        result.real = *(const float *)contents->data;
        break;
    case ATTRIBUTE_INT:
        result.integer = *(const int64_t *)contents->data;
        break;
    case ATTRIBUTE_STRING:
        result.data = ((const clika_string *)contents->data)->data;
        result.count = ((const clika_string *)contents->data)->size;
        break;
    case ATTRIBUTE_TENSOR:
        result.data = aligned_tensor(b->graph->lasting, *contents);
        break;
    case ATTRIBUTE_FLOATS:
    case ATTRIBUTE_INTS:
    case ATTRIBUTE_STRINGS:
        result.data = source->kind == ATTRIBUTE_STRINGS ? (const void *)list_strings(b, source) : contents->data;
        result.count = (size_t)tensor_count(contents);
        break;
    default:
        builder_fail(b, CLIKA_UNSUPPORTED, "attribute \"%s\" is of a kind that a host's operator cannot take",
                     source->name);
    }
    return result;
}

static void take_attributes(builder *b, const model_node *source, custom_attrs *attrs)
{
    clika_attribute *list = ARENA_ARRAY(b->graph->lasting, clika_attribute, source->attribute_count);
    attrs->attributes = list;
    for (size_t i = 0; i < source->attribute_count; i++) {
        if (source->attributes[i].kind != ATTRIBUTE_EMPTY)
            list[attrs->attribute_count++] = public_attribute(b, &source->attributes[i]);
    }
}

/* ---- Trying shapes ---- */

typedef struct probe {
    custom_attrs *attrs;
    value *const *inputs;
    int32_t input_count, output_count;
    bool ranks_known;
    clika_tensor *tried; /* the inputs, as they were last */
} probe;

/* In place of a number: each extent at the opt shapes. */
enum { TYPICAL = -1 };

/* Gives each extent the nearest value to `wanted` that it can take. False if no tensors can have those shapes. */
static bool shape_inputs(const probe *job, int32_t unknown_rank, int64_t wanted)
{
    for (int32_t i = 0; i < job->input_count; i++) {
        job->tried[i] = custom_input(NULL);
        if (!job->inputs[i])
            continue;
        const tensor_type *type = &job->inputs[i]->type;
        tensor input = {type->dtype, type->rank == RANK_UNKNOWN ? unknown_rank : type->rank,
                        .data = (void *)type->data};
        for (int32_t axis = 0; axis < input.rank; axis++) {
            if (type->rank == RANK_UNKNOWN) {
                input.shape[axis] = max_i64(wanted, 1);
                continue;
            }
            interval range = extent_range(type->shape[axis]);
            int64_t size = wanted == TYPICAL ? extent_typical(type->shape[axis]) : wanted;
            input.shape[axis] = max_i64(clamp_i64(size, range.min, range.max), 0);
        }
        if (!shape_is_valid(input.dtype, input.rank, input.shape))
            return false;
        job->tried[i] = custom_input(&input);
    }
    return true;
}

static clika_status try_shapes(const probe *job, int32_t unknown_rank, int64_t wanted, clika_tensor *outputs,
                               clika_error *error)
{
    if (!shape_inputs(job, unknown_rank, wanted))
        return error_set(error, CLIKA_INVALID_INPUT, "its inputs are too large");
    clika_custom_call call = custom_call(job->attrs, job->tried, job->input_count, job->output_count);
    return ask_for_shapes(job->attrs->host, &call, outputs, error);
}

/* Whether the host failed, rather than refused the shapes. */
static bool ends_compile(clika_status status)
{
    return status == CLIKA_CANCELLED || status == CLIKA_OUT_OF_MEMORY;
}

/* Types are needed even if the typical shapes are refused, as where an extent is free, or in a branch not taken. */
static clika_status find_accepted_shapes(const probe *job, clika_tensor *outputs, clika_error *error)
{
    static const int32_t ranks[] = {2, 1, 3, 4, 5, 0};
    static const int64_t extents[] = {TYPICAL, 1, 2, 3, 4};
    size_t count = job->attrs->shapes_vary ? COUNT_OF(extents) * (job->ranks_known ? 1 : COUNT_OF(ranks)) : 1;
    clika_status first = try_shapes(job, ranks[0], extents[0], outputs, error);
    if (first == CLIKA_OK || ends_compile(first))
        return first;
    for (size_t i = 1; i < count; i++) {
        clika_error later;
        clika_status status =
            try_shapes(job, ranks[i / COUNT_OF(extents)], extents[i % COUNT_OF(extents)], outputs, &later);
        if (status == CLIKA_OK)
            return status;
        if (ends_compile(status))
            return error_set(error, status, "%s", later.message);
    }
    if (count > 1)
        error_append(error, " (on shapes that compiling tried; opt shapes that it takes may be missing)");
    return first;
}

static bool inputs_are_bounded(const probe *job)
{
    for (int32_t i = 0; job->ranks_known && i < job->input_count; i++) {
        const tensor_type *type = job->inputs[i] ? &job->inputs[i]->type : &(tensor_type){0};
        for (int32_t axis = 0; axis < type->rank; axis++) {
            if (extent_range(type->shape[axis]).max >= MAX_TENSOR_BYTES)
                return false;
        }
    }
    return job->ranks_known;
}

/* Takes one end of each range from the largest inputs or the smallest. It stays open if the host refuses them. */
static clika_status narrow_to_corner(const probe *job, bool largest, custom_output *expected, clika_error *error)
{
    clika_tensor outputs[MAX_CUSTOM_OPERANDS];
    clika_status status = try_shapes(job, 0, largest ? MAX_TENSOR_BYTES : 0, outputs, error);
    if (status != CLIKA_OK)
        return ends_compile(status) ? status : CLIKA_OK;
    for (int32_t i = 0; i < job->output_count; i++) {
        for (int32_t axis = 0; axis < expected[i].rank; axis++)
            *(largest ? &expected[i].extents[axis].max : &expected[i].extents[axis].min) = outputs[i].shape[axis];
        TRY(check_custom_output(&expected[i], i, &outputs[i], error));
    }
    return CLIKA_OK;
}

static clika_status describe_outputs(const probe *job, custom_output *expected, clika_error *error)
{
    clika_tensor accepted[MAX_CUSTOM_OPERANDS];
    TRY(find_accepted_shapes(job, accepted, error));
    bool vary = job->attrs->shapes_vary;
    for (int32_t i = 0; i < job->output_count; i++) {
        expected[i] = (custom_output){accepted[i].dtype, job->ranks_known ? accepted[i].rank : RANK_UNKNOWN};
        for (int32_t axis = 0; axis < expected[i].rank; axis++) {
            int64_t size = accepted[i].shape[axis];
            expected[i].extents[axis] = vary ? (interval){0, MAX_TENSOR_BYTES} : (interval){size, size};
        }
    }
    if (!vary || !(job->attrs->host->flags & CLIKA_CUSTOM_MONOTONIC) || !inputs_are_bounded(job))
        return CLIKA_OK;
    TRY(narrow_to_corner(job, false, expected, error));
    TRY(narrow_to_corner(job, true, expected, error));
    for (int32_t i = 0; i < job->output_count; i++)
        TRY(check_custom_output(&expected[i], i, &accepted[i], error));
    return CLIKA_OK;
}

/* ---- The node ---- */

static void take_inputs(builder *b, probe *job)
{
    for (int32_t i = 0; i < job->input_count; i++) {
        value *input = job->inputs[i];
        if (!input)
            continue;
        if (dtype_is_container(input->type.dtype))
            builder_fail(b, CLIKA_UNSUPPORTED, "input %d is no plain tensor, as those of a host's operator must be", i);
        if (is_constant(input))
            constant_data(b->graph, input);
        job->attrs->constant_inputs |= (uint64_t)(input->type.data != NULL) << i;
        job->attrs->shapes_vary |= !type_is_fixed(&input->type);
        job->ranks_known &= input->type.rank != RANK_UNKNOWN;
    }
}

value **build_custom(builder *b, const custom_operator *custom, const model_node *source, value *const *inputs)
{
    if (max_i64(source->input_count, source->output_count) > MAX_CUSTOM_OPERANDS) {
        builder_fail(b, CLIKA_UNSUPPORTED, "a host's operator has at most %d inputs, and as many outputs",
                     MAX_CUSTOM_OPERANDS);
        return NULL;
    }
    /* A function's optional input may be absent at the end, where the builder drops it. */
    int32_t input_count = source->input_count;
    while (input_count > 0 && !inputs[input_count - 1])
        input_count--;
    custom_output *expected = ARENA_ARRAY(b->graph->lasting, custom_output, (size_t)source->output_count);
    custom_attrs *attrs = ARENA_NEW(b->graph->memory, custom_attrs);
    *attrs = (custom_attrs){&custom->host, .outputs = expected};
    probe job = {attrs, inputs, input_count, source->output_count, .ranks_known = true};
    job.tried = ARENA_ARRAY(b->graph->memory, clika_tensor, (size_t)input_count);
    take_attributes(b, source, attrs);
    take_inputs(b, &job);
    if (b->status != CLIKA_OK)
        return NULL;

    clika_error error;
    clika_status status = describe_outputs(&job, expected, &error);
    if (status != CLIKA_OK)
        builder_fail(b, status, "%s", error.message);
    value **outputs = value_array(b, source->output_count);
    build_operator(b, &custom->schema, attrs, inputs, input_count, outputs, source->output_count);
    return outputs;
}
