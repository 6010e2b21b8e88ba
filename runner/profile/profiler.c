#include "runner/profile/parts.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>

#include "clock.h"
#include "console.h"
#include "files.h"
#include "process.h"
#include "run_directory.h"

#define COLLECT_INTERVAL_US (97 * US_PER_MS)
#define SAVE_INTERVAL_US (60 * US_PER_S)
#define MAX_UNNAMED_SAMPLES (1 << 20)
/* Once the list of functions has the first size, the remaining, cheapest ones count as unknown
 * code. That keeps the file under 1 MB. */
#define MAX_NAMED_BYTES 900000
#define MAX_FILE_BYTES 990000

struct profiled_arm {
    pid_t postmaster;
    const char *directory;
    struct output *output;
    bool server_ended; /* its successor is not sampled, so no more transactions count either */
    int64_t transactions;
    int64_t *samples; /* by function */
    size_t function_count;
};

struct arm_change {
    int64_t time_ns;
    size_t arm;
};

/* A library that the server loads during the run is not read until the file is next written, which
 * in a short run is after the measured time. Its samples wait until then. */
struct unnamed_sample {
    size_t arm;
    size_t object;
    uint64_t place;
};

struct profiler {
    /* These belong to the profiler's thread while it runs. */
    struct profiled_arm *arms;
    size_t arm_count;
    size_t counting; /* the arm, as of the last event */
    struct perf_sampling sampling;
    struct code_table code;
    struct process_family family;
    struct unnamed_sample *unnamed;
    size_t unnamed_count;

    pthread_t thread;
    bool is_running;
    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t stopped;
    int64_t stop_ns; /* NEVER until then */
    bool has_begun;
    struct arm_change *changes;
    size_t change_count;
};

struct profiler *profiler_create(size_t arm_count, struct error *error)
{
    bool follows_processes;
    if (!profile_choose_way(&follows_processes, error))
        return NULL;
    struct profiler *profiler = xcalloc(1, sizeof *profiler);
    *profiler = (struct profiler){.arms = xcalloc(arm_count, sizeof *profiler->arms),
                                  .arm_count = arm_count,
                                  .counting = NO_ARM,
                                  .sampling.follows_processes = follows_processes,
                                  .code = code_table_create(),
                                  .lock = PTHREAD_MUTEX_INITIALIZER,
                                  .stopped = PTHREAD_COND_INITIALIZER,
                                  .stop_ns = NEVER};
    return profiler;
}

void profiler_set_arm(struct profiler *profiler, size_t index, pid_t postmaster,
                      const char *directory, struct output *output)
{
    profiler->arms[index] =
        (struct profiled_arm){.postmaster = postmaster, .directory = directory, .output = output};
}

static void count_sample(struct profiler *profiler, struct unnamed_sample sample)
{
    struct profiled_arm *arm = &profiler->arms[sample.arm];
    size_t function = code_table_function(&profiler->code, sample.object, sample.place);
    while (arm->function_count <= function)
        *APPEND(arm->samples, arm->function_count) = 0;
    arm->samples[function]++;
}

static void name_waiting_samples(struct profiler *profiler)
{
    for (size_t i = 0; i < profiler->unnamed_count; i++) {
        code_table_load(&profiler->code, profiler->unnamed[i].object);
        count_sample(profiler, profiler->unnamed[i]);
    }
    profiler->unnamed_count = 0;
}

static struct unnamed_sample locate(struct profiler *profiler, const struct server_process *process,
                                    const struct trace_event *event)
{
    size_t arm = profiler->counting;
    if (event->kind == TRACE_KERNEL_SAMPLE)
        return (struct unnamed_sample){arm, KERNEL_OBJECT, event->address};
    for (size_t i = process->range_count; i-- > 0;) {
        const struct code_range *range = &process->ranges[i];
        if (event->address >= range->start && event->address < range->end)
            return (struct unnamed_sample){arm, range->object,
                                           event->address - range->start + range->offset};
    }
    return (struct unnamed_sample){
        arm, code_table_add(&profiler->code, 0, &(struct code_range){0}, ""), 0};
}

static void take_sample(struct profiler *profiler, const struct trace_event *event)
{
    const struct server_process *process = family_find(&profiler->family, event->pid);
    if (process == NULL || profiler->counting == NO_ARM ||
        process->postmaster != profiler->arms[profiler->counting].postmaster)
        return;
    struct unnamed_sample sample = locate(profiler, process, event);
    if (code_table_is_loaded(&profiler->code, sample.object))
        count_sample(profiler, sample);
    else
        *APPEND(profiler->unnamed, profiler->unnamed_count) = sample;
}

/* The changes of arm before this time. The caller holds the lock, and frees them. */
static struct arm_change *take_changes(struct profiler *profiler, int64_t until_ns, size_t *count)
{
    struct arm_change *all = profiler->changes;
    size_t total = profiler->change_count;
    profiler->changes = NULL;
    profiler->change_count = *count = 0;
    for (size_t i = 0; i < total; i++) {
        if (all[i].time_ns < until_ns)
            all[(*count)++] = all[i];
        else
            *APPEND(profiler->changes, profiler->change_count) = all[i];
    }
    return all;
}

/* Counts the samples and the transactions up to now. False once the profiler is stopped. */
static bool collect(struct profiler *profiler)
{
    size_t change_count, event_count, next = 0;
    pthread_mutex_lock(&profiler->lock);
    int64_t until_ns = min_int64(clock_read_ns(CLOCK_MONOTONIC), profiler->stop_ns);
    bool goes_on = profiler->stop_ns == NEVER;
    for (size_t i = 0; profiler->has_begun && i < profiler->arm_count; i++)
        if (!profiler->arms[i].server_ended)
            profiler->arms[i].transactions = output_successes(profiler->arms[i].output);
    struct arm_change *changes = take_changes(profiler, until_ns, &change_count);
    pthread_mutex_unlock(&profiler->lock);

    struct trace_event *events = sampling_take(&profiler->sampling, until_ns, &event_count);
    for (size_t i = 0; i < event_count; i++) {
        const struct trace_event *event = &events[i];
        while (next < change_count && changes[next].time_ns <= event->time_ns)
            profiler->counting = changes[next++].arm;
        if (event->kind == TRACE_USER_SAMPLE || event->kind == TRACE_KERNEL_SAMPLE)
            take_sample(profiler, event);
        else
            family_update(&profiler->family, event, &profiler->code);
        for (size_t arm = 0; event->kind == TRACE_EXIT && arm < profiler->arm_count; arm++)
            profiler->arms[arm].server_ended |= event->pid == profiler->arms[arm].postmaster;
        xfree(event->path);
    }
    if (change_count > 0)
        profiler->counting = changes[change_count - 1].arm;
    family_forget(&profiler->family, until_ns - NS_PER_S);
    xfree(changes);
    xfree(events);
    return goes_on;
}

static int by_samples(const void *a, const void *b, void *samples)
{
    int64_t first = ((int64_t *)samples)[*(const size_t *)a];
    int64_t second = ((int64_t *)samples)[*(const size_t *)b];
    return (first < second) - (first > second);
}

static bool add_entry(struct text *list, const char *key, int64_t samples, size_t limit)
{
    const char *name = strchr(key, '/') + 1;
    json_t *entry = json_pack("{ss? ss% sI}", "name", name[0] != '\0' ? name : NULL, "object", key,
                              (size_t)(name - 1 - key), "samples", (json_int_t)samples);
    char *line = xadopt(json_dumps(entry, 0));
    bool fits = list->length + strlen(line) < limit;
    if (fits)
        text_printf(list, "%s\n%s", list->length > 0 ? "," : "", line);
    xfree(line);
    json_decref(entry);
    return fits;
}

static char *list_functions(const struct code_table *code, const struct profiled_arm *arm)
{
    size_t count = arm->function_count;
    size_t *order = xcalloc(count, sizeof *order);
    int64_t *unknown = xcalloc(code->functions.count, sizeof *unknown);
    for (size_t i = 0; i < count; i++)
        order[i] = i;
    qsort_r(order, count, sizeof *order, by_samples, arm->samples);
    struct text list = {0};
    for (size_t i = 0; i < count && arm->samples[order[i]] > 0; i++) {
        size_t function = order[i], rest = code_table_unknown_beside(code, function);
        int64_t samples = arm->samples[function];
        if (function == rest ||
            !add_entry(&list, code->functions.names[function], samples, MAX_NAMED_BYTES))
            unknown[rest] += samples;
    }
    for (size_t i = 0; i < code->functions.count; i++)
        if (unknown[i] > 0)
            add_entry(&list, code->functions.names[i], unknown[i], MAX_FILE_BYTES);
    xfree(unknown);
    xfree(order);
    return text_take(&list);
}

static bool save(struct profiler *profiler, const struct profiled_arm *arm, struct error *error)
{
    if (arm->transactions == 0)
        return true;
    name_waiting_samples(profiler);
    bool follows = profiler->sampling.follows_processes;
    char *list = list_functions(&profiler->code, arm);
    char *text = xformat("{\"period_ns\": %d, \"follows_processes\": %s, \"kernel\": %s, "
                         "\"transactions\": %" PRId64 ", \"lost_samples\": %" PRId64
                         ", \"functions\": [%s]}\n",
                         SAMPLE_PERIOD_NS, follows ? "true" : "false", follows ? "false" : "true",
                         arm->transactions, profiler->sampling.lost, list);
    char *path = xformat("%s/" RUN_FUNCTIONS_FILE, arm->directory);
    bool saved = file_replace_text(path, text, error);
    xfree(path);
    xfree(text);
    xfree(list);
    return saved;
}

static void *run_profiler(void *argument)
{
    struct profiler *profiler = argument;
    pthread_setname_np(pthread_self(), "profile");
    for (int64_t saved_us = clock_monotonic_us(); collect(profiler);) {
        if (profiler->unnamed_count > MAX_UNNAMED_SAMPLES)
            name_waiting_samples(profiler);
        if (clock_monotonic_us() - saved_us >= SAVE_INTERVAL_US) {
            struct error ignored; /* the last attempt will tell */
            for (size_t i = 0; i < profiler->arm_count; i++)
                save(profiler, &profiler->arms[i], &ignored);
            saved_us = clock_monotonic_us();
        }
        struct timespec next = timespec_of_us(clock_unix_us() + COLLECT_INTERVAL_US);
        pthread_mutex_lock(&profiler->lock);
        if (profiler->stop_ns == NEVER)
            pthread_cond_timedwait(&profiler->stopped, &profiler->lock, &next);
        pthread_mutex_unlock(&profiler->lock);
    }
    return NULL;
}

bool profiler_start(struct profiler *profiler, struct error *error)
{
    if (!profiler->sampling.follows_processes)
        code_table_load(&profiler->code, KERNEL_OBJECT);
    bool ok = sampling_open(&profiler->sampling, error);
    for (size_t i = 0; ok && i < profiler->arm_count; i++)
        ok = family_find(&profiler->family, profiler->arms[i].postmaster) != NULL ||
             family_add_server(&profiler->family, profiler->arms[i].postmaster, &profiler->sampling,
                               &profiler->code, error);
    for (size_t i = KERNEL_OBJECT + 1; ok && i < profiler->code.object_count; i++)
        code_table_load(&profiler->code, i);
    profiler->is_running =
        ok && thread_start_without_signals(&profiler->thread, run_profiler, profiler, error);
    return profiler->is_running || FAIL_IN(error, "--profile");
}

void profiler_count_for(struct profiler *profiler, size_t arm, int64_t monotonic_us)
{
    if (profiler == NULL)
        return;
    pthread_mutex_lock(&profiler->lock);
    profiler->has_begun = true;
    *APPEND(profiler->changes, profiler->change_count) =
        (struct arm_change){monotonic_us * NS_PER_US, arm};
    pthread_mutex_unlock(&profiler->lock);
}

void profiler_stop(struct profiler *profiler)
{
    if (profiler == NULL || !profiler->is_running)
        return;
    pthread_mutex_lock(&profiler->lock);
    profiler->stop_ns = clock_read_ns(CLOCK_MONOTONIC);
    pthread_cond_signal(&profiler->stopped);
    pthread_mutex_unlock(&profiler->lock);
    pthread_join(profiler->thread, NULL);
    profiler->is_running = false;
}

bool profiler_finish_arm(struct profiler *profiler, size_t index, struct warnings *warnings)
{
    if (profiler->sampling.follows_processes)
        warnings_add(warnings, WARNING_PROFILED,
                     "do not rely on this run's speed: " FOLLOWING_WORDS);
    if (profiler->arms[index].server_ended)
        console_note("the profile ends where the server stopped");
    struct error error;
    if (save(profiler, &profiler->arms[index], &error))
        return true;
    warnings_add(warnings, WARNING_WRITE_FAILED, "the profile is incomplete: %s", error.message);
    return false;
}
