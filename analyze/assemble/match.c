#include "analyze/assemble/assemble.h"

#include <regex.h>

#include "analyze/model/factor.h"

#define ROUND "round"
#define MAX_FIELDS 30
#define MAX_LISTED 12
#define DIGITS "0123456789"

struct path_pattern {
    const char *text;
    regex_t regex;
    struct words names; /* the first is of group 2 */
};

static bool add_field(struct path_pattern *pattern, const char *name, size_t length,
                      struct error *error)
{
    if (name[length] != '}' || length == 0)
        return FAIL(error, "each { must be followed by a name and }, as in {version}");
    words_add(&pattern->names, "%.*s", (int)length, name);
    const char *added = pattern->names.items[pattern->names.count - 1];
    for (size_t i = 0; i + 1 < pattern->names.count; i++)
        if (strcmp(pattern->names.items[i], added) == 0)
            return FAIL(error, "{%s} is there twice; write * for one of them", added);
    return pattern->names.count <= MAX_FIELDS || FAIL(error, "it has over %d names", MAX_FIELDS);
}

/* Makes a regular expression of "{build}/run*.txt". It ignores a leading "./", and the slash that
 * completion leaves after a folder. */
static bool translate(struct path_pattern *pattern, struct text *regex, struct error *error)
{
    const char *at = pattern->text + (starts_with(pattern->text, "./") ? 2 : 0);
    text_add(regex, *at == '/' ? "(^)" : "(/)");
    for (; *at != '\0' && strcmp(at, "/") != 0; at++) {
        if (*at == '{') {
            size_t length = strcspn(at + 1, "{}/=,");
            if (!add_field(pattern, at + 1, length, error))
                return false;
            text_add(regex, "([^/]+)");
            at += length + 1;
        } else if (*at == '*') {
            text_add(regex, "[^/]*");
        } else {
            text_printf(regex, "%s%c", strchr(".[\\()+?|^$", *at) != NULL ? "\\" : "", *at);
        }
    }
    text_add_char(regex, '$');
    return true;
}

struct path_pattern *pattern_new(const char *text, struct error *error)
{
    struct path_pattern *pattern = xcalloc(1, sizeof *pattern);
    pattern->text = text;
    struct text regex = {0};
    bool ok =
        translate(pattern, &regex, error) &&
        (regcomp(&pattern->regex, regex.data, REG_EXTENDED) == 0 || FAIL(error, "it is too long"));
    return ok ? pattern : NULL;
}

void pattern_close(struct path_pattern *pattern)
{
    if (pattern != NULL)
        regfree(&pattern->regex);
}

/* Appends a value for each name if the path matches. */
static bool take_values(const struct path_pattern *pattern, const char *path, struct words *values)
{
    regmatch_t groups[MAX_FIELDS + 2];
    char *whole = absolute_path(path);
    bool fits = regexec(&pattern->regex, whole, pattern->names.count + 2, groups, 0) == 0;
    for (size_t i = 2; fits && i < pattern->names.count + 2; i++)
        words_add(values, "%.*s", (int)(groups[i].rm_eo - groups[i].rm_so),
                  whole + groups[i].rm_so);
    return fits;
}

bool pattern_rules_out(const struct path_pattern *pattern, const char *path)
{
    return pattern != NULL && !take_values(pattern, path, &(struct words){0});
}

bool pattern_reaches(const struct path_pattern *pattern, size_t component)
{
    return pattern != NULL && count_slashes(pattern->text) >= component;
}

bool pattern_has_round_at(const struct path_pattern *pattern, size_t component)
{
    const char *field = pattern != NULL ? strstr(pattern->text, "{" ROUND "}") : NULL;
    return field != NULL && count_slashes(field) == component;
}

bool factor_is(const struct run *run, const char *name, const char *typed)
{
    const char *own = factor_text(run, name);
    if (own == NULL || *typed == '\0')
        return false;
    if (strcmp(name, FACTOR_WORKLOAD) == 0)
        return script_is_called(own, typed);
    bool are_whole = own[strspn(own, DIGITS)] == '\0' && typed[strspn(typed, DIGITS)] == '\0';
    return are_whole ? strcmp(own + strspn(own, "0"), typed + strspn(typed, "0")) == 0
                     : strcmp(own, typed) == 0;
}

/* Sets a factor from the path, unless it is a number that the run itself states. */
static void take_factor(struct run *run, const char *name, const char *value)
{
    const struct factor_kind *kind = factor_kind_named(name);
    const char *own = factor_text(run, name);
    if (own != NULL && kind != NULL && kind->type != FACTOR_IS_TEXT &&
        !words_have(&run->guessed, name)) {
        double number;
        struct error ignored;
        if (parse_number(value, &number, &ignored) && number != factor_number(run, name))
            warnings_add(&run->warnings, WARNING_CONTRADICTION,
                         "the path %s gives %s=%s, but the run itself says %s, which counts",
                         run->source, name, value, own);
        return;
    }
    factor_set_text(run, name, value);
    if (kind != NULL && kind->type == FACTOR_IS_COUNT && value[strspn(value, DIGITS)] == '\0')
        factor_set_number(run, name, factor_number(run, name));
    words_remove(&run->guessed, name);
}

static bool match_run(struct run *run, const struct path_pattern *pattern)
{
    struct words values = {0};
    bool fits = take_values(pattern, run->source, &values) ||
                (run->summary_source != NULL && take_values(pattern, run->summary_source, &values));
    for (size_t i = 0; i < values.count; i++) {
        int64_t round;
        struct error ignored;
        if (strcmp(pattern->names.items[i], ROUND) != 0)
            take_factor(run, pattern->names.items[i], values.items[i]);
        else if (run->design.sweep == NULL &&
                 parse_integer(final_digits(values.items[i]), 0, INT32_MAX, &round, &ignored))
            run->design.round = (int)round;
    }
    return fits;
}

bool runs_match(struct runs *runs, const struct path_pattern *pattern, struct error *error)
{
    size_t *ranks = xcalloc(runs->count, sizeof *ranks);
    size_t missed = 0;
    const char *example = NULL;
    for (size_t i = 0; i < runs->count; i++) {
        if (match_run(&runs->items[i], pattern))
            continue;
        ranks[i] = RANK_DROPPED;
        example = missed++ == 0 ? runs->items[i].source : example;
    }
    if (missed == runs->count)
        return FAIL(error, "--match '%s' fits the end of no run's path, such as %s", pattern->text,
                    example);
    if (missed > 0)
        warnings_add(&runs->warnings, WARNING_LEFT_OUT,
                     "left out %zu of %zu runs that --match does not fit, such as %s", missed,
                     runs->count, example);
    runs_arrange(runs, ranks);
    return true;
}

char *list_of_names(const struct name_index *index)
{
    struct text list = {0};
    for (size_t i = 0; i < index->count && i < MAX_LISTED; i++)
        text_printf(&list, "%s%s", i > 0 ? ", " : "", index->names[i]);
    if (index->count > MAX_LISTED)
        text_printf(&list, " and %zu more", index->count - MAX_LISTED);
    return text_take(&list);
}

bool runs_have_factor(const struct runs *runs, const char *name, struct error *error)
{
    struct name_index names = {0};
    for (size_t i = 0; i < runs->count; i++)
        for (size_t j = 0; j < runs->items[i].factors.count; j++)
            name_index_add(&names, runs->items[i].factors.items[j].name);
    return name_index_find(&names, name) != SIZE_MAX ||
           FAIL(error, "no run has the factor \"%s\"; %s%s%s--match takes more from their paths",
                name, names.count > 0 ? "they have " : "", list_of_names(&names),
                names.count > 0 ? ", and " : "");
}

struct name_index factor_values(const struct runs *runs, const char *name)
{
    struct name_index values = {0};
    for (size_t i = 0; i < runs->count; i++)
        if (factor_text(&runs->items[i], name) != NULL)
            name_index_add(&values, factor_text(&runs->items[i], name));
    return values;
}

/* Marks the runs that have this value, and warns if none has. */
static bool keep_value(struct runs *runs, const char *name, const char *value, size_t *ranks)
{
    bool found = false;
    for (size_t i = 0; i < runs->count; i++) {
        if (factor_is(&runs->items[i], name, value)) {
            ranks[i] = 0;
            found = true;
        }
    }
    if (!found)
        warnings_add(&runs->warnings, WARNING_LEFT_OUT,
                     "--where: no run has %s=%s; check the spelling", name, value);
    return found;
}

bool runs_where(struct runs *runs, const char *condition, struct error *error)
{
    char *values = xstrdup(condition);
    const char *name = strsep(&values, "=");
    if (values == NULL || *name == '\0' || *values == '\0')
        return FAIL(error, "\"%s\" is not of the form NAME=V1,V2", condition);
    if (!runs_have_factor(runs, name, error))
        return false;
    size_t *ranks = xcalloc(runs->count, sizeof *ranks);
    for (size_t i = 0; i < runs->count; i++)
        ranks[i] = RANK_DROPPED;
    bool found = false;
    while (values != NULL)
        found |= keep_value(runs, name, strsep(&values, ","), ranks);
    if (!found) {
        struct name_index known = factor_values(runs, name);
        return FAIL(error, "no run has %s; its values are %s", condition, list_of_names(&known));
    }
    runs_arrange(runs, ranks);
    return true;
}
