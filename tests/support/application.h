/* A plain Vulkan application, with an instance, a device and a graphics queue of its own. Every
 * function here fails the test if Vulkan refuses it.
 *
 * Its calls pass through the spy, so it sees the same faked machine as the library, waits at the
 * same gate, and is in the record. But they never get a fault, and its objects are not counted. It
 * is validated wherever the library is. A driver with one queue family seems to have two, as
 * spy_separate_families describes. */
#ifndef TESTS_SUPPORT_APPLICATION_H
#define TESTS_SUPPORT_APPLICATION_H

#include "tests/support/fixture.h"

#include "millrace_vulkan.h"

#include <stdatomic.h>

#define VK_OK(call) ck_assert_int_eq(call, VK_SUCCESS)

/* clang-format off */
#define APPLICATION_FUNCTIONS(X)                                                                   \
    X(vkDestroyInstance) X(vkEnumeratePhysicalDevices) X(vkEnumerateDeviceExtensionProperties)     \
    X(vkGetPhysicalDeviceProperties) X(vkGetPhysicalDeviceProperties2)                             \
    X(vkGetPhysicalDeviceFeatures2) X(vkGetPhysicalDeviceMemoryProperties)                         \
    X(vkGetPhysicalDeviceQueueFamilyProperties) X(vkDestroyDebugUtilsMessengerEXT)                 \
    X(vkCreateDevice) X(vkDestroyDevice) X(vkGetDeviceQueue)                                       \
    X(vkQueueSubmit) X(vkQueueWaitIdle)                                                            \
    X(vkCreateSemaphore) X(vkDestroySemaphore) X(vkWaitSemaphores)                                 \
    X(vkAllocateMemory) X(vkFreeMemory) X(vkMapMemory)                                             \
    X(vkCreateBuffer) X(vkDestroyBuffer) X(vkGetBufferMemoryRequirements) X(vkBindBufferMemory)    \
    X(vkCreateImage) X(vkDestroyImage) X(vkGetImageMemoryRequirements) X(vkBindImageMemory)        \
    X(vkCreateCommandPool) X(vkDestroyCommandPool) X(vkAllocateCommandBuffers)                     \
    X(vkBeginCommandBuffer) X(vkEndCommandBuffer) X(vkCmdPipelineBarrier)                          \
    X(vkCmdFillBuffer) X(vkCmdCopyBuffer) X(vkCmdClearColorImage)                                  \
    X(vkCmdCopyBufferToImage) X(vkCmdCopyImageToBuffer)
/* clang-format on */

typedef struct application_functions {
#define APPLICATION_MEMBER(name) PFN_##name name;
    APPLICATION_FUNCTIONS(APPLICATION_MEMBER)
#undef APPLICATION_MEMBER
} application_functions;

/* Looks up a function that the table lacks. */
#define APPLICATION_FUNCTION(app, name) \
    ((PFN_##name)spy_application_entry()((app)->instance, #name))

/* Which queues the application gives to Millrace. TEST_REPEATED can go through them all. */
typedef enum application_queues {
    APPLICATION_QUEUES_APART,       /* those that Millrace asks for: a compute-only family */
    APPLICATION_QUEUES_SAME_FAMILY, /* a second graphics queue; without one, the test is skipped */
    APPLICATION_QUEUES_SHARED,      /* the application's one queue, with lock callbacks */
    APPLICATION_QUEUES_COUNT
} application_queues;

typedef struct application_options {
    application_queues queues;
    bool real_families;   /* the spy does not separate them */
    uint32_t api_version; /* 0: Vulkan 1.3 */
    /* These are enabled beside all that Millrace asks for. */
    const char *const *extensions;
    uint32_t extension_count;
} application_options;

typedef struct application {
    application_functions vk;
    VkInstance instance;
    VkPhysicalDevice physical_device;
    VkDevice device;
    VkQueue queue;   /* the first of the graphics family */
    uint32_t family; /* the graphics family */
    /* Ready for millrace_vulkan_adopt, and as far as there is one, for the requirements. */
    millrace_vulkan_adopt_desc adoption;
    atomic_uint lock_count; /* how often Millrace has called `lock_queues` */
    struct application_state *state;
} application;

/* ---- Opening and closing: `options` may be NULL --------------------------------------------- */

/* Creates the instance and a device that meets Millrace's requirements. Fake the machine first. */
application *application_open(const application_options *options);

/* The two halves of application_open, for a test that makes its own create info. That must have a
 * queue of `family`, and last as long as the application. The test sets the queues in `adoption`
 * itself. */
application *application_open_instance(const application_options *options);
void application_create_device(application *app, const VkDeviceCreateInfo *info);

/* Gives Millrace the application's own queue in `adoption`, with the lock callbacks. */
void application_share_queue(application *app);

/* Makes an application on a device from millrace_vulkan_open. Close it before that device. */
application *application_borrow(millrace_device device);

/* Adopts the application's device, and makes the fixture's kernels. `desc` may be NULL. Close the
 * fixture before the application. */
fixture application_adopt(application *app, const millrace_device_desc *desc);

/* Waits for the application's work and destroys all that it has made. If no device is left then,
 * none of the library's Vulkan objects may be left either. */
void application_close(application *app);

/* Describes a queue family. One that does not exist has no flags and no queues. */
VkQueueFamilyProperties application_family(const application *app, uint32_t family);

/* Whether this thread holds the lock that the callbacks take. */
bool application_holds_lock(const application *app);

/* ---- Objects: they last until they are destroyed, or the application is closed -------------- */

typedef struct application_buffer {
    VkBuffer buffer;
    VkDeviceMemory memory;
    VkBufferCreateInfo info;
    uint32_t *words; /* NULL unless it is mapped */
} application_buffer;

typedef struct application_image {
    VkImage image;
    VkDeviceMemory memory;
    VkImageCreateInfo info;
} application_image;

enum {
    APPLICATION_BUFFER_USAGE = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
                               VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT,
    APPLICATION_IMAGE_USAGE = VK_IMAGE_USAGE_STORAGE_BIT | VK_IMAGE_USAGE_SAMPLED_BIT |
                              VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT
};

/* These make an exclusive buffer: in the device's memory, or mapped and coherent. */
application_buffer *application_new_buffer(application *app, uint64_t size,
                                           VkBufferUsageFlags usage);
application_buffer *application_new_mapped_buffer(application *app, uint64_t size,
                                                  VkBufferUsageFlags usage);

/* Makes an exclusive 2D image with one level and one layer. Its layout is undefined. */
application_image *application_new_image(application *app, VkFormat format, uint32_t width,
                                         uint32_t height, VkImageUsageFlags usage);

/* These take any create info, and set its sType. The buffer is mapped if `memory` is visible. */
application_buffer *application_create_buffer(application *app, VkBufferCreateInfo info,
                                              VkMemoryPropertyFlags memory);
application_image *application_create_image(application *app, VkImageCreateInfo info);

/* Any thread may call these, and so may a `done` callback. */
void application_destroy_buffer(const application *app, application_buffer *buffer);
void application_destroy_image(const application *app, application_image *image);

/* Makes a timeline semaphore at 0. */
VkSemaphore application_new_timeline(application *app);

/* ---- Commands: one thread at a time may use an application ---------------------------------- */

/* Begins a new command buffer, which may be submitted often. */
VkCommandBuffer application_begin(application *app);

/* Orders all earlier commands before all later ones, and before the host's reads. */
void application_barrier(const application *app, VkCommandBuffer commands);

/* Does the same for an image, and changes the layout of all its levels and layers. */
void application_change_layout(const application *app, VkCommandBuffer commands, VkImage image,
                               VkImageLayout from, VkImageLayout to);

/* Submits commands to the graphics queue, under the lock if that is shared, and ends them first if
 * they are still open. They wait for `after`, unless that is zero. Returns the point at which they
 * have run, on a timeline of the application's. */
millrace_vulkan_point application_submit(application *app, VkCommandBuffer commands,
                                         millrace_vulkan_point after);

/* Does the same, but signals `done` instead. */
void application_submit_until(application *app, VkCommandBuffer commands,
                              millrace_vulkan_point after, millrace_vulkan_point done);

void application_wait(const application *app, millrace_vulkan_point point);

#define NO_POINT ((millrace_vulkan_point){0})

/* ---- The Vulkan handles of Millrace's objects: these need no application -------------------- */

static inline millrace_vulkan_device_info describe_vulkan_device(millrace_device device)
{
    millrace_vulkan_device_info info = {.struct_size = sizeof info};
    OK(millrace_vulkan_device_describe(device, &info));
    return info;
}

static inline millrace_vulkan_buffer_info describe_vulkan_buffer(millrace_buffer buffer)
{
    millrace_vulkan_buffer_info info = {.struct_size = sizeof info};
    OK(millrace_vulkan_buffer_describe(buffer, &info));
    return info;
}

static inline millrace_vulkan_image_info describe_vulkan_image(millrace_image image)
{
    millrace_vulkan_image_info info = {.struct_size = sizeof info};
    OK(millrace_vulkan_image_describe(image, &info));
    return info;
}

#endif
