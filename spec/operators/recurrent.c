#include "spec/operators/recurrent.h"

#include <strings.h>

#include "spec/base/integers.h"
#include "spec/lowering/weights.h"

static const struct {
    const char *name;
    activation with_defaults;
    int parameters;
} gate_functions[] = {
    {"Sigmoid", {ACTIVATION_SIGMOID}},
    {"Tanh", {ACTIVATION_TANH}},
    {"Relu", {ACTIVATION_RELU}},
    {"Softsign", {ACTIVATION_SOFTSIGN}},
    {"Softplus", {ACTIVATION_SOFTPLUS}},
    {"LeakyRelu", {ACTIVATION_LEAKY_RELU, 0.01F}, 1},
    {"ThresholdedRelu", {ACTIVATION_THRESHOLDED_RELU, 1}, 1},
    {"Elu", {ACTIVATION_ELU, 1, 1}, 1},
    {"Affine", {ACTIVATION_AFFINE, 1, 0}, 2},
    {"ScaledTanh", {ACTIVATION_SCALED_TANH, 1, 1}, 2},
    {"HardSigmoid", {ACTIVATION_HARD_SIGMOID, 0.2F, 0.5F}, 2},
};

/* The parameters go, in order, to the functions that take them. */
typedef struct parameter_list {
    const attribute *given;
    int64_t taken;
} parameter_list;

static float take_parameter(parameter_list *list, float fallback)
{
    bool left = list->given && list->taken < tensor_count(&list->given->value);
    return left ? (float)tensor_number(&list->given->value, list->taken++) : fallback;
}

static activation read_function(attribute_reader *reader, const char *name, parameter_list *alphas,
                                parameter_list *betas)
{
    for (size_t i = 0; i < COUNT_OF(gate_functions); i++) {
        if (strcasecmp(name, gate_functions[i].name) != 0)
            continue;
        activation function = gate_functions[i].with_defaults;
        if (gate_functions[i].parameters > 0)
            function.alpha = take_parameter(alphas, function.alpha);
        if (gate_functions[i].parameters > 1)
            function.beta = take_parameter(betas, function.beta);
        return function;
    }
    reject_value(reader, "attribute \"activations\": there is no activation \"%s\"", name);
    return (activation){0};
}

static void read_functions(attribute_reader *reader, recurrent_attrs *attrs)
{
    int64_t count = attrs->cell + 1;
    const attribute *names = find_attribute(reader, "activations", ATTRIBUTE_STRINGS);
    parameter_list alphas = {find_attribute(reader, "activation_alpha", ATTRIBUTE_FLOATS)};
    parameter_list betas = {find_attribute(reader, "activation_beta", ATTRIBUTE_FLOATS)};
    if (names && tensor_count(&names->value) < count * attrs->directions) {
        reject_attributes(reader, CLIKA_INVALID_MODEL, "it lists too few activations");
        return;
    }
    for (int64_t i = 0; i < count * attrs->directions; i++) {
        const char *name = i % count == 0 && attrs->cell != CELL_RNN ? "Sigmoid" : "Tanh";
        if (names)
            name = ((const clika_string *)names->value.data)[i].data;
        attrs->functions[i / count][i % count] = read_function(reader, name, &alphas, &betas);
    }
}

static void read_cell(attribute_reader *reader, recurrent_attrs *attrs, cell_kind cell, int32_t gates)
{
    static const char *const directions[] = {"forward", "reverse", "bidirectional", NULL};
    int direction = read_choice(reader, "direction", directions);
    *attrs = (recurrent_attrs){cell, gates, direction == 2 ? 2 : 1, direction == 1};
    attrs->batch_first = read_flag(reader, "layout", false);
    attrs->linear_before_reset = cell == CELL_GRU && read_flag(reader, "linear_before_reset", false);
    attrs->couples_gates = cell == CELL_LSTM && read_flag(reader, "input_forget", false);
    attrs->clip = read_float(reader, "clip", 0);
    read_functions(reader, attrs);
}

static void rnn_read(attribute_reader *reader, void *attrs)
{
    read_cell(reader, attrs, CELL_RNN, 1);
}

static void gru_read(attribute_reader *reader, void *attrs)
{
    read_cell(reader, attrs, CELL_GRU, 3);
}

static void lstm_read(attribute_reader *reader, void *attrs)
{
    read_cell(reader, attrs, CELL_LSTM, 4);
}

static clika_status require_weights(shape_context *cx, int32_t input, extent gates, extent depth)
{
    const recurrent_attrs *attrs = cx->attrs;
    extent directions = extent_of(attrs->directions);
    if (attrs->packed)
        return require_shape(cx, input, 3, (extent[]){directions, depth, extent_round_up(gates, PANEL_ALIGNMENT)});
    return require_shape(cx, input, 3, (extent[]){directions, gates, depth});
}

static clika_status recurrent_shape(shape_context *cx)
{
    const recurrent_attrs *attrs = cx->attrs;
    TRY(require_rank(cx, RECURRENT_X, 3, 3));
    TRY(require_rank(cx, RECURRENT_R, 3, 3));
    const extent *x = input_type(cx, RECURRENT_X)->shape;
    extent steps = x[attrs->batch_first];
    extent batch = x[!attrs->batch_first];
    extent directions = extent_of(attrs->directions);
    extent hidden = input_type(cx, RECURRENT_R)->shape[depth_axis(attrs)];
    extent gates = extent_times(hidden, attrs->gates);
    extent state[] = {attrs->batch_first ? batch : directions, attrs->batch_first ? directions : batch, hidden};

    TRY(require_weights(cx, RECURRENT_W, gates, x[2]));
    TRY(require_weights(cx, RECURRENT_R, gates, hidden));
    TRY(require_shape(cx, RECURRENT_BIAS, 2, (extent[]){directions, extent_times(gates, 2)}));
    TRY(require_shape(cx, RECURRENT_LENGTHS, 1, &batch));
    TRY(require_shape(cx, RECURRENT_HIDDEN, 3, state));
    TRY(require_shape(cx, RECURRENT_CELL, 3, state));
    TRY(require_shape(cx, RECURRENT_PEEPHOLES, 2, (extent[]){directions, extent_times(hidden, 3)}));

    if (attrs->batch_first)
        TRY(set_output(cx, 0, 4, (extent[]){batch, steps, directions, hidden}));
    else
        TRY(set_output(cx, 0, 4, (extent[]){steps, directions, batch, hidden}));
    TRY(set_output(cx, 1, 3, state));
    return attrs->cell == CELL_LSTM ? set_output(cx, 2, 3, state) : CLIKA_OK;
}

#define RECURRENT .t = TYPES_FLOAT, .shape = recurrent_shape, .widen = WIDEN_HALVES

const op_schema recurrent_schemas[] = {
    {"GRU", "T, T, T, T?, i32?, T? -> T?, T?", RECURRENT, ATTRS(recurrent_attrs, gru_read)},
    {"LSTM", "T, T, T, T?, i32?, T?, T?, T? -> T?, T?, T?", RECURRENT, ATTRS(recurrent_attrs, lstm_read)},
    {"RNN", "T, T, T, T?, i32?, T? -> T?, T?", RECURRENT, ATTRS(recurrent_attrs, rnn_read)},
    {"clika.Recurrent", "f32, f32, f32, f32?, i32?, f32?, f32?, f32? -> f32?, f32?, f32?",
     .attrs_size = sizeof(recurrent_attrs), .shape = recurrent_shape},
    {"com.microsoft.DynamicQuantizeLSTM", "f32, U, U, f32?, i32?, f32?, f32?, f32?, f32, U, f32, U -> f32?, f32?, f32?",
     .u = TYPE(I8) | TYPE(U8), ATTRS(recurrent_attrs, lstm_read)},
    {0},
};
