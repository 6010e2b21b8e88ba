#include "plot/plot.h"

#define GREY_STYLE 1000
#define SIDE_STEP 0.008  /* of the panel */
#define LEAST_SPAN 0.002 /* likewise; a narrower one would not show */
#define SAMPLES 40       /* of a curve, to tell whether another hides it */
#define HIDDEN_SHARE 0.8

/* Spreads the samples so that they follow no cycle in the data. */
#define GOLDEN_STEP 0.6180339887

struct panel_plan panel_plan(const struct chart *chart, const struct chart_panel *panel,
                             double x_room, double y_room)
{
    bool is_heat = chart->heat != NULL;
    return (struct panel_plan){
        .chart = chart,
        .panel = panel,
        .x = axis_plan(panel->x, x_room, false),
        .y = axis_plan(panel->y, y_room, is_heat),
        .is_heat = is_heat,
    };
}

/* gnuplot reads a tick's text as a format. */
static char *quoted_tick(const char *text)
{
    struct text format = {0};
    for (const char *c = text; *c != '\0'; c++)
        text_add_bytes(&format, *c == '%' ? "%%" : c, *c == '%' ? 2 : 1);
    return typeset_quoted(text_take(&format));
}

static void write_tick_list(struct text *script, const struct axis_plan *plan, bool as_logarithm)
{
    text_add_char(script, '(');
    for (size_t i = 0; i < plan->tick_count; i++) {
        const struct planned_tick *tick = &plan->ticks[i];
        char *position = xformat("%.10g", as_logarithm ? round(log10(tick->position) * 1e4) / 1e4
                                                       : tick->position);
        text_add(script, i > 0 ? ", " : "");
        if (strcmp(position, tick->text) != 0)
            text_printf(script, "%s ", quoted_tick(tick->text));
        text_add(script, position);
    }
    text_add_char(script, ')');
}

void panel_write_axis(struct text *script, const char *name, const struct axis_plan *plan,
                      bool as_logarithm)
{
    /* Version 5.2 checks the old range against a new scale, so the order matters. */
    bool is_log = axis_is_log(plan) && !as_logarithm;
    if (!is_log)
        text_printf(script, "unset logscale %s; ", name);
    text_printf(script, "set %srange [%.10g:%.10g]", name,
                as_logarithm ? log10(plan->min) : plan->min,
                as_logarithm ? log10(plan->max) : plan->max);
    if (is_log)
        text_printf(script, "; set logscale %s", name);
    const char *format = plan->scale == SCALE_PERCENT ? "%.10g%%" : "%.10g";
    text_printf(script, "\nset format %s '%s'; set %stics ", name,
                plan->scale == SCALE_ROWS ? "" : format, name);
    if (plan->step > 0)
        text_printf(script, "%.10g", plan->step);
    else
        write_tick_list(script, plan, as_logarithm);
    text_add_char(script, '\n');
}

const char *panel_axis_label(const struct chart_axis *axis, const struct axis_plan *plan)
{
    if (axis->label == NULL)
        return "";
    return plan->unit_name != NULL ? xformat("%s (%s)", axis->label, plan->unit_name) : axis->label;
}

/* Does in gnuplot what axis_position does, so that data files hold plain values. */
static char *column_on(const struct axis_plan *plan, int column)
{
    if (plan->scale == SCALE_NINES)
        return xformat("(100/(100-$%d))", column);
    if (plan->zero_at > 0)
        return xformat("($%d > 0 ? $%d : %.10g)", column, column, plan->zero_at);
    return plan->unit != 1 ? xformat("($%d/%g)", column, plan->unit) : xformat("%d", column);
}

static char *x_column(const struct axis_plan *x, const struct chart_layer *layer)
{
    bool moves = layer->kind == LAYER_DOTTED_LINE || layer->kind == LAYER_ERROR_BARS ||
                 layer->kind == LAYER_RINGS || layer->kind == LAYER_DOTS;
    double share = layer->index * SIDE_STEP;
    if (!moves || layer->index == 0)
        return column_on(x, 1);
    return axis_is_log(x) ? xformat("($1*%.3f)", pow(x->max / x->min, share))
                          : xformat("($1%+.3g)", (x->max - x->min) * share);
}

/* Heights are on the y2 axis, which runs from 0 to 1. */
static char *span_columns(const struct axis_plan *x, double bottom, double top)
{
    double least = LEAST_SPAN * (x->max - x->min) * x->unit;
    return xformat("(0):%s:(($2 > $1+%.3g ? $2 : $1+%.3g)/%g):(%g):(%g) axes x1y2", column_on(x, 1),
                   least, least, x->unit, bottom, top);
}

static const char *columns_after_x(const struct panel_plan *plan, const struct chart_layer *layer)
{
    const struct axis_plan *y = &plan->y;
    switch (layer->kind) {
    case LAYER_BAND:
        return xformat("%s:%s", column_on(y, 3), column_on(y, 4));
    case LAYER_ERROR_BARS:
        return xformat("%s:%s:%s", column_on(y, 2), column_on(y, 3), column_on(y, 4));
    case LAYER_RANGES:
        return "2:3:4";
    case LAYER_SHADE:
        return span_columns(&plan->x, 0, 1);
    case LAYER_HIGHLIGHT:
        return span_columns(&plan->x, 0, 1 - STRIP_HEIGHT * plan->panel->y->lanes);
    case LAYER_STRIP:
        return span_columns(&plan->x, 1 - STRIP_HEIGHT * (layer->index + 0.8),
                            1 - STRIP_HEIGHT * layer->index);
    case LAYER_AREA:
        return xformat("(sum [i=2:%d] column(i))", layer->index + 1);
    default:
        return column_on(y, 2);
    }
}

char *panel_source(const struct panel_plan *plan, const struct chart_layer *layer)
{
    char *file = table_file(plan->chart, layer->table);
    if (layer->kind != LAYER_HEAT)
        return xformat("'%s' using %s:%s", file, x_column(&plan->x, layer),
                       columns_after_x(plan, layer));
    double width = (plan->x.max - plan->x.min) / (double)layer->table->width;
    double height = log10(plan->y.max / plan->y.min) / (double)layer->table->row_count;
    return xformat("'%s' matrix using (%.10g+($1+0.5)*%.6g):(%.6g+($2+0.5)*%.6g)", file,
                   plan->x.min, width, log10(plan->y.min), height);
}

/* Tags that are shown as one text. Places are measured from the panel's left edge. */
struct tag_group {
    const char *text;
    double first; /* the place of its first tag */
    double middle;
    double half_width;
};

void panel_write_tags(struct text *script, const struct panel_plan *plan, double size, double width,
                      const char *options)
{
    const struct chart_panel *panel = plan->panel;
    struct tag_group *groups = xcalloc(panel->tag_count, sizeof *groups);
    size_t count = 0;
    for (size_t i = 0; i < panel->tag_count; i++) {
        double place = width * axis_share(&plan->x, axis_position(&plan->x, panel->tags[i].value));
        struct tag_group group = {typeset_visible(panel->tags[i].text), .first = place};
        for (;; count--) {
            /* Further left, it would run into the top figure of the y axis. */
            group.half_width = typeset_width(group.text, size) / 2;
            group.middle =
                fmax(fmin((group.first + place) / 2, width - group.half_width), group.half_width);
            const struct tag_group *before = count > 0 ? &groups[count - 1] : NULL;
            if (before == NULL || group.middle - group.half_width >= before->middle +
                                                                         before->half_width +
                                                                         typeset_width("0", size))
                break;
            group.text = xformat("%s, %s", before->text, group.text);
            group.first = before->first;
        }
        groups[count++] = group;
    }
    for (size_t i = 0; i < count; i++)
        text_printf(script, "set label %s at graph %.4f,1 center front%s\n",
                    typeset_quoted(groups[i].text), groups[i].middle / width, options);
}

void panel_write_row(struct text *script, const struct chart_panel *panel, size_t row, size_t y,
                     const char *name, const char *options)
{
    if (name != NULL)
        text_printf(script, "set label %s at graph 0, first %zu right offset -1,%g%s\n",
                    typeset_quoted(name), y, fmax((double)typeset_line_count(name) - 1, 0) / 2,
                    options);
    if (row < panel->captions.count)
        text_printf(script, "set label %s at graph 1, first %zu left offset 1,0%s\n",
                    typeset_quoted(typeset_visible(panel->captions.items[row])), y, options);
}

int panel_line_style(int colour)
{
    return colour <= CHART_GREY ? GREY_STYLE + CHART_GREY - colour : colour + 1;
}

struct panel_view {
    const struct panel_plan *plan;
    double width;
    double height;
};

struct spot {
    double x;
    double y;
};

static bool is_main_curve(const struct chart_layer *layer)
{
    return layer->kind == LAYER_LINE || layer->kind == LAYER_FINE_LINE ||
           layer->kind == LAYER_DOTTED_LINE;
}

static struct spot spot_of(const struct panel_view *view, const struct chart_table *table,
                           size_t index)
{
    const struct axis_plan *x = &view->plan->x;
    const struct axis_plan *y = &view->plan->y;
    const double *row = &table->values[index * table->width];
    return (struct spot){view->width * axis_share(x, axis_position(x, row[0])),
                         view->height * axis_share(y, axis_position(y, row[1]))};
}

static double distance_to_segment(struct spot spot, struct spot from, struct spot to)
{
    double dx = to.x - from.x;
    double dy = to.y - from.y;
    double along = ((spot.x - from.x) * dx + (spot.y - from.y) * dy) / (dx * dx + dy * dy);
    along = along > 0 ? fmin(along, 1) : 0;
    return hypot(from.x + along * dx - spot.x, from.y + along * dy - spot.y);
}

/* A jagged line passes by everything in its range and hides none of it, so only its rows count. */
static bool passes(const struct panel_view *view, const struct chart_layer *curve, struct spot spot)
{
    struct spot before = spot_of(view, curve->table, 0);
    for (size_t i = 0; i < curve->table->row_count; i++) {
        struct spot here = spot_of(view, curve->table, i);
        if (distance_to_segment(spot, curve->kind == LAYER_FINE_LINE ? here : before, here) < 1)
            return true;
        before = here;
    }
    return false;
}

static bool hides(const struct panel_view *view, const struct chart_layer *over,
                  const struct chart_table *under)
{
    int shown = 0;
    for (size_t i = 0; i < SAMPLES && shown <= SAMPLES * (1 - HIDDEN_SHARE); i++) {
        double row = fmod((double)i * GOLDEN_STEP, 1) * (double)under->row_count;
        shown += !passes(view, over, spot_of(view, under, (size_t)row));
    }
    return shown <= SAMPLES * (1 - HIDDEN_SHARE);
}

size_t panel_overlap_count(const struct panel_plan *plan, size_t layer, double width, double height)
{
    const struct panel_view view = {plan, width, height};
    const struct chart_layer *layers = plan->panel->layers;
    size_t count = 0;
    for (size_t i = layer + 1; is_main_curve(&layers[layer]) && i < plan->panel->layer_count; i++)
        count += is_main_curve(&layers[i]) && hides(&view, &layers[i], layers[layer].table);
    return count;
}
