#include "spec/operators/pooling.h"

static void read_pool(attribute_reader *reader, pool_attrs *pool, pool_kind kind)
{
    read_window(reader, &pool->window);
    pool->window.may_overhang = true;
    pool->kind = kind;
}

static void max_pool_read(attribute_reader *reader, void *attrs)
{
    pool_attrs *pool = attrs;
    read_pool(reader, pool, POOL_MAX);
    pool->column_major = read_flag(reader, "storage_order", false);
}

void average_pool_read(attribute_reader *reader, void *attrs)
{
    pool_attrs *pool = attrs;
    read_pool(reader, pool, POOL_AVERAGE);
    /* These differ only for a window larger than its input, where ONNX is silent and ONNX Runtime is followed. */
    averaged_span padded = reader->opset < 19 && !pool->window.ceil_mode ? AVERAGE_WINDOW : AVERAGE_PADDED;
    pool->averaged = read_flag(reader, "count_include_pad", false) ? padded : AVERAGE_ELEMENTS;
}

static void lp_pool_read(attribute_reader *reader, void *attrs)
{
    pool_attrs *pool = attrs;
    read_pool(reader, pool, POOL_LP);
    const tensor *power = reader->opset < 2 ? read_as_tensor(reader, "p") : NULL;
    if (power && power->dtype == CLIKA_F32 && power->rank == 0)
        pool->power = (float)tensor_number(power, 0);
    else
        pool->power = (float)read_int_within(reader, "p", 2, 1, INT32_MAX);
    if (!(pool->power > 0))
        reject_attributes(reader, CLIKA_INVALID_MODEL, "attribute \"p\" must be above 0");
}

static void max_unpool_read(attribute_reader *reader, void *attrs)
{
    max_pool_read(reader, attrs);
    ((pool_attrs *)attrs)->window.transposed = true;
}

static bool batch_norm_trains(attribute_reader *reader)
{
    if (reader->opset >= 14)
        return read_flag(reader, "training_mode", false);
    bool gives_statistics = reader->output_count > 1;
    return reader->opset < 7 ? read_int(reader, "is_test", !gives_statistics) == 0 : gives_statistics;
}

static void batch_norm_read(attribute_reader *reader, void *attrs)
{
    batch_norm_attrs *norm = attrs;
    norm->epsilon = read_float(reader, "epsilon", 1e-5F);
    norm->momentum = read_float(reader, "momentum", 0.9F);
    norm->training = batch_norm_trains(reader);
    norm->per_element = !read_flag(reader, "spatial", true);
    if (norm->training && norm->per_element)
        reject_attributes(reader, CLIKA_UNSUPPORTED, "attribute \"spatial\" cannot be 0 in training mode");
}

static clika_status pool_shape(shape_context *cx)
{
    const window_attrs *attrs = &((const pool_attrs *)cx->attrs)->window;
    const tensor_type *x = input_type(cx, 0);
    TRY(require_rank(cx, 0, 3, CLIKA_MAX_RANK));
    return window_output(cx, attrs, NULL, x->shape[window_channel_axis(attrs, x->rank)]);
}

static clika_status max_pool_shape(shape_context *cx)
{
    TRY(pool_shape(cx));
    return set_output(cx, 1, cx->outputs[0].rank, cx->outputs[0].shape);
}

static clika_status max_unpool_shape(shape_context *cx)
{
    const tensor_type *x = input_type(cx, 0);
    TRY(require_shape(cx, 1, x->rank, x->shape));
    TRY(pool_shape(cx));
    if (!input_type(cx, 2))
        return CLIKA_OK;
    extent_list given;
    TRY(require_shape(cx, 2, 1, &(extent){x->rank}));
    TRY(input_list(cx, 2, &given));
    cx->outputs[0].rank = RANK_UNKNOWN;
    return given.count < 0 ? CLIKA_OK : set_output(cx, 0, given.count, given.at);
}

#define ON_FLOATS .t = TYPES_FLOAT, .widen = WIDEN_HALVES

const op_schema pooling_schemas[] = {
    {"AveragePool", "T -> T", ON_FLOATS, ATTRS(pool_attrs, average_pool_read), .shape = pool_shape},
    {"BatchNormalization", "T, U, U, V, V -> T, V?, V?, V?, V?", TYPES_FLOAT, TYPES_FLOAT, TYPES_FLOAT,
     ATTRS(batch_norm_attrs, batch_norm_read)},
    {"GlobalAveragePool", "T -> T", .t = TYPES_FLOAT},
    {"GlobalLpPool", "T -> T", .t = TYPES_FLOAT, ATTRS(pool_attrs, lp_pool_read)},
    {"GlobalMaxPool", "T -> T", .t = TYPES_FLOAT},
    {"LpPool", "T -> T", ON_FLOATS, ATTRS(pool_attrs, lp_pool_read), .shape = pool_shape},
    {"MaxPool", "T -> T, i64?", TYPES_FLOAT | TYPE(I8) | TYPE(U8), ATTRS(pool_attrs, max_pool_read),
     .shape = max_pool_shape, .widen = WIDEN_HALVES},
    {"MaxUnpool", "T, i64, i64? -> T", .t = TYPES_FLOAT, ATTRS(pool_attrs, max_unpool_read), .shape = max_unpool_shape},
    {"clika.Pool", "T -> T", TYPE(F32) | TYPE(U8), .attrs_size = sizeof(pool_attrs), .shape = pool_shape,
     .follows = follows_first_axis},
    {0},
};
