/* Declares the workaround for a driver that can run stale code in place of a new pipeline's. */
#ifndef RUNTIME_VULKAN_STALE_CODE_H
#define RUNTIME_VULKAN_STALE_CODE_H

#include "runtime/vulkan/device.h"

/* Call this before creating a pipeline, and pass the mark that it returns to stale_code_end. */
uint64_t stale_code_begin(gpu *device);

/* Call this after the creation, even a failed one, with its status as `created`. If this returns
 * MILLRACE_OK, every queue will run the pipeline's own code. If not, the pipeline must not be used.
 */
millrace_status stale_code_end(gpu *device, uint64_t mark, millrace_status created);

#endif
