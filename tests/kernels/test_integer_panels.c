/* Graphs reach only the best integer kernel of each set. This reaches those of its plain form too. */
#include <stdlib.h>
#include <string.h>

#include "kernels/kernel_set.h"
#include "kernels/routines/integer_kernels.h"
#include "tests/support/testing.h"

enum { MAX_ROWS = 43, TAPS = 2, TAP_QUADS = 19, QUADS = TAPS * TAP_QUADS, DEPTH = QUADS * QUAD };

typedef struct factors {
    uint8_t x[MAX_ROWS][DEPTH];
    int8_t weights[MAX_PANEL_WIDTH][DEPTH];
} factors;

static factors random_factors(const char *weight_limits)
{
    factors made;
    memcpy(made.x, tensor_from_text(text("u8[%zu]{random}", sizeof made.x))->data, sizeof made.x);
    memcpy(made.weights, tensor_from_text(text("i8[%zu]{random %s}", sizeof made.weights, weight_limits))->data,
           sizeof made.weights);
    return made;
}

/* Returns the length of the runs that were summed in 16 bits, if the kernel has such. */
static int64_t check_panel(const weight_kernels *kernels, const factors *given, int64_t rows, int64_t columns)
{
    int64_t width = round_up(columns, PANEL_ALIGNMENT);
    int32_t packed[(QUADS + 1) * MAX_PANEL_WIDTH] = {0};
    for (int64_t j = 0; j < columns; j++) {
        for (int64_t k = 0; k < DEPTH; k++) {
            ((int8_t *)&packed[k / QUAD * width + j])[k % QUAD] = given->weights[j][k];
            packed[QUADS * width + j] += given->weights[j][k];
        }
    }
    const void *table[MAX_ROWS * TAPS];
    for (int64_t i = 0; i < rows * TAPS; i++)
        table[i] = &given->x[i / TAPS][i % TAPS * TAP_QUADS * QUAD];
    int32_t sums[MAX_ROWS * MAX_PANEL_WIDTH];
    integer_product_attrs attrs = {.columns = columns, .output = CLIKA_I32};
    integer_panel panel = {.attrs = &attrs,
                           .rows = rows,
                           .columns = columns,
                           .table = table,
                           .taps = TAPS,
                           .quads = TAP_QUADS,
                           .weights = packed,
                           .output = sums};
    if (kernels->survey_codes) {
        int64_t bytes = round_up((int64_t)sizeof(code_survey) + (int64_t)SURVEY_ARRAYS * DEPTH, BUFFER_ALIGNMENT);
        panel.survey = aligned_alloc(BUFFER_ALIGNMENT, (size_t)bytes);
        kernels->survey_codes(&panel);
    }
    kernels->multiply_codes(&panel);
    int64_t run_length = panel.survey ? panel.survey->run_length : 0;
    free(panel.survey);
    for (int64_t at = 0; at < rows * columns; at++) {
        int32_t expected = 0;
        for (int64_t k = 0; k < DEPTH; k++)
            expected += given->x[at / columns][k] * given->weights[at % columns][k];
        assert_int_equal(sums[at], expected);
    }
    return run_length;
}

static void check_all_panels(const factors *given)
{
    for (size_t i = 0; kernel_set_at(i)->traits.tuned; i++) {
        const kernel_set *set = kernel_set_at(i);
        for (int64_t rows = 1; rows <= MAX_ROWS; rows += rows < 13 ? 1 : 10) {
            for (int64_t columns = set->gemm->panel_width; columns > 0; columns -= 19) {
                check_panel(set->weights[WEIGHTS_BYTES], given, rows, columns);
                check_panel(set->plain->weights[WEIGHTS_BYTES], given, rows, columns);
            }
        }
    }
}

static void sums_are_exact_when_most_pairs_saturate(void **state)
{
    factors given = random_factors("");
    check_all_panels(&given);
}

static void sums_are_exact_when_a_few_pairs_saturate(void **state)
{
    static const struct {
        int row, column, k;
        int8_t first, second;
    } pairs[] = {{0, 0, 0, 127, 127},
                 {12, 5, 78, -128, -128},
                 {5, 15, DEPTH - 2, 64, 65},
                 {6, 63, 10, -1, -128},
                 {2, 3, 40, 127, -128}};
    factors given = random_factors("-64 64");
    check_all_panels(&given);
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        memset(&given.x[pairs[i].row][pairs[i].k], UINT8_MAX, 2);
        given.weights[pairs[i].column][pairs[i].k] = pairs[i].first;
        given.weights[pairs[i].column][pairs[i].k + 1] = pairs[i].second;
    }
    check_all_panels(&given);
}

/* Even rows have the higher code where the weights are positive, and odd rows the lower, so sums reach both bounds. */
static factors extreme_factors(int low, int high, int8_t positive, int8_t negative)
{
    factors made;
    for (int k = 0; k < DEPTH; k++) {
        for (int row = 0; row < MAX_ROWS; row++)
            made.x[row][k] = (uint8_t)((row % 2 == 0) == (k % 3 == 0) ? high : low);
        for (int column = 0; column < MAX_PANEL_WIDTH; column++)
            made.weights[column][k] = (int8_t)(k % 3 == 0 ? positive : negative);
    }
    return made;
}

/* A run of n quads has 2 n products in 16 bits, so it fits while 2 n times the radius times |weight| is below 32767. */
static void runs_are_as_long_as_fits_16_bits(void **state)
{
    static const struct {
        int low, high;
        int8_t weight;
        int64_t length;
    } cases[] = {{0, 255, 7, 16},    {0, 255, 8, 12},    {0, 254, 8, 16}, {0, 255, 15, 8}, {0, 255, 16, 6},
                 {1, 255, 32, 4},    {0, 255, 32, 3},    {0, 255, 42, 3}, {0, 255, 43, 0}, {255, 255, 64, 16},
                 {223, 255, 63, 16}, {222, 255, 61, 12}, {0, 64, 127, 4}, {0, 65, 127, 3}};
    for (size_t c = 0; c < COUNT_OF(cases); c++) {
        factors given = extreme_factors(cases[c].low, cases[c].high, cases[c].weight, (int8_t)-cases[c].weight);
        for (size_t i = 0; kernel_set_at(i)->traits.tuned; i++) {
            const kernel_set *set = kernel_set_at(i)->plain;
            int64_t length = check_panel(set->weights[WEIGHTS_BYTES], &given, MAX_ROWS, set->gemm->panel_width);
            if (set->weights[WEIGHTS_BYTES]->survey_codes)
                assert_int_equal(length, cases[c].length);
        }
    }
}

static void runs_are_exact_when_a_pair_saturates_in_them(void **state)
{
    factors given = random_factors("-20 20");
    for (int row = 0; row < MAX_ROWS; row++) {
        for (int k = 0; k < DEPTH; k++)
            given.x[row][k] = (uint8_t)(UINT8_MAX - given.x[row][k] / 4);
    }
    check_all_panels(&given);
    memset(&given.weights[3][6], INT8_MIN, 2);
    memset(&given.weights[9][DEPTH - 2], 70, 2);
    check_all_panels(&given);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sums_are_exact_when_most_pairs_saturate),
        cmocka_unit_test(sums_are_exact_when_a_few_pairs_saturate),
        cmocka_unit_test(runs_are_as_long_as_fits_16_bits),
        cmocka_unit_test(runs_are_exact_when_a_pair_saturates_in_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
