/* Declares how a device is opened, whoever makes its VkDevice. */
#ifndef STREAMS_DEVICE_LIFECYCLE_H
#define STREAMS_DEVICE_LIFECYCLE_H

#include "runtime/vulkan/backend.h"

typedef struct device_source {
    const char *call; /* the public function's name, for a trace */
    /* Opens the gpu. `wanted` is the description's name for an adapter. */
    millrace_status (*open)(const char *wanted, const void *context, const gpu_options *options,
                            gpu **result);
    const void *context;
} device_source;

/* Copies and checks a description, which may be NULL, and gives what it asks of the back end. */
millrace_status device_read_desc(const millrace_device_desc *desc, millrace_device_desc *given,
                                 gpu_options *options);

/* Does the work of millrace_device_open, on the gpu that `source` opens. */
millrace_status device_open(const millrace_device_desc *desc, const device_source *source,
                            millrace_device *result);

#endif
