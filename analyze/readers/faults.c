#include "analyze/readers/reader.h"

void warn_of_bad_rows(struct warnings *warnings, int64_t count, const char *first)
{
    if (count > 0)
        warnings_add(warnings, WARNING_BAD_ROWS, "left out %" PRId64 " bad row%s; the first: %s",
                     count, count == 1 ? "" : "s", first);
}
