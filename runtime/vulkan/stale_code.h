/* Declares the workaround for a driver that can run stale code in place of a new pipeline's. */
#ifndef RUNTIME_VULKAN_STALE_CODE_H
#define RUNTIME_VULKAN_STALE_CODE_H

#include "runtime/vulkan/device.h"

/* Returns the mark to pass to stale_code_flush. Call it before creating a pipeline. */
uint64_t stale_code_mark(gpu *device);

/* Makes sure that every queue will run the right code for a pipeline that was created since `mark`.
 * If this fails, the pipeline must not be used. */
millrace_status stale_code_flush(gpu *device, uint64_t mark);

#endif
