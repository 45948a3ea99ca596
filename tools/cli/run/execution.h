/* One run of a plan. */
#ifndef CLI_EXECUTION_H
#define CLI_EXECUTION_H

#include "tools/cli/base/json_writer.h"
#include "tools/cli/plan/buffers.h"
#include "tools/cli/run/progress.h"

enum {
    REPLAYS_IN_FLIGHT = 3 /* enough that the device never waits for the host */
};

/* What all repeats share for their graphs. */
typedef struct replay_state {
    millrace_stream recorder;
    bool recording;
    millrace_event ends[REPLAYS_IN_FLIGHT]; /* of the latest replays */
    uint64_t count;
} replay_state;

typedef struct execution {
    plan *batch;
    json_writer *json; /* inside the list of prints; NULL for text */
    progress progress;
    replay_state replays;
    arena scratch_memory;
    char *scratch;
    uint64_t scratch_size;
} execution;

/* With `json`, adds the run's members to the object that is open in it. */
bool execute(plan *batch, json_writer *json);

/* Destroys what a plan has made on a device that stays open, however far the plan got. Returns
 * whether the device is fit for another, and records no failure. */
bool execution_release(const plan *batch);

/* Reads a view from the device. The data lasts until the next read. */
bool execution_read(execution *run, const view *source, array *values);

#endif
