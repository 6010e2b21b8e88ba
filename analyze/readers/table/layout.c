#include "analyze/readers/table/table.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#define DIGITS "0123456789"
#define LONGEST_UNIT 8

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
    field += length + strspn(field + length, " \t");
    return strlen(field) <= 3 && strpbrk(field, DIGITS) == NULL;
}

/* Whether any field is a number or a time. */
static bool has_data(const struct delimited_row *row)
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
static size_t usual_count(struct line_walk lines, char delimiter)
{
    size_t counts[HEAD_LINES];
    size_t rows = 0;
    size_t others = 0;
    struct delimited_row row = {0};
    for (struct line line; lines.number < HEAD_LINES && line_walk_next(&lines, &line);) {
        if (!delimited_split(&row, &line, delimiter) || delimited_is_filler(&row))
            continue;
        if (has_data(&row))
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

const char *table_doubtful_point(const struct table_layout *layout, size_t column)
{
    const char *pointed = NULL;
    bool has_whole = false;
    for (size_t i = 0; layout->decimal_mark == '.' && i < layout->row_count; i++) {
        const char *field = delimited_field(&layout->rows[i], column);
        if (decimal_mark_of(field) != 0)
            return NULL;
        if (strchr(field, '.') == NULL)
            has_whole |= is_number(field);
        else if (pointed == NULL && is_number(field))
            pointed = field;
    }
    return has_whole ? pointed : NULL;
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
    if (has_data(row) || row->filled == 0 || count + 1 < layout->columns ||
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

static void take_head(struct line_walk lines, struct table_layout *layout)
{
    struct delimited_row row = {0};
    for (struct line line; lines.number < HEAD_LINES && line_walk_next(&lines, &line);) {
        if (!delimited_split(&row, &line, layout->delimiter))
            continue;
        if (delimited_is_filler(&row) || !has_data(&row) ||
            (layout->row_count == 0 && layout->names.count < layout->columns &&
             row.count != layout->columns && row.count * 2 <= layout->columns + 1)) {
            /* A comment below the header does not replace it. */
            if (layout->row_count == 0 &&
                (layout->names.count == 0 || *delimited_field(&row, 0) != '#'))
                take_names(layout, &row);
            continue;
        }
        *APPEND(layout->rows, layout->row_count) = row;
        row = (struct delimited_row){0};
    }
    delimited_row_free(&row);
}

static bool lay_out(struct line_walk lines, char delimiter, struct table_layout *layout)
{
    table_layout_free(layout);
    layout->delimiter = delimiter;
    layout->columns = usual_count(lines, delimiter);
    if (layout->columns < (delimiter != 0 ? 2 : 1))
        return false;
    take_head(lines, layout);
    /* If the header has one name too few, the names cannot be matched to the columns, unless the
     * last column is empty. */
    if (layout->row_count > 0 && *delimited_field(&layout->rows[0], layout->names.count) != '\0' &&
        layout->names.count < layout->columns)
        words_free(&layout->names);
    layout->decimal_mark = find_decimal_mark(layout);
    return layout->row_count > 0;
}

/* Takes the names from a text whose only line, fillers aside, has no numbers. */
static void take_lone_header(struct line_walk lines, struct table_layout *layout)
{
    struct delimited_row row = {0};
    struct line header = {0};
    size_t count = 0;
    table_layout_free(layout);
    for (struct line line; count < 2 && line_walk_next(&lines, &line);) {
        if (delimited_split(&row, &line, ',') && delimited_is_filler(&row))
            continue;
        header = line;
        count++;
    }
    for (const char *delimiter = "\t;|,"; count == 1 && *delimiter != '\0'; delimiter++) {
        delimited_row_free(&row);
        if (layout->names.count > 1 || !delimited_split(&row, &header, *delimiter))
            continue;
        words_free(&layout->names);
        take_names(layout, &row);
    }
    delimited_row_free(&row);
    layout->columns = layout->names.count;
}

bool table_layout_find(struct line_walk lines, struct table_layout *layout)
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
    if (lay_out(lines, 0, layout))
        return true;
    take_lone_header(lines, layout);
    return false;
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

size_t table_column_named(const struct table_layout *layout, const char *name)
{
    for (size_t i = 0; name != NULL && i < layout->names.count; i++)
        if (strcasecmp(layout->names.items[i], name) == 0)
            return i;
    return NO_COLUMN;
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
    return FAIL(error, "there is no column %s; it has %zu, counted from 1%s", name, layout->columns,
                text_take(&names));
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
    for (size_t i = 0; layout->row_count > 0 && i < layout->columns; i++) {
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
    *rest = field + length + strspn(field + length, " \t");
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
