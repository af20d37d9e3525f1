#include "spec/operators/packing.h"

#include <inttypes.h>

static clika_dtype read_dtype_among(attribute_reader *reader, const char *name, clika_dtype fallback, dtype_set allowed)
{
    clika_dtype dtype = read_dtype(reader, name, fallback);
    if (!dtype_in(dtype, allowed))
        reject_value(reader, "attribute \"%s\" cannot be %s", name, clika_dtype_name(dtype));
    return dtype;
}

/* ---- Pack and Unpack ---- */

/* The bits that hold every number below radix to the power of digits; 0 if that power does not fit an int64_t. */
static int64_t bits_of_group(int64_t radix, int64_t digits)
{
    int64_t groups = 1;
    for (int64_t i = 0; i < digits; i++) {
        if (groups > INT64_MAX / radix)
            return 0;
        groups *= radix;
    }
    return 64 - __builtin_clzll((uint64_t)groups - 1);
}

static void unpack_read(attribute_reader *reader, void *attrs)
{
    packing_attrs *packing = attrs;
    bool has_bits = has_attribute(reader, "bits");
    if (has_attribute(reader, "radix") == has_bits || has_attribute(reader, "group_size") == has_bits)
        reject_attributes(reader, CLIKA_INVALID_MODEL, "it needs either bits, or both radix and group_size");
    packing->axis = read_int(reader, "axis", -1);
    packing->radix = read_int_within(reader, "radix", 1 << read_int_within(reader, "bits", 1, 1, 8), 2, 256);
    packing->group_size = read_int_within(reader, "group_size", 1, 1, INT64_MAX);
    packing->group_bits = bits_of_group(packing->radix, packing->group_size);
    if (packing->group_bits == 0)
        reject_attributes(reader, CLIKA_INVALID_MODEL, "a group of %" PRId64 " codes does not fit 63 bits",
                          packing->group_size);
}

static void pack_read(attribute_reader *reader, void *attrs)
{
    packing_attrs *packing = attrs;
    unpack_read(reader, attrs);
    packing->words = read_dtype_among(reader, "output_type", CLIKA_U8, TYPE(U8) | TYPE(U32));
}

static clika_dtype pack_dtype(const void *attrs, const clika_dtype *inputs, int32_t output)
{
    (void)inputs, (void)output;
    return ((const packing_attrs *)attrs)->words;
}

static extent words_for(const packing_attrs *attrs, extent codes, clika_dtype words)
{
    extent groups = extent_ceil_div(codes, extent_of(attrs->group_size));
    return extent_ceil_div(extent_times(groups, attrs->group_bits), extent_of((int64_t)dtype_bits(words)));
}

static clika_status pack_shape(shape_context *cx)
{
    const packing_attrs *attrs = cx->attrs;
    tensor_type result = *input_type(cx, 0);
    int32_t axis;
    TRY(check_axis(cx, attrs->axis, result.rank, &axis));
    result.shape[axis] = words_for(attrs, result.shape[axis], attrs->words);
    return set_output(cx, 0, result.rank, result.shape);
}

static clika_status unpack_shape(shape_context *cx)
{
    const packing_attrs *attrs = cx->attrs;
    tensor_type result = *input_type(cx, 0);
    int32_t axis;
    TRY(check_axis(cx, attrs->axis, result.rank, &axis));
    TRY(require_scalar(cx, 1));
    extent count = input_element(cx, 1, 0);
    TRY(require(cx, extent_less_equal(extent_of(0), count), "the count is {}", count, count));
    TRY(require_same(cx, result.shape[axis], words_for(attrs, count, result.dtype),
                     "the axis has {} words, and the count needs {}"));
    result.shape[axis] = count;
    return set_output(cx, 0, result.rank, result.shape);
}

/* ---- DequantizePacked ---- */

static const char *const format_names[] = {
#define GGUF_FORMAT(name, elements, bytes) "gguf:" #name,
#include "spec/operators/gguf_formats.inc"
#undef GGUF_FORMAT
    NULL,
};

static const struct {
    int64_t elements, bytes;
} blocks[] = {
#define GGUF_FORMAT(name, elements, bytes) {elements, bytes},
#include "spec/operators/gguf_formats.inc"
#undef GGUF_FORMAT
};

static void dequantize_packed_read(attribute_reader *reader, void *attrs)
{
    dequantize_packed_attrs *packed = attrs;
    require_attribute(reader, "format");
    packed->format = (gguf_format)read_choice(reader, "format", format_names);
    packed->block_elements = blocks[packed->format].elements;
    packed->block_bytes = blocks[packed->format].bytes;
    packed->output = read_dtype_among(reader, "output_dtype", CLIKA_F32, TYPES_FLOAT);
    packed->shape = read_ints(reader, "shape");
    if (packed->shape.count == 0 || packed->shape.at[packed->shape.count - 1] % packed->block_elements)
        reject_attributes(reader, CLIKA_INVALID_MODEL, "attribute \"shape\" must end in a multiple of %" PRId64,
                          packed->block_elements);
}

static clika_dtype dequantize_packed_dtype(const void *attrs, const clika_dtype *inputs, int32_t output)
{
    (void)inputs, (void)output;
    return ((const dequantize_packed_attrs *)attrs)->output;
}

static clika_status dequantize_packed_shape(shape_context *cx)
{
    const dequantize_packed_attrs *attrs = cx->attrs;
    extent_list shape = {(int32_t)attrs->shape.count};
    for (int32_t axis = 0; axis < shape.count; axis++)
        shape.at[axis] = extent_of(attrs->shape.at[axis]);
    TRY(set_output(cx, 0, shape.count, shape.at));
    TRY(require_rank(cx, 0, 1, 1));
    extent block_count = extent_floor_div(type_count(&cx->outputs[0]), extent_of(attrs->block_elements));
    return require_same(cx, input_type(cx, 0)->shape[0], extent_times(block_count, attrs->block_bytes),
                        "the input has {} bytes, and the shape needs {}");
}

const op_schema packing_schemas[] = {
    {"DequantizePacked", "u8 -> *", .output_dtype = dequantize_packed_dtype,
     ATTRS(dequantize_packed_attrs, dequantize_packed_read), .shape = dequantize_packed_shape},
    {"Pack", "u8 -> *", .output_dtype = pack_dtype, ATTRS(packing_attrs, pack_read), .shape = pack_shape},
    {"Unpack", "T, i64 -> u8", TYPE(U8) | TYPE(U32), ATTRS(packing_attrs, unpack_read), .shape = unpack_shape},
    {0},
};
