/* Building a chart. */
#include "chart.h"

#include <math.h>

#define MAX_TABLE_NAME 60

void chart_init(struct chart *chart, const char *name, const char *title, const char *subtitle)
{
    *chart = (struct chart){
        .name = xstrdup(name),
        .title = xstrdup(title),
        .subtitle = xstrdup_or_null(subtitle),
        .columns = 1,
        .panel_height = 380,
    };
}

struct chart_axis *chart_axis_new(enum chart_scale scale, const char *label)
{
    struct chart_axis *axis = xcalloc(1, sizeof *axis);
    *axis = (struct chart_axis){.scale = scale,
                                .label = xstrdup_or_null(label),
                                .low = NAN,
                                .high = NAN,
                                .ignores_data = scale == SCALE_ROWS};
    return axis;
}

void chart_axis_cover(struct chart_axis *axis, double value)
{
    if (!isfinite(value) || (axis->scale == SCALE_RATIO && value <= 0))
        return;
    if (axis->scale == SCALE_LOG && value <= 0) {
        axis->has_zero = true;
        return;
    }
    axis->low = fmin(axis->low, value);
    axis->high = fmax(axis->high, value);
}

bool chart_axis_cover_interval(struct chart_axis *axis, double value, double low, double high,
                               double reach)
{
    chart_axis_cover(axis, value);
    if (!isnan(high)) {
        chart_axis_cover(axis, fmax(low, value / reach));
        chart_axis_cover(axis, fmin(high, value * reach));
    }
    return high > value * reach;
}

void chart_axis_add_tick(struct chart_axis *axis, double value, const char *text)
{
    *APPEND(axis->ticks, axis->tick_count) = (struct chart_tick){value, xstrdup(text)};
    chart_axis_cover(axis, value);
}

void chart_axis_add_row(struct chart_axis *axis, const char *name, double weight)
{
    size_t count = axis->tick_count;
    chart_axis_add_tick(axis, (double)count, name);
    *APPEND(axis->weights, count) = weight;
}

static bool has_table_named(const struct chart *chart, const char *name)
{
    for (size_t i = 0; i < chart->table_count; i++)
        if (strcmp(chart->tables[i]->name, name) == 0)
            return true;
    return false;
}

/* Lower-case letters, digits and single dashes: safe in any script and on any file system. */
static char *unused_table_name(const struct chart *chart, const char *about)
{
    struct text name = {0};
    bool in_word = false;
    for (const char *c = about; *c != '\0' && name.length < MAX_TABLE_NAME; c++) {
        int letter = *c >= 'A' && *c <= 'Z' ? *c - 'A' + 'a' : *c;
        bool plain = (letter >= 'a' && letter <= 'z') || (letter >= '0' && letter <= '9');
        if (plain)
            text_printf(&name, "%s%c", !in_word && name.length > 0 ? "-" : "", letter);
        in_word = plain;
    }
    char *stem = name.length > 0 ? name.data : "data";
    char *unused = stem;
    for (int number = 2; has_table_named(chart, unused); number++)
        unused = xformat("%s-%d", stem, number);
    return unused;
}

struct chart_table *chart_add_table(struct chart *chart, const char *about, const char *heading,
                                    size_t width)
{
    struct chart_table *table = xcalloc(1, sizeof *table);
    *table = (struct chart_table){
        .name = unused_table_name(chart, about),
        .about = xstrdup(about),
        .heading = xstrdup(heading),
        .width = width,
    };
    *APPEND(chart->tables, chart->table_count) = table;
    return table;
}

static double *new_row(struct chart_table *table)
{
    table->values = array_grow(table->values, table->row_count, table->width * sizeof(double));
    return &table->values[table->row_count++ * table->width];
}

void chart_table_add_row(struct chart_table *table, const double *values)
{
    memcpy(new_row(table), values, table->width * sizeof(double));
}

void chart_table_add_gap(struct chart_table *table)
{
    /* After two blank lines in a row, gnuplot would start another data set. */
    if (table->row_count > 0 && !isnan(table->values[(table->row_count - 1) * table->width]))
        new_row(table)[0] = NAN;
}

struct chart_panel *chart_add_panel(struct chart *chart, const char *heading, struct chart_axis *x,
                                    struct chart_axis *y)
{
    struct chart_panel *panel = xcalloc(1, sizeof *panel);
    *panel = (struct chart_panel){.heading = xstrdup_or_null(heading), .x = x, .y = y};
    *APPEND(chart->panels, chart->panel_count) = panel;
    return panel;
}

bool is_among_heaviest(const double *weights, size_t count, size_t index, size_t most)
{
    size_t heavier = 0;
    for (size_t i = 0; i < count && heavier < most; i++)
        heavier += weights[i] > weights[index] || (weights[i] == weights[index] && i < index);
    return heavier < most;
}

bool chart_keeps_panel(const struct chart *chart, size_t index, size_t most)
{
    size_t ahead = 0;
    int rank = chart->panels[index]->rank;
    for (size_t i = 0; i < chart->panel_count; i++)
        ahead += chart->panels[i]->rank < rank || (chart->panels[i]->rank == rank && i < index);
    return ahead < most;
}

static void cover_data(struct chart_axis *axis, double value)
{
    if (!axis->ignores_data)
        chart_axis_cover(axis, value);
}

static void cover_row(struct chart_panel *panel, const struct chart_layer *layer, const double *row)
{
    double y = row[1];
    switch (layer->kind) {
    case LAYER_SHADE:
    case LAYER_HIGHLIGHT:
    case LAYER_STRIP:
    case LAYER_HEAT:
        return;
    case LAYER_BAND:
    case LAYER_ERROR_BARS:
        cover_data(panel->y, row[2]);
        cover_data(panel->y, row[3]);
        break;
    case LAYER_RANGES:
        cover_data(panel->x, row[2]);
        cover_data(panel->x, row[3]);
        break;
    case LAYER_AREA:
        for (int column = 2; column <= layer->index; column++)
            y += row[column];
        break;
    default:
        break;
    }
    cover_data(panel->x, row[0]);
    cover_data(panel->y, y);
}

void chart_add_layer(struct chart_panel *panel, struct chart_layer layer)
{
    const struct chart_table *table = layer.table;
    if (table->row_count == 0)
        return;
    *APPEND(panel->layers, panel->layer_count) = layer;
    if (layer.kind == LAYER_STRIP && layer.index >= panel->y->lanes)
        panel->y->lanes = layer.index + 1;
    for (size_t i = 0; i < table->row_count; i++) {
        const double *row = &table->values[i * table->width];
        if (!isnan(row[0]))
            cover_row(panel, &layer, row);
    }
}

void chart_add_mark(struct chart_panel *panel, double x, double y, const char *text)
{
    *APPEND(panel->marks, panel->mark_count) = (struct chart_mark){x, y, xstrdup(text)};
    chart_axis_cover(panel->x, x);
    chart_axis_cover(panel->y, y);
}

void chart_add_tag(struct chart_panel *panel, double x, const char *text)
{
    struct chart_tick *place = APPEND(panel->tags, panel->tag_count);
    for (; place > panel->tags && place[-1].value > x; place--)
        *place = place[-1];
    *place = (struct chart_tick){x, xstrdup(text)};
}

bool chart_has_legend(const struct chart *chart, int colour, const char *text)
{
    for (size_t i = 0; i < chart->legend_count; i++)
        if (chart->legend[i].sample.colour == colour && same_text(chart->legend[i].text, text))
            return true;
    return false;
}

void chart_add_legend(struct chart *chart, enum layer_kind kind, int colour, const char *text)
{
    if (!chart_has_legend(chart, colour, text))
        *APPEND(chart->legend, chart->legend_count) =
            (struct chart_legend_entry){{.kind = kind, .colour = colour}, xstrdup(text)};
}

void chart_add_note(struct chart *chart, const char *format, ...)
{
    struct text note = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&note, format, arguments);
    va_end(arguments);
    for (size_t i = 0; i < chart->note_count; i++)
        if (strcmp(chart->notes[i], note.data) == 0)
            return;
    *APPEND(chart->notes, chart->note_count) = text_take(&note);
}

const char *chart_colour_code(int colour)
{
    /* Okabe and Ito's colours for colour-blind readers. Their yellow vanishes on white and their
     * black on a dark terminal, so two of Paul Tol's stand in. */
    static const char *const codes[CHART_COLOURS] = {"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                                                     "#e69f00", "#56b4e9", "#332288", "#882255"};
    /* The first shades are mostly from Tol's light scheme; the others differ in lightness. */
    static const char *const fills[HUE_COUNT][CHART_SHADES] = {
        {"#44bb99", "#215a49", "#c7ebe0", "#87d3be", "#328a71"},
        {"#ee8866", "#aa3913", "#f7c9ba", "#e75423", "#6e250c"},
        {"#77aadd", "#265e97", "#c2d9f0", "#3b85ce", "#183d62"},
        {"#eedd88", "#e0c229", "#a58e18", "#f5ecbc", "#6b5c0f"},
        {"#aa4499", "#57234f", "#d08ac5", "#e9c8e4", "#873679"},
        {"#99ddff", "#23a5e7", "#6cc3ef", "#1378aa", "#0c4e6e"},
        {"#aa8855", "#524129", "#e6dbcc", "#c9b392", "#7e653f"},
    };
    int fill = CHART_FILL(0, 0) - colour;
    if (fill >= 0)
        return fills[fill / CHART_SHADES][fill % CHART_SHADES];
    return colour == CHART_GREY ? "#8c8c8c" : codes[colour % CHART_COLOURS];
}

const char *chart_format_name(enum chart_format format)
{
    static const char *const names[] = {"svg", "png", "pdf"};
    return names[format];
}
