/* Declares the creation of buffers and images with more of Vulkan's usage flags than usual. */
#ifndef STREAMS_TRANSFER_CREATION_H
#define STREAMS_TRANSFER_CREATION_H

#include "millrace.h"

/* These do the work of millrace_vulkan_buffer_create and millrace_vulkan_image_create. */
millrace_status buffer_create(millrace_device which, const millrace_buffer_desc *desc,
                              uint32_t usage, millrace_buffer *result);
millrace_status image_create(millrace_device which, const millrace_image_desc *desc, uint32_t usage,
                             millrace_image *result);

#endif
