/* Preloaded into the window example, this does to its swapchain what Xvfb never does, and prints
 * each event. It also reports two mistakes that a device with one queue would hide: a use of that
 * queue without the lock, and a drawing that does not wait for its buffer. */
#include <millrace_vulkan.h>

#define GLFW_INCLUDE_NONE
#include <GLFW/glfw3.h>
#include <dlfcn.h>
#include <stdio.h>

#define REAL(function) ((__typeof__(&(function)))dlsym(RTLD_NEXT, #function))

static millrace_device sharing_device;
static millrace_vulkan_point last_ready;
static int acquires, presents;
static bool is_minimised;

millrace_status millrace_vulkan_device_describe(millrace_device device,
                                                millrace_vulkan_device_info *info)
{
    millrace_status status = REAL(millrace_vulkan_device_describe)(device, info);
    if (info->shares_queue)
        sharing_device = device;
    return status;
}

millrace_status millrace_vulkan_release(millrace_stream stream,
                                        const millrace_vulkan_handover_desc *desc,
                                        millrace_vulkan_point *ready)
{
    millrace_status status = REAL(millrace_vulkan_release)(stream, desc, ready);
    last_ready = *ready;
    return status;
}

/* A thread that has the lock is refused it. */
static void expect_lock(const char *call)
{
    if (sharing_device.id && millrace_vulkan_lock_queues(sharing_device) == MILLRACE_OK &&
        millrace_vulkan_unlock_queues(sharing_device) == MILLRACE_OK)
        printf("%s without the lock\n", call);
}

VkResult vkQueueSubmit(VkQueue queue, uint32_t submitCount, const VkSubmitInfo *pSubmits,
                       VkFence fence)
{
    expect_lock(__func__);
    const VkTimelineSemaphoreSubmitInfo *values = pSubmits->pNext;
    if (pSubmits->pWaitSemaphores[0] != last_ready.semaphore ||
        values->pWaitSemaphoreValues[0] != last_ready.value)
        puts("a drawing that does not wait for its buffer");
    return REAL(vkQueueSubmit)(queue, submitCount, pSubmits, fence);
}

VkResult vkQueueWaitIdle(VkQueue queue)
{
    expect_lock(__func__);
    return REAL(vkQueueWaitIdle)(queue);
}

VkResult vkQueuePresentKHR(VkQueue queue, const VkPresentInfoKHR *pPresentInfo)
{
    expect_lock(__func__);
    VkResult result = REAL(vkQueuePresentKHR)(queue, pPresentInfo);
    if (++presents != 5)
        return result;
    puts("out of date at present");
    return VK_ERROR_OUT_OF_DATE_KHR;
}

VkResult vkAcquireNextImageKHR(VkDevice device, VkSwapchainKHR swapchain, uint64_t timeout,
                               VkSemaphore semaphore, VkFence fence, uint32_t *pImageIndex)
{
    if (++acquires == 3) {
        puts("out of date at acquire");
        is_minimised = true;
        return VK_ERROR_OUT_OF_DATE_KHR;
    }
    VkResult result =
        REAL(vkAcquireNextImageKHR)(device, swapchain, timeout, semaphore, fence, pImageIndex);
    if (acquires != 8)
        return result;
    puts("suboptimal");
    return VK_SUBOPTIMAL_KHR;
}

/* The window has no pixels for one query, and then an event tells that it is back. */
VkResult vkGetPhysicalDeviceSurfaceCapabilitiesKHR(VkPhysicalDevice physicalDevice,
                                                   VkSurfaceKHR surface,
                                                   VkSurfaceCapabilitiesKHR *pSurfaceCapabilities)
{
    VkResult result = REAL(vkGetPhysicalDeviceSurfaceCapabilitiesKHR)(physicalDevice, surface,
                                                                      pSurfaceCapabilities);
    if (is_minimised) {
        puts("no pixels");
        pSurfaceCapabilities->currentExtent = (VkExtent2D){0, 0};
        is_minimised = false;
        glfwPostEmptyEvent();
    }
    return result;
}

VkResult vkCreateSwapchainKHR(VkDevice device, const VkSwapchainCreateInfoKHR *pCreateInfo,
                              const VkAllocationCallbacks *pAllocator, VkSwapchainKHR *pSwapchain)
{
    puts("new swapchain");
    return REAL(vkCreateSwapchainKHR)(device, pCreateInfo, pAllocator, pSwapchain);
}
