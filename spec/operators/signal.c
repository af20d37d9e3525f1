#include "spec/operators/signal.h"

static void dft_read(attribute_reader *reader, void *attrs)
{
    static const int64_t old_default = 1;
    static const tensor old_default_axis = {CLIKA_I64, .data = (void *)&old_default};
    *(fourier_attrs *)attrs =
        (fourier_attrs){read_flag(reader, "inverse", false), read_flag(reader, "onesided", false)};
    if (reader->opset < 20)
        reader->added_inputs[2] = &old_default_axis;
    attribute_as_input(reader, "axis", 2);
}

static void stft_read(attribute_reader *reader, void *attrs)
{
    ((fourier_attrs *)attrs)->onesided = read_flag(reader, "onesided", true);
}

static clika_status require_positive(shape_context *cx, extent number, const char *message)
{
    return require(cx, extent_less(extent_of(0), number), message, number, number);
}

static clika_status require_real_or_complex(shape_context *cx, extent parts)
{
    extent fits = extent_or(extent_equal(parts, extent_of(1)), extent_equal(parts, extent_of(2)));
    return require(cx, fits, "the last axis has extent {}, and needs 1 or 2", parts, parts);
}

static extent bin_count(extent length, bool onesided)
{
    return onesided ? extent_plus(extent_floor_div(length, extent_of(2)), 1) : length;
}

static clika_status dft_shape(shape_context *cx)
{
    const fourier_attrs *attrs = cx->attrs;
    tensor_type result = *input_type(cx, 0);
    TRY(require_rank(cx, 0, 2, CLIKA_MAX_RANK));
    TRY(require_scalar(cx, 1));
    TRY(require_scalar(cx, 2));
    TRY(require_real_or_complex(cx, result.shape[result.rank - 1]));
    extent chosen = input_type(cx, 2) ? input_element(cx, 2, 0) : extent_of(DFT_DEFAULT_AXIS);
    if (!extent_is_constant(chosen))
        return CLIKA_OK;
    int32_t axis = 0;
    TRY(check_axis(cx, chosen.constant, result.rank, &axis));
    if (axis == result.rank - 1)
        return shape_error(cx, "the last axis holds the parts of complex numbers, and cannot be transformed");

    bool to_real = attrs->inverse && attrs->onesided;
    extent length = to_real ? extent_times(extent_plus(result.shape[axis], -1), 2) : result.shape[axis];
    if (input_type(cx, 1))
        length = input_element(cx, 1, 0);
    TRY(require_positive(cx, length, "the transform's length is {}"));
    result.shape[axis] = bin_count(length, attrs->onesided && !to_real);
    result.shape[result.rank - 1] = extent_of(to_real ? 1 : 2);
    return set_output(cx, 0, result.rank, result.shape);
}

static clika_status stft_shape(shape_context *cx)
{
    const tensor_type *signal = input_type(cx, 0);
    const tensor_type *taper = input_type(cx, 2);
    /* PyTorch leaves out the last axis of a real signal. */
    TRY(require_rank(cx, 0, 2, 3));
    TRY(require_real_or_complex(cx, signal->rank == 3 ? signal->shape[2] : extent_of(1)));
    TRY(require_scalar(cx, 1));
    TRY(require_rank(cx, 2, 1, 1));
    TRY(require_scalar(cx, 3));
    extent length = taper ? taper->shape[0] : signal->shape[1];
    if (taper && input_type(cx, 3))
        TRY(require_equal(cx, length, input_element(cx, 3, 0), "the window and the frame length"));
    else if (input_type(cx, 3))
        length = input_element(cx, 3, 0);
    extent step = input_element(cx, 1, 0);
    TRY(require_positive(cx, length, "the frame length is {}"));
    TRY(require_positive(cx, step, "the frame step is {}"));
    TRY(require(cx, extent_less_equal(length, signal->shape[1]), "a frame of {} is longer than the signal's {}", length,
                signal->shape[1]));
    extent frames = extent_plus(extent_floor_div(extent_sub(signal->shape[1], length), step), 1);
    extent bins = bin_count(length, ((const fourier_attrs *)cx->attrs)->onesided);
    return set_output(cx, 0, 4, (extent[]){signal->shape[0], frames, bins, extent_of(2)});
}

static void table_read(attribute_reader *reader, void *attrs)
{
    ((signal_table_attrs *)attrs)->dtype = read_dtype(reader, "output_datatype", CLIKA_F32);
}

static void read_taper(attribute_reader *reader, signal_table_attrs *attrs, double level, double first, double second)
{
    *attrs = (signal_table_attrs){.periodic = read_flag(reader, "periodic", true), .cosines = {level, -first, second}};
    table_read(reader, attrs);
}

static void blackman_read(attribute_reader *reader, void *attrs)
{
    read_taper(reader, attrs, 0.42, 0.5, 0.08);
}

static void hamming_read(attribute_reader *reader, void *attrs)
{
    if (reader->opset < 29)
        read_taper(reader, attrs, 25.0 / 46, 21.0 / 46, 0);
    else
        read_taper(reader, attrs, read_float(reader, "alpha", 0.54F), read_float(reader, "beta", 0.46F), 0);
}

static void hann_read(attribute_reader *reader, void *attrs)
{
    read_taper(reader, attrs, 0.5, 0.5, 0);
}

static clika_dtype table_dtype(const void *attrs, const clika_dtype *inputs, int32_t output)
{
    (void)inputs;
    (void)output;
    clika_dtype dtype = ((const signal_table_attrs *)attrs)->dtype;
    return dtype_in(dtype, TYPES_NUMBER) ? dtype : 0;
}

static clika_status window_shape(shape_context *cx)
{
    TRY(require_scalar(cx, 0));
    extent size = input_element(cx, 0, 0);
    return set_output(cx, 0, 1, &size);
}

static clika_status mel_shape(shape_context *cx)
{
    for (int32_t i = 0; i < cx->input_count; i++)
        TRY(require_scalar(cx, i));
    TRY(require_positive(cx, input_element(cx, 2, 0), "the sample rate is {}"));
    return set_output(cx, 0, 2, (extent[]){bin_count(input_element(cx, 1, 0), true), input_element(cx, 0, 0)});
}

#define FOURIER .t = TYPES_FLOAT, .widen = WIDEN_FLOATS
#define TABLE(reader) .output_dtype = table_dtype, ATTRS(signal_table_attrs, reader)

const op_schema signal_schemas[] = {
    {"BlackmanWindow", "index -> *", TABLE(blackman_read), .shape = window_shape},
    {"DFT", "T, index?, i64? -> T", FOURIER, ATTRS(fourier_attrs, dft_read), .shape = dft_shape},
    {"HammingWindow", "index -> *", TABLE(hamming_read), .shape = window_shape},
    {"HannWindow", "index -> *", TABLE(hann_read), .shape = window_shape},
    {"MelWeightMatrix", "index, index, index, T, T -> *", .t = TYPES_FLOAT, TABLE(table_read), .shape = mel_shape},
    {"STFT", "T, index, T?, index? -> T", FOURIER, ATTRS(fourier_attrs, stft_read), .shape = stft_shape},
    {0},
};
