/* One procedure measures and checks a launch job, so that no contestant gets an easier one. */
#include "bench/launch/job.h"

#include <stdlib.h>

enum {
    /* New streams, pipelines and buffers pay for their first use, in each of two slots. */
    WARM_PASSES = 2,
    WARM_COUNT = 4096,
    /* Long enough to submit rarely, short enough to start the device early. */
    VULKAN_BATCH = 256,
    /* Keeps long kernels bearable on a CPU. */
    QUICK_ROUNDS = 200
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
        for (unsigned i = 0; i < LAUNCH_CELL_WORDS; i++, words++)
            *words = *words * scale + shift;
    }
}

static double checked_reading(const bench_context *context, const launch_job *job,
                              const launch_contestant *contestant)
{
    size_t word_count = (size_t)job->cells * LAUNCH_CELL_WORDS;
    uint32_t *expected = bench_allocate(word_count, sizeof *expected);
    uint32_t *actual = bench_allocate(word_count, sizeof *actual);
    for (size_t i = 0; i < word_count; i++)
        expected[i] = (uint32_t)i;
    uint32_t warm_count = job->count < WARM_COUNT ? job->count : WARM_COUNT;

    void *state = contestant->open(context, job, expected);
    for (unsigned pass = 0; pass < WARM_PASSES; pass++)
        contestant->run(state, job, warm_count);
    double before = job->meter->start ? job->meter->start() : 0;
    contestant->run(state, job, job->count);
    double reading = job->meter->stop() - before;
    contestant->close(state, job, actual);

    for (unsigned pass = 0; pass < WARM_PASSES; pass++)
        run_on_host(job, warm_count, expected);
    run_on_host(job, job->count, expected);
    bench_check(actual, expected, word_count);
    free(actual);
    free(expected);
    return reading;
}

static launch_job with_defaults(launch_job job, bool quick)
{
    job.cells = job.cells ? job.cells : 1;
    job.streams = job.streams ? job.streams : 1;
    job.rounds = job.rounds ? job.rounds : 1;
    job.meter = job.meter ? job.meter : &meter_microseconds;
    job.vulkan.batch = job.vulkan.batch ? job.vulkan.batch : VULKAN_BATCH;
    if (quick) {
        job.count = job.quick_count;
        job.rounds = job.rounds < QUICK_ROUNDS ? job.rounds : QUICK_ROUNDS;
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
    double reading = checked_reading(context, &whole, contestant);
    if (whole.figure == LAUNCH_TOTAL)
        return reading;
    if (whole.figure == LAUNCH_PER_LAUNCH)
        return reading / whole.count;

    launch_job share = whole;
    share.count /= whole.streams;
    share.cells /= whole.streams;
    share.streams = 1;
    return reading / checked_reading(context, &share, contestant);
}
