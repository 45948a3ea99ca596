/* Ends a run in which a solver failed, unless the batch took the solver's status itself. A look at
 * a status waits for the device, so it comes after the outermost step that holds the solver, and
 * loops can still become graphs. */
#ifndef CLI_STATUSES_H
#define CLI_STATUSES_H

#include "tools/cli/run/execution.h"

typedef struct watched_status {
    struct watched_status *next;
    const cJSON *step;
    view status;       /* not zero for each matrix that failed */
    const char *name;  /* of the matrices */
    const char *fault; /* what such a matrix is, as in "singular" */
} watched_status;

/* Adds a status to the plan's `unclaimed_statuses`, which the outermost step takes. */
bool statuses_watch(plan *batch, const cJSON *step, view status, const char *name,
                    const char *fault);

bool statuses_check(execution *run, const watched_status *list);

#endif
