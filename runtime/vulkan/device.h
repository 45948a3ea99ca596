/* Defines the state of an adapter and of an open device, which the back end's files share. */
#ifndef RUNTIME_VULKAN_DEVICE_H
#define RUNTIME_VULKAN_DEVICE_H

#include "runtime/vulkan/choice.h"
#include "runtime/vulkan/features.h"
#include "runtime/vulkan/instance.h"

#include <stdatomic.h>
#include <uv.h>

/* backend.h carries Vulkan's handles as integers, whereas on 64-bit hosts they are pointers. */
#define TO_NATIVE(handle) ((uint64_t)(handle))
#define FROM_NATIVE(type, native) ((type)(native))

enum {
    SAMPLER_KINDS = 128,     /* one for each gpu_sampling; a device allows at least 4,000 */
    MOST_MATRIX_SHAPES = 256 /* several times what any driver lists */
};

/* What an adapter's `native` points to. It never changes once the adapter is listed. */
typedef struct physical_device {
    VkPhysicalDevice native;
    VkPhysicalDeviceProperties properties;
    VkPhysicalDeviceMemoryProperties memory;
    feature_offer offer;
    VkDriverId driver_id;
    uint32_t max_push_descriptors;
    uint64_t max_timeline_step; /* how far a signal or a wait may be ahead of a timeline */
    uint32_t family;            /* the index of the queue family in use */
    uint32_t timestamp_bits;
    bool validating;    /* the validation layer is loaded */
    bool printing;      /* that layer carries what kernels print */
    bool has_old_layer; /* a validation layer that is not thread-safe; see layer_guard.h */
    bool names_objects, labels_commands; /* for a tool that is listening */
    VkInstance instance;
    /* The strings and lists that the adapter's millrace_adapter_info points to. */
    char driver[VK_MAX_DRIVER_NAME_SIZE + VK_MAX_DRIVER_INFO_SIZE];
    char unusable[128];
    const char *feature_names[FEATURE_COUNT];
    millrace_matrix_shape matrix_shapes[MOST_MATRIX_SHAPES];
    const millrace_matrix_shape *matrix_shape_list[MOST_MATRIX_SHAPES];
} physical_device;

typedef struct gpu_queue {
    /* Guards `native`, as Vulkan requires, and the count; held only around calls to the driver. */
    uv_mutex_t lock;
    VkQueue native;
    uint64_t call_count;      /* of the calls to the driver that were given this queue */
    char padding[CACHE_LINE]; /* keeps threads on different queues off each other's cache lines */
} gpu_queue;

/* Only the queues and the atomics change after gpu_open. */
struct gpu {
    VkDevice native;
    struct VolkDeviceTable vk;
    const adapter *on;
    const physical_device *physical;
    bool robust;
    uint64_t alignment;
    memory_choice memory[GPU_MEMORY_KIND_COUNT];
    /* A bit for each memory type that is mapped even as GPU_MEMORY_DEVICE. */
    uint32_t unified_types;
    memory_choice mapped_choice;         /* for gpu_block_allocate_mapped; it may have no types */
    atomic_uint allocation_count;        /* live blocks, which maxMemoryAllocationCount limits */
    atomic_uint format_uses[FORMAT_END]; /* by format; 0 until it is first asked for */
    _Atomic uint64_t samplers[SAMPLER_KINDS];          /* 0 until first use */
    _Atomic uint64_t creations_begun, creations_ended; /* of pipelines; see stale_code.c */
    _Atomic(gpu_commands *) spare_secondary;           /* see gpu_secondary_recycle */
    gpu_queue queues[GPU_MOST_QUEUES];
};

/* Sets `has_old_layer`, `names_objects` and `labels_commands`. `physical->offer` must have been
 * filled. */
void tools_detect(const vulkan_instance *instance, physical_device *physical);

bool renderdoc_is_attached(void);

/* Names a Vulkan object for debugging tools, if one is listening. */
void device_name_object(const gpu *device, VkObjectType type, uint64_t native, const char *name);

/* Vulkan's format for each millrace_format. */
extern const VkFormat native_formats[FORMAT_END];

/* Destroys the samplers that gpu_sampler_find has created. */
void samplers_destroy(gpu *device);

/* Removes externalMemoryFd and externalSemaphoreFd from `features` unless the driver can export the
 * kinds of buffer and semaphore that Millrace creates. */
void exports_confirm(const physical_device *physical, feature_set *features);

/* Removes externalMemoryHost unless the driver can import host memory for Millrace's buffers. */
void imports_confirm(const physical_device *physical, feature_set *features);

/* Removes calibratedTimestamps unless the device's own clock is among those that it can read. */
void calibration_confirm(const physical_device *physical, feature_set *features);

/* Asks the driver whether such a handle can import or export the memory of Millrace's buffers. */
VkExternalMemoryFeatureFlags device_buffer_sharing(const physical_device *physical,
                                                   const feature_set *features,
                                                   VkExternalMemoryHandleTypeFlagBits handle_type);

/* Returns the usage flags that every buffer is created with. */
VkBufferUsageFlags device_buffer_usage(const feature_set *features);

/* Sets a new device's `alignment`, `memory`, `unified_types` and `mapped_choice`. */
millrace_status device_choose_memory(gpu *device);

#endif
