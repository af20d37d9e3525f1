/* The floats of 8, 6 and 4 bits. */
#pragma once

#include "spec/operators/cast.h"

#define TYPES_MINIFLOAT (TYPES_FLOAT8 | TYPES_PACKED_FLOAT)

float minifloat_to_float(clika_dtype dtype, uint8_t code);
/* Rounds to the nearest, ties to even, except as how->rounding says for f8e8m0. */
uint8_t minifloat_from_double(const cast_attrs *how, double number);
