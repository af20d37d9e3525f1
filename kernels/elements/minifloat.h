/* The floats of 8 and 4 bits. */
#pragma once

#include "spec/operators/cast.h"

#define TYPES_MINIFLOAT (TYPES_FLOAT8 | TYPE(F4E2M1))

float minifloat_to_float(clika_dtype dtype, uint8_t code);
/* Rounds to the nearest, ties to even, except as how->rounding says for f8e8m0. */
uint8_t minifloat_from_double(const cast_attrs *how, double number);
