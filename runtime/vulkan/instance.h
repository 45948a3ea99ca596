/* Opens and closes the process's one Vulkan instance. */
#ifndef RUNTIME_VULKAN_INSTANCE_H
#define RUNTIME_VULKAN_INSTANCE_H

#include "runtime/base/system/system.h"
#include "runtime/vulkan/api.h"

#define VALIDATION_LAYER_NAME "VK_LAYER_KHRONOS_validation"

typedef struct vulkan_instance {
    VkInstance native;
    VkDebugUtilsMessengerEXT messenger;
    uint32_t version;       /* of the API that was asked for */
    uint32_t layer_version; /* the API that the validation layer knows; 0 without the layer */
    bool checking;          /* $MILLRACE_VALIDATE: the layer is to check the use of Vulkan */
    bool printing;          /* $MILLRACE_PRINTF: the layer is to carry what kernels print */
    bool can_label;         /* the loader has VK_EXT_debug_utils */
    bool labelling;         /* labels are wanted, whether or not a tool is found */
} vulkan_instance;

/* Loads Vulkan, creates the instance and loads volk's instance functions.
 * Returns NO_DEVICE with what to install, or UNSUPPORTED if printing is asked for without the
 * validation layer. */
millrace_status instance_open(vulkan_instance *instance);

/* Destroys the instance and its messenger, and zeroes `instance`. */
void instance_close(vulkan_instance *instance);

#define FAIL_NO_DRIVER()                                                      \
    FAIL(MILLRACE_ERROR_NO_DEVICE,                                            \
         "the Vulkan loader finds no driver with a device; install one (%s)", \
         this_system.vulkan_advice)

#endif
