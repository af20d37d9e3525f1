#include <stdlib.h>

#include "kernels/kernel_set.h"
#include "kernels/movement/strided_copy.h"
#include "spec/types/coordinates.h"
#include "tests/support/testing.h"

/* Stands in for threads: takes the ranges last first, so that each must find its own start. */
static void run_backwards(workers *self, int64_t count, int64_t grain, parallel_task task, void *context)
{
    for (int64_t begin = (count - 1) / grain * grain; begin >= 0; begin -= grain)
        task(context, begin, min_i64(begin + grain, count), 0);
}

/* Copies a view that starts at element first of an unaligned source, and checks each element of the dense result. */
static void check_view(size_t size, int32_t rank, const int64_t *shape, const int64_t *strides, int64_t first,
                       int64_t source_count)
{
    int64_t count = shape_product(shape, 0, rank);
    unsigned char *source = malloc((size_t)source_count * size + 1);
    unsigned char *target = malloc((size_t)count * size + 1);
    unsigned char *expected = malloc((size_t)count * size + 1);
    unsigned seed = 1;
    for (size_t i = 0; i <= (size_t)source_count * size; i++)
        source[i] = (unsigned char)rand_r(&seed);

    strided_copy copy = {target + 1, source + 1 + (size_t)first * size, size};
    for (int32_t axis = 0; axis < rank; axis++)
        add_copy_axis(&copy, shape[axis], shape_product(shape, axis + 1, rank), strides[axis]);
    clika_coordinates position = {.size = rank};
    for (size_t i = 0; i < (size_t)count; i++, coordinates_next(&position, shape))
        memcpy(expected + i * size, source + 1 + (size_t)(first + coordinates_offset(&position, strides)) * size, size);

    for (size_t set = 0; kernel_set_at(set); set++) {
        kernel_call call = {.kernels = kernel_set_at(set), .workers = &(workers){3, run_backwards}};
        memset(target, 0, (size_t)count * size + 1);
        copy_strided(&call, &copy);
        assert_int_equal(memcmp(target + 1, expected, (size_t)count * size), 0);
    }
    free(source);
    free(target);
    free(expected);
}

static void transposes_matrices_around_the_sides_of_tiles_and_vectors(void **state)
{
    static const int64_t sides[] = {1, 3, 4, 7, 8, 9, 16, 17, 64, 70, 150};
    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        for (size_t j = 0; j < COUNT_OF(sides); j++) {
            int64_t plane = sides[i] * sides[j];
            for (size_t size = 1; size <= 4; size *= 4)
                check_view(size, 3, (int64_t[]){2, sides[i], sides[j]}, (int64_t[]){plane, 1, sides[i]}, 0, 2 * plane);
        }
    }
}

static void splits_long_runs_and_fills_among_threads(void **state)
{
    check_view(4, 1, (int64_t[]){100001}, (int64_t[]){1}, 0, 100001);
    check_view(2, 1, (int64_t[]){100001}, (int64_t[]){0}, 0, 1);
    check_view(8, 2, (int64_t[]){3, 20001}, (int64_t[]){0, -1}, 20000, 20001);
}

static void copies_one_element_without_axes_and_none_with_an_empty_one(void **state)
{
    check_view(8, 0, NULL, NULL, 2, 3);
    check_view(4, 2, (int64_t[]){3, 0}, (int64_t[]){1, 3}, 0, 0);
}

static void copies_random_views_of_every_element_size(void **state)
{
    static const size_t sizes[] = {1, 2, 4, 8, 16, 12};
    static const int64_t steps[] = {1, 1, 1, 1, 2, -1, -3, 0};
    unsigned seed = 7;
    for (int trial = 0; trial < 400; trial++) {
        int32_t rank = 1 + rand_r(&seed) % 4;
        int64_t shape[4];
        int64_t strides[4];
        int64_t first = 0;
        int64_t source_count = 1;
        for (int32_t axis = rank - 1; axis >= 0; axis--) {
            int64_t step = steps[(size_t)rand_r(&seed) % COUNT_OF(steps)];
            shape[axis] = 1 + rand_r(&seed) % (rank > 2 ? 6 : 40);
            strides[axis] = step * source_count;
            first += step < 0 ? -strides[axis] * (shape[axis] - 1) : 0;
            source_count *= (shape[axis] - 1) * llabs(step) + 1;
        }
        int32_t rotation = rand_r(&seed) % rank;
        int64_t rotated_shape[4];
        int64_t rotated_strides[4];
        for (int32_t axis = 0; axis < rank; axis++) {
            rotated_shape[axis] = shape[(axis + rotation) % rank];
            rotated_strides[axis] = strides[(axis + rotation) % rank];
        }
        check_view(sizes[trial % COUNT_OF(sizes)], rank, rotated_shape, rotated_strides, first, source_count);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(transposes_matrices_around_the_sides_of_tiles_and_vectors),
        cmocka_unit_test(splits_long_runs_and_fills_among_threads),
        cmocka_unit_test(copies_one_element_without_axes_and_none_with_an_empty_one),
        cmocka_unit_test(copies_random_views_of_every_element_size),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
