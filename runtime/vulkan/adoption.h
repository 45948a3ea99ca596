/* Declares the steps that adopting a device and lending one have in common. */
#ifndef RUNTIME_VULKAN_ADOPTION_H
#define RUNTIME_VULKAN_ADOPTION_H

#include "runtime/vulkan/application.h"
#include "runtime/vulkan/device.h"

/* Gives a zeroed adapter, whose instance the caller fills. */
millrace_status adoption_begin(private_adapter **result);

/* Describes and checks the VkDevice, and opens a gpu on it. Only on success does that take over
 * `own`. */
millrace_status adoption_finish(private_adapter *own, const millrace_vulkan_adopt_desc *from,
                                const gpu_options *options, gpu **result);

#endif
