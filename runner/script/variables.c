#include "runner/script/expression.h"

struct symbols *symbols_create(void)
{
    static const char *const automatic[] = {
        [SLOT_CLIENT_ID] = "client_id",
        [SLOT_DEFAULT_SEED] = "default_seed",
        [SLOT_RANDOM_SEED] = "random_seed",
        [SLOT_SCALE] = "scale",
    };
    struct symbols *symbols = xcalloc(1, sizeof *symbols);
    for (size_t i = 0; i < COUNT_OF(automatic); i++)
        symbols_variable(symbols, (struct substring){automatic[i], strlen(automatic[i])});
    return symbols;
}

uint32_t symbols_add(struct symbols *symbols, struct value initial)
{
    APPEND(symbols->slots, symbols->slot_count)->initial = initial;
    return (uint32_t)(symbols->slot_count - 1);
}

uint32_t symbols_find(const struct symbols *symbols, const char *name)
{
    size_t number = name_index_find(&symbols->variables, name);
    return number != SIZE_MAX ? symbols->variable_slots[number] : NO_SLOT;
}

uint32_t symbols_variable(struct symbols *symbols, struct substring name)
{
    char *copy = xstrndup(name.start, name.length);
    size_t number = name_index_add(&symbols->variables, copy);
    xfree(copy);
    if (number == symbols->variable_count) {
        uint32_t slot = symbols_add(symbols, (struct value){.type = VALUE_UNDEFINED});
        symbols->slots[slot].name = symbols->variables.names[number];
        *APPEND(symbols->variable_slots, symbols->variable_count) = slot;
    }
    return symbols->variable_slots[number];
}

bool symbols_check_name(struct substring name, struct error *error)
{
    if (char_starts_name(*name.start) && source_skip_name(name.start) == name.start + name.length)
        return true;
    return FAIL(error,
                "invalid variable name \"%.*s\": use letters, digits and underscores, and do not "
                "start with a digit",
                WORD_SHOWN(name));
}

static void set_spelling(struct script_client *client, uint32_t slot, const char *text,
                         size_t length)
{
    client->spellings[slot].length = 0;
    text_add_bytes(&client->spellings[slot], text, length);
    client->values[slot].spelled = true;
}

void variable_set_text(struct script_client *client, uint32_t slot, const char *text)
{
    client->values[slot].type = VALUE_TEXT;
    set_spelling(client, slot, text, strlen(text));
}

const struct text *variable_text(struct script_client *client, uint32_t slot)
{
    const struct value *value = &client->values[slot];
    if (value->type == VALUE_UNDEFINED)
        return NULL;
    if (!value->spelled) {
        char spelling[VALUE_SPELLING_SIZE];
        set_spelling(client, slot, spelling, value_spell(value, spelling));
    }
    return &client->spellings[slot];
}

bool variable_check_defined(const struct script_client *client, uint32_t slot, struct error *error)
{
    if (client->values[slot].type != VALUE_UNDEFINED)
        return true;
    return FAIL(error, "undefined variable \"%.64s\"; set it with \\set or -D",
                client->symbols->slots[slot].name);
}

bool variable_give_type(struct script_client *client, uint32_t slot, struct error *error)
{
    if (client->values[slot].type != VALUE_TEXT)
        return variable_check_defined(client, slot, error);
    const char *text = client->spellings[slot].data;
    struct value typed;
    if (!value_from_text(text, &typed))
        return FAIL(error,
                    "variable \"%.64s\" holds \"%.64s\", which is not a number in range, a boolean "
                    "or NULL",
                    client->symbols->slots[slot].name, text);
    typed.spelled = true;
    client->values[slot] = typed;
    return true;
}

void template_add_variable(struct text_template *pattern, struct symbols *symbols,
                           struct substring reference)
{
    struct hole *hole = APPEND(pattern->holes, pattern->hole_count);
    hole->start = pattern->text.length;
    text_add_bytes(&pattern->text, reference.start, reference.length);
    hole->end = pattern->text.length;
    hole->slot =
        symbols_variable(symbols, (struct substring){reference.start + 1, reference.length - 1});
}

void template_add_sql(struct text_template *pattern, struct symbols *symbols, const char *sql)
{
    while (*sql != '\0') {
        struct substring piece = {sql, strspn(sql, ":")};
        if (piece.length == 1 && char_starts_name(sql[1])) {
            piece.length = (size_t)(source_skip_name(sql + 1) - sql);
            template_add_variable(pattern, symbols, piece);
        } else {
            piece.length += strcspn(sql + piece.length, ":");
            text_add_bytes(&pattern->text, sql, piece.length);
        }
        sql += piece.length;
    }
}

char *template_with_parameters(const struct text_template *pattern)
{
    struct text sql = {0};
    size_t copied = 0;
    for (size_t i = 0; i < pattern->hole_count; i++) {
        text_add_bytes(&sql, pattern->text.data + copied, pattern->holes[i].start - copied);
        text_printf(&sql, "$%zu", i + 1);
        copied = pattern->holes[i].end;
    }
    text_add(&sql, pattern->text.data + copied);
    return text_take(&sql);
}

const char *template_fill(const struct text_template *pattern, struct script_client *client)
{
    const char *text = pattern->text.data;
    if (pattern->hole_count == 0)
        return text;
    struct text *filled = &client->buffer;
    filled->length = 0;
    size_t copied = 0;
    for (size_t i = 0; i < pattern->hole_count; i++) {
        const struct hole *hole = &pattern->holes[i];
        if (client->values[hole->slot].type == VALUE_UNDEFINED)
            continue;
        const struct text *value = variable_text(client, hole->slot);
        text_add_bytes(filled, text + copied, hole->start - copied);
        text_add_bytes(filled, value->data, value->length);
        copied = hole->end;
    }
    text_add_bytes(filled, text + copied, pattern->text.length - copied);
    return filled->data;
}
