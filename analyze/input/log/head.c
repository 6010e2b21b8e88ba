#include "analyze/input/log/head.h"

#include <stdlib.h>
#include <string.h>

#define SAMPLED_LINES 64

/* Timestamps below this come from a clock that starts at boot. */
#define FIRST_UNIX_S 100000000

struct sample {
    size_t count;
    int64_t seconds[SAMPLED_LINES];
    char separator;
};

/* FNV-1a. */
static uint64_t hash_of(const struct fields *fields)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325) + fields->count;
    for (size_t i = 0; i < fields->count && i < MAX_FIELDS; i++)
        for (size_t at = 0; at < fields->items[i].length; at++)
            hash = (hash ^ (unsigned char)fields->items[i].text[at]) * UINT64_C(0x100000001b3);
    return hash;
}

bool log_head_excuses(const struct log_head *head, const struct fields *fields)
{
    if (fields->count == 0 || field_is(fields->items[0], "```") ||
        (fields->items[0].text[0] == '#' && fields_are_heading(fields)))
        return true;
    uint64_t hash = hash_of(fields);
    for (size_t i = 0; i < head->heading_count; i++)
        if (head->headings[i] == hash)
            return true;
    return false;
}

static int compare_seconds(const void *left, const void *right)
{
    int64_t a = *(const int64_t *)left;
    int64_t b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

/* The median time, so that one wild row cannot make all the others look wild. */
static void adopt_format(struct log_head *head, struct sample *sample, int width)
{
    qsort(sample->seconds, sample->count, sizeof *sample->seconds, compare_seconds);
    int64_t middle_s = sample->seconds[(sample->count - 1) / 2];
    head->rows = sample->count;
    head->has_time = middle_s > 0 || sample->seconds[sample->count - 1] > 0;
    head->has_unix_time = middle_s >= FIRST_UNIX_S;
    head->format.width = width;
    head->format.separator = sample->separator;
    head->format.earliest_s = middle_s - MAX_SPAN_S;
    head->format.latest_s =
        middle_s < MAX_EPOCH_S - MAX_SPAN_S ? middle_s + MAX_SPAN_S : MAX_EPOCH_S;
    if (!head->has_time)
        head->format.latest_s = 0;
}

static void add_to_sample(struct sample *sample, const struct fields *fields, const struct row *row)
{
    char after_first = fields->items[0].text[fields->items[0].length];
    sample->separator = ' ';
    if (after_first == '\t' || after_first == ',' || after_first == ';')
        sample->separator = after_first;
    sample->seconds[sample->count++] = row->end_us / US_PER_S;
}

void log_head_read(const char *text, size_t length, struct log_head *head)
{
    *head = (struct log_head){.format = ANY_ROW_FORMAT};
    struct sample samples[COLUMN_COUNT + 1] = {0};
    size_t lines = 0;
    int line_number = 0;
    size_t commonest = 0;
    const char *end = text + length;
    for (const char *line_end; lines < SAMPLED_LINES && text < end &&
                               (line_end = memchr(text, '\n', (size_t)(end - text))) != NULL;
         text = line_end + 1) {
        struct fields fields;
        struct row row;
        line_number++;
        fields_split(text, (size_t)(line_end - text), &fields);
        if (log_head_excuses(head, &fields))
            continue;
        if (row_from_fields(&fields, &head->format, &row, NULL)) {
            add_to_sample(&samples[fields.count], &fields, &row);
            if (samples[fields.count].count > samples[commonest].count)
                commonest = fields.count;
        } else if (lines == 0 && head->heading_count < MAX_HEADINGS &&
                   fields_are_heading(&fields)) {
            head->headings[head->heading_count++] = hash_of(&fields);
            continue;
        } else if (lines == 0 && fields.count >= 3 && !fields_are_heading(&fields)) {
            row_from_fields(&fields, &head->format, &row, &head->first_problem);
            error_add_context(&head->first_problem, "line %d", line_number);
        }
        lines++;
    }
    if (commonest > 0)
        adopt_format(head, &samples[commonest], (int)commonest);
    head->other_lines = lines - head->rows;
}
