/* Writes a long, realistic run directory in seconds: simulated clients, with a simulated clock,
 * report to the runner's real output code.
 *
 * The simulated server has log-normal service times, a checkpoint every five minutes that slows a
 * share of the transactions, and one stall of two seconds. */
#include <math.h>
#include <stdlib.h>

#include "cli.h"
#include "clock.h"
#include "console.h"
#include "runner/options.h"
#include "runner/output/collector.h"

#define START_UNIX_US (INT64_C(1767225600) * US_PER_S + 250000)
#define CHECKPOINT_PERIOD_US (300 * US_PER_S)
#define CHECKPOINT_US (60 * US_PER_S)
#define STALL_US (2 * US_PER_S)
#define TABLE_SIZE 65536

static const char usage[] =
    "usage: make_run MEDIAN_MS TAIL_MS RUNNER-OPTION...\n"
    "  MEDIAN_MS  the usual service time\n"
    "  TAIL_MS    the usual time of the transactions that a checkpoint slows\n"
    "example: make_run 2.5 40 -c 32 -j 8 -T 12h -R 6950 --sampling-rate 5% -o master\n";

struct server {
    double median_us;
    double tail_us;
    int64_t stall_start_us;
    uint64_t random;
    /* Looked up rather than computed, as there are hundreds of millions of draws. */
    float lognormal[TABLE_SIZE];
    float exponential[TABLE_SIZE];
};

struct simulation {
    const struct settings *settings;
    const struct workload *workload;
    struct output *output;
    struct server server;
    double due_us;          /* the schedule's next slot */
    struct record *running; /* a transaction for each client: a heap, the first to end on top */
};

static uint64_t next_random(struct server *server)
{
    server->random = server->random * UINT64_C(6364136223846793005) + 1442695040888963407;
    return server->random >> 32;
}

static double next_uniform(struct server *server)
{
    return ((double)next_random(server) + 0.5) / 0x1p32;
}

static void fill_tables(struct server *server)
{
    for (size_t i = 0; i < TABLE_SIZE; i++) {
        double normal = sqrt(-2 * log(next_uniform(server))) * sin(2 * M_PI * next_uniform(server));
        server->lognormal[i] = (float)exp(0.45 * normal);
        server->exponential[i] = (float)-log(((double)i + 0.5) / TABLE_SIZE);
    }
}

static int64_t serve(struct server *server, int64_t begin_us)
{
    bool in_checkpoint = begin_us % CHECKPOINT_PERIOD_US >= CHECKPOINT_PERIOD_US - CHECKPOINT_US;
    double service_us = server->median_us * server->lognormal[next_random(server) % TABLE_SIZE];
    if (next_uniform(server) < (in_checkpoint ? 0.025 : 0.002))
        service_us += server->tail_us * server->exponential[next_random(server) % TABLE_SIZE];
    int64_t end_us = begin_us + (int64_t)service_us + 1;
    if (end_us >= server->stall_start_us && begin_us < server->stall_start_us + STALL_US)
        end_us += server->stall_start_us + STALL_US - begin_us;
    return end_us;
}

static uint16_t choose_script(struct simulation *simulation)
{
    const struct workload *workload = simulation->workload;
    uint16_t script = 0;
    if (workload->script_count == 1)
        return script;
    int64_t left = (int64_t)(next_uniform(&simulation->server) * (double)workload->total_weight);
    while ((left -= workload->scripts[script].weight) >= 0)
        script++;
    return script;
}

/* Turns a client's finished transaction into its next. One that is due too late never ends. */
static void begin_next(struct simulation *simulation, struct record *record)
{
    const struct settings *settings = simulation->settings;
    struct server *server = &simulation->server;
    int64_t due_us = record->end_unix_us - START_UNIX_US;
    int64_t begin_us = due_us;
    if (settings->rate > 0) {
        simulation->due_us +=
            server->exponential[next_random(server) % TABLE_SIZE] * (US_PER_S / settings->rate);
        due_us = (int64_t)simulation->due_us;
        int64_t woken_us = due_us + (int64_t)(20 * server->lognormal[due_us % TABLE_SIZE]);
        begin_us = woken_us > begin_us ? woken_us : begin_us;
    }
    int64_t end_us = serve(server, begin_us);
    record->end_unix_us = begin_us < settings->duration_us ? START_UNIX_US + end_us : INT64_MAX;
    record->latency_us = end_us - due_us;
    record->lag_us = begin_us - due_us;
    record->script = choose_script(simulation);
    record->number++;
}

static void sift_down(struct record *heap, size_t count)
{
    struct record moving = heap[0];
    size_t at = 0;
    for (size_t child = 1; child < count; at = child, child = 2 * child + 1) {
        child += child + 1 < count && heap[child + 1].end_unix_us < heap[child].end_unix_us;
        if (heap[child].end_unix_us >= moving.end_unix_us)
            break;
        heap[at] = heap[child];
    }
    heap[at] = moving;
}

/* Returns how long the run lasted. */
static int64_t simulate(struct simulation *simulation)
{
    const struct settings *settings = simulation->settings;
    struct record *next = simulation->running;
    int64_t end_us = settings->duration_us;
    for (int i = 0; i < settings->clients; i++)
        next[i] = (struct record){.end_unix_us = START_UNIX_US,
                                  .client = (uint32_t)(settings->first_client + i)};
    while (next->end_unix_us != INT64_MAX) {
        if (next->number > 0) {
            uint32_t worker = next->client % (uint32_t)settings->threads;
            bool sampled = next_uniform(&simulation->server) < settings->sampling_rate;
            struct channel *channel = output_channel(simulation->output, (int)worker);
            channel_transaction(channel, next, sampled);
            /* A wait for the output takes no simulated time. */
            atomic_store_explicit(&channel->waited_us, 0, memory_order_relaxed);
            if (next->end_unix_us - START_UNIX_US > end_us)
                end_us = next->end_unix_us - START_UNIX_US;
        }
        begin_next(simulation, next);
        sift_down(next, (size_t)settings->clients);
    }
    return end_us;
}

static bool write_run(struct simulation *simulation, struct error *error)
{
    struct pair setting = {"checkpoint_timeout", "5min"};
    struct server_facts facts = {"18.0 (simulated)", .settings = {&setting, 1}};
    struct run_start start = {clock_monotonic_us(), START_UNIX_US, .initial_connection_us = 48000};
    simulation->output = output_open(simulation->settings, simulation->workload, error);
    bool written =
        simulation->output != NULL && output_start(simulation->output, &facts, &start, error);
    if (written) {
        struct run_end end = {start.monotonic_us + simulate(simulation), .complete = true};
        written = output_finish(simulation->output, &end) || FAIL(error, "the run is incomplete");
    }
    output_close(simulation->output);
    return written;
}

static bool choose_scripts(const struct settings *settings, struct workload *workload,
                           struct error *error)
{
    for (size_t i = 0; i < settings->script_count; i++) {
        const struct script_choice *choice = &settings->scripts[i];
        bool added = choice->builtin
                         ? workload_add_builtin(workload, choice->name, choice->weight, error)
                         : workload_add_file(workload, choice->name, choice->weight, error);
        if (!added)
            return false;
    }
    return workload_finish(workload, false, error);
}

static bool make_run(const struct settings *settings, char **times_ms, struct error *error)
{
    struct workload workload = {0};
    struct simulation *simulation = xcalloc(1, sizeof *simulation);
    struct server *server = &simulation->server;
    simulation->settings = settings;
    simulation->workload = &workload;
    simulation->running = xcalloc((size_t)settings->clients, sizeof *simulation->running);
    server->median_us = strtod(times_ms[0], NULL) * US_PER_MS;
    server->tail_us = strtod(times_ms[1], NULL) * US_PER_MS;
    server->stall_start_us = settings->duration_us / 100 * 61;
    server->random = settings->seed;
    fill_tables(server);
    return choose_scripts(settings, &workload, error) && write_run(simulation, error);
}

int main(int argc, char **argv)
{
    struct settings settings;
    struct error error;
    console_set_program("make_run");
    if (argc < 4 || !(strtod(argv[1], NULL) > 0) || !(strtod(argv[2], NULL) >= 0)) {
        fputs(usage, stderr);
        return 1;
    }
    memory_context_open(); /* keeps the run reachable, so that LeakSanitizer does not report it */
    enum cli_status status = runner_options_parse(argc - 2, argv + 2, &settings, &error);
    bool made = status == CLI_RUN && make_run(&settings, argv + 1, &error);
    if (!made && status != CLI_ANSWERED)
        console_error("%s", error.message);
    return made ? 0 : 1;
}
