/* Reads /proc for the machine as a whole: processors, pressure stalls, and memory that awaits the
 * disk. */
#include <unistd.h>

#include "clock.h"
#include "runner/samplers/sampler.h"

/* The words of the first line of /proc/stat. */
enum {
    USER,
    NICE,
    SYSTEM,
    IDLE,
    IOWAIT,
    IRQ,
    SOFTIRQ,
    STEAL,
    CPU_STATES
};

static const struct {
    const char *resource;
    const char *track;
} pressures[] = {
    {"cpu", "pressure_cpu_pct"},
    {"io", "pressure_io_pct"},
    {"memory", "pressure_memory_pct"},
};

struct machine_totals {
    struct total ticks[CPU_STATES];
    struct total client_ns;
    struct total stalled_us[COUNT_OF(pressures)];
};

static void read_processors(struct sampler_context *sampling, struct machine_totals *totals,
                            double length_s)
{
    struct recorder *recorder = &sampling->recorder;
    struct proc_file stat;
    proc_read(&stat, "/proc/stat");
    double cores[CPU_STATES];
    for (int i = 0; i < CPU_STATES; i++)
        cores[i] = rate_of(total_rise(&totals->ticks[i], proc_number(stat.text, "cpu ", i)),
                           length_s * (double)sysconf(_SC_CLK_TCK));
    double user = cores[USER] + cores[NICE];
    double kernel = cores[SYSTEM] + cores[IRQ] + cores[SOFTIRQ];
    double client = rate_of(total_rise(&totals->client_ns, clock_read_ns(CLOCK_PROCESS_CPUTIME_ID)),
                            length_s * NS_PER_S);
    double other = user + kernel - client - sampling->server_cores;
    recorder_value(recorder, "cpu_user_cores", "cores", user);
    recorder_value(recorder, "cpu_system_cores", "cores", kernel);
    recorder_value(recorder, "cpu_iowait_cores", "cores", cores[IOWAIT]);
    recorder_value(recorder, "cpu_steal_cores", "cores", cores[STEAL]);
    recorder_value(recorder, "cpu_idle_cores", "cores", cores[IDLE]);
    recorder_value(recorder, "cpu_other_cores", "cores", other < 0 ? 0 : other);
}

static void record_memory(struct recorder *recorder, const struct proc_file *meminfo,
                          const char *key, const char *track)
{
    int64_t kibibytes = proc_number(meminfo->text, key, 0);
    recorder_value(recorder, track, "bytes", kibibytes >= 0 ? (double)kibibytes * 1024 : NAN);
}

static void read_machine(struct sampler_context *sampling, void *state, double length_s)
{
    struct machine_totals *totals = state;
    if (sampling->takes_turns)
        return;
    read_processors(sampling, totals, length_s);
    struct proc_file file;
    for (size_t i = 0; i < COUNT_OF(pressures); i++) {
        proc_read(&file, "/proc/pressure/%s", pressures[i].resource);
        int64_t stalled_us =
            total_rise(&totals->stalled_us[i], proc_number(file.text, "total=", 0));
        recorder_value(&sampling->recorder, pressures[i].track, "% of the time",
                       100 * rate_of(stalled_us, length_s * US_PER_S));
    }
    proc_read(&file, "/proc/meminfo");
    record_memory(&sampling->recorder, &file, "\nDirty:", "dirty_bytes");
    record_memory(&sampling->recorder, &file, "\nWriteback:", "writeback_bytes");
}

const struct sampler machine_sampler = {
    .state_size = sizeof(struct machine_totals),
    .read_machine = read_machine,
};
