/* Graphs reach only the best integer kernel of each set. This reaches those of its plain form too. */
#include <string.h>

#include "kernels/kernel_set.h"
#include "kernels/routines/integer_kernels.h"
#include "tests/support/testing.h"

enum { MAX_ROWS = 13, TAPS = 2, TAP_QUADS = 19, QUADS = TAPS * TAP_QUADS, DEPTH = QUADS * QUAD };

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

static void check_panel(const weight_kernels *kernels, const factors *given, int64_t rows, int64_t columns)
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
    _Alignas(float) uint8_t peaks[DEPTH];
    if (kernels->find_peaks) {
        kernels->find_peaks(&panel, peaks);
        panel.peaks = peaks;
    }
    kernels->multiply_codes(&panel);
    for (int64_t at = 0; at < rows * columns; at++) {
        int32_t expected = 0;
        for (int64_t k = 0; k < DEPTH; k++)
            expected += given->x[at / columns][k] * given->weights[at % columns][k];
        assert_int_equal(sums[at], expected);
    }
}

static void check_all_panels(const factors *given)
{
    for (size_t i = 0; kernel_set_at(i)->traits.tuned; i++) {
        const kernel_set *set = kernel_set_at(i);
        for (int64_t rows = 1; rows <= MAX_ROWS; rows++) {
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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sums_are_exact_when_most_pairs_saturate),
        cmocka_unit_test(sums_are_exact_when_a_few_pairs_saturate),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
