/* The rows that time graphs. */
#include "bench/launch/job.h"

#define GRAPH .count = 1000, .quick_count = 48
#define REPLAYS GRAPH, .manner = LAUNCH_REPLAY, .replays = 10

static const bench_row graph_rows[] = {
    {.name = "replay-independent",
     .unit = "us/launch",
     .method = "10 replays of a graph of 1,000 launches, each on its own range, then a wait",
     .parameters = LAUNCH_JOB(REPLAYS, .cells = 1000),
     LAUNCH_ON_EVERY_CONTESTANT,
     .repeats = 5,
     .targets = {{BENCH_AT_MOST, 0.30, BENCH_CUDA}}},
    {.name = "replay-scattered",
     .unit = "us/launch",
     .method = "10 replays of a graph of 1,000 launches, on ranges that do not touch",
     .parameters = LAUNCH_JOB(.count = 1000, .quick_count = 40, .cells = 8192, .scattered = true,
                              .replays = 10, .manner = LAUNCH_REPLAY),
     .millrace = launch_on_millrace,
     .repeats = 5},
    {.name = "replay-chains",
     .unit = "us/launch",
     .method = "the same for 8 chains of 125 launches, recorded one after the other on one stream",
     .parameters = LAUNCH_JOB(REPLAYS, .cells = 8, .chain_by_chain = true),
     LAUNCH_ON_EVERY_CONTESTANT,
     .repeats = 5,
     .targets = {{BENCH_AT_MOST, 0.50, BENCH_CUDA}}},
    {.name = "replay-dependent",
     .unit = "us/launch",
     .method = "the same for one chain of 1,000 launches",
     .parameters = LAUNCH_JOB(REPLAYS),
     LAUNCH_ON_EVERY_CONTESTANT,
     .repeats = 5,
     .targets = {{BENCH_AT_MOST, 1.05, BENCH_VULKAN}}},
    {.name = "graph-build",
     .unit = "us/launch",
     .method = "recording 1,000 independent launches, one replay, a wait, and destroying the graph",
     .parameters = LAUNCH_JOB(GRAPH, .cells = 1000, .manner = LAUNCH_REBUILD),
     .millrace = launch_on_millrace,
     .cuda = LAUNCH_ON_CUDA,
     .repeats = 5},
    {.name = "graph-update",
     .unit = "us/launch",
     .method = "new push values for each of 1,000 independent launches, one replay and a wait",
     .parameters = LAUNCH_JOB(GRAPH, .cells = 1000, .manner = LAUNCH_UPDATE),
     .millrace = launch_on_millrace,
     .cuda = LAUNCH_ON_CUDA,
     .targets = {{BENCH_AT_MOST, 1.0, BENCH_CUDA}}},
};

BENCH_ROWS(graph_rows)
