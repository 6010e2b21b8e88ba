/* A chart as plain data, and its drawing by gnuplot. Callers say what to show; ranges, ticks,
 * colours and layout are worked out here.
 *
 * A chart copies all text, and never moves its axes, tables and panels. Text may hold any bytes and
 * appears literally. One thread at a time. */
#ifndef PGTALLY_CHART_H
#define PGTALLY_CHART_H

#include <stdint.h>
#include <stdio.h>

#include "collections.h"
#include "text.h"

enum chart_scale {
    SCALE_LINEAR,   /* from 0 */
    SCALE_LOG,      /* a value of 0 gets a place of its own, below the smallest tick */
    SCALE_PERCENT,  /* from 0% to 100% */
    SCALE_NINES,    /* percentiles below 100, with 90%, 99% and 99.9% equally far apart */
    SCALE_TIME,     /* seconds, shown as seconds, minutes or hours */
    SCALE_CATEGORY, /* whole numbers that stand for their ticks' text */
    SCALE_ROWS,     /* the same on a y axis, from the top down */
    SCALE_RATIO,    /* log, always showing 1; ticks are factors, or percentages if all are close */
};

struct chart_tick {
    double value;
    char *text;
};

/* Panels that share an axis show the same range. */
struct chart_axis {
    enum chart_scale scale;
    char *label; /* may be NULL; a time axis adds its unit */
    double low;  /* the values it must show, a log axis's 0 aside; NAN while there are none */
    double high;
    bool has_zero;
    bool may_skip_zero; /* a linear axis need not start from 0 if its values are close together */
    bool is_signed;     /* a linear axis reaches below 0 if its values do */
    bool ignores_data;  /* only chart_axis_cover widens it */
    bool in_factors;    /* a ratio axis never shows percentages */
    int lanes;          /* of strips, for which a y axis leaves room above its values */
    struct chart_tick *ticks; /* in rising order; without any, round ones are chosen */
    size_t tick_count;
    double *weights;        /* of rows: a low terminal shows the heaviest */
    int64_t origin_unix_us; /* if not 0, a time axis shows local times of day, with 0 s at this */
};

/* Becomes the data file CHART-NAME.dat. */
struct chart_table {
    char *name;
    char *about;   /* for the file's first line */
    char *heading; /* the columns' names */
    size_t width;
    double *values; /* row after row; a row that starts with NAN parts one curve from the next */
    size_t row_count;
};

/* Layers read their table's columns as x, y, low, high, unless said otherwise. Dotted lines, dots,
 * error bars and rings move `index` small steps to the right, to stand clear of others at the same
 * x. */
enum layer_kind {
    LAYER_LINE,
    LAYER_FINE_LINE,   /* for a curve with much detail */
    LAYER_FAINT_LINE,  /* for the curves behind a main one */
    LAYER_DOTTED_LINE, /* with a dot on each row */
    LAYER_BAND,        /* from low to high */
    LAYER_ERROR_BARS,  /* likewise */
    LAYER_DOTS,        /* a dot on each row */
    LAYER_RANGES,      /* a line along x from low to high */
    LAYER_RULE,        /* a thin line to measure others by */
    LAYER_FLAGS,       /* a pointer at each row */
    LAYER_RINGS,       /* a ring around each row */
    LAYER_SHADE,       /* the panel's height, from the first column to the second */
    LAYER_HIGHLIGHT,   /* likewise, but stronger, and clear of the lanes */
    LAYER_STRIP,       /* likewise, but only in lane `index` along the panel's top */
    LAYER_AREA,        /* the sum of `index` columns after the first; add the largest sum first */
    LAYER_HEAT,        /* the table is a grid that fills both axes, lowest row first; y is log */
};

/* Colours count from 0. Past the last one they repeat, with dashes. */
#define CHART_COLOURS 8
#define CHART_GREY (-1)
#define CHART_GOOD 2
#define CHART_BAD 1

/* A second set, for areas, so that none has the colour of a line in another chart. */
enum chart_hue {
    HUE_GREEN,
    HUE_RED,
    HUE_BLUE,
    HUE_YELLOW,
    HUE_PURPLE,
    HUE_CYAN,
    HUE_BROWN,
    HUE_COUNT,
};

#define CHART_SHADES 5
#define CHART_FILL(hue, shade) (-2 - (hue)*CHART_SHADES - (shade))

struct chart_layer {
    enum layer_kind kind;
    const struct chart_table *table; /* NULL in a legend */
    int colour;
    int index;
};

/* A ringed point with a few words beside it. */
struct chart_mark {
    double x;
    double y;
    char *text;
};

struct chart_panel {
    char *heading;     /* may be NULL */
    const char *topic; /* for the caller: what a note would call it */
    struct chart_axis *x;
    struct chart_axis *y;
    struct chart_layer *layers; /* back to front */
    size_t layer_count;
    struct chart_mark *marks;
    size_t mark_count;
    struct chart_tick *tags; /* above the panel, in rising order of x */
    size_t tag_count;
    struct words captions; /* none, or one for each row, to the right of the panel */
    int rank;              /* where there is no room for all panels, the lowest ranks stay */
};

struct chart_legend_entry {
    struct chart_layer sample;
    char *text;
};

struct chart {
    char *name; /* starts its files' names: letters, digits and dashes */
    char *title;
    char *subtitle;   /* may be NULL */
    size_t columns;   /* of panels, which fill rows from the left; a narrow picture has one */
    int panel_height; /* pixels */
    struct chart_panel **panels;
    size_t panel_count;
    struct chart_axis *heat; /* the log axis that colours a heat layer, or NULL */
    struct chart_table **tables;
    size_t table_count;
    struct chart_legend_entry *legend;
    size_t legend_count;
    char **notes; /* under the panels */
    size_t note_count;
};

void chart_init(struct chart *chart, const char *name, const char *title, const char *subtitle);

struct chart_axis *chart_axis_new(enum chart_scale scale, const char *label);
void chart_axis_cover(struct chart_axis *axis, double value);

/* Covers a value and its interval, but no further than a factor of `reach` from the value, since
 * two runs can give an interval a hundred times as large. True if the interval goes beyond that. */
bool chart_axis_cover_interval(struct chart_axis *axis, double value, double low, double high,
                               double reach);

/* The seconds in the unit that a time axis has, whose name is "s", "min" or "h". */
double chart_axis_time_unit(const struct chart_axis *axis, const char **name);

void chart_axis_add_tick(struct chart_axis *axis, double value, const char *text);

/* Adds the next row to an axis of rows, which count from 0. */
void chart_axis_add_row(struct chart_axis *axis, const char *name, double weight);

/* The table's name is made from `about`. `heading` has a word for each of `width` columns. */
struct chart_table *chart_add_table(struct chart *chart, const char *about, const char *heading,
                                    size_t width);
void chart_table_add_row(struct chart_table *table, const double *values);
void chart_table_add_gap(struct chart_table *table);

struct chart_panel *chart_add_panel(struct chart *chart, const char *heading, struct chart_axis *x,
                                    struct chart_axis *y);

/* What stays if only `most` things can: the heaviest, and of equal ones the first. */
bool is_among_heaviest(const double *weights, size_t count, size_t index, size_t most);
bool chart_keeps_panel(const struct chart *chart, size_t index, size_t most);

/* Widens the panel's axes to the layer's table, which must be complete. An empty one is ignored. */
void chart_add_layer(struct chart_panel *panel, struct chart_layer layer);
void chart_add_mark(struct chart_panel *panel, double x, double y, const char *text);

/* A word above the panel, clear of its curves. Those that would touch are joined: "1, 3". */
void chart_add_tag(struct chart_panel *panel, double x, const char *text);

bool chart_has_legend(const struct chart *chart, int colour, const char *text);

/* These two ignore what the chart has already. */
void chart_add_legend(struct chart *chart, enum layer_kind kind, int colour, const char *text);
void chart_add_note(struct chart *chart, const char *format, ...) PRINTF_LIKE(2);

/* "#0072b2" */
const char *chart_colour_code(int colour);

/* Drawing. A chart must have a panel. */

enum chart_format {
    CHART_SVG,
    CHART_PNG,
    CHART_PDF,
};

#define CHART_WIDTH 900 /* pixels */
#define CHART_NARROW_WIDTH 400

/* "svg", "png", "pdf" */
const char *chart_format_name(enum chart_format format);

/* Writes NAME.gp and its data files into a directory that exists. Needs no gnuplot. */
bool chart_write(const struct chart *chart, enum chart_format format, const char *directory,
                 struct error *error);

/* Appends the bytes of the picture, and leaves no file behind. Saving them is for the caller, since
 * gnuplot reports success even when the disk is full. */
bool chart_draw(const struct chart *chart, enum chart_format format, int width,
                struct text *picture, struct error *error);

struct chart_screen {
    int columns;
    int rows; /* 0 for any number */
    bool colour;
};

/* Draws with characters, and leaves no file behind. */
bool chart_print(const struct chart *chart, struct chart_screen screen, FILE *out,
                 struct error *error);

#endif
