/* Lists the matrix products that an adapter's cooperative matrices support. */
#ifndef RUNTIME_VULKAN_MATRICES_H
#define RUNTIME_VULKAN_MATRICES_H

#include "runtime/vulkan/device.h"

/* Fills the matrix shapes and limits in `result->info`. Call it after $MILLRACE_DISABLE has been
 * applied, because it lists only what the remaining features allow. */
millrace_status matrices_describe(physical_device *physical, adapter *result);

#endif
