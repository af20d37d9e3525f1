#include "graph/onnx/sha1.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { BLOCK_BYTES = 64, BLOCK_WORDS = 16, STATE_WORDS = 5, ROUNDS = 80, LENGTH_BYTES = 8 };

static uint32_t rotated(uint32_t word, int bits)
{
    return word << bits | word >> (32 - bits);
}

/* The round's function of three words, plus its constant. */
static inline uint32_t round_term(int round, uint32_t x, uint32_t y, uint32_t z)
{
    if (round < 20)
        return ((x & y) | (~x & z)) + 0x5a827999;
    if (round < 40)
        return (x ^ y ^ z) + 0x6ed9eba1;
    if (round < 60)
        return ((x & y) | (x & z) | (y & z)) + 0x8f1bbcdc;
    return (x ^ y ^ z) + 0xca62c1d6;
}

static void absorb(uint32_t *state, const uint8_t *block)
{
    uint32_t schedule[ROUNDS];
    for (int i = 0; i < BLOCK_WORDS; i++, block += sizeof(uint32_t))
        schedule[i] = (uint32_t)block[0] << 24 | (uint32_t)block[1] << 16 | (uint32_t)block[2] << 8 | block[3];
    uint32_t words[STATE_WORDS];
    memcpy(words, state, sizeof words);
#pragma GCC unroll 80
    for (int i = 0; i < ROUNDS; i++) {
        if (i >= BLOCK_WORDS)
            schedule[i] = rotated(schedule[i - 3] ^ schedule[i - 8] ^ schedule[i - 14] ^ schedule[i - 16], 1);
        uint32_t next = rotated(words[0], 5) + round_term(i, words[1], words[2], words[3]) + words[4] + schedule[i];
        words[4] = words[3];
        words[3] = words[2];
        words[2] = rotated(words[1], 30);
        words[1] = words[0];
        words[0] = next;
    }
    for (int i = 0; i < STATE_WORDS; i++)
        state[i] += words[i];
}

/* The bytes after the last whole block, a set bit, zeros, and the message's length in bits. */
static void absorb_ending(uint32_t *state, clika_string bytes)
{
    uint8_t ending[2 * BLOCK_BYTES] = {0};
    size_t rest = bytes.size % BLOCK_BYTES;
    if (rest)
        memcpy(ending, bytes.data + bytes.size - rest, rest);
    ending[rest] = 0x80;
    size_t size = rest + LENGTH_BYTES < BLOCK_BYTES ? BLOCK_BYTES : sizeof ending;
    for (size_t i = 0; i < LENGTH_BYTES; i++)
        ending[size - 1 - i] = (uint8_t)((uint64_t)bytes.size * 8 >> 8 * i);
    for (size_t at = 0; at < size; at += BLOCK_BYTES)
        absorb(state, ending + at);
}

sha1_digest sha1_of(clika_string bytes)
{
    uint32_t state[STATE_WORDS] = {0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476, 0xc3d2e1f0};
    for (size_t at = 0; bytes.size - at >= BLOCK_BYTES; at += BLOCK_BYTES)
        absorb(state, (const uint8_t *)bytes.data + at);
    absorb_ending(state, bytes);

    enum { WORD_DIGITS = SHA1_DIGITS / STATE_WORDS };
    sha1_digest digest;
    for (size_t i = 0; i < STATE_WORDS; i++)
        snprintf(digest.digits + i * WORD_DIGITS, WORD_DIGITS + 1, "%08" PRIx32, state[i]);
    return digest;
}
