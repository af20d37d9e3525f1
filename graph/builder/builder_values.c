/* The builder's shorthands for constants, extents and casts. */
#include <string.h>

#include "graph/builder/builder.h"
#include "graph/ir/constants.h"
#include "spec/operators/cast.h"
#include "spec/operators/views.h"

value *build_constant(builder *b, const tensor *contents)
{
    size_t bytes = tensor_bytes(contents);
    tensor copy = *contents;
    copy.data = constant_allocate(b->graph, bytes, false);
    if (bytes)
        memcpy(copy.data, contents->data, bytes);
    return constant_adopt(b->graph, &copy, false);
}

value *build_scalar(builder *b, clika_dtype dtype, double number)
{
    if (!dtype_in(dtype, TYPES_NUMBER | TYPE(BOOL)))
        return build_cast(b, build_scalar(b, CLIKA_F64, number), dtype);
    uint64_t element = 0;
    element_set_number(dtype, &element, 0, number);
    return build_constant(b, &(tensor){.dtype = dtype, .data = &element});
}

value *build_scalar_like(builder *b, const value *like, double number)
{
    return build_scalar(b, like->type.dtype, number);
}

value *build_ints(builder *b, const int64_t *numbers, int32_t count)
{
    return build_constant(b, &(tensor){CLIKA_I64, 1, {count}, (void *)numbers});
}

value *build_dimension(builder *b, value *source, int32_t axis)
{
    shape_attrs attrs = {.start = axis, .end = axis == -1 ? INT64_MAX : axis + 1};
    return BUILD_WITH(b, "Shape", &attrs, source);
}

value *build_extents(builder *b, const extent *extents, int32_t count)
{
    for (int32_t i = 0; i < count; i++) {
        if (extent_depends_on_data(extents[i]))
            return NULL;
    }
    return constant_of_extents(b->graph, &(tensor_type){CLIKA_I64, 1, {extent_of(count)}, .elements = extents});
}

value *build_cast(builder *b, value *source, clika_dtype dtype)
{
    if (source->type.dtype == dtype)
        return source;
    return BUILD_WITH(b, "Cast", &(cast_attrs){.to = dtype}, source);
}

value *build_reshape(builder *b, value *source, value *shape)
{
    return shape ? BUILD_WITH(b, "Reshape", &(reshape_attrs){.allow_zero = true}, source, shape) : NULL;
}
