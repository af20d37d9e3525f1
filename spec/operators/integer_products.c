#include "spec/operators/integer_products.h"

#include "spec/operators/convolution.h"

static clika_status pack_bytes_shape(shape_context *cx)
{
    const pack_weights_attrs *attrs = cx->attrs;
    const extent *weights = input_type(cx, 0)->shape;
    extent packed[] = {extent_plus(extent_floor_div(weights[attrs->transposed], extent_of(QUAD)), 1),
                       extent_round_up(weights[!attrs->transposed], PANEL_ALIGNMENT)};
    return set_output(cx, 0, 2, packed);
}

static clika_status pack_nibbles_shape(shape_context *cx)
{
    const pack_weights_attrs *attrs = cx->attrs;
    const extent *codes = input_type(cx, 0)->shape;
    extent packed[] = {extent_of(packed_depth(attrs->format, 2 * codes[1].constant)),
                       extent_round_up(codes[0], PANEL_ALIGNMENT)};
    return set_output(cx, 0, 2, packed);
}

static clika_status integer_product_shape(shape_context *cx)
{
    const integer_product_attrs *attrs = cx->attrs;
    bool slides = attrs->window.kernel.count > 0;
    TRY(require_rank(cx, INTEGER_INPUT, slides ? 3 : 1, slides ? 4 : CLIKA_MAX_RANK));
    tensor_type result = *input_type(cx, INTEGER_INPUT);
    extent *last = &result.shape[result.rank - 1];
    int64_t taken = slides ? attrs->depth / kernel_taps(&attrs->window) : attrs->depth;
    TRY(require_equal(cx, *last, extent_of(taken), "inner dimensions"));
    *last = extent_of(attrs->columns);
    TRY(slides ? window_output(cx, &attrs->window, NULL, *last) : set_output(cx, 0, result.rank, result.shape));
    return require_shape(cx, INTEGER_OPERAND, cx->outputs[0].rank, cx->outputs[0].shape);
}

static clika_dtype integer_product_dtype(const void *attrs, const clika_dtype *inputs, int32_t output)
{
    (void)inputs, (void)output;
    return ((const integer_product_attrs *)attrs)->output;
}

const op_schema integer_product_schemas[] = {
    {"clika.IntegerProduct", "u8, i32, u8?, i8?, f32?, f32?, T? -> *", TYPE(U8) | TYPE(F32),
     .output_dtype = integer_product_dtype, .attrs_size = sizeof(integer_product_attrs),
     .shape = integer_product_shape},
    {"clika.PackBytes", "i8 -> i32", .attrs_size = sizeof(pack_weights_attrs), .shape = pack_bytes_shape,
     .flags = OP_PACKS},
    {"clika.PackNibbles", "u8, f32, f32? -> f32", .attrs_size = sizeof(pack_weights_attrs), .shape = pack_nibbles_shape,
     .flags = OP_PACKS},
    {0},
};
