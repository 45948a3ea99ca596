/* Plain Vulkan as an expert would write it for one known job: no tracking, locks or checks. */
#ifndef BENCH_VULKAN_PEER_H
#define BENCH_VULKAN_PEER_H

#include "bench/bench.h"
#include "bench/vulkan_functions.h"
#include "runtime/millrace_vulkan.h"

#include <pthread.h>

#define VULKAN_REQUIRE(call)                                           \
    do {                                                               \
        VkResult result = (call);                                      \
        if (result != VK_SUCCESS)                                      \
            bench_fail("%s returned VkResult %d", #call, (int)result); \
    } while (0)

enum {
    VULKAN_LANES = 4,
    VULKAN_MAX_BINDINGS = 8,
    VULKAN_KEPT_BUFFERS = 4,
    VULKAN_STAGING_SIZE = 1 << 20
};

/* Which queues a device has, and who uses them. */
typedef enum vulkan_role {
    VULKAN_COMPUTES,             /* the lanes */
    VULKAN_COMPUTES_AND_DRAWS,   /* the lanes and a graphics queue */
    VULKAN_DRAWS_BESIDE_MILLRACE /* a graphics queue; Millrace adopts the device, and computes */
} vulkan_role;

typedef struct vulkan_slot {
    VkCommandPool pool;
    VkCommandBuffer commands;
    VkFence fence;
    uint64_t value; /* If not 0, its submission signals this on the timeline, and not the fence. */
    bool in_flight;
} vulkan_slot;

/* The counterpart of a stream: one slot records while the other runs. */
typedef struct vulkan_lane {
    const vulkan_functions *vk;
    VkDevice device;
    VkQueue queue;
    uint32_t family;
    pthread_mutex_t *queue_lock; /* NULL where each lane has a queue of its own */
    VkSemaphore timeline;        /* only on a device with a graphics queue */
    uint64_t last_value;         /* that a submission signals on it */
    vulkan_slot slots[2];
    unsigned next;
} vulkan_lane;

typedef struct vulkan_buffer {
    VkBuffer handle;
    VkDeviceMemory memory;
    void *mapped; /* NULL unless it was made host-visible */
} vulkan_buffer;

typedef struct vulkan_kernel {
    VkDescriptorSetLayout set_layout;
    VkPipelineLayout layout;
    VkPipeline pipeline;
    VkDescriptorUpdateTemplate arguments; /* pushes an array of VkDescriptorBufferInfo */
} vulkan_kernel;

typedef struct vulkan_peer {
    vulkan_role role;
    vulkan_functions vk;
    VkInstance instance;
    VkPhysicalDevice adapter;
    VkDevice device;
    millrace_device adopted;
    uint32_t compute_family; /* of the lanes, or of Millrace's queues */
    bool shares_queues;      /* There are too few, so each submission takes `queue_lock`. */
    pthread_mutex_t queue_lock;
    vulkan_lane graphics;
    vulkan_lane lanes[VULKAN_LANES]; /* each on a queue of its own, where there are enough */
    vulkan_buffer staging;
    vulkan_buffer kept[VULKAN_KEPT_BUFFERS]; /* for rows to reuse; destroyed with the peer */
} vulkan_peer;

/* Returns NULL, with the reason in `absent`, if the peer cannot run on that adapter. */
vulkan_peer *vulkan_peer_open(const millrace_adapter_info *adapter, vulkan_role role,
                              const char **absent);
void vulkan_peer_close(vulkan_peer *peer);

void vulkan_lane_init(vulkan_lane *lane, vulkan_peer *peer, uint32_t family, uint32_t queue);
/* A lane that is still zero is allowed. */
void vulkan_lane_finish(vulkan_lane *lane);
/* Waits until the next slot is free, and starts recording in it. */
VkCommandBuffer vulkan_lane_begin(vulkan_lane *lane);
void vulkan_lane_submit(vulkan_lane *lane, VkQueue queue);
/* Submits with timeline semaphores and no fence. The commands wait for `after`, unless that is
 * zero. Returns the point that they signal. */
millrace_vulkan_point vulkan_lane_submit_after(vulkan_lane *lane, millrace_vulkan_point after);
/* As vulkan_lane_begin, for commands that the slot keeps for vulkan_lane_replay. */
VkCommandBuffer vulkan_lane_begin_kept(vulkan_lane *lane);
void vulkan_lane_keep(vulkan_lane *lane);
/* Waits until the next slot is free, and submits the commands that it has kept. */
void vulkan_lane_replay(vulkan_lane *lane);
/* Waits for all of the lane's work: by polling, or asleep in vkWaitForFences. */
void vulkan_lane_wait(vulkan_lane *lane, bool asleep);

/* Orders later kernels after earlier ones, and nothing else. */
void vulkan_kernel_barrier(const vulkan_peer *peer, VkCommandBuffer commands);

/* Orders all later work, and the host, after all earlier work. */
void vulkan_full_barrier(const vulkan_peer *peer, VkCommandBuffer commands);

vulkan_buffer vulkan_buffer_create(vulkan_peer *peer, size_t size, VkMemoryPropertyFlags kind);
void vulkan_buffer_destroy(vulkan_peer *peer, vulkan_buffer buffer);
/* For setting up and checking, on an idle device: these two are not tuned. */
void vulkan_buffer_write(vulkan_peer *peer, vulkan_buffer buffer, const void *data, size_t size);
void vulkan_buffer_read(vulkan_peer *peer, vulkan_buffer buffer, void *data, size_t size);

/* The kernel takes storage buffers at bindings 0 to `binding_count` - 1, and a push block. */
vulkan_kernel vulkan_kernel_create(vulkan_peer *peer, const uint32_t *spirv, size_t spirv_size,
                                   uint32_t binding_count, uint32_t push_size);
void vulkan_kernel_destroy(vulkan_peer *peer, vulkan_kernel kernel);

#endif
