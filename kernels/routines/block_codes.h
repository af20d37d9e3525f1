/* How both factors of a product are rounded to small integers, with a scale for each block along the depth.
 *
 * Without VNNI, x86 multiplies bytes fastest if it may keep the sums in 16 bits. The scales are chosen so that it may:
 *   - vpmaddubsw saturates the sum of two products, so two codes of a that meet there come to 128 at most;
 *   - half a block shares one 16-bit sum, which by Cauchy and Schwarz is no more than the product of the two norms.
 * Every instruction set rounds in this way, so all are equally accurate.
 *
 * With 8-bit weights, both factors are first mixed by a Hadamard matrix of order 16, which spreads an outlier over many
 * codes and multiplies each sum by 16. It is two of order 4: over each four terms in a row, and over each quad. The
 * weights' scales are 16 times smaller for it, so mixing once more gives the weights back. */
#pragma once

#include "kernels/routines/gemm_kernels.h"

enum {
    BLOCK_QUADS = BYTE_BLOCK / QUAD,
    MAX_BYTE_CODE = 127,
    /* Rounding 32 codes adds less than 3 to it, and 181 squared fits 16 bits. */
    MAX_HALF_BLOCK_NORM = 178,
    /* Weights are stored this much higher, as unsigned numbers. */
    BYTE_BIAS = 128,
    NIBBLE_BIAS = 8,
};

/* What a sum starts from, to make up for the weights' bias: in 32 bits, and as two sums of 16 that wrap. */
typedef struct sum_start {
    uint32_t whole, halves;
} sum_start;

/* A block of a row of a, for WEIGHTS_BYTE_BLOCKS. In both factors, quad i holds terms i, i + 16, i + 32 and i + 48. */
typedef struct byte_step {
    float scale;
    sum_start start;
    float quads[BLOCK_QUADS];
} byte_step;

/* The same for 4-bit weights, whose sums always fit. Terms are in order: a unit of weights has four in the low halves
 * of its bytes, and the next four in the high halves. */
typedef struct nibble_step {
    float scale;
    sum_start start;
    float total; /* of the numbers that the codes stand for */
    float quads[NIBBLE_GROUP / QUAD];
} nibble_step;

_Static_assert(sizeof(byte_step) == BYTE_STEP_UNITS * sizeof(float), "weight_layout has its size");
_Static_assert(sizeof(nibble_step) == NIBBLE_STEP_UNITS * sizeof(float), "weight_layout has its size");
