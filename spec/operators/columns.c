#include "spec/operators/columns.h"

static void col2im_read(attribute_reader *reader, void *attrs)
{
    read_window(reader, attrs);
}

extent col2im_block_count(const window_attrs *attrs, int32_t axis, int32_t rank, extent image, extent block)
{
    extent padded = extent_plus(image, listed_or(&attrs->pads, axis, 0) + listed_or(&attrs->pads, rank + axis, 0));
    extent reach = extent_times(extent_plus(block, -1), listed_or(&attrs->dilations, axis, 1));
    extent slack = extent_sub(extent_plus(padded, -1), reach);
    return extent_plus(extent_floor_div(slack, extent_of(listed_or(&attrs->strides, axis, 1))), 1);
}

static bool is_empty_or_has(const int_list *list, int64_t count)
{
    return list->count == 0 || list->count == count;
}

static clika_status col2im_shape(shape_context *cx)
{
    const window_attrs *attrs = cx->attrs;
    const extent *columns = input_type(cx, 0)->shape;
    TRY(require_rank(cx, 0, 3, 3));
    extent_list image;
    TRY(input_list(cx, 1, &image));
    if (image.count < 0)
        return CLIKA_OK;
    TRY(require_equal(cx, extent_of(image.count), type_count(input_type(cx, 2)),
                      "the ranks of the image and the block"));
    if (image.count < 1 || image.count > CLIKA_MAX_RANK - 2 || !is_empty_or_has(&attrs->dilations, image.count) ||
        !is_empty_or_has(&attrs->strides, image.count) || !is_empty_or_has(&attrs->pads, 2 * (int64_t)image.count))
        return shape_error(cx, "the dilations, pads and strides do not suit an image of rank %d", image.count);

    extent shape[CLIKA_MAX_RANK] = {columns[0]};
    extent block_size = extent_of(1);
    extent block_count = extent_of(1);
    for (int32_t axis = 0; axis < image.count; axis++) {
        extent block = input_element(cx, 2, axis);
        extent count = col2im_block_count(attrs, axis, image.count, image.at[axis], block);
        TRY(require(cx, extent_and(extent_less(extent_of(0), block), extent_less(extent_of(0), count)),
                    "a block of {} does not fit an image of {}", block, image.at[axis]));
        block_size = extent_mul(block_size, block);
        block_count = extent_mul(block_count, count);
        shape[2 + axis] = image.at[axis];
    }
    TRY(require_same(cx, columns[2], block_count, "there are {} columns for {} blocks"));
    TRY(require(cx, extent_equal(extent_mod(columns[1], block_size), extent_of(0)),
                "a column of {} does not hold whole blocks of {}", columns[1], block_size));
    shape[1] = extent_floor_div(columns[1], block_size);
    return set_output(cx, 0, image.count + 2, shape);
}

const op_schema column_schemas[] = {
    {"Col2Im", "T, i64, i64 -> T", .t = TYPES_NUMBER | TYPE(BOOL), ATTRS(window_attrs, col2im_read),
     .shape = col2im_shape, .widen = WIDEN_HALVES},
    {0},
};
