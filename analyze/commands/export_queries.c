/* pgtally export queries: a log's costliest statements that only read, as query files. */
#include "analyze/commands/command.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "analyze/readers/server_log/server_log.h"
#include "files.h"
#include "run_directory.h"

#define MOST_NAMED_TABLES 3
#define LONGEST_NAME_PART 30

static int by_draw(const void *left, const void *right)
{
    const struct execution *a = left;
    const struct execution *b = right;
    return (a->draw > b->draw) - (a->draw < b->draw);
}

/* The statements of all logs, costliest first. Their shares are of all time. */
static struct breakdown statements_of(const struct runs *runs)
{
    const struct run **logs = xcalloc(runs->count, sizeof(struct run *));
    for (size_t i = 0; i < runs->count; i++)
        logs[i] = &runs->items[i];
    struct matches matches =
        breakdown_match(BY_LOGGED_STATEMENT, logs, runs->count, SCRIPTS_BY_NAME);
    struct breakdown all = {xcalloc(matches.count, sizeof(struct entry)), matches.count, true};
    double total_us = 0;
    for (size_t i = 0; i < matches.count; i++) {
        struct entry *sum = &all.items[i];
        *sum = (struct entry){.name = matches.items[i].first->name};
        for (size_t log = 0; log < runs->count; log++) {
            const struct entry *entry = matches.items[i].entries[log];
            if (entry == NULL)
                continue;
            sum->share += entry->latency.mean_us * (double)entry->count;
            sum->most_unnamed_us += entry->most_unnamed_us;
            entry_add_executions(sum, entry);
        }
        total_us += sum->share;
    }
    for (size_t i = 0; total_us > 0 && i < all.count; i++)
        all.items[i].share /= total_us;
    breakdown_sort_by_share(&all);
    return all;
}

static char *name_part(const char *at, const char *end)
{
    struct text part = {0};
    for (; at < end && part.length < LONGEST_NAME_PART; at++)
        if (isalnum((unsigned char)*at) || *at == '_')
            text_add_char(&part, (char)tolower((unsigned char)*at));
    return text_take(&part);
}

/* "-orders-items" for a shape that reads those tables; without any, its first two names. */
static char *title_of(const char *shape)
{
    struct sql_scanner scanner = {.at = shape, .end = shape + strlen(shape)};
    struct words tables = {0};
    struct words first = {0};
    for (bool expects_table = false; scanner.at < scanner.end;) {
        const char *at = scanner.at;
        enum sql_token token = sql_take_token(&scanner);
        if (token == SQL_SPACE || *at == '.' || *scanner.at == '.')
            continue; /* also a schema's name */
        char *word = name_part(at, scanner.at);
        if (same_text(word, "lateral") || same_text(word, "only"))
            continue;
        if (*word != '\0' && expects_table && !words_have(&tables, word))
            words_add(&tables, "%s", word);
        if (*word != '\0' && token != SQL_CONSTANT && first.count < 2)
            words_add(&first, "%s", word);
        expects_table = token == SQL_WORD && (same_text(word, "from") || same_text(word, "join"));
    }
    struct words parts = tables.count > 0 ? tables : first;
    struct text title = {0};
    for (size_t i = 0; i < parts.count && i < MOST_NAMED_TABLES; i++)
        text_printf(&title, "-%s", parts.items[i]);
    return text_take(&title);
}

/* Executions that are all alike are written once. */
static char *file_text(struct entry *statement, size_t *count)
{
    struct execution *executions = statement->executions;
    qsort(executions, statement->execution_count, sizeof *executions, by_draw);
    *count = (size_t)min_int64((int64_t)statement->execution_count, SAMPLED_EXECUTIONS);
    bool differ = false;
    for (size_t i = 1; i < *count; i++)
        differ |= !same_text(executions[i].sql, executions[0].sql);
    *count = differ ? *count : 1;
    struct text text = {0};
    for (size_t i = 0; i < *count; i++)
        text_printf(&text, "%s%s", i > 0 ? NEXT_EXECUTION "\n" : "", executions[i].sql);
    return text_take(&text);
}

static bool make_private_folder(const char *path, struct error *error)
{
    struct words names = {0};
    if (!directory_make_path(path, NULL, error) || !directory_list(path, &names, error))
        return false;
    if (names.count > 0)
        return FAIL(error, "%s is not empty; give -o a new directory, or remove that one", path);
    return chmod(path, S_IRWXU) == 0 ||
           FAIL(error, "cannot make %s private: %s", path, strerror(errno));
}

/* Writes the statements, and prints a line for each. */
static bool write_files(struct breakdown chosen, const char *folder, struct error *error)
{
    umask(S_IRWXG | S_IRWXO);
    if (!make_private_folder(folder, error))
        return false;
    printf("of time  executions saved  file\n");
    int digits = snprintf(NULL, 0, "%02zu", chosen.count);
    for (size_t i = 0; i < chosen.count; i++) {
        size_t count;
        char *name = xformat("%0*zu%s.sql", digits, i + 1, title_of(chosen.items[i].name));
        if (!file_replace_text(xformat("%s/%s", folder, name), file_text(&chosen.items[i], &count),
                               error))
            return false;
        printf("%6.1f%%  %16zu  %s\n", 100 * chosen.items[i].share, count, name);
    }
    return true;
}

static const char *why_left_out(const struct entry *statement)
{
    if (statement->execution_count > 0)
        return "rank below --count";
    if (statement->most_unnamed_us > 0)
        return "are too many and too cheap to be told apart";
    return statement->obstacle != NULL ? statement->obstacle
                                       : "have no execution with its text in the log";
}

bool export_queries(const struct runs *runs, const char *folder, size_t wanted, struct error *error)
{
    for (size_t i = 0; i < runs->count; i++)
        if (runs->items[i].breakdowns[BY_LOGGED_STATEMENT].count == 0)
            return FAIL(error, "%s has no statements of a server's log", runs->items[i].source);
    struct breakdown all = statements_of(runs);
    struct breakdown chosen = {0};
    struct breakdown left_out = {0};
    struct name_index reasons = {0};
    double chosen_share = 0;
    for (const struct entry *statement = all.items; statement < END_OF(all.items, all.count);
         statement++) {
        if (statement->execution_count > 0 && chosen.count < wanted) {
            *APPEND(chosen.items, chosen.count) = *statement;
            chosen_share += statement->share;
            continue;
        }
        size_t reason = name_index_add(&reasons, why_left_out(statement));
        if (reason >= left_out.count)
            APPEND(left_out.items, left_out.count)->name = why_left_out(statement);
        left_out.items[reason].share += statement->share;
    }
    if (chosen.count > 0 && !write_files(chosen, folder, error))
        return false;
    breakdown_sort_by_share(&left_out);
    for (size_t i = 0; i < left_out.count; i++)
        printf("%sLeft out: statements that %s (%.1f%% of the time)\n",
               i == 0 && chosen.count > 0 ? "\n" : "", left_out.items[i].name,
               100 * left_out.items[i].share);
    if (chosen.count == 0)
        return FAIL(
            error,
            "no statement only reads and is logged whole with its values, so nothing was written");
    printf("\nThe files in %s cover %.1f%% of the time. Unlike any other output of pgtally,\n"
           "they hold real values from the log, so only you can read them.\n"
           "Look through them before they run: a function of your own may write.\n",
           folder, 100 * chosen_share);
    return true;
}
