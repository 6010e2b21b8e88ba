#include "analyze/report/columns.h"

#include <ctype.h>
#include <stdint.h>
#include <string.h>

#include "text.h"

static uint32_t code_point(const char *text, size_t length)
{
    const unsigned char *bytes = (const unsigned char *)text;
    uint32_t code = length == 1 ? bytes[0] : bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++)
        code = code << 6 | (bytes[i] & 0x3fU);
    return code;
}

char *text_printable(const char *raw)
{
    struct text text = {0};
    for (size_t length; *raw != '\0'; raw += length > 0 ? length : 1) {
        length = utf8_char_length(raw);
        uint32_t code = length > 0 ? code_point(raw, length) : 0;
        if (code == '\n' || code == '\r' || code == '\t')
            text_add_char(&text, ' ');
        else if (code < ' ' || (code >= 0x7f && code < 0xa0))
            text_add(&text, "\xef\xbf\xbd");
        else
            text_add_bytes(&text, raw, length);
    }
    return text_take(&text);
}

/* wcwidth would make the layout depend on the locale. East Asian scripts and emoji are wide. */
static size_t char_columns(const char *text, size_t length)
{
    static const uint32_t wide[][2] = {{0x1100, 0x115f},  {0x2e80, 0xa4cf}, {0xac00, 0xd7a3},
                                       {0xf900, 0xfaff},  {0xff00, 0xff60}, {0x1f300, 0x1faff},
                                       {0x20000, 0x3fffd}};
    uint32_t code = code_point(text, length);
    for (size_t i = 0; i < COUNT_OF(wide); i++)
        if (code >= wide[i][0] && code <= wide[i][1])
            return 2;
    bool combining = code >= 0x300 && code <= 0x36f;
    return combining ? 0 : 1;
}

size_t text_columns(const char *text, size_t length)
{
    size_t columns = 0;
    for (size_t at = 0; at < length; at += utf8_char_length(text + at))
        columns += char_columns(text + at, utf8_char_length(text + at));
    return columns;
}

size_t text_take_line(const char **rest, size_t columns)
{
    const char *text = *rest;
    size_t length = 0;
    size_t last_break = 0;
    bool in_interval = false;
    for (size_t used = 0; text[length] != '\0'; length += utf8_char_length(text + length)) {
        if (text[length] == '[' || text[length] == ']')
            in_interval = text[length] == '[' && isdigit((unsigned char)text[length + 1]);
        if (text[length] == ' ' && !in_interval)
            last_break = length;
        used += char_columns(text + length, utf8_char_length(text + length));
        if (used > columns && length > 0)
            break;
    }
    if (text[length] != '\0' && last_break > 0)
        length = last_break;
    *rest = text + length + strspn(text + length, " ");
    return length;
}
