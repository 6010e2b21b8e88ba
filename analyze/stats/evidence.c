/* What was unusual in each episode, against the rest of the run. Tracks are weighed first, and then
 * events. Episodes are in time order throughout. */
#include "analyze/stats/episodes.h"

#include <inttypes.h>
#include <string.h>

#include "analyze/model/factor.h"
#include "analyze/stats/estimate.h"
#include "text.h"

/* An event begins with an episode if it does so this much before it, or within its first point and
 * this much more. */
#define EARLY_S 2.0
#define LATE_S 0.5

/* The least part of an episode that an event must cover, and the most that coincidence may explain.
 */
#define LEAST_COVER 0.3
#define MOST_CHANCE 0.3

/* A track is unusual only if it is this many times its median outside the episodes. */
#define LEAST_RATIO 1.5
#define FEWEST_QUIET_POINTS 3
#define MEGABYTE 1e6

/* A slow server makes many figures move, so what can only be a cause comes before what may be an
 * effect. */
enum strength {
    NO_EVIDENCE = 0,
    SIDE_ISSUE = 20, /* unusual, with no sign that backends felt it */
    BUSIER = 30,     /* the server did more of something */
    DISK_TRAFFIC = 40,
    WAITING = 45,   /* says where the time went, but not why */
    UNDER_WAY = 50, /* a checkpoint or an autovacuum was running */
    CPU_QUEUE = 55,
    DISK_DELAY = 60,
    NEIGHBOUR = 70,
    SAME_ONSET = 75, /* a checkpoint or an autovacuum began when the episode did */
    BLOCKED = 90,
    ABSENT = 100, /* the server or the runner was not there at all */
};

/* How often events of one kind come without an episode. */
struct coincidence {
    double under_way; /* the share of the time outside episodes in which one is */
    double at_onset;  /* the chance that a moment there is close to the start of one */
};

struct inquiry {
    const struct run *run;
    const struct episodes *episodes;
    double point_s;
    struct usual *usuals; /* for each track, outside episodes */
    struct coincidence coincidences[EVENT_KIND_COUNT];
};

static double time_in_episodes_s(const struct episodes *episodes, struct span span)
{
    size_t first = 0;
    for (size_t end = episodes->count; first < end;) {
        size_t middle = (first + end) / 2;
        if (episodes->items[middle].span.end_s <= span.start_s)
            first = middle + 1;
        else
            end = middle;
    }
    double total_s = 0;
    for (size_t i = first; i < episodes->count && episodes->items[i].span.start_s < span.end_s; i++)
        total_s += spans_overlap_s(episodes->items[i].span, span);
    return total_s;
}

/* Keeps the strongest of each kind. */
static void evidence_offer(struct episode *episode, struct evidence evidence)
{
    size_t place = 0;
    while (place < episode->evidence_count &&
           (strcmp(episode->evidence[place].kind, evidence.kind) != 0 ||
            strcmp(evidence.kind, "track") == 0))
        place++;
    if (place == MAX_EVIDENCE)
        place--;
    if (place == episode->evidence_count)
        episode->evidence_count++;
    else if (episode->evidence[place].strength >= evidence.strength)
        return;
    for (; place > 0 && episode->evidence[place - 1].strength < evidence.strength; place--)
        episode->evidence[place] = episode->evidence[place - 1];
    episode->evidence[place] = evidence;
}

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

static const struct meaning *meaning_of(const struct track *track)
{
    for (size_t i = 0; i < COUNT_OF(meanings); i++)
        if (strcmp(meanings[i].name, track->name) == 0)
            return &meanings[i];
    return NULL;
}

/* Over the run's points, without those in the episodes. */
static struct usual usual_of_track(const struct run *run, const struct episodes *episodes,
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

/* Whether its mean over the span is far above the usual. False if the run has no such track. */
static bool track_has_risen(const struct inquiry *inquiry, const char *name, struct span span,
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

/* Offers the run's track with this index as evidence, if it was unusual. */
static void weigh_track(const struct inquiry *inquiry, struct episode *episode, size_t index)
{
    const struct track *track = &inquiry->run->tracks.items[index];
    const struct meaning *meaning = meaning_of(track);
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
    const struct meaning *meaning = meaning_of(track);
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

static struct coincidence coincidence_of(const struct inquiry *inquiry, enum event_kind kind)
{
    const struct run *run = inquiry->run;
    double quiet_s = run->coverage.duration_s -
                     time_in_episodes_s(inquiry->episodes, (struct span){-INFINITY, INFINITY});
    double covered_s = 0;
    double covered_until_s = -INFINITY;
    double starts = 0;
    for (size_t i = 0; i < run->events.count; i++) {
        struct span span = run->events.items[i].span;
        if (run->events.items[i].kind != kind)
            continue;
        struct span around = {span.start_s - inquiry->point_s, span.start_s + EARLY_S};
        bool could_count = kind == EVENT_CHECKPOINT || span_length_s(span) >= LEAST_COVER;
        starts += could_count && time_in_episodes_s(inquiry->episodes, around) == 0;
        span.start_s = fmax(span.start_s, covered_until_s);
        if (span.end_s > span.start_s)
            covered_s += span_length_s(span) - time_in_episodes_s(inquiry->episodes, span);
        covered_until_s = fmax(covered_until_s, span.end_s);
    }
    quiet_s = fmax(quiet_s, 1);
    return (struct coincidence){covered_s / quiet_s,
                                starts * (EARLY_S + inquiry->point_s + LATE_S) / quiet_s};
}

static bool begins_with(const struct inquiry *inquiry, struct span event, struct span episode)
{
    return event.start_s >= episode.start_s - EARLY_S &&
           event.start_s <= episode.start_s + inquiry->point_s + LATE_S;
}

static double cover_of(struct span event, struct span episode)
{
    return spans_overlap_s(event, episode) / fmax(span_length_s(episode), 1e-3);
}

static enum strength weigh_lock(const struct inquiry *inquiry, const struct event *lock,
                                struct span episode, struct text *text)
{
    if (cover_of(lock->span, episode) == 0 ||
        (!begins_with(inquiry, lock->span, episode) && cover_of(lock->span, episode) < LEAST_COVER))
        return NO_EVIDENCE;
    double clients = factor_number(inquiry->run, FACTOR_CLIENT);
    if (lock->count <= 1)
        text_add(text, "a backend");
    else
        text_printf(text, "%s%" PRId64 " backends", (double)lock->count == clients ? "all " : "",
                    lock->count);
    text_add(text, " waited for a lock");
    if (lock->subject != NULL)
        text_printf(text, " held by %s", lock->subject);
    if (lock->text != NULL)
        text_printf(text, ", on %s", lock->text);
    /* When anything holds up one client of the benchmark, its locks hold up the others. */
    if (!event_lock_is_own(lock) && !((double)lock->count < clients / 4))
        return BLOCKED;
    return inquiry->coincidences[EVENT_LOCK].under_way <= MOST_CHANCE ? UNDER_WAY : NO_EVIDENCE;
}

/* Nothing that starts later than an episode is its cause. A brief checkpoint still leaves full-page
 * images behind, and a long one ends by syncing its files. */
static enum strength weigh_chore(const struct inquiry *inquiry, const struct event *event,
                                 struct span episode, struct text *text)
{
    bool is_checkpoint = event->kind == EVENT_CHECKPOINT;
    struct coincidence chance = inquiry->coincidences[event->kind];
    bool covers = cover_of(event->span, episode) >= LEAST_COVER;
    bool is_cut = event->span.start_s <= inquiry->run->coverage.from_s;
    bool ends_in_it =
        event->span.end_s > episode.start_s && event->span.end_s <= episode.end_s + LATE_S;
    enum strength strength = UNDER_WAY;
    const char *verb = "was running";
    if (event->span.start_s > episode.start_s + inquiry->point_s + LATE_S)
        return NO_EVIDENCE;
    if (begins_with(inquiry, event->span, episode) && !is_cut && chance.at_onset <= MOST_CHANCE &&
        (covers || is_checkpoint)) {
        verb = "began";
        if (covers || track_has_risen(inquiry, "wal_fpi_per_s", episode, 100))
            strength = SAME_ONSET;
    } else if (is_checkpoint && covers && ends_in_it && chance.at_onset <= MOST_CHANCE) {
        verb = "was ending";
    } else if (!covers || chance.under_way > MOST_CHANCE) {
        return NO_EVIDENCE;
    }
    text_add(text, is_checkpoint ? "a checkpoint" : "autovacuum");
    if (!is_checkpoint && event->subject != NULL)
        text_printf(text, " of %s", event->subject);
    if (event->text != NULL)
        text_printf(text, " (%s)", event->text);
    text_printf(text, " %s", verb);
    if (strcmp(verb, "was running") == 0 && chance.under_way >= 0.05)
        text_printf(text, ", as in %.0f%% of the rest of the run", 100 * chance.under_way);
    return strength;
}

static enum strength weigh_absence(const struct event *event, struct span episode,
                                   struct text *text)
{
    if (event->span.start_s > episode.end_s || event->span.end_s < episode.start_s)
        return NO_EVIDENCE;
    text_add(text, event->kind == EVENT_PAUSE ? "the runner itself was not running"
                                              : "the server was down or out of reach");
    /* A suspended machine's clock stood still, so only the text tells for how long. */
    if (event->kind == EVENT_PAUSE && event->text != NULL && span_length_s(event->span) < 1)
        text_printf(text, " %s", event->text);
    else if (span_length_s(episode) - span_length_s(event->span) > 2 * EARLY_S)
        text_printf(text, " for %s", format_duration(span_length_s(event->span)).text);
    /* The runner's outages name the host before and after; a log's have only a note. */
    if (event->kind != EVENT_PAUSE && event->text != NULL &&
        !same_text(event->text, event->subject))
        text_printf(text, event->subject != NULL ? " (the clients moved to %s)" : " (%s)",
                    event->text);
    return ABSENT;
}

static bool is_absence(const struct event *event)
{
    return event->kind == EVENT_PAUSE || event->kind == EVENT_SERVER_DOWN;
}

/* Against `span`, which is the episode or a part of it. Returns whether the event is evidence. */
static bool weigh_event(const struct inquiry *inquiry, struct episode *episode,
                        const struct event *event, struct span span)
{
    if (event->span.start_s > span.end_s || event->span.end_s < span.start_s - EARLY_S)
        return false;
    struct text text = {0};
    enum strength strength = NO_EVIDENCE;
    if (event->kind == EVENT_LOCK)
        strength = weigh_lock(inquiry, event, span, &text);
    else if (event->kind == EVENT_CHECKPOINT || event->kind == EVENT_AUTOVACUUM)
        strength = weigh_chore(inquiry, event, span, &text);
    else if (is_absence(event))
        strength = weigh_absence(event, span, &text);
    const char *kind = event->kind == EVENT_PAUSE ? "client" : event_kind_name(event->kind);
    if (strength != NO_EVIDENCE)
        evidence_offer(episode, (struct evidence){kind, text_take(&text),
                                                  strength + cover_of(event->span, episode->span),
                                                  event, NULL});
    return strength != NO_EVIDENCE;
}

/* What pauses and outages leave of an episode; nothing if it has none. */
static struct span *parts_between_absences(const struct events *events, struct span episode,
                                           size_t *count)
{
    struct span *parts = NULL;
    double from_s = episode.start_s;
    bool has_absence = false;
    *count = 0;
    for (size_t i = 0; i < events->count && events->items[i].span.start_s <= episode.end_s; i++) {
        struct span span = events->items[i].span;
        if (!is_absence(&events->items[i]) || span.end_s < from_s)
            continue;
        if (span.start_s > from_s)
            *APPEND(parts, *count) = (struct span){from_s, span.start_s};
        from_s = span.end_s;
        has_absence = true;
    }
    if (has_absence && from_s < episode.end_s)
        *APPEND(parts, *count) = (struct span){from_s, episode.end_s};
    return parts;
}

/* A pause or an outage joins the trouble beside it, whose cause then neither begins with the
 * episode nor covers much of it. So the parts between them are judged too, with and without the
 * good time that may open them. A short part may be no more than the rest of a point, which is too
 * little to blame a chore for. */
static void weigh_events(const struct inquiry *inquiry, struct episode *episode)
{
    const struct events *events = &inquiry->run->events;
    size_t count;
    struct span *parts = parts_between_absences(events, episode->span, &count);
    for (size_t i = 0; i < events->count && events->items[i].span.start_s <= episode->span.end_s;
         i++) {
        const struct event *event = &events->items[i];
        bool is_done = weigh_event(inquiry, episode, event, episode->span) || is_absence(event);
        for (size_t j = 0; !is_done && j < count; j++) {
            struct span after_gap = {parts[j].start_s + EPISODE_GAP_S, parts[j].end_s};
            if (event->kind == EVENT_LOCK || span_length_s(parts[j]) > inquiry->point_s + 1)
                is_done = weigh_event(inquiry, episode, event, parts[j]) ||
                          weigh_event(inquiry, episode, event, after_gap);
        }
    }
}

/* What stops the clients outright has sharper times than whole points do. Returns whether it
 * accounts for the whole episode, so that whatever else moved is its effect. */
static bool adopt_times(const struct inquiry *inquiry, struct episode *episode)
{
    if (episode->evidence_count == 0 || episode->evidence[0].strength < BLOCKED)
        return false;
    struct span event = episode->evidence[0].event->span;
    bool starts = fabs(event.start_s - episode->span.start_s) <= inquiry->point_s + LATE_S;
    bool ends = fabs(event.end_s - episode->span.end_s) <= inquiry->point_s + 1;
    if (!starts || !ends)
        return false;
    episode->span = (struct span){fmax(event.start_s, episode->span.start_s - LATE_S),
                                  fmin(event.end_s, episode->span.end_s + LATE_S)};
    while (episode->evidence[episode->evidence_count - 1].strength < BLOCKED)
        episode->evidence_count--;
    return true;
}

void episodes_explain(const struct run *run, struct episodes *episodes)
{
    struct stretch points = series_whole(&run->points);
    struct inquiry inquiry = {
        .run = run,
        .episodes = episodes,
        .point_s = points.count > 0 ? stretch_at(points, points.count / 2).length_s : 1,
        .usuals = xcalloc(run->tracks.count, sizeof *inquiry.usuals),
    };
    for (size_t i = 0; i < run->tracks.count; i++)
        inquiry.usuals[i] = usual_of_track(run, episodes, &run->tracks.items[i]);
    for (int kind = 0; kind < EVENT_KIND_COUNT; kind++)
        inquiry.coincidences[kind] = coincidence_of(&inquiry, kind);
    for (size_t i = 0; i < episodes->count; i++) {
        struct episode *episode = &episodes->items[i];
        weigh_events(&inquiry, episode);
        bool settled = adopt_times(&inquiry, episode);
        for (size_t j = 0; !settled && j < run->tracks.count; j++)
            weigh_track(&inquiry, episode, j);
    }
}
