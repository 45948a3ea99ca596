/* The work of every launch row, the same for each contestant: launch i runs one workgroup of
 * step.comp on cell i % cells of one buffer, on stream i % streams. */
#ifndef BENCH_LAUNCH_JOB_H
#define BENCH_LAUNCH_JOB_H

#include "bench/meter.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    LAUNCH_CELL_WORDS = 256,
    LAUNCH_CELL_SIZE = LAUNCH_CELL_WORDS * sizeof(uint32_t),
    LAUNCH_MAX_STREAMS = 4
};

typedef enum launch_figure {
    LAUNCH_PER_LAUNCH,     /* the meter's reading divided by the count */
    LAUNCH_TOTAL,          /* the reading itself */
    LAUNCH_OVER_ONE_STREAM /* divided by the reading for one stream's share alone */
} launch_figure;

typedef struct launch_job {
    uint32_t count;
    uint32_t quick_count;
    /* For these three, 0 means 1. */
    uint32_t cells; /* a multiple of `streams`, so that each cell stays on one stream */
    uint32_t streams;
    uint32_t rounds;
    bool wait_for_each;
    const bench_meter *meter; /* NULL: the clock */
    launch_figure figure;
    struct {
        uint32_t batch; /* launches to a submission; 0 means 256 */
        bool wait_asleep;
        bool one_queue;
    } vulkan;
} launch_job;

#define LAUNCH_JOB(...) (&(const launch_job){__VA_ARGS__})

typedef struct launch_push {
    uint32_t rounds;
    uint32_t multiplier;
    uint32_t increment;
} launch_push;

static inline launch_push launch_push_of(const launch_job *job, uint32_t launch)
{
    launch_push push = {job->rounds, 1664525, launch + 1};
    return push;
}

/* A contestant's part. Only `run` is measured. */
typedef struct launch_contestant {
    /* Returns the contestant's state, with a buffer that holds `words`. */
    void *(*open)(const bench_context *context, const launch_job *job, const uint32_t *words);
    /* Does launches 0 to `count` - 1, and waits for them. */
    void (*run)(void *state, const launch_job *job, uint32_t count);
    /* Reads the buffer into `words`, and frees the state. */
    void (*close)(void *state, const launch_job *job, uint32_t *words);
} launch_contestant;

static inline size_t launch_buffer_size(const launch_job *job)
{
    return (size_t)job->cells * LAUNCH_CELL_SIZE;
}

/* Warms up, measures, checks the buffer, and returns the job's figure. */
BENCH_SHARED double launch_measure(const bench_context *context, const launch_job *job,
                                   const launch_contestant *contestant);

/* Their parameters are a launch_job. */
bench_function launch_on_millrace, launch_on_vulkan;
#define LAUNCH_ON_CUDA "launch_on_cuda"

extern const uint32_t launch_spirv[];
extern const size_t launch_spirv_size;

#ifdef __cplusplus
}
#endif

#endif
