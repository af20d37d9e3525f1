/* Converts runs of elements between any two types but strings. */
#pragma once

#include "kernels/kernel.h"
#include "spec/operators/cast.h"

/* Converts count elements of source, from its element `first` on, and writes them at the start of target. A packed
 * target's last byte is padded with zeros.
 *
 * Integers wrap. A float becomes an integer by dropping its fraction, and NaN becomes 0. Out of range, it stops at the
 * limits of i32, i64 and u64; it reaches u32 by way of i64, and the narrower types by way of i32. */
void convert_elements(const kernel_set *kernels, clika_dtype from, const void *source, int64_t first,
                      const cast_attrs *how, void *target, int64_t count);
