#include "plot/plot.h"

#include <time.h>

#include "units.h"

#define SLACK 1e-9  /* keeps rounding errors from losing a tick at either end */
#define SQUEEZE 1.3 /* how many more labels than its room an axis can still show apart */
#define MAX_SQUEEZES 6
#define LONG_NAME_ROOM 3  /* where ticks may be left out, a name gets the room of so many */
#define NAME_GAP 0.12     /* of a tick's room */
#define OVERHANG 0.6      /* likewise: how far a name may reach beyond the axis */
#define MAX_TICK_BYTES 49 /* gnuplot cuts a longer text, even within a letter */

/* The ticks of one decade, from sparse to dense. Each list ends in 10. */
static const double decade_ticks[][7] = {
    {1, 10}, {1, 3, 10}, {1, 2, 5, 10}, {1, 1.5, 2, 3, 5, 7, 10}};
#define ONE_TWO_FIVE decade_ticks[2]

bool axis_is_log(const struct axis_plan *plan)
{
    return plan->scale == SCALE_LOG || plan->scale == SCALE_NINES || plan->scale == SCALE_RATIO;
}

double axis_position(const struct axis_plan *plan, double value)
{
    if (plan->scale == SCALE_NINES)
        return 100 / (100 - value);
    return plan->zero_at > 0 && value <= 0 ? plan->zero_at : value / plan->unit;
}

double axis_share(const struct axis_plan *plan, double position)
{
    if (axis_is_log(plan))
        return log(position / plan->min) / log(plan->max / plan->min);
    return (position - plan->min) / (plan->max - plan->min);
}

static void add_tick(struct axis_plan *plan, double position, const char *text)
{
    if (plan->tick_count < MAX_TICKS)
        plan->ticks[plan->tick_count++] = (struct planned_tick){position, text};
}

static double round_up(double value, const double *ticks)
{
    double decade = pow(10, floor(log10(value)));
    while (*ticks < 10 && *ticks * decade < value * (1 - SLACK))
        ticks++;
    return *ticks * decade;
}

static double round_down(double value, const double *ticks)
{
    double decade = pow(10, floor(log10(value * (1 + SLACK))));
    while (ticks[1] < 10 && ticks[1] * decade <= value * (1 + SLACK))
        ticks++;
    return *ticks * decade;
}

static void add_even_ticks(struct axis_plan *plan, double step)
{
    double first = ceil(plan->min / step - SLACK);
    for (int i = 0; i < MAX_TICKS && (first + i) * step <= plan->max + step * SLACK; i++) {
        double position = (first + i) * step + 0.0; /* the sum turns -0 into 0 */
        add_tick(plan, position,
                 xformat("%.10g%s", position, plan->scale == SCALE_PERCENT ? "%" : ""));
    }
}

static void plan_linear(struct axis_plan *plan, double high, double room)
{
    high = high > 0 ? high * 1.04 : 1;
    plan->step = round_up(high / room, ONE_TWO_FIVE);
    if (plan->step > high)
        plan->step = round_down(high, ONE_TWO_FIVE);
    plan->max = ceil(2 * high / plan->step) * plan->step / 2;
    add_even_ticks(plan, plan->step);
}

static void plan_close_up(struct axis_plan *plan, double low, double high, double room)
{
    double margin = fmax((high - low) * 0.03, high * 0.001);
    plan->step = round_up((high - low + 2 * margin) / (room - 1), ONE_TWO_FIVE);
    plan->min = floor((low - margin) / plan->step) * plan->step;
    plan->max = ceil((high + margin) / plan->step) * plan->step;
    add_even_ticks(plan, plan->step);
}

static void plan_percent(struct axis_plan *plan, double room)
{
    plan->max = 100;
    plan->step = room >= 10 ? 10 : room >= 4 ? 25 : 50;
    add_even_ticks(plan, plan->step);
}

double chart_axis_time_unit(const struct chart_axis *axis, const char **name)
{
    double span = axis->origin_unix_us == 0 ? axis->high - axis->low : 0;
    double unit = span > 4 * 3600 ? 3600 : span > 300 ? 60 : 1;
    *name = unit == 3600 ? "h" : unit == 60 ? "min" : "s";
    return unit;
}

static void plan_time(struct axis_plan *plan, double low, double high, double room)
{
    double span = high > low ? high - low : 1;
    plan->min = low / plan->unit;
    plan->max = (low + span) / plan->unit;
    double least = fmax(span / plan->unit / room, 1);
    bool in_sixties = plan->unit < 3600 && least > 20 && least <= 60;
    plan->step = in_sixties ? 30 * ceil(least / 30) : round_up(least, ONE_TWO_FIVE);
    /* A log's last row comes just before the hour, which should still get its tick. */
    double next_tick = ceil(plan->max / plan->step) * plan->step;
    if (next_tick - plan->max < 0.001 * span / plan->unit)
        plan->max = next_tick;
    add_even_ticks(plan, plan->step);
}

/* Ticks fall on round times of the local day. */
static void plan_clock(struct axis_plan *plan, const struct chart_axis *axis, double room)
{
    static const int steps_s[] = {1,   2,   5,    10,   15,   30,    60,    120,   300,
                                  600, 900, 1800, 3600, 7200, 10800, 21600, 43200, 86400};
    plan->min = axis->low;
    plan->max = axis->high > axis->low ? axis->high : axis->low + 1;
    double least_s = 1.5 * (plan->max - plan->min) / room;
    double step_s = 86400 * ceil(least_s / 86400);
    for (size_t i = COUNT_OF(steps_s); i-- > 0 && steps_s[i] >= least_s;)
        step_s = steps_s[i];
    double origin_s = (double)axis->origin_unix_us / US_PER_S;
    struct tm local;
    localtime_r(&(time_t){(time_t)origin_s}, &local);
    plan->unit_name = local.tm_zone;
    double offset_s = (double)local.tm_gmtoff;
    double first_s = ceil((origin_s + plan->min + offset_s) / step_s) * step_s - offset_s;
    for (int i = 0; i < MAX_TICKS && first_s + i * step_s <= origin_s + plan->max; i++) {
        char text[32];
        localtime_r(&(time_t){(time_t)(first_s + i * step_s)}, &local);
        strftime(text, sizeof text, step_s < 60 ? "%T" : step_s < 86400 ? "%R" : "%b %d", &local);
        add_tick(plan, first_s + i * step_s - origin_s, xstrdup(text));
    }
}

static void plan_nines(struct axis_plan *plan, double low, double high, double room)
{
    plan->min = axis_position(plan, low);
    plan->max = fmax(axis_position(plan, high), 10) * 1.1;
    double decades = log10(plan->max / plan->min);
    /* The label of five nines or more is wider than the margin. */
    if (plan->max > 1e5)
        plan->max = fmax(plan->max, pow(10, floor(log10(plan->max)) + 0.4 * decades / room));
    int stride = (int)ceil(decades / room / 1.25);
    if (plan->min <= 2 && stride == 1)
        add_tick(plan, 2, "50%");
    for (int nines = 1; pow(10, nines) <= plan->max; nines += stride)
        add_tick(plan, pow(10, nines), xformat("%.10g%%", 100 - pow(10, 2 - nines)));
}

static double closest_ticks(const double *ticks)
{
    double decades = 1;
    for (; *ticks < 10; ticks++)
        decades = fmin(decades, log10(ticks[1] / ticks[0]));
    return decades;
}

/* Under a factor of 3, ticks at even steps read better than those of a decade. False if the range
 * is wider, or its room too small for such steps. */
static bool plan_narrow_log(struct axis_plan *plan, double room, bool exact)
{
    double step = round_up(plan->max * log(plan->max / plan->min) / room, ONE_TWO_FIVE);
    if (plan->max / plan->min >= 3 || step > plan->min)
        return false;
    if (!exact) {
        plan->min = floor(plan->min / step + SLACK) * step;
        plan->max = ceil(plan->max / step - SLACK) * step;
    }
    add_even_ticks(plan, step);
    return true;
}

static size_t wanted_ticks(double room)
{
    return room >= 3 ? 3 : 2;
}

static void plan_wide_log(struct axis_plan *plan, double room, bool exact)
{
    double spacing = log10(plan->max / plan->min) / room;
    const double *ticks = decade_ticks[0];
    for (size_t i = 1; i < COUNT_OF(decade_ticks); i++)
        if (closest_ticks(decade_ticks[i]) >= spacing)
            ticks = decade_ticks[i];
    int stride = (int)ceil(spacing);
    int top = 0; /* a power of ten that gets a tick, whatever the stride */
    if (!exact && ticks == decade_ticks[0]) {
        /* Peaks are what gets read, so sparse ticks count down from the highest value. */
        top = (int)ceil(log10(plan->max / 2));
        plan->max = fmax(round_up(plan->max, ONE_TWO_FIVE), pow(10, top));
        plan->min = fmin(round_down(plan->min, ONE_TWO_FIVE),
                         pow(10, top - stride * ((int)wanted_ticks(room) - 1)));
    } else if (!exact) {
        plan->min = round_down(plan->min, ticks);
        plan->max = round_up(plan->max, ticks);
    }
    for (int power = (int)floor(log10(plan->min)); power <= log10(plan->max) + SLACK; power++) {
        for (const double *tick = ticks; *tick < 10 && (top - power) % stride == 0; tick++) {
            double position = *tick * pow(10, power);
            if (position >= plan->min * (1 - SLACK) && position <= plan->max * (1 + SLACK))
                add_tick(plan, position,
                         xformat("%.10g%s", position, plan->scale == SCALE_RATIO ? "x" : ""));
        }
    }
}

/* Puts 0 one tick's distance below the rest, and a little inside the border, to be seen. */
static void make_room_for_zero(struct axis_plan *plan, double room)
{
    double gap = pow(plan->max / plan->min, 1 / room);
    plan->zero_at = plan->min / gap;
    plan->min = plan->zero_at / pow(gap, 0.25);
    add_tick(plan, plan->zero_at, "0");
}

static double share_below_lanes(const struct chart_axis *axis)
{
    return 1 - axis->lanes * STRIP_HEIGHT;
}

static void plan_log(struct axis_plan *plan, const struct chart_axis *axis, double room, bool exact)
{
    double margin = exact ? 1 : 1.02;
    plan->min = isnan(axis->low) ? 0.001 : axis->low / (axis->has_zero ? 1 : margin);
    plan->max = isnan(axis->low) ? 1 : axis->high * margin;
    plan->max *= pow(plan->max / plan->min, 1 / share_below_lanes(axis) - 1);
    if (!plan_narrow_log(plan, room, exact))
        plan_wide_log(plan, room, exact);
    if (axis->has_zero)
        make_room_for_zero(plan, room);
}

/* Small changes read better as percentages. */
static void plan_ratio(struct axis_plan *plan, const struct chart_axis *axis, double room)
{
    double low = fmin(axis->low, 1);
    double high = fmax(axis->high, 1);
    double margin = fmax(pow(high / low, 0.05), 1.001);
    plan->min = low / margin;
    plan->max = high * margin;
    if (plan->max / plan->min >= 3) {
        plan_wide_log(plan, room, true);
        return;
    }
    double step = round_up(plan->max * log(plan->max / plan->min) / room, ONE_TWO_FIVE);
    for (int i = (int)ceil((plan->min - 1) / step); 1 + i * step <= plan->max; i++)
        add_tick(plan, 1 + i * step,
                 axis->in_factors ? xformat("%.10gx", 1 + i * step)
                                  : xformat(i == 0 ? "%g%%" : "%+g%%", 100 * i * step));
}

struct words axis_names(const struct chart_axis *axis)
{
    struct words names = {0};
    for (size_t i = 0; i < axis->tick_count; i++)
        *APPEND(names.items, names.count) = axis->ticks[i].text;
    return names;
}

static char *fitted_tick(const char *text, const struct words *names, double pixels)
{
    char *fitted = typeset_fitted(text, names, TEXT_SIZE, pixels);
    /* The quoted text is at least as long as what gnuplot will hold. */
    while (strlen(typeset_quoted(fitted)) > MAX_TICK_BYTES)
        fitted = typeset_fitted(text, names, TEXT_SIZE, typeset_width(fitted, TEXT_SIZE) - 1);
    return fitted;
}

/* A few categories all keep their names, and share the room equally. Otherwise a tick is left out
 * if its text would touch the one before, or reach far beyond the axis. */
static void plan_given(struct axis_plan *plan, const struct chart_axis *axis, double room)
{
    if (plan->scale == SCALE_LOG) {
        double margin = fmax(pow(axis->high / axis->low, 0.05), 1.02);
        plan->min = axis->low / margin;
        plan->max = axis->high * margin;
    } else {
        double margin = plan->scale == SCALE_CATEGORY ? 0.5 : (axis->high - axis->low) * 0.05;
        plan->min = axis->low - (margin > 0 ? margin : 1);
        plan->max = axis->high + (margin > 0 ? margin : 1);
    }
    struct words names = axis_names(axis);
    double spacing = names.count > 1 ? axis->ticks[1].value - axis->ticks[0].value : 1;
    double each = room * spacing / (plan->max - plan->min);
    bool keeps_all = plan->scale == SCALE_CATEGORY && each >= 1;
    double free_from = -OVERHANG;
    for (size_t i = 0; i < names.count; i++) {
        double middle = room * axis_share(plan, axis->ticks[i].value);
        if (middle < free_from)
            continue;
        double own = keeps_all ? fmin(each, 2 * (fmin(middle, room - middle) + OVERHANG))
                               : fmin(LONG_NAME_ROOM, fmax(room / 3, 1.8));
        char *text = fitted_tick(names.items[i], &names, (own - NAME_GAP) * X_TICK_SPACING - 1);
        double half = (typeset_width(text, TEXT_SIZE) / X_TICK_SPACING + NAME_GAP) / 2;
        if (middle - half < free_from || middle + half > room + OVERHANG)
            continue;
        free_from = middle + half;
        add_tick(plan, axis->ticks[i].value, text);
    }
}

static struct axis_plan plan_for_room(const struct chart_axis *axis, double room, bool exact)
{
    struct axis_plan plan = {.scale = axis->scale, .unit = 1};
    if (axis->scale == SCALE_TIME)
        plan.unit = chart_axis_time_unit(axis, &plan.unit_name);
    double low = isnan(axis->low) ? 0 : axis->low;
    double high = isnan(axis->high) ? 0 : axis->high;
    if (axis->scale == SCALE_ROWS)
        plan = (struct axis_plan){SCALE_ROWS, high + 0.6, low - 0.6, .step = 1, .unit = 1};
    else if (axis->tick_count > 0)
        plan_given(&plan, axis, room);
    else if (axis->scale == SCALE_LOG)
        plan_log(&plan, axis, room, exact);
    else if (axis->scale == SCALE_PERCENT)
        plan_percent(&plan, room);
    else if (axis->scale == SCALE_NINES)
        plan_nines(&plan, low, high, room);
    else if (axis->scale == SCALE_RATIO)
        plan_ratio(&plan, axis, room);
    else if (axis->scale == SCALE_TIME && axis->origin_unix_us != 0)
        plan_clock(&plan, axis, room);
    else if (axis->scale == SCALE_TIME)
        plan_time(&plan, low, high, room);
    else if ((axis->may_skip_zero && low > high / 2) || (axis->is_signed && low < 0))
        plan_close_up(&plan, low, high, room);
    else
        plan_linear(&plan, high / share_below_lanes(axis), fmin(room, 9));
    return plan;
}

/* Round numbers can fall badly. A third tick is worth one squeeze, and a second one several. */
struct axis_plan axis_plan(const struct chart_axis *axis, double room, bool exact)
{
    room = fmin(fmax(room, 2), axis->tick_count > 0 ? 20 : 14);
    struct axis_plan plan = plan_for_room(axis, room, exact);
    for (int i = 1; i <= MAX_SQUEEZES && axis->tick_count == 0; i++)
        if (plan.tick_count < (i == 1 ? wanted_ticks(room) : 2))
            plan = plan_for_room(axis, room * pow(SQUEEZE, i), exact);
    return plan;
}
