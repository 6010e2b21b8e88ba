#include "analyze/readers/rundir/rundir.h"

#define MAX_JSON_BYTES ((size_t)64 << 20)

/* No count or time is larger, and sums of such numbers cannot overflow. */
#define MAX_INTEGER (INT64_C(1) << 53)

int64_t get_integer(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    int64_t number = json_is_integer(value) ? json_integer_value(value) : UNKNOWN;
    return number >= 0 && number <= MAX_INTEGER ? number : UNKNOWN;
}

double get_number(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return json_is_number(value) && json_number_value(value) >= 0 ? json_number_value(value) : NAN;
}

const char *get_text(const json_t *object, const char *key, const char *otherwise)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text != NULL ? text : otherwise;
}

json_t *load_json(const struct source *file, struct error *problem)
{
    if (file == NULL || file->is_folder) {
        error_set(problem, "it is missing");
        return NULL;
    }
    struct text text = {0};
    json_t *json = NULL;
    if (source_read_all(file, MAX_JSON_BYTES, &text, problem)) {
        /* An editor may have added the mark when someone changed the label. */
        size_t skipped = starts_with(text.data, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
        json_error_t syntax;
        json = json_loadb(text.data + skipped, text.length - skipped, 0, &syntax);
        if (json == NULL)
            error_set(problem, "line %d: %s", syntax.line, syntax.text);
    }
    text_free(&text);
    return json;
}
