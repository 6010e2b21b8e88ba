#include <jansson.h>

#include "text.h"

json_t *json_of_text(const char *text)
{
    json_t *string = text != NULL ? json_string(text) : json_null();
    if (string != NULL)
        return string;
    char *repaired = utf8_repaired(text);
    string = json_string(repaired);
    xfree(repaired);
    return string;
}

json_t *json_of_words(const struct words *words)
{
    json_t *array = json_array();
    for (size_t i = 0; i < words->count; i++)
        json_array_append_new(array, json_of_text(words->items[i]));
    return array;
}

json_t *json_of_settings(const struct pairs *settings)
{
    json_t *object = json_object();
    for (size_t i = 0; i < settings->count; i++) {
        char *name = utf8_repaired(settings->items[i].name);
        json_object_set_new(object, name, json_of_text(settings->items[i].value));
        xfree(name);
    }
    return object;
}

bool words_add_json(struct words *words, const json_t *array)
{
    size_t expected = words->count + json_array_size(array);
    for (size_t i = 0; i < json_array_size(array); i++)
        if (json_is_string(json_array_get(array, i)))
            words_add(words, "%s", json_string_value(json_array_get(array, i)));
    return json_is_array(array) && words->count == expected;
}

static int append_bytes(const char *bytes, size_t length, void *text)
{
    text_add_bytes(text, bytes, length);
    return 0;
}

char *json_as_line(const json_t *value, size_t flags)
{
    struct text text = {0};
    json_dump_callback(value, append_bytes, &text, flags);
    text_add_char(&text, '\n');
    return text_take(&text);
}
