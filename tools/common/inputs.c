#include "tools/common/inputs.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "graph/onnx/value_proto.h"
#include "spec/types/tensor.h"
#include "tools/common/files.h"
#include "tools/common/npy.h"

static clika_status decode_value(tool *self, const char *path, clika_string bytes, const clika_port *port,
                                 clika_sequence *value)
{
    if (has_extension(path, "npz"))
        return error_set(self->error, CLIKA_UNSUPPORTED, "an archive of arrays; save each one with numpy.save");
    bool is_proto = !npy_has_magic(bytes.data, bytes.size) && !has_extension(path, "npy");
    if (is_proto && port->keys)
        return map_proto_decode(self->memory, bytes, port, value, self->error);
    if (is_proto)
        return value_proto_decode(self->memory, bytes.data, bytes.size, port->kind, value, self->error);
    if (dtype_of_port(port) & DTYPE_SEQUENCE)
        return error_set(self->error, CLIKA_UNSUPPORTED, ".npy cannot hold a %s; give a .pb file",
                         port->keys ? "map" : "sequence");
    clika_tensor *item = ARENA_NEW(self->memory, clika_tensor);
    *value = (clika_sequence){.present = true, .count = 1, .items = item};
    return npy_decode(self->memory, bytes.data, bytes.size, item, self->error);
}

clika_status read_value(tool *self, const char *path, const clika_port *port, clika_sequence *value)
{
    clika_string bytes = {0};
    TRY(read_file(self->memory, path, &bytes, self->error));
    clika_status status = decode_value(self, path, bytes, port, value);
    return status == CLIKA_OK ? status : error_prefix(self->error, status, "%s", path);
}

static bool converts(clika_dtype from, clika_dtype to)
{
    if (from == CLIKA_F64)
        return dtype_in(to, TYPES_FLOAT & ~TYPE(F64));
    return from == CLIKA_I64 && dtype_in(to, TYPES_INTEGER & ~TYPE(I64));
}

/* False when the element does not fit. */
static bool convert_element(const clika_tensor *source, int64_t index, clika_dtype dtype, void *data)
{
    if (source->dtype == CLIKA_F64) {
        double number = element_as_number(CLIKA_F64, source->data, index);
        element_set_number(dtype, data, index, number);
        return isinf(number) || !isinf(element_as_number(dtype, data, index));
    }
    int64_t integer = element_as_integer(CLIKA_I64, source->data, index);
    element_set_integer(dtype, data, index, integer);
    return element_as_integer(dtype, data, index) == integer && (integer >= 0 || dtype_in(dtype, TYPES_SIGNED));
}

static clika_status convert(tool *self, const clika_port *port, clika_tensor *item)
{
    const char *from = clika_dtype_name(item->dtype);
    const char *to = clika_dtype_name(port->dtype);
    int64_t count = shape_product(item->shape, 0, item->rank);
    size_t bytes = (size_t)dtype_bytes(port->dtype, count);
    void *data = arena_alloc_buffer(self->memory, bytes);
    for (int64_t i = 0; i < count; i++)
        if (!convert_element(item, i, port->dtype, data))
            return error_set(self->error, CLIKA_INVALID_INPUT,
                             "input \"%s\": element %" PRId64 " is %.17g, which does not fit %s", port->name, i,
                             element_as_number(item->dtype, item->data, i), to);
    tool_note(self, "input \"%s\": converted %s to %s", port->name, from, to);
    item->dtype = port->dtype;
    item->data = data;
    item->bytes = bytes;
    return CLIKA_OK;
}

clika_status read_input(tool *self, const clika_port *port, const char *path, const clika_sequence **value)
{
    clika_sequence *result = ARENA_NEW(self->memory, clika_sequence);
    TRY(read_value(self, path, port, result));
    clika_tensor *items = arena_copy(self->memory, result->items, result->count, sizeof *items);
    /* A map's first item holds its keys. */
    for (size_t i = port->kind == CLIKA_PORT_MAP; i < result->count; i++)
        if (converts(items[i].dtype, port->dtype))
            TRY(convert(self, port, &items[i]));
    result->items = items;
    *value = result;
    return CLIKA_OK;
}

clika_status read_named_inputs(tool *self, const text_list *assignments, const clika_sequence **values)
{
    for (size_t i = 0; i < assignments->count; i++) {
        size_t index = 0;
        const char *path = assignments->items[i];
        /* A model's only input needs no name. */
        if (self->inputs.count != 1 || strchr(path, '='))
            TRY(split_at_port(self->memory, &self->inputs, path, &index, &path, self->error));
        const clika_port *port = &self->inputs.items[index];
        if (values[index])
            return error_set(self->error, USAGE_ERROR, "input \"%s\" is given twice", port->name);
        TRY(read_input(self, port, path, &values[index]));
    }
    return CLIKA_OK;
}

enum { PICTURE_RANK = 4 };

static bool admits_transposed(const clika_port *port, const clika_tensor *picture, const int *permutation)
{
    for (int axis = 0; axis < PICTURE_RANK; axis++)
        if (!clika_dim_domain_admits(&port->dims[axis], picture->shape[permutation[axis]]))
            return false;
    return true;
}

static bool counts_colours(const clika_dim_domain *dim)
{
    return dim->kind == CLIKA_DIM_FIXED && dim->max <= 4;
}

static void hint_at_layout(const clika_port *port, const clika_tensor *picture, clika_error *error)
{
    if (port->rank != PICTURE_RANK || picture->rank != PICTURE_RANK)
        return;
    if (counts_colours(&port->dims[1]) && admits_transposed(port, picture, (const int[]){0, 3, 1, 2}))
        error_append(error, "; the data looks like NHWC, and the model takes NCHW: try transpose(0, 3, 1, 2)");
    else if (counts_colours(&port->dims[3]) && admits_transposed(port, picture, (const int[]){0, 2, 3, 1}))
        error_append(error, "; the data looks like NCHW, and the model takes NHWC: try transpose(0, 2, 3, 1)");
}

clika_status bind_value(clika_session *session, const clika_port *port, const clika_sequence *value, clika_error *error)
{
    if (port->kind != CLIKA_PORT_TENSOR)
        return clika_session_bind_sequence(session, port->name, value, error);
    clika_status status = clika_session_bind(session, port->name, value->items, error);
    if (status == CLIKA_OUT_OF_PROFILE)
        hint_at_layout(port, value->items, error);
    return status;
}

clika_status bind_empty_map(clika_session *session, const clika_port *port, clika_error *error)
{
    const clika_tensor items[] = {*port->keys, {port->dtype, 1}};
    return clika_session_bind_sequence(session, port->name, &(clika_sequence){true, 2, items}, error);
}
