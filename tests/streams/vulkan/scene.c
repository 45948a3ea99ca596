/* Opens an application with Millrace on its device, and wraps and hands over single objects. */
#include "tests/streams/vulkan/scene.h"

const char step_image_source[] =
    KERNEL_START "layout(binding = 0, r32ui) uniform uimage2D picture;\n"
                 "void main() { ivec2 at = ivec2(i % 8, i / 8);"
                 "imageStore(picture, at, imageLoad(picture, at) + amount); }";

static millrace_stream new_deep_stream(const fixture *f, const char *label)
{
    millrace_stream stream;
    OK(millrace_stream_create(
        f->device, MILLRACE_DESC(millrace_stream_desc, .label = label, .slot_count = 8), &stream));
    return stream;
}

scene scene_open(application_queues queues)
{
    test_needs_default_path();
    scene s = {.app = application_open(&(application_options){.queues = queues})};
    s.f = application_adopt(s.app, NULL);
    s.solver = new_deep_stream(&s.f, "solver");
    s.other = new_deep_stream(&s.f, "other");
    return s;
}

void scene_close(const scene *s)
{
    fixture_close(&s->f);
    application_close(s->app);
}

millrace_image scene_new_image(const scene *s, const char *label)
{
    static const uint32_t zeros[WORDS];
    millrace_image image;
    OK(millrace_image_create(s->f.device,
                             MILLRACE_DESC(millrace_image_desc, .label = label,
                                           .format = MILLRACE_FORMAT_R32UI, .width = SIDE,
                                           .height = SIDE, .data = zeros),
                             &image));
    return image;
}

millrace_buffer scene_wrap(const scene *s, const application_buffer *buffer, uint64_t offset,
                           uint64_t size)
{
    millrace_buffer wrapped;
    OK(millrace_vulkan_buffer_wrap(s->f.device,
                                   MILLRACE_DESC(millrace_vulkan_buffer_wrap_desc,
                                                 .label = "wrapped", .buffer = buffer->buffer,
                                                 .create_info = &buffer->info, .offset = offset,
                                                 .size = size),
                                   &wrapped));
    return wrapped;
}

millrace_image scene_wrap_image(const scene *s, const application_image *image)
{
    millrace_image wrapped;
    OK(millrace_vulkan_image_wrap(s->f.device,
                                  MILLRACE_DESC(millrace_vulkan_image_wrap_desc, .label = "wrapped",
                                                .image = image->image, .create_info = &image->info),
                                  &wrapped));
    return wrapped;
}

millrace_buffer scene_take(const scene *s, millrace_buffer buffer)
{
    OK(millrace_vulkan_acquire(s->solver, OF_BUFFER(buffer, UNUSED_SO_FAR), NO_POINT));
    return buffer;
}

millrace_image scene_take_image(const scene *s, millrace_image image)
{
    OK(millrace_vulkan_acquire(s->solver, OF_IMAGE(image, VK_IMAGE_LAYOUT_UNDEFINED, UNUSED_SO_FAR),
                               NO_POINT));
    return image;
}

millrace_vulkan_point release(millrace_stream stream, const millrace_vulkan_handover_desc *desc)
{
    millrace_vulkan_point ready;
    OK(millrace_vulkan_release(stream, desc, &ready));
    ck_assert(ready.semaphore && ready.value > 0);
    return ready;
}

VkCommandBuffer scene_begin(const scene *s, const millrace_vulkan_handover_desc *released)
{
    VkCommandBuffer commands = application_begin(s->app);
    OK(millrace_vulkan_cmd_acquire(commands, released));
    return commands;
}

void scene_finish(const scene *s, VkCommandBuffer commands, millrace_vulkan_point after)
{
    application_barrier(s->app, commands);
    application_wait(s->app, application_submit(s->app, commands, after));
}

void scene_read_image(const scene *s, VkCommandBuffer commands, VkImage image, VkImageLayout layout,
                      uint32_t level, VkBuffer to, uint64_t offset)
{
    VkBufferImageCopy region = {.bufferOffset = offset,
                                .imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, level, 0, 1},
                                .imageExtent = {SIDE, SIDE, 1}};
    s->app->vk.vkCmdCopyImageToBuffer(commands, image, layout, to, 1, &region);
}

void scene_clear_image(const scene *s, VkCommandBuffer commands, VkImage image,
                       VkImageLayout layout, uint32_t value)
{
    VkImageSubresourceRange all = {VK_IMAGE_ASPECT_COLOR_BIT, 0, VK_REMAINING_MIP_LEVELS, 0,
                                   VK_REMAINING_ARRAY_LAYERS};
    s->app->vk.vkCmdClearColorImage(commands, image, layout,
                                    &(VkClearColorValue){.uint32 = {value}}, 1, &all);
}
