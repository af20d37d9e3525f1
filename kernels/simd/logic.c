/* Plain loops that the compiler vectorizes. Each is inlined with its type, its operation and its steps as constants. */
#include <math.h>

#include "kernels/routines/logic_routines.h"
#include "kernels/simd/vector.h"

/* ---- Comparisons ---- */

SIMD_INLINE bool outcome(relation wanted, bool equal, bool less, bool less_equal)
{
    if (wanted == RELATION_EQUAL)
        return equal;
    return wanted == RELATION_LESS ? less : less_equal;
}

SIMD_INLINE bool holds(relation wanted, clika_dtype dtype, const void *left, const void *right)
{
    if (dtype == CLIKA_F32) {
        float a = *(const float *)left;
        float b = *(const float *)right;
        return outcome(wanted, a == b, a < b, a <= b);
    }
    if (dtype == CLIKA_F64) {
        double a = *(const double *)left;
        double b = *(const double *)right;
        return outcome(wanted, a == b, a < b, a <= b);
    }
    int64_t a = dtype == CLIKA_I32 ? *(const int32_t *)left : *(const int64_t *)left;
    int64_t b = dtype == CLIKA_I32 ? *(const int32_t *)right : *(const int64_t *)right;
    return outcome(wanted, a == b, a < b, a <= b);
}

/* Steps are in bytes. */
SIMD_INLINE void compare_run(relation wanted, clika_dtype dtype, const char *a, int64_t a_step, const char *b,
                             int64_t b_step, uint8_t *restrict y, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        y[i] = holds(wanted, dtype, a + i * a_step, b + i * b_step);
}

SIMD_INLINE void compare_rows(relation wanted, clika_dtype dtype, int64_t size, const broadcast_tile *tile)
{
    for (int64_t row = 0; row < tile->rows; row++) {
        const char *a = operand_row(tile, 0, row, size);
        const char *b = operand_row(tile, 1, row, size);
        uint8_t *y = output_row(tile, row, 1);
        if (tile->inputs[0].step == 0)
            compare_run(wanted, dtype, a, 0, b, size, y, tile->columns);
        else if (tile->inputs[1].step == 0)
            compare_run(wanted, dtype, a, size, b, 0, y, tile->columns);
        else
            compare_run(wanted, dtype, a, size, b, size, y, tile->columns);
    }
}

SIMD_INLINE void compare_as(relation wanted, clika_dtype dtype, int64_t size, const broadcast_tile *tile)
{
    if (wanted == RELATION_EQUAL)
        compare_rows(RELATION_EQUAL, dtype, size, tile);
    else if (wanted == RELATION_LESS)
        compare_rows(RELATION_LESS, dtype, size, tile);
    else
        compare_rows(RELATION_LESS_EQUAL, dtype, size, tile);
}

static void compare(relation wanted, clika_dtype dtype, const broadcast_tile *tile)
{
    if (dtype == CLIKA_F32)
        compare_as(wanted, CLIKA_F32, sizeof(float), tile);
    else if (dtype == CLIKA_F64)
        compare_as(wanted, CLIKA_F64, sizeof(double), tile);
    else if (dtype == CLIKA_I32)
        compare_as(wanted, CLIKA_I32, sizeof(int32_t), tile);
    else
        compare_as(wanted, CLIKA_I64, sizeof(int64_t), tile);
}

static void classify(float_classes wanted, const float *x, uint8_t *restrict y, int64_t count)
{
    /* Nothing equals NaN. */
    float low = wanted.negative_infinity ? -INFINITY : NAN;
    float high = wanted.positive_infinity ? INFINITY : NAN;
    for (int64_t i = 0; wanted.nan && i < count; i++)
        y[i] = isnan(x[i]) != 0;
    for (int64_t i = 0; !wanted.nan && i < count; i++)
        y[i] = (x[i] == low) | (x[i] == high);
}

/* ---- Connectives ---- */

/* The result is 1 where the count of true operands is either of two. */
SIMD_INLINE void connect_run(connective kind, const uint8_t *a, const uint8_t *b, int64_t b_step, uint8_t *restrict y,
                             int64_t count)
{
    uint8_t least = kind == CONNECTIVE_AND ? 2 : 1;
    uint8_t most = kind == CONNECTIVE_XOR ? 1 : 2;
    for (int64_t i = 0; i < count; i++) {
        uint8_t sum = (uint8_t)((a[i] != 0) + (b[i * b_step] != 0));
        y[i] = (sum == least) | (sum == most);
    }
}

static void connect(connective kind, const broadcast_tile *tile)
{
    int32_t running = tile->inputs[0].step == 0;
    for (int64_t row = 0; row < tile->rows; row++) {
        const uint8_t *a = operand_row(tile, running, row, 1);
        const uint8_t *b = operand_row(tile, !running, row, 1);
        if (tile->inputs[!running].step == 0)
            connect_run(kind, a, b, 0, output_row(tile, row, 1), tile->columns);
        else
            connect_run(kind, a, b, 1, output_row(tile, row, 1), tile->columns);
    }
}

/* ---- Where ---- */

/* By masks and not by branches, since a condition can be as good as random. */
SIMD_INLINE void select_one(int64_t size, uint8_t condition, const void *a, const void *b, void *y)
{
    if (size == 1) {
        uint8_t mask = condition ? UINT8_MAX : 0;
        *(uint8_t *)y = (*(const uint8_t *)a & mask) | (*(const uint8_t *)b & ~mask);
    } else if (size == sizeof(uint32_t)) {
        uint32_t mask = -(uint32_t)(condition != 0);
        *(uint32_t *)y = (*(const uint32_t *)a & mask) | (*(const uint32_t *)b & ~mask);
    } else {
        uint64_t mask = -(uint64_t)(condition != 0);
        *(uint64_t *)y = (*(const uint64_t *)a & mask) | (*(const uint64_t *)b & ~mask);
    }
}

SIMD_INLINE void select_run(int64_t size, const uint8_t *condition, const char *a, bool a_runs, const char *b,
                            bool b_runs, char *restrict y, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        select_one(size, condition[i], a + i * a_runs * size, b + i * b_runs * size, y + i * size);
}

SIMD_INLINE void select_rows(int64_t size, const broadcast_tile *tile)
{
    for (int64_t row = 0; row < tile->rows; row++) {
        const uint8_t *condition = operand_row(tile, 0, row, 1);
        const char *a = operand_row(tile, 1, row, size);
        const char *b = operand_row(tile, 2, row, size);
        char *y = output_row(tile, row, size);
        if (tile->inputs[1].step && tile->inputs[2].step)
            select_run(size, condition, a, true, b, true, y, tile->columns);
        else if (tile->inputs[1].step)
            select_run(size, condition, a, true, b, false, y, tile->columns);
        else if (tile->inputs[2].step)
            select_run(size, condition, a, false, b, true, y, tile->columns);
        else
            select_run(size, condition, a, false, b, false, y, tile->columns);
    }
}

static void select_elements(size_t size, const broadcast_tile *tile)
{
    if (size == 1)
        select_rows(1, tile);
    else if (size == sizeof(uint32_t))
        select_rows(sizeof(uint32_t), tile);
    else
        select_rows(sizeof(uint64_t), tile);
}

const logic_routines SIMD_NAME(logic) = {compare, connect, classify, select_elements};
