#include "analyze/readers/saved/saved.h"

#include <ctype.h>
#include <stdlib.h>

#include "analyze/model/factor.h"
#include "redact.h"

#define MAX_COMMAND_BYTES 8192
#define BUILTIN_PREFIX "<builtin"

/* Whether any word of the text before `end` is one of `list`, which has spaces around each. */
static bool has_word_of(const char *text, const char *end, const char *list)
{
    while (text < end) {
        size_t length = strcspn(text, " /");
        for (const char *word = list; length > 0 && word[1] != '\0'; word = strchr(word + 1, ' '))
            if (strncmp(word + 1, text, length) == 0 && word[1 + length] == ' ')
                return true;
        text += length + 1;
    }
    return false;
}

#define REMOTE_WRAPPERS " docker docker-compose podman nerdctl kubectl oc ssh lxc "
#define LOCAL_WRAPPERS " sudo su runuser nice nohup numactl taskset chrt perf timeout stdbuf env "

/* Whether the word at `start` stands where a shell expects a command, as in "$ pgbench", "do
 * pgbench", "PGPORT=5433 pgbench" and "sudo -u postgres pgbench", and not in a sentence such as "I
 * ran pgbench". */
static bool is_in_command_position(const char *text, const char *start)
{
    if (start > text && strchr("`\"'", start[-1]) != NULL)
        return true;
    while (start > text && start[-1] != ' ')
        start--;
    const char *end = start;
    while (end > text && end[-1] == ' ')
        end--;
    const char *word = end;
    while (word > text && word[-1] != ' ')
        word--;
    return end == text || strchr("$#%>;+&|:]!*", end[-1]) != NULL || (end[-1] & 0x80) != 0 ||
           *word == '-' || memchr(word, '=', (size_t)(end - word)) != NULL ||
           memmem(text, (size_t)(end - text), "$ ", 2) != NULL ||
           has_word_of(word, end, " do then time exec ") ||
           has_word_of(text, end, REMOTE_WRAPPERS) || has_word_of(text, end, LOCAL_WRAPPERS);
}

static bool starts_with_option(const char *text)
{
    return text[0] == '-' && isalpha((unsigned char)text[1 + (text[1] == '-')]);
}

/* What follows the program's name, if the word at `start` is that; else NULL. */
static const char *arguments_after(const char *text, const char *start)
{
    if (start > text && strchr(" /\\`\"'$>#", start[-1]) == NULL)
        return NULL;
    const char *rest = start + strlen("pgbench");
    if (starts_with(rest, ".exe"))
        rest += 4 + (rest[4] == '"');
    if (*rest != ' ' && *rest != '\0')
        return NULL;
    rest += strspn(rest, " ");
    const char *second = rest + strcspn(rest, " ");
    second += strspn(second, " ");
    if (starts_with_option(rest) || strcmp(rest, "\\") == 0)
        return rest;
    /* A database's name may come first, or alone; but a container may be named pgbench too. */
    bool after_prompt = start - text >= 2 && starts_with(start - 2, "$ ");
    if (starts_with(rest, "pgbench ") && !after_prompt)
        return NULL;
    return (starts_with_option(second) && is_in_command_position(text, start)) ||
                   (after_prompt && (*second == '\0' || *rest == '$'))
               ? rest
               : NULL;
}

/* In prose, "pgbench -C is slow" only mentions an option, while "I ran pgbench -c 8 -T 60" gives a
 * command. */
static bool has_two_options(const char *arguments)
{
    const char *next = strstr(arguments, " -");
    return next != NULL && starts_with_option(next + 1);
}

bool saved_command_find(const char *text, struct saved_command *command)
{
    const char *found = NULL;
    const char *arguments = NULL;
    for (const char *start = text; (start = strstr(start, "pgbench")) != NULL; start++) {
        /* Of several commands on a line, the last gives the result below. */
        bool is_next = found == NULL || strcspn(found, ";&") < (size_t)(start - found) ||
                       (found - text >= 7 && starts_with(found - 7, "--name "));
        const char *rest = is_next ? arguments_after(text, start) : NULL;
        if (rest != NULL && (is_in_command_position(text, start) || has_two_options(rest))) {
            found = start;
            arguments = rest;
        }
    }
    if (found == NULL)
        return false;
    char quote[2] = {0};
    if (found > text && strchr("`\"'", found[-1]) != NULL)
        quote[0] = found[-1];
    *command = (struct saved_command){
        .typed = xstrndup(arguments, strcspn(arguments, quote)),
        .in_sentence = !is_in_command_position(text, found),
        .elsewhere = has_word_of(text, found, REMOTE_WRAPPERS),
    };
    return true;
}

bool saved_command_continue(struct saved_command *command, const char *line)
{
    size_t length = strlen(command->typed);
    bool escaped = length > 0 && command->typed[length - 1] == '\\';
    line += strspn(line, " >");
    /* Mail programs wrap without a backslash, also between an option and its value. */
    bool awaits_value = length >= 3 && starts_with(command->typed + length - 3, " -") &&
                        strchr("bcDfhjLMpPRstTU", command->typed[length - 1]) != NULL;
    if (length > MAX_COMMAND_BYTES || !(escaped || awaits_value || starts_with_option(line)))
        return false;
    char *joined = xformat("%.*s %s", (int)(length - escaped), command->typed, line);
    xfree(command->typed);
    command->typed = joined;
    return true;
}

/* Moves past the next word and gives it without its quotes; NULL where the command ends. */
static char *next_word(const char **cursor)
{
    static const char *const endings[] = {"2>", "1>", "->", "-->", "=>", "==>", "- ", "-- ", "= "};
    const char *c = *cursor + strspn(*cursor, " ");
    if (*c == '\0' || strchr(";|&<>#\\():", *c) != NULL || (*c & 0x80) != 0)
        return NULL;
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (starts_with(c, endings[i]))
            return NULL;
    struct text word = {0};
    for (char quote = 0; *c != '\0' && (quote != 0 || strchr(" ;|<>", *c) == NULL); c++) {
        if (*c == quote)
            quote = 0;
        else if (quote == 0 && (*c == '\'' || *c == '"'))
            quote = *c;
        else if (quote == 0 && strchr(":,.)", *c) != NULL && (c[1] == ' ' || c[1] == '\0') &&
                 word.length > 0 && c[-1] != '.')
            break;
        else
            text_add_char(&word, *c);
    }
    *cursor = *c != '\0' && strchr(":,.)", *c) != NULL ? "" : c;
    return text_take(&word);
}

/* Long options and their letters. "U" also stands for those that have no letter: their values tell
 * no factor, but must be passed over. */
static const struct {
    const char *name;
    char letter;
} long_options[] = {
    {"builtin", 'b'},
    {"client", 'c'},
    {"clients", 'c'},
    {"connect", 'C'},
    {"define", 'D'},
    {"file", 'f'},
    {"initialize", 'i'},
    {"jobs", 'j'},
    {"latency-limit", 'L'},
    {"protocol", 'M'},
    {"skip-some-updates", 'N'},
    {"rate", 'R'},
    {"scale", 's'},
    {"select-only", 'S'},
    {"time", 'T'},
    {"transactions", 't'},
    {"progress", 'P'},
    {"host", 'h'},
    {"port", 'p'},
    {"username", 'U'},
    {"dbname", 'U'},
    {"log-prefix", 'U'},
    {"aggregate-interval", 'U'},
    {"max-tries", 'U'},
    {"random-seed", 'U'},
    {"sampling-rate", 'U'},
};

static const struct {
    char letter;
    const char *factor;
    const char *otherwise; /* pgbench's default */
} factor_options[] = {
    {'c', FACTOR_CLIENT, "1"},
    {'j', FACTOR_JOBS, "1"},
    {'M', FACTOR_PROTOCOL, "simple"},
    {'R', FACTOR_RATE, "off"},
    {'s', FACTOR_SCALE, NULL},
    {'T', FACTOR_TIME, NULL},
    {'C', FACTOR_CONNECT, "off"},
    {'L', FACTOR_LATENCY_LIMIT, "off"},
    {'f', FACTOR_WORKLOAD, "<builtin: TPC-B (sort of)>"},
};

static bool takes_value(char letter)
{
    return letter != '\0' && strchr("bcDfFhIjLMpPRstTU", letter) != NULL;
}

static bool is_variable(const char *value)
{
    return strpbrk(value, "${`[") != NULL || strstr(value, "...") != NULL;
}

static char *workload_of(char letter, const char *value)
{
    static const char *const builtins[][2] = {{"tpcb-like", "TPC-B (sort of)"},
                                              {"simple-update", "simple update"},
                                              {"select-only", "select only"}};
    size_t length = strcspn(value, "@");
    if (letter == 'f')
        return xstrndup(value, length);
    for (size_t i = 0; i < COUNT_OF(builtins); i++)
        if (length > 0 && strncmp(builtins[i][0], value, length) == 0)
            return xformat(BUILTIN_PREFIX ": %s>", builtins[i][1]);
    return NULL;
}

/* The value as a factor holds it, or NULL if it is not known. */
static const char *factor_value(char letter, const char *value)
{
    if (is_variable(value))
        return NULL;
    if (letter == 'b' || letter == 'f')
        return workload_of(letter, value);
    if (letter == 'M' || letter == 'C')
        return isalpha((unsigned char)*value) ? value : NULL;
    char *end = NULL;
    double number = strtod(value, &end);
    return *end == '\0' && isfinite(number) && number > 0 ? xformat("%.15g", number) : NULL;
}

static void take_definition(struct saved_command *command, const char *definition)
{
    char *safe = redact_secrets(definition);
    const char *value = strchr(safe, '=');
    if (value != NULL && !is_variable(safe))
        pairs_set(&command->given, xformat(FACTOR_DEFINE_PREFIX "%.*s", (int)(value - safe), safe),
                  value + 1);
}

static void take_option(struct saved_command *command, char letter, const char *value)
{
    command->initializes |= letter == 'i';
    if (letter == 'D')
        take_definition(command, value);
    if (letter == 'C')
        value = "on";
    if (letter == 'S' || letter == 'N') {
        value = letter == 'S' ? "select-only" : "simple-update";
        letter = 'b';
    }
    for (size_t i = 0; i < COUNT_OF(factor_options); i++) {
        const char *factor = factor_options[i].factor;
        if (factor_options[i].letter != (letter == 'b' ? 'f' : letter))
            continue;
        bool is_another =
            factor_options[i].letter == 'f' && pairs_get(&command->defaults, factor) == NULL;
        pairs_set(&command->given, factor,
                  is_another ? "multiple scripts" : factor_value(letter, value));
        pairs_set(&command->defaults, factor, NULL);
    }
}

/* Gives the option whose value is the next word, or 0. pgbench takes any unique abbreviation. */
static char take_long_option(struct saved_command *command, const char *word)
{
    size_t length = strcspn(word, "=");
    for (size_t i = 0; length >= 3 && i < COUNT_OF(long_options); i++) {
        char letter = long_options[i].letter;
        if (strncmp(long_options[i].name, word, length) != 0 || strcmp(word, "log") == 0)
            continue;
        if (takes_value(letter) && word[length] == '\0')
            return letter;
        take_option(command, letter, word + length + (word[length] == '='));
        break;
    }
    return 0;
}

/* Takes a word such as "-nSc8" without its dash, and returns the option whose value is the next
 * word, or 0. Only from version 17 on does -d have a value; either way, the rest of its word is of
 * no interest. */
static char take_short_options(struct saved_command *command, const char *letters)
{
    for (; *letters != '\0' && !takes_value(*letters); letters++) {
        if (*letters == 'd')
            return 0;
        take_option(command, *letters, "");
    }
    if (*letters == '\0' || letters[1] == '\0')
        return *letters;
    take_option(command, *letters, letters + 1);
    return 0;
}

/* False if the command may have further options, as "pgbench $OPTIONS -c 8" may. */
static bool take_words(struct saved_command *command, struct words *words)
{
    bool whole = !command->in_sentence;
    char awaiting = 0;
    const char *cursor = command->typed;
    for (char *word; (word = next_word(&cursor)) != NULL; xfree(word)) {
        char letter = awaiting;
        awaiting = 0;
        if (letter != 0) {
            take_option(command, letter, word);
        } else if (word[0] == '-') {
            awaiting = (char)(word[1] == '-' ? take_long_option(command, word + 2)
                                             : take_short_options(command, word + 1));
        } else if (command->in_sentence) {
            cursor = "";
            continue;
        } else if (word[0] == '$' || word[0] == '[' || word[0] == '.') {
            whole = false;
        }
        words_add(words, "%s", word);
    }
    return whole && awaiting == 0 && strchr(cursor, '\\') == NULL;
}

void saved_command_parse(struct saved_command *command, const struct saved_command *earlier)
{
    for (size_t i = 0; i < COUNT_OF(factor_options); i++)
        pairs_set(&command->defaults, factor_options[i].factor, factor_options[i].otherwise);
    struct words words = {0};
    if (!take_words(command, &words))
        pairs_free(&command->defaults);
    command->shown = redact_command_line("pgbench", (int)words.count, words.items);
    words_free(&words);

    const char *clients = pairs_get(&command->given, FACTOR_CLIENT);
    const char *jobs = pairs_get(&command->given, FACTOR_JOBS);
    if (clients == NULL)
        clients = pairs_get(&command->defaults, FACTOR_CLIENT);
    /* pgbench starts no more threads than clients. */
    if (clients != NULL && jobs != NULL && strtod(jobs, NULL) > strtod(clients, NULL))
        pairs_set(&command->given, FACTOR_JOBS, clients);
    command->initial_scale = command->initializes ? pairs_get(&command->given, FACTOR_SCALE)
                             : earlier != NULL    ? earlier->initial_scale
                                                  : NULL;
}

static bool is_builtin(const char *workload)
{
    return workload != NULL && starts_with(workload, BUILTIN_PREFIX);
}

/* Whether the run's output shows other values than these, so that the command was not this run's.
 * Three differences do not count: people shorten the paths of scripts, built-in scripts ignore -s,
 * and the latency limit is printed rounded. */
static bool contradicts(const struct pairs *factors, const struct run *run)
{
    for (size_t i = 0; i < factors->count; i++) {
        const struct pair *factor = &factors->items[i];
        const char *known = factor_text(run, factor->name);
        if (known == NULL || strcmp(known, factor->value) == 0 ||
            strcmp(factor->name, FACTOR_SCALE) == 0)
            continue;
        if (strcmp(factor->name, FACTOR_WORKLOAD) == 0 && !is_builtin(known))
            continue;
        if (strcmp(factor->name, FACTOR_LATENCY_LIMIT) == 0 &&
            fabs(strtod(known, NULL) - strtod(factor->value, NULL)) < 0.051)
            continue;
        return true;
    }
    return false;
}

static void supply(const struct pairs *factors, struct run *run)
{
    for (size_t i = 0; i < factors->count; i++)
        if (factor_text(run, factors->items[i].name) == NULL)
            factor_set_text(run, factors->items[i].name, factors->items[i].value);
}

void saved_command_report(const struct saved_command *command, bool throttled, struct run *run)
{
    if (command->initializes || contradicts(&command->given, run))
        return;
    run->provenance.command = xstrdup(command->shown);
    bool had_scale = factor_text(run, FACTOR_SCALE) != NULL;
    /* A command that lacks one option of the run's was shortened, and may lack others. */
    if (!contradicts(&command->defaults, run) &&
        !(throttled && pairs_get(&command->defaults, FACTOR_RATE) != NULL))
        supply(&command->defaults, run);
    supply(&command->given, run);
    if (!had_scale && command->initial_scale != NULL &&
        is_builtin(factor_text(run, FACTOR_WORKLOAD)))
        factor_set_text(run, FACTOR_SCALE, command->initial_scale);
}
