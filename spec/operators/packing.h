/* Codes that share bytes: Pack and Unpack, and DequantizePacked for the block formats of GGUF files. */
#pragma once

#include "spec/schema.h"

/* A group of codes is one number in base radix, and takes group_bits of a line's stream of bits. */
typedef struct packing_attrs {
    int64_t axis;
    int64_t radix, group_size, group_bits;
    clika_dtype words; /* what Pack gives */
} packing_attrs;

typedef enum gguf_format {
#define GGUF_FORMAT(name, elements, bytes) GGUF_##name,
#include "spec/operators/gguf_formats.inc"
#undef GGUF_FORMAT
} gguf_format;

enum { MAX_GGUF_BLOCK = 256 };

typedef struct dequantize_packed_attrs {
    int_list shape;
    int64_t block_elements, block_bytes;
    gguf_format format;
    clika_dtype output;
} dequantize_packed_attrs;
