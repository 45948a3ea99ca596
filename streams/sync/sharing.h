/* Declares what exporting to another API has in common with exporting to another VkDevice. */
#ifndef STREAMS_SYNC_SHARING_H
#define STREAMS_SYNC_SHARING_H

#include "streams/resources/resource.h"

/* Refuses an info struct that is too short to receive its file descriptors, which would leak. */
millrace_status sharing_check_info(const size_t *struct_size, size_t least);

/* Refuses a resource that was not created for export. */
millrace_status sharing_check_exportable(const resource *r);

/* Gives a new file descriptor for the memory of a resource that has been entered, and leaves it. */
millrace_status sharing_export_memory(resource *r, int32_t *result);

/* Gives the signal of an exportable stream that can take a handover. */
millrace_status sharing_find_signal(millrace_stream on, gpu_timeline *signal);

#endif
