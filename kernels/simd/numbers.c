/* Plain loops that the compiler vectorizes. Each is inlined with its types, its operation and its steps as constants.
 */
#include <math.h>

#include "kernels/routines/number_routines.h"
#include "kernels/simd/vector.h"

/* ---- Conversions ---- */

SIMD_INLINE int64_t load_whole(clika_dtype dtype, const void *source, int64_t i)
{
    switch (dtype) {
    case CLIKA_BOOL:
        return ((const uint8_t *)source)[i] != 0;
    case CLIKA_U8:
        return ((const uint8_t *)source)[i];
    case CLIKA_I8:
        return ((const int8_t *)source)[i];
    case CLIKA_I16:
        return ((const int16_t *)source)[i];
    case CLIKA_I32:
        return ((const int32_t *)source)[i];
    default:
        return ((const int64_t *)source)[i];
    }
}

SIMD_INLINE double load_real(clika_dtype dtype, const void *source, int64_t i)
{
    return dtype == CLIKA_F32 ? ((const float *)source)[i] : ((const double *)source)[i];
}

SIMD_INLINE bool is_real(clika_dtype dtype)
{
    return dtype == CLIKA_F32 || dtype == CLIKA_F64;
}

SIMD_INLINE void store_whole(clika_dtype dtype, void *target, int64_t i, uint64_t number)
{
    if (dtype == CLIKA_U8)
        ((uint8_t *)target)[i] = (uint8_t)number;
    else if (dtype == CLIKA_I32)
        ((uint32_t *)target)[i] = (uint32_t)number;
    else
        ((uint64_t *)target)[i] = number;
}

/* For everything but truncation. */
SIMD_INLINE void convert_one(clika_dtype from, const void *source, clika_dtype to, void *target, int64_t i)
{
    /* Few instruction sets convert vectors of i64, so nothing narrower goes that way. */
    bool narrow = from != CLIKA_I64;
    if (to == CLIKA_BOOL)
        ((uint8_t *)target)[i] = is_real(from) ? load_real(from, source, i) != 0 : load_whole(from, source, i) != 0;
    else if (!is_real(to))
        store_whole(to, target, i, (uint64_t)load_whole(from, source, i));
    else if (to == CLIKA_F32 && is_real(from))
        ((float *)target)[i] = (float)load_real(from, source, i);
    else if (to == CLIKA_F32)
        ((float *)target)[i] =
            narrow ? (float)(int32_t)load_whole(from, source, i) : (float)load_whole(from, source, i);
    else if (is_real(from))
        ((double *)target)[i] = load_real(from, source, i);
    else
        ((double *)target)[i] = narrow ? (int32_t)load_whole(from, source, i) : (double)load_whole(from, source, i);
}

/* The mask is 0 for a number that does not fit, which C forbids converting, and otherwise all ones. */
SIMD_INLINE int32_t truncate_masked(clika_dtype dtype, const void *source, int64_t i, int32_t mask)
{
    if (dtype == CLIKA_F32) {
        union {
            float real;
            int32_t bits;
        } number = {((const float *)source)[i]};
        number.bits &= mask;
        return (int32_t)number.real;
    }
    union {
        double real;
        int64_t bits;
    } number = {((const double *)source)[i]};
    number.bits &= mask;
    return (int32_t)number.real;
}

/* False if a number does not fit i32. */
SIMD_INLINE bool truncate_run(clika_dtype from, const void *source, clika_dtype to, void *restrict target,
                              int64_t count)
{
    int32_t all_fit = -1;
    for (int64_t i = 0; i < count; i++) {
        const int32_t fits = -(int32_t)(fabsf((float)load_real(from, source, i)) < 0x1p31F);
        store_whole(to, target, i, (uint64_t)truncate_masked(from, source, i, fits));
        all_fit &= fits;
    }
    return all_fit != 0;
}

SIMD_INLINE bool convert_run(clika_dtype from, const void *source, clika_dtype to, void *restrict target, int64_t count)
{
    if (is_real(from) && !is_real(to) && to != CLIKA_BOOL)
        return truncate_run(from, source, to, target, count);
    for (int64_t i = 0; from != to && i < count; i++)
        convert_one(from, source, to, target, i);
    return from != to;
}

/* For instruction sets that convert no vectors of i64. False if a number does not fit i32. */
static bool floats_from_small_i64(const int64_t *source, float *restrict target, int64_t count)
{
    uint64_t spread = 0;
    for (int64_t i = 0; i < count; i++) {
        spread |= (uint64_t)source[i] - (uint64_t)INT32_MIN;
        target[i] = (float)(int32_t)source[i];
    }
    return spread <= UINT32_MAX;
}

SIMD_INLINE bool convert_from(clika_dtype from, const void *source, clika_dtype to, void *target, int64_t count)
{
    switch (to) {
    case CLIKA_BOOL:
        return convert_run(from, source, CLIKA_BOOL, target, count);
    case CLIKA_U8:
    case CLIKA_I8:
        return convert_run(from, source, CLIKA_U8, target, count);
    case CLIKA_I32:
        return convert_run(from, source, CLIKA_I32, target, count);
    case CLIKA_I64:
        return convert_run(from, source, CLIKA_I64, target, count);
    case CLIKA_F32:
        if (from == CLIKA_I64 && VEC_LANES < 16 && floats_from_small_i64(source, target, count))
            return true;
        return convert_run(from, source, CLIKA_F32, target, count);
    case CLIKA_F64:
        return convert_run(from, source, CLIKA_F64, target, count);
    default:
        return false;
    }
}

static bool convert(clika_dtype from, const void *source, clika_dtype to, void *target, int64_t count)
{
    switch (from) {
    case CLIKA_BOOL:
        return convert_from(CLIKA_BOOL, source, to, target, count);
    case CLIKA_U8:
        return convert_from(CLIKA_U8, source, to, target, count);
    case CLIKA_I8:
        return convert_from(CLIKA_I8, source, to, target, count);
    case CLIKA_I16:
        return convert_from(CLIKA_I16, source, to, target, count);
    case CLIKA_I32:
        return convert_from(CLIKA_I32, source, to, target, count);
    case CLIKA_I64:
        return convert_from(CLIKA_I64, source, to, target, count);
    case CLIKA_F32:
        return convert_from(CLIKA_F32, source, to, target, count);
    case CLIKA_F64:
        return convert_from(CLIKA_F64, source, to, target, count);
    default:
        return false;
    }
}

/* ---- Arithmetic: integers wrap, and dividing one by zero gives 0 ---- */

SIMD_INLINE double apply_f64(binary_kind kind, double a, double b)
{
    switch (kind) {
    case BINARY_ADD:
        return a + b;
    case BINARY_DIV:
        return a / b;
    case BINARY_MAX:
        return ((a > b) | (isnan(a) != 0)) ? a : b;
    case BINARY_MIN:
        return ((a < b) | (isnan(a) != 0)) ? a : b;
    case BINARY_MUL:
        return a * b;
    default:
        return a - b;
    }
}

/* A quotient of f64 truncates to the exact one. Dividing by 0 or -1, which could overflow, is multiplying by it. */
SIMD_INLINE uint32_t divide_i32(int32_t a, int32_t b)
{
    int32_t multiplies = -(int32_t)((b == 0) | (b == -1));
    int32_t divisor = (b & ~multiplies) - multiplies;
    return (uint32_t)(int32_t)((double)a / divisor) * (uint32_t)((b & multiplies) | (1 & ~multiplies));
}

/* Many CPUs divide small numbers several times as fast. */
SIMD_INLINE uint64_t divide_i64(int64_t a, int64_t b)
{
    const uint64_t exact = (uint64_t)1 << 52;
    if (b == 0 || b == -1)
        return (uint64_t)a * (uint64_t)b;
    return (uint64_t)((uint64_t)a + exact < 2 * exact ? (int64_t)((double)a / (double)b) : a / b);
}

SIMD_INLINE uint64_t apply_integer(binary_kind kind, clika_dtype dtype, int64_t a, int64_t b)
{
    switch (kind) {
    case BINARY_ADD:
        return (uint64_t)a + (uint64_t)b;
    case BINARY_DIV:
        return dtype == CLIKA_I32 ? divide_i32((int32_t)a, (int32_t)b) : divide_i64(a, b);
    case BINARY_MAX:
        return (uint64_t)(a > b ? a : b);
    case BINARY_MIN:
        return (uint64_t)(a < b ? a : b);
    case BINARY_MUL:
        return (uint64_t)a * (uint64_t)b;
    default:
        return (uint64_t)a - (uint64_t)b;
    }
}

SIMD_INLINE void binary_run(binary_kind kind, clika_dtype dtype, const void *a, bool a_runs, const void *b, bool b_runs,
                            void *y, int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        if (dtype == CLIKA_F64)
            ((double *)y)[i] = apply_f64(kind, load_real(dtype, a, i * a_runs), load_real(dtype, b, i * b_runs));
        else
            store_whole(dtype, y, i,
                        apply_integer(kind, dtype, load_whole(dtype, a, i * a_runs), load_whole(dtype, b, i * b_runs)));
    }
}

SIMD_INLINE void binary_rows(binary_kind kind, clika_dtype dtype, const broadcast_tile *tile)
{
    int64_t size = dtype == CLIKA_I32 ? sizeof(int32_t) : sizeof(int64_t);
    for (int64_t row = 0; row < tile->rows; row++) {
        const void *a = operand_row(tile, 0, row, size);
        const void *b = operand_row(tile, 1, row, size);
        void *y = output_row(tile, row, size);
        if (tile->inputs[0].step == 0)
            binary_run(kind, dtype, a, false, b, true, y, tile->columns);
        else if (tile->inputs[1].step == 0)
            binary_run(kind, dtype, a, true, b, false, y, tile->columns);
        else
            binary_run(kind, dtype, a, true, b, true, y, tile->columns);
    }
}

SIMD_INLINE void binary_as(binary_kind kind, clika_dtype dtype, const broadcast_tile *tile)
{
    if (kind == BINARY_ADD)
        binary_rows(BINARY_ADD, dtype, tile);
    else if (kind == BINARY_DIV)
        binary_rows(BINARY_DIV, dtype, tile);
    else if (kind == BINARY_MAX)
        binary_rows(BINARY_MAX, dtype, tile);
    else if (kind == BINARY_MIN)
        binary_rows(BINARY_MIN, dtype, tile);
    else if (kind == BINARY_MUL)
        binary_rows(BINARY_MUL, dtype, tile);
    else
        binary_rows(BINARY_SUB, dtype, tile);
}

static void binary(binary_kind kind, clika_dtype dtype, const broadcast_tile *tile)
{
    if (dtype == CLIKA_F64)
        binary_as(kind, CLIKA_F64, tile);
    else if (dtype == CLIKA_I32)
        binary_as(kind, CLIKA_I32, tile);
    else
        binary_as(kind, CLIKA_I64, tile);
}

SIMD_INLINE void unary_as(unary_kind kind, clika_dtype dtype, const void *x, void *restrict y, int64_t count)
{
    uint64_t always = kind == UNARY_NEG ? UINT64_MAX : 0;
    for (int64_t i = 0; i < count; i++) {
        int64_t number = load_whole(dtype, x, i);
        uint64_t flips = always | -(uint64_t)(number < 0);
        store_whole(dtype, y, i, ((uint64_t)number ^ flips) - flips);
    }
}

static void unary(unary_kind kind, clika_dtype dtype, const void *x, void *y, int64_t count)
{
    if (dtype == CLIKA_I32)
        unary_as(kind, CLIKA_I32, x, y, count);
    else
        unary_as(kind, CLIKA_I64, x, y, count);
}

const number_routines SIMD_NAME(numbers) = {convert, binary, unary};
