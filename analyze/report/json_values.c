#include "analyze/report/json.h"

#include "text.h"

#define OUTPUT_FORMAT 1

/* As many as a double always holds; more would show 0.1 as 0.10000000000000001. */
#define DIGITS 15

json_t *json_of_number(double number)
{
    return isfinite(number) ? json_real(number) : json_null();
}

json_t *json_of_ms(double duration_us)
{
    return json_of_number(duration_us / US_PER_MS);
}

json_t *json_of_count(int64_t count)
{
    return count != UNKNOWN ? json_integer(count) : json_null();
}

json_t *json_of_interval(struct estimate estimate)
{
    if (!isfinite(estimate.low) || !isfinite(estimate.high))
        return json_null();
    return json_pack("[ff]", estimate.low, estimate.high);
}

json_t *json_of_cell(const struct pairs *cell)
{
    return cell->count > 0 ? json_of_settings(cell) : json_null();
}

json_t *json_of_warnings(const struct warnings *warnings)
{
    json_t *array = json_array();
    for (size_t i = 0; i < warnings->count; i++) {
        json_t *warning = json_append_object(array);
        json_object_set_new(warning, "code", json_of_text(warning_name(warnings->items[i].code)));
        json_object_set_new(warning, "message", json_of_text(warnings->items[i].message));
    }
    return array;
}

json_t *json_of_gate_outcome(const struct gate_results *results)
{
    return json_of_text(results->gate_count > 0 ? gate_outcome_name(results->outcome) : NULL);
}

static json_t *json_of_findings(const struct gate_result *result)
{
    json_t *array = json_array();
    for (size_t i = 0; i < result->finding_count; i++) {
        const struct gate_finding *finding = &result->findings[i];
        json_t *object =
            json_naming_entry(finding->match->kind - breakdown_kinds, finding->match->first);
        json_object_set_new(object, "outcome", json_of_text(gate_outcome_name(finding->outcome)));
        json_object_set_new(object, "reason", json_of_text(finding->reason));
        json_array_append_new(array, object);
    }
    return array;
}

json_t *json_of_gates(const struct gate_results *results, size_t index)
{
    json_t *array = json_array();
    for (size_t i = 0; i < results->gate_count; i++) {
        const struct gate_result *result = &results->items[index * results->gate_count + i];
        json_t *object = json_append_object(array);
        json_object_set_new(object, "gate", json_of_text(result->gate->expression));
        json_object_set_new(object, "outcome", json_of_text(gate_outcome_name(result->outcome)));
        json_object_set_new(object, "reason",
                            json_of_text(result->detail != NULL ? result->detail : result->reason));
        if (result->gate->each)
            json_object_set_new(object, "entries", json_of_findings(result));
    }
    return array;
}

json_t *json_append_object(json_t *array)
{
    json_t *object = json_object();
    json_array_append_new(array, object);
    return object;
}

json_t *json_output_new(void)
{
    return json_pack("{si}", "format", OUTPUT_FORMAT);
}

void json_output_print(json_t *output, FILE *out)
{
    json_dumpf(output, out, JSON_INDENT(2) | JSON_REAL_PRECISION(DIGITS));
    fputc('\n', out);
    json_decref(output);
}
