/* Writes the logs of a 12-hour pgbench run with -c 32 -j 8 -R ... --sampling-rate 0.05, quickly.
 * Latency is log-normal, so where the CDFs of two such runs cross is known exactly. */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define THREADS 8
#define CLIENTS_A_THREAD 4
#define SAMPLING_RATE 0.05
#define START_US INT64_C(1767225600250000)
#define DURATION_US 43200e6
#define TABLE_SIZE (1 << 20)

static uint64_t random_state = 1;

/* splitmix64 */
static uint64_t random_bits(void)
{
    uint64_t bits = random_state += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

static double uniform(void)
{
    return ((double)(random_bits() >> 12) + 0.5) / 0x1p52;
}

/* Drawn once, since logarithms would take most of the time. */
static struct {
    int32_t latency_us[TABLE_SIZE];
    float exponential[TABLE_SIZE];
} tables;

static void fill_tables(double median_us, double sigma)
{
    for (int i = 0; i < TABLE_SIZE; i++) {
        double normal = sqrt(-2 * log(uniform())) * cos(2 * M_PI * uniform());
        tables.latency_us[i] = (int32_t)lround(median_us * exp(sigma * normal));
        tables.exponential[i] = (float)-log(uniform());
    }
}

static double exponential(void)
{
    return tables.exponential[random_bits() % TABLE_SIZE];
}

static char *put_number(char *out, int64_t value, char after)
{
    char digits[20];
    int count = 0;
    do
        digits[count++] = (char)('0' + value % 10);
    while ((value /= 10) > 0);
    while (count > 0)
        *out++ = digits[--count];
    *out++ = after;
    return out;
}

static void write_thread(FILE *file, int thread, int64_t rows)
{
    int64_t numbers[CLIENTS_A_THREAD] = {0};
    double unsampled = -1 / log(1 - SAMPLING_RATE);
    double now_us = 0;
    for (int64_t row = 0; row < rows; row++) {
        int client = (int)(random_bits() % CLIENTS_A_THREAD);
        int64_t latency_us = tables.latency_us[random_bits() % TABLE_SIZE];
        now_us += exponential() * DURATION_US / (double)rows;
        numbers[client] += 1 + (int64_t)(exponential() * unsampled);
        int64_t end_us = START_US + (int64_t)now_us;
        char line[160];
        char *out = put_number(line, thread * CLIENTS_A_THREAD + client, ' ');
        out = put_number(out, numbers[client], ' ');
        out = put_number(out, latency_us, ' ');
        out = put_number(out, 0, ' ');
        out = put_number(out, end_us / 1000000, ' ');
        out = put_number(out, end_us % 1000000, ' ');
        out = put_number(out, (int64_t)fmin(20 + 80 * exponential(), (double)latency_us / 2), '\n');
        fwrite_unlocked(line, 1, (size_t)(out - line), file);
    }
}

int main(int argc, char **argv)
{
    if (argc != 5) {
        fputs("usage: make_log FOLDER ROWS MEDIAN_MS SIGMA\n", stderr);
        return 1;
    }
    int64_t rows = strtoll(argv[2], NULL, 10);
    fill_tables(strtod(argv[3], NULL) * 1000, strtod(argv[4], NULL));
    for (int thread = 0; thread < THREADS; thread++) {
        char path[4096];
        snprintf(path, sizeof path, "%s/pgbench_log.4711%s%.0d", argv[1], thread > 0 ? "." : "",
                 thread);
        FILE *file = fopen(path, "w");
        if (file != NULL)
            write_thread(file, thread, rows / THREADS);
        if (file == NULL || (ferror(file) | fclose(file)) != 0) {
            perror(path);
            return 1;
        }
    }
    return 0;
}
