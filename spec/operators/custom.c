#include "spec/operators/custom.h"

#include <inttypes.h>
#include <string.h>

/* ---- Calling the host ---- */

clika_tensor custom_input(const tensor *input)
{
    return input ? tensor_to_public(input) : (clika_tensor){.rank = -1};
}

clika_custom_call custom_call(const custom_attrs *attrs, const clika_tensor *inputs, int32_t input_count,
                              int32_t output_count)
{
    return (clika_custom_call){.context = attrs->host->context,
                               .attributes = attrs->attributes,
                               .attribute_count = attrs->attribute_count,
                               .inputs = inputs,
                               .input_count = (size_t)input_count,
                               .output_count = (size_t)output_count};
}

clika_status custom_outcome(const char *function, clika_status status, const clika_error *reported, clika_error *error)
{
    if (status == CLIKA_OK)
        return CLIKA_OK;
    if ((uint32_t)status > CLIKA_INTERNAL)
        return error_set(error, CLIKA_INVALID_ARGUMENT, "its %s function returned %d, which is no status", function,
                         (int)status);
    if (!reported->message[0])
        return error_set(error, status, "its %s function failed without a message", function);
    return error_set(error, status, "%.*s", (int)sizeof reported->message, reported->message);
}

static clika_status check_type(const clika_tensor *given, size_t index, clika_error *error)
{
    if (clika_dtype_bits(given->dtype) == 0)
        return error_set(error, CLIKA_INVALID_ARGUMENT, "its shape function gave output %zu no valid dtype", index);
    if (given->dtype == CLIKA_STRING)
        return error_set(error, CLIKA_UNSUPPORTED, "output %zu is of strings, which a host's operator cannot give",
                         index);
    if (given->rank < 0 || given->rank > CLIKA_MAX_RANK)
        return error_set(error, CLIKA_INVALID_ARGUMENT, "its shape function gave output %zu no rank in 0..%d", index,
                         CLIKA_MAX_RANK);
    if (!shape_is_valid(given->dtype, given->rank, given->shape))
        return error_set(error, CLIKA_INVALID_ARGUMENT, "its shape function gave output %zu the impossible shape %s",
                         index, shape_to_text(given->rank, given->shape).text);
    return CLIKA_OK;
}

clika_status ask_for_shapes(const clika_custom_operator *host, const clika_custom_call *call, clika_tensor *outputs,
                            clika_error *error)
{
    /* What the host forgets to set is then refused. */
    for (size_t i = 0; i < call->output_count; i++) {
        outputs[i] = (clika_tensor){.rank = -1};
        for (int32_t axis = 0; axis < CLIKA_MAX_RANK; axis++)
            outputs[i].shape[axis] = -1;
    }
    clika_error reported = {0};
    TRY(custom_outcome("shape", host->shape(call, outputs, &reported), &reported, error));
    for (size_t i = 0; i < call->output_count; i++)
        TRY(check_type(&outputs[i], i, error));
    return CLIKA_OK;
}

clika_status check_custom_output(const custom_output *expected, int32_t index, const clika_tensor *given,
                                 clika_error *error)
{
    if (given->dtype != expected->dtype)
        return error_set(error, CLIKA_INVALID_ARGUMENT, "output %d is %s for these shapes, and %s for others", index,
                         clika_dtype_name(given->dtype), clika_dtype_name(expected->dtype));
    if (expected->rank != RANK_UNKNOWN && given->rank != expected->rank)
        return error_set(error, CLIKA_INVALID_ARGUMENT, "output %d has rank %d for these shapes, and %d for others",
                         index, given->rank, expected->rank);
    for (int32_t axis = 0; axis < expected->rank; axis++) {
        interval range = expected->extents[axis];
        if (given->shape[axis] < range.min || given->shape[axis] > range.max)
            return error_set(error, CLIKA_INVALID_ARGUMENT,
                             "it is not monotonic: axis %d of output %d has extent %" PRId64
                             ", where the smallest inputs give %" PRId64 " and the largest %" PRId64,
                             axis, index, given->shape[axis], range.min, range.max);
    }
    return CLIKA_OK;
}

/* ---- The schema ---- */

static clika_status real_shapes(shape_context *cx)
{
    const custom_attrs *attrs = cx->attrs;
    clika_tensor inputs[MAX_CUSTOM_OPERANDS];
    for (int32_t i = 0; i < cx->input_count; i++) {
        tensor input = cx->inputs[i] ? tensor_of_type(cx->inputs[i]) : (tensor){0};
        if (!(attrs->constant_inputs >> i & 1))
            input.data = NULL;
        inputs[i] = custom_input(cx->inputs[i] ? &input : NULL);
    }
    clika_custom_call call = custom_call(attrs, inputs, cx->input_count, cx->output_count);
    clika_tensor outputs[MAX_CUSTOM_OPERANDS];
    TRY(ask_for_shapes(attrs->host, &call, outputs, cx->error));
    for (int32_t i = 0; i < cx->output_count; i++) {
        TRY(check_custom_output(&attrs->outputs[i], i, &outputs[i], cx->error));
        cx->outputs[i] = type_of_tensor((tensor[]){tensor_from_public(&outputs[i])});
        cx->outputs[i].data = NULL;
    }
    return CLIKA_OK;
}

static clika_status custom_shape(shape_context *cx)
{
    const custom_attrs *attrs = cx->attrs;
    if (!cx->pool)
        return real_shapes(cx);
    cx->needs_data = attrs->shapes_vary;
    for (int32_t i = 0; i < cx->output_count; i++) {
        const custom_output *expected = &attrs->outputs[i];
        cx->outputs[i].rank = expected->rank;
        for (int32_t axis = 0; axis < expected->rank; axis++) {
            interval range = expected->extents[axis];
            cx->outputs[i].shape[axis] =
                range.min == range.max ? extent_of(range.min) : extent_from_data(cx, range.min, range.max);
        }
    }
    return CLIKA_OK;
}

static clika_dtype custom_dtype(const void *attrs, const clika_dtype *inputs, int32_t output)
{
    (void)inputs;
    return ((const custom_attrs *)attrs)->outputs[output].dtype;
}

op_schema custom_schema(const char *name)
{
    /* The host may count on each call being made, as with a random operator. */
    return (op_schema){name,
                       "any?... -> *...",
                       .output_dtype = custom_dtype,
                       .attrs_size = sizeof(custom_attrs),
                       .shape = custom_shape,
                       .flags = OP_RANDOM};
}

bool schema_is_custom(const op_schema *schema)
{
    return schema->shape == custom_shape;
}

const custom_operator *find_custom_operator(custom_operators table, const char *name)
{
    for (size_t i = 0; i < table.count; i++) {
        if (strcmp(table.rows[i].schema.name, name) == 0)
            return &table.rows[i];
    }
    return NULL;
}
