/* The trips of a handover job and their graphics side, which are the same for each contestant. */
#include "bench/launch/handover.h"

void handover_run(const handover_contestant *contestant, void *state, const launch_target *graphics,
                  const launch_job *job, uint32_t count)
{
    vulkan_lane *lane = &graphics->peer->graphics;
    millrace_vulkan_point done = {0};
    for (uint32_t launch = 0; launch < count; launch += HANDOVER_LAUNCHES_PER_TRIP) {
        /* This waits for the end of the trip before last, which keeps two trips in flight. That
         * trip's compute commands have then ended too, so the contestant never has to wait. */
        VkCommandBuffer commands = vulkan_lane_begin(lane);
        millrace_vulkan_point ready = contestant->compute(state, job, launch, done);

        if (contestant->record_acquire)
            contestant->record_acquire(state, commands);
        launch_bind(graphics, commands);
        launch_record(graphics, job, commands, launch + 1);
        if (contestant->record_release)
            contestant->record_release(state, commands);
        done = vulkan_lane_submit_after(lane, ready);
    }
    contestant->finish(state, done);
    vulkan_lane_wait(lane, false);
}
