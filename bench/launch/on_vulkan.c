/* A launch job in plain Vulkan, with each barrier placed from knowledge of the whole job. */
#include "bench/launch/on_vulkan.h"

#include "bench/launch/handover.h"

#include <stdlib.h>

_Static_assert((int)LAUNCH_MAX_STREAMS <= (int)VULKAN_LANES, "each stream needs a lane");

typedef struct job_state {
    launch_target target;
    vulkan_lane *lanes;
    vulkan_buffer buffer;
} job_state;

/* Jobs that are open together, one for each thread, take different lanes. */
static uint32_t lanes_taken;

/* Records one stream's launches from `first` up to `end`. */
static void record_batch(const job_state *state, const launch_job *job, VkCommandBuffer commands,
                         uint32_t first, uint32_t end)
{
    launch_bind(&state->target, commands);
    for (uint32_t launch = first; launch < end; launch += job->streams) {
        bool cells_repeat = launch != first && (launch - first) % job->cells == 0;
        if (cells_repeat)
            vulkan_kernel_barrier(state->target.peer, commands);
        launch_record(&state->target, job, commands, launch);
    }
    /* Submission order alone does not put the next batch after this one. */
    vulkan_kernel_barrier(state->target.peer, commands);
}

static void *open_job(const bench_context *context, const launch_job *job, const uint32_t *words)
{
    job_state *state = bench_allocate(1, sizeof *state);
    vulkan_peer *peer = context->vulkan;
    state->lanes = peer->lanes + lanes_taken;
    lanes_taken += job->streams;
    if (lanes_taken > VULKAN_LANES)
        bench_fail("the job needs more than the %d lanes that there are", VULKAN_LANES);
    state->buffer =
        vulkan_buffer_create(peer, launch_buffer_size(job), VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);
    state->target = (launch_target){peer, launch_create_kernel(peer), state->buffer.handle, 0};
    vulkan_buffer_write(peer, state->buffer, words, launch_buffer_size(job));
    /* With a copy in each slot, replays can queue up without the cost of simultaneous use. */
    for (unsigned slot = 0; job->manner == LAUNCH_REPLAY && slot < 2; slot++) {
        record_batch(state, job, vulkan_lane_begin_kept(state->lanes), 0, job->count);
        vulkan_lane_keep(state->lanes);
    }
    return state;
}

static void run_job(void *opaque, const launch_job *job, uint32_t count)
{
    const job_state *state = opaque;
    vulkan_lane *lanes = state->lanes;
    if (job->manner == LAUNCH_REPLAY) {
        for (uint32_t replay = 0; replay < job->replays; replay++)
            vulkan_lane_replay(lanes);
        vulkan_lane_wait(lanes, false);
        return;
    }
    uint32_t stride = job->streams * (job->wait_for_each ? 1 : job->vulkan.batch);
    for (uint32_t first = 0; first < count; first += stride) {
        uint32_t end = count - first < stride ? count : first + stride;
        for (uint32_t i = 0; i < job->streams; i++) {
            record_batch(state, job, vulkan_lane_begin(&lanes[i]), first + i, end);
            vulkan_lane_submit(&lanes[i], lanes[job->vulkan.one_queue ? 0 : i].queue);
            if (job->wait_for_each)
                vulkan_lane_wait(&lanes[i], job->vulkan.wait_asleep);
        }
    }
    for (uint32_t i = 0; i < job->streams; i++)
        vulkan_lane_wait(&lanes[i], job->vulkan.wait_asleep);
}

static void close_job(void *opaque, const launch_job *job, uint32_t *words)
{
    job_state *state = opaque;
    vulkan_peer *peer = state->target.peer;
    vulkan_buffer_read(peer, state->buffer, words, launch_buffer_size(job));
    vulkan_buffer_destroy(peer, state->buffer);
    vulkan_kernel_destroy(peer, state->target.kernel);
    lanes_taken -= job->streams;
    free(state);
}

double launch_on_vulkan(const bench_context *context, const void *parameters)
{
    static const launch_contestant contestant = {open_job, run_job, close_job};
    return launch_measure(context, parameters, &contestant);
}

/* ---- Handovers ------------------------------------------------------------------------------ */

static millrace_vulkan_point compute(void *opaque, const launch_job *job, uint32_t launch,
                                     millrace_vulkan_point done)
{
    const job_state *state = opaque;
    VkCommandBuffer commands = vulkan_lane_begin(state->lanes);
    launch_bind(&state->target, commands);
    launch_record(&state->target, job, commands, launch);
    return vulkan_lane_submit_after(state->lanes, done);
}

static void finish(void *opaque, millrace_vulkan_point done)
{
    const job_state *state = opaque;
    vulkan_lane_begin(state->lanes);
    vulkan_lane_submit_after(state->lanes, done);
    vulkan_lane_wait(state->lanes, false);
}

static void run_handovers(void *opaque, const launch_job *job, uint32_t count)
{
    static const handover_contestant contestant = {.compute = compute, .finish = finish};
    job_state *state = opaque;
    handover_run(&contestant, state, &state->target, job, count);
}

double handover_on_vulkan(const bench_context *context, const void *parameters)
{
    static const launch_contestant contestant = {open_job, run_handovers, close_job};
    return launch_measure(context, parameters, &contestant) * HANDOVER_LAUNCHES_PER_TRIP;
}
