#include "analyze/report/charts/scene.h"

#include <stdlib.h>

#define LOG_FROM_RATIO 8 /* of the largest value to the smallest */

static bool is_number(const char *text)
{
    double number;
    struct error ignored;
    return parse_number(text, &number, &ignored) && fabs(number) < 1e15;
}

static struct pairs factors_of(const struct side *side)
{
    static const char *const telling[] = {FACTOR_CLIENT, FACTOR_RATE,     FACTOR_SCALE,
                                          FACTOR_JOBS,   FACTOR_WORKLOAD, FACTOR_PROTOCOL};
    if (side->cell->count > 0)
        return *side->cell;
    struct pairs factors = {0};
    for (size_t i = 0; i < COUNT_OF(telling); i++) {
        const char *value = factor_text(side->runs[0], telling[i]);
        pairs_set(&factors, telling[i], same_text(value, "off") ? NULL : value);
    }
    return factors;
}

/* In order of first appearance. */
static struct name_index values_of(const struct varied *varied, const char *factor, bool *numeric)
{
    struct name_index values = {0};
    for (size_t i = 0; i < varied->point_count; i++) {
        const char *value = pairs_get(&varied->points[i].factors, factor);
        if (value != NULL)
            name_index_add(&values, value);
    }
    /* Versions such as 14.9 and 14.10 look like numbers, but do not rise in their natural order. */
    struct name_index sorted = name_index_sorted(&values);
    *numeric = true;
    for (size_t i = 0; i < sorted.count && *numeric; i++)
        *numeric = is_number(sorted.names[i]) &&
                   (i == 0 || strtod(sorted.names[i - 1], NULL) < strtod(sorted.names[i], NULL));
    name_index_free(&sorted);
    return values;
}

/* Without cells, only a numeric factor gets an axis. Other differences are shown by the labels. */
static void choose_factor(struct varied *varied, const struct name_index *factors, bool has_cells)
{
    double best = 0;
    for (size_t i = 0; i < factors->count; i++) {
        bool numeric;
        struct name_index values = values_of(varied, factors->names[i], &numeric);
        double merit =
            strcmp(factors->names[i], FACTOR_RATE) == 0
                ? INFINITY
                : (double)values.count + (numeric && values.count > 2 ? 1e9 : 0.5 * numeric);
        if (factor_names_scripts(factors->names[i])) {
            varied->has_workloads |= values.count > 1;
        } else if (values.count > 1 && merit > best && (numeric || has_cells)) {
            best = merit;
            varied->factor = factors->names[i];
        }
    }
}

/* Whether the factor splits the points into separate lines. A number that only follows the chosen
 * factor does not, such as jobs in client=4 jobs=1, client=8 jobs=2. */
static bool parts_lines(const struct varied *varied, const char *factor)
{
    bool numeric;
    struct name_index values = values_of(varied, factor, &numeric);
    bool parts = values.count > 1 && !numeric && strcmp(factor, varied->factor) != 0;
    const struct varied_point *last = NULL;
    for (const struct varied_point *point = varied->points;
         !parts && point < END_OF(varied->points, varied->point_count); point++) {
        const char *value = pairs_get(&point->factors, factor);
        if (value == NULL)
            continue;
        parts = last != NULL && last->position == point->position &&
                !same_text(pairs_get(&last->factors, factor), value);
        last = point;
    }
    name_index_free(&values);
    return parts;
}

static int by_position(const void *a, const void *b)
{
    const struct varied_point *first = a;
    const struct varied_point *second = b;
    return ORDER_OF(first->position, second->position)
        ?: ORDER_OF(first->side->label_number, second->side->label_number)
        ?: ORDER_OF(first->side->cell_number, second->side->cell_number);
}

static void place_points(struct varied *varied, bool in_planned_order)
{
    struct name_index values = values_of(varied, varied->factor, &varied->is_numeric);
    if (!in_planned_order)
        values = name_index_sorted(&values);
    varied->value_count = values.count;
    size_t kept = 0;
    for (size_t i = 0; i < varied->point_count; i++) {
        struct varied_point point = varied->points[i];
        point.value = pairs_get(&point.factors, varied->factor);
        if (point.value == NULL)
            continue;
        point.position = varied->is_numeric ? strtod(point.value, NULL)
                                            : (double)name_index_find(&values, point.value);
        varied->points[kept++] = point;
    }
    varied->point_count = kept;
    qsort(varied->points, kept, sizeof *varied->points, by_position);
}

static void word_the_rest(struct varied *varied, const struct name_index *factors)
{
    struct words parting = {0};
    for (size_t i = 0; i < factors->count; i++)
        if (parts_lines(varied, factors->names[i]))
            words_add(&parting, "%s", factors->names[i]);
    for (size_t i = 0; i < varied->point_count; i++) {
        struct pairs rest = {0};
        for (size_t j = 0; j < parting.count; j++)
            pairs_set(&rest, parting.items[j],
                      pairs_get(&varied->points[i].factors, parting.items[j]));
        varied->points[i].rest = cell_words(varied->points[i].side, &rest);
    }
}

struct varied varied_of(const struct scene *scene)
{
    struct varied varied = {0};
    struct name_index factors = {0};
    for (size_t i = 0; i < scene->trace_count; i++) {
        struct varied_point *point = APPEND(varied.points, varied.point_count);
        point->side = scene->traces[i].side;
        point->factors = factors_of(point->side);
        for (size_t j = 0; j < point->factors.count; j++)
            name_index_add(&factors, point->factors.items[j].name);
    }
    memory_context_open(); /* these two index each factor's values several times */
    choose_factor(&varied, &factors, scene->request->sides->cell_count > 1);
    if (varied.factor != NULL && varied.points != NULL)
        place_points(&varied, scene->request->sides->planned);
    memory_context_close();
    if (varied.factor != NULL && varied.points != NULL)
        word_the_rest(&varied, &factors);
    return varied;
}

const char *varied_noun(const struct varied *varied)
{
    const struct factor_kind *kind = factor_kind_named(varied->factor);
    return kind != NULL ? kind->noun : varied->factor;
}

struct chart_axis *varied_axis(const struct varied *varied)
{
    double low = varied->points[0].position;
    double high = varied->points[varied->point_count - 1].position;
    enum chart_scale scale = !varied->is_numeric                       ? SCALE_CATEGORY
                             : low > 0 && high / low >= LOG_FROM_RATIO ? SCALE_LOG
                                                                       : SCALE_LINEAR;
    struct chart_axis *axis = chart_axis_new(scale, varied_noun(varied));
    for (size_t i = 0; i < varied->point_count; i++)
        if (i == 0 || varied->points[i].position != varied->points[i - 1].position)
            chart_axis_add_tick(axis, varied->points[i].position, varied->points[i].value);
    return axis;
}
