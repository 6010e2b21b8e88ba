#include "experiment/arm.h"

#include <unistd.h>

static bool run_hook(struct sweep *sweep, const struct arm_visit *visit, const char *name,
                     const char *command, struct error *error)
{
    const struct child hook = {
        .process = {.arguments = (char *[]){"/bin/sh", "-c", (char *)command, NULL},
                    .environment = visit->environment.items,
                    .output = STDERR_FILENO},
        .is_shell = true,
    };
    return command == NULL || supervisor_run(&sweep->supervisor, hook, error) ||
           FAIL(error, "the --%s hook %s", name, error->message);
}

static bool run_before(struct sweep *sweep, struct arm_visit *visit, struct error *error)
{
    return run_hook(sweep, visit, "before", sweep->plan->before, error);
}

static bool run_after(struct sweep *sweep, struct arm_visit *visit, struct error *error)
{
    /* Takes any signal that came earlier, which is not meant for this hook. */
    supervisor_is_stopping(&sweep->supervisor);
    return run_hook(sweep, visit, "after", sweep->plan->after, error);
}

static const struct arm_form hook_form = {.start = run_before, .stop = run_after};

/* So hooks find a build's server running. */
static const struct arm_form *const forms[] = {&cluster_form, &hook_form};

bool arms_prepare(struct sweep *sweep, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        if (forms[i]->prepare != NULL && !forms[i]->prepare(sweep, error))
            return false;
    return true;
}

bool arm_start(struct sweep *sweep, struct arm_visit *visit, struct error *error)
{
    while (visit->forms_started < COUNT_OF(forms)) {
        const struct arm_form *form = forms[visit->forms_started++];
        if ((form->start != NULL && !form->start(sweep, visit, error)) ||
            supervisor_is_stopping(&sweep->supervisor))
            return false;
    }
    return true;
}

bool arm_stop(struct sweep *sweep, struct arm_visit *visit, enum sweep_state outcome,
              struct error *error)
{
    words_add(&visit->environment, "PGTALLY_OUTCOME=%s", sweep_state_name(outcome));
    bool ok = true;
    struct error later;
    while (visit->forms_started > 0) {
        const struct arm_form *form = forms[--visit->forms_started];
        ok = (form->stop == NULL || form->stop(sweep, visit, ok ? error : &later)) && ok;
    }
    return ok;
}

void arms_release(struct sweep *sweep)
{
    for (size_t i = COUNT_OF(forms); i-- > 0;)
        if (forms[i]->release != NULL)
            forms[i]->release(sweep);
}
