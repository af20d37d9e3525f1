/* Operators that read or write the positions that a tensor of indices names. */
#include <inttypes.h>

#include "spec/base/integers.h"
#include "spec/operators/movement.h"

/* Has room for the axes of two tensors, so that set_output is the one to refuse too many. */
static void append_axes(extent_list *shape, const tensor_type *source, int32_t begin, int32_t end)
{
    for (int32_t axis = begin; axis < end; axis++)
        shape->at[shape->count++] = source->shape[axis];
}

/* ---- Gather ---- */

static void gather_read(attribute_reader *reader, void *attrs)
{
    *(gather_attrs *)attrs = (gather_attrs){.axis = read_int(reader, "axis", 0)};
}

static clika_status require_index(shape_context *cx, extent index, extent size)
{
    extent inside = extent_and(extent_less_equal(extent_times(size, -1), index), extent_less(index, size));
    return require(cx, inside, "index {} is out of range for an extent of {}", index, size);
}

/* Lets a plan refuse the indices that are known before the run. The kernel checks the others, but does not run
 * for an empty output, so a single one is checked here in the run too. */
static clika_status require_known_indices(shape_context *cx, extent size)
{
    const tensor_type *indices = input_type(cx, 1);
    extent count = type_count(indices);
    if (!extent_is_constant(count) || count.constant == 0 || (!cx->pool && count.constant > 1))
        return CLIKA_OK;
    if (indices->data) {
        interval used = {INT64_MAX, INT64_MIN};
        for (int64_t i = 0; i < count.constant; i++) {
            int64_t index = element_as_integer(indices->dtype, indices->data, i);
            used = (interval){min_i64(used.min, index), max_i64(used.max, index)};
        }
        TRY(require_index(cx, extent_of(used.max), size));
        return used.min < 0 ? require_index(cx, extent_of(used.min), size) : CLIKA_OK;
    }
    if (indices->elements && count.constant == 1 && !extent_depends_on_data(indices->elements[0]))
        return require_index(cx, indices->elements[0], size);
    return CLIKA_OK;
}

static clika_status gather_shape(shape_context *cx)
{
    const gather_attrs *attrs = cx->attrs;
    const tensor_type *data = input_type(cx, 0);
    const tensor_type *indices = input_type(cx, 1);
    int32_t axis;
    TRY(check_axis(cx, attrs->axis, data->rank, &axis));
    if (!extent_depends_on_data(data->shape[axis]))
        TRY(require_known_indices(cx, data->shape[axis]));
    extent_list shape = {0};
    append_axes(&shape, data, 0, axis);
    append_axes(&shape, indices, 0, indices->rank);
    append_axes(&shape, data, axis + 1, data->rank);
    return set_output(cx, 0, shape.count, shape.at);
}

/* ---- GatherElements and ScatterElements ---- */

static clika_status check_element_indices(shape_context *cx, int64_t indexed_axis)
{
    const tensor_type *data = input_type(cx, 0);
    const tensor_type *indices = input_type(cx, 1);
    int32_t indexed;
    TRY(check_axis(cx, indexed_axis, data->rank, &indexed));
    TRY(require_rank(cx, 1, data->rank, data->rank));
    for (int32_t axis = 0; axis < data->rank; axis++) {
        if (axis != indexed)
            TRY(require(cx, extent_less_equal(indices->shape[axis], data->shape[axis]),
                        "the indices have an extent of {} where the data has {}", indices->shape[axis],
                        data->shape[axis]));
    }
    return CLIKA_OK;
}

static bool gather_follows(shape_context *cx, int32_t axis, int32_t *followed)
{
    int32_t gathered = wrap_axis(((const gather_attrs *)cx->attrs)->axis, input_type(cx, 0)->rank);
    int32_t index_rank = input_type(cx, 1)->rank;
    if (axis < gathered)
        followed[0] = axis;
    else if (axis < gathered + index_rank)
        followed[1] = axis - gathered;
    else
        followed[0] = axis - index_rank + 1;
    return true;
}

static clika_status gather_elements_shape(shape_context *cx)
{
    TRY(check_element_indices(cx, ((const gather_attrs *)cx->attrs)->axis));
    return output_like_input(cx, 0, 1);
}

static void reduction_read(attribute_reader *reader, void *attrs)
{
    static const char *const reductions[] = {"none", "add", "mul", "max", "min", "mean", NULL};
    ((scatter_attrs *)attrs)->reduction = (scatter_reduction)read_choice(reader, "reduction", reductions);
}

static void scatter_read(attribute_reader *reader, void *attrs)
{
    ((scatter_attrs *)attrs)->axis = read_int(reader, "axis", 0);
    reduction_read(reader, attrs);
}

/* Only numbers and bools can be reduced, and bools have no mean. */
static clika_dtype scatter_dtype(const void *attrs, const clika_dtype *inputs, int32_t output)
{
    (void)output;
    scatter_reduction reduction = ((const scatter_attrs *)attrs)->reduction;
    dtype_set reducible = reduction == SCATTER_MEAN ? TYPES_NUMBER : TYPES_NUMBER | TYPE(BOOL);
    return reduction == SCATTER_NONE || dtype_in(inputs[0], reducible) ? inputs[0] : 0;
}

static clika_status scatter_elements_shape(shape_context *cx)
{
    const tensor_type *indices = input_type(cx, 1);
    TRY(check_element_indices(cx, ((const scatter_attrs *)cx->attrs)->axis));
    TRY(require_shape(cx, 2, indices->rank, indices->shape));
    return output_like_input(cx, 0, 0);
}

/* ---- GatherND and ScatterND ---- */

/* The shape of the slices that the indices name. Its count is -1 while the length of an index is not constant. */
static clika_status indexed_slices_shape(shape_context *cx, int32_t batch_axes, extent_list *shape)
{
    const tensor_type *data = input_type(cx, 0);
    const tensor_type *indices = input_type(cx, 1);
    *shape = (extent_list){.count = -1};
    TRY(require_rank(cx, 0, batch_axes + 1, CLIKA_MAX_RANK));
    TRY(require_rank(cx, 1, batch_axes + 1, CLIKA_MAX_RANK));
    for (int32_t axis = 0; axis < batch_axes; axis++)
        TRY(require_equal(cx, data->shape[axis], indices->shape[axis], "batch extents"));
    extent length = indices->shape[indices->rank - 1];
    if (!extent_is_constant(length))
        return CLIKA_OK;
    if (length.constant > data->rank - batch_axes)
        return shape_error(cx, "an index has %" PRId64 " numbers for %d axes", length.constant,
                           data->rank - batch_axes);
    shape->count = 0;
    append_axes(shape, indices, 0, indices->rank - 1);
    append_axes(shape, data, batch_axes + (int32_t)length.constant, data->rank);
    return CLIKA_OK;
}

static void gather_nd_read(attribute_reader *reader, void *attrs)
{
    ((gather_nd_attrs *)attrs)->batch_dims = read_int_within(reader, "batch_dims", 0, 0, CLIKA_MAX_RANK - 1);
}

static clika_status gather_nd_shape(shape_context *cx)
{
    extent_list shape;
    TRY(indexed_slices_shape(cx, (int32_t)((const gather_nd_attrs *)cx->attrs)->batch_dims, &shape));
    return shape.count < 0 ? CLIKA_OK : set_output(cx, 0, shape.count, shape.at);
}

static clika_status scatter_nd_shape(shape_context *cx)
{
    extent_list updates;
    TRY(indexed_slices_shape(cx, 0, &updates));
    if (updates.count < 0)
        cx->needs_data = true;
    else
        TRY(require_shape(cx, 2, updates.count, updates.at));
    return output_like_input(cx, 0, 0);
}

/* ---- TensorScatter ---- */

static void tensor_scatter_read(attribute_reader *reader, void *attrs)
{
    tensor_scatter_attrs *scatter = attrs;
    scatter->axis = read_int(reader, "axis", -2);
    scatter->circular = read_choice(reader, "mode", (const char *const[]){"linear", "circular", NULL}) == 1;
}

static clika_status tensor_scatter_shape(shape_context *cx)
{
    tensor_type update = *input_type(cx, 0);
    int32_t axis;
    TRY(check_axis(cx, ((const tensor_scatter_attrs *)cx->attrs)->axis, update.rank, &axis));
    if (axis == 0)
        return shape_error(cx, "the sequence axis cannot be the batch axis");
    TRY(require_rank(cx, 1, update.rank, update.rank));
    extent capacity = update.shape[axis];
    update.shape[axis] = input_type(cx, 1)->shape[axis];
    TRY(require(cx, extent_less_equal(update.shape[axis], capacity), "an update of {} does not fit a cache of {}",
                update.shape[axis], capacity));
    TRY(require_shape(cx, 1, update.rank, update.shape));
    TRY(require_shape(cx, 2, 1, update.shape));
    return output_like_input(cx, 0, 0);
}

const op_schema indexing_schemas[] = {
    {"Gather", "T, index -> T", ATTRS(gather_attrs, gather_read), .shape = gather_shape, .follows = gather_follows,
     .moves = INPUT(0), .widen = WIDEN_PACKED, .unaligned = INPUT(0)},
    {"GatherElements", "T, index -> T", ATTRS(gather_attrs, gather_read), .shape = gather_elements_shape,
     .moves = INPUT(0), .widen = WIDEN_PACKED, .unaligned = INPUT(0)},
    {"GatherND", "T, index -> T", ATTRS(gather_nd_attrs, gather_nd_read), .shape = gather_nd_shape, .moves = INPUT(0),
     .widen = WIDEN_PACKED, .unaligned = INPUT(0)},
    {"Scatter", "T, index, T -> *", .output_dtype = scatter_dtype, ATTRS(scatter_attrs, scatter_read),
     .shape = scatter_elements_shape, .widen = WIDEN_PACKED, .flags = OP_IN_PLACE},
    {"ScatterElements", "T, index, T -> *", .output_dtype = scatter_dtype, ATTRS(scatter_attrs, scatter_read),
     .shape = scatter_elements_shape, .widen = WIDEN_PACKED, .flags = OP_IN_PLACE},
    {"ScatterND", "T, index, T -> *", .output_dtype = scatter_dtype, ATTRS(scatter_attrs, reduction_read),
     .shape = scatter_nd_shape, .widen = WIDEN_PACKED, .flags = OP_IN_PLACE},
    {"TensorScatter", "T, T, i64? -> T", ATTRS(tensor_scatter_attrs, tensor_scatter_read),
     .shape = tensor_scatter_shape, .widen = WIDEN_PACKED, .flags = OP_IN_PLACE},
    {0},
};
