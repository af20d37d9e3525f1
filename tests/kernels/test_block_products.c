/* Products whose factors are rounded to blocks of integers, on each set and its plain form, against sums in f64. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/kernel_set.h"
#include "kernels/products/packed.h"
#include "tests/support/testing.h"

static const weight_format formats[] = {WEIGHTS_BYTE_BLOCKS, WEIGHTS_NIBBLE_BLOCKS};

/* Both factors have rows of depth numbers. */
typedef struct problem {
    int64_t rows, columns, depth;
    float *a, *weights;
} problem;

static float *random_floats(int64_t count, int seed)
{
    return (float *)tensor_from_text(text("f32[%d]{random seed %d}", (int)count, seed))->data;
}

static problem random_problem(int64_t rows, int64_t columns, int64_t depth)
{
    return (problem){rows, columns, depth, random_floats(rows * depth, 1), random_floats(columns * depth, 2)};
}

static const kernel_set *tuned_set_at(size_t index)
{
    const kernel_set *set = kernel_set_at(index / 2);
    if (!set->traits.tuned)
        return NULL;
    return index % 2 ? set->plain : set;
}

static float *multiply(const kernel_set *set, weight_format format, problem p)
{
    void *packed = aligned_alloc(BUFFER_ALIGNMENT, (size_t)packed_bytes(format, p.depth, p.columns));
    void *scratch = aligned_alloc(BUFFER_ALIGNMENT, PACKED_SCRATCH_BYTES);
    pack_weight_columns(set, format, transposed(row_major(p.weights, p.depth)), p.depth, (index_range){0, p.columns},
                        packed);
    packed_product product = {.rows = p.rows,
                              .columns = p.columns,
                              .depth = p.depth,
                              .a = p.a,
                              .a_stride = p.depth,
                              .weights = packed,
                              .format = format,
                              .c = random_floats(p.rows * p.columns, 3),
                              .c_stride = p.columns};
    packed_serial(set, &product, scratch);
    free(packed);
    free(scratch);
    return product.c;
}

static double dot(const float *a, const float *b, int64_t count)
{
    double sum = 0;
    for (int64_t k = 0; k < count; k++)
        sum += (double)a[k] * b[k];
    return sum;
}

/* The tolerance is a share of the product of the two norms, which no sum exceeds. */
static void assert_near(problem p, weight_format format, double tolerance)
{
    for (size_t set = 0; tuned_set_at(set); set++) {
        const float *c = multiply(tuned_set_at(set), format, p);
        for (int64_t at = 0; at < p.rows * p.columns; at++) {
            const float *a = p.a + at / p.columns * p.depth;
            const float *w = p.weights + at % p.columns * p.depth;
            double expected = dot(a, w, p.depth);
            if (!(fabs(c[at] - expected) <= tolerance * sqrt(dot(a, a, p.depth) * dot(w, w, p.depth))))
                fail_test("%s, %s: %g at %d, expected %g", tuned_set_at(set)->name, layout_of_weights(format)->name,
                          c[at], (int)at, expected);
        }
    }
}

/* Five times the deviation that rounding gives numbers which are spread evenly. */
static void assert_within_noise(problem p)
{
    assert_near(p, WEIGHTS_BYTE_BLOCKS, 5 * 0.014 / sqrt((double)p.depth));
    assert_near(p, WEIGHTS_NIBBLE_BLOCKS, 5 * 0.065 / sqrt((double)p.depth));
}

static void every_tile_and_tail_is_right(void **state)
{
    for (int64_t rows = 1; rows <= 8; rows++)
        assert_within_noise(random_problem(rows, 64 + 9 * rows, 50 + 23 * rows));
    assert_within_noise(random_problem(55, 21, 64));
    assert_within_noise(random_problem(2, 66, 2700));
}

/* Sums are largest where a row is a multiple of a column. These have their size in 1 to 64 terms of a block. */
static void rows_that_equal_the_weights_overflow_nothing(void **state)
{
    static const int strides[] = {1, 2, 3, 4, 8, 16, 17, 32, 64};
    problem p = random_problem(4 * COUNT_OF(strides), 4 * COUNT_OF(strides), 64);
    for (int64_t row = 0; row < p.rows; row++) {
        for (int64_t k = 0; k < p.depth; k++) {
            float sign = row % 2 ? -1 : 1;
            float size = row % 4 < 2 ? 1 : p.a[row * p.depth + k];
            p.a[row * p.depth + k] = k % strides[row / 4] ? 0 : sign * size;
        }
    }
    p.weights = p.a;
    /* The kernel's own mixing turns these back into the patterns. */
    problem premixed = random_problem(p.rows, p.columns, p.depth);
    for (int64_t at = 0; at < p.rows * p.depth; at++) {
        const int64_t mixed_bits = 0x33;
        premixed.a[at] = 0;
        for (int64_t k = 0; k <= mixed_bits; k++) {
            if ((k & ~mixed_bits) == 0)
                premixed.a[at] += p.a[(at & ~mixed_bits) | k] * (__builtin_parityll((uint64_t)(at & k)) ? -1.0F : 1.0F);
        }
    }
    premixed.weights = premixed.a;
    assert_near(premixed, WEIGHTS_BYTE_BLOCKS, 0.03);
    assert_near(p, WEIGHTS_BYTE_BLOCKS, 0.03);
    assert_near(p, WEIGHTS_NIBBLE_BLOCKS, 0.1);
}

static void rows_of_any_size_keep_their_accuracy(void **state)
{
    static const float sizes[] = {0, 1e-28F, 1e-10F, 1e10F, 1e30F};
    problem p = random_problem(COUNT_OF(sizes), 20, 128);
    for (int64_t at = 0; at < p.rows * p.depth; at++)
        p.a[at] *= sizes[at / p.depth];
    assert_within_noise(p);
    assert_within_noise((problem){p.columns, p.rows, p.depth, p.weights, p.a});
}

static void an_outlier_spoils_only_its_block(void **state)
{
    problem p = random_problem(1, 20, 256);
    for (int64_t j = 0; j < p.columns; j++)
        memset(p.weights + j * p.depth, 0, BYTE_BLOCK * sizeof(float));
    for (size_t set = 0; tuned_set_at(set); set++) {
        p.a[5] = 1;
        const float *before = multiply(tuned_set_at(set), WEIGHTS_BYTE_BLOCKS, p);
        p.a[5] = 1e6F;
        assert_memory_equal(multiply(tuned_set_at(set), WEIGHTS_BYTE_BLOCKS, p), before,
                            (size_t)p.columns * sizeof(float));
    }
}

static void a_row_has_the_same_bits_alone(void **state)
{
    problem p = random_problem(9, 70, 2200);
    problem last = {1, p.columns, p.depth, p.a + (p.rows - 1) * p.depth, p.weights};
    for (size_t set = 0; tuned_set_at(set); set++) {
        for (size_t i = 0; i < COUNT_OF(formats); i++)
            assert_memory_equal(multiply(tuned_set_at(set), formats[i], p) + (p.rows - 1) * p.columns,
                                multiply(tuned_set_at(set), formats[i], last), (size_t)p.columns * sizeof(float));
    }
}

static void infinity_and_nan_reach_their_row_or_column(void **state)
{
    problem p = random_problem(5, 5, 100);
    const float specials[] = {NAN, INFINITY, -INFINITY, NAN};
    for (int64_t i = 0; i < (int64_t)COUNT_OF(specials); i++)
        p.a[i * p.depth + i * 33] = p.weights[i * p.depth + i * 20] = specials[i];
    for (size_t set = 0; tuned_set_at(set); set++) {
        for (size_t i = 0; i < COUNT_OF(formats); i++) {
            const float *c = multiply(tuned_set_at(set), formats[i], p);
            for (int64_t at = 0; at < p.rows * p.columns; at++)
                assert_int_equal(isfinite(c[at]) != 0, at == p.rows * p.columns - 1);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_tile_and_tail_is_right),
        cmocka_unit_test(rows_that_equal_the_weights_overflow_nothing),
        cmocka_unit_test(rows_of_any_size_keep_their_accuracy),
        cmocka_unit_test(an_outlier_spoils_only_its_block),
        cmocka_unit_test(a_row_has_the_same_bits_alone),
        cmocka_unit_test(infinity_and_nan_reach_their_row_or_column),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
