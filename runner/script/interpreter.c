/* One client's side of a script: its variables, and each command's work that needs no server. */
#include <math.h>
#include <stdlib.h>

#include "runner/script/expression.h"
#include "units.h"

/* Small enough to be added to a clock, in nanoseconds too. */
#define MAX_SLEEP_US (US_PER_S * 86400 * 365 * 100)

void script_client_init(struct script_client *client, const struct workload *workload,
                        const struct run_streams *streams, size_t client_id, int64_t scale)
{
    const struct symbols *symbols = workload->symbols;
    *client = (struct script_client){
        .random = streams->clients[client_id],
        .symbols = symbols,
        .values = xcalloc(symbols->slot_count, sizeof *client->values),
        .spellings = xcalloc(symbols->slot_count, sizeof *client->spellings),
        .parameters = xcalloc((size_t)symbols->most_parameters, sizeof *client->parameters),
    };
    for (size_t slot = 0; slot < symbols->slot_count; slot++)
        client->values[slot] = symbols->slots[slot].initial;
    client->values[SLOT_CLIENT_ID] = value_integer((int64_t)client_id);
    client->values[SLOT_DEFAULT_SEED] = value_integer(streams->default_seed);
    client->values[SLOT_RANDOM_SEED] = value_integer((int64_t)streams->seed);
    client->values[SLOT_SCALE] = value_integer(scale);
    for (uint32_t slot = 0; slot < symbols->slot_count; slot++)
        if (symbols->slots[slot].definition != NULL)
            variable_set_text(client, slot, symbols->slots[slot].definition);
}

static inline bool step(struct script_client *client, const struct command **position,
                        struct error *error)
{
    const struct command *command = *position;
    const struct operands *operands = command->operands;
    bool branches = command->kind == COMMAND_IF || command->kind == COMMAND_ELIF;
    if ((branches || command->kind == COMMAND_SET) &&
        !expression_run(&operands->expression, client, error))
        return false;
    bool declined = branches && !value_is_true(&client->values[operands->expression.result]);
    *position = declined ? operands->otherwise : command->next;
    return true;
}

bool script_step(struct script_client *client, const struct command **position, struct error *error)
{
    return step(client, position, error);
}

bool script_advance(struct script_client *client, const struct command **position,
                    struct error *error)
{
    while (command_is_local(*position))
        if (!step(client, position, error))
            return false;
    return true;
}

bool command_may_commit(const struct command *command, bool in_transaction)
{
    static const char *const commits[] = {"commit", "end", NULL};
    static const char *const begins[] = {"begin", "start", NULL};
    static const char *const harmless[] = {"",       "select",   "show",  "set", "table",
                                           "values", "rollback", "abort", NULL};
    if (command->kind != COMMAND_SQL)
        return command->kind != COMMAND_START_PIPELINE;
    const char *sql = command->parameterized_sql;
    bool writes = false;
    for (const char *at = sql; *at != '\0'; at = strchrnul(at, ';'), at += *at == ';') {
        if (sql_opens_with(at, commits))
            return true;
        in_transaction = in_transaction || sql_opens_with(at, begins);
        writes = writes || !sql_opens_with(at, harmless);
    }
    return !in_transaction && (writes || strchr(sql, '(') != NULL);
}

const char *script_sql(struct script_client *client, const struct command *command)
{
    return template_fill(&command->operands->pattern, client);
}

const char *const *script_parameters(struct script_client *client, const struct command *command)
{
    const struct text_template *pattern = &command->operands->pattern;
    for (size_t i = 0; i < pattern->hole_count; i++) {
        const struct text *value = variable_text(client, pattern->holes[i].slot);
        client->parameters[i] = value != NULL ? value->data : NULL;
    }
    return client->parameters;
}

bool script_store_column(struct script_client *client, const struct command *command,
                         const char *column, const char *value, struct error *error)
{
    client->buffer.length = 0;
    text_add(&client->buffer, command->operands->prefix);
    text_add(&client->buffer, column);
    struct substring name = {client->buffer.data, client->buffer.length};
    if (!symbols_check_name(name, error))
        return FAIL_IN_COMMAND(command, error, "%s; name the column with AS", error->message);
    /* A name that no script mentions can never be read, and so needs no slot. */
    uint32_t slot = symbols_find(client->symbols, name.start);
    if (slot != NO_SLOT)
        variable_set_text(client, slot, value);
    return true;
}

/* As in pgbench, a fraction is dropped, and so is anything after a number in a text. */
static bool read_sleep_length(struct script_client *client, uint32_t slot, double *length,
                              struct error *error)
{
    const struct value *value = &client->values[slot];
    if (value->type == VALUE_INTEGER) {
        *length = (double)value->integer;
        return true;
    }
    if (value->type == VALUE_DOUBLE && isfinite(value->real)) {
        *length = trunc(value->real);
        return true;
    }
    if (!variable_check_defined(client, slot, error))
        return false;
    const char *text = variable_text(client, slot)->data;
    char *end;
    *length = (double)strtoll(text, &end, 10);
    return end != text || FAIL(error, "\\sleep needs a number, but \"%.64s\" holds \"%.64s\"",
                               client->symbols->slots[slot].name, text);
}

bool script_sleep_us(struct script_client *client, const struct command *command, int64_t *sleep_us,
                     struct error *error)
{
    double length;
    if (!read_sleep_length(client, command->operands->slot, &length, error))
        return FAIL_IN_COMMAND(command, error, "%s", error->message);
    double length_us = length * (double)command->operands->unit_us;
    *sleep_us = (int64_t)fmin(fmax(length_us, 0), (double)MAX_SLEEP_US);
    return true;
}

const char *script_shell_line(struct script_client *client, const struct command *command,
                              struct error *error)
{
    const struct operands *operands = command->operands;
    for (size_t i = 0; i < operands->pattern.hole_count; i++) {
        if (!variable_check_defined(client, operands->pattern.holes[i].slot, error)) {
            source_locate(&operands->source, operands->place, error);
            return NULL;
        }
    }
    return template_fill(&operands->pattern, client);
}

bool script_store_shell_output(struct script_client *client, const struct command *command,
                               const char *output, struct error *error)
{
    if (*output == '\0')
        return FAIL_IN_COMMAND(command, error, "the shell command printed nothing");
    client->buffer.length = 0;
    text_add_bytes(&client->buffer, output, strcspn(output, "\n"));
    const char *line = client->buffer.data;
    char *end;
    long long number = strtoll(line, &end, 10);
    while (char_is_space(*end))
        end++;
    if (*end != '\0')
        return FAIL_IN_COMMAND(command, error,
                               "the shell command must print an integer, not \"%.64s\"", line);
    /* pgbench keeps only 32 bits, and scripts must give the same values here. */
    client->values[command->operands->slot] = value_integer((int32_t)number);
    return true;
}
