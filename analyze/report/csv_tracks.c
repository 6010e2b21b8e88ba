/* export tracks */
#include <stdlib.h>
#include <string.h>

#include "analyze/report/csv.h"
#include "collections.h"

/* A run often ends just after a whole second, and so short a rate would be noise. */
#define SHORTEST_ROW_S 0.2

static const char *wait_event_in(const char *column)
{
    return track_wait_event(&(struct track){.name = (char *)column});
}

static bool is_named(const struct track *track, const char *column)
{
    if (track_wait_event(track) != NULL && wait_event_in(column) != NULL)
        return same_wait_event(track_wait_event(track), wait_event_in(column));
    return strcmp(track->name, column) == 0;
}

static void add_columns(struct words *columns, const struct runs *runs, bool of_waits)
{
    for (size_t i = 0; i < runs->count; i++)
        for (size_t j = 0; j < runs->items[i].tracks.count; j++) {
            const struct track *track = &runs->items[i].tracks.items[j];
            size_t column = 0;
            while (column < columns->count && !is_named(track, columns->items[column]))
                column++;
            if (column == columns->count && (track_wait_event(track) != NULL) == of_waits)
                words_add(columns, "%s", track->name);
        }
}

static void print_tracks(const struct run *run, const struct words *columns, double interval_s,
                         FILE *out)
{
    const struct track **tracks = xcalloc(columns->count, sizeof(const struct track *));
    for (size_t column = 0; column < columns->count; column++)
        for (size_t i = 0; i < run->tracks.count; i++)
            if (is_named(&run->tracks.items[i], columns->items[column]))
                tracks[column] = &run->tracks.items[i];
    const struct track *active = tracks_find(&run->tracks, TRACK_ACTIVE);
    char *name = csv_run_name(run);
    double from_s = run->coverage.from_s;
    double end_s = run->points.count > 0
                       ? point_end_s(series_at(&run->points, run->points.count - 1))
                       : from_s + run->coverage.duration_s;
    for (int64_t row = 0;
         from_s + (double)row * interval_s < end_s - SHORTEST_ROW_S && !ferror(out); row++) {
        double start_s = from_s + (double)row * interval_s;
        struct span span = {start_s, fmin(start_s + interval_s, end_s)};
        csv_print_number(start_s, 6, out);
        for (size_t column = 0; column < columns->count; column++) {
            double value = tracks[column] != NULL ? track_mean(tracks[column], span) : NAN;
            /* Only another run saw this wait event. */
            if (tracks[column] == NULL && active != NULL && !isnan(track_mean(active, span)) &&
                wait_event_in(columns->items[column]) != NULL)
                value = 0;
            csv_print_number(value, fabs(value) < 1e4 ? 4 : 0, out);
        }
        fprintf(out, "%s\n", name);
    }
}

bool export_tracks(const struct runs *runs, const struct export_options *options, FILE *out,
                   struct error *error)
{
    struct words columns = {0};
    add_columns(&columns, runs, false);
    add_columns(&columns, runs, true);
    if (columns.count == 0)
        return FAIL(error,
                    "%s holds no tracks; that needs a run made with --server-stats, or --track",
                    runs->items[0].source);
    fputs("time_s,", out);
    for (size_t i = 0; i < columns.count; i++)
        fprintf(out, "%s,", csv_field(columns.items[i]));
    fputs("label\n", out);
    for (size_t i = 0; i < runs->count; i++)
        if (runs->items[i].tracks.count > 0)
            print_tracks(&runs->items[i], &columns, options->interval_s, out);
    return true;
}
