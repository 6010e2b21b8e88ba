/* Characters have no shades or widths, so only main curves, areas and pointers are drawn. */
#include <stdlib.h>

#include "plot/plot.h"

#define PENS "*#$%@&=" /* what gnuplot's "dumb" terminal draws line types 1 to 7 with */
#define HEAT_LEVELS ".:+*#"
#define MAX_LINES 20
#define FEWEST_PANEL_ROWS 7
#define MOST_PANEL_ROWS 24
#define LEAST_BAR_COLUMNS 24 /* the names of rows may take all the rest */

/* How much of a chart is drawn. */
struct fit {
    int rows; /* of a panel, without its heading and the label of its x axis */
    size_t panels;
    size_t items; /* the most rows that a panel of named rows shows */
    bool has_notes;
};

struct terminal {
    const struct chart *chart;
    struct chart_screen screen;
    struct text script;
    bool hides_a_curve;
    int lines; /* that the script prints, at most */
};

static int line_type(int colour)
{
    int count = (int)strlen(PENS);
    if (colour < CHART_GREY)
        return (CHART_FILL(0, 0) - colour) / CHART_SHADES + 1;
    return colour == CHART_GREY ? count : colour % count + 1;
}

/* The character that draws a layer; 0 for one that is left out. */
static int pen_of(const struct chart_layer *layer)
{
    switch (layer->kind) {
    case LAYER_FLAGS:
        return '!';
    case LAYER_RINGS:
        return 'O';
    case LAYER_RANGES:
        return '-';
    case LAYER_RULE:
        return '.';
    case LAYER_STRIP:
        return '~';
    case LAYER_SHADE:
    case LAYER_HIGHLIGHT:
    case LAYER_FAINT_LINE:
    case LAYER_BAND:
    case LAYER_ERROR_BARS:
        return 0;
    default:
        return PENS[line_type(layer->colour) - 1];
    }
}

/* Appends a command that ends with the text, which is wrapped to leave `indent` columns free. */
static void write_wrapped(struct terminal *terminal, const char *command, const char *text,
                          int indent)
{
    char *wrapped = typeset_wrapped(text, MONOSPACE, terminal->screen.columns - indent, MAX_LINES);
    text_printf(&terminal->script, "%s%s\n", command, typeset_quoted(wrapped));
    terminal->lines += (int)typeset_line_count(wrapped) + (*wrapped == '\0');
}

static void print_line(struct terminal *terminal, const char *text)
{
    write_wrapped(terminal, "print ", typeset_visible(text), 0);
}

/* Areas and strips belong to single panels, which may be left out. */
static bool is_drawn(const struct chart *chart, size_t panels, enum layer_kind kind)
{
    bool found = kind != LAYER_AREA && kind != LAYER_STRIP;
    for (size_t i = 0; i < chart->panel_count && !found; i++)
        for (size_t layer = 0; layer < chart->panels[i]->layer_count; layer++)
            found |=
                chart->panels[i]->layers[layer].kind == kind && chart_keeps_panel(chart, i, panels);
    return found;
}

/* Entries flow like words, over a fifth of the screen at most. */
static void print_legend(struct terminal *terminal, size_t panels)
{
    const struct chart *chart = terminal->chart;
    struct chart_screen screen = terminal->screen;
    struct words texts = legend_texts(chart);
    double used = INFINITY;
    int lines = 0;
    size_t left_out = 0;
    for (size_t i = 0; i < texts.count; i++) {
        const struct chart_layer *sample = &chart->legend[i].sample;
        int pen = pen_of(sample);
        if (pen == 0 || !is_drawn(chart, panels, sample->kind))
            continue;
        char *text = typeset_fitted(texts.items[i], &texts, MONOSPACE, screen.columns - 6);
        double width = 6 + typeset_width(text, MONOSPACE);
        bool fits = used + width <= screen.columns;
        if (left_out > 0 || (!fits && screen.rows > 0 && lines > screen.rows / 5)) {
            left_out++;
            continue;
        }
        text_add(&terminal->script, fits ? "." : "\nprint ");
        lines += !fits;
        used = fits ? used + width : width;
        /* Given a colour, gnuplot draws with strokes instead of its pens. */
        if (screen.colour && strchr(PENS, pen) != NULL)
            pen = sample->kind == LAYER_AREA ? '|' : '-';
        long rgb = strtol(chart_colour_code(sample->colour) + 1, NULL, 16);
        if (screen.colour)
            text_printf(&terminal->script, "\"\\033[38;2;%ld;%ld;%ldm\".", rgb >> 16,
                        rgb >> 8 & 0xff, rgb & 0xff);
        text_printf(&terminal->script, "'  %c%c%c '.%s%s", pen, pen, pen,
                    screen.colour ? "\"\\033[0m\"." : "", typeset_quoted(text));
    }
    text_add_char(&terminal->script, '\n');
    terminal->lines += lines;
    if (left_out > 0)
        print_line(terminal, xformat("  and %zu more", left_out));
}

/* Heat levels divide the chart's heat axis into equal ratios. */
static double heat_threshold(const struct chart_axis *heat, size_t level)
{
    return heat->low * pow(heat->high / heat->low, (double)level / (double)strlen(HEAT_LEVELS));
}

static void print_heat_key(struct terminal *terminal)
{
    const struct chart_axis *heat = terminal->chart->heat;
    struct text key = {0};
    text_printf(&key, "%s, from:", heat->label);
    for (size_t level = 0; level < strlen(HEAT_LEVELS); level++) {
        double threshold = heat_threshold(heat, level);
        text_printf(&key, threshold < 10 ? "  %c %.2g" : "  %c %.0f", HEAT_LEVELS[level],
                    threshold);
    }
    print_line(terminal, key.data);
}

/* Denser levels are drawn later, so a character shows the densest cell it covers. */
static void write_heat(struct terminal *terminal, const struct panel_plan *plan,
                       const struct chart_layer *layer)
{
    for (size_t level = 0; level < strlen(HEAT_LEVELS); level++)
        text_printf(&terminal->script, ", %s:($3 > %g ? '%c' : '') with labels",
                    panel_source(plan, layer),
                    level > 0 ? heat_threshold(plan->chart->heat, level) : 0, HEAT_LEVELS[level]);
}

/* Characters cannot fill, so strips and ranges are drawn as one point for each column. */
static char *layer_plot(const struct panel_plan *plan, const struct chart_layer *layer, int columns)
{
    char *repeated = xformat("for [i=0:%d] '%s'", columns, table_file(plan->chart, layer->table));
    char *points = xformat("with points pt '%c'", pen_of(layer));
    if (layer->kind == LAYER_STRIP)
        return xformat("%s using (($1+($2-$1)*i/%d)/%g):(1) axes x1y2 %s", repeated, columns,
                       plan->x.unit, points);
    if (layer->kind == LAYER_RANGES)
        return xformat("%s using ($3+($4-$3)*i/%d):(line($2)) %s", repeated, columns, points);
    if (layer->kind == LAYER_RULE)
        return xformat("%s with lines lt 0", panel_source(plan, layer));
    if (plan->y.scale == SCALE_ROWS)
        return xformat("'%s' using 1:(line($2)) %s", table_file(plan->chart, layer->table), points);
    if (layer->kind == LAYER_FLAGS || layer->kind == LAYER_RINGS || layer->kind == LAYER_DOTS ||
        layer->table->row_count == 1)
        return xformat("%s %s", panel_source(plan, layer), points);
    return xformat("%s with %s lt %d", panel_source(plan, layer),
                   layer->kind == LAYER_AREA ? "impulses" : "lines", line_type(layer->colour));
}

static void write_layer(struct terminal *terminal, const struct panel_plan *plan,
                        const struct chart_layer *layer)
{
    if (layer->kind == LAYER_HEAT) {
        write_heat(terminal, plan, layer);
        return;
    }
    text_printf(&terminal->script, ", %s", layer_plot(plan, layer, terminal->screen.columns));
    if (terminal->screen.colour)
        text_printf(&terminal->script, " lc rgb '%s'", chart_colour_code(layer->colour));
}

static void print_heading(struct terminal *terminal, const struct panel_plan *plan)
{
    const char *heading = plan->panel->heading;
    const char *label = plan->panel->y->label;
    char *line = xformat("%s%s%s", heading != NULL ? heading : "",
                         heading != NULL && label != NULL ? ": " : "", label != NULL ? label : "");
    print_line(terminal, line);
}

/* Gives each of the `most` heaviest rows a line, which the script's function line(y) tells, and
 * its name the room that it needs. Returns the panel's height. */
static int write_rows(struct terminal *terminal, struct panel_plan *plan, size_t most)
{
    const struct chart_panel *panel = plan->panel;
    struct words names = axis_names(panel->y);
    double right = fmax(typeset_widest(&panel->captions, MONOSPACE) + 2, 4);
    double width = terminal->screen.columns - right - 4;
    double room =
        fmin(typeset_widest(&names, MONOSPACE), fmax(width - LEAST_BAR_COLUMNS, width / 2));
    plan->x = axis_plan(panel->x, (width - room) / 9, false);
    struct text lines = {0};
    size_t shown = 0;
    for (size_t i = 0; i < names.count; i++) {
        bool is_shown = is_among_heaviest(panel->y->weights, names.count, i, most);
        text_printf(&lines, "y < %zu.5 ? %s : ", i, is_shown ? xformat("%zu", shown) : "NaN");
        if (is_shown)
            panel_write_row(&terminal->script, panel, i, shown++,
                            typeset_fitted(names.items[i], &names, MONOSPACE, room), "");
    }
    plan->y.min = (double)shown;
    plan->y.max = -1;
    text_printf(&terminal->script,
                "line(y) = %sNaN\nset lmargin %g; set rmargin %g; set tmargin 1; set bmargin 3\n",
                text_take(&lines), floor(room) + 2, right);
    return (int)shown + 6;
}

static void set_size(struct terminal *terminal, int rows)
{
    text_printf(&terminal->script, "set terminal dumb size %d,%d nofeed noenhanced %s\n",
                terminal->screen.columns - 1, rows, terminal->screen.colour ? "ansirgb" : "mono");
    terminal->lines += rows; /* the last is blank, and parts it from what follows */
}

static void write_panel(struct terminal *terminal, const struct chart_panel *panel, struct fit fit,
                        bool labels_x)
{
    struct text *script = &terminal->script;
    int rows = fit.rows;
    struct panel_plan plan = panel_plan(
        terminal->chart, panel, (terminal->screen.columns - 12) / 9.0, fmax((rows - 3) / 2.5, 2));
    print_heading(terminal, &plan);
    text_add(script, "unset label; unset xlabel\n");
    int lines = terminal->lines;
    if (labels_x)
        write_wrapped(terminal, "set xlabel ", panel_axis_label(panel->x, &plan.x), 12);
    int label_rows = terminal->lines - lines;
    terminal->lines = lines;
    text_printf(script, "set bmargin %d\n", 2 + label_rows);
    for (size_t i = 0; i < panel->mark_count; i++)
        text_printf(script, "set label 'X' at %g,%g center front\n",
                    axis_position(&plan.x, panel->marks[i].x),
                    axis_position(&plan.y, panel->marks[i].y));
    panel_write_tags(script, &plan, MONOSPACE, terminal->screen.columns - 14, "");
    set_size(terminal, plan.y.scale == SCALE_ROWS ? write_rows(terminal, &plan, fit.items)
                                                  : rows + label_rows);
    panel_write_axis(script, "x", &plan.x, false);
    panel_write_axis(script, "y", &plan.y, plan.is_heat);
    text_add(script, "plot NaN");
    for (size_t i = 0; i < panel->layer_count; i++) {
        if (pen_of(&panel->layers[i]) != 0)
            write_layer(terminal, &plan, &panel->layers[i]);
        terminal->hides_a_curve |=
            panel_overlap_count(&plan, i, 2.0 * terminal->screen.columns, 2.0 * rows) > 0;
    }
    text_add(script, "\nprint ''\nprint ''\n");
}

static void write_panels(struct terminal *terminal, struct fit fit)
{
    const struct chart *chart = terminal->chart;
    size_t count = 0;
    const struct chart_panel **shown = NULL;
    for (size_t i = 0; i < chart->panel_count && count < fit.panels; i++)
        if (chart_keeps_panel(chart, i, fit.panels))
            *APPEND(shown, count) = chart->panels[i];
    for (size_t i = 0; i < count; i++)
        write_panel(terminal, shown[i], fit,
                    i + 1 == count || shown[i + 1]->x != shown[i]->x ||
                        shown[i]->y->scale == SCALE_ROWS);
}

static size_t most_items(const struct chart *chart)
{
    size_t most = 0;
    for (size_t i = 0; i < chart->panel_count; i++)
        if (chart->panels[i]->y->tick_count > most)
            most = chart->panels[i]->y->tick_count;
    return most;
}

static struct terminal write_chart(const struct chart *chart, struct chart_screen screen,
                                   struct fit fit)
{
    struct terminal terminal = {.chart = chart, .screen = screen, .lines = 1};
    text_add(&terminal.script,
             "set encoding utf8\n"
             "set print '-'\n"
             "unset key; set border 3 back; set tics nomirror scale 0; set clip two\n"
             "set y2range [0:1]; unset y2tics\n"
             "set lmargin 9; set rmargin 4; set tmargin 0.5\n");
    write_wrapped(&terminal, "print ", chart->title, 0);
    if (chart->subtitle != NULL)
        write_wrapped(&terminal, "print ", chart->subtitle, 0);
    print_legend(&terminal, fit.panels);
    if (chart->heat != NULL)
        print_heat_key(&terminal);
    text_add(&terminal.script, "print ''\n");
    write_panels(&terminal, fit);
    for (size_t i = 0; fit.has_notes && i < chart->note_count; i++)
        print_line(&terminal, chart->notes[i]);
    if (terminal.hides_a_curve)
        print_line(&terminal, "Where curves coincide, only the later one shows.");
    struct text omitted = {0};
    if (fit.items < most_items(chart))
        text_printf(&omitted, ", %zu lesser rows", most_items(chart) - fit.items);
    if (fit.panels < chart->panel_count)
        text_printf(&omitted, ", %zu of %zu panels", chart->panel_count - fit.panels,
                    chart->panel_count);
    if (!fit.has_notes)
        text_add(&omitted, ", notes");
    if (omitted.length > 0)
        print_line(&terminal, xformat("Not shown: %s. For all, add | less.", omitted.data + 2));
    return terminal;
}

/* To fit the screen, with a line for the prompt, panels first get lower and then fewer. The notes
 * go before the last two panels do, and named rows go last. */
char *terminal_script(const struct chart *chart, struct chart_screen screen)
{
    int usual_rows = (int)fmin(fmax(chart->panel_height / 14.0, 12), MOST_PANEL_ROWS) - 1;
    struct fit fit = {FEWEST_PANEL_ROWS, chart->panel_count, most_items(chart), true};
    if (screen.rows > 0)
        fit.panels = (size_t)fmin((double)fit.panels, (double)screen.rows / FEWEST_PANEL_ROWS + 1);
    int spare = INT16_MAX;
    while (screen.rows > 0 &&
           (spare = screen.rows - 1 - write_chart(chart, screen, fit).lines) < 0) {
        if (fit.panels <= 2 && fit.has_notes && chart->note_count > 0)
            fit.has_notes = false;
        else if (fit.panels > 1)
            fit.panels--;
        else if (fit.items > 2)
            fit.items = (size_t)fmax((double)fit.items + spare, 2);
        else
            break;
    }
    fit.rows = (int)fmin(fit.rows + fmax(spare, 0) / (double)fit.panels, usual_rows);
    struct terminal terminal = write_chart(chart, screen, fit);
    return text_take(&terminal.script);
}
