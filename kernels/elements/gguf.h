/* The block formats of GGUF files. */
#pragma once

#include "spec/operators/packing.h"

/* Turns one block, which may be unaligned, into its elements. */
void gguf_decode(gguf_format format, const uint8_t *block, float *y);
