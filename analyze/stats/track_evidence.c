/* Which tracks left their usual level in an episode, and how much that says of its cause. */
#include "analyze/stats/evidence.h"

#include <stdlib.h>

#include "text.h"

/* A track is unusual only if it is this many times its median outside the episodes. */
#define LEAST_RATIO 1.5
#define FEWEST_QUIET_POINTS 3
#define MEGABYTE 1e6

/* A track with no row is judged by its own spread, whichever way it moves. */
static const struct meaning {
    const char *name;
    const char *kind;
    enum strength strength;
    double least_rise;
    const char *before; /* the words around its value */
    const char *after;
} meanings[] = {
    {"cpu_other_cores", "host-cpu", NEIGHBOUR, 0.3, "other processes took ", " cores"},
    {"cpu_steal_cores", "host-cpu", NEIGHBOUR, 0.15, "the hypervisor withheld ", " cores"},
    {TRACK_SERVER_QUEUE, "host-cpu", CPU_QUEUE, 0.3, "on average ",
     " server processes waited for a core"},
    {"pressure_memory_pct", "memory", DISK_DELAY, 5, "processes waited for memory ",
     "% of the time"},
    {"wal_disk_wait_ms", "disk", DISK_DELAY, 2, "a request to the WAL's disk took ", " ms"},
    {"data_disk_wait_ms", "disk", DISK_DELAY, 2, "a request to the data's disk took ", " ms"},
    {"wal_disk_queue", "disk", DISK_DELAY, 1, "the WAL's disk had ", " requests queued"},
    {"data_disk_queue", "disk", DISK_DELAY, 1, "the data's disk had ", " requests queued"},
    {"pressure_io_pct", "disk", DISK_TRAFFIC, 10, "processes waited for a disk ", "% of the time"},
    {"wal_disk_write_bytes_per_s", "disk", DISK_TRAFFIC, 20 * MEGABYTE, "the WAL's disk wrote ",
     "B/s"},
    {"data_disk_write_bytes_per_s", "disk", DISK_TRAFFIC, 20 * MEGABYTE, "the data's disk wrote ",
     "B/s"},
    {"wal_disk_read_bytes_per_s", "disk", DISK_TRAFFIC, 20 * MEGABYTE, "the WAL's disk read ",
     "B/s"},
    {"data_disk_read_bytes_per_s", "disk", DISK_TRAFFIC, 20 * MEGABYTE, "the data's disk read ",
     "B/s"},
    {"writeback_bytes", "disk", DISK_TRAFFIC, 20 * MEGABYTE, "the kernel was writing back ", "B"},
    {TRACK_SERVER_CPU, "server-cpu", BUSIER, 0.3, "the server took ", " cores"},
    {"wal_fpi_per_s", "wal", BUSIER, 100, "the WAL got ", " full-page images a second"},
    {TRACK_WAL, "wal", BUSIER, 2 * MEGABYTE, "the WAL grew by ", "B/s"},
    {"buffers_read_per_s", "buffers", BUSIER, 1000, "the server read ", " buffers a second"},
    {TRACK_BUFFERS_WRITTEN, "buffers", BUSIER, 1000, "the server wrote ", " buffers a second"},
    {TRACK_OFFERED_RATE, "load", UNDER_WAY, 0, "the run asked for ", " transactions a second"},
    {TRACK_AUTOVACUUM, "autovacuum", WAITING, 0.5, "on average ", " autovacuum workers ran"},
    /* These repeat the others, or follow the throughput. */
    {.name = TRACK_ACTIVE},
    {.name = TRACK_CHECKPOINT_BUFFERS},
    {.name = TRACK_SERVER_SYSTEM_CPU},
    {.name = "cpu_user_cores"},
    {.name = "cpu_system_cores"},
    {.name = "cpu_iowait_cores"},
    {.name = "cpu_idle_cores"},
    {.name = "pressure_cpu_pct"},
    {.name = "dirty_bytes"},
};

/* Before PostgreSQL 17, the writes of backends are counted only when the checkpointer wakes up, so
 * those of minutes can fall into one second. */
static const struct meaning *meaning_of(const struct run *run, const struct track *track)
{
    static const struct meaning none = {.strength = NO_EVIDENCE};
    const char *version = run->provenance.server_version;
    if (strcmp(track->name, TRACK_BUFFERS_WRITTEN) == 0 && version != NULL &&
        strtol(version, NULL, 10) < 17)
        return &none;
    for (size_t i = 0; i < COUNT_OF(meanings); i++)
        if (strcmp(meanings[i].name, track->name) == 0)
            return &meanings[i];
    return NULL;
}

struct usual usual_of_track(const struct run *run, const struct episodes *episodes,
                            const struct track *track)
{
    struct stretch points = series_whole(&run->points);
    size_t step = points.count / USUAL_MOST_VALUES + 1;
    double *values = xcalloc(points.count / step + 1, sizeof *values);
    size_t count = 0;
    for (size_t i = 0; i < points.count; i += step) {
        struct span span = point_span(stretch_at(points, i));
        values[count] = time_in_episodes_s(episodes, span) > 0 ? NAN : track_mean(track, span);
        count += !isnan(values[count]);
    }
    struct usual usual = usual_of(values, count >= FEWEST_QUIET_POINTS ? count : 0, count / 20 + 1);
    xfree(values);
    return usual;
}

/* Far beyond all but a few of the quiet points, and by enough to matter. */
static bool has_risen(double value, struct usual usual, double least_rise)
{
    return value > 2 * usual.high - usual.median && value - usual.median >= least_rise &&
           value - usual.median >= (LEAST_RATIO - 1) * fabs(usual.median);
}

static bool has_fallen(double value, struct usual usual)
{
    return value < 2 * usual.low - usual.median &&
           usual.median - value >= (1 - 1 / LEAST_RATIO) * fabs(usual.median);
}

struct level {
    double now;
    struct usual usual;
};

static struct level level_of(const struct inquiry *inquiry, const char *name, struct span span)
{
    const struct tracks *tracks = &inquiry->run->tracks;
    const struct track *track = tracks_find(tracks, name);
    if (track == NULL)
        return (struct level){NAN, {NAN, NAN, NAN, NAN}};
    return (struct level){track_mean(track, span), inquiry->usuals[track - tracks->items]};
}

bool track_has_risen(const struct inquiry *inquiry, const char *name, struct span span,
                     double least_rise)
{
    struct level level = level_of(inquiry, name, span);
    return has_risen(level.now, level.usual, least_rise);
}

/* NAN if wait events are not known. */
static double share_waiting_for_disks(const struct inquiry *inquiry, struct span span)
{
    const struct tracks *tracks = &inquiry->run->tracks;
    double waiting = 0;
    for (size_t i = 0; i < tracks->count; i++) {
        const char *event = track_wait_event(&tracks->items[i]);
        if (event != NULL && (starts_with(event, "IO:") || strcasestr(event, ":WAL") != NULL))
            waiting += track_mean(&tracks->items[i], span);
    }
    double active = level_of(inquiry, TRACK_ACTIVE, span).now;
    return active == 0 ? 0 : waiting / active;
}

/* Others take the cores that a stalled server leaves, and a busy disk slows only who uses it. */
static enum strength strength_here(const struct inquiry *inquiry, const struct meaning *meaning,
                                   struct span span)
{
    struct level queue = level_of(inquiry, TRACK_SERVER_QUEUE, span);
    if (strcmp(meaning->name, "cpu_other_cores") == 0) {
        if (queue.now < queue.usual.median)
            return NO_EVIDENCE;
        if (level_of(inquiry, "cpu_idle_cores", span).now > 0.5 &&
            !has_risen(queue.now, queue.usual, 0))
            return SIDE_ISSUE;
    }
    if (strcmp(meaning->name, TRACK_SERVER_QUEUE) == 0 &&
        track_has_risen(inquiry, TRACK_SERVER_CPU, span, 0.2))
        return NO_EVIDENCE;
    if (strcmp(meaning->kind, "disk") == 0 && share_waiting_for_disks(inquiry, span) < 0.1)
        return SIDE_ISSUE;
    return meaning->strength;
}

/* About two digits; with a unit that starts with B, in kB, MB or GB. */
static struct short_text format_level(double value, const char *unit)
{
    static const char *const prefixes[] = {" ", " k", " M", " G"};
    size_t prefix = 0;
    for (; unit[0] == 'B' && fabs(value) >= 1000 && prefix + 1 < COUNT_OF(prefixes); prefix++)
        value /= 1000;
    int decimals = fabs(value) >= 9.95 || value == 0 ? 0 : fabs(value) >= 0.095 ? 1 : 2;
    return format_short("%.*f%s", decimals, value, unit[0] == 'B' ? prefixes[prefix] : "");
}

static char *word_level(const char *before, const char *after, double value, double usual)
{
    return xformat("%s%s%s (usually %s%s)", before, format_level(value, after).text, after,
                   format_level(usual, after).text,
                   after[0] == 'B'   ? after
                   : after[0] == '%' ? "%"
                                     : "");
}

void weigh_track(const struct inquiry *inquiry, struct episode *episode, size_t index)
{
    const struct track *track = &inquiry->run->tracks.items[index];
    const struct meaning *meaning = meaning_of(inquiry->run, track);
    const char *wait = track_wait_event(track);
    struct usual usual = inquiry->usuals[index];
    double value = track_mean(track, episode->span);
    /* Among equals, the one that moved furthest; always less than 1. */
    double moved = fabs(value - usual.median) / (fabs(value) + fabs(usual.median) + 1);
    struct evidence evidence;
    if (wait != NULL) {
        double active = level_of(inquiry, TRACK_ACTIVE, episode->span).now;
        if (strcmp(wait, "CPU") == 0 || !has_risen(value, usual, fmax(0.3, active / 5)))
            return;
        char *after = xformat(" backends waited in %s", wait);
        evidence = (struct evidence){starts_with(wait, "Lock:") ? "lock" : "wait",
                                     word_level("on average ", after, value, usual.median),
                                     WAITING + moved, NULL, track};
    } else if (meaning != NULL) {
        if (meaning->strength == NO_EVIDENCE || !has_risen(value, usual, meaning->least_rise))
            return;
        enum strength strength = strength_here(inquiry, meaning, episode->span);
        if (strength == NO_EVIDENCE)
            return;
        evidence = (struct evidence){
            meaning->kind, word_level(meaning->before, meaning->after, value, usual.median),
            strength + moved, NULL, track};
    } else {
        if (!has_risen(value, usual, 0) && !has_fallen(value, usual))
            return;
        char *before = xformat("%s was ", track->name);
        evidence = (struct evidence){"track", word_level(before, "", value, usual.median),
                                     BUSIER + moved, NULL, track};
    }
    evidence_offer(episode, evidence);
}

/* Whether some whole second, or longer reading, is far from the median. */
static bool has_moved(const struct run *run, const struct track *track)
{
    const struct meaning *meaning = meaning_of(run, track);
    if (meaning != NULL && meaning->strength == NO_EVIDENCE)
        return false;
    struct usual usual = usual_of_track(run, &(struct episodes){0}, track);
    usual.high = usual.median + 2 * usual.deviation;
    usual.low = usual.median - 2 * usual.deviation;
    for (size_t i = 0; i < track->count; i++) {
        struct reading reading = track_at(track, i);
        if (span_length_s(reading.span) >= 0.5 &&
            (has_risen(reading.value, usual, meaning != NULL ? meaning->least_rise : 0) ||
             (meaning == NULL && has_fallen(reading.value, usual))))
            return true;
    }
    return false;
}

static size_t add_once(const struct track **moved, size_t count, const struct track *track)
{
    for (size_t i = 0; i < count; i++)
        if (moved[i] == track)
            return count;
    moved[count] = track;
    return count + 1;
}

size_t tracks_that_moved(const struct run *run, const struct episodes *episodes,
                         const struct track **moved, size_t most)
{
    size_t count = 0;
    for (size_t rank = 0; rank < MAX_EVIDENCE; rank++)
        for (size_t i = 0; i < episodes->count && count < most; i++) {
            const struct track *track = episodes->items[i].evidence[rank].track;
            if (track != NULL && track_wait_event(track) == NULL)
                count = add_once(moved, count, track);
        }
    for (size_t i = 0; i < run->tracks.count && count < most; i++)
        if (track_wait_event(&run->tracks.items[i]) == NULL &&
            has_moved(run, &run->tracks.items[i]))
            count = add_once(moved, count, &run->tracks.items[i]);
    return count;
}
