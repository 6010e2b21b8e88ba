/* Gives each episode its evidence: first the events that came with it, and then, unless one of
 * those accounts for all of it, the tracks that moved. */
#include "analyze/stats/evidence.h"

#include <inttypes.h>

#include "analyze/model/factor.h"
#include "text.h"

/* An event begins with an episode if it does so this much before it, or within its first point and
 * this much more. */
#define EARLY_S 2.0
#define LATE_S 0.5

/* The least part of an episode that an event must cover, and the most that coincidence may explain.
 */
#define LEAST_COVER 0.3
#define MOST_CHANCE 0.3

double time_in_episodes_s(const struct episodes *episodes, struct span span)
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

void evidence_offer(struct episode *episode, struct evidence evidence)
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
    if (strcmp(verb, "began") == 0 && episode.start_s - event->span.start_s >= 1)
        text_printf(text, " %.0f s earlier", episode.start_s - event->span.start_s);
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
