#include "analyze/readers/server_log/layout/layout.h"

#include <ctype.h>

#define WHOLE_SECONDS_LENGTH 19 /* of "2026-01-31 14:02:11" */
#define MILLISECONDS_LENGTH 23

bool log_text_pass(struct log_text *text, const char *words)
{
    char *at = memmem(text->at, log_text_length(*text), words, strlen(words));
    if (at != NULL)
        text->at = at + strlen(words);
    return at != NULL;
}

int64_t log_text_take_thousandths(struct log_text *text)
{
    struct log_text rest = *text;
    int64_t value = log_text_take_whole(&rest) * INT64_C(1000);
    if (rest.at == text->at)
        return -1;
    static const int places[] = {100, 10, 1, 0};
    if (log_text_take(&rest, "."))
        for (size_t i = 0; rest.at < rest.end && is_digit(*rest.at); i += i < 3)
            value += (*rest.at++ - '0') * places[i];
    *text = rest;
    return value;
}

/* The server's zone is a name, "-03" or "+0530". So in "UTC-1234" and in "-03:10.0.0.7", the rest
 * is another field. NULL if there is no such zone after the seconds. */
static char *end_of_zone(struct log_text text)
{
    text.at += WHOLE_SECONDS_LENGTH;
    if (log_text_take(&text, "."))
        log_text_take_whole(&text);
    if (!log_text_take(&text, " "))
        return NULL;
    char *zone = text.at;
    if (log_text_take(&text, "+") || log_text_take(&text, "-")) {
        log_text_take_whole(&text);
        bool has_minutes = text.at - zone == 5;
        if (text.at - zone == 3 && (log_text_take(&text, ":30 ") || log_text_take(&text, ":45 ")))
            return text.at - 1;
        return text.at - zone < 3 ? NULL : zone + (has_minutes ? 5 : 3);
    }
    log_text_take(&text, "Ch"); /* Guam's ChST */
    while (text.at < text.end && *text.at >= 'A' && *text.at <= 'Z')
        text.at++;
    return text.at > zone ? text.at : NULL;
}

/* Most timestamps differ from the one before only in their milliseconds. The byte after the zone is
 * compared too, since a longer zone may start in the same way. */
static bool take_known_time(struct log_text *text, const struct time_memo *memo,
                            struct timestamp *time)
{
    const char *at = text->at;
    if (memo->length == 0 || log_text_length(*text) <= memo->length ||
        memcmp(at, memo->text, WHOLE_SECONDS_LENGTH + 1) != 0)
        return false;
    const char *ms = at + WHOLE_SECONDS_LENGTH + 1;
    size_t zone = memo->has_ms ? MILLISECONDS_LENGTH : WHOLE_SECONDS_LENGTH;
    if ((memo->has_ms && !(is_digit(ms[0]) && is_digit(ms[1]) && is_digit(ms[2]))) ||
        memcmp(at + zone, memo->text + zone, memo->length + 1 - zone) != 0)
        return false;
    *time = memo->second;
    if (memo->has_ms)
        time->unix_us += (ms[0] * 100 + ms[1] * 10 + ms[2] - '0' * 111) * US_PER_MS;
    text->at += memo->length;
    return true;
}

bool log_text_take_time(struct log_text *text, struct time_memo *memo, struct timestamp *time)
{
    if (take_known_time(text, memo, time))
        return true;
    char *at = text->at;
    bool has_seconds = log_text_length(*text) > WHOLE_SECONDS_LENGTH && at[16] == ':';
    char *zone_end = has_seconds ? end_of_zone(*text) : NULL;
    const char *after = timestamp_take(at, zone_end != NULL ? zone_end : text->end, time);
    if (after == NULL)
        return false;
    text->at = zone_end != NULL ? zone_end : at + (after - at);
    if (zone_end == NULL || zone_end == text->end)
        return true;
    bool has_ms = zone_end - at > MILLISECONDS_LENGTH && at[WHOLE_SECONDS_LENGTH] == '.' &&
                  at[MILLISECONDS_LENGTH] == ' ';
    if (has_ms || at[WHOLE_SECONDS_LENGTH] == ' ') {
        *memo = (struct time_memo){at, (size_t)(zone_end - at), has_ms, *time};
        memo->second.unix_us -= time->unix_us % US_PER_S;
    }
    return true;
}

/* Jansson would be ten times slower, and refuses the bytes of databases that are not in UTF-8. */
struct log_text log_text_take_json_string(struct log_text *text)
{
    struct log_text string = {text->at, text->at};
    for (bool escaped = true; escaped; string.end += escaped) {
        char *quote = memchr(string.end, '"', (size_t)(text->end - string.end));
        if (quote == NULL) {
            text->at = text->end;
            return (struct log_text){string.at, text->end};
        }
        escaped = false;
        for (const char *before = string.end = quote; before > string.at && before[-1] == '\\';
             before--)
            escaped = !escaped;
    }
    text->at = string.end + 1;
    return string;
}

/* Passes over "\u003c". */
static bool take_code_unit(struct log_text *text, uint32_t *unit)
{
    struct log_text rest = *text;
    if (!log_text_take(&rest, "\\u") || log_text_length(rest) < 4)
        return false;
    *unit = 0;
    for (int i = 0; i < 4; i++, rest.at++) {
        if (!isxdigit((unsigned char)*rest.at))
            return false;
        *unit = *unit * 16 + (uint32_t)(is_digit(*rest.at) ? *rest.at - '0' : (*rest.at & 7) + 9);
    }
    *text = rest;
    return true;
}

static char *put_utf8(char *out, uint32_t code)
{
    static const unsigned char leads[] = {0, 0xc0, 0xe0, 0xf0};
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *out++ = (char)(leads[more] | code >> 6 * more);
    while (more-- > 0)
        *out++ = (char)(0x80 | (code >> 6 * more & 0x3f));
    return out;
}

static char *take_escape(struct log_text *text, char *out)
{
    uint32_t code;
    uint32_t low;
    if (take_code_unit(text, &code)) {
        if (code >> 10 == 0xd800 >> 10 && take_code_unit(text, &low))
            code = 0x10000 + ((code & 0x3ff) << 10) + (low & 0x3ff);
        return put_utf8(out, code);
    }
    if (++text->at == text->end)
        return out;
    char c = *text->at++;
    *out = (char)(c == 'n'   ? '\n'
                  : c == 't' ? '\t'
                  : c == 'r' ? '\r'
                  : c == 'f' ? '\f'
                  : c == 'b' ? '\b'
                             : c);
    return out + 1;
}

struct log_text log_text_from_json(struct log_text text)
{
    char *out = memchr(text.at, '\\', log_text_length(text));
    if (out == NULL)
        return text;
    for (struct log_text rest = {out, text.end}; rest.at < rest.end;) {
        out = take_escape(&rest, out);
        char *next = memchr(rest.at, '\\', log_text_length(rest));
        size_t plain = (size_t)((next != NULL ? next : rest.end) - rest.at);
        memmove(out, rest.at, plain);
        out += plain;
        rest.at += plain;
    }
    return (struct log_text){text.at, out};
}
