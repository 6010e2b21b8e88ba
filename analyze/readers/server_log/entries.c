#include "analyze/readers/server_log/server_log.h"

#include <ctype.h>

/* How often in a block a prefix is inferred anew, and from how much text. */
#define MOST_INFERENCES 8
#define INFERRED_BYTES 16384

/* Columns of csvlog. Later versions have only added more at the end. */
enum csvlog_column {
    CSVLOG_TIME = 0,
    CSVLOG_PID = 3,
    CSVLOG_TAG = 7,
    CSVLOG_SEVERITY = 11,
    CSVLOG_MESSAGE = 13,
    CSVLOG_DETAIL = 14,
    CSVLOG_CONTEXT = 18,
    CSVLOG_LEAST_COLUMNS = 22,
};

static bool take_time(struct entry_cursor *cursor, struct log_text text, struct log_entry *entry)
{
    return entry->has_time = log_text_take_time(&text, &cursor->times, &entry->time);
}

/* There must be text left. */
static inline struct log_text take_line(struct entry_cursor *cursor)
{
    struct log_text rest = {cursor->at, cursor->end};
    struct log_text line = log_text_take_line(&rest);
    cursor->at = rest.at;
    cursor->lines += rest.at[-1] == '\n';
    return line;
}

/* Whether the prefix gives all that it gave in the file's first lines. After %q, only sessions have
 * a process id, and only they log durations. */
static inline bool read_prefix(struct entry_cursor *cursor, const struct log_prefix *prefix,
                               struct entry_line *parts, struct prefix_values *values)
{
    const struct log_prefix *first = &cursor->head->prefix;
    bool matches = prefix_match(prefix->format, parts->prefix, &cursor->times, values);
    return (values->has_time || !first->has_time) &&
           (values->pid > 0 || (matches && !first->has_pid) ||
            !log_text_take(&(struct log_text){parts->message.at, parts->message.end}, "duration:"));
}

/* A reload can change log_line_prefix in the middle of a file. */
static bool read_changed_prefix(struct entry_cursor *cursor, struct entry_line *parts,
                                struct prefix_values *values)
{
    if (cursor->head->prefix.is_given)
        return false;
    if (cursor->inferences > 0 && read_prefix(cursor, &cursor->changed, parts, values))
        return true;
    if (cursor->inferences == MOST_INFERENCES || parts->severity != SEVERITY_LOG)
        return false;
    cursor->inferences++;
    char *start = parts->prefix.at;
    char *ends[] = {cursor->end - start > INFERRED_BYTES ? start + INFERRED_BYTES : cursor->end,
                    parts->message.end}; /* if it soon changes again */
    for (size_t i = 0; i < COUNT_OF(ends); i++)
        if (prefix_settle((struct log_text){start, ends[i]}, NULL, &cursor->changed) &&
            read_prefix(cursor, &cursor->changed, parts, values))
            return true;
    return false;
}

/* journald trims the space from a line that ends in "statement: ". */
static void restore_space(struct log_text first_line)
{
    log_text_take(&first_line, "duration: ");
    if (ends_with(first_line.at, log_text_length(first_line), ":") &&
        !log_text_pass(&first_line, ": "))
        *first_line.end = ' ';
}

/* Finds the end of a label that another program put in front of a further line of a message:
 *
 *     pg.log:12:2026-01-31 14:00:00.250 UTC [812] LOG:  duration: 1.5 ms  statement: SELECT *
 *     pg.log-13-<tab>FROM orders
 *
 * The label ends in a mark, and is like the start of the entry's first line. Numbers may differ,
 * and grep writes "-" for ":" around a line of context. Gives the tab, or NULL. */
static char *end_of_label(struct log_text first, struct log_text line)
{
    char *tab = memchr(line.at, '\t', log_text_length(line));
    if (tab == NULL || tab == line.at || isalnum((unsigned char)tab[-1]))
        return NULL;
    while (line.at < tab && first.at < first.end) {
        if (is_digit(*line.at) && is_digit(*first.at)) {
            log_text_take_whole(&line);
            log_text_take_whole(&first);
        } else if (*line.at == *first.at || (*line.at == '-' && *first.at == ':')) {
            line.at++;
            first.at++;
        } else {
            return NULL;
        }
    }
    return first.at < first.end && *first.at != '\t' ? tab : NULL;
}

/* Passes over the further lines of a message, and gives the end of the last that is not blank. A
 * line with a label is moved up over it, so that the message is in one piece. */
static inline char *take_further_lines(struct entry_cursor *cursor, struct log_text first)
{
    const struct log_prefix *prefix = &cursor->head->prefix;
    bool may_have_labels = prefix->format[0] != '%';
    char *end = first.end;
    size_t removed = 0;
    while (cursor->at < cursor->end && ((unsigned char)*cursor->at <= ' ' || may_have_labels)) {
        uint32_t lines = cursor->lines;
        struct log_text line = take_line(cursor);
        char *start = line_continues(prefix, line) ? line.at : end_of_label(first, line);
        if (start == NULL) {
            cursor->at = line.at;
            cursor->lines = lines;
            break;
        }
        removed += (size_t)(start - line.at);
        if (removed > 0)
            memmove(start - removed, start, (size_t)(cursor->at - start));
        line = (struct log_text){start - removed, line.end - removed};
        while (line.at < line.end && (*line.at == '\t' || *line.at == ' '))
            line.at++;
        end = line.at < line.end ? line.end : end;
    }
    return end;
}

/* Lines of other programs may lie between entries. */
static bool next_of_stderr(struct entry_cursor *cursor, struct log_entry *entry)
{
    const struct server_log_head *head = cursor->head;
    struct log_text line = take_line(cursor);
    char *message_end = take_further_lines(cursor, line);
    struct line_stamp stamp = {0};
    if (head->is_wrapped) {
        line_stamp_take(&line, &stamp);
        entry->line = stamp.line;
        cursor->lines = 0;
    }
    entry->severity = SEVERITY_DAMAGED;
    struct entry_line parts;
    struct prefix_values values;
    if (!entry_line_like(&cursor->known, line, &cursor->times, &parts, &values)) {
        if (line_continues(&head->prefix, line))
            return stamp.is_broken;
        /* A duration that cannot be split off, say for no-break spaces, is reported as damage. */
        if (!entry_line_split(line, head->prefix.has_single_spaces, &parts))
            return stamp.is_broken ||
                   (log_text_pass(&line, "LOG:") && log_text_pass(&line, "duration:"));
        bool is_read = read_prefix(cursor, &head->prefix, &parts, &values) ||
                       read_changed_prefix(cursor, &parts, &values);
        if (is_read && (values.pid > 0 || !head->prefix.has_pid))
            cursor->known = (struct known_line){parts, values};
        if (!is_read && parts.severity == SEVERITY_LOG &&
            log_text_take(&parts.message, "duration:"))
            return true;
    }
    entry->severity = parts.severity;
    entry->has_time = values.has_time || stamp.unix_us > 0;
    if (entry->has_time)
        entry->time = values.has_time ? values.time : (struct timestamp){.unix_us = stamp.unix_us};
    entry->pid = values.pid > 0 ? values.pid : stamp.pid;
    entry->message = (struct log_text){parts.message.at, message_end};
    if (message_end > line.end)
        restore_space(parts.message);
    return true;
}

static inline struct log_text csv_column(char *const *starts, enum csvlog_column column)
{
    struct log_text text = {starts[column], starts[column + 1] - 1};
    if (text.at >= text.end)
        return (struct log_text){text.end, text.end};
    if (log_text_take(&text, "\"") && text.end > text.at && text.end[-1] == '"')
        text.end--;
    return text;
}

static struct log_text csv_text(char *const *starts, enum csvlog_column column)
{
    struct log_text text = csv_column(starts, column);
    char *out = memchr(text.at, '"', log_text_length(text));
    if (out == NULL)
        return text;
    for (const char *at = out; at < text.end; at += 1 + (*at == '"'))
        *out++ = *at;
    return (struct log_text){text.at, out};
}

/* Whether a line starts as a row does. A statement can hold rows of a log, but their quotes are
 * then doubled. */
static bool csv_row_starts(const char *at, const char *end)
{
    struct timestamp unused;
    at += at < end && *at == '"';
    at = timestamp_take(at, end, &unused);
    if (at == NULL)
        return false;
    at += end - at > 1 && at[0] == ' ' && isupper((unsigned char)at[1]); /* a zone of any name */
    while (at < end && isalpha((unsigned char)*at))
        at++;
    at += at < end && *at == '"';
    return end - at >= 3 && at[0] == ',' && (at[1] != '"' || at[2] != '"' || at[3] == ',');
}

static const struct csv_dialect csvlog_dialect = {',', csv_row_starts};

/* Spreadsheets keep the commas of an empty row. */
static bool is_blank(const struct entry_cursor *cursor)
{
    const char *at = cursor->at;
    while (at < cursor->end && (*at == ' ' || *at == '\t' || *at == '\r' || *at == ','))
        at++;
    return at == cursor->end || *at == '\n';
}

static bool next_of_csvlog(struct entry_cursor *cursor, struct log_entry *entry)
{
    char *starts[CSVLOG_LEAST_COLUMNS];
    if (is_blank(cursor) || (cursor->skips_to_entry && !csv_row_starts(cursor->at, cursor->end))) {
        take_line(cursor);
        return false;
    }
    entry->severity = SEVERITY_DAMAGED;
    size_t wanted = (cursor->wants_details ? CSVLOG_CONTEXT : CSVLOG_MESSAGE) + 2;
    struct csv_row row =
        cursor->split_row(&csvlog_dialect, cursor->at, cursor->end, starts, wanted);
    cursor->at = row.next;
    cursor->lines += row.line_ends;
    bool is_cut = cursor->last_is_cut && row.is_unended;
    for (size_t i = row.columns; is_cut && i < wanted; i++)
        starts[i] = cursor->end + 1;
    if ((is_cut ? row.columns <= CSVLOG_MESSAGE
                : row.columns < CSVLOG_LEAST_COLUMNS || row.ends_in_quotes) ||
        !take_time(cursor, (struct log_text){csv_column(starts, CSVLOG_TIME).at, starts[1]}, entry))
        return true;
    struct log_text pid = csv_column(starts, CSVLOG_PID);
    entry->pid = log_text_take_whole(&pid);
    entry->severity = severity_named(csv_column(starts, CSVLOG_SEVERITY));
    entry->tag = csv_column(starts, CSVLOG_TAG);
    entry->message = csv_text(starts, CSVLOG_MESSAGE);
    if (cursor->wants_details) {
        entry->detail = csv_text(starts, CSVLOG_DETAIL);
        entry->context = csv_text(starts, CSVLOG_CONTEXT);
    }
    return true;
}

/* The second name of each pair is CloudNativePG's. */
static void take_json_member(struct entry_cursor *cursor, struct log_text *line,
                             struct log_entry *entry)
{
    struct log_text key = log_text_take_json_string(line);
    while (log_text_take(line, ":") || log_text_take(line, " "))
        continue;
    if (!log_text_take(line, "\"")) {
        if (log_text_is(key, "pid"))
            entry->pid = log_text_take_whole(line);
        return;
    }
    struct log_text value = log_text_take_json_string(line);
    if (log_text_is(key, "timestamp") || log_text_is(key, "log_time"))
        take_time(cursor, (struct log_text){value.at, line->at}, entry);
    else if (log_text_is(key, "pid") || log_text_is(key, "process_id"))
        entry->pid = log_text_take_whole(&value);
    else if (log_text_is(key, "error_severity"))
        entry->severity = severity_named(value);
    else if (log_text_is(key, "ps") || log_text_is(key, "command_tag"))
        entry->tag = value;
    else if (log_text_is(key, "message"))
        entry->message = log_text_from_json(value);
    else if (cursor->wants_details && log_text_is(key, "detail"))
        entry->detail = log_text_from_json(value);
    else if (cursor->wants_details && log_text_is(key, "context"))
        entry->context = log_text_from_json(value);
}

static bool next_of_jsonlog(struct entry_cursor *cursor, struct log_entry *entry)
{
    bool is_empty = is_blank(cursor);
    struct log_text line = log_text_trimmed(take_line(cursor));
    bool is_cut = cursor->last_is_cut && cursor->at[-1] != '\n';
    bool opens = log_text_take(&line, "{\"");
    if (is_empty || (cursor->skips_to_entry && !opens))
        return false;
    entry->severity = SEVERITY_DAMAGED;
    if (!opens || (line.end[-1] != '}' && !is_cut))
        return true;
    while (line.at < line.end &&
           (cursor->wants_details || entry->message.at == NULL || !entry->has_time ||
            entry->severity == SEVERITY_DAMAGED || entry->pid == 0)) {
        take_json_member(cursor, &line, entry);
        while (line.at < line.end && *line.at++ != '"')
            continue;
    }
    if (!entry->has_time || entry->message.at == NULL)
        entry->severity = SEVERITY_DAMAGED;
    return true;
}

struct entry_cursor entries_of(const struct text_block *block, const struct server_log_head *head)
{
    return (struct entry_cursor){.head = head,
                                 .split_row = csv_quickest_splitter(),
                                 .skips_to_entry = block->starts_within,
                                 .last_is_cut = block->ends_within,
                                 .at = block->text,
                                 .end = block->text + block->length};
}

bool entries_next(struct entry_cursor *cursor, struct log_entry *entry)
{
    while (cursor->at < cursor->end) {
        struct log_text none = {cursor->at, cursor->at};
        entry->has_time = false;
        entry->pid = 0;
        entry->line = cursor->lines;
        entry->message = (struct log_text){0};
        entry->tag = entry->detail = entry->context = none;
        if (cursor->head->destination == DESTINATION_CSVLOG    ? next_of_csvlog(cursor, entry)
            : cursor->head->destination == DESTINATION_JSONLOG ? next_of_jsonlog(cursor, entry)
                                                               : next_of_stderr(cursor, entry)) {
            cursor->skips_to_entry = false;
            return true;
        }
    }
    return false;
}

/* A line with a tab and no severity may be a further line of a message, behind a label. */
static bool stderr_entry_starts(const struct log_prefix *prefix, struct log_text line)
{
    return !line_continues(prefix, line) &&
           (memchr(line.at, '\t', log_text_length(line)) == NULL ||
            entry_line_split(line, prefix->has_single_spaces, &(struct entry_line){0}));
}

size_t entries_last_start(const struct text_block *block, const struct server_log_head *head)
{
    char *end = block->text + block->length;
    for (char *at = end - 1;
         (at = memrchr(block->text, '\n', (size_t)(at - block->text))) != NULL;) {
        struct log_text line = log_text_take_line(&(struct log_text){at + 1, end});
        if (head->destination == DESTINATION_CSVLOG ? csv_row_starts(at + 1, end)
                                                    : head->destination == DESTINATION_JSONLOG ||
                                                          stderr_entry_starts(&head->prefix, line))
            return (size_t)(at + 1 - block->text);
    }
    return 0;
}
