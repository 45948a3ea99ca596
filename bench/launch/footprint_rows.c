/* The rows that measure what launches take besides time: heap, resident memory and idle CPU. */
#include "bench/launch/job.h"

/* Launches with a barrier before them and launches without. */
#define MIXED_LAUNCHES .cells = 16, .quick_count = 100
#define NONE_AT_ALL .targets = {{.bound = BENCH_AT_MOST, .limit = 0}}

/* These figures hardly vary, and each takes long to get. */
enum {
    REPEATS = 3
};

static const bench_row footprint_rows[] = {
    {.name = "allocations-own",
     .unit = "calls/launch",
     .method = "heap allocations by Millrace's code, on any thread, in 16,384 warm launches",
     .parameters = LAUNCH_JOB(MIXED_LAUNCHES, .count = 16384, .meter = &meter_own_allocations),
     .millrace = launch_on_millrace,
     .repeats = REPEATS,
     NONE_AT_ALL},
    {.name = "allocations-driver",
     .unit = "calls/launch",
     .method = "heap allocations by all other code, on any thread, in 16,384 warm launches",
     .parameters = LAUNCH_JOB(MIXED_LAUNCHES, .count = 16384, .meter = &meter_other_allocations),
     .millrace = launch_on_millrace,
     .vulkan = launch_on_vulkan,
     .cuda = LAUNCH_ON_CUDA,
     .repeats = REPEATS},
    {.name = "memory-growth",
     .unit = "KiB",
     .method = "growth of the process's resident memory over 1,000,000 warm launches",
     .parameters = LAUNCH_JOB(MIXED_LAUNCHES, .count = 1000000, .meter = &meter_resident_kibibytes,
                              .figure = LAUNCH_TOTAL),
     .millrace = launch_on_millrace,
     .repeats = REPEATS,
     NONE_AT_ALL},
    {.name = "idle-settling",
     .unit = "% of a core",
     .method = "CPU use of Millrace's threads in the 1.5 s after the last wait",
     .parameters = LAUNCH_JOB(MIXED_LAUNCHES, .count = 256, .meter = &meter_own_settling_load,
                              .figure = LAUNCH_TOTAL),
     .millrace = launch_on_millrace,
     .repeats = 1},
    {.name = "idle-own",
     .unit = "% of a core",
     .method = "CPU use of Millrace's threads for 250 ms, from 1.5 s after the last wait",
     .parameters = LAUNCH_JOB(MIXED_LAUNCHES, .count = 256, .meter = &meter_own_idle_load,
                              .figure = LAUNCH_TOTAL),
     .millrace = launch_on_millrace,
     .repeats = 1,
     NONE_AT_ALL},
    {.name = "idle-process",
     .unit = "% of a core",
     .method = "the same for all the process's threads, the driver's included",
     .parameters = LAUNCH_JOB(MIXED_LAUNCHES, .count = 256, .meter = &meter_process_idle_load,
                              .figure = LAUNCH_TOTAL),
     .millrace = launch_on_millrace,
     .repeats = 1},
};

BENCH_ROWS(footprint_rows)
