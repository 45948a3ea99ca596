/* Makes a buffer whose contents are undefined. transfer/buffer_creation.c adds first contents. */
#ifndef STREAMS_RESOURCES_BUFFER_ALLOCATION_H
#define STREAMS_RESOURCES_BUFFER_ALLOCATION_H

#include "streams/resources/resource.h"

/* Checks a description that DESC_READ has copied, and gives the new buffer and its handle. It does
 * not write `desc->data`. `usage` has the Vulkan usage flags that ordinary buffers lack and this
 * one needs. The device is pinned, and no lock is held. */
millrace_status buffer_allocate(device *d, const millrace_buffer_desc *desc, uint32_t usage,
                                resource **result, millrace_buffer *made);

/* Makes a resource that has memory and no handle the buffer that `desc` describes. */
millrace_buffer buffer_publish(resource *b, const millrace_buffer_desc *desc);

#endif
