/* Describes the physical devices of any instance as adapters. */
#ifndef RUNTIME_VULKAN_ADAPTERS_H
#define RUNTIME_VULKAN_ADAPTERS_H

#include "runtime/vulkan/device.h"

/* Fills two zeroed structs, which then point to each other and to `instance`. Unless `given` is
 * NULL, the adapter has only the queues, the features and the extensions that it names. */
millrace_status adapters_describe(const vulkan_instance *instance, VkPhysicalDevice native,
                                  const millrace_vulkan_adopt_desc *given,
                                  physical_device *physical, adapter *result);

typedef struct adapter_list {
    adapter *adapters;
    physical_device *physicals;
    uint32_t count;
} adapter_list;

/* Describes all of an instance's physical devices, in the driver's order. */
millrace_status adapters_list(const vulkan_instance *instance, adapter_list *result);

void adapters_free(adapter_list *list);

#endif
