/* Includes Vulkan for the back end, and turns a VkResult into a status and a message. */
#ifndef RUNTIME_VULKAN_API_H
#define RUNTIME_VULKAN_API_H

#include "runtime/base/arithmetic.h"
#include "runtime/base/status.h"
#include "runtime/vulkan/functions.h"

/* Says what a failure means, in a few words: "out of device memory". */
const char *vulkan_reason(VkResult result);

/* Returns DEVICE_LOST or OUT_OF_MEMORY for a failure that means one of those, and `otherwise` for
 * any other. */
static inline millrace_status vulkan_status(VkResult result, millrace_status otherwise)
{
    switch (result) {
    case VK_ERROR_DEVICE_LOST:
        return MILLRACE_ERROR_DEVICE_LOST;
    case VK_ERROR_OUT_OF_HOST_MEMORY:
    case VK_ERROR_OUT_OF_DEVICE_MEMORY:
        return MILLRACE_ERROR_OUT_OF_MEMORY;
    default:
        return otherwise;
    }
}

/* Returns OK for VK_SUCCESS. For a failure it sets the last error to "cannot `action`: reason", and
 * returns what vulkan_status does. */
static inline millrace_status vulkan_check_as(VkResult result, const char *action,
                                              millrace_status otherwise)
{
    if (result == VK_SUCCESS)
        return MILLRACE_OK;
    return FAIL(vulkan_status(result, otherwise), "cannot %s: %s", action, vulkan_reason(result));
}

/* Checks a call whose every failure, except a lost device, means that the driver ran out of
 * something. A failure sets the last error to "cannot `action`: reason". */
static inline millrace_status vulkan_check(VkResult result, const char *action)
{
    return vulkan_check_as(result, action, MILLRACE_ERROR_OUT_OF_MEMORY);
}

/* Checks a call that enumerates, where an unexplained failure is NO_DEVICE. VK_INCOMPLETE counts as
 * success: a list that grew after it was counted is still good as far as it goes. */
static inline millrace_status vulkan_check_listing(VkResult result, const char *action)
{
    return vulkan_check_as(result == VK_INCOMPLETE ? VK_SUCCESS : result, action,
                           MILLRACE_ERROR_NO_DEVICE);
}

/* Whether the extension `name` is among the `count` that are `offered`. */
bool vulkan_has_extension(const VkExtensionProperties *offered, uint32_t count, const char *name);

/* Whether `name` is among the `count` `names`, such as those that a create info enables. */
bool vulkan_lists_name(const char *const *names, size_t count, const char *name);

/* Refuses a list of names, which the message calls `what`, that is NULL or holds a NULL. */
millrace_status vulkan_check_names(const char *const *names, size_t count, const char *what);

#endif
