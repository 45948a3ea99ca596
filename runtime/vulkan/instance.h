/* The process's one Vulkan instance. */
#ifndef RUNTIME_VULKAN_INSTANCE_H
#define RUNTIME_VULKAN_INSTANCE_H

#include "runtime/vulkan/api.h"

typedef struct vulkan_instance {
    VkInstance native;
    VkDebugUtilsMessengerEXT messenger;
    uint32_t version;       /* of the API that was asked for */
    uint32_t layer_version; /* the API that the validation layer knows; 0 without the layer */
    bool checking;          /* the layer checks the use of Vulkan */
    bool printing;          /* it carries what kernels print */
    bool can_label;         /* it has VK_EXT_debug_utils */
    bool labelling;         /* labels are wanted, whether or not a tool is found */
} vulkan_instance;

/* Loads Vulkan and volk's instance functions. Returns NO_DEVICE with what to install. */
millrace_status instance_open(vulkan_instance *instance);
void instance_close(vulkan_instance *instance);

#define FAIL_NO_DRIVER()                                                                          \
    FAIL(MILLRACE_ERROR_NO_DEVICE,                                                                \
         "the Vulkan loader finds no driver with a device; install your GPU's Vulkan driver, or " \
         "Mesa's, which also runs on the CPU (Debian: mesa-vulkan-drivers)")

#endif
