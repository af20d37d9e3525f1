#include "spec/operators/cast.h"

#include "spec/schema.h"

static void cast_like_read(attribute_reader *reader, void *attrs)
{
    static const char *const roundings[] = {"up", "down", "nearest", NULL};
    cast_attrs *cast = attrs;
    cast->overflows = !read_flag(reader, "saturate", true);
    cast->rounding = (power_rounding)read_choice(reader, "round_mode", roundings);
}

static clika_dtype read_dtype_name(attribute_reader *reader)
{
    /* In the order of their codes, from 1. */
    static const char *const names[] = {"FLOAT",  "UINT8", "INT8",    "UINT16", "INT16",  "INT32",  "INT64",
                                        "STRING", "BOOL",  "FLOAT16", "DOUBLE", "UINT32", "UINT64", NULL};
    return (clika_dtype)(read_choice(reader, "to", names) + 1);
}

static void cast_read(attribute_reader *reader, void *attrs)
{
    cast_like_read(reader, attrs);
    require_attribute(reader, "to");
    const tensor *to = read_as_tensor(reader, "to");
    bool by_name = reader->opset < 6 && to && to->dtype == CLIKA_STRING;
    ((cast_attrs *)attrs)->to = by_name ? read_dtype_name(reader) : read_dtype(reader, "to", 0);
}

static clika_dtype cast_dtype(const void *attrs, const clika_dtype *inputs, int32_t output)
{
    (void)inputs, (void)output;
    return ((const cast_attrs *)attrs)->to;
}

static clika_dtype bit_cast_dtype(const void *attrs, const clika_dtype *inputs, int32_t output)
{
    clika_dtype to = cast_dtype(attrs, inputs, output);
    return clika_dtype_bits(to) == clika_dtype_bits(inputs[0]) ? to : 0;
}

static extent wrap_to_i32(extent number)
{
    extent low = extent_of(INT32_MIN);
    extent fits = extent_and(extent_less_equal(low, number), extent_less_equal(number, extent_of(INT32_MAX)));
    extent modulus = extent_of((int64_t)1 << 32);
    extent wrapped = extent_add(extent_mod(extent_sub(extent_mod(number, modulus), low), modulus), low);
    return extent_select(extent_likely(fits), number, wrapped);
}

static extent cast_combine(const void *attrs, const extent *operands, int32_t count)
{
    (void)count;
    clika_dtype to = ((const cast_attrs *)attrs)->to;
    if (to == CLIKA_BOOL)
        return extent_not(extent_equal(operands[0], extent_of(0)));
    return to == CLIKA_I32 ? wrap_to_i32(operands[0]) : operands[0];
}

const op_schema cast_schemas[] = {
    {"BitCast", "T -> *", TYPES_ALL & ~TYPE(STRING), .output_dtype = bit_cast_dtype, ATTRS(cast_attrs, cast_read),
     .shape = same_shape_rule, .flags = OP_ELEMENTWISE},
    {"Cast", "T -> *", .output_dtype = cast_dtype, ATTRS(cast_attrs, cast_read), .shape = same_shape_rule,
     .combine = cast_combine, .flags = OP_ELEMENTWISE},
    {"CastLike", "T, U -> U", ATTRS(cast_attrs, cast_like_read)},
    /* The one Cast that allocates. */
    {"clika.ToString", "T -> string", TYPES_ALL & ~TYPE(STRING), .shape = same_shape_rule, .flags = OP_ALLOCATES},
    {0},
};
