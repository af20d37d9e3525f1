/* Elements of a byte or less. They form one stream of bits, lowest first, so one of 6 bits may lie in two bytes. */
#pragma once

#include <stdint.h>

static inline uint8_t load_code(const void *data, int64_t index, int bits)
{
    const uint8_t *byte = (const uint8_t *)data + index * bits / 8;
    int shift = (int)(index * bits % 8);
    unsigned pair = shift + bits > 8 ? (unsigned)(byte[0] | byte[1] << 8) : byte[0];
    return (uint8_t)(pair >> shift & ((1U << bits) - 1));
}

/* Elements must be stored in order, as each clears the rest of its last byte. */
static inline void store_code(void *data, int64_t index, int bits, uint64_t code)
{
    uint8_t *byte = (uint8_t *)data + index * bits / 8;
    int shift = (int)(index * bits % 8);
    unsigned pair = (unsigned)(code & ((1U << bits) - 1)) << shift;
    byte[0] = (uint8_t)(pair | (shift ? byte[0] : 0));
    if (shift + bits > 8)
        byte[1] = (uint8_t)(pair >> 8);
}
