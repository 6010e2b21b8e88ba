/* The hash and permute functions of scripts. All are pure. */
#ifndef PGTALLY_RUNNER_SCRIPT_HASH_H
#define PGTALLY_RUNNER_SCRIPT_HASH_H

#include <stdint.h>

/* SplitMix64's output function: a bijection in which each bit depends on all others. */
uint64_t hash_splitmix(uint64_t bits);

int64_t hash_murmur2(int64_t value, int64_t seed);
int64_t hash_fnv1a(int64_t value, int64_t seed);

/* Where `value`, modulo `size`, goes in the seed's shuffle of 0 to size - 1. Size is positive. */
int64_t hash_permute(int64_t value, int64_t size, int64_t seed);

#endif
