#include "analyze/readers/log/log.h"

#define MAX_QUICK_DIGITS 18
#define QUOTED_BYTES 40
#define SAMPLED_LINES 64

/* Fills a successful row but for its line, from columns that are 0 beyond `width`. False if one is
 * out of range. */
static inline bool row_from_columns(const int64_t *columns, int width,
                                    const struct row_format *format, struct row *row)
{
    if (columns[COLUMN_CLIENT] >= MAX_CLIENTS || columns[COLUMN_NUMBER] > MAX_NUMBER ||
        columns[COLUMN_LATENCY] > MAX_SPAN_S * US_PER_S || columns[COLUMN_SCRIPT] >= MAX_SCRIPTS ||
        columns[COLUMN_EPOCH_S] < format->earliest_s ||
        columns[COLUMN_EPOCH_S] > format->latest_s || columns[COLUMN_EPOCH_US] >= US_PER_S ||
        columns[COLUMN_SEVENTH] > MAX_SPAN_S * US_PER_S || columns[COLUMN_EIGHTH] > UINT32_MAX)
        return false;
    int64_t retries = width == 7 ? columns[COLUMN_SEVENTH] : columns[COLUMN_EIGHTH];
    row->end_us = columns[COLUMN_EPOCH_S] * US_PER_S + columns[COLUMN_EPOCH_US];
    row->latency_us = columns[COLUMN_LATENCY];
    row->lag_us = columns[COLUMN_SEVENTH];
    row->number = columns[COLUMN_NUMBER];
    row->client = (uint32_t)columns[COLUMN_CLIENT];
    row->retries = retries < UINT32_MAX ? (uint32_t)retries : UINT32_MAX;
    row->script = (uint16_t)columns[COLUMN_SCRIPT];
    row->outcome = OUTCOME_SUCCESS;
    return true;
}

static const char *const column_names[COLUMN_COUNT] = {
    "client",    "transaction number", "latency",        "script",
    "timestamp", "microsecond count",  "seventh column", "retry count",
};

static enum outcome outcome_of(struct field latency)
{
    for (enum outcome outcome = OUTCOME_SKIPPED; outcome < OUTCOME_COUNT; outcome++)
        if (field_is(latency, outcome_word(outcome)))
            return outcome;
    return OUTCOME_SUCCESS;
}

static void explain_width(size_t width, const struct row_format *format, struct error *error)
{
    const char *plural = width == 1 ? "" : "s";
    if (format->width == 0)
        error_set(error, "it has %zu column%s, not 3, 6, 7 or 8", width, plural);
    else if (width >= 6 && width <= 8)
        error_set(error,
                  "it has %zu columns where the file's first rows have %d (if a second run starts "
                  "here, give it a file of its own)",
                  width, format->width);
    else
        error_set(error, "it has %zu column%s where the file's first rows have %d", width, plural,
                  format->width);
}

static void explain_range(const int64_t *columns, const struct row_format *format,
                          struct error *error)
{
    static const int64_t highest[COLUMN_COUNT] = {
        MAX_CLIENTS - 1, MAX_NUMBER,   MAX_SPAN_S * US_PER_S, MAX_SCRIPTS - 1,
        MAX_EPOCH_S,     US_PER_S - 1, MAX_SPAN_S * US_PER_S, UINT32_MAX,
    };
    for (int column = 0; column < COLUMN_COUNT; column++) {
        if (columns[column] > highest[column]) {
            error_set(error, "the %s %" PRId64 " is over the limit of %s", column_names[column],
                      columns[column], format_count(highest[column]).text);
            return;
        }
    }
    if (format->latest_s == 0)
        error_set(error, "it has a timestamp, but the file's first rows have none");
    else
        error_set(error,
                  "the timestamp %" PRId64 " is further from the file's first rows than the limit "
                  "of %d days",
                  columns[COLUMN_EPOCH_S], MAX_SPAN_DAYS);
}

static void explain_field(struct field field, size_t column, bool has_unit, struct error *error)
{
    int shown = field.length < QUOTED_BYTES ? (int)field.length : QUOTED_BYTES;
    error_set(error, "the %s \"%.*s\" is not %s", column_names[column], shown, field.text,
              has_unit ? "a number of 0 or more with a decimal point and no thousands mark"
                       : "a whole number of 0 or more");
}

/* A number in a header's unit. A spreadsheet may write "1,5", but "1,500" could be either. */
static bool take_measured(struct field field, double unit_us, int64_t *value_us)
{
    char copy[40];
    if (field.length >= sizeof copy)
        return false;
    memcpy(copy, field.text, field.length);
    char *comma = memchr(copy, ',', field.length);
    if (comma != NULL && copy + field.length - comma == 4 && copy[0] != '0')
        return false;
    if (comma != NULL)
        *comma = '.';
    double value;
    if (!field_number((struct field){copy, field.length}, &value) || value < 0 || value > 1e12)
        return false;
    *value_us = llround(value * unit_us);
    return true;
}

bool row_from_fields(const struct fields *fields, const struct row_format *format, struct row *row,
                     struct error *error)
{
    size_t width = fields->count;
    bool is_known_width = width == 3 || (width >= 6 && width <= 8);
    if (!is_known_width || (format->width != 0 && width != (size_t)format->width)) {
        if (error != NULL)
            explain_width(width, format, error);
        return false;
    }
    int64_t columns[COLUMN_COUNT] = {0};
    enum outcome outcome = OUTCOME_SUCCESS;
    for (size_t i = 0; i < width; i++) {
        double unit_us = format->units_us[i];
        if (unit_us > 0 ? take_measured(fields->items[i], unit_us, &columns[i])
                        : field_integer(fields->items[i], &columns[i]))
            continue;
        columns[i] = 0;
        if (i == COLUMN_LATENCY && (outcome = outcome_of(fields->items[i])) != OUTCOME_SUCCESS)
            continue;
        if (error != NULL)
            explain_field(fields->items[i], i, unit_us > 0, error);
        return false;
    }
    if (!row_from_columns(columns, (int)width, format, row)) {
        if (error != NULL)
            explain_range(columns, format, error);
        return false;
    }
    row->outcome = (uint8_t)outcome;
    return true;
}

bool row_is_surely_whole(const char *line, size_t length, const struct row_format *format)
{
    struct fields fields;
    struct row row;
    fields_split(line, length, &fields);
    if (format->width == 0 || !row_from_fields(&fields, format, &row, NULL))
        return false;
    struct field last = fields.items[format->width - 1];
    if (line[length - 1] == '\r' || line[length - 1] == '"')
        return true;
    if (format->units_us[format->width - 1] > 0)
        return false;
    /* The field is whole if it is "0", if it is microseconds with all six digits, or if it is a lag
     * that one more digit would make longer than the latency.
     */
    return field_is(last, "0") || (format->width == 6 && last.length == 6) ||
           (format->width == 7 && row.lag_us <= row.latency_us && row.lag_us * 10 > row.latency_us);
}

struct head_sample {
    size_t count;
    double seconds[SAMPLED_LINES];
    char separator;
};

/* The median time, so that one wild row cannot make all the others look wild. */
static void adopt_format(struct log_head *head, struct head_sample *sample, int width)
{
    sort_numbers(sample->seconds, sample->count);
    int64_t middle_s = (int64_t)sample->seconds[(sample->count - 1) / 2];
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

static void add_to_sample(struct head_sample *sample, const struct fields *fields,
                          const struct row *row)
{
    char after_first = fields->items[0].text[fields->items[0].length];
    sample->separator = ' ';
    if (after_first == '\t' || after_first == ',' || after_first == ';')
        sample->separator = after_first;
    int64_t second = row->end_us / US_PER_S;
    sample->seconds[sample->count++] = (double)second;
}

/* A header names each of the rows' columns, and so is told from a title such as "Duration: 60 s".
 * Its names may hold spaces unless spaces part them. */
static void read_units(struct field header, size_t width, struct row_format *format)
{
    const char *end = header.text + header.length;
    char separator = ' ';
    for (const char *usual = ",|;\t"; *usual != '\0'; usual++)
        if (memchr(header.text, *usual, header.length) != NULL)
            separator = *usual;
    double units_us[COLUMN_COUNT] = {0};
    size_t count = 0;
    for (const char *at = header.text, *next; at < end; at = next + (next < end)) {
        next = memchr(at, separator, (size_t)(end - at));
        next = next != NULL ? next : end;
        struct fields words;
        fields_split(at, (size_t)(next - at), &words);
        if (words.count == 0 || words.count > MAX_FIELDS || field_is(words.items[0], "#"))
            continue;
        bool is_only_unit = count > 0 && (*at == '(' || *at == '[');
        count += !is_only_unit;
        if (count > COLUMN_COUNT || field_number(words.items[0], &(double){0}))
            return;
        units_us[count - 1] = field_unit_us(words.items[words.count - 1]);
    }
    static const enum log_column timed[] = {COLUMN_LATENCY, COLUMN_EPOCH_US, COLUMN_SEVENTH};
    for (size_t i = 0; count == width && i < COUNT_OF(timed); i++) {
        if (units_us[timed[i]] > 0 && units_us[timed[i]] != 1) {
            format->units_us[timed[i]] = units_us[timed[i]];
            format->has_units = true;
        }
    }
}

void log_head_read(const char *text, size_t length, struct log_head *head)
{
    *head = (struct log_head){.format = ANY_ROW_FORMAT};
    struct head_sample samples[COLUMN_COUNT + 1] = {0};
    size_t lines = 0;
    size_t commonest = 0;
    struct field header = {text, 0};
    struct line_walk walk = lines_in(text, length);
    for (struct line line; lines < SAMPLED_LINES && line_walk_next(&walk, &line) && line.ended;) {
        struct fields fields;
        struct row row;
        fields_split(line.text, line.length, &fields);
        if (lines == 0 && fields.count > 0 && fields_are_heading(&fields))
            header = (struct field){line.text, line.length};
        else if (lines == 0 && fields.count > 0)
            read_units(header, fields.count, &head->format);
        if (headings_excuse(&head->headings, &fields))
            continue;
        if (row_from_fields(&fields, &head->format, &row, NULL)) {
            add_to_sample(&samples[fields.count], &fields, &row);
            if (samples[fields.count].count > samples[commonest].count)
                commonest = fields.count;
        } else if (lines == 0 && headings_add(&head->headings, &fields)) {
            continue;
        } else if (lines == 0 && fields.count >= 3 && !fields_are_heading(&fields)) {
            row_from_fields(&fields, &head->format, &row, &head->first_problem);
            error_add_context(&head->first_problem, "line %" PRId64, line.number);
        }
        lines++;
    }
    if (commonest > 0)
        adopt_format(head, &samples[commonest], (int)commonest);
    head->other_lines = lines - head->rows;
}

/* Returns the byte after the digits, or NULL if there are none or too many. */
static inline const char *take_digits(const char *at, int64_t *value)
{
    const char *start = at;
    uint64_t sum = 0;
    for (unsigned digit; (digit = (unsigned char)*at - (unsigned)'0') < 10; at++)
        sum = sum * 10 + digit;
    *value = (int64_t)sum;
    return at > start && at - start <= MAX_QUICK_DIGITS ? at : NULL;
}

/* Returns the start of the next line, or NULL if this one is not plain. */
static inline const char *take_line(const char *at, const struct row_format *format,
                                    struct row *row)
{
    int64_t columns[COLUMN_COUNT] = {0};
    bool skipped = false;
    for (int column = 0; column < format->width; column++) {
        if (column > 0 && *at++ != format->separator)
            return NULL;
        if (column == COLUMN_LATENCY && *at == 's' && memcmp(at, "skipped", 7) == 0) {
            skipped = true;
            at += 7;
        } else if ((at = take_digits(at, &columns[column])) == NULL) {
            return NULL;
        }
    }
    at += *at == '\r';
    if (*at != '\n' || format->width == 0 || !row_from_columns(columns, format->width, format, row))
        return NULL;
    if (skipped)
        row->outcome = OUTCOME_SKIPPED;
    return at + 1;
}

const char *parse_portably(const char *at, const char *end, const struct row_format *format,
                           struct batch *batch)
{
    while (at < end && batch->row_count < batch->capacity) {
        struct row *row = &batch->rows[batch->row_count];
        const char *next = take_line(at, format, row);
        if (next == NULL)
            break;
        row->line = batch->line_count++;
        batch->row_count++;
        at = next;
    }
    return at;
}

quick_parser *quickest_parser(void)
{
    return avx2_parser() != NULL ? avx2_parser() : parse_portably;
}

static void parse_any_line(const char *line, size_t length, const struct log_head *head,
                           struct batch *batch)
{
    struct row *row = &batch->rows[batch->row_count];
    struct error *problem = batch->bad_count == 0 ? &batch->first_problem : NULL;
    struct fields fields;
    fields_split(line, length, &fields);
    row->line = batch->line_count++;
    if (length > MAX_LINE_BYTES) {
        if (problem != NULL)
            error_set(problem, LINE_TOO_LONG);
    } else if (row_from_fields(&fields, &head->format, row, problem)) {
        batch->row_count++;
        return;
    } else if (headings_excuse(&head->headings, &fields)) {
        return;
    }
    if (batch->bad_count++ == 0)
        batch->first_bad_line = row->line;
}

void parse_block(const char *block, size_t length, const struct log_head *head, quick_parser *quick,
                 bool skip_bad_rows, struct batch *batch)
{
    const char *end = block + length;
    batch->row_count = 0;
    batch->line_count = 0;
    batch->bad_count = 0;
    for (const char *at = block; at < end && (skip_bad_rows || batch->bad_count == 0);) {
        MAKE_ROOM(batch->rows, batch->row_count, batch->capacity);
        if (!head->format.has_units)
            at = quick(at, end, &head->format, batch);
        if (at == end || batch->row_count == batch->capacity)
            continue;
        const char *line_end = memchr(at, '\n', (size_t)(end - at));
        if (head->format.has_units || parse_portably(at, line_end + 1, &head->format, batch) == at)
            parse_any_line(at, (size_t)(line_end - at), head, batch);
        at = line_end + 1;
    }
}
