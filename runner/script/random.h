/* Random streams that give the same values as those of pgbench 15 to 18. A stream belongs to one
 * thread; copying the struct saves its position. */
#ifndef PGTALLY_RUNNER_SCRIPT_RANDOM_H
#define PGTALLY_RUNNER_SCRIPT_RANDOM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* xoroshiro128** */
struct random_stream {
    uint64_t low;
    uint64_t high;
};

struct random_stream random_stream_from_seed(uint64_t seed);

static inline uint64_t random_rotate(uint64_t bits, int count)
{
    return bits << count | bits >> (64 - count);
}

static inline uint64_t random_bits(struct random_stream *stream)
{
    uint64_t low = stream->low;
    uint64_t mixed = low ^ stream->high;
    stream->low = random_rotate(low, 24) ^ mixed ^ mixed << 16;
    stream->high = random_rotate(mixed, 37);
    return random_rotate(low * 5, 7) * 9;
}

/* From 0, included, to 1, not included. pgbench logs a transaction when this is at most the
 * sampling rate, and draws only when a rate is given. */
static inline double random_share(struct random_stream *stream)
{
    return (double)(int64_t)(random_bits(stream) >> 12) * 0x1p-52;
}

/* Uniform from 0 to `last`, both included. Draws nothing when `last` is 0. */
static inline uint64_t random_up_to(struct random_stream *stream, uint64_t last)
{
    if (last == 0)
        return 0;
    int unused_bits = __builtin_clzll(last);
    uint64_t drawn;
    do
        drawn = random_bits(stream) >> unused_bits;
    while (drawn > last);
    return drawn;
}

/* The skewed distributions give 0 to count - 1. The caller has checked the parameter's range. */
int64_t random_exponential(struct random_stream *stream, int64_t count, double parameter);
int64_t random_gaussian(struct random_stream *stream, int64_t count, double parameter);
int64_t random_zipfian(struct random_stream *stream, int64_t count, double parameter);

/* The wait before the next transaction of a Poisson schedule, in the unit of `mean`, not rounded.
 * pgbench rounds it to the nearest microsecond. */
double random_gap(struct random_stream *stream, double mean);

struct thread_streams {
    struct random_stream script_choice;
    struct random_stream throttle;
    struct random_stream sampling;
};

struct stream_plan {
    uint64_t seed;
    size_t client_count;       /* of all shards together */
    size_t thread_count;       /* of this shard */
    size_t shard_index;        /* from 0; 0 without --shard */
    bool default_seed_defined; /* by -D, which shifts the threads' streams, as in pgbench */
};

/* Every stream of a run. Shards with one seed give each client the stream that it has in a run
 * without shards, agree on :default_seed, and share no stream. */
struct run_streams {
    uint64_t seed;
    int64_t default_seed;
    struct random_stream *clients;  /* by client id */
    struct thread_streams *threads; /* each worker takes a copy of its own */
};

struct run_streams run_streams_create(const struct stream_plan *plan);

#endif
