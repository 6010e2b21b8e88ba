#include "plot/overlap.h"

#include <math.h>

#define SAMPLES 40
#define HIDDEN_SHARE 0.8
#define GOLDEN_STEP                                                                                \
    0.6180339887 /* spreads the samples so that they follow no cycle in the data                   \
                  */

struct view {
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

static struct spot spot_of(const struct view *view, const struct chart_table *table, size_t index)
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
static bool passes(const struct view *view, const struct chart_layer *curve, struct spot spot)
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

static bool hides(const struct view *view, const struct chart_layer *over,
                  const struct chart_table *under)
{
    int shown = 0;
    for (size_t i = 0; i < SAMPLES && shown <= SAMPLES * (1 - HIDDEN_SHARE); i++) {
        double row = fmod((double)i * GOLDEN_STEP, 1) * (double)under->row_count;
        shown += !passes(view, over, spot_of(view, under, (size_t)row));
    }
    return shown <= SAMPLES * (1 - HIDDEN_SHARE);
}

size_t overlap_count(const struct panel_plan *plan, size_t layer, double width, double height)
{
    const struct view view = {plan, width, height};
    const struct chart_layer *layers = plan->panel->layers;
    size_t count = 0;
    for (size_t i = layer + 1; is_main_curve(&layers[layer]) && i < plan->panel->layer_count; i++)
        count += is_main_curve(&layers[i]) && hides(&view, &layers[i], layers[layer].table);
    return count;
}
