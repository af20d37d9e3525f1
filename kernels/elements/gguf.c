/* Each decoder names the fields of its block by their offsets. Products are taken in the order that ONNX gives, scales
 * first, so that the results have the same bits. */
#include "kernels/elements/gguf.h"

#include <math.h>

#include "kernels/elements/gguf_codebooks.h"
#include "kernels/elements/minifloat.h"
#include "spec/types/halves.h"

/* ---- Fields ---- */

static uint16_t u16_at(const uint8_t *bytes)
{
    return (uint16_t)(bytes[0] | bytes[1] << 8);
}

static uint32_t u32_at(const uint8_t *bytes)
{
    return u16_at(bytes) | (uint32_t)u16_at(bytes + 2) << 16;
}

static float half_at(const uint8_t *bytes)
{
    return f16_to_float(u16_at(bytes));
}

/* Code i of those that lie in planes: the lowest bits of a run of width bytes come first, then their next bits, and
 * then the next run. With a width of 1, neighbours share a byte. */
static inline int code_at(const uint8_t *bytes, int bits, int width, int i)
{
    int in_run = width * 8 / bits;
    return bytes[i / in_run * width + i % width] >> i % in_run / width * bits & ((1 << bits) - 1);
}

/* ---- One scale for a block ---- */

static void decode_q1_0(const uint8_t *block, float *y)
{
    float scale = half_at(block);
    for (int i = 0; i < 128; i++)
        y[i] = code_at(block + 2, 1, 1, i) ? scale : -scale;
}

static void decode_q2_0(const uint8_t *block, float *y)
{
    float scale = half_at(block);
    for (int i = 0; i < 64; i++)
        y[i] = scale * (float)(code_at(block + 2, 2, 1, i) - 1);
}

static void decode_q4_0(const uint8_t *block, float *y)
{
    float scale = half_at(block);
    for (int i = 0; i < 32; i++)
        y[i] = scale * (float)(code_at(block + 2, 4, 16, i) - 8);
}

static void decode_q4_1(const uint8_t *block, float *y)
{
    float scale = half_at(block);
    float least = half_at(block + 2);
    for (int i = 0; i < 32; i++)
        y[i] = scale * (float)code_at(block + 4, 4, 16, i) + least;
}

static int five_bits_at(const uint8_t *codes, int i)
{
    return code_at(codes, 1, 1, i) << 4 | code_at(codes + 4, 4, 16, i);
}

static void decode_q5_0(const uint8_t *block, float *y)
{
    float scale = half_at(block);
    for (int i = 0; i < 32; i++)
        y[i] = scale * (float)(five_bits_at(block + 2, i) - 16);
}

static void decode_q5_1(const uint8_t *block, float *y)
{
    float scale = half_at(block);
    float least = half_at(block + 2);
    for (int i = 0; i < 32; i++)
        y[i] = scale * (float)five_bits_at(block + 4, i) + least;
}

static void scale_bytes(float scale, const uint8_t *codes, int count, float *y)
{
    for (int i = 0; i < count; i++)
        y[i] = scale * (float)(int8_t)codes[i];
}

static void decode_q8_0(const uint8_t *block, float *y)
{
    scale_bytes(half_at(block), block + 2, 32, y);
}

static void decode_q8_1(const uint8_t *block, float *y)
{
    scale_bytes(half_at(block), block + 4, 32, y);
}

static void decode_q8_k(const uint8_t *block, float *y)
{
    scale_bytes(float_from_bits(u32_at(block)), block + 4, 256, y);
}

/* Each byte is a fraction of 256, whose digits in base 3 are the codes. */
static void scale_trits(float scale, const uint8_t *bytes, int width, int digits, float *y)
{
    for (int digit = 0, power = 1; digit < digits; digit++, power *= 3) {
        for (int i = 0; i < width; i++)
            *y++ = scale * (float)(((uint8_t)(bytes[i] * power) * 3 >> 8) - 1);
    }
}

static void decode_tq1_0(const uint8_t *block, float *y)
{
    float scale = half_at(block + 52);
    scale_trits(scale, block, 32, 5, y);
    scale_trits(scale, block + 32, 16, 5, y + 160);
    scale_trits(scale, block + 48, 4, 4, y + 240);
}

static void decode_tq2_0(const uint8_t *block, float *y)
{
    float scale = half_at(block + 64);
    for (int i = 0; i < 256; i++)
        y[i] = scale * (float)(code_at(block, 2, 32, i) - 1);
}

/* ---- The K formats: a further scale for each 16 or 32 elements ---- */

static void decode_q2_k(const uint8_t *block, float *y)
{
    for (int part = 0; part < 16; part++) {
        float scale = half_at(block + 80) * (float)(block[part] & 15);
        float offset = half_at(block + 82) * (float)(block[part] >> 4);
        for (int i = 16 * part; i < 16 * part + 16; i++)
            y[i] = scale * (float)code_at(block + 16, 2, 32, i) - offset;
    }
}

static void decode_q3_k(const uint8_t *block, float *y)
{
    for (int part = 0; part < 16; part++) {
        int step = code_at(block + 104, 2, 4, part) << 4 | code_at(block + 96, 4, 8, part);
        float scale = half_at(block + 108) * (float)(step - 32);
        for (int i = 16 * part; i < 16 * part + 16; i++)
            y[i] = scale * (float)((code_at(block, 1, 32, i) << 2 | code_at(block + 32, 2, 32, i)) - 4);
    }
}

/* Twelve bytes hold eight scales (kind 0) and eight offsets (kind 1) of 6 bits. The later four of each are a nibble
 * and the spare bits of an earlier one's byte. */
static float six_bits_at(const uint8_t *bytes, int kind, int part)
{
    int early = bytes[4 * kind + part % 4];
    return (float)(part < 4 ? early & 63 : early >> 6 << 4 | (bytes[4 + part] >> 4 * kind & 15));
}

/* fifth_bits may be NULL. */
static void decode_offset_nibbles(const uint8_t *block, const uint8_t *fifth_bits, const uint8_t *nibbles, float *y)
{
    for (int part = 0; part < 8; part++) {
        float scale = half_at(block) * six_bits_at(block + 4, 0, part);
        float offset = half_at(block + 2) * six_bits_at(block + 4, 1, part);
        for (int i = 32 * part; i < 32 * part + 32; i++) {
            int high = fifth_bits ? code_at(fifth_bits, 1, 32, i) : 0;
            y[i] = scale * (float)(high << 4 | code_at(nibbles, 4, 32, i)) - offset;
        }
    }
}

static void decode_q4_k(const uint8_t *block, float *y)
{
    decode_offset_nibbles(block, NULL, block + 16, y);
}

static void decode_q5_k(const uint8_t *block, float *y)
{
    decode_offset_nibbles(block, block + 16, block + 48, y);
}

static void decode_q6_k(const uint8_t *block, float *y)
{
    for (int part = 0; part < 16; part++) {
        float scale = half_at(block + 208) * (float)(int8_t)block[192 + part];
        for (int i = 16 * part; i < 16 * part + 16; i++)
            y[i] = scale * (float)((code_at(block + 128, 2, 32, i) << 4 | code_at(block, 4, 64, i)) - 32);
    }
}

/* ---- Nibbles that choose among sixteen levels ---- */

static const float iq4_levels[] = {-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113};
/* Twice the values of f4e2m1, with no negative zero. */
static const float fp4_levels[] = {0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};

static void scale_levels(float scale, const float *levels, const uint8_t *nibbles, int width, float *y)
{
    for (int i = 0; i < width; i++) {
        y[i] = scale * levels[nibbles[i] & 15];
        y[width + i] = scale * levels[nibbles[i] >> 4];
    }
}

static void decode_iq4_nl(const uint8_t *block, float *y)
{
    scale_levels(half_at(block), iq4_levels, block + 2, 16, y);
}

static void decode_iq4_xs(const uint8_t *block, float *y)
{
    const uint8_t *nibbles = block + 8;
    for (int part = 0; part < 8; part++, nibbles += 16, y += 32) {
        int step = code_at(block + 2, 2, 1, part) << 4 | code_at(block + 4, 4, 1, part);
        scale_levels(half_at(block) * (float)(step - 32), iq4_levels, nibbles, 16, y);
    }
}

static void decode_mxfp4(const uint8_t *block, float *y)
{
    scale_levels(ldexpf(1, block[0] - 128), fp4_levels, block + 1, 16, y);
}

/* A scale is an f8e4m3fn without its sign. The code of NaN gives 0, or 480 with the sign bit set. */
static float nvfp4_scale(uint8_t code)
{
    if ((code & 127) == 127)
        return code == 127 ? 0 : 480;
    return minifloat_to_float(CLIKA_F8E4M3FN, code & 127);
}

static void decode_nvfp4(const uint8_t *block, float *y)
{
    const uint8_t *nibbles = block + 4;
    for (int part = 0; part < 4; part++, nibbles += 8, y += 16)
        scale_levels(nvfp4_scale(block[part]) / 2, fp4_levels, nibbles, 8, y);
}

/* ---- The IQ formats: 32 runs of eight elements, each from a codebook ---- */

enum { RUNS = 32, RUN = 8 };

/* Seven sign bits, and an eighth that makes their count even. */
static uint32_t with_parity(uint32_t signs)
{
    signs &= 127;
    return signs | (uint32_t)__builtin_parity(signs) << 7;
}

static void decode_iq2_run(float scale, int step, uint16_t entry, uint32_t signs, float *y)
{
    static const float levels[] = {8, 25, 43};
    scale = scale * ((float)step + 0.5F) * 0.25F;
    for (int i = 0; i < RUN; i++)
        y[i] = scale * levels[entry >> 2 * i & 3] * (signs >> i & 1 ? -1.0F : 1.0F);
}

static void decode_iq2_xxs(const uint8_t *block, float *y)
{
    for (int run = 0; run < RUNS; run++, y += RUN) {
        int part = 2 + run / 4 * 8;
        uint32_t word = u32_at(block + part + 4);
        uint16_t entry = iq2_xxs_codebook[block[part + run % 4]];
        decode_iq2_run(half_at(block), (int)(word >> 28), entry, with_parity(word >> run % 4 * 7), y);
    }
}

static void decode_iq2_xs(const uint8_t *block, float *y)
{
    const uint8_t *words = block + 2;
    for (int run = 0; run < RUNS; run++, words += 2, y += RUN) {
        uint16_t word = u16_at(words);
        decode_iq2_run(half_at(block), code_at(block + 66, 4, 1, run / 2), iq2_xs_codebook[word & 511],
                       with_parity(word >> 9), y);
    }
}

static void decode_iq2_s(const uint8_t *block, float *y)
{
    for (int run = 0; run < RUNS; run++, y += RUN) {
        uint16_t entry = iq2_s_codebook[code_at(block + 66, 2, 1, run) << 8 | block[2 + run]];
        decode_iq2_run(half_at(block), code_at(block + 74, 4, 1, run / 2), entry, block[34 + run], y);
    }
}

/* An entry covers half a run. */
static void decode_iq3_half(float scale, const float *levels, uint16_t entry, uint32_t signs, float *y)
{
    for (int i = 0; i < RUN / 2; i++)
        y[i] = scale * levels[entry >> 4 * i & 7] * (signs >> i & 1 ? -1.0F : 1.0F);
}

static void decode_iq3_xxs(const uint8_t *block, float *y)
{
    static const float levels[] = {4, 12, 20, 28, 36, 44, 52, 62};
    for (int half = 0; half < 2 * RUNS; half++, y += RUN / 2) {
        int part = 66 + half / 8 * 4;
        uint32_t word = u32_at(block + part);
        float scale = half_at(block) * ((float)(word >> 28) + 0.5F) * 0.5F;
        uint32_t signs = with_parity(word >> half / 2 % 4 * 7) >> half % 2 * 4;
        decode_iq3_half(scale, levels, iq3_xxs_codebook[block[2 + half]], signs, y);
    }
}

static void decode_iq3_s(const uint8_t *block, float *y)
{
    static const float levels[] = {1, 3, 5, 7, 9, 11, 13, 15};
    for (int half = 0; half < 2 * RUNS; half++, y += RUN / 2) {
        float scale = half_at(block) * (float)(2 * code_at(block + 106, 4, 1, half / 8) + 1);
        uint16_t entry = iq3_s_codebook[code_at(block + 66, 1, 1, half) << 8 | block[2 + half]];
        decode_iq3_half(scale, levels, entry, (uint32_t)code_at(block + 74, 4, 1, half), y);
    }
}

static void decode_iq1_run(float scale, int step, int index, bool lowered, float *y)
{
    static const float levels[] = {0, 1, -1};
    scale *= (float)(2 * step + 1);
    for (int i = 0; i < RUN; i++)
        y[i] = scale * (levels[iq1_codebook[index] >> 2 * i & 3] + (lowered ? -0.125F : 0.125F));
}

static void decode_iq1_s(const uint8_t *block, float *y)
{
    for (int run = 0; run < RUNS; run++, y += RUN) {
        int part = 34 + run / 4 * 2;
        int word = u16_at(block + part);
        decode_iq1_run(half_at(block), word >> 12 & 7, (word >> run % 4 * 3 & 7) << 8 | block[2 + run], word >> 15, y);
    }
}

static void decode_iq1_m(const uint8_t *block, float *y)
{
    /* The block's scale is spread over the top nibbles of the four words of steps. */
    uint16_t scale_bits = 0;
    for (int word = 0; word < 4; word++)
        scale_bits |= (uint16_t)(block[49 + 2 * word] >> 4 << 4 * word);
    for (int run = 0; run < RUNS; run++, y += RUN) {
        int steps = 48 + run / 8 * 2;
        int high = code_at(block + 32, 4, 1, run);
        decode_iq1_run(f16_to_float(scale_bits), u16_at(block + steps) >> run / 2 % 4 * 3 & 7,
                       (high & 7) << 8 | block[run], high >> 3, y);
    }
}

static void (*const decoders[])(const uint8_t *block, float *y) = {
#define GGUF_FORMAT(name, elements, bytes) decode_##name,
#include "spec/operators/gguf_formats.inc"
#undef GGUF_FORMAT
};

void gguf_decode(gguf_format format, const uint8_t *block, float *y)
{
    decoders[format](block, y);
}
