#include "text.h"

#include <stdio.h>
#include <string.h>

static void reserve(struct text *text, size_t more)
{
    size_t needed = text->length + more + 1;
    if (text->data != NULL && needed <= text->capacity)
        return;
    text->capacity = needed < 32 ? 64 : needed * 2;
    text->data = xrealloc(text->data, text->capacity, 1);
}

void text_add_bytes(struct text *text, const void *bytes, size_t length)
{
    reserve(text, length);
    if (length > 0)
        memcpy(text->data + text->length, bytes, length);
    text->length += length;
    text->data[text->length] = '\0';
}

void text_add(struct text *text, const char *string)
{
    text_add_bytes(text, string, strlen(string));
}

void text_add_char(struct text *text, char c)
{
    text_add_bytes(text, &c, 1);
}

void text_printf(struct text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(text, format, arguments);
    va_end(arguments);
}

void text_vprintf(struct text *text, const char *format, va_list arguments)
{
    va_list again;
    va_copy(again, arguments);
    char small[256];
    int printed = vsnprintf(small, sizeof small, format, arguments);
    size_t length = printed > 0 ? (size_t)printed : 0;
    if (length < sizeof small) {
        text_add_bytes(text, small, length);
    } else {
        reserve(text, length);
        vsnprintf(text->data + text->length, length + 1, format, again);
        text->length += length;
    }
    va_end(again);
}

void text_clear(struct text *text)
{
    text->length = 0;
    text_add(text, "");
}

char *text_take(struct text *text)
{
    text_add(text, "");
    char *string = xrealloc(text->data, text->length + 1, 1);
    *text = (struct text){0};
    return string;
}

void text_free(struct text *text)
{
    xfree(text->data);
    *text = (struct text){0};
}

size_t utf8_char_length(const char *string)
{
    static const unsigned lowest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)string;
    if (bytes[0] < 0x80)
        return bytes[0] != 0;
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
        return 0;
    size_t length = bytes[0] < 0xe0 ? 2 : bytes[0] < 0xf0 ? 3 : 4;
    for (size_t i = 1; i < length; i++)
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
    uint32_t code = utf8_code_point(string, length);
    bool surrogate = code >= 0xd800 && code <= 0xdfff;
    return code >= lowest[length] && code <= 0x10ffff && !surrogate ? length : 0;
}

uint32_t utf8_code_point(const char *string, size_t length)
{
    const unsigned char *bytes = (const unsigned char *)string;
    uint32_t code = length == 1 ? bytes[0] : bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++)
        code = code << 6 | (bytes[i] & 0x3fU);
    return code;
}

char *utf8_repaired(const char *string)
{
    struct text text = {0};
    while (*string != '\0') {
        size_t length = utf8_char_length(string);
        if (length > 0)
            text_add_bytes(&text, string, length);
        else
            text_add(&text, "\xef\xbf\xbd");
        string += length > 0 ? length : 1;
    }
    return text_take(&text);
}

bool same_text(const char *a, const char *b)
{
    return a == NULL || b == NULL ? a == b : strcmp(a, b) == 0;
}

bool is_listed(const char *word, size_t length, const char *list)
{
    for (; *list != '\0'; list += strspn(list, "* ")) {
        size_t own = strcspn(list, "* ");
        if ((length == own || (length > own && list[own] == '*')) &&
            strncasecmp(word, list, own) == 0)
            return true;
        list += own;
    }
    return false;
}
