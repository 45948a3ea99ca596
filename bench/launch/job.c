/* One procedure measures and checks a launch job, so that no contestant gets an easier one. */
#include "bench/launch/job.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* New streams, pipelines and buffers pay for their first use, in each of two slots. */
    WARM_PASSES = 2,
    WARM_COUNT = 4096,
    /* Long enough to submit rarely, short enough to start the device early. */
    VULKAN_BATCH = 256,
    /* Keeps long kernels bearable on a CPU. */
    QUICK_ROUNDS = 200,
    QUICK_REPLAYS = 3
};

const uint32_t launch_spirv[] =
#include "bench/launch/step.inc"
    ;
const size_t launch_spirv_size = sizeof launch_spirv;

/* Every round is a map word * scale + shift, so the rounds on a cell add up to one such map. */
static void run_on_host(const launch_job *job, uint32_t count, uint32_t *words)
{
    for (uint32_t cell = 0; cell < job->cells; cell++) {
        uint32_t scale = 1, shift = 0;
        for (uint32_t launch = cell; launch < count; launch += job->cells) {
            launch_push push = launch_push_of(job, launch);
            for (uint32_t round = 0; round < push.rounds; round++) {
                scale *= push.multiplier;
                shift = shift * push.multiplier + push.increment;
            }
        }
        uint32_t *word = words + launch_offset_of(job, cell) / sizeof *words;
        for (unsigned i = 0; i < LAUNCH_CELL_WORDS; i++)
            word[i] = word[i] * scale + shift;
    }
}

typedef struct worker {
    const launch_contestant *contestant;
    const launch_job *job;
    void *state;
    uint32_t count;
    pthread_t thread;
} worker;

static void *work(void *opaque)
{
    const worker *self = opaque;
    self->contestant->run(self->state, self->job, self->count);
    return NULL;
}

/* The first worker is the calling thread. */
static void run_workers(worker *workers, uint32_t threads, uint32_t count)
{
    for (uint32_t i = 0; i < threads; i++)
        workers[i].count = count;
    for (uint32_t i = 1; i < threads; i++) {
        int error = pthread_create(&workers[i].thread, NULL, work, &workers[i]);
        if (error)
            bench_fail("cannot start a thread: %s", strerror(error));
    }
    work(&workers[0]);
    for (uint32_t i = 1; i < threads; i++)
        pthread_join(workers[i].thread, NULL);
}

/* Sets the job up for a pass, and returns how many launches that has. */
static uint32_t begin_pass(launch_job *job, unsigned pass)
{
    job->revision = job->manner == LAUNCH_UPDATE ? pass + 1 : 0;
    return pass < WARM_PASSES && job->count > WARM_COUNT ? WARM_COUNT : job->count;
}

static double checked_reading(const bench_context *context, launch_job job,
                              const launch_contestant *contestant)
{
    size_t word_count = (size_t)job.cells * LAUNCH_CELL_WORDS;
    uint32_t *expected = bench_allocate(word_count, sizeof *expected);
    uint32_t *actual = bench_allocate(word_count, sizeof *actual);
    for (size_t i = 0; i < word_count; i++)
        expected[i] = (uint32_t)i;
    const uint32_t threads = job.threads;
    worker *workers = bench_allocate(threads, sizeof *workers);
    for (uint32_t i = 0; i < threads; i++)
        workers[i] = (worker){.contestant = contestant,
                              .job = &job,
                              .state = contestant->open(context, &job, expected)};

    for (unsigned pass = 0; pass < WARM_PASSES; pass++)
        run_workers(workers, threads, begin_pass(&job, pass));
    double before = job.meter->start ? job.meter->start() : 0;
    run_workers(workers, threads, begin_pass(&job, WARM_PASSES));
    double reading = job.meter->stop() - before;

    for (unsigned pass = 0; pass <= WARM_PASSES; pass++) {
        uint32_t count = begin_pass(&job, pass);
        for (uint32_t replay = 0; replay < job.replays; replay++)
            run_on_host(&job, count, expected);
    }
    for (uint32_t i = 0; i < threads; i++) {
        memset(actual, 0, launch_buffer_size(&job));
        contestant->close(workers[i].state, &job, actual);
        bench_check(actual, expected, word_count);
    }
    free(workers);
    free(actual);
    free(expected);
    return reading;
}

static launch_job with_defaults(launch_job job, bool quick)
{
    job.cells = job.cells ? job.cells : 1;
    job.streams = job.streams ? job.streams : 1;
    job.rounds = job.rounds ? job.rounds : 1;
    job.threads = job.threads ? job.threads : 1;
    job.replays = job.replays ? job.replays : 1;
    job.meter = job.meter ? job.meter : &meter_microseconds;
    job.vulkan.batch = job.vulkan.batch ? job.vulkan.batch : VULKAN_BATCH;
    if (quick) {
        job.count = job.quick_count;
        job.rounds = job.rounds < QUICK_ROUNDS ? job.rounds : QUICK_ROUNDS;
        job.replays = job.replays < QUICK_REPLAYS ? job.replays : QUICK_REPLAYS;
    }
    if (job.streams > LAUNCH_MAX_STREAMS || job.cells % job.streams != 0)
        bench_fail("%u streams on %u cells: use at most %d, and a whole number of cells for each",
                   job.streams, job.cells, LAUNCH_MAX_STREAMS);
    return job;
}

double launch_measure(const bench_context *context, const launch_job *job,
                      const launch_contestant *contestant)
{
    launch_job whole = with_defaults(*job, context->quick);
    double reading = checked_reading(context, whole, contestant);
    if (whole.figure == LAUNCH_TOTAL)
        return reading;
    if (whole.figure == LAUNCH_PER_LAUNCH)
        return reading / whole.count / whole.replays;

    launch_job share = whole;
    if (whole.figure == LAUNCH_THREAD_SPEEDUP) {
        share.threads = 1;
        return whole.threads * checked_reading(context, share, contestant) / reading;
    }
    if (whole.figure == LAUNCH_OVER_OWN_BUFFERS) {
        share.own_buffers = true;
        return reading / checked_reading(context, share, contestant);
    }
    share.count /= whole.streams;
    share.cells /= whole.streams;
    share.streams = 1;
    return reading / checked_reading(context, share, contestant);
}
