/* Reads the statuses of solvers from the device, and words their failures. */
#include "tools/cli/steps/statuses.h"

bool statuses_watch(plan *batch, const cJSON *step, view status, const char *name,
                    const char *fault)
{
    watched_status *added = ARENA_NEW(&batch->memory, watched_status);
    if (!added)
        return false;
    *added = (watched_status){batch->unclaimed_statuses, step, status, name, fault};
    batch->unclaimed_statuses = added;
    return true;
}

static void record_failure(const watched_status *watched, uint64_t matrix)
{
    shape counted = watched->status.shape;
    failure_record(
        EXIT_UNMET, watched->step,
        "\"%s\" is %s, or holds a NaN; to go on all the same, give the step a \"status\"",
        watched->name, watched->fault);
    if (counted.rank > 0)
        failure_prepend("matrix %s of ", shape_format_index(counted, matrix).text);
}

/* The list starts with the last step. One failure often causes later ones, so the earliest step's
 * is recorded last, and stays. */
bool statuses_check(execution *run, const watched_status *list)
{
    bool done = true;
    for (; list; list = list->next) {
        array values;
        if (!execution_read(run, &list->status, &values))
            return false;
        uint64_t matrix = 0;
        while (matrix < values.shape.count && array_get(&values, matrix).magnitude == 0)
            matrix++;
        if (matrix < values.shape.count) {
            record_failure(list, matrix);
            done = false;
        }
    }
    return done;
}
