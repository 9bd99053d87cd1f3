/* Seeded random numbers (SplitMix64) that are the same on every rank and machine. */
#ifndef PGS_TESTS_SUPPORT_RANDOM_H
#define PGS_TESTS_SUPPORT_RANDOM_H

#include <stdbool.h>
#include <stdint.h>

/* Any value is a good first state. */
static inline uint64_t random_next(uint64_t *state)
{
    uint64_t bits = *state += 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
}

/* Both ends are included. */
static inline int random_between(uint64_t *state, int low, int high)
{
    return low + (int)(random_next(state) % ((uint64_t)(high - low) + 1));
}

static inline bool random_one_in(uint64_t *state, int chances)
{
    return random_between(state, 1, chances) == 1;
}

#endif
