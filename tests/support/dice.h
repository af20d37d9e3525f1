/* Seeded random choices. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "spec/base/integers.h"

/* Start from {seed}. */
typedef struct dice {
    uint64_t state;
} dice;

/* SplitMix64. */
static inline uint64_t roll_bits(dice *random)
{
    uint64_t bits = random->state += 0x9e3779b97f4a7c15U;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
    return bits ^ bits >> 31;
}

/* From low to high, both included. */
static inline int roll(dice *random, int low, int high)
{
    return low + (int)(roll_bits(random) % (uint64_t)(high - low + 1));
}

static inline bool one_in(dice *random, int times)
{
    return roll(random, 1, times) == 1;
}

#define PICK(random, array) ((array)[roll(random, 0, (int)COUNT_OF(array) - 1)])

/* The seeds of a property test: 0 to count - 1, unless CLIKA_TEST_SEEDS gives others as FIRST:COUNT. */
typedef struct seed_range {
    int first, count;
} seed_range;

seed_range test_seeds(int count);
