/* One run of a plan. */
#ifndef CLI_EXECUTION_H
#define CLI_EXECUTION_H

#include "tools/cli/base/json_writer.h"
#include "tools/cli/plan/buffers.h"
#include "tools/cli/run/progress.h"

typedef struct execution {
    plan *batch;
    json_writer *json; /* inside the list of prints; NULL for text */
    progress progress;
    arena scratch_memory;
    char *scratch;
    uint64_t scratch_size;
} execution;

/* With `json`, adds the run's members to the object that is open in it. */
bool execute(plan *batch, json_writer *json);

/* Reads a view from the device. The data lasts until the next read. */
bool execution_read(execution *run, const view *source, array *values);

#endif
