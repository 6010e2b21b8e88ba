#include "analyze/readers/parsing.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "analyze/readers/reader.h"

#define HOUR_S 3600
#define QUARTER_HOUR_S 900
#define FURTHEST_ZONE_S (14 * HOUR_S)

/* Those that mean one thing in the tz database today. CST, IST and CDT do not. PST is taken to be
 * American, as PostgreSQL does. */
static const struct {
    char name[5];
    int16_t minutes;
} zones[] = {
    {"UTC", 0},    {"GMT", 0},     {"WET", 0},     {"WEST", 60},  {"BST", 60},   {"CET", 60},
    {"WAT", 60},   {"CEST", 120},  {"EET", 120},   {"SAST", 120}, {"CAT", 120},  {"EEST", 180},
    {"MSK", 180},  {"EAT", 180},   {"IDT", 180},   {"PKT", 300},  {"WIB", 420},  {"HKT", 480},
    {"AWST", 480}, {"JST", 540},   {"KST", 540},   {"ACST", 570}, {"AEST", 600}, {"ACDT", 630},
    {"AEDT", 660}, {"NZST", 720},  {"NZDT", 780},  {"NDT", -150}, {"ADT", -180}, {"NST", -210},
    {"AST", -240}, {"EDT", -240},  {"EST", -300},  {"MDT", -360}, {"MST", -420}, {"PDT", -420},
    {"PST", -480}, {"AKDT", -480}, {"AKST", -540}, {"HST", -600}, {"WITA", 480}, {"WIT", 540},
    {"ChST", 600},
};

static bool at_digit(const char *at, const char *end)
{
    return at < end && is_digit(*at);
}

static bool take_char(const char **at, const char *end, char c)
{
    bool found = *at < end && **at == c;
    *at += found;
    return found;
}

static bool take_number(const char **at, const char *end, int digits, int most, int *value)
{
    for (*value = 0; digits > 0 && at_digit(*at, end); digits--)
        *value = *value * 10 + *(*at)++ - '0';
    return digits == 0 && *value <= most;
}

/* In millionths; further digits are dropped. */
static int64_t take_fraction(const char **at, const char *end)
{
    int64_t millionths = 0;
    if (at_digit(*at + 1, end) && (take_char(at, end, '.') || take_char(at, end, ',')))
        for (int64_t place = 100000; at_digit(*at, end); place /= 10)
            millionths += (*(*at)++ - '0') * place;
    return millionths;
}

/* "+01", "-0330" or "+05:30". */
static bool take_offset(const char **text, const char *end, int32_t *offset_s)
{
    const char *at = *text;
    bool west = take_char(&at, end, '-');
    int hours;
    int minutes = 0;
    if (!(west || take_char(&at, end, '+')) || !take_number(&at, end, 2, 15, &hours))
        return false;
    if (at_digit(at + 1, end) && (take_char(&at, end, ':') || at_digit(at, end)) &&
        !take_number(&at, end, 2, 59, &minutes))
        return false;
    *offset_s = (hours * HOUR_S + minutes * 60) * (west ? -1 : 1);
    *text = at;
    return true;
}

/* Passes over any zone, and tells whether its offset is known. */
static bool take_zone(const char **text, const char *end, int32_t *offset_s)
{
    *offset_s = 0;
    if (take_char(text, end, 'Z'))
        return true;
    const char *name = *text + (*text < end && **text == ' ');
    const char *at = name;
    if (take_offset(&at, end, offset_s)) {
        *text = at;
        return true;
    }
    while (at < end && ((*at >= 'A' && *at <= 'Z') || (*at == 'h' && at == name + 1))) /* ChST */
        at++;
    size_t length = (size_t)(at - name);
    if (length < 3 || length > 4)
        return false;
    for (size_t i = 0; i < COUNT_OF(zones); i++) {
        if (memcmp(zones[i].name, name, length) == 0 && zones[i].name[length] == '\0') {
            *offset_s = zones[i].minutes * 60;
            *text = at;
            if (*offset_s == 0)
                take_offset(text, end, offset_s);
            return true;
        }
    }
    if (at[-1] == 'T')
        *text = at;
    return false;
}

/* `wall_s` is the time read as if it were UTC. Zones change only on a quarter of an hour, which
 * spares most calls of mktime. */
static int32_t local_offset_s(struct tm fields, int64_t wall_s)
{
    static _Thread_local int64_t known_quarter = -1;
    static _Thread_local int32_t known_offset_s;
    if (wall_s / QUARTER_HOUR_S != known_quarter) {
        fields.tm_isdst = -1;
        known_offset_s = (int32_t)(wall_s - mktime(&fields));
        known_quarter = wall_s / QUARTER_HOUR_S;
    }
    return known_offset_s;
}

/* Days since 1970, or -1 if there is no such day. timegm would take a lock for each row. */
static int64_t day_number(int year, int month, int day)
{
    static const int before[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365};
    bool leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    if (year < 1970 || month < 1 || day < 1 ||
        day > before[month] - before[month - 1] + (leap && month == 2))
        return -1;
    int leap_days = (year - 1969) / 4 - (year - 1901) / 100 + (year - 1601) / 400;
    return (year - 1970) * 365 + leap_days + before[month - 1] + (leap && month > 2) + day - 1;
}

const char *timestamp_take(const char *at, const char *end, struct timestamp *timestamp)
{
    struct tm time = {0};
    if (!take_number(&at, end, 4, 2285, &time.tm_year) ||
        !(take_char(&at, end, '-') || take_char(&at, end, '/')) ||
        !take_number(&at, end, 2, 12, &time.tm_mon) || !take_char(&at, end, at[-3]) ||
        !take_number(&at, end, 2, 31, &time.tm_mday) ||
        !(take_char(&at, end, ' ') || take_char(&at, end, 'T')) ||
        !take_number(&at, end, 2, 23, &time.tm_hour) || !take_char(&at, end, ':') ||
        !take_number(&at, end, 2, 59, &time.tm_min))
        return NULL;
    if (take_char(&at, end, ':') && !take_number(&at, end, 2, 60, &time.tm_sec))
        return NULL;
    int64_t day = day_number(time.tm_year, time.tm_mon, time.tm_mday);
    if (day < 0)
        return NULL;
    int64_t wall_s = ((day * 24 + time.tm_hour) * 60 + time.tm_min) * 60 + time.tm_sec;
    int64_t fraction_us = take_fraction(&at, end);
    timestamp->zone_assumed = !take_zone(&at, end, &timestamp->offset_s);
    time.tm_year -= 1900;
    time.tm_mon--;
    if (timestamp->zone_assumed)
        timestamp->offset_s = local_offset_s(time, wall_s);
    timestamp->unix_us = (wall_s - timestamp->offset_s) * US_PER_S + fraction_us;
    return at;
}

static bool parse_unix_time(const char *at, const char *end, struct timestamp *timestamp)
{
    uint64_t whole = 0;
    for (int digits = 0; digits < 19 && at_digit(at, end); digits++)
        whole = whole * 10 + (uint64_t)(*at++ - '0');
    uint64_t millionths = (uint64_t)take_fraction(&at, end);
    uint64_t per_s = 1;
    while (whole / per_s >= UINT64_C(1000) * FIRST_UNIX_S)
        per_s *= 1000;
    if (at != end || whole < FIRST_UNIX_S || whole / per_s >= UINT64_C(100) * FIRST_UNIX_S)
        return false;
    uint64_t unix_us = whole / per_s * US_PER_S + (whole % per_s * US_PER_S + millionths) / per_s;
    *timestamp = (struct timestamp){.unix_us = (int64_t)unix_us};
    return true;
}

bool timestamp_parse(const char *text, size_t length, struct timestamp *timestamp)
{
    const char *end = text + length;
    return length > 0 &&
           (parse_unix_time(text, end, timestamp) || timestamp_take(text, end, timestamp) == end);
}

/* The last second is remembered, to spare most calls of mktime. */
bool timestamp_of_syslog(const char *at, const char *end, int64_t *unix_us)
{
    static _Thread_local char known[SYSLOG_TIME_LENGTH + 1];
    static _Thread_local time_t known_s = -1;
    if (memcmp(known, at, SYSLOG_TIME_LENGTH) != 0) {
        memcpy(known, at, SYSLOG_TIME_LENGTH);
        time_t latest_s = time(NULL) + (time_t)24 * HOUR_S;
        struct tm fields;
        localtime_r(&latest_s, &fields);
        known_s = -1;
        if (strptime(known, "%b %d %H:%M:%S", &fields) == NULL)
            return false;
        for (; known_s == -1 || known_s > latest_s; fields.tm_year--) {
            struct tm copy = fields;
            copy.tm_isdst = -1;
            known_s = mktime(&copy);
        }
    }
    at += SYSLOG_TIME_LENGTH;
    *unix_us = known_s * US_PER_S + take_fraction(&at, end);
    return known_s != -1;
}

void time_range_add(struct time_range *range, struct timestamp timestamp)
{
    if (!range->any || timestamp.unix_us < range->first.unix_us)
        range->first = timestamp;
    if (!range->any || timestamp.unix_us > range->last.unix_us)
        range->last = timestamp;
    range->any = true;
}

static struct short_text format_utc(double unix_s)
{
    struct short_text text = {""};
    struct tm fields;
    if (gmtime_r(&(time_t){(time_t)unix_s}, &fields) != NULL)
        strftime(text.text, sizeof text.text, "%Y-%m-%d %H:%M:%S", &fields);
    return text;
}

static struct short_text format_zone(int32_t offset_s)
{
    struct short_text text = {"UTC"};
    if (offset_s != 0)
        snprintf(text.text, sizeof text.text, "UTC%c%02d:%02d", offset_s < 0 ? '-' : '+',
                 abs(offset_s) / HOUR_S, abs(offset_s) % HOUR_S / 60);
    return text;
}

static double overlap_s(struct span a, struct span b, double b_later_s)
{
    return fmin(a.end_s, b.end_s + b_later_s) - fmax(a.start_s, b.start_s + b_later_s);
}

/* How far ahead the file's times would have to be to cover most of the run; 0 if no zone does that.
 * Whole hours come first, then the nearest. */
static int32_t likely_lead_s(struct span file, struct span run, int32_t offset_s)
{
    int32_t best_s = 0;
    double best_overlap_s = -1;
    for (int32_t step_s = HOUR_S; best_s == 0 && step_s >= QUARTER_HOUR_S; step_s /= 2) {
        for (int32_t far_s = step_s; far_s <= 2 * FURTHEST_ZONE_S; far_s += step_s) {
            int32_t lead_s = file.start_s > run.start_s ? far_s : -far_s;
            double shared_s = overlap_s(file, run, lead_s);
            if (abs(offset_s + lead_s) <= FURTHEST_ZONE_S && shared_s >= 0 &&
                shared_s > best_overlap_s + 0.5) {
                best_s = lead_s;
                best_overlap_s = shared_s;
            }
        }
    }
    return best_s;
}

static const char *explain_miss(const struct time_range *range, struct span file, struct span run)
{
    int32_t offset_s = range->first.offset_s;
    int32_t lead_s = likely_lead_s(file, run, offset_s);
    if (lead_s == 0)
        return "no time zone explains that, so it may be of another run";
    if (range->first.zone_assumed)
        return xformat(
            "its times have no clear time zone and were read as %s, but would fit as %s; set "
            "TZ to the zone in which it was written",
            format_zone(offset_s).text, format_zone(offset_s + lead_s).text);
    return xformat(
        "its times say %s, but would fit as %s; one machine's clock or zone may be wrong",
        format_zone(offset_s).text, format_zone(offset_s + lead_s).text);
}

struct span unix_span_of(const struct run *run)
{
    double start_s = (double)run->coverage.start_unix_us / US_PER_S + run->coverage.from_s;
    return (struct span){start_s, start_s + fmax(run->coverage.duration_s, 0)};
}

bool time_range_meets_run(const struct time_range *range, const char *path, struct run *run)
{
    if (!range->any) {
        warnings_add(&run->warnings, WARNING_CLOCK_APART, "%s was not used: it has no times", path);
        return false;
    }
    if (run->coverage.start_unix_us == UNKNOWN) {
        warnings_add(&run->warnings, WARNING_CLOCK_APART, "%s was not used: %s", path,
                     run->points.count > 0
                         ? "the run's clock is not Unix time, as in -P lines without "
                           "--progress-timestamp and in logs of pgbench 14's betas"
                         : "the run does not tell when it took place");
        return false;
    }
    struct span covered = unix_span_of(run);
    struct span file = {(double)range->first.unix_us / US_PER_S,
                        (double)range->last.unix_us / US_PER_S};
    if (overlap_s(file, covered, 0) >= 0)
        return true;
    warnings_add(&run->warnings, WARNING_CLOCK_APART,
                 "%s does not overlap the run: it covers %s to %s UTC, and the run %s to %s; %s",
                 path, format_utc(file.start_s).text, format_utc(file.end_s).text,
                 format_utc(covered.start_s).text, format_utc(covered.end_s).text,
                 explain_miss(range, file, covered));
    return false;
}
