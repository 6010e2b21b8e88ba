#include "runner/script/template.h"

#include <stdlib.h>

#include "runner/script/variables.h"

void template_add_variable(struct text_template *pattern, struct symbols *symbols,
                           struct span reference)
{
    struct hole *hole = APPEND(pattern->holes, pattern->hole_count);
    hole->start = pattern->text.length;
    text_add_bytes(&pattern->text, reference.start, reference.length);
    hole->end = pattern->text.length;
    hole->slot =
        symbols_variable(symbols, (struct span){reference.start + 1, reference.length - 1});
}

void template_add_sql(struct text_template *pattern, struct symbols *symbols, const char *sql)
{
    while (*sql != '\0') {
        struct span piece = {sql, strspn(sql, ":")};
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
        const struct text *value = variable_text(client, hole->slot);
        if (value == NULL)
            continue;
        text_add_bytes(filled, text + copied, hole->start - copied);
        text_add_bytes(filled, value->data, value->length);
        copied = hole->end;
    }
    text_add_bytes(filled, text + copied, pattern->text.length - copied);
    return filled->data;
}

void template_free(struct text_template *pattern)
{
    text_free(&pattern->text);
    free(pattern->holes);
    *pattern = (struct text_template){0};
}
