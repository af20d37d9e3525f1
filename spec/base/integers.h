/* Small integer helpers. The saturating ones treat INT64_MAX and INT64_MIN as the infinities of an interval. */
#pragma once

#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

/* begin to end - 1. */
typedef struct index_range {
    int64_t begin, end;
} index_range;

static inline int64_t min_i64(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t max_i64(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline int64_t clamp_i64(int64_t number, int64_t low, int64_t high)
{
    return min_i64(max_i64(number, low), high);
}

/* For count >= 0 and size > 0. */
static inline int64_t ceil_div(int64_t count, int64_t size)
{
    return count / size + (count % size != 0);
}

static inline int64_t round_up(int64_t count, int64_t multiple)
{
    return ceil_div(count, multiple) * multiple;
}

static inline int64_t saturating_add(int64_t a, int64_t b)
{
    int64_t sum;
    if (__builtin_add_overflow(a, b, &sum))
        return a < 0 ? INT64_MIN : INT64_MAX;
    return sum;
}

static inline int64_t saturating_mul(int64_t a, int64_t b)
{
    int64_t product;
    if (__builtin_mul_overflow(a, b, &product))
        return (a < 0) != (b < 0) ? INT64_MIN : INT64_MAX;
    return product;
}

/* Drops the fraction. NaN gives INT64_MIN. */
static inline int64_t saturating_truncate(double number)
{
    if (number >= 0x1p63)
        return INT64_MAX;
    return number > -0x1p63 ? (int64_t)number : INT64_MIN;
}

/* Rounds toward minus infinity and never traps: anything over 0 is 0. */
static inline int64_t floor_div(int64_t a, int64_t b)
{
    if (b == 0 || b == -1)
        return saturating_mul(a, b);
    return a / b - (a % b != 0 && (a < 0) != (b < 0));
}

/* Takes the sign of b, and likewise never traps. */
static inline int64_t floor_mod(int64_t a, int64_t b)
{
    if (b == 0 || b == -1)
        return 0;
    int64_t remainder = a % b;
    return remainder != 0 && (remainder < 0) != (b < 0) ? remainder + b : remainder;
}
