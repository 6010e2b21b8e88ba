/* Prints a command's table as --help text, as a man page and as words for completion. */
#include <ctype.h>
#include <string.h>

#include "cli.h"

#define WIDTH 79
#define HELP_COLUMN 30

static const struct cli_group general_group = {
    "General",
    (const struct cli_option[]){
        {.short_name = '?', .long_name = "help", .help = "show this help"},
        {.short_name = 'V', .long_name = "version", .help = "show the version"},
        {0},
    },
};

/* The command's groups and then the general one; NULL past that. */
static const struct cli_group *group_at(const struct cli_command *command, size_t index)
{
    size_t count = 0;
    while (command->groups[count] != NULL)
        count++;
    return index < count ? command->groups[index] : index == count ? &general_group : NULL;
}

/* Gives the next line of `*rest` and its length; NULL at the end. */
static const char *next_line(const char **rest, int *length)
{
    const char *line = *rest;
    if (line == NULL || *line == '\0')
        return NULL;
    *length = (int)strcspn(line, "\n");
    *rest = line + *length + (line[*length] == '\n');
    return line;
}

/* Prints words up to a newline, with the cursor at `indent`, which later lines also start at. */
static void print_wrapped(FILE *out, const char *words, int indent)
{
    int column = indent;
    while (*words != '\0' && *words != '\n') {
        int length = (int)strcspn(words, " \n");
        if (column > indent && column + 1 + length > WIDTH)
            column = fprintf(out, "\n%*s", indent, "") - 1;
        column += fprintf(out, "%s%.*s", column > indent ? " " : "", length, words);
        words += length;
        words += strspn(words, " ");
    }
    fputc('\n', out);
}

static void print_option(FILE *out, const struct cli_option *option)
{
    int column = option->short_name != 0 ? fprintf(out, "  -%c, ", option->short_name)
                                         : fprintf(out, "      ");
    column += fprintf(out, "--%s", option->long_name);
    if (option->value_name != NULL)
        column += fprintf(out, " %s", option->value_name);
    if (column + 2 > HELP_COLUMN) {
        fputc('\n', out);
        column = 0;
    }
    fprintf(out, "%*s", HELP_COLUMN - column, "");
    print_wrapped(out, option->help, HELP_COLUMN);
}

void cli_print_help(const struct cli_command *command, FILE *out)
{
    fprintf(out, "%s: %s\n\nUsage: %s %s\n", command->name, command->purpose, command->name,
            command->usage);
    for (const struct cli_topic *topic = command->commands; topic && topic->name; topic++)
        fprintf(out, "%s  %-9s%s\n", topic == command->commands ? "\nCommands:\n" : "", topic->name,
                topic->purpose);
    int length;
    for (const char *rest = command->details, *line; (line = next_line(&rest, &length));) {
        fputc('\n', out);
        print_wrapped(out, line, 0);
    }
    const struct cli_group *group;
    for (size_t i = 0; (group = group_at(command, i)) != NULL; i++) {
        fprintf(out, "\n%s:\n", group->title);
        for (const struct cli_option *option = group->options; option->long_name; option++)
            print_option(out, option);
    }
    fputs("\nExamples:\n", out);
    for (const char *rest = command->examples, *line; (line = next_line(&rest, &length));)
        fprintf(out, "  %.*s\n", length, line);
}

/* Prints text up to a newline so that troff shows it as it is, and then `after` unchanged. */
static void print_troff(FILE *out, const char *text, const char *after)
{
    fputs("\\&", out);
    for (; *text != '\0' && *text != '\n'; text++) {
        const char *escape = *text == '\\'   ? "\\e"
                             : *text == '-'  ? "\\-"
                             : *text == '\'' ? "\\(aq"
                                             : NULL;
        if (escape != NULL)
            fputs(escape, out);
        else
            fputc(*text, out);
    }
    fputs(after, out);
}

static void print_man_option(FILE *out, const struct cli_option *option)
{
    fputs(".TP\n", out);
    if (option->short_name != 0)
        fprintf(out, "\\fB\\-%c\\fR, ", option->short_name);
    fputs("\\fB\\-\\-", out);
    print_troff(out, option->long_name, "");
    if (option->value_name != NULL) {
        fputs(" \\fI", out);
        print_troff(out, option->value_name, "");
    }
    fputs("\\fR\n", out);
    print_troff(out, option->help, "\n");
}

static void print_man_heading(const struct cli_command *command, FILE *out)
{
    char page[64] = "", title[sizeof page] = "";
    for (size_t i = 0; i + 1 < sizeof page && command->name[i] != '\0'; i++) {
        page[i] = (char)(command->name[i] == ' ' ? '-' : command->name[i]);
        title[i] = (char)toupper((unsigned char)page[i]);
    }
    fprintf(out, ".TH %s 1 \"\" \"pgtally %s\"\n.nh\n.ad l\n.SH NAME\n%s \\- ", title,
            PGTALLY_VERSION, page);
    print_troff(out, command->purpose, "");
    fprintf(out, "\n.SH SYNOPSIS\n.B %s\n", command->name);
    print_troff(out, command->usage, "\n");
}

static void print_man_references(const struct cli_command *command, FILE *out)
{
    fputs(".SH SEE ALSO\n", out);
    if (command->commands == NULL)
        fputs(".BR pgtally (1),\n", out);
    for (const struct cli_topic *topic = command->commands; topic && topic->name; topic++)
        if (strcmp(topic->name, "help") != 0)
            fprintf(out, ".BR %s\\-%s (1),\n", command->name, topic->name);
    fputs(".BR pgbench (1),\nand the manual in share/doc/pgtally.\n", out);
}

void cli_print_man(const struct cli_command *command, FILE *out)
{
    print_man_heading(command, out);
    int length;
    for (const char *rest = command->details, *line; (line = next_line(&rest, &length));) {
        fputs(line == command->details ? ".SH DESCRIPTION\n" : ".PP\n", out);
        print_troff(out, line, "\n");
    }
    for (const struct cli_topic *topic = command->commands; topic && topic->name; topic++) {
        fprintf(out, "%s.TP\n.B %s\n", topic == command->commands ? ".SH COMMANDS\n" : "",
                topic->name);
        print_troff(out, topic->purpose, "\n");
    }
    fputs(".SH OPTIONS\n", out);
    const struct cli_group *group;
    for (size_t i = 0; (group = group_at(command, i)) != NULL; i++) {
        fprintf(out, ".SS %s\n", group->title);
        for (const struct cli_option *option = group->options; option->long_name; option++)
            print_man_option(out, option);
    }
    fputs(".SH EXAMPLES\n.nf\n", out);
    for (const char *rest = command->examples, *line; (line = next_line(&rest, &length));)
        print_troff(out, line, "\n");
    fputs(".fi\n", out);
    print_man_references(command, out);
}

void cli_print_words(const struct cli_command *command, FILE *out)
{
    if (command->first_operands != NULL) {
        for (const char *c = command->first_operands; *c != '\0'; c++)
            fputc(*c == '|' ? '\n' : *c, out);
        fputc('\n', out);
    }
    const struct cli_group *group;
    for (size_t i = 0; (group = group_at(command, i)) != NULL; i++) {
        for (const struct cli_option *option = group->options; option->long_name; option++) {
            const char *value = option->value_name != NULL ? option->value_name : "";
            fprintf(out, "--%s %s\n", option->long_name, value);
            if (option->short_name != 0)
                fprintf(out, "-%c %s\n", option->short_name, value);
        }
    }
}
