/* A launch job on one cell, whose buffer changes queues after every launch. In each trip, the
 * contestant does one launch on a compute queue, and the graphics side does the next. */
#ifndef BENCH_LAUNCH_HANDOVER_H
#define BENCH_LAUNCH_HANDOVER_H

#include "bench/launch/on_vulkan.h"

enum {
    HANDOVER_LAUNCHES_PER_TRIP = 2
};

/* A contestant's part of the trips. Each function takes the state of its launch_contestant. */
typedef struct handover_contestant {
    /* Takes the buffer back after `done`, unless that is zero, and then submits the launch and
     * gives the buffer up. Returns what the graphics queue must wait for. */
    millrace_vulkan_point (*compute)(void *state, const launch_job *job, uint32_t launch,
                                     millrace_vulkan_point done);
    /* These two record the graphics queue's halves of the handovers. They may be NULL. */
    void (*record_acquire)(void *state, VkCommandBuffer commands);
    void (*record_release)(void *state, VkCommandBuffer commands);
    /* Takes the buffer back after `done`, and waits for that. */
    void (*finish)(void *state, millrace_vulkan_point done);
} handover_contestant;

/* Does launches 0 to `count` - 1, and waits for them. The contestant has the buffer before and
 * after. */
void handover_run(const handover_contestant *contestant, void *state, const launch_target *graphics,
                  const launch_job *job, uint32_t count);

/* Their parameters are a launch_job, and the context's peer has a graphics queue. Millrace's device
 * is that peer's, adopted. */
bench_function handover_on_millrace, handover_on_vulkan;

#endif
