/* weight_kernels.pack and narrow_row for blocks of codes, which an instruction set's variants share. */
#pragma once

#include "kernels/routines/block_codes.h"
#include "kernels/simd/vector.h"

/* Each packs one block of up to BYTE_BLOCK rows. */
void SIMD_NAME(pack_byte_blocks)(weight_format format, const float *rows, int64_t depth, int64_t width, void *to);
void SIMD_NAME(pack_nibble_blocks)(weight_format format, const float *rows, int64_t depth, int64_t width, void *to);

void SIMD_NAME(round_row_for_bytes)(const float *from, int64_t count, void *to);
void SIMD_NAME(round_row_for_nibbles)(const float *from, int64_t count, void *to);
