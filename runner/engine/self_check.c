#include "runner/engine/schedule.h"

#include <math.h>

#include "clock.h"
#include "process.h"

/* How late a heartbeat must be to count as a pause. SIGCONT proves that the runner was stopped.
 * Without it the delay must be longer, and longer still if the kernel does not say how much of it
 * was spent waiting for a processor. */
#define LATE_AFTER_SIGCONT_US (50 * US_PER_MS)
#define LATE_OFF_THE_RUN_QUEUE_US (500 * US_PER_MS)
#define LATE_US (3 * US_PER_S)

/* A thread may wait this long for its first time slice on a busy machine. */
#define SHORTEST_LATE_START_US (150 * US_PER_MS)
#define LONG_LATE_START_US (US_PER_S / 2)

/* A run is client-bound if a thread used the first share of a core, or if replies waited for their
 * thread for the second share of the service time. */
#define SATURATED_SHARE 0.9
#define WAITING_SHARE 0.25
/* In a shorter run, one hiccup of the machine could reach either share. */
#define MIN_EVIDENCE_US (US_PER_S / 2)

/* How long the calling thread has waited for a processor; 0 if the kernel does not tell. */
static int64_t thread_run_queue_us(void)
{
    struct proc_file schedstat;
    proc_read(&schedstat, "/proc/thread-self/schedstat");
    return max_int64(proc_number(schedstat.text, "", 1), 0) / NS_PER_US;
}

struct heartbeat heartbeat_take(void)
{
    return (struct heartbeat){clock_monotonic_us(), clock_read_ns(CLOCK_BOOTTIME) / NS_PER_US,
                              thread_run_queue_us()};
}

int64_t pause_between_us(const struct heartbeat *before, const struct heartbeat *after,
                         bool continued)
{
    bool knows_queue = before->run_queue_us > 0 && after->run_queue_us > 0;
    int64_t late_us = after->boot_us - before->boot_us - HEARTBEAT_US -
                      (knows_queue ? after->run_queue_us - before->run_queue_us : 0);
    int64_t limit_us = continued     ? LATE_AFTER_SIGCONT_US
                       : knows_queue ? LATE_OFF_THE_RUN_QUEUE_US
                                     : LATE_US;
    /* The pause began at some time in the sleep. */
    return late_us >= limit_us ? late_us + HEARTBEAT_US / 2 : 0;
}

bool late_start_is_pause(int64_t missed_us, int64_t duration_us)
{
    return missed_us >= SHORTEST_LATE_START_US &&
           (missed_us >= LONG_LATE_START_US || missed_us >= duration_us / 2);
}

int64_t thread_cpu_us(void)
{
    return clock_read_ns(CLOCK_THREAD_CPUTIME_ID) / NS_PER_US;
}

void usage_start(struct thread_usage *usage)
{
    *usage = (struct thread_usage){.elapsed_us = -clock_monotonic_us(),
                                   .cpu_us = -thread_cpu_us(),
                                   .run_queue_us = -thread_run_queue_us()};
}

void usage_stop(struct thread_usage *usage)
{
    usage->elapsed_us += clock_monotonic_us();
    usage->cpu_us += thread_cpu_us();
    usage->run_queue_us += thread_run_queue_us();
}

/* The share of the service time in which a reply had arrived but was not yet read. Replies wait
 * behind one another, and pile up while the thread has no CPU. The two overlap, so only the larger
 * counts. A lone reply counts for neither: the thread may have yielded to its own backend. */
static double waiting_share(const struct thread_usage *usage)
{
    if (usage->wakeups == 0 || usage->service_us == 0)
        return 0;
    double others_per_wakeup = (double)usage->replies / (double)usage->wakeups - 1;
    double piled_up_us = (double)usage->run_queue_us * others_per_wakeup / 2;
    return fmin(fmax((double)usage->reply_wait_us, piled_up_us) / (double)usage->service_us, 1);
}

static char *advice(int threads, int clients, int cores)
{
    int useful = clients < cores ? clients : cores;
    if (threads < useful)
        return xformat("Raise -j from %d to as many as %d", threads, useful);
    if (threads < cores)
        return xstrdup("Raise -c and -j, since each client has a thread already");
    return xformat("Raising -j will not help with %d core%s: give the client cores of its own, or "
                   "spread it over machines with --shard",
                   cores, cores == 1 ? "" : "s");
}

void saturation_check(const struct thread_usage *workers, int count, int clients, int cores,
                      struct warnings *warnings)
{
    double busiest = 0;
    double waiting = 0;
    for (const struct thread_usage *usage = workers; usage < workers + count; usage++) {
        if (usage->elapsed_us < MIN_EVIDENCE_US)
            continue;
        busiest = fmax(busiest, (double)usage->cpu_us / (double)usage->elapsed_us);
        waiting = fmax(waiting, waiting_share(usage));
    }
    char *remedy = advice(count, clients, cores);
    if (busiest >= SATURATED_SHARE)
        warnings_add(warnings, WARNING_CLIENT_BOUND,
                     "a client thread used %.0f%% of a core, so these figures show the client's "
                     "limit, not the server's. %s",
                     fmin(busiest, 1) * 100, remedy);
    else if (waiting >= WAITING_SHARE)
        warnings_add(warnings, WARNING_CLIENT_BOUND,
                     "replies spent about %.0f%% of the service time waiting for a client thread, "
                     "so the server is faster than these figures. %s",
                     waiting * 100, remedy);
    xfree(remedy);
}
