/* Graphs reach only the best integer kernel of each set. This reaches those for CPUs without VNNI too. */
#include "kernels/kernel_set.h"
#include "kernels/routines/integer_kernels.h"
#include "tests/support/testing.h"

enum { MAX_ROWS = 13, QUADS = 9 };

static void check_panel(const weight_kernels *kernels, int64_t rows, int64_t columns)
{
    int64_t width = round_up(columns, PANEL_ALIGNMENT);
    const uint8_t *x = tensor_from_text(text("u8[%d,%d]{random}", MAX_ROWS, QUADS * QUAD))->data;
    const int8_t *weights = tensor_from_text(text("i8[%d,%d,%d]{random}", QUADS, (int)width, QUAD))->data;
    const void *table[MAX_ROWS];
    for (int64_t row = 0; row < rows; row++)
        table[row] = x + row * QUADS * QUAD;
    int32_t sums[MAX_ROWS * MAX_PANEL_WIDTH];
    integer_product_attrs attrs = {.columns = columns, .output = CLIKA_I32};
    kernels->multiply_codes(&(integer_panel){.attrs = &attrs,
                                             .rows = rows,
                                             .columns = columns,
                                             .table = table,
                                             .taps = 1,
                                             .quads = QUADS,
                                             .weights = weights,
                                             .output = sums});
    for (int64_t at = 0; at < rows * columns; at++) {
        int32_t expected = 0;
        for (int64_t k = 0; k < QUADS * QUAD; k++)
            expected +=
                x[at / columns * QUADS * QUAD + k] * weights[(k / QUAD * width + at % columns) * QUAD + k % QUAD];
        assert_int_equal(sums[at], expected);
    }
}

static void sums_without_vnni_are_exact(void **state)
{
    for (size_t i = 0; kernel_set_at(i)->traits.tuned; i++) {
        const kernel_set *set = kernel_set_at(i)->plain;
        for (int64_t rows = 1; rows <= MAX_ROWS; rows++) {
            for (int64_t columns = set->gemm->panel_width; columns > 0; columns -= 11)
                check_panel(set->weights[WEIGHTS_BYTES], rows, columns);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sums_without_vnni_are_exact),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
