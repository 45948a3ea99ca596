/* Opens the device that Millrace lends, and keeps Millrace off the graphics queue while this
 * program uses it. */
#include "example.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    /* A frame steps, acquires, projects and releases, and at worst each of those is a batch of its
     * own. With a slot for every batch that can be in flight, no call waits for one. */
    MOST_BATCHES_PER_FRAME = 4,
    SLOT_COUNT = FRAMES_IN_FLIGHT * MOST_BATCHES_PER_FRAME
};

void fail(const char *cause)
{
    fprintf(stderr, "%s\n", cause);
    exit(1);
}

void check(millrace_status status)
{
    if (status != MILLRACE_OK)
        fail(millrace_last_error());
}

void check_vulkan(VkResult result, const char *call)
{
    if (result != VK_SUCCESS) {
        fprintf(stderr, "VkResult %d from ", result);
        fail(call);
    }
}

context context_open(const millrace_vulkan_open_desc *needs)
{
    context c = {.vulkan.struct_size = sizeof c.vulkan};
    millrace_stream_desc stream = {sizeof stream, .slot_count = SLOT_COUNT};
    millrace_device_desc device = {sizeof device, .default_stream = &stream};
    check(millrace_vulkan_open(&device, needs, &c.device));
    check(millrace_vulkan_device_describe(c.device, &c.vulkan));
    check(millrace_stream_default(c.device, &c.stream));
    return c;
}

void context_close(const context *c)
{
    millrace_counters_info counters = {.struct_size = sizeof counters};
    check(millrace_stream_counters(c->stream, &counters));
    printf("%" PRIu64 " launches, %" PRIu64 " stalls\n", counters.launches, counters.stalls);
    check(millrace_device_close(c->device));
}

void context_lock_queue(const context *c)
{
    if (c->vulkan.shares_queue)
        check(millrace_vulkan_lock_queues(c->device));
}

void context_unlock_queue(const context *c)
{
    if (c->vulkan.shares_queue)
        check(millrace_vulkan_unlock_queues(c->device));
}

/* vkDeviceWaitIdle would need the lock on every device, because it uses Millrace's queues too. */
void context_wait_for_queue(const context *c)
{
    context_lock_queue(c);
    VkResult result = vkQueueWaitIdle(c->vulkan.graphics_queue);
    context_unlock_queue(c);
    check_vulkan(result, "vkQueueWaitIdle");
}

VkSemaphore context_create_semaphore(const context *c, VkSemaphoreType type)
{
    VkSemaphoreTypeCreateInfo kind = {VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
                                      .semaphoreType = type};
    VkSemaphoreCreateInfo info = {VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, .pNext = &kind};
    VkSemaphore semaphore;
    CHECK_VULKAN(vkCreateSemaphore(c->vulkan.device, &info, NULL, &semaphore));
    return semaphore;
}
