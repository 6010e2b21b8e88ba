/* The block devices that hold the data directory and the WAL. */
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "runner/samplers/sampler.h"

/* Words of a device's stat file. Its sectors have 512 bytes on any device. */
enum {
    READS,
    READ_SECTORS = 2,
    READ_MS,
    WRITES,
    WRITE_SECTORS = 6,
    WRITE_MS,
    QUEUE_MS = 10,
    WORDS
};
#define SECTOR_BYTES 512

/* No row, and no error, for a role that may not see it. */
static const struct question data_directory = {
    "the data directory",
    "select setting from pg_catalog.pg_settings where name = 'data_directory'",
    1,
};

struct disk {
    dev_t device; /* 0 if not known */
    struct total totals[WORDS];
};

struct disks {
    int64_t postmaster; /* whose they are */
    struct disk data;
    struct disk wal;
};

static dev_t device_of(const char *directory, const char *name)
{
    char *path = xformat("%s%s", directory, name);
    struct stat status;
    bool found = stat(path, &status) == 0;
    xfree(path);
    return found ? status.st_dev : 0;
}

/* Only root and the server's user may follow the postmaster's working directory. */
static void find_disks(struct sampler_context *sampling, void *state)
{
    struct disks *disks = state;
    if (disks->postmaster == sampling->postmaster)
        return;
    char working[64];
    snprintf(working, sizeof working, "/proc/%" PRId64 "/cwd", sampling->postmaster);
    bool ask = sampling->postmaster != 0 && device_of(working, "") == 0;
    PGresult *answer = ask ? link_ask(&sampling->link, &data_directory) : NULL;
    const char *directory = PQntuples(answer) == 1 ? PQgetvalue(answer, 0, 0) : working;
    *disks = (struct disks){.postmaster = sampling->postmaster,
                            .data.device = device_of(directory, ""),
                            .wal.device = device_of(directory, "/pg_wal")};
    PQclear(answer);
}

static void read_disk(struct recorder *recorder, struct disk *disk, const char *role,
                      double length_s)
{
    struct proc_file stat;
    proc_read(&stat, "/sys/dev/block/%u:%u/stat", major(disk->device), minor(disk->device));
    double per_s[WORDS];
    for (int i = 0; i < WORDS; i++)
        per_s[i] = rate_of(total_rise(&disk->totals[i], proc_number(stat.text, "", i)), length_s);
    double requests = per_s[READS] + per_s[WRITES];
    const struct {
        const char *name;
        const char *unit;
        double value;
    } figures[] = {
        {"read_bytes_per_s", "bytes/s", per_s[READ_SECTORS] * SECTOR_BYTES},
        {"write_bytes_per_s", "bytes/s", per_s[WRITE_SECTORS] * SECTOR_BYTES},
        {"queue", "requests", per_s[QUEUE_MS] / 1000},
        {"wait_ms", "ms", requests > 0 ? (per_s[READ_MS] + per_s[WRITE_MS]) / requests : NAN},
    };
    for (size_t i = 0; i < COUNT_OF(figures); i++) {
        char track[64];
        snprintf(track, sizeof track, "%s_disk_%s", role, figures[i].name);
        recorder_value(recorder, track, figures[i].unit, figures[i].value);
    }
}

static void read_disks(struct sampler_context *sampling, void *state, double length_s)
{
    struct disks *disks = state;
    if (sampling->takes_turns)
        return;
    read_disk(&sampling->recorder, &disks->data, "data", length_s);
    if (disks->wal.device != disks->data.device)
        read_disk(&sampling->recorder, &disks->wal, "wal", length_s);
}

const struct sampler disk_sampler = {
    .state_size = sizeof(struct disks),
    .connected = find_disks,
    .read_machine = read_disks,
};
