/* Times launches, transfers, memory and matrix products, by the host's clock. The figures are
 * rough: they are to show a path that is many times slower than the hardware allows. */
#include "runtime/base/arithmetic.h"
#include "tools/cli/selftest/tensor.h"
#include "tools/cli/selftest/words.h"

#include <inttypes.h>
#include <stdio.h>
#include <uv.h>

typedef struct job {
    mix mixes[2];
    millrace_array arrays[3];
    void *host;
    size_t size;
} job;

typedef void step(trial *t, const job *j, uint64_t turn);

/* Returns the nanoseconds of one step. It doubles the steps until they take long enough to outweigh
 * the wait at their end. The very first is left out, because it may compile or allocate. */
static double time_step(trial *t, step *queue, const job *j)
{
    uint64_t enough = (t->is_cpu ? 10 : 50) * MILLISECOND;
    queue(t, j, 0);
    must(t, millrace_stream_synchronize(t->streams[0]));
    for (uint64_t count = 1;; count *= 2) {
        uint64_t start = uv_hrtime();
        for (uint64_t turn = 0; turn < count; turn++)
            queue(t, j, turn);
        must(t, millrace_stream_synchronize(t->streams[0]));
        uint64_t elapsed = uv_hrtime() - start;
        if (elapsed >= enough)
            return (double)elapsed / (double)count;
    }
}

static void launch(trial *t, const job *j, uint64_t turn)
{
    mix_queue(t, t->streams[0], &j->mixes[turn % 2]);
}

static void launch_and_wait(trial *t, const job *j, uint64_t turn)
{
    launch(t, j, turn);
    must(t, millrace_stream_synchronize(t->streams[0]));
}

static void time_launches(trial *t, step *queue, const char *condition)
{
    words *a = words_new(t, MILLRACE_MEMORY_DEVICE), *b = words_new(t, MILLRACE_MEMORY_DEVICE);
    job j = {.mixes = {mix_new(t, a, b, QUICK), mix_new(t, b, a, QUICK)}};
    t->measured = time_step(t, queue, &j) / MICROSECOND;
    snprintf(t->condition, sizeof t->condition, "%s", condition);
}

static void time_launch(trial *t)
{
    time_launches(t, launch, "each launch depends on the last");
}

static void time_round_trip(trial *t)
{
    time_launches(t, launch_and_wait, "a launch and a wait for it");
}

static millrace_array new_matrix(trial *t, uint64_t rows, uint64_t columns)
{
    uint64_t size = rows * columns * dtype_size(t->dtype);
    millrace_buffer buffer = trial_buffer(t, MILLRACE_DESC(millrace_buffer_desc, .size = size));
    millrace_array matrix = millrace_matrix(buffer, t->dtype, rows, columns);
    must(t, millrace_random_uniform(t->streams[0], matrix, 1, 0, -1, 1));
    return matrix;
}

static void upload(trial *t, const job *j, uint64_t turn)
{
    (void)turn;
    must(t, millrace_upload(t->streams[0], j->arrays[0].buffer, 0, j->host, j->size));
}

static void download(trial *t, const job *j, uint64_t turn)
{
    (void)turn;
    must(t, millrace_download(t->streams[0], j->arrays[0].buffer, 0, j->host, j->size));
}

static void scale(trial *t, const job *j, uint64_t turn)
{
    must(t, millrace_scale(t->streams[0], j->arrays[turn % 2], millrace_number(-1),
                           j->arrays[1 - turn % 2]));
}

static void time_transfer(trial *t, step *queue)
{
    size_t size = (size_t)((t->is_cpu ? 4 : 32) * MIB);
    job j = {.arrays = {new_matrix(t, 1, size / sizeof(float))}, draw_bytes(t, size), size};
    t->measured = (double)size / time_step(t, queue, &j);
    snprintf(t->condition, sizeof t->condition, "%" PRIu64 " MiB of ordinary memory", size / MIB);
}

static void time_upload(trial *t)
{
    time_transfer(t, upload);
}

static void time_download(trial *t)
{
    time_transfer(t, download);
}

/* A GPU with much memory has a large cache too, which the arrays must exceed. */
static void time_memory(trial *t)
{
    uint64_t size = (t->is_cpu ? 4 : t->adapter.memory_size < 6144 * MIB ? 32 : 256) * MIB;
    job j = {0};
    for (int i = 0; i < 2; i++)
        j.arrays[i] = new_matrix(t, 1, size / sizeof(float));
    t->measured = 2 * (double)size / time_step(t, scale, &j);
    snprintf(t->condition, sizeof t->condition, "reading and writing %" PRIu64 " MiB", size / MIB);
}

static void multiply(trial *t, const job *j, uint64_t turn)
{
    (void)turn;
    must(t, millrace_gemm(t->streams[0], j->arrays[0], millrace_number(1), j->arrays[1],
                          j->arrays[2], millrace_number(0), NULL));
}

/* The matrices grow only while the next size is sure to end long before a driver's watchdog. */
static void time_gemm(trial *t)
{
    for (uint64_t side = t->is_cpu ? 128 : 256;; side *= 4) {
        job j = {0};
        for (int i = 0; i < 3; i++)
            j.arrays[i] = new_matrix(t, side, side);
        double ns = time_step(t, multiply, &j);
        t->measured = 2 * (double)(side * side * side) / ns;
        snprintf(t->condition, sizeof t->condition, "%" PRIu64 " x %" PRIu64, side, side);
        if (t->is_cpu || side == 4096 || ns > 2 * MILLISECOND)
            return;
    }
}

static const sample gemm_samples[] = {{"square matrices", .dtypes = F32 | F16}, {0}};

const family timing_families[] = {
    {"time/launch", time_launch, .unit = "us"},
    {"time/round-trip", time_round_trip, .unit = "us"},
    {"time/upload", time_upload, .unit = "GB/s"},
    {"time/download", time_download, .unit = "GB/s"},
    {"time/memory", time_memory, .unit = "GB/s"},
    {"time/gemm", time_gemm, gemm_samples, .unit = "GFLOP/s"},
    {0},
};
