/* The codebooks that define GGUF's IQ formats, as ONNX's specification of DequantizePacked lists them. They come from
 * the ggml project, under its MIT licence. An entry holds the numbers of levels, the first in the lowest bits. */
#pragma once

#include <stdint.h>

/* Eight levels of 2 bits. */
extern const uint16_t iq1_codebook[2048], iq2_xxs_codebook[256], iq2_xs_codebook[512], iq2_s_codebook[1024];
/* Four levels of 4 bits. */
extern const uint16_t iq3_xxs_codebook[256], iq3_s_codebook[512];
