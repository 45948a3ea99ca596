/* A launch job as a user of Millrace writes it: default options, no flush and no barrier. */
#include "bench/launch/handover.h"
#include "bench/launch/job.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_DEVICES = 3 /* the benchmark's own, and one for each row that adopts a device */
};

typedef struct job_state {
    millrace_device device;
    millrace_kernel kernel;
    millrace_buffer buffers[LAUNCH_MAX_STREAMS];
    millrace_stream streams[LAUNCH_MAX_STREAMS];
    millrace_prepared *prepared; /* one for each cell */
    millrace_graph graph;
    launch_push *pushes; /* for an update, like the next */
    millrace_push_update *updates;
    uint32_t first_word; /* what the buffer's should be, where the job reads it */
    /* These two are for handovers. */
    millrace_vulkan_handover_desc handover;
    launch_target graphics;
} job_state;

static const millrace_grid one_group = {1, 1, 1};

/* Threads share the kernel, as a program's would. Closing the device destroys it. */
static millrace_kernel step_kernel(millrace_device device)
{
    static millrace_device devices[MOST_DEVICES];
    static millrace_kernel kernels[MOST_DEVICES];
    for (unsigned i = 0; i < MOST_DEVICES; i++) {
        if (!devices[i].id) {
            devices[i] = device;
            bench_require(millrace_kernel_create(
                device,
                MILLRACE_DESC(millrace_kernel_desc, .label = "step", .spirv = launch_spirv,
                              .spirv_size = launch_spirv_size),
                &kernels[i]));
        }
        if (devices[i].id == device.id)
            return kernels[i];
    }
    bench_fail("launch jobs have run on more than %d devices; raise MOST_DEVICES", MOST_DEVICES);
}

static uint32_t count_buffers(const launch_job *job)
{
    return job->own_buffers && job->streams > 1 ? job->streams : 1;
}

static millrace_arg cell_of(const job_state *state, const launch_job *job, uint32_t launch)
{
    return (millrace_arg){.buffer = state->buffers[launch % count_buffers(job)],
                          .offset = launch_offset_of(job, launch),
                          .size = LAUNCH_CELL_SIZE};
}

static void queue_launch(const job_state *state, const launch_job *job, millrace_stream stream,
                         uint32_t launch)
{
    launch_push push = launch_push_of(job, launch);
    if (state->prepared) {
        bench_require(millrace_prepared_launch(stream, state->prepared[launch % job->cells],
                                               one_group, &push, sizeof push));
        return;
    }
    millrace_arg cell = cell_of(state, job, launch);
    bench_require(millrace_launch(stream, state->kernel, one_group, &cell, 1, &push, sizeof push));
}

static void prepare_cells(job_state *state, const launch_job *job)
{
    state->prepared = bench_allocate(job->cells, sizeof *state->prepared);
    for (uint32_t i = 0; i < job->cells; i++) {
        millrace_arg cell = cell_of(state, job, i);
        bench_require(
            millrace_prepared_create(state->device,
                                     MILLRACE_DESC(millrace_prepared_desc, .kernel = state->kernel,
                                                   .args = &cell, .arg_count = 1),
                                     &state->prepared[i]));
    }
}

static void record_graph(job_state *state, const launch_job *job)
{
    bench_require(millrace_graph_begin(state->streams[0]));
    for (uint32_t position = 0; position < job->count; position++)
        queue_launch(state, job, state->streams[0], launch_recorded_at(job, position));
    bench_require(millrace_graph_end(state->streams[0], &state->graph));
}

static void update_graph(const job_state *state, const launch_job *job)
{
    for (uint32_t position = 0; position < job->count; position++) {
        launch_push *push = &state->pushes[position];
        *push = launch_push_of(job, launch_recorded_at(job, position));
        state->updates[position] = (millrace_push_update){position, push, sizeof *push};
    }
    bench_require(millrace_graph_update(state->graph, MILLRACE_DESC(millrace_graph_update_desc,
                                                                    .pushes = state->updates,
                                                                    .push_count = job->count)));
}

static void *open_job(const bench_context *context, const launch_job *job, const uint32_t *words)
{
    job_state *state = bench_allocate(1, sizeof *state);
    state->device = context->device;
    state->first_word = words[0];
    state->kernel = step_kernel(state->device);
    for (uint32_t i = 0; i < count_buffers(job); i++)
        bench_require(millrace_buffer_create(
            state->device,
            MILLRACE_DESC(millrace_buffer_desc, .size = launch_buffer_size(job), .data = words),
            &state->buffers[i]));
    for (uint32_t i = 0; i < job->streams; i++)
        bench_require(millrace_stream_create(state->device, NULL, &state->streams[i]));
    if (job->manner == LAUNCH_PREPARED)
        prepare_cells(state, job);
    if (launch_keeps_a_graph(job))
        record_graph(state, job);
    if (job->manner == LAUNCH_UPDATE) {
        state->pushes = bench_allocate(job->count, sizeof *state->pushes);
        state->updates = bench_allocate(job->count, sizeof *state->updates);
    }
    return state;
}

static void run_graph(job_state *state, const launch_job *job)
{
    if (job->manner == LAUNCH_REBUILD)
        record_graph(state, job);
    if (job->manner == LAUNCH_UPDATE)
        update_graph(state, job);
    for (uint32_t replay = 0; replay < job->replays; replay++)
        bench_require(millrace_graph_launch(state->streams[0], state->graph));
    bench_require(millrace_stream_synchronize(state->streams[0]));
    if (job->manner == LAUNCH_REBUILD)
        bench_require(millrace_graph_destroy(state->graph));
}

static void run_job(void *opaque, const launch_job *job, uint32_t count)
{
    job_state *state = opaque;
    if (job->manner >= LAUNCH_REPLAY) {
        run_graph(state, job);
        return;
    }
    for (uint32_t launch = 0; launch < count; launch++) {
        millrace_stream stream = state->streams[launch % job->streams];
        queue_launch(state, job, stream, launch);
        if (job->wait_for_each)
            bench_require(millrace_stream_synchronize(stream));
        if (job->read_after_each) {
            uint32_t word;
            bench_require(millrace_buffer_read(state->buffers[0], 0, &word, sizeof word));
            launch_check_word(job, launch, word, &state->first_word);
        }
    }
    bench_require(job->streams == 1 ? millrace_stream_synchronize(state->streams[0])
                                    : millrace_device_synchronize(state->device));
}

/* Reads each cell from the buffer that its launches used. */
static void read_cells(const job_state *state, const launch_job *job, uint32_t *words)
{
    char *all = bench_allocate(launch_buffer_size(job), 1);
    for (uint32_t i = 0; i < count_buffers(job); i++) {
        bench_require(millrace_buffer_read(state->buffers[i], 0, all, launch_buffer_size(job)));
        for (uint32_t cell = i; cell < job->cells; cell += count_buffers(job)) {
            size_t offset = launch_offset_of(job, cell);
            memcpy((char *)words + offset, all + offset, LAUNCH_CELL_SIZE);
        }
    }
    free(all);
}

static void close_job(void *opaque, const launch_job *job, uint32_t *words)
{
    job_state *state = opaque;
    read_cells(state, job, words);
    for (uint32_t i = 0; i < job->streams; i++)
        bench_require(millrace_stream_destroy(state->streams[i]));
    for (uint32_t i = 0; state->prepared && i < job->cells; i++)
        bench_require(millrace_prepared_destroy(state->prepared[i]));
    if (launch_keeps_a_graph(job))
        bench_require(millrace_graph_destroy(state->graph));
    for (uint32_t i = 0; i < count_buffers(job); i++)
        bench_require(millrace_buffer_destroy(state->buffers[i]));
    free(state->updates);
    free(state->pushes);
    free(state->prepared);
    free(state);
}

double launch_on_millrace(const bench_context *context, const void *parameters)
{
    static const launch_contestant contestant = {open_job, run_job, close_job};
    return launch_measure(context, parameters, &contestant);
}

/* ---- Handovers ------------------------------------------------------------------------------ */

static void *open_handovers(const bench_context *context, const launch_job *job,
                            const uint32_t *words)
{
    job_state *state = open_job(context, job, words);
    vulkan_peer *peer = context->vulkan;
    millrace_vulkan_buffer_info native = {.struct_size = sizeof native};
    bench_require(millrace_vulkan_buffer_describe(state->buffers[0], &native));
    state->graphics =
        (launch_target){peer, launch_create_kernel(peer), native.buffer, native.offset};
    state->handover = (millrace_vulkan_handover_desc){.struct_size = sizeof state->handover,
                                                      .buffers = state->buffers,
                                                      .buffer_count = 1,
                                                      .queue_family = peer->graphics.family};
    return state;
}

static millrace_vulkan_point compute(void *opaque, const launch_job *job, uint32_t launch,
                                     millrace_vulkan_point done)
{
    const job_state *state = opaque;
    millrace_vulkan_point ready;
    if (done.semaphore)
        bench_require(millrace_vulkan_acquire(state->streams[0], &state->handover, done));
    queue_launch(state, job, state->streams[0], launch);
    bench_require(millrace_vulkan_release(state->streams[0], &state->handover, &ready));
    return ready;
}

static void record_acquire(void *opaque, VkCommandBuffer commands)
{
    const job_state *state = opaque;
    bench_require(millrace_vulkan_cmd_acquire(commands, &state->handover));
}

static void record_release(void *opaque, VkCommandBuffer commands)
{
    const job_state *state = opaque;
    bench_require(millrace_vulkan_cmd_release(commands, &state->handover));
}

static void finish(void *opaque, millrace_vulkan_point done)
{
    const job_state *state = opaque;
    bench_require(millrace_vulkan_acquire(state->streams[0], &state->handover, done));
    bench_require(millrace_stream_synchronize(state->streams[0]));
}

static void run_handovers(void *opaque, const launch_job *job, uint32_t count)
{
    static const handover_contestant contestant = {compute, record_acquire, record_release, finish};
    job_state *state = opaque;
    handover_run(&contestant, state, &state->graphics, job, count);
}

static void close_handovers(void *opaque, const launch_job *job, uint32_t *words)
{
    job_state *state = opaque;
    vulkan_kernel_destroy(state->graphics.peer, state->graphics.kernel);
    close_job(state, job, words);
}

double handover_on_millrace(const bench_context *context, const void *parameters)
{
    static const launch_contestant contestant = {open_handovers, run_handovers, close_handovers};
    return launch_measure(context, parameters, &contestant) * HANDOVER_LAUNCHES_PER_TRIP;
}
