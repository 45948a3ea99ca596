/* The application's buffers, images, timelines and command buffers. */
#include "tests/support/application_state.h"

#include <stdlib.h>

/* One of the members is set. What is destroyed early stays in the list, with null handles. */
struct application_object {
    application_object *next;
    application_buffer buffer;
    application_image image;
    VkSemaphore timeline;
    VkCommandBuffer open_commands;
};

static application_object *new_object(application *app)
{
    application_object *object = test_allocate(sizeof *object);
    object->next = app->state->objects;
    app->state->objects = object;
    return object;
}

void application_create_pool(application *app)
{
    const VkCommandPoolCreateInfo info = {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                          .queueFamilyIndex = app->family};
    VK_OK(app->vk.vkCreateCommandPool(app->device, &info, NULL, &app->state->pool));
}

void application_destroy_objects(application *app)
{
    app->vk.vkDestroyCommandPool(app->device, app->state->pool, NULL);
    for (application_object *object; (object = app->state->objects); free(object)) {
        app->state->objects = object->next;
        if (object->buffer.buffer)
            application_destroy_buffer(app, &object->buffer);
        if (object->image.image)
            application_destroy_image(app, &object->image);
        if (object->timeline)
            app->vk.vkDestroySemaphore(app->device, object->timeline, NULL);
    }
}

/* ---- Buffers and images --------------------------------------------------------------------- */

static VkDeviceMemory allocate(const application *app, VkMemoryRequirements needs,
                               VkMemoryPropertyFlags flags, bool has_address)
{
    VkPhysicalDeviceMemoryProperties offer;
    VkMemoryAllocateFlagsInfo addressed = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                           .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    VkMemoryAllocateInfo info = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                 .pNext = has_address ? &addressed : NULL,
                                 .allocationSize = needs.size};
    app->vk.vkGetPhysicalDeviceMemoryProperties(app->physical_device, &offer);
    while (!(needs.memoryTypeBits >> info.memoryTypeIndex & 1) ||
           (offer.memoryTypes[info.memoryTypeIndex].propertyFlags & flags) != flags) {
        if (++info.memoryTypeIndex == offer.memoryTypeCount)
            ck_abort_msg("no type of memory has the flags %#x", flags);
    }
    VkDeviceMemory memory;
    VK_OK(app->vk.vkAllocateMemory(app->device, &info, NULL, &memory));
    return memory;
}

application_buffer *application_create_buffer(application *app, VkBufferCreateInfo info,
                                              VkMemoryPropertyFlags memory)
{
    application_buffer *made = &new_object(app)->buffer;
    VkMemoryRequirements needs;
    made->info = info;
    made->info.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO;
    VK_OK(app->vk.vkCreateBuffer(app->device, &made->info, NULL, &made->buffer));
    app->vk.vkGetBufferMemoryRequirements(app->device, made->buffer, &needs);
    made->memory =
        allocate(app, needs, memory, info.usage & VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT);
    VK_OK(app->vk.vkBindBufferMemory(app->device, made->buffer, made->memory, 0));
    void *mapped = NULL;
    if (memory & VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT)
        VK_OK(app->vk.vkMapMemory(app->device, made->memory, 0, VK_WHOLE_SIZE, 0, &mapped));
    made->words = mapped;
    return made;
}

application_buffer *application_new_buffer(application *app, uint64_t size,
                                           VkBufferUsageFlags usage)
{
    return application_create_buffer(app, (VkBufferCreateInfo){.size = size, .usage = usage},
                                     VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);
}

application_buffer *application_new_mapped_buffer(application *app, uint64_t size,
                                                  VkBufferUsageFlags usage)
{
    return application_create_buffer(app, (VkBufferCreateInfo){.size = size, .usage = usage},
                                     VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT |
                                         VK_MEMORY_PROPERTY_HOST_COHERENT_BIT);
}

application_image *application_create_image(application *app, VkImageCreateInfo info)
{
    application_image *made = &new_object(app)->image;
    VkMemoryRequirements needs;
    made->info = info;
    made->info.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO;
    VK_OK(app->vk.vkCreateImage(app->device, &made->info, NULL, &made->image));
    app->vk.vkGetImageMemoryRequirements(app->device, made->image, &needs);
    made->memory = allocate(app, needs, 0, false);
    VK_OK(app->vk.vkBindImageMemory(app->device, made->image, made->memory, 0));
    return made;
}

application_image *application_new_image(application *app, VkFormat format, uint32_t width,
                                         uint32_t height, VkImageUsageFlags usage)
{
    return application_create_image(app, (VkImageCreateInfo){.imageType = VK_IMAGE_TYPE_2D,
                                                             .format = format,
                                                             .extent = {width, height, 1},
                                                             .mipLevels = 1,
                                                             .arrayLayers = 1,
                                                             .samples = VK_SAMPLE_COUNT_1_BIT,
                                                             .usage = usage});
}

void application_destroy_buffer(const application *app, application_buffer *buffer)
{
    if (!buffer->buffer)
        ck_abort_msg("the application's buffer is destroyed twice");
    app->vk.vkDestroyBuffer(app->device, buffer->buffer, NULL);
    app->vk.vkFreeMemory(app->device, buffer->memory, NULL);
    *buffer = (application_buffer){0};
}

void application_destroy_image(const application *app, application_image *image)
{
    if (!image->image)
        ck_abort_msg("the application's image is destroyed twice");
    app->vk.vkDestroyImage(app->device, image->image, NULL);
    app->vk.vkFreeMemory(app->device, image->memory, NULL);
    *image = (application_image){0};
}

VkSemaphore application_new_timeline(application *app)
{
    VkSemaphoreTypeCreateInfo type = {VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
                                      .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE};
    const VkSemaphoreCreateInfo info = {VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, .pNext = &type};
    application_object *object = new_object(app);
    VK_OK(app->vk.vkCreateSemaphore(app->device, &info, NULL, &object->timeline));
    return object->timeline;
}

/* ---- Commands ------------------------------------------------------------------------------- */

VkCommandBuffer application_begin(application *app)
{
    const VkCommandBufferAllocateInfo info = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                              .commandPool = app->state->pool,
                                              .commandBufferCount = 1};
    const VkCommandBufferBeginInfo often = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                            .flags = VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT};
    application_object *object = new_object(app);
    VK_OK(app->vk.vkAllocateCommandBuffers(app->device, &info, &object->open_commands));
    VK_OK(app->vk.vkBeginCommandBuffer(object->open_commands, &often));
    return object->open_commands;
}

static const VkAccessFlags all_access = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT;
static const VkPipelineStageFlags all_stages = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;

void application_barrier(const application *app, VkCommandBuffer commands)
{
    const VkMemoryBarrier barrier = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, all_access,
                                     all_access | VK_ACCESS_HOST_READ_BIT};
    app->vk.vkCmdPipelineBarrier(commands, all_stages, all_stages | VK_PIPELINE_STAGE_HOST_BIT, 0,
                                 1, &barrier, 0, NULL, 0, NULL);
}

/* The spy's record takes a change of layout for a write, which only a global barrier orders. */
void application_change_layout(const application *app, VkCommandBuffer commands, VkImage image,
                               VkImageLayout from, VkImageLayout to)
{
    const VkImageMemoryBarrier barrier = {VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                          .srcAccessMask = all_access,
                                          .dstAccessMask = all_access,
                                          .oldLayout = from,
                                          .newLayout = to,
                                          .srcQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                                          .dstQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                                          .image = image,
                                          .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0,
                                                               VK_REMAINING_MIP_LEVELS, 0,
                                                               VK_REMAINING_ARRAY_LAYERS}};
    application_barrier(app, commands);
    app->vk.vkCmdPipelineBarrier(commands, all_stages, all_stages, 0, 0, NULL, 0, NULL, 1,
                                 &barrier);
    application_barrier(app, commands);
}

static void end_if_open(application *app, VkCommandBuffer commands)
{
    for (application_object *object = app->state->objects; object; object = object->next) {
        if (object->open_commands == commands) {
            VK_OK(app->vk.vkEndCommandBuffer(commands));
            object->open_commands = NULL;
        }
    }
}

void application_submit_until(application *app, VkCommandBuffer commands,
                              millrace_vulkan_point after, millrace_vulkan_point done)
{
    uint32_t wait_count = after.semaphore ? 1 : 0;
    const VkTimelineSemaphoreSubmitInfo values = {
        VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO, .waitSemaphoreValueCount = wait_count,
        .pWaitSemaphoreValues = &after.value, .signalSemaphoreValueCount = 1,
        .pSignalSemaphoreValues = &done.value};
    const VkSubmitInfo submit = {
        VK_STRUCTURE_TYPE_SUBMIT_INFO,       &values,
        .waitSemaphoreCount = wait_count,    .pWaitSemaphores = &after.semaphore,
        .pWaitDstStageMask = &all_stages,    .commandBufferCount = 1,
        .pCommandBuffers = &commands,        .signalSemaphoreCount = 1,
        .pSignalSemaphores = &done.semaphore};
    end_if_open(app, commands);
    application_lock_queue(app);
    VK_OK(app->vk.vkQueueSubmit(app->queue, 1, &submit, NULL));
    application_unlock_queue(app);
}

millrace_vulkan_point application_submit(application *app, VkCommandBuffer commands,
                                         millrace_vulkan_point after)
{
    millrace_vulkan_point *progress = &app->state->progress;
    if (!progress->semaphore)
        progress->semaphore = application_new_timeline(app);
    progress->value++;
    application_submit_until(app, commands, after, *progress);
    return *progress;
}

void application_wait(const application *app, millrace_vulkan_point point)
{
    const VkSemaphoreWaitInfo wait = {VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO, .semaphoreCount = 1,
                                      .pSemaphores = &point.semaphore, .pValues = &point.value};
    VK_OK(app->vk.vkWaitSemaphores(app->device, &wait, UINT64_MAX));
}
