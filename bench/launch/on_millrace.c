/* A launch job as a user of Millrace writes it: default options, no flush and no barrier. */
#include "bench/launch/job.h"

#include <stdlib.h>

typedef struct job_state {
    millrace_device device;
    millrace_kernel kernel;
    millrace_buffer buffer;
    millrace_stream streams[LAUNCH_MAX_STREAMS];
} job_state;

static void *open_job(const bench_context *context, const launch_job *job, const uint32_t *words)
{
    job_state *state = bench_allocate(1, sizeof *state);
    state->device = context->device;
    bench_require(millrace_kernel_create(state->device,
                                         MILLRACE_DESC(millrace_kernel_desc, .label = "step",
                                                       .spirv = launch_spirv,
                                                       .spirv_size = launch_spirv_size),
                                         &state->kernel));
    bench_require(millrace_buffer_create(
        state->device,
        MILLRACE_DESC(millrace_buffer_desc, .size = launch_buffer_size(job), .data = words),
        &state->buffer));
    for (uint32_t i = 0; i < job->streams; i++)
        bench_require(millrace_stream_create(state->device, NULL, &state->streams[i]));
    return state;
}

static void run_job(void *opaque, const launch_job *job, uint32_t count)
{
    const job_state *state = opaque;
    millrace_arg cell = millrace_slice(state->buffer, 0, LAUNCH_CELL_SIZE);
    for (uint32_t launch = 0; launch < count; launch++) {
        millrace_stream stream = state->streams[launch % job->streams];
        launch_push push = launch_push_of(job, launch);
        cell.offset = (uint64_t)(launch % job->cells) * LAUNCH_CELL_SIZE;
        bench_require(millrace_launch(stream, state->kernel, (millrace_grid){1, 1, 1}, &cell, 1,
                                      &push, sizeof push));
        if (job->wait_for_each)
            bench_require(millrace_stream_synchronize(stream));
    }
    bench_require(job->streams == 1 ? millrace_stream_synchronize(state->streams[0])
                                    : millrace_device_synchronize(state->device));
}

static void close_job(void *opaque, const launch_job *job, uint32_t *words)
{
    job_state *state = opaque;
    bench_require(millrace_buffer_read(state->buffer, 0, words, launch_buffer_size(job)));
    for (uint32_t i = 0; i < job->streams; i++)
        bench_require(millrace_stream_destroy(state->streams[i]));
    bench_require(millrace_buffer_destroy(state->buffer));
    bench_require(millrace_kernel_destroy(state->kernel));
    free(state);
}

double launch_on_millrace(const bench_context *context, const void *parameters)
{
    static const launch_contestant contestant = {open_job, run_job, close_job};
    return launch_measure(context, parameters, &contestant);
}
