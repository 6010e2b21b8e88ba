/* What the rows of an option table say about fields: setting them, the rules between options, and
 * keeping them in JSON. */
#include <jansson.h>
#include <limits.h>
#include <string.h>

#include "cli.h"
#include "redact.h"
#include "text.h"

static bool has_choices(const struct cli_option *option)
{
    return strchr(option->value_name, '|') != NULL;
}

static bool read_integer(const struct cli_option *option, const char *value, int64_t *number,
                         struct error *error)
{
    if (option->unit_us == 0)
        return parse_integer(value, option->min, option->max > 0 ? option->max : INT_MAX, number,
                             error);
    return parse_duration(value, option->unit_us, number, error) &&
           (*number >= option->min ||
            FAIL(error, "the duration must be above zero, not %s", value));
}

bool cli_set(const struct cli_option *option, const char *value, void *target, struct error *error)
{
    void *field = (char *)target + option->offset;
    int64_t number;
    if (option->parse != NULL)
        return option->parse(value, field, error);
    switch (option->type) {
    case CLI_FLAG:
        *(bool *)field = true;
        return true;
    case CLI_INT:
        if (has_choices(option))
            return cli_choose(option->value_name, value, field, error);
        if (!read_integer(option, value, &number, error))
            return false;
        *(int *)field = (int)number;
        return true;
    case CLI_INT64:
        return read_integer(option, value, field, error);
    case CLI_REAL:
        return parse_number(value, field, error);
    case CLI_TEXT:
        *(const char **)field = value;
        return true;
    case CLI_WORDS:
        words_add(field, "%s", value);
        return true;
    default:
        return FAIL(error, "this option has neither a parser nor a field of a known type");
    }
}

bool cli_apply(const struct cli_args *args, const struct cli_group *group, void *target,
               struct error *error)
{
    for (size_t i = 0; i < args->match_count; i++) {
        const struct cli_match *match = &args->matches[i];
        bool is_wanted = group == NULL;
        for (size_t row = 0; !is_wanted && group->options[row].long_name != NULL; row++)
            is_wanted = &group->options[row] == match->option;
        if (is_wanted && !cli_set(match->option, match->value, target, error))
            return FAIL_IN(error, "%s", cli_option_name(match->option).text);
    }
    return true;
}

/* Whether the option was given that starts a text such as "-l", "-o DIR" or "--turn". */
static bool is_given(const struct cli_args *args, const char *text)
{
    for (size_t i = 0; i < args->match_count; i++) {
        const struct cli_option *option = args->matches[i].option;
        size_t length = strlen(option->long_name);
        if (text[1] == '-' ? strcspn(text + 2, " ") == length &&
                                 strncmp(text + 2, option->long_name, length) == 0
                           : text[1] == option->short_name)
            return true;
    }
    return false;
}

bool cli_check_rules(const struct cli_args *args, struct error *error)
{
    const struct cli_option *option;
    for (size_t i = 0; (option = cli_option_at(args->command, i)) != NULL; i++)
        if (option->needs != NULL && cli_last(args, option->long_name) != NULL &&
            !is_given(args, option->needs))
            return FAIL(error, "%s needs %s", cli_option_name(option).text, option->needs);
    for (size_t i = 0; (option = cli_option_at(args->command, i)) != NULL; i++)
        if (option->conflict.with != NULL && cli_last(args, option->long_name) != NULL &&
            is_given(args, option->conflict.with))
            return FAIL(error, "%s cannot go with %s: %s", cli_option_name(option).text,
                        option->conflict.with, option->conflict.reason);
    return true;
}

static json_t *recorded_text(const char *text, char *(*redact)(const char *), bool *verbatim)
{
    char *redacted = redact != NULL ? redact(text) : redact_secrets(text);
    json_t *string = json_of_text(redacted);
    if (verbatim != NULL && strcmp(json_string_value(string), text) != 0)
        *verbatim = false;
    xfree(redacted);
    return string;
}

static json_t *recorded_words(const struct words *words, char *(*redact)(const char *),
                              bool *verbatim)
{
    json_t *array = json_array();
    for (size_t i = 0; i < words->count; i++)
        json_array_append_new(array, recorded_text(words->items[i], redact, verbatim));
    return array;
}

json_t *cli_json_text(const char *text, bool *verbatim)
{
    return recorded_text(text, NULL, verbatim);
}

json_t *cli_json_words(const struct words *words, bool *verbatim)
{
    return recorded_words(words, NULL, verbatim);
}

static json_t *json_of_choice(const char *choices, int index)
{
    for (; index > 0; index--)
        choices = strchr(choices, '|') + 1;
    return json_stringn(choices, strcspn(choices, "|"));
}

/* NULL for a field that says that its option was not given. */
static json_t *json_of_field(const struct cli_option *option, const void *field, bool *verbatim)
{
    const char *const *text = field;
    const struct words *words = field;
    switch (option->type) {
    case CLI_FLAG:
        return json_boolean(*(const bool *)field);
    case CLI_INT:
        return has_choices(option) ? json_of_choice(option->value_name, *(const int *)field)
                                   : json_integer(*(const int *)field);
    case CLI_INT64:
        return *(const int64_t *)field >= 0 ? json_integer(*(const int64_t *)field) : NULL;
    case CLI_REAL:
        return json_real(*(const double *)field);
    case CLI_TEXT:
        return *text != NULL ? cli_json_text(*text, verbatim) : NULL;
    case CLI_WORDS:
        return words->count > 0 ? recorded_words(words, option->redact, verbatim) : NULL;
    default:
        return NULL;
    }
}

void cli_record(const struct cli_command *command, const void *target, json_t *object,
                bool *verbatim)
{
    const struct cli_option *option;
    for (int place = 0, last_place = 0; place <= last_place; place++) {
        for (size_t i = 0; (option = cli_option_at(command, i)) != NULL; i++) {
            const struct cli_record *record = &option->record;
            const void *field = (const char *)target + option->offset;
            last_place = record->place > last_place ? record->place : last_place;
            if (record->key == NULL || record->place != place)
                continue;
            json_t *value;
            if (record->write != NULL)
                record->write(field, record->key, object);
            else if ((value = json_of_field(option, field, verbatim)) != NULL)
                json_object_set_new(object, record->key, value);
        }
    }
}
