/* Keeps a swapchain that fits the window, and makes a new one whenever it no longer does. */
#include "example.h"

#include <stdlib.h>

static void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count, size);
    if (!memory)
        fail("out of memory");
    return memory;
}

/* The sprites' colours are meant to be added as they are shown, which an sRGB format would not do.
 */
static VkSurfaceFormatKHR choose_format(VkPhysicalDevice device, VkSurfaceKHR surface)
{
    uint32_t count;
    CHECK_VULKAN(vkGetPhysicalDeviceSurfaceFormatsKHR(device, surface, &count, NULL));
    VkSurfaceFormatKHR *offered = allocate(count, sizeof *offered);
    CHECK_VULKAN(vkGetPhysicalDeviceSurfaceFormatsKHR(device, surface, &count, offered));
    VkSurfaceFormatKHR chosen = offered[0];
    for (uint32_t i = 0; i < count; i++) {
        if (offered[i].format == VK_FORMAT_B8G8R8A8_UNORM ||
            offered[i].format == VK_FORMAT_R8G8B8A8_UNORM)
            chosen = offered[i];
    }
    free(offered);
    return chosen;
}

swapchain swapchain_create(const context *c, VkSurfaceKHR surface)
{
    VkBool32 can_present;
    CHECK_VULKAN(vkGetPhysicalDeviceSurfaceSupportKHR(
        c->vulkan.physical_device, c->vulkan.graphics_family, surface, &can_present));
    if (!can_present)
        fail("the graphics queue cannot present to this window");
    swapchain s = {c, surface, choose_format(c->vulkan.physical_device, surface), .is_stale = true};
    s.pipeline =
        pipeline_create(c->vulkan.device, s.format.format, VK_IMAGE_LAYOUT_PRESENT_SRC_KHR);
    return s;
}

static void create_images(swapchain *s, VkExtent2D size)
{
    VkDevice device = s->context->vulkan.device;
    CHECK_VULKAN(vkGetSwapchainImagesKHR(device, s->native, &s->image_count, NULL));
    VkImage *images = allocate(s->image_count, sizeof(VkImage));
    CHECK_VULKAN(vkGetSwapchainImagesKHR(device, s->native, &s->image_count, images));
    s->images = allocate(s->image_count, sizeof *s->images);
    /* Only getting an image again shows that its last presentation has finished waiting. So the
     * semaphore that a presentation waits for belongs to the image, not to the frame. */
    for (uint32_t i = 0; i < s->image_count; i++)
        s->images[i] =
            (target){&s->pipeline, pipeline_create_canvas(&s->pipeline, images[i], size),
                     .may_present = context_create_semaphore(s->context, VK_SEMAPHORE_TYPE_BINARY)};
    free(images);
}

/* Without VK_EXT_swapchain_maintenance1, an idle queue is the only sign that the presentations are
 * over. */
static void destroy_images(swapchain *s)
{
    context_wait_for_queue(s->context);
    for (uint32_t i = 0; i < s->image_count; i++) {
        pipeline_destroy_canvas(&s->pipeline, &s->images[i].canvas);
        vkDestroySemaphore(s->context->vulkan.device, s->images[i].may_present, NULL);
    }
    free(s->images);
}

void swapchain_destroy(swapchain *s)
{
    destroy_images(s);
    vkDestroySwapchainKHR(s->context->vulkan.device, s->native, NULL);
    vkDestroySurfaceKHR(s->context->vulkan.instance, s->surface, NULL);
    pipeline_destroy(&s->pipeline);
}

static uint32_t clamp(uint32_t value, uint32_t least, uint32_t most)
{
    return value < least ? least : value > most ? most : value;
}

/* Returns false if the window has no pixels, as a minimised one has on some systems. */
static bool rebuild(swapchain *s, VkExtent2D window_size)
{
    const millrace_vulkan_device_info *vulkan = &s->context->vulkan;
    VkSurfaceCapabilitiesKHR can;
    CHECK_VULKAN(
        vkGetPhysicalDeviceSurfaceCapabilitiesKHR(vulkan->physical_device, s->surface, &can));
    VkExtent2D size = can.currentExtent;
    if (size.width == UINT32_MAX) { /* Wayland leaves the size to the swapchain. */
        size.width = clamp(window_size.width, can.minImageExtent.width, can.maxImageExtent.width);
        size.height =
            clamp(window_size.height, can.minImageExtent.height, can.maxImageExtent.height);
    }
    if (size.width == 0 || size.height == 0)
        return false;

    VkSwapchainCreateInfoKHR info = {
        VK_STRUCTURE_TYPE_SWAPCHAIN_CREATE_INFO_KHR,
        .surface = s->surface,
        .minImageCount = can.minImageCount + (can.minImageCount != can.maxImageCount),
        .imageFormat = s->format.format,
        .imageColorSpace = s->format.colorSpace,
        .imageExtent = size,
        .imageArrayLayers = 1,
        .imageUsage = VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT,
        .preTransform = can.currentTransform,
        /* The images are opaque, so the lowest of the supported bits is as good as any. */
        .compositeAlpha = can.supportedCompositeAlpha & -can.supportedCompositeAlpha,
        .presentMode = VK_PRESENT_MODE_FIFO_KHR,
        .clipped = VK_TRUE,
        .oldSwapchain = s->native,
    };
    destroy_images(s);
    CHECK_VULKAN(vkCreateSwapchainKHR(vulkan->device, &info, NULL, &s->native));
    vkDestroySwapchainKHR(vulkan->device, info.oldSwapchain, NULL);
    create_images(s, size);
    s->window_size = window_size;
    s->is_stale = false;
    return true;
}

static void note_result(swapchain *s, VkResult result, const char *call)
{
    if (result == VK_SUBOPTIMAL_KHR || result == VK_ERROR_OUT_OF_DATE_KHR)
        s->is_stale = true;
    else
        check_vulkan(result, call);
}

const target *swapchain_acquire(swapchain *s, VkExtent2D window_size, VkSemaphore image_is_free)
{
    /* Not every driver reports a new size. */
    if (window_size.width != s->window_size.width || window_size.height != s->window_size.height)
        s->is_stale = true;
    while (!s->is_stale || rebuild(s, window_size)) {
        uint32_t index;
        VkResult result = vkAcquireNextImageKHR(s->context->vulkan.device, s->native, UINT64_MAX,
                                                image_is_free, VK_NULL_HANDLE, &index);
        note_result(s, result, "vkAcquireNextImageKHR");
        /* A suboptimal image is acquired all the same, and its semaphore needs a waiter. */
        if (result != VK_ERROR_OUT_OF_DATE_KHR)
            return &s->images[index];
    }
    return NULL;
}

void swapchain_present(swapchain *s, const target *image)
{
    VkPresentInfoKHR info = {
        VK_STRUCTURE_TYPE_PRESENT_INFO_KHR,
        .waitSemaphoreCount = 1,
        .pWaitSemaphores = &image->may_present,
        .swapchainCount = 1,
        .pSwapchains = &s->native,
        .pImageIndices = &(uint32_t){(uint32_t)(image - s->images)},
    };
    context_lock_queue(s->context);
    VkResult result = vkQueuePresentKHR(s->context->vulkan.graphics_queue, &info);
    context_unlock_queue(s->context);
    note_result(s, result, "vkQueuePresentKHR");
}
