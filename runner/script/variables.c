#include "runner/script/variables.h"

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
