#include "spec/operators/random.h"

static void random_read(attribute_reader *reader, void *attrs)
{
    random_attrs *random = attrs;
    random->shape = read_ints(reader, "shape");
    random->dtype = read_dtype(reader, "dtype", reader->input_count ? 0 : CLIKA_F32);
    random->seed = read_float(reader, "seed", 0);
    random->seeded = has_attribute(reader, "seed");
}

static void normal_read(attribute_reader *reader, void *attrs)
{
    random_attrs *random = attrs;
    random_read(reader, attrs);
    random->offset = read_float(reader, "mean", 0);
    random->scale = read_float(reader, "scale", 1);
}

static void uniform_read(attribute_reader *reader, void *attrs)
{
    random_attrs *random = attrs;
    random_read(reader, attrs);
    random->offset = read_float(reader, "low", 0);
    random->scale = read_float(reader, "high", 1) - random->offset;
}

static void multinomial_read(attribute_reader *reader, void *attrs)
{
    random_attrs *random = attrs;
    random_read(reader, attrs);
    random->dtype = read_dtype(reader, "dtype", CLIKA_I32);
    random->samples = read_int_within(reader, "sample_size", 1, 0, INT64_MAX);
}

static clika_dtype random_dtype(const void *attrs, const clika_dtype *inputs, int32_t output)
{
    (void)output;
    clika_dtype given = ((const random_attrs *)attrs)->dtype;
    clika_dtype dtype = given ? given : inputs[0];
    return dtype_in(dtype, TYPES_NUMBER | TYPE(BOOL)) ? dtype : 0;
}

static clika_status given_shape(shape_context *cx)
{
    const int_list *given = &((const random_attrs *)cx->attrs)->shape;
    extent shape[2 * CLIKA_MAX_RANK];
    for (int64_t axis = 0; axis < given->count; axis++)
        shape[axis] = extent_of(given->at[axis]);
    return set_output(cx, 0, (int32_t)given->count, shape);
}

static clika_status multinomial_shape(shape_context *cx)
{
    TRY(require_rank(cx, 0, 2, 2));
    const extent *logits = input_type(cx, 0)->shape;
    TRY(require(cx, extent_less(extent_of(0), logits[1]), "there are {} classes", logits[1], logits[1]));
    return set_output(cx, 0, 2, (extent[]){logits[0], extent_of(((const random_attrs *)cx->attrs)->samples)});
}

#define RANDOM(reader) .output_dtype = random_dtype, ATTRS(random_attrs, reader), .flags = OP_RANDOM

const op_schema random_schemas[] = {
    {"Bernoulli", "T -> *", TYPES_FLOAT, RANDOM(random_read), .shape = same_shape_rule},
    {"Multinomial", "T -> *", TYPES_FLOAT, RANDOM(multinomial_read), .shape = multinomial_shape},
    {"RandomNormal", " -> *", RANDOM(normal_read), .shape = given_shape},
    {"RandomNormalLike", "T -> *", RANDOM(normal_read), .shape = same_shape_rule},
    {"RandomUniform", " -> *", RANDOM(uniform_read), .shape = given_shape},
    {"RandomUniformLike", "T -> *", RANDOM(uniform_read), .shape = same_shape_rule},
    {0},
};
