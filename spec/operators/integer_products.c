#include "spec/operators/integer_products.h"

#include "spec/operators/convolution.h"

static clika_status pack_bytes_shape(shape_context *cx)
{
    const pack_bytes_attrs *attrs = cx->attrs;
    const extent *weights = input_type(cx, 0)->shape;
    extent packed[] = {
        extent_of(packed_depth(WEIGHTS_BYTES, weights[attrs->transposed].constant)),
        extent_of(attrs->groups * round_up(weights[!attrs->transposed].constant / attrs->groups, PANEL_ALIGNMENT))};
    return set_output(cx, 0, 2, packed);
}

static clika_status pack_codes_shape(shape_context *cx)
{
    const pack_codes_attrs *attrs = cx->attrs;
    const extent *codes = input_type(cx, 0)->shape;
    extent packed[] = {extent_of(packed_depth(attrs->format, attrs->depth)),
                       extent_round_up(codes[0], PANEL_ALIGNMENT)};
    return set_output(cx, 0, 2, packed);
}

static clika_status gather_packed_shape(shape_context *cx)
{
    TRY(require_rank(cx, 1, 0, CLIKA_MAX_RANK - 1));
    tensor_type result = *input_type(cx, 1);
    result.shape[result.rank] = extent_of(((const packed_table_attrs *)cx->attrs)->depth);
    return set_output(cx, 0, result.rank + 1, result.shape);
}

static bool gather_packed_follows(shape_context *cx, int32_t axis, int32_t *followed)
{
    followed[1] = axis;
    return axis < input_type(cx, 1)->rank;
}

static clika_status integer_product_shape(shape_context *cx)
{
    const integer_product_attrs *attrs = cx->attrs;
    bool slides = attrs->window.kernel.count > 0;
    TRY(require_rank(cx, PRODUCT_INPUT, slides ? 3 : 1, slides ? 4 : CLIKA_MAX_RANK));
    tensor_type result = *input_type(cx, PRODUCT_INPUT);
    extent *last = &result.shape[result.rank - 1];
    int64_t taken = slides ? attrs->depth / kernel_taps(&attrs->window) * attrs->groups : attrs->depth;
    if (attrs->depthwise)
        taken = attrs->columns;
    TRY(require_equal(cx, *last, extent_of(taken), "inner dimensions"));
    *last = extent_of(attrs->columns);
    TRY(slides ? window_output(cx, &attrs->window, NULL, *last) : set_output(cx, 0, result.rank, result.shape));
    return require_shape(cx, PRODUCT_OPERAND, cx->outputs[0].rank, cx->outputs[0].shape);
}

static bool integer_product_follows(shape_context *cx, int32_t axis, int32_t *followed)
{
    bool slides = ((const integer_product_attrs *)cx->attrs)->window.kernel.count > 0;
    axis_rule *input_rule = slides ? follows_first_axis : follows_leading_axes;
    return input_rule(cx, axis, followed) && follow_aligned_input(cx, axis, PRODUCT_OPERAND, followed);
}

static clika_dtype integer_product_dtype(const void *attrs, const clika_dtype *inputs, int32_t output)
{
    (void)inputs, (void)output;
    return ((const integer_product_attrs *)attrs)->output;
}

static epilogue_room integer_product_epilogue(void *attrs)
{
    integer_product_attrs *product = attrs;
    return (epilogue_room){&product->epilogue, JOINS(JOIN_ADD_BEFORE), COLUMNS_SCALE_THEN_BIAS, product->columns};
}

const op_schema integer_product_schemas[] = {
    {"clika.GatherPacked", "f32, index -> f32", .attrs_size = sizeof(packed_table_attrs), .shape = gather_packed_shape,
     .follows = gather_packed_follows},
    {"clika.IntegerProduct", "u8, i32, f32?, f32?, T?, u8?, i8? -> *", TYPE(U8) | TYPE(F32),
     .output_dtype = integer_product_dtype, .attrs_size = sizeof(integer_product_attrs), .shape = integer_product_shape,
     .follows = integer_product_follows, .epilogue = integer_product_epilogue},
    {"clika.PackBytes", "i8 -> i32", .attrs_size = sizeof(pack_bytes_attrs), .shape = pack_bytes_shape,
     .flags = OP_PACKS},
    {"clika.PackCodes", "u8, f32, f32? -> f32", .attrs_size = sizeof(pack_codes_attrs), .shape = pack_codes_shape,
     .flags = OP_PACKS},
    {0},
};
