/* The products that an adapter's cooperative matrices can do. */
#ifndef RUNTIME_VULKAN_MATRICES_H
#define RUNTIME_VULKAN_MATRICES_H

#include "runtime/vulkan/device.h"

/* Fills the adapter's matrix members, for the features that it has left. */
millrace_status matrices_describe(VkInstance instance, physical_device *physical, adapter *result);

#endif
