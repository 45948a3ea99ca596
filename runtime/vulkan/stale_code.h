/* Declares the workaround for a driver that can run stale code in place of a new pipeline's. */
#ifndef RUNTIME_VULKAN_STALE_CODE_H
#define RUNTIME_VULKAN_STALE_CODE_H

#include "runtime/vulkan/device.h"

/* Comes before the creation of a pipeline. Returns the mark to pass to stale_code_end. */
uint64_t stale_code_begin(gpu *device);

/* Comes after that creation, and makes sure that every queue will run the pipeline's own code.
 * Returns the failure of the creation or of this step, after which the pipeline must not be used.
 */
millrace_status stale_code_end(gpu *device, uint64_t mark, millrace_status created);

#endif
