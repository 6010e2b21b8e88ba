#include "analyze/readers/parsing.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "analyze/readers/reader.h"

#define DIGITS "0123456789"
#define LONGEST_UNIT 8
#define MAX_ROW_BYTES 1048576

/* The length of the space at `at`, or 0. Web pages add no-break spaces, and files that were joined
 * have a BOM at each seam. */
static size_t space_length(const char *at, char delimiter)
{
    if (*at == ' ' || (*at == '\t' && delimiter != '\t'))
        return 1;
    return at[0] == '\xc2' && at[1] == '\xa0' ? 2 : strncmp(at, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
}

static const char *skip_spaces(const char *at, char delimiter)
{
    for (size_t length; (length = space_length(at, delimiter)) > 0;)
        at += length;
    return at;
}

/* Copies up to the closing quote and gives what follows that; NULL if the line ends first. */
static const char *take_quoted(struct text *bytes, const char *at)
{
    for (;; at += 2) {
        size_t length = strcspn(at, "\"");
        text_add_bytes(bytes, at, length);
        at += length;
        if (*at == '\0')
            return NULL;
        if (at[1] != '"')
            return at + 1;
        text_add_char(bytes, '"');
    }
}

static void trim_end(char *field)
{
    size_t length = strlen(field);
    while (length > 0 &&
           (field[length - 1] == ' ' || field[length - 1] == '\t' ||
            (length > 1 && field[length - 2] == '\xc2' && field[length - 1] == '\xa0')))
        length -= field[length - 1] == '\xa0' ? 2 : 1;
    field[length] = '\0';
}

static void list_fields(struct delimited_row *row)
{
    row->count = row->filled = 0;
    for (char *at = row->bytes.data; at < row->bytes.data + row->bytes.length;) {
        if (row->count == row->room)
            row->fields = xrealloc(row->fields, row->room = 2 * row->room + 8, sizeof *row->fields);
        char *field = at + (skip_spaces(at, 0) - at);
        at += strlen(at) + 1;
        trim_end(field);
        row->fields[row->count++] = field;
        row->filled += *field != '\0';
    }
}

bool delimited_split(struct delimited_row *row, const char *line, char delimiter)
{
    const char stops[] = {delimiter, delimiter == ' ' ? '\t' : '\0', '\0'};
    if (row->in_quotes)
        text_add_char(&row->bytes, '\n');
    else
        text_clear(&row->bytes);
    for (const char *at = line;; at++) {
        if (!row->in_quotes) {
            at = skip_spaces(at, delimiter);
            if (*at == '\0' && delimiter == ' ')
                break;
            row->in_quotes = *at == '"';
            at += row->in_quotes;
        }
        if (row->in_quotes && (at = take_quoted(&row->bytes, at)) == NULL)
            return false;
        row->in_quotes = false;
        size_t length = strcspn(at, stops);
        text_add_bytes(&row->bytes, at, length);
        text_add_char(&row->bytes, '\0');
        at += length;
        if (*at == '\0')
            break;
    }
    list_fields(row);
    return true;
}

const char *delimited_field(const struct delimited_row *row, size_t column)
{
    return column < row->count ? row->fields[column] : "";
}

bool delimited_is_filler(const struct delimited_row *row)
{
    const char *first = delimited_field(row, 0);
    if (*first == '#' && !isupper((unsigned char)first[1]))
        return true;
    if (*first == '(' && strstr(row->fields[row->count - 1], "row") != NULL)
        return true;
    for (size_t i = 0; i < row->count; i++)
        if (row->fields[i][strspn(row->fields[i], "-+=:`")] != '\0' ||
            strcmp(row->fields[i], "-") == 0)
            return false;
    return true;
}

static bool is_timestamp(const char *field)
{
    struct timestamp timestamp;
    return timestamp_parse(field, strlen(field), &timestamp);
}

/* A unit may follow. */
static bool is_number(const char *field)
{
    field += *field == '-' || *field == '+';
    size_t length = strspn(field, DIGITS ".,");
    if (length == 0 || strcspn(field, DIGITS) > 1)
        return false;
    if (tolower((unsigned char)field[length]) == 'e')
        length += 1 + strspn(field + length + 1, DIGITS "+-");
    field = skip_spaces(field + length, 0);
    return strlen(field) <= 3 && strpbrk(field, DIGITS) == NULL;
}

bool delimited_has_data(const struct delimited_row *row)
{
    for (size_t i = 0; i < row->count; i++)
        if (is_number(row->fields[i]) || is_timestamp(row->fields[i]))
            return true;
    return false;
}

void delimited_row_free(struct delimited_row *row)
{
    xfree(row->fields);
    text_free(&row->bytes);
    *row = (struct delimited_row){0};
}

/* The number of fields that most lines with data have; 0 unless most lines agree. */
static size_t usual_count(const struct words *lines, char delimiter)
{
    size_t counts[TABLE_HEAD_LINES];
    size_t rows = 0;
    size_t others = 0;
    struct delimited_row row = {0};
    for (size_t i = 0; i < lines->count && i < TABLE_HEAD_LINES; i++) {
        if (!delimited_split(&row, lines->items[i], delimiter) || delimited_is_filler(&row))
            continue;
        if (delimited_has_data(&row))
            counts[rows++] = row.count;
        else
            others++;
    }
    delimited_row_free(&row);
    /* Where tables follow one another, the first one counts. */
    for (size_t i = 0; i < rows && others <= rows + 5; i++) {
        size_t alike = 0;
        size_t split = 0;
        for (size_t k = 0; k < rows; k++) {
            alike += counts[k] == counts[i];
            split += counts[k] > 1;
        }
        bool is_usual = alike * 2 > rows || (delimiter == ';' && counts[i] > 1 && split * 2 > rows);
        if (is_usual)
            return counts[i];
    }
    return 0;
}

/* What a number shows the decimal mark to be, or 0. One mark before three digits may group
 * thousands. */
static char decimal_mark_of(const char *field)
{
    field += *field == '-' || *field == '+';
    size_t length = strspn(field, DIGITS ".,");
    size_t whole = strspn(field, DIGITS);
    if (whole == length)
        return 0;
    size_t last = length - 1;
    while (isdigit((unsigned char)field[last]))
        last--;
    if (last != whole)
        return (char)(field[last] != field[whole] ? field[last] : field[last] == ',' ? '.' : ',');
    bool may_group = whole >= 1 && whole <= 3 && field[0] != '0' && length - last == 4;
    return (char)(may_group ? '\0' : field[last]);
}

static char find_decimal_mark(const struct table_layout *layout)
{
    bool has_point = false;
    for (size_t i = 0; i < layout->row_count; i++) {
        for (size_t k = 0; k < layout->rows[i].count; k++) {
            const char *field = layout->rows[i].fields[k];
            /* Addresses, versions and some dates have two points. */
            if (!is_number(field) ||
                (strchr(field, '.') != strrchr(field, '.') && strchr(field, ',') == NULL))
                continue;
            if (decimal_mark_of(field) != 0)
                return decimal_mark_of(field);
            has_point |= strchr(field, '.') != NULL;
        }
    }
    return has_point ? '.' : '\0';
}

/* Whether the row is one of units below the names. */
static bool holds_units(const struct table_layout *layout, const struct delimited_row *row)
{
    bool any = false;
    for (size_t i = 0; i < row->count; i++) {
        const char *field = row->fields[i];
        if (i >= layout->names.count || *layout->names.items[i] == '\0' ||
            strlen(field) > LONGEST_UNIT)
            return false;
        any |= field_unit_us((struct field){field, strlen(field)}) > 0 ||
               strpbrk(field, "%([/-") != NULL;
    }
    return any;
}

/* A header may be a comment, as in what sadf and gnuplot write. */
static void take_names(struct table_layout *layout, const struct delimited_row *row)
{
    size_t first = layout->delimiter == ' ' && strcmp(delimited_field(row, 0), "#") == 0;
    size_t count = row->count - first;
    bool is_comment = *delimited_field(row, 0) == '#';
    if (delimited_has_data(row) || row->filled == 0 || count + 1 < layout->columns ||
        (is_comment ? count != layout->columns : delimited_is_filler(row)))
        return;
    bool is_units = holds_units(layout, row);
    struct words names = {0};
    for (size_t i = 0; i < count; i++) {
        const char *name = delimited_field(row, first + i);
        if (i == 0 && name[0] == '#' && name[1] != '\0')
            name += strspn(name, "# ");
        if (!is_units)
            words_add(&names, "%s", name);
        else if (name[strspn(name, "-")] == '\0')
            words_add(&names, "%s", layout->names.items[i]);
        else
            words_add(&names, strchr("([", *name) != NULL ? "%s %s" : "%s (%s)",
                      layout->names.items[i], name);
    }
    words_free(&layout->names);
    layout->names = names;
}

static void take_head(const struct words *lines, struct table_layout *layout)
{
    struct delimited_row row = {0};
    size_t opening = 0;
    for (size_t i = 0; i < lines->count; i++) {
        if (!row.in_quotes)
            opening = i;
        if (!delimited_split(&row, lines->items[i], layout->delimiter))
            continue;
        if (delimited_is_filler(&row) || !delimited_has_data(&row) ||
            (layout->row_count == 0 && layout->names.count < layout->columns &&
             row.count != layout->columns && row.count * 2 <= layout->columns + 1)) {
            /* A comment below a header is no better one. */
            if (layout->row_count == 0 &&
                (layout->names.count == 0 || *delimited_field(&row, 0) != '#'))
                take_names(layout, &row);
            continue;
        }
        if (layout->row_count == 0)
            layout->first_row = opening;
        *APPEND(layout->rows, layout->row_count) = row;
        row = (struct delimited_row){0};
    }
    delimited_row_free(&row);
}

static bool lay_out(const struct words *lines, char delimiter, struct table_layout *layout)
{
    table_layout_free(layout);
    layout->delimiter = delimiter;
    layout->columns = usual_count(lines, delimiter);
    if (layout->columns < (delimiter != 0 ? 2 : 1))
        return false;
    take_head(lines, layout);
    /* With a name too few, which column lacks it is not known, unless that is an empty last one. */
    if (layout->row_count > 0 && *delimited_field(&layout->rows[0], layout->names.count) != '\0' &&
        layout->names.count < layout->columns)
        words_free(&layout->names);
    layout->decimal_mark = find_decimal_mark(layout);
    return layout->row_count > 0;
}

bool table_layout_find(const struct words *lines, struct table_layout *layout)
{
    /* Under one name, "1,5" is one number. */
    if (lay_out(lines, 0, layout) &&
        (layout->names.count == 0
             ? layout->decimal_mark != ',' && strchr(layout->rows[0].fields[0], ',') == NULL
             : strchr(layout->names.items[0], ',') == NULL))
        return true;
    for (const char *delimiter = "\t;|,"; *delimiter != '\0'; delimiter++)
        if (lay_out(lines, *delimiter, layout) && layout->names.count > 0)
            return true;
    for (const char *delimiter = "\t;|, "; *delimiter != '\0'; delimiter++)
        if (lay_out(lines, *delimiter, layout))
            return true;
    return lay_out(lines, 0, layout);
}

void table_layout_free(struct table_layout *layout)
{
    for (size_t i = 0; i < layout->row_count; i++)
        delimited_row_free(&layout->rows[i]);
    xfree(layout->rows);
    words_free(&layout->names);
    *layout = (struct table_layout){0};
}

const char *table_column_name(const struct table_layout *layout, size_t column)
{
    return column < layout->names.count ? layout->names.items[column] : "";
}

bool table_find_column(const struct table_layout *layout, const char *name, size_t *column,
                       struct error *error)
{
    size_t found = 0;
    for (size_t i = layout->names.count; i-- > 0;) {
        if (strcasecmp(layout->names.items[i], name) == 0) {
            *column = i;
            found++;
        }
    }
    if (found > 1)
        return FAIL(error, "%zu columns are named %s; give the number of one, from 1", found, name);
    if (found == 1)
        return true;
    unsigned long number = name[strspn(name, DIGITS)] == '\0' ? strtoul(name, NULL, 10) : 0;
    *column = number - 1;
    if (number >= 1 && number <= layout->columns)
        return true;
    struct text names = {0};
    for (size_t i = 0; i < layout->names.count; i++)
        text_printf(&names, "%s%s", i > 0 ? ", " : ": ", layout->names.items[i]);
    error_set(error, "there is no column %s; it has %zu, counted from 1%s", name, layout->columns,
              names.length > 0 ? names.data : "");
    text_free(&names);
    return false;
}

const char *table_first_number(const struct table_layout *layout, size_t column)
{
    for (size_t i = 0; i < layout->row_count; i++)
        if (is_number(delimited_field(&layout->rows[i], column)))
            return layout->rows[i].fields[column];
    return NULL;
}

size_t table_find_timestamps(const struct table_layout *layout)
{
    for (size_t i = 0; i < layout->columns; i++) {
        const char *field = delimited_field(&layout->rows[0], i);
        if (is_timestamp(field) &&
            (!is_number(field) ||
             (i < layout->names.count &&
              name_has_word(layout->names.items[i],
                            " time timestamp ts t epoch unix date datetime start end at when "))))
            return i;
    }
    return NO_COLUMN;
}

bool delimited_number(const char *field, char decimal_mark, double *value, const char **rest,
                      struct error *error)
{
    char plain[64];
    size_t length = strspn(field, DIGITS "+-.,");
    char own_mark = decimal_mark_of(field);
    if (own_mark == 0 && decimal_mark == 0 && memchr(field, ',', length) != NULL)
        return FAIL(
            error,
            "the comma in %.40s may mark decimals or thousands; save the file with decimal points",
            field);
    char mark = (char)(own_mark != 0 ? own_mark : decimal_mark != 0 ? decimal_mark : '.');
    if (tolower((unsigned char)field[length]) == 'e')
        length += 1 + strspn(field + length + 1, DIGITS "+-");
    size_t used = 0;
    bool sound = length > 0 && length < sizeof plain;
    for (size_t i = 0; sound && i < length; i++) {
        if (field[i] == mark)
            plain[used++] = '.';
        else if (field[i] == '.' || field[i] == ',')
            sound = strspn(field + i + 1, DIGITS) == 3;
        else
            plain[used++] = field[i];
    }
    plain[used] = '\0';
    char *end;
    *value = strtod(plain, &end);
    *rest = skip_spaces(field + length, 0);
    return (sound && end > plain && *end == '\0' && isfinite(*value)) ||
           FAIL(error, "\"%.40s\" is not a number", field);
}

bool name_has_word(const char *name, const char *words)
{
    for (const char *at = name; *at != '\0';) {
        char word[32] = " ";
        size_t length = 1;
        for (; (isalnum((unsigned char)*at) || (*at & 0x80) != 0) && length + 2 < sizeof word;
             at++) {
            if (length > 1 && isupper((unsigned char)*at) && !isupper((unsigned char)at[-1]))
                break;
            word[length++] = (char)tolower((unsigned char)*at);
        }
        word[length] = ' ';
        if (length == 1)
            at++;
        else if (strstr(words, word) != NULL)
            return true;
    }
    return false;
}

struct table_reading {
    const struct table_visitor *visitor;
    const char *path;
    struct words head;
    bool head_ended; /* its last line has a line end */
    struct table_layout layout;
    struct delimited_row row;
};

static bool take_text(struct table_reading *reading, const char *text, int64_t number, bool ended,
                      struct error *error)
{
    struct delimited_row *row = &reading->row;
    if (!row->in_quotes)
        row->line_number = number;
    bool ok = delimited_split(row, text, reading->layout.delimiter)
                  ? reading->visitor->take(reading->visitor->context, row, ended, error)
                  : row->bytes.length <= MAX_ROW_BYTES || FAIL(error, "a quote is never closed");
    return ok || FAIL_IN(error, "%s, line %" PRId64, reading->path, row->line_number);
}

static bool end_head(struct table_reading *reading, struct error *error)
{
    if (!table_layout_find(&reading->head, &reading->layout))
        return FAIL(error, "%s is not a table: found no rows of numbers with the same columns",
                    reading->path);
    if (!reading->visitor->begin(reading->visitor->context, &reading->layout, error))
        return FAIL_IN(error, "%s", reading->path);
    for (size_t i = reading->layout.first_row; i < reading->head.count; i++)
        if (!take_text(reading, reading->head.items[i], (int64_t)i + 1,
                       i + 1 < reading->head.count || reading->head_ended, error))
            return false;
    return true;
}

void table_blank_out_nuls(char *line, size_t length)
{
    for (size_t i = strlen(line); i < length; i++)
        if (line[i] == '\0')
            line[i] = ' ';
}

static bool take_line(void *context, const struct line *line, struct error *error)
{
    struct table_reading *reading = context;
    table_blank_out_nuls(line->text, line->length);
    if (reading->head.count == TABLE_HEAD_LINES)
        return take_text(reading, line->text, line->number, line->ended, error);
    words_add(&reading->head, "%s", line->text);
    reading->head_ended = line->ended;
    return reading->head.count < TABLE_HEAD_LINES || end_head(reading, error);
}

bool table_read(const struct source *file, const struct table_visitor *visitor, const char **cut,
                struct error *error)
{
    struct table_reading reading = {.visitor = visitor, .path = file->path};
    bool ok = reader_feed_lines(file, take_line, &reading, cut, error) &&
              (reading.head.count == TABLE_HEAD_LINES || end_head(&reading, error));
    if (ok && reading.row.in_quotes && *cut == NULL)
        ok = FAIL(error, "%s, line %" PRId64 ": a quote is never closed", file->path,
                  reading.row.line_number);
    words_free(&reading.head);
    table_layout_free(&reading.layout);
    delimited_row_free(&reading.row);
    return ok;
}
