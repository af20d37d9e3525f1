#include "graph/onnx/type_proto.h"

#include "graph/onnx/tensor_proto.h"

static clika_dim_domain read_dimension(arena *memory, const ClikaPb__Dimension *proto)
{
    int64_t size = proto->dim_value;
    if (proto->has_dim_value && size >= 0)
        return (clika_dim_domain){CLIKA_DIM_FIXED, size, size, size, ""};
    clika_dim_domain domain = CLIKA_DIM_DOMAIN_INIT;
    domain.name = arena_format(memory, "%s", proto->dim_param);
    return domain;
}

static clika_status read_tensor_type(arena *memory, const ClikaPb__TensorType *type, clika_port *port,
                                     clika_error *error)
{
    if (type->elem_type)
        TRY(check_data_type(type->elem_type, error));
    port->dtype = (clika_dtype)type->elem_type;
    if (!type->shape)
        return CLIKA_OK;

    size_t rank = type->shape->n_dim;
    if (rank > CLIKA_MAX_RANK)
        return error_set(error, CLIKA_UNSUPPORTED, "it has %zu axes, and the limit is %d", rank, CLIKA_MAX_RANK);
    clika_dim_domain *dims = ARENA_ARRAY(memory, clika_dim_domain, rank);
    for (size_t axis = 0; axis < rank; axis++)
        dims[axis] = read_dimension(memory, type->shape->dim[axis]);
    port->rank = (int32_t)rank;
    port->dims = dims;
    return CLIKA_OK;
}

static clika_status read_map_type(arena *memory, const ClikaPb__MapType *type, clika_port *port, clika_error *error)
{
    clika_tensor keys = {(clika_dtype)type->key_type, 1};
    if (!dtype_in(keys.dtype, TYPE(I64) | TYPE(STRING)) || !type->value_type || !type->value_type->tensor_type)
        return error_set(error, CLIKA_UNSUPPORTED, "a map must go from i64 or string keys to plain values");
    TRY(read_tensor_type(memory, type->value_type->tensor_type, port, error));
    /* Each value is one element, whichever shape the file gives that. */
    port->rank = 0;
    port->kind = CLIKA_PORT_MAP;
    port->keys = arena_copy(memory, &keys, 1, sizeof keys);
    return CLIKA_OK;
}

static const char *unsupported_type_name(const ClikaPb__Type *type)
{
    if (type->map_type)
        return "maps inside sequences and optionals";
    if (type->opaque_type)
        return "opaque types";
    if (type->sparse_tensor_type)
        return "sparse inputs";
    return type->sequence_type || type->optional_type ? "nested sequences and optionals" : NULL;
}

clika_status read_type(arena *memory, const ClikaPb__Type *type, clika_port *port, clika_error *error)
{
    port->rank = RANK_UNKNOWN;
    if (type && type->optional_type) {
        port->kind = CLIKA_PORT_OPTIONAL_TENSOR;
        type = type->optional_type->elem_type;
    }
    if (type && type->sequence_type) {
        port->kind = port->kind == CLIKA_PORT_TENSOR ? CLIKA_PORT_SEQUENCE : CLIKA_PORT_OPTIONAL_SEQUENCE;
        type = type->sequence_type->elem_type;
    }
    if (!type)
        return CLIKA_OK;
    if (type->map_type && port->kind == CLIKA_PORT_TENSOR)
        return read_map_type(memory, type->map_type, port, error);
    const char *unsupported = unsupported_type_name(type);
    if (unsupported)
        return error_set(error, CLIKA_UNSUPPORTED, "%s are not supported", unsupported);
    return type->tensor_type ? read_tensor_type(memory, type->tensor_type, port, error) : CLIKA_OK;
}
