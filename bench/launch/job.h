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
    LAUNCH_PER_LAUNCH,       /* the meter's reading divided by the number of launches */
    LAUNCH_TOTAL,            /* the reading itself */
    LAUNCH_OVER_ONE_STREAM,  /* divided by the reading for one stream's share alone */
    LAUNCH_OVER_OWN_BUFFERS, /* divided by the reading with a buffer for each stream */
    LAUNCH_THREAD_SPEEDUP    /* launches a second, over those of one thread alone */
} launch_figure;

/* What one run does. The last three need a job with one stream and a count of at most 4,096. */
typedef enum launch_manner {
    LAUNCH_DIRECT,
    LAUNCH_PREPARED, /* a peer launches directly */
    LAUNCH_REPLAY,   /* replays a graph that was recorded beforehand */
    LAUNCH_REBUILD,  /* records a graph, replays it and destroys it */
    LAUNCH_UPDATE    /* gives each launch of a graph new push values, and replays it */
} launch_manner;

typedef struct launch_job {
    uint32_t count;
    uint32_t quick_count;
    /* For these five, 0 means 1. */
    uint32_t cells; /* a multiple of `streams`, so that each cell stays on one stream */
    uint32_t streams;
    uint32_t rounds;
    uint32_t threads; /* each does the whole job, on a buffer and streams of its own */
    uint32_t replays; /* of the graph in one run, with no wait between them */
    launch_manner manner;
    bool chain_by_chain; /* a graph is recorded with all of a cell's launches before the next's */
    uint32_t revision;   /* of the push values: launch_measure raises it for each update */
    bool wait_for_each;
    bool read_after_each; /* The host reads the first word. It needs one cell and one stream. */
    bool scattered; /* The cells, whose number is a power of two, lie in no order in the buffer. */
    bool own_buffers;         /* Each of Millrace's streams works on a copy of the buffer. */
    const bench_meter *meter; /* NULL: the clock */
    launch_figure figure;
    struct {
        uint32_t batch; /* launches to a submission; 0 means 256 */
        bool wait_asleep;
        bool one_queue;
    } vulkan;
} launch_job;

#define LAUNCH_JOB(...) (&(const launch_job){__VA_ARGS__})
#define LAUNCH_DEPENDENT_JOB LAUNCH_JOB(.count = 16384, .quick_count = 300)

typedef struct launch_push {
    uint32_t rounds;
    uint32_t multiplier;
    uint32_t increment;
} launch_push;

static inline launch_push launch_push_of(const launch_job *job, uint32_t launch)
{
    launch_push push = {job->rounds, 1664525, launch + 1 + job->revision};
    return push;
}

/* Advances the host's copy of a word by one launch, and fails unless `actual` then equals it. */
static inline void launch_check_word(const launch_job *job, uint32_t launch, uint32_t actual,
                                     uint32_t *expected)
{
    launch_push push = launch_push_of(job, launch);
    for (uint32_t round = 0; round < push.rounds; round++)
        *expected = *expected * push.multiplier + push.increment;
    bench_check(&actual, expected, 1);
}

static inline size_t launch_offset_of(const launch_job *job, uint32_t launch)
{
    /* An odd factor permutes the cells, and this one spreads them as the golden ratio does. */
    uint32_t place = job->scattered ? launch * ((uint32_t)(job->cells * 0.618) | 1) : launch;
    return (size_t)(place % job->cells) * LAUNCH_CELL_SIZE;
}

/* Returns the launch that is recorded at `position` of a graph. */
static inline uint32_t launch_recorded_at(const launch_job *job, uint32_t position)
{
    uint32_t length = job->count / job->cells;
    return job->chain_by_chain ? position % length * job->cells + position / length : position;
}

static inline bool launch_keeps_a_graph(const launch_job *job)
{
    return job->manner == LAUNCH_REPLAY || job->manner == LAUNCH_UPDATE;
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
#define LAUNCH_ON_EVERY_CONTESTANT \
    .millrace = launch_on_millrace, .vulkan = launch_on_vulkan, .cuda = LAUNCH_ON_CUDA

extern const uint32_t launch_spirv[];
extern const size_t launch_spirv_size;

#ifdef __cplusplus
}
#endif

#endif
