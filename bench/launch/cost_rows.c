/* The rows that time launches. */
#include "bench/launch/job.h"

#define FOUR_CHAINS                                                            \
    .count = 64, .quick_count = 16, .cells = 4, .streams = 4, .rounds = 20000, \
    .figure = LAUNCH_OVER_ONE_STREAM

#define SCATTERED_CELLS \
    .count = 16384, .quick_count = 300, .cells = 8192, .streams = 2, .scattered = true

static double launch_traced(const bench_context *context, const void *parameters)
{
    bench_require(millrace_trace_begin("/dev/null"));
    double figure = launch_on_millrace(context, parameters);
    bench_require(millrace_trace_end());
    return figure;
}

static const bench_row cost_rows[] = {
    {.name = "dependent",
     .unit = "us/launch",
     .method = "16,384 launches on one stream, each on the result of the one before, then a wait",
     .parameters = LAUNCH_DEPENDENT_JOB,
     LAUNCH_ON_EVERY_CONTESTANT,
     .targets = {{BENCH_AT_MOST, 1.10, BENCH_VULKAN}, {BENCH_AT_MOST, 0.75, BENCH_CUDA}}},
    {.name = "dependent-batch-1",
     .unit = "us/launch",
     .method = "1,024 dependent launches in plain Vulkan, 1 to a submission",
     .parameters = LAUNCH_JOB(.count = 1024, .quick_count = 16, .vulkan.batch = 1),
     .vulkan = launch_on_vulkan},
    {.name = "dependent-batch-16",
     .unit = "us/launch",
     .method = "4,096 dependent launches in plain Vulkan, 16 to a submission",
     .parameters = LAUNCH_JOB(.count = 4096, .quick_count = 40, .vulkan.batch = 16),
     .vulkan = launch_on_vulkan},
    {.name = "dependent-batch-64",
     .unit = "us/launch",
     .method = "4,096 dependent launches in plain Vulkan, 64 to a submission",
     .parameters = LAUNCH_JOB(.count = 4096, .quick_count = 80, .vulkan.batch = 64),
     .vulkan = launch_on_vulkan},
    {.name = "independent",
     .unit = "us/launch",
     .method = "16,384 launches on one stream, in turn on 1,024 ranges of a buffer, then a wait",
     .parameters = LAUNCH_JOB(.count = 16384, .quick_count = 300, .cells = 1024),
     LAUNCH_ON_EVERY_CONTESTANT,
     .targets = {{BENCH_AT_MOST, 0.25, BENCH_CUDA}}},
    {.name = "prepared",
     .unit = "us/launch",
     .method = "the independent launches, each prepared beforehand; CUDA launches as usual",
     .parameters =
         LAUNCH_JOB(.count = 16384, .quick_count = 300, .cells = 1024, .manner = LAUNCH_PREPARED),
     .millrace = launch_on_millrace,
     .cuda = LAUNCH_ON_CUDA,
     .repeats = 5},
    {.name = "scattered",
     .unit = "us/launch",
     .method = "16,384 launches on two streams, on 8,192 scattered ranges of one buffer",
     .parameters = LAUNCH_JOB(SCATTERED_CELLS),
     .millrace = launch_on_millrace,
     .cuda = LAUNCH_ON_CUDA,
     .repeats = 5},
    {.name = "arena",
     .unit = "x own buffers",
     .method = "the time of the scattered launches, over their time with a buffer for each stream",
     .parameters = LAUNCH_JOB(SCATTERED_CELLS, .figure = LAUNCH_OVER_OWN_BUFFERS),
     .millrace = launch_on_millrace,
     .targets = {{.bound = BENCH_AT_MOST, .limit = 1.5}}},
    {.name = "traced",
     .unit = "us/launch",
     .method = "the independent launches, while a trace is written to /dev/null",
     .parameters = LAUNCH_JOB(.count = 16384, .quick_count = 300, .cells = 1024),
     .millrace = launch_traced,
     .repeats = 3},
    /* Long enough that starting the threads, which is timed too, does not count. */
    {.name = "four-threads",
     .unit = "x one thread",
     .method = "independent launches a second from 4 threads on 4 streams, over those from 1",
     .parameters = LAUNCH_JOB(.count = 49152, .quick_count = 50, .cells = 1024, .threads = 4,
                              .figure = LAUNCH_THREAD_SPEEDUP),
     LAUNCH_ON_EVERY_CONTESTANT,
     .repeats = 5,
     .targets = {{.bound = BENCH_AT_LEAST, .limit = 2.5}}},
    {.name = "launch-and-wait",
     .unit = "us/launch",
     .method = "500 launches with a wait after each; plain Vulkan polls its fence",
     .parameters = LAUNCH_JOB(.count = 500, .quick_count = 8, .wait_for_each = true),
     LAUNCH_ON_EVERY_CONTESTANT,
     .targets = {{BENCH_AT_MOST, 1.0, BENCH_VULKAN}}},
    {.name = "launch-and-wait-asleep",
     .unit = "us/launch",
     .method = "250 launches in plain Vulkan with vkWaitForFences after each",
     .parameters = LAUNCH_JOB(.count = 250, .quick_count = 8, .wait_for_each = true,
                              .vulkan.wait_asleep = true),
     .vulkan = launch_on_vulkan},
    {.name = "launch-and-read",
     .unit = "us/launch",
     .method = "500 launches, each followed by a read of 4 bytes of its result",
     .parameters = LAUNCH_JOB(.count = 500, .quick_count = 8, .read_after_each = true),
     .millrace = launch_on_millrace,
     .cuda = LAUNCH_ON_CUDA,
     .targets = {{.bound = BENCH_AT_MOST, .limit = 1.25}},
     .relative_to = "launch-and-wait"},
    {.name = "four-streams",
     .unit = "x one stream",
     .method = "the time of 4 chains of 16 long kernels on 4 streams, over the time of 1 chain",
     .parameters = LAUNCH_JOB(FOUR_CHAINS),
     LAUNCH_ON_EVERY_CONTESTANT,
     .targets = {{.bound = BENCH_AT_MOST, .limit = 1.25}}},
    {.name = "four-streams-one-queue",
     .unit = "x one stream",
     .method = "the same 4 chains in plain Vulkan, all submitted to one queue",
     .parameters = LAUNCH_JOB(FOUR_CHAINS, .vulkan.one_queue = true),
     .vulkan = launch_on_vulkan},
};

BENCH_ROWS(cost_rows)
