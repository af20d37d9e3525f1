/* The product drivers and their micro-kernels. Factors are small integers, so every order of summing is exact. */
#include "tests/support/testing.h"

#include <dlfcn.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/kernel_set.h"
#include "kernels/products/packed.h"
#include "spec/types/halves.h"

enum { THREADS = 3, GAP = 3 };
static const float untouched = -12345;

static _Alignas(BUFFER_ALIGNMENT) char scratch[THREADS][PACKED_SCRATCH_BYTES];

/* Sized exactly, so that sanitizers see any read past the end. */
static float *small_integers(int64_t count, uint32_t seed)
{
    float *values = malloc((size_t)max_i64(count, 1) * sizeof(float));
    assert_non_null(values);
    for (int64_t i = 0; i < count; i++) {
        seed = seed * 1664525 + 1013904223;
        values[i] = (float)(seed >> 29) - 3;
    }
    return values;
}

/* Stands for threads: hands out the items one by one, last first. */
static void run_backward(workers *self, int64_t count, int64_t grain, parallel_task task, void *context)
{
    for (int64_t item = count - 1; item >= 0; item--)
        task(context, item, item + 1, (int32_t)(item % self->count));
}

static kernel_call call_on(const kernel_set *kernels, workers *threads)
{
    return (kernel_call){.kernels = kernels,
                         .workers = threads,
                         .worker_scratch = scratch[0],
                         .worker_scratch_stride = sizeof scratch[0]};
}

static float element(matrix source, int64_t row, int64_t column)
{
    return ((const float *)source.data)[row * source.row_stride + column * source.column_stride];
}

/* The caller frees its data. */
static matrix strided_matrix(int64_t rows, int64_t columns, bool by_columns, uint32_t seed)
{
    int64_t lines = by_columns ? columns : rows;
    int64_t length = by_columns ? rows : columns;
    matrix result = row_major(small_integers(lines * (length + GAP) - GAP, seed), length + GAP);
    return by_columns ? transposed(result) : result;
}

/* ---- General products ---- */

static void check_gemm(const kernel_set *kernels, int64_t rows, int64_t columns, int64_t depth, int variant)
{
    static const double factors[][2] = {{1, 0}, {1, 1}, {-2, 0.5}};
    const double *factor = factors[variant / 4 % 3];
    int64_t stride = columns + GAP;
    float *before = small_integers(rows * stride, 3);
    float *c = small_integers(rows * stride, 3);
    for (int64_t row = 0; row < rows && columns > 0 && factor[1] == 0; row++)
        c[row * stride] = NAN;
    gemm_problem problem = {CLIKA_F32, rows, columns, depth, .c = c, stride, factor[0], factor[1]};
    problem.a = strided_matrix(rows, depth, variant & 1, 1);
    problem.b = strided_matrix(depth, columns, variant & 2, 2);
    workers threads = {THREADS, run_backward};
    kernel_call call = call_on(kernels, &threads);
    if (variant < 12)
        gemm_serial(kernels, &problem, scratch);
    else
        gemm_parallel(&call, &problem);

    for (int64_t at = 0; at < rows * stride; at++) {
        double sum = 0;
        for (int64_t k = 0; k < depth && at % stride < columns; k++)
            sum += element(problem.a, at / stride, k) * element(problem.b, k, at % stride);
        if (c[at] != (at % stride < columns ? factor[0] * sum + factor[1] * before[at] : before[at]))
            fail_msg("%s: %dx%dx%d, variant %d, differs at %d", kernels->name, (int)rows, (int)columns, (int)depth,
                     variant, (int)at);
    }
    free(before);
    free(c);
    free((void *)problem.a.data);
    free((void *)problem.b.data);
}

static void general_products_are_exact_at_every_tile_edge(void **state)
{
    for (size_t set = 0; kernel_set_at(set); set++) {
        for (int rows = 1; rows <= 2 * TILE_ROWS + 1; rows++) {
            for (int columns = 1; columns <= MAX_PANEL_WIDTH + 2; columns++)
                check_gemm(kernel_set_at(set), rows, columns, 1 + (rows + columns) % 19, (rows * 5 + columns) % 12);
        }
    }
}

static void general_products_are_exact_across_blocks_and_when_empty(void **state)
{
    static const int64_t sizes[][3] = {{193, 17, 9}, {26, 270, 5}, {7, 33, 530}, {1, 300, 37}, {300, 1, 37},
                                       {1, 1, 1},    {3, 4, 0},    {0, 4, 3},    {3, 0, 4}};
    for (size_t set = 0; kernel_set_at(set); set++) {
        for (size_t i = 0; i < COUNT_OF(sizes); i++) {
            for (int variant = 0; variant < 24; variant++)
                check_gemm(kernel_set_at(set), sizes[i][0], sizes[i][1], sizes[i][2], variant);
        }
    }
}

/* Until here, the set that has no tuned kernels took plain loops. */
static void openblas_is_exact_with_its_own_thread_count_and_a_hosts(void **state)
{
    static const int64_t sizes[][3] = {{1, 1, 1}, {1, 70, 5}, {70, 1, 5}, {67, 66, 70}};
    const kernel_set *kernels;
    assert_int_equal(find_kernel_set("openblas", &kernels, NULL), CLIKA_OK);
    assert_int_equal(gemm_load(kernels, CLIKA_F32, NULL), CLIKA_OK);
    void *library = dlopen("libopenblas.so.0", RTLD_NOW | RTLD_NOLOAD);
    assert_non_null(library);
    void (*set_thread_count)(int) = dlsym(library, "openblas_set_num_threads");
    for (int count = 1; count <= 2; count++) {
        set_thread_count(count);
        for (size_t i = 0; i < COUNT_OF(sizes); i++) {
            for (int variant = 0; variant < 12; variant++)
                check_gemm(kernels, sizes[i][0], sizes[i][1], sizes[i][2], variant);
        }
    }
}

static void rows_of_a_factor_may_overlap(void **state)
{
    const float signal[] = {1, 2, 3, 4};
    const float filter[] = {1, 10, 100, 1000};
    for (size_t set = 0; kernel_set_at(set); set++) {
        float c[6];
        gemm_problem problem = {CLIKA_F32, 3, 2, 2, row_major(signal, 1), row_major(filter, 2), c, 2, 1, 0};
        gemm_serial(kernel_set_at(set), &problem, scratch);
        assert_memory_equal(c, ((const float[]){201, 2010, 302, 3020, 403, 4030}), sizeof c);
    }
}

/* ---- Packed products ---- */

typedef struct packed_case {
    int64_t rows, columns, depth;
    int64_t taps; /* 0: a is a matrix */
    int variant;  /* picks the weights' order and the epilogue */
} packed_case;

/* Tap t of row i is row i + t of a. */
static void locate_windows(const void *context, int64_t first_row, int64_t count, const void **table)
{
    const packed_product *product = context;
    for (int64_t row = first_row; row < first_row + count; row++) {
        for (int64_t tap = 0; tap < product->taps; tap++)
            *table++ = product->a + (row + tap) * product->a_stride;
    }
}

static epilogue_attrs steps_for(int variant)
{
    static const activation functions[] = {
        {ACTIVATION_NONE}, {ACTIVATION_RELU}, {ACTIVATION_CLIP, -4, 6}, {ACTIVATION_LEAKY_RELU, 0.25F}};
    return (epilogue_attrs){functions[variant % 4], (epilogue_join)(variant / 4 % 4)};
}

static float plain_epilogue(const epilogue *last, float sum, int64_t row, int64_t column)
{
    float operand = last->operand[row * last->operand_stride + column];
    activation function = last->steps.activation;
    sum = (sum + (last->bias ? last->bias[column] : 0)) * (last->scale ? last->scale[column] : 1);
    if (last->steps.join == JOIN_ADD_BEFORE)
        sum += operand;
    if (function.kind == ACTIVATION_CLIP)
        sum = fminf(fmaxf(sum, function.alpha), function.beta);
    else if (function.kind != ACTIVATION_NONE && sum < 0)
        sum *= function.alpha;
    if (last->steps.join == JOIN_ADD_AFTER)
        return sum + operand;
    return last->steps.join == JOIN_MULTIPLY_AFTER ? sum * operand : sum;
}

static void assert_packed_result(const packed_product *p, matrix weights, const char *name)
{
    for (int64_t row = 0; row < p->rows; row++) {
        for (int64_t column = 0; column < p->columns; column++) {
            float sum = 0;
            for (int64_t k = 0; k < p->taps * p->depth; k++)
                sum += p->a[(row + k / p->depth) * p->a_stride + k % p->depth] * element(weights, k, column);
            if (p->c[row * p->c_stride + column] != plain_epilogue(&p->epilogue, sum, row, column))
                fail_msg("%s, format %d: %dx%dx%d with %d taps differs at %d, %d", name, p->format, (int)p->rows,
                         (int)p->columns, (int)p->depth, (int)p->taps, (int)row, (int)column);
        }
        assert_true(p->c[row * p->c_stride + p->columns] == untouched);
    }
}

static void check_packed(const kernel_set *kernels, weight_format format, packed_case size)
{
    int64_t taps = max_i64(size.taps, 1);
    matrix a = strided_matrix(size.rows + taps - 1, size.depth, false, 1);
    matrix weights = strided_matrix(taps * size.depth, size.columns, size.variant % 3 == 0, 2);
    float *operand = small_integers(size.rows * size.columns, 3);
    float *bias = size.variant % 5 < 3 ? small_integers(size.columns, 4) : NULL;
    float *scale = size.variant % 7 < 2 ? small_integers(size.columns, 5) : NULL;
    float *packed = small_integers(packed_bytes(format, taps * size.depth, size.columns) / 4, 6);
    pack_weight_columns(kernels, format, weights, taps * size.depth, (index_range){0, size.columns}, packed);

    packed_product product = {size.rows, size.columns, size.depth, a.data, a.row_stride, .taps = taps, packed, format};
    product.locate_rows = size.taps ? locate_windows : NULL;
    product.locator_context = &product;
    product.epilogue = (epilogue){steps_for(size.variant), bias, operand, size.columns, scale};
    product.c_stride = size.columns + 1;
    product.c = small_integers(size.rows * product.c_stride, 7);
    for (int64_t row = 0; row < size.rows; row++)
        product.c[row * product.c_stride + size.columns] = untouched;
    workers threads = {1 + size.variant % THREADS, run_backward};
    kernel_call call = call_on(kernels, &threads);
    packed_parallel(&call, &product);
    assert_packed_result(&product, weights, kernels->name);

    const void *buffers[] = {a.data, weights.data, operand, bias, scale, packed, product.c};
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        free((void *)buffers[i]);
}

static void check_packed_everywhere(packed_case size)
{
    for (size_t set = 0; kernel_set_at(set); set++) {
        const kernel_set *kernels = kernel_set_at(set);
        if (!kernels->traits.tuned)
            continue;
        check_packed(kernels, WEIGHTS_F32, size);
        check_packed(kernels, WEIGHTS_STORED_F16, size);
        check_packed(kernels, WEIGHTS_STORED_BF16, size);
        if (kernels->weights[WEIGHTS_BF16])
            check_packed(kernels, WEIGHTS_BF16, size);
    }
}

static void packed_products_are_exact_at_every_tile_edge_with_every_epilogue(void **state)
{
    int variant = 0;
    for (int rows = 1; rows <= 2 * TILE_ROWS + 1; rows++) {
        for (int columns = 1; columns <= MAX_PANEL_WIDTH + 3; columns++, variant++)
            check_packed_everywhere((packed_case){rows, columns, variant % 37, variant % 11 % 3, variant});
    }
}

static void packed_products_are_exact_across_blocks(void **state)
{
    static const packed_case cases[] = {
        {800, 20, 9, 0, 1},    {7, 150, 1601, 0, 5}, {130, 17, 1535, 0, 9},   {7, 70, 801, 2, 14},
        {8, 70, 191, 9, 23},   {400, 140, 5, 3, 11}, {20, 5, 1, MAX_TAPS, 4}, {0, 5, 3, 0, 0},
        {25, 1100, 131, 0, 1}, {400, 70, 259, 0, 1},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        check_packed_everywhere(cases[i]);
}

static void packing_reads_weights_at_any_byte_address(void **state)
{
    enum { SIDE = 19, BYTES = SIDE * SIDE * sizeof(float) };
    float *aligned = small_integers((int64_t)SIDE * SIDE, 1);
    char *shifted = malloc(BYTES + 1);
    assert_non_null(shifted);
    memcpy(shifted + 1, aligned, BYTES);
    for (size_t set = 0; kernel_set_at(set)->traits.tuned; set++) {
        const kernel_set *kernels = kernel_set_at(set);
        size_t bytes = (size_t)packed_bytes(WEIGHTS_F32, SIDE, SIDE);
        pack_weight_columns(kernels, WEIGHTS_F32, row_major(aligned, SIDE), SIDE, (index_range){0, SIDE}, scratch[0]);
        pack_weight_columns(kernels, WEIGHTS_F32, row_major(shifted + 1, SIDE), SIDE, (index_range){0, SIDE},
                            scratch[1]);
        assert_memory_equal(scratch[0], scratch[1], bytes);
        pack_weight_columns(kernels, WEIGHTS_F32, transposed(row_major(aligned, SIDE)), SIDE, (index_range){0, SIDE},
                            scratch[0]);
        pack_weight_columns(kernels, WEIGHTS_F32, transposed(row_major(shifted + 1, SIDE)), SIDE,
                            (index_range){0, SIDE}, scratch[1]);
        assert_memory_equal(scratch[0], scratch[1], bytes);
    }
    free(aligned);
    free(shifted);
}

static void bf16_rounds_both_factors_to_the_nearest(void **state)
{
    const kernel_set *kernels = kernel_set_at(0);
    if (!kernels->weights[WEIGHTS_BF16])
        skip();
    const float a = 1.006F;
    const float weight = 3.014F;
    float c = 0;
    pack_weight_columns(kernels, WEIGHTS_BF16, row_major(&weight, 1), 1, (index_range){0, 1}, scratch[1]);
    packed_product product = {1, 1, 1, &a, 1, .weights = scratch[1], WEIGHTS_BF16, &c, 1};
    packed_serial(kernels, &product, scratch[0]);
    assert_true(c == bf16_to_float(bf16_from_float(a)) * bf16_to_float(bf16_from_float(weight)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(general_products_are_exact_at_every_tile_edge),
        cmocka_unit_test(general_products_are_exact_across_blocks_and_when_empty),
        cmocka_unit_test(openblas_is_exact_with_its_own_thread_count_and_a_hosts),
        cmocka_unit_test(rows_of_a_factor_may_overlap),
        cmocka_unit_test(packed_products_are_exact_at_every_tile_edge_with_every_epilogue),
        cmocka_unit_test(packed_products_are_exact_across_blocks),
        cmocka_unit_test(packing_reads_weights_at_any_byte_address),
        cmocka_unit_test(bf16_rounds_both_factors_to_the_nearest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
