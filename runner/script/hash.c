#include "runner/script/value.h"

#define FEISTEL_ROUNDS 8
/* A Feistel network on fewer bits reaches too few of the possible shuffles. */
#define FEISTEL_MIN_BITS 6

uint64_t hash_splitmix(uint64_t bits)
{
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

int64_t hash_murmur2(int64_t value, int64_t seed)
{
    const uint64_t multiplier = UINT64_C(0xc6a4a7935bd1e995);
    uint64_t block = (uint64_t)value * multiplier;
    block = (block ^ block >> 47) * multiplier;
    uint64_t hash = ((uint64_t)seed ^ sizeof value * multiplier ^ block) * multiplier;
    hash = (hash ^ hash >> 47) * multiplier;
    return (int64_t)(hash ^ hash >> 47);
}

int64_t hash_fnv1a(int64_t value, int64_t seed)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325) ^ (uint64_t)seed;
    for (int shift = 0; shift < 64; shift += 8)
        hash = (hash ^ ((uint64_t)value >> shift & 0xff)) * UINT64_C(0x100000001b3);
    return (int64_t)hash;
}

/* A keyed bijection on the numbers of `bits` bits. */
static uint64_t feistel(uint64_t number, int bits, uint64_t key)
{
    int low_bits = bits / 2;
    uint64_t low_mask = (UINT64_C(1) << low_bits) - 1;
    uint64_t high_mask = (UINT64_C(1) << (bits - low_bits)) - 1;
    uint64_t low = number & low_mask;
    uint64_t high = number >> low_bits;
    for (uint64_t round = 0; round < FEISTEL_ROUNDS; round += 2) {
        high = (high + hash_splitmix(key + (round << 32 | low))) & high_mask;
        low = (low + hash_splitmix(key + ((round + 1) << 32 | high))) & low_mask;
    }
    return high << low_bits | low;
}

int64_t hash_permute(int64_t value, int64_t size, int64_t seed)
{
    if (size == 1)
        return 0;
    int64_t remainder = value % size;
    uint64_t number = (uint64_t)(remainder < 0 ? remainder + size : remainder);
    int bits = 64 - __builtin_clzll((uint64_t)size - 1);
    uint64_t key = hash_splitmix(hash_splitmix((uint64_t)seed) + (uint64_t)size);
    /* Walking the cycle until it is back inside the range keeps the mapping one-to-one. */
    do
        number = feistel(number, bits < FEISTEL_MIN_BITS ? FEISTEL_MIN_BITS : bits, key);
    while (number >= (uint64_t)size);
    return (int64_t)number;
}
