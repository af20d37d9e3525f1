#include "kernels/elements/convert.h"

#include "kernels/elements/minifloat.h"
#include "kernels/kernel_set.h"
#include "kernels/routines/elementwise_routines.h"
#include "kernels/routines/number_routines.h"
#include "spec/types/halves.h"
#include "spec/types/packed.h"

/* A conversion that has no vector loop passes through a block of i64 or of f64, which hold any source exactly. A u64
 * keeps its bits. */
enum { BLOCK = 128, VECTOR_BLOCK = 4096 };

#define TYPES_REAL (TYPES_FLOAT | TYPES_MINIFLOAT)

/* ---- Loading ---- */

static void load_packed_integers(clika_dtype from, const void *source, int64_t first, int64_t *block, int64_t count)
{
    int bits = (int)clika_dtype_bits(from);
    int sign = from == CLIKA_I4 || from == CLIKA_I2 ? 1 << (bits - 1) : 0;
    for (int64_t i = 0; i < count; i++)
        block[i] = (load_code(source, first + i, bits) ^ sign) - sign;
}

static void load_integers(clika_dtype from, const void *source, int64_t first, int64_t *block, int64_t count)
{
    switch (from) {
    case CLIKA_BOOL:
        for (int64_t i = 0; i < count; i++)
            block[i] = ((const uint8_t *)source)[first + i] != 0;
        break;
    case CLIKA_U8:
        for (int64_t i = 0; i < count; i++)
            block[i] = ((const uint8_t *)source)[first + i];
        break;
    case CLIKA_I8:
        for (int64_t i = 0; i < count; i++)
            block[i] = (int64_t)((const int8_t *)source)[first + i];
        break;
    case CLIKA_U16:
        for (int64_t i = 0; i < count; i++)
            block[i] = ((const uint16_t *)source)[first + i];
        break;
    case CLIKA_I16:
        for (int64_t i = 0; i < count; i++)
            block[i] = ((const int16_t *)source)[first + i];
        break;
    case CLIKA_U32:
        for (int64_t i = 0; i < count; i++)
            block[i] = ((const uint32_t *)source)[first + i];
        break;
    case CLIKA_I32:
        for (int64_t i = 0; i < count; i++)
            block[i] = ((const int32_t *)source)[first + i];
        break;
    case CLIKA_U64:
    case CLIKA_I64:
        for (int64_t i = 0; i < count; i++)
            block[i] = ((const int64_t *)source)[first + i];
        break;
    default:
        load_packed_integers(from, source, first, block, count);
    }
}

static void load_reals(clika_dtype from, const void *source, int64_t first, double *block, int64_t count)
{
    int bits = (int)clika_dtype_bits(from);
    switch (from) {
    case CLIKA_F32:
        for (int64_t i = 0; i < count; i++)
            block[i] = ((const float *)source)[first + i];
        break;
    case CLIKA_F64:
        for (int64_t i = 0; i < count; i++)
            block[i] = ((const double *)source)[first + i];
        break;
    case CLIKA_F16:
        for (int64_t i = 0; i < count; i++)
            block[i] = f16_to_float(((const uint16_t *)source)[first + i]);
        break;
    case CLIKA_BF16:
        for (int64_t i = 0; i < count; i++)
            block[i] = bf16_to_float(((const uint16_t *)source)[first + i]);
        break;
    default:
        for (int64_t i = 0; i < count; i++)
            block[i] = minifloat_to_float(from, load_code(source, first + i, bits));
        break;
    }
}

/* ---- Storing ---- */

static void store_integers(clika_dtype to, const int64_t *block, void *target, int64_t count)
{
    int bits = (int)clika_dtype_bits(to);
    switch (to) {
    case CLIKA_BOOL:
        for (int64_t i = 0; i < count; i++)
            ((uint8_t *)target)[i] = block[i] != 0;
        break;
    case CLIKA_U8:
    case CLIKA_I8:
        for (int64_t i = 0; i < count; i++)
            ((uint8_t *)target)[i] = (uint8_t)block[i];
        break;
    case CLIKA_U16:
    case CLIKA_I16:
        for (int64_t i = 0; i < count; i++)
            ((uint16_t *)target)[i] = (uint16_t)block[i];
        break;
    case CLIKA_U32:
    case CLIKA_I32:
        for (int64_t i = 0; i < count; i++)
            ((uint32_t *)target)[i] = (uint32_t)block[i];
        break;
    case CLIKA_U64:
    case CLIKA_I64:
        for (int64_t i = 0; i < count; i++)
            ((uint64_t *)target)[i] = (uint64_t)block[i];
        break;
    case CLIKA_F32:
        for (int64_t i = 0; i < count; i++)
            ((float *)target)[i] = (float)block[i];
        break;
    default:
        for (int64_t i = 0; i < count; i++)
            store_code(target, i, bits, (uint64_t)block[i]);
    }
}

/* Of the two floats around an inexact number, the odd one. Rounding that again is the same as rounding once. */
static float round_to_odd(double number)
{
    float nearest = (float)number;
    if (nearest == number || isnan(number))
        return nearest;
    uint32_t toward_zero = float_to_bits(nearest) - (fabsf(nearest) > fabs(number));
    return float_from_bits(toward_zero | 1);
}

static void store_reals(const cast_attrs *how, const double *block, void *target, int64_t count)
{
    int bits = (int)clika_dtype_bits(how->to);
    switch (how->to) {
    case CLIKA_BOOL:
        for (int64_t i = 0; i < count; i++)
            ((uint8_t *)target)[i] = block[i] != 0;
        break;
    case CLIKA_F32:
        for (int64_t i = 0; i < count; i++)
            ((float *)target)[i] = (float)block[i];
        break;
    case CLIKA_F64:
        for (int64_t i = 0; i < count; i++)
            ((double *)target)[i] = block[i];
        break;
    case CLIKA_F16:
        for (int64_t i = 0; i < count; i++)
            ((uint16_t *)target)[i] = f16_from_float(round_to_odd(block[i]));
        break;
    case CLIKA_BF16:
        for (int64_t i = 0; i < count; i++)
            ((uint16_t *)target)[i] = bf16_from_float(round_to_odd(block[i]));
        break;
    default:
        for (int64_t i = 0; i < count; i++)
            store_code(target, i, bits, minifloat_from_double(how, block[i]));
    }
}

/* ---- Converting ---- */

static int64_t truncate_real(double number, clika_dtype to)
{
    if (isnan(number))
        return 0;
    if (to == CLIKA_U64) {
        if (number >= 0x1p64)
            return (int64_t)UINT64_MAX;
        return number > 0 ? (int64_t)(uint64_t)number : 0;
    }
    int64_t whole = saturating_truncate(number);
    return to == CLIKA_I64 || to == CLIKA_U32 ? whole : clamp_i64(whole, INT32_MIN, INT32_MAX);
}

static void convert_block(clika_dtype from, const void *source, int64_t first, const cast_attrs *how, void *target,
                          int64_t count)
{
    int64_t integers[BLOCK];
    double reals[BLOCK];
    bool real = dtype_in(from, TYPES_REAL);
    bool to_real = dtype_in(how->to, TYPES_REAL);
    if (real)
        load_reals(from, source, first, reals, count);
    else
        load_integers(from, source, first, integers, count);

    if (real && !to_real && how->to != CLIKA_BOOL) {
        for (int64_t i = 0; i < count; i++)
            integers[i] = truncate_real(reals[i], how->to);
        real = false;
    } else if (!real && to_real && (how->to != CLIKA_F32 || from == CLIKA_U64)) {
        for (int64_t i = 0; i < count; i++)
            reals[i] = from == CLIKA_U64 ? (double)(uint64_t)integers[i] : (double)integers[i];
        real = true;
    }

    if (real)
        store_reals(how, reals, target, count);
    else
        store_integers(how->to, integers, target, count);
}

/* Returns how many elements the vector loops could take. They stop at a block with too large a float. */
static int64_t convert_vectors(const kernel_set *kernels, clika_dtype from, const void *source, int64_t first,
                               clika_dtype to, void *target, int64_t count)
{
    int64_t done = 0;
    for (int64_t part; done < count; done += part) {
        part = min_i64(count - done, VECTOR_BLOCK);
        if (!kernels->numbers->convert(from, (const char *)source + dtype_bytes(from, first + done), to,
                                       (char *)target + dtype_bytes(to, done), part))
            break;
    }
    return done;
}

void convert_elements(const kernel_set *kernels, clika_dtype from, const void *source, int64_t first,
                      const cast_attrs *how, void *target, int64_t count)
{
    int64_t taken = convert_vectors(kernels, from, source, first, how->to, target, count);
    first += taken;
    count -= taken;
    target = (char *)target + dtype_bytes(how->to, taken);
    if (from == CLIKA_F16 && how->to == CLIKA_F32) {
        kernels->elementwise->from_f16((const uint16_t *)source + first, target, count);
    } else if (from == CLIKA_F32 && how->to == CLIKA_F16) {
        kernels->elementwise->to_f16((const float *)source + first, target, count);
    } else if (how->to == CLIKA_F64 && dtype_in(from, TYPES_REAL)) {
        load_reals(from, source, first, target, count);
    } else if (how->to == CLIKA_I64 && !dtype_in(from, TYPES_REAL)) {
        load_integers(from, source, first, target, count);
    } else {
        for (int64_t done = 0; done < count; done += BLOCK) {
            void *part = (char *)target + dtype_bytes(how->to, done);
            convert_block(from, source, first + done, how, part, min_i64(count - done, BLOCK));
        }
    }
}
