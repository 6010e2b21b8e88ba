#include "plot/plot.h"

#define PNG_ZOOM 2 /* sharp on dense screens */
#define PIXELS_PER_INCH 96
#define MAX_PNG_HEIGHT 32000 /* cairo's limit */
#define HIDING_PIXELS 1.2    /* a curve this close to a later one is hidden by it */
#define MAX_OUTLINES 2
#define NEXT_PLOT ", \\\n     "
#define LOWEST_COLOUR CHART_FILL(HUE_COUNT - 1, CHART_SHADES - 1)
#define INK "#222222"
#define SOFT_INK "#595959"

struct picture {
    const struct chart *chart;
    struct layout layout;
    struct text script;
    /* What the script has set so far, so that each panel sets only what differs. */
    const struct chart_axis *x_axis;
    const struct chart_axis *y_axis;
    const char *x_label;
    const char *y_label;
    struct words headings;
};

static double screen_x(const struct picture *picture, double x)
{
    return x / picture->layout.width;
}

static double screen_y(const struct picture *picture, double y)
{
    return 1 - y / picture->layout.height;
}

/* The scales make letters, lines and points come out equally large in all three formats. */
static void write_terminal(struct picture *picture, enum chart_format format)
{
    struct text *script = &picture->script;
    double width = picture->layout.width;
    double height = picture->layout.height;
    double zoom = fmin(PNG_ZOOM, MAX_PNG_HEIGHT / height);
    if (format == CHART_SVG)
        text_printf(script, "set terminal svg size %g,%g", width, height);
    else if (format == CHART_PNG)
        text_printf(script,
                    "set terminal pngcairo size %.0f,%.0f fontscale %g linewidth %g "
                    "pointscale %g",
                    width * zoom, height * zoom, 0.75 * zoom, zoom, 1.5 * zoom);
    else
        text_printf(script,
                    "set terminal pdfcairo size %.3fin,%.3fin fontscale 0.5625 "
                    "linewidth 1.5 pointscale 1.1",
                    width / PIXELS_PER_INCH, height / PIXELS_PER_INCH);
    text_printf(script, " \\\n    font 'sans-serif,%d' background 'white' rounded noenhanced\n",
                TEXT_SIZE);
    text_printf(script, "bold = 'sans-serif%sBold'\n", format == CHART_SVG ? " " : ":");
    if (format == CHART_SVG)
        text_add(script, "set xtics offset 0,0.3; set xlabel offset 0,0.85\n");
}

/* What the panels and the legend draw with. A script sets up no more than that. */
struct styles_used {
    bool kinds[LAYER_HEAT + 1];
    bool *colours; /* from LOWEST_COLOUR on */
    size_t colour_count;
};

static void use_style(struct styles_used *used, const struct chart_layer *layer)
{
    size_t place = (size_t)(layer->colour - LOWEST_COLOUR);
    while (used->colours == NULL || used->colour_count <= place)
        *APPEND(used->colours, used->colour_count) = false;
    used->colours[place] |= layer->kind != LAYER_HEAT;
    used->kinds[layer->kind] = true;
}

static void write_styles(struct picture *picture)
{
    static const char *const dashes[] = {"4,4", "1,4", "6,4,1,4"};
    struct text *script = &picture->script;
    const struct chart *chart = picture->chart;
    struct styles_used used = {0};
    for (size_t i = 0; i < chart->legend_count; i++)
        use_style(&used, &chart->legend[i].sample);
    for (size_t i = 0; i < chart->panel_count; i++)
        for (size_t layer = 0; layer < chart->panels[i]->layer_count; layer++)
            use_style(&used, &chart->panels[i]->layers[layer]);
    text_add(script, "\nset border 3 back lc rgb '#808080'\n"
                     "set tics nomirror out scale 0.5 textcolor rgb '" INK "'\n"
                     "set grid back lt 1 lc rgb '#e6e6e6'\n"
                     "set key Left reverse samplen 2 textcolor rgb '" INK "'\n"
                     "set clip two\n");
    if (used.kinds[LAYER_SHADE] || used.kinds[LAYER_STRIP] || used.kinds[LAYER_HIGHLIGHT])
        text_add(script, "set y2range [0:1]; unset y2tics\n");
    /* Since 5.4, error bars blank a disc around their point, and 5.4 takes a size of 0 for 1. A
     * size that the SVG rounds to 0 makes librsvg refuse the picture. */
    if (used.kinds[LAYER_ERROR_BARS] || used.kinds[LAYER_RANGES])
        text_add(script, "set pointintervalbox 0.01\n");
    for (size_t i = 0; i < used.colour_count; i++) {
        int colour = LOWEST_COLOUR + (int)i;
        if (!used.colours[i])
            continue;
        text_printf(script, "set style line %d lc rgb '%s' pt 7", panel_line_style(colour),
                    chart_colour_code(colour));
        if (colour >= CHART_COLOURS)
            text_printf(script, " dt (%s)",
                        dashes[(size_t)(colour / CHART_COLOURS - 1) % COUNT_OF(dashes)]);
        text_add_char(script, '\n');
    }
}

static void write_label(struct picture *picture, const char *text, const char *options)
{
    text_printf(&picture->script, "set label %s %s\n", typeset_quoted(text), options);
}

static void write_placed(struct picture *picture, const struct placed_text *placed,
                         const char *font, int size, const char *colour)
{
    if (placed->text[0] != '\0')
        write_label(picture, placed->text,
                    xformat("\\\n    at screen %.4f,%.4f font %s',%d' textcolor rgb '%s'",
                            screen_x(picture, placed->x), screen_y(picture, placed->y), font, size,
                            colour));
}

static void write_heat_key(struct picture *picture)
{
    const struct layout *layout = &picture->layout;
    struct text *script = &picture->script;
    struct axis_plan plan = axis_plan(picture->chart->heat, layout->heat_key_width / 50, false);
    write_placed(picture, &layout->heat_label, "", TEXT_SIZE, INK);
    /* Lightness falls steadily, so the order survives colour blindness and grey print. */
    text_add(script, "set palette defined (0 '#f5c755', 1 '#f0913a', 2 '#d44842', 3 '#8c2981', "
                     "4 '#1b0c41')\n");
    text_printf(script, "set colorbox horizontal user origin %.4f,%.4f size %.4f,%.4f noborder\n",
                screen_x(picture, layout->heat_key_x), screen_y(picture, layout->heat_key_y),
                layout->heat_key_width / layout->width, HEAT_KEY_HEIGHT / layout->height);
    panel_write_axis(script, "cb", &plan, true);
    text_printf(script, "set cbtics scale 0 offset 0,0.5 font ',%d'\n", NOTE_SIZE);
}

static void write_frame(struct picture *picture)
{
    const struct layout *layout = &picture->layout;
    text_add_char(&picture->script, '\n');
    write_placed(picture, &layout->title, "bold.", TITLE_SIZE, INK);
    write_placed(picture, &layout->subtitle, "", TEXT_SIZE, SOFT_INK);
    write_placed(picture, &layout->notes, "", NOTE_SIZE, SOFT_INK);
    if (picture->chart->heat != NULL)
        write_heat_key(picture);
    text_printf(&picture->script,
                "set multiplot layout %zu,%zu margins %.4f,%.4f,%.5f,%.5f spacing %.4f,%.5f\n",
                layout->rows, layout->columns, screen_x(picture, layout->left),
                screen_x(picture, layout->right), screen_y(picture, layout->bottom),
                screen_y(picture, layout->top), layout->column_gap / layout->width,
                layout->row_gap / layout->height);
}

/* Sets "xlabel" or "ylabel" to `label`, unless the script has done so already. */
static void write_axis_label(struct text *script, const char *command, const char *label,
                             double room, const char **current)
{
    char *fitted = typeset_fitted(label, NULL, TEXT_SIZE, room);
    if (strcmp(fitted, *current) != 0)
        text_printf(script, "set %s %s textcolor rgb '" INK "'\n", command, typeset_quoted(fitted));
    *current = fitted;
}

static void write_axes(struct picture *picture, const struct panel_plan *plan, size_t index)
{
    bool labels_x = layout_labels_x(&picture->layout, picture->chart, index);
    bool labels_y = layout_labels_y(&picture->layout, picture->chart, index);
    const struct chart_panel *panel = plan->panel;
    const struct layout *layout = &picture->layout;
    if (panel->x != picture->x_axis)
        panel_write_axis(&picture->script, "x", &plan->x, false);
    write_axis_label(&picture->script, "xlabel",
                     labels_x ? panel_axis_label(panel->x, &plan->x) : "", layout->panel_width + 50,
                     &picture->x_label);
    if (panel->y != picture->y_axis)
        panel_write_axis(&picture->script, "y", &plan->y, plan->is_heat);
    struct words rows = axis_names(panel->y);
    for (size_t i = 0; i < rows.count; i++)
        panel_write_row(&picture->script, panel, i, i,
                        labels_y ? layout_row_name(layout, &rows, i) : NULL,
                        " textcolor rgb '" INK "'");
    write_axis_label(&picture->script, "ylabel",
                     labels_y ? panel_axis_label(panel->y, &plan->y) : "",
                     layout->panel_height + 50, &picture->y_label);
    picture->x_axis = panel->x;
    picture->y_axis = panel->y;
}

static void write_heading(struct picture *picture, const struct chart_panel *panel)
{
    const struct layout *layout = &picture->layout;
    double room = layout->panel_width + fmin(layout->width - layout->right, layout->column_gap) - 4;
    char *fitted = typeset_fitted(panel->heading, &picture->headings, TEXT_SIZE * 1.1, room);
    write_label(picture, fitted,
                xformat("at graph 0,1 offset 0,%g font bold textcolor rgb '" INK "'",
                        panel->tag_count > 0 ? 1.4 : 0.7));
}

/* The words go below and to the right, which a rising curve leaves free, or else to the left. Each
 * further mark's words go a line lower than they would, in case the marks are close together. */
static void write_marks(struct picture *picture, const struct panel_plan *plan)
{
    for (size_t i = 0; i < plan->panel->mark_count; i++) {
        const struct chart_mark *mark = &plan->panel->marks[i];
        double x = axis_position(&plan->x, mark->x);
        double y = axis_position(&plan->y, mark->y);
        char *text = typeset_visible(mark->text);
        double room = (1 - axis_share(&plan->x, x)) * picture->layout.panel_width;
        bool fits_right = typeset_width(text, TEXT_SIZE) < room;
        double lines_down = 0.9;
        for (size_t other = i + 1; other < plan->panel->mark_count; other++) {
            double other_y = axis_position(&plan->y, plan->panel->marks[other].y);
            double apart = fabs(axis_share(&plan->y, other_y) - axis_share(&plan->y, y));
            lines_down += apart * picture->layout.panel_height < TEXT_SIZE * 1.5;
        }
        char *place =
            xformat("at %.6g,%.6g %s,%g", x, y, fits_right ? "left offset 0.8" : "right offset 0",
                    axis_share(&plan->y, y) < 0.1 ? 0 : -lines_down);
        write_label(picture, text,
                    xformat("%s front point pt 6 ps 1.3 lw 1.5 lc rgb '" INK "'", place));
    }
}

/* A curve under `covers` others is drawn wider, so that it shows as their outline. */
static void write_style(struct text *script, const struct chart_layer *layer, size_t covers)
{
    static const struct {
        const char *with;
        const char *options;
        double line_width;
    } styles[] = {
        [LAYER_LINE] = {"lines", "", 2.2},
        [LAYER_FINE_LINE] = {"lines", "", 1.2},
        [LAYER_FAINT_LINE] = {"lines", "", 0.5},
        [LAYER_DOTTED_LINE] = {"linespoints", "", 1.8},
        [LAYER_BAND] = {"filledcurves", " fs transparent solid 0.25 noborder", 0},
        [LAYER_ERROR_BARS] = {"yerrorbars", " pt -1", 1.2},
        [LAYER_DOTS] = {"points", " ps 0.7", 0},
        [LAYER_RANGES] = {"xerrorbars", " pt -1", 1.8},
        [LAYER_RULE] = {"lines", "", 1},
        [LAYER_FLAGS] = {"points", " pt 9 ps 1.1", 0},
        [LAYER_RINGS] = {"points", " pt 6 ps 1.6", 1.2},
        [LAYER_SHADE] = {"boxxyerror", " fs transparent solid 0.09 noborder", 0},
        [LAYER_HIGHLIGHT] = {"boxxyerror", " fs transparent solid 0.45 noborder", 0},
        [LAYER_STRIP] = {"boxxyerror", " fs transparent solid 0.7 noborder", 0},
        [LAYER_AREA] = {"filledcurves x1", " fs solid noborder", 0},
    };
    if (layer->kind == LAYER_HEAT) {
        text_add(script, ":($3 > 0 ? log10($3) : NaN) with image");
        return;
    }
    double outlines = fmin((double)covers, MAX_OUTLINES);
    text_printf(script, " with %s ls %d%s", styles[layer->kind].with,
                panel_line_style(layer->colour), styles[layer->kind].options);
    if (styles[layer->kind].line_width > 0)
        text_printf(script, " lw %g", styles[layer->kind].line_width + 2.4 * outlines);
    if (layer->kind == LAYER_DOTTED_LINE)
        text_printf(script, " ps %g", 0.6 + 0.3 * outlines);
}

/* A sample plots nothing, so it cannot take a style that needs columns of data. */
static void write_legend_entry(struct picture *picture, size_t index)
{
    struct text *script = &picture->script;
    const struct chart_layer *sample = &picture->chart->legend[index].sample;
    const struct placed_text *placed = &picture->layout.legend[index];
    text_add(script, NEXT_PLOT "NaN");
    if (sample->kind >= LAYER_SHADE)
        text_printf(script, " with boxes ls %d fs transparent solid %g noborder",
                    panel_line_style(sample->colour),
                    sample->kind == LAYER_AREA    ? 1
                    : sample->kind == LAYER_STRIP ? 0.7
                                                  : 0.45);
    else
        write_style(script, sample, 0);
    text_printf(script, " title %s at %.4f,%.4f", typeset_quoted(placed->text),
                screen_x(picture, placed->x - 5), screen_y(picture, placed->y));
}

static void write_plot(struct picture *picture, const struct panel_plan *plan, bool with_legend)
{
    struct text *script = &picture->script;
    text_add(script, plan->panel->layer_count > 0 ? "plot " : "plot NaN notitle");
    for (size_t i = 0; i < plan->panel->layer_count; i++) {
        text_printf(script, "%s%s", i > 0 ? NEXT_PLOT : "",
                    panel_source(plan, &plan->panel->layers[i]));
        write_style(script, &plan->panel->layers[i],
                    panel_overlap_count(plan, i, picture->layout.panel_width / HIDING_PIXELS,
                                        picture->layout.panel_height / HIDING_PIXELS));
        text_add(script, " notitle");
    }
    for (size_t i = 0; with_legend && i < picture->chart->legend_count; i++)
        write_legend_entry(picture, i);
    text_add_char(script, '\n');
}

static void write_panel(struct picture *picture, size_t index)
{
    struct panel_plan plan = layout_panel(&picture->layout, picture->chart, index);
    text_add_char(&picture->script, '\n');
    if (index > 0)
        text_add(&picture->script,
                 index == 1 && plan.is_heat ? "unset label; unset colorbox\n" : "unset label\n");
    if (plan.panel->heading != NULL)
        write_heading(picture, plan.panel);
    write_axes(picture, &plan, index);
    write_marks(picture, &plan);
    panel_write_tags(&picture->script, &plan, TEXT_SIZE, picture->layout.panel_width,
                     " offset 0,0.45 textcolor rgb '" INK "'");
    write_plot(picture, &plan, index == 0);
}

char *picture_script(const struct chart *chart, enum chart_format format, int width, bool to_file)
{
    struct picture picture = {
        .chart = chart, .layout = layout_chart(chart, width), .x_label = "", .y_label = ""};
    text_printf(&picture.script,
                "# Edit freely, then draw it again from this directory: gnuplot %s.gp\n"
                "set encoding utf8\n",
                chart->name);
    write_terminal(&picture, format);
    if (to_file)
        text_printf(&picture.script, "set output '%s.%s'\n", chart->name,
                    chart_format_name(format));
    write_styles(&picture);
    write_frame(&picture);
    for (size_t i = 0; i < chart->panel_count; i++)
        if (chart->panels[i]->heading != NULL)
            *APPEND(picture.headings.items, picture.headings.count) = chart->panels[i]->heading;
    for (size_t i = 0; i < chart->panel_count; i++)
        write_panel(&picture, i);
    text_add(&picture.script, "\nunset multiplot\nunset output\n");
    return text_take(&picture.script);
}
