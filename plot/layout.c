#include "plot/plot.h"

#define MARGIN 16
#define LINE_SPACING 1.5 /* gnuplot's, in font sizes */
#define BOLD_WIDENING 1.13
#define SAMPLE_WIDTH 38
#define LEGEND_GAP 18
#define X_TICKS_HEIGHT 26
#define X_LABEL_HEIGHT 22
#define Y_LABEL_WIDTH 24
#define HEADING_HEIGHT 26
#define TAGS_HEIGHT 14
#define Y_TICK_SPACING 26
#define MIN_PANEL_WIDTH 240
#define MIN_ROW_PANEL_WIDTH 150 /* the names of rows may take all the rest */
#define MIN_COLUMN_GAP 48       /* keeps the x ticks of neighbours apart */
#define MAX_TITLE_LINES 6
#define MAX_NOTE_LINES 60

/* Places text at the left margin and moves `y` below it. */
static struct placed_text place_block(char *wrapped, double size, double *y)
{
    struct placed_text placed = {wrapped, MARGIN, *y + size * LINE_SPACING / 2};
    *y += size * LINE_SPACING * (double)typeset_line_count(wrapped);
    return placed;
}

static void place_titles(struct layout *layout, const struct chart *chart, double *y)
{
    double width = layout->width - 2 * MARGIN;
    const char *subtitle = chart->subtitle != NULL ? chart->subtitle : "";
    layout->title = place_block(
        typeset_wrapped(chart->title, TITLE_SIZE * BOLD_WIDENING, width, MAX_TITLE_LINES),
        TITLE_SIZE, y);
    layout->subtitle =
        place_block(typeset_wrapped(subtitle, TEXT_SIZE, width, MAX_TITLE_LINES), TEXT_SIZE, y);
    *y += 6;
}

/* Entries flow like words. */
static void place_legend(struct layout *layout, const struct chart *chart, double *y)
{
    double line_height = TEXT_SIZE * LINE_SPACING;
    double room = layout->width - 2 * MARGIN - SAMPLE_WIDTH;
    double x = MARGIN;
    layout->legend = xcalloc(chart->legend_count, sizeof *layout->legend);
    struct words texts = legend_texts(chart);
    for (size_t i = 0; i < chart->legend_count; i++) {
        char *text = typeset_fitted(texts.items[i], &texts, TEXT_SIZE, room);
        double width = typeset_width(text, TEXT_SIZE);
        if (x > MARGIN && x - MARGIN + width > room) {
            x = MARGIN;
            *y += line_height;
        }
        layout->legend[i] = (struct placed_text){text, x + SAMPLE_WIDTH, *y + line_height / 2};
        x += SAMPLE_WIDTH + width + LEGEND_GAP;
    }
    if (chart->legend_count > 0)
        *y += line_height + 4;
}

static void place_heat_key(struct layout *layout, const struct chart *chart, double *y)
{
    if (chart->heat == NULL)
        return;
    layout->heat_label = place_block(typeset_visible(chart->heat->label), TEXT_SIZE, y);
    layout->heat_key_x = MARGIN + typeset_width(layout->heat_label.text, TEXT_SIZE) + 24;
    layout->heat_key_y = layout->heat_label.y + HEAT_KEY_HEIGHT / 2.0;
    layout->heat_key_width = fmin(layout->width - layout->heat_key_x - 2 * MARGIN, 300);
    *y += 16;
}

struct panel_plan layout_panel(const struct layout *layout, const struct chart *chart, size_t index)
{
    return panel_plan(chart, chart->panels[index], layout->panel_width / X_TICK_SPACING,
                      layout->panel_height / Y_TICK_SPACING);
}

char *layout_row_name(const struct layout *layout, const struct words *names, size_t row)
{
    double lines =
        fmax(floor(layout->panel_height / (double)names->count / (TEXT_SIZE * LINE_SPACING)), 1);
    /* Wrapping wastes some of the lines' room, so the text is cut until it does fit. */
    for (int cut = 0;; cut += TEXT_SIZE) {
        double room = lines * layout->name_room - cut;
        char *fitted = typeset_fitted(names->items[row], names, TEXT_SIZE, room);
        char *wrapped = typeset_wrapped(fitted, TEXT_SIZE, layout->name_room + 1, SIZE_MAX);
        if ((double)typeset_line_count(wrapped) <= lines)
            return wrapped;
    }
}

bool layout_labels_x(const struct layout *layout, const struct chart *chart, size_t index)
{
    size_t below = index + layout->columns;
    return below >= chart->panel_count || chart->panels[below]->x != chart->panels[index]->x;
}

bool layout_labels_y(const struct layout *layout, const struct chart *chart, size_t index)
{
    return index % layout->columns == 0 || chart->panels[index - 1]->y != chart->panels[index]->y;
}

/* Sets the panels' edges and width, from the widest texts on either side of them. */
static void place_columns(struct layout *layout, const struct chart *chart,
                          const double y_labels[2])
{
    double ticks = 0, names = 0;
    double captions[2] = {0}; /* between columns, and after the last */
    for (size_t i = 0; i < chart->panel_count; i++) {
        const struct chart_panel *panel = chart->panels[i];
        struct panel_plan plan = layout_panel(layout, chart, i);
        for (size_t tick = 0; tick < plan.y.tick_count; tick++)
            ticks = fmax(ticks, typeset_width(plan.y.ticks[tick].text, TEXT_SIZE));
        struct words rows = axis_names(panel->y);
        names = fmax(names, typeset_widest(&rows, TEXT_SIZE));
        double *room = &captions[(i + 1) % layout->columns == 0];
        *room = fmax(*room, typeset_widest(&panel->captions, TEXT_SIZE));
    }
    double across = (double)layout->columns;
    layout->left = MARGIN + y_labels[0] + ticks + 12;
    layout->right = layout->width - MARGIN - 12 - captions[1];
    layout->column_gap = fmax(y_labels[1] + ticks + captions[0] + 34, MIN_COLUMN_GAP);
    double width = layout->right - layout->left - layout->column_gap * (across - 1);
    layout->name_room = fmin(names, width - fmax(MIN_ROW_PANEL_WIDTH * across, width / 3));
    layout->left += layout->name_room;
    layout->panel_width = (width - layout->name_room) / across;
}

static void place_panels(struct layout *layout, const struct chart *chart, double *y)
{
    size_t columns = chart->columns < chart->panel_count ? chart->columns : chart->panel_count;
    layout->columns = layout->width >= MIN_PANEL_WIDTH * (double)columns ? columns : 1;
    layout->rows = (chart->panel_count + layout->columns - 1) / layout->columns;
    bool has_rows = chart->panels[0]->y->scale == SCALE_ROWS;
    layout->panel_height =
        has_rows ? chart->panel_height : fmin(chart->panel_height, round(layout->width * 0.62));

    double heading = 0;
    double y_labels[2] = {0}; /* of the first column, and of the others */
    double inner_x_label = 0;
    double tags[2] = {0}; /* of the first row, and of the others */
    for (size_t i = 0; i < chart->panel_count; i++) {
        if (chart->panels[i]->heading != NULL)
            heading = HEADING_HEIGHT;
        if (chart->panels[i]->tag_count > 0)
            tags[i >= layout->columns] = TAGS_HEIGHT;
        if (chart->panels[i]->y->label != NULL && layout_labels_y(layout, chart, i))
            y_labels[i % layout->columns > 0] = Y_LABEL_WIDTH;
        if (i / layout->columns + 1 < layout->rows && layout_labels_x(layout, chart, i))
            inner_x_label = X_LABEL_HEIGHT;
    }
    place_columns(layout, chart, y_labels);
    double down = (double)layout->rows;
    layout->row_gap = X_TICKS_HEIGHT + inner_x_label + heading + tags[1] + 4;
    layout->top = *y + fmax(heading, 12) + tags[0];
    layout->bottom = layout->top + layout->panel_height * down + layout->row_gap * (down - 1);
    *y = layout->bottom + X_TICKS_HEIGHT + X_LABEL_HEIGHT + 6;
}

static void place_notes(struct layout *layout, const struct chart *chart, double *y)
{
    struct text notes = {0};
    for (size_t i = 0; i < chart->note_count; i++)
        text_printf(&notes, "%s%s", i > 0 ? "\n" : "", typeset_visible(chart->notes[i]));
    layout->notes = place_block(
        typeset_wrapped(text_take(&notes), NOTE_SIZE, layout->width - 2 * MARGIN, MAX_NOTE_LINES),
        NOTE_SIZE, y);
}

struct layout layout_chart(const struct chart *chart, int width)
{
    struct layout layout = {.width = width};
    double y = 10;
    place_titles(&layout, chart, &y);
    place_legend(&layout, chart, &y);
    place_heat_key(&layout, chart, &y);
    place_panels(&layout, chart, &y);
    place_notes(&layout, chart, &y);
    layout.height = ceil(y + 10);
    return layout;
}
