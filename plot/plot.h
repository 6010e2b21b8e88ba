/* How a chart becomes a gnuplot script. Private to plot/; see include/chart.h for its use. */
#ifndef PGTALLY_PLOT_PLOT_H
#define PGTALLY_PLOT_PLOT_H

#include <math.h>

#include "chart.h"

static inline struct words legend_texts(const struct chart *chart)
{
    struct words texts = {0};
    for (size_t i = 0; i < chart->legend_count; i++)
        *APPEND(texts.items, texts.count) = chart->legend[i].text;
    return texts;
}

/* ---- typeset.c ----
 * Users' text on a chart: made visible, measured, wrapped and quoted for gnuplot. */

/* The size of a terminal's letters, which are one unit wide. */
#define MONOSPACE 0

/* At least the width of the widest line in a common sans-serif font, `size` pixels high. */
double typeset_width(const char *text, double size);

size_t typeset_line_count(const char *text);

/* The width of the widest of the texts, once they are made visible. */
double typeset_widest(const struct words *texts, double size);

/* Valid UTF-8 on one line, control characters spelt as \n or \x1b. */
char *typeset_visible(const char *text) NEVER_NULL;

/* The same, but keeping line breaks, and adding more so that no line is wider than `width`. Text
 * that needs more than `max_lines` loses its end. */
char *typeset_wrapped(const char *text, double size, double width, size_t max_lines) NEVER_NULL;

/* As typeset_visible, but no wider than `width`. Text that is too long keeps its start, and the
 * places where it first differs from each of `others`, which may be NULL or include the text. */
char *typeset_fitted(const char *text, const struct words *others, double size,
                     double width) NEVER_NULL;

/* A gnuplot string that shows text from one of the functions above, and runs nothing.
 * The terminal must be set to `noenhanced`. */
char *typeset_quoted(const char *text) NEVER_NULL;

/* ---- axis.c ----
 * Chooses an axis's range and ticks. gnuplot's own choice on log axes differs between versions,
 * and leaves a narrow range with one tick or none. */

#define MAX_TICKS 64
#define X_TICK_SPACING 56 /* the pixels that count as room for one label along an x axis */
#define STRIP_HEIGHT 0.05 /* of the panel */

struct planned_tick {
    double position;
    const char *text;
};

/* A position is what gnuplot plots for a value: see axis_position. */
struct axis_plan {
    enum chart_scale scale;
    double min;
    double max;
    double step;           /* between the ticks of an axis that is not log, unless given; else 0 */
    double unit;           /* the value at position 1 */
    const char *unit_name; /* of a time axis; else NULL */
    double zero_at;        /* the position of 0 on a log axis that has one; else 0 */
    struct planned_tick ticks[MAX_TICKS];
    size_t tick_count;
};

/* `room` is how many tick labels fit along the axis. An `exact` log axis is not rounded outward. */
struct axis_plan axis_plan(const struct chart_axis *axis, double room, bool exact);

/* The texts of the caller's ticks. Rows get theirs as labels, since gnuplot cuts long ticks. */
struct words axis_names(const struct chart_axis *axis);

bool axis_is_log(const struct axis_plan *plan);
double axis_position(const struct axis_plan *plan, double value);

/* How far along the axis a position lies, from 0 to 1. */
double axis_share(const struct axis_plan *plan, double position);

/* ---- panel.c ----
 * The gnuplot commands that pictures and terminals have in common: axes and data sources. */

struct panel_plan {
    const struct chart *chart;
    const struct chart_panel *panel;
    struct axis_plan x;
    struct axis_plan y;
    bool is_heat; /* gnuplot draws no image on a log axis, so y is plotted as its logarithm */
};

/* The two rooms are how many tick labels fit along each axis. */
struct panel_plan panel_plan(const struct chart *chart, const struct chart_panel *panel,
                             double x_room, double y_room);

/* Sets the scale, range and ticks of the axis "x", "y" or "cb". */
void panel_write_axis(struct text *script, const char *name, const struct axis_plan *plan,
                      bool as_logarithm);

/* The axis's label with its unit; empty without one. */
const char *panel_axis_label(const struct chart_axis *axis,
                             const struct axis_plan *plan) NEVER_NULL;

static inline char *table_file(const struct chart *chart, const struct chart_table *table)
{
    return xformat("%s-%s.dat", chart->name, table->name);
}

/* "'FILE' using COLUMNS". For a heat layer, the last column is left to the caller. */
char *panel_source(const struct panel_plan *plan, const struct chart_layer *layer) NEVER_NULL;

/* Sets a label for each group of tags, at the panel's top and with these `options`. The size of
 * their letters and the panel's width are as for typeset.c. */
void panel_write_tags(struct text *script, const struct panel_plan *plan, double size, double width,
                      const char *options);

/* Sets labels at the height `y` for a row's name, unless that is NULL, and for its caption. */
void panel_write_row(struct text *script, const struct chart_panel *panel, size_t row, size_t y,
                     const char *name, const char *options);

/* The line style of a colour, from 1. */
int panel_line_style(int colour);

/* How many of the panel's later curves run along most of this layer and would hide it, as under a
 * set rate, where all sides have one tps; 0 if it is no main curve. The panel's size is in units of
 * the least distance at which two curves can be told apart. */
size_t panel_overlap_count(const struct panel_plan *plan, size_t layer, double width,
                           double height);

/* ---- layout.c ----
 * Where each part of a picture goes, in pixels from its top left corner. gnuplot's own layout
 * lets long text run off the picture and leaves stacked panels out of line. */

#define TITLE_SIZE 17
#define TEXT_SIZE 13
#define NOTE_SIZE 12
#define HEAT_KEY_HEIGHT 10

/* Wrapped text, by the left end of its first line's middle. */
struct placed_text {
    char *text;
    double x;
    double y;
};

struct layout {
    double width;
    double height;
    struct placed_text title;
    struct placed_text subtitle;
    struct placed_text notes;
    struct placed_text *legend; /* one for each of the chart's entries; samples go to their left */
    struct placed_text heat_label;
    double heat_key_x;
    double heat_key_y;
    double heat_key_width;

    double name_room; /* for the name of a row */

    size_t rows; /* of panels */
    size_t columns;
    double left; /* the edges of all panels together */
    double right;
    double top;
    double bottom;
    double column_gap;
    double row_gap;
    double panel_width;
    double panel_height;
};

struct layout layout_chart(const struct chart *chart, int width);

struct panel_plan layout_panel(const struct layout *layout, const struct chart *chart,
                               size_t index);

/* The name of a row, on as many lines as the row is high. */
char *layout_row_name(const struct layout *layout, const struct words *names,
                      size_t row) NEVER_NULL;

/* False where the panel below has the same x axis, and so labels both. */
bool layout_labels_x(const struct layout *layout, const struct chart *chart, size_t index);

/* False where the panel to the left has the same y axis. */
bool layout_labels_y(const struct layout *layout, const struct chart *chart, size_t index);

/* ---- Scripts ----
 * gnuplot scripts for a chart. Each reads the chart's data files from the current directory, and
 * runs on gnuplot 5.2 and newer. */

/* Draws into the file NAME.FORMAT, or else on standard output. */
char *picture_script(const struct chart *chart, enum chart_format format, int width,
                     bool to_file) NEVER_NULL;

/* Draws with characters on standard output. */
char *terminal_script(const struct chart *chart, struct chart_screen screen) NEVER_NULL;

#endif
