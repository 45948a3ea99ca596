/* A callback for millrace_vulkan_record that copies bytes, on a device that was opened in any way.
 */
#ifndef TESTS_STREAMS_VULKAN_COPIER_H
#define TESTS_STREAMS_VULKAN_COPIER_H

#include "tests/support/application.h"

#define MAY_OVERLAP MILLRACE_VULKAN_RECORD_MAY_OVERLAP

#define RECORD(stream, ...) \
    millrace_vulkan_record(stream, MILLRACE_DESC(millrace_vulkan_record_desc, __VA_ARGS__))

/* Finds a Vulkan function by way of a millrace_vulkan_device_info. */
#define DEVICE_FUNCTION(info, name) \
    ((PFN_##name)(info).get_instance_proc_addr((info).instance, #name))

typedef struct copier {
    PFN_vkCmdCopyBuffer copy;
    VkResult result; /* what the callback returns, after it has recorded its copy */
    unsigned runs;
} copier;

copier copier_for(millrace_device device);

/* Has the callback copy `from` to `to`, under the label "copier". A graph keeps `c`. */
millrace_status copier_queue(copier *c, millrace_stream stream, millrace_arg to, millrace_arg from,
                             uint64_t flags);

/* Does the same for two whole buffers, and expects that to succeed. */
void copier_copy(copier *c, millrace_stream stream, millrace_buffer to, millrace_buffer from,
                 uint64_t flags);

#endif
