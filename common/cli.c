/* Parses a command line against a command's option tables, and suggests corrections for typos. */
#include "cli.h"

#include <ctype.h>
#include <string.h>

#include "redact.h"
#include "text.h"

#define LONGEST_WORD 40

/* Insertions, deletions, replacements and swaps of neighbours, ignoring case. */
static int64_t edit_distance(const char *a, const char *b)
{
    size_t a_length = strnlen(a, LONGEST_WORD);
    size_t b_length = strnlen(b, LONGEST_WORD);
    int64_t cost[LONGEST_WORD + 1][LONGEST_WORD + 1] = {{0}};
    for (size_t i = 0; i <= a_length; i++) {
        for (size_t j = 0; j <= b_length; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = (int64_t)(i + j);
                continue;
            }
            bool differ = tolower((unsigned char)a[i - 1]) != tolower((unsigned char)b[j - 1]);
            int64_t best = min_int64(cost[i - 1][j], cost[i][j - 1]) + 1;
            best = min_int64(best, cost[i - 1][j - 1] + differ);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = min_int64(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = best;
        }
    }
    return cost[a_length][b_length];
}

const char *cli_nearest(const char *word, const char *const *candidates, size_t count)
{
    const char *nearest = NULL;
    size_t length = strlen(word);
    int64_t limit = length < 5 ? 1 : length < 10 ? 2 : 3;
    int64_t least = limit + 1;
    for (size_t i = 0; i < count; i++) {
        int64_t distance = edit_distance(word, candidates[i]);
        if (length >= 3 && strstr(candidates[i], word) != NULL)
            distance = min_int64(distance, limit);
        if (distance < least) {
            least = distance;
            nearest = candidates[i];
        }
    }
    return nearest;
}

bool cli_choose(const char *choices, const char *value, int *index, struct error *error)
{
    char *copy = xstrdup(choices);
    const char **names = NULL;
    size_t count = 0;
    struct text listed = {0};
    bool found = false;
    for (char *rest = copy, *name; !found && (name = strsep(&rest, "|")) != NULL;) {
        found = strcmp(name, value) == 0;
        if (found)
            *index = (int)count;
        text_printf(&listed, "%s%s", count == 0 ? "" : rest != NULL ? ", " : " or ", name);
        *APPEND(names, count) = name;
    }
    if (!found) {
        const char *nearest = cli_nearest(value, names, count);
        if (nearest != NULL)
            text_printf(&listed, "; did you mean %s?", nearest);
        error_set(error, "\"%s\" is not one of %s", value, listed.data);
    }
    text_free(&listed);
    xfree(names);
    xfree(copy);
    return found;
}

struct parser {
    const struct cli_command *command;
    char *const *next; /* the arguments not yet read */
    char *const *end;
    struct cli_args *args;
    struct error *error;
};

const struct cli_option *cli_option_at(const struct cli_command *command, size_t index)
{
    for (const struct cli_group *const *group = command->groups; *group != NULL; group++)
        for (const struct cli_option *option = (*group)->options; option->long_name; option++)
            if (index-- == 0)
                return option;
    return NULL;
}

const struct cli_option *cli_find(const struct cli_command *command, const char *long_name)
{
    const struct cli_option *option;
    for (size_t i = 0; (option = cli_option_at(command, i)) != NULL; i++)
        if (strcmp(option->long_name, long_name) == 0)
            break;
    return option;
}

static const struct cli_option *find_short(const struct cli_command *command, char name)
{
    const struct cli_option *option;
    for (size_t i = 0; (option = cli_option_at(command, i)) != NULL; i++)
        if (option->short_name == name)
            break;
    return option;
}

const char *cli_nearest_option(const struct cli_command *command, const char *name)
{
    for (const struct cli_synonym *synonym = command->synonyms; synonym && synonym->word; synonym++)
        if (strcmp(synonym->word, name) == 0)
            return synonym->long_name;
    const char **names = NULL;
    size_t count = 0;
    for (const struct cli_option *option; (option = cli_option_at(command, count)) != NULL;)
        *APPEND(names, count) = option->long_name;
    const struct cli_option *by_letter = strlen(name) == 1 ? find_short(command, name[0]) : NULL;
    const char *nearest = by_letter ? by_letter->long_name : cli_nearest(name, names, count);
    xfree(names);
    return nearest;
}

/* `meant` is the long name to suggest, or NULL. */
static bool refuse_unknown(const struct parser *parser, const char *dashes, const char *name,
                           const char *meant)
{
    const struct cli_command *command = parser->command;
    if (meant != NULL)
        return FAIL(parser->error, "unknown option %s%s; did you mean --%s?", dashes, name, meant);
    if (command->advice != NULL)
        return FAIL(parser->error, "unknown option %s%s; %s", dashes, name, command->advice);
    return FAIL(parser->error, "unknown option %s%s; see %s --help", dashes, name, command->name);
}

static const char *guess_long(const struct cli_command *command, const char *name)
{
    static const char *const general[] = {"help", "version"};
    const char *nearest = cli_nearest(name, general, COUNT_OF(general));
    return nearest != NULL ? nearest : cli_nearest_option(command, name);
}

/* An abbreviation that once worked must keep its meaning: --b is --before, though --build came
 * later. So of several options with a prefix, that of the earliest release wins. A release that
 * adds options adds a line here. */
static size_t release_of(const struct cli_option *option)
{
    static const char *const releases[] = {
        /* 1.0.0 */
        " after aggregate-interval arm before builtin client connect continue-on-error count dbname"
        " debug define dry-run each-run exit-on-abort failures-detailed file fillfactor"
        " foreign-keys format from gate host index-tablespace init-steps initialize interval jobs"
        " json label latency-limit log log-prefix log-slower-than margin markdown max-tries measure"
        " merge no-vacuum noise output partition-method partitions percentiles port progress"
        " progress-timestamp protocol quiet random-seed rate report-per-command resume rounds"
        " sampling-rate scale script select-only server-stats seventh-column shard show-script"
        " skip-bad-rows skip-some-updates start-at tablespace threads time title to transactions"
        " unlogged-tables username vacuum-all vary verbose-errors warmup ",
    };
    char *word = xformat(" %s ", option->long_name);
    size_t release = 0;
    while (release < COUNT_OF(releases) && strstr(releases[release], word) == NULL)
        release++;
    xfree(word);
    return release;
}

/* The option that `name` spells or abbreviates; NULL after filling the error. */
static const struct cli_option *find_long(const struct parser *parser, const char *name)
{
    const struct cli_option *found = cli_find(parser->command, name);
    if (found != NULL)
        return found;
    const struct cli_option *option;
    const struct cli_option *rival = NULL;
    for (size_t i = 0; (option = cli_option_at(parser->command, i)) != NULL; i++) {
        if (!starts_with(option->long_name, name))
            continue;
        if (found == NULL || release_of(option) < release_of(found)) {
            found = option;
            rival = NULL;
        } else if (rival == NULL && release_of(option) == release_of(found)) {
            rival = option;
        }
    }
    if (found == NULL)
        refuse_unknown(parser, "--", name, guess_long(parser->command, name));
    if (rival == NULL)
        return found;
    error_set(parser->error, "option --%s is ambiguous: it could be --%s or --%s", name,
              found->long_name, rival->long_name);
    return NULL;
}

/* Records an option; `value` is the text joined to it, if any. */
static bool add_match(struct parser *parser, const struct cli_option *option, const char *value)
{
    if (option->value_name == NULL && value != NULL)
        return FAIL(parser->error, "option --%s takes no value", option->long_name);
    if (option->value_name != NULL && value == NULL) {
        if (parser->next == parser->end)
            return FAIL(parser->error, "option --%s needs a value: %s", option->long_name,
                        option->value_name);
        value = *parser->next++;
    }
    *APPEND(parser->args->matches, parser->args->match_count) = (struct cli_match){option, value};
    return true;
}

static bool parse_long(struct parser *parser, const char *word)
{
    size_t length = strcspn(word, "= ");
    char *name = xstrndup(word, length);
    const struct cli_option *option = find_long(parser, name);
    xfree(name);
    if (option != NULL && word[length] == ' ')
        return FAIL(
            parser->error,
            "option --%s and its value must be two arguments, or joined by =", option->long_name);
    return option != NULL && add_match(parser, option, word[length] ? word + length + 1 : NULL);
}

static bool parse_short(struct parser *parser, const char *letters)
{
    for (const char *c = letters; *c != '\0'; c++) {
        const struct cli_option *option = find_short(parser->command, *c);
        if (option == NULL && cli_find(parser->command, letters) != NULL)
            return refuse_unknown(parser, "-", letters, letters);
        if (option == NULL)
            return refuse_unknown(parser, "-", (char[]){*c, '\0'}, NULL);
        if (option->value_name != NULL)
            return add_match(parser, option, c[1] != '\0' ? c + 1 : NULL);
        if (!add_match(parser, option, NULL))
            return false;
    }
    return true;
}

static bool answer(const struct cli_command *command, const char *word)
{
    if (strcmp(word, "--help") == 0 || strcmp(word, "-?") == 0 ||
        (strcmp(word, "-h") == 0 && find_short(command, 'h') == NULL))
        cli_print_help(command, stdout);
    else if (strcmp(word, "--help=man") == 0)
        cli_print_man(command, stdout);
    else if (strcmp(word, "--help=words") == 0)
        cli_print_words(command, stdout);
    else if (strcmp(word, "--version") == 0 || strcmp(word, "-V") == 0)
        printf("%.*s %s\n", (int)strcspn(command->name, " "), command->name, PGTALLY_VERSION);
    else
        return false;
    return true;
}

enum cli_status cli_parse(const struct cli_command *command, int argc, char *const *argv,
                          struct cli_args *args, struct error *error)
{
    struct parser parser = {command, argv + (argc > 0), argv + argc, args, error};
    enum cli_status status = CLI_RUN;
    bool after_dashes = false;
    *args = (struct cli_args){.command = command};
    while (status == CLI_RUN && parser.next != parser.end) {
        const char *word = *parser.next++;
        if (after_dashes || word[0] != '-' || word[1] == '\0') {
            *APPEND(args->operands, args->operand_count) = word;
            args->operands_before_dashes += !after_dashes;
        } else if (strcmp(word, "--") == 0) {
            after_dashes = true;
        } else if (answer(command, word)) {
            status = CLI_ANSWERED;
        } else if (!(word[1] == '-' ? parse_long(&parser, word + 2)
                                    : parse_short(&parser, word + 1))) {
            status = CLI_ERROR;
        }
    }
    if (status != CLI_RUN)
        cli_args_free(args);
    return status;
}

char *cli_command_line(const struct cli_args *args)
{
    struct text line = {0};
    text_add(&line, args->command->name);
    for (size_t i = 0; i < args->operands_before_dashes; i++)
        redact_add_argument(&line, args->operands[i]);
    for (size_t i = 0; i < args->match_count; i++) {
        const struct cli_option *option = args->matches[i].option;
        const char *value = args->matches[i].value;
        text_printf(&line, " --%s", option->long_name);
        if (value != NULL)
            redact_add_argument(&line, option->redact != NULL ? option->redact(value) : value);
    }
    if (args->operand_count > args->operands_before_dashes)
        text_add(&line, " --");
    for (size_t i = args->operands_before_dashes; i < args->operand_count; i++)
        redact_add_argument(&line, args->operands[i]);
    return text_take(&line);
}

void cli_args_free(struct cli_args *args)
{
    xfree(args->matches);
    xfree(args->operands);
    *args = (struct cli_args){0};
}

const struct cli_match *cli_last(const struct cli_args *args, const char *long_name)
{
    for (size_t i = args->match_count; i-- > 0;)
        if (strcmp(args->matches[i].option->long_name, long_name) == 0)
            return &args->matches[i];
    return NULL;
}

struct short_text cli_option_name(const struct cli_option *option)
{
    struct short_text name;
    if (option->short_name != 0)
        snprintf(name.text, sizeof name.text, "-%c/--%s", option->short_name, option->long_name);
    else
        snprintf(name.text, sizeof name.text, "--%s", option->long_name);
    return name;
}
