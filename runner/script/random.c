#include "runner/script/random.h"

#include <math.h>

#include "alloc.h"
#include "runner/script/value.h"

#define SPLITMIX_STEP UINT64_C(0x9e3779b97f4a7c15)

struct random_stream random_stream_from_seed(uint64_t seed)
{
    return (struct random_stream){hash_splitmix(seed + SPLITMIX_STEP),
                                  hash_splitmix(seed + 2 * SPLITMIX_STEP)};
}

/* Above 0 and up to 1, so that it has a logarithm. */
static double positive_share(struct random_stream *stream)
{
    return 1.0 - random_share(stream);
}

/* Rounding can carry a share to 1, which must not leave the range. */
static int64_t position_of(double share, int64_t count)
{
    double position = (double)count * share;
    return position < (double)count ? (int64_t)position : count - 1;
}

int64_t random_exponential(struct random_stream *stream, int64_t count, double parameter)
{
    double floor_density = exp(-parameter);
    double density = floor_density + (1.0 - floor_density) * positive_share(stream);
    return position_of(-log(density) / parameter, count);
}

/* Box-Muller, drawn again until it lies within `parameter` standard deviations. */
int64_t random_gaussian(struct random_stream *stream, int64_t count, double parameter)
{
    double normal;
    do {
        double radius = sqrt(-2.0 * log(positive_share(stream)));
        normal = radius * sin(2.0 * M_PI * positive_share(stream));
    } while (normal < -parameter || normal >= parameter);
    return position_of((normal + parameter) / (parameter * 2.0), count);
}

/* Devroye's rejection method. */
int64_t random_zipfian(struct random_stream *stream, int64_t count, double parameter)
{
    if (count == 1)
        return 0;
    double excess = parameter - 1.0;
    double bound = pow(2.0, excess);
    for (;;) {
        double rank = floor(pow(random_share(stream), -1.0 / excess));
        double chance = random_share(stream);
        if (rank > (double)count)
            continue;
        double ratio = pow(1.0 + 1.0 / rank, excess);
        if (chance * rank * (ratio - 1.0) / (bound - 1.0) <= ratio / bound)
            return rank < (double)count ? (int64_t)rank - 1 : count - 1;
    }
}

double random_gap(struct random_stream *stream, double mean)
{
    return -log(positive_share(stream)) * mean;
}

static struct random_stream offspring(struct random_stream *parent)
{
    return random_stream_from_seed(random_bits(parent));
}

struct run_streams run_streams_create(const struct stream_plan *plan)
{
    struct run_streams streams = {
        .seed = plan->seed,
        .clients = xcalloc(plan->client_count, sizeof *streams.clients),
        .threads = xcalloc(plan->thread_count, sizeof *streams.threads),
    };
    struct random_stream base = random_stream_from_seed(plan->seed);
    for (size_t i = 0; i < plan->client_count; i++)
        streams.clients[i] = offspring(&base);
    if (!plan->default_seed_defined)
        streams.default_seed = (int64_t)random_bits(&base);
    /* A shard does not know how many threads the others have, so it cannot skip their seeds. */
    if (plan->shard_index > 0)
        base = random_stream_from_seed(random_bits(&base) ^ hash_splitmix(plan->shard_index));
    for (size_t i = 0; i < plan->thread_count; i++) {
        streams.threads[i].script_choice = offspring(&base);
        streams.threads[i].throttle = offspring(&base);
        streams.threads[i].sampling = offspring(&base);
    }
    return streams;
}
