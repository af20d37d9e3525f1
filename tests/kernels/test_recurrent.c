/* RNN, GRU and LSTM against the equations of their specification. */
#include <math.h>
#include <string.h>

#include "tests/support/testing.h"

enum { STEPS = 4, BATCH = 3, INPUTS = 5, HIDDEN = 19 };

typedef enum cell_kind { RNN = 1, GRU = 3, LSTM = 4 } cell_kind; /* the number of gates */

typedef struct layer {
    cell_kind cell;
    const char *direction;
    bool linear_before_reset, input_forget, no_peepholes;
    double clip; /* 0: none */
} layer;

/* Of one direction. */
typedef struct parameters {
    const layer *kind;
    const float *w, *r, *w_bias, *r_bias, *peepholes;
} parameters;

static const int lengths[BATCH] = {4, 1, 3};

static double affine(const float *matrix, const float *bias, int row, const float *vector, int size)
{
    double sum = bias[row];
    for (int i = 0; i < size; i++)
        sum += (double)matrix[row * size + i] * vector[i];
    return sum;
}

static double gate_input(const parameters *p, int gate, int unit, const float *x, const float *h)
{
    int row = gate * HIDDEN + unit;
    return affine(p->w, p->w_bias, row, x, INPUTS) + affine(p->r, p->r_bias, row, h, HIDDEN);
}

static double clipped(const parameters *p, double sum)
{
    return p->kind->clip > 0 ? fmin(fmax(sum, -p->kind->clip), p->kind->clip) : sum;
}

static double gate_value(const parameters *p, double sum)
{
    return 1 / (1 + exp(-clipped(p, sum)));
}

static double gru_unit(const parameters *p, int unit, const float *x, const float *h)
{
    float reset[HIDDEN];
    for (int i = 0; i < HIDDEN; i++)
        reset[i] = (float)(gate_value(p, gate_input(p, 1, i, x, h)) * h[i]);
    int row = 2 * HIDDEN + unit;
    double candidate = gate_input(p, 2, unit, x, reset);
    if (p->kind->linear_before_reset)
        candidate = affine(p->w, p->w_bias, row, x, INPUTS) +
                    gate_value(p, gate_input(p, 1, unit, x, h)) * affine(p->r, p->r_bias, row, h, HIDDEN);
    double update = gate_value(p, gate_input(p, 0, unit, x, h));
    return (1 - update) * tanh(clipped(p, candidate)) + update * h[unit];
}

/* The gates are in the order input, output, forget, cell. */
static double lstm_unit(const parameters *p, int unit, const float *x, const float *h, float *c)
{
    double input = gate_value(p, gate_input(p, 0, unit, x, h) + p->peepholes[unit] * c[unit]);
    double forget = gate_value(p, gate_input(p, 2, unit, x, h) + p->peepholes[2 * HIDDEN + unit] * c[unit]);
    double candidate = tanh(clipped(p, gate_input(p, 3, unit, x, h)));
    c[unit] = (float)((p->kind->input_forget ? 1 - input : forget) * c[unit] + input * candidate);
    return gate_value(p, gate_input(p, 1, unit, x, h) + p->peepholes[HIDDEN + unit] * c[unit]) * tanhf(c[unit]);
}

static void take_step(const parameters *p, const float *x, float *h, float *c)
{
    float before[HIDDEN];
    memcpy(before, h, sizeof before);
    for (int unit = 0; unit < HIDDEN; unit++) {
        if (p->kind->cell == RNN)
            h[unit] = (float)tanh(clipped(p, gate_input(p, 0, unit, x, before)));
        else
            h[unit] = (float)(p->kind->cell == GRU ? gru_unit(p, unit, x, before) : lstm_unit(p, unit, x, before, c));
    }
}

static const float *floats(const char *literal)
{
    return tensor_from_text(literal)->data;
}

static const char *attributes_of(const layer *kind)
{
    return text("hidden_size=%d, direction=\"%s\"%s%s%s", HIDDEN, kind->direction,
                kind->linear_before_reset ? ", linear_before_reset=1" : "",
                kind->input_forget ? ", input_forget=1" : "", kind->clip > 0 ? text(", clip=%f", kind->clip) : "");
}

static const char *as(const char *dtype, const char *operand)
{
    return text("Cast<to=%s>(%s)", dtype, operand);
}

static void check_layer(layer kind)
{
    int directions = strcmp(kind.direction, "bidirectional") == 0 ? 2 : 1;
    int rows = (int)kind.cell * HIDDEN;
    const char *x = text("f32[%d,%d,%d]{random}", STEPS, BATCH, INPUTS);
    const char *w = text("f32[%d,%d,%d]{random seed 1}", directions, rows, INPUTS);
    const char *r = text("f32[%d,%d,%d]{random -0.3 0.3 seed 2}", directions, rows, HIDDEN);
    const char *bias = text("f32[%d,%d]{random seed 3}", directions, 2 * rows);
    const char *peepholes = text("f32[%d,%d]{%s}", directions, 3 * HIDDEN, kind.no_peepholes ? "0" : "random seed 4");
    const char *h = text("f32[%d,%d,%d]{random seed 5}", directions, BATCH, HIDDEN);
    const char *c = text("f32[%d,%d,%d]{random seed 6}", directions, BATCH, HIDDEN);
    const char *y = text("f32[%d,%d,%d,%d]{0}", STEPS, directions, BATCH, HIDDEN);
    clika_tensor expected[] = {*tensor_from_text(y), *tensor_from_text(h), *tensor_from_text(c)};

    for (int way = 0; way < directions; way++) {
        const float *biases = floats(bias) + way * 2 * rows;
        parameters p = {&kind,         floats(w) + way * rows * INPUTS,     floats(r) + way * rows * HIDDEN, biases,
                        biases + rows, floats(peepholes) + way * 3 * HIDDEN};
        bool backwards = way == 1 || strcmp(kind.direction, "reverse") == 0;
        for (int item = 0; item < BATCH; item++) {
            int at = (way * BATCH + item) * HIDDEN;
            float *hidden = (float *)expected[1].data + at;
            for (int i = 0; i < lengths[item]; i++) {
                int step = backwards ? lengths[item] - 1 - i : i;
                take_step(&p, floats(x) + (step * BATCH + item) * INPUTS, hidden, (float *)expected[2].data + at);
                memcpy((float *)expected[0].data + step * directions * BATCH * HIDDEN + at, hidden,
                       sizeof(float[HIDDEN]));
            }
        }
    }

    for (const char *const *type = (const char *const[]){"f32", "f64", NULL}; *type; type++) {
        const char *shared =
            text("<%s>(%s, %s, %s, %s, i32[3]{%d, %d, %d}, %s", attributes_of(&kind), as(*type, "x"), as(*type, w),
                 as(*type, r), as(*type, bias), lengths[0], lengths[1], lengths[2], as(*type, h));
        const char *body = kind.cell == LSTM ? text("a, b, d = LSTM%s, %s, %s); c = Cast<to=f32>(d)", shared,
                                                    as(*type, c), kind.no_peepholes ? "_" : as(*type, peepholes))
                                             : text("a, b = %s%s)", kind.cell == GRU ? "GRU" : "RNN", shared);
        const char *model =
            text("input x: f32[steps, batch, %d]; %s; y = Cast<to=f32>(a); h = Cast<to=f32>(b); output y, h%s", INPUTS,
                 body, kind.cell == LSTM ? ", c" : "");
        assert_computes_tensors(model, x, expected, 1e-5);
    }
}

static void every_cell_in_every_direction_with_ragged_lengths(void **state)
{
    static const char *const directions[] = {"forward", "reverse", "bidirectional"};
    for (size_t i = 0; i < 3; i++) {
        check_layer((layer){RNN, directions[i]});
        check_layer((layer){GRU, directions[i]});
        check_layer((layer){LSTM, directions[i]});
        check_layer((layer){LSTM, directions[i], .no_peepholes = true});
    }
}

static void the_variants_of_the_gates(void **state)
{
    check_layer((layer){GRU, "bidirectional", .linear_before_reset = true});
    check_layer((layer){LSTM, "forward", .input_forget = true});
    check_layer((layer){RNN, "forward", .clip = 0.5});
    check_layer((layer){GRU, "forward", .clip = 0.5});
    check_layer((layer){GRU, "reverse", .linear_before_reset = true, .clip = 0.5});
    check_layer((layer){LSTM, "reverse", .no_peepholes = true, .clip = 0.5});
    check_layer((layer){LSTM, "reverse", .clip = 0.5});
}

/* One or two rows take several panels at once, and threads share out the items, or else a large product. */
static void packed_weights_serve_every_size_of_batch(void **state)
{
    static const struct {
        const char *op;
        int directions, gates, hidden, batch;
    } layers[] = {{"LSTM", 1, 4, 150, 1},
                  {"LSTM<direction=\"bidirectional\">", 2, 4, 37, 2},
                  {"GRU", 1, 3, 90, 1},
                  {"GRU", 1, 3, 70, 4},
                  {"GRU<linear_before_reset=1>", 1, 3, 48, 8}};
    for (size_t i = 0; i < COUNT_OF(layers); i++) {
        int directions = layers[i].directions;
        int rows = layers[i].gates * layers[i].hidden;
        const char *model =
            text("input x: f32[3, n, 5]; y, h = %s(x, f32[%d,%d,5]{random}, "
                 "f32[%d,%d,%d]{random -0.1 0.1}, f32[%d,%d]{random}); output y, h",
                 layers[i].op, directions, rows, directions, rows, layers[i].hidden, directions, 2 * rows);
        assert_matches_unoptimized(model, NULL, text("f32[3,%d,5]{random}", layers[i].batch), 1e-5);
    }
}

static void layout_1_puts_the_batch_first(void **state)
{
    assert_computes("input x: f32[2,3,1]\n"
                    "y, h = RNN<hidden_size=1, layout=1, direction=\"bidirectional\", activations=[\"Relu\", \"Relu\"]>"
                    "(x, f32[2,1,1]{1}, f32[2,1,1]{10}, _, _, f32[2,2,1]{0, 0, 7, 0}); output y, h",
                    "f32[2,3,1]{1, 2, 3, 4, 5, 6}",
                    "f32[2,3,2,1]{1, 321, 12, 32, 123, 3, 74, 654, 745, 65, 7456, 6}; f32[2,2,1]{123, 321, 7456, 654}");
}

static void doubles_keep_their_digits(void **state)
{
    assert_computes("input x: f64[2,2,1]\n"
                    "y = RNN<layout=1, activations=[\"Relu\"]>(x, f64[1,1,1]{1}, f64[1,1,1]{1})\n"
                    "z = Sub(y, f64[]{1e12}); output z",
                    "f64[2,2,1]{1000000000001, 2, 1000000000004, 8}", "f64[2,2,1,1]{1, 3, 4, 12}");
}

static void activations_take_their_parameters_in_order(void **state)
{
    assert_computes("input x: f32[1,1,1]\n"
                    "y = RNN<hidden_size=1, direction=\"bidirectional\", activations=[\"LeakyRelu\", \"Affine\"], "
                    "activation_alpha=[0.5, 3.0], activation_beta=[1.0]>(x, f32[2,1,1]{1}, f32[2,1,1]{0}); output y",
                    "f32[1,1,1]{-2}", "f32[1,2,1,1]{-1, -5}");
}

static void lengths_and_shapes_that_do_not_fit_are_refused(void **state)
{
    const char *model = "input x: f32[2,1,k], lengths: i32[1]\n"
                        "y = RNN<hidden_size=1>(x, f32[1,1,1]{1}, f32[1,1,1]{1}, _, lengths); output y";
    assert_refuses(model, "f32[2,1,1]{1}; i32[1]{3}", CLIKA_INVALID_INPUT, "node \"y\"");
    assert_refuses(model, "f32[2,1,1]{1}; i32[1]{-1}", CLIKA_INVALID_INPUT, "node \"y\"");
    assert_refuses(model, "f32[2,1,2]{1}; i32[1]{1}", CLIKA_INVALID_INPUT, "node \"y\"");
    assert_computes(model, "f32[2,1,1]{1}; i32[1]{0}", "f32[2,1,1,1]{0}");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_cell_in_every_direction_with_ragged_lengths),
        cmocka_unit_test(the_variants_of_the_gates),
        cmocka_unit_test(packed_weights_serve_every_size_of_batch),
        cmocka_unit_test(layout_1_puts_the_batch_first),
        cmocka_unit_test(doubles_keep_their_digits),
        cmocka_unit_test(activations_take_their_parameters_in_order),
        cmocka_unit_test(lengths_and_shapes_that_do_not_fit_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
