#include "kernels/elements/minifloat.h"

#include <math.h>

#include "spec/base/integers.h"
#include "spec/types/halves.h"

/* Codes are given without the sign bit. Where nan is the sign bit itself, there is no negative zero. */
typedef struct float_format {
    int fraction_bits, bias;
    uint8_t sign, largest;
    uint8_t overflow; /* what a number beyond the largest becomes, unless it saturates */
    uint8_t nan;
} float_format;

static const float_format formats[] = {
    [CLIKA_F8E4M3FN] = {3, 7, .sign = 0x80, .largest = 0x7e, .overflow = 0x7f, .nan = 0x7f},
    [CLIKA_F8E4M3FNUZ] = {3, 8, .sign = 0x80, .largest = 0x7f, .overflow = 0x80, .nan = 0x80},
    [CLIKA_F8E5M2] = {2, 15, .sign = 0x80, .largest = 0x7b, .overflow = 0x7c, .nan = 0x7e},
    [CLIKA_F8E5M2FNUZ] = {2, 16, .sign = 0x80, .largest = 0x7f, .overflow = 0x80, .nan = 0x80},
    [CLIKA_F4E2M1] = {1, 1, .sign = 0x8, .largest = 0x7, .overflow = 0x7},
    [CLIKA_F6E2M3] = {3, 1, .sign = 0x20, .largest = 0x1f, .overflow = 0x1f},
    [CLIKA_F6E3M2] = {2, 3, .sign = 0x20, .largest = 0x1f, .overflow = 0x1f},
};

enum { POWER_BIAS = 127, LARGEST_POWER = 0xfe, POWER_NAN = 0xff };

/* For the exponents of normal floats. */
static float power_of_two(int exponent)
{
    return float_from_bits((uint32_t)(exponent + POWER_BIAS) << 23);
}

static float magnitude_of(const float_format *format, int code)
{
    if (code > format->largest)
        return code == format->overflow && code != format->nan ? INFINITY : NAN;
    int exponent = (int)max_i64(code >> format->fraction_bits, 1);
    int significand = code - ((exponent - 1) << format->fraction_bits);
    return (float)significand * power_of_two(exponent - format->bias - format->fraction_bits);
}

float minifloat_to_float(clika_dtype dtype, uint8_t code)
{
    if (dtype == CLIKA_F8E8M0)
        return code == POWER_NAN ? NAN : ldexpf(1.0F, code - POWER_BIAS);
    const float_format *format = &formats[dtype];
    if (code == format->sign && format->nan == format->sign)
        return NAN;
    float magnitude = magnitude_of(format, code & (format->sign - 1));
    return code & format->sign ? -magnitude : magnitude;
}

static uint8_t power_from_double(const cast_attrs *how, double number)
{
    double magnitude = fabs(number);
    if (isnan(number))
        return POWER_NAN;
    if (magnitude > 0x1p127)
        return how->overflows ? POWER_NAN : LARGEST_POWER;
    if (magnitude < 0x1p-127)
        return how->overflows ? POWER_NAN : 0;
    int exponent = ilogb(magnitude);
    double significand = ldexp(magnitude, -exponent);
    bool up =
        how->rounding == POWER_ROUND_UP ? significand > 1 : how->rounding == POWER_ROUND_NEAREST && significand >= 1.5;
    return (uint8_t)(exponent + up + POWER_BIAS);
}

/* Goes on past the largest code, as if there were more exponents. */
static int nearest_code(const float_format *format, double magnitude)
{
    const double beyond_every_format = 0x1p20;
    magnitude = fmin(magnitude, beyond_every_format);
    int lowest = 1 - format->bias;
    int exponent = magnitude < power_of_two(lowest) ? lowest : ilogb(magnitude);
    int significand = (int)rint(magnitude * power_of_two(format->fraction_bits - exponent));
    return ((exponent - lowest) << format->fraction_bits) + significand;
}

uint8_t minifloat_from_double(const cast_attrs *how, double number)
{
    if (how->to == CLIKA_F8E8M0)
        return power_from_double(how, number);
    const float_format *format = &formats[how->to];
    uint8_t sign = signbit(number) ? format->sign : 0;
    if (isnan(number))
        return sign | format->nan;
    int code = nearest_code(format, fabs(number));
    if (code > format->largest)
        code = how->overflows ? format->overflow : format->largest;
    if (code == 0 && format->nan == format->sign)
        return 0;
    return (uint8_t)(sign | code);
}
